"""Turns a stage into a segment of primitives, for one set of shapes."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Mapping, Sequence

import numpy as np

from graphflow_backends.blame import blame
from graphflow_backends.planner import control, lists, scans, whiles
from graphflow_backends.planner.arrays import Body, NotStatic, Tracer, Value
from graphflow_backends.planner.builder import TermBuilder, types_of
from graphflow_backends.planner.control import Loop
from graphflow_backends.planner.decompose import straight_line
from graphflow_backends.planner.slices import AT_ANY_START
from graphflow_backends.planner.speculation import Questions, Speculation
from graphflow_backends.plugin import Segment
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, DType, int64, variant
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import PRIMITIVES, Sizes, Term
from graphflow_format.ops import SCHEMAS, Effect, Role, Schema
from graphflow_format.ops.checks import bounded, forbid
from graphflow_format.ops.control import absent_outputs, branches, chosen
from graphflow_format.ops.random import Stream
from graphflow_format.ops.sources import as_tuples
from graphflow_format.ops.traits import ACCEPT_UNINITIALIZED, CONSTRUCTS, INSPECTORS

# A loop with more iterations is no term. One with no bound is assumed to have few.
_MOST_TRIPS, _FEW_TRIPS = 1 << 16, 1 << 12
_MOST_BRANCHES = 32
# Loops are written out only up to so many nodes in all.
_UNROLLED_NODES = 1 << 14


def state_nodes(program: Program) -> list[Node]:
    """The variables and random ops of a stage. Their order is that of the segment's state."""
    found: dict[str, Node] = {}
    for node in program.nodes:
        if node.op == VARIABLE or Effect.RANDOM in SCHEMAS[node.op].effects:
            found[node.name] = node
        elif node.op in CONSTRUCTS:
            found.update({x.name: x for part in node.subprograms() for x in state_nodes(part)})
    return list(found.values())


class _Lowering(Tracer):
    """Evaluates programs on terms. A variable that has no value is not in `state`."""

    def __init__(self, fused: Container[str], speculation: Speculation | None) -> None:
        super().__init__({})
        self.builder, self._fused, self._speculation = TermBuilder(fused), fused, speculation
        self.questions: Questions | None = None
        self._nodes_left = _UNROLLED_NODES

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

    def expected(self, x: Value) -> Array | None:
        value = self.known(x)
        return self.questions.answer(self.term(x)) if value is None and self.questions else value

    def run(self, primitive: str, *operands: Value, **attrs: object) -> Term:
        return PRIMITIVES[primitive](*map(self.term, operands), **attrs)

    def checked(self, x: Value, dtype: DType, indices: Value, size: int) -> Value:
        bounded(self.term(indices), size)
        return x

    def _region(self, body: Body, types: Sequence[tuple[DType, Sizes]]) -> Segment:
        return self.builder.region(lambda *inputs: list(map(self.term, body(*inputs))), types)

    def trace(self, body: Body, operands: Sequence[Value]) -> None:
        self._region(body, types_of(map(self.term, operands)))

    def control(
        self, primitive: str, operands: Sequence[Value], bodies: Sequence[Body], **attrs: int | None
    ) -> Sequence[Value]:
        inputs, carried = list(map(self.term, operands)), attrs.get("carried") or 0
        if primitive not in self._fused:
            raise NotStatic(f"The plugin has no {primitive}")
        if primitive == "while" and attrs["trips"] is None:
            _, *finals = whiles.at_most(
                self.builder, lambda _, *xs: [*map(self.term, bodies[0](*xs))], inputs, _FEW_TRIPS
            )
            forbid(finals[0], "The loop goes on")
            return finals
        taken = types_of(inputs[:carried])
        if primitive == "scan":
            body = self._region(
                bodies[0], taken + [(x.dtype, x.shape[1:]) for x in inputs[carried:]]
            )
            return scans.scan(self.builder, body, inputs, carried, attrs["trips"] or 0)
        regions = [self._region(body, taken) for body in bodies]
        return self.builder.control(primitive, inputs, regions, attrs, types_of(regions[0].outputs))

    def evaluate(self, program: Program, inputs: Sequence[Value]) -> list[Value]:
        """The outputs of a program whose nodes are all to run, in their order."""
        given = {
            index: [self.array(x)] for (index, _), x in zip(program.inputs, inputs, strict=True)
        }
        results: list[Sequence[Value]] = []
        self._nodes_left -= len(program.nodes)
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
            if self._speculation and (guessed := self._assuming(node, values)) is not None:
                results: Sequence[Value] = guessed
            elif schema.expansion:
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

    def _assuming(self, node: Node, values: Sequence[Value]) -> list[Value] | None:
        """The results of an op that has terms only for as long as it goes as expected."""

        def static(*operands: Term) -> Term:
            (result,) = self._expand(
                SCHEMAS[node.op], node, [*operands], [TensorType(*x) for x in types_of(operands)]
            )
            return self.term(result)

        if node.op == "Assert":
            forbid(~self.term(values[0]), "An assertion failed")
            return []
        bounds = values[1:3]
        if node.op in AT_ANY_START and any(self.known(x) is None for x in bounds):
            with contextlib.suppress(NotStatic):
                return [AT_ANY_START[node.op](static, *map(self.term, values), **node.attrs)]
        return None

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
        if node.op not in CONSTRUCTS:
            raise NotStatic(f"{node.op} runs on the host")
        # A list that came as its rows is one again, so that it compares with what is made of it.
        inner = node.subprograms()[0]
        values, lacking = list(values), len(values) - len(inner.inputs)
        for at, ref in enumerate(inner.inputs, lacking):
            if inner.type_of(ref).dtype is variant:
                values[at] = lists.as_list(self, values[at])
        try:
            return self._while(node, values) if node.op == "While" else self._if(node, values)
        except OpError as error:
            raise NotStatic(error.message) from None

    def _if(self, node: Node, values: Sequence[Value]) -> list[Value]:
        condition, *arguments = values
        programs = branches(node)
        if condition.shape:
            raise NotStatic("The condition is no scalar")
        value_of = self.expected if self._speculation and self._speculation.unrolls else self.known
        if (answer := value_of(condition)) is not None:
            return _prepared(programs[chosen(answer, len(programs))])(self, arguments)
        if len(programs) > _MOST_BRANCHES:
            raise NotStatic("Few of so many branches will run")
        sides, absent = list(map(_prepared, programs)), list(map(absent_outputs, programs))
        return control.branch(self, sides, condition, arguments, absent)

    def _while(self, node: Node, values: Sequence[Value]) -> list[Value]:
        loop, speculation = Loop(node, _prepared), self._speculation
        trips, is_exact = loop.trips(self, values)
        if not is_exact and loop.cond(self, values)[0].shape:
            raise NotStatic("The condition is no scalar")
        if speculation and speculation.unrolls:
            size = len(loop.counting.body.nodes) + len(loop.counting.cond.nodes)
            most = self._nodes_left // size
            if is_exact and (trips or 0) > most:
                raise NotStatic("The loop is too long to write out")
            results, going_on = control.unrolled(self, loop, values, most)
            if going_on is not None:
                raise NotStatic("The loop's condition needs values")
            return results
        if is_exact and trips is not None and trips <= _MOST_TRIPS:
            return control.scan(self, loop, values, trips, is_exact)
        if loop.listed and speculation and 0 < speculation.trips.get(node.name, 0) <= _MOST_TRIPS:
            return self._scan_as_before(loop, values, speculation.trips[node.name])
        if trips is None or trips > _FEW_TRIPS:
            if is_exact or not speculation:
                raise NotStatic("The loop may run for long")
            trips = None
        return control.repeat(self, loop, loop.cond(self, values)[0], values, trips)

    def _scan_as_before(
        self, loop: Loop[_Lowering], values: Sequence[Value], trips: int
    ) -> list[Value]:
        """A loop that lists values needs their count, so it is assumed to run as it last did."""
        body, problem = loop.streamed, "The loop's length has changed"

        def checked(lowering: _Lowering, inputs: Sequence[Value]) -> list[Value]:
            forbid(~self.term(loop.cond(self, inputs[: len(values)])[0]), problem)
            return body(self, inputs)

        loop.streamed = checked
        results = control.scan(self, loop, values, trips, True)
        last = [*results[: loop.carried], *values[loop.carried :]]
        forbid(self.term(loop.cond(self, last)[0]), problem)
        return results


