"""The progress bar, and the callbacks that report logs."""

from __future__ import annotations

import csv
import json
import os
import sys
import time
import warnings
from collections.abc import Iterable, Mapping

import numpy as np

from graphflow._src.keras import objects
from graphflow._src.keras.callbacks.base import Callback, Logs
from graphflow_format.ir.dtypes import Array


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return f"{minutes}:{rest:02}" if minutes else f"{rest}s"


def _pace(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.0f}{unit}"


class Progbar:
    """A progress bar with the means of some values, or for `stateful_metrics` their latest.

    It is redrawn on a terminal and in a notebook. Elsewhere, only its last state is written.
    """

    def __init__(
        self, target: int | None, width: int = 30, verbose: int = 1, interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None, unit_name: str = "step",
    ) -> None:  # fmt: skip
        self.target, self.width, self.verbose, self.interval = target, width, verbose, interval
        self.stateful_metrics, self.unit_name = set(stateful_metrics or ()), unit_name
        on_terminal = getattr(sys.stdout, "isatty", bool)()
        self._redraws = verbose == 1 and (on_terminal or "ipykernel" in sys.modules)
        self._values: dict[str, tuple[float | Array, int]] = {}  # a total and a count for each
        self._seen_so_far = self._drawn_width = 0
        self._start, self._drawn_at = time.monotonic(), 0.0

    def update(
        self, current: int, values: Iterable[tuple[str, float | Array]] | None = None
    ) -> None:
        """Move to `current`. `values` are the names and values for the steps since the last."""
        steps, self._seen_so_far = current - self._seen_so_far, current
        for name, value in values or ():
            if name in self.stateful_metrics or (name not in self._values and not steps):
                self._values[name] = value, 1
            else:
                total, count = self._values.get(name, (0, 0))
                self._values[name] = total + value * steps, count + steps
        done = self.target is not None and current >= self.target
        if (done and self.verbose) or (
            self._redraws and time.monotonic() - self._drawn_at > self.interval
        ):
            self._draw(current, done)

    def add(self, n: int, values: Iterable[tuple[str, float | Array]] | None = None) -> None:
        """Move on by `n` steps."""
        self.update(self._seen_so_far + n, values)

    def _draw(self, current: int, done: bool) -> None:
        self._drawn_at = time.monotonic()
        elapsed = self._drawn_at - self._start
        each = elapsed / max(current, 1)
        line = f"{current:7}/Unknown"
        timing = f"{elapsed:.0f}s {_pace(each)}/{self.unit_name}"
        if self.target is not None:
            filled = self.width * current // max(self.target, 1)
            bar = ("=" * filled if done else ">".rjust(filled, "=")[:filled]).ljust(self.width, ".")
            line = f"{current:{len(str(self.target))}}/{self.target}" + f" [{bar}]" * (
                self.verbose == 1
            )
            timing = timing if done else f"ETA: {_duration(each * (self.target - current))}"
        line += f" - {timing if self.verbose == 1 else f'{elapsed:.0f}s'}"
        for name, (total, count) in self._values.items():
            mean = np.mean(total / max(count, 1))
            line += f" - {name}: {mean:.4f}" if abs(mean) > 1e-3 else f" - {name}: {mean:.4e}"
        start = "\r" if self._drawn_width else ""
        print(start + line.ljust(self._drawn_width), end="\n" if done else "", flush=True)
        self._drawn_width = 0 if done else len(line)


