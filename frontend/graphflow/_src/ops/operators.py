"""What Python's operators do to tensors and variables."""

from __future__ import annotations

import functools
from collections.abc import Callable

from graphflow._src.core.tensor import Operand, Tensor, TensorLike
from graphflow._src.ops import elementwise as math
from graphflow._src.ops.indexing import getitem
from graphflow._src.ops.linalg import matmul


def _on_bits(name: str, logical: Callable[..., Tensor]) -> Callable[..., Tensor]:
    bitwise = math.binary(f"Bitwise{name.capitalize()}")

    def operator(x: TensorLike, y: TensorLike) -> Tensor:
        return (logical if (x if isinstance(x, Operand) else y).dtype.is_bool else bitwise)(
            x, y, name
        )

    return operator


_NAMED_AFTER_OPERATOR: dict[str, Callable[..., Tensor]] = {
    "add": math.add_v2,
    "sub": math.subtract,
    "mul": math.multiply,
    "truediv": math.truediv,
    "floordiv": math.floordiv,
    "mod": math.mod,
    "pow": math.pow,
    "matmul": matmul,
}

OPERATORS: dict[str, Callable[..., Tensor]] = {
    **{name: functools.partial(f, name=name) for name, f in _NAMED_AFTER_OPERATOR.items()},
    "and": _on_bits("and", math.logical_and),
    "or": _on_bits("or", math.logical_or),
    "xor": _on_bits("xor", math.not_equal),
    "invert": lambda x: (math.logical_not if x.dtype.is_bool else math.unary("Invert"))(x),
    "less": math.less,
    "less_equal": math.less_equal,
    "greater": math.greater,
    "greater_equal": math.greater_equal,
    "neg": math.negative,
    "abs": math.abs,
    "getitem": getitem,
}
