"""A graph as a GraphDef. Branches and loops become functions in its library."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping, Sequence

from graphflow._src.autodiff.driver import gradient_overrides
from graphflow._src.core.graph import Graph
from graphflow._src.core.graph_def import PRODUCER, to_node_def
from graphflow._src.core.overrides import GRADIENT_ATTRIBUTE
from graphflow._src.core.tensor import Operation
from graphflow._src.interop.tensorflow.counterparts import AS_CREATED
from graphflow._src.interop.tensorflow.writing.emitter import (
    Document,
    Emitter,
    NoForm,
    Value,
    set_attr,
)
from graphflow._src.interop.tensorflow.writing.gates import gated
from graphflow._src.interop.tensorflow.writing.lists import empty_list
from graphflow._src.interop.tensorflow.writing.pruning import FORMLESS
from graphflow._src.interop.tensorflow.writing.rules import rule, written_as
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import DType
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.unsupported import UNSUPPORTED
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature

Written = dict[int, list[Value]]  # the outputs of each node, by its position


def _outputs(e: Emitter, node: Node, inputs: list[Value]) -> list[Value]:
    try:
        return written_as(e, node, inputs)
    except NoForm:
        # It stays in the graph, since it does no harm to a part that does not need it.
        name = e.add(FORMLESS + node.attrs.get("original", node.op), inputs, {}).name
        return [Value(name, i, f":output:{i}", x.dtype) for i, x in enumerate(node.types)]


def _write(
    document: Document,
    nodes: Mapping[int, Node],
    written: Written,
    function: messages.FunctionDef | None = None,
) -> Written:
    """Write those of `nodes` that are not in `written` yet."""
    names = {index: outputs[0].node for index, outputs in written.items()}
    for index, node in gated(nodes, document.unique).items():
        if index not in written:
            controls = [names[source] for source in node.controls]
            e = Emitter(document, node.name, function, controls, node.device)
            found = _outputs(e, node, [written[source][output] for source, output in node.inputs])
            triples = zip(e.finish(found), found, node.types, strict=False)
            written[index] = [x._replace(shape=t.shape, element=y.element) for x, y, t in triples]
            names[index] = node.name
            if label := document.gradients.get(node.name):
                set_attr(e.node_defs[-1], GRADIENT_ATTRIBUTE, "string", label)
    return written


class _Function:
    """A FunctionDef that runs a program. It may have further arguments, and other results."""

    def __init__(self, owner: Emitter, role: str, program: Program, given: Sequence[Value]) -> None:
        document = owner.document
        library = document.graph_def.library.function
        self.name = f"{role}_{len(library)}"
        self.message = library.add(signature={"name": self.name, "is_stateful": True})
        self.emitter = Emitter(document, self.name, self.message)
        self.arguments = [
            self.argument(x)._replace(shape=program.type_of(ref).shape)
            for x, ref in zip(given, program.inputs, strict=True)
        ]
        bound = {ref[0]: [x] for ref, x in zip(program.inputs, self.arguments, strict=True)}
        written = _write(document, dict(enumerate(program.nodes)), bound, self.message)
        self.results = [
            self._detached(written[index][output], program.nodes[index])
            for index, output in program.outputs
        ]

    def _detached(self, x: Value, source: Node) -> Value:
        """In TensorFlow an update gives the variable's own memory, which the next one changes."""
        if source.op == VARIABLE or SCHEMAS[source.op].variable_count:
            return self.emitter("DeepCopy", x)._replace(shape=x.shape)
        return x

    def argument(self, like: Value, position: int | None = None) -> Value:
        declared = self.message.signature.input_arg
        name = self.emitter.document.unique(f"{self.name}_input_{len(declared)}")
        argument = declared.add(name=name, type=like.dtype.as_datatype_enum)
        if position is not None:
            declared.insert(position, argument)
            declared.pop()
        return like._replace(node=name, position=0, port="")

    def returning(self, results: Sequence[Value]) -> str:
        for index, x in enumerate(results):
            name = f"result_{index}"
            self.message.signature.output_arg.add(name=name, type=x.dtype.as_datatype_enum)
            self.message.ret[name] = self.emitter.reference(x)
        return self.name


def _choice(
    op: str, e: Emitter, selector: Value, inputs: list[Value], **branches: Program
) -> list[Value]:
    functions = {role: _Function(e, role, program, inputs) for role, program in branches.items()}
    columns = list(zip(*(function.results for function in functions.values()), strict=True))
    names = {role: function.returning(function.results) for role, function in functions.items()}
    outputs = e.outputs(
        op,
        selector,
        inputs,
        Tout=tuple(column[0].dtype for column in columns),
        output_shapes=[functools.reduce(shapes.either, (x.shape for x in xs)) for xs in columns],
        **(names if op == "If" else {"branches": list(names.values())}),
    )
    # Where only one branch makes a list, the others give a blank one of any type.
    sides = [max(xs, key=lambda x: bool(x.element and x.element.node)) for xs in columns]
    return [y._replace(element=x.element) for x, y in zip(sides, outputs, strict=True)]


