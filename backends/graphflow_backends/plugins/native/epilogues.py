"""The loop that follows a product, such as a bias and an activation, as part of that product.

A generic product stores a few rows, and the epilogue works on them while they are in the cache.
Code for a product's own shape has a light epilogue in line, on the sums in its registers.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from graphflow_backends.fused.kernels import Access, Expr, Kernel, Loop, Store, load
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native.expressions import Lanes, computed
from graphflow_backends.plugins.native.ir import Function, Vector, splat
from graphflow_backends.plugins.native.kernels import Contraction, Result, written
from graphflow_backends.plugins.native.machine import Code, Machine, linked
from graphflow_backends.plugins.native.markers import Marker
from graphflow_backends.plugins.native.tables import SLOTS, byte_strides, entry
from graphflow_format.ir.dtypes import int64, uint8

# finish(...) does some columns of `count` rows. Each row has `length` entries in the table `rows`,
# and they count from those at `starts`.
FINISH = (
    *("ptr %bases", "ptr %operands", "ptr %starts", "ptr %rows"),
    *("i64 %length", "i64 %count", "i64 %first", "i64 %columns"),
)
# A kernel's operands from here on are its result, and then the other views of the epilogue.
RESULT = 2
# A product may itself bring a few more views to its epilogue.
_MOST_VIEWS = SLOTS - RESULT - 5

# Whether a contraction takes an epilogue in. It is given that loop if the loop only updates what is
# there already, as an optimizer does.
Takes = Callable[[Contraction, Loop | None], bool]


def substituted(loop: Loop, change: Callable[[Expr], Expr | None]) -> Loop:
    """A loop in which each expression that `change` gives another for is replaced."""
    copies: dict[Expr, Expr] = {}
    for x in loop.expressions():
        copies[x] = change(x) or Expr(x.op, x.dtype, [copies[arg] for arg in x.args], x.detail)
    return Loop(loop.shape, [store._replace(value=copies[store.value]) for store in loop.stores])


def of_value(result: Result, value: Expr) -> Loop:
    """A loop that makes the result from an expression for its sums."""
    sums = Access(result.view)
    if result.epilogue is None:
        return Loop(result.view.shape, [Store(value, sums)])
    loop = substituted(result.epilogue, lambda x: value if x.detail == sums else None)
    if result.keeps_sums:
        loop.stores.append(Store(value, sums))
    return loop


def _is_plain(loop: Loop) -> bool:
    accesses = (*loop.loads(), *(store.place for store in loop.stores))
    combines = any(store.combine for store in loop.stores)
    return not combines and all(access.indices is None for access in accesses)


def _aligned(loop: Loop, out: View) -> Loop | None:
    """The loop over the shape of `out`, if it reads that element by element and along its rows."""
    reads = [view for view in loop.views() if view.buffer is out.buffer]
    if len(reads) != 1 or math.prod(loop.shape) != math.prod(out.shape):
        return None
    order = sorted(range(len(loop.shape)), key=lambda axis: -reads[0].strides[axis])
    changed = {}
    for view in loop.views():
        new = view.transpose(order).reshape(out.shape)
        if new is None or new.strides[-1] not in (0, 1):
            return None
        changed[view] = new
    if changed[reads[0]].squeezed() != out.squeezed():
        return None
    return Loop(out.shape, loop.stores_through((changed | {reads[0]: out}).__getitem__))


def _joined(contraction: Contraction, loop: Loop, is_last_use: bool, takes: Takes) -> Result | None:
    out = contraction.result.view
    if not {view.buffer for view in written(loop)}.isdisjoint(
        x.buffer for x in contraction.operands
    ):
        return None
    if len(loop.views()) > _MOST_VIEWS or not (epilogue := _aligned(loop, out)):
        return None
    if not all(view.strides[-1] for view in written(epilogue)):
        return None
    read = {access.view.buffer for access in epilogue.loads()}
    spare = [x for x in written(epilogue) if x.dtype is out.dtype and x.buffer not in read]
    narrows = all(x.dtype.size < out.dtype.size for x in written(epilogue))
    is_update = is_last_use and not spare and not narrows
    if not takes(contraction, epilogue if is_update else None):
        return None
    if not is_last_use or not spare:
        return Result(out, epilogue, keeps_sums=not is_last_use)
    # The sums go where a value made of them will go, and need no memory of their own.
    stores = epilogue.stores_through(lambda view: spare[0] if view == out else view)
    changes = [x for x in stores if x.value.detail != x.place]
    epilogue = Loop(out.shape, changes) if changes else None
    return Result(spare[0], epilogue, keeps_sums=len(changes) < len(stores))


def with_epilogues(kernels: Sequence[Kernel], takes: Takes) -> list[Kernel]:
    """A contraction moves down to the first loop that reads it, and takes that loop in."""
    users = Counter(b for kernel in kernels for b in {view.buffer for view in kernel.views()})
    ordered: dict[int, Kernel] = {}
    waiting: dict[Buffer, tuple[int, Contraction]] = {}
    for position, kernel in enumerate(kernels):
        ordered[position] = kernel
        met = [waiting.pop(x.buffer) for x in kernel.views() if x.buffer in waiting]
        if isinstance(kernel, Loop):
            for at, contraction in sorted(met, reverse=True) if _is_plain(kernel) else ():
                sums = contraction.result.view.buffer
                is_last_use = sums.argument is None and users[sums] == 2
                if result := _joined(contraction, kernel, is_last_use, takes):
                    del ordered[at]
                    ordered[position] = Contraction(contraction.term, contraction.operands, result)
                    break
        elif isinstance(kernel, Marker):
            waiting.clear()
        buffers = {view.buffer for view in written(kernel)}
        waiting = {
            sums: (at, contraction)
            for sums, (at, contraction) in waiting.items()
            if buffers.isdisjoint(x.buffer for x in contraction.operands)
        }
        if isinstance(kernel, Contraction):
            waiting[kernel.result.view.buffer] = position, kernel
    return list(ordered.values())


def _with_numbers_loaded(loop: Loop) -> Loop:
    """So that the code is the same whatever they are."""

    def loaded(x: Expr) -> Expr | None:
        if x.op != "number" or not x.dtype.is_floating or not x.detail:
            return None
        held = Buffer(0, array=np.array(x.detail, x.dtype.numpy))
        return load(View.whole(held, x.dtype, ()).broadcast(loop.shape))

    changed = substituted(loop, loaded)
    return changed if len(changed.views()) <= SLOTS - RESULT else loop


def write_vector(
    function: Function,
    loop: Loop,
    at: Mapping[View, str],
    lanes: int,
    mask: Vector | None,
    held: Mapping[View, Vector] = MappingProxyType({}),
) -> None:
    """One vector of an epilogue. Some views may be `held` in registers, and are not loaded."""

    def leaf(x: Expr) -> Lanes:
        if x.op == "number":
            return Lanes(function, splat(x.detail, x.dtype, lanes))
        view = x.detail.view
        vector = held.get(view) or function.load(at[view], x.dtype, lanes, view.strides[-1], mask)
        return Lanes(function, vector)

    values = computed(loop.expressions(), leaf)
    for value, place, _ in loop.stores:
        function.store(values[value].vector, at[place.view], 1, mask)


class Finish:
    """A result's epilogue as a function, whose `address` is 0 if there is none.

    The kernel that calls it has `views` among its operands. For each row, its tables hold the
    offset by each of `strides`, in bytes. The first is that of the result.
    """

    def __init__(self, result: Result, machine: Machine) -> None:
        loop = result.epilogue
        if loop and machine.any_shape:
            loop = _with_numbers_loaded(loop)
        self.views = list(dict.fromkeys([result.view, *(loop.views() if loop else ())]))
        self._by_row = [self._row_strides(view) for view in self.views]
        self.strides = list(dict.fromkeys([self._by_row[0], *filter(any, self._by_row)]))
        self.address = 0
        if loop:
            code = self._code(loop, machine.lanes(result.view.dtype))
            self._library, self.address = linked([code])[code.text]

    @staticmethod
    def _row_strides(view: View) -> tuple[int, ...]:
        axes = zip(view.shape[:-1], byte_strides(view), strict=False)
        return tuple(stride if size > 1 else 0 for size, stride in axes)

    def _code(self, loop: Loop, lanes: int) -> Code:
        function = Function(", ".join(FINISH))
        # For each view, which entry of a row is its offset.
        entries = [self.strides.index(x) if any(x) else None for x in self._by_row]

        def moved(pointers: list[str], table: str) -> list[str]:
            used = {at: entry(function, table, at) for at in range(len(self.strides))}
            pairs = zip(pointers, entries, strict=True)
            return [x if at is None else function.moved(x, uint8, used[at]) for x, at in pairs]

        def along(pointers: list[str], column: str) -> list[str]:
            pairs = zip(pointers, self.views, strict=True)
            return [function.moved(x, view.dtype, column, view.strides[-1]) for x, view in pairs]

        def body(pointers: list[str], mask: Vector | None) -> None:
            write_vector(function, loop, dict(zip(self.views, pointers, strict=True)), lanes, mask)

        operands = [function.operand(RESULT + at) for at in range(len(self.views))]
        starts = along(moved(operands, "%starts"), "%first")
        whole = function.value(f"and i64 %columns, {-lanes}")
        with function.counted(0, "%count") as row:
            pointers = moved(starts, function.moved("%rows", int64, row.index, "%length"))
            with function.when("ne", whole, 0), function.counted(0, whole, lanes) as column:
                body(along(pointers, column.index), None)
            if loop.shape[-1] % lanes:
                with function.when("ne", whole, "%columns"):
                    rest = function.value(f"sub i64 %columns, {whole}")
                    body(along(pointers, whole), function.first_lanes(rest, lanes))
        return Code(function.text(), function.declarations, 1)
