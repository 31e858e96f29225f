"""The loops that run a model, once it is built in the default graph."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence

from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow._src.core.session import Session
from graphflow._src.data.iterator import Iterator
from graphflow._src.estimator.config import RunConfig
from graphflow._src.estimator.files import Results
from graphflow._src.estimator.spec import EstimatorSpec, Predictions
from graphflow._src.io.filesystem import makedirs
from graphflow._src.metrics.means import mean
from graphflow._src.ops.arguments import required
from graphflow._src.ops.control import group
from graphflow._src.platform import logging
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow._src.summary import ops as summary
from graphflow._src.summary.writer import FileWriterCache
from graphflow._src.train.hook_protocol import SessionRunHook
from graphflow._src.train.hooks import (
    CheckpointSaverHook,
    CheckpointSaverListener,
    FinalOpsHook,
    LoggingTensorHook,
    NanTensorHook,
)
from graphflow._src.train.monitored import (
    MonitoredSession,
    MonitoredTrainingSession,
    SessionCreator,
)
from graphflow._src.train.saver import Saver
from graphflow._src.train.scaffold import Scaffold
from graphflow._src.train.step import get_or_create_global_step
from graphflow_format.ir.dtypes import Array


class IteratorInitializerHook(SessionRunHook):
    def __init__(self, iterator: Iterator) -> None:
        self._initializer = iterator.initializer

    def after_create_session(self, session: Session, coord: Coordinator) -> None:
        session.run(self._initializer)


def _saving_hooks(
    scaffold: Scaffold,
    config: RunConfig,
    others: Iterable[SessionRunHook],
    listeners: Sequence[CheckpointSaverListener],
) -> list[SessionRunHook]:
    """The hook that saves, unless the program has its own."""
    if not (scaffold.saver or get_collection(GraphKeys.SAVERS)):
        saver = Saver(
            max_to_keep=config.keep_checkpoint_max,
            keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
            defer_build=True,
            save_relative_paths=True,
        )
        add_to_collection(GraphKeys.SAVERS, saver)
    if own := next((x for x in others if isinstance(x, CheckpointSaverHook)), None):
        own._listeners = [*own._listeners, *(x for x in listeners if x not in own._listeners)]
        return []
    period = config.save_checkpoints_secs or None, config.save_checkpoints_steps or None
    if any(period):
        folder = config.model_dir or ""
        return [CheckpointSaverHook(folder, *period, scaffold=scaffold, listeners=listeners)]
    if listeners:
        raise ValueError("saving_listeners need save_checkpoints_steps or save_checkpoints_secs")
    return []


@contextlib.contextmanager
def _flushing(folder: str) -> Generator[None]:
    """After an error, hooks do not end, and so leave their summaries on the way to the file."""
    try:
        yield
    except Exception:
        FileWriterCache.get(folder).flush()
        raise


def trained(
    spec: EstimatorSpec,
    config: RunConfig,
    given: Sequence[SessionRunHook],
    listeners: Sequence[CheckpointSaverListener],
) -> object:
    """Gives the last step's loss."""
    objective, train_op = required("loss", spec.loss), required("train_op", spec.train_op)
    if all(x.op.name != "loss" for x in get_collection(GraphKeys.SUMMARIES)):
        summary.scalar("loss", objective)
    add_to_collection(GraphKeys.LOSSES, objective)
    hooks = [*given, NanTensorHook(objective)]
    if config.log_step_count_steps:
        logged = {"loss": objective, "step": get_or_create_global_step()}
        hooks.append(LoggingTensorHook(logged, config.log_step_count_steps))
    hooks += spec.training_hooks
    saving = _saving_hooks(spec.scaffold, config, [*hooks, *spec.training_chief_hooks], listeners)
    makedirs(config.model_dir or "")
    loss = None
    with (
        _flushing(config.model_dir or ""),
        MonitoredTrainingSession(
            config.master,
            config.is_chief,
            config.model_dir,
            spec.scaffold,
            hooks,
            [*saving, *spec.training_chief_hooks],
            save_checkpoint_secs=0,
            save_summaries_steps=config.save_summary_steps,
            config=config.session_config,
            log_step_count_steps=config.log_step_count_steps,
        ) as session,
    ):
        while not session.should_stop():
            _, loss = session.run([train_op, objective])
    if loss is None:
        logging.warning("Training with estimator made no steps. Perhaps the input is empty.")
    return loss


def evaluated(
    spec: EstimatorSpec,
    scaffold: Scaffold,
    creator: SessionCreator,
    hooks: Sequence[SessionRunHook],
    steps: int | None,
) -> Results:
    if taken := spec.eval_metric_ops.keys() & {"loss", "global_step"}:
        raise ValueError(f"A metric cannot be named {min(taken)!r}: Estimator has its own.")
    with name_scope(""):
        metrics = spec.eval_metric_ops | {"loss": mean(required("loss", spec.loss))}
    update = group([update for _, update in metrics.values()])
    values = {name: metrics[name][0] for name in sorted(metrics)}
    final = FinalOpsHook(values | {"global_step": get_or_create_global_step()})
    if scaffold.local_init_op is not None:  # which cannot know of the loss's totals
        scaffold.local_init_op = group(scaffold.local_init_op, Scaffold.default_local_init_op())
    with MonitoredSession(creator, [*hooks, *spec.evaluation_hooks, final]) as session:
        for done in itertools.count(1):
            session.run(update)
            if steps and done % max(steps // 10, 1) == 0:
                logging.info("Evaluation [%d/%d]", done, steps)
            if session.should_stop() or (steps and done >= steps):
                break
    return dict(final.final_ops_values)


def selected(predictions: Predictions, keys: Collection[str] | None) -> Predictions:
    if not keys:
        return predictions
    if not isinstance(predictions, Mapping):
        raise ValueError("predict_keys argument is not valid in case of non-dict predictions.")
    if not (kept := {key: x for key, x in predictions.items() if key in keys}):
        raise ValueError(f"None of {keys} is among the predictions, {list(predictions)}")
    return kept


def examples_in(batch: Array | Mapping[str, Array]) -> Iterable[Array | dict[str, Array]]:
    if not isinstance(batch, Mapping):
        return list(batch)
    lengths = {key: getattr(x, "shape", ())[:1] for key, x in batch.items()}
    if len(set(lengths.values())) != 1 or () in lengths.values():
        raise ValueError(f"Batch length of predictions should be same, but they have {lengths}")
    return (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
