"""graphtool run"""

from __future__ import annotations

import math
import sys
import zipfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from graphflow.framework.tensor import Operation
from graphflow.saving import Model, load
from graphflow_format import atomic
from graphflow_format.dtypes import Array, as_dtype
from graphflow_format.shapes import TensorType
from graphtool.inputs import describe, read_inputs
from graphtool.terminal import AsJson, Backend, Device, ModelPath, UsageError, print_json, printable

_INPUT_HELP = (
    "A .npy, .npz or .csv file, or a literal such as 0.5 or [[1,2]]."
    " A .npz file without NAME= gives each input that it has an array for."
)


def _plain(value: Any) -> Any:
    """Nested lists for strict JSON, which has neither bytes nor NaN nor infinity."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _write_npz(path: Path, arrays: dict[str, Array]) -> None:
    # Not np.savez, which takes the names as keywords, among them its own.
    with atomic.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            if array.dtype.hasobject and any(item.endswith(b"\0") for item in array.flat):
                raise UsageError(f"{name} has strings that end in zero bytes, which .npz drops")
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array.astype(bytes) if array.dtype.hasobject else array)


def _chosen_outputs(model: Model, names: list[str]) -> list[str]:
    for name in names:
        try:
            if isinstance(model.element(name), Operation):
                raise ValueError(f"{name!r} is a target, which has no value to show")
        except ValueError as error:
            raise UsageError(error) from None
    if not (names or model.outputs):
        raise UsageError("The model has no outputs. Name a variable or a tensor with --output.")
    return names or list(model.outputs)


def run(
    path: ModelPath,
    given: Annotated[
        list[str] | None, typer.Option("--input", "-i", metavar="NAME=VALUE", help=_INPUT_HELP)
    ] = None,
    wanted: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="NAME",
            help="An output, variable or tensor. Default: each output that the inputs allow.",
        ),
    ] = None,
    backend: Backend = None,
    device: Device = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Write the outputs to this file.")
    ] = None,
    allow_files: Annotated[
        bool, typer.Option("--allow-files", help="Let the model's ops read and write files.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Compute a model's outputs.

    Example: graphtool run model.gf --input x=batch.npy --output logits
    """
    if out is not None and out.suffix.lower() != ".npz":
        raise UsageError(f"--out writes a .npz file, so {out} is the wrong name for it")
    model = load(path, backend, device, allow_files=allow_files)
    names = _chosen_outputs(model, wanted or [])
    feeds = read_inputs(given or [], {name: x.type for name, x in model.inputs.items()})

    def missing(fetches: Any) -> dict[str, TensorType]:
        return {k: x.type for k, x in model.required_inputs(fetches).items() if k not in feeds}

    if lacking := missing(names):
        possible = [name for name in names if not missing(name)] if feeds and not wanted else []
        if not possible:
            raise UsageError(describe(lacking, "Give these inputs, each as --input NAME=VALUE:"))
        skipped = ", ".join(name for name in names if name not in possible)
        print(printable(f"Left out for want of {', '.join(lacking)}: {skipped}"), file=sys.stderr)
        names = possible

    values = model.run(names, **feeds)
    arrays = {
        name: np.asarray(value, model.element(name).dtype.numpy)
        for name, value in zip(names, values, strict=True)
    }
    if out is not None:
        _write_npz(out, arrays)
    if as_json:
        print_json({name: _plain(array.tolist()) for name, array in arrays.items()})
        return
    for name, array in arrays.items():
        print(f"{printable(name)}: {TensorType(as_dtype(array.dtype), array.shape)}")
        if out is None:
            print(np.array2string(array))
