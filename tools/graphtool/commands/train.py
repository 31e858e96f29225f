"""graphtool train"""

from __future__ import annotations

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from graphflow._src.core.tensor import Operation
from graphflow._src.models.model import Model, load
from graphflow._src.workflows.batches import BatchError
from graphflow._src.workflows.objectives import LABELS, LOSS, Objective, add_objective
from graphflow._src.workflows.training import (
    Step,
    Training,
    add_adam,
    require_finite,
    trainable_variables,
)
from graphflow_backends import workers
from graphflow_format.errors import OpError
from graphtool import inputs
from graphtool.terminal import (
    INTERRUPTED,
    AllowFiles,
    AsJson,
    Backend,
    Device,
    Inputs,
    ModelPath,
    TableSettings,
    Thaw,
    UsageError,
    Whole,
    check_destination,
    note,
    print_json,
)

_TARGET = "train"
_RATE = 0.001  # Adam's usual one


class _Epoch(NamedTuple):
    epoch: int
    steps: int
    loss: float | None  # the mean over its rows


def _add_objective(model: Model, objective: Objective, output: str | None) -> None:
    if output is None and len(model.outputs) != 1:
        raise UsageError(f"Name the output to train with --of. It has: {', '.join(model.outputs)}")
    output = output or next(iter(model.outputs))
    try:
        add_objective(model, objective, output)
    except ValueError as error:
        raise UsageError(f"Cannot add a loss for {output}: {error}") from None


def _chosen_loss(model: Model, name: str | None) -> str | None:
    if name is None:
        return LOSS if LOSS in model.outputs else None
    try:
        element = model.element(name)
    except ValueError as error:
        raise UsageError(error) from None
    if isinstance(element, Operation) or not element.dtype.is_floating:
        raise UsageError(f"{name!r} cannot be the loss, which is a tensor of floats")
    return name


