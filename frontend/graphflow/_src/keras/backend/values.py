"""Making tensors and variables, and moving values in and out of the session."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src import autodiff
from graphflow._src.core import build, nest
from graphflow._src.core.scopes import control_dependencies, graph_of
from graphflow._src.core.sparse_tensor import SparseTensor, sparse_placeholder
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import (
    Constraint,
    DTypeLike,
    FeedDict,
    Gradient,
    Nested,
    ShapeLike,
    TensorLike,
)
from graphflow._src.keras.backend import state
from graphflow._src.keras.backend.state import floatx
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import Arrays, Rows, StaticShape, Symbolic, Tensors, mapped
from graphflow._src.ops import arrays, callbacks, linalg, random
from graphflow._src.ops import state as assignments
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.sparse_layout import sparse_tensor_to_dense
from graphflow._src.train.moving_averages import assign_moving_average
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from scipy.sparse import spmatrix

T = TypeVar("T")
# An op, or a variable and the value to give it.
Update = Operand | Operation | tuple[Variable, TensorLike]


def cast_to_floatx(x: ArrayLike) -> Array:
    """An array of the default float dtype."""
    return np.asarray(x, floatx())


def variable(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    constraint: Constraint | None = None,
) -> Variable:
    """A variable that Keras initializes by itself."""
    made = Variable(value, name=name, dtype=dtype or floatx(), constraint=constraint)
    vars(made)["_keras_shape"] = int_shape(made)
    state.track_variable(made)
    return made


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike = None,
    name: str | None = None,
) -> Tensor:
    """A constant, by default of floats."""
    return build.constant(value, dtype or floatx(), shape, name or "Const")


def placeholder(
    shape: ShapeLike = None,
    ndim: int | None = None,
    dtype: DTypeLike | None = None,
    sparse: bool = False,
    name: str | None = None,
    ragged: bool = False,
) -> Tensor | SparseTensor:
    """A tensor to be fed, of this shape or else of this rank."""
    if ragged:
        raise ValueError("graphflow has no ragged tensors; pad, or use sparse=True")
    shape = [None] * ndim if shape is None and ndim else shape
    return (sparse_placeholder if sparse else arrays.placeholder)(dtype or floatx(), shape, name)


def is_placeholder(x: object) -> bool:
    """Whether `x` has to be fed."""
    x = x.values if isinstance(x, SparseTensor) else x
    return isinstance(x, Tensor) and x.op.type == "Placeholder"


def is_keras_tensor(x: object) -> bool:
    """Whether a tensor is what `Input` or a layer gave."""
    if not isinstance(x, (Operand, SparseTensor)):
        raise ValueError(f"Expected a tensor, not a {type(x).__name__}")
    return hasattr(x, "_keras_history")


def is_sparse(tensor: object) -> bool:
    """Whether `tensor` is a SparseTensor."""
    return isinstance(tensor, SparseTensor)


def to_dense(tensor: Operand | SparseTensor) -> Operand:
    """`tensor`, with its zeros written out if it is sparse."""
    return sparse_tensor_to_dense(tensor) if isinstance(tensor, SparseTensor) else tensor


def int_shape(x: Symbolic | Rows) -> StaticShape | None:
    """The static shape as a tuple of ints and Nones, or None if the rank is unknown."""
    if isinstance(x.shape, tuple):
        return x.shape
    return None if x.shape.rank is None else tuple(x.shape.as_list())


def ndim(x: Operand) -> int | None:
    """The rank, or None if it is unknown."""
    return x.shape.rank


def dtype(x: Operand) -> str:
    """The name of the dtype."""
    return x.dtype.name


def count_params(x: Operand) -> int:
    """The number of elements."""
    return math.prod(map(int, x.shape))


def _variable_if_sized(x: Tensor, name: str | None) -> Operand:
    return variable(x, x.dtype, name) if x.shape.is_fully_defined() else x


def zeros(shape: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Operand:
    """A variable of zeros, or a tensor if the shape is not known until a run."""
    return _variable_if_sized(arrays.zeros(shape, dtype or floatx(), name), name)


def ones(shape: TensorLike, dtype: DTypeLike | None = None, name: str | None = None) -> Operand:
    """A variable of ones, or a tensor if the shape is not known until a run."""
    return _variable_if_sized(arrays.ones(shape, dtype or floatx(), name), name)


def eye(size: int, dtype: DTypeLike | None = None, name: str | None = None) -> Variable:
    """A variable that starts as the identity matrix."""
    return variable(linalg.eye(size, dtype=dtype or floatx()), dtype, name)


# Random numbers


def seed_or_draw(seed: int | None) -> int:
    """An op's seed comes from numpy by default, so `np.random.seed` repeats a program."""
    return np.random.randint(10**7) if seed is None else seed


