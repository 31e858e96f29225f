"""Helpers, which choose a decoder's next input from its last output."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import composite
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.nn.embedding import embedding_lookup
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.flow import cond
from graphflow._src.ops.indexing import where
from graphflow._src.ops.reductions import argmax, reduce_all
from graphflow._src.ops.tensor_array import TensorArray
from graphflow_format.ir.dtypes import int32


def as_lookup(embedding: Any) -> Callable[[Tensor], Any]:
    """An embedding is a matrix, or a function of ids."""
    return embedding if callable(embedding) else functools.partial(embedding_lookup, embedding)


def swap_batch_and_time(x: Any) -> Tensor:
    x = convert_to_tensor(x)
    return arrays.transpose(x, [1, 0, *range(2, len(x.shape))])


def _drawn(logits: Tensor, seed: Any) -> Tensor:
    return random.multinomial(logits, 1, seed, output_dtype=int32)[:, 0]


class Helper:
    """`initialize` gives (finished, inputs), and `next_inputs` (finished, inputs, state)."""

    _batch_size: Any = None
    _sample_ids_shape: Any = TensorShape([])
    _sample_ids_dtype: Any = int32

    batch_size = property(lambda self: self._batch_size)
    sample_ids_shape = property(lambda self: self._sample_ids_shape)
    sample_ids_dtype = property(lambda self: self._sample_ids_dtype)

    def initialize(self, name: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define initialize")

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return argmax(outputs, -1, output_type=int32)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define next_inputs")


class CustomHelper(Helper):
    def __init__(
        self,
        initialize_fn: Callable[..., Any],
        sample_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any],
        sample_ids_shape: Any = None,
        sample_ids_dtype: Any = None,
    ) -> None:
        self._initialize, self._sample, self._next = initialize_fn, sample_fn, next_inputs_fn
        self._sample_ids_shape = TensorShape(sample_ids_shape or [])
        self._sample_ids_dtype = sample_ids_dtype or int32

    def initialize(self, name: Any = None) -> Any:
        finished, inputs = self._initialize()
        self._batch_size = arrays.size(finished)
        return finished, inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample(time=time, outputs=outputs, state=state)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        return self._next(time=time, outputs=outputs, state=state, sample_ids=sample_ids)


class TrainingHelper(Helper):
    """Reads the true inputs."""

    def __init__(
        self, inputs: Any, sequence_length: TensorLike, time_major: bool = False, name: Any = None
    ) -> None:
        def as_list(x: Tensor) -> TensorArray:
            return TensorArray(x.dtype, arrays.dimension(x, 0)).unstack(x)

        with composite(name, "TrainingHelper", nest.flatten(inputs)):
            self.inputs = inputs if isinstance(inputs, (tuple, dict)) else convert_to_tensor(inputs)
            steps = nest.map_structure(
                convert_to_tensor if time_major else swap_batch_and_time, self.inputs
            )
            self._steps = nest.map_structure(as_list, steps)
            self._zeros = nest.map_structure(lambda x: arrays.zeros_like(x[0]), steps)
            self.sequence_length = m.cast(sequence_length, int32)
            if self.sequence_length.shape.rank != 1:
                raise ValueError(f"sequence_length must be a vector, not {self.sequence_length!r}")
            self._batch_size = arrays.size(self.sequence_length)

    def _at(self, time: Any) -> tuple[Tensor, Any]:
        def read() -> Any:
            return nest.map_structure(lambda steps: steps.read(time), self._steps)

        finished = self.sequence_length <= time
        return finished, cond(reduce_all(finished), lambda: self._zeros, read)

    def initialize(self, name: Any = None) -> Any:
        return self._at(0)

    def sample(  # type: ignore[override]
        self, time: Any, outputs: Any, name: Any = None, **unused_kwargs: Any
    ) -> Any:
        return super().sample(time, outputs, None, name)

    def next_inputs(  # type: ignore[override]
        self, time: Any, outputs: Any, state: Any, name: Any = None, **unused_kwargs: Any
    ) -> Any:
        return *self._at(time + 1), state


class ScheduledEmbeddingTrainingHelper(TrainingHelper):
    """Now and then takes a sample in place of the true input. Elsewhere the sample's id is -1."""

    def __init__(
        self,
        inputs: Any,
        sequence_length: TensorLike,
        embedding: Any,
        sampling_probability: TensorLike,
        time_major: bool = False,
        seed: int | None = None,
        scheduling_seed: int | None = None,
        name: Any = None,
    ) -> None:
        super().__init__(inputs, sequence_length, time_major)
        self._embedding_fn, self._probability = as_lookup(embedding), sampling_probability
        self._seed, self._scheduling_seed = seed, scheduling_seed

    def sample(  # type: ignore[override]
        self, time: Any, outputs: Any, state: Any, name: Any = None
    ) -> Any:
        chosen = random.uniform([self.batch_size], seed=self._scheduling_seed) < self._probability
        return where(chosen, _drawn(outputs, self._seed), arrays.fill([self.batch_size], -1))

    def next_inputs(  # type: ignore[override]
        self, time: Any, outputs: Any, state: Any, sample_ids: Any = None, name: Any = None
    ) -> Any:
        finished, given = self._at(time + 1)
        sampled = self._embedding_fn(m.maximum(sample_ids, 0))
        return finished, where(sample_ids >= 0, sampled, given), state


class InferenceHelper(Helper):
    """Feeds each sample back, through `next_inputs_fn` if that is given."""

    def __init__(
        self,
        sample_fn: Callable[..., Any],
        sample_shape: Any,
        sample_dtype: Any,
        start_inputs: TensorLike,
        end_fn: Callable[..., Any],
        next_inputs_fn: Callable[..., Any] | None = None,
    ) -> None:
        self._sample_fn, self._end_fn, self._next_inputs_fn = sample_fn, end_fn, next_inputs_fn
        self._sample_ids_shape, self._sample_ids_dtype = TensorShape(sample_shape), sample_dtype
        self._start_inputs = convert_to_tensor(start_inputs)
        self._batch_size = arrays.dimension(self._start_inputs, 0)

    def initialize(self, name: Any = None) -> Any:
        return arrays.fill([self.batch_size], False), self._start_inputs

    def sample(self, time: Any, outputs: Any, state: Any, name: Any = None) -> Any:
        return self._sample_fn(outputs)

    def next_inputs(
        self, time: Any, outputs: Any, state: Any, sample_ids: Any, name: Any = None
    ) -> Any:
        inputs = self._next_inputs_fn(sample_ids) if self._next_inputs_fn else sample_ids
        return self._end_fn(sample_ids), inputs, state


class GreedyEmbeddingHelper(InferenceHelper):
    """Feeds back the embedding of the likeliest token."""

    def __init__(self, embedding: Any, start_tokens: TensorLike, end_token: TensorLike) -> None:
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
    def __init__(
        self,
        embedding: Any,
        start_tokens: TensorLike,
        end_token: TensorLike,
        softmax_temperature: TensorLike = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(embedding, start_tokens, end_token)
        temperature = 1.0 if softmax_temperature is None else softmax_temperature
        self._sample_fn = lambda logits: _drawn(logits / temperature, seed)


def start_and_end(start_tokens: TensorLike, end_token: TensorLike) -> tuple[Tensor, Tensor]:
    start, end = convert_to_tensor(start_tokens, int32), convert_to_tensor(end_token, int32)
    if (start.shape.rank, end.shape.rank) != (1, 0):
        raise ValueError(
            f"start_tokens must be a vector and end_token a scalar, not {start!r} and {end!r}"
        )
    return start, end
