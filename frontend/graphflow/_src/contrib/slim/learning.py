"""A training step with its updates and clipping, and a loop that runs it."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal

from graphflow._src.contrib.layers import optimizers
from graphflow._src.contrib.layers.optimizers import (
    GradAndVar,
    Multipliers,
    summarize_gradients,
)
from graphflow._src.core.config import ConfigProto
from graphflow._src.core.defaults import Runner
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import Dependency, FeedDict, Fetches, TensorLike
from graphflow._src.ops import elementwise
from graphflow._src.ops.clip import clip_by_norm
from graphflow._src.ops.control import with_dependencies
from graphflow._src.platform import logging
from graphflow._src.summary.writer import FileWriter
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.train.saver import Saver
from graphflow._src.train.step import get_or_create_global_step
from graphflow._src.train.supervisor import Supervisor
from graphflow._src.variables.variable import Variable
from graphflow_format.errors import OutOfRangeError
from graphflow_format.ir.dtypes import Array

_DEFAULT = Supervisor.USE_DEFAULT


def clip_gradient_norms(
    gradients_to_variables: Iterable[GradAndVar], max_norm: TensorLike
) -> list[GradAndVar]:
    """Scale each gradient down, if need be, so that its own norm is at most `max_norm`."""
    return [
        (None if g is None else clip_by_norm(g, max_norm), v) for g, v in gradients_to_variables
    ]


def multiply_gradients(
    grads_and_vars: list[GradAndVar], gradient_multipliers: Multipliers
) -> list[GradAndVar]:
    """Scale the gradients of the variables that have a multiplier, by variable or by name."""
    if not isinstance(grads_and_vars, list):
        raise ValueError(f"grads_and_vars must be a list of pairs, not {grads_and_vars!r}")
    if not isinstance(gradient_multipliers, Mapping) or not gradient_multipliers:
        raise ValueError(f"gradient_multipliers must be a dict of factors: {gradient_multipliers}")
    for gradient, variable in grads_and_vars:
        if gradient is None and gradient_multipliers.keys() & {variable, variable.op.name}:
            raise ValueError(f"{variable.op.name} has a multiplier, but no gradient")
    return optimizers.multiply_gradients(grads_and_vars, gradient_multipliers)


def add_gradients_summaries(grads_and_vars: Iterable[GradAndVar]) -> list[Tensor]:
    """A histogram of each gradient, and a scalar summary of its norm."""
    return summarize_gradients(grads_and_vars, "{name}/gradient", "{name}/gradient_norm")


def create_train_op(
    total_loss: Tensor,
    optimizer: Optimizer,
    global_step: Variable | Literal[0] | None = 0,
    update_ops: Collection[Dependency] | None = None,
    variables_to_train: Sequence[Variable] | None = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: int | None = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Multipliers | None = None,
    check_numerics: bool = True,
) -> Tensor:
    """The loss, as a tensor that takes a training step when it is computed.

    A `global_step` of 0 stands for the graph's own, and None for counting no steps.
    """
    step = get_or_create_global_step() if global_step == 0 else global_step
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
    loss = with_dependencies(updates, total_loss) if updates else total_loss
    pairs = optimizer.compute_gradients(loss, variables_to_train, gate_gradients=gate_gradients)
    if gradient_multipliers:
        pairs = multiply_gradients(pairs, gradient_multipliers)
    if clip_gradient_norm > 0:
        pairs = clip_gradient_norms(pairs, clip_gradient_norm)
    if summarize_gradients:
        with name_scope("summarize_grads"):
            add_gradients_summaries(pairs)
    trained = optimizer.apply_gradients(pairs, global_step=step)
    with name_scope("train_op"):
        if check_numerics:
            loss = elementwise.check_numerics(loss, "LossTensor is inf or nan")
        train_op = with_dependencies([trained], loss)
    add_to_collection(GraphKeys.TRAIN_OP, train_op)
    return train_op


def train_step(
    sess: Runner, train_op: Tensor, global_step: Variable, train_step_kwargs: Mapping[str, Fetches]
) -> tuple[Array, bool]:
    """The step's loss, and whether to stop. `train_step_kwargs` has the tensors that decide."""
    start = time.perf_counter()
    loss = sess.run(train_op)
    seconds = time.perf_counter() - start
    flags = {
        key: train_step_kwargs[key]
        for key in ("should_log", "should_stop")
        if key in train_step_kwargs
    }
    step, decided = sess.run([global_step, flags])
    if decided.get("should_log"):
        logging.info("global step %d: loss = %.4f (%.3f sec/step)", step, loss, seconds)
    return loss, bool(decided.get("should_stop"))


