"""Convolutions and their gradients as kernels over strided views of their patches."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
from typing import TYPE_CHECKING, NamedTuple

from graphflow_backends.fused.kernels import Access, Expr, Kernel, Loop, Store, copy, load, number
from graphflow_backends.fused.views import View
from graphflow_backends.fused.windows import canvas, patches_of
from graphflow_backends.plugins.native import deep_products, winograd
from graphflow_backends.plugins.native.epilogues import of_value
from graphflow_backends.plugins.native.kernels import (
    Contraction,
    Convolution,
    Product,
    Result,
    added,
)
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.reference.patches import result_blocks
from graphflow_format.ir.primitives import Padding, convolved
from graphflow_format.ir.shapes import replace
from graphflow_format.ir.terms import Sizes, Term

if TYPE_CHECKING:
    from graphflow_backends.plugins.native.lowering import Lowering

_MOST_PHASES, _MANY_CHANNELS, _SMALL_WINDOW, _PIXELS_SUMMED = 16, 32, 9, 512


def sum_of_products(a: View, b: View, total: View, *, overlaps: bool = False) -> Loop:
    """With `overlaps` it adds to `total`. Otherwise it is a reduction that starts from zero."""
    product = Expr("mul", total.dtype, [load(a), load(b)])
    stores = [Store(product, Access(total), "add")]
    return Loop(total.shape, stores, None if overlaps else 0, overlaps=overlaps)


def of_term(
    term: Term, image: View, weights: View, result: Result, paired: bool = False
) -> Convolution:
    """The convolution that a term is, or is a gradient of."""
    strides, dilations, padding = (term.attrs[x] for x in ("strides", "dilations", "padding"))
    return Convolution(image, weights, result, strides, dilations, padding, paired)


def of_shapes(term: Term) -> Convolution:
    """The same on arrays that are in no memory, for choices that come before the kernels."""
    arrays = (View.scratch(term.dtype, x.shape) for x in (*term.inputs, term))
    image, weights, result = convolved(term, *arrays)
    return of_term(term, image, weights, Result(result))


def _groups(conv: Convolution) -> int:
    return conv.image.shape[-1] // conv.weights.shape[-2]


def _is_depthwise(conv: Convolution) -> bool:
    return conv.weights.shape[-2] == 1 and conv.image.shape[-1] > 1 and not conv.paired


def _patches(conv: Convolution, padded: View) -> View:
    places, window = conv.result.view.shape[1:-1], conv.weights.shape[:-2]
    return patches_of(padded, places, window, conv.strides, conv.dilations)


def _by_group(view: View, groups: int) -> View:
    """With a first axis for the groups that its last axis falls into."""
    size, step = view.shape[-1] // groups, view.strides[-1]
    return view._replace(
        shape=(groups, *view.shape[:-1], size), strides=(size * step, *view.strides)
    )


def _spread(view: View, count: int, at: int = 1) -> View:
    """With so many axes of size one put in."""
    shape, strides = view.shape, view.strides
    return view._replace(
        shape=(*shape[:at], *[1] * count, *shape[at:]),
        strides=(*strides[:at], *[0] * count, *strides[at:]),
    )


def _cell(patches: View, cell: Sizes) -> View:
    """One cell of each patch, as [batch, *places, channels]."""
    rank = len(cell) + 1
    further = sum(at * step for at, step in zip(cell, patches.strides[rank:], strict=False))
    return patches.transpose([*range(rank), -1])._replace(offset=patches.offset + further)


# The convolution itself


def as_product(conv: Convolution, padded: View) -> Product:
    patches, groups = _patches(conv, padded), _groups(conv)
    if groups == 1:
        return Product(patches, conv.weights, conv.result, conv.paired)
    weights = _spread(_by_group(conv.weights, groups), len(padded.shape) - 1)
    result = conv.result.through(lambda view: _by_group(view, groups))
    return Product(_by_group(patches, groups), weights, result)


def _one_channel_each(conv: Convolution, lowering: Lowering) -> View:
    """The padded image of a depthwise convolution, with a channel for each of the outputs."""
    image = lowering.padded(conv.image, conv.padding)
    times = conv.weights.shape[-1] // image.shape[-1]
    if times == 1:
        return image
    repeated = lowering.copied(
        image._replace(shape=(*image.shape, times), strides=(*image.strides, 0))
    )
    return View.whole(repeated.buffer, image.dtype, (*image.shape[:-1], conv.weights.shape[-1]))


def _by_channel(patches: View, image: View, weights: View) -> list[View]:
    """The three arrays of a depthwise convolution, each as [batch, *places, *window, channels]."""
    rank = len(weights.shape) - 2
    spread, taps = _spread(image, rank, rank + 1), weights.transpose([*range(rank), rank + 1])
    return [patches, spread.broadcast(patches.shape), taps.broadcast(patches.shape)]


def _depthwise(conv: Convolution, lowering: Lowering) -> list[Kernel]:
    patches, out = _patches(conv, _one_channel_each(conv, lowering)), conv.result.view
    patches, total, taps = _by_channel(patches, out, conv.weights)
    window = conv.weights.shape[:-2]
    if math.prod(window) > lowering.machine.profile.loops.most_window_cells:
        return conv.result.after(sum_of_products(patches, taps, total))
    # Neighbouring places are computed together, since they share pixels and weights.
    batch, *sizes, channels = out.shape
    is_small = math.prod(window) <= _SMALL_WINDOW and not lowering.machine.any_shape
    axes = [
        [range(0, n, 2), range(1, n, 2)] if is_small and n % 2 == 0 else [range(n)]
        for n in sizes[-2:]
    ]
    loaded, stores = functools.cache(load), list[Store]()
    for places in itertools.product(*axes):
        spans = [range(batch), *map(range, sizes[:-2]), *places, range(channels)]
        rows: dict[Sizes, Expr] = {}
        for cell in itertools.product(*map(range, window)):
            factors = [loaded(_cell(x, cell).slice(spans)) for x in (patches, taps)]
            so_far = [rows[cell[:-1]]] if cell[-1] else []
            rows[cell[:-1]] = Expr("multiply_add" if so_far else "mul", out.dtype, factors + so_far)
        result = conv.result.through(functools.partial(View.slice, spans=spans))
        stores += of_value(result, added(list(rows.values()))).stores
    return [Loop(stores[0].place.view.shape, stores)]


def _one_output_each(conv: Convolution, lowering: Lowering) -> list[Kernel]:
    """Groups with one output, as in a depthwise filter's gradient: depthwise, and then summed."""
    *window, times, outputs = conv.weights.shape
    rank, out = len(window), conv.result.view
    taps = lowering.row_major(conv.weights.transpose([*range(rank), rank + 1, rank]))
    weights = View.whole(taps.buffer, out.dtype, (*window, 1, outputs * times))
    shares = View.scratch(out.dtype, (*out.shape[:-1], outputs * times))
    each = shares._replace(shape=out.shape, strides=(*shares.strides[:-1], times))
    parts = [load(each._replace(offset=at)) for at in range(times)]
    depthwise = dataclasses.replace(conv, weights=weights, result=Result(shares))
    return [*_depthwise(depthwise, lowering), of_value(conv.result, added(parts))]


