"""The Lambda layer, and its functions in configs.

Keras stores a function as Python's bytecode. A file is data, so that is run only if the caller
allows it.
"""

from __future__ import annotations

import base64
import contextlib
import contextvars
import hashlib
import json
import marshal
import os
import re
import sys
import types
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, Unpack

import numpy as np

from graphflow._src.core import nest
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.engine.layer import Layer, map_shapes, shown
from graphflow._src.keras.objects import Config, CustomObjects
from graphflow._src.keras.typing import LayerOptions, Masks, Shapes, Tensors, Training

_ALLOWED = contextvars.ContextVar("allow_code", default=False)
# The functions that this process has stored, for as long as they live, by a digest of their form.
_STORED: weakref.WeakValueDictionary[bytes, Callable[..., object]] = weakref.WeakValueDictionary()
# The digests of those that can be made again from that form, which is then known to be safe.
_OWN_CODE: set[bytes] = set()
# In bytecode, a function's name comes last but for its qualified name and its line numbers.
_NAME = re.compile(
    rb"[zZ\xda\xfa](.)([\w<>]+?)(?:r....|[zZ\xda\xfa].[\w.<>]+)?..\0\0[s\xf3]..\0\0", re.DOTALL
)
# Each argument that may be a function, and the key of its module in a config.
_FUNCTIONS = {"function": "module", "output_shape": "output_shape_module", "mask": "mask_module"}


class RefusedCode(ValueError):
    """A config holds code that the caller has not allowed."""

    def __init__(self, layer_name: str | None, advice: str) -> None:
        self.problem = f"The layer {layer_name} holds Python code, which loading would run"
        super().__init__(
            f"{self.problem}. {advice}. Or, if you trust the file, pass allow_code=True or set"
            " GRAPHFLOW_ALLOW_CODE=1."
        )


@contextlib.contextmanager
def allowing_code(allowed: bool) -> Iterator[None]:
    token = _ALLOWED.set(allowed or _ALLOWED.get())
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def _digest(layer_name: str, module: str | None, stored: object) -> bytes:
    return hashlib.sha256(
        json.dumps([layer_name, module, stored], default=_roughly).encode()
    ).digest()


def _roughly(x: object) -> object:
    """What a function's closure holds may be anything, and need not stop a model from saving."""
    try:
        return objects.plain(x)
    except (TypeError, ValueError, NotImplementedError):
        return repr(x)


def _stored(function: object, layer_name: str) -> tuple[object, str]:
    """A function's form in a config, and the name of that kind of form."""
    if not callable(function):
        return function, "raw"
    stored, kind = getattr(function, "__name__", type(function).__name__), "function"
    module = getattr(function, "__module__", None)
    if isinstance(function, types.FunctionType) and not function.__module__.startswith("graphflow"):
        code = base64.encodebytes(marshal.dumps(function.__code__)).decode()
        closure = function.__closure__ and [cell.cell_contents for cell in function.__closure__]
        parts = json.dumps([code, function.__defaults__, closure], default=_roughly)
        stored, kind = json.loads(parts), "lambda"
        with contextlib.suppress(TypeError):
            json.dumps([function.__defaults__, closure])
            _OWN_CODE.add(_digest(layer_name, module, stored))
    with contextlib.suppress(TypeError):  # some callables, as numpy's, have no weak references
        _STORED[_digest(layer_name, module, stored)] = function
    return stored, kind


def _name_in(code: bytes) -> str | None:
    """Found without `marshal`, which is not safe for data from elsewhere."""
    names = [name for size, name in _NAME.findall(code) if len(name) == size[0]]
    return names[-1].decode() if names else None