def train(
    train_op: Tensor,
    logdir: str | None,
    train_step_fn: Callable[..., tuple[Array | float, bool]] = train_step,
    train_step_kwargs: Mapping[str, object] | int = _DEFAULT,
    log_every_n_steps: int = 1,
    graph: Graph | None = None,
    master: str = "",
    is_chief: bool = True,
    global_step: Variable | None = None,
    number_of_steps: int | None = None,
    init_op: Operation | int | None = _DEFAULT,
    init_feed_dict: FeedDict | None = None,
    local_init_op: Operation | int | None = _DEFAULT,
    init_fn: Callable[[Session], None] | None = None,
    ready_op: Tensor | int | None = _DEFAULT,
    summary_op: Tensor | int | None = _DEFAULT,
    save_summaries_secs: float = 600,
    summary_writer: FileWriter | int | None = _DEFAULT,
    startup_delay_steps: int = 0,
    saver: Saver | None = None,
    save_interval_secs: float = 600,
    sync_optimizer: None = None,
    session_config: ConfigProto | None = None,
    session_wrapper: Callable[[Session], Runner] | None = None,
    trace_every_n_steps: None = None,
    ignore_live_threads: bool = False,
) -> Array | float | None:
    """Train from the latest checkpoint in `logdir`, save at the end, and give the last loss.

    `startup_delay_steps` delays only workers other than the chief, and there are none here.
    """
    if logdir is None and (summary_op != _DEFAULT or saver or trace_every_n_steps):
        raise ValueError("summary_op, saver and trace_every_n_steps each need a logdir")
    if sync_optimizer is not None or trace_every_n_steps is not None or ignore_live_threads:
        raise NotImplementedError(
            "train has no sync_optimizer, trace_every_n_steps or ignore_live_threads"
        )
    if number_of_steps is not None and number_of_steps <= 0:
        raise ValueError(f"number_of_steps must be positive or None, not {number_of_steps}")
    graph = graph or get_default_graph()
    with graph.as_default():
        step = get_or_create_global_step() if global_step is None else global_step
        flags = {} if number_of_steps is None else {"should_stop": step >= number_of_steps}
        if log_every_n_steps > 0:
            flags["should_log"] = elementwise.equal(step % log_every_n_steps, 0)
    supervisor = Supervisor(
        graph,
        is_chief=is_chief,
        logdir=logdir,
        global_step=step,
        saver=saver or _DEFAULT,
        save_model_secs=save_interval_secs,
        init_op=init_op,
        init_feed_dict=init_feed_dict,
        local_init_op=local_init_op,
        init_fn=init_fn,
        ready_op=ready_op,
        summary_op=summary_op,
        save_summaries_secs=save_summaries_secs,
        summary_writer=summary_writer,
    )
    loss, done = None, False
    with supervisor.managed_session(master, session_config) as sess:
        runner = session_wrapper(sess) if session_wrapper else sess
        with contextlib.suppress(OutOfRangeError):
            while not (done or supervisor.should_stop()):
                loss, done = train_step_fn(runner, train_op, step, train_step_kwargs or flags)
        if supervisor.save_path:
            supervisor.saver.save(sess, supervisor.save_path, global_step=step)
    return loss
