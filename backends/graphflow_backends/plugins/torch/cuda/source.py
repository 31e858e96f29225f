"""Writes a loop as a kernel in CUDA C. Only numbers from a graph reach the text."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from graphflow_backends.fused.kernels import Access, Expr, Loop
from graphflow_backends.fused.views import View
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import DType, float16, float32
from graphflow_format.ir.terms import Term

THREADS = 256
# In a long loop a thread takes several elements, since it takes many loads to keep memory busy.
_LONG, _ELEMENTS_PER_THREAD = 1 << 19, 4

_IN_LIBM = (
    *("exp", "expm1", "log", "log1p", "sqrt", "floor", "ceil", "erf", "erfc", "lgamma"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh"),
)
# The operands are {0}, {1} and {2}. {f} is the suffix of the C library's functions.
_ANY_DTYPE = {
    "sign": "{0} > 0 ? 1 : {0} < 0 ? -1 : {0}",
    "maximum": "{0} > {1} || {0} != {0} ? {0} : {1}",
    "minimum": "{0} < {1} || {0} != {0} ? {0} : {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "select": "{0} ? {1} : {2}",
    "mask": "{0} * {1}",
    "cast": "{0}",
}
_FLOATS = {
    **_ANY_DTYPE,
    **{name: name + "{f}({0})" for name in _IN_LIBM},
    "atan2": "atan2{f}({0}, {1})",
    "pow": "pow{f}({0}, {1})",
    "round": "rint{f}({0})",
    "abs": "fabs{f}({0})",
    "sigmoid": "1 / (1 + exp{f}(-{0}))",
    "neg": "-{0}",
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
}
# Only unsigned arithmetic is sure to wrap.
_INTEGERS = {
    **_ANY_DTYPE,
    "cast": "(long long){0}",
    "abs": "{0} < 0 ? 0ULL - {0} : {0}",
    "neg": "0ULL - {0}",
    "add": "0ULL + {0} + {1}",
    "sub": "0ULL + {0} - {1}",
    "mul": "1ULL * {0} * {1}",
    "shift_left": "1ULL * {0} << {1}",
    "shift_right": "{0} >> {1}",
    "bit_and": "{0} & {1}",
    "bit_or": "{0} | {1}",
    "bit_xor": "{0} ^ {1}",
}
_BOOLEANS = {
    **_ANY_DTYPE,
    "logical_not": "!{0}",
    "logical_and": "{0} & {1}",
    "logical_or": "{0} | {1}",
}
_EXPRESSIONS = {"f": _FLOATS, "i": _INTEGERS, "u": _INTEGERS, "b": _BOOLEANS}

_WIDTHS = {1: "char", 2: "short", 4: "int", 8: "long long"}
# Loops only move float16, so its bits will do.
_NAMED_TYPES = {
    "bool": "bool",
    "float16": "unsigned short",
    "float32": "float",
    "float64": "double",
}


class Source(NamedTuple):
    """`text` follows the kernel's name. Its parameters are the addresses of `views`."""

    text: str
    views: list[View]
    blocks: int


def computes(term: Term) -> bool:
    has_float16 = any(x.dtype is float16 for x in (term, *term.inputs))
    return not has_float16 and term.op in _EXPRESSIONS[term.dtype.numpy.kind]


def _type(dtype: DType) -> str:
    sign = "unsigned" if dtype.is_unsigned else "signed"
    return _NAMED_TYPES.get(dtype.name) or f"{sign} {_WIDTHS[dtype.size]}"


def _number(value: float, dtype: DType) -> str:
    if dtype is float16:
        return str(np.float16(value).view(np.uint16))
    if not dtype.is_floating:
        return f"({_type(dtype)}){int(value) % 2**64}ULL"
    if math.isfinite(value):
        return repr(float(value))
    return f"{0 if math.isnan(value) else math.copysign(1, value)} / 0.0"


def write(loop: Loop) -> Source:
    """For a loop whose steps are independent. Neighbouring threads store neighbouring elements."""
    views, size = loop.views(), math.prod(loop.shape)
    order = sorted(range(len(loop.shape)), key=lambda axis: -abs(views[0].strides[axis]))
    axes = merged(
        tuple(loop.shape[axis] for axis in order), [x.transpose(order).strides for x in views]
    )
    reach = max(sum(count * abs(steps[at]) for count, steps in axes) for at in range(len(views)))
    index = "int" if max(size, reach) < 1 << 30 else "long long"

    def element(view: View, further: str = "") -> str:
        at = views.index(view)
        moves = (f"i{axis} * {steps[at]}" for axis, (_, steps) in enumerate(axes) if steps[at])
        return f"p{at}[{' + '.join(moves) or 0}{further}]"

    def place(access: Access) -> str:
        rows = f" + {element(access.indices)} * {access.index_stride}LL" if access.indices else ""
        return element(access.view, rows)

    def value(expr: Expr) -> str:
        if expr.op == "load":
            return place(expr.detail)
        if expr.op == "number":
            return _number(expr.detail, expr.dtype)
        template = _EXPRESSIONS[expr.dtype.numpy.kind][expr.op]
        suffix = "f" if expr.dtype is float32 else ""
        return template.format(*(names[x] for x in expr.args), f=suffix)

    lines, inner = [], size
    for axis, (count, _) in enumerate(axes):
        inner //= count
        lines.append(f"{index} i{axis} = i / {inner}{f' % {count}' if axis else ''};")
    names: dict[Expr, str] = {}
    for expr in loop.expressions():
        lines.append(f"{_type(expr.dtype)} v{len(names)} = {value(expr)};")
        names[expr] = f"v{len(names)}"
    lines += [f"{place(store.place)} = {names[store.value]};" for store in loop.stores]

    is_long = size >= _LONG and size % (THREADS * _ELEMENTS_PER_THREAD) == 0
    each = _ELEMENTS_PER_THREAD if is_long else 1
    parameters = (f"{_type(x.dtype)} *__restrict__ p{at}" for at, x in enumerate(views))
    text = [
        f"({', '.join(parameters)}) {{",
        "#pragma unroll",
        f"for (int k = 0; k < {each}; k++) {{",
        f"unsigned {index} i = (({index})blockIdx.x * {each} + k) * {THREADS} + threadIdx.x;",
        *([] if is_long else [f"if (i >= {size}) return;"]),
        *lines,
        "}}",
    ]
    return Source("\n".join(text), views, -(-size // (THREADS * each)))
