"""`fit`, `evaluate` and `predict`."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from typing import TypeVar

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operand
from graphflow._src.keras.callbacks.base import Callback, CallbackList, History
from graphflow._src.keras.callbacks.progress import OnePassLogger, ProgbarLogger
from graphflow._src.keras.training import feeding, sources
from graphflow._src.keras.training.compiling import PerOutput
from graphflow._src.keras.training.feeding import Values
from graphflow._src.keras.training.loops import Loops
from graphflow._src.keras.training.sources import Data, Inputs, Reading, Source
from graphflow._src.keras.training.steps import Stepping
from graphflow._src.keras.typing import Arrays
from graphflow_format.ir.dtypes import Array

Callbacks = Iterable[Callback] | None
ClassWeights = PerOutput[Mapping[int, float]]
# For one output or a loss alone there is one result, and otherwise a list.
Outputs = Array | list[Array]
Scores = float | Array | list[float | Array]
T = TypeVar("T")


def _one_or_all(results: list[T]) -> T | list[T]:
    return results[0] if len(results) == 1 else results


def _has_tensors(x: object) -> bool:
    parts = x.values() if isinstance(x, dict) else x[:1] if isinstance(x, (list, tuple)) else [x]
    return any(isinstance(part, (Operand, nest.Composite)) for part in parts)


class Fitting(Stepping):
    """Data is arrays, a dataset or its iterator, a generator, a Sequence, or tensors.

    Several arrays are given as a list, or as a dict by the names of the inputs or the outputs.
    """

    history: History | None = None

    def _batch_size(self, given: int | None) -> int:
        fixed = self.inputs[0].shape[:1].num_elements() if self.inputs else None
        if given is not None and given < 1:
            raise ValueError(f"batch_size must be positive, not {given}")
        return int(given or fixed or 32)

    def _source(
        self, data: Data, mode: str, batch_size: int | None, steps: int | None, reading: Reading,
        shuffle: bool | str = False, class_weight: ClassWeights = None,
    ) -> Source:  # fmt: skip
        if mode != "predict" and self._options is None:
            self._ready()
        if sources.is_stream(data.x) and batch_size is not None and mode == "train":
            raise ValueError(
                "A dataset, a generator or a Sequence makes its own batches: give no batch_size"
            )
        if steps is None and not sources.is_stream(data.x) and not _has_tensors(data.x):
            values = self._prepared(data, mode, class_weight)
            return sources.from_arrays(
                values, self._fed(mode), self._batch_size(batch_size), shuffle
            )

        def prepare(batch: object) -> Values:
            # In a batch to predict on, only a tuple holds targets too.
            is_input = mode == "predict" and not isinstance(batch, tuple)
            return self._prepared(
                Data(batch) if is_input else sources.as_data(batch), mode, class_weight
            )

        count = steps if steps is None else int(-(-steps // 1))
        return sources.from_stream(data, count, prepare, shuffle, reading, restart=mode != "train")

    def _loops(self, callbacks: Callbacks, source: Source, verbose: int, *last: Callback) -> Loops:
        own = list(callbacks or ()) if not isinstance(callbacks, Callback) else [callbacks]
        kind = ProgbarLogger if last else OnePassLogger
        wanted = verbose and not any(isinstance(x, kind) for x in own)
        bar = [kind("steps" if source.samples is None else "samples")] if wanted else []
        return Loops(self, CallbackList([*bar, *own, *last]), verbose)

    def fit(
        self, x: Inputs = None, y: Inputs = None, batch_size: int | None = None, epochs: int = 1,
        verbose: int = 1, callbacks: Callbacks = None, validation_split: float = 0.0,
        validation_data: Inputs = None, shuffle: bool | str = True,
        class_weight: ClassWeights = None, sample_weight: Arrays = None, initial_epoch: int = 0,
        steps_per_epoch: int | None = None, validation_steps: int | None = None,
        validation_freq: int | Container[int] = 1, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False, *, nb_epoch: int | None = None,
    ) -> History:  # fmt: skip
        """Train from `initial_epoch` until `epochs`, and give the History of each one's logs."""
        reading, data = (
            Reading(max_queue_size, workers, use_multiprocessing),
            Data(x, y, sample_weight),
        )
        source = self._source(
            data, "train", batch_size, steps_per_epoch, reading, shuffle, class_weight
        )
        validation = None
        if validation_data is not None and not (
            isinstance(validation_data, (list, tuple)) and not validation_data
        ):
            held = sources.as_data(validation_data)
            streamed = sources.is_stream(held.x) or _has_tensors(held.x) or held.x is None
            steps = (
                validation_steps
                if streamed or (steps_per_epoch and not sources.is_stream(x))
                else None
            )
            validation = self._source(held, "test", batch_size, steps, reading)
        elif validation_split:
            if source.arrays is None or source.samples is None or not 0 < validation_split < 1:
                raise ValueError("validation_split must be between 0 and 1, and needs arrays")
            at, fed, size = (
                int(source.samples * (1 - validation_split)),
                self._fed("train"),
                self._batch_size(batch_size),
            )
            first, rest = (
                [x if x is None else x[part] for x in source.arrays]
                for part in (slice(at), slice(at, None))
            )
            source = sources.from_arrays(first, fed, size, shuffle)
            validation = sources.from_arrays(rest, fed, size, False)
        self.history = History()
        span = range(initial_epoch, epochs if nb_epoch is None else nb_epoch)
        self._loops(callbacks, source, verbose, self.history).fit(
            source, span, validation, validation_freq
        )
        return self.history

    def evaluate(
        self, x: Inputs = None, y: Inputs = None, batch_size: int | None = None, verbose: int = 1,
        sample_weight: Arrays = None, steps: int | None = None, callbacks: Callbacks = None,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False,
    ) -> Scores:  # fmt: skip
        """The loss, or a list of it and the metrics, in the order of `metrics_names`."""
        reading = Reading(max_queue_size, workers, use_multiprocessing)
        source = self._source(Data(x, y, sample_weight), "test", batch_size, steps, reading)
        return _one_or_all(self._loops(callbacks, source, verbose).evaluate(source))

    def predict(
        self, x: Inputs, batch_size: int | None = None, verbose: int = 0, steps: int | None = None,
        callbacks: Callbacks = None, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> Outputs:  # fmt: skip
        """The output for all the examples, or a list of the outputs."""
        plain = steps is None and not verbose and not callbacks  # as an agent asks at each move
        if plain and type(x) is np.ndarray and x.ndim and 0 < len(x) <= (batch_size or 1):
            return self.predict_on_batch(x)
        reading = Reading(max_queue_size, workers, use_multiprocessing)
        source = self._source(Data(x), "predict", batch_size, steps, reading)
        return _one_or_all(self._loops(callbacks, source, verbose).predict(source))

    def _on_batch(
        self, data: Data, mode: str, class_weight: ClassWeights = None, reset: bool = False
    ) -> Outputs:
        if sources.is_stream(data.x) or _has_tensors(data.x):
            values, _ = next(
                self._source(data, mode, None, 1, Reading(workers=0), False, class_weight).epoch()
            )
        else:
            values = self._prepared(data, mode, class_weight)
            feeding.batch_size_of(values if mode != "predict" else [])
        results = self._step(mode)(values)
        if reset and len(results) > 1:
            self.reset_metrics()
        return _one_or_all(results)

    def train_on_batch(
        self, x: Inputs, y: Inputs = None, sample_weight: Arrays = None,
        class_weight: ClassWeights = None, reset_metrics: bool = True,
    ) -> Outputs:  # fmt: skip
        """Take one step. Gives the loss before it, or a list of that and the metrics."""
        return self._on_batch(Data(x, y, sample_weight), "train", class_weight, reset_metrics)

    def test_on_batch(
        self, x: Inputs, y: Inputs = None, sample_weight: Arrays = None, reset_metrics: bool = True
    ) -> Outputs:
        """The loss of one batch, or a list of that and the metrics."""
        return self._on_batch(Data(x, y, sample_weight), "test", None, reset_metrics)

    def predict_on_batch(self, x: Inputs) -> Outputs:
        """The output for one batch, or a list of the outputs."""
        return self._on_batch(Data(x), "predict")

    def fit_generator(
        self, generator: Inputs, steps_per_epoch: int | None = None, epochs: int = 1,
        verbose: int = 1, callbacks: Callbacks = None, validation_data: Inputs = None,
        validation_steps: int | None = None, validation_freq: int | Container[int] = 1,
        class_weight: ClassWeights = None, max_queue_size: int = 10, workers: int = 1,
        use_multiprocessing: bool = False, shuffle: bool = True, initial_epoch: int = 0, *,
        nb_epoch: int | None = None, samples_per_epoch: int | None = None,
        nb_val_samples: int | None = None,
    ) -> History:  # fmt: skip
        """`fit`, on a generator or a Sequence. The last three arguments are Keras 1's."""
        if samples_per_epoch is not None:
            steps_per_epoch = samples_per_epoch // getattr(generator, "batch_size", 1)
        epochs, validation_steps = nb_epoch or epochs, nb_val_samples or validation_steps
        return self.fit(
            generator, None, None, epochs, verbose, callbacks, 0.0, validation_data, shuffle,
            class_weight, None, initial_epoch, steps_per_epoch, validation_steps, validation_freq,
            max_queue_size, workers, use_multiprocessing,
        )  # fmt: skip

    def evaluate_generator(
        self, generator: Inputs, steps: int | None = None, callbacks: Callbacks = None,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Scores:  # fmt: skip
        """`evaluate`, on a generator or a Sequence."""
        reading = max_queue_size, workers, use_multiprocessing
        return self.evaluate(generator, None, None, verbose, None, steps, callbacks, *reading)

    def predict_generator(
        self, generator: Inputs, steps: int | None = None, callbacks: Callbacks = None,
        max_queue_size: int = 10, workers: int = 1, use_multiprocessing: bool = False,
        verbose: int = 0,
    ) -> Outputs:  # fmt: skip
        """`predict`, on a generator or a Sequence."""
        reading = max_queue_size, workers, use_multiprocessing
        return self.predict(generator, None, verbose, steps, callbacks, *reading)
