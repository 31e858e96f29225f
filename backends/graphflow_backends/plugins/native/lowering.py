"""Takes a schedule's kernels down to those that have machine code.

Each contraction takes in its epilogue, and gets the kernels that suit its shapes. Chains of those
are cut into blocks. Then each product gets generic code or code of its own.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from graphflow_backends.fused.kernels import Kernel, Loop, copy, load
from graphflow_backends.fused.views import Buffer, View
from graphflow_backends.plugins.native import bfloat16, contractions, panels, winograd
from graphflow_backends.plugins.native.blocks import (
    for_each_block,
    in_blocks,
    with_a_thread_for_each,
)
from graphflow_backends.plugins.native.chains import Chain, chained
from graphflow_backends.plugins.native.deep_products import (
    in_parts,
    in_streams,
    is_deep,
    is_streamed,
    sums_examples,
)
from graphflow_backends.plugins.native.epilogues import with_epilogues
from graphflow_backends.plugins.native.kernels import (
    Contraction,
    Convolution,
    Product,
    Result,
    written,
)
from graphflow_backends.plugins.native.markers import Advance, Jump, Label, Marker
from graphflow_backends.plugins.native.memory import is_scratch
from graphflow_backends.plugins.native.minibatches import in_minibatches
from graphflow_backends.plugins.native.products import fits_l1, is_inlined, takes_epilogue
from graphflow_backends.plugins.native.weights import Weights
from graphflow_backends.work import multiplications
from graphflow_format.ir.primitives import IN_FULL_PRECISION, Padding

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.schedule import CpuSchedule

# A right factor of this many products is packed once for all of them.
_SHARED_BY = 3
# A variable is not copied for the sake of so few rows, if it is this large.
_FEW_ROWS, _LARGE_VARIABLE = 4, 1 << 19


@dataclasses.dataclass
class _OpenLoop:
    """One of the loops that the kernel in hand is inside."""

    end: Kernel
    changed: set[Buffer]
    # The kernels that go before it, and what they made.
    before: list[Kernel]
    made: dict[Hashable, View] = dataclasses.field(default_factory=dict)


def _buffers(kernels: Sequence[Kernel]) -> set[Buffer]:
    return {view.buffer for kernel in kernels for view in kernel.views()}


class Lowering:
    def __init__(self, schedule: CpuSchedule, weights: Weights) -> None:
        self._schedule, self._weights, self.machine = schedule, weights, schedule.machine
        # Where kernels are being added.
        self.kernels: list[Kernel] = []
        self.right_factors = Counter(
            x.operands[1] for x in schedule.kernels if isinstance(x, Contraction)
        )
        self._loops: list[_OpenLoop] = []
        # What has been made of other views since the last marker, by their buffers.
        self._made: dict[Buffer, dict[Hashable, View]] = {}
        # Where the kernels that serve every block go, while those of a chain are being added.
        self._before_chain: list[Kernel] | None = None
        self._shared: set[Buffer] = set()

    def lowered(self) -> list[Kernel]:
        kernels = with_epilogues(self._schedule.kernels, self._takes_epilogue)
        kernels = self._each(kernels, self._contracted)
        profile, has_own_shapes = self.machine.profile, not self.machine.any_shape
        if has_own_shapes:
            kernels = in_minibatches(kernels, profile)
        kernels = [part for x in kernels for part in self._in_parts_if_deep(x)]
        if has_own_shapes:
            kernels = chained(kernels, profile, set())
        return self._each(kernels, self._compilable)

    def _each(
        self, kernels: list[Kernel], change: Callable[[Kernel], Sequence[Kernel]]
    ) -> list[Kernel]:
        """Each kernel as `change` has it, with what that adds before it or before its loop."""
        ends = {id(x.target): at for at, x in enumerate(kernels) if isinstance(x, Jump | Advance)}
        parts: list[list[Kernel]] = []
        for at, kernel in enumerate(kernels):
            if (end := ends.get(id(kernel), 0)) > at:
                inside = [x for x in kernels[at:end] if not isinstance(x, Marker)]
                changed = {view.buffer for x in inside for view in written(x)}
                self._loops.append(_OpenLoop(kernels[end], changed, []))
                # A scan is entered by a jump.
                is_entered = isinstance(kernels[at - 1], Advance)
                parts.insert(len(parts) - is_entered, self._loops[-1].before)
            parts.append([])
            self.kernels = parts[-1]
            self._add(kernel, change)
            if self._loops and kernel is self._loops[-1].end:
                self.kernels.append(Label(list(self._loops.pop().made.values())))
        self._made.clear()
        return [kernel for part in parts for kernel in part]

    def _add(self, kernel: Kernel, change: Callable[[Kernel], Sequence[Kernel]]) -> None:
        changed = change(kernel)
        self.kernels += changed
        if isinstance(kernel, Marker):
            self._made.clear()
        for view in written(kernel) if self._made else ():
            self._made.pop(view.buffer, None)

    @contextlib.contextmanager
    def _adding_to(self, kernels: list[Kernel], threads: int) -> Iterator[None]:
        outer = self.kernels, self.machine
        self.kernels, self.machine = kernels, dataclasses.replace(self.machine, threads=threads)
        try:
            yield
        finally:
            self.kernels, self.machine = outer

    def _contracted(self, kernel: Kernel) -> Sequence[Kernel]:
        if not isinstance(kernel, Contraction):
            return [kernel]
        plan = bfloat16.plan if kernel.term.op in IN_FULL_PRECISION else contractions.plan
        return plan(kernel, self)

    def _in_parts_if_deep(self, kernel: Kernel) -> Sequence[Kernel]:
        profile = self.machine.profile
        if isinstance(kernel, Product):
            if sums_examples(kernel) and is_deep(kernel, profile):
                return in_parts(kernel, profile)
            if is_streamed(kernel, profile) and not self.packs_once(kernel):
                return in_streams(kernel, profile)
        return [kernel]

    def _compilable(self, kernel: Kernel) -> Sequence[Kernel]:
        if isinstance(kernel, Chain):
            return self._in_blocks(kernel)
        if isinstance(kernel, Convolution):
            return winograd.convolution(kernel, self)
        if not isinstance(kernel, Product):
            return self._schedule.recast(kernel)
        if self._is_shallow(kernel):
            return [kernel]
        if self.packs_once(kernel):
            return [panels.in_panels(self._with_panels(kernel), self.machine)]
        if self.is_generic(kernel):
            return [panels.in_panels(kernel, self.machine)]
        if kernel.right.strides[-1] != 1 and kernel.out.shape[-1] > 1:
            # Generic code would have read it as it is, but a block of the product is too small.
            own = kernel.right.unbroadcast()
            own = own._replace(shape=(*own.shape[:-1], kernel.out.shape[-1]))
            kernel = dataclasses.replace(kernel, right=self.row_major(own))
        if takes_epilogue(kernel, self.machine.profile):
            return [kernel]
        plain = dataclasses.replace(kernel, result=Result(kernel.out))
        return [part for x in kernel.result.after(plain) for part in self._schedule.recast(x)]

    def _in_blocks(self, chain: Chain) -> list[Kernel]:
        machine = self.machine
        if chain.is_fine_grained:
            machine = with_a_thread_for_each(chain.count, machine)
        inner, outermost = for_each_block(chain.count, machine), self._before_chain is None
        if outermost:
            self._before_chain, self._shared = self.kernels, chain.shared
        kernels: list[Kernel] = []
        with self._adding_to(kernels, inner.threads):
            for kernel in chained(chain.kernels, self.machine.profile, chain.shared):
                self._add(kernel, self._compilable)
        if outermost:
            self._before_chain = None
        made = {
            x.buffer
            for each in (*self._made.values(), *(x.made for x in self._loops))
            for x in each.values()
        }
        local = set(filter(is_scratch, _buffers(kernels))) - chain.shared - made
        return in_blocks(kernels, chain.count, chain.moving, local, machine)

    # Products

    def _takes_epilogue(self, job: Contraction, update: Loop | None) -> bool:
        profile, work = self.machine.profile, multiplications(job.term)
        is_plain = job.term.op == "dot" and not self.is_fixed(job.operands[1])
        is_small = is_plain and work < profile.generic_from_multiplications
        if job.term.shape[-1] == 1 or work < profile.packed_from_multiplications:
            return False
        if update is None:
            return not is_small
        # Generic code would store all the sums, so a chain serves its update with less memory.
        return is_small and is_inlined(update, job.operands[0].shape[-1], profile)

    def _is_shallow(self, product: Product) -> bool:
        """Whether generic code would spend much of its time between tiles."""
        profile = self.machine.profile
        may_be_own = product.right.strides[-1] == 1 and not self.machine.any_shape
        return may_be_own and fits_l1(product, profile) and takes_epilogue(product, profile)

    def is_generic(self, product: Product) -> bool:
        return self.machine.any_shape or panels.suits(product, self.machine.profile)

    def packs_once(self, product: Product) -> bool:
        """Whether its right factor is used often enough to be packed beforehand."""
        right, profile = product.right, self.machine.profile
        if math.prod(right.shape) < profile.packed_from_multiplications or right.shape[-1] == 1:
            return False
        rows = panels.rows_of(product)
        size = math.prod(right.shape) // rows
        if self.is_fixed(right):
            is_large_variable = size >= _LARGE_VARIABLE and self._weights.is_variable(right)
            return rows > _FEW_ROWS or not is_large_variable
        uses = sum(n for x, n in self.right_factors.items() if x.buffer is right.buffer)
        is_shared = uses >= _SHARED_BY and rows > _FEW_ROWS and not self.machine.any_shape
        is_reused = is_shared or bool(self._steady_loops(right))
        return is_reused and size * right.dtype.size >= profile.l2_bytes

    def _with_panels(self, product: Product) -> Product:
        rank, split = panels.batch_rank(product), len(product.out.shape) - 1
        right = product.right.transpose([*range(rank), *range(split, len(product.right.shape))])
        depth, columns = math.prod(right.shape[rank:-1]), right.shape[-1]
        width = panels.panel_width(panels.rows_of(product), columns, right.dtype, self.machine)

        def make(right: View) -> View:
            packed = panels.empty_panels(right.dtype, right.shape[:rank], depth, columns, width)
            self.kernels += panels.packing(right, rank, packed)
            return packed

        return dataclasses.replace(product, panels=self.derived(right, ("panels", width), make))

    # What contractions make of their operands

    def is_fixed(self, view: View) -> bool:
        return self._weights.is_fixed(view)

    def _steady_loops(self, view: View) -> list[_OpenLoop]:
        """The loops around the kernel in hand in which a view keeps its value, from the outside."""
        buffer = view.buffer
        moves = type(buffer) is not Buffer or (buffer.argument or 0) < 0
        return [] if moves else [loop for loop in self._loops if buffer not in loop.changed]

    def derived(self, source: View, how: Hashable, make: Callable[[View], View]) -> View:
        """What `make` makes of a view, as seldom as can be. `how` tells one way from another."""
        threads, key = self._schedule.machine.threads, (source, how)

        def recipe(view: View) -> tuple[View, list[Kernel]]:
            with self._adding_to([], threads):
                return make(view), self.kernels

        if self.is_fixed(source):
            return self._weights.derived(source, how, recipe)
        if loops := self._steady_loops(source):
            made, kernels = loops[0].made, loops[0].before
        elif self._before_chain is not None and source.buffer in self._shared:
            made, kernels = self._made.setdefault(source.buffer, {}), self._before_chain
        elif self._before_chain is not None:
            return make(source)
        else:
            made, kernels = self._made.setdefault(source.buffer, {}), self.kernels
        if key not in made:
            made[key], added = recipe(source)
            kernels += added
        return made[key]

    def copied(self, view: View) -> View:
        out = View.scratch(view.dtype, view.shape)
        self.kernels.append(copy(load(view), out))
        return out

    def row_major(self, view: View) -> View:
        """A contiguous copy, made once however many products need it."""
        return self.derived(view, "row major", self.copied)

    def with_unit_columns(self, view: View) -> View:
        return view if view.strides[-1] == 1 or view.shape[-1] == 1 else self.copied(view)

    def padded(self, image: View, padding: Padding) -> View:
        return self._schedule.padded(image, padding, self.kernels)
