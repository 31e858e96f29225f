"""Branches and loops as jax's own, for when their conditions have no values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from graphflow._src.interop.export.evaluation import Branch, Loop
from graphflow._src.interop.export.library import Library, NotStatic
from graphflow._src.interop.export.lists import ArrayList
from graphflow_format.ir.dtypes import as_dtype

# Where the state holds the key of random ops. No variable has this name.
KEY = ""
# A loop that may stop early is run up to its bound only if that is no more than this.
_LONGEST_SCAN = 100_000


def _leaves(library: Library, values: Sequence[Any]) -> list[Any]:
    """Arrays for jax to carry. A list whose elements have no shape yet is None."""
    return [x.as_rows() if isinstance(x, ArrayList) else library.array(x) for x in values]


def _rebuilt(like: Sequence[Any], leaves: Sequence[Any]) -> list[Any]:
    return [
        x if leaf is None else x.with_rows(leaf) if isinstance(x, ArrayList) else leaf
        for x, leaf in zip(like, leaves, strict=True)
    ]


def _fitted(leaves: Sequence[Any], others: Sequence[Any], problem: str) -> list[Any]:
    """`leaves`, with zeros for the lists that only `others` give a shape."""
    pairs = list(zip(leaves, others, strict=True))
    if any(x is not None and y is not None and x.shape != y.shape for x, y in pairs):
        raise NotStatic(problem)
    return [jnp.zeros(y.shape, y.dtype) if x is None and y is not None else x for x, y in pairs]


class _Threaded:
    """Makes pure functions of those that use the state which a branch or a loop changes."""

    def __init__(self, library: Library, construct: Branch | Loop) -> None:
        self._library = library
        names = construct.variables + [KEY] * construct.draws
        self.start = {name: library.state[name] for name in names if name in library.state}

    def call(self, function: Callable[..., Any], state: Any, values: Any) -> tuple[Any, Any]:
        library, outer = self._library, self._library.state
        library.state = outer | state
        try:
            return function(library, values), {name: library.state[name] for name in state}
        finally:
            library.state = outer


def choose(library: Library, branch: Branch, condition: Any, values: Sequence[Any]) -> list[Any]:
    threaded = _Threaded(library, branch)
    like: list[Any] = []

    def side(function: Any, other: Any = None) -> Any:
        results, state = threaded.call(function, threaded.start, values)
        like[:] = results
        leaves = _leaves(library, results)
        return _fitted(leaves, other or leaves, "The branches give different shapes"), state

    otherwise, then = branch.sides
    first, second = (jax.eval_shape(functools.partial(side, x))[0] for x in branch.sides)
    leaves, state = lax.cond(condition, lambda: side(then, first), lambda: side(otherwise, second))
    library.state.update(state)
    return _rebuilt(like, leaves)


def repeat(library: Library, loop: Loop, values: Sequence[Any]) -> list[Any]:
    """A loop with no bound, which jax can run but not differentiate."""
    if loop.listed:
        raise NotStatic("The loop keeps values for its gradient, and has no maximum_iterations")
    threaded, start, fixed = (
        _Threaded(library, loop),
        values[: loop.carried],
        values[loop.carried :],
    )

    def run(function: Any, carry: Any) -> Any:
        results, state = threaded.call(function, carry[1], [*_rebuilt(start, carry[0]), *fixed])
        return _leaves(library, results), state

    body, leaves = functools.partial(run, loop.body), _leaves(library, start)
    after, _ = jax.eval_shape(body, (leaves, threaded.start))
    carry = _fitted(leaves, after, "The loop changes a shape"), threaded.start
    leaves, state = lax.while_loop(lambda carry: run(loop.cond, carry)[0][0], body, carry)
    library.state.update(state)
    return _rebuilt(start, leaves)


def _limits(library: Library, loop: Loop, values: Sequence[Any]) -> Iterator[int | None]:
    """After how many iterations each limit on a counter ends the loop, if that is known."""
    for limit, function in loop.limits:
        start, end = map(library.known, (values[limit.counter], *function(library, values)))
        step = loop.counting.steps[limit.counter]
        if start is None or end is None:
            yield None
        else:
            yield len(range(int(start), int(end) + limit.inclusive * (1 if step > 0 else -1), step))


def _bound(library: Library, loop: Loop, values: Sequence[Any]) -> tuple[int, bool]:
    """The most iterations that a loop can have, and whether it is sure to have them all."""
    limits = list(_limits(library, loop, values))
    bounds = [count for count in limits if count is not None]
    if loop.counting.is_only_limited and None not in limits:
        return min(bounds), True
    # One more iteration would index past the end of a list.
    for access in (*loop.counting.reads, *loop.counting.writes):
        items, step = values[access.items], loop.counting.steps[access.counter]
        start = int(library.needed(values[access.counter]))
        if items.growing:
            raise NotStatic("A TensorArray grows")
        bounds.append(len(range(start, items.size if step > 0 else -1, step)))
    if min(bounds, default=_LONGEST_SCAN + 1) > _LONGEST_SCAN:
        raise NotStatic("The loop has no bound")
    return min(bounds), False


def scan(library: Library, loop: Loop, values: Sequence[Any]) -> list[Any]:
    """A loop with a bound, which jax can differentiate. Iterations past its end do nothing."""
    count, is_exact = _bound(library, loop, values)
    counting, threaded = loop.counting, _Threaded(library, loop)
    if not count:
        raise NotStatic("The loop has no iterations")
    indices = {
        access: library.needed(values[access.counter])
        + counting.steps[access.counter] * np.arange(count)
        for access in (*counting.reads, *counting.writes)
    }
    written = [write.items for write in counting.writes]
    kept = [index for index in range(loop.carried) if index not in written]
    start = [values[index] for index in kept]

    def with_kept(leaves: Sequence[Any]) -> list[Any]:
        latest = dict(zip(kept, _rebuilt(start, leaves), strict=True))
        return [latest.get(index, x) for index, x in enumerate(values)]

    def iterate(carry: Any, elements: Any) -> Any:
        results, state = threaded.call(loop.streamed, carry[1], [*with_kept(carry[0]), *elements])
        leaves = _leaves(library, results)
        streamed = [*(leaves[index] for index in written), *leaves[loop.carried :]]
        return ([leaves[index] for index in kept], state), (streamed, np.True_)

    def iterate_if_due(carry: Any, elements: Any) -> Any:
        (due,), _ = threaded.call(loop.cond, carry[1], with_kept(carry[0]))
        idle = jax.tree.map(lambda y: jnp.zeros(y.shape, y.dtype), given)
        return lax.cond(due, iterate, lambda carry, _: (carry, idle), carry, elements)

    sources = [library.array(values[read.items].read(indices[read])) for read in counting.reads]
    leaves = _leaves(library, start)
    (after, _), given = jax.eval_shape(iterate, (leaves, threaded.start), [x[0] for x in sources])
    carry = _fitted(leaves, after, "The loop changes a shape"), threaded.start
    step = iterate if is_exact else iterate_if_due
    (leaves, state), (streams, ran) = lax.scan(step, carry, sources, count)
    if not is_exact:
        (overran,), _ = threaded.call(loop.cond, state, with_kept(leaves))
        if library.known(overran):
            raise NotStatic("The loop goes past the end of a TensorArray")
        leaves, streams = jax.tree.map(
            lambda x: library.spoiled(x, overran, as_dtype(x.dtype)), (leaves, streams)
        )
    results = with_kept(leaves)[: loop.carried]
    for write, rows in zip(counting.writes, streams, strict=False):
        items = values[write.items]
        if not is_exact and (items.items or items.rows is not None):
            rows = jnp.where(
                ran.reshape(-1, *[1] * (rows.ndim - 1)), rows, items.read(indices[write])
            )
        results[write.items] = items.write(indices[write], rows)
    for index, gain in counting.steps.items():
        if is_exact and isinstance(values[index], np.ndarray):
            results[index] = np.asarray(values[index] + gain * count)
    library.state.update(state)
    listed = zip(loop.listed, streams[len(written) :], strict=True)
    return results + [ArrayList(library, count, dtype).with_rows(rows) for dtype, rows in listed]
