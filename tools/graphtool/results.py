"""Prints the arrays that a command has computed, or writes them to a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.shapes import TensorType
from graphtool import archives
from graphtool.terminal import note, print_json, printable


def gathered(
    dtypes: Mapping[str, DType],
    values: Mapping[str, object],
    batches: Iterable[Mapping[str, Array]],
) -> dict[str, Array]:
    arrays = {name: np.asarray(value, dtypes[name].numpy) for name, value in values.items()}
    held = list(batches)
    rest = [name for name in dtypes if held and name not in arrays]
    return arrays | {name: np.concatenate([x[name] for x in held]) for name in rest}


def deliver(
    dtypes: Mapping[str, DType],
    values: Mapping[str, object],
    out: Path | None,
    as_json: bool,
    batches: Iterable[Mapping[str, Array]] = (),
) -> None:
    """Each name in `dtypes` is among the `values`, or else in each of the `batches`."""
    arrays = gathered(dtypes, values, batches if out is None else ())
    if out is None:
        shapes = {name: array.shape for name, array in arrays.items()}
    else:
        shapes = archives.write(out, arrays, batches)
    if as_json and out is None:
        print_json({name: arrays[name].tolist() for name in dtypes})
    elif as_json:
        print_json({name: {"dtype": x.name, "shape": shapes[name]} for name, x in dtypes.items()})
    else:
        for name, dtype in dtypes.items():
            print(f"{printable(name)}: {TensorType(dtype, shapes[name])}")
            if out is None:
                print(np.array2string(arrays[name]))
        if out is None and any(
            x.size > np.get_printoptions()["threshold"] for x in arrays.values()
        ):
            note("Long results are cut short at each '...'. --json and --out give every value.")
