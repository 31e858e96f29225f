"""How a Loop is walked: the order of its axes, the width of its vectors, and each task's part."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence

from graphflow_backends.fused.kernels import Access, Loop
from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.ir import LONGEST_SHUFFLED_STRIDE
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import bool_, float32
from graphflow_format.ir.terms import Sizes

Axis = tuple[int, Sizes]  # its size, and each view's stride along it

# The sides of the tiles in which a view is transposed.
_SMALLEST_TILE, _LARGEST_TILE = 4, 16
# An axis is shared out evenly enough if each task has this many of its steps.
_STEPS_PER_TASK = 4
_LONG_COLUMN = 64


class Ending(enum.Enum):
    """How a row ends."""

    WHOLE = enum.auto()  # with its last full vector
    OVERLAP = enum.auto()  # with a vector that steps back, and so computes some elements again
    TAIL = enum.auto()  # with a second copy of the code, for the lanes that are left
    MASKS = enum.auto()  # every vector has a mask


def _power_of_two_within(size: int) -> int:
    return 1 << size.bit_length() - 1


def _cut(sizes: Sequence[int], tasks: int) -> list[int]:
    """Into how many parts to cut each of some nested axes, the outer ones first."""
    parts = []
    for at, size in enumerate(sizes):
        enough = _STEPS_PER_TASK * tasks
        is_best = size >= enough or math.prod(sizes[at + 1 :]) < enough
        parts.append(min(size, tasks) if is_best else math.gcd(size, tasks))
        tasks //= parts[-1]
    return parts


class Nest:
    """From the outside in: the `outer` axes, the vectors of `inner`, and the `summed` axes.

    If `sums_lanes`, the inner axis is reduced too, and is innermost. The `transposed` views are
    contiguous along the last outer axis, which is then taken `lanes` steps at a time.
    """

    def __init__(self, loop: Loop, machine: Machine) -> None:
        self.loop, self._machine, self._profile = loop, machine, machine.profile
        self.expressions, self.views = loop.expressions(), loop.views()
        self.position = {view: position for position, view in enumerate(self.views)}
        self.reduces = loop.identity is not None
        self.loads = [x.detail for x in self.expressions if x.op == "load"]
        self._accesses = [*self.loads, *(store.place for store in loop.stores)]
        self._vector_cost = self._profile.vector_cost(self.expressions)

        strides = [view.strides for view in self.views]
        # Where steps overlap, the first axis is all that threads may share out, so it stays whole.
        apart = int(loop.overlaps)
        axes = merged(loop.shape[:apart], strides) + merged(
            loop.shape[apart:], [x[apart:] for x in strides]
        )
        self.outer: list[Axis] = axes or [(1, (0,) * len(strides))]
        self.inner = self.outer.pop()
        self.transposed: list[View] = []
        if not (loop.serial or loop.overlaps or machine.any_shape):
            self._follow_memory()
        # The first view is that of the first store.
        self.summed = [axis for axis in self.outer if self.reduces and not axis[1][0]]
        self.outer = [axis for axis in self.outer if not self.reduces or axis[1][0]]
        self.sums_lanes = self.reduces and not self.inner[1][0]

        self.lanes = self._lanes()
        self.ending = self._ending()
        size = self.inner[0]
        # Not counting a tail.
        self.vectors = size // self.lanes if self.ending is Ending.TAIL else -(-size // self.lanes)
        self.steps = [size for size, _ in self.outer]
        if self.transposed:
            self.steps[-1] = -(-self.steps[-1] // self.lanes)
        self.fetched_ahead = list(filter(self._is_fetched_ahead, self._accesses))
        self.parts = self._parts()
        self.tasks = math.prod(self.parts)

    def stride(self, view: View) -> int:
        return self.inner[1][self.position[view]]

    def _may_repeat(self) -> bool:
        """Whether an element may be computed twice."""
        loop = self.loop
        written = {store.place.view.buffer for store in loop.stores}
        combines = any(store.combine for store in loop.stores[self.reduces :])
        rereads = any(view.buffer in written for access in self.loads for view in access.views())
        return not (combines or rereads or loop.serial or loop.overlaps)

    def _follow_memory(self) -> None:
        """If loads jump along the inner axis, make use of one along which they are contiguous."""
        tables = {x.view for x in self.loads if x.indices}
        moving = [x.view for x in self.loads if self.stride(x.view) and x.view not in tables]
        strided = [x for x in moving if abs(self.stride(x)) > LONGEST_SHUFFLED_STRIDE]
        for at, (size, strides) in enumerate(self.outer):
            along = [x for x in strided if strides[self.position[x]] == 1]
            if not along or size < _SMALLEST_TILE:
                continue
            if self.inner[0] < _SMALLEST_TILE or (self.reduces and along == moving):
                self.outer[at], self.inner = self.inner, self.outer[at]
            elif not self.reduces and self._may_repeat():
                self.outer.append(self.outer.pop(at))
                self.transposed = list(dict.fromkeys(along))
            return

    def _lanes(self) -> int:
        """A reduction may take more than a register has, so that several sums are under way."""
        size, profile, usual = self.inner[0], self._profile, self._machine.lanes(float32)
        is_light = self._vector_cost <= profile.light_loop_cost
        if self.transposed:
            widest = _LARGEST_TILE if is_light else min(usual, _LARGEST_TILE)
            return min(widest, _power_of_two_within(min(size, self.outer[-1][0])))
        # The lanes of a scatter may be a row's elements, but not rows, which may be the same.
        if any(x.place.indices and not self.stride(x.place.view) for x in self.loop.stores):
            return 1
        is_plain = set(self.inner[1]) <= {0, 1} and not any(map(self.varies, self._accesses))
        is_long = math.prod(self.loop.shape) >= profile.several_sums_from
        sums = self.reduces and self.views[0].dtype is not bool_ and not self._machine.any_shape
        times = profile.sums_per_reduction if sums and is_light and is_plain and is_long else 1
        # Down long columns each step waits for the last, so idle lanes cost no time.
        waits = not self.sums_lanes and math.prod(n for n, _ in self.summed) >= _LONG_COLUMN
        while times > 1 and not waits and -size % (times * usual) > size * profile.idle_share:
            times //= 2
        return min(times * usual, 1 << (size - 1).bit_length())

    def varies(self, access: Access) -> bool:
        """Whether each lane has an index of its own."""
        return access.indices is not None and self.stride(access.indices) != 0

    def _ending(self) -> Ending:
        size = self.inner[0]
        if not size % self.lanes:
            return Ending.WHOLE
        if size > self.lanes and not self.sums_lanes and self._may_repeat():
            return Ending.OVERLAP
        return Ending.MASKS if size < self.lanes or self._machine.any_shape else Ending.TAIL

    def _is_fetched_ahead(self, access: Access) -> bool:
        """Whether it picks many rows of a table, which are then unlikely to be in the cache."""
        if not (access.indices and self.outer) or self.transposed or self.stride(access.view) != 1:
            return False
        size, strides = self.outer[-1]
        is_table = not any(each[self.position[access.view]] for _, each in self.outer)
        picks = strides[self.position[access.indices]] != 0
        return is_table and picks and size >= self._profile.fetched_ahead_from_rows

    def _parts(self) -> list[int]:
        """Among how many tasks each outer axis is shared, and the inner one."""
        loop, machine, (size, _) = self.loop, self._machine, self.inner
        rows = math.prod(loop.shape) // size
        vectors = rows * -(-size // min(self.lanes, machine.lanes(float32)))
        cost = vectors * self._vector_cost * self._profile.expression_time
        # Tasks that share a row are to be far apart in it, or they would share cache lines.
        stretches = min(self.vectors, max(size // self._profile.shortest_shared_row, 1))
        stretches = stretches if self.outer and not self.reduces else self.vectors
        sizes = [*self.steps, 1 if self.sums_lanes else stretches]
        if loop.overlaps:
            sizes = [sizes[0] if loop.shape[0] > 1 else 1, *[1] * len(self.outer)]
        elif loop.serial:
            axes = (*self.outer, self.inner)
            sizes = [n if axis[1][0] else 1 for n, axis in zip(sizes, axes, strict=True)]
        return _cut(sizes, machine.tasks(cost, math.prod(loop.shape)))
