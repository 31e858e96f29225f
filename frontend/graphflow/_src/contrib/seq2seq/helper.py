"""Helpers, which choose a decoder's next input from its last output."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite, hidden, renumbered
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Nested, ShapeLike, TensorLike
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.flow import cond
from graphflow._src.ops.indexing import where
from graphflow._src.ops.reductions import argmax, reduce_all
from graphflow._src.ops.tensor_array import TensorArray
from graphflow._src.rnn.base import State
from graphflow._src.rnn.recurrence import swap_batch_and_time
from graphflow_format.ir.dtypes import int32

# A matrix with a row for each id, or a function from ids to their vectors.
Embedding = TensorLike | Callable[[Tensor], Tensor]
# Which sequences have ended, and the first inputs.
FirstInputs = tuple[Tensor, Nested[Tensor]]
# Which sequences have ended, the next inputs, and the next state.
NextInputs = tuple[Tensor, Nested[Tensor], State]


def as_lookup(embedding: Embedding) -> Callable[[Tensor], Tensor]:
    return embedding if callable(embedding) else functools.partial(embedding_lookup, embedding)


def _sample_ids_from(logits: Tensor, seed: int | None) -> Tensor:
    return random.multinomial(logits, 1, seed, output_dtype=int32)[:, 0]


class Helper:
    """The part of a `BasicDecoder` that samples from each output and chooses the next inputs."""

    _batch_size: Tensor | None = None
    _sample_ids_shape = TensorShape([])
    _sample_ids_dtype: DTypeLike = int32

    @property
    def batch_size(self) -> Tensor:
        """The number of sequences."""
        if self._batch_size is None:
            raise ValueError(f"{type(self).__name__} has no batch_size yet")
        return self._batch_size

    @property
    def sample_ids_shape(self) -> TensorShape:
        """The shape of one sequence's sample."""
        return self._sample_ids_shape

    @property
    def sample_ids_dtype(self) -> DTypeLike:
        return self._sample_ids_dtype

    def initialize(self, name: str | None = None) -> FirstInputs:
        """Which sequences have ended before the first step, and the first inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(
        self, time: Tensor, outputs: Tensor, state: State, name: str | None = None
    ) -> Tensor:
        """The id that each sequence emits. By default it is that of the largest output."""
        return argmax(outputs, -1, output_type=int32)

    def next_inputs(
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        sample_ids: Tensor,
        name: str | None = None,
    ) -> NextInputs:
        """Which sequences have ended, the next inputs, and the next state."""
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


class CustomHelper(Helper):
    """A helper whose three methods are the given functions."""

    def __init__(
        self,
        initialize_fn: Callable[[], FirstInputs],
        sample_fn: Callable[..., Tensor],
        next_inputs_fn: Callable[..., NextInputs],
        sample_ids_shape: ShapeLike = None,
        sample_ids_dtype: DTypeLike | None = None,
    ) -> None:
        self._initialize, self._sample, self._next = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape = TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or int32

    def initialize(self, name: str | None = None) -> FirstInputs:
        finished, inputs = self._initialize()
        self._batch_size = arrays.size(finished)
        return finished, inputs

    def sample(
        self, time: Tensor, outputs: Tensor, state: State, name: str | None = None
    ) -> Tensor:
        return self._sample(time=time, outputs=outputs, state=state)

    def next_inputs(
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        sample_ids: Tensor,
        name: str | None = None,
    ) -> NextInputs:
        return self._next(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Teacher forcing: feeds the true inputs, whatever the decoder emits."""

    def __init__(
        self,
        inputs: Nested[TensorLike],
        sequence_length: TensorLike,
        time_major: bool = False,
        name: str | None = None,
    ) -> None:
        def as_list(x: Tensor) -> TensorArray:
            return TensorArray(x.dtype, arrays.dimension(x, 0)).unstack(x)

        renumbered("transpose", "strided_slice", "zeros_like", "Cast")
        with composite(name, "TrainingHelper", nest.flatten(inputs)):
            self.inputs = (
                inputs if isinstance(inputs, (tuple, Mapping)) else convert_to_tensor(inputs)
            )
            steps = nest.map_structure(
                convert_to_tensor if time_major else swap_batch_and_time, self.inputs
            )
            self._steps = nest.map_structure(as_list, steps)
            self._zeros = nest.map_structure(lambda x: arrays.zeros_like(x[0]), steps)
            self.sequence_length = m.cast(sequence_length, int32)
            if self.sequence_length.shape.rank != 1:
                raise ValueError(f"sequence_length must be a vector, not {self.sequence_length!r}")
            self._batch_size = arrays.size(self.sequence_length)

    def _inputs_at(self, time: int | Tensor) -> FirstInputs:
        def read() -> object:
            return nest.map_structure(lambda steps: steps.read(time), self._steps)

        finished = self.sequence_length <= time
        return finished, cond(reduce_all(finished), lambda: self._zeros, read)

    def initialize(self, name: str | None = None) -> FirstInputs:
        return self._inputs_at(0)

    def sample(  # type: ignore[override]
        self, time: Tensor, outputs: Tensor, name: str | None = None, **unused_kwargs: object
    ) -> Tensor:
        return super().sample(time, outputs, (), name)

    def next_inputs(  # type: ignore[override]
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        name: str | None = None,
        **unused_kwargs: object,
    ) -> NextInputs:
        return *self._inputs_at(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Scheduled sampling: with `sampling_probability`, feeds a sample instead of the true input.

    Where it feeds the true input, the sample's id is -1.
    """

    def __init__(
        self,
        inputs: Nested[TensorLike],
        sequence_length: TensorLike,
        embedding: Embedding,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._probability = as_lookup(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(  # type: ignore[override]
        self, time: Tensor, outputs: Tensor, state: State, name: str | None = None
    ) -> Tensor:
        chosen = random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        return where(
            chosen, _sample_ids_from(outputs, self._seed), arrays.fill([self.batch_size], -1)
        )

    def next_inputs(  # type: ignore[override]
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        sample_ids: Tensor,
        name: str | None = None,
    ) -> NextInputs:
        finished, inputs = self._inputs_at(time + 1)
        (given,) = nest.flatten(inputs)
        sampled = self._embedding_fn(m.maximum(sample_ids, 0))
        return finished, where(sample_ids >= 0, sampled, given), state


class ScheduledOutputTrainingHelper(TrainingHelper):
    """With `sampling_probability`, feeds the output itself instead of the true input.

    The output passes through `next_inputs_fn`, and `auxiliary_inputs` join either kind of input.
    A sample's id is 1 where the output is fed, and else 0.
    """

    def __init__(
        self,
        inputs: TensorLike,
        sequence_length: TensorLike,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        next_inputs_fn: Callable[[Tensor], Tensor] | None = None,
        auxiliary_inputs: TensorLike | None = None,
        name: str | None = None,
    ) -> None:
        self._has_auxiliary = auxiliary_inputs is not None
        if auxiliary_inputs is not None:
            inputs = arrays.concat([convert_to_tensor(inputs), auxiliary_inputs], -1)
        super().__init__(inputs, sequence_length, time_major, name)
        self._probability, self._seed = sampling_probability, seed
        self._next_inputs_fn = next_inputs_fn

    def sample(  # type: ignore[override]
        self, time: Tensor, outputs: Tensor, state: State, name: str | None = None
    ) -> Tensor:
        return m.cast(random.uniform([self.batch_size], seed=self._seed) < self._probability, int32)

    def next_inputs(  # type: ignore[override]
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        sample_ids: Tensor,
        name: str | None = None,
    ) -> NextInputs:
        finished, inputs = self._inputs_at(time + 1)
        (given,) = nest.flatten(inputs)
        fed = self._next_inputs_fn(outputs) if self._next_inputs_fn else outputs
        if self._has_auxiliary:
            fed = arrays.concat([fed, given[..., arrays.dimension(fed, -1) :]], -1)
        return finished, where((sample_ids > 0) & ~reduce_all(finished), fed, given), state


class InferenceHelper(Helper):
    """Feeds each sample back, through `next_inputs_fn` if that is given."""

    def __init__(
        self,
        sample_fn: Callable[..., Tensor],
        sample_shape: ShapeLike,
        sample_dtype: DTypeLike,
        start_inputs: TensorLike,
        end_fn: Callable[[Tensor], Tensor],
        next_inputs_fn: Callable[[Tensor], Tensor] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = TensorShape(sample_shape), sample_dtype
        self._start_inputs = convert_to_tensor(start_inputs)
        with hidden():
            self._batch_size = convert_to_tensor(arrays.dimension(self._start_inputs, 0))

    def initialize(self, name: str | None = None) -> FirstInputs:
        return arrays.fill([self.batch_size], False), self._start_inputs

    def sample(
        self, time: Tensor, outputs: Tensor, state: State, name: str | None = None
    ) -> Tensor:
        return self._sample_fn(outputs)

    def next_inputs(
        self,
        time: Tensor,
        outputs: Tensor,
        state: State,
        sample_ids: Tensor,
        name: str | None = None,
    ) -> NextInputs:
        inputs = self._next_inputs_fn(sample_ids) if self._next_inputs_fn else sample_ids
        return self._end_fn(sample_ids), inputs, state


class GreedyEmbeddingHelper(InferenceHelper):
    """Feeds back the embedding of the likeliest token."""

    def __init__(
        self, embedding: Embedding, start_tokens: TensorLike, end_token: TensorLike
    ) -> None:
        self._embedding_fn = as_lookup(embedding)
        self._start_tokens, self._end_token = start_and_end(start_tokens, end_token)
        super().__init__(
            lambda logits: argmax(logits, -1, output_type=int32),
            [],
            int32,
            self._embedding_fn(self._start_tokens),
            lambda ids: m.equal(ids, self._end_token),
            self._embedding_fn,
        )


class SampleEmbeddingHelper(GreedyEmbeddingHelper):
    """Feeds back the embedding of a token drawn from the softmax of the outputs."""

    def __init__(
        self,
        embedding: Embedding,
        start_tokens: TensorLike,
        end_token: TensorLike,
        softmax_temperature: TensorLike | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        temperature = 1.0 if softmax_temperature is None else softmax_temperature
        self._sample_fn = lambda logits: _sample_ids_from(logits / temperature, seed)


def start_and_end(start_tokens: TensorLike, end_token: TensorLike) -> tuple[Tensor, Tensor]:
    """The tokens as int32 tensors: a vector of start tokens, and one end token."""
    start, end = convert_to_tensor(start_tokens, int32), convert_to_tensor(end_token, int32)
    if (start.shape.rank, end.shape.rank) != (1, 0):
        raise ValueError(
            f"start_tokens must be a vector and end_token a scalar, not {start!r} and {end!r}"
        )
    return start, end
