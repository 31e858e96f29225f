"""The standard hooks of a monitored session."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import FeedDict, Fetches, GraphElement, StrPath
from graphflow._src.platform import logging
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow._src.summary.writer import FileWriter, FileWriterCache
from graphflow._src.train.event_files import write_view
from graphflow._src.train.hook_protocol import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphflow._src.train.saver import Saver
from graphflow._src.train.scaffold import Scaffold
from graphflow._src.train.step import get_global_step
from graphflow._src.variables.variable import Variable
from graphflow_format.tensorflow import messages


def log_status(writer: FileWriter, status: str, step: int | None = None, **details: str) -> None:
    """Tell TensorBoard of a START, a STOP or a CHECKPOINT."""
    writer.add_session_log(messages.SessionLog(status=status, **details), step)


def log_speed(
    writer: FileWriter | None, global_step: Tensor | Variable, steps_per_second: float, step: int
) -> None:
    tag = f"{global_step.op.name}/sec"
    logging.info("%s: %g", tag, steps_per_second)
    if writer is not None:
        writer.add_summary(
            messages.Summary(value=[{"tag": tag, "simple_value": steps_per_second}]), step
        )


class _StepHook(SessionRunHook):
    """Fetches the global step with each run. A variable is read last, so that is the new step."""

    def begin(self) -> None:
        if (step := get_global_step()) is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")
        self._global_step_tensor = step

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._global_step_tensor)

    def _step(self, session: Session) -> Any:
        """A numpy integer, which is what listeners get in TensorFlow."""
        return session.run(self._global_step_tensor)


class StopAtStepHook(_StepHook):
    """Stops the training after `num_steps` more steps, or at the global step `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Exactly one of num_steps and last_step must be specified.")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        if self._last_step is None:
            self._last_step = self._step(session) + (self._num_steps or 0)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results >= self._last_step:
            run_context.request_stop()


class CheckpointSaverListener:
    """Callbacks around each save of a CheckpointSaverHook. Override those that you need."""

    def begin(self) -> None:
        """The last chance to add ops to the default graph."""

    def before_save(self, session: Session, global_step_value: int) -> None:
        """Called just before each checkpoint is written."""

    def after_save(self, session: Session, global_step_value: int) -> bool | None:
        """Called after each checkpoint is written. Giving True stops the training."""
        return None

    def end(self, session: Session, global_step_value: int) -> None:
        """Called after the last checkpoint, before the session closes."""


class CheckpointSaverHook(_StepHook):
    """Saves at the start, every so many seconds or steps, and at the end."""

    def __init__(
        self,
        checkpoint_dir: StrPath,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Saver | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Scaffold | None = None,
        listeners: Sequence[CheckpointSaverListener] | None = None,
        save_graph_def: bool = True,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("You cannot provide both saver and scaffold.")
        self._checkpoint_dir = os.fspath(checkpoint_dir)
        self._save_path = os.path.join(checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver, self._scaffold = saver, scaffold
        self._listeners = listeners or ()
        self._save_graph_def = save_graph_def

    def begin(self) -> None:
        super().begin()
        self._summary_writer = FileWriterCache.get(self._checkpoint_dir)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        if self._save_graph_def:
            write_view(session.graph, self._checkpoint_dir)
        self._summary_writer.add_graph(session.graph)
        self._save(session, self._step(session))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Session) -> None:
        step = self._step(session)
        if step != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)

    def _save(self, session: Session, step: int) -> bool:
        """Gives whether a listener asks to stop."""
        saver = self._saver or (self._scaffold and self._scaffold.saver)
        savers = [saver] if saver else session.graph.get_collection(GraphKeys.SAVERS)
        if len(savers) != 1:
            raise RuntimeError(
                f"The graph's collection has {len(savers)} savers: pass one as saver"
            )
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        logging.info("Saving checkpoints for %d into %s.", step, self._save_path)
        savers[0].save(session, self._save_path, step)
        log_status(self._summary_writer, "CHECKPOINT", step, checkpoint_path=self._save_path)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)


class _WritingHook(_StepHook):
    def __init__(
        self,
        timer: SecondOrStepTimer,
        output_dir: StrPath | None,
        summary_writer: FileWriter | None,
    ) -> None:
        self._timer = timer
        self._output_dir, self._summary_writer = output_dir, summary_writer

    def begin(self) -> None:
        super().begin()
        if self._summary_writer is None and self._output_dir:
            self._summary_writer = FileWriterCache.get(self._output_dir)

    def end(self, session: Session | None = None) -> None:
        if self._summary_writer is not None:
            self._summary_writer.flush()


class StepCounterHook(_WritingHook):
    """Logs the steps per second."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: StrPath | None = None,
        summary_writer: FileWriter | None = None,
    ) -> None:
        super().__init__(SecondOrStepTimer(every_n_secs, every_n_steps), output_dir, summary_writer)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results
        if self._timer.should_trigger_for_step(step):
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds and steps is not None:
                log_speed(self._summary_writer, self._global_step_tensor, steps / seconds, step)


class SummarySaverHook(_WritingHook):
    """Writes `summary_op`, or that of the scaffold, every so many steps or seconds."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: StrPath | None = None,
        summary_writer: FileWriter | None = None,
        scaffold: Scaffold | None = None,
        summary_op: Tensor | list[Tensor] | None = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold or summary_op must be provided.")
        super().__init__(SecondOrStepTimer(save_secs, save_steps), output_dir, summary_writer)
        self._scaffold, self._summary_op = scaffold, summary_op

    def begin(self) -> None:
        super().begin()
        self._next_step: int | None = None

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        wanted = self._scaffold.summary_op if self._scaffold else self._summary_op
        if not self._due or wanted is None:
            wanted = []
        summaries = wanted if isinstance(wanted, list) else [wanted]
        return SessionRunArgs([self._global_step_tensor, *summaries])

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step, *summaries = run_values.results
        if self._summary_writer is not None:
            if self._next_step is None:
                log_status(self._summary_writer, "START", step)
            for serialized in summaries:
                self._summary_writer.add_summary(serialized, step)
        if self._due:
            self._timer.update_last_triggered_step(step)
        self._next_step = step + 1


class LoggingTensorHook(SessionRunHook):
    """Logs, at level INFO, a list of tensors or names, or a dict of them by tag."""

    def __init__(
        self,
        tensors: Mapping[str, GraphElement] | Iterable[GraphElement],
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Callable[..., str] | None = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"invalid every_n_iter={every_n_iter}.")
        self._periodic = not at_end or (every_n_iter, every_n_secs) != (None, None)
        self._timer = SecondOrStepTimer(every_n_secs, every_n_iter if self._periodic else 1)
        self._tensors: dict[GraphElement, GraphElement]
        if isinstance(tensors, Mapping):
            self._tensors = {tag: tensors[tag] for tag in sorted(tensors)}
        else:
            self._tensors = {x: x for x in tensors}
        self._at_end, self._formatter = at_end, formatter

    def begin(self) -> None:
        self._timer.reset()
        self._runs = 0
        self._fetches = {
            tag: get_default_graph().as_graph_element(
                f"{x}:0" if isinstance(x, str) and ":" not in x else x
            )
            for tag, x in self._tensors.items()
        }

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        due = self._periodic and self._timer.should_trigger_for_step(self._runs)
        return SessionRunArgs(self._fetches) if due else None

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)
        self._runs += 1

    def end(self, session: Session) -> None:
        if self._at_end:
            self._log(session.run(self._fetches))

    def _log(self, values: dict[GraphElement, object]) -> None:
        seconds, _ = self._timer.update_last_triggered_step(self._runs)
        with np.printoptions(suppress=True):
            if self._formatter:
                logging.info(self._formatter(values))
            else:
                text = ", ".join(f"{tag!s} = {values[tag]!s}" for tag in self._tensors)
                logging.info(text if seconds is None else f"{text} ({seconds:.3f} sec)")


class NanLossDuringTrainingError(RuntimeError):
    """NanTensorHook found a NaN in the loss."""

    def __str__(self) -> str:
        return "NaN loss during training."


class NanTensorHook(SessionRunHook):
    """At a NaN in the loss, raises an error, or without `fail_on_nan_loss` stops the training."""

    def __init__(self, loss_tensor: Operand, fail_on_nan_loss: bool = True) -> None:
        self._loss_tensor, self._fail_on_nan_loss = loss_tensor, fail_on_nan_loss

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            logging.error("Model diverged with loss = NaN.")
            if self._fail_on_nan_loss:
                raise NanLossDuringTrainingError
            run_context.request_stop()


class FinalOpsHook(SessionRunHook):
    """Runs `final_ops` as the session ends, and keeps the result in `final_ops_values`."""

    def __init__(
        self, final_ops: Fetches | None, final_ops_feed_dict: FeedDict | None = None
    ) -> None:
        self._final_ops, self._feed_dict = final_ops, final_ops_feed_dict
        self.final_ops_values: Any = None

    def end(self, session: Session) -> None:
        if self._final_ops is not None:
            self.final_ops_values = session.run(self._final_ops, self._feed_dict)


class ProfilerHook(_StepHook):
    """Writes a step's duration to `timeline-STEP.json`, in Chrome's trace format.

    A run's ops are fused, so the step is one event, with no dataflow or memory to show.
    """

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: StrPath = "",
        show_dataflow: bool = True,
        show_memory: bool = False,
    ) -> None:
        self._timer, self._folder = SecondOrStepTimer(save_secs, save_steps), output_dir or "."

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        self._start = time.perf_counter()
        return super().before_run(run_context)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = run_values.results
        if self._timer.last_triggered_step() is None:  # the first step is slow, and says little
            self._timer.update_last_triggered_step(step - 1)
        elif self._timer.should_trigger_for_step(step):
            microseconds = (time.perf_counter() - self._start) * 1e6
            event = {"name": "step", "ph": "X", "pid": 0, "tid": 0, "ts": 0, "dur": microseconds}
            self._timer.update_last_triggered_step(step)
            os.makedirs(self._folder, exist_ok=True)
            with open(os.path.join(self._folder, f"timeline-{step}.json"), "w") as file:
                json.dump({"traceEvents": [event]}, file)


class GlobalStepWaiterHook(_StepHook):
    """Holds back the first run until another thread has brought the global step to this."""

    def __init__(self, wait_until_step: int) -> None:
        self._wait_until_step = wait_until_step

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        while self._wait_until_step > 0 and self._step(run_context.session) < self._wait_until_step:
            time.sleep(0.5)
        self._wait_until_step = 0
        return SessionRunArgs(None)


class FeedFnHook(SessionRunHook):
    """Adds what `feed_fn()` gives to the feeds of each run."""

    def __init__(self, feed_fn: Callable[[], FeedDict]) -> None:
        self.feed_fn = feed_fn

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
