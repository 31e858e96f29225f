"""Sessions that start the model, run its queues and call hooks around each run."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NoReturn, Self, TypeVar

from graphflow._src.core.config import ConfigProto, RunMetadata, RunOptions
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.session import Session
from graphflow._src.core.typing import FeedDict, Fetches, StrPath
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
from graphflow_format.errors import OutOfRangeError

Hooks = Iterable[SessionRunHook] | None
Result = TypeVar("Result")

_DEFAULT: Any = object()  # for an argument that was not given, where None turns a hook off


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


class MonitoredSession:
    """A session that starts the model and its queue runners, and calls hooks around each run.

    The end of the input, an OutOfRangeError, ends its `with` block quietly.
    """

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
        self._stop_requested = self._closed = False
        for hook in self._hooks:
            hook.begin()
        self._session = (session_creator or ChiefSessionCreator()).create_session()
        # Programs dig through TensorFlow's four wrappers for the session to give to a Saver.
        self._sess = SimpleNamespace(
            _sess=SimpleNamespace(_sess=SimpleNamespace(_sess=self._session))
        )
        self._coord = Coordinator(clean_stop_exception_types=[])
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._close, quietly=True)
            start_queue_runners(self._session, self._coord)
            for hook in self._hooks:
                hook.after_create_session(self._session, self._coord)
            on_failure.pop_all()

    def _tf_sess(self) -> Session:
        return self._session

    def should_stop(self) -> bool:
        """Whether the training is over. Raises the error of a queue runner that has failed."""
        if self._closed:
            return True
        self._coord.raise_requested_exception()
        return self._stop_requested or self._coord.should_stop()

    def run(
        self,
        fetches: Fetches,
        feed_dict: FeedDict | None = None,
        options: RunOptions | None = None,
        run_metadata: RunMetadata | None = None,
    ) -> Any:
        """Like `Session.run`, along with what the hooks fetch and feed."""
        if self.should_stop():
            raise RuntimeError("Run called even after should_stop requested.")
        context = SessionRunContext(SessionRunArgs(fetches, feed_dict), self._session)
        wanted = {-1: fetches}  # by the position of the hook that wants them; -1 is the caller
        for index, hook in enumerate(self._hooks):
            if (added := hook.before_run(context)) is not None:
                if added.fetches is not None:
                    wanted[index] = added.fetches
                if added.feed_dict:
                    feed_dict = _merged(feed_dict, added.feed_dict)
                options = added.options or options
        try:
            values = self._session.run(list(wanted.values()), feed_dict, options, run_metadata)
        except Exception:
            self._coord.raise_requested_exception()  # the cause, if a queue runner has failed
            raise
        results = dict(zip(wanted, values, strict=True))
        for index, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(results.get(index), options, run_metadata))
        self._stop_requested |= context.stop_requested
        return results[-1]

    def run_step_fn(self, step_fn: Callable[[StepContext], Result]) -> Result:
        """Call `step_fn`, which may mix runs with hooks and without."""
        return step_fn(self.StepContext(self._session, self.run))

    def _close(self, quietly: bool) -> None:
        if self._closed:
            raise RuntimeError("Session is already closed.")
        try:
            for hook in () if quietly else self._hooks:
                hook.end(self._session)
        finally:
            self._closed = True
            self.graph._finalized = self._was_finalized
            with contextlib.closing(self._session):
                self._coord.request_stop()
                self._coord.join(stop_grace_period_secs=self._grace_secs, ignore_live_threads=True)

    def close(self) -> None:
        self._close(quietly=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        ended_well = kind in (None, OutOfRangeError, StopIteration)
        self._close(quietly=not ended_well)
        return ended_well


class SingularMonitoredSession(MonitoredSession):
    """A MonitoredSession that makes its own session, and gives access to it."""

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
        return None if self._closed else self._session


def _period(seconds: float | None, steps: int | None, default: dict[str, int]) -> dict[str, Any]:
    """A hook's `save_secs` or `save_steps`. Empty if the hook is turned off."""
    given = {"save_secs": seconds, "save_steps": steps}
    chosen = {name: x for name, x in given.items() if x is not _DEFAULT} or default
    return {name: x for name, x in chosen.items() if x and x > 0}


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: StrPath | None = None,
    scaffold: Scaffold | None = None,
    hooks: Hooks = None,
    chief_only_hooks: Hooks = None,
    save_checkpoint_secs: float | None = _DEFAULT,
    save_summaries_steps: int | None = _DEFAULT,
    save_summaries_secs: float | None = _DEFAULT,
    config: ConfigProto | None = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: int | None = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: int | None = _DEFAULT,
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
        if period := _period(save_summaries_secs, save_summaries_steps, {"save_steps": 100}):
            all_hooks.append(SummarySaverHook(**period, output_dir=folder, scaffold=scaffold))
    period = _period(save_checkpoint_secs, save_checkpoint_steps, {"save_secs": 600})
    if checkpoint_dir and period:
        all_hooks.append(
            CheckpointSaverHook(
                checkpoint_dir, **period, scaffold=scaffold, save_graph_def=save_graph_def
            )
        )
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*all_hooks, *(hooks or ())], stop_grace_period_secs)
