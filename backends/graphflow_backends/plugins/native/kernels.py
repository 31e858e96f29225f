"""The kinds of step that the CPU has beside loops."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphflow_backends.fused.kernels import Expr, Kernel, Loop, in_pairs
from graphflow_backends.fused.views import Buffer, View
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.primitives import Padding
from graphflow_format.ir.terms import Sizes, Term

Change = Callable[[View], View]


def loop_through(loop: Loop, change: Change) -> Loop:
    stores = loop.stores_through(change)
    return dataclasses.replace(loop, shape=stores[0].place.view.shape, stores=stores)


class Result(NamedTuple):
    """Where the sums of a product go, and a loop of the same shape that then works on them."""

    view: View
    epilogue: Loop | None = None
    # Whether anything but the epilogue reads the sums.
    keeps_sums: bool = False

    def views(self) -> list[View]:
        return [self.view, *(self.epilogue.views() if self.epilogue else ())]

    def written(self) -> list[View]:
        stores = self.epilogue.stores if self.epilogue else ()
        return [self.view, *(store.place.view for store in stores)]

    def through(self, change: Change) -> Result:
        epilogue = self.epilogue and loop_through(self.epilogue, change)
        return Result(change(self.view), epilogue, self.keeps_sums)

    def after(self, *kernels: Kernel) -> list[Kernel]:
        """For kernels that make the sums and cannot take the epilogue in."""
        return [*kernels, self.epilogue] if self.epilogue else list(kernels)


@dataclass
class Contraction:
    """A matrix product, a convolution or a gradient of one, whose kernels are yet to be chosen."""

    term: Term
    operands: list[View]
    result: Result
    # Whether each element of the operands holds two bfloat16.
    paired: bool = False

    def views(self) -> list[View]:
        return [*self.operands, *self.result.views()]


@dataclass
class Convolution:
    """The image is [batch, *sizes, channels], and the weights [*window, channels, outputs]."""

    image: View
    weights: View
    result: Result
    strides: Sizes
    dilations: Sizes
    padding: Padding
    paired: bool = False

    def views(self) -> list[View]:
        return [self.image, self.weights, *self.result.views()]


@dataclass
class Product:
    """out[*rows, n] is the sum over `depth` axes of left[*rows, *depth] * right[*rows, *depth, n].

    `right` and `out` are contiguous along n, and `right` does not change along the last row axis.
    """

    left: View
    right: View
    result: Result
    paired: bool = False
    # The right factor as [*batches, panels, depth, width], if it has been packed.
    panels: View | None = None

    def __post_init__(self) -> None:
        self.right = self.right.broadcast((*self.left.shape, self.out.shape[-1]))

    @property
    def out(self) -> View:
        return self.result.view

    def views(self) -> list[View]:
        return [self.left, self.right, *self.result.views()]


def batch_product(left: View, right: View, result: Result, paired: bool = False) -> Product:
    """Of matrices in the last two axes."""
    shape = (*result.view.shape[:-2], 1, *right.shape[-2:])
    strides = (*right.strides[:-2], 0, *right.strides[-2:])
    return Product(left, right._replace(shape=shape, strides=strides), result, paired)


@dataclass
class GenericKernel:
    """A call of code that serves every shape. It gets what `lay_out` makes as one more operand."""

    address: int
    tasks: int
    operands: list[View]
    lay_out: Callable[[], Array]

    def views(self) -> list[View]:
        return self.operands


def written(kernel: Kernel) -> list[View]:
    """The views that a kernel may write to."""
    if isinstance(kernel, Loop):
        return [store.place.view for store in kernel.stores]
    if isinstance(kernel, Contraction | Convolution | Product):
        return kernel.result.written()
    return kernel.views()


def buffers_of(kernel: Kernel) -> set[Buffer]:
    """Those that it uses. A check that fails has one more, for its message."""
    checked = [kernel.check[1]] if isinstance(kernel, Loop) and kernel.check else []
    return {view.buffer for view in (*kernel.views(), *checked)}


def through(kernel: Kernel, change: Change) -> Kernel:
    """The same kernel on other views. A convolution keeps its weights."""
    if isinstance(kernel, Loop):
        return loop_through(kernel, change)
    if isinstance(kernel, Product):
        factors = change(kernel.left), change(kernel.right)
        return Product(*factors, kernel.result.through(change), kernel.paired)
    if isinstance(kernel, Convolution):
        result = kernel.result.through(change)
        return dataclasses.replace(kernel, image=change(kernel.image), result=result)
    assert isinstance(kernel, GenericKernel)
    return dataclasses.replace(kernel, operands=list(map(change, kernel.operands)))


def added(parts: Sequence[Expr]) -> Expr:
    return in_pairs("add", parts)
