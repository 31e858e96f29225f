"""graphtool convert"""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

import typer

from graphflow._src.interop.tensorflow.importing.ends import unavoidable
from graphflow._src.models.model import Model
from graphflow._src.models.reading import import_model, is_tensorflows, read_bundle
from graphflow._src.saving.editing import with_shapes, with_values
from graphflow._src.saving.thawing import thawed
from graphflow_backends import extras
from graphflow_format import codec
from graphflow_format.errors import UnimplementedError
from graphflow_format.ir.program import VARIABLE, Bundle, Program
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops.unsupported import (
    describe_unsupported,
    unsupported_among,
)
from graphtool.inputs import read_inputs
from graphtool.terminal import (
    AllowCode,
    AllowFiles,
    AsJson,
    ModelPath,
    Thaw,
    UsageError,
    note,
    print_json,
    print_table,
    printable,
)


def _to_onnx(path: Path, bundle: Bundle, allow_files: bool) -> None:
    extras.require("onnx", "to_onnx")
    from graphflow._src.interop.onnx.file import write

    with Model(bundle, "numpy", "cpu", allow_files) as model:
        write(model, path, None, {}, strict=True)


def _to_tensorflow(path: Path, bundle: Bundle, allow_files: bool) -> None:
    from graphflow._src.interop.tensorflow.writing.models import to_frozen_graph, to_saved_model

    with Model(bundle, "numpy", "cpu", allow_files) as model:
        (to_frozen_graph if path.suffix else to_saved_model)(model, path)


# How to write each kind of file, by its suffix.
WRITERS: dict[str, Callable[[Path, Bundle, bool], None]] = {
    ".gf": lambda path, bundle, _: codec.write(path, bundle),
    ".onnx": _to_onnx,
    **dict.fromkeys((".pb", ".pbtxt", ""), _to_tensorflow),
}
_WITHOUT_TARGETS = (".onnx", ".pb", ".pbtxt")
_SUFFIXES = f"{' or '.join(filter(None, WRITERS))}, or no suffix for a SavedModel"

_NAMED = "[NAME=]TENSOR"


def _named(options: list[str] | None) -> dict[str, str]:
    named: dict[str, str] = {}
    for option in options or ():
        name, _, tensor = option.rpartition("=")
        name = name or tensor.removesuffix(":0")
        if named.setdefault(name, tensor) != tensor:
            raise UsageError(f"The name {name} is given to both {named[name]} and {tensor}")
    return named


def _shape(option: str) -> tuple[str, Shape]:
    name, _, text = option.rpartition("=")
    sizes = [size.strip() for size in text.strip("[]()").split(",") if size.strip()]
    if not (name and all(re.fullmatch(r"[0-9]{1,18}|\?|-1|None", size) for size in sizes)):
        raise UsageError(f"--shape takes a name and sizes, such as x=?,28,28, not {option!r}")
    return name, tuple(int(size) if size.isdigit() else None for size in sizes)


def _edited(bundle: Bundle, shapes: list[str], values: list[str], thaw: bool) -> Bundle:
    if shapes:
        bundle = with_shapes(bundle, dict(map(_shape, shapes)))
    if values:
        program = Program(bundle.nodes)
        types = {name: program.type_of(ref) for name, ref in bundle.signature.inputs.items()}
        bundle = with_values(bundle, read_inputs(values, types))
    if thaw:
        frozen, bundle = bundle, thawed(bundle)
        note(f"Thawed {len(bundle.variables) - len(frozen.variables)} weights.")
    return bundle


def _require_complete(source: Path, bundle: Bundle, keeps_branches: bool) -> None:
    """A .gf file can keep a branch that will not run, such as a frozen graph's for training."""
    if not (bundle.signature.outputs or bundle.signature.targets):
        raise UsageError(f"No outputs were found in {source}. Name them with --output.")
    nodes = list(Program(bundle.nodes).walk())
    needed = unavoidable(bundle.nodes, range(len(bundle.nodes))) if keeps_branches else nodes
    if listed := describe_unsupported(needed):
        raise UnimplementedError.because(
            f"{source} has ops that cannot be imported. Leave them out with --input or --output:"
            + listed
        )
    if lacking := ", ".join(sorted({op for op, _ in unsupported_among(nodes)})):
        note(f"A branch has ops that cannot be imported, so a run must not take it: {lacking}")
    unset = sorted({x.attrs["shared_name"] for x in nodes if x.op == VARIABLE} - {*bundle.values})
    if unset:
        names = ", ".join(unset[:5]) + (" and others" if len(unset) > 5 else "")
        raise UsageError(f"There are no values for {names}. Give them with --checkpoint.")


