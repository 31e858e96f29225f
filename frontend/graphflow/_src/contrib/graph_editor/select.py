"""Finding ops and tensors: by name, and by walking along edges."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, Union

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.tensor import Operand, Operation, Tensor

_T = TypeVar("_T")
Pattern = str | re.Pattern[str]
# An op, a graph, a view, or any number of ops. A tensor stands for its op, or for its users.
Ops = Union[Graph, Operand, Operation, Pattern, "SubGraphView", Iterable[Operand | Operation]]


def listed(items: Any) -> list[Any]:
    if isinstance(items, Graph):
        return items.get_operations()
    if isinstance(items, (Operand, Operation, str, re.Pattern)):
        return [items]
    return list(getattr(items, "ops", items))


def _unique(items: Iterable[_T]) -> list[_T]:
    return list(dict.fromkeys(items))


def make_list_of_op(ops: Ops) -> list[Operation]:
    """The ops, as a list."""
    return [x for x in listed(ops) if isinstance(x, Operation)]


def get_generating_ops(ts: object) -> list[Operation]:
    """The op of each tensor."""
    return [x.op for x in listed(ts)]


def get_consuming_ops(ts: object) -> list[Operation]:
    """The ops that take any of the tensors."""
    return _unique(op for x in listed(ts) for op in x.consumers())


def get_tensors(graph: Graph) -> list[Tensor]:
    """All the tensors of a graph."""
    return [y for op in graph.operations for y in op.outputs]


def filter_ops(
    ops: Ops, positive_filter: Callable[[Operation], object] | Literal[True]
) -> list[Operation]:
    """The ops that the filter accepts."""
    return [op for op in listed(ops) if positive_filter is True or positive_filter(op)]


def filter_ts(
    ops: Ops, positive_filter: Callable[[Tensor], object] | Literal[True]
) -> list[Tensor]:
    """The inputs and outputs of some ops that the filter accepts."""
    tensors = _unique(x for op in listed(ops) for x in (*op.inputs, *op.outputs))
    return [x for x in tensors if positive_filter is True or positive_filter(x)]


def filter_ops_from_regex(ops: Ops, regex: Pattern) -> list[Operation]:
    """The ops whose names hold a match."""
    return filter_ops(ops, lambda op: re.search(regex, op.name))


def filter_ts_from_regex(ops: Ops, regex: Pattern) -> list[Tensor]:
    """The inputs and outputs of some ops whose names hold a match."""
    return filter_ts(ops, lambda x: re.search(regex, x.name))


def get_name_scope_ops(ops: Ops, scope: str) -> list[Operation]:
    """The ops in a name scope."""
    return filter_ops_from_regex(ops, f"^{scope.rstrip('/')}(/.*)?$")


def select_ops(*args: Ops, graph: Graph | None = None) -> list[Operation]:
    """The given ops, and those of `graph` whose names match the given patterns."""
    within = graph or get_default_graph()
    found = (
        filter_ops_from_regex(within, x) if isinstance(x, (str, re.Pattern)) else make_list_of_op(x)
        for x in args
    )
    return _unique(op for ops in found for op in ops)


def _walk(
    seeds: list[Operation],
    neighbours: Callable[[Operation], Iterable[Operation]],
    inclusive: bool,
    within_ops: Ops | None,
    within_ops_fn: Callable[[Operation], object] | None,
) -> list[Operation]:
    allowed = None if within_ops is None else set(listed(within_ops))
    found = _unique(op for op in seeds if allowed is None or op in allowed)
    seen, first = set(found), 0 if inclusive else len(found)
    for op in found:
        for other in neighbours(op):
            is_new = other not in seen and (allowed is None or other in allowed)
            if is_new and (within_ops_fn is None or within_ops_fn(other)):
                seen.add(other)
                found.append(other)
    return found[first:]


def get_backward_walk_ops(
    seed_ops: Ops,
    inclusive: bool = True,
    within_ops: Ops | None = None,
    within_ops_fn: Callable[[Operation], object] | None = None,
    stop_at_ts: Iterable[Tensor] = (),
    control_inputs: bool = False,
) -> list[Operation]:
    """The ops that the seeds depend on, by paths that keep within some ops and tensors."""
    stops = set(listed(stop_at_ts))

    def sources(op: Operation) -> list[Operation]:
        return [x.op for x in op.inputs if x not in stops] + (
            op.control_inputs if control_inputs else []
        )

    seeds = [getattr(x, "op", x) for x in listed(seed_ops)]
    return _walk(seeds, sources, inclusive, within_ops, within_ops_fn)


def get_forward_walk_ops(
    seed_ops: Ops,
    inclusive: bool = True,
    within_ops: Ops | None = None,
    within_ops_fn: Callable[[Operation], object] | None = None,
    stop_at_ts: Iterable[Tensor] = (),
    control_outputs: object = None,
) -> list[Operation]:
    """The ops that depend on the seeds. With `control_outputs`, control edges count too."""
    seeds = [
        op for x in listed(seed_ops) for op in (x.consumers() if isinstance(x, Tensor) else [x])
    ]
    stops = set(listed(stop_at_ts))
    users: dict[Operation, list[Operation]] = {}
    for op in listed(seeds[0].graph if within_ops is None else within_ops) if seeds else ():
        controls = [] if control_outputs is None else op.control_inputs
        for source in [x.op for x in op.inputs if x not in stops] + controls:
            users.setdefault(source, []).append(op)
    return _walk(seeds, lambda op: users.get(op, ()), inclusive, within_ops, within_ops_fn)


def get_walks_intersection_ops(
    forward_seed_ops: Ops,
    backward_seed_ops: Ops,
    forward_inclusive: bool = True,
    backward_inclusive: bool = True,
    within_ops: Ops | None = None,
    within_ops_fn: Callable[[Operation], object] | None = None,
    control_inputs: bool = False,
) -> list[Operation]:
    """The ops on the paths from the first seeds to the second."""
    limits = within_ops, within_ops_fn, ()
    behind = set(
        get_backward_walk_ops(backward_seed_ops, backward_inclusive, *limits, control_inputs)
    )
    ahead = get_forward_walk_ops(
        forward_seed_ops, forward_inclusive, *limits, control_inputs or None
    )
    return [op for op in ahead if op in behind]


class SubGraphView:
    """Some ops, with the tensors that enter them, and those that they give."""

    def __init__(self, inside_ops: Ops = ()) -> None:
        self.ops = _unique(listed(inside_ops))
        self.outputs = [y for op in self.ops for y in op.outputs]
        inside = set(self.outputs)
        self.inputs = _unique(x for op in self.ops for x in op.inputs if x not in inside)


def sgv(*args: Ops, graph: Graph | None = None) -> SubGraphView:
    """A view of the ops that `select_ops` finds."""
    return SubGraphView(select_ops(*args, graph=graph))
