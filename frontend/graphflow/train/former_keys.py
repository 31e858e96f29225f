"""The keys under which the first release saved variables that are named after tensors.

That release named some results otherwise than TensorFlow, and so their moving averages too:
`moments/mean_1/ExponentialMovingAverage` is now `moments/Squeeze/ExponentialMovingAverage`.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from graphflow.framework.graph import Graph
from graphflow.framework.naming import stem
from graphflow.framework.tensor import Operation

_NUMBER = r"(_\d+)?"
# Default names that have changed as a whole, each with the one that it was.
_WAS = {
    "AccumulateNV2": "AddN",
    "LinSpace": "linspace",
    "l1_l2_regularizer": "sum_regularizer",
    "reciprocal_no_nan": "div_no_nan",
    "Add": "add",
    "Mul": "mul",
}


def _former_name(op: Operation) -> str | None:
    """A pattern for the name that an op had, if that may have been another."""
    if op in op.graph.former_names:
        return op.graph.former_names[op]
    if len(op.outputs) > 1:
        return re.escape(op.name) + "/.+"  # each output had an op of its own
    scope, slash, last = stem(op.name).rpartition("/")
    if last in _WAS or last.lower() in op.graph.renumbered:
        return re.escape(scope + slash + _WAS.get(last, last)) + _NUMBER
    return None


def _former_key(graph: Graph, key: str) -> str | None:
    """A pattern for what a key was, if it has a tensor's name in it."""
    parts = key.split("/")
    spans = itertools.combinations(range(len(parts)), 2)
    for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
        try:
            op = graph.get_operation_by_name("/".join(parts[start:stop]))
        except (KeyError, ValueError):
            continue
        if op.index in graph.variables:
            continue  # a variable's slot, or one whose name has the tensor's in it
        if (former := _former_name(op)) is None:
            return None
        before, (slot, *after) = map(re.escape, parts[:start]), map(re.escape, parts[stop:])
        # The slots of an op's several outputs differ only in their numbers.
        slot = stem(slot) + _NUMBER if len(op.outputs) > 1 else slot
        return "/".join([*before, f"(?P<source>{former})", slot, *after])
    return None


def _in_order(keys: Iterable[str]) -> list[str]:
    """With `add` before `add_2`, and that before `add_10`."""
    return sorted(keys, key=lambda key: re.sub(r"\d+", lambda x: x[0].zfill(9), key))


def stored_keys(graph: Graph, keys: Collection[str], stored: Collection[str]) -> dict[str, str]:
    """For each of `keys`, the one among `stored` that has its value, or else itself.

    The keys that share a pattern are paired, in order, with the stored keys that match it. That
    is done only if one of them is missing and the counts are equal, so nothing is guessed.
    """
    known = {*keys, *(variable.op.name for variable in graph.variables.values())}
    groups = defaultdict(list)
    if not known.issubset(stored):
        for key in known:
            groups[_former_key(graph, key)].append(key)
    found: dict[str, str] = {}
    for pattern, group in groups.items():
        if pattern is not None and not all(key in stored for key in group):
            others = known.difference(group)
            matches = filter(None, map(re.compile(pattern).fullmatch, stored))
            # An average of a variable is never that of a tensor.
            old = [x[0] for x in matches if x[0] not in others and x["source"] not in stored]
            if len(old) == len(group):
                found.update(zip(_in_order(group), _in_order(old), strict=True))
    return {key: found.get(key, key) for key in keys}
