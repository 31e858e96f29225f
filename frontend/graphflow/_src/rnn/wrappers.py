"""Cells that are made of other cells."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor, get_static_value
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DeviceLike, DTypeLike, Nested, TensorLike
from graphflow._src.nn.activations import dropout
from graphflow._src.ops import arrays, random
from graphflow._src.ops.elementwise import floor
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import (
    LSTMStateTuple,
    RNNCell,
    Sizes,
    State,
    Stepped,
    WrapperKeywords,
    require_cell,
    size_as_shape,
    units_of,
)
from graphflow._src.variables.scopes import Reuse, ScopeLike, variable_scope
from graphflow._src.variables.variable import Variable

_S = TypeVar("_S", bound=State)


class MultiRNNCell(RNNCell):
    """A stack of cells, in which each one's output is the next one's input.

    A cell that is repeated shares its variables. The stack's weights are those that its cells list.
    """

    def __init__(self, cells: Sequence[RNNCell], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not nest.is_nested(cells):
            raise TypeError(f"cells must be a list or tuple, not {cells!r}")
        if not cells:
            raise ValueError("MultiRNNCell needs at least one cell")
        if not state_is_tuple and any(nest.is_nested(cell.state_size) for cell in cells):
            raise ValueError("Some cells have tuples as states, so state_is_tuple must be true")
        self._cells, self._state_is_tuple = cells, state_is_tuple

    @property
    def state_size(self) -> Sizes:
        sizes = tuple(cell.state_size for cell in self._cells)
        return sizes if self._state_is_tuple else sum(map(units_of, sizes))

    @property
    def output_size(self) -> Sizes:
        return self._cells[-1].output_size

    def _of_cells(self, attribute: str) -> list[Variable]:
        """A list of weights from each cell that has one. A repeated cell's appear repeatedly."""
        return [v for cell in self._cells for v in getattr(cell, attribute, ())]

    @property
    def trainable_weights(self) -> list[Variable]:
        return self._of_cells("trainable_weights") if self.trainable else []

    @property
    def non_trainable_weights(self) -> list[Variable]:
        frozen = [] if self.trainable else self._of_cells("trainable_weights")
        return frozen + self._of_cells("non_trainable_weights")

    def zero_state(self, batch_size: TensorLike, dtype: DTypeLike) -> State:
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            if self._state_is_tuple:
                return tuple(cell.zero_state(batch_size, dtype) for cell in self._cells)
            return super().zero_state(batch_size, dtype)

    def call(self, inputs: Nested[Tensor], state: Tensor | Sequence[State]) -> Stepped:
        if isinstance(state, Operand) and not self._state_is_tuple:
            state = arrays.split(state, [units_of(cell.state_size) for cell in self._cells], 1)
        if not isinstance(state, Sequence) or len(state) != len(self._cells):
            raise ValueError(f"Expected a tuple of {len(self._cells)} states, not {state!r}")
        states = []
        for index, (cell, own) in enumerate(zip(self._cells, state, strict=True)):
            with variable_scope(f"cell_{index}"):
                inputs, new = cell(inputs, own)
            states.append(new)
        return inputs, tuple(states) if self._state_is_tuple else arrays.concat(states, 1)


class Wrapper(RNNCell):
    """A cell with the sizes and the state of the one that it wraps."""

    def __init__(
        self,
        cell: RNNCell,
        reuse: Reuse = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[WrapperKeywords],
    ) -> None:
        super().__init__(dtype=dtype, _reuse=reuse, **kwargs)
        require_cell(cell)
        self._cell = self.cell = self.wrapped_cell = cell

    @property
    def state_size(self) -> Sizes:
        return self._cell.state_size

    @property
    def output_size(self) -> Sizes:
        return self._cell.output_size

    def zero_state(self, batch_size: TensorLike, dtype: DTypeLike) -> State:
        with name_scope(f"{type(self).__name__}ZeroState", values=[batch_size]):
            return self._cell.zero_state(batch_size, dtype)


def _plus_input(x: Tensor, y: Tensor) -> Tensor:
    x.shape.assert_is_compatible_with(y.shape)
    return x + y


class ResidualWrapper(Wrapper):
    """Adds a cell's inputs to its outputs, or combines them by `residual_fn(inputs, outputs)`."""

    def __init__(
        self,
        cell: RNNCell,
        residual_fn: Callable[..., Nested[Tensor]] | None = None,
        **kwargs: Unpack[WrapperKeywords],
    ) -> None:
        super().__init__(cell, **kwargs)
        self._residual_fn = residual_fn or functools.partial(nest.map_structure, _plus_input)

    def __call__(
        self, inputs: Nested[TensorLike], state: State, scope: ScopeLike = None, **kwargs: object
    ) -> Stepped:
        outputs, state = self._cell(inputs, state, scope=scope, **kwargs)
        return self._residual_fn(inputs, outputs), state


class DeviceWrapper(Wrapper):
    """Places a cell's ops on a device."""

    def __init__(
        self, cell: RNNCell, device: DeviceLike, **kwargs: Unpack[WrapperKeywords]
    ) -> None:
        super().__init__(cell, **kwargs)
        self._device = device

    def __call__(
        self, inputs: Nested[TensorLike], state: State, scope: ScopeLike = None, **kwargs: object
    ) -> Stepped:
        with get_default_graph().device(self._device):
            outputs, state = self._cell(inputs, state, scope=scope, **kwargs)
        return outputs, state


