"""Supervisor: starts a model, and writes its summaries and checkpoints from threads."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsInt

from graphflow._src.core.config import ConfigProto, RunOptions
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import FeedDict, Fetches, StrPath
from graphflow._src.queue_runners.coordinator import Coordinator, LooperThread, Raised
from graphflow._src.queue_runners.queue_runner import QueueRunner
from graphflow._src.summary.writer import FileWriter
from graphflow._src.train import scaffold
from graphflow._src.train.event_files import write_view
from graphflow._src.train.hook_protocol import SecondOrStepTimer
from graphflow._src.train.hooks import log_speed, log_status
from graphflow._src.train.saver import Saver
from graphflow._src.train.session_manager import SessionManager
from graphflow._src.train.step import get_global_step
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow import messages

_UseDefault = int  # Supervisor.USE_DEFAULT


def _counter_of(graph: Graph) -> Tensor | Variable | None:
    """Unlike `get_global_step`, this takes any shape, and passes over a step that is no integer."""
    with contextlib.suppress(TypeError):
        return get_global_step(graph)
    named = (op.outputs[0] for op in graph.operations if op.name == GraphKeys.GLOBAL_STEP)
    return next((x for x in named if x.dtype.is_integer), None)


class Supervisor:
    """Starts a model, and writes its summaries and checkpoints from threads.

    It finalizes the graph. Pass None for a part to do without it.
    """

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: Graph | None = None,
        ready_op: Tensor | _UseDefault | None = USE_DEFAULT,
        ready_for_local_init_op: Tensor | _UseDefault | None = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Fetches | _UseDefault | None = USE_DEFAULT,
        init_feed_dict: FeedDict | None = None,
        local_init_op: Fetches | _UseDefault | None = USE_DEFAULT,
        logdir: StrPath | None = None,
        summary_op: Tensor | _UseDefault | None = USE_DEFAULT,
        saver: Saver | _UseDefault | None = USE_DEFAULT,
        global_step: Tensor | Variable | _UseDefault | None = USE_DEFAULT,
        save_summaries_secs: float | None = 120,
        save_model_secs: float | None = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: SessionManager | None = None,
        summary_writer: FileWriter | _UseDefault | None = USE_DEFAULT,
        init_fn: Callable[[Session], None] | None = None,
        local_init_run_options: RunOptions | None = None,
    ) -> None:
        self._graph = graph = graph or get_default_graph()
        self.ready_op = self._part("ready_op", ready_op)
        self.local_init_op = self._part("local_init_op", local_init_op)
        self.saver = self._part("saver", saver)
        self.summary_op = self._part("summary_op", summary_op)
        self.init_op = self._part("init_op", init_op)
        if isinstance(ready_for_local_init_op, int):
            found = graph.get_collection(GraphKeys.READY_FOR_LOCAL_INIT_OP)
            ready_for_local_init_op = next(iter(found), None)
        self.ready_for_local_init_op = ready_for_local_init_op
        self.global_step = _counter_of(graph) if isinstance(global_step, int) else global_step
        self.is_chief = is_chief
        self.init_feed_dict, self._init_fn = init_feed_dict, init_fn
        self.coord = Coordinator()
        self._stop_grace_secs = stop_grace_secs
        self._logdir = folder = os.fspath(logdir) if logdir and is_chief else None
        self.save_summaries_secs, self.save_model_secs = save_summaries_secs, save_model_secs
        self.save_path = folder and os.path.join(folder, checkpoint_basename)
        if isinstance(summary_writer, int):
            summary_writer = FileWriter(folder) if folder else None
        self.summary_writer = summary_writer if is_chief else None
        self.session_manager = session_manager or SessionManager(
            self.local_init_op,
            self.ready_op,
            ready_for_local_init_op,
            graph,
            recovery_wait_secs,
            local_init_run_options,
        )
        graph.finalize()

    def _part(self, name: str, given: object) -> Any:
        if given is not self.USE_DEFAULT:
            return given
        key, make = scaffold.DEFAULTS[name]
        with self._graph.as_default():
            found = self._graph.get_collection(key)
            return found[0] if found else scaffold.Scaffold.get_or_default(name, key, make)

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: ConfigProto | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> Session:
        """A session restored from `logdir` or initialized, with the threads started."""
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        if self.is_chief:
            sess = self.session_manager.prepare_session(
                master,
                self.init_op,
                self.saver,
                self._logdir,
                wait_for_checkpoint=wait_for_checkpoint,
                max_wait_secs=max_wait_secs,
                config=config,
                init_feed_dict=self.init_feed_dict,
                init_fn=self._init_fn,
            )
        else:
            sess = self.session_manager.wait_for_session(master, config)
        if self._logdir:
            write_view(self._graph, self._logdir)
        if self.summary_writer:
            self.summary_writer.add_graph(self._graph)
        if start_standard_services:
            if self.is_chief:
                self.start_standard_services(sess)
            self.start_queue_runners(sess)
        return sess

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: ConfigProto | None = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Iterator[Session]:
        """At the end, stops the threads and raises the first error of any, or of the block."""
        sess = self.prepare_or_wait_for_session(
            master, config, start_standard_services=start_standard_services
        )
        with contextlib.closing(sess):
            try:
                yield sess
            except Exception as error:
                self.request_stop(error)
            finally:
                self.stop(close_summary_writer=close_summary_writer)

    def _step(self, sess: Session) -> int | None:
        return None if self.global_step is None else int(sess.run(self.global_step).item())

    def _summarize(self, sess: Session) -> None:
        self.summary_computed(sess, sess.run(self.summary_op))

    def _count_steps(
        self, sess: Session, counter: Tensor | Variable, timer: SecondOrStepTimer
    ) -> None:
        step = int(sess.run(counter).item())
        seconds, steps = timer.update_last_triggered_step(step)
        if seconds and steps is not None:
            log_speed(self.summary_writer, counter, steps / seconds, step)

    def _save(self, sess: Session) -> None:
        step = self._step(sess)
        self.saver.save(sess, self.save_path, global_step=step)
        if self.summary_writer and self.save_path and step is not None:
            log_status(self.summary_writer, "CHECKPOINT", step, checkpoint_path=self.save_path)

    def start_standard_services(self, sess: Session) -> list[threading.Thread]:
        """Threads that write summaries, the steps per second and checkpoints to `logdir`."""
        if not self.is_chief:
            raise RuntimeError("Only chief supervisor can start standard services.")
        if not self._logdir:
            return []
        threads: list[threading.Thread] = []
        if self.summary_writer and self.global_step is not None:
            log_status(self.summary_writer, "START", self._step(sess))
        if self.summary_writer and (period := self.save_summaries_secs):
            if self.summary_op is not None:
                threads.append(self.loop(period, self._summarize, [sess]))
            if self.global_step is not None:
                timer = SecondOrStepTimer(period)
                threads.append(
                    self.loop(period, self._count_steps, [sess, self.global_step, timer])
                )
        if self.saver and self.save_model_secs:
            threads.append(self.loop(self.save_model_secs, self._save, [sess]))
        return threads

    def start_queue_runners(
        self, sess: Session, queue_runners: Sequence[QueueRunner] | None = None
    ) -> list[threading.Thread]:
        if queue_runners is None:
            queue_runners = self._graph.get_collection(GraphKeys.QUEUE_RUNNERS)
        return [
            thread
            for runner in queue_runners
            for thread in runner.create_threads(sess, coord=self.coord, daemon=True, start=True)
        ]

    def loop(
        self,
        timer_interval_secs: float | None,
        target: Callable[..., object],
        args: Iterable[object] | None = None,
        kwargs: Mapping[str, object] | None = None,
    ) -> LooperThread:
        """Start a thread that calls `target` at intervals until the supervisor stops."""
        return LooperThread.loop(self.coord, timer_interval_secs, target, args, kwargs)

    def summary_computed(
        self,
        sess: Session,
        summary: messages.Summary | bytes | Array,
        global_step: SupportsInt | None = None,
    ) -> None:
        """Write a summary that the caller has computed, by default at the current step."""
        if not self.summary_writer:
            raise RuntimeError("Writing a summary requires a summary writer.")
        step = self._step(sess) if global_step is None else global_step
        self.summary_writer.add_summary(summary, step)

    def stop(
        self,
        threads: Sequence[threading.Thread] | None = None,
        close_summary_writer: bool = True,
        ignore_live_threads: bool = False,
    ) -> None:
        """Stop the threads and wait for them. Raises the first error of any."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.reopen()  # as `stop` may be called twice
                log_status(self.summary_writer, "STOP")
                self.summary_writer.close()

    def request_stop(self, ex: Raised | None = None) -> None:
        self.coord.request_stop(ex)

    def should_stop(self) -> bool:
        return self.coord.should_stop()

    def stop_on_exception(self) -> contextlib.AbstractContextManager[None]:
        return self.coord.stop_on_exception()

    def wait_for_stop(self) -> None:
        self.coord.wait_for_stop()

    # The spellings of TensorFlow 0.x.
    PrepareSession = prepare_or_wait_for_session
    StartQueueRunners, StartStandardServices = start_queue_runners, start_standard_services
    Stop, RequestStop, ShouldStop = stop, request_stop, should_stop
    Loop, StopOnException, WaitForStop = loop, stop_on_exception, wait_for_stop
    SummaryComputed = summary_computed
