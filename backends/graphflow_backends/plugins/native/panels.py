"""Products of any shape, from code that a process compiles once.

The right factor is read in panels, a block of the depth at a time. They are packed on the way,
unless that was done beforehand or each is used only once. Tables give the offset of each row and of
each step of the depth, so that the patches of an image are a matrix like any other.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphflow_backends.fused.kernels import Loop, copy, load
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native import tiles
from graphflow_backends.plugins.native.epilogues import FINISH, RESULT, Finish
from graphflow_backends.plugins.native.ir import KERNEL_PARAMETERS, Function
from graphflow_backends.plugins.native.kernels import GenericKernel, Product
from graphflow_backends.plugins.native.machine import MOST_TASKS, Machine, generic_function
from graphflow_backends.plugins.native.products import product_cost, tile_cycles
from graphflow_backends.plugins.native.profiles import CACHE_LINE, Profile
from graphflow_backends.plugins.native.tables import (
    SLOTS,
    Fields,
    Layout,
    byte_strides,
    call_at,
    entry,
    in_slots,
    laid_out,
    offset,
    offsets,
    spans,
)
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import Array, DType, int64, uint8
from graphflow_format.ir.terms import Sizes

_LONGEST_TABLE = 1 << 15


@functools.cache
def _kernel(block_bytes: int) -> int:
    """A task's share is its batches, tiles and columns, each as a span, and its prefetch's pace."""
    function = Function(KERNEL_PARAMETERS)
    room = function.value(f"alloca i8, i64 {block_bytes}, align 64")
    layout = Layout(function, function.operand(SLOTS), tiles.FIELDS)
    share = layout.table("shares", "%task", 7)
    *bounds, pace = (entry(function, share, at) for at in range(7))

    def computed(instruction: str, a: str | int, b: str | int) -> str:
        return function.value(f"{instruction} i64 {a}, {b}")

    def either(condition: str, kind: str, a: str, b: str) -> str:
        return function.value(f"select i1 {condition}, {kind} {a}, {kind} {b}")

    def rest(stop: str, start: str, most: str) -> str:
        return str(function.least(computed("sub", stop, start), most))

    with (
        function.counted(bounds[0], bounds[1]) as batch,
        function.counted(bounds[4], bounds[5], layout["group"]) as group,
        function.counted(0, layout["depth"], layout["block"]) as block,
    ):
        width, length = layout["width"], layout["length"]
        starts = layout.table("batches", batch.index, length)
        left, right, out = (offset(function, function.operand(at), starts, at) for at in range(3))
        right = function.moved(right, uint8, group.index, layout["right_column"])
        out = function.moved(out, uint8, group.index, layout["size"])
        columns = rest(bounds[5], group.index, layout["group"])
        full = computed("sub", columns, computed("urem", columns, width))
        count = rest(layout["depth"], block.index, layout["block"])
        right_steps = layout.table("right_steps", block.index)

        with function.when("ne", layout["pack"], 0):
            call_at(
                function,
                layout["pack"],
                tiles.PACK,
                (layout.pointer, room, right, right_steps, count, columns),
            )
        is_packed_here = computed("icmp ne", layout["pack"], 0)
        panels = either(is_packed_here, "ptr", room, offset(function, right, right_steps, 0))

        # The panels that come next are those of the next block, or else of the next group.
        is_last = computed("icmp eq", computed("add", block.index, count), layout["depth"])
        to_next_block = computed("mul", count, layout["panel_row"])
        to_next_group = computed(
            "sub",
            computed("mul", columns, layout["panel_column"]),
            computed("mul", block.index, layout["panel_row"]),
        )
        ahead = either(is_last, "i64", to_next_group, to_next_block)
        ahead = either(computed("icmp eq", pace, 0), "i64", "0", ahead)

        with function.counted(bounds[2], bounds[3]) as tile:
            tall = function.least(tile.index, layout["short_from"])
            row = computed(
                "add", computed("mul", tile.index, computed("sub", layout["height"], 1)), tall
            )
            is_short = computed("icmp sge", tile.index, layout["short_from"])
            short = function.value(f"zext i1 {is_short} to i64")
            rows = layout.table("rows", row, length)
            # Each tile prefetches the next part of what lies ahead.
            fetched = computed(
                "mul", computed("sub", tile.index, bounds[2]), computed("mul", count, pace)
            )
            onward = computed("add", ahead, function.least(fetched, to_next_block))
            for last, (start, stop) in enumerate([("0", full), (full, columns)]):
                with function.when("slt", start, stop):
                    arguments = (
                        layout.pointer,
                        function.moved(panels, uint8, start, layout["panel_column"]),
                        *(left, layout.table("left_steps", block.index), count),
                        computed("sub", stop, start),
                        function.moved(out, uint8, start, layout["size"]),
                        *(rows, block.index, onward, pace),
                    )
                    strip = entry(function, layout.table("strips", short, 2), last)
                    call_at(function, strip, tiles.STRIP, arguments)
            finish = either(is_last, "i64", layout["finish"], "0")
            with function.when("ne", finish, 0):
                which = (
                    *("%bases", "%operands"),
                    *(function.moved(table, int64, RESULT) for table in (starts, rows)),
                    *(length, computed("sub", layout["height"], short), group.index, columns),
                )
                call_at(function, finish, FINISH, which)
    return generic_function(function)


def batch_rank(product: Product) -> int:
    """How many of the leading axes the right factor changes along."""
    axes = zip(product.out.shape[:-1], product.right.strides, strict=False)
    return max((at for at, (size, step) in enumerate(axes, 1) if size > 1 and step), default=0)


def rows_of(product: Product) -> int:
    """How many rows each matrix of the right factor serves."""
    return math.prod(product.out.shape[batch_rank(product) : -1])


def suits(product: Product, profile: Profile) -> bool:
    """Whether generic code is faster than code for the product's own shape."""
    rows = rows_of(product)
    multiplications = math.prod(product.right.shape[batch_rank(product) :])
    each, total = (
        count // rows * product.out.dtype.size
        for count in (multiplications, math.prod(product.right.shape))
    )
    streams = rows <= profile.streamed_rows and product.right.strides[-1] == 1
    if (total if streams and each > profile.l1_bytes else each) >= 2 * profile.l2_bytes:
        return True
    return (
        rows >= profile.generic_from_rows
        and multiplications >= profile.generic_from_multiplications
    )


