"""If and While as the primitives `cond`, `while` and `scan`, for when conditions are not known.

Those take pure functions of arrays with fixed shapes. So lists go through them as rows, and the
state that a branch or an iteration changes goes with them.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphflow_backends.planner.arrays import (
    Arrays,
    Body,
    NotStatic,
    Tracer,
    Value,
    dtype_of,
    sizes,
)
from graphflow_backends.planner.counting import Counting
from graphflow_backends.planner.lists import ArrayList, as_list, of_items
from graphflow_format.ir.dtypes import Array, DType, uint32, variant
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.terms import Sizes

A = TypeVar("A", bound=Arrays)
T = TypeVar("T", bound=Tracer)
# A program made ready to run. It reads and changes the state of the arrays.
Function = Callable[[A, Sequence[Value]], list[Value]]
# Results up to this size, such as shapes, stay known if both branches give the same.
_KNOWN_SIZE = 32
_Step = Callable[[Sequence[Value]], Sequence[Value]]


class Loop(Generic[A]):
    """The parts of a While, ready to run."""

    def __init__(
        self, node: Node, prepare: Callable[[Program], Function[A]], streams_reads: bool = True
    ) -> None:
        self.counting = counting = Counting(node)
        self.carried = counting.carried
        self.cond, self.body = prepare(counting.cond), prepare(counting.body)
        self.streamed = prepare(counting.streamed(streams_reads))
        # The positions of the lists that are written row by row, and of the other carried values.
        self.written = [write.items for write in counting.writes]
        self.kept = [index for index in range(self.carried) if index not in self.written]
        self._limits = [(limit, prepare(limit.value)) for limit in counting.limits]
        # The dtype of each further result of the body.
        self.listed = [
            counting.body.type_of(y).dtype for y in counting.body.outputs[self.carried :]
        ]

    def with_kept(self, values: Sequence[Value], latest: Sequence[Value]) -> list[Value]:
        changed = dict(zip(self.kept, latest, strict=False))
        return [changed.get(index, x) for index, x in enumerate(values)]

    def advance(
        self, arrays: A, values: Sequence[Value], given: Sequence[Value], tests: bool = True
    ) -> list[Value]:
        """An iteration of the loop that began with `values`, which touches no streamed list.

        From the condition, the kept values and the rows that it reads, it gives the next condition
        and kept values, the rows that it writes, and the body's further results.
        """
        going_on, *rest = given
        results = self.streamed(arrays, [*self.with_kept(values, rest), *rest[len(self.kept) :]])
        latest = [results[index] for index in self.kept]
        if tests:
            (going_on,) = self.cond(arrays, self.with_kept(values, latest))
        return [going_on, *latest, *(results[at] for at in self.written), *results[self.carried :]]

    def trips(self, arrays: A, values: Sequence[Value]) -> tuple[int | None, bool]:
        """The most iterations that its known limits allow, and whether it is sure to have all."""
        counts, value_of = [], arrays.expected if self.counting.is_only_limited else arrays.known
        for limit, function in self._limits:
            start, end = map(value_of, (values[limit.counter], *function(arrays, values)))
            step = self.counting.steps[limit.counter]
            if start is not None and end is not None:
                stop = int(end) + limit.inclusive * (1 if step > 0 else -1)
                counts.append(len(range(int(start), stop, step)))
        is_exact = self.counting.is_only_limited and len(counts) == len(self._limits)
        return min(counts, default=None), is_exact

    def room(self, arrays: A, values: Sequence[Value]) -> Iterator[int]:
        """For each list that a counter indexes, how many iterations stay inside it."""
        for access in (*self.counting.reads, *self.counting.writes):
            items, step = as_list(arrays, values[access.items]), self.counting.steps[access.counter]
            start = int(arrays.needed(values[access.counter]))
            if items.growing:
                raise NotStatic("A TensorArray grows")
            yield len(range(start, items.size if step > 0 else -1, step))


class _Type(NamedTuple):
    dtype: DType
    shape: Sizes
    value: Array | None = None  # of a branch's result, if it is small and known


# What is left of a value after a trace: a tensor's type, or a list without its elements.
_Outline = _Type | ArrayList


def _outline(x: Value, arrays: Arrays | None = None) -> _Outline:
    if not isinstance(x, ArrayList):
        small = arrays and math.prod(sizes(x)) <= _KNOWN_SIZE
        return _Type(dtype_of(x), sizes(x), arrays.known(x) if arrays and small else None)
    if x.element is variant:
        raise NotStatic("A list holds lists")
    return x.blank()


def _common(
    a: _Outline, b: _Outline, problem: str = "The branches give different shapes"
) -> _Outline:
    """The outline that fits both. A list that nothing was written to fits any element shape."""
    if isinstance(a, ArrayList) and isinstance(b, ArrayList):
        alike = (a.size, a.growing) == (b.size, b.growing)
        if alike and len({a.element_shape, b.element_shape} - {None}) < 2:
            return b if a.element_shape is None else a
    elif isinstance(a, _Type) and isinstance(b, _Type) and a.shape == b.shape:
        values = {None if x.value is None else x.value.tobytes() for x in (a, b)}
        return a if len(values) == 1 else _Type(a.dtype, a.shape)
    raise NotStatic(problem)


class _Packing:
    """Turns some values, and then the state that has certain names, into arrays and back."""

    def __init__(self, arrays: Arrays, outlines: Iterable[_Outline], names: Iterable[str]) -> None:
        self._arrays, self._outlines, self._names = arrays, list(outlines), list(names)

    def pack(self, values: Sequence[Value]) -> list[Value]:
        packed = []
        for x, like in zip(values, self._outlines, strict=True):
            _common(_outline(x), like, "A shape changes")
            if not isinstance(like, ArrayList):
                packed.append(x)
            elif like.element_shape is not None:
                items = replace(as_list(self._arrays, x), element_shape=like.element_shape)
                packed.append(items.as_rows())
        packed += [self._arrays.state[name] for name in self._names]
        return list(map(self._arrays.array, packed))

    def unpack(self, packed: Sequence[Value]) -> list[Value]:
        """Gives the values, sets the state, and gives any further arrays too."""
        rest, values = iter(packed), list[Value]()
        for like in self._outlines:
            if not isinstance(like, ArrayList):
                values.append(next(rest))
            else:
                values.append(like if like.element_shape is None else like.with_rows(next(rest)))
        self._arrays.state.update({name: next(rest) for name in self._names})
        return [*values, *rest]


@contextlib.contextmanager
def _state_restored(arrays: Arrays) -> Iterator[None]:
    outer, arrays.state = arrays.state, dict(arrays.state)
    try:
        yield
    finally:
        arrays.state = outer


def _dry_run(
    tracer: Tracer, step: _Step, values: Sequence[Value]
) -> tuple[list[_Outline], list[str]]:
    """The outlines of a step's results, and the names of the state that it changes."""
    packing = _Packing(tracer, map(_outline, values), tracer.state)
    outlines: list[_Outline] = []
    changed: list[str] = []

    def body(*packed: Value) -> list[Value]:
        with _state_restored(tracer):
            given, before = packing.unpack(packed), dict(tracer.state)
            outlines.extend(_outline(y, tracer) for y in step(given))
            changed.extend(name for name, x in tracer.state.items() if x is not before.get(name))
            if any(x not in before or before[x].shape != tracer.state[x].shape for x in changed):
                raise NotStatic("A variable changes its shape")
        return []

    tracer.trace(body, packing.pack(values))
    return outlines, changed


