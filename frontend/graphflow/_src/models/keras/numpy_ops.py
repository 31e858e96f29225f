"""Keras 3's operations, which follow numpy, by the names of their classes in snake case."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras import activations
from graphflow._src.keras import backend as K
from graphflow._src.models.keras import images
from graphflow._src.models.keras.activations import OF_KERAS_3
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.nn.activations import softmax
from graphflow._src.ops import arrays, indexing, linalg
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.blocks import sizes_of

Function = Callable[..., object]
Axes = int | Sequence[int] | None
Key = TensorLike | Mapping[str, TensorLike | None] | EllipsisType | None


def promoted(*operands: TensorLike, floating: bool = False) -> list[Tensor]:
    """All in one dtype: that of the widest tensor of floats, or else floats if any is one."""
    dtypes = [x.dtype for x in operands if isinstance(x, Operand)]
    floating |= any(np.asarray(x).dtype.kind == "f" for x in operands if not isinstance(x, Operand))
    floats = [x for x in dtypes if x.is_floating]
    dtype = max(floats or dtypes, key=lambda x: (x.name != "bool", x.size))
    name = K.floatx() if floating and not floats else dtype.name
    return [
        m.cast(x, name) if isinstance(x, Operand) else convert_to_tensor(np.asarray(x, name))
        for x in operands
    ]


def getitem(x: Tensor, key: Key | list[Key]) -> Tensor:
    """A slice is a dict of its start, stop and step."""
    parts, ends = key if isinstance(key, list) else [key], ("start", "stop", "step")
    return x[tuple(slice(*map(k.get, ends)) if isinstance(k, Mapping) else k for k in parts)]


def _promoting(path: str, floating: bool = False) -> Function:
    return lambda *operands: resolve(path)(*promoted(*operands, floating=floating))


def _reducing(path: str, floating: bool = False) -> Function:
    def reduce(x: Tensor, axis: Axes = None, keepdims: bool = False) -> object:
        x = m.cast(x, "bool") if path.endswith(("all", "any")) else x
        return resolve(path)(*promoted(x, floating=floating), axis, keepdims)

    return reduce


def _position(path: str) -> Function:
    def find(x: Tensor, axis: int | None = None, keepdims: bool = False) -> Tensor:
        flat, along = (arrays.reshape(x, [-1]), 0) if axis is None else (x, axis)
        found: Tensor = resolve(path)(flat, along, output_type="int32")
        return arrays.expand_dims(found, along) if keepdims else found

    return find


def _split(x: Tensor, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Tensor]:
    if isinstance(indices_or_sections, int):
        return arrays.split(x, indices_or_sections, axis)
    return arrays.split(x, [*np.diff([0, *indices_or_sections]).tolist(), -1], axis)


def _swapaxes(x: Tensor, axis1: int, axis2: int) -> Tensor:
    order = list(range(len(x.shape)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return arrays.transpose(x, order)


def _moveaxis(x: Tensor, source: Sequence[int], destination: Sequence[int]) -> Tensor:
    axes = np.broadcast_to(0, range(len(x.shape)))  # whose sizes are their own positions
    return arrays.transpose(x, np.moveaxis(axes, source, destination).shape)


def _expand_dims(x: Tensor, axis: Axes) -> Tensor:
    axes = nest.flatten(axis)
    rank = len(x.shape) + len(axes)
    return functools.reduce(arrays.expand_dims, sorted(at % rank for at in axes), x)


def _pad(
    x: Tensor, pad_width: TensorLike, mode: str = "constant", constant_values: int = 0
) -> Tensor:
    margins = np.broadcast_to(np.asarray(pad_width), [len(x.shape), 2])
    return arrays.pad(x, margins, mode.upper(), constant_values=constant_values)


def _take(x: Tensor, indices: TensorLike, axis: int | None = None) -> Tensor:
    x, axis = (arrays.reshape(x, [-1]), 0) if axis is None else (x, axis)
    return indexing.gather(x, m.cast(indices, "int32") % sizes_of(x)[axis], axis=axis)


def _tile(x: Tensor, repeats: Axes) -> Tensor:
    counts = nest.flatten(repeats)
    x = x[(*[None] * (len(counts) - len(x.shape)), ...)]
    return arrays.tile(x, [1] * (len(x.shape) - len(counts)) + counts)


def _normalize(x: Tensor, axis: Axes = -1, order: int = 2, epsilon: float = 1e-7) -> Tensor:
    return x / m.maximum(K.sum(abs(x) ** order, axis, True) ** (1 / order), epsilon)


def _resize(x: Tensor, size: Sequence[int], **options: Any) -> Tensor:
    y: Tensor = images.Resizing(size[0], size[1], **options)(x)
    return y


_EXACT = (
    "add subtract multiply maximum minimum equal not_equal less less_equal greater greater_equal"
    " negative square sign abs floor ceil matmul"
)
_INEXACT = "exp expm1 log log1p sqrt rsqrt sin cos tan sinh cosh erf erfc reciprocal"
_ACTIVATIONS = "elu selu softplus softsign tanh sigmoid relu"
_INVERSES = "sin cos tan sinh cosh tanh tan2"

OPERATIONS: dict[str, Function] = {
    **{name: activations.get(name) for name in _ACTIVATIONS.split()},
    **OF_KERAS_3,
    **{name: _promoting(name) for name in _EXACT.split()},
    **{name: _promoting(name, floating=True) for name in _INEXACT.split()},
    **{f"arc{name}": _promoting(f"a{name}", floating=True) for name in _INVERSES.split()},
    **{name: _reducing(f"reduce_{name}") for name in ("sum", "prod", "max", "min", "all", "any")},
    "absolute": _promoting("abs"),
    "power": _promoting("pow"),
    "mod": _promoting("mod"),
    "floor_divide": _promoting("floordiv"),
    "divide": _promoting("truediv", floating=True),
    "true_divide": _promoting("truediv", floating=True),
    "divide_no_nan": _promoting("div_no_nan", floating=True),
    "logical_and": lambda x, y: m.cast(x, "bool") & m.cast(y, "bool"),
    "logical_or": lambda x, y: m.cast(x, "bool") | m.cast(y, "bool"),
    "logical_not": lambda x: ~m.cast(x, "bool"),
    "isnan": _promoting("is_nan"),
    "amax": _reducing("reduce_max"),
    "amin": _reducing("reduce_min"),
    "mean": _reducing("reduce_mean", floating=True),
    "std": _reducing("math.reduce_std", floating=True),
    "var": _reducing("math.reduce_variance", floating=True),
    "logsumexp": _reducing("reduce_logsumexp", floating=True),
    "argmax": _position("argmax"),
    "argmin": _position("argmin"),
    "cumsum": lambda x, axis: resolve("cumsum")(x, axis),
    "round": lambda x, decimals=0: m.round(x * 10**decimals) / 10**decimals,
    "softmax": lambda x, axis=-1: softmax(x, axis),
    "normalize": _normalize,
    "clip": lambda x, x_min, x_max: K.clip(x, x_min, x_max),
    "where": lambda c, x1, x2: resolve("where_v2")(m.cast(c, "bool"), *promoted(x1, x2)),
    "cast": lambda x, dtype: m.cast(x, dtype),
    "convert_to_tensor": lambda x, dtype=None: m.cast(x, dtype or x.dtype),
    "stop_gradient": lambda x: arrays.stop_gradient(x),
    "zeros_like": lambda x, dtype=None: arrays.zeros_like(x, dtype),
    "ones_like": lambda x, dtype=None: arrays.ones_like(x, dtype),
    "one_hot": lambda x, num_classes, axis=-1, dtype="float32": indexing.one_hot(
        m.cast(x, "int32"), num_classes, axis=axis, dtype=dtype
    ),
    "einsum": lambda *xs, subscripts: linalg.einsum(subscripts, *promoted(*xs)),
    "tensordot": lambda x, y, axes=2: linalg.tensordot(x, y, axes),
    "get_item": getitem,
    "concatenate": lambda xs, axis=0: arrays.concat(promoted(*xs), axis),
    "stack": lambda xs, axis=0: arrays.stack(promoted(*xs), axis),
    "unstack": lambda x, num=None, axis=0: arrays.unstack(x, num, axis),
    "split": _split,
    "reshape": lambda x, newshape: arrays.reshape(x, nest.flatten(newshape)),
    "broadcast_to": lambda x, shape: arrays.broadcast_to(x, shape),
    "transpose": lambda x, axes=None: arrays.transpose(x, axes),
    "swapaxes": _swapaxes,
    "moveaxis": _moveaxis,
    "expand_dims": _expand_dims,
    "squeeze": lambda x, axis=None: arrays.squeeze(x, axis),
    "flip": lambda x, axis: arrays.reverse(x, nest.flatten(axis)),
    "roll": lambda x, shift, axis: resolve("roll")(x, shift, axis),
    "repeat": lambda x, repeats, axis=None: resolve("repeat")(x, repeats, axis),
    "tile": _tile,
    "pad": _pad,
    "take": _take,
    "resize": _resize,
    "depth_to_space": lambda x, block_size, data_format="channels_last": resolve("depth_to_space")(
        x, block_size, data_format="NHWC" if data_format == "channels_last" else "NCHW"
    ),
}
