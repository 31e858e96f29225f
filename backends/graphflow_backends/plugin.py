"""What the runtime asks of a plugin, and what it hands to one."""

from __future__ import annotations

import abc
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphflow_format.ir.dtypes import PORTABLE, Array, DType
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import Sizes, Term

# kernel(*operands, **attrs), on the plugin's own arrays.
Kernel = Callable[..., Any]

LEAVES = frozenset({"input", "state", "constant"})

# Optional primitives with several results, each of which a "result" term picks out by its `index`.
# Their `bodies` are segments without state, and a check that fails in one fails the whole segment.
#
# cond(condition, *operands; bodies): the second body of the operands if the condition is true, and
#   otherwise the first.
# while(*values, *fixed; bodies, carried, trips): for as long as the first of the `carried` values
#   is true, the body makes the next ones from all operands. It runs `trips` times at most.
# scan(*values, *streams, *fixed; bodies, carried, streamed, trips): the body runs `trips` times,
#   with the next row of each of the `streamed` streams. It gives the next values, and then further
#   outputs, which the term gives stacked.
CONTROL = frozenset({"cond", "while", "scan"})


@dataclass(frozen=True, eq=False)
class Segment:
    """Primitives over concrete shapes, which compute outputs and new state from inputs and state.

    `terms` is in an order in which they can run, with every `check` as early as it can be.
    """

    terms: Sequence[Term]
    # A term for each input. One that nothing needs is not among `terms`.
    inputs: Sequence[Term]
    outputs: Sequence[Term]
    # The new value of each piece of state that changes, by its index.
    writes: Mapping[int, Term]
    # The shape that each piece of state has on entry; None if it has no value yet.
    state: Sequence[Sizes | None]

    def uses(self) -> Counter[Term]:
        """How often each term is an operand, an output or the new value of some state."""
        operands = (x for term in self.terms for x in term.inputs)
        return Counter([*operands, *self.outputs, *self.writes.values()])

    def walk(self) -> Iterator[Term]:
        """Every term, those in the bodies of branches and loops included."""
        for term in self.terms:
            for body in term.attrs["bodies"] if term.op in CONTROL else ():
                yield from body.walk()
            yield term


def may_fail(term: Term) -> bool:
    """Whether a term is a check, or has one in a body."""
    if term.op in CONTROL:
        return any(x.op == "check" for body in term.attrs["bodies"] for x in body.walk())
    return term.op == "check"


def unreshaped(term: Term) -> Term:
    return term.inputs[0] if term.op == "reshape" else term


def scatters_behind(term: Term) -> list[Term]:
    """The scatters, first to last, that make a term from some table. They may be reshaped."""
    chain = []
    while (term := unreshaped(term)).op in SCATTERS:
        chain.append(term)
        term = term.inputs[0]
    return chain[::-1]


@dataclass(slots=True, eq=False, weakref_slot=True)
class Cell:
    """One piece of state. A plugin uses `value`, its own array, and leaves the rest alone."""

    value: Any = None
    shape: Sizes | None = None
    owner: Plugin | None = None
    # While an executable `watches` the cell, its version is another object whenever its value is.
    watched: bool = False
    version: object = field(default_factory=object)


class CheckFailed(Exception):
    """A `check` term met `value`."""

    def __init__(self, term: Term, value: int) -> None:
        super().__init__(term, value)
        self.term, self.value = term, value


# executable(inputs, cells) gives the outputs as numpy arrays that nothing else refers to, and
# updates the cells, in place or by setting `value`. It neither keeps nor changes its inputs.
# If it raises CheckFailed, the cells hold the values they held before.
#
# No executable is called twice at once, and a session calls those that have state one at a time.
#
# It may have an attribute `is_atomic_for`, if it makes all its writes in one call to compiled code.
# is_atomic_for(*values) says whether those are plain arrays of its inputs' dtypes and shapes. Then
# they need no conversion, and signals need not be held back.
#
# It may have an attribute `repeatedly`: repeatedly(inputs, cells, most) does the same from once to
# `most` times in a row, for about 10 ms at the longest, and gives how often.
#
# It may have an attribute `watches`: the indices of cells that it only reads, and keeps something
# made of. It may look at their `version`.
Executable = Callable[[Sequence[Array], Sequence[Cell]], list[Array]]


def atomicity(executable: Executable) -> Callable[..., bool] | None:
    return getattr(executable, "is_atomic_for", None)


class Plugin(abc.ABC):
    """Runs segments on one device for one session."""

    # A kernel for each primitive that has no expansion, and for any other that the plugin fuses.
    kernels: Mapping[str, Kernel]
    # For the names of some host ops, faster versions of their inner parts, on numpy's arrays.
    host_kernels: Mapping[str, Kernel] = {}
    # A segment that holds any other dtype is refused. Strings never reach a plugin.
    dtypes: frozenset[DType] = PORTABLE
    # Set by the session. With "bfloat16", the planner puts `dot_bfloat16` and its kin in segments.
    # With that or "tf32", products of float32 may round their factors to TF32.
    precision = "float32"
    # For a plugin without `CONTROL`: whether it runs a loop faster written out in one long segment.
    # Its results may then change in their last bits with the count of runs.
    unrolls_loops = False
    _has_warned = False

    @abc.abstractmethod
    def to_device(self, array: Array) -> Any:
        """A copy of `array`, fit to be the value of a cell."""

    @abc.abstractmethod
    def to_host(self, value: Any) -> Array:
        """A writable numpy copy of one of the plugin's arrays."""

    def adopt(self, array: Array) -> Any:
        """`to_device` for a writable array that nothing else will use, so that it needs no copy."""
        return self.to_device(array)

    def view(self, value: Any) -> Array:
        """`to_host` for a caller that only reads, and is done before the value next changes."""
        return self.to_host(value)

    @abc.abstractmethod
    def compile(self, segment: Segment) -> Executable:
        """The fastest way to run `segment` many times."""

    def interpret(self, segment: Segment) -> Executable | None:
        """A way to run `segment` a few times with no cost up front, if the plugin has one.

        On a CPU it gives the same bits as `compile`, so results do not follow the count of runs.
        """
        return None

    def report_failed_move(self, error: Exception) -> None:
        """Warn, once, that a segment could not be compiled and goes on as it was."""
        if not self._has_warned:
            self._has_warned = True
            message = f"Compiling failed, so a step goes on at its present speed: {error!r}"
            warnings.warn(message, stacklevel=1)

    def repeat(self, segment: Segment, carried: int, most: int) -> Executable:
        """Optional: run `segment` while its last output is true, from once to `most` times.

        Each run's first `carried` outputs are the next one's first inputs. The executable gives
        their last values, then each further output stacked over all runs, then the last output.
        """
        raise NotImplementedError
