"""graphtool conform"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from typing import Annotated

import typer

from graphtool.terminal import AsJson, Backend, Device, UsageError, print_json, print_table


def conform(
    backend: Backend = None,
    device: Device = None,
    only: Annotated[str, typer.Option(help="Run the cases whose names hold this text.")] = "",
    as_json: AsJson = False,
) -> None:
    """Check a plugin against every op and gradient rule.

    Example: graphtool conform --backend jax --only Conv2D
    """
    from graphflow import conformance

    results = list(conformance.run(backend, device, only))
    if not results:
        raise UsageError(f"No case has {only!r} in its name")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        counts[result.family][result.outcome] += 1
        if result.outcome == "fail":
            print(f"FAIL {result.name}: {result.detail}", file=sys.stderr)
    outcomes = conformance.OUTCOMES
    total = Counter(result.outcome for result in results)
    if as_json:
        others = [result._asdict() for result in results if result.outcome != "pass"]
        print_json({outcome: total[outcome] for outcome in outcomes} | {"not_passed": others})
    else:
        rows = [
            (name, *(row[x] for x in outcomes)) for name, row in (counts | {"total": total}).items()
        ]
        print_table([("family", *outcomes), *rows])
    raise typer.Exit(1 if total["fail"] else 0)