for _op in ("If", "Case"):
    rule(_op)(functools.partial(_choice, _op))


@rule(UNSUPPORTED)
def _unknown(
    e: Emitter, inputs: list[Value], original: str, reason: str, Tout: Sequence[DType], **_: object
) -> list[Value]:
    if reason != AS_CREATED:
        raise NoForm
    name = e.add(original, inputs, {}).name
    return [Value(name, i, f":output:{i}", dtype) for i, dtype in enumerate(Tout)]


@rule("While")
def _while(
    e: Emitter, inputs: list[Value], cond: Program, body: Program, carried: int
) -> list[Value]:
    """TensorFlow's loop carries everything: the state, then the lists, then what never changes."""
    test, step = _Function(e, "cond", cond, inputs), _Function(e, "body", body, inputs)
    lists, longer = [], []
    for position, x in enumerate(step.results[carried:], carried):
        lists.append(empty_list(e, x.dtype)._replace(shape=(), element=x))
        test.argument(lists[-1], position)
        longer.append(step.emitter("TensorListPushBack", step.argument(lists[-1], position), x))
    state, fixed = step.arguments[:carried], step.arguments[carried:]
    outputs = e.outputs(
        "While",
        [*inputs[:carried], *lists, *inputs[carried:]],
        cond=test.returning(test.results),
        body=step.returning([*step.results[:carried], *longer, *fixed]),
        output_shapes=[x.shape for x in (*state, *lists, *fixed)],
    )
    finals = zip([*step.results[:carried], *lists], outputs, strict=False)
    return [y._replace(element=x.element) for x, y in finals]


def write_nodes(nodes: Mapping[int, Node], gradients: Mapping[str, str] | None = None) -> Document:
    """`nodes` are those outside all branches and loops, by position."""
    inner = [x for node in nodes.values() for part in node.subprograms() for x in part.walk()]
    every = [*nodes.values(), *inner]
    document = Document(
        messages.GraphDef(versions={"producer": PRODUCER}),
        taken={node.name for node in every},
        has_growing_lists=any(node.op == "ListNew" and node.attrs["growing"] for node in every),
        gradients=gradients or {},
        shared={node.attrs["shared_name"] for node in inner if node.op == VARIABLE},
    )
    _write(document, nodes, {})
    return document


def to_document(graph: Graph) -> Document:
    outer = [op.index for op in graph.get_operations() if op.region is None]
    return write_nodes({index: graph.nodes[index] for index in outer}, gradient_overrides(graph))


def _has_more_outputs(node_def: messages.NodeDef, count: int) -> bool:
    """Whether TensorFlow's op has outputs after those that graphflow knows, as a While has."""
    theirs = signature(node_def.op)
    return theirs is not None and sum(theirs.output_counts(node_def.attr)) > count


def as_graph_def(
    graph: Graph, from_version: int = 0, add_shapes: bool = False
) -> messages.GraphDef:
    """`from_version` leaves out what the graph held when its `version` was that."""
    graph_def = to_document(graph).graph_def
    ops = {op.name: op for op in graph.get_operations()}
    owners = [(i, ops[x.name]) for i, x in enumerate(graph_def.node) if x.name in ops]
    for position, op in owners if add_shapes else ():
        if op.outputs and not _has_more_outputs(graph_def.node[position], len(op.outputs)):
            known = [x.type.shape for x in op.outputs]
            set_attr(graph_def.node[position], "_output_shapes", "list(shape)", known)
    del graph_def.node[: max((i + 1 for i, op in owners if op.index < from_version), default=0)]
    return graph_def


def as_node_def(op: Operation) -> messages.NodeDef:
    """The node as TensorFlow has it or, if that takes several, as TensorBoard is shown it."""
    node, graph = op.node, op.graph
    if not node.subprograms():
        controls = [x.name for x in op.control_inputs]
        e = Emitter(Document(messages.GraphDef(), set()), op.name, None, controls, node.device)
        inputs = [Value(x.op.name, x.value_index, "", x.dtype, x.type.shape) for x in op.inputs]
        with contextlib.suppress(NoForm):
            e.finish(written_as(e, node, inputs))
            if len(e.node_defs) == 1:
                return e.node_defs[0]
    return to_node_def(graph, node)