def _has_idle_lanes(conv: Convolution, lanes: int) -> bool:
    """Whether the outputs are so few that the cells of a row of the window should share vectors."""
    *window, channels, outputs = conv.weights.shape
    shared, apart = -(-window[-1] * outputs // lanes), window[-1] * -(-outputs // lanes)
    is_deep = math.prod(window[:-1]) * channels >= 32
    return is_deep and conv.strides[-1] == 1 and _groups(conv) == 1 and 3 * shared <= 2 * apart


def _by_columns(conv: Convolution, lowering: Lowering) -> list[Kernel]:
    """Each column of the window is a filter of its own. Their results are shifted, and added."""
    *window, channels, outputs = conv.weights.shape
    padded, out, rank = lowering.padded(conv.image, conv.padding), conv.result.view, len(window)
    reach = out.shape[-2] + (window[-1] - 1) * conv.dilations[-1]
    columns = lowering.row_major(
        conv.weights.transpose([*range(rank - 1), rank, rank - 1, rank + 1])
    )
    weights = View.whole(
        columns.buffer, out.dtype, (*window[:-1], 1, channels, window[-1] * outputs)
    )
    shares = View.scratch(out.dtype, (*out.shape[:-2], reach, weights.shape[-1]))
    step = conv.dilations[-1] * shares.strides[-2] + outputs
    parts = [load(shares._replace(shape=out.shape, offset=at * step)) for at in range(window[-1])]
    product = as_product(dataclasses.replace(conv, weights=weights, result=Result(shares)), padded)
    return [product, of_value(conv.result, added(parts))]


def _convolved(conv: Convolution, lowering: Lowering) -> list[Kernel]:
    machine = lowering.machine
    if _is_depthwise(conv):
        return _depthwise(conv, lowering)
    if 1 < _groups(conv) == conv.weights.shape[-1] and conv.weights.shape[-2] <= _MANY_CHANNELS:
        return _one_output_each(conv, lowering)
    if winograd.suits(conv, machine.profile, lowering.is_fixed(conv.weights)):
        return [dataclasses.replace(conv, image=lowering.with_unit_columns(conv.image))]
    if _has_idle_lanes(conv, machine.lanes(conv.image.dtype)):
        return _by_columns(conv, lowering)
    padded = lowering.padded(conv.image, conv.padding)
    if conv.weights.strides[-1] != 1 and not lowering.packs_once(as_product(conv, padded)):
        conv = dataclasses.replace(conv, weights=lowering.row_major(conv.weights))
    return [as_product(conv, padded)]


def forward(job: Contraction, lowering: Lowering) -> list[Kernel]:
    image, weights = job.operands
    return _convolved(of_term(job.term, image, weights, job.result, job.paired), lowering)


# The gradient of the image


class _Phase(NamedTuple):
    """Along one axis: some places of the image, a stride apart, and the taps that reach them."""

    places: range
    taps: range  # the last first
    dilation: int
    # Where in the gradient the first place's window starts, and where the last one's stops.
    start: int
    stop: int


def _phases(term: Term, axis: int) -> list[_Phase]:
    stride, dilation = term.attrs["strides"][axis], term.attrs["dilations"][axis]
    (before, _), size = term.attrs["padding"][axis], term.shape[axis + 1]
    common, phases = math.gcd(stride, dilation), []
    for first in range(min(stride, size)):
        places = range(first, size, stride)
        reaching = (
            k
            for k in reversed(range(term.inputs[1].shape[axis]))
            if (first + before - k * dilation) % stride == 0
        )
        taps = range(next(reaching, -1), -1, -(stride // common))
        start = (first + before - taps[0] * dilation) // stride if taps else 0
        stop = start + len(places) + (len(taps) - 1) * (dilation // common) if taps else 0
        phases.append(_Phase(places, taps, dilation // common, start, stop))
    return phases


def gradient_padding(term: Term) -> Padding:
    """What goes around the gradient for every phase of a `conv_input_grad`."""
    padding = []
    for axis, size in enumerate(term.inputs[0].shape[1:-1]):
        phases = _phases(term, axis)
        padding.append(
            (max(0, *(-x.start for x in phases)), max(0, *(x.stop - size for x in phases)))
        )
    return tuple(padding)


def _transposed_filter(weights: View, groups: int, lowering: Lowering) -> View:
    """The filter that takes the outputs back to the channels."""
    *window, channels, outputs = weights.shape
    rank = len(window)
    if groups == 1:
        return weights.transpose([*range(rank), rank + 1, rank])
    parts = _by_group(weights, groups).transpose([*range(1, rank + 1), rank + 2, 0, rank + 1])
    shape = (*window, outputs // groups, groups * channels)
    return parts.reshape(shape) or View.whole(
        lowering.row_major(parts).buffer, weights.dtype, shape
    )


def _by_phases(job: Contraction, lowering: Lowering) -> list[Kernel]:
    """Places that are a stride apart get a plain convolution of the gradient with some taps."""
    (gradient, weights), term = job.operands, job.term
    batch, *sizes, channels = term.shape
    weights = _transposed_filter(weights, channels // term.inputs[1].shape[-2], lowering)
    margins = gradient_padding(term)
    every = list(itertools.product(*(_phases(term, axis) for axis in range(len(sizes)))))
    padded = gradient if len(every) == 1 else lowering.padded(gradient, margins)
    for phases in every:
        spans = [range(batch), *(x.places for x in phases), range(channels)]
        result = job.result.through(functools.partial(View.slice, spans=spans))
        if not all(x.taps for x in phases):
            lowering.kernels.append(of_value(result, number(0, term.dtype)))
            continue
        taps = weights.slice([*(x.taps for x in phases), *map(range, weights.shape[-2:])])
        if len(every) == 1 and max(x.start for x in phases) <= 0:
            image, padding = gradient, margins
        else:
            padded = lowering.padded(gradient, margins) if len(every) == 1 else padded
            seen = (
                range(x.start + before, x.stop + before)
                for x, (before, _) in zip(phases, margins, strict=True)
            )
            image = padded.slice([range(batch), *seen, range(padded.shape[-1])])
            padding = ((0, 0),) * len(sizes)
        dilations = tuple(x.dilation for x in phases)
        conv = Convolution(image, taps, result, (1,) * len(sizes), dilations, padding, job.paired)
        kernels = _convolved(conv, lowering)
        lowering.kernels += kernels
    return []


def _patches_added_up(job: Contraction, lowering: Lowering) -> list[Kernel]:
    """The gradient of each patch, added into the place of the input that it came from."""
    (gradient, weights), out = job.operands, job.result.view
    whole, inside = canvas(out, job.term.attrs["padding"])
    patches = _patches(of_term(job.term, whole, weights, Result(gradient)), whole)
    kernels: list[Kernel] = [copy(number(0, out.dtype), whole)]
    matrix = math.prod(weights.shape[:-1]), weights.shape[-1]
    flat = weights.reshape(matrix) or View.whole(
        lowering.row_major(weights).buffer, out.dtype, matrix
    )
    transposed = lowering.row_major(flat.transpose([1, 0]))
    for block in result_blocks(out.shape, weights.shape, gradient.shape):
        part, target = (
            x.slice([*block, *map(range, x.shape[len(block) :])]) for x in (gradient, patches)
        )
        shares = View.scratch(out.dtype, (*part.shape[:-1], matrix[0]))
        each = load(View.whole(shares.buffer, out.dtype, target.shape))
        kernels.append(Product(part, transposed, Result(shares), job.paired))
        kernels.append(Loop(target.shape, [Store(each, Access(target), "add")], overlaps=True))
    if inside is out:
        return job.result.after(*kernels)
    return [*kernels, of_value(job.result, load(inside))]


def adds_patches(term: Term, profile: Profile) -> bool:
    """Whether that beats the phases, which multiply the zeros in the padding and in idle lanes."""
    gradient, weights = term.inputs
    channels, outputs = weights.shape[-2:]
    if term.shape[-1] != channels:
        return False
    phases, lanes = math.prod(term.attrs["strides"]), profile.vector_bytes // term.dtype.size
    by_phases = math.prod(term.shape[:-1]) / phases * (channels + -channels % lanes) * outputs
    by_patches = (
        math.prod(gradient.shape[:-1]) * channels * (outputs + profile.products_per_addition)
    )
    return phases > _MOST_PHASES or by_patches < by_phases


def input_gradient(job: Contraction, lowering: Lowering) -> list[Kernel]:
    plan = _patches_added_up if adds_patches(job.term, lowering.machine.profile) else _by_phases
    return plan(job, lowering)


# The gradient of the filter


def filter_product(conv: Convolution, padded: View, result: Result) -> Product:
    """The result of `conv` holds the gradient."""
    patches, gradient, groups = _patches(conv, padded), conv.result.view, _groups(conv)
    rank = len(gradient.shape) - 1
    left = patches.transpose([*range(rank, 2 * rank), *range(rank)])
    if groups == 1:
        return Product(left, gradient, result, conv.paired)
    channels = conv.weights.shape[-2]
    left = left._replace(
        shape=(groups, *replace(left.shape, rank - 1, channels)),
        strides=(channels * left.strides[rank - 1], *left.strides),
    )
    right = _spread(_by_group(gradient, groups), rank)
    return Product(left, right, result.through(lambda view: _by_group(view, groups)))


def _summed(product: Product, profile: Profile) -> list[Kernel]:
    is_deep = deep_products.is_deep(product, profile)
    return deep_products.in_parts(product, profile) if is_deep else [product]


def _with_roles_swapped(
    conv: Convolution, result: Result, lowering: Lowering
) -> list[Kernel] | None:
    """For few outputs: the image is multiplied by the patches of the gradient, and fills lanes."""
    *window, channels, outputs = conv.weights.shape
    few = 2 * outputs <= min(channels, lowering.machine.lanes(conv.image.dtype))
    axes = zip(window, conv.dilations, conv.padding, strict=True)
    padding = tuple(
        ((n - 1) * step - before, (n - 1) * step - after) for n, step, (before, after) in axes
    )
    if not few or max(conv.strides) > 1 or _groups(conv) > 1 or min(map(min, padding)) < 0:
        return None
    gradient, image = conv.result.view, lowering.with_unit_columns(conv.image)
    flipped, rank = View.scratch(image.dtype, (*window, outputs, channels)), len(window)
    other = dataclasses.replace(conv, image=gradient, weights=flipped, result=Result(image))
    product = filter_product(other, lowering.padded(gradient, padding), Result(flipped))
    wanted = flipped.reverse(range(rank)).transpose([*range(rank), rank + 1, rank])
    return [*_summed(product, lowering.machine.profile), of_value(result, load(wanted))]


def _depthwise_filter_gradient(conv: Convolution, lowering: Lowering) -> list[Kernel]:
    """Examples or rows are summed apart, so that each stays in the cache for all the taps."""
    gradient, out = conv.result.view, conv.weights
    patches = _patches(conv, _one_channel_each(conv, lowering))
    patches, spread, total = _by_channel(patches, gradient, out)
    pixels = gradient.shape[:-1]
    apart = next((at for at in range(len(pixels)) if math.prod(pixels[at:]) <= _PIXELS_SUMMED), 0)
    if not apart:
        return [sum_of_products(patches, spread, total)]
    sizes = (*pixels[:apart], *[1] * (len(pixels) - apart), *total.shape[len(pixels) :])
    sums = View.scratch(out.dtype, sizes)
    whole = Store(load(sums), Access(total._replace(shape=sizes)), "add")
    return [sum_of_products(patches, spread, sums.broadcast(total.shape)), Loop(sizes, [whole], 0)]


def filter_gradient(job: Contraction, lowering: Lowering) -> list[Kernel]:
    (image, gradient), out = job.operands, job.result.view
    conv = of_term(job.term, image, out, Result(lowering.with_unit_columns(gradient)), job.paired)
    if _is_depthwise(conv):
        return job.result.after(*_depthwise_filter_gradient(conv, lowering))
    if winograd.suits(conv, lowering.machine.profile, is_gradient=True):
        conv.image = lowering.with_unit_columns(image)
        return winograd.filter_gradient(conv, job.result, lowering)
    if swapped := _with_roles_swapped(conv, job.result, lowering):
        return swapped
    padded, profile = lowering.padded(image, conv.padding), lowering.machine.profile
    if out.shape[-1] >= profile.transposed_from_columns and image.shape[-1] >= _MANY_CHANNELS:
        # The sums go along the pixels, which are then next to each other.
        rank = len(image.shape) - 1
        padded = lowering.copied(padded.transpose([rank, *range(rank)]))
        padded = padded.transpose([*range(1, rank + 1), 0])
    return _summed(filter_product(conv, padded, job.result), profile)


def wanted_padding(term: Term, profile: Profile) -> Padding | None:
    """What the first operand of a `conv` or `conv_input_grad` is likely to be padded with."""
    is_paired = term.inputs[0].dtype is not term.dtype
    if not is_paired and winograd.suits(of_shapes(term), profile):
        return None
    if term.op == "conv":
        return tuple(term.attrs["padding"])
    return None if adds_patches(term, profile) else gradient_padding(term)
