"""graphtool inspect"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.models.reading import read_bundle
from graphflow_format.flops import Flops, count_flops
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Bundle, Program, Ref
from graphflow_format.ir.shapes import Shape
from graphtool.terminal import AsJson, ModelPath, print_json, print_table


class _Tensor(NamedTuple):
    dtype: str
    shape: Shape
    tensor: str


class _Variable(NamedTuple):
    dtype: str
    shape: Shape
    trainable: bool


def _tensors(bundle: Bundle, program: Program, refs: Mapping[str, Ref]) -> dict[str, _Tensor]:
    tensors = {}
    for name, ref in refs.items():
        kind = program.type_of(ref)
        tensors[name] = _Tensor(
            kind.dtype.name, kind.shape, f"{bundle.nodes[ref[0]].name}:{ref[1]}"
        )
    return tensors


def _variables(bundle: Bundle) -> dict[str, _Variable]:
    variables = {}
    for info in bundle.variables:
        node = bundle.nodes[info.node]
        value = bundle.values.get(node.attrs["shared_name"])
        shape = node.types[0].shape if value is None else value.shape
        variables[node.name] = _Variable(node.types[0].dtype.name, shape, info.trainable)
    return variables


def _as_dicts(records: Mapping[str, _Tensor | _Variable | Flops]) -> dict[str, object]:
    return {name: record._asdict() for name, record in records.items()}


def _type(x: _Tensor | _Variable) -> str:
    return x.dtype + shapes.describe(x.shape)


def _print_section(title: str, rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        print(title)
        print_table(rows, "  ")


def inspect(path: ModelPath, as_json: AsJson = False) -> None:
    """Show a model's signature, variables, ops and FLOPs, without reading its weights.

    Example: graphtool inspect model.gf
    """
    bundle = read_bundle(path, skim=True)
    program = Program(bundle.nodes)
    inputs = _tensors(bundle, program, bundle.signature.inputs)
    outputs = _tensors(bundle, program, bundle.signature.outputs)
    targets = {name: bundle.nodes[i].name for name, i in bundle.signature.targets.items()}
    variables = _variables(bundle)
    parameters = sum(shapes.size(x.shape) or 0 for x in variables.values() if x.trainable)
    ops = dict(Counter(node.op for node in program.walk()).most_common())
    flops = count_flops(bundle)
    if as_json:
        print_json(
            {
                "inputs": _as_dicts(inputs),
                "outputs": _as_dicts(outputs),
                "targets": targets,
                "variables": _as_dicts(variables),
                "parameters": parameters,
                "ops": ops,
                "flops": _as_dicts(flops),
            }
        )
        return
    _print_section("Inputs", ((name, _type(x), x.tensor) for name, x in inputs.items()))
    _print_section("Outputs", ((name, _type(x), x.tensor) for name, x in outputs.items()))
    _print_section("Targets", targets.items())
    _print_section(
        f"Variables ({parameters:,} trainable parameters)",
        ((name, _type(x), "trainable" if x.trainable else "") for name, x in variables.items()),
    )
    _print_section(f"Ops ({sum(ops.values()):,})", ops.items())
    _print_section(
        "FLOPs for one example, in matrix products and convolutions",
        ((name, x) for name, x in flops.items() if x != Flops(0)),
    )
