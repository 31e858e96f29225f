"""Turns the values of `--input` into arrays that fit a model's inputs."""

from __future__ import annotations

import ast
import contextlib
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphflow.framework.values import as_strings
from graphflow_format import shapes
from graphflow_format.dtypes import Array, string
from graphflow_format.shapes import TensorType
from graphtool.tables import read_table
from graphtool.terminal import UsageError

_TABLES = (".csv", ".tsv", ".txt")


def _load(path: Path) -> dict[str, Array]:
    """The arrays of a .npz file by name, or that of a .npy file under the name ""."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"": loaded}
        with loaded:
            return {name: np.asarray(array) for name, array in loaded.items()}
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = (
            "it is not a numpy file, or holds Python objects" if "pickle" in str(error) else error
        )
        raise UsageError(f"Cannot read {path}: {cause}") from None


def _from_numpy_file(path: Path, name: str) -> Array:
    arrays = _load(path)
    if name not in arrays and len(arrays) != 1:
        raise UsageError(f"{path} has no array named {name!r}. It has: {', '.join(arrays)}")
    return arrays[name] if name in arrays else next(iter(arrays.values()))


def _from_table(path: Path, wanted: TensorType) -> Array:
    """A row is an example. A vector may be saved as a column or as a row."""
    table = read_table(path, wanted.dtype)
    if wanted.shape is None:
        return table
    layouts = [
        table.shape,
        (table.size,) if 1 in table.shape else None,
        () if table.size == 1 else None,
    ]
    if shapes.size(wanted.shape[1:]) == table.shape[1]:
        layouts.append((len(table), *wanted.shape[1:]))
    fitting = (x for x in layouts if x is not None and shapes.compatible(x, wanted.shape))
    return table.reshape(next(fitting, table.shape))


def _from_literal(text: str, wanted: TensorType) -> Array:
    if wanted.dtype is string and (wanted.rank == 0 or not text.startswith("[")):
        return np.array(text, object)
    for parse in (json.loads, ast.literal_eval, float):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return np.array(parse(text), object)
    kinds = ", ".join((".npy", ".npz", *_TABLES))
    raise UsageError(f"{text!r} is neither a literal such as 0.5 or [[1, 2]] nor a file ({kinds})")


def _exactly(given: Array, wanted: TensorType) -> Array:
    """Floats may be rounded to the input's precision. Any other change of value is refused."""
    if wanted.dtype is string:
        return as_strings(given)
    if given.dtype.hasobject:
        if any(isinstance(item, (list, tuple)) for item in given.flat):
            raise ValueError("its rows are not all of one length")
        numeric = all(isinstance(item, (int, float)) for item in given.flat)
    else:
        numeric = given.dtype.kind in "biuf"
    if not numeric:
        raise ValueError("it holds something other than numbers")
    with np.errstate(all="ignore"):
        array = given.astype(wanted.dtype.numpy)
        overflowed = wanted.dtype.is_floating and np.isinf(array) & (abs(given) != np.inf)
        changed = overflowed if wanted.dtype.is_floating else array != given
    if np.any(changed):
        raise ValueError(f"{np.extract(changed, given)[0]} is not a {wanted.dtype.name}")
    return array


def _fitted(name: str, given: Array, wanted: TensorType) -> Array:
    try:
        array = _exactly(given, wanted)
        if not shapes.compatible(array.shape, wanted.shape):
            raise ValueError(f"the value given has shape {shapes.describe(array.shape)}")
    except (ValueError, TypeError, OverflowError) as error:
        raise UsageError(f"Input {name} must be {wanted}, but {error}") from None
    return array


def _named_values(option: str, inputs: Mapping[str, TensorType]) -> Iterator[tuple[str, Any]]:
    name, equals, text = option.partition("=")
    if name not in inputs and option.lower().endswith(".npz") and Path(option).exists():
        arrays = _load(Path(option))
        if not arrays.keys() & inputs.keys():
            raise UsageError(f"No array in {option} is named after an input.\n{describe(inputs)}")
        yield from ((key, array) for key, array in arrays.items() if key in inputs)
    elif not equals:
        raise UsageError(
            f"--input takes NAME=VALUE or a .npz file, not {option!r}.\n{describe(inputs)}"
        )
    elif name not in inputs:
        raise UsageError(f"The model has no input named {name!r}.\n{describe(inputs)}")
    elif re.search(r"\.np[yz]$", text, re.I):
        yield name, _from_numpy_file(Path(text).expanduser(), name)
    elif text.lower().endswith(_TABLES):
        yield name, _from_table(Path(text).expanduser(), inputs[name])
    else:
        yield name, _from_literal(text, inputs[name])


def describe(inputs: Mapping[str, TensorType], heading: str = "Its inputs are:") -> str:
    lines = [f"  {name}: {wanted}" for name, wanted in inputs.items()]
    return "\n".join([heading, *lines]) if lines else "It has no inputs."


def read_inputs(options: Sequence[str], inputs: Mapping[str, TensorType]) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for option in options:
        for name, given in _named_values(option, inputs):
            if name in arrays:
                raise UsageError(f"Input {name} is given twice")
            arrays[name] = _fitted(name, given, inputs[name])
    return arrays
