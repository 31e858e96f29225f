"""keras.layers.Layer."""

from __future__ import annotations

import contextlib
import copy
import functools
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeGuard, TypeVar

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, OperatorNotAllowedInGraphError, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Nested, Regularizer, ShapeLike, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects, regularizers
from graphflow._src.keras.engine import arguments
from graphflow._src.keras.engine.nodes import Called, History, Node, history_of, mask_of, shapes_of
from graphflow._src.keras.engine.weights import Weighted
from graphflow._src.keras.objects import Config
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import Masks, Shapes, StaticShape, Tensors, Training, mapped
from graphflow._src.layers.engine import default_name, numbered
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.indexing import where_v2

T = TypeVar("T")
_PACKAGE = __name__.rsplit(".", 2)[0]
_BUILT_IN: dict[str, type[Layer]] = {}
_RENAMED = {"Functional": "Model", "BatchNormalizationV1": "BatchNormalization"}
_KEYWORDS = (
    "input_shape batch_input_shape batch_size input_dim input_length input_dtype weights"
    " activity_regularizer autocast"
)


class _Frame(NamedTuple):
    inputs: Tensors
    training: Training


class _Calls(threading.local):
    def __init__(self) -> None:
        self.frames: list[_Frame] = []
        self.retracing = False


_calls = _Calls()


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(_PACKAGE)


def is_built_in_name(name: str) -> bool:
    return _RENAMED.get(name, name) in _BUILT_IN


def deserialize(config: Config, custom_objects: objects.CustomObjects = None) -> Layer:
    """The layer for a class's name and config."""
    known = _BUILT_IN | {new: _BUILT_IN.get(old) for new, old in _RENAMED.items()}
    layer: Layer = objects.deserialize_keras_object(config, known, custom_objects, "layer")
    return layer


def with_layers(config: Config, keys: Sequence[str], custom: objects.CustomObjects) -> Config:
    """A config in which the layers that some of its keys describe have been made."""
    return config | {key: deserialize(config[key], custom) for key in keys if config.get(key)}


def serialize(layer: Layer) -> Config:
    """A layer's class and config."""
    return {"class_name": type(layer).__name__, "config": layer.get_config()}


def is_shape(x: object) -> TypeGuard[ShapeLike]:
    sizes = isinstance(x, (tuple, list)) and not any(map(nest.is_nested, x))
    return isinstance(x, TensorShape) or (sizes and TensorShape not in map(type, nest.flatten(x)))


def map_shapes(function: Callable[[TensorShape], T], shapes: Shapes) -> Nested[T]:
    """`function` of one shape, or of each in a list or a dict. A shape may be a tuple or a list."""
    if is_shape(shapes) or shapes is None:
        return function(TensorShape(shapes))
    if isinstance(shapes, Mapping):
        return {key: map_shapes(function, x) for key, x in shapes.items()}
    if not isinstance(shapes, Sequence):
        raise TypeError(f"Expected a shape, or a list or a dict of them, not {shapes!r}")
    return [map_shapes(function, x) for x in shapes]


def shown(shape: TensorShape) -> TensorShape | StaticShape:
    """A shape as the program's own layers expect it."""
    return tuple(shape.as_list()) if settings.standalone and shape.rank is not None else shape


def retyped(x: Tensor, dtype: DTypeLike) -> Tensor:
    """`x` in another dtype, with its mask."""
    if (y := cast(x, dtype)) is not x:
        vars(y)["_keras_mask"] = mask_of(x)
    return y


