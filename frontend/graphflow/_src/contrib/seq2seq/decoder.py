"""Running a decoder until each sequence of the batch has ended."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from graphflow._src.contrib.seq2seq.helper import Helper
from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor, get_static_value
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Nested, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import while_loop
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_all
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import RNNCell, Sizes, State, Stepped, require_cell, size_as_shape
from graphflow._src.rnn.recurrence import as_tensors, past_the_end, swap_batch_and_time
from graphflow._src.variables.scopes import ScopeLike, variable_scope
from graphflow_format.ir.dtypes import int32

# Which sequences have ended, the first inputs, and the first state.
Initial = tuple[Tensor, Nested[Tensor], State]
# The outputs, the next state, the next inputs, and which sequences have ended.
Step = tuple[Nested[Tensor], State, Nested[Tensor], Tensor]


class Decoder:
    """What `dynamic_decode` runs."""

    # Whether `step` itself remembers which sequences have ended, as it must if it reorders them.
    tracks_own_finished = False

    if TYPE_CHECKING:  # a subclass has these as attributes or as properties

        @property
        def batch_size(self) -> TensorLike: ...
        @property
        def output_size(self) -> Sizes: ...
        @property
        def output_dtype(self) -> Nested[DTypeLike]: ...

    def initialize(self, name: str | None = None) -> Initial:
        """Which sequences have ended before the first step, the first inputs, and the state."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Tensor, inputs: Any, state: Any, name: str | None = None) -> Step:
        """One step's outputs, the next state, the next inputs, and which sequences have ended."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> Stepped:
        """The results of decoding, from the stacked outputs and the last state."""
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    """The output of the cell, after any output layer, and the helper's sample from it."""

    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    """A decoder that runs a cell, with a `Helper` to sample and to choose the next inputs."""

    def __init__(
        self, cell: RNNCell, helper: Helper, initial_state: State, output_layer: Layer | None = None
    ) -> None:
        require_cell(cell)
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self) -> Tensor:
        return self._helper.batch_size

    def _rnn_output_size(self) -> Sizes:
        if (layer := self._output_layer) is None:
            return self._cell.output_size

        def projected(size: int | TensorShape) -> TensorShape:
            shape = TensorShape([None]).concatenate(size_as_shape(size))
            return TensorShape(layer.compute_output_shape(shape)[1:])

        sizes: Sizes = nest.map_structure(projected, self._cell.output_size)
        return sizes

    @property
    def output_size(self) -> Sizes:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Nested[DTypeLike]:
        dtype = nest.flatten(self._initial_state)[0].dtype
        dtypes = nest.map_structure(lambda _: dtype, self._cell.output_size)
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> Initial:
        return *self._helper.initialize(), self._initial_state

    def step(
        self, time: Tensor, inputs: Nested[Tensor], state: State, name: str | None = None
    ) -> Step:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        now = {"time": time, "outputs": outputs, "state": state}
        ids = self._helper.sample(**now)
        finished, inputs, state = self._helper.next_inputs(**now, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def _with_shape_of(before: Tensor, after: Tensor | TensorArray) -> Tensor | TensorArray:
    """Keep a loop variable's static shape, where a step's result has lost the batch size."""
    if not isinstance(after, TensorArray):
        after.set_shape(before.shape)
    return after


def _output_arrays(decoder: Decoder) -> Nested[TensorArray]:
    """An empty TensorArray for each output, whose element shape serves if no step runs."""
    batch = get_static_value(convert_to_tensor(decoder.batch_size))

    def empty(size: int | TensorShape, dtype: DTypeLike) -> TensorArray:
        stated = isinstance(size, TensorShape) and size.rank
        shape = TensorShape([batch]).concatenate(size) if stated else None
        return TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    lists: Nested[TensorArray] = nest.map_structure(
        empty, decoder.output_size, decoder.output_dtype
    )
    return lists


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: TensorLike | None = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: ScopeLike = None,
) -> tuple[Any, Any, Tensor]:
    """Run a decoder until all sequences have ended, or for at most `maximum_iterations` steps.

    Gives the outputs of all steps, the last state, and the length of each sequence.
    """
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, not {decoder!r}")

    def unfinished(*loop_vars: Tensor) -> Tensor:
        *_, finished, _lengths = loop_vars
        return ~reduce_all(finished)

    def step(
        time: Tensor,
        output_arrays: Nested[TensorArray],
        state: State,
        inputs: Nested[Tensor],
        finished: Tensor,
        lengths: Tensor,
    ) -> tuple[object, ...]:
        outputs, next_state, next_inputs, ended = decoder.step(time, inputs, state)
        if impute_finished:
            outputs, next_state = past_the_end(finished, outputs, state, next_state)
        output_arrays = nest.map_structure(
            lambda steps, x: steps.write(time, x), output_arrays, outputs
        )
        ended = ended if decoder.tracks_own_finished else ended | finished
        after = as_tensors((next_state, next_inputs, ended, where_v2(finished, lengths, time + 1)))
        carried = nest.map_structure(_with_shape_of, (state, inputs, finished, lengths), after)
        return time + 1, output_arrays, *carried

    with variable_scope(scope, "decoder"):
        finished, inputs, state = as_tensors(decoder.initialize())
        lengths = arrays.zeros_like(finished, int32)
        start = constant(0, name="time"), _output_arrays(decoder), state, inputs, finished, lengths
        finals = while_loop(unfinished, step, start, maximum_iterations=maximum_iterations)
        _, output_arrays, state, _, _, lengths = finals
        outputs = nest.map_structure(lambda steps: steps.stack(), output_arrays)
        outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = nest.map_structure(swap_batch_and_time, outputs)
    return outputs, state, convert_to_tensor(lengths)
