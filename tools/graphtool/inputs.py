"""Turns the values of `--input` into arrays that fit a model's inputs."""

from __future__ import annotations

import ast
import contextlib
import functools
import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.values import as_strings
from graphflow._src.models.model import Model
from graphflow._src.workflows.batches import in_batches
from graphflow_format.errors import OpError, UnavailableError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.shapes import TensorType
from graphtool import archives
from graphtool.tables import settings as table_settings
from graphtool.tables.reading import Table
from graphtool.tables.settings import Source
from graphtool.terminal import UsageError, note

# A file, and which of its columns to read.
_TABLE = re.compile(r"(.*\.(?:csv|tsv|txt))(?::(.+))?", re.I | re.S)


class _Value(NamedTuple):
    """A value that is not read yet. Its `blocks` are its rows, some at a time."""

    whole: Callable[[], Array]
    blocks: Callable[[], Iterator[Array]]
    table: Table | None = None


def _in_archive(path: Path, name: str) -> _Value:
    names = archives.names(path)
    if name not in names and len(names) != 1:
        raise UsageError(f"{path} has no array named {name!r}. It has: {', '.join(names)}")
    member = name if name in names else names[0]
    return _Value(lambda: archives.member(path, member), lambda: archives.member_rows(path, member))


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
    kinds = ".npy, .npz, .csv, .tsv, .txt"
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


def _fitted(name: str, value: _Value, given: Array, wanted: TensorType) -> Array:
    """Cast `given`, which is the value or some of its rows, and check its shape."""
    try:
        array = _exactly(given, wanted)
        if not shapes.compatible(array.shape, wanted.shape):
            origin = f". {value.table.how_read}" if value.table else ""
            raise ValueError(f"the value given has shape {shapes.describe(array.shape)}{origin}")
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"Input {name} must be {wanted}, but {error}") from None
    return np.asarray(array)


def _value(name: str, text: str, wanted: TensorType, sources: Mapping[Path, Source]) -> _Value:
    path, kind = _path(text), text.lower()
    if kind.endswith(".npy"):
        return _Value(lambda: archives.mapped(path), lambda: archives.mapped_rows(path))
    if kind.endswith(".npz"):
        return _in_archive(path, name)
    if named := _TABLE.fullmatch(text):
        table = Table(sources[_path(named[1])], wanted, named[2])
        return _Value(
            lambda: _from_table(table.blocks(), wanted),
            lambda: (_as_examples(x, wanted) for x in table.blocks()),
            table,
        )
    literal = _from_literal(text, wanted)
    return _Value(lambda: literal, lambda: iter([literal]))


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _named_values(
    option: str, inputs: Mapping[str, TensorType], sources: Mapping[Path, Source]
) -> Iterator[tuple[str, _Value]]:
    name, equals, text = option.partition("=")
    bare = not equals or (name not in inputs and _path(option).exists())
    if bare and option.lower().endswith(".npz"):
        arrays = archives.names(_path(option))
        names = [key for key in arrays if key in inputs]
        if not names:
            raise UsageError(f"No array in {option} is named after an input.\n{describe(inputs)}")
        if unused := [key for key in arrays if key not in inputs]:
            note(f"No input is named after these arrays of {option}: {', '.join(unused)}")
        yield from ((key, _in_archive(_path(option), key)) for key in names)
    elif not equals:
        raise UsageError(
            f"--input takes NAME=VALUE or a .npz file, not {option!r}.\n{describe(inputs)}"
        )
    elif name not in inputs:
        raise UsageError(f"The model has no input named {name!r}.\n{describe(inputs)}")
    else:
        yield name, _value(name, text, inputs[name], sources)


def _values(
    options: Sequence[str], inputs: Mapping[str, TensorType], settings: Sequence[str]
) -> dict[str, _Value]:
    """`options` are those of --input, and `settings` those of --table."""
    tables = (_TABLE.fullmatch(option.partition("=")[2]) for option in options)
    sources = table_settings.sources([_path(x[1]) for x in tables if x], settings)
    values: dict[str, _Value] = {}
    for option in options:
        for name, value in _named_values(option, inputs, sources):
            if values.setdefault(name, value) is not value:
                raise UsageError(f"Input {name} is given twice")
    return values


def describe(inputs: Mapping[str, TensorType], heading: str = "Its inputs are:") -> str:
    lines = [f"  {name}: {wanted}" for name, wanted in inputs.items()]
    return "\n".join([heading, *lines]) if lines else "It has no inputs."


