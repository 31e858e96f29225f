"""A segment as one pure function of arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from graphflow_backends.plugin import Kernel, Segment
from graphflow_format.ir.terms import Term

# A larger constant is an argument, so that XLA neither copies it into code nor tries to fold it.
_EMBEDDED_SIZE = 1024


class SegmentFunction:
    """function(*state, *constants, *inputs) gives (*new state, *outputs), then any status.

    The status is (the position of the first failed check or -1, the value that it met).
    """

    def __init__(self, segment: Segment, kernels: Mapping[str, Kernel]) -> None:
        self.segment, self._kernels = segment, kernels
        self.checks = [term for term in segment.terms if term.op == "check"]
        self.constants = [
            term for term in segment.terms if term.op == "constant" and term.size > _EMBEDDED_SIZE
        ]
        # State that keeps its shape is updated in the old buffer. After a failure it is unchanged.
        kept = {i for i, term in segment.writes.items() if segment.state[i] == term.shape}
        read = {term.attrs["index"] for term in segment.terms if term.op == "state"}
        self.state = sorted(read | kept if self.checks else read)
        self.donated = kept & set(self.state)
        self._guarded = self._guarded_scatters() if self.checks else set()

    def _guarded_scatters(self) -> set[Term]:
        """Scatters into state. Dropping their indices costs less than choosing between tables."""
        later = set(self.segment.terms[self.segment.terms.index(self.checks[-1]) :])
        guarded: set[Term] = set()
        for index, term in self.segment.writes.items():
            chain = []
            while term.op.startswith("scatter_") and term in later:
                chain.append(term)
                term = term.inputs[0]
            if term.op == "state" and term.attrs["index"] == index:
                guarded.update(chain)
        return guarded

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        state = dict(zip(self.state, arguments, strict=False))
        values = dict(zip(self.constants, arguments[len(state) :], strict=False))
        inputs = arguments[len(state) + len(values) :]
        failed: Any = np.False_
        for term in self.segment.terms:
            if term.op == "constant":
                values.setdefault(term, term.attrs["value"])
            elif term.op in ("input", "state"):
                values[term] = (inputs if term.op == "input" else state)[term.attrs["index"]]
            else:
                operands = [values[x] for x in term.inputs]
                if term in self._guarded:
                    operands[1] = jnp.where(failed, term.shape[0], operands[1])
                values[term] = self._kernels[term.op](*map(jnp.asarray, operands), **term.attrs)
                if term.op == "check":
                    failed |= values[term].any()

        def new_state(index: int, term: Term) -> Any:
            if self.checks and index in self.donated and term not in self._guarded:
                return jnp.where(failed, state[index], values[term])
            # jax would hand back an argument itself, which may be the caller's own memory.
            return jnp.copy(values[term])

        results = [new_state(*write) for write in self.segment.writes.items()]
        results += [values[term] for term in self.segment.outputs]
        return (*results, self._status(values)) if self.checks else tuple(results)

    def _status(self, values: dict[Term, Any]) -> Any:
        status: Any = np.array([-1, 0], np.int32)
        for position, check in reversed(list(enumerate(self.checks))):
            outside, checked = values[check].ravel(), jnp.ravel(values[check.inputs[0]])
            # On a GPU, XLA leaves the argmax of one element to its algebraic simplifier.
            first = outside.argmax() if outside.size > 1 else 0
            report = jnp.stack([jnp.asarray(position, checked.dtype), checked[first]])
            status = jnp.where(outside.any(), report, status)
        return status


class LoopFunction(SegmentFunction):
    """A segment repeated as `Plugin.repeat` says, or until a check fails.

    The stacked outputs have `most` rows. The last output is (the count of runs, whether to go on).
    """

    def __init__(
        self, segment: Segment, kernels: Mapping[str, Kernel], carried: int, most: int
    ) -> None:
        super().__init__(segment, kernels)
        self._carried, self._most = carried, most
        self.state = sorted({*self.state, *segment.writes})
        self.donated = set(segment.writes)

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        segment, once = self.segment, super().__call__
        first_input = len(self.state) + len(self.constants)
        # The arguments that change, in the order of the results that replace them.
        changing = [self.state.index(index) for index in segment.writes]
        changing += range(first_input, first_input + self._carried)
        wide = any(check.inputs[0].dtype.size == 8 for check in self.checks)

        def step(loop: Any) -> Any:
            count, _, values, stacks, status = loop
            latest = dict(zip(changing, values, strict=True))
            results = list(once(*(latest.get(index, x) for index, x in enumerate(arguments))))
            status = results.pop() if self.checks else status
            *rows, going_on = results[len(changing) :]
            pairs = zip(stacks, rows, strict=True)
            stacks = [lax.dynamic_update_index_in_dim(stack, row, count, 0) for stack, row in pairs]
            return count + 1, jnp.asarray(going_on), results[: len(changing)], stacks, status

        listed = segment.outputs[self._carried : -1]
        count, going_on, values, stacks, status = lax.while_loop(
            lambda loop: (loop[0] < self._most) & loop[1] & (loop[4][0] < 0),
            step,
            (
                np.int32(0),
                np.True_,
                [arguments[index] for index in changing],
                [jnp.zeros((self._most, *y.shape), y.dtype.numpy) for y in listed],
                np.array([-1, 0], np.int64 if wide else np.int32),
            ),
        )
        results = (*values, *stacks, jnp.stack([count, going_on.astype(np.int32)]))
        return (*results, status) if self.checks else results
