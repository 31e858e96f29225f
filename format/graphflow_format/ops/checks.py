"""Run-time checks that expansions share."""

from __future__ import annotations

from graphflow_format.errors import InvalidArgumentError, OpError
from graphflow_format.ir import primitives as p
from graphflow_format.ir.dtypes import INDICES, int32, int64
from graphflow_format.ir.terms import Term


def flat_indices(indices: Term) -> Term:
    """Integers of any shape as the vector that `take` and `scatter` want."""
    flat = indices.reshape(indices.size)
    return flat if flat.dtype in INDICES else flat.astype(int64)


def bounded(indices: Term, size: int, noun: str = "Index", low: int = 0) -> Term:
    """`indices` as a vector, after a check that each is below `size`."""
    flat = flat_indices(indices)
    message = f"{noun} {{}} is not in [0, {size})"
    p.check(flat, low=low, high=size, message=message, error=InvalidArgumentError)
    return flat


def forbid(condition: Term, message: str, error: type[OpError] = InvalidArgumentError) -> None:
    """Fail the run if any element of `condition` is true."""
    found = p.reduce_any(condition, axes=tuple(range(condition.rank)))
    literal = message.replace("{", "{{").replace("}", "}}")
    p.check(found.astype(int32), low=0, high=1, message=literal, error=error)
