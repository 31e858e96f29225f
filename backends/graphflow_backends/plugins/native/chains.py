"""Finds runs of kernels that can go block by block, so that what they hand on stays in the cache.

A block is a part of each kernel's leading axes: some examples, heads of attention or rows. Which
blocks there are follows from the shapes alone.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphflow_backends.fused.kernels import Kernel, Loop
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native.blocks import Moving
from graphflow_backends.plugins.native.kernels import (
    Convolution,
    Product,
    buffers_of,
    through,
    written,
)
from graphflow_backends.plugins.native.memory import is_scratch
from graphflow_backends.plugins.native.panels import rows_of
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.plugins.native.tables import byte_strides, offsets
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import uint8
from graphflow_format.ir.terms import Sizes

MOST_BLOCKS = 256
# The search gives up on a chain that gains nothing from this many kernels.
_PATIENCE = 4
# A block of a product has this many rows, and more if its weights come from far for each block.
_FEWEST_ROWS, _FEWEST_ROWS_OF_LARGE_WEIGHTS, _FEWEST_WINOGRAD_PLACES = 24, 192, 784


@dataclass
class Chain:
    """The kernels for one of `count` blocks. They see the `moving` buffers from that block on."""

    kernels: list[Kernel]
    count: int
    moving: set[Moving]
    # The buffers that are the same for every block, and that no block writes.
    shared: set[Buffer]
    # Whether the kernels of one block are too short for threads to share them.
    is_fine_grained: bool = False

    def views(self) -> list[View]:
        """Those of the buffers that it may write."""
        return [View(buffer.whole, uint8, (), ()) for buffer in self.moving]


class _Part(NamedTuple):
    """A view as the first block has it, and the sizes and strides that lead to the other blocks.

    Distances are in bytes, since a buffer may be seen as more than one dtype.
    """

    view: View
    steps: tuple[tuple[int, Sizes], ...]

    @property
    def stride(self) -> int:
        """From one block to the next, or 0 if that is not always the same."""
        return self.steps[0][1][0] if len(self.steps) == 1 else 0

    def bounds(self) -> tuple[int, int]:
        """Its first byte and its last."""
        view, size = self.view, self.view.dtype.size
        reaches = [(n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)]
        low, high = sum(x for x in reaches if x < 0), sum(x for x in reaches if x > 0)
        return (view.offset + low) * size, (view.offset + high + 1) * size - 1

    def whole_bounds(self) -> tuple[int, int]:
        """Those of all blocks together."""
        (low, high), reaches = self.bounds(), [(n - 1) * step for n, (step,) in self.steps]
        return low + sum(x for x in reaches if x < 0), high + sum(x for x in reaches if x > 0)


def _leading(kernel: Kernel) -> Sizes:
    """The axes along which a kernel's parts are independent."""
    if isinstance(kernel, Product):
        return kernel.out.shape[:-1]
    if isinstance(kernel, Convolution):
        return kernel.image.shape[:1]
    if not isinstance(kernel, Loop) or kernel.serial or kernel.check:
        return ()
    sizes = kernel.shape[:1] if kernel.overlaps else kernel.shape
    summed = (
        at
        for at, n in enumerate(sizes)
        if n > 1 and not all(x.strides[at] for x in written(kernel))
    )
    return sizes[: next(summed, len(sizes))]


def _cut(sizes: Sizes, count: int) -> Sizes | None:
    """Into how many parts each of the first axes goes, if they make `count` equal blocks."""
    for axis, size in enumerate(sizes):
        if size % count == 0:
            return (*sizes[:axis], count)
        if count % size:
            return None
        count //= size
    return None


