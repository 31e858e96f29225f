"""Elementwise ops, reductions and products."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from graphflow._src.interop.export.selection import alone
from graphflow._src.interop.onnx.graph import RULES, Builder, NoForm, Value, rule
from graphflow._src.interop.onnx.rules.strings import STRINGS_OPSET
from graphflow_backends.planner.lower import lower
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType, bool_, int32, int64, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.linear import split_equation
from graphflow_format.ops.traits import BROADCASTING


def _same_as(op: str) -> Callable[..., Value]:
    return lambda g, *inputs, **attrs: getattr(g, op)(*inputs, **attrs)


def _log1p(g: Builder, x: Value) -> Value:
    """The quotient makes up for the rounding of 1 + x."""
    one = g.like(x, 1)
    total = g.Add(x, one)
    corrected = g.Mul(g.Log(total), g.Div(x, g.Sub(total, one)))
    return g.Where(g.Equal(total, one), x, g.Where(g.Equal(total, x), g.Log(x), corrected))


def _expm1(g: Builder, x: Value) -> Value:
    one, power = g.like(x, 1), g.Exp(x)
    near_zero = g.Mul(g.Tanh(g.Mul(x, g.like(x, 0.5))), g.Add(power, one))
    return g.Where(g.Less(g.Abs(x), one), near_zero, g.Sub(power, one))


def _harmless(g: Builder, y: Value) -> Value:
    """A divisor with 1 for -1, by which dividing the lowest integer stops the processor."""
    if y.dtype.is_unsigned or (y.array is not None and -1 not in y.array):
        return y
    return g.Where(g.Equal(y, g.like(y, -1)), g.like(y, 1), y)


def _floor_div(g: Builder, x: Value, y: Value) -> Value:
    divisor = _harmless(g, y)
    truncated = g.Div(x, divisor)
    is_floor = g.Equal(g.Sub(x, g.Mul(truncated, divisor)), g.Mod(x, divisor))
    floor = g.Sub(truncated, g.cast(g.Not(is_floor), x.dtype))
    return floor if divisor is y else g.Where(g.Equal(divisor, y), floor, g.Neg(x))


def _floor_mod(g: Builder, x: Value, y: Value) -> Value:
    if not x.dtype.is_floating:
        return g.Mod(x, _harmless(g, y))
    rest = g.Mod(x, y, fmod=1)
    return g.Where(g.Less(g.Mul(rest, g.Sign(y)), g.like(x, 0)), g.Add(rest, y), rest)


def _atan2(g: Builder, y: Value, x: Value) -> Value:
    def is_negative(z: Value) -> Value:  # as -0 is
        return g.Less(g.Add(z, g.Reciprocal(z)), g.like(x, 0))

    height, width = g.Abs(y), g.Abs(x)
    angle = g.Atan(g.Where(g.Equal(height, width), g.Sign(height), g.Div(height, width)))
    angle = g.Where(is_negative(x), g.Sub(g.like(x, math.pi), angle), angle)
    return g.Where(is_negative(y), g.Neg(angle), angle)


# An elementwise op is written as its expansion, which holds for any shapes.
PRIMITIVES: dict[str, Callable[..., Value]] = {
    **{
        name: _same_as(name.capitalize())
        for names in (
            "neg abs sign floor ceil round exp log sqrt erf sigmoid add sub mul div pow less equal",
            "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh",
        )
        for name in names.split()
    },
    **{f"logical_{name}": _same_as(name.capitalize()) for name in ("not", "and", "or")},
    **{f"bit_{name}": _same_as(f"Bitwise{name.capitalize()}") for name in ("and", "or", "xor")},
    "maximum": _same_as("Max"),
    "minimum": _same_as("Min"),
    "less_equal": _same_as("LessOrEqual"),
    "not_equal": lambda g, x, y: g.Not(g.Equal(x, y)),
    "log1p": _log1p,
    "expm1": _expm1,
    "erfc": lambda g, x: g.Sub(g.like(x, 1), g.Erf(x)),
    "atan2": _atan2,
    "floor_mod": _floor_mod,
    "floor_div": _floor_div,
    "select": lambda g, condition, x, y: g.select(condition, x, y, x.dtype),
    "cast": Builder.cast,
}


def _by_expansion(g: Builder, *inputs: Value, **attrs: object) -> Value:
    scalars = [TensorType(x.dtype, ()) for x in inputs]
    segment = lower(alone(g.node, scalars), [()] * len(inputs), {}, (), PRIMITIVES)

    @functools.cache
    def value(term: Term) -> Value:
        if term.op == "input":
            given: Value = inputs[term.attrs["index"]]
            return given
        if term.op == "constant":
            return g.constant(term.attrs["value"])
        result = PRIMITIVES[term.op](g, *map(value, term.inputs), **term.attrs)
        return Value(result.name, TensorType(term.dtype, None))

    return value(segment.outputs[0])


for _ops in (
    "Neg Abs Sign Square Reciprocal Rsqrt Round Rint LogicalNot Invert Floor Ceil Exp Expm1 Log",
    "Log1p Sqrt Sigmoid Sin Cos Tan Asin Acos Atan Erf Erfc Sinh Cosh Tanh Asinh Acosh Atanh",
    "IsNan IsInf IsFinite Less LessEqual Greater GreaterEqual Cast",
    "Relu Relu6 Elu Selu Softplus Softsign LeakyRelu ReluGrad Relu6Grad LeakyReluGrad",
    " ".join(BROADCASTING - {"LeftShift", "RightShift"}),
):
    rule(_ops)(_by_expansion)


def _activation(g: Builder, x: Value, **attrs: object) -> Value:
    """Runtimes fuse these with what comes before, but have them for narrow floats only."""
    if x.dtype.is_floating and x.dtype.size < 8:
        return _same_as(g.node.op)(g, x, **attrs)
    return _by_expansion(g, x)


@rule("Equal NotEqual")
def _compare(g: Builder, x: Value, y: Value, **attrs: object) -> Value:
    if x.dtype is not string:
        return _by_expansion(g, x, y)
    g.require(STRINGS_OPSET)
    return g.Equal(x, y) if g.node.op == "Equal" else g.Not(g.Equal(x, y))


rule("Relu Elu Selu Softsign LeakyRelu")(_activation)
RULES["Relu6"] = lambda g, x: g.Clip(x, g.like(x, 0), g.like(x, 6))
RULES["AddN"] = lambda g, parts: functools.reduce(g.Add, parts)


@rule("Select")
def _select(g: Builder, condition: Value, x: Value, y: Value) -> Value:
    if condition.type.rank == 1 and x.type.rank is not None:
        condition = g.Unsqueeze(condition, [*range(1, x.rank)]) if x.rank > 1 else condition
    elif condition.type.rank in (1, None):
        rank = g.Size(g.Shape(x))
        ones = g.filled(g.ints(g.Sub(rank, g.Size(g.Shape(condition)))), 1, int64)
        condition = g.reshape(condition, g.join(g.Shape(condition), ones))
    return g.select(condition, x, y, x.dtype)


_REDUCTIONS = {name: name for name in ("Sum", "Mean", "Prod", "Max", "Min")}
_REDUCTIONS |= {"All": "Min", "Any": "Max"}


@rule(" ".join(_REDUCTIONS))
def _reduce(g: Builder, x: Value, axes: Value, keep_dims: bool) -> Value:
    is_bool = x.dtype.is_bool
    if axes.array is not None and x.type.rank is not None:
        axes = g.constant(shapes.axis_set(axes.array.ravel().tolist(), x.rank), int64)
    reduce = getattr(g, f"Reduce{_REDUCTIONS[g.node.op]}")
    numbers = g.cast(x, int32) if is_bool else x
    result: Value = reduce(numbers, g.ints(axes), keepdims=keep_dims, noop_with_empty_axes=1)
    return g.Greater(result, g.constant(0, int32)) if is_bool else result


@rule("SumTo")
def _sum_to(g: Builder, x: Value, shape: Value) -> Value:
    sizes, target = g.Shape(x), g.ints(shape)
    aligned = g.Pad(target, g.join(g.Sub(g.Shape(sizes), g.Shape(target)), [0]), 1)
    axes = g.Reshape(g.NonZero(g.Not(g.Equal(aligned, sizes))), [-1])
    return g.reshape(g.ReduceSum(x, axes, noop_with_empty_axes=1), target)


@rule("Unreduce")
def _unreduce(g: Builder, x: Value, shape: Value, axes: Value) -> Value:
    target, listed = g.ints(shape), g.ints(axes)
    kept = g.ScatterElements(target, listed, g.filled(g.Shape(listed), 1, int64))
    return g.Expand(g.reshape(x, kept), target)


@rule("ArgMax ArgMin")
def _position(g: Builder, x: Value, axis: Value, output_type: DType) -> Value:
    numbers = g.cast(x, int32) if x.dtype is bool_ else x
    return g.cast(getattr(g, g.node.op)(numbers, axis=axis.integer, keepdims=0), output_type)


@rule("TopKV2")
def _top_k(g: Builder, x: Value, k: Value) -> list[Value]:
    if k.type.value == 0:
        raise NoForm("of no elements")
    values, indices = g.several("TopK", 2, x, g.ints(k))
    return [values, g.cast(indices, int32)]


RULES["Cumsum"] = _same_as("CumSum")


def _transposed_if(g: Builder, x: Value, transposed: bool, rank: int | None) -> Value:
    if not transposed:
        return x
    rank = rank or x.rank
    return g.Transpose(x, perm=[*range(rank - 2), rank - 1, rank - 2])


@rule("MatMul BatchMatMulV2")
def _matmul(g: Builder, a: Value, b: Value, transpose_a: bool, transpose_b: bool) -> Value:
    rank = 2 if g.node.op == "MatMul" else None
    return g.MatMul(
        _transposed_if(g, a, transpose_a, rank), _transposed_if(g, b, transpose_b, rank)
    )


@rule("Einsum")
def _einsum(g: Builder, inputs: list[Value], equation: str) -> Value:
    operands, output = split_equation(equation, len(inputs))
    if (
        "..." in equation
        and len({x.rank - len(s) for x, s in zip(inputs, operands, strict=True) if "..." in s}) > 1
    ):
        raise NoForm("whose ellipses differ in length")
    return g.Einsum(*inputs, equation=f"{','.join(operands)}->{output}")
