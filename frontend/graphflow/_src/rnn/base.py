"""What all recurrent cells share."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, SupportsInt, TypeAlias, TypedDict

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor, get_static_value
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import Dimension, TensorShape
from graphflow._src.core.typing import (
    DTypeLike,
    InitializerLike,
    Nested,
    Regularizer,
    ShapeLike,
    Size,
    TensorLike,
)
from graphflow._src.layers.base import Layer
from graphflow._src.nn.activations import bias_add
from graphflow._src.ops import arrays
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import (
    ScopeLike,
    get_variable,
    get_variable_scope,
    variable_scope,
)
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType, as_dtype

# What a cell carries from one step to the next.
State: TypeAlias = Nested[TensorLike | TensorArray]
# The size or shape of one example of each tensor in a state or an output.
Sizes: TypeAlias = Nested[Size | TensorShape]
# A cell's output and its next state.
Stepped: TypeAlias = tuple[Nested[Tensor], State]


class CellKeywords(TypedDict, total=False):
    """What a cell hands on to `Layer`."""

    trainable: bool
    activity_regularizer: Regularizer | None


class WrapperKeywords(CellKeywords, total=False):
    name: ScopeLike


class LSTMStateTuple(NamedTuple):
    """An LSTM's memory `c` and its output `h`, or their sizes."""

    c: Any
    h: Any

    @property
    def dtype(self) -> DType:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"The state has two dtypes: {self.c.dtype} and {self.h.dtype}")
        return as_dtype(self.c.dtype)


def size_as_shape(size: Size | TensorShape) -> TensorShape:
    """The shape of one example, from a leaf of a `state_size` or an `output_size`."""
    return size if isinstance(size, TensorShape) else TensorShape([size])


def units_of(size: Sizes) -> int:
    """The width of a state or an output that is one matrix."""
    if isinstance(size, (int, np.integer, Dimension)):
        return int(size)
    if isinstance(size, TensorShape) and size.rank == 1:
        return int(size[0])
    raise ValueError(f"Expected a cell with one number of units, not {size!r}")


def batch_of_zeros(batch_size: TensorLike, size: Size | TensorShape, dtype: DTypeLike) -> Tensor:
    if isinstance(batch_size, SupportsInt) and not isinstance(batch_size, Operand):
        batch_size = int(batch_size)
    elif isinstance(batch_size, Operand) and batch_size.shape.rank == 1:
        batch_size = batch_size[0]
    return arrays.zeros([batch_size, *map(int, size_as_shape(size))], dtype)


def zero_states(state_size: Sizes, batch_size: TensorLike, dtype: DTypeLike) -> State:
    zeros = [batch_of_zeros(batch_size, size, dtype) for size in nest.flatten(state_size)]
    state: State = nest.pack_sequence_as(state_size, zeros)
    return state