def types_of(model: Model) -> dict[str, TensorType]:
    return {name: x.type for name, x in model.inputs.items()}


def files_in(options: Sequence[str]) -> list[Path]:
    """Every file that the options may name."""
    texts = (text for option in options for text in (option, option.partition("=")[2]))
    return [_path(text) for text in texts if os.path.isfile(_path(text))]


def missing(
    model: Model, fetches: Sequence[str | Tensor | Operation], given: Container[str]
) -> dict[str, TensorType]:
    return {k: x.type for k, x in model.required_inputs(fetches).items() if k not in given}


def require_inputs(
    model: Model, fetches: Sequence[str | Tensor | Operation], given: Container[str]
) -> None:
    if lacking := missing(model, fetches, given):
        raise UsageError(describe(lacking, "Give these inputs, each as --input NAME=VALUE:"))


@contextlib.contextmanager
def blaming_made_up(names: Collection[str]) -> Iterator[None]:
    """Add a hint to the error of a run that was fed made-up values for the inputs `names`."""
    try:
        yield
    except OpError as error:
        if not names or isinstance(error, UnavailableError):
            raise
        hint = "If the made-up inputs are the cause, give real ones with --input."
        raise type(error).because(f"{error}\n{hint}") from None


def read_inputs(
    options: Sequence[str], inputs: Mapping[str, TensorType], settings: Sequence[str] = ()
) -> dict[str, Array]:
    values = _values(options, inputs, settings)
    return {name: _fitted(name, x, x.whole(), inputs[name]) for name, x in values.items()}


def _batch_types(
    inputs: Mapping[str, TensorType], size: int, whole: Collection[str]
) -> dict[str, TensorType]:
    """The type of any number of rows, for each input whose first size can be that of a batch."""
    if unknown := [name for name in whole if name not in inputs]:
        raise UsageError(f"The model has no input named {unknown[0]!r}.\n{describe(inputs)}")
    return {
        name: TensorType(dtype, shape and (None, *shape[1:]))
        for name, (dtype, shape, _) in inputs.items()
        if name not in whole and (shape is None or (shape and shape[0] in (None, size)))
    }


def _has_rows(wanted: TensorType, shape: tuple[int, ...]) -> bool:
    """A value that just fills a fixed first size, such as a matrix of weights, has none."""
    fixed = wanted.shape[0] if wanted.shape else None
    return bool(shape) and (fixed is None or shape[0] > fixed)


def read_examples(
    options: Sequence[str],
    inputs: Mapping[str, TensorType],
    settings: Sequence[str],
    size: int,
    whole: Collection[str],
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The inputs to take batches of `size` from, in any order, and those to pass whole."""
    batch_types = _batch_types(inputs, size, whole)
    batched, others = {}, {}
    for name, value in _values(options, inputs, settings).items():
        array = value.whole()
        if name not in batch_types or not _has_rows(inputs[name], array.shape):
            others[name] = _fitted(name, value, array, inputs[name])
        elif isinstance(array, np.memmap):  # checked now, and left on disk until it is fed
            for block in value.blocks():
                _fitted(name, value, block, batch_types[name])
            batched[name] = np.asarray(array)
        else:
            batched[name] = _fitted(name, value, array, batch_types[name])
    return batched, others


def stream_inputs(
    options: Sequence[str],
    inputs: Mapping[str, TensorType],
    settings: Sequence[str],
    size: int,
    whole: Collection[str],
) -> tuple[dict[str, Iterator[Array]], dict[str, Array]]:
    """The batches of each input that has rows, read as they are needed, and the other inputs."""
    batch_types = _batch_types(inputs, size, whole)
    streams, others = {}, {}
    for name, value in _values(options, inputs, settings).items():
        blocks = value.blocks() if name in batch_types else iter(())
        head: list[Array] = []
        for block in blocks:
            head.append(block)
            if not block.ndim or sum(map(len, head)) > size:
                break
        if head and head[0].ndim and _has_rows(inputs[name], (sum(map(len, head)),)):
            fit = functools.partial(_fitted, name, value, wanted=batch_types[name])
            streams[name] = in_batches(map(fit, itertools.chain(head, blocks)), size)
        else:
            others[name] = _fitted(name, value, value.whole(), inputs[name])
    return streams, others
