"""tf.save"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from graphflow._src.core.graph import Graph
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation
from graphflow._src.core.typing import GraphElement
from graphflow._src.saving.bundles import collections_in, needed_by, to_bundle
from graphflow_backends.blame import blame
from graphflow_format import codec
from graphflow_format.errors import FailedPreconditionError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Bundle, Node, Program, Signature
from graphflow_format.ops import SCHEMAS, Effect, Kind
from graphflow_format.system import atomic
from graphflow_format.system.atomic import StrPath
from graphflow_format.system.garbage import collector_paused

_FEEDABLE_AS_THEY_ARE = ("Placeholder", "PlaceholderWithDefault", VARIABLE)


def _resolve(graph: Graph, part: str, given: Mapping[str, GraphElement] | None) -> dict[str, Any]:
    if not isinstance(given or {}, Mapping) or not all(
        isinstance(name, str) for name in given or ()
    ):
        raise TypeError(f"{part} must be a dict whose keys are names, not {given!r}")
    return {
        name: graph.as_graph_element(x, allow_operation=part == "targets")
        for name, x in (given or {}).items()
    }


@collector_paused()
def save(
    path: StrPath,
    sess: Session,
    inputs: Mapping[str, GraphElement] | None = None,
    outputs: Mapping[str, GraphElement] | None = None,
    targets: Mapping[str, GraphElement] | None = None,
) -> None:
    """Write all that `outputs` and `targets` need, with its variables' values, to a `.gf` file."""
    if not isinstance(sess, Session):
        raise TypeError(f"tf.save takes a path and then a Session, not {sess!r}")
    if sess.runtime.closed:
        raise RuntimeError("Attempted to use a closed Session.")
    graph = sess.graph
    signature = Signature(
        {name: x.address for name, x in _resolve(graph, "inputs", inputs).items()},
        {name: x.address for name, x in _resolve(graph, "outputs", outputs).items()},
        {
            name: (x if isinstance(x, Operation) else x.op).index
            for name, x in _resolve(graph, "targets", targets).items()
        },
    )
    if not (signature.outputs or signature.targets):
        raise ValueError("There is nothing to save: name some outputs or targets")

    fed = set(signature.inputs.values())
    cut = {ref for ref in fed if graph.nodes[ref[0]].op not in _FEEDABLE_AS_THEY_ARE}
    roots = [ref[0] for ref in {*fed, *signature.outputs.values()} - cut]
    kept = needed_by(graph, [*roots, *signature.targets.values()], cut)
    unnamed = [i for i in sorted(kept) if graph.nodes[i].op == "Placeholder" and (i, 0) not in fed]
    if unnamed:
        names = ", ".join(graph.nodes[index].name for index in unnamed)
        raise ValueError(
            f"The saved graph needs placeholders that are not among its inputs: {names}"
        )

    bundle = to_bundle(graph, kept, signature, cut, collections_in(graph))
    for node in Program(bundle.nodes).walk():
        if Kind.PYTHON in SCHEMAS[node.op].attrs.values():
            raise ValueError(f"Op '{node.name}' ({node.op}) calls Python, which a file cannot hold")
    # An op without a seed gets a new stream in each session, so its place is not worth keeping.
    stateful = {
        node.name: node
        for node in Program(bundle.nodes).walk()
        if node.op == VARIABLE
        or (
            Effect.RANDOM in SCHEMAS[node.op].effects
            and (node.attrs["seed"] or node.attrs["seed2"])
        )
    }
    nodes = [*stateful.values()]
    with (
        atomic.exclusive(os.path.dirname(os.path.realpath(path))),
        atomic.replacing(path) as file,
        sess.runtime.store.viewing(nodes) as state,
    ):
        file.writelines(codec.encode(_with_state(bundle, nodes, state)))


def _with_state(bundle: Bundle, nodes: list[Node], state: list[Array | None]) -> Bundle:
    values, streams = {}, {}
    for node, value in zip(nodes, state, strict=True):
        if value is None:
            raise blame(
                FailedPreconditionError, node, f"Cannot save uninitialized variable {node.name}"
            )
        if node.op == VARIABLE:
            values[node.attrs["shared_name"]] = value
        else:
            streams[node.name] = int(value[0])
    return dataclasses.replace(bundle, values=values, streams=streams)
