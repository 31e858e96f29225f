"""Products of any shape, from code that a process compiles once.

The right factor is packed into panels, a block of the depth at a time, and each tile of the result
is summed in registers. Tables give the offset of each row and of each step of the depth, so that
the patches of an image are a matrix like any other.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.fused.views import merged
from graphflow_backends.plugins.native.ir import KERNEL_PARAMETERS, Function, Vector, splat
from graphflow_backends.plugins.native.kernels import GenericKernel, Product
from graphflow_backends.plugins.native.machine import MOST_TASKS, Machine, generic_function
from graphflow_backends.plugins.native.products import (
    multiplied,
    product_cost,
    tile_cycles,
    transposed,
)
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_format.ir.dtypes import Array, DType, int64, uint8
from graphflow_format.ir.terms import Sizes

_LONGEST_TABLE = 1 << 15

_PACK = ("ptr %panel", "ptr %right", "ptr %steps", "i64 %count", "i64 %columns", "i64 %stride")
_TILE = (
    *("ptr %panel", "ptr %left", "ptr %steps", "i64 %count", "i64 %columns"),
    *("ptr %out", "ptr %rows", "i64 %before"),
)


def _entry(function: Function, table: str, index: str | int) -> str:
    return function.value(f"load i64, ptr {function.moved(table, int64, index)}")


def _offset(function: Function, pointer: str, table: str, index: str | int) -> str:
    return function.moved(pointer, uint8, _entry(function, table, index))


def _last_lanes(function: Function, vectors: int, lanes: int) -> Vector:
    left = function.value(f"sub i64 %columns, {(vectors - 1) * lanes}")
    return function.first_lanes(left, lanes)


@functools.cache
def _pack(dtype: DType, lanes: int, vectors: int) -> int:
    function = Function(", ".join(_PACK))
    masks = [*[None] * (vectors - 1), _last_lanes(function, vectors, lanes)]
    with function.counted(0, "%count") as k:
        source = _offset(function, "%right", "%steps", k.index)
        target = function.moved("%panel", dtype, k.index, vectors * lanes)
        for v, mask in enumerate(masks):
            x = function.load(function.moved(source, dtype, v, lanes), dtype, lanes, 1, mask)
            function.store(x, function.moved(target, dtype, v, lanes))
    return generic_function(function)


@functools.cache
def _pack_transposed(dtype: DType, lanes: int) -> int:
    """For a factor that is contiguous along its depth. The last column fills any idle lanes."""
    function = Function(", ".join(_PACK))
    last = function.value("sub i64 %columns, 1")
    width = function.value(f"add i64 {function.value(f'or i64 {last}, {lanes - 1}')}, 1")
    first = _offset(function, "%right", "%steps", 0)
    with function.counted(0, width, lanes) as column, function.counted(0, "%count", lanes) as k:
        mask = function.first_lanes(function.value(f"sub i64 %count, {k.index}"), lanes)
        start, lines = function.moved(first, dtype, k.index), []
        for lane in range(lanes):
            index = function.least(function.value(f"add i64 {column.index}, {lane}"), last)
            at = function.moved(start, uint8, index, "%stride")
            lines.append(function.load(at, dtype, lanes, 1, mask))
        target = function.moved("%panel", dtype, k.index, width)
        target = function.moved(target, dtype, column.index)
        for line in transposed(function, lines):
            function.store(line, target)
            target = function.moved(target, dtype, width)
    return generic_function(function)


@functools.cache
def _tile(dtype: DType, lanes: int, height: int, vectors: int, paired: bool) -> int:
    """Adds to the result if steps of the depth came `before`. A row may be given twice."""
    function = Function(", ".join(_TILE))
    lefts = [_offset(function, "%left", "%rows", 2 * r) for r in range(height)]

    def places() -> list[str]:
        outs = (_offset(function, "%out", "%rows", 2 * r + 1) for r in range(height))
        return [function.moved(out, dtype, v, lanes) for out in outs for v in range(vectors)]

    for place in places():
        function.prefetch(place)
    with function.counted(0, "%count", 1, [splat(0, dtype, lanes)] * (height * vectors)) as k:
        step = _entry(function, "%steps", k.index)
        packed = function.moved("%panel", dtype, k.index, vectors * lanes)
        row = [
            function.load(function.moved(packed, dtype, v, lanes), dtype, lanes)
            for v in range(vectors)
        ]
        scalars = (function.load(function.moved(x, uint8, step), dtype, lanes, 0) for x in lefts)
        before = iter(k.values)
        k.values = [multiplied(function, a, b, next(before), paired) for a in scalars for b in row]
    masks = [*[None] * (vectors - 1), _last_lanes(function, vectors, lanes)] * height
    ends = list(zip(places(), masks, strict=True))

    def store(totals: Sequence[Vector]) -> None:
        for total, (place, mask) in zip(totals, ends, strict=True):
            function.store(total, place, 1, mask)

    with function.when("eq", "%before", 0):
        store(k.values)
    with function.when("ne", "%before", 0):
        so_far = (function.load(place, dtype, lanes, 1, mask) for place, mask in ends)
        sums = zip(k.values, so_far, strict=True)
        store([x._replace(name=function.value(f"fadd {x}, {y.name}")) for x, y in sums])
    return generic_function(function)


_FIELDS = (
    *("depth", "block", "group", "height", "width", "size", "stride", "panel_bytes"),
    *("pack", "last_pack", "tile", "last_tile"),
    *("shares", "batches", "rows", "left_steps", "right_steps"),
)


@functools.cache
def _kernel(block_bytes: int) -> int:
    """Its last operand holds `_FIELDS`, of which the last five say where in it a table starts."""
    function = Function(KERNEL_PARAMETERS)
    packed = function.value(f"alloca i8, i64 {block_bytes}, align 64")
    *arrays, layout = map(function.operand, range(4))
    field = {name: _entry(function, layout, at) for at, name in enumerate(_FIELDS)}

    def table(name: str, index: str, stride: int = 1) -> str:
        return function.moved(function.moved(layout, int64, field[name]), int64, index, stride)

    def rest(stop: str, start: str, most: str) -> str:
        return str(function.least(function.value(f"sub i64 {stop}, {start}"), most))

    def for_each_panel(
        name: str, parameters: Sequence[str], arguments: Callable[..., Sequence[str]]
    ) -> None:
        with function.counted(0, columns, field["width"]) as panel:
            used = rest(columns, panel.index, field["width"])
            full = function.value(f"icmp eq i64 {used}, {field['width']}")
            choices = f"i64 {field[name]}, i64 {field[f'last_{name}']}"
            address = function.value(f"select i1 {full}, {choices}")
            values = [
                function.moved(packed, uint8, panel.index, field["panel_bytes"]),
                *arguments(function.value(f"add i64 {group.index}, {panel.index}"), used),
            ]
            listed = (f"{x[:3]} {value}" for x, value in zip(parameters, values, strict=True))
            callee = function.value(f"inttoptr i64 {address} to ptr")
            function.do(f"call void {callee}({', '.join(listed)})")

    share = table("shares", "%task", 6)
    bounds = [_entry(function, share, at) for at in range(6)]
    with (
        function.counted(bounds[0], bounds[1]) as batch,
        function.counted(bounds[4], bounds[5], field["group"]) as group,
        function.counted(0, field["depth"], field["block"]) as block,
    ):
        starts = table("batches", batch.index, 3)
        left, right, out = (_offset(function, x, starts, at) for at, x in enumerate(arrays))
        columns = rest(bounds[5], group.index, field["group"])
        count = rest(field["depth"], block.index, field["block"])
        for_each_panel(
            "pack",
            _PACK,
            lambda column, used: (
                function.moved(right, uint8, column, field["stride"]),
                *(table("right_steps", block.index), count, used, field["stride"]),
            ),
        )
        with function.counted(bounds[2], bounds[3], field["height"]) as row:
            for_each_panel(
                "tile",
                _TILE,
                lambda column, used: (
                    *(left, table("left_steps", block.index), count, used),
                    function.moved(out, uint8, column, field["size"]),
                    *(table("rows", row.index, 2), block.index),
                ),
            )
    return generic_function(function)


def _offsets(shape: Sizes, strides: Sequence[Sizes], size: int) -> Array:
    """For each place in `shape`, its offset in bytes by each of `strides`."""
    table = np.zeros((1, len(strides)), np.int64)
    for count, steps in merged(shape, strides):
        along = np.arange(0, count * size, size)[:, None] * steps
        table = (table[:, None] + along).reshape(-1, len(strides))
    return table


def _spans(total: int, unit: int, parts: int) -> list[tuple[int, int]]:
    units = -(-total // unit)
    parts = min(parts, units)
    return list(itertools.pairwise(min(units * i // parts * unit, total) for i in range(parts + 1)))


def _batch_rank(product: Product) -> int:
    """How many of the leading axes the right factor changes along."""
    axes = zip(product.out.shape[:-1], product.right.strides, strict=False)
    return max((at for at, (size, step) in enumerate(axes, 1) if size > 1 and step), default=0)


def suits(product: Product, profile: Profile) -> bool:
    first = _batch_rank(product)
    rows = math.prod(product.out.shape[first:-1])
    multiplications = math.prod(product.right.shape[first:])
    is_tall = rows >= profile.generic_from_rows
    return is_tall and multiplications >= profile.generic_from_multiplications


@functools.lru_cache(1024)
def _tile_shape(rows: int, vectors: int, profile: Profile) -> tuple[int, int]:
    shapes = [
        (min((profile.registers - width - 1) // width, profile.tallest_generic_tile), width)
        for width in range(1, profile.widest_tile + 1)
    ]
    return min(shapes, key=lambda x: tile_cycles(profile, rows + -rows % x[0], vectors, *x))


def in_panels(product: Product, machine: Machine) -> GenericKernel:
    """Here `right` may be contiguous along its one axis of depth, and not along its columns."""
    views = left, right, out = product.views()
    profile, task_rows = machine.profile, machine.profile.generic_task_rows
    dtype, lanes, size = out.dtype, machine.lanes(out.dtype), out.dtype.size
    first, split, columns = _batch_rank(product), len(out.shape) - 1, out.shape[-1]
    # A long table of rows would take much memory, so its first axis counts as a batch.
    while (count := math.prod(out.shape[first:-1])) > _LONGEST_TABLE and first < split - 1:
        if count < out.shape[first] * task_rows or 1 < out.shape[first] < MOST_TASKS // 2:
            break
        first += 1
    batches, rows, depth = map(
        math.prod, (out.shape[:first], out.shape[first:-1], left.shape[split:])
    )

    height, vectors = _tile_shape(rows, -(-columns // lanes), profile)
    width = vectors * lanes
    group = min(profile.generic_group_bytes // size // width, -(-columns // width)) * width
    fitting = profile.generic_block_bytes // size // group // lanes * lanes
    deepest = min(fitting, profile.generic_block_depth)
    block = -(-depth // -(-depth // deepest))

    tasks = machine.tasks(product_cost(product, machine), batches * rows)
    by_batch = _spans(batches, 1, tasks)
    tasks //= len(by_batch)
    # Tasks that share out the columns pack nothing twice, but each reads all of the left factor.
    few = min(tasks, machine.threads) if columns > rows else 1
    by_column = _spans(columns, width, tasks if columns >= tasks * group else few)
    rounds = max(rows // task_rows // machine.threads, 1)
    by_row = _spans(rows, height, max(min(tasks, rounds * machine.threads) // len(by_column), 1))
    shares = [(*a, *b, *c) for a in by_batch for b in by_row for c in by_column]

    widths = (vectors if columns >= width else 0), -(-(columns % width) // lanes)
    straight = right.strides[-1] == 1 or columns == 1
    packs = [
        w and (_pack(dtype, lanes, w) if straight else _pack_transposed(dtype, lanes))
        for w in widths
    ]
    tiles = [w and _tile(dtype, lanes, height, w, product.paired) for w in widths]
    fields = [depth, block, group, height, width, size, right.strides[-1] * size]
    fields += [(block + -block % lanes) * size, *packs, *tiles]

    def lay_out() -> Array:
        of_batches = _offsets(out.shape[:first], [x.strides[:first] for x in views], size)
        of_rows = _offsets(out.shape[first:-1], [left.strides[first:], out.strides[first:]], size)
        of_steps = _offsets(left.shape[split:], [left.strides[split:], right.strides[split:]], size)
        whole_tiles = np.concatenate([of_rows, *[of_rows[-1:]] * (height - 1)])
        tables = [x.reshape(-1) for x in (np.array(shares), of_batches, whole_tiles, *of_steps.T)]
        starts = itertools.accumulate(map(len, tables[:-1]), initial=len(_FIELDS))
        return np.concatenate([[*fields, *starts], *tables])

    return GenericKernel(_kernel(profile.generic_block_bytes), len(shares), views, lay_out)
