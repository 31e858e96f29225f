"""Writes programs, with their branches and loops, into ONNX graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence

from graphflow._src.interop.onnx.control import Subgraphs
from graphflow._src.interop.onnx.folding import folded, value_of
from graphflow._src.interop.onnx.graph import RULES, NoForm, Value
from graphflow._src.interop.onnx.rules.lists import Rows, written
from graphflow._src.interop.onnx.rules.strings import Table, position_among
from graphflow_backends.planner import arrays
from graphflow_backends.planner.accesses import changed_by
from graphflow_backends.planner.control import Function, Loop, choice
from graphflow_backends.planner.decompose import straight_line
from graphflow_format.ir.dtypes import Array, int64, string, variant
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.control import branches, chosen


def _typed(x: Value, known: TensorType) -> Value:
    if isinstance(x, Rows) or x.array is not None:
        return x
    return Rows(x, int64, False) if known.dtype is variant else Value(x.name, known)


def _table_searches(program: Program) -> dict[int, str]:
    """The searches of imported tables, each with the variable that holds its keys.

    They go by the hash of each string. ONNX has no hashes, but can look the key itself up.
    """
    found = {}
    for index, node in enumerate(program.nodes):
        if node.op == "SearchSorted":
            rows, codes = (program.nodes[source] for source, _ in node.inputs)
            if rows.name.endswith("/_/codes") and codes.op == "StringToHashBucketFast":
                found[index] = rows.name.removesuffix("codes") + "keys"
    return found


class Writer(Subgraphs):
    def __init__(
        self, variables: Mapping[str, Array], contents: Callable[[Node], Sequence[Array]]
    ) -> None:
        """`contents` gives the keys and the values of a table."""
        super().__init__()
        self._variables, self._contents = variables, contents
        self._faults: list[tuple[Node, str, list[Value]]] = []

    def faults(self, needed: set[str]) -> list[tuple[Node, str]]:
        """The ops with no form that have effects, or give one of the `needed` tensors."""
        return [
            (node, reason)
            for node, reason, results in self._faults
            if SCHEMAS[node.op].effects or any(y.name in needed for y in results)
        ]

    def program(self, program: Program, inputs: Sequence[arrays.Value]) -> list[Value]:
        """Write a program, and give its outputs."""
        g, program, given = self.g, straight_line(program), map(self.array, inputs)
        results: list[Sequence[Value]] = []
        searches = _table_searches(program)
        hashes = {program.nodes[index].inputs[1][0] for index in searches}
        for index, node in enumerate(program.nodes):
            g.node, operands = node, [results[source][output] for source, output in node.inputs]
            if node.op == "Placeholder":
                results.append([next(given)])
                continue
            if index in searches:
                known = node.types[0]
                at = position_among(g, operands[1], self._variables[searches[index]], 0)
                results.append([Value(g.cast(at, known.dtype).name, known)])
                continue
            if index in hashes:
                results.append(operands)
                continue
            if node.op not in ("If", "Case"):
                self.changed |= changed_by(program, node)
            try:
                made = self._node(node, operands)
            except NoForm as reason:
                made = g.several(node.op, len(node.types) or 1, *operands)[: len(node.types)]
                self._faults.append((node, str(reason), made))
            results.append(list(map(_typed, made, node.types)))
        return [results[index][output] for index, output in program.outputs]

    def _node(self, node: Node, inputs: list[Value]) -> Sequence[Value]:
        g = self.g
        if node.op == VARIABLE:
            return [g.constant(self._variables[node.attrs["shared_name"]])]
        if node.op == "ReadVariable":
            if node.name in self.changed:
                raise NoForm("after an assignment")
            return inputs
        if node.op == "HashTableV2":
            return [Table(g.constant(b"", string), *self._contents(node))]
        if node.op == "While":
            return self._while(node, inputs)
        if node.op in ("If", "Case"):
            return self._choice(node, *inputs)
        stated = [x for x in map(value_of, node.types) if x is not None]
        if stated and len(stated) == len(node.types):
            return list(map(g.constant, stated))
        if computed := folded(node, [x.array for x in inputs]):
            return list(map(g.constant, computed))
        if node.op not in RULES:
            raise NoForm("it changes a variable" if SCHEMAS[node.op].variable_count else "")
        made = RULES[node.op](g, *SCHEMAS[node.op].arrange(inputs), **node.attrs)
        return [made] if isinstance(made, Value) else made

    def _choice(self, node: Node, selector: Value, *arguments: Value) -> list[Value]:
        sides = [functools.partial(self.program, side, arguments) for side in branches(node)]
        if selector.array is not None:
            return sides[chosen(selector.array, len(sides))]()
        return list(map(self.array, choice(self, selector, sides)))

    def _function(self, program: Program) -> Function[Writer]:
        return lambda _, values: [*self.program(program, values)]

    def _while(self, node: Node, inputs: list[Value]) -> list[Value]:
        """The rows that the loop writes in turn are stacked, and join their lists after it."""
        loop = Loop(node, self._function, streams_reads=False)
        first = self.array(*loop.cond(self, inputs))
        # A carried value is no constant, and has only the shape that all iterations share.
        start = [_typed(inputs[at].holding(inputs[at]), node.types[at]) for at in loop.kept]
        self.g.node = node
        _, *rest = self.control(
            "while", [first, *start], [lambda *given: loop.advance(self, inputs, given)]
        )
        results = list(map(self.array, loop.with_kept(inputs, rest)))
        for write, rows in zip(loop.counting.writes, rest[len(start) :], strict=False):
            counter, step = inputs[write.counter], loop.counting.steps[write.counter]
            results[write.items] = self._joined(inputs[write.items], rows, counter, step, first)
        return [*results[: loop.carried], *rest[loop.carried :]]

    def _joined(self, items: Value, rows: Value, counter: Value, step: int, ran: Value) -> Value:
        if not isinstance(items, Rows):
            raise NoForm("on a list that has no form")
        g = self.g
        indices = g.Add(g.cast(counter, int64), g.Mul(g.count_to(g.length(rows)), step))
        # After no iterations the rows have no shape to go by.
        sides = [lambda: [items], lambda: [written(g, items, indices, rows)]]
        return self.control("cond", [ran], sides)[0]
