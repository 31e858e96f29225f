"""Turns the values of `--input` into arrays that fit a model's inputs."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.models.model import Model
from graphflow._src.workflows.batches import in_batches
from graphflow_format.errors import OpError, UnavailableError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.shapes import TensorType
from graphtool import documents, records
from graphtool.tables import settings as table_settings
from graphtool.tables.settings import Source
from graphtool.terminal import UsageError, note
from graphtool.values import TABLE, Value, contents, fitted, path_of, value_of


def _named_values(
    option: str, inputs: Mapping[str, TensorType], sources: Mapping[Path, Source]
) -> Iterator[tuple[str, Value]]:
    name, equals, text = option.partition("=")
    bare = not equals or (name not in inputs and path_of(option).exists())
    has_names = option.lower().endswith((".npz", *documents.SUFFIXES))
    if bare and (has_names or records.NAMED.fullmatch(option)):
        held = contents(path_of(option), inputs)
        if not held.keys() & inputs:
            raise UsageError(f"No array in {option} is named after an input.\n{describe(inputs)}")
        if unused := [key for key in held if key not in inputs]:
            note(f"No input is named after these arrays of {option}: {', '.join(unused)}")
        yield from ((key, read()) for key, read in held.items() if key in inputs)
    elif not equals:
        raise UsageError(
            "--input takes NAME=VALUE, or a .npz, .json or .tfrecord file,"
            f" not {option!r}.\n{describe(inputs)}"
        )
    elif name not in inputs:
        raise UsageError(f"The model has no input named {name!r}.\n{describe(inputs)}")
    else:
        yield name, value_of(name, text, inputs[name], sources)


def _values(
    options: Sequence[str], inputs: Mapping[str, TensorType], settings: Sequence[str]
) -> dict[str, Value]:
    """`options` are those of --input, and `settings` those of --table."""
    tables = (TABLE.fullmatch(option.partition("=")[2]) for option in options)
    sources = table_settings.sources([path_of(x[1]) for x in tables if x], settings)
    values: dict[str, Value] = {}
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
    return [path_of(text) for text in texts if os.path.isfile(path_of(text))]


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
    return {name: fitted(name, x, x.whole(), inputs[name]) for name, x in values.items()}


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
            others[name] = fitted(name, value, array, inputs[name])
        elif isinstance(array, np.memmap):  # checked now, and left on disk until it is fed
            for block in value.blocks():
                fitted(name, value, block, batch_types[name])
            batched[name] = np.asarray(array)
        else:
            batched[name] = fitted(name, value, array, batch_types[name])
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
            fit = functools.partial(fitted, name, value, wanted=batch_types[name])
            streams[name] = in_batches(map(fit, itertools.chain(head, blocks)), size)
        else:
            others[name] = fitted(name, value, value.whole(), inputs[name])
    return streams, others