def _prepared(program: Program) -> control.Function[_Lowering]:
    ordered = straight_line(program)
    return lambda lowering, inputs: lowering.evaluate(ordered, inputs)


def lower(
    program: Program,
    shapes: Sequence[Sizes],
    values: Mapping[int, Array],
    state: Sequence[Sizes | None],
    fused: Container[str],
    speculation: Speculation | None = None,
    examples: Sequence[Value] = (),
) -> Segment:
    """Specialise a stage on the shapes of its inputs and state, and on the `values` of some inputs.

    Optional primitives are expanded unless they are in `fused`. Only a stage with lists, branches
    or loops in it, or a `speculation`, can raise NotStatic. It takes and gives each list as its
    rows. `examples` are the inputs, for a speculation that asks.
    """
    lowering, owners = _Lowering(fused, speculation), state_nodes(program)
    builder = lowering.builder
    for index, (node, shape) in enumerate(zip(owners, state, strict=True)):
        if shape is not None:
            dtype = node.types[0].dtype if node.op == VARIABLE else int64
            named = {"variable": node.attrs["shared_name"]} if node.op == VARIABLE else {}
            lowering.state[node.name] = builder.leaf("state", dtype, shape, index=index, **named)
    before = dict(lowering.state)
    inputs = [
        builder.constant(np.array(values[index]))
        if index in values
        else builder.leaf("input", program.type_of(ref).dtype, shape, index=index)
        for index, (ref, shape) in enumerate(zip(program.inputs, shapes, strict=True))
    ]
    if speculation and speculation.asks:
        lowering.questions = Questions(
            builder, dict(zip(inputs, map(np.asarray, examples), strict=True))
        )
    results = lowering.evaluate(program, inputs)
    if any(isinstance(y, lists.ArrayList) and (y.growing or y.element is variant) for y in results):
        raise NotStatic("A list grows, or holds lists")
    outputs = list(map(lowering.term, results))
    if speculation and lowering.questions:
        speculation.questions = lowering.questions.segment()
    writes = {
        index: lowering.term(new)
        for index, node in enumerate(owners)
        if (new := lowering.state.get(node.name)) is not None and new is not before.get(node.name)
    }
    return builder.finish(inputs, outputs, writes, state)
