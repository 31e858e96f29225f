"""The loops over batches and epochs."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Container, Iterator, Sequence

import numpy as np

from graphflow._src.keras.callbacks.base import CallbackList, Logs
from graphflow._src.keras.settings import settings
from graphflow._src.keras.training.feeding import Values
from graphflow._src.keras.training.sources import Source
from graphflow._src.keras.training.steps import Step, Stepping
from graphflow._src.keras.typing import Results
from graphflow_format.ir.dtypes import Array


def _batches(
    step: Step, batches: Iterator[tuple[Values, int]], callbacks: CallbackList, mode: str,
    names: Sequence[str] | None,
) -> Iterator[tuple[Results, int]]:  # fmt: skip
    """The results and the size of each batch, with the callbacks called around it."""
    before, after = (callbacks.hooks(f"on_{mode}_batch_{x}") for x in ("begin", "end"))
    if not before and not after:
        for values, size in batches:
            yield step(values), size
        return
    for index, (values, size) in enumerate(batches):
        logs: Logs = {"batch": index, "size": size}
        for hook in before:
            hook(index, logs)
        results = step(values)
        logs.update({"outputs": results} if names is None else zip(names, results, strict=True))
        for hook in after:
            hook(index, logs)
        yield results, size
        if mode == "train" and callbacks.model.stop_training:
            return


def _pass(
    step: Step, source: Source, batches: Iterator[tuple[Values, int]], callbacks: CallbackList,
    mode: str, names: Sequence[str],
) -> tuple[list[float | Array], int]:  # fmt: skip
    """The mean loss and the metrics of one pass, and how many batches it had."""
    # tf.keras weights batches by their sizes only here, and Keras 2.2 always.
    by_size = source.samples or (source.is_python and mode == "train") or settings.standalone
    total, weight, count = 0.0, 0, 0
    results: Results = []
    for results, size in _batches(step, batches, callbacks, mode, names):
        share = size if by_size else 1
        total, weight, count = total + float(results[0]) * share, weight + share, count + 1
    return [total / weight, *results[1:]] if count else [], count


def _params(source: Source, names: Sequence[str], verbose: int, epochs: int = 1) -> Logs:
    sizes = {"batch_size": source.batch_size, "steps": source.steps, "samples": source.samples}
    return sizes | {
        "epochs": epochs,
        "verbose": verbose,
        "do_validation": False,
        "metrics": list(names),
    }


class Loops:
    """Runs a model's steps. The model is the one that the callbacks have."""

    def __init__(self, model: Stepping, callbacks: CallbackList, verbose: int) -> None:
        self.model, self.callbacks, self.verbose = model, callbacks, verbose
        callbacks.set_model(getattr(model, "callback_model", None) or model)

    @staticmethod
    def _started(source: Source) -> Iterator[tuple[Values, int]]:
        """A pass whose first batch has been read, since that may be what builds the model."""
        batches = source.epoch()
        return itertools.chain(list(itertools.islice(batches, 1)), batches)

    def evaluate(self, source: Source, within_fit: bool = False) -> list[float | Array]:
        batches, model = self._started(source), self.model
        step = model._step("test")
        if not within_fit:
            self.callbacks.set_params(_params(source, model.metrics_names, self.verbose))
        model.reset_metrics()
        self.callbacks.on_test_begin()
        results, count = _pass(step, source, batches, self.callbacks, "test", model.metrics_names)
        if not count:
            raise ValueError("The data to evaluate on has no batches")
        self.callbacks.on_test_end(dict(zip(model.metrics_names, results, strict=True)))
        model.reset_metrics()
        return results

    def predict(self, source: Source) -> Results:
        batches = self._started(source)
        self.callbacks.set_params(_params(source, [], self.verbose))
        self.callbacks.on_predict_begin()
        results = _batches(self.model._step("predict"), batches, self.callbacks, "predict", None)
        columns = list(zip(*(outputs for outputs, _ in results), strict=True))
        if not columns:
            raise ValueError("The data to predict on has no batches")
        self.callbacks.on_predict_end()
        return [x[0] if len(x) == 1 else np.concatenate(np.atleast_1d(*x)) for x in columns]

    def fit(
        self,
        source: Source,
        epochs: range,
        validation: Source | None,
        frequency: int | Container[int],
    ) -> None:
        model, callbacks = self.model, self.callbacks
        batches = None if model._compiled else self._started(source)
        step, names = model._step("train"), list(model.metrics_names)
        logged = names + [f"val_{name}" for name in names if validation]
        callbacks.set_params(
            _params(source, logged, self.verbose, epochs.stop) | {"do_validation": bool(validation)}
        )
        for callback in callbacks:
            callback.validation_data = validation.arrays if validation else None
        if self.verbose and source.samples and validation and validation.samples:
            print(f"Train on {source.samples} samples, validate on {validation.samples} samples")
        callbacks.model.stop_training = False
        callbacks.on_train_begin()
        for epoch in epochs:
            if callbacks.model.stop_training:
                break
            model.reset_metrics()
            callbacks.on_epoch_begin(epoch)
            results, count = _pass(
                step, source, batches or source.epoch(), callbacks, "train", names
            )
            batches = None
            if count < (source.steps or 1) and not callbacks.model.stop_training:
                message = f"Training stops: the data ran out after {count} batches of the epoch"
                warnings.warn(message, stacklevel=3)
                callbacks.model.stop_training = True
                if not count:
                    break
            due = (
                (epoch + 1) % frequency == 0
                if isinstance(frequency, int)
                else epoch + 1 in frequency
            )
            if validation and due and not callbacks.model.stop_training:
                results += self.evaluate(validation, within_fit=True)
            callbacks.on_epoch_end(epoch, dict(zip(logged, results, strict=False)))
        model.reset_metrics()
        callbacks.on_train_end()
