"""Reads a TFRecord file: its records as they are, or one feature of the Examples that they hold."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from graphflow_backends.host.inputs.tfrecords import runs_of_records
from graphflow_format.errors import DataLossError
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow import messages
from graphtool.terminal import UsageError

# A file, which may be one shard of several, and a feature.
NAMED = re.compile(
    r"(.*\.(?:tfrecords?|tfrec|records?)(?:-\d+-of-\d+)?(?:\.gz)?)(?::(.+))?", re.I | re.S
)


def _runs(path: Path) -> Iterator[list[bytes]]:
    with open(path, "rb") as file:
        is_zipped = file.read(3) == b"\x1f\x8b\x08"
    try:
        runs = runs_of_records(os.fsencode(path), "GZIP" if is_zipped else "")
        if (first := next(runs, None)) is None:
            raise UsageError(f"{path} has no records")
        yield from itertools.chain([first], runs)
    except DataLossError as error:
        raise UsageError(error.message) from None


def whole_records(path: Path) -> Iterator[Array]:
    return (np.array(run, object) for run in _runs(path))


def _features(path: Path, run: Sequence[bytes]) -> list[Mapping[str, messages.Feature]]:
    try:
        return [x.features.feature for x in messages.parse_all(messages.Example, run)]
    except ValueError:
        raise UsageError(f"{path} has a record that is not a tf.train.Example") from None


def names(path: Path) -> list[str]:
    """The features of the first record, which has none unless it is an Example."""
    first = next(_runs(path))[:1]
    with contextlib.suppress(UsageError):
        return sorted(_features(path, first)[0])
    return []


def feature(path: Path, name: str) -> Iterator[Array]:
    """Tables with a row for each record."""
    width, numbers = None, itertools.count(1)
    for run in _runs(path):
        rows = []
        for features, number in zip(_features(path, run), numbers, strict=False):
            if name not in features:
                held = ", ".join(sorted(features))
                raise UsageError(f"Record {number} of {path} has no feature {name}. It has: {held}")
            kind = features[name].WhichOneof("kind")
            rows.append(getattr(features[name], kind).value[:] if kind else [])
            width = len(rows[0]) if width is None else width
            if len(rows[-1]) != width:
                raise UsageError(
                    f"Record {number} of {path} has {len(rows[-1])} values of {name},"
                    f" and the first has {width}"
                )
        yield np.array(rows, object if kind == "bytes_list" else None)
