"""Turns a stage into a segment of primitives, for one set of shapes."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow_backends.blame import blame
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.plugin import Segment
from graphflow_format.errors import FailedPreconditionError, InvalidArgumentError, OpError
from graphflow_format.ir.dtypes import Array, int64
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops import SCHEMAS, Effect, Role, Schema
from graphflow_format.ops.random import Stream
from graphflow_format.ops.sources import as_tuples
from graphflow_format.ops.state import ACCEPT_UNINITIALIZED, INSPECTORS


def state_nodes(program: Program) -> list[Node]:
    """The variables and random ops of a stage. Their order is that of the segment's state."""
    return [
        node
        for node in program.nodes
        if node.op == VARIABLE or Effect.RANDOM in SCHEMAS[node.op].effects
    ]


class _Lowering:
    def __init__(self, program: Program, state: Sequence[Sizes | None], fused: Container[str]):
        self.program = program
        self.builder = TermBuilder(fused)
        self.results: list[Sequence[Any]] = []
        owners = state_nodes(program)
        self.index_of = {node.name: index for index, node in enumerate(owners)}
        self.before = [
            None
            if shape is None
            else self.builder.leaf(
                "state", node.types[0].dtype if node.op == VARIABLE else int64, shape, index=index
            )
            for index, (node, shape) in enumerate(zip(owners, state, strict=True))
        ]
        self.latest = list(self.before)

    def add(self, node: Node) -> None:
        schema = SCHEMAS[node.op]
        held = [self.program.nodes[index] for index, _ in node.inputs[: schema.variable_count]]
        operands = [self._variable(variable, node) for variable in held]
        operands += [self.results[index][output] for index, output in node.inputs[len(held) :]]
        types = [
            self.program.type_of(ref) if x is None else TensorType(x.dtype, x.shape)
            for ref, x in zip(node.inputs, operands, strict=True)
        ]
        self.builder.source = node, types
        try:
            results = self._expand(schema, node, operands, types)
        except (OverflowError, ValueError) as error:
            raise blame(InvalidArgumentError, node, str(error), types) from None
        except OpError as error:
            raise blame(type(error), node, error.message, types) from None
        if held and node.op not in INSPECTORS:
            for variable, value in zip(held, results, strict=True):
                self.latest[self.index_of[variable.name]] = value
        self.results.append(results)

    def _variable(self, variable: Node, user: Node) -> Term | None:
        value = self.latest[self.index_of[variable.name]]
        if value is None and user.op not in ACCEPT_UNINITIALIZED:
            problem = (
                f"Attempting to use uninitialized value {variable.name}. Run its initializer,"
                " or a tf.global_variables_initializer() made after it, first."
            )
            raise blame(FailedPreconditionError, variable, problem)
        return value

    def _expand(
        self, schema: Schema, node: Node, operands: list[Any], types: list[TensorType]
    ) -> list[Term]:
        if schema.has_static_inputs:
            for position, (_, spec) in enumerate(schema.specs(len(operands))):
                if spec.role is Role.STATIC:
                    operands[position] = as_tuples(self.builder.evaluate(operands[position]))
                    types[position] = types[position]._replace(value=operands[position])
        first_type = next(iter(schema.infer(types, node.attrs)), None)
        assert schema.expansion is not None
        arguments = schema.arrange(operands)
        if Effect.RANDOM in schema.effects:
            index = self.index_of[node.name]
            state = self.latest[index]
            assert state is not None
            stream = Stream(state, node.attrs["seed"])
            results = schema.expansion(first_type, stream, *arguments, **node.attrs)
            self.latest[index] = stream.state
        else:
            results = schema.expansion(first_type, *arguments, **node.attrs)
        listed = results if isinstance(results, (list, tuple)) else [results]
        return [self.builder.constant(x) if isinstance(x, np.ndarray) else x for x in listed]


def lower(
    program: Program,
    shapes: Sequence[Sizes],
    values: Mapping[int, Array],
    state: Sequence[Sizes | None],
    fused: Container[str],
) -> Segment:
    """Specialise a stage on the shapes of its inputs and state, and on the `values` of some inputs.

    Optional primitives are expanded unless they are in `fused`.
    """
    lowering = _Lowering(program, state, fused)
    builder = lowering.builder
    for index, node in enumerate(program.nodes):
        if index in values:
            lowering.results.append([builder.constant(np.array(values[index]))])
        elif index < len(shapes):
            leaf = builder.leaf("input", node.types[0].dtype, shapes[index], index=index)
            lowering.results.append([leaf])
        elif node.op == VARIABLE:
            lowering.results.append(())
        else:
            lowering.add(node)
    writes = {
        index: new
        for index, (old, new) in enumerate(zip(lowering.before, lowering.latest, strict=True))
        if new is not None and new is not old
    }
    outputs = [lowering.results[index][output] for index, output in program.outputs]
    inputs = [results[0] for results in lowering.results[: len(shapes)]]
    return builder.finish(inputs, outputs, writes, state)
