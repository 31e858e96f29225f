"""Hooks that evaluate while training goes on, and that stop it by the results."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator

from graphflow._src.core.session import Session
from graphflow._src.core.typing import StrPath
from graphflow._src.estimator.calling import all_of, require_steps
from graphflow._src.estimator.estimator import Estimator, InputFn
from graphflow._src.estimator.files import read_results
from graphflow._src.estimator.spec import Hooks
from graphflow._src.platform import logging
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow._src.train.hook_protocol import (
    SecondOrStepTimer,
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from graphflow._src.train.hooks import StopAtStepHook
from graphflow._src.train.scaffold import Scaffold
from graphflow._src.train.step import get_or_create_global_step
from graphflow._src.variables.initializers import Zeros
from graphflow._src.variables.scopes import AUTO_REUSE, get_variable, variable_scope
from graphflow._src.variables.variable import global_variables

Better = Callable[[float, float], bool]


class InMemoryEvaluatorHook(SessionRunHook):
    """Evaluates the training session's values, with no checkpoint, every so many steps."""

    def __init__(
        self,
        estimator: Estimator,
        input_fn: InputFn,
        steps: int | None = None,
        hooks: Hooks = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        require_steps(steps=steps, every_n_iter=every_n_iter or 0)
        self._estimator, self._period, self._runs = estimator, every_n_iter, 0
        self._arguments = input_fn, steps, all_of(SessionRunHook, hooks), None, name

    def _evaluate(self, training: Session) -> None:
        values = training.run({x.name: x for x in training.graph.get_collection("variables")})

        def copy_values(scaffold: Scaffold, session: Session) -> None:
            for x in global_variables():
                if x.name in values:
                    x.load(values[x.name], session)

        self._estimator._evaluate(*self._arguments, copy_values)

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        self._runs = 0
        self._evaluate(session)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._runs += 1
        if self._runs % self._period == 0:
            self._evaluate(run_context.session)

    def end(self, session: Session) -> None:
        self._evaluate(session)


class _StopWhen(SessionRunHook):
    def __init__(self, should_stop: Callable[[], bool], timer: SecondOrStepTimer) -> None:
        self._should_stop, self._timer = should_stop, timer

    def begin(self) -> None:
        self._step = get_or_create_global_step()
        # TensorFlow tells other workers by this variable, and so needs it in a checkpoint.
        with variable_scope("signal_early_stopping", reuse=AUTO_REUSE):
            self._signal = get_variable("STOP", [], bool, Zeros, trainable=False).assign(True)

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self._step)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := run_values.results):
            self._timer.update_last_triggered_step(step)
            if self._should_stop():
                logging.info("Requesting early stopping at global step %d", step)
                run_context.session.run(self._signal)
                run_context.request_stop()


def make_early_stopping_hook(
    estimator: Estimator,
    should_stop_fn: Callable[[], bool],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:
    """A hook that asks `should_stop_fn` every so many seconds or steps."""
    all_of(Estimator, [estimator])
    if not callable(should_stop_fn):
        raise TypeError(f"should_stop_fn must be callable, not {should_stop_fn!r}")
    return _StopWhen(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _beyond(better: Better, threshold: float) -> Callable[[dict[int, float]], bool]:
    return lambda history: any(better(x, threshold) for x in history.values())


def _stalled(better: Better, patience: int) -> Callable[[dict[int, float]], bool]:
    def waits(history: dict[int, float]) -> Iterator[int]:
        best = min(history, default=0)
        for step, x in history.items():
            best = step if better(x, history[best]) else best
            yield step - best

    return lambda history: any(wait >= patience for wait in waits(history))


def _watching(
    should_stop: Callable[[dict[int, float]], bool],
    estimator: Estimator,
    metric_name: str,
    eval_dir: StrPath | None,
    min_steps: int,
    run_every_secs: float | None,
    run_every_steps: int | None,
) -> SessionRunHook:
    def ask() -> bool:
        results = read_results(eval_dir or estimator.eval_dir()).items()
        return should_stop({step: x[metric_name] for step, x in results if step >= min_steps})

    return make_early_stopping_hook(estimator, ask, run_every_secs, run_every_steps)


def stop_if_higher_hook(
    estimator: Estimator, metric_name: str, threshold: float, eval_dir: StrPath | None = None,
    min_steps: int = 0, run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """A hook that stops training once an evaluation's metric is above `threshold`."""
    watched = estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps
    return _watching(_beyond(operator.gt, threshold), *watched)


def stop_if_lower_hook(
    estimator: Estimator, metric_name: str, threshold: float, eval_dir: StrPath | None = None,
    min_steps: int = 0, run_every_secs: float | None = 60, run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """A hook that stops training once an evaluation's metric is below `threshold`."""
    watched = estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps
    return _watching(_beyond(operator.lt, threshold), *watched)


def stop_if_no_increase_hook(
    estimator: Estimator, metric_name: str, max_steps_without_increase: int,
    eval_dir: StrPath | None = None, min_steps: int = 0, run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """A hook that stops training once a metric has had no new high for so many steps."""
    watched = estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps
    return _watching(_stalled(operator.gt, max_steps_without_increase), *watched)


def stop_if_no_decrease_hook(
    estimator: Estimator, metric_name: str, max_steps_without_decrease: int,
    eval_dir: StrPath | None = None, min_steps: int = 0, run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> SessionRunHook:  # fmt: skip
    """A hook that stops training once a metric has had no new low for so many steps."""
    watched = estimator, metric_name, eval_dir, min_steps, run_every_secs, run_every_steps
    return _watching(_stalled(operator.lt, max_steps_without_decrease), *watched)


def make_stop_at_checkpoint_step_hook(
    estimator: Estimator, last_step: int, wait_after_file_check_secs: float = 30
) -> SessionRunHook:
    """A hook that stops at `last_step`. The one task saves by itself, so it never waits."""
    return StopAtStepHook(last_step=last_step)
