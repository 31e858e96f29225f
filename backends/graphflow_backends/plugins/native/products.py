"""The code of a Product: tiles of the result that stay in registers over the whole depth."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence

from graphflow_backends.fused.kernels import Loop
from graphflow_backends.plugins.native import narrow
from graphflow_backends.plugins.native.epilogues import write_vector
from graphflow_backends.plugins.native.ir import (
    KERNEL_PARAMETERS,
    Function,
    Index,
    Vector,
    splat,
    stored_type,
)
from graphflow_backends.plugins.native.kernels import Product
from graphflow_backends.plugins.native.machine import Code, Machine
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import bool_

# An axis of the depth: its length, and the strides of the two factors along it.
_Depth = tuple[Index, Sequence[int]]


def product_cost(product: Product, machine: Machine) -> float:
    """In nanoseconds on one core."""
    columns = product.out.shape[-1]
    padded = columns + -columns % machine.lanes(product.out.dtype)
    return 2 * math.prod(product.left.shape) * padded / machine.profile.flops_per_nanosecond


def fits_l1(product: Product, profile: Profile) -> bool:
    """Whether each matrix of the right factor does."""
    size = math.prod(product.right.shape[len(product.out.shape) - 1 :])
    return size * product.right.dtype.size <= profile.l1_bytes


def is_inlined(epilogue: Loop | None, depth: int, profile: Profile) -> bool:
    """Whether the depth is one block, and the epilogue is light enough to repeat for each sum."""
    cost = profile.vector_cost(epilogue.expressions()) if epilogue else 0
    return cost <= profile.inlined_epilogue_cost and depth <= profile.shallow_depth


def takes_epilogue(product: Product, profile: Profile) -> bool:
    depth = math.prod(product.left.shape[len(product.out.shape) - 1 :])
    return is_inlined(product.result.epilogue, depth, profile)


def tile_cycles(profile: Profile, rows: int, vectors: int, height: int, width: int) -> float:
    """For one step of the depth over the whole result, in tiles of that height and width."""

    def parts(total: int, size: int) -> list[tuple[int, int]]:
        return [(total // size, size), (int(total % size > 0), total % size)]

    return sum(
        across
        * down
        * (max(h * w, h + w, profile.sums_in_flight) + 0.4 * h + profile.column_cost * w)
        for down, h in parts(rows, height)
        for across, w in parts(vectors, width)
    )


def multiplied(function: Function, a: Vector, b: Vector, total: Vector, paired: bool) -> Vector:
    """a * b + total. Each lane of `paired` factors holds two bfloat16."""
    if not paired:
        return function.intrinsic("fmuladd", a, b, total)
    halves = f"<{2 * total.lanes} x bfloat>"
    factors = ((halves, function.value(f"bitcast {x} to {halves}")) for x in (a, b))
    name = "llvm.x86.avx512bf16.dpbf16ps.512"
    return total._replace(name=function.call(total.type, name, (total.type, total.name), *factors))


def _tile_shape(rows: int, vectors: int, profile: Profile) -> tuple[int, int]:
    fitting = [
        (height, width)
        for width in range(1, min(vectors, profile.widest_tile) + 1)
        for height in range(1, min(rows, profile.tallest_tile) + 1)
        if height * width + width + 1 <= profile.registers
    ]
    return min(fitting, key=lambda shape: tile_cycles(profile, rows, vectors, *shape))


class _Writer:
    def __init__(self, product: Product, machine: Machine) -> None:
        self.views, self.result, profile = product.views(), product.result, machine.profile
        left, right, out, *_ = self.views
        assert out.shape[-1] == 1 or right.strides[-1] == out.strides[-1] == 1
        self.function, self.dtype = Function(KERNEL_PARAMETERS), out.dtype
        self.lanes, self.columns = machine.lanes(out.dtype), out.shape[-1]
        self.paired = product.paired
        split = len(out.shape) - 1
        # Each axis is its size, and each view's stride along it.
        self.rows = merged(out.shape[:-1], [view.strides for view in self.views])
        if not self.rows or self.rows[-1][1][1]:
            self.rows.append((1, (0,) * len(self.views)))
        self.depth = merged(left.shape[split:], [left.strides[split:], right.strides[split:]]) or [
            (1, (0, 0))
        ]
        vectors = -(-self.columns // self.lanes)
        self.height, width = _tile_shape(self.rows[-1][0], vectors, profile)
        self.width = width * self.lanes
        self.ends_narrow = (
            0 < self.columns % self.lanes <= self.lanes // narrow.GROUP
            and len(self.depth) == 1
            and not self.paired
        )
        if self.ends_narrow and self.rows[-1][1][0] == 1 and vectors <= 2:
            self.height = min(self.height + -self.height % narrow.GROUP, profile.registers // 2 - 4)
        self.tiles = [size for size, _ in self.rows[:-1]] + [-(-self.rows[-1][0] // self.height)]
        self.panels = -(-self.columns // self.width)

        self.packs = (
            len(self.depth) == 1
            and abs(self.depth[0][1][1]) * out.dtype.size >= profile.packed_from_stride
            and math.prod(self.tiles) >= profile.packed_from_tiles
            and not any(strides[1] for _, strides in self.rows)
        )
        self.fits_l1 = fits_l1(product, profile)
        self.streams = (
            len(self.depth) == 1
            and self.depth[0][1][0] == 1
            and math.prod(left.shape) * out.dtype.size > profile.l2_bytes
        )
        panel_row = self.width * out.dtype.size * math.prod(size for size, _ in self.depth[1:])
        blocks = -(-self.depth[0][0] // max(profile.panel_bytes // panel_row, 1))
        self.block = -(-self.depth[0][0] // (1 if product.result.epilogue else blocks))

        cost = product_cost(product, machine)
        # Sharing out rows leaves each core with the rows that loops before and after give it.
        self.by_panel = self.panels >= machine.threads and (
            self.columns > math.prod(out.shape[:-1])
            or (self.packs and self.panels >= 4 * machine.threads)
        )
        self.tasks = machine.tasks(cost, self.panels if self.by_panel else math.prod(self.tiles))

    def write(self) -> Code:
        function = self.function
        left, *others = map(function.operand, range(len(self.views)))
        kind = stored_type(self.dtype)
        packed = (
            function.value(f"alloca {kind}, i64 {self.block * self.width}, align 64")
            if self.packs
            else ""
        )
        tiles = function.share(math.prod(self.tiles), 1 if self.by_panel else self.tasks)
        with (
            self._tiles_for_all_panels(*tiles) as self.tile_range,
            function.counted(
                *function.share(self.panels, self.tasks if self.by_panel else 1)
            ) as panel,
        ):
            others = [
                function.moved(x, view.dtype, panel.index, self.width * view.strides[-1])
                for x, view in zip(others, self.views[1:], strict=True)
            ]
            for columns, guard in self._sizes(panel.index, self.columns, self.width):
                with guard:
                    self._panel([left, *others], packed, columns)
        return Code(function.text(), function.declarations, self.tasks)

    @contextlib.contextmanager
    def _tiles_for_all_panels(self, start: Index, stop: Index) -> Iterator[tuple[Index, Index]]:
        """If all panels stay in the L1 cache, the result is written in the order that it has."""
        if self.panels == 1 or self.packs or not self.fits_l1:
            yield start, stop
            return
        with self.function.counted(start, stop) as tile:
            yield tile.index, self.function.value(f"add nsw i64 {tile.index}, 1")

    def _sizes(
        self, index: str, total: int, size: int
    ) -> list[tuple[int, contextlib.AbstractContextManager[None]]]:
        """The sizes of a full part and of a last short one, each with its `when`."""
        full, rest = divmod(total, size)
        if not (full and rest):
            return [(rest or size, contextlib.nullcontext())]
        return [
            (size, self.function.when("slt", index, full)),
            (rest, self.function.when("eq", index, full)),
        ]

    def _masks(self, columns: int) -> list[Vector | None]:
        full, rest = divmod(columns, self.lanes)
        return [None] * full + ([self.function.first_lanes(rest, self.lanes)] if rest else [])

    def _panel(self, pointers: list[str], packed: str, columns: int) -> None:
        function, dtype, (left, right, *results) = self.function, self.dtype, pointers
        (total, (left_step, right_step)), masks = self.depth[0], self._masks(columns)
        with function.counted(0, total, self.block) as block:
            count = (
                self.block
                if total % self.block == 0
                else function.least(function.value(f"sub i64 {total}, {block.index}"), self.block)
            )
            left = function.moved(left, dtype, block.index, left_step)
            right = function.moved(right, dtype, block.index, right_step)
            if self.packs:
                with function.counted(0, count) as k:
                    source = function.moved(right, dtype, k.index, right_step)
                    target = function.moved(packed, dtype, k.index, self.width)
                    for v, x in enumerate(self._row(source, masks)):
                        function.store(x, function.moved(target, dtype, v, self.lanes))
                right, right_step = packed, self.width
            depth: list[_Depth] = [(count, (left_step, right_step)), *self.depth[1:]]
            with function.counted(*self.tile_range) as tile:
                indices, at = function.unravel(tile.index, self.tiles), [left, right, *results]
                scales = [1] * (len(indices) - 1) + [self.height]
                for index, scale, (_, strides) in zip(indices, scales, self.rows, strict=True):
                    at = [
                        function.moved(x, view.dtype, index, scale * step)
                        for x, view, step in zip(at, self.views, strides, strict=True)
                    ]
                for height, guard in self._sizes(indices[-1], self.rows[-1][0], self.height):
                    with guard:
                        self._tile(at, height, masks, depth, block.index)

    def _fetch_ahead(self, at: list[str], step: str) -> None:
        """One line of the next tile's left factor for each step of this one."""
        function, rows = self.function, 1 << (self.height - 1).bit_length()
        row, column = (function.value(f"and i64 {step}, {x}") for x in (rows - 1, -rows))
        left_row = self.rows[-1][1][0]
        start = function.moved(at[0], self.dtype, self.height, left_row)
        start = function.moved(start, self.dtype, row, left_row)
        function.prefetch(function.moved(start, self.dtype, column))

    def _row(self, pointer: str, masks: Sequence[Vector | None]) -> list[Vector]:
        function = self.function
        places = (function.moved(pointer, self.dtype, v, self.lanes) for v in range(len(masks)))
        return [
            function.load(at, self.dtype, self.lanes, 1, mask)
            for at, mask in zip(places, masks, strict=True)
        ]

    def _step(
        self, left: str, row: list[Vector], height: int, totals: list[Vector]
    ) -> list[Vector]:
        """The sums of a tile, one step of the depth on."""
        function, dtype, before = self.function, self.dtype, iter(totals)
        places = (function.moved(left, dtype, r, self.rows[-1][1][0]) for r in range(height))
        scalars = (function.load(place, dtype, self.lanes, 0) for place in places)
        return [multiplied(function, a, b, next(before), self.paired) for a in scalars for b in row]

    def _narrow_sums(
        self,
        at: list[str],
        height: int,
        masks: list[Vector | None],
        count: Index,
        steps: Sequence[int],
    ) -> list[Vector]:
        """A tile's sums, if the left factor has groups of neighbours for its narrow end."""
        function, dtype = self.function, self.dtype
        left_row, full = self.rows[-1][1][0], len(masks) - 1
        if steps[0] == 1 and isinstance(count, int) and not (count % narrow.GROUP or self.streams):
            deep, tall = narrow.GROUP, 1
        elif left_row == 1 and not height % narrow.GROUP:
            deep, tall = 1, narrow.GROUP
        else:
            return []
        zeros = [splat(0, dtype, self.lanes)] * (height * full + height // tall)
        with function.counted(0, count, deep, zeros) as k:
            left, right = (
                function.moved(x, dtype, k.index, n) for x, n in zip(at, steps, strict=False)
            )
            wide, ends = k.values[: height * full], []
            for further in range(deep):
                *row, end = self._row(function.moved(right, dtype, further, steps[1]), masks)
                wide = self._step(function.moved(left, dtype, further), row, height, wide)
                ends.append(end)
            end = narrow.by_column(function, ends)
            for group, total in enumerate(k.values[height * full :]):
                place = function.moved(left, dtype, group * tall, left_row)
                factors = narrow.neighbours(function, place, dtype, self.lanes), end
                wide.append(multiplied(function, *factors, total, False))
            k.values = wide
        totals: list[Vector] = []
        for r in range(height):
            end = k.values[height * full + r // tall]
            end = narrow.summed(function, end) if deep > 1 else end
            totals += (
                *k.values[r * full : (r + 1) * full],
                narrow.one_of_each(function, end, r % tall),
            )
        return totals

    def _sums(
        self,
        at: list[str],
        height: int,
        masks: list[Vector | None],
        depth: Sequence[_Depth],
        totals: list[Vector],
    ) -> list[Vector]:
        if not depth:
            return self._step(at[0], self._row(at[1], masks), height, totals)
        count, steps = depth[0]
        with self.function.counted(0, count, 1, totals) as loop:
            if self.streams:
                self._fetch_ahead(at, loop.index)
            pairs = zip(at, steps, strict=False)
            inside = [self.function.moved(x, self.dtype, loop.index, step) for x, step in pairs]
            loop.values = self._sums(inside, height, masks, depth[1:], loop.values)
        return loop.values

    def _tile(
        self,
        at: list[str],
        height: int,
        masks: list[Vector | None],
        depth: Sequence[_Depth],
        block: Index,
    ) -> None:
        function, dtype = self.function, self.dtype
        out, epilogue, keeps_sums = self.result
        results = list(zip(self.views, at, self.rows[-1][1], strict=True))[2:]
        zeros = [splat(0, dtype, self.lanes)] * (height * len(masks))
        narrowly = (
            self.ends_narrow and masks[-1] and self._narrow_sums(at, height, masks, *depth[0])
        )
        totals = iter(narrowly or self._sums(at, height, masks, depth, zeros))
        for r in range(height):
            for v, mask in enumerate(masks):
                places = {
                    x: function.moved(start, x.dtype, r * row + v * self.lanes * x.strides[-1])
                    for x, start, row in results
                }
                pointer, total = places[out], next(totals)
                if self.block < self.depth[0][0]:
                    later = function.value(f"icmp ne i64 {block}, 0")
                    wanted = mask or splat(True, bool_, self.lanes)
                    lanes = wanted._replace(
                        name=function.value(
                            f"select i1 {later}, {wanted}, {wanted.type} zeroinitializer"
                        )
                    )
                    so_far = function.load(pointer, dtype, self.lanes, 1, lanes)
                    total = total._replace(name=function.value(f"fadd {total}, {so_far.name}"))
                if keeps_sums or not epilogue:
                    function.store(total, pointer, 1, mask)
                if epilogue:
                    write_vector(function, epilogue, places, self.lanes, mask, {out: total})


def write_product(product: Product, machine: Machine) -> Code:
    return _Writer(product, machine).write()
