"""Sessions that start the model, run its queues and call hooks around each run."""

from __future__ import annotations

import enum
import functools
import inspect
import traceback
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

from graphflow._src.core.config import ConfigProto, RunOptions
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.session import Session
from graphflow._src.core.typing import FeedDict, Fetches, StrPath
from graphflow._src.platform import logging
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow._src.queue_runners.queue_runner import start_queue_runners
from graphflow._src.train.cluster import one_process
from graphflow._src.train.hook_protocol import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphflow._src.train.hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from graphflow._src.train.scaffold import Scaffold
from graphflow._src.train.session_manager import SessionManager
from graphflow_format.errors import AbortedError, OutOfRangeError, UnavailableError
from graphflow_format.tensorflow import messages

Hooks = Iterable[SessionRunHook] | None
Result = TypeVar("Result")
_Period = tuple[float | None, int | None]


class _Given(enum.Enum):
    NOTHING = 1


_DEFAULT = _Given.NOTHING  # for an argument that was not given, where None turns a hook off


class SessionCreator:
    """Makes the session of a MonitoredSession. A subclass defines `create_session`."""

    def create_session(self) -> Session:
        raise NotImplementedError(f"{type(self).__name__} has no create_session")


class ChiefSessionCreator(SessionCreator):
    """Makes a session whose variables are restored from a checkpoint, or else initialized."""

    def __init__(
        self,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: ConfigProto | None = None,
        checkpoint_dir: StrPath | None = None,
        checkpoint_filename_with_path: StrPath | None = None,
    ) -> None:
        self._scaffold = scaffold or Scaffold()
        self._master, self._config = master, config
        self._checkpoint = checkpoint_dir, checkpoint_filename_with_path

    def create_session(self) -> Session:
        parts = self._scaffold.finalize()
        manager = SessionManager(
            parts.local_init_op,
            parts.ready_op,
            parts.ready_for_local_init_op,
            local_init_feed_dict=parts.local_init_feed_dict,
        )
        return manager.prepare_session(
            self._master,
            parts.init_op,
            parts.saver,
            *self._checkpoint,
            config=self._config,
            init_feed_dict=parts.init_feed_dict,
            init_fn=parts.init_fn,
        )


class WorkerSessionCreator(SessionCreator):
    """Raises UnimplementedError: it is for parameter servers, and a session is one process."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise one_process("A session that is not the chief")


def _merged(feeds: FeedDict | None, added: FeedDict) -> FeedDict:
    if twice := [key for key in added if key in (feeds or ())]:
        raise RuntimeError(f"Same tensor is fed by a hook and by the caller or a hook: {twice}")
    return {**(feeds or {}), **added}


def _asks_for_restart(error: Exception) -> bool:
    """No restart would mend graphflow's own errors of these kinds, such as a lost worker."""
    if not isinstance(error, (AbortedError, UnavailableError)):
        return False
    origin, _ = [*traceback.walk_tb(error.__traceback__)][-1]
    return not origin.f_globals.get("__name__", "").startswith("graphflow")


class _Live(NamedTuple):
    session: Session
    coord: Coordinator


