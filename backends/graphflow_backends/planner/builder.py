"""Records primitives, folding, simplifying and merging them as they come."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow_backends.planner import rewrites
from graphflow_backends.plugin import Segment
from graphflow_backends.reference import kernels as reference
from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.ir.terms import PRIMITIVES, Primitive, Sizes, Source, Term

# Larger work on constants is left to the plugin, so that a plan holds no big copies.
_FOLDED_SIZE = 4096


class TermBuilder:
    def __init__(self, fused: Container[str] = ()) -> None:
        self.source: Source | None = None  # what is being expanded
        self._fused = fused
        self._terms: list[Term] = []
        self._merged: dict[Any, Term] = {}
        self._computable: set[Term] = set()  # those that depend on constants alone

    def leaf(self, op: str, dtype: DType, shape: Sizes, **attrs: Any) -> Term:
        return self._add(op, (), attrs, dtype, shape)

    def constant(self, value: Array) -> Term:
        small = value.size <= _FOLDED_SIZE and not value.dtype.hasobject
        key = (value.dtype, value.shape, value.tobytes()) if small else id(value)
        if key not in self._merged:
            term = self.leaf("constant", as_dtype(value.dtype), value.shape, value=value)
            self._merged[key] = term
            self._computable.add(term)
        return self._merged[key]

    def emit(self, primitive: Primitive, inputs: Sequence[Term], attrs: Mapping[str, Any]) -> Term:
        key = (primitive, *inputs, *attrs.items())
        if key not in self._merged:
            self._merged[key] = self._build(primitive, inputs, attrs)
        return self._merged[key]

    def _build(
        self, primitive: Primitive, inputs: Sequence[Term], attrs: Mapping[str, Any]
    ) -> Term:
        dtype, shape = primitive.infer(*inputs, **attrs)
        if 0 in shape:
            return self.constant(np.zeros(shape, dtype.numpy))
        if simpler := rewrites.simplify(primitive, inputs, attrs, dtype, shape):
            return simpler
        if primitive.expansion and primitive.name not in self._fused:
            return primitive.expansion(*inputs, **attrs)
        term = self._add(primitive.name, inputs, attrs, dtype, shape)
        if not self._computable.issuperset(inputs):
            return term
        if term.op == "check":
            self._terms.pop()
            if (value := reference.check(self.evaluate(inputs[0]), **attrs)) is not None:
                raise attrs["error"].because(attrs["message"].format(value))
            return inputs[0]
        self._computable.add(term)
        # A broadcast stays as it is: other rules look through it.
        small = max(math.prod(x.shape) for x in (term, *inputs)) <= _FOLDED_SIZE
        return self.constant(self.evaluate(term)) if small and term.op != "broadcast" else term

    def copy(
        self,
        segment: Segment,
        replaced: Mapping[Term, Term],
        primitive_of: Callable[[Term], Primitive] = lambda term: PRIMITIVES[term.op],
    ) -> dict[Term, Term]:
        """Record another builder's segment, with some terms replaced. Gives each one's copy."""
        new = dict(replaced)
        for term in (x for x in (*segment.inputs, *segment.terms) if x not in new):
            self.source = term.source
            if term.op == "constant":
                new[term] = self.constant(term.attrs["value"])
            elif term.op in PRIMITIVES:
                new[term] = self.emit(primitive_of(term), [new[x] for x in term.inputs], term.attrs)
            else:
                new[term] = self.leaf(term.op, term.dtype, term.shape, **term.attrs)
        return new

    def _add(
        self, op: str, inputs: Sequence[Term], attrs: Mapping[str, Any], dtype: DType, shape: Sizes
    ) -> Term:
        self._terms.append(Term(op, inputs, attrs, dtype, shape, self, self.source))
        return self._terms[-1]

    def evaluate(self, wanted: Term) -> Array:
        """The value of a term that depends on constants alone."""
        values: dict[Term, Array] = {}
        pending = [wanted]
        while pending:
            term = pending.pop()
            if missing := [x for x in term.inputs if x not in values]:
                pending += (term, *missing)
            elif term not in values:
                values[term] = _evaluate(term, [values[x] for x in term.inputs])
        return values[wanted]

    def finish(
        self,
        inputs: list[Term],
        outputs: list[Term],
        writes: dict[int, Term],
        state: Sequence[Sizes | None],
    ) -> Segment:
        """Drop what is not needed, and put the writes last, where they can be made in place."""
        checks = [term for term in self._terms if term.op == "check"]
        urgency = {
            term: rank
            for rank, group in reversed(list(enumerate((checks, outputs, writes.values()))))
            for term in group
        }
        for term in reversed(self._terms):
            if term in urgency:
                for x in term.inputs:
                    urgency[x] = min(urgency[term], urgency.get(x, urgency[term]))
        terms = sorted((term for term in self._terms if term in urgency), key=urgency.__getitem__)
        for scratch in (self._terms, self._merged, self._computable):
            scratch.clear()
        return Segment(terms, inputs, outputs, writes, state)


def _evaluate(term: Term, operands: list[Array]) -> Array:
    if term.op == "constant":
        return np.asarray(term.attrs["value"])
    if term.op not in reference.KERNELS:
        builder, expansion = TermBuilder(), PRIMITIVES[term.op].expansion
        assert expansion is not None
        return builder.evaluate(expansion(*map(builder.constant, operands), **term.attrs))
    if term.op.startswith("scatter_"):
        operands[0] = np.array(operands[0])
    with np.errstate(all="ignore"):
        return np.asarray(reference.KERNELS[term.op](*operands, **term.attrs), term.dtype.numpy)
