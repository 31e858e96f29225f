"""Records primitives, folding, simplifying and merging them as they come."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphflow_backends.planner import rewrites
from graphflow_backends.plugin import CONTROL, Segment, may_fail, scatters_behind
from graphflow_backends.reference import kernels as reference
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import Array, DType, as_dtype, bfloat16, bool_, float32
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import PRIMITIVES, Primitive, Sizes, Source, Term

# Larger work on constants is left to the plugin, so that a plan holds no big copies.
_FOLDED_SIZE = 4096
# Picks the primitive for the copy of a term.
Choice = Callable[[Term], Primitive]
# These do no arithmetic, so they can take bfloat16 as it is.
_MOVING = frozenset({
    p.broadcast, p.cast, p.concat, p.reshape, p.reverse, p.scatter_set, p.select, p.slice, p.take,
    p.transpose,
})  # fmt: skip


def _through_float32(
    primitive: Primitive, inputs: Sequence[Term], attrs: Mapping[str, object], dtype: DType
) -> Term:
    """No kernel computes in bfloat16. As in TensorFlow, each result is rounded to it."""
    wide = (x.astype(float32) if x.dtype is bfloat16 else x for x in inputs)
    return primitive(*wide, **attrs).astype(dtype)


def _own_primitive(term: Term) -> Primitive:
    return term.primitive


def types_of(terms: Iterable[Term]) -> list[tuple[DType, Sizes]]:
    return [(x.dtype, x.shape) for x in terms]


def behind(roots: Iterable[Term]) -> list[Term]:
    """Some terms and all that they are made of, each after its operands."""
    ordered: dict[Term, None] = {}
    pending = list(roots)
    while pending:
        term = pending.pop()
        if missing := [x for x in term.inputs if x not in ordered]:
            pending += (term, *missing)
        else:
            ordered[term] = None
    return list(ordered)


class TermBuilder:
    def __init__(self, fused: Container[str] = ()) -> None:
        self.source: Source | None = None  # what is being expanded
        self._fused = fused
        self._terms: list[Term] = []
        self._merged: dict[Hashable, Term] = {}
        self._computable: set[Term] = set()  # those that depend on constants alone

    def leaf(self, op: str, dtype: DType, shape: Sizes, **attrs: object) -> Term:
        return self._add(op, (), attrs, dtype, shape)

    def constant(self, value: Array) -> Term:
        small = value.size <= _FOLDED_SIZE and not value.dtype.hasobject
        key = (value.dtype, value.shape, value.tobytes()) if small else id(value)
        if key not in self._merged:
            term = self.leaf("constant", as_dtype(value.dtype), value.shape, value=value)
            self._merged[key] = term
            self._computable.add(term)
        return self._merged[key]

    def emit(
        self, primitive: Primitive, inputs: Sequence[Term], attrs: Mapping[str, object]
    ) -> Term:
        key = (primitive, *inputs, *attrs.items())
        if key not in self._merged:
            self._merged[key] = self._build(primitive, inputs, attrs)
        return self._merged[key]

    def _build(
        self, primitive: Primitive, inputs: Sequence[Term], attrs: Mapping[str, object]
    ) -> Term:
        dtype, shape = primitive.infer(*inputs, **attrs)
        if 0 in shape:
            return self.constant(np.zeros(shape, dtype.numpy))
        if simpler := rewrites.simplify(primitive, inputs, attrs, dtype, shape):
            return simpler
        if primitive not in _MOVING and any(x.dtype is bfloat16 for x in inputs):
            return _through_float32(primitive, inputs, attrs, dtype)
        if primitive.expansion and primitive.name not in self._fused:
            return primitive.expansion(*inputs, **attrs)
        term = self._add(primitive.name, inputs, attrs, dtype, shape)
        if not self._computable.issuperset(inputs):
            return term
        if term.op == "check":
            self._terms.pop()
            if (value := reference.check(self.evaluate(inputs[0]), **term.attrs)) is not None:
                raise term.attrs["error"].because(term.attrs["message"].format(value))
            return inputs[0]
        self._computable.add(term)
        # A broadcast stays as it is: other rules look through it.
        small = max(math.prod(x.shape) for x in (term, *inputs)) <= _FOLDED_SIZE
        return self.constant(self.evaluate(term)) if small and term.op != "broadcast" else term

    def region(
        self, body: Callable[..., list[Term]], types: Sequence[tuple[DType, Sizes]]
    ) -> Segment:
        """What `body` records for inputs of those types, kept apart. It may use earlier terms."""
        terms, merged = len(self._terms), len(self._merged)
        try:
            inputs = [self.leaf("input", *each) for each in types]
            outputs = body(*inputs)
            return Segment(self._terms[terms:], inputs, outputs, {}, ())
        finally:
            del self._terms[terms:]
            while len(self._merged) > merged:
                self._merged.popitem()

    def control(
        self,
        op: str,
        operands: Sequence[Term],
        regions: Sequence[Segment],
        attrs: Mapping[str, object],
        types: Sequence[tuple[DType, Sizes]],
    ) -> list[Term]:
        """The results of one of `CONTROL`. Earlier terms that its regions use become operands."""
        own = {term for region in regions for term in region.terms}
        used = (x for region in regions for term in region.terms for x in term.inputs)
        given = (y for region in regions for y in region.outputs)
        outer = [x for x in dict.fromkeys((*used, *given)) if x not in own]
        numbers = [x for x in outer if x.op == "constant" and x.size == 1]
        captured = [x for x in outer if x not in numbers]
        closed = (
            replace(x, terms=[*numbers, *x.terms], inputs=[*x.inputs, *captured]) for x in regions
        )
        bodies = tuple(TermBuilder(self._fused).rebuilt(x) for x in closed)
        term = self._add(op, [*operands, *captured], {**attrs, "bodies": bodies}, bool_, ())
        return [
            self.constant(np.zeros(shape, dtype.numpy))
            if 0 in shape
            else self._add("result", [term], {"index": index}, dtype, shape)
            for index, (dtype, shape) in enumerate(types)
        ]

    def rebuilt(self, segment: Segment, primitive_of: Choice = _own_primitive) -> Segment:
        """A segment recorded afresh, with a leaf for each of its inputs."""
        leaves = [
            self.leaf("input", x.dtype, x.shape, index=at) for at, x in enumerate(segment.inputs)
        ]
        pairs = zip(segment.inputs, leaves, strict=True)
        # A large constant stays an operand of a body, so that it is not held twice.
        given = {x: y for x, y in pairs if x.op != "constant" or x.size > _FOLDED_SIZE}
        new = self.copy(segment, given, primitive_of)
        writes = {index: new[term] for index, term in segment.writes.items()}
        return self.finish(leaves, [new[y] for y in segment.outputs], writes, segment.state)

    def copy(
        self,
        segment: Segment,
        replaced: Mapping[Term, Term],
        primitive_of: Choice = _own_primitive,
    ) -> dict[Term, Term]:
        """Record another builder's segment, with some terms replaced. Gives each one's copy."""
        new = dict(replaced)
        for term in (x for x in (*segment.inputs, *segment.terms) if x not in new):
            new[term] = self.again(term, [new[x] for x in term.inputs], primitive_of)
        return new

    def again(
        self, term: Term, inputs: Sequence[Term], primitive_of: Choice = _own_primitive
    ) -> Term:
        """Record a term like another, on other operands."""
        self.source, attrs = term.source, term.attrs
        if term.op == "constant":
            return self.constant(attrs["value"])
        if term.op in PRIMITIVES:
            return self.emit(primitive_of(term), inputs, attrs)
        if term.op in CONTROL and primitive_of is not _own_primitive:
            bodies = (TermBuilder(self._fused).rebuilt(x, primitive_of) for x in attrs["bodies"])
            attrs = {**attrs, "bodies": tuple(bodies)}
        return self._add(term.op, inputs, attrs, term.dtype, term.shape)

    def _add(
        self,
        op: str,
        inputs: Sequence[Term],
        attrs: Mapping[str, object],
        dtype: DType,
        shape: Sizes,
    ) -> Term:
        self._terms.append(Term(op, inputs, attrs, dtype, shape, self, self.source))
        return self._terms[-1]

    def known(self, term: Term) -> Array | None:
        """The value of a term, if it depends on constants alone."""
        return self.evaluate(term) if term in self._computable else None

    def evaluate(self, wanted: Term, given: Mapping[Term, Array] | None = None) -> Array:
        """The value of a term that depends on constants and `given` terms alone."""
        values = dict(given or {})
        for term in behind([wanted]):
            if term not in values:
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
        checks = [term for term in self._terms if may_fail(term)]
        # The rows of each scatter into a table may come from that table as it was before the first.
        rows = [x for y in writes.values() for z in scatters_behind(y)[1:] for x in z.inputs[1:]]
        urgency = {
            term: rank
            for rank, group in reversed(list(enumerate((checks, outputs, rows, writes.values()))))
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

    def finish_like(self, segment: Segment, new: Mapping[Term, Term]) -> Segment:
        """The segment that has the `new` form of another's inputs, outputs and writes."""
        inputs, outputs = ([new[x] for x in terms] for terms in (segment.inputs, segment.outputs))
        writes = {index: new[term] for index, term in segment.writes.items()}
        return self.finish(inputs, outputs, writes, segment.state)


def _evaluate(term: Term, operands: list[Array]) -> Array:
    if term.op == "constant":
        return np.asarray(term.attrs["value"])
    if term.op not in reference.KERNELS:
        builder, expansion = TermBuilder(), PRIMITIVES[term.op].expansion
        assert expansion is not None
        return builder.evaluate(expansion(*map(builder.constant, operands), **term.attrs))
    if term.op in SCATTERS:
        operands[0] = np.array(operands[0])
    with np.errstate(all="ignore"):
        return np.asarray(reference.KERNELS[term.op](*operands, **term.attrs), term.dtype.numpy)
