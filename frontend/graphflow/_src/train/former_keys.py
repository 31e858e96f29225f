"""The keys under which the first release saved variables that are named after tensors.

That release gave some results other names than TensorFlow does, and so their moving averages too:
`moments/mean_1/ExponentialMovingAverage` is now `moments/Squeeze/ExponentialMovingAverage`.
Often only a pattern for the former name is known, such as "add" with any number. The numbers kept
their order, so the stored keys that match are a subsequence of the tensors that have the pattern.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.core.graph import Graph
from graphflow._src.core.naming import ANY_NUMBER, stem
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.train.former_names import former_names
from graphflow._src.variables.variable import Variable
from graphflow_format.errors import NotFoundError
from graphflow_format.ir import shapes
from graphflow_format.tensorflow.checkpoints.reader import Stored


class _Slot(NamedTuple):
    """A variable's name, cut around that of the op that it is named after."""

    before: str
    op: Operation
    after: str

    @property
    def output(self) -> int | None:
        """Which output of the op it is an average of, if it is one."""
        return self.op.graph.slot_outputs.get((self.op, self.after[1:]))


def _slot(variable: Variable) -> _Slot | None:
    if variable.trainable:  # a weight is named after a scope, even where an op has that name too
        return None
    parts = variable.op.name.split("/")
    spans = itertools.combinations(range(len(parts)), 2)
    for start, stop in sorted(spans, key=lambda span: span[0] - span[1]):
        try:
            op = variable.graph.get_operation_by_name("/".join(parts[start:stop]))
        except (KeyError, ValueError):
            continue
        return _Slot("/".join([*parts[:start], ""]), op, "/".join(["", *parts[stop:]]))
    return None


