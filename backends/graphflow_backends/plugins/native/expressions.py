"""The one table of elementwise primitives as vector instructions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from graphflow_backends.plugins.native.ir import Function, Vector, scalar_type, splat
from graphflow_format.ir.dtypes import DType, bool_, float32, int32

Emitter = Callable[..., "Lanes"]


def _binary(op: str, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        operands = self, self.like(other)
        return EXPRESSIONS[op](*operands[:: -1 if reflected else 1])

    return method


class Lanes:
    """A vector in a function, with Python's operators."""

    def __init__(self, function: Function, vector: Vector) -> None:
        self.function, self.vector, self.dtype = function, vector, vector.dtype

    def like(self, value: Lanes | float) -> Lanes:
        if isinstance(value, Lanes):
            return value
        return Lanes(self.function, splat(value, self.dtype, self.vector.lanes))

    def result(self, instruction: str, dtype: DType | None = None) -> Lanes:
        name = self.function.value(instruction)
        return Lanes(self.function, Vector(name, dtype or self.dtype, self.vector.lanes))

    def intrinsic(self, name: str, *others: Lanes | float) -> Lanes:
        operands = (self.like(x).vector for x in (self, *others))
        return Lanes(self.function, self.function.intrinsic(name, *operands))

    def converted(self, how: str, dtype: DType) -> Lanes:
        return self.result(
            f"{how} {self.vector} to {self.vector._replace(dtype=dtype).type}", dtype
        )

    def by_kind(self, floats: str, signed: str, unsigned: str | None = None) -> str:
        if self.dtype.is_floating:
            return floats
        return signed if self.dtype.numpy.kind == "i" else unsigned or signed

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __and__, __or__, __xor__ = _binary("bit_and"), _binary("bit_or"), _binary("bit_xor")
    __lshift__, __rshift__ = _binary("shift_left"), _binary("shift_right")
    equals, differs = _binary("equal"), _binary("not_equal")


def _instruction(*names: str, result: DType | None = None) -> Emitter:
    """By the operands' kind: the instruction for floats, for signed and for unsigned integers."""
    return lambda x, y: x.result(f"{x.by_kind(*names)} {x.vector}, {y.vector.name}", result)


def select(condition: Lanes, if_true: Lanes | float, if_false: Lanes | float) -> Lanes:
    like = if_true if isinstance(if_true, Lanes) else if_false
    assert isinstance(like, Lanes)
    chosen = (str(like.like(x).vector) for x in (if_true, if_false))
    return condition.result(f"select {condition.vector}, {', '.join(chosen)}", like.dtype)


def _extreme(largest: bool) -> Emitter:
    def emit(x: Lanes, y: Lanes) -> Lanes:
        chosen = select(x > y if largest else x < y, x, y)
        return select(x.differs(x), x, chosen) if x.dtype.is_floating else chosen

    return emit


def cast(x: Lanes, dtype: DType) -> Lanes:
    if dtype is bool_:
        return x.differs(0)
    if x.dtype.is_floating and dtype.is_integer:
        return x.converted("fptoui" if dtype.is_unsigned else "fptosi", dtype)
    if dtype.is_floating and not x.dtype.is_floating:
        return x.converted(x.by_kind("", "sitofp", "uitofp"), dtype)
    if scalar_type(dtype) == scalar_type(x.dtype):
        return Lanes(x.function, x.vector._replace(dtype=dtype))
    if dtype.size < x.dtype.size:
        return x.converted(x.by_kind("fptrunc", "trunc"), dtype)
    return x.converted(x.by_kind("fpext", "sext", "zext"), dtype)


def _quotient(x: Lanes, y: Lanes) -> Lanes:
    """LLVM takes a lane that it knows to be 0 / 0, as an idle one can be, for 0 and not for NaN.

    It then drops the select that clears that lane. The fence hides the zero, and emits nothing.
    """
    return _instruction("fdiv", "")(x.intrinsic("arithmetic.fence"), y)


