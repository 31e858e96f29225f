"""graphtool run"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from graphflow._src.core.tensor import Operation
from graphflow._src.models.model import Model, load
from graphflow._src.workflows.batches import BatchedRun, BatchError, side_by_side
from graphflow_format.ir.dtypes import Array
from graphtool import archives, expectations, inputs
from graphtool.results import deliver, gathered
from graphtool.terminal import (
    AllowCode,
    AllowFiles,
    AsJson,
    Backend,
    Device,
    Inputs,
    ModelPath,
    NpzOut,
    SignatureKey,
    TableSettings,
    Tags,
    UsageError,
    Whole,
    check_destination,
    note,
)


def _chosen_outputs(model: Model, names: list[str]) -> list[str]:
    for name in names:
        try:
            if isinstance(model.element(name), Operation):
                raise ValueError(f"{name!r} is a target, which has no value to show")
        except ValueError as error:
            raise UsageError(error) from None
    if not (names or model.outputs):
        raise UsageError("The model has no outputs. Name a variable or a tensor with --output.")
    return list(dict.fromkeys(names or model.outputs))


def _possible(model: Model, names: list[str], given: Collection[str], chosen: bool) -> list[str]:
    """The outputs that the given inputs allow. If the user chose them, all must be possible."""
    lacking = inputs.missing(model, names, given)
    if not lacking:
        return names
    possible = [name for name in names if not inputs.missing(model, [name], given)]
    if chosen or not (given and possible):
        inputs.require_inputs(model, names, given)
    skipped = ", ".join(name for name in names if name not in possible)
    note(f"Left out for want of {', '.join(lacking)}: {skipped}")
    return possible


def _report(batched: BatchedRun, chosen: bool) -> None:
    reasons = [f"{name} cannot be computed in batches: {x}" for name, x in batched.refused.items()]
    if reasons and (chosen or not batched.by_row):
        raise UsageError(
            "\n".join([*reasons, "Run without --batch-size, or choose other outputs."])
        )
    for name, reason in batched.refused.items():
        note(f"Left out {name}, which cannot be computed in batches: {reason}")
    for name in batched.unverified:
        note(f"{name} is random, so whether its rows depend on their batch could not be checked")


def _expected_names(expect: Path, chosen: list[str]) -> list[str]:
    held = archives.names(expect)
    if lacking := [name for name in chosen if name not in held]:
        raise UsageError(f"{expect} has no array named {lacking[0]!r}. It has: {', '.join(held)}")
    if not held:
        raise UsageError(f"{expect} has no arrays")
    return chosen or held


def _verify(
    found: Mapping[str, Array], expect: Path, tolerance: float | None, as_json: bool
) -> None:
    limit = expectations.TOLERANCE if tolerance is None else tolerance
    comparisons = {
        name: expectations.compare(x, archives.member(expect, name), limit)
        for name, x in found.items()
    }
    expectations.report(comparisons, as_json)
    if not all(x.agrees for x in comparisons.values()):
        raise typer.Exit(1)


def run(
    path: ModelPath,
    given: Inputs = None,
    settings: TableSettings = None,
    wanted: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="NAME",
            help="An output, variable or tensor. Default: each output that the inputs allow.",
        ),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(min=1, metavar="ROWS", help="Read and run this many at a time.")
    ] = None,
    whole: Whole = None,
    signature: SignatureKey = None,
    tags: Tags = None,
    expect: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.npz", help="Compare with these outputs, and fail if any differs."
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(min=0, metavar="SHARE", help="Of the largest expected value. Default: 1e-4."),
    ] = None,
    backend: Backend = None,
    device: Device = None,
    out: NpzOut = None,
    allow_files: AllowFiles = False,
    allow_code: AllowCode = False,
    as_json: AsJson = False,
) -> None:
    """Compute a model's outputs.

    Example: graphtool run model.gf --input x=batch.npy --output logits
    """
    given = given or []
    if whole and not batch_size:
        raise UsageError("--whole goes with --batch-size")
    if tolerance is not None and not expect:
        raise UsageError("--tolerance goes with --expect")
    check_destination(out, [".npz"], [path, *inputs.files_in(given), *filter(None, [expect])])
    wanted = _expected_names(expect, wanted or []) if expect else wanted
    model = load(
        path,
        backend,
        device,
        allow_files=allow_files,
        allow_code=allow_code,
        signature=signature,
        tags=tags or (),
    )
    names, types = _chosen_outputs(model, wanted or []), inputs.types_of(model)
    streams, feeds = (
        inputs.stream_inputs(given, types, settings or [], batch_size, whole or [])
        if batch_size
        else ({}, inputs.read_inputs(given, types, settings or []))
    )
    names = _possible(model, names, {*streams, *feeds}, bool(wanted))
    dtypes = {name: model.element(name).dtype for name in names}
    if batch_size and not streams:
        note("No input has rows to take batches from, so all are passed whole.")
    model.session.runtime.policy.expected_runs = 0  # it may be run only once
    values: Mapping[str, object]
    batches: Iterable[Mapping[str, Array]] = ()
    try:
        if streams:
            batches = batched = BatchedRun(model, names, side_by_side(streams), feeds)
            _report(batched, bool(wanted))
            dtypes = {name: x for name, x in dtypes.items() if name not in batched.refused}
            values = batched.constant
        else:
            values = dict(zip(names, model.run(names, **feeds), strict=True))
        if expect is None:
            deliver(dtypes, values, out, as_json, batches)
            return
        found = gathered(dtypes, values, batches)
    except BatchError as error:
        raise UsageError(error) from None
    if out:
        archives.write(out, found)
    _verify(found, expect, tolerance, as_json)
