"""The value of one `--input`: a literal or a file, as an array that fits the input."""

from __future__ import annotations

import ast
import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphflow._src.core.values import as_strings
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.shapes import TensorType
from graphtool import archives, documents, pictures, records
from graphtool.tables.reading import Table
from graphtool.tables.settings import Source
from graphtool.terminal import UsageError

# A file, and which of its columns to read.
TABLE = re.compile(r"(.*\.(?:csv|tsv|txt))(?::(.+))?", re.I | re.S)


class Value(NamedTuple):
    """A value that is not read yet. Its `blocks` are its rows, some at a time."""

    whole: Callable[[], Array]
    blocks: Callable[[], Iterator[Array]]
    table: Table | None = None


def _in_archive(path: Path, name: str) -> Value:
    names = archives.names(path)
    if name not in names and len(names) != 1:
        raise UsageError(f"{path} has no array named {name!r}. It has: {', '.join(names)}")
    member = name if name in names else names[0]
    return Value(lambda: archives.member(path, member), lambda: archives.member_rows(path, member))


def _as_examples(table: Array, wanted: TensorType) -> Array:
    """Reshape each row to the shape of one example, if it has the right size."""
    if not wanted.shape:
        return table
    row = wanted.shape[1:]
    with contextlib.suppress(ValueError):
        return table.reshape(len(table), *(-1 if size is None else size for size in row))
    return table


def _from_table(blocks: Iterator[Array], wanted: TensorType) -> Array:
    """A vector may be saved as a column or as a row."""
    table = np.concatenate([_narrowed(x, wanted) for x in blocks])
    layouts = [table, _as_examples(table, wanted)]
    if 1 in table.shape:
        layouts.append(table.ravel())
    if table.size == 1:
        layouts.append(table.squeeze())
    return next((x for x in layouts if shapes.compatible(x.shape, wanted.shape)), layouts[1])


def _narrowed(block: Array, wanted: TensorType) -> Array:
    """Cast a block to the input's dtype, to save memory. One that does not fit fails later."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return _exactly(block, wanted)
    return block.astype(object)


def _from_literal(text: str, wanted: TensorType) -> Array:
    if wanted.dtype is string and (wanted.rank == 0 or not text.startswith("[")):
        return np.array(text, object)
    for parse in (json.loads, ast.literal_eval, float):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return np.array(parse(text), object)
    kinds = ".npy, .npz, .csv, .tsv, .txt, .json, .jsonl, .tfrecord, or a picture"
    raise UsageError(f"{text!r} is neither a literal such as 0.5 or [[1, 2]] nor a file ({kinds})")


def _exactly(given: Array, wanted: TensorType) -> Array:
    """Floats may be rounded to the input's precision. Any other change of value is refused."""
    if wanted.dtype is string:
        return as_strings(np.asarray(given))
    if given.dtype.hasobject:
        if any(isinstance(item, (list, tuple)) for item in given.flat):
            raise ValueError("its rows are not all of one length")
        numeric = all(isinstance(item, (int, float)) for item in given.flat)
    else:
        numeric = given.dtype.kind in "biuf"
    if not numeric:
        raise ValueError("it holds something other than numbers")
    with np.errstate(all="ignore"):
        array = given.astype(wanted.dtype.numpy, copy=False)
        if array is given:
            return array
        overflowed = wanted.dtype.is_floating and np.isinf(array) & (abs(given) != np.inf)
        changed = overflowed if wanted.dtype.is_floating else array != given
    if np.any(changed):
        raise ValueError(f"{np.extract(changed, given)[0]} is not a {wanted.dtype.name}")
    return array


def fitted(name: str, value: Value, given: Array, wanted: TensorType) -> Array:
    """Cast `given`, which is the value or some of its rows, and check its shape."""
    try:
        array = _exactly(given, wanted)
        if not shapes.compatible(array.shape, wanted.shape):
            origin = f". {value.table.how_read}" if value.table else ""
            raise ValueError(f"the value given has shape {shapes.describe(array.shape)}{origin}")
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"Input {name} must be {wanted}, but {error}") from None
    return np.asarray(array)