def _part(view: View, cut: Sizes) -> _Part:
    sizes = tuple(size // parts for size, parts in zip(view.shape, cut, strict=False))
    strides = tuple(size * stride for size, stride in zip(sizes, byte_strides(view), strict=False))
    return _Part(view._replace(shape=sizes + view.shape[len(cut) :]), tuple(merged(cut, [strides])))


def _split_views(kernel: Kernel) -> list[View]:
    return (
        [kernel.image, *kernel.result.views()]
        if isinstance(kernel, Convolution)
        else kernel.views()
    )


def _stays_efficient(kernel: Kernel, count: int, profile: Profile) -> bool:
    if isinstance(kernel, Convolution):
        return math.prod(kernel.result.view.shape[:-1]) >= count * _FEWEST_WINOGRAD_PLACES
    if not isinstance(kernel, Product):
        return True
    rows = math.prod(kernel.out.shape[:-1])
    weights = math.prod(kernel.right.shape) // rows * kernel.out.dtype.size
    fewest = _FEWEST_ROWS if weights <= profile.l2_bytes // 4 else _FEWEST_ROWS_OF_LARGE_WEIGHTS
    return rows // count >= min(fewest, rows_of(kernel))


def _are_apart(parts: set[_Part]) -> bool:
    """Whether no block touches what another does, through any of some views of one buffer."""
    if len(parts) == 1:
        return True
    lows, highs = zip(*(part.bounds() for part in parts), strict=True)
    strides = {part.stride for part in parts}
    return len(strides) == 1 and max(highs) - min(lows) < strides.pop()


def _by_region(parts: set[_Part]) -> list[set[_Part]]:
    """Views of one buffer, in groups that have no byte in common over all their blocks."""
    regions, end = list[set[_Part]](), -1
    for part in sorted(parts, key=_Part.whole_bounds):
        low, high = part.whole_bounds()
        if low > end:
            regions.append(set())
        regions[-1].add(part)
        end = max(end, high)
    return regions


class Members:
    """The kernels of a chain of `count` blocks, as they are found."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.kernels: list[Kernel] = []
        self.written: set[Buffer] = set()
        self._parts: dict[Buffer, set[_Part]] = defaultdict(set)
        # For each table that is indexed, the largest stride of an index.
        self._indexed: Counter[Buffer] = Counter()

    def takes(self, kernel: Kernel) -> bool:
        """Add a kernel, if the blocks stay independent."""
        if (cut := _cut(_leading(kernel), self.count)) is None:
            return False
        if isinstance(kernel, Convolution) and kernel.weights.buffer in self.written:
            return False
        parts, indexed = dict[Buffer, set[_Part]](), Counter[Buffer]()
        for view in _split_views(kernel):
            parts.setdefault(view.buffer, {*self._parts[view.buffer]}).add(_part(view, cut))
        for view, _, index_stride in kernel.loads() if isinstance(kernel, Loop) else ():
            indexed |= {view.buffer: abs(index_stride) * view.dtype.size}
        stored = {view.buffer for view in written(kernel)}
        for buffer, alike in parts.items():
            if buffer in stored or buffer in self.written:
                reach = max(indexed[buffer], self._indexed[buffer])
                if reach and any(reach >= x.stride for x in alike):
                    return False
                if not all(map(_are_apart, [alike] if reach else _by_region(alike))):
                    return False
        self.kernels.append(kernel)
        self.written |= stored
        self._parts |= parts
        self._indexed += indexed - self._indexed
        return True


def _gain(kernel: Kernel, members: Members, profile: Profile) -> int:
    """The bytes that the members hand a kernel, times how many caches nearer those then are."""
    distance = functools.partial(bisect.bisect_left, profile.cache_shares)
    read = {x.buffer for x in _split_views(kernel)} - {x.buffer for x in written(kernel)}
    sizes = (x.size for x in read & members.written if x.size > 2 * profile.cache_shares[0])
    return sum(size * (distance(size) - distance(size // members.count)) for size in sizes)


def _candidates(
    kernels: Sequence[Kernel], start: int, profile: Profile
) -> Iterator[tuple[int, int, int]]:
    """For each count of blocks that gains: how much, that count, and how many kernels it has."""
    leading = _leading(kernels[start])
    for count in range(2, min(math.prod(leading), MOST_BLOCKS) + 1):
        if _cut(leading, count):
            members, gain, length = Members(count), 0, 0
            for kernel in map(kernels.__getitem__, range(start, len(kernels))):
                is_worth_trying = len(members.kernels) - length <= _PATIENCE
                if not (is_worth_trying and _stays_efficient(kernel, count, profile)):
                    break
                if not members.takes(kernel):
                    break
                if more := _gain(kernel, members, profile):
                    gain, length = gain + more, len(members.kernels)
            if gain:
                yield gain, count, length


def chain_of(kernels: Sequence[Kernel], count: int, users: Counter[Buffer]) -> Chain:
    """`users` counts the kernels that use each buffer, these included."""
    cuts = [_cut(_leading(kernel), count) or () for kernel in kernels]
    parts: dict[Buffer, set[_Part]] = defaultdict(set)
    for kernel, cut in zip(kernels, cuts, strict=True):
        for view in _split_views(kernel):
            parts[view.buffer].add(_part(view, cut))
    seen, moving, own_users = dict[_Part, View](), set[Moving](), users_of(kernels)
    for buffer, alike in parts.items():
        some = next(iter(alike))
        if (
            is_scratch(buffer)
            and own_users[buffer] == users[buffer]
            and some.stride > 0
            and _are_apart(alike)
        ):
            lows, highs = zip(*(part.bounds() for part in alike), strict=True)
            local = Buffer(max(highs) - min(lows) + 1)
            for part in alike:
                start = part.view.offset - min(lows) // part.view.dtype.size
                seen[part] = part.view._replace(buffer=local, offset=start)
            continue
        for steps in {part.steps for part in alike}:
            sizes, strides = zip(*((size, stride) for size, (stride,) in steps), strict=True)
            place = buffer
            if any(strides):
                place = Moving(0, whole=buffer, offsets=offsets(sizes, [strides])[:, 0])
                moving.add(place)
            seen |= {x: x.view._replace(buffer=place) for x in alike if x.steps == steps}

    def for_one_block(kernel: Kernel, cut: Sizes) -> Kernel:
        return through(kernel, lambda view: seen[_part(view, cut)])

    members = list(map(for_one_block, kernels, cuts))
    return Chain(members, count, moving, own_users.keys() & users_of(members).keys())


def users_of(kernels: Sequence[Kernel]) -> Counter[Buffer]:
    shared = (x.shared for x in kernels if isinstance(x, Chain))
    return Counter(itertools.chain(*map(buffers_of, kernels), *shared))


def chained(kernels: Sequence[Kernel], profile: Profile, shared: set[Buffer]) -> list[Kernel]:
    """Some of the kernels are joined into chains. Other kernels use the `shared` buffers too."""
    result, start, users = list[Kernel](), 0, users_of(kernels) + Counter(shared)
    while start < len(kernels):
        is_large = any(x.buffer.size > 2 * profile.cache_shares[0] for x in written(kernels[start]))
        found = _candidates(kernels, start, profile) if is_large else ()
        gain, count, length = max(found, key=lambda x: x[0], default=(0, 1, 1))
        members = kernels[start : start + length]
        result.append(chain_of(members, count, users) if gain else members[0])
        start += length
    return result