class MonitoredSession:
    """A session that starts the model and its queue runners, and calls hooks around each run.

    The end of the input, an OutOfRangeError, ends its `with` block quietly. If the program raises
    an AbortedError or an UnavailableError, as a hook may, it makes a new session and tries again.
    """

    _recovers = True

    class StepContext:
        """What a step function gets: the plain `session`, and `run_with_hooks`."""

        def __init__(self, session: Session, run_with_hooks_fn: Callable[..., Any]) -> None:
            self.session, self.run_with_hooks = session, run_with_hooks_fn

        def request_stop(self) -> NoReturn:
            raise StopIteration("step_fn has requested the iterations to stop.")

    def __init__(
        self,
        session_creator: SessionCreator | None = None,
        hooks: Hooks = None,
        stop_grace_period_secs: float = 120,
    ) -> None:
        self.graph: Graph = get_default_graph()
        self._was_finalized = self.graph.finalized
        self._hooks = list(hooks or ())
        self._grace_secs = stop_grace_period_secs
        self._creator = session_creator or ChiefSessionCreator()
        self._closed = False
        for hook in self._hooks:
            hook.begin()
        self._live: _Live | None = None
        try:
            self._retrying(lambda live: None)
        except BaseException:
            self._close(quietly=True)
            raise

    def _start(self) -> _Live:
        session, coord = self._creator.create_session(), Coordinator(clean_stop_exception_types=[])
        self._live, self._stop_requested = _Live(session, coord), False
        # Programs dig through TensorFlow's four wrappers for the session to give to a Saver.
        self._sess = SimpleNamespace(_sess=SimpleNamespace(_sess=SimpleNamespace(_sess=session)))
        start_queue_runners(session, coord)
        for hook in self._hooks:
            hook.after_create_session(session, coord)
        return self._live

    def _stop(self) -> None:
        """End the threads and the session. Raises a thread's error, but for a restart's."""
        if (live := self._live) is None:
            return
        self._live = None
        try:
            live.coord.request_stop()
            live.coord.join(stop_grace_period_secs=self._grace_secs, ignore_live_threads=True)
        except Exception as error:
            if not (self._recovers and _asks_for_restart(error)):
                raise
        finally:
            live.session.close()

    def _retrying(self, action: Callable[[_Live], Result]) -> Result:
        while True:
            try:
                return action(self._live or self._start())
            except Exception as error:
                if not (self._recovers and _asks_for_restart(error)):
                    raise
                logging.warning("Starting a new session after this error: %s", error)
                self._stop()

    def _tf_sess(self) -> Session | None:
        return self._live and self._live.session

    def _is_over(self, live: _Live) -> bool:
        live.coord.raise_requested_exception()
        return self._stop_requested or live.coord.should_stop()

    def should_stop(self) -> bool:
        """Whether the training is over. If a thread has failed it is, and `close` raises why."""
        if self._closed:
            return True
        live = self._live
        try:
            return self._retrying(self._is_over)
        except Exception as error:
            if self._recovers and self._live is live:
                logging.error("Stopping after this error of a thread: %r", error)
                return True
            raise

    def run(
        self,
        fetches: Fetches,
        feed_dict: FeedDict | None = None,
        options: RunOptions | None = None,
        run_metadata: messages.RunMetadata | None = None,
    ) -> Any:
        """Like `Session.run`, along with what the hooks fetch and feed."""
        if self._closed:
            raise RuntimeError("Run called even after should_stop requested.")
        return self._retrying(lambda x: self._run(x, fetches, feed_dict, options, run_metadata))

    def _run(
        self,
        live: _Live,
        fetches: Fetches,
        feed_dict: FeedDict | None = None,
        options: RunOptions | None = None,
        run_metadata: messages.RunMetadata | None = None,
    ) -> object:
        if self._is_over(live):
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), live.session)
        wanted = {-1: fetches}  # by the position of the hook that wants them; -1 is the caller
        try:
            for index, hook in enumerate(self._hooks):
                if (added := hook.before_run(context)) is not None:
                    if added.fetches is not None:
                        wanted[index] = added.fetches
                    if added.feed_dict:
                        feed_dict = _merged(feed_dict, added.feed_dict)
                    options = added.options or options
            if run_metadata is None and options is not None and options.trace_level:
                run_metadata = messages.RunMetadata()
            values = live.session.run(list(wanted.values()), feed_dict, options, run_metadata)
            results = dict(zip(wanted, values, strict=True))
            for index, hook in enumerate(self._hooks):
                hook.after_run(context, SessionRunValues(results.get(index), options, run_metadata))
        except Exception:
            live.coord.raise_requested_exception()  # the cause, if a thread has failed
            raise
        self._stop_requested |= context.stop_requested
        return results[-1]

    def run_step_fn(self, step_fn: Callable[[StepContext], Result]) -> Result:
        """Call `step_fn`, which may mix runs with hooks and without. A restart calls it anew."""
        if len(inspect.signature(step_fn).parameters) != 1:
            raise ValueError("step_fn must take one argument, step_context")
        if self._closed:
            raise RuntimeError("Session is already closed.")
        return self._retrying(
            lambda x: step_fn(self.StepContext(x.session, functools.partial(self._run, x)))
        )

    def _close(self, quietly: bool) -> None:
        if self._closed:
            raise RuntimeError("Session is already closed.")
        try:
            if self._live and not quietly:
                for hook in self._hooks:
                    hook.end(self._live.session)
        finally:
            self._closed = True
            self.graph._finalized = self._was_finalized
            self._stop()

    def close(self) -> None:
        self._close(quietly=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        ended_well = kind in (None, OutOfRangeError, StopIteration)
        self._close(quietly=not ended_well)
        return ended_well


class SingularMonitoredSession(MonitoredSession):
    """A MonitoredSession that makes one session, never restarts, and gives access to it."""

    _recovers = False

    def __init__(
        self,
        hooks: Hooks = None,
        scaffold: Scaffold | None = None,
        master: str = "",
        config: ConfigProto | None = None,
        checkpoint_dir: StrPath | None = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: StrPath | None = None,
    ) -> None:
        creator = ChiefSessionCreator(
            scaffold, master, config, checkpoint_dir, checkpoint_filename_with_path
        )
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Session | None:
        """The plain Session, whose runs call no hooks. None once it is closed."""
        return self._tf_sess()


def _period(
    seconds: float | _Given | None, steps: int | _Given | None, default: _Period
) -> _Period | None:
    """A hook's `save_secs` and `save_steps`, or None if the hook is turned off."""
    if seconds is _DEFAULT and steps is _DEFAULT:
        return default
    period = (
        None if isinstance(seconds, _Given) or not seconds or seconds < 0 else seconds,
        None if isinstance(steps, _Given) or not steps or steps < 0 else steps,
    )
    return period if any(period) else None


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: StrPath | None = None,
    scaffold: Scaffold | None = None,
    hooks: Hooks = None,
    chief_only_hooks: Hooks = None,
    save_checkpoint_secs: float | _Given | None = _DEFAULT,
    save_summaries_steps: int | _Given | None = _DEFAULT,
    save_summaries_secs: float | _Given | None = _DEFAULT,
    config: ConfigProto | None = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | _Given | None = _DEFAULT,
    summary_dir: StrPath | None = None,
    save_graph_def: bool = True,
) -> MonitoredSession:
    """A MonitoredSession that resumes from `checkpoint_dir`, and saves and summarizes there."""
    if not is_chief:
        raise one_process("is_chief=False")
    scaffold, all_hooks = scaffold or Scaffold(), list(chief_only_hooks or ())
    if folder := summary_dir or checkpoint_dir:
        if log_step_count_steps and log_step_count_steps > 0:
            all_hooks.append(StepCounterHook(log_step_count_steps, output_dir=folder))
        if period := _period(save_summaries_secs, save_summaries_steps, (None, 100)):
            all_hooks.append(SummarySaverHook(period[1], period[0], folder, scaffold=scaffold))
    period = _period(save_checkpoint_secs, save_checkpoint_steps, (600, None))
    if checkpoint_dir and period:
        all_hooks.append(
            CheckpointSaverHook(
                checkpoint_dir, *period, scaffold=scaffold, save_graph_def=save_graph_def
            )
        )
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*all_hooks, *(hooks or ())], stop_grace_period_secs)