def _heights(rows: int, most: int) -> tuple[int, int, int]:
    """How many tiles there are, the height of the tall ones, and how many those are."""
    count = -(-rows // most)
    height = -(-rows // count)
    return count, height, rows - count * (height - 1)


@functools.lru_cache(1024)
def _tile_shape(rows: int, vectors: int, profile: Profile) -> tuple[int, int]:
    """The most rows of a tile, and its vectors across."""
    shapes = [(height, width) for width, height in enumerate(profile.generic_tile_heights, 1)]
    if rows == 1:
        shapes = [(1, profile.sums_in_flight)]

    def cycles(shape: tuple[int, int]) -> float:
        count, height, tall = _heights(rows, shape[0])
        parts = (tall, height), (count - tall, height - 1)
        return sum(n * tile_cycles(profile, h, vectors, h, shape[1]) for n, h in parts if n)

    return min(shapes, key=cycles)


def panel_width(rows: int, columns: int, dtype: DType, machine: Machine) -> int:
    lanes = machine.lanes(dtype)
    vectors = -(-columns // lanes)
    return min(_tile_shape(rows, vectors, machine.profile)[1], vectors) * lanes


def empty_panels(dtype: DType, batches: Sizes, depth: int, columns: int, width: int) -> View:
    """Room for matrices as [*batches, panels, depth, width]."""
    return View.scratch(dtype, (*batches, -(-columns // width), depth, width))


def packing(right: View, rank: int, panels: View) -> list[Loop]:
    """Copies [*batches, *depth, columns], which has `rank` axes of batches, into panels."""
    *outer, columns = right.shape
    width, loops = panels.shape[-1], []
    for first, count, used in (
        (0, columns // width, width),
        (columns // width, 1, columns % width),
    ):
        if count and used:
            step = right.strides[-1]
            source = right._replace(
                shape=(count, *outer, used),
                strides=(width * step, *right.strides),
                offset=right.offset + first * width * step,
            )
            source = source.transpose([*range(1, rank + 1), 0, *range(rank + 1, len(outer) + 2)])
            whole = View.whole(
                panels.buffer, panels.dtype, (*panels.shape[:-2], *outer[rank:], width)
            )
            target = whole._replace(shape=source.shape, offset=first * whole.strides[rank])
            loops.append(copy(load(source), target))
    return loops


class _Blocking(NamedTuple):
    """The steps of the depth and the columns that are worked on together."""

    block: int
    group: int


def _blocking(
    depth: int, columns: int, width: int, size: int, machine: Machine, *, packs: bool
) -> _Blocking:
    profile, lanes = machine.profile, machine.profile.vector_bytes // size
    whole = columns + -columns % width
    group = min(max(profile.generic_group_bytes // size // width, 1) * width, whole)
    fitting = profile.generic_block_bytes // size // group // lanes * lanes
    block = -(-depth // -(-depth // min(fitting, profile.generic_block_depth)))
    # Shallow panels leave room for more. Half of it is for those that are being prefetched.
    room = profile.generic_block_bytes // (1 if packs else 2) // size
    group = min(max(room // (block + -block % lanes) // width, 1) * width, whole)
    return _Blocking(block, group)


def _shares(
    product: Product, counts: Sequence[int], width: int, group: int, machine: Machine
) -> list[tuple[int, ...]]:
    """For each task its spans of the batches, tiles and columns, whose `counts` are given."""
    batches, tile_count, columns = counts
    rows = math.prod(product.out.shape[:-1]) // batches
    units = batches * tile_count * -(-columns // width)
    tasks = machine.tasks(product_cost(product, machine), units)
    by_batch = spans(batches, tasks)
    tasks //= len(by_batch)
    # Tasks that share out the columns pack nothing twice, but each reads all of the left factor.
    # Those that share out the rows keep the ones that the kernels before and after give them.
    depth = math.prod(product.left.shape) // (batches * rows)
    is_short = depth * columns > 4 * rows * (depth + columns) if product.panels else columns > rows
    few = min(tasks, machine.threads) if is_short else 1
    is_wide = columns >= tasks * group and (is_short or product.panels is None)
    by_column = spans(columns, tasks if is_wide else few, width)
    rounds = max(rows // machine.profile.generic_task_rows // machine.threads, 1)
    by_row = spans(tile_count, max(min(tasks, rounds * machine.threads) // len(by_column), 1))
    return [(*a, *b, *c) for a in by_batch for b in by_row for c in by_column]


def in_panels(product: Product, machine: Machine) -> GenericKernel:
    """Here `right` may be contiguous along its one axis of depth, and not along its columns."""
    left, right, out, panels = product.left, product.right, product.out, product.panels
    profile, dtype = machine.profile, out.dtype
    lanes, size = machine.lanes(dtype), dtype.size
    first, split, columns = batch_rank(product), len(out.shape) - 1, out.shape[-1]
    width = panels.shape[-1] if panels else panel_width(rows_of(product), columns, dtype, machine)
    right_strides = byte_strides(right)[:split]
    if panels:
        right_strides = (*byte_strides(panels)[:first], *[0] * (split - first))
    # A long table of rows would take much memory, so its first axis counts as a batch.
    while (count := math.prod(out.shape[first:-1])) > _LONGEST_TABLE and first < split - 1:
        few_rows = count < out.shape[first] * profile.generic_task_rows
        if few_rows or 1 < out.shape[first] < MOST_TASKS // 2:
            break
        first += 1
    batches, rows, depth = map(
        math.prod, (out.shape[:first], out.shape[first:-1], left.shape[split:])
    )
    vectors = width // lanes
    tallest = dict(enumerate(profile.generic_tile_heights, 1)).get(vectors, 1)
    tile_count, height, tall = _heights(rows, tallest)

    straight = right.strides[-1] == 1 or columns == 1
    steps = merged(right.shape[split:-1], [byte_strides(right)[split:]])
    streams = not panels and tile_count == 1 and straight and len(steps) == 1
    packs = not (panels or streams)
    block, group = _blocking(depth, columns, width, size, machine, packs=packs)
    right_column = right.strides[-1] * size
    panel_column, panel_row = (block + -block % lanes) * size, width * size
    if panels:
        right_column = panel_column = depth * size
    elif streams:
        block, group = min(depth, profile.streamed_block_depth), columns + -columns % width
        panel_column, panel_row = size, steps[0][1][0]

    # A full panel's vectors, and those of a last one that is not.
    widths = (vectors if columns >= width else 0), -(-(columns % width) // lanes)
    packer = tiles.pack if straight else tiles.pack_transposed
    strips = [
        w and h and tiles.strip(tiles.Tile(dtype, lanes, h, w, ragged, product.paired))
        for h in (height, height - 1 if tall < tile_count else 0)
        for w, ragged in zip(widths, (False, bool(columns % lanes)), strict=True)
    ]
    finish = Finish(product.result, machine)
    shares = _shares(product, (batches, tile_count, columns), width, group, machine)
    paces = [
        min(-(-panel_row // (stop - start)), CACHE_LINE) if panels else 0
        for _, _, start, stop, _, _ in shares
    ]
    fields: Fields = {
        "depth": depth,
        "block": block,
        "group": group,
        "width": width,
        "size": size,
        "right_column": right_column,
        "panel_column": panel_column,
        "panel_row": panel_row,
        "height": height,
        "short_from": tall,
        "length": RESULT + len(finish.strides),
        "pack": packer(dtype, lanes) if packs else 0,
    }

    def lay_out() -> Array:
        strides = [byte_strides(left), right_strides, *finish.strides]
        of_steps = offsets(left.shape[split:], [byte_strides(x)[split:] for x in (left, right)])
        tables: Fields = {
            "finish": finish.address,
            "strips": np.array(strips),
            "batches": offsets(out.shape[:first], [x[:first] for x in strides]),
            "rows": offsets(out.shape[first:-1], [x[first:] for x in strides]),
            "left_steps": of_steps[:, 0],
            "right_steps": np.arange(depth) * panel_row if panels else of_steps[:, 1],
            "shares": np.column_stack([shares, paces]),
        }
        return laid_out(tiles.FIELDS, fields | tables)

    operands = [left, panels or right, *finish.views]
    return in_slots(_kernel(profile.generic_block_bytes), len(shares), operands, lay_out)