def _restored(
    stored: Any,
    kind: str,
    module: str | None,
    label: str,
    config: Config,
    custom: Mapping[str, object],
) -> object:
    """`label` is the key under which `custom` may have the function, besides its own name."""
    if kind == "raw":
        return stored
    if callable(custom.get(label)):
        return custom[label]
    digest = _digest(config.get("name", ""), module, stored)
    if (own := _STORED.get(digest)) is not None:
        return own
    if kind == "function":
        return objects.deserialize_keras_object(stored, {}, custom, "function in Lambda layer")
    text, defaults, closure = (stored, None, None) if isinstance(stored, str) else stored
    code = base64.b64decode(text)
    if (name := _name_in(code)) and name in custom:
        return custom[name]
    advice = f"Give the function itself, as in custom_objects={{{label!r}: function}}"
    if not (digest in _OWN_CODE or _ALLOWED.get() or os.environ.get("GRAPHFLOW_ALLOW_CODE") == "1"):
        raise RefusedCode(config.get("name"), advice)
    scope = {"K": K, "np": np, **getattr(sys.modules.get(module or ""), "__dict__", {}), **custom}
    cells = closure and tuple(map(types.CellType, closure))
    try:
        return types.FunctionType(
            marshal.loads(code), scope, None, defaults and tuple(defaults), cells
        )
    except (ValueError, TypeError, EOFError, SystemError):
        raise ValueError(
            f"The code of layer {config.get('name')} is for another version of Python. {advice}."
        ) from None


class Lambda(Layer):
    """Applies `function(inputs, **arguments)`, which may also take `mask` and `training`."""

    def __init__(
        self,
        function: Callable[..., Tensors],
        output_shape: Shapes | Callable[..., Shapes] = None,
        mask: Masks | Callable[..., Masks] = None,
        arguments: Mapping[str, object] | None = None,
        **kwargs: Unpack[LayerOptions],
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.mask, self.arguments = function, mask, dict(arguments or {})
        self.supports_masking, self._output_shape = mask is not None, output_shape

    def call(self, inputs: Tensors, mask: Masks = None, training: Training = None) -> Tensors:
        modes = {"mask": mask, "training": training}
        taken = {k: x for k, x in modes.items() if objects.has_arg(self.function, k)}
        return self.function(inputs, **taken | self.arguments)

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def _declares_shapes(self) -> bool:
        return self._output_shape is not None

    def compute_output_shape(self, input_shape: Shapes) -> Shapes:
        if self._output_shape is None:
            return super().compute_output_shape(input_shape)
        if callable(self._output_shape):
            given = map_shapes(lambda x: tuple(x.as_list()), input_shape)
            return map_shapes(shown, self._output_shape(given))
        batch = nest.flatten(map_shapes(lambda x: x[:1], input_shape))[0]
        return map_shapes(lambda x: shown(batch.concatenate(x)), self._output_shape)

    def get_config(self) -> Config:
        config = super().get_config()
        given = {"function": self.function, "output_shape": self._output_shape, "mask": self.mask}
        del config["mask"]
        for role, function in given.items():
            if role != "mask" or function is not None:
                config[role], config[f"{role}_type"] = _stored(function, self.name)
                config[_FUNCTIONS[role]] = getattr(function, "__module__", None)
        return config

    @classmethod
    def from_config(cls, config: Config, custom_objects: CustomObjects = None) -> Self:
        config, custom = dict(config), objects.get_custom_objects() | dict(custom_objects or {})
        for role, module_key in _FUNCTIONS.items():
            kind, module = config.pop(f"{role}_type", "raw"), config.pop(module_key, None)
            label = config.get("name", "") + ("" if role == "function" else f"/{role}")
            if role == "output_shape" and kind != "raw" and label not in custom:
                with contextlib.suppress(ValueError):  # the function's ops tell the shape too
                    stored, config[role] = config[role], None
                    config[role] = _restored(stored, kind, module, label, config, custom)
            else:
                config[role] = _restored(config.get(role), kind, module, label, config, custom)
        arguments = (config.get("arguments") or {}).items()
        config["arguments"] = {
            name: np.array(x["value"]) if isinstance(x, dict) and x.get("type") == "ndarray" else x
            for name, x in arguments
        }
        return cls(**config)
