"""Writes a program's nodes, into a GraphDef or as a function in its library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from graphflow._src.core.overrides import GRADIENT_ATTRIBUTE
from graphflow._src.interop.tensorflow.writing.emitter import (
    Document,
    Emitter,
    NoForm,
    Value,
    set_attr,
)
from graphflow._src.interop.tensorflow.writing.gates import gated
from graphflow._src.interop.tensorflow.writing.pruning import STAND_IN
from graphflow._src.interop.tensorflow.writing.rules import written_as
from graphflow_format.ir.program import VARIABLE, Node, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow import messages

Written = dict[int, list[Value]]  # the outputs of each node, by its position


def _outputs(e: Emitter, node: Node, inputs: list[Value]) -> list[Value]:
    try:
        return written_as(e, node, inputs)
    except NoForm:
        # TensorFlow loads a call of a Python function that it lacks, and can be fed past it.
        token = STAND_IN + node.attrs.get("original", node.op)
        return e.outputs("PyFunc", inputs, token=token, Tout=[x.dtype for x in node.types])


def write(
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
            written[index] = list(map(Value.known_as, e.finish(found), node.types))
            names[index] = node.name
            if label := document.gradients.get(node.name):
                set_attr(e.node_defs[-1], GRADIENT_ATTRIBUTE, "string", label)
    return written


class Function:
    """A FunctionDef with arguments like some values. It is whole once `returning` is called."""

    def __init__(
        self, owner: Emitter, role: str, given: Sequence[Value], program: Program | None = None
    ) -> None:
        """A `program` runs on the arguments, and gives `results`."""
        library = owner.document.graph_def.library.function
        self.name = f"{role}_{len(library)}"
        self.message = library.add(signature={"name": self.name, "is_stateful": True})
        self.emitter = Emitter(owner.document, self.name, self.message)
        self.arguments = list(map(self.argument, given))
        if program is not None:
            types = map(program.type_of, program.inputs)
            self.arguments = list(map(Value.known_as, self.arguments, types))
            self.results = self.run(program, self.arguments)

    def run(self, program: Program, inputs: Sequence[Value]) -> list[Value]:
        bound = {index: [x] for (index, _), x in zip(program.inputs, inputs, strict=True)}
        written = write(self.emitter.document, dict(enumerate(program.nodes)), bound, self.message)
        return [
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
        return like._replace(node=name, position=0, port="", constant=None)

    def returning(self, results: Sequence[Value]) -> str:
        for index, x in enumerate(results):
            name = f"result_{index}"
            self.message.signature.output_arg.add(name=name, type=x.dtype.as_datatype_enum)
            self.message.ret[name] = self.emitter.reference(x)
        return self.name
