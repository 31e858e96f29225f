"""Regions: the parts of a graph that are a branch, a loop's body or a dataset's function.

Their ops are built in the graph like any others, and use outer tensors directly. When a region is
done, its ops are copied into a Program, and the outer tensors that they use become its inputs.
"""

from __future__ import annotations

import functools
from collections.abc import Container, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from graphflow._src.core.build import apply
from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Operation, Tensor
from graphflow_format.ir.dtypes import int64, variant
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import CONSTRUCTS, DEQUEUES, INSPECTORS, SHAPE_READERS

if TYPE_CHECKING:
    from graphflow._src.core.constructs import Construct


_TRUE = np.array(True)
_MAX_RECOMPUTE_DEPTH = 8


def enclosing(region: Region | None) -> Iterator[Region]:
    while region is not None:
        yield region
        region = region.parent


def variable_read_by(x: Tensor) -> Operation | None:
    """The variable that a tensor stands for: as its handle, or as the output of its `read` op."""
    op = x.op.inputs[0].op if x.op.type == "Identity" and not x.op.node.controls else x.op
    return op if op.type == VARIABLE else None


def _is_among(x: Tensor, names: Container[str]) -> bool:
    variable = variable_read_by(x)
    return variable is not None and variable.node.attrs["shared_name"] in names


def _variables_in(nodes: Sequence[Node]) -> set[str]:
    return {x.attrs["shared_name"] for x in Program(nodes).walk() if x.op == VARIABLE}


def has_side_effects(node: Node) -> bool:
    if SCHEMAS[node.op].variable_count:
        return node.op not in INSPECTORS
    if node.op in CONSTRUCTS:
        return any(inner.targets for inner in node.subprograms())
    return node.op == "PyFunc" or node.op in DEQUEUES or not (node.types or node.op == "NoOp")


