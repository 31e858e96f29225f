"""Computes only the part of a value that is used, by moving slices back past what makes it.

A classifier reads one token of a transformer's last layer. A convolution of one cell with a stride
of two, as in ResNet, reads a quarter of the pixels of the block before it.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import Segment
from graphflow_backends.strides import contiguous_strides, merged
from graphflow_backends.work import multiplications
from graphflow_format.ir import primitives as p
from graphflow_format.ir.terms import PRIMITIVES, Sizes, Term

Spans = tuple[range, ...]
# Recording a segment again takes longer than fewer multiplications do in many runs.
_FEWEST_SAVED = 1 << 20


class _Demand(NamedTuple):
    """For some part of a term: the part of each operand, and the attributes that change."""

    operands: Sequence[Spans]
    attrs: Mapping[str, object] = {}


def _whole(shape: Sizes) -> Spans:
    return tuple(map(range, shape))


def _sizes(spans: Spans) -> Sizes:
    return tuple(map(len, spans))


def _within(outer: Sequence[range], inner: Spans) -> Spans:
    return tuple(a[b.start : b.stop : b.step] for a, b in zip(outer, inner, strict=True))


def _unspread(x: Term, spans: Spans) -> Spans:
    aligned = zip(x.shape, spans[len(spans) - x.rank :], strict=True)
    return tuple(range(1) if size == 1 else span for size, span in aligned)


def _elementwise(term: Term, spans: Spans) -> _Demand:
    return _Demand([_unspread(x, spans) for x in term.inputs])


def _broadcast(term: Term, spans: Spans) -> _Demand:
    return _Demand([_unspread(term.inputs[0], spans)], {"shape": _sizes(spans)})


def _slice(term: Term, spans: Spans) -> _Demand:
    return _Demand([_within(term.attrs["spans"], spans)], {"spans": _whole(_sizes(spans))})


def _transpose(term: Term, spans: Spans) -> _Demand:
    return _Demand([tuple(spans[term.attrs["order"].index(axis)] for axis in range(term.rank))])


def _reshape(term: Term, spans: Spans) -> _Demand | None:
    """The part is runs of evenly spaced elements. Each axis of the operand may hold one run."""
    strides, shape = contiguous_strides(term.shape), term.inputs[0].shape
    offset = sum(span.start * stride for span, stride in zip(spans, strides, strict=True))
    steps = tuple(span.step * stride for span, stride in zip(spans, strides, strict=True))
    runs, found = merged(_sizes(spans), [steps]), []
    for size, unit in zip(shape[::-1], contiguous_strides(shape)[::-1], strict=True):
        start, count, step = offset // unit % size, 1, unit
        if runs and runs[-1][1][0] < size * unit:
            count, (step,) = runs.pop()
        if step % unit:
            return None
        span = range(start, size, step // unit)[:count]
        if len(span) < count:  # the run goes on along the axes before
            if len(span) * span.step != size or count % len(span):
                return None
            runs.append((count // len(span), (size * unit,)))
        found.append(span)
    return None if runs else _Demand([tuple(found[::-1])], {"shape": _sizes(spans)})


def _reduction(term: Term, spans: Spans) -> _Demand:
    kept, axes = iter(spans), enumerate(term.inputs[0].shape)
    return _Demand([tuple(range(n) if at in term.attrs["axes"] else next(kept) for at, n in axes)])


def _by_row(term: Term, spans: Spans) -> _Demand | None:
    return _Demand([spans]) if len(spans[-1]) == term.shape[-1] else None


def _dot(term: Term, spans: Spans) -> _Demand:
    (*batch, rows, columns), depth = spans, range(term.inputs[0].shape[-1])
    return _Demand([(*batch, rows, depth), (*batch, depth, columns)])


def _conv(term: Term, spans: Spans) -> _Demand | None:
    (image, weights), (batch, *places, outputs) = term.inputs, spans
    (_, *sizes, channels), strides = _whole(image.shape), term.attrs["strides"]
    if len(outputs) < term.shape[-1]:
        return None
    if max(weights.shape[:-2]) == 1 and not any(map(any, term.attrs["padding"])):
        read = [size[::stride] for size, stride in zip(sizes, strides, strict=True)]
        sizes, strides = list(_within(read, tuple(places))), (1,) * len(sizes)
    elif all(x == range(0, n, x.step) for x, n in zip(places, term.shape[1:], strict=False)):
        strides = tuple(x.step * stride for x, stride in zip(places, strides, strict=True))
    else:
        return None
    operands = (batch, *sizes, channels), _whole(weights.shape)
    return _Demand(operands, {"shape": _sizes(spans), "strides": strides})


_RULES: dict[str, Callable[[Term, Spans], _Demand | None]] = {
    **{name: _elementwise for name, x in PRIMITIVES.items() if x.elementwise or x is p.add_all},
    **dict.fromkeys(p.REDUCTIONS, _reduction),
    **dict.fromkeys(["softmax", "log_softmax"], _by_row),
    "broadcast": _broadcast,
    "slice": _slice,
    "transpose": _transpose,
    "reshape": _reshape,
    "dot": _dot,
    "conv": _conv,
}


def _demands(segment: Segment) -> dict[Term, tuple[Spans, _Demand]]:
    """The terms that can do with less than all of their operands, and the part that each gives."""
    # None stands for all of a term, which is also what two uses of different parts take.
    used: dict[Term, Spans | None] = dict.fromkeys([*segment.outputs, *segment.writes.values()])
    demands = {}
    for term in reversed(segment.terms):
        spans = used.get(term) or (_whole(term.shape) if term.op in ("slice", "conv") else None)
        if spans and term.op in _RULES and (demand := _RULES[term.op](term, spans)):
            demands[term] = spans, demand
            for x, part in zip(term.inputs, demand.operands, strict=True):
                is_less = used.get(x, part) == part != _whole(x.shape)
                used[x] = part if is_less else None
        else:
            used.update(dict.fromkeys(term.inputs))
    return demands


def _saved(term: Term, spans: Spans) -> float:
    return multiplications(term) * (1 - math.prod(_sizes(spans)) / term.size)


def only_what_is_used(segment: Segment, fused: Container[str]) -> Segment:
    demands = _demands(segment)
    products = (_saved(x, spans) for x, (spans, _) in demands.items() if x.op in p.PRODUCTS)
    if sum(products) < _FEWEST_SAVED:
        return segment
    builder, new = TermBuilder(fused), dict[Term, Term]()

    def part_of(x: Term, spans: Spans) -> Term:
        return new[x] if new[x].shape == _sizes(spans) else p.slice(new[x], spans=spans)

    for term in dict.fromkeys([*segment.inputs, *segment.terms]):
        if term in demands:
            _, (parts, attrs) = demands[term]
            smaller = dataclasses.replace(term, attrs={**term.attrs, **attrs})
            new[term] = builder.again(smaller, list(map(part_of, term.inputs, parts)))
        else:
            new[term] = builder.again(term, [new[x] for x in term.inputs])
    return builder.finish_like(segment, new)