class _Chosen(TypedDict):
    inputs: dict[str, str]
    outputs: dict[str, str]
    targets: dict[str, str]
    checkpoint: str | None
    signature: str | None
    tags: tuple[str, ...]


def _is_imported(source: Path) -> bool:
    return is_tensorflows(str(source)) or source.suffix == ".meta"


def _read(source: Path, allow_files: bool, allow_code: bool, **chosen: Unpack[_Chosen]) -> Bundle:
    if _is_imported(source):
        from graphflow._src.interop.tensorflow.importing.models import Choices

        bundle = import_model(str(source), Choices(allow_files=allow_files, **chosen), allow_code)
        if chosen["checkpoint"] and not bundle.values:
            _require_complete(source, bundle, keeps_branches=True)
            raise UsageError(f"The outputs of {source} use no variable for --checkpoint to set")
        return bundle
    bundle = read_bundle(source)
    if any(chosen.values()):
        raise UsageError(f"{source} is a .gf file, which has its own signature and weights")
    return bundle


def convert(
    source: ModelPath,
    destination: Annotated[Path, typer.Argument(metavar="OUT", help=_SUFFIXES)],
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", "-i", metavar=_NAMED, help="A tensor to be fed. Default: found."),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--output", "-o", metavar=_NAMED, help="A tensor to give. Default: found."),
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(
            "--target", metavar="[NAME=]OP", help="An op to keep, such as a training step."
        ),
    ] = None,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="The weights, or a folder of checkpoints.")
    ] = None,
    signature: Annotated[
        str | None, typer.Option(help="Of a SavedModel. Default: serving_default, or else all.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", help="Of a SavedModel with several graphs.")
    ] = None,
    shapes: Annotated[
        list[str] | None,
        typer.Option("--shape", metavar="NAME=SIZES", help="Settle a shape, as in x=?,28,28."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--fix", metavar="NAME=VALUE", help="Make an input a constant."),
    ] = None,
    thaw: Thaw = False,
    allow_files: AllowFiles = False,
    allow_code: AllowCode = False,
    as_json: AsJson = False,
) -> None:
    """Write a model in another format. It may be a GraphDef, a checkpoint or a SavedModel.

    Example: graphtool convert frozen.pb model.gf --output probabilities=Softmax
    """
    write = WRITERS.get(destination.suffix.lower())
    if write is None:
        raise UsageError(f"The name {destination} must end in {_SUFFIXES}")
    bundle = _read(
        source,
        allow_files,
        allow_code,
        inputs=_named(inputs),
        outputs=_named(outputs),
        targets=_named(targets),
        checkpoint=checkpoint,
        signature=signature,
        tags=tuple(tags or ()),
    )
    bundle = _edited(bundle, shapes or [], values or [], thaw)
    if _is_imported(source):
        _require_complete(source, bundle, destination.suffix.lower() == ".gf")
    program, ends = Program(bundle.nodes), bundle.signature
    written_targets = [*ends.targets]
    if written_targets and destination.suffix.lower() in _WITHOUT_TARGETS:
        if targets or not ends.outputs:
            raise UsageError(f"A {destination.suffix} file holds outputs only, and no target")
        note(f"Left out, as a {destination.suffix} file holds no target: {', '.join(ends.targets)}")
        written_targets = []
    write(destination, bundle, allow_files)
    typed = {
        kind: {name: str(program.type_of(ref)) for name, ref in refs.items()}
        for kind, refs in (("inputs", ends.inputs), ("outputs", ends.outputs))
    }
    if as_json:
        print_json({"path": str(destination), **typed, "targets": written_targets})
        return
    print(printable(f"Wrote {destination}"))
    rows = [(kind[:-1], *item) for kind, named in typed.items() for item in named.items()]
    print_table([*rows, *(("target", name, "") for name in written_targets)], "  ")
