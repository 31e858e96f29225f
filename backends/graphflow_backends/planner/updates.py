"""Parts a training step into what follows the shapes of its inputs, and the updates that do not."""

from __future__ import annotations

from typing import NamedTuple

from graphflow_backends.planner.cut import extract
from graphflow_format.ir import shapes
from graphflow_format.ir.program import VARIABLE, Program, Ref
from graphflow_format.ops.traits import ASSIGNMENTS, DENSE_UPDATES

# An optimizer's ops. On shapes that have worked before they cannot fail, so a run that fails
# still writes nothing.
_SURE = {*DENSE_UPDATES, *ASSIGNMENTS, "ReadVariable", "Identity", "Mul"}


class Parts(NamedTuple):
    """Slots number the stage's inputs, then the outputs of `head`, then those of `tail`."""

    head: Program
    tail: Program
    tail_slots: list[int]
    results: list[int]


def part_updates(stage: Program) -> Parts | None:
    """The tail is the dense updates, and all that must come after them."""
    nodes = stage.nodes
    head: list[int] = []
    tail: list[int] = []
    late: set[int] = set()  # the tail, and its variables
    for index, node in enumerate(nodes):
        sources = {source for source, _ in node.inputs}
        if node.op in DENSE_UPDATES or sources & late:
            tail.append(index)
            late |= {index, *(source for source in sources if nodes[source].op == VARIABLE)}
        elif node.op not in ("Placeholder", "Const", VARIABLE):
            head.append(index)
    if not (head and tail and all(nodes[index].op in _SURE for index in tail)):
        return None

    early = set(head)
    used = dict.fromkeys(ref for index in tail for ref in nodes[index].inputs)
    taken = [ref for ref in used if ref[0] in early or ref in stage.inputs]
    if not all(shapes.is_known(stage.type_of(ref).shape) for ref in taken):
        return None
    first: list[Ref] = [x for x in dict.fromkeys([*stage.outputs, *taken]) if x[0] in early]
    second = [ref for ref in stage.outputs if ref[0] in late]
    slots = {ref: slot for slot, ref in enumerate([*stage.inputs, *first, *second])}
    return Parts(
        extract(stage, head, list(stage.inputs), first),
        extract(stage, tail, taken, second),
        [slots[ref] for ref in taken],
        [slots[ref] for ref in stage.outputs],
    )