def _by_number(key: str) -> str:
    """Sorts `add` before `add_2`, and that before `add_10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), key)


def _first_fit(
    keys: Sequence[str], tensors: Sequence[Tensor], fits: Callable[[str, Tensor], bool]
) -> list[Tensor]:
    """The earliest subsequence of `tensors` that fits `keys`. It is short if there is none."""
    remaining = iter(tensors)
    found = (next((x for x in remaining if fits(key, x)), None) for key in keys)
    return [x for x in found if x is not None]


def _possible_owners(
    keys: Sequence[str], tensors: Sequence[Tensor], fits: Callable[[str, Tensor], bool]
) -> dict[str, list[Tensor]]:
    """For each key, the tensors that it has in some subsequence that fits. Empty if none does."""
    earliest = _first_fit(keys, tensors, fits)
    if len(earliest) < len(keys):
        return {}
    latest = _first_fit(keys[::-1], tensors[::-1], fits)[::-1]
    return {
        key: [x for x in tensors if first.address <= x.address <= last.address and fits(key, x)]
        for key, first, last in zip(keys, earliest, latest, strict=True)
    }


class FormerKeys:
    """Finds a graph's variables in one checkpoint of the first release."""

    def __init__(self, graph: Graph, stored: Mapping[str, Stored]) -> None:
        self._graph, self._stored = graph, stored
        self._slots = {x: slot for x in graph.variables.values() if (slot := _slot(x))}

    @functools.cached_property
    def _patterns(self) -> dict[Operation, str]:
        return former_names(self._graph)

    def stored_key(self, key: str, variable: Variable) -> str:
        """What that release called `key`: the variable's name, perhaps in another scope.

        Every other key is the caller's own choice, and stays as it is.
        """
        if (slot := self._slots.get(variable)) is None:
            return key
        ending = f"/{slot.op.name.rpartition('/')[2]}{slot.after}"
        if not f"/{key}".endswith(ending):
            return key
        theirs, ours = key.split("/"), variable.op.name.split("/")
        while theirs and ours and theirs[-1] == ours[-1]:
            del theirs[-1], ours[-1]
        stored_scope, scope = "/".join([*theirs, ""]), "/".join([*ours, ""])
        if not self._may_have_changed(variable):
            return key
        stored = {
            scope + x.removeprefix(stored_scope): tensor
            for x, tensor in self._stored.items()
            if x.startswith(stored_scope)
        }
        return stored_scope + self._former_name(variable, stored).removeprefix(scope)

    def _may_have_changed(self, variable: Variable) -> bool:
        if (slot := self._slots.get(variable)) is None:
            return False
        owner = self._graph.variables.get(slot.op.index)
        return slot.op in self._patterns if owner is None else self._may_have_changed(owner)

    def _former_name(self, variable: Variable, stored: Mapping[str, Stored]) -> str:
        name, slot = variable.op.name, self._slots[variable]
        if (owner := self._graph.variables.get(slot.op.index)) is not None:
            return slot.before + self._former_name(owner, stored) + slot.after
        keys = self._candidates(slot, stored)
        if keys:
            possible = self._pairings(variable, keys, stored)
            if len(possible) == 1:
                return possible[0]
        elif name not in stored or not self._was_anothers(slot.op):
            return name
        raise NotFoundError.because(
            f"Cannot tell which key of the checkpoint, if any, is {name}. graphflow's first release"
            f" wrote it, and named {slot.op.name} or its neighbours otherwise. It has"
            f" {', '.join(keys or [name])}. Build just the moving averages that were saved, or"
            " leave this one out, and give its `load` the value of tf.train.load_variable."
        )

    def _key_pattern(self, slot: _Slot) -> str:
        # The slots of an op's several outputs differ only in their numbers.
        several = len(slot.op.outputs) > 1
        after = re.escape(stem(slot.after)) + ANY_NUMBER if several else re.escape(slot.after)
        return f"{re.escape(slot.before)}(?P<source>{self._patterns[slot.op]}){after}"

    def _candidates(self, slot: _Slot, stored: Mapping[str, Stored]) -> list[str]:
        """The stored keys that match a slot's pattern and are not plainly another's, in order."""
        unchanged = {
            x.op.name for x in self._graph.variables.values() if not self._may_have_changed(x)
        }
        matches = filter(None, map(re.compile(self._key_pattern(slot)).fullmatch, stored))
        # An average of a variable is never that of a tensor.
        own = [x for x in matches if x[0] not in unchanged and x["source"] not in stored]
        own.sort(key=lambda x: (_by_number(x["source"]), _by_number(x[0])))
        return [x[0] for x in own]

    def _was_anothers(self, op: Operation) -> bool:
        patterns = {pattern for x, pattern in self._patterns.items() if "/_/" not in x.name}
        return any(re.fullmatch(pattern, op.name) for pattern in patterns)

    def _pairings(
        self, variable: Variable, keys: list[str], stored: Mapping[str, Stored]
    ) -> list[str]:
        """Those of its candidate keys that may be the variable's, or none if another's may too."""
        slot = self._slots[variable]
        key_pattern = self._key_pattern(slot)
        built = {
            other: x.op.outputs[x.output or 0]
            for other, x in self._slots.items()
            if x.op in self._patterns and x.op.outputs and self._key_pattern(x) == key_pattern
        }
        if len(built) == len(keys):
            in_order = sorted(built, key=lambda x: (built[x].address, _by_number(x.op.name)))
            return [key for key, x in zip(keys, in_order, strict=True) if x is variable]

        def fits(key: str, x: Tensor) -> bool:
            enum, shape = stored[key]
            alike = x.dtype.as_datatype_enum == enum and shapes.compatible(x.type.shape, shape)
            return alike or slot.output is None

        pattern = self._patterns[slot.op]
        tensors = [x for op, own in self._patterns.items() if own == pattern for x in op.outputs]
        owners = {
            key: [other for other, x in built.items() if any(x is y for y in possible)]
            for key, possible in _possible_owners(keys, tensors, fits).items()
        }
        mine = [key for key, others in owners.items() if any(x is variable for x in others)]
        return mine if all(len(owners[key]) == 1 for key in mine) else []