def _all_but_memory(state: State) -> Nested[bool]:
    if isinstance(state, LSTMStateTuple):
        return LSTMStateTuple(c=False, h=True)
    return not isinstance(state, TensorArray)


def _chosen(
    visitor: Callable[[State], Nested[bool]], structure: Any, wanted: bool = True
) -> list[bool]:
    """For each leaf, whether `visitor` lets a walk from the top reach it.

    At each level it gives one bool, or one for each member.
    """
    verdict: Any = wanted and visitor(structure)
    if not nest.is_nested(structure):
        return [bool(verdict)]
    keys = sorted(structure) if isinstance(structure, Mapping) else range(len(structure))
    return [
        leaf
        for key in keys
        for leaf in _chosen(
            visitor, structure[key], verdict[key] if nest.is_nested(verdict) else verdict
        )
    ]


def _probability(value: TensorLike, name: str) -> float | Tensor:
    """A float if it is constant, or else a tensor."""
    tensor = convert_to_tensor(value)
    if (known := get_static_value(tensor)) is None:
        return tensor
    if not 0 <= known <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {known}")
    return float(known)


class DropoutWrapper(Wrapper):
    """Applies dropout to a cell's inputs, outputs and state, but not to an LSTM's memory.

    With `variational_recurrent`, one mask serves all steps and examples of a run.
    """

    def __init__(
        self,
        cell: RNNCell,
        input_keep_prob: TensorLike = 1.0,
        output_keep_prob: TensorLike = 1.0,
        state_keep_prob: TensorLike = 1.0,
        variational_recurrent: bool = False,
        input_size: Sizes | None = None,
        dtype: DTypeLike | None = None,
        seed: int | None = None,
        dropout_state_filter_visitor: Callable[..., Nested[bool]] | None = None,
        **kwargs: Unpack[WrapperKeywords],
    ) -> None:
        super().__init__(cell, dtype=dtype, **kwargs)
        self._seed, self._state_filter = seed, dropout_state_filter_visitor or _all_but_memory
        if not callable(self._state_filter):
            raise TypeError("dropout_state_filter_visitor must be callable")
        with name_scope("DropoutWrapperInit"):
            self._input_keep_prob = _probability(input_keep_prob, "input_keep_prob")
            self._state_keep_prob = _probability(state_keep_prob, "state_keep_prob")
            self._output_keep_prob = _probability(output_keep_prob, "output_keep_prob")
        self._noise: dict[str, list[Tensor]] = {}
        if variational_recurrent:
            if dtype is None:
                raise ValueError("With variational_recurrent, dtype must be given")
            if self._keep_prob("input") is not None:
                if input_size is None:
                    raise ValueError("Variational dropout of the inputs needs input_size")
                self._draw_noise("input", input_size, dtype)
            self._draw_noise("state", cell.state_size, dtype)
            self._draw_noise("output", cell.output_size, dtype)

    def _keep_prob(self, part: str) -> float | Tensor | None:
        """None if all of `part` is kept."""
        keep: float | Tensor = getattr(self, f"_{part}_keep_prob")
        return None if isinstance(keep, float) and keep == 1 else keep

    def _leaf_seed(self, part: str, index: int) -> int | None:
        import hashlib

        if self._seed is None:
            return None
        digest = hashlib.md5(f"{self._seed}{part}_{index}".encode(), usedforsecurity=False)
        return int(digest.hexdigest()[:8], 16) & 0x7FFFFFFF

    def _draw_noise(self, part: str, sizes: Sizes, dtype: DTypeLike) -> None:
        self._noise[part] = [
            random.uniform(
                [1, *map(int, size_as_shape(size))],
                dtype=dtype,
                seed=self._leaf_seed(part, index),
            )
            for index, size in enumerate(nest.flatten(sizes))
        ]

    def _dropped(
        self, part: str, values: _S, visitor: Callable[[State], Nested[bool]] = lambda _: True
    ) -> _S:
        if (keep := self._keep_prob(part)) is None:
            return values
        leaves = nest.flatten(values)
        for index in itertools.compress(range(len(leaves)), _chosen(visitor, values)):
            if self._noise:
                leaves[index] = leaves[index] / keep * floor(keep + self._noise[part][index])
            else:
                leaves[index] = dropout(leaves[index], keep, seed=self._leaf_seed(part, index))
        dropped: _S = nest.pack_sequence_as(values, leaves)
        return dropped

    def __call__(
        self, inputs: Nested[TensorLike], state: State, scope: ScopeLike = None, **kwargs: object
    ) -> Stepped:
        inputs = self._dropped("input", inputs)
        # A program's own cell may take no scope.
        cell: Callable[..., Stepped] = self._cell
        cell = cell if scope is None else functools.partial(cell, scope=scope)
        output, state = cell(inputs, state, **kwargs)
        state = self._dropped("state", state, self._state_filter)
        return self._dropped("output", output), state