def choice(tracer: Tracer, selector: Value, bodies: Sequence[Body]) -> Sequence[Value]:
    """The results of the body that a condition or an index picks, by a balanced tree of `cond`s."""
    if dtype_of(selector).is_bool:
        return tracer.control("cond", [selector], bodies)
    # Without its sign, a negative index takes the last branch as a large one does.
    index = tracer.run("cast", selector, dtype=uint32)

    def among(first: int, stop: int) -> Sequence[Value]:
        if stop - first == 1:
            return bodies[first]()
        middle = (first + stop) // 2
        halves = [functools.partial(among, *span) for span in ((first, middle), (middle, stop))]
        is_upper = tracer.run("less_equal", np.array(middle, np.uint32), index)
        return tracer.control("cond", [is_upper], halves)

    return among(0, len(bodies))


def branch(
    tracer: T,
    sides: Sequence[Function[T]],
    condition: Value,
    values: Sequence[Value],
    absent: Sequence[Container[int]] | None = None,
) -> list[Value]:
    """An If or a Case as `cond`s. `sides` are in the order of `ops.control.branches`.

    Each has results that are `absent`: they only hold the place of what another's gradient needs.
    """
    absent = absent or [() for _ in sides]

    def step(side: Function[T], given: Sequence[Value]) -> list[Value]:
        return side(tracer, values)

    def blank(like: _Outline) -> Value:
        return like if isinstance(like, ArrayList) else tracer.zeros(like.shape, like.dtype)

    def body(side: Function[T], missing: Container[int]) -> list[Value]:
        with _state_restored(tracer):
            results = enumerate(side(tracer, values))
            return packing.pack([blank(outlines[at]) if at in missing else y for at, y in results])

    runs = [_dry_run(tracer, functools.partial(step, side), ()) for side in sides]
    outlines = []
    for at, column in enumerate(zip(*(results for results, _ in runs), strict=True)):
        present = [x for x, missing in zip(column, absent, strict=True) if at not in missing]
        outlines.append(functools.reduce(_common, present or column))
    packing = _Packing(tracer, outlines, sorted({name for _, names in runs for name in names}))
    bodies = [functools.partial(body, *pair) for pair in zip(sides, absent, strict=True)]
    results = packing.unpack(choice(tracer, condition, bodies))
    known = (like.value if isinstance(like, _Type) else None for like in outlines)
    return [y if value is None else value for y, value in zip(results, known, strict=True)]


