"""Callback, and the list of them that a loop calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from graphflow._src.keras.engine.network import Network
from graphflow._src.keras.typing import Rows
from graphflow_format.ir.dtypes import Array

Logs = dict[str, Any]
Hook = Callable[..., object]


class Callback:
    """Is called as training goes on. A subclass overrides the hooks that it needs.

    It has `model`, and `params`, which has the numbers of epochs, steps and samples.
    """

    model: Any = None  # the Model, once training starts: it is a layer above this one
    params: Logs
    validation_data: list[Rows | None] | None = None

    def set_params(self, params: Logs) -> None:
        self.params = params

    def set_model(self, model: Network) -> None:
        self.model = model

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        self.on_batch_end(batch, logs)

    def on_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None: ...
    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None: ...
    def on_train_begin(self, logs: Logs | None = None) -> None: ...
    def on_train_end(self, logs: Logs | None = None) -> None: ...
    def on_test_begin(self, logs: Logs | None = None) -> None: ...
    def on_test_end(self, logs: Logs | None = None) -> None: ...
    def on_test_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_test_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_predict_begin(self, logs: Logs | None = None) -> None: ...
    def on_predict_end(self, logs: Logs | None = None) -> None: ...
    def on_predict_batch_begin(self, batch: int, logs: Logs | None = None) -> None: ...
    def on_predict_batch_end(self, batch: int, logs: Logs | None = None) -> None: ...


def _own_hook(callback: Callback, name: str) -> Hook | None:
    hook = getattr(callback, name, None)
    if hook is not None and getattr(hook, "__func__", None) is not getattr(Callback, name):
        own: Hook = hook
        return own
    return _own_hook(callback, name.replace("train_", "")) if "train_batch" in name else None


class CallbackList:
    """Callbacks that act as one: it has each hook of Callback, and calls theirs in turn."""

    model: Any = None

    def __init__(self, callbacks: Iterable[Callback] | None = None, queue_length: int = 10) -> None:
        """`queue_length` is a hint that changes nothing."""
        self.callbacks = list(callbacks or ())

    def append(self, callback: Callback) -> None:
        self.callbacks.append(callback)

    def __iter__(self) -> Iterator[Callback]:
        return iter(self.callbacks)

    def set_params(self, params: Logs) -> None:
        self.params = params
        for callback in self.callbacks:
            callback.set_params(params)

    def set_model(self, model: Network) -> None:
        self.model = model
        for callback in self.callbacks:
            callback.set_model(model)

    def hooks(self, name: str) -> list[Hook]:
        """The callbacks' hooks of this name, without those that do nothing."""
        return [hook for x in self.callbacks if (hook := _own_hook(x, name))]

    def __getattr__(self, name: str) -> Hook:
        if not name.startswith("on_") or not hasattr(Callback, name):
            raise AttributeError(f"CallbackList has no attribute {name}")
        position = 1 if "batch" in name or "epoch" in name else 0  # of the logs

        def call(*args: object, logs: Logs | None = None) -> None:
            given = args[position] if len(args) > position else logs
            shared = {} if given is None else given
            for hook in self.hooks(name.replace("on_batch", "on_train_batch")):
                hook(*args[:position], shared)

        return call


class History(Callback):
    """Keeps each epoch's logs in `history`. `fit` gives one."""

    def __init__(self) -> None:
        self.epoch: list[int] = []
        self.history: dict[str, list[float | Array]] = {}

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.epoch, self.history = [], {}

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


class LambdaCallback(Callback):
    """A callback made of functions."""

    def __init__(
        self, on_epoch_begin: Hook | None = None, on_epoch_end: Hook | None = None,
        on_batch_begin: Hook | None = None, on_batch_end: Hook | None = None,
        on_train_begin: Hook | None = None, on_train_end: Hook | None = None, **kwargs: object,
    ) -> None:  # fmt: skip
        hooks = {name: x for name, x in locals().items() if name.startswith("on_") and x}
        vars(self).update(hooks | kwargs)
