"""Turns a stage into a segment of primitives, for one set of shapes."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence

import numpy as np

from graphflow_backends.blame import blame
from graphflow_backends.planner import control, lists
from graphflow_backends.planner.arrays import Body, NotStatic, Tracer, Value
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.planner.decompose import straight_line
from graphflow_backends.plugin import Segment
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, DType, int64
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import PRIMITIVES, Sizes, Term
from graphflow_format.ops import SCHEMAS, Effect, Role, Schema
from graphflow_format.ops.checks import bounded
from graphflow_format.ops.random import Stream
from graphflow_format.ops.sources import as_tuples
from graphflow_format.ops.traits import ACCEPT_UNINITIALIZED, INSPECTORS

# Nothing can interrupt a loop within a segment, so it must be sure to end this soon.
_MOST_TRIPS = 1 << 12


def state_nodes(program: Program) -> list[Node]:
    """The variables and random ops of a stage. Their order is that of the segment's state."""
    found: dict[str, Node] = {}
    for node in program.nodes:
        if node.op == VARIABLE or Effect.RANDOM in SCHEMAS[node.op].effects:
            found[node.name] = node
        elif node.op in ("If", "While"):
            found.update({x.name: x for part in node.subprograms() for x in state_nodes(part)})
    return list(found.values())


class _Lowering(Tracer):
    """Evaluates programs on terms. A variable that has no value is not in `state`."""

    def __init__(self, fused: Container[str]) -> None:
        super().__init__({})
        self.builder = TermBuilder(fused)

    def term(self, x: Value) -> Term:
        if isinstance(x, Term):
            return x
        if isinstance(x, lists.ArrayList):
            return self.term(x.as_rows())
        return self.builder.constant(np.asarray(x))

    def array(self, x: Value) -> Value:
        return self.builder.constant(x) if isinstance(x, np.ndarray) else x

    def known(self, x: Value) -> Array | None:
        return x if isinstance(x, np.ndarray) else self.builder.known(self.term(x))

    def run(self, primitive: str, *operands: Value, **attrs: object) -> Term:
        return PRIMITIVES[primitive](*map(self.term, operands), **attrs)

    def checked(self, x: Value, dtype: DType, indices: Value, size: int) -> Value:
        bounded(self.term(indices), size)
        return x

    def _region(self, body: Body, types: Sequence[tuple[DType, Sizes]]) -> Segment:
        return self.builder.region(lambda *inputs: list(map(self.term, body(*inputs))), types)

    def trace(self, body: Body, operands: Sequence[Value]) -> None:
        self._region(body, [(x.dtype, x.shape) for x in map(self.term, operands)])

    def control(
        self, primitive: str, operands: Sequence[Value], bodies: Sequence[Body], **attrs: int | None
    ) -> Sequence[Value]:
        inputs, carried = list(map(self.term, operands)), attrs.get("carried") or 0
        taken = [(x.dtype, x.shape) for x in inputs[:carried]]
        if primitive == "scan":
            taken += [(x.dtype, x.shape[1:]) for x in inputs[carried:]]
        regions = [self._region(body, taken) for body in bodies]
        given = [(y.dtype, y.shape) for y in regions[0].outputs]
        if primitive == "scan":
            given[carried:] = [(t, (attrs["trips"] or 0, *shape)) for t, shape in given[carried:]]
        return self.builder.control(primitive, inputs, regions, attrs, given)

    def evaluate(self, program: Program, inputs: Sequence[Value]) -> list[Value]:
        """The outputs of a program whose nodes are all to run, in their order."""
        given = {
            index: [self.array(x)] for (index, _), x in zip(program.inputs, inputs, strict=True)
        }
        results: list[Sequence[Value]] = []
        for index, node in enumerate(program.nodes):
            if index in given or node.op == VARIABLE:
                results.append(given.get(index, ()))
            else:
                results.append(self._add(program, node, results))
        return [results[index][output] for index, output in program.outputs]

    def _add(self, program: Program, node: Node, earlier: list[Sequence[Value]]) -> list[Value]:
        schema = SCHEMAS[node.op]
        held = [program.nodes[index] for index, _ in node.inputs[: schema.variable_count]]
        values = [earlier[index][output] for index, output in node.inputs[len(held) :]]
        operands = [*(self._variable(variable, node) for variable in held), *values]
        types = [
            TensorType(x.dtype, x.shape) if isinstance(x, Term) else program.type_of(ref)
            for ref, x in zip(node.inputs, operands, strict=True)
        ]
        self.builder.source = node, types
        try:
            if schema.expansion:
                results = self._expand(schema, node, list(operands), types)
            elif node.op in lists.LIST_OPS:
                results = lists.apply(node, types, self, values)
            else:
                results = self._construct(node, values)
        except (OverflowError, ValueError) as error:
            raise blame(InvalidArgumentError, node, str(error), types) from None
        except OpError as error:
            raise blame(type(error), node, error.message, types) from None
        results = list(map(self.array, results))
        if held and node.op not in INSPECTORS:
            self.state.update(zip((variable.name for variable in held), results, strict=True))
        return results

    def _variable(self, variable: Node, user: Node) -> Value | None:
        value = self.state.get(variable.name)
        if value is None and user.op not in ACCEPT_UNINITIALIZED:
            problem = (
                f"Attempting to use uninitialized value {variable.name}. Run its initializer,"
                " or a tf.global_variables_initializer() made after it, first."
            )
            raise blame(FailedPreconditionError, variable, problem)
        return value

    def _expand(
        self, schema: Schema, node: Node, operands: list[object], types: list[TensorType]
    ) -> Sequence[Value]:
        if schema.has_static_inputs:
            for position, (_, spec) in enumerate(schema.specs(len(operands))):
                if spec.role is Role.STATIC and isinstance(x := operands[position], Term):
                    operands[position] = value = as_tuples(self.needed(x))
                    types[position] = types[position]._replace(value=value)
        first_type = next(iter(schema.infer(types, node.attrs)), None)
        assert schema.expansion is not None
        arguments = schema.arrange(operands)
        if Effect.RANDOM in schema.effects:
            stream = Stream(self.term(self.state[node.name]), node.attrs["seed"])
            results = schema.expansion(first_type, stream, *arguments, **node.attrs)
            self.state[node.name] = stream.state
        else:
            results = schema.expansion(first_type, *arguments, **node.attrs)
        return results if isinstance(results, (list, tuple)) else [results]

    def _construct(self, node: Node, values: Sequence[Value]) -> list[Value]:
        """An error in a branch or a body counts only if that runs, which the runtime finds out."""
        if node.op not in ("If", "While"):
            raise NotStatic(f"{node.op} runs on the host")
        try:
            return self._if(node, values) if node.op == "If" else self._while(node, values)
        except OpError as error:
            raise NotStatic(error.message) from None

    def _if(self, node: Node, values: Sequence[Value]) -> list[Value]:
        condition, *arguments = values
        sides = [_prepared(node.attrs[name]) for name in ("else_branch", "then_branch")]
        if condition.shape:
            raise NotStatic("The condition is no scalar")
        if (answer := self.known(condition)) is not None:
            return sides[bool(answer)](self, arguments)
        return control.branch(self, sides, condition, arguments)

    def _while(self, node: Node, values: Sequence[Value]) -> list[Value]:
        loop = control.Loop(node, _prepared)
        trips, is_exact = loop.trips(self, values)
        if trips is None or trips > _MOST_TRIPS:
            raise NotStatic("The loop may run for long")
        if is_exact:
            return control.scan(self, loop, values, trips, is_exact)
        (going_on,) = loop.cond(self, values)
        if going_on.shape:
            raise NotStatic("The condition is no scalar")
        return control.repeat(self, loop, going_on, values, trips)


