"""Gradients of branches, loops and lists. A branch's is a branch, and a loop's runs backwards."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphflow._src.autodiff.array_rules import gathered_rows
from graphflow._src.autodiff.driver import backpropagate, behind
from graphflow._src.autodiff.sums import (
    Contribution,
    ListUpdate,
    has_gradient,
    total,
    zero_gradient,
)
from graphflow._src.autodiff.table import RULES, TAKE_ANY_GRADIENT, by_input, no_gradient, whole
from graphflow._src.core.build import apply, constant, convert_to_tensor
from graphflow._src.core.constructs import Construct
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.regions import Region
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import Gradient
from graphflow._src.ops import arrays, flow
from graphflow._src.ops.elementwise import cast
from graphflow_format.ir.dtypes import int64
from graphflow_format.ops.traits import CONSTRUCTS


def _read(items: Tensor, indices: Tensor, like: Tensor) -> Tensor:
    shape = like.shape[indices.type.rank :] if indices.type.rank is not None else None
    return apply("ListRead", items, indices, dtype=like.dtype, element_shape=shape)


def _joined(items: Tensor, like: Tensor) -> Tensor:
    rows = like.shape.sizes and (None, *like.shape.sizes[1:])
    return apply("ListConcat", items, dtype=like.dtype, element_shape=rows)


def _of_value(g: Tensor, z: Tensor, items: Tensor, indices: Tensor, value: Tensor) -> Tensor:
    return _read(g, indices, value)


def _cleared(g: Tensor, z: Tensor, items: Tensor, indices: Tensor, *value: Tensor) -> Tensor:
    return apply("ListClear", g, indices)


no_gradient("ListZerosLike ListStopGradient")
by_input("ListRead", lambda g, z, items, indices: ListUpdate(indices, g))
by_input("ListWrite", _cleared, None, _of_value)
by_input("ListAddAt", lambda g, *_: g, None, _of_value)
by_input("ListClear", _cleared)
by_input("ListAdd", lambda g, *_: g, lambda g, *_: g)
by_input("ListSplit", lambda g, z, value, lengths: _joined(g, value))
whole("ListConcat")(lambda op, g, _: [apply("ListSplit", g, op.outputs[1])])


def _within(
    region: Region, seeds: Sequence[tuple[Tensor, Gradient | None]], xs: Sequence[Tensor]
) -> dict[Tensor, list[Contribution]]:
    """The parts of the gradient of each of `xs`, by the paths that stay inside a region."""
    given = [(y, functools.partial(lambda g: g, g)) for y, g in seeds if g is not None]
    return backpropagate(given, xs, lambda op: op.region is region)


def _as_rows(gradient: Tensor) -> IndexedSlices:
    return IndexedSlices(gradient, arrays.range(arrays.shape(gradient)[0]))


def _first_row(x: Tensor) -> IndexedSlices:
    """A zero gradient for row 0. As in TensorFlow's loops, a sparse optimizer still updates it."""
    sizes = arrays.shape(x)
    values = arrays.zeros(arrays.concat([[1], sizes[1:]], 0), x.dtype)
    return IndexedSlices(values, arrays.zeros([1], int64), sizes)


def _with_wide_indices(rows: IndexedSlices, x: Tensor) -> IndexedSlices:
    return IndexedSlices(rows.values, cast(rows.indices, int64), arrays.shape(x))


def _if(
    op: Operation, upstream: Sequence[Gradient | None], needed: Sequence[bool]
) -> list[Gradient | None]:
    """An op that chooses in the same way, among the gradients of the forward branches."""
    construct, graph = Construct.of(op), op.graph
    inputs = op.inputs
    xs = list(dict.fromkeys(x for x, need in zip(inputs, needed, strict=True) if need))
    regions, found = [], []
    labels = ("then", "else") if op.type == "If" else op.node.attrs
    for forward, label in zip(construct.regions, labels, strict=True):
        regions.append(Region(graph, graph.context.region, label))
        with graph.inside(regions[-1]):
            parts = _within(forward, list(zip(forward.outputs, upstream, strict=False)), xs)
            found.append({x: total(x, parts[x]) for x in parts})
    xs = [x for x in xs if any(x in side for side in found)]
    sparse = {x for x in xs if not any(isinstance(side.get(x), Tensor) for side in found)}

    def complete(x: Tensor, gradient: Gradient | None) -> Gradient:
        """As in TensorFlow, an untaken branch gives zeros for all rows, so momentum moves them."""
        if isinstance(gradient, IndexedSlices) and x in sparse and any(x not in y for y in found):
            return _with_wide_indices(gradient, x)
        dense = zero_gradient(x) if gradient is None else convert_to_tensor(gradient)
        return _with_wide_indices(_as_rows(dense), x) if x in sparse else dense

    results = []
    for region, side in zip(regions, found, strict=True):
        with graph.inside(region):
            results.append([complete(x, side.get(x)) for x in xs])
    joined = dict(zip(xs, flow.branch(inputs[0], regions, results), strict=True))
    return [joined.pop(x, None) for x in inputs]


