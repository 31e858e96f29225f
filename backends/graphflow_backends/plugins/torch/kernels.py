"""Each primitive in torch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphflow_backends.eager import Writer
from graphflow_backends.plugin import Kernel
from graphflow_backends.plugins.torch import blocks, windows
from graphflow_backends.reference.kernels import CPU_TRUNCATES
from graphflow_backends.reference.patches import slices
from graphflow_backends.reference.sorting import top_k
from graphflow_format.ir.dtypes import PORTABLE, DType
from graphflow_format.ir.primitives import Padding, holding_integer
from graphflow_format.ir.terms import Sizes, Term

TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in PORTABLE}

# Functions that take `out`.
_ELEMENTWISE: dict[str, Kernel] = {
    **{
        name: getattr(torch, name)
        for group in (
            ("neg", "abs", "floor", "ceil", "round", "exp", "expm1", "log", "log1p", "sqrt"),
            ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "erf", "erfc", "lgamma"),
            ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sigmoid"),
            ("add", "sub", "mul", "div", "pow", "maximum", "minimum"),
            ("less", "less_equal", "not_equal", "logical_not", "logical_and", "logical_or"),
        )
        for name in group
    },
    "equal": torch.eq,
    "mask": torch.mul,
    "floor_div": torch.floor_divide,
    "floor_mod": torch.remainder,
    "bit_and": torch.bitwise_and,
    "bit_or": torch.bitwise_or,
    "bit_xor": torch.bitwise_xor,
    "shift_left": torch.bitwise_left_shift,
    "shift_right": torch.bitwise_right_shift,
}


def _polygamma(x: Tensor, order: int) -> Tensor:
    # torch's own first order stops its series at nine digits.
    wide = x.double()
    result: Tensor = torch.special.zeta(2, wide) if order == 1 else torch.polygamma(order, wide)
    return result.to(x.dtype)


def _prod(x: Tensor, axes: Sizes) -> Tensor:
    for axis in reversed(axes):
        x = x.prod(axis, dtype=x.dtype)
    return x


def _unslice(x: Tensor, shape: Sizes, spans: tuple[range, ...]) -> Tensor:
    out = x.new_zeros(shape)
    out[slices(spans)] = x
    return out


def _pad(x: Tensor, padding: Padding, value: float) -> Tensor:
    return F.pad(x, [width for pair in reversed(padding) for width in pair], value=value)


def _scatter(how: str) -> Kernel:
    def scatter(x: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
        positions = indices.long().reshape(-1, *[1] * (x.ndim - 1)).expand(rows.shape)
        return x.scatter_reduce_(0, positions, rows, how)

    return scatter


def _sparse_dot(rows: Tensor, columns: Tensor, values: Tensor, dense: Tensor, count: int) -> Tensor:
    ordered, order = rows.sort(stable=True)
    starts = torch.searchsorted(ordered, torch.arange(count, device=rows.device))
    return F.embedding_bag(
        columns[order].long(), dense, starts, mode="sum", per_sample_weights=values[order]
    )


def _check(x: Tensor, low: int, high: int, **description: object) -> int | None:
    least, most = map(int, torch.aminmax(x))
    if low <= least and most < high:
        return None
    return int(x[(x < low) | (x >= high)][0])


KERNELS: dict[str, Kernel] = {
    **_ELEMENTWISE,
    "sign": lambda x: torch.where(x != x, x, x.sign()),
    "polygamma": _polygamma,
    "select": torch.where,
    "cast": lambda x, dtype: x.to(TORCH_DTYPES[dtype]),
    "reduce_sum": lambda x, axes: x.sum(axes, dtype=x.dtype),
    "reduce_prod": _prod,
    "reduce_max": lambda x, axes: x.amax(axes),
    "reduce_min": lambda x, axes: x.amin(axes),
    "reduce_all": lambda x, axes: x.all(axes),
    "reduce_any": lambda x, axes: x.any(axes),
    "argmax": lambda x, axis: x.argmax(axis),
    "argmin": lambda x, axis: x.argmin(axis),
    "cumsum": lambda x, axis: x.cumsum(axis, dtype=x.dtype),
    "cumprod": lambda x, axis: x.cumprod(axis, dtype=x.dtype),
    "argsort": lambda x: x.argsort(stable=True),
    "reshape": lambda x, shape: x.reshape(shape),
    "broadcast": lambda x, shape: x.expand(shape),
    "transpose": lambda x, order: x.permute(order),
    "reverse": lambda x, axes: x.flip(axes),
    "slice": lambda x, spans: x[slices(spans)],
    "unslice": _unslice,
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "pad": _pad,
    "take": lambda x, indices, axis: x.index_select(axis, indices),
    "scatter_set": lambda x, indices, rows: x.index_copy_(0, indices.long(), rows),
    "scatter_add": lambda x, indices, rows: x.index_add_(0, indices, rows),
    "scatter_mul": _scatter("prod"),
    "scatter_min": _scatter("amin"),
    "scatter_max": _scatter("amax"),
    "dot": torch.matmul,
    "sparse_dot": _sparse_dot,
    "conv": windows.conv,
    "conv_input_grad": windows.conv_input_grad,
    "conv_filter_grad": windows.conv_filter_grad,
    "max_pool": windows.max_pool,
    "sum_pool": windows.sum_pool,
    "max_pool_grad": windows.max_pool_grad,
    "sum_pool_grad": windows.sum_pool_grad,
    "check": _check,
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
}


def _truncate(x: Tensor, dtype: DType) -> Tensor:
    return x.to(TORCH_DTYPES[holding_integer(dtype)]).to(TORCH_DTYPES[dtype])


@np.errstate(invalid="ignore")
def _top_k(x: torch.Tensor, k: int) -> torch.Tensor:
    """By numpy, since `torch.topk` gives ties in no set order."""
    return torch.from_numpy(top_k(x.numpy(), k))


CPU_KERNELS = KERNELS | blocks.CONVOLUTIONS
CPU_KERNELS["top_k"] = _top_k
if CPU_TRUNCATES:
    CPU_KERNELS["truncate"] = _truncate


def _with_out(function: Kernel) -> Callable[[Term], Writer]:
    def choose(term: Term) -> Writer:
        if len(term.inputs) == 1:
            return lambda x, out: function(x, out=out)
        return lambda x, y, out: function(x, y, out=out)

    return choose


def _sum(term: Term) -> Writer:
    axes, dtype = term.attrs["axes"], TORCH_DTYPES[term.dtype]
    return lambda x, out: torch.sum(x, axes, dtype=dtype, out=out)


def _concat(term: Term) -> Writer:
    axis = term.attrs["axis"]
    return lambda *tensors: torch.cat(tensors[:-1], axis, out=tensors[-1])


WRITERS: dict[str, Callable[[Term], Writer]] = {
    **{name: _with_out(function) for name, function in _ELEMENTWISE.items()},
    "dot": _with_out(torch.matmul),
    "cast": lambda term: lambda x, out: out.copy_(x),
    "select": lambda term: lambda condition, x, y, out: torch.where(condition, x, y, out=out),
    "reduce_sum": _sum,
    "concat": _concat,
}


# On a CPU, torch's loops that read or write booleans take one element at a time.
_COMPARISONS = {name: getattr(np, name) for name in ("less", "less_equal", "equal", "not_equal")}
_MANY_ELEMENTS, _FEW_COLUMNS, _FEW_THREADS = 1 << 13, 16, 2


def _comparison(term: Term) -> Writer:
    if term.size < _MANY_ELEMENTS:
        return WRITERS[term.op](term)
    compare = _COMPARISONS[term.op]
    return lambda x, y, out: compare(x.numpy(), y.numpy(), out=out.numpy())


@np.errstate(invalid="ignore")
def _mask_by_numpy(x: Tensor, condition: Tensor, out: Tensor) -> None:
    np.multiply(x.numpy(), condition.numpy(), out.numpy())


def _mask(term: Term) -> Writer:
    if term.size < _MANY_ELEMENTS or not term.dtype.is_floating:
        return WRITERS[term.op](term)
    # torch first makes floats of the whole condition, which only several threads make up for.
    if torch.get_num_threads() <= _FEW_THREADS and term.dtype.size >= 4:
        return _mask_by_numpy
    return lambda x, condition, out: torch.mul(x, condition.view(torch.uint8), out=out)


def _dot(term: Term) -> Writer:
    left, columns = term.inputs[0], term.shape[-1]
    if left.op != "transpose" or columns > _FEW_COLUMNS or left.size < _MANY_ELEMENTS:
        return WRITERS[term.op](term)
    # The gradient of a narrow layer's weights. MKL computes its transpose ten times as fast.
    return lambda a, b, out: out.copy_(torch.matmul(b.mT, a.mT).mT)


# Those that take the place of some of `WRITERS`.
CPU_WRITERS = dict.fromkeys(_COMPARISONS, _comparison) | {"mask": _mask, "dot": _dot}