def random_normal(
    shape: TensorLike, mean: float = 0.0, stddev: float = 1.0, dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:  # fmt: skip
    """Draws from a normal distribution."""
    return random.normal(shape, mean, stddev, dtype or floatx(), seed_or_draw(seed))


def truncated_normal(
    shape: TensorLike, mean: float = 0.0, stddev: float = 1.0, dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:  # fmt: skip
    """Draws from a normal distribution, within two standard deviations of its mean."""
    return random.truncated_normal(shape, mean, stddev, dtype or floatx(), seed_or_draw(seed))


def random_uniform(
    shape: TensorLike, minval: float = 0.0, maxval: float = 1.0, dtype: DTypeLike | None = None,
    seed: int | None = None,
) -> Tensor:  # fmt: skip
    """Uniform draws from [minval, maxval)."""
    return random.uniform(shape, minval, maxval, dtype or floatx(), seed_or_draw(seed))


def random_binomial(
    shape: TensorLike, p: float = 0.0, dtype: DTypeLike | None = None, seed: int | None = None
) -> Tensor:
    """Ones with probability `p`, and otherwise zeros."""
    return cast(random_uniform(shape, dtype=dtype, seed=seed) <= p, dtype or floatx())


def random_normal_variable(
    shape: TensorLike, mean: float, scale: float, dtype: DTypeLike | None = None,
    name: str | None = None, seed: int | None = None,
) -> Variable:  # fmt: skip
    """A variable that starts from normal draws."""
    seed = np.random.randint(10**9) if seed is None else seed
    return variable(random_normal(shape, mean, scale, dtype, seed), dtype, name)


def random_uniform_variable(
    shape: TensorLike, low: float, high: float, dtype: DTypeLike | None = None,
    name: str | None = None, seed: int | None = None,
) -> Variable:  # fmt: skip
    """A variable that starts from uniform draws."""
    seed = np.random.randint(10**9) if seed is None else seed
    return variable(random_uniform(shape, low, high, dtype, seed), dtype, name)


# Updates and gradients


def update(x: Variable, new_x: TensorLike) -> Tensor:
    """An op that sets a variable."""
    return assignments.assign(x, new_x)


def update_add(x: Variable, increment: TensorLike) -> Tensor:
    """An op that adds to a variable."""
    return assignments.assign_add(x, increment)


def update_sub(x: Variable, decrement: TensorLike) -> Tensor:
    """An op that subtracts from a variable."""
    return assignments.assign_sub(x, decrement)


def moving_average_update(x: Variable, value: TensorLike, momentum: float | Operand) -> Tensor:
    """An op that makes `x` the debiased moving average of the values so far."""
    known = len(x.graph.variables)
    moved = assign_moving_average(x, value, momentum, zero_debias=True)
    for helper in list(x.graph.variables.values())[known:]:
        state.track_variable(helper)
    return moved


def gradients(loss: Tensor, variables: Operand | Sequence[Operand]) -> list[Gradient | None]:
    """The gradient of `loss` for each of `variables`."""
    return autodiff.gradients(loss, variables)


def stop_gradient(variables: Nested[TensorLike]) -> Tensors:
    """A tensor, or a list of them, that gradients take for constant."""
    return mapped(arrays.stop_gradient, variables)


def print_tensor(x: Tensor, message: str = "") -> Tensor:
    """`x`, printed after `message` whenever it is computed."""
    with control_dependencies([callbacks.print(message, x, output_stream=sys.stdout)]):
        return arrays.identity(x)


# Running


def batch_get_value(tensors: Sequence[Operand]) -> list[Array]:
    """The values of tensors or variables, from one run."""
    return state.ready_session(graph_of(tensors)).run(list(tensors)) if tensors else []


def get_value(x: Symbolic | T) -> Array | T:
    """The value of a tensor or a variable. Anything else is its own value."""
    return eval(x) if isinstance(x, (Operand, SparseTensor)) else x


def eval(x: Symbolic) -> Array:
    """The value of a tensor or a variable."""
    return batch_get_value([to_dense(x)])[0] if isinstance(x, (Operand, SparseTensor)) else x


def batch_set_value(tuples: Iterable[tuple[Variable, ArrayLike]]) -> None:
    """Give each variable the value that it is paired with."""
    values = dict(tuples)
    if not values:
        return
    graph = graph_of(values)
    session = state.bare_session(graph)
    feeds = {v.initializer.inputs[1]: value for v, value in values.items()}
    if len(feeds) == len(values):
        session.run([v.initializer for v in values], feeds)
    else:  # some start from the same tensor
        for v, value in values.items():
            v.load(value, session)
    state.ready_session(graph)


def set_value(x: Variable, value: ArrayLike) -> None:
    """Give a variable a value."""
    batch_set_value([(x, value)])


def _from_scipy(matrix: spmatrix, fed: object) -> object:
    if not isinstance(fed, SparseTensor):
        return matrix.toarray()
    entries = matrix.tocoo()
    return np.stack([entries.row, entries.col], 1), entries.data, entries.shape


class Function:
    """Feeds `inputs`, runs `updates` and gives `outputs`. An input whose value is None is not fed.

    As in tf.keras, `feed_dict` has further feeds, and `fetches` further things to run.
    """

    def __init__(
        self,
        inputs: Nested[Symbolic | int],
        outputs: Nested[Operand],
        updates: Iterable[Update] | None = None,
        name: str | None = None,
        *,
        feed_dict: FeedDict | None = None,
        fetches: Nested[Operand | Operation] = (),
        **run_options: Any,
    ) -> None:
        if unknown := run_options.keys() - {"options", "run_metadata"}:
            raise ValueError(f"Session.run has no argument {', '.join(sorted(unknown))}")
        self.inputs, self.outputs, self.name = nest.flatten(inputs), nest.flatten(outputs), name
        self.feed_dict, self.fetches = feed_dict, nest.flatten(fetches)
        self.updates = [update(*x) if isinstance(x, tuple) else x for x in updates or ()]
        self._structure, self._run_options = outputs, run_options
        self._graph = graph_of([self.outputs, self.inputs, self.updates])
        self._wanted = self.outputs + [getattr(x, "op", x) for x in self.updates]
        self._flat = isinstance(outputs, list) and not any(map(nest.is_nested, outputs))

    def __call__(self, inputs: Arrays) -> Any:
        if not isinstance(inputs, list) or len(inputs) > len(self.inputs):
            inputs = self._flattened(inputs)
        feeds = {
            x: v if type(v) is np.ndarray or not hasattr(v, "tocoo") else _from_scipy(v, x)
            for x, v in zip(self.inputs, inputs, strict=False)
            if v is not None and type(x) is not int  # which is a learning phase that has been set
        }
        if self.feed_dict:
            feeds.update(self.feed_dict)
        session = state.ready_session(self._graph)
        results = session.run(self._wanted + self.fetches, feeds, **self._run_options)
        del results[len(self.outputs) :]
        return results if self._flat else nest.pack_sequence_as(self._structure, results)

    def _flattened(self, inputs: Arrays) -> list[Arrays]:
        values: list[Arrays] = (
            list(inputs) if isinstance(inputs, (list, tuple)) else nest.flatten(inputs)
        )
        if len(values) > len(self.inputs) + settings.standalone:  # which lets a phase be given
            raise ValueError(f"Expected {len(self.inputs)} inputs, but got {len(values)}")
        return values


def function(
    inputs: Nested[Symbolic | int],
    outputs: Nested[Operand],
    updates: Iterable[Update] | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Function:
    """A function from a value for each of `inputs` to those of `outputs`, which runs `updates`."""
    return Function(inputs, outputs, updates, name, **kwargs)