class RNNCell(Layer):
    """One step of a recurrence: `cell(inputs, state)` gives the output and the next state.

    A subclass has `state_size` and `output_size`, and either `call` or its own `__call__`.
    """

    # Whether `call` may make variables, and call other cells, instead of leaving that to `build`.
    _builds_in_call = True

    def __call__(
        self, inputs: Nested[TensorLike], state: State, scope: ScopeLike = None, **kwargs: object
    ) -> Any:
        if "_scope" not in vars(self):  # many subclasses do not call __init__
            own = dict(vars(self))
            Layer.__init__(self)
            vars(self).update(own)
        if not self._builds_in_call:
            return super().__call__(inputs, state, scope=scope, **kwargs)
        # Leaving this scope frees the cell's default name, as in TensorFlow. So under AUTO_REUSE
        # a second cell of the same class shares the variables of the first.
        with variable_scope(
            get_variable_scope() if scope is None else scope,
            custom_getter=self._tracking_getter,
            auxiliary_name_scope=self._scope is None,
        ) as entered:
            if scope is None and self._scope is None and entered.name:
                graph = get_default_graph()
                graph.added_scopes.add(graph.get_name_scope())
            return super().__call__(inputs, state, scope=scope and entered, **kwargs)

    def _tracking_getter(
        self, getter: Callable[..., Variable], *args: object, **kwargs: object
    ) -> Variable:
        """A custom getter that makes each variable of a call one of the cell's weights."""
        variable = getter(*args, **kwargs)
        trainable = getattr(variable, "trainable", False)
        weights = self._trainable_weights if trainable else self._non_trainable_weights
        if variable not in weights:
            weights.append(variable)
        return variable

    def call(self, inputs: Any, state: Any) -> Any:
        """The output and the next state."""
        raise NotImplementedError(f"{type(self).__name__} must define call or __call__")

    @property
    def state_size(self) -> Sizes:
        """The size or shape of one example's state, nested as the state is."""
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Sizes:
        """The size or shape of one example's output, nested as the output is."""
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def zero_state(self, batch_size: TensorLike, dtype: DTypeLike) -> State:
        """A state of zeros for a batch."""
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return zero_states(self.state_size, batch_size, dtype)

    def get_initial_state(
        self,
        inputs: TensorLike | None = None,
        batch_size: TensorLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> State:
        """`zero_state`, with the batch size and dtype of `inputs` if they are given."""
        if inputs is not None:
            x = convert_to_tensor(inputs)
            if batch_size is not None:
                given = get_static_value(convert_to_tensor(batch_size))
                if given != x.shape[0].value:
                    raise ValueError(f"batch_size is {given}, unlike that of {x!r}")
            if dtype is not None and as_dtype(dtype) is not x.dtype:
                raise ValueError(f"dtype is {as_dtype(dtype).name}, unlike that of {x!r}")
            batch_size, dtype = arrays.dimension(x, 0), x.dtype
        if batch_size is None or dtype is None:
            raise ValueError("get_initial_state needs inputs, or else batch_size and dtype")
        return self.zero_state(batch_size, dtype)


class LayerRNNCell(RNNCell):
    """A cell that makes its variables in `build`."""

    _builds_in_call = False


def require_cell(cell: object, name: str = "cell") -> None:
    """Raise TypeError unless `cell` can be used as an RNNCell. It need not be a subclass."""
    wanted = "state_size", "output_size", "__call__"
    if missing := [x for x in wanted if not (hasattr(type(cell), x) or hasattr(cell, x))]:
        raise TypeError(f"{name} must be an RNNCell, but {cell!r} has no {', '.join(missing)}")


def width(shape: ShapeLike) -> int:
    """The number of features in a batch of vectors."""
    shape = TensorShape(shape)
    if shape.rank != 2 or shape[1].value is None:
        raise ValueError(f"Expected a matrix with a known number of columns, not shape {shape}")
    return int(shape[1])


def affine(parts: Sequence[Operand], kernel: Operand, bias: Operand | None = None) -> Tensor:
    """The matrices side by side, times `kernel`, plus `bias`."""
    product = matmul(parts[0] if len(parts) == 1 else arrays.concat(parts, 1), kernel)
    return product if bias is None else bias_add(product, bias)


def linear(
    args: Nested[TensorLike],
    output_size: int,
    bias: bool,
    bias_initializer: InitializerLike | None = None,
    kernel_initializer: InitializerLike | None = None,
    *,
    bias_start: float = 0.0,
    scope: ScopeLike = None,
) -> Tensor:
    """`affine` with the current scope's variables. `bias_start` and `scope` are from 0.x."""
    parts = [convert_to_tensor(x) for x in nest.flatten(args)]
    if not parts:
        raise ValueError("args must hold at least one matrix")
    if not callable(bias_initializer):
        bias_initializer = initializers.Constant(bias_initializer or bias_start)
    rows, dtype = sum(width(x.shape) for x in parts), parts[0].dtype
    with variable_scope(scope) if scope else contextlib.nullcontext():
        kernel = get_variable("kernel", [rows, output_size], dtype, kernel_initializer)
        offset = get_variable("bias", [output_size], dtype, bias_initializer) if bias else None
        return affine(parts, kernel, offset)
