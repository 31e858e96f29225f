"""Takes a few examples at a time through a whole network of small layers, forward and backward.

Their activations then stay in one core's cache, and no thread waits between layers. To make one
chain of such a network, what does not depend on the examples moves before it, and what needs all
of them moves after it. A sum over the examples, as a weight's gradient is, is made for each block.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graphflow_backends.fused.kernels import Kernel, Loop
from graphflow_backends.fused.views import Buffer
from graphflow_backends.plugins.native.chains import MOST_BLOCKS, Members, chain_of, users_of
from graphflow_backends.plugins.native.deep_products import in_so_many_parts
from graphflow_backends.plugins.native.kernels import Product, buffers_of, written
from graphflow_backends.plugins.native.markers import Marker
from graphflow_backends.plugins.native.memory import placed
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.plugins.native.reductions import in_stages

_FEWEST_BLOCKS, _FEWEST_ROWS = 4, 8
# So many blocks keep the cores of most machines busy. Fewer will do if each has so few rows that it
# is soon done, or so many that threads can share it.
_ENOUGH_BLOCKS, _FEW_ROWS, _MANY_ROWS = 16, 32, 512
_FEWEST_KERNELS, _MOST_KERNELS = 12, 512
# The search gives up after this many kernels in a row that stay out of the chain.
_PATIENCE = 16


@dataclass
class _Group:
    """Some kernels in order, and the buffers that they use."""

    kernels: list[Kernel] = field(default_factory=list)
    used: set[Buffer] = field(default_factory=set)
    changed: set[Buffer] = field(default_factory=set)

    def add(self, *kernels: Kernel) -> None:
        self.kernels += kernels
        self.used.update(*map(buffers_of, kernels))
        self.changed.update(view.buffer for kernel in kernels for view in written(kernel))

    def must_precede(self, kernel: Kernel) -> bool:
        overwrites = any(view.buffer in self.used for view in written(kernel))
        return overwrites or not self.changed.isdisjoint(buffers_of(kernel))


def _is_layer(kernel: Kernel) -> bool:
    return isinstance(kernel, Product) and len(kernel.right.shape) == 3


def _rows(layer: Kernel) -> int:
    return written(layer)[0].shape[0]


def _summed_by_block(kernel: Kernel, count: int) -> Sequence[Kernel]:
    """If it sums over the examples: a kernel that does so for each block, and those that finish."""
    if isinstance(kernel, Product) and _is_layer(kernel):
        (rows, depth), columns = kernel.left.shape, kernel.out.shape[-1]
        # Writing a block's sums and reading them again must be less than reading its factors.
        gains = 2 * rows * columns <= depth // count * (rows + columns)
        return in_so_many_parts(kernel, count) if gains and not depth % count else ()
    if not isinstance(kernel, Loop) or kernel.identity is None or not kernel.shape:
        return ()
    steps, rest = divmod(kernel.shape[0], count)
    return () if rest or written(kernel)[0].strides[0] else in_stages(kernel, 0, steps)


class _Network:
    """The kernels from a layer on, sorted into those before, in and after a chain."""

    def __init__(self, kernels: Iterable[Kernel], count: int, profile: Profile) -> None:
        self.members, self._profile = Members(count), profile
        self._inside, self._waiting, self._weights = _Group(), _Group(), dict[Buffer, int]()
        # How many of the kernels there are up to the last member, and those around the chain.
        self.length, self.before, self.after = 0, list[Kernel](), list[Kernel]()
        independent = list[Kernel]()
        for at, kernel in enumerate(kernels):
            is_full = len(self.members.kernels) == _MOST_KERNELS
            if isinstance(kernel, Marker) or is_full or at - self.length > _PATIENCE:
                break
            waits = self._waiting.must_precede(kernel)
            if at and not waits and not self._inside.must_precede(kernel):
                independent.append(kernel)
            elif isinstance(kernel, Loop) and kernel.check:  # what follows may count on it
                break
            elif not waits and self._takes(kernel):
                self.length = at + 1
                self.before, self.after = independent[:], self._waiting.kernels[:]
            elif not at:
                break
            else:
                self._waiting.add(kernel)

    def _takes(self, kernel: Kernel) -> bool:
        parts: Sequence[Kernel] = [kernel]
        if not self._takes_whole(kernel):
            parts = _summed_by_block(kernel, self.members.count)
            if not parts or not self.members.takes(parts[0]):
                return False
        self._inside.add(parts[0])
        self._waiting.add(*parts[1:])
        return True

    def _takes_whole(self, kernel: Kernel) -> bool:
        if not isinstance(kernel, Product):
            return isinstance(kernel, Loop) and self.members.takes(kernel)
        # Each block reads all the weights, so they are to stay in the cache.
        right, weights = kernel.right, self._weights
        if not right.strides[0]:
            size = math.prod(right.shape[len(kernel.out.shape) - 1 :])
            weights = weights | {right.buffer: size * right.dtype.size}
        if sum(weights.values()) > self._profile.network_bytes or not self.members.takes(kernel):
            return False
        self._weights = weights
        return True

    def activation_bytes(self) -> int:
        return placed(self.members.kernels, self._inside.changed.__contains__)[1]


def _counts(rows: int) -> list[int]:
    """The numbers of blocks that will do, from the best if the cache is no concern."""
    most = min(rows // _FEWEST_ROWS, MOST_BLOCKS)
    counts = [n for n in range(_FEWEST_BLOCKS, most + 1) if not rows % n]
    counts = [n for n in counts if not n % 2] or counts
    few = [n for n in counts[-1:] if not _FEW_ROWS < rows // n < _MANY_ROWS]
    return [n for n in counts if n >= _ENOUGH_BLOCKS] or few


def _network(kernels: Sequence[Kernel], profile: Profile) -> _Network | None:
    if not _is_layer(kernels[0]) or not (counts := _counts(_rows(kernels[0]))):
        return None
    network = _Network(kernels, counts[0], profile)
    if len(network.members.kernels) < _FEWEST_KERNELS:
        return None
    wanted = network.activation_bytes() // profile.network_bytes
    count = next((n for n in counts if n >= wanted), counts[-1])
    finer = _Network(kernels, count, profile) if count > counts[0] else network
    return finer if len(finer.members.kernels) >= _FEWEST_KERNELS else network


def in_minibatches(kernels: Sequence[Kernel], profile: Profile) -> list[Kernel]:
    """Each network of small layers among the kernels becomes a chain."""
    done, left, users = list[Kernel](), deque(kernels), Counter[Buffer]()
    while left:
        if not (network := _network(left, profile)):
            done.append(left.popleft())
            continue
        members, users = network.members, users or users_of(kernels)
        users.subtract(users_of([left.popleft() for _ in range(network.length)]))
        users.update(users_of([*network.before, *members.kernels, *network.after]))
        chain = chain_of(members.kernels, members.count, users)
        chain.is_fine_grained = _rows(members.kernels[0]) < _MANY_ROWS * members.count
        done += *network.before, chain
        left.extendleft(reversed(network.after))
    return done
