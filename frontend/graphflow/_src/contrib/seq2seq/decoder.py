"""Running a decoder until each sequence of the batch has ended."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphflow._src.contrib.seq2seq.helper import swap_batch_and_time
from graphflow._src.core import nest
from graphflow._src.core.build import constant, convert_to_tensor, get_static_value
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.ops import arrays
from graphflow._src.ops.flow import while_loop
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import reduce_all
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import require_cell, size_as_shape
from graphflow._src.rnn.recurrence import as_tensors, past_the_end
from graphflow._src.variables.scopes import variable_scope
from graphflow_format.ir.dtypes import int32


class Decoder:
    """A subclass also has `batch_size`, `output_size` and `output_dtype`."""

    tracks_own_finished = False

    def initialize(self, name: Any = None) -> Any:
        """(finished, inputs, state)"""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def step(self, time: Tensor, inputs: Any, state: Any, name: Any = None) -> Any:
        """(outputs, state, inputs, finished)"""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: Tensor) -> Any:
        return outputs, final_state


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(Decoder):
    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None):
        require_cell(cell)
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    def _rnn_output_size(self) -> Any:
        def after_the_layer(size: Any) -> Any:
            shape = TensorShape([None]).concatenate(size_as_shape(size))
            return self._output_layer.compute_output_shape(shape)[1:]

        size = self._cell.output_size
        return size if self._output_layer is None else nest.map_structure(after_the_layer, size)

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = nest.flatten(self._initial_state)[0].dtype
        dtypes = nest.map_structure(lambda _: dtype, self._cell.output_size)
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name: Any = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: Tensor, inputs: Any, state: Any, name: Any = None) -> Any:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        now = {"time": time, "outputs": outputs, "state": state}
        ids = self._helper.sample(**now)
        finished, inputs, state = self._helper.next_inputs(**now, sample_ids=ids)
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


def _shaped_as(before: Any, after: Any) -> Any:
    """A decoder's inputs, state and lengths often know different things about the batch."""
    if not isinstance(after, TensorArray):
        after.set_shape(before.shape)
    return after


def _output_lists(decoder: Any) -> Any:
    """The shapes that they state are those of a result with no steps."""
    batch = get_static_value(convert_to_tensor(decoder.batch_size))

    def empty(size: Any, dtype: Any) -> TensorArray:
        stated = isinstance(size, TensorShape) and size.rank
        shape = TensorShape([batch]).concatenate(size) if stated else None
        return TensorArray(dtype, 0, dynamic_size=True, element_shape=shape)

    return nest.map_structure(empty, decoder.output_size, decoder.output_dtype)


def dynamic_decode(
    decoder: Any,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """The outputs of all steps, the last state, and the length of each sequence."""
    if not isinstance(decoder, Decoder):
        raise TypeError(f"decoder must be a Decoder, not {decoder!r}")

    def going_on(
        time: Tensor, lists: Any, state: Any, inputs: Any, finished: Tensor, _: Any
    ) -> Any:
        return ~reduce_all(finished)

    def step(time: Tensor, lists: Any, state: Any, inputs: Any, finished: Any, lengths: Any) -> Any:
        outputs, next_state, next_inputs, ended = decoder.step(time, inputs, state)
        if impute_finished:
            outputs, next_state = past_the_end(finished, outputs, state, next_state)
        lists = nest.map_structure(lambda steps, x: steps.write(time, x), lists, outputs)
        ended = ended if decoder.tracks_own_finished else ended | finished
        after = as_tensors((next_state, next_inputs, ended, where_v2(finished, lengths, time + 1)))
        carried = nest.map_structure(_shaped_as, (state, inputs, finished, lengths), after)
        return time + 1, lists, *carried

    with variable_scope(scope, "decoder"):
        finished, inputs, state = as_tensors(decoder.initialize())
        lengths = arrays.zeros_like(finished, int32)
        start = constant(0, name="time"), _output_lists(decoder), state, inputs, finished, lengths
        finals = while_loop(going_on, step, start, maximum_iterations=maximum_iterations)
        _, lists, state, _, _, lengths = finals
        outputs = nest.map_structure(lambda steps: steps.stack(), lists)
        outputs, state = decoder.finalize(outputs, state, lengths)
        if not output_time_major:
            outputs = nest.map_structure(swap_batch_and_time, outputs)
    return outputs, state, convert_to_tensor(lengths)
