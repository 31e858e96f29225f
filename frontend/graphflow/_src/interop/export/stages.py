"""Runs a stage of ordinary ops: the planner lowers it, and a plugin's kernels do the work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphflow._src.interop.export.library import Library, NotStatic
from graphflow_backends.blame import blame
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.plugin import Segment
from graphflow_backends.reference import kernels as reference
from graphflow_backends.runtime.cache import Cache
from graphflow_format.ir.program import Program
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops import SCHEMAS

_VARIANTS_KEPT = 256
_LARGEST_KNOWN = 4096
_LEAVES = ("input", "state", "constant")


def _sizes(x: Any) -> Sizes:
    return tuple(map(int, x.shape))


def _on_numpy(term: Term) -> Callable[..., Any] | None:
    kernel = reference.KERNELS.get(term.op)
    if kernel is None or term.size > _LARGEST_KNOWN or term.op.startswith("scatter_"):
        return None

    def run(*operands: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.asarray(kernel(*operands, **term.attrs), term.dtype.numpy)

    return run


def _check(library: Library, check: Term, x: Any) -> Any:
    """Raises if a check fails. If that cannot be known yet, gives whether it does."""
    low, high = check.attrs["low"], check.attrs["high"]
    limits = np.iinfo(np.int32)  # an index may be held in less than its own dtype
    outside = (x < max(low, limits.min)) | (x > min(high - 1, limits.max))
    failed = outside.any()
    answer = library.known(np.asarray(failed) if isinstance(x, np.ndarray) else failed)
    if answer is None:
        return failed
    if answer and (value := reference.check(library.needed(x), **check.attrs)) is not None:
        assert check.source is not None
        node, inputs = check.source
        raise blame(check.attrs["error"], node, check.attrs["message"].format(value), inputs)
    return None


class _Variant:
    def __init__(self, segment: Segment, kind: type[Library]) -> None:
        self.segment, self.used = segment, False
        self.constants = {
            x: np.asarray(x.attrs["value"]) for x in segment.terms if x.op == "constant"
        }
        self.state = [x for x in segment.terms if x.op == "state"]
        work = [x for x in segment.terms if x.op not in _LEAVES]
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

    def run(self, library: Library, inputs: Sequence[Any], state: Sequence[Any]) -> dict[Term, Any]:
        values: dict[Term, Any] = self.constants | dict(
            zip(self.segment.inputs, inputs, strict=True)
        )
        values.update({x: state[x.attrs["index"]] for x in self.state})
        failed = None
        for term, kernel, on_numpy, finished in self.steps:
            operands = [values[x] for x in term.inputs]
            if kernel is None:
                if (fails := _check(library, term, *operands)) is not None:
                    failed = fails if failed is None else failed | fails
            elif on_numpy and {*map(type, operands)} == {np.ndarray}:
                values[term] = on_numpy(*operands)
            else:
                values[term] = kernel(*map(library.array, operands))
            for x in finished:
                del values[x]
        for y in set() if failed is None else set(self.segment.outputs):
            values[y] = library.spoiled(values[y], failed, y.dtype)
        return values


class Stage:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._variables = [node.attrs["shared_name"] for node in state_nodes(program)]
        self._determining = shape_determining_inputs(program)
        self._variants: Cache[_Variant] = Cache(_VARIANTS_KEPT)

    def _value(self, library: Library, inputs: Sequence[Any], position: int) -> Any:
        value = library.known(inputs[position])
        if value is None:
            source = self._program.nodes[position].name
            users = sorted({x.op for x in self._program.nodes if SCHEMAS[x.op].has_static_inputs})
            raise NotStatic(f"The value of '{source}' decides a shape in {' or '.join(users)}")
        return value.astype(self._program.nodes[position].types[0].dtype.numpy)

    def __call__(self, library: Library, inputs: Sequence[Any]) -> list[Any]:
        state = [library.state[name] for name in self._variables]
        known = {index: self._value(library, inputs, index) for index in self._determining}
        shapes, held = list(map(_sizes, inputs)), list(map(_sizes, state))
        key = (*shapes, *held, *[x.tobytes() for x in known.values()])
        variant = self._variants.get(key)
        if variant is None:
            segment = lower(self._program, shapes, known, held, library.kernels)
            variant = self._variants.add(key, _Variant(segment, type(library)))
        else:
            variant.used = True
        given = [known.get(index, x) for index, x in enumerate(inputs)] if known else inputs
        values = variant.run(library, given, state)
        for index, term in variant.segment.writes.items():
            library.state[self._variables[index]] = library.array(values[term])
        return [values[term] for term in variant.segment.outputs]
