"""Passes over a dataset that carry a state from one element to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core import subgraph
from graphflow._src.core.build import apply, make_op
from graphflow._src.core.tensor import Tensor
from graphflow._src.data.structure import Nestable, Structure
from graphflow_format.ir import shapes

# From a state and an element to the next state and a result.
Step = Callable[[Any, Any], tuple[object, object]]


def _of_result(value: object) -> tuple[Structure, list[Tensor]]:
    return Structure.of_value(tuple(value) if isinstance(value, list) else value)


def scanned(source: Nestable, initial_state: object, step: Step) -> tuple[Tensor, Structure]:
    """The dataset of a step's results. If the state's shape changes, the step is traced again."""
    elements, found = source.structure, list[Structure]()

    def flat(*parameters: Tensor) -> list[Tensor]:
        count = len(elements.types)
        pair = step(state.element(parameters[count:]), elements.element(parameters[:count]))
        if not (isinstance(pair, (list, tuple)) and len(pair) == 2):
            raise TypeError(f"The function must give a new state and an output, not {pair!r}")
        (after, carried), (result, outputs) = map(_of_result, pair)
        found[:] = after, result
        return [*carried, *outputs]

    with source.tensor.graph.as_default() as graph:
        state, start = _of_result(initial_state)
        while True:
            traced = subgraph.trace(flat, [*elements.carriers, *state.carriers], "function")
            kept = [shapes.either(*pair) for pair in state.paired_shapes(found[0])]
            if kept == [x.shape for x in state.types]:
                break
            state = state.with_shapes(kept)
        with graph.control_dependencies(traced.controls):
            given = [*start, *traced.captures]
            tensor = apply(
                "FoldDataset", source.tensor, given, f=traced.program, carried=len(start)
            )
    return tensor, found[1]


def last_element(source: Nestable, only: bool) -> Any:
    dtypes, sizes, _ = zip(*source.structure.carriers, strict=True)
    op = make_op("LastElement", source.tensor, component_types=dtypes, shapes=sizes, only=only)
    return source.structure.element(op.outputs)
