"""The primitives of `plugin.CONTROL` in jax. Here their bodies are functions of arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from jax import Array, lax

Body = Callable[..., Sequence[Array]]


def _cond(condition: Array, *operands: Array, bodies: Sequence[Body]) -> list[Array]:
    otherwise, then = bodies
    return list(lax.cond(condition, lambda: [*then(*operands)], lambda: [*otherwise(*operands)]))


def _while(*operands: Array, bodies: Sequence[Body], carried: int, **bound: object) -> list[Array]:
    (body,), fixed = bodies, operands[carried:]
    return lax.while_loop(lambda xs: xs[0], lambda xs: [*body(*xs, *fixed)], [*operands[:carried]])


def _scan(
    *operands: Array, bodies: Sequence[Body], carried: int, streamed: int, trips: int
) -> list[Array]:
    (body,), start, rest = bodies, list(operands[:carried]), list(operands[carried:])

    def step(values: list[Array], rows: list[Array]) -> tuple[list[Array], list[Array]]:
        results = list(body(*values, *rows, *rest[streamed:]))
        return results[:carried], results[carried:]

    finals, stacks = lax.scan(step, start, rest[:streamed], trips)
    return [*finals, *stacks]


CONTROL_KERNELS: dict[str, Callable[..., list[Array]]] = {
    "cond": _cond,
    "while": _while,
    "scan": _scan,
}