def _held(array: Array) -> Value:
    return Value(lambda: array, lambda: iter([array]))


def _in_rows(
    blocks: Callable[[], Iterator[Array]], wanted: TensorType, table: Table | None = None
) -> Value:
    return Value(
        lambda: _from_table(blocks(), wanted),
        lambda: (_as_examples(x, wanted) for x in blocks()),
        table,
    )


def _in_json(path: Path, name: str) -> Value:
    held = documents.values(path, [name])
    if name not in held and len(held) != 1:
        raise UsageError(f"{path} has no value named {name!r}. It has: {', '.join(held)}")
    return _held(np.array(held[name if name in held else next(iter(held))], object))


def _in_records(path: Path, name: str, feature: str | None, wanted: TensorType) -> Value:
    """An input of strings takes whole records, unless a feature is chosen or has its name."""
    if feature is None and wanted.dtype is string and name not in records.names(path):
        return _in_rows(lambda: records.whole_records(path), wanted)
    return _in_rows(lambda: records.feature(path, feature or name), wanted)


def _in_pictures(named: re.Match[str], wanted: TensorType) -> Value:
    files = pictures.paths(path_of(named[1]))
    limits = (float(named[2]), float(named[3])) if named[2] else None

    def whole() -> Array:
        found = [*pictures.blocks(files, wanted, limits)]
        if len({x.shape for x in found}) > 1:
            raise UsageError(f"The pictures {named[1]} differ in size, so use --batch-size 1")
        return np.concatenate(found) if found[1:] else found[0]

    return Value(whole, lambda: pictures.blocks(files, wanted, limits))


def value_of(name: str, text: str, wanted: TensorType, sources: Mapping[Path, Source]) -> Value:
    path, kind = path_of(text), text.lower()
    if kind.endswith(".npy"):
        return Value(lambda: archives.mapped(path), lambda: archives.mapped_rows(path))
    if kind.endswith(".npz"):
        return _in_archive(path, name)
    if kind.endswith(documents.SUFFIXES):
        return _in_json(path, name)
    if named := records.NAMED.fullmatch(text):
        return _in_records(path_of(named[1]), name, named[2], wanted)
    if named := TABLE.fullmatch(text):
        table = Table(sources[path_of(named[1])], wanted, named[2])
        return _in_rows(table.blocks, wanted, table)
    if named := pictures.NAMED.fullmatch(text):
        return _in_pictures(named, wanted)
    if text[:1] == text[-1:] == '"' and _names_a_file(text[1:-1]):  # the name, and not the content
        return _held(np.array(text[1:-1], object))
    return _held(_from_literal(text, wanted))


def _names_a_file(text: str) -> bool:
    patterns = TABLE, records.NAMED, pictures.NAMED
    is_whole = text.lower().endswith((".npy", ".npz", *documents.SUFFIXES))
    return is_whole or any(x.fullmatch(text) for x in patterns)


def path_of(text: str) -> Path:
    return Path(os.path.expanduser(text))


def contents(path: Path, inputs: Mapping[str, TensorType]) -> dict[str, Callable[[], Value]]:
    """What a file holds under each name. Where it names nothing, the only input takes it all."""
    text, only = str(path), next(iter(inputs)) if len(inputs) == 1 else documents.UNNAMED
    if text.lower().endswith(".npz"):
        return {key: functools.partial(_in_archive, path, key) for key in archives.names(path)}
    if text.lower().endswith(documents.SUFFIXES):
        held = documents.values(path, inputs)
        return {k or only: functools.partial(_held, np.array(x, object)) for k, x in held.items()}

    def of_records(name: str) -> Value:
        return _in_records(path, name, None, inputs[name])

    names = records.names(path)
    if only and only not in names and inputs[only].dtype is string:
        names = [only]
    return {key: functools.partial(of_records, key) for key in names}