def _reaching(body: Region, outputs: set[int], past_stops: bool = False) -> set[Tensor]:
    """The tensors that the gradients of some of a body's outputs can reach, over all iterations."""

    def is_passable(op: Operation) -> bool:
        return op.region is body and (past_stops or RULES.get(op.type, True) is not None)

    while True:
        ys = [body.outputs[index] for index in outputs]
        ops = behind(ys, is_passable)
        reached = {x for x in (*ys, *(x for op in ops for x in op.inputs)) if has_gradient(x)}
        carried = {index for index, x in enumerate(body.parameters) if x in reached}
        if carried <= outputs:
            return reached
        outputs |= carried


def _is_of_rows(part: Contribution) -> bool:
    """Whether a gradient is that of a slice of rows: dense in form, but zero in all other rows."""
    if not isinstance(part, Tensor) or part.op.type != "GatherGrad" or not part.type.rank:
        return False
    return part.op.inputs[3].type.value == -part.type.rank and not part.op.get_attr("batch_dims")


def _while(
    op: Operation, given: Sequence[Gradient | None], needed: Sequence[bool]
) -> list[Gradient | None]:
    """A loop that runs the body's gradient from the last iteration to the first."""
    construct, inputs = Construct.of(op), op.inputs
    forward, count = construct.regions[1], construct.leading
    upstream = {index: convert_to_tensor(g) for index, g in enumerate(given) if g is not None}
    live = set(upstream)
    reached = _reaching(forward, live)
    carried, listed = sorted(i for i in live if i < count), sorted(i for i in live if i >= count)
    pairs = zip(inputs[count:], needed[count:], strict=True)
    captures = list(dict.fromkeys(x for x, need in pairs if need and x in reached))
    # For each capture that is only looked up, where the loop lists its rows and their indices.
    looked_up: dict[Tensor, tuple[int, IndexedSlices]] = {}
    summed: set[Tensor] = set()
    # Slices are listed too, which saves a pass over the tensor in each iteration.
    sliced: set[Tensor] = set()

    def step(region: Region) -> list[Tensor]:
        done, iteration, *values = region.parameters
        region.forward = forward, iteration
        seeds = [(forward.outputs[i], g) for i, g in zip(carried, values, strict=False)]
        seeds += [
            (forward.outputs[i], _read(upstream[i], iteration, forward.outputs[i])) for i in listed
        ]
        states = [forward.parameters[i] for i in carried]
        parts = _within(forward, seeds, [*states, *captures])
        results = [done + 1, iteration - 1]
        results += [
            convert_to_tensor(total(x, parts[x])) if x in parts else zero_gradient(x)
            for x in states
        ]
        rows: list[Tensor] = []
        for x, so_far in zip(captures, values[len(carried) :], strict=True):
            if x in parts and all(isinstance(g, IndexedSlices) or _is_of_rows(g) for g in parts[x]):
                if any(map(_is_of_rows, parts[x])):
                    sliced.add(x)
                each: list[Contribution] = [
                    gathered_rows(*g.op.inputs[:3]) if isinstance(g, Tensor) else g
                    for g in parts[x]
                ]
                slices = total(x, each)
                assert isinstance(slices, IndexedSlices)
                looked_up[x] = len(region.parameters) + len(rows), slices
                rows += [slices.values, slices.indices]
                results.append(so_far)
            else:
                summed.update({x} & parts.keys())
                results.append(convert_to_tensor(total(x, [so_far, *parts.get(x, ())])))
        return results + rows

    # Like every loop, this one counts its iterations first, for the sake of its own gradient.
    start = [constant(0), op.outputs[0] - 1]
    start += [upstream[i] if i in upstream else zero_gradient(op.outputs[i]) for i in carried]
    start += map(zero_gradient, captures)
    kept = [x.type.shape for x in (*(forward.parameters[i] for i in carried), *captures)]
    outputs = flow.loop(start, [(), (), *kept], lambda values: values[1] >= 0, step).outputs

    of_captures: dict[Tensor, Gradient] = {
        x: g for x, g in zip(captures, outputs[2 + len(carried) :], strict=False) if x in summed
    }
    for x, (index, slices) in looked_up.items():
        ran = op.outputs[0] > 0
        rows = functools.partial(_all_rows, x, slices, *outputs[index : index + 2])
        found = of_captures[x] = flow.cond(ran, rows, functools.partial(_first_row, x))
        if x in sliced:
            spread = found.values, arrays.shape(x), found.indices, -len(x.shape)
            of_captures[x] = apply("GatherGrad", *spread, batch_dims=0)
    of_state = dict(zip(carried, outputs[2:], strict=False))
    # As in TensorFlow, a loop variable that counts only through `stop_gradient` gets zeros.
    if unreached := [i for i in range(count) if needed[i] and i not in of_state]:
        used = _reaching(forward, set(live), past_stops=True)
        of_state |= {
            i: zero_gradient(inputs[i]) for i in unreached if forward.parameters[i] in used
        }
    return [
        of_state.get(i) if i < count else of_captures.pop(x, None) for i, x in enumerate(inputs)
    ]


def _all_rows(x: Tensor, each: IndexedSlices, values: Tensor, indices: Tensor) -> IndexedSlices:
    first, found = _first_row(x), cast(_joined(indices, each.indices), int64)
    return IndexedSlices(
        arrays.concat([first.values, _joined(values, each.values)], 0),
        arrays.concat([first.indices, found], 0),
        first.dense_shape,
    )


RULES.update(If=_if, Case=_if, While=_while)
TAKE_ANY_GRADIENT.update(CONSTRUCTS)