class Region:
    """The ops of one branch, loop body or function.

    In a dataset's function, as in TensorFlow's, variables are read at each call, and ops with
    side effects run in the order they were built, whether or not the result needs them.
    """

    def __init__(
        self, graph: Graph, parent: Region | None, label: str, is_function: bool = False
    ) -> None:
        self.graph, self.parent = graph, parent
        self.in_function: bool = is_function or (parent is not None and parent.in_function)
        self._keeps_effects = self.in_function or graph.context.keeps_effects
        self._first_op = len(graph.operations)
        self.name = graph.unique_name(label)
        self.parameters: list[Tensor] = []
        self.outputs: list[Tensor] = []
        self.construct: Construct | None = None
        # In a loop's gradient: the forward body, and the iteration being differentiated.
        self.forward: tuple[Region, Tensor] | None = None
        self._stand_ins: dict[Tensor, Tensor] = {}
        self._recomputable: dict[tuple[Operation, Region], bool] = {}
        self._done: set[Operation] = set()  # the ops that `reach_op` made
        self._reads: dict[Tensor, Tensor] = {}

    def add_parameter(self, known: TensorType, name: str) -> Tensor:
        with self.graph.inside(self):
            attrs = {"dtype": known.dtype, "shape": known.shape}
            self.parameters += self.graph.add_op("Placeholder", (), attrs, name).outputs
        return self.parameters[-1]

    def add_output(self, x: Tensor) -> None:
        with self.graph.inside(self):
            self.outputs.append(x if x.op.region is None else x.op.region.reach(x))

    # Using this region's tensors from elsewhere

    def reach(self, x: Tensor) -> Tensor:
        """One of this region's tensors, as a tensor that the current region can use."""
        here = self.graph.context.region
        chain = list(enclosing(here))
        if self in chain:
            return x
        user = next((r for r in chain if r.forward and r.forward[0] is self), here)
        stand_ins = {} if user is None else user._stand_ins
        if x not in stand_ins:
            with self.graph.inside(user), self.graph.name_scope(f"{self.name}/"):
                stand_ins[x] = self._carry_out(x, user)
            if here is None:
                refresh(self.graph)
        return stand_ins[x]

    def reach_op(self, op: Operation) -> Operation:
        """What the current region can wait for, in place of one of this region's ops."""
        if self in enclosing(self.graph.context.region):
            return op
        with self.graph.inside(self), self.graph.control_dependencies([op]):
            (done,) = self.graph.add_op("Const", (), {"value": _TRUE}, f"{self.name}/done").outputs
        self._done.add(done.op)
        return self.reach(done).op

    def _carry_out(self, x: Tensor, user: Region | None) -> Tensor:
        """Make `x` usable in `user`: by recomputing it, or as an output of the If or While."""
        graph, op = self.graph, x.op
        *_, outermost = (r for r in enclosing(self) if r not in enclosing(user))
        if self._can_recompute(op, outermost):
            inputs = [outermost._as_read(y) if variable_read_by(y) else y for y in op.inputs]
            return graph.add_op(op.type, inputs, op.node.attrs, op.type).outputs[x.value_index]
        iteration = user.forward[1] if user and user.forward and user.forward[0] is self else None
        if self.construct is None or (self.construct.op.type == "While" and iteration is None):
            raise ValueError(
                f"{x!r} was made inside a loop or function, and cannot be used outside it"
            )
        kept = self.construct.expose(self, x)
        if iteration is not None:
            attrs = {"dtype": x.dtype, "element_shape": x.type.shape}
            return graph.add_op("ListRead", [kept, iteration], attrs, "recalled").outputs[0]
        if x.dtype is variant:
            return kept if kept.op.region is None else kept.op.region.reach(kept)
        # No check is needed for a gradient, which is in a branch on the same condition, nor for
        # a control edge, which only waits.
        checks = [self._require_taken()] if user is None and op not in self._done else []
        with graph.control_dependencies(checks):
            (copy,) = graph.add_op("Identity", [kept], {}, "kept").outputs
        copy.set_shape(x.type.shape)
        return copy

    def _require_taken(self) -> Operation:
        graph, construct = self.graph, self.construct
        assert construct is not None
        taken = construct.op.inputs[:1]
        if construct.op.type == "Case":
            number, last = construct.regions.index(self), len(construct.regions) - 1
            # As an unsigned number, a negative index is past the end too.
            index = apply(
                "Minimum", apply("FloorMod", apply("Cast", *taken, dtype=int64), 1 << 32), last
            )
            taken = (apply("Equal", index, number),)
        elif self is construct.regions[1]:
            taken = tuple(graph.add_op("LogicalNot", taken, {}, "taken").outputs)
        message = f"A tensor from the branch '{self.name}' is used outside it, but it was not taken"
        return graph.add_op("Require", taken, {"message": message}, "taken")

    def _as_read(self, variable: Tensor) -> Tensor:
        """The value that this region saw of a variable that it does not assign."""
        if self.construct is None:
            return variable
        if variable not in self._reads:
            with self.graph.inside(self.parent), self.graph.control_dependencies([self._end]):
                (self._reads[variable],) = self.graph.add_op(
                    "Identity", [variable], {}, "read"
                ).outputs
        return self._reads[variable]

    @functools.cached_property
    def _end(self) -> Operation:
        """An op that follows this region's If or While, and needs none of its results."""
        graph, construct = self.graph, self.construct
        assert construct is not None
        if construct.op.type == "While":
            output = construct.op.outputs[0]  # the count of iterations
        else:
            with graph.inside(self):
                (done,) = graph.add_op("Const", (), {"value": _TRUE}, "done").outputs
            output = construct.expose(self, done)
        with graph.inside(self.parent):
            return graph.add_op("Identity", [output], {}, "end")

    @functools.cached_property
    def _assigned(self) -> set[str]:
        return _variables_in([self.construct.op.node] if self.construct else [])

    def _can_recompute(self, op: Operation, outermost: Region, depth: int = 0) -> bool:
        """Whether an op needs only outer tensors and shapes, so need not be stored."""
        if (op, outermost) not in self._recomputable:
            schema = SCHEMAS[op.type]
            pure = schema.expansion and not (
                schema.effects or schema.variable_count or op.node.controls
            )
            operands = () if op.type in SHAPE_READERS else op.inputs
            inner = (x.op for x in operands if x.op.region is self)
            self._recomputable[op, outermost] = bool(
                pure
                and depth < _MAX_RECOMPUTE_DEPTH
                and not any(_is_among(x, outermost._assigned) for x in operands)
                and all(self._can_recompute(x, outermost, depth + 1) for x in inner)
            )
        return self._recomputable[op, outermost]

    # Becoming a Program

    def _effects(self) -> list[Operation]:
        """The ops that run whether or not the outputs need them."""
        later = self.graph.operations[self._first_op :] if self._keeps_effects else []
        return [op for op in later if op.region is self and has_side_effects(op.node)]

    def members(self) -> list[Operation]:
        """The ops of this region that are to run, in order."""
        found: set[Operation] = set()
        pending = [x.op for x in self.outputs] + self._effects()
        while pending:
            op = pending.pop()
            if op.region is self and op not in found:
                found.add(op)
                pending += [x.op for x in op.inputs] + op.control_inputs
        return sorted(found - {x.op for x in self.parameters}, key=lambda op: op.index)

    def needs(self) -> tuple[list[Tensor], list[Operation], set[str]]:
        """The outer tensors that it takes, the outer ops that it waits for, and the variables that
        it must read afresh: those that it assigns, or in a function all.
        """
        members = self.members()
        read = [x for op in members for x in op.inputs[SCHEMAS[op.type].variable_count :]]
        tensors = [x for x in (*read, *self.outputs) if x.op.region is not self]
        controls = [x for op in members for x in op.control_inputs if x.region is not self]
        held = [x.op for op in members for x in op.inputs[: SCHEMAS[op.type].variable_count]]
        if self.in_function:
            held += filter(None, map(variable_read_by, tensors))
            tensors = [x for x in tensors if not variable_read_by(x)]
        return tensors, controls, _variables_in([op.node for op in (*held, *members)])

    def to_program(self, captures: Sequence[Tensor], afresh: set[str]) -> Program:
        """Its inputs are the parameters, then `captures`. It holds the variables in `afresh`."""
        nodes: list[Node] = [x.op.node for x in self.parameters]
        nodes += [placeholder(f"{self.name}/input_{i}", x.type) for i, x in enumerate(captures)]
        inputs = tuple((index, 0) for index in range(len(nodes)))
        moved = dict(zip((*self.parameters, *captures), inputs, strict=True))
        positions = {x.op: moved[x][0] for x in self.parameters}
        variables: dict[Operation, Ref] = {}

        def ref(x: Tensor) -> Ref:
            op = variable_read_by(x)
            if op is None or op.node.attrs["shared_name"] not in afresh:
                return moved[x]
            if op not in variables:
                variables[op] = len(nodes), 0
                nodes.append(op.node)
            return variables[op]

        effects = set(self._effects())
        targets: list[int] = []
        for op in self.members():
            refs = tuple(map(ref, op.inputs))
            controls = [positions[x] for x in op.control_inputs if x.region is self]
            read = [source for source, _ in refs if nodes[source].op == VARIABLE]
            if read or op in effects:
                controls += targets[-1:]
            if op.type == "Identity" and not controls:
                controls = read  # which tells a copy of a variable from its `read` op
            if op in effects:
                targets.append(len(nodes))
            positions[op] = len(nodes)
            moved.update({y: (len(nodes), y.value_index) for y in op.outputs})
            nodes.append(op.node._replace(inputs=refs, controls=tuple(dict.fromkeys(controls))))
        return Program(nodes, inputs, tuple(map(ref, self.outputs)), tuple(targets))

    def adopt(self, program: Program, parameters: int, captures: Sequence[Tensor]) -> None:
        """Rebuild the ops of a loaded program, so that they can be differentiated."""
        graph = self.graph
        outer = dict(zip(program.inputs[parameters:], captures, strict=True))
        ops: dict[int, Operation] = {}

        def tensor(ref: Ref, is_held: bool = False) -> Tensor:
            if ref in outer:
                return outer[ref]
            op = ops[ref[0]]
            return (
                op.outputs[ref[1]]
                if is_held or op.type != VARIABLE
                else graph.variables[op.index].snapshot
            )

        with graph.inside(self):
            for index, node in enumerate(program.nodes):
                if node.op == VARIABLE:
                    ops[index] = graph.get_operation_by_name(node.name)
                elif (index, 0) not in outer:
                    held = SCHEMAS[node.op].variable_count
                    inputs = tuple(
                        tensor(ref, i < held).address for i, ref in enumerate(node.inputs)
                    )
                    earlier = (ops[source] for source in node.controls)
                    controls = tuple(op.index for op in earlier if op.type != VARIABLE)
                    ops[index] = graph.append(node._replace(inputs=inputs, controls=controls))
        self.parameters = [tensor(ref) for ref in program.inputs[:parameters]]
        self.outputs = [tensor(ref) for ref in program.outputs]


def refresh(graph: Graph) -> None:
    """Give the nodes of Ifs and Whiles the outputs that were added to them, innermost first."""
    for construct in sorted(graph.stale, key=lambda c: -len(list(enclosing(c.op.region)))):
        construct.rebuild()
    graph.stale.clear()
