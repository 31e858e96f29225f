"""Runs a stage of ordinary ops: the planner lowers it, and a plugin's kernels do the work."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from graphflow._src.interop.export.library import Library, any_outside
from graphflow_backends.blame import blame_check
from graphflow_backends.planner.arrays import NotStatic, Value, sizes
from graphflow_backends.plugin import LEAVES, Segment
from graphflow_backends.reference import kernels as reference
from graphflow_backends.runtime.variants import Variants
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.program import Program
from graphflow_format.ir.terms import Term
from graphflow_format.ops import SCHEMAS

_VARIANTS_KEPT = 256
_LARGEST_KNOWN = 4096


def _on_numpy(term: Term) -> Callable[..., Array] | None:
    kernel = reference.KERNELS.get(term.op)
    if kernel is None or term.size > _LARGEST_KNOWN or term.op in SCATTERS:
        return None

    def run(*operands: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(kernel(*operands, **term.attrs), term.dtype.numpy)

    return run


def _check(library: Library, check: Term, x: Value) -> Value | None:
    """Raises if a check fails. If that cannot be known yet, gives whether it does."""
    failed = any_outside(x, check.attrs["low"], check.attrs["high"])
    answer = library.known(failed)
    if answer is None:
        return failed
    if answer and (value := reference.check(library.needed(x), **check.attrs)) is not None:
        raise blame_check(check, value)
    return None


class _Variant:
    def __init__(self, kind: type[Library], segment: Segment) -> None:
        self.segment, self.used = segment, False
        self.constants = {
            x: np.asarray(x.attrs["value"]) for x in segment.terms if x.op == "constant"
        }
        self.state = [x for x in segment.terms if x.op == "state"]
        work = [x for x in segment.terms if x.op not in LEAVES]
        last_user = {x: term for term in work for x in term.inputs}
        for x in (*segment.outputs, *segment.writes.values()):
            last_user.pop(x, None)
        self.steps = [
            (
                term,
                None if term.op == "check" else kind.kernel(term),
                _on_numpy(term),
                {x for x in term.inputs if last_user.get(x) is term},
            )
            for term in work
        ]

    def run(
        self, library: Library, inputs: Sequence[Value], state: Sequence[Value]
    ) -> dict[Term, Value]:
        values = {**self.constants, **dict(zip(self.segment.inputs, inputs, strict=True))}
        values.update({x: state[x.attrs["index"]] for x in self.state})
        failed = None
        for term, kernel, on_numpy, finished in self.steps:
            operands = [values[x] for x in term.inputs]
            if kernel is None:
                if (fails := _check(library, term, *operands)) is not None:
                    failed = fails if failed is None else library.run("logical_or", failed, fails)
            elif on_numpy and {*map(type, operands)} == {np.ndarray}:
                values[term] = on_numpy(*operands)
            else:
                values[term] = kernel(*map(library.array, operands))
            for x in finished:
                del values[x]
        if failed is not None:
            values |= {y: library.nan_if(failed, values[y], y.dtype) for y in self.segment.outputs}
        return values


class Stage:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._variants: Variants[_Variant] = Variants(program, _VARIANTS_KEPT)
        self._variables = [node.attrs["shared_name"] for node in self._variants.state]

    def _value(self, library: Library, inputs: Sequence[Value], position: int) -> Array:
        value = library.known(inputs[position])
        if value is None:
            source = self._program.nodes[position].name
            users = sorted({x.op for x in self._program.nodes if SCHEMAS[x.op].has_static_inputs})
            raise NotStatic(f"The value of '{source}' decides a shape in {' or '.join(users)}")
        return value.astype(self._program.nodes[position].types[0].dtype.numpy)

    def __call__(self, library: Library, inputs: Sequence[Value]) -> list[Value]:
        state = [library.state[name] for name in self._variables]
        given = list(inputs)
        for index in self._variants.determining:
            given[index] = self._value(library, inputs, index)
        shapes, held = list(map(sizes, inputs)), list(map(sizes, state))
        make = functools.partial(_Variant, type(library))
        variant = self._variants.find(given, shapes, held, library.kernels, make)
        values = variant.run(library, given, state)
        for index, term in variant.segment.writes.items():
            library.state[self._variables[index]] = library.array(values[term])
        return [values[term] for term in variant.segment.outputs]
