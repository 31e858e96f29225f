"""graphtool conform"""

from __future__ import annotations

import importlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import typer

from graphflow_backends import extras
from graphtool.terminal import AsJson, Backend, Device, UsageError, note, print_json, print_table


def conform(
    backend: Backend = None,
    device: Device = None,
    only: Annotated[str, typer.Option(help="Run the cases whose names hold this text.")] = "",
    part: Annotated[
        str, typer.Option(metavar="I/N", help="Run one of N parts of the cases, from 1.")
    ] = "1/1",
    expected_failures: Annotated[
        Path | None,
        typer.Option(
            exists=True, dir_okay=False, help="A file with a case's name or pattern on each line."
        ),
    ] = None,
    graphs: Annotated[
        int | None,
        typer.Option(min=0, help="How many random graphs. Default: 100, if hypothesis is there."),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of the random graphs.")] = 0,
    save_to: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for the smallest graph that fails.")
    ] = Path("conformance-failures"),
    modules: Annotated[
        list[str] | None, typer.Option("--import", help="A module that registers ops of its own.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a plugin against every op and gradient rule, and on random graphs.

    Example: graphtool conform --backend jax --only Conv2D
    """
    from graphflow._src.conformance import running
    from graphflow._src.conformance.graphs import FAMILY
    from graphflow_backends.conformance import OUTCOMES, TOLERANCES

    index, _, parts = part.partition("/")
    if not (index.isdecimal() and parts.isdecimal() and 1 <= int(index) <= int(parts)):
        raise UsageError(f"--part must be such as 2/8, not {part!r}")
    for module in modules or ():
        try:
            importlib.import_module(module)
        except (ImportError, TypeError, ValueError) as error:
            raise UsageError(f"Cannot import {module}: {error}") from None
    if graphs != 0:
        try:
            extras.require("conformance", "Testing on random graphs")
        except extras.MissingLibraryError as error:
            if graphs:
                raise UsageError(error) from None
            note(f"Random graphs are left out. {error}")
            graphs = 0

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    not_passed = []
    for result in running.run(
        backend,
        device,
        only,
        part=(int(index), int(parts)),
        expected_failures=expected_failures,
        graphs=running.GRAPHS if graphs is None else graphs,
        seed=seed,
        save_to=save_to,
    ):
        counts[result.family][result.outcome] += 1
        if result.outcome != "pass":
            not_passed.append(result._asdict())
        if result.outcome in running.FAULTS:
            note(running.describe(result))
    if not counts:
        raise UsageError(f"No case has {only!r} in its name")

    total = sum(counts.values(), Counter[str]())
    shown = OUTCOMES if expected_failures else OUTCOMES[:3]
    if as_json:
        tolerances = {
            dtype: {"relative": relative, "absolute": absolute}
            for dtype, (relative, absolute) in TOLERANCES.items()
        }
        details = {"families": counts, "tolerances": tolerances, "not_passed": not_passed}
        print_json({outcome: total[outcome] for outcome in shown} | details)
    else:
        rows = [*sorted(counts.items()), ("total", total)]
        print_table([("family", *shown), *((name, *(row[x] for x in shown)) for name, row in rows)])
        print()
        bounds = [(dtype, *pair) for dtype, pair in TOLERANCES.items()]
        print_table([("tolerance", "relative", "absolute"), *bounds, ("other dtypes", 0, 0)])
    if graphs and not counts.get(FAMILY):
        note("No random graph was run: --only or --part leaves them out.")
    if total["unsupported"] == total.total():
        note("The plugin supports none of these cases, so nothing was checked.")
        raise typer.Exit(1)
    raise typer.Exit(1 if any(total[outcome] for outcome in running.FAULTS) else 0)