def unrolled(
    arrays: A, loop: Loop[A], values: Sequence[Value], most: float = math.inf
) -> tuple[list[Value], Value | None]:
    """A loop's results so far, and None if they are its last, or else its next condition."""
    values, columns = list(values), [list[Value]() for _ in loop.listed]
    while answer := arrays.expected(going_on := loop.cond(arrays, values)[0]):
        if (most := most - 1) < 0:
            raise NotStatic("The loop is too long to write out")
        results = loop.body(arrays, values)
        values[: loop.carried] = results[: loop.carried]
        for column, element in zip(columns, results[loop.carried :], strict=True):
            column.append(element)
    listed = map(functools.partial(of_items, arrays), columns, loop.listed)
    return [*values[: loop.carried], *listed], going_on if answer is None else None


class _Iteration:
    """A step from carried values and elements, to the next values and other elements, as a body."""

    def __init__(
        self, tracer: Tracer, step: _Step, start: Sequence[Value], elements: Sequence[Value] = ()
    ) -> None:
        self._tracer, self._step, self._count = tracer, step, len(start)
        after, changed = _dry_run(tracer, step, [*start, *elements])
        pairs = zip(map(_outline, start), after, strict=False)
        outlines = (_common(a, b, "The loop changes a shape") for a, b in pairs)
        self.packing = _Packing(tracer, outlines, changed)
        self.start, self._elements = self.packing.pack(start), after[len(start) :]

    def run(self, *packed: Value) -> list[Value]:
        with _state_restored(self._tracer):
            results = self._step(self.packing.unpack(packed))
            elements = map(self._tracer.array, results[self._count :])
            return [*self.packing.pack(results[: self._count]), *elements]

    def run_if_due(self, *packed: Value) -> list[Value]:
        """Does nothing once the first carried value is false. Its last result is that value."""

        def idle() -> list[Value]:
            zeros = (self._tracer.zeros(y.shape, y.dtype) for y in self._elements)
            return [*packed[: len(self.start)], *zeros]

        bodies: list[Body] = [idle, functools.partial(self.run, *packed)]
        return [*self._tracer.control("cond", packed[:1], bodies), packed[0]]


