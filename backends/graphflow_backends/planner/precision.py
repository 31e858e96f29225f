"""precision="bfloat16": lets a segment's float32 products round their factors."""

from __future__ import annotations

from collections.abc import Container

from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import Segment
from graphflow_format.dtypes import float32
from graphflow_format.primitives import IN_BFLOAT16
from graphflow_format.terms import PRIMITIVES, Term


def in_bfloat16(segment: Segment, fused: Container[str]) -> Segment:
    builder = TermBuilder(fused)
    new: dict[Term, Term] = {}
    for term in dict.fromkeys([*segment.inputs, *segment.terms]):
        builder.source = term.source
        if term.op == "constant":
            new[term] = builder.constant(term.attrs["value"])
        elif term.op not in PRIMITIVES:
            new[term] = builder.leaf(term.op, term.dtype, term.shape, **term.attrs)
        else:
            primitive = PRIMITIVES[term.op]
            if term.dtype is float32:
                primitive = IN_BFLOAT16.get(primitive, primitive)
            new[term] = builder.emit(primitive, [new[x] for x in term.inputs], term.attrs)
    return builder.finish(
        [new[x] for x in segment.inputs],
        [new[y] for y in segment.outputs],
        {index: new[term] for index, term in segment.writes.items()},
        segment.state,
    )
