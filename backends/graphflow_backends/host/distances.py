"""Edit distances between sequences that are held as sparse tensors."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import kernel, known_type
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node


def _sequences(indices: Array, values: Array, shape: Array) -> dict[tuple[int, ...], list[object]]:
    fits = indices.shape == (len(values), len(shape))
    if not fits or ((indices < 0) | (indices >= shape))[:, :-1].any():
        raise InvalidArgumentError.because(f"The indices do not fit the shape {shape.tolist()}")
    sequences = defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        sequences[tuple(index[:-1])].append(value)
    return sequences


def _levenshtein(first: list[object], second: list[object]) -> int:
    others, steps = np.array(second, object), np.arange(len(second) + 1)
    costs = steps.copy()
    for item in first:
        costs[1:] = np.minimum(costs[1:] + 1, costs[:-1] + (others != np.array(item, object)))
        costs[0] += 1
        costs = np.minimum.accumulate(costs - steps) + steps  # insertions, all at once
    return int(costs[-1])


@kernel("EditDistance")
def _edit_distance(node: Node, context: Context, *parts: Array) -> list[Array]:
    shape = known_type(node, *parts).shape
    hypotheses, truths = _sequences(*parts[:3]), _sequences(*parts[3:])
    distances = np.zeros(shape, np.float32)
    for at in hypotheses.keys() | truths.keys():
        distances[at] = _levenshtein(hypotheses[at], truths[at])
        if node.attrs["normalize"]:
            distances[at] = distances[at] / len(truths[at]) if truths[at] else np.inf
    return [distances]
