"""graphtool bench"""

from __future__ import annotations

from typing import Annotated

import numpy as np
import typer

from graphflow._src.models.model import load
from graphflow._src.workflows.comparison import made_up
from graphflow_backends.runtime.explain import Explanation
from graphtool import inputs
from graphtool.terminal import (
    AllowFiles,
    AsJson,
    Backend,
    Device,
    Inputs,
    ModelPath,
    TableSettings,
    UsageError,
    note,
    print_json,
    printable,
)


def _as_dicts(explanation: Explanation) -> list[dict[str, object]]:
    return [
        {"forms": [x._asdict() for x in forms], "ops": [x._asdict() for x in ops]}
        for forms, ops in explanation.stages
    ]


def bench(
    path: ModelPath,
    given: Inputs = None,
    settings: TableSettings = None,
    wanted: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="NAME",
            help="An output, target or tensor. Default: all outputs.",
        ),
    ] = None,
    top: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many ops to show for each segment.")
    ] = 10,
    backend: Backend = None,
    device: Device = None,
    allow_files: AllowFiles = False,
    as_json: AsJson = False,
) -> None:
    """Show how a run is cut into stages, where each runs, and the time of each and of its ops.

    Inputs that are not given are made up.

    Example: graphtool bench model.gf --input x=batch.npy --output train
    """
    model = load(path, backend, device, allow_files=allow_files)
    if not (names := wanted or [*model.outputs]):
        raise UsageError("The model has no outputs. Name a target or a tensor with --output.")
    try:
        fetches = list(map(model.element, names))
    except ValueError as error:
        raise UsageError(error) from None
    feeds = inputs.read_inputs(given or [], inputs.types_of(model), settings or [])
    lacking, generator = inputs.missing(model, names, feeds), np.random.default_rng(0)
    for name, kind in lacking.items():
        feeds[name] = made_up(kind, generator)
        note(f"Made up {name}, of shape {feeds[name].shape}")
    with inputs.blaming_made_up(lacking):
        explanation = model.session.explain(fetches, {model.inputs[k]: x for k, x in feeds.items()})
    if as_json:
        print_json({"made_up": [*lacking], "stages": _as_dicts(explanation)})
    else:
        print(*map(printable, explanation.lines(top)), sep="\n")
