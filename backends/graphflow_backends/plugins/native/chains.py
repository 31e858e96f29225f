"""Finds runs of kernels that can go block by block, so that what they hand on stays in the cache.

A block is a part of each kernel's leading axes: some examples, heads of attention or rows. Which
blocks there are follows from the shapes alone.
"""

from __future__ import annotations

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphflow_backends.fused.kernels import Kernel, Loop
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native.blocks import Moving
from graphflow_backends.plugins.native.kernels import Convolution, Product, through, written
from graphflow_backends.plugins.native.memory import is_scratch
from graphflow_backends.plugins.native.panels import rows_of
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.plugins.native.tables import byte_strides, offsets
from graphflow_backends.strides import merged
from graphflow_format.ir.dtypes import uint8
from graphflow_format.ir.terms import Sizes

_MOST_BLOCKS = 256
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


class _Search:
    """How far a chain of `count` blocks can go, and what it gains."""

    def __init__(self, count: int, profile: Profile) -> None:
        self.count, self._profile = count, profile
        self.cuts: list[Sizes] = []
        self.gain = 0
        self._parts: dict[Buffer, set[_Part]] = defaultdict(set)
        self._written: set[Buffer] = set()
        # For each table that is indexed, the largest stride of an index.
        self._indexed: Counter[Buffer] = Counter()

    def _distance(self, size: int) -> int:
        """Which cache holds a buffer of that size."""
        return bisect.bisect_left(self._profile.cache_shares, size)

    def takes(self, kernel: Kernel) -> bool:
        cut = _cut(_leading(kernel), self.count)
        if cut is None or not _stays_efficient(kernel, self.count, self._profile):
            return False
        if isinstance(kernel, Convolution) and kernel.weights.buffer in self._written:
            return False
        for access in kernel.loads() if isinstance(kernel, Loop) else ():
            buffer = access.view.buffer
            reach = abs(access.index_stride) * access.view.dtype.size
            self._indexed[buffer] = max(self._indexed[buffer], reach)
        views, stored = _split_views(kernel), {view.buffer for view in written(kernel)}
        handed = {view.buffer for view in views} & self._written - stored
        self._written |= stored
        for view in views:
            self._parts[view.buffer].add(_part(view, cut))
        for buffer in {view.buffer for view in views} & self._written:
            parts, reach = self._parts[buffer], self._indexed[buffer]
            if not _are_apart(parts) or (reach and any(reach >= x.stride for x in parts)):
                return False
        self.cuts.append(cut)
        for size in (buffer.size for buffer in handed):
            if size > 2 * self._profile.cache_shares[0]:
                self.gain += size * (self._distance(size) - self._distance(size // self.count))
        return True


def _candidates(
    kernels: Sequence[Kernel], start: int, profile: Profile
) -> Iterator[tuple[int, int, list[Sizes]]]:
    """For each count of blocks that gains: how much, that count, and each kernel's cut."""
    leading = _leading(kernels[start])
    for count in range(2, min(math.prod(leading), _MOST_BLOCKS) + 1):
        if _cut(leading, count):
            search, gain, length = _Search(count, profile), 0, 0
            for kernel in map(kernels.__getitem__, range(start, len(kernels))):
                if len(search.cuts) - length > _PATIENCE or not search.takes(kernel):
                    break
                if search.gain > gain:
                    gain, length = search.gain, len(search.cuts)
            if gain:
                yield gain, count, search.cuts[:length]


def _chain(
    kernels: Sequence[Kernel], count: int, cuts: list[Sizes], users: Counter[Buffer]
) -> Chain:
    parts: dict[Buffer, set[_Part]] = defaultdict(set)
    for kernel, cut in zip(kernels, cuts, strict=True):
        for view in _split_views(kernel):
            parts[view.buffer].add(_part(view, cut))
    seen, moving, own_users = dict[_Part, View](), set[Moving](), _users(kernels)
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
    return Chain(members, count, moving, own_users.keys() & _users(members).keys())


def _users(kernels: Sequence[Kernel]) -> Counter[Buffer]:
    checked = (x.check[1].buffer for x in kernels if isinstance(x, Loop) and x.check)
    used = (buffer for kernel in kernels for buffer in {view.buffer for view in kernel.views()})
    return Counter([*used, *checked])


def chained(kernels: Sequence[Kernel], profile: Profile, shared: set[Buffer]) -> list[Kernel]:
    """Some of the kernels are joined into chains. Other kernels use the `shared` buffers too."""
    result, start, users = list[Kernel](), 0, _users(kernels) + Counter(shared)
    while start < len(kernels):
        is_large = any(x.buffer.size > 2 * profile.cache_shares[0] for x in written(kernels[start]))
        found = _candidates(kernels, start, profile) if is_large else ()
        _, count, cuts = max(found, key=lambda x: x[0], default=(0, 1, []))
        members = kernels[start : start + max(len(cuts), 1)]
        result.append(_chain(members, count, cuts, users) if cuts else members[0])
        start += len(members)
    return result
