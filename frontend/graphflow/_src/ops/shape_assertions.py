"""One assertion on the shapes of several tensors, whose sizes have names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import control_dependencies, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.tensor_shape import Dimension
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import assert_equal, assert_rank, assert_rank_at_least
from graphflow._src.ops.control import group
from graphflow._src.ops.elementwise import minimum
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import int32

# For each axis a size, a name, or None or "." for any size. `...` or "*" may come first.
_Pattern = Iterable[Hashable]


def _with_an_axis(x: Tensor) -> Tensor:
    """A scalar counts as a vector of one element."""
    if x.type.rank:
        return x
    missing = arrays.ones([1 - minimum(arrays.rank(x), 1)], int32) if x.type.rank is None else [1]
    return arrays.reshape(x, arrays.concat([arrays.shape(x), missing], 0))


def _symbols(pattern: _Pattern) -> tuple[list[Hashable], bool]:
    """Those of the last axes, and whether more axes may come before them."""
    symbols = [x.value if isinstance(x, Dimension) else x for x in pattern]
    is_open = symbols[:1] in ([...], ["*"])
    symbols = symbols[1:] if is_open else symbols or [1]
    if ... in symbols or "*" in symbols:
        raise ValueError(f"Only the first item of {pattern} can stand for several axes")
    return symbols, is_open


def assert_shapes(
    shapes: Mapping[Operand, _Pattern | None] | Iterable[tuple[TensorLike, _Pattern | None]],
    data: Sequence[TensorLike] | None = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """An op that fails unless each tensor fits its pattern, such as `("N", 3)`.

    Axes with the same name must have the same size. A fault that is known now is a ValueError.
    """
    pairs = list(shapes.items() if isinstance(shapes, Mapping) else shapes)
    checks: list[Operation] = []
    bound: dict[Hashable, Extent] = {}
    with name_scope(name, "assert_shapes", [x for x, _ in pairs]):
        for value, pattern in pairs:
            if pattern is None:
                continue
            x, (symbols, is_open) = _with_an_axis(convert_to_tensor(value)), _symbols(pattern)
            check = assert_rank_at_least if is_open else assert_rank
            checks.append(check(x, len(symbols), data, summarize, message))
            for axis, symbol in enumerate(symbols, -len(symbols)):
                if symbol in (None, "."):
                    continue
                with control_dependencies(checks[-1:]):
                    size = arrays.dimension(x, axis)
                text = str(symbol)
                wanted = int(text) if text.isdigit() else bound.setdefault(symbol, size)
                claim = f"{message or ''} Axis {axis} of {x.name} must have size {symbol}".strip()
                if not (isinstance(size, int) and isinstance(wanted, int)):
                    checks.append(assert_equal(size, wanted, data, summarize, claim))
                elif size != wanted:
                    raise ValueError(f"{claim}, which is {wanted}, but its shape is {x.shape}")
        return group(checks)
