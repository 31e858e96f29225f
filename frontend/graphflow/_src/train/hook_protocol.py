"""What a monitored session and its hooks say to each other."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from graphflow._src.core.config import RunOptions
from graphflow._src.core.session import Session
from graphflow._src.core.typing import FeedDict, Fetches
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow_format.tensorflow import messages


class SessionRunArgs(NamedTuple):
    """What a run fetches and feeds, or what a hook adds to that."""

    fetches: Fetches | None
    feed_dict: FeedDict | None = None
    options: RunOptions | None = None


class SessionRunValues(NamedTuple):
    """What a run gave for the fetches that one hook added."""

    results: Any
    options: RunOptions | None
    run_metadata: messages.RunMetadata | None


class SessionRunContext:
    """What a hook knows of the current run, and its way to end the training."""

    def __init__(self, original_args: SessionRunArgs, session: Session) -> None:
        self.original_args = original_args
        self.session = session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Have the session's `should_stop` give True after this run."""
        self.stop_requested = True


class SessionRunHook:
    """Callbacks around a monitored session and each of its runs. Override those that you need."""

    def begin(self) -> None:
        """The last chance to add ops to the default graph."""

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        """The variables have their values, and the queue runners have started."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Gives what to add to the coming run."""
        return None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Gets the results of what `before_run` added. Not called if the run fails."""

    def end(self, session: Session) -> None:
        """Called before the session closes, unless by an error other than the end of the input."""


class SecondOrStepTimer:
    """Triggers at first, and then every so many seconds or steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Exactly one of every_secs and every_steps must be provided.")
        self._every_secs, self._every_steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._step: int | None = None
        self._time = 0.0

    def should_trigger_for_step(self, step: int) -> bool:
        if self._step is None or self._step == step:
            return self._step is None
        if self._every_secs is not None:
            return time.time() >= self._time + self._every_secs
        return bool(step >= self._step + (self._every_steps or 0))

    def update_last_triggered_step(self, step: int) -> tuple[float, int] | tuple[None, None]:
        """Gives the seconds and steps since the last trigger; both None for the first."""
        now = time.time()
        elapsed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._step, self._time = step, now
        return elapsed

    def last_triggered_step(self) -> int | None:
        return self._step