def _floored(x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """Integer division and its remainder. Idle lanes hold 0, and -1 could overflow: both trap."""
    negates = y.equals(-1 if not y.dtype.is_unsigned else 0)
    divisor = select(y.equals(0) | negates, 1, y)
    quotient = _instruction("", "sdiv", "udiv")(select(negates, 0 - x, x), divisor)
    rest = x - quotient * y
    too_high = rest.differs(0) & ((rest ^ y) < 0)
    return select(too_high, quotient - 1, quotient), select(too_high, rest + y, rest)


def _from_libm(name: str) -> Emitter:
    def emit(*operands: Lanes) -> Lanes:
        x = operands[0]
        function, kind, result = x.function, scalar_type(x.dtype), x.like(0)
        for lane in range(x.vector.lanes):
            scalars = [
                (kind, function.value(f"extractelement {y.vector}, i32 {lane}")) for y in operands
            ]
            value = function.call(kind, f"{name}f" if x.dtype is float32 else name, *scalars)
            result = x.result(f"insertelement {result.vector}, {kind} {value}, i32 {lane}")
        return result

    return emit


def _series(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.intrinsic("fmuladd", x, coefficient)
    return total


_FACTORIALS = [1 / math.factorial(n) for n in range(9)]
# ln 2 in two parts, the first so short that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds a float32 to a whole number, which is then its low bits.
_ROUNDER = 1.5 * 2**23


def _exp(x: Lanes) -> Lanes:
    """2**n * e**r, where r is at most ln(2) / 2. The power is in halves, which cannot overflow."""
    x = select(x < -104, -104, select(x > 89, 89, x))
    rounded = x.intrinsic("fmuladd", 1 / math.log(2), _ROUNDER)
    n = rounded - _ROUNDER
    rest = n.intrinsic("fmuladd", -_LN2_LOW, n.intrinsic("fmuladd", -_LN2_HIGH, x))
    power = rounded.converted("bitcast", int32) - 0x4B400000
    half = power >> 1
    first, second = (
        ((part + 127) << 23).converted("bitcast", float32) for part in (half, power - half)
    )
    return _series(rest, _FACTORIALS[:8]) * first * second


def _log(x: Lanes) -> Lanes:
    """n ln 2 + 2 atanh((m - 1) / (m + 1)), where x = m * 2**n and m is within sqrt(2) of 1."""
    tiny = x < 2.0**-126
    bits = select(tiny, x * 2.0**23, x).converted("bitcast", int32) - 0x3F3504F3
    n = cast(bits >> 23, float32) - select(tiny, x.like(23), 0)
    m = ((bits & 0x7FFFFF) + 0x3F3504F3).converted("bitcast", float32)
    s = (m - 1) / (m + 1)
    result = n * _LN2_HIGH + (n * _LN2_LOW + s * _series(s * s, [2 / k for k in range(1, 11, 2)]))
    special = select(x.equals(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), result, special)


def _tanh(x: Lanes) -> Lanes:
    size = x.intrinsic("fabs")
    near = x * _series(x * x, [1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925])
    return select(size < 0.35, near, (1 - 2 / (_exp(size + size) + 1)).intrinsic("copysign", x))


def _log1p(x: Lanes) -> Lanes:
    """The factor undoes the rounding of 1 + x."""
    total = x + 1
    return select(total.equals(1) | total.equals(math.inf), x, _log(total) * (x / (total - 1)))


def _expm1(x: Lanes) -> Lanes:
    return select(x.intrinsic("fabs") < 0.5, x * _series(x, _FACTORIALS[1:]), _exp(x) - 1)


def _bfloat16_bits(x: Lanes) -> Lanes:
    """The nearest bfloat16, with ties to the even one, in the upper half of an int32."""
    bits = x.converted("bitcast", int32)
    return select(x.differs(x), 0x7FC00000, (bits + 0x7FFF + ((bits >> 16) & 1)) & -0x10000)


def _pair(high: Lanes, low: Lanes) -> Lanes:
    both = _bfloat16_bits(high) | ((_bfloat16_bits(low) >> 16) & 0xFFFF)
    return both.converted("bitcast", float32)


_VECTORISED_FOR_FLOAT32 = {
    "exp": _exp,
    "log": _log,
    "tanh": _tanh,
    "log1p": _log1p,
    "expm1": _expm1,
}
_IN_LIBM = (
    *_VECTORISED_FOR_FLOAT32,
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "pow"),
    *("sinh", "cosh", "asinh", "acosh", "atanh", "erf", "erfc", "lgamma"),
)


def _transcendental(name: str) -> Emitter:
    def emit(*operands: Lanes) -> Lanes:
        own = _VECTORISED_FOR_FLOAT32.get(name) if operands[0].dtype is float32 else None
        return (own or _from_libm(name))(*operands)

    return emit


EXPRESSIONS: dict[str, Emitter] = {
    **{name: _transcendental(name) for name in _IN_LIBM},
    "neg": lambda x: x.result(f"fneg {x.vector}") if x.dtype.is_floating else 0 - x,
    "abs": lambda x: x.intrinsic("fabs") if x.dtype.is_floating else select(x < 0, 0 - x, x),
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, x)),
    "floor": lambda x: x.intrinsic("floor"),
    "ceil": lambda x: x.intrinsic("ceil"),
    "round": lambda x: x.intrinsic("rint"),
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "add": _instruction("fadd", "add"),
    "sub": _instruction("fsub", "sub"),
    "mul": _instruction("fmul", "mul"),
    "div": _quotient,
    "floor_div": lambda x, y: _floored(x, y)[0],
    "floor_mod": lambda x, y: _floored(x, y)[1],
    "maximum": _extreme(largest=True),
    "minimum": _extreme(largest=False),
    "less": _instruction("fcmp olt", "icmp slt", "icmp ult", result=bool_),
    "less_equal": _instruction("fcmp ole", "icmp sle", "icmp ule", result=bool_),
    "equal": _instruction("fcmp oeq", "icmp eq", result=bool_),
    "not_equal": _instruction("fcmp une", "icmp ne", result=bool_),
    "bit_and": _instruction("", "and"),
    "bit_or": _instruction("", "or"),
    "bit_xor": _instruction("", "xor"),
    "shift_left": _instruction("", "shl"),
    "shift_right": _instruction("", "ashr", "lshr"),
    "logical_and": lambda x, y: x & y,
    "logical_or": lambda x, y: x | y,
    "logical_not": lambda x: x ^ True,
    "select": select,
    "cast": cast,
    # No primitives: these make the factors of products in bfloat16.
    "rounded": lambda x: _bfloat16_bits(x).converted("bitcast", float32),
    "pair": _pair,
}


def goes_lane_by_lane(op: str, dtype: DType) -> bool:
    """Whether an expression calls the C library for each element."""
    return op in _IN_LIBM and not (dtype is float32 and op in _VECTORISED_FOR_FLOAT32)