def _taking_former_names(init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(init)
    def __init__(self: Layer, *args: object, **kwargs: object) -> None:
        args = self._as_called_today(args, kwargs)
        init(self, *args, **arguments.modernized(init, kwargs))

    return __init__


class Layer(Called, Weighted):
    """A computation with weights. It works in a model, and on any tensors in a Session.

    A subclass makes its weights in `build(input_shape)` and its ops in `call(inputs)`, which may
    also take `training` and `mask`.
    """

    supports_masking = False

    def __init_subclass__(cls) -> None:
        if is_built_in(cls):
            _BUILT_IN[cls.__name__] = cls
            if init := vars(cls).get("__init__"):
                type.__setattr__(cls, "__init__", _taking_former_names(init))

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        dynamic: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := kwargs.keys() - set(_KEYWORDS.split()):
            raise TypeError(f"{type(self).__name__} has no argument {', '.join(sorted(unknown))}")
        if dynamic:
            raise ValueError("A dynamic layer needs eager mode, which graphflow leaves out")
        if not name:
            stem = default_name(self)
            name = f"{stem}_{K.get_uid(stem)}" if settings.standalone else numbered(stem)
        own = getattr(self, "activity_regularizer", None)
        penalty = regularizers.get(kwargs.get("activity_regularizer", own))
        super().__init__(trainable, name, dtype or kwargs.get("input_dtype"), penalty)
        self._inbound_nodes, self._outbound_nodes = [], []
        self._initial_weights, self._autocast = kwargs.get("weights"), kwargs.get("autocast", False)
        self._batch_input_shape: tuple[int | None, ...] | None = None
        shape = kwargs.get("input_shape", (kwargs["input_dim"],) if "input_dim" in kwargs else None)
        if (whole := kwargs.get("batch_input_shape")) is not None or shape is not None:
            whole = [kwargs.get("batch_size"), *(shape or ())] if whole is None else whole
            self._batch_input_shape = tuple(TensorShape(list(whole)).as_list())

    @classmethod
    def _as_called_today(cls, args: tuple[object, ...], kwargs: Config) -> tuple[object, ...]:
        """A constructor's positional arguments, where Keras 1 had others."""
        return args

    def _keep(self, given: Mapping[str, object]) -> None:
        """Make attributes of a constructor's `locals()`."""
        for name, value in given.items():
            if name not in ("self", "kwargs", "__class__", "name", "trainable"):
                setattr(self, name, arguments.resolved(name, value))

    @property
    def _name(self) -> str:
        return str(self.name)

    @_name.setter
    def _name(self, name: str) -> None:
        self.name = name

    @property
    def batch_input_shape(self) -> tuple[int | None, ...]:
        if self._batch_input_shape is None:
            raise AttributeError(f"Layer {self.name} was given no input shape")
        return self._batch_input_shape

    # Calling

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if "_inbound_nodes" not in vars(self):
            raise RuntimeError(f"{type(self).__name__} must call super().__init__() first")
        given = nest.flatten(inputs)
        if not all(isinstance(x, (Operand, nest.Composite, type(None))) for x in given):
            inputs = nest.map_structure(self._as_tensor, inputs)
        tensors = [x for x in nest.flatten(inputs) if x is not None]
        taken = arguments.parameters_of(self.call)[1:]
        named = dict(zip(taken, args, strict=False)) | kwargs
        keywords, rest = dict(named), args[len(taken) :]
        masks = keywords.get("mask", nest.map_structure(mask_of, inputs))
        masks = None if all(x is None for x in nest.flatten(masks)) else masks
        if masks is not None and "mask" in taken:
            keywords["mask"] = masks
        training = self._training(keywords.pop("training", None))
        if training is not None and objects.has_arg(self.call, "training", not settings.standalone):
            keywords["training"] = training
        graph = graph_of(tensors)
        # A second trace must not take the names that the weights of later layers are to have.
        scope = f"{self.name}_again" if _calls.retracing and self.built else self.name
        with graph.as_default(), name_scope(scope), self._frame(inputs, training):
            self._check(tensors)
            self._build_for(inputs)
            start, known = len(graph.nodes), len(graph.variables)
            leading = [keywords.pop(name) for name in taken] if rest else []
            operands = nest.map_structure(self._in_own_dtype, inputs) if self._autocast else inputs
            if (made := self._traced(operands, (*leading, *rest), keywords)) is None:
                raise ValueError(f"The call of layer {self.name} gave None in place of a tensor")
            outputs = nest.map_structure(lambda y: self._own(y, start), made)
            self._record(inputs, outputs, named)
            if self.activity_regularizer:
                self._regularize_activity(self.activity_regularizer, outputs)
            self._set_masks(inputs, outputs, masks)
        self._track_variables()
        if len(graph.variables) > known:  # as a cell of tf.nn makes them, or a Lambda's function
            for variable in list(graph.variables.values())[known:]:
                K.track_variable(variable)
        if self._initial_weights is not None:
            weights, self._initial_weights = self._initial_weights, None
            self.set_weights(weights)
        return outputs

    def _as_tensor(self, x: TensorLike | nest.Composite | None) -> object:
        if isinstance(x, Layer):
            raise ValueError(f"Layer {self.name} takes tensors, but was given the layer {x.name}")
        if isinstance(x, (Operand, nest.Composite, type(None))):
            return x
        is_float = isinstance(x, np.ndarray) and x.dtype.kind == "f"
        return convert_to_tensor(x, dtype_hint=self.dtype if is_float else None)

    def _in_own_dtype(self, x: object) -> object:
        return retyped(x, self.dtype) if isinstance(x, Tensor) and x.dtype.is_floating else x

    @staticmethod
    def _training(given: Training) -> Training:
        """The mode of a call: its own, or else that of the layer around it, or else the global."""
        if given is None and _calls.frames:
            given = _calls.frames[-1].training
        return (
            bool(K.learning_phase())
            if given is None and K.global_learning_phase_is_set()
            else given
        )

    @contextlib.contextmanager
    def _frame(self, inputs: Tensors, training: Training) -> Iterator[None]:
        _calls.frames.append(_Frame(inputs, training))
        try:
            yield
        finally:
            _calls.frames.pop()

    def _current_inputs(self) -> Tensors | None:
        return _calls.frames[-1].inputs if _calls.frames else None

    def _build_for(self, inputs: Tensors) -> None:
        if self.dtype is None:
            first = next((x.dtype for x in nest.flatten(inputs) if x is not None), None)
            self.dtype = first.name if first is not None and first.is_floating else K.floatx()
        if not self.built:
            self._build_with(nest.map_structure(lambda x: getattr(x, "shape", None), inputs))

    def _build_with(self, shapes: Nested[TensorShape]) -> None:
        """Build once, in the current name scope, as a wrapper does with the layer that it holds."""
        if not self.built:
            self.build(nest.map_structure(lambda x: x if x is None else shown(x), shapes))
            self.built = True

    def _traced(
        self, inputs: Tensors, args: tuple[object, ...], keywords: dict[str, object]
    ) -> object:
        """What `call` gives. If it asks `if training:` of a tensor, it is traced both ways."""
        graph, flag = K.get_graph(), keywords.get("training")
        start = len(graph.nodes)
        try:
            return self.call(inputs, *args, **keywords)
        except OperatorNotAllowedInGraphError:
            if not isinstance(flag, Tensor):
                raise
        self._revise_since(start, lambda _: None, keep_updates=False)

        def trace(answer: bool) -> object:
            first = len(graph.nodes)
            with self._frame(inputs, answer):
                outputs = self.call(inputs, *args, **keywords | {"training": answer})
            counted = cast(flag, "bool") if answer else ~cast(flag, "bool")
            self._revise_since(first, lambda loss: where_v2(counted, loss, 0), keep_updates=True)
            return outputs

        choose = functools.partial(where_v2, cast(flag, "bool"))
        outer, _calls.retracing = _calls.retracing, True
        try:
            return nest.map_structure(choose, trace(True), trace(False))
        finally:
            _calls.retracing = outer

    def _own(self, y: object, start: int) -> object:
        """An output that the call did not make is copied, so that it has a history of its own."""
        is_new = isinstance(y, Tensor) and y.op.index >= start
        return arrays.identity(y) if isinstance(y, Operand) and not is_new else y

    def _record(self, inputs: Tensors, outputs: Tensors, named: dict[str, object]) -> None:
        node = Node(self, copy.copy(inputs) if isinstance(inputs, list) else inputs, outputs, named)
        for source in filter(None, map(history_of, nest.flatten(inputs))):
            source.layer.outbound_nodes.append(node)
        if settings.standalone:
            self._take_declared_shapes(inputs, outputs)
        for position, y in enumerate(nest.flatten(outputs)):
            if isinstance(y, (Tensor, SparseTensor)):
                history = History(self, len(self._inbound_nodes), position)
                vars(y).update(_keras_history=history, _keras_shape=K.int_shape(y))
        self._inbound_nodes.append(node)

    def _declares_shapes(self) -> bool:
        return type(self).compute_output_shape is not Layer.compute_output_shape

    def _take_declared_shapes(self, inputs: Tensors, outputs: Tensors) -> None:
        """Keras 2.2 believes `compute_output_shape` about sizes that ops leave unknown."""
        tensors = [y for y in nest.flatten(outputs) if isinstance(y, Tensor)]
        if self._declares_shapes() and not all(y.shape[1:].is_fully_defined() for y in tensors):
            declared = map_shapes(TensorShape, self.compute_output_shape(shapes_of(inputs)))
            for y, shape in zip(tensors, nest.flatten(declared), strict=False):
                shape = TensorShape([None]).concatenate(shape[1:])
                if y.shape.is_compatible_with(shape):
                    y.set_shape(shape)

    def _regularize_activity(self, regularizer: Regularizer, outputs: Tensors) -> None:
        if settings.standalone:  # which does not divide by the batch size
            self.add_loss([regularizer(y) for y in nest.flatten(outputs)])
        else:
            super()._regularize_activity(regularizer, outputs)

    def _set_masks(self, inputs: Tensors, outputs: Tensors, given: Masks) -> None:
        tensors = [y for y in nest.flatten(outputs) if isinstance(y, Tensor)]
        if all(mask_of(y) is not None for y in tensors):
            return
        if given is None and isinstance(inputs, list) and settings.standalone:
            given = [None] * len(inputs)
        masks = nest.flatten(self.compute_mask(inputs, given))
        for y, mask in zip(tensors, masks + [None] * len(tensors), strict=False):
            vars(y)["_keras_mask"] = mask

    def compute_mask(self, inputs: Any, mask: Masks = None) -> Masks:
        """Which steps of the outputs count. A layer that supports masking passes its inputs' on."""
        return mask if self.supports_masking else None

    def compute_output_shape(self, input_shape: Shapes) -> Shapes:
        """The shape of each output, found by a trial call that leaves the layer as it is."""
        trial = self if self.built else copy.deepcopy(self)
        graph = graph_of(self.weights) if self.built else Graph()
        start, calls = len(graph.nodes), [(x, len(x.inbound_nodes)) for x in trial._every_layer()]
        dtypes = iter(nest.flatten(self.input) if self._inbound_nodes else [])

        def stand_in(shape: TensorShape) -> Tensor:
            return arrays.placeholder(
                getattr(next(dtypes, self), "dtype", None) or K.floatx(), shape
            )

        with graph.as_default(), name_scope(self.name):
            inputs = map_shapes(stand_in, input_shape)
            with trial._frame(inputs, False):
                trial._build_for(inputs)
                mode = {"training": False} if objects.has_arg(trial.call, "training") else {}
                outputs = trial.call(inputs, **mode)
        trial._revise_since(start, lambda _: None, keep_updates=False)
        for layer, count in calls:
            del layer.inbound_nodes[count:]
        return mapped(lambda y: shown(y.shape), outputs)

    def _every_layer(self) -> Sequence[Layer]:
        return [x for x in self._with_those_held() if isinstance(x, Layer)]

    @property
    def submodules(self) -> tuple[Layer, ...]:
        """The layers inside this one, at any depth."""
        return tuple(self._every_layer()[1:])

    # Configs

    def _own_objects(self) -> dict[str, object]:
        """The program's classes and functions in this layer, which a copy of it needs."""
        held = [
            x
            for layer in self._every_layer()
            for x in (layer, *vars(layer).values())
            if callable(x)
        ]
        named = (x if hasattr(x, "__name__") else type(x) for x in held)
        own = (x for x in named if not str(getattr(x, "__module__", "")).startswith(_PACKAGE))
        return {x.__name__: x for x in own}

    def get_config(self) -> Config:
        """The arguments from which `from_config` makes an equal layer, without its weights."""
        config: Config = {"name": self.name, "trainable": self.trainable}
        if self._batch_input_shape is not None:
            config["batch_input_shape"] = self._batch_input_shape
        config["dtype"] = self.dtype
        # A subclass that has its own get_config adds its own arguments.
        own = type(self).get_config is Layer.get_config
        kind = type(self) if own else next(filter(is_built_in, type(self).__mro__))
        for name in arguments.parameters_of(kind):
            if name in ("weights", "dynamic", "num_constants", *config):
                continue
            if hasattr(self, name):
                config[name] = arguments.described(name, getattr(self, name))
            elif not is_built_in(kind):
                warnings.warn(
                    f"{kind.__name__} has no get_config, so its argument {name} is not saved",
                    stacklevel=2,
                )
        return config

    @classmethod
    def from_config(cls, config: Config) -> Self:
        """A new layer with the arguments that `get_config` gave."""
        return cls(**config)
