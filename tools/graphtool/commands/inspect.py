"""graphtool inspect"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from graphflow._src.models.reading import read_bundle
from graphflow_format.flops import Flops, count_flops
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Bundle, Program, Ref
from graphtool.terminal import AsJson, ModelPath, print_json, print_table


def _facts(bundle: Bundle) -> dict[str, Any]:
    program = Program(bundle.nodes)

    def tensors(refs: Mapping[str, Ref]) -> dict[str, Any]:
        return {
            name: {
                "dtype": program.type_of(ref).dtype.name,
                "shape": program.type_of(ref).shape,
                "tensor": f"{bundle.nodes[ref[0]].name}:{ref[1]}",
            }
            for name, ref in refs.items()
        }

    variables: dict[str, Any] = {}
    for info in bundle.variables:
        node = bundle.nodes[info.node]
        value = bundle.values.get(node.attrs["shared_name"])
        shape = node.types[0].shape if value is None else value.shape
        variables[node.name] = {
            "dtype": node.types[0].dtype.name,
            "shape": shape,
            "trainable": info.trainable,
        }
    return {
        "inputs": tensors(bundle.signature.inputs),
        "outputs": tensors(bundle.signature.outputs),
        "targets": {name: bundle.nodes[i].name for name, i in bundle.signature.targets.items()},
        "variables": variables,
        "parameters": sum(
            shapes.size(v["shape"]) or 0 for v in variables.values() if v["trainable"]
        ),
        "ops": dict(Counter(node.op for node in program.walk()).most_common()),
        "flops": {name: x._asdict() for name, x in count_flops(bundle).items()},
    }


def inspect(path: ModelPath, as_json: AsJson = False) -> None:
    """Show a model's signature, variables, ops and FLOPs, without reading its weights.

    Example: graphtool inspect model.gf
    """
    facts = _facts(read_bundle(path, skim=True))
    if as_json:
        print_json(facts)
        return

    def typed(part: str) -> list[tuple[str, str, str]]:
        return [
            (
                name,
                x["dtype"] + shapes.describe(x["shape"]),
                x.get("tensor") or "trainable" * x["trainable"],
            )
            for name, x in facts[part].items()
        ]

    sections: dict[str, list[Any]] = {
        "Inputs": typed("inputs"),
        "Outputs": typed("outputs"),
        "Targets": list(facts["targets"].items()),
        f"Variables ({facts['parameters']:,} trainable parameters)": typed("variables"),
        f"Ops ({sum(facts['ops'].values()):,})": list(facts["ops"].items()),
        "FLOPs for one example, in matrix products and convolutions": [
            (name, Flops(**x)) for name, x in facts["flops"].items() if Flops(**x) != Flops(0)
        ],
    }
    for title, rows in sections.items():
        if rows:
            print(title)
            print_table(rows, "  ")
