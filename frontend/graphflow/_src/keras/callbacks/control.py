"""The callbacks that steer training: stopping it, saving the model, and setting the rate."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable

import numpy as np

from graphflow._src.keras import backend as K
from graphflow._src.keras.callbacks.base import Callback, Logs
from graphflow._src.keras.engine.arguments import parameters_of


class _Watching(Callback):
    """Keeps the best value of one of the logs. With mode "auto", only an accuracy should rise."""

    def __init__(self, monitor: str, mode: str, verbose: int, min_delta: float = 0) -> None:
        if mode not in ("auto", "min", "max"):
            warnings.warn(
                f"mode must be auto, min or max, so {mode!r} is taken for auto", stacklevel=3
            )
        rises = mode == "max" or (
            mode != "min" and ("acc" in monitor or monitor.startswith("fmeasure"))
        )
        self.monitor, self.verbose, self.min_delta = monitor, verbose, abs(min_delta)
        self._sign = 1 if rises else -1
        self.best: float = -self._sign * math.inf

    def get_monitor_value(self, logs: Logs) -> float | None:
        value: float | None = logs.get(self.monitor)
        if value is None:
            message = (
                f"{type(self).__name__} watches {self.monitor}, but the logs have {list(logs)}"
            )
            warnings.warn(message, stacklevel=2)
        return value

    def _improves(self, value: float) -> bool:
        return bool(self._sign * (value - self.best) > self.min_delta)

    def _say(self, epoch: int, text: str) -> None:
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05}: {text}")


class EarlyStopping(_Watching):
    """Stops training once `monitor` has not improved for `patience` epochs."""

    def __init__(
        self, monitor: str = "val_loss", min_delta: float = 0, patience: int = 0, verbose: int = 0,
        mode: str = "auto", baseline: float | None = None, restore_best_weights: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(monitor, mode, verbose, min_delta)
        self.patience, self.baseline = patience, baseline
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.wait = self.stopped_epoch = 0
        self.best_weights = None
        self.best = -self._sign * math.inf if self.baseline is None else self.baseline

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        if (value := self.get_monitor_value(logs)) is None:
            return
        if self._improves(value):
            self.best, self.wait = value, 0
            self.best_weights = self.model.get_weights() if self.restore_best_weights else None
            return
        self.wait += 1
        if self.wait >= self.patience:
            self.stopped_epoch, self.model.stop_training = epoch, True
            if self.best_weights is not None:
                self.model.set_weights(self.best_weights)
            self._say(epoch, "early stopping")


class ModelCheckpoint(_Watching):
    """Saves the model, or its weights. `filepath` is formatted with the epoch and the logs.

    It saves after every `period` epochs, or if `save_freq` is a number, after that many examples.
    """

    def __init__(
        self, filepath: str, monitor: str = "val_loss", verbose: int = 0,
        save_best_only: bool = False, save_weights_only: bool = False, mode: str = "auto",
        save_freq: str | int = "epoch", *, period: int = 1, load_weights_on_restart: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(monitor, mode, verbose)
        if save_freq != "epoch" and not isinstance(save_freq, int):
            raise ValueError(
                f"save_freq must be 'epoch' or a number of examples, not {save_freq!r}"
            )
        self.filepath, self.save_freq, self.period = os.fspath(filepath), save_freq, period
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.load_weights_on_restart = load_weights_on_restart
        self.epochs_since_last_save = self._examples = self._epoch = 0

    def on_train_begin(self, logs: Logs | None = None) -> None:
        if self.load_weights_on_restart and any(
            os.path.exists(self.filepath + x) for x in ("", ".index")
        ):
            self.model.load_weights(self.filepath)

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._epoch = epoch

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        if isinstance(self.save_freq, int):
            self._examples += logs.get("size", 1)
            if self._examples >= self.save_freq:
                self._examples = 0
                self._save(self._epoch, logs)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self.epochs_since_last_save += 1
        if self.save_freq == "epoch" and self.epochs_since_last_save >= self.period:
            self.epochs_since_last_save = 0
            self._save(epoch, logs or {})

    def _save(self, epoch: int, logs: Logs) -> None:
        path, why = self.filepath.format(epoch=epoch + 1, **logs), ""
        if self.save_best_only:
            if (value := self.get_monitor_value(logs)) is None:
                return
            if not self._improves(value):
                self._say(epoch, f"{self.monitor} did not improve from {self.best:.5f}")
                return
            why, self.best = f"{self.monitor} improved from {self.best:.5f} to {value:.5f}, ", value
        self._say(epoch, f"{why}saving model to {path}")
        whole = not self.save_weights_only and self.model._has_config()
        (self.model.save if whole else self.model.save_weights)(path)


class ReduceLROnPlateau(_Watching):
    """Multiplies the learning rate by `factor` once `monitor` has stalled for `patience` epochs."""

    def __init__(
        self, monitor: str = "val_loss", factor: float = 0.1, patience: int = 10, verbose: int = 0,
        mode: str = "auto", min_delta: float = 0.0001, cooldown: int = 0, min_lr: float = 0, *,
        epsilon: float | None = None,
    ) -> None:  # fmt: skip
        super().__init__(monitor, mode, verbose, min_delta if epsilon is None else epsilon)
        if factor >= 1:
            raise ValueError(f"factor must be below 1, not {factor}")
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.wait = self.cooldown_counter = 0
        self.best = -self._sign * math.inf

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        rate = logs["lr"] = K.get_value(self.model.optimizer.lr)
        if (value := self.get_monitor_value(logs)) is None:
            return
        if self.cooldown_counter:
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._improves(value):
            self.best, self.wait = value, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and float(rate) > self.min_lr:
                lower = max(float(rate) * self.factor, self.min_lr)
                K.set_value(self.model.optimizer.lr, lower)
                self._say(epoch, f"ReduceLROnPlateau reducing learning rate to {lower}.")
                self.cooldown_counter, self.wait = self.cooldown, 0


class LearningRateScheduler(Callback):
    """Sets each epoch's learning rate to `schedule(epoch)`, or to `schedule(epoch, rate)`."""

    def __init__(self, schedule: Callable[..., float], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        given = epoch, float(K.get_value(self.model.optimizer.lr))
        rate = K.get_value(self.schedule(*given[: len(parameters_of(self.schedule)) or 2]))
        K.set_value(self.model.optimizer.lr, rate)
        if self.verbose:
            print(f"\nEpoch {epoch + 1:05}: LearningRateScheduler setting learning rate to {rate}.")

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        logs["lr"] = K.get_value(self.model.optimizer.lr)


class TerminateOnNaN(Callback):
    """Stops training at the first batch whose loss is not finite."""

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        if not np.isfinite(logs.get("loss", 0)):
            print(f"Batch {batch}: Invalid loss, terminating training")
            self.model.stop_training = True