def repeat(
    tracer: T, loop: Loop[T], going_on: Value, values: Sequence[Value], trips: int | None = None
) -> list[Value]:
    """A While as a `while`, which jax cannot differentiate. `going_on` is its first condition."""
    if loop.listed:
        raise NotStatic("The loop keeps values for its gradient, and has no maximum_iterations")
    fixed = values[loop.carried :]

    def step(given: Sequence[Value]) -> list[Value]:
        results = loop.body(tracer, [*given[1:], *fixed])
        return [*loop.cond(tracer, [*results, *fixed]), *results]

    iteration = _Iteration(tracer, step, [going_on, *values[: loop.carried]])
    start = iteration.start
    finals = tracer.control("while", start, [iteration.run], carried=len(start), trips=trips)
    return iteration.packing.unpack(finals)[1:]


def _nan_if(arrays: Arrays, failed: Value, x: Value) -> Value:
    if isinstance(x, ArrayList):
        return x.mapped(functools.partial(_nan_if, arrays, failed))
    return arrays.nan_if(failed, x, dtype_of(x))


def _as_tensor(x: Value) -> Value:
    if isinstance(x, ArrayList) and x.growing:
        raise NotStatic("The loop keeps a growing list for each iteration")
    return x.as_rows() if isinstance(x, ArrayList) else x


def _repeated_row(arrays: Arrays, rows: Value) -> Array | None:
    """The one value of a list of counts or shapes, such as an inner loop's in each iteration."""
    known = arrays.known(rows) if dtype_of(rows).is_integer else None
    return known[0, ...] if known is not None and (known == known[0]).all() else None


def scan(
    tracer: T, loop: Loop[T], values: Sequence[Value], trips: int, is_exact: bool
) -> list[Value]:
    """A While as a `scan`, to which the lists that its counters index are streamed row by row.

    Unless the count is exact, the loop may end sooner, and the trips after that do nothing.
    """
    if not trips:
        raise NotStatic("The loop has no iterations")
    counting = loop.counting
    indices = {
        access: tracer.needed(values[access.counter])
        + counting.steps[access.counter] * np.arange(trips)
        for access in (*counting.reads, *counting.writes)
    }
    written, kept = loop.written, loop.kept

    def step(given: Sequence[Value]) -> list[Value]:
        count = 1 + len(kept)
        rows = (x if y is None else y for x, y in zip(given[count:], repeats, strict=True))
        results = loop.advance(tracer, values, [*given[:count], *rows], tests=not is_exact)
        return [*results[: 1 + loop.carried], *map(_as_tensor, results[1 + loop.carried :])]

    sources = [as_list(tracer, values[x.items]).read(indices[x]) for x in counting.reads]
    repeats = [_repeated_row(tracer, x) for x in sources]
    elements = [tracer.zeros(sizes(x)[1:], dtype_of(x)) for x in sources]
    first = np.array(True) if is_exact else loop.cond(tracer, values)[0]
    iteration = _Iteration(tracer, step, [first, *(values[index] for index in kept)], elements)
    operands = [*iteration.start, *map(tracer.array, sources)]
    body = iteration.run if is_exact else iteration.run_if_due
    counts = {"carried": len(iteration.start), "streamed": len(sources), "trips": trips}
    overran, *rest = iteration.packing.unpack(tracer.control("scan", operands, [body], **counts))
    if not is_exact:
        if tracer.known(overran):
            raise NotStatic("The loop goes past the end of a TensorArray")
        *rest, ran = (_nan_if(tracer, overran, x) for x in rest)

    results, streams = loop.with_kept(values, rest)[: loop.carried], rest[len(kept) :]
    for write, rows in zip(counting.writes, streams, strict=False):
        items = as_list(tracer, values[write.items])
        if not is_exact and (items.items or items.rows is not None):
            mask = tracer.reshape(ran, trips, *[1 for _ in rows.shape[1:]])
            rows = tracer.run("select", mask, rows, items.read(indices[write]))
        results[write.items] = items.write(indices[write], rows)
    for index, gain in counting.steps.items():  # a counter stays known, for the loops that follow
        if is_exact and (start := tracer.known(values[index])) is not None:
            results[index] = np.asarray(start + gain * trips)
    listed = zip(loop.listed, streams[len(written) :], strict=True)
    return results + [ArrayList(tracer, trips, dtype).with_rows(rows) for dtype, rows in listed]
