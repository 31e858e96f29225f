"""What the graph shows of vectors of sizes whose values are not known, as a sparse tensor's are."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.tensor import Operation, Tensor
from graphflow_format.ir.dtypes import INDICES

# An element of a vector or a scalar.
_Element = tuple[Tensor, int]


def _first_index(x: Tensor) -> int:
    """Negative if it is not known."""
    value = x.type.value
    first = value[0] if isinstance(value, tuple) and len(value) == 1 else value
    return first if isinstance(first, int) else -1


def _picked(op: Operation, at: int) -> _Element | None:
    return (op.inputs[0], _first_index(op.inputs[1])) if op.outputs[0].type.shape == () else None


def _sliced(op: Operation, at: int) -> _Element | None:
    return (op.inputs[0], at) if _first_index(op.inputs[1]) == 0 else None


# For an op and a place in its result, the element of an input that is there.
_SOURCES: dict[str, Callable[[Operation, int], _Element | None]] = {
    "Identity": lambda op, at: (op.inputs[0], at),
    "Cast": lambda op, at: (op.inputs[0], at),
    "Pack": lambda op, at: (op.inputs[at], 0) if at < len(op.inputs) else None,
    "Prod": lambda op, at: (op.inputs[0], 0) if op.inputs[0].type.shape == (1,) else None,
    "GatherV2": _picked,
    "StridedSlice": _picked,
    "Slice": _sliced,
}


def _is_copied(sizes: Tensor, axis: int, x: Tensor) -> bool:
    element: _Element | None = x, axis
    while element and element[0] is not sizes:
        x, at = element
        is_plain = x.dtype in INDICES and x.shape.rank in (0, 1) and at >= 0
        element = _SOURCES[x.op.type](x.op, at) if is_plain and x.op.type in _SOURCES else None
    return element is not None and element[1] == axis


def restates(new: Tensor, old: Tensor) -> bool:
    """Whether a reshape from the `old` sizes to the `new` ones is sure to change nothing."""
    match new.type.shape:
        case (int(rank),) if old.type.shape == (rank,):
            values = new.type.value or [None] * rank
            others = [values[axis] for axis in range(rank) if not _is_copied(old, axis, new)]
            return others in ([], [-1])
    return False
