"""The planner's `cond` and `while` primitives, as ONNX's If and Loop.

A segment's terms have fixed shapes and a file's sizes stay open, so the planner's lowering is run
here on the file's own tensors, as it is on torch's and jax's.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper

from graphflow._src.interop.onnx.graph import Builder, NoForm, Value, element_type
from graphflow._src.interop.onnx.rules.arithmetic import PRIMITIVES
from graphflow._src.interop.onnx.rules.lists import Rows
from graphflow_backends.planner import arrays
from graphflow_backends.planner.arrays import Body, Tracer
from graphflow_format.ir.dtypes import Array, DType, int64
from graphflow_format.ir.shapes import TensorType


def used_nodes(nodes: Sequence[onnx.NodeProto], names: set[str]) -> list[onnx.NodeProto]:
    """The nodes that `names` need. What those read is added to `names`."""
    kept = []
    for node in reversed(nodes):
        if not names.isdisjoint(node.output):
            kept.append(node)
            names.update(node.input)
            for inner in (x.g for x in node.attribute if x.HasField("g")):
                names.update(y.name for y in inner.output)
                used_nodes(inner.node, names)
    return kept[::-1]


def _declared(x: Value) -> onnx.ValueInfoProto:
    """A subgraph states the shapes of scalars only, since a loop may change the others."""
    dtype, shape = (x.element, None) if isinstance(x, Rows) else x.type[:2]
    return helper.make_tensor_value_info(x.name, element_type(dtype), None if shape else shape)


class Subgraphs(Tracer):
    def __init__(self) -> None:
        super().__init__({})
        self.g = Builder()
        # The variables that may have been assigned by now, whose saved values no longer hold.
        self.changed: set[str] = set()

    def array(self, x: arrays.Value) -> Value:
        return x if isinstance(x, Value) else self.g.constant(np.asarray(x))

    def known(self, x: arrays.Value) -> Array | None:
        return self.array(x).array

    def run(self, primitive: str, *operands: arrays.Value, **attrs: object) -> Value:
        return PRIMITIVES[primitive](self.g, *map(self.array, operands), **attrs)

    def checked(self, x: arrays.Value, dtype: DType, indices: arrays.Value, size: int) -> Value:
        """ONNX has no way to fail on purpose."""
        return self.array(x)

    def trace(self, body: Body, operands: Sequence[arrays.Value]) -> None:
        with self.g.nested():
            body(*operands)

    def control(
        self,
        primitive: str,
        operands: Sequence[arrays.Value],
        bodies: Sequence[Body],
        **attrs: int | None,
    ) -> list[Value]:
        condition, *others = map(self.array, operands)
        if primitive == "cond":
            return self._if(bodies, condition)
        return self._loop(bodies, condition, *others)

    def _subgraph(
        self, body: Body, inputs: Sequence[Value], unused: Sequence[Value] = ()
    ) -> tuple[onnx.GraphProto, list[Value]]:
        with self.g.nested() as nodes:
            results = [y.holding(self.g.Identity(y)) for y in map(self.array, body(*inputs))]
        taken, given = (list(map(_declared, side)) for side in ([*unused, *inputs], results))
        needed = used_nodes(nodes, {y.name for y in results})
        return helper.make_graph(needed, self.g.name(), taken, given), results

    def _if(self, bodies: Sequence[Body], condition: Value) -> list[Value]:
        graphs, before, after = {}, self.changed, set[str]()
        for name, body in zip(("else_branch", "then_branch"), bodies, strict=True):
            self.changed = set(before)
            graphs[name], results = self._subgraph(body, [])
            after |= self.changed
        self.changed = after
        outputs = self.g.several("If", len(results), condition, **graphs) if results else []
        return [y.holding(output) for y, output in zip(results, outputs, strict=True)]

    def _loop(self, bodies: Sequence[Body], going_on: Value, *start: Value) -> list[Value]:
        """Gives the last values, and then each further result of the body as a stack of rows."""
        g, (body,) = self.g, bodies
        count = Value(g.name(), TensorType(int64, ()))
        inputs = [x.holding(Value(g.name())) for x in (going_on, *start)]
        graph, results = self._subgraph(body, inputs, [count])
        elements = results[len(inputs) :]
        if any(isinstance(y, Rows) for y in elements):
            raise NoForm("that keeps a list for each iteration")
        outputs = g.several("Loop", len(results) - 1, None, going_on, *start, body=graph)
        stacks = zip(outputs[len(start) :], elements, strict=True)
        finals = [x.holding(y) for x, y in zip(start, outputs, strict=False)]
        return [g.constant(False), *finals, *(Rows(y, x.dtype, False) for y, x in stacks)]
