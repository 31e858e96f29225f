"""The functions that a GraphDef's nodes call, and whether TensorFlow has all their ops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from graphflow_format.errors import UnimplementedError
from graphflow_format.tensorflow import messages

# An op with no form in TensorFlow is written as a PyFunc, whose token is this and the op's type.
STAND_IN = "graphflow:"


def _called(node_def: messages.NodeDef) -> list[str]:
    attrs = node_def.attr.values()
    return [f.name for attr in attrs for f in (attr.func, *attr.list.func) if f.name]


def functions_of(
    graph_def: messages.GraphDef, node_defs: Iterable[messages.NodeDef]
) -> Iterator[messages.FunctionDef]:
    """The functions that some nodes call, and those that they call in turn."""
    pending = [name for x in node_defs for name in _called(x)]
    library = graph_def.library.function if pending else ()
    unseen = {function.signature.name: function for function in library}
    while pending:
        if function := unseen.pop(pending.pop(), None):
            pending += [name for x in function.node_def for name in _called(x)]
            yield function


def stand_ins(
    graph_def: messages.GraphDef, node_defs: Iterable[messages.NodeDef]
) -> list[tuple[str, messages.NodeDef]]:
    """Those among some nodes and their functions' nodes, each with the op that it stands for."""
    outer = list(node_defs)
    inner = [x for function in functions_of(graph_def, outer) for x in function.node_def]
    calls = ((x.attr["token"].s.decode(), x) for x in (*outer, *inner) if x.op == "PyFunc")
    return [(token.removeprefix(STAND_IN), x) for token, x in calls if token.startswith(STAND_IN)]


def _is_fed_past(op: str) -> bool:
    """Python's code is in no file of TensorFlow's either, and a pipeline is fed at its iterator."""
    return op in ("PyFunc", "PyFuncStateless") or op.endswith("Dataset")


def describe_formless(graph_def: messages.GraphDef) -> str:
    """What there is to say of the ops that TensorFlow has no form for, if there are any."""
    names: dict[str, list[str]] = {}
    for op, node_def in stand_ins(graph_def, graph_def.node):
        if not _is_fed_past(op):
            names.setdefault(op, []).append(node_def.name)
    listed = "".join(f"\n  {op}: {', '.join(found)}" for op, found in names.items())
    return listed and f"These ops cannot be written for TensorFlow:{listed}"


def require_forms(graph_def: messages.GraphDef) -> None:
    if problem := describe_formless(graph_def):
        raise UnimplementedError.because(problem)


def only(graph_def: messages.GraphDef, node_defs: Sequence[messages.NodeDef]) -> messages.GraphDef:
    """A GraphDef of some of its nodes, and of the functions that they call."""
    library = {"function": list(functions_of(graph_def, node_defs))}
    return type(graph_def)(node=node_defs, library=library, versions=graph_def.versions)