class ProgbarLogger(Callback):
    """Shows a progress bar that counts "samples" or "steps". `fit` adds one itself."""

    def __init__(
        self, count_mode: str = "samples", stateful_metrics: Iterable[str] | None = None
    ) -> None:
        if count_mode not in ("samples", "steps"):
            raise ValueError(f"count_mode must be samples or steps, not {count_mode!r}")
        self.count_mode, self.stateful_metrics = count_mode, stateful_metrics

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        params, self.seen = self.params, 0
        if params["verbose"] and params["epochs"] > 1:
            print(f"Epoch {epoch + 1}/{params['epochs']}")
        stateful = params["metrics"][1:] if self.stateful_metrics is None else self.stateful_metrics
        target, unit = params[self.count_mode], self.count_mode[:-1]
        self.progbar = Progbar(target, 30, params["verbose"], 0.05, stateful, unit)

    def _named(self, logs: Logs) -> list[tuple[str, float | Array]]:
        return [(name, logs[name]) for name in self.params["metrics"] if name in logs]

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        self.seen += logs["size"] if self.count_mode == "samples" else 1
        if self.seen != self.progbar.target:  # the last line waits for the validation
            self.progbar.update(self.seen, self._named(logs))

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        self.progbar.target = self.seen
        self.progbar.stateful_metrics.update(logs)
        self.progbar.update(self.seen, self._named(logs))


class OnePassLogger(ProgbarLogger):
    """The progress bar of `evaluate` and `predict`."""

    def on_test_begin(self, logs: Logs | None = None) -> None:
        self.on_epoch_begin(0)

    def on_test_end(self, logs: Logs | None = None) -> None:
        self.on_epoch_end(0, logs)

    on_predict_begin, on_predict_end = on_test_begin, on_test_end
    on_test_batch_end = on_predict_batch_end = ProgbarLogger.on_batch_end


class BaseLogger(Callback):
    """Puts the means of the batches' logs in an epoch's logs. `fit` does that without one."""

    def __init__(self, stateful_metrics: Iterable[str] | None = None) -> None:
        self.stateful_metrics = set(stateful_metrics or ())

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.seen = 0
        self.totals: Logs = {}

    def on_batch_end(self, batch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        self.seen += (size := logs.get("size", 0))
        for name, x in logs.items():
            self.totals[name] = (
                x if name in self.stateful_metrics else self.totals.get(name, 0) + x * size
            )

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        for name in self.totals.keys() & set(self.params["metrics"]):
            mean = self.totals[name] / (1 if name in self.stateful_metrics else self.seen)
            logs.setdefault(name, mean)


class CSVLogger(Callback):
    """Writes each epoch's logs as a row of a CSV file."""

    def __init__(self, filename: str, separator: str = ",", append: bool = False) -> None:
        self.filename, self.sep, self.append = filename, separator, append

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.keys: list[str] | None = None
        open(self.filename, "a" if self.append else "w").close()

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        logs = {} if logs is None else logs
        if self.keys is None:
            self.keys = sorted({*logs, *vars(self).get("params", {}).get("metrics", ())})
        cells = (logs.get(name, "NA") for name in self.keys)
        with open(self.filename, "a", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=self.sep)
            if not os.path.getsize(self.filename):
                writer.writerow(["epoch", *self.keys])
            writer.writerow([epoch, *(x.tolist() if np.ndim(x) else x for x in cells)])


class RemoteMonitor(Callback):
    """Posts each epoch's logs to a server, as JSON in a form's `field` or as the whole body."""

    def __init__(
        self, root: str = "http://localhost:9000", path: str = "/publish/epoch/end/",
        field: str = "data", headers: Mapping[str, str] | None = None, send_as_json: bool = False,
    ) -> None:  # fmt: skip
        self.root, self.path, self.field = root, path, field
        self.headers, self.send_as_json = headers, send_as_json

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        from urllib import parse, request

        text = json.dumps({"epoch": epoch, **(logs or {})}, default=objects.plain)
        body = text if self.send_as_json else parse.urlencode({self.field: text})
        headers = {"Content-Type": "application/json"} if self.send_as_json else {}
        post = request.Request(
            self.root + self.path, body.encode(), headers | dict(self.headers or {})
        )
        try:
            request.urlopen(post, timeout=30).close()
        except OSError as error:
            warnings.warn(f"RemoteMonitor could not reach {self.root}: {error}", stacklevel=2)
