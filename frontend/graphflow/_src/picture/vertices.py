"""The ops that are worth drawing, with branches and loops expanded and helper ops left out."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from graphflow_format.ir import shapes
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref, Signature
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.traits import PLACEHOLDERS

_GRADIENT_SCOPE = re.compile(r"(^|/)gradients(_\d+)?/")
_PART_OF_VARIABLE = re.compile(r"(.+)/(read|Assign|loaded|_/Read/ReadVariableOp|_/Identity)")
# An imported op's parts are under NAME/_/, and the ops of a function that it calls under call/.
_CALL = re.compile(r"(?<![^/])(?:Stateful)?PartitionedCall(?:_\d+)?(?:/_/call(?:_\d+)?/|$)")
_INNER_SCOPE = re.compile(r"(?<=/)(?:_|call(?:_\d+)?)/")
_PLUMBING = "Identity", "IdentityN", "NoOp"


@dataclass(eq=False, repr=False)
class Vertex:
    name: str
    op: str
    kind: str  # "op", "variable", "input" or "output"
    type: TensorType | None
    sources: list[Vertex] = field(default_factory=list)
    users: list[Vertex] = field(default_factory=list)
    # Whether it is there for training alone: a gradient, an update or an optimizer's variable.
    trains: bool = False
    position: int = 0
    # Its name without the scopes that only say how an imported graph calls its functions.
    path: str = ""

    def __post_init__(self) -> None:
        is_imported = "/_/" in self.name
        self.path = _INNER_SCOPE.sub("", _CALL.sub("", self.name)) if is_imported else self.name

    @property
    def is_gradient(self) -> bool:
        return bool(_GRADIENT_SCOPE.search(self.name))

    @property
    def parameters(self) -> int:
        if self.kind == "variable" and self.type and self.type.dtype.is_floating:
            return shapes.size(self.type.shape) or 0
        return 0


def _is_plumbing(node: Node) -> bool:
    """Whether an op only hands a value into or out of a function, or orders its reads."""
    return node.op in _PLUMBING and bool(_CALL.search(node.name))


def _origin(program: Program, ref: Ref) -> int:
    while _is_plumbing(node := program.nodes[ref[0]]):
        ref = node.inputs[ref[1]]
    return ref[0]


class _Walk:
    def __init__(self) -> None:
        self.vertices: list[Vertex] = []
        self.variables: dict[str, Vertex] = {}
        self.initializers: set[Vertex] = set()

    def add(
        self, program: Program, arguments: Sequence[Vertex | None], skipped: Container[int] = ()
    ) -> list[Vertex | None]:
        """The vertex that stands for each node, if any does."""
        given = {ref[0]: x for ref, x in zip(program.inputs, arguments, strict=True)}
        found: list[Vertex | None] = []
        for index, node in enumerate(program.nodes):
            if index in given or index in skipped or node.op == "Const" or _is_plumbing(node):
                found.append(given.get(index))
            else:
                inputs = [found[_origin(program, ref)] for ref in node.inputs]
                found.append(self._vertex(node, inputs, [found[x] for x in node.controls]))
        return found

    def _vertex(
        self, node: Node, inputs: list[Vertex | None], controls: list[Vertex | None]
    ) -> Vertex:
        if node.op == VARIABLE and node.name in self.variables:  # met again in a loop
            return self.variables[node.name]
        part = _PART_OF_VARIABLE.fullmatch(node.name)
        owner = self.variables.get(part[1]) if part else None
        if owner and node.op != "Assign":
            return owner
        if programs := node.subprograms():
            chooses = node.op in ("If", "Case")
            arguments, inputs = (inputs[1:], inputs[:1]) if chooses else (inputs, [])
            for program in programs:
                found = self.add(program, arguments)
                inputs += [found[_origin(program, ref)] for ref in program.outputs]
                inputs += [found[index] for index in program.targets]
        kind = "variable" if node.op == VARIABLE else "op"
        kind = "input" if node.op in PLACEHOLDERS else kind
        vertex = Vertex(node.name, node.op, kind, next(iter(node.types), None))
        vertex.sources = [x for x in dict.fromkeys(inputs + controls) if x]
        only_initializes = vertex.sources and self.initializers.issuperset(vertex.sources)
        if owner or (node.op == "NoOp" and only_initializes):
            self.initializers.add(vertex)
        if node.op == VARIABLE:
            self.variables[node.name] = vertex
        self.vertices.append(vertex)
        return vertex


def _without(vertices: list[Vertex], hidden: set[Vertex]) -> list[Vertex]:
    """Drop `hidden`, and the ops that serve nothing else. Fills in the users of the rest."""
    served_hidden: set[Vertex] = set()
    for vertex in reversed(vertices):
        if vertex in hidden or (
            vertex.kind == "op" and vertex in served_hidden and not vertex.users
        ):
            hidden.add(vertex)
            served_hidden.update(vertex.sources)
        else:
            for source in vertex.sources:
                source.users.append(vertex)
    kept = [vertex for vertex in vertices if vertex not in hidden]
    for position, vertex in enumerate(kept):
        vertex.position, vertex.sources = position, [x for x in vertex.sources if x not in hidden]
    return kept


def _move_variables(vertices: list[Vertex]) -> None:
    """TensorFlow 2 keeps variables outside its functions. Each moves to the layer that uses it."""
    for x in vertices:
        if x.kind == "variable" and x.users and all(_CALL.search(y.name) for y in x.users):
            scope, slash, _ = x.users[-1].path.rpartition("/")
            x.path = scope + slash + x.name.rpartition("/")[2]


def _mark_training(vertices: list[Vertex]) -> None:
    """Gradients, what follows from them, and what was built later for those alone."""
    for x in vertices:
        x.trains = x.kind != "output" and (x.is_gradient or any(y.trains for y in x.sources))
    first = next((x.position for x in vertices if x.trains), len(vertices))
    for x in reversed(vertices[first:]):
        x.trains |= x.kind != "input" and bool(x.users) and all(user.trains for user in x.users)


def vertices_of(
    nodes: Sequence[Node], signature: Signature, skipped: Container[int] = ()
) -> list[Vertex]:
    """In the order they were built. Inputs and outputs have their names in the signature."""
    walk, program = _Walk(), Program(nodes)
    found = walk.add(program, (), skipped)
    vertices = walk.vertices
    for name, (index, _) in signature.inputs.items():
        if (vertex := found[index]) and vertex.kind == "input":
            vertex.name = name
    for name, ref in signature.outputs.items():
        sources = [x for x in [found[_origin(program, ref)]] if x]
        vertices.append(Vertex(name, "output", "output", program.type_of(ref), sources))
    vertices = _without(vertices, walk.initializers)
    _move_variables(vertices)
    _mark_training(vertices)
    return vertices
