"""graphtool inspect"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.interop.tensorflow.importing.ends import unavoidable
from graphflow._src.interop.tensorflow.importing.locations import checkpoint_at
from graphflow._src.models.reading import read_bundle
from graphflow._src.saving.signatures import NamedSignature, signatures_in
from graphflow_format.flops import Flops, count_flops
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Bundle, Program, Ref
from graphflow_format.ir.rewriting import reachable
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops.unsupported import unsupported_among
from graphtool.terminal import (
    AllowCode,
    AsJson,
    ModelPath,
    SignatureKey,
    Tags,
    print_json,
    print_table,
    printable,
)


class _Tensor(NamedTuple):
    dtype: str
    shape: Shape
    tensor: str


class _Variable(NamedTuple):
    dtype: str
    shape: Shape
    trainable: bool


class _Stored(NamedTuple):
    dtype: str
    shape: Shape


class _Signature(NamedTuple):
    method: str
    inputs: dict[str, _Tensor]
    outputs: dict[str, _Tensor]
    unsupported: list[str]  # the types of the ops that keep it from running


class _Unsupported(NamedTuple):
    op: str
    reason: str


def _tensors(program: Program, refs: Mapping[str, Ref]) -> dict[str, _Tensor]:
    tensors = {}
    for name, ref in refs.items():
        kind = program.type_of(ref)
        tensors[name] = _Tensor(
            kind.dtype.name, kind.shape, f"{program.nodes[ref[0]].name}:{ref[1]}"
        )
    return tensors


def _lacking(program: Program, outputs: Iterable[Ref], fed: Collection[Ref]) -> list[str]:
    def sources(index: int) -> list[int]:
        node = program.nodes[index]
        return [*(ref[0] for ref in node.inputs if ref not in fed), *node.controls]

    needed = sorted(reachable((ref[0] for ref in outputs if ref not in fed), sources))
    nodes = unavoidable(program.nodes, needed)
    return sorted({op for op, _ in unsupported_among(nodes)})


def _signatures(program: Program, stated: Iterable[NamedSignature]) -> dict[str, _Signature]:
    places = {node.name: index for index, node in enumerate(program.nodes)}

    def refs(names: Mapping[str, str]) -> dict[str, Ref]:
        parts = {key: name.rpartition(":") for key, name in names.items()}
        return {key: (places[node], int(output)) for key, (node, _, output) in parts.items()}

    found = {}
    for key, method, *sides in stated:
        inputs, outputs = map(refs, sides)
        lacking = _lacking(program, outputs.values(), set(inputs.values()))
        found[key] = _Signature(
            method, _tensors(program, inputs), _tensors(program, outputs), lacking
        )
    return found


def _variables(bundle: Bundle) -> dict[str, _Variable]:
    variables = {}
    for info in bundle.variables:
        node = bundle.nodes[info.node]
        value = bundle.values.get(node.attrs["shared_name"])
        shape = node.types[0].shape if value is None else value.shape
        variables[node.name] = _Variable(node.types[0].dtype.name, shape, info.trainable)
    return variables


def _stored(prefix: str) -> dict[str, _Stored]:
    from graphflow._src.train.checkpoint_reading import NewCheckpointReader

    reader = NewCheckpointReader(prefix)
    return {
        name: _Stored(reader.dtype(name).name, x.shape)
        for name, x in sorted(reader.tensors.items())
    }


def _plain(value: object) -> object:
    """With a dict for each named tuple."""
    if isinstance(value, _Tensor | _Variable | _Stored | _Signature | _Unsupported | Flops):
        value = value._asdict()
    return {key: _plain(x) for key, x in value.items()} if isinstance(value, dict) else value


def _type(x: _Tensor | _Variable | _Stored) -> str:
    return x.dtype + shapes.describe(x.shape)


def _print_section(title: str, rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        print(printable(title))
        print_table(rows, "  ")


def _print_stored(title: str, stored: Mapping[str, _Stored]) -> None:
    count = sum(shapes.size(x.shape) or 0 for x in stored.values())
    _print_section(f"{title} ({count:,} values)", ((name, _type(x)) for name, x in stored.items()))


def _print_signature(key: str, signature: _Signature) -> None:
    lacking = ", ".join(signature.unsupported)
    sides = {"input": signature.inputs, "output": signature.outputs}
    _print_section(
        f"Signature {key} ({signature.method}){lacking and ' will not run, for want of '}{lacking}",
        ((side, name, _type(x), x.tensor) for side in sides for name, x in sides[side].items()),
    )


def _describe(bundle: Bundle, stored: Mapping[str, _Stored], as_json: bool) -> None:
    program = Program(bundle.nodes)
    inputs, outputs = (
        _tensors(program, x) for x in (bundle.signature.inputs, bundle.signature.outputs)
    )
    targets = {name: bundle.nodes[i].name for name, i in bundle.signature.targets.items()}
    signatures, variables = _signatures(program, signatures_in(bundle)), _variables(bundle)
    parameters = sum(shapes.size(x.shape) or 0 for x in variables.values() if x.trainable)
    ops = dict(Counter(node.op for node in program.walk()).most_common())
    kinds = unsupported_among(program.walk())
    unsupported = {name: _Unsupported(*kind) for kind in kinds for name in kinds[kind]}
    flops = count_flops(bundle)
    if as_json:
        facts = {
            "inputs": inputs,
            "outputs": outputs,
            "targets": targets,
            "signatures": signatures,
            "variables": variables,
            "checkpoint": stored,
            "parameters": parameters,
            "ops": ops,
            "unsupported": unsupported,
            "flops": flops,
        }
        print_json(_plain(facts))
        return
    _print_section("Inputs", ((name, _type(x), x.tensor) for name, x in inputs.items()))
    _print_section("Outputs", ((name, _type(x), x.tensor) for name, x in outputs.items()))
    _print_section("Targets", targets.items())
    for key, signature in signatures.items():
        _print_signature(key, signature)
    _print_section(
        f"Variables ({parameters:,} trainable parameters)",
        ((name, _type(x), "trainable" if x.trainable else "") for name, x in variables.items()),
    )
    _print_stored("Also in the checkpoint", {k: x for k, x in stored.items() if k not in variables})
    _print_section(f"Ops ({sum(ops.values()):,})", ops.items())
    _print_section(
        "FLOPs for one example, in matrix products and convolutions",
        ((name, x) for name, x in flops.items() if x != Flops(0)),
    )
    _print_section(
        "Ops that will not run", ((x.op, name, x.reason) for name, x in unsupported.items())
    )


def inspect(
    path: ModelPath,
    signature: SignatureKey = None,
    tags: Tags = None,
    allow_code: AllowCode = False,
    as_json: AsJson = False,
) -> None:
    """Show a model's signatures, variables, ops and FLOPs, and the ops that will not run.

    Example: graphtool inspect model.gf
    """
    checkpoint = checkpoint_at(str(path))
    stored = _stored(checkpoint.prefix) if checkpoint and checkpoint.has_values else {}
    if not stored or (checkpoint and checkpoint.has_graph) or signature or tags:
        bundle = read_bundle(path, True, False, signature, tags or (), allow_code)
        _describe(bundle, stored, as_json)
    elif as_json:
        print_json(_plain({"checkpoint": stored}))
    else:
        _print_stored("A checkpoint with no graph", stored)
