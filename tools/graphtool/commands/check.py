"""graphtool check"""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated

import numpy as np
import typer

from graphflow._src.models.model import Model
from graphflow._src.models.reading import read_bundle
from graphflow._src.workflows.comparison import REFERENCE, Comparison, Verdict, made_up
from graphflow_backends import registry
from graphtool import inputs
from graphtool.terminal import (
    AllowFiles,
    AsJson,
    Device,
    Inputs,
    ModelPath,
    TableSettings,
    UsageError,
    note,
    print_json,
    print_table,
    printable,
)

_ROWS_SHOWN = 5


def _plugins(chosen: list[str]) -> list[str]:
    found = [registry.status(name) for name in chosen or registry.names() if name != REFERENCE]
    for status in found:
        if status.problem and chosen:
            raise UsageError(status.problem)
        if status.problem:
            note(f"Not checked: {status.problem}")
    if usable := [status.name for status in found if not status.problem]:
        return usable
    raise UsageError(f"There is no plugin to compare with {REFERENCE}. See graphtool backends.")


def _as_dict(verdict: Verdict) -> dict[str, object]:
    culprit = verdict.culprit
    return verdict._asdict() | {
        "differences": {name: x._asdict() for name, x in verdict.differences.items()},
        "culprit": culprit and culprit._asdict() | {"difference": culprit.difference._asdict()},
    }


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _verb(verdict: Verdict) -> str:
    """What to say of the results that do not agree."""
    return "drifts" if verdict.outcome == "incomplete" else verdict.outcome


def _summary(verdict: Verdict, outputs: Collection[str]) -> str:
    differences = verdict.differences
    if wrong := sum(not x.agrees for x in differences.values()):
        found = f"{_verb(verdict)} from {REFERENCE} in {wrong} of {len(differences)} results"
    else:
        gradients = len(differences.keys() - outputs)
        found = _counted(len(differences) - gradients, "output")
        found += f" and {_counted(gradients, 'gradient')}" if gradients else ""
        verb = "no difference from" if verdict.not_compared else "agrees with"
        found = f"{verb} {REFERENCE} in {found}"
        found += "" if gradients else "; no gradient was compared"
    return f"incomplete: {found}" if verdict.outcome == "incomplete" else found


def _print(verdict: Verdict, outputs: Collection[str]) -> None:
    backend, outcome, differences, culprit, error, not_compared = verdict
    if error is not None:
        print(f"{backend}: {outcome}", *map(printable, error.split("\n")), sep="\n  ")
        return
    print(f"{backend}: {_summary(verdict, outputs)}")
    for name, reason in not_compared.items():
        print(printable(f"  Not compared: {name}: {reason}"))
    ranked = sorted(differences.items(), key=lambda item: (item[1].agrees, -item[1].relative))
    rows = [
        (name, f"{x.absolute:.2g}", f"{x.relative:.2g}", "" if x.agrees else _verb(verdict))
        for name, x in ranked[:_ROWS_SHOWN]
    ]
    if rows:
        print_table([("largest differences", "absolute", "relative", ""), *rows], "  ")
    if culprit:
        operands = ", ".join(culprit.inputs)
        print(
            f"  The first op that differs is {printable(culprit.name)}: {culprit.op}({operands}),"
            f" by {culprit.difference.absolute:.2g}."
        )
    elif outcome == "drifts":
        print("  Each op agrees. This is rounding: numpy moves as far when the weights are nudged.")
    elif outcome == "differs":
        print("  No op differs when each is fetched, so the cause is fusion or rounding.")


def check(
    path: ModelPath,
    given: Inputs = None,
    settings: TableSettings = None,
    chosen: Annotated[
        list[str] | None,
        typer.Option(
            "--backend", metavar="NAME", help="A plugin. Default: all that are installed."
        ),
    ] = None,
    device: Device = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For made-up inputs.")] = 0,
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="SHARE", help="Of a result's largest value. Default: by dtype."
        ),
    ] = None,
    gradients: Annotated[bool, typer.Option(help="Compare the gradients too.")] = True,
    allow_files: AllowFiles = False,
    as_json: AsJson = False,
) -> None:
    """Compare a model's outputs and gradients on each plugin with those on numpy.

    Inputs that are not given are made up.

    Example: graphtool check model.gf --input x=batch.npy
    """
    bundle, plugins = read_bundle(path, allow_files=allow_files), _plugins(chosen or [])
    generator = np.random.default_rng(seed)
    with Model(bundle, REFERENCE, "cpu") as model:
        if not model.outputs:
            raise UsageError("The model has no outputs to compare")
        feeds = inputs.read_inputs(given or [], inputs.types_of(model), settings or [])
        lacking = inputs.missing(model, [*model.outputs], feeds)
    feeds |= {name: made_up(wanted, generator) for name, wanted in lacking.items()}
    if lacking:
        note(f"Made up, with seed {seed}: {', '.join(lacking)}")
    with inputs.blaming_made_up(lacking):
        comparison = Comparison(bundle, feeds, generator, tolerance, allow_files, gradients)
    if without := comparison.without_gradients:
        more = f" and {len(without) - _ROWS_SHOWN} more" if len(without) > _ROWS_SHOWN else ""
        note(f"There is no gradient to compare for {', '.join(without[:_ROWS_SHOWN])}{more}")
    verdicts = []
    for name in plugins:
        verdicts.append(comparison.check(name, device))
        if not as_json:
            _print(verdicts[-1], bundle.signature.outputs.keys())
    if as_json:
        report = {"reference": REFERENCE, "made_up": [*lacking], "without_gradients": without}
        print_json(report | {"plugins": list(map(_as_dict, verdicts))})
    outcomes = {verdict.outcome for verdict in verdicts}
    if "incomplete" in outcomes:
        note("Try inputs that suit the model, with --input, or --no-gradients.")
    # A plugin that was asked for by name must be compared.
    if not chosen:
        outcomes.discard("unsupported")
    raise typer.Exit(0 if outcomes and outcomes <= {"agrees", "drifts"} else 1)
