"""Runs a segment term by term."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from graphflow_backends.eager.aliasing import Aliasing, is_scatter
from graphflow_backends.plugin import Cell, CheckFailed, Executable, Segment
from graphflow_format.dtypes import Array
from graphflow_format.terms import Term

if TYPE_CHECKING:
    from graphflow_backends.eager.base import EagerPlugin


def interpret(plugin: EagerPlugin, segment: Segment) -> Executable:
    aliasing = Aliasing(segment)

    def compute(term: Term, operands: list[Any], cells: Sequence[Cell]) -> Any:
        if is_scatter(term):
            state = cells[aliasing.in_place[term]].value if term in aliasing.in_place else None
            out = state if state is operands[0] else plugin.copy(operands[0], term)
            plugin.kernel(term)(out, *operands[1:])
            return out
        if writer := plugin.writer(term):
            out = plugin.empty(term.shape, term.dtype)
            writer(*operands, out)
            return out
        result = plugin.kernel(term)(*operands)
        if term.op == "check" and result is not None:
            raise CheckFailed(term, int(result))
        return result

    def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        values: dict[Term, Any] = {}
        for term in segment.terms:
            if term.op == "constant":
                values[term] = plugin.borrow(term.attrs["value"])
            elif term.op == "input":
                values[term] = plugin.borrow(inputs[term.attrs["index"]])
            elif term.op == "state":
                values[term] = cells[term.attrs["index"]].value
            else:
                values[term] = compute(term, [values[x] for x in term.inputs], cells)
            for expired in aliasing.expiring.get(term, ()):
                del values[expired]
        outputs = [
            (plugin.release if position in aliasing.fresh_outputs else plugin.to_host)(values[term])
            for position, term in enumerate(segment.outputs)
        ]
        changed = {
            cells[index]: plugin.copy(values[term], term)
            for index, term in segment.writes.items()
            if values[term] is not cells[index].value
        }
        for cell, value in changed.items():
            cell.value = value
        return outputs

    return run
