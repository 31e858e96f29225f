"""Runs a segment term by term."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphflow_backends.eager.aliasing import Aliasing
from graphflow_backends.plugin import LEAVES, Cell, CheckFailed, Executable, Segment
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import PRIMITIVES, Term

if TYPE_CHECKING:
    from graphflow_backends.eager.base import EagerPlugin

# From this size on, fresh memory costs more than finding out that some can be used again.
_REUSED_SIZE = 1 << 14


def interpret(plugin: EagerPlugin, segment: Segment) -> Executable:
    aliasing = Aliasing(segment)

    writer_of = functools.cache(plugin.writer)

    def is_own(term: Term) -> bool:
        """Whether a term is the whole of a large contiguous array that this run has made."""
        whole = term.inputs[0] if term.op == "reshape" else term
        return term.size >= _REUSED_SIZE and whole.op not in LEAVES and bool(writer_of(whole))

    def spent_operand(term: Term) -> int | None:
        if term.size >= _REUSED_SIZE and PRIMITIVES[term.op].elementwise:
            for at, x in enumerate(term.inputs):
                alike = (x.shape, x.dtype) == (term.shape, term.dtype)
                if alike and is_own(x) and aliasing.is_last_use(term, x):
                    return at
        return None

    written = Counter(aliasing.root[term] for term in segment.writes.values())

    def kept(value: object, term: Term) -> object:
        alone = written[aliasing.root[term]] == 1
        return value if alone and is_own(term) else plugin.copy(value, term)

    def is_in_place(value: object, index: int, cell: Cell) -> bool:
        scattered = aliasing.is_scattered(index, segment.writes[index])
        return value is cell.value or (scattered and plugin.shares_memory(value, cell.value))

    def compute(term: Term, operands: list[object]) -> object:
        if term.op in SCATTERS:
            out = operands[0] if aliasing.updates(term) else plugin.copy(operands[0], term)
            plugin.kernel(term)(out, *operands[1:])
            return out
        if writer := writer_of(term):
            at = spent_operand(term)
            out = plugin.empty(term.shape, term.dtype) if at is None else operands[at]
            writer(*operands, out)
            return out
        result = plugin.kernel(term)(*operands)
        if term.op == "check" and result is not None:
            raise CheckFailed(term, int(result))
        return result

    def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
        values: dict[Term, object] = {}
        for term in segment.terms:
            if term.op == "constant":
                values[term] = plugin.borrow(term.attrs["value"])
            elif term.op == "input":
                values[term] = plugin.borrow(inputs[term.attrs["index"]])
            elif term.op == "state":
                values[term] = cells[term.attrs["index"]].value
            else:
                values[term] = compute(term, [values[x] for x in term.inputs])
            for expired in aliasing.expiring.get(term, ()):
                del values[expired]
        outputs = [
            (plugin.release if position in aliasing.fresh_outputs else plugin.to_host)(values[term])
            for position, term in enumerate(segment.outputs)
        ]
        changed = {
            cells[index]: kept(values[term], term)
            for index, term in segment.writes.items()
            if not is_in_place(values[term], index, cells[index])
        }
        for cell, value in changed.items():
            cell.value = value
        return outputs

    return run