def _chosen_target(
    model: Model, name: str | None, loss: str | None, rate: float | None, patterns: list[str]
) -> str:
    if patterns and rate is None:
        raise UsageError("--variables is for a new step. Give --learning-rate to add one.")
    if rate is not None:
        name = name or _TARGET
        if name in model.targets or name in model.outputs:
            raise UsageError(
                f"The model already has {name!r}, whose rate --learning-rate cannot change."
                " To add an Adam step beside it, give a new name with --target."
            )
        if loss is None:
            raise UsageError("Name the output to minimize with --loss, or add one with --objective")
        if not trainable_variables(model):
            raise UsageError("The model has no trainable variables. If it is frozen, give --thaw.")
        try:
            add_adam(model, name, loss, rate, trainable_variables(model, patterns))
        except (ValueError, LookupError) as error:
            raise UsageError(f"Cannot minimize {loss}: {error}") from None
    if not model.targets:
        raise UsageError("The model has no training step. Give --learning-rate to add one.")
    name = name or (next(iter(model.targets)) if len(model.targets) == 1 else _TARGET)
    if name not in model.targets:
        raise UsageError(f"Choose one of these with --target: {', '.join(model.targets)}")
    return name


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that no step is left half done."""
    pressed = threading.Event()

    def handle(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)


@contextlib.contextmanager
def _progress_bar(training: Training) -> Iterator[Callable[[Step], None]]:
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    # Lines for standard output pass above the bar only if they go to the terminal too.
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=training.epochs * training.steps_per_epoch)

        def advance(step: Step) -> None:
            loss = "" if step.loss is None else f", loss {step.loss:<9.4g}"
            bar.update(task, advance=1, description=f"epoch {step.epoch}/{training.epochs}{loss}")

        yield advance


@contextlib.contextmanager
def _event_log(logdir: Path, model: Model, tag: str | None) -> Iterator[Callable[[Step], None]]:
    from graphflow._src.summary.writer import FileWriter
    from graphflow_format.tensorflow.messages import Summary

    count = int(model.run("global_step:0")) if "global_step" in model.variables else 0
    with FileWriter(logdir, model.graph) as writer:

        def log(step: Step) -> None:
            nonlocal count
            count += 1
            if tag:
                writer.add_summary(Summary(value=[{"tag": tag, "simple_value": step.loss}]), count)

        yield log


def _print_epoch(epoch: _Epoch) -> None:
    loss = "" if epoch.loss is None else f": loss {epoch.loss:.6g}"
    # Training goes on after the reader of a pipe has exited.
    with contextlib.suppress(BrokenPipeError):
        print(f"epoch {epoch.epoch}{loss}", flush=True)


def _take_steps(
    training: Training,
    watchers: list[Callable[[Step], None]],
    should_stop: Callable[[], bool],
    quiet: bool,
) -> list[_Epoch]:
    """The steps and the mean loss of each epoch, of which the last may be cut short."""
    epochs: list[_Epoch] = []
    steps, rows, total = 0, 0, 0.0
    for step in training:
        steps, rows, total = steps + 1, rows + step.rows, total + step.rows * (step.loss or 0)
        for watcher in watchers:
            watcher(step)
        if (stopping := should_stop()) or steps == training.steps_per_epoch:
            loss = None if step.loss is None else total / rows
            epochs.append(_Epoch(step.epoch, steps, loss))
            steps, rows, total = 0, 0, 0.0
            if not quiet:
                _print_epoch(epochs[-1])
        if stopping:
            break
    return epochs


def train(
    path: ModelPath,
    out: Annotated[Path, typer.Option(metavar="FILE.gf", help="Write the trained model here.")],
    given: Inputs = None,
    settings: TableSettings = None,
    epochs: Annotated[int, typer.Option(min=1, metavar="N", help="Passes over the rows.")] = 1,
    batch_size: Annotated[int, typer.Option(min=1, metavar="ROWS", help="For each step.")] = 32,
    target: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The training step. Default: the only one, or train."),
    ] = None,
    loss: Annotated[
        str | None, typer.Option(metavar="NAME", help="The output to watch. Default: loss.")
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(min=0, metavar="RATE", help="Add an Adam step that minimizes the loss."),
    ] = None,
    objective: Annotated[
        Objective | None,
        typer.Option(
            metavar="KIND", help=f"Add a loss, and its input {LABELS}: {', '.join(Objective)}."
        ),
    ] = None,
    of: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The output for --objective. Default: the only one."),
    ] = None,
    patterns: Annotated[
        list[str] | None,
        typer.Option("--variables", metavar="PATTERN", help="Train only these, such as 'head/*'."),
    ] = None,
    thaw: Thaw = False,
    shuffle: Annotated[bool, typer.Option(help="Take the rows in a new order each epoch.")] = True,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="For the shuffling. Default: 0.")
    ] = None,
    whole: Whole = None,
    logdir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Log the graph and loss for TensorBoard.")
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Let --out be MODEL.")] = False,
    backend: Backend = None,
    device: Device = None,
    allow_files: AllowFiles = False,
    as_json: AsJson = False,
) -> None:
    """Train a model, and save it. Ctrl-C ends the training early, and saves too.

    Under torchrun, each worker takes --batch-size rows of every step.

    Example: graphtool train model.gf --input data.npz --epochs 5 --out trained.gf
    """
    given = given or []
    if seed is not None and not shuffle:
        raise UsageError("--seed orders the rows, so it does not go with --no-shuffle")
    if objective and loss:
        raise UsageError("--objective adds a loss, so it does not go with --loss")
    if of and not objective:
        raise UsageError("--of names the output for --objective, which was not given")
    check_destination(out, [".gf"], inputs.files_in(given) + ([] if in_place else [path]))
    group = workers.join()
    model = load(path, backend, device, allow_files=allow_files, thaw=thaw)
    signature = dict(model.inputs), dict(model.outputs), dict(model.targets)
    if objective:
        _add_objective(model, objective, of)
        learning_rate = _RATE if learning_rate is None else learning_rate
    loss = _chosen_loss(model, loss)
    target = _chosen_target(model, target, loss, learning_rate, patterns or [])
    batched, others = inputs.read_examples(
        given, inputs.types_of(model), settings or [], batch_size, whole or []
    )
    step = model.targets[target]
    inputs.require_inputs(model, [step, loss] if loss else [step], batched | others)
    try:
        order = (seed or 0) if shuffle else None
        training = Training(model, target, loss, batched, others, epochs, batch_size, order, group)
    except BatchError as error:
        raise UsageError(error) from None
    if group.rank:
        # The first worker reports and saves for all.
        with _deferred_interrupt() as stop:
            _take_steps(training, [], lambda: group.any("stop", stop.is_set()), quiet=True)
        return
    if loss is None:
        note("No output is named loss. Give --loss to watch one.")
    if not batched:
        note("No input has rows to take batches from, so an epoch is one step.")
    if training.rows_left_over:
        why = "The batch size is fixed" if group.size == 1 else "Workers take equal batches"
        note(f"{why}, so each epoch leaves out {training.rows_left_over} rows.")

    with _deferred_interrupt() as stop:
        with contextlib.ExitStack() as stack:
            watchers = [stack.enter_context(_event_log(logdir, model, loss))] if logdir else []
            if sys.stderr.isatty():
                watchers.append(stack.enter_context(_progress_bar(training)))
            try:
                history = _take_steps(
                    training, watchers, lambda: group.any("stop", stop.is_set()), as_json
                )
                require_finite(model)
            except OpError as error:
                raise type(error).because(f"{error}\nNothing was written to {out}.") from None
        if objective:  # it is saved as it is called, with no need of labels
            model.inputs, model.outputs, model.targets = signature
        model.save(out)
    steps = sum(epoch.steps for epoch in history)
    interrupted = steps < training.epochs * training.steps_per_epoch
    saved = f"Saved {out} after step {steps}."
    note(f"Interrupted. {saved}" if interrupted else saved)
    if as_json:
        print_json(
            {"out": str(out), "interrupted": interrupted, "epochs": [x._asdict() for x in history]}
        )
    raise typer.Exit(INTERRUPTED if interrupted else 0)
