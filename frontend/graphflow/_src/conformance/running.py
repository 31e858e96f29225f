"""Runs the suite on a plugin, for the command line and for pytest."""

from __future__ import annotations

import fnmatch
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphflow._src.conformance.graphs import FAMILY, run_graphs
from graphflow._src.conformance.suite import cases, uncovered
from graphflow_backends import extras
from graphflow_backends.conformance import Result, run_case
from graphflow_backends.runtime import Runtime
from graphflow_format.system.atomic import StrPath

# The outcomes that a plugin's author has to act on.
FAULTS = ("fail", "unexpected pass")
GRAPHS = 100
_IF_LISTED = {"fail": "expected failure", "pass": "unexpected pass"}


def families() -> list[str]:
    """The names of the groups of cases that can be run alone."""
    return [*sorted({case.family for case in cases()}), "coverage", FAMILY]


def _patterns(path: StrPath) -> list[str]:
    lines = Path(path).read_text("utf-8-sig", "replace").splitlines()
    return [pattern for line in lines if (pattern := line.partition("#")[0].strip())]


def run(
    backend: str | None = None,
    device: str | None = None,
    only: str = "",
    *,
    family: str | None = None,
    part: tuple[int, int] = (1, 1),
    expected_failures: StrPath | None = None,
    graphs: int = GRAPHS,
    seed: int = 0,
    save_to: StrPath | None = None,
) -> Iterator[Result]:
    """The result of each case of `family` whose name holds `only`, in part I of N.

    An op or gradient rule with no case is a failure. `graphs` random graphs come last, and the
    smallest that fails is saved in the folder `save_to`.
    """
    Runtime(backend, device)  # a plugin that cannot start is one error, not thousands
    patterns = [] if expected_failures is None else _patterns(expected_failures)

    def wanted(of: str, name: str) -> bool:
        in_part = zlib.crc32(name.encode()) % part[1] == part[0] - 1
        return family in (None, of) and only in name and in_part

    with_graphs = graphs and wanted(FAMILY, "graph/")
    if with_graphs:
        extras.require("conformance", "Testing on random graphs")

    def results() -> Iterator[Result]:
        for name in uncovered():
            if wanted("coverage", name):
                yield Result("coverage", name, "fail", "there is no case for it")
        yield from (run_case(x, backend, device) for x in cases() if wanted(x.family, x.name))
        if with_graphs:
            folder = None if save_to is None else Path(save_to)
            yield from run_graphs(backend, device, graphs, seed, folder)

    for result in results():
        if any(fnmatch.fnmatchcase(result.name, pattern) for pattern in patterns):
            result = result._replace(outcome=_IF_LISTED.get(result.outcome, result.outcome))
        yield result


def describe(result: Result) -> str:
    """One line that says how a case went wrong."""
    detail = result.detail or "it is listed as an expected failure"
    return f"{result.outcome.upper()} {result.name}: {detail}"


def check(backend: str, family: str | None = None, **options: Any) -> None:
    """For a test: raises AssertionError, listing every fault. The options are those of `run`."""
    if family is not None and family not in families():
        raise ValueError(f"There is no family {family!r}. Choose from: {', '.join(families())}")
    results = run(backend, family=family, **options)
    if faults := [describe(result) for result in results if result.outcome in FAULTS]:
        raise AssertionError("\n".join(faults))
