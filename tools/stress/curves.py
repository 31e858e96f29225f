"""Compare what other people's training programs compute, run by run, with TensorFlow 1.15.

    GRAPHFLOW_MNIST_DIR=DIR python tools/stress/curves.py CHECKOUTS RECORDS --tensorflow PYTHON

CHECKOUTS holds a work tree of each repository in curves.tsv, named owner+name. Each program runs
unchanged, in a copy. TensorFlow's results are kept in RECORDS, and so are computed only once.

A difference is that of one fetched array, as a share of the largest value that this array has in
any run. A program agrees if none passes TOLERANCE. Training can magnify rounding, so one that
does not is run again on both, up to NUDGES times, from weights whose last bits are changed. It
drifts if one of graphflow's attempts is, in each tenth of the runs, within ten times the distance
that TensorFlow has there from itself. The losses are the fetched scalars.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-4
NUDGES = 8


def record(launcher, checkouts, row, out, nudge=0):
    """For each call of Session.run, its arrays of floats."""
    if not out.exists():
        repository = Path(row["program"]).parts[0]
        with tempfile.TemporaryDirectory() as folder:
            root = shutil.copytree(checkouts / repository, Path(folder, repository), symlinks=True)
            program = Path(folder, row["program"])
            words = [out, row["runs"], str(nudge), program, *row["arguments"].split()]
            paths = os.pathsep.join([str(root), os.environ.get("PYTHONPATH", "")])
            subprocess.run(
                [*launcher, HERE / "curves_recorder.py", *words],
                cwd=program.parent,
                env=os.environ | {"MPLBACKEND": "Agg", "PYTHONPATH": paths},
                capture_output=True,
                check=True,
            )
    return [list(map(np.array, run)) for run in json.loads(out.read_text())]


def differences(expected, found, largest_size=np.inf):
    """The largest at each run, among the arrays that are no larger than that."""
    layouts = [tuple(map(len, run)) for run in expected]
    if layouts != [tuple(map(len, run)) for run in found]:
        return np.full(len(expected), np.inf)
    # Runs whose arrays have the same sizes are taken to have the same fetches.
    scales = defaultdict(float)
    for layout, run in zip(layouts, expected, strict=True):
        scales[layout] = np.fmax(scales[layout], [abs(x).max() for x in run])
    runs = (
        zip(a, b, scales[x], strict=True) for x, a, b in zip(layouts, expected, found, strict=True)
    )
    return np.array(
        [max((gap(*x) for x in run if len(x[0]) <= largest_size), default=0) for run in runs]
    )


def by_tenths(gaps):
    return np.array([part.max(initial=0) for part in np.array_split(gaps, 10)])


def gap(a, b, scale):
    unequal = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return np.nan_to_num(abs(a[unequal] - b[unequal]), nan=np.inf).max(initial=0) / (scale or 1)


def compare(row, options):
    """The outcome, and the other cells of the program's line."""
    stem = options.records / row["program"].replace("/", "+")

    def on_tensorflow(nudge):
        out = stem.with_suffix(f".tensorflow{nudge}.json")
        return record([options.tensorflow], options.checkouts, row, out, nudge)

    def on_graphflow(nudge):
        out = stem.with_suffix(f".graphflow{nudge}.json")
        out.unlink(missing_ok=True)
        return record(
            [sys.executable, "-m", "graphtool", "exec"], options.checkouts, row, out, nudge
        )

    expected, found = on_tensorflow(0), on_graphflow(0)
    gaps, losses = differences(expected, found), differences(expected[:-1], found[:-1], 1)
    has_losses = any(len(x) == 1 for run in expected[:-1] for x in run)
    cells = [len(gaps), f"{losses.mean():.0e}" if has_losses else "", f"{gaps.max():.0e}"]
    if gaps.max() <= TOLERANCE:
        return "agrees", *cells, ""
    attempts, own = [by_tenths(gaps)], 0
    for nudge in range(1, NUDGES + 1):
        own = np.maximum(own, by_tenths(differences(expected, on_tensorflow(nudge))))
        if nudge > 1:
            attempts.append(by_tenths(differences(expected, on_graphflow(nudge))))
        allowed = np.maximum(TOLERANCE, 10 * own)
        if np.isfinite(own).all() and any(np.all(x <= allowed) for x in attempts):
            return "drifts", *cells, f"{own.max():.0e}"
    return "differs", *cells, f"{own.max():.0e}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("records", type=lambda text: Path(text).resolve())
    parser.add_argument("text", nargs="?", default="", help="only programs whose path holds this")
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True)
    options = parser.parse_args()
    options.records.mkdir(parents=True, exist_ok=True)
    with (HERE / "curves.tsv").open() as file:
        rows = [
            x
            for x in csv.DictReader(file, delimiter="\t", restval="")
            if options.text in x["program"]
        ]
    print("| Program | Outcome | Runs | Of losses, mean | Of all, largest | TensorFlow, nudged |")
    print("|---|---|--:|--:|--:|--:|")
    outcomes = set()
    for row in rows:
        try:
            cells = compare(row, options)
        except subprocess.CalledProcessError as error:
            print(error.stderr.decode(errors="replace")[-2000:], file=sys.stderr)
            cells = "fails", "", "", "", ""
        outcomes.add(cells[0])
        print("|", " | ".join(map(str, [row["program"], *cells])), "|", flush=True)
    return int(not rows or not outcomes <= {"agrees", "drifts"})


if __name__ == "__main__":
    sys.exit(main())
