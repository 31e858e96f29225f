"""The functions that a GraphDef's nodes call, and whether TensorFlow has all their ops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from graphflow_format.errors import UnimplementedError
from graphflow_format.tensorflow import messages

# Before the type of an op that has no form in TensorFlow.
FORMLESS = "Graphflow"


def functions_of(
    graph_def: messages.GraphDef, node_defs: Iterable[messages.NodeDef]
) -> Iterator[messages.FunctionDef]:
    """The functions that some nodes call, and those that they call in turn."""
    pending = [x for x in node_defs if any(attr.func.name for attr in x.attr.values())]
    library = graph_def.library.function if pending else ()
    unseen = {function.signature.name: function for function in library}
    while pending:
        for attr in pending.pop().attr.values():
            if function := unseen.pop(attr.func.name, None):
                pending += function.node_def
                yield function


def formless(
    graph_def: messages.GraphDef, node_defs: Iterable[messages.NodeDef]
) -> list[messages.NodeDef]:
    """Those of some nodes, and of their functions' nodes, that TensorFlow has no op for."""
    outer = list(node_defs)
    inner = [x for function in functions_of(graph_def, outer) for x in function.node_def]
    return [x for x in (*outer, *inner) if x.op.startswith(FORMLESS)]


def require_forms(graph_def: messages.GraphDef) -> None:
    names: dict[str, list[str]] = {}
    for node_def in formless(graph_def, graph_def.node):
        names.setdefault(node_def.op.removeprefix(FORMLESS), []).append(node_def.name)
    if names:
        listed = "".join(f"\n  {op}: {', '.join(found)}" for op, found in names.items())
        raise UnimplementedError.because(f"These ops cannot be written for TensorFlow:{listed}")


def only(graph_def: messages.GraphDef, node_defs: Sequence[messages.NodeDef]) -> messages.GraphDef:
    """A GraphDef of some of its nodes, and of the functions that they call."""
    library = {"function": list(functions_of(graph_def, node_defs))}
    return type(graph_def)(node=node_defs, library=library, versions=graph_def.versions)