def _prepared(program: Program) -> control.Function[_Lowering]:
    ordered = straight_line(program)
    return lambda lowering, inputs: lowering.evaluate(ordered, inputs)


def lower(
    program: Program,
    shapes: Sequence[Sizes],
    values: Mapping[int, Array],
    state: Sequence[Sizes | None],
    fused: Container[str],
) -> Segment:
    """Specialise a stage on the shapes of its inputs and state, and on the `values` of some inputs.

    Optional primitives are expanded unless they are in `fused`. Only a stage with lists, branches
    or loops in it can raise NotStatic. It takes and gives each list as its rows.
    """
    lowering, owners = _Lowering(fused), state_nodes(program)
    builder = lowering.builder
    for index, (node, shape) in enumerate(zip(owners, state, strict=True)):
        if shape is not None:
            dtype = node.types[0].dtype if node.op == VARIABLE else int64
            lowering.state[node.name] = builder.leaf("state", dtype, shape, index=index)
    before = dict(lowering.state)
    inputs = [
        builder.constant(np.array(values[index]))
        if index in values
        else builder.leaf("input", program.type_of(ref).dtype, shape, index=index)
        for index, (ref, shape) in enumerate(zip(program.inputs, shapes, strict=True))
    ]
    outputs = list(map(lowering.term, lowering.evaluate(program, inputs)))
    writes = {
        index: lowering.term(new)
        for index, node in enumerate(owners)
        if (new := lowering.state.get(node.name)) is not None and new is not before.get(node.name)
    }
    return builder.finish(inputs, outputs, writes, state)
