"""Adds the nodes of a GraphDef, or of one of its functions, to the default graph."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.core.build import constant
from graphflow._src.core.graph import GRADIENT_OVERRIDES, get_default_graph
from graphflow._src.core.overrides import GRADIENT_ATTRIBUTE, IMPOSSIBLE
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing import converters, frames
from graphflow._src.interop.tensorflow.importing.converters.direct import RENAMED
from graphflow._src.interop.tensorflow.importing.inert import inert, why
from graphflow._src.interop.tensorflow.importing.specs import Source, Spec, in_order
from graphflow._src.interop.tensorflow.importing.structure import Context, Frame, Structure
from graphflow._src.interop.tensorflow.importing.table import (
    CONVERTERS,
    TAKE_ANYTHING,
    Alias,
    Converted,
    Node,
    Table,
    is_list,
)
from graphflow_format.ir.shapes import is_known
from graphflow_format.system.families import import_all
from graphflow_format.tensorflow import messages

import_all(converters.__name__)


@dataclasses.dataclass(frozen=True)
class File:
    """What a graph and the functions that it calls have in common."""

    producer: int
    functions: Mapping[str, messages.FunctionDef]
    allow_files: bool
    clear_devices: bool
    overrides: Mapping[str, str]  # of a gradient_override_map around the import
    variables: dict[str, Tensor] = dataclasses.field(default_factory=dict)  # by shared name
    resources: set[Tensor] = dataclasses.field(default_factory=set)  # those of VarHandleOps
    # Each table that a restore op would fill, by the keys of its two tensors in the checkpoint.
    saved_tables: dict[tuple[str, str], Table] = dataclasses.field(default_factory=dict)
    table_initializers: list[Operation] = dataclasses.field(default_factory=list)
    calling: list[str] = dataclasses.field(default_factory=list)


class Made(NamedTuple):
    """What a node has become."""

    values: Sequence[object]
    # What a control edge from it waits for.
    done: Sequence[Operation] = ()
    # What its users must wait for, if it has no op of its own that does.
    after: Sequence[Operation] = ()
    op: Operation | None = None


class Builder:
    """`given` maps tensors, and as (name, -1) control inputs, to what is used in their place."""

    def __init__(
        self, file: File, specs: Mapping[str, Spec], given: Mapping[Source, object], prefix: str
    ) -> None:
        self.file, self.given, self.prefix = file, given, prefix
        self.graph = get_default_graph()
        self.structure = Structure(specs, given)
        self.made: dict[str, Made] = {}
        self.loops: dict[Frame, Operation] = {}

    def build(self, names: Iterable[str], context: Context = ()) -> None:
        """Add what some nodes need in one context. What is nested comes with its construct."""
        structure = self.structure
        for name in in_order(names, structure.needs, self.made):
            if name not in self.made and structure.contexts[name] == context:
                spec = structure.specs[name]
                if name in structure.choices:
                    frames.build_cond(self, structure.choices[name], context)
                elif spec.op == "Exit":
                    frames.build_loop(self, structure.frames[name], context)
                else:
                    if spec.op == "ControlTrigger":
                        frames.build_pushed(self, spec, context)
                    self._convert(spec)

    def tensor(self, source: Source) -> Tensor:
        if not isinstance(x := self.value(source), Tensor):
            raise TypeError(f"'{source[0]}' is a handle, which has no value here")
        return x

    def value(self, source: Source) -> object:
        if source in self.given:
            return self.given[source]
        name, output = source
        if name not in self.made:
            raise ValueError(f"'{name}' is inside a cond or a loop")
        if output >= len(self.made[name].values):
            raise ValueError(f"'{name}' has no output {output}")
        return self.made[name].values[output]

    def waits(self, sources: Iterable[Source], controls: Iterable[str] = ()) -> list[Operation]:
        """The control inputs of an op that uses some of the file's tensors and control inputs."""
        made, given = self.made, self.given
        ops = [op for x in sources if x not in given and x[0] in made for op in made[x[0]].after]
        for name in controls:
            mapped = given.get((name, -1))
            ops += [mapped] if isinstance(mapped, Operation) else made.get(name, Made(())).done
        return list(dict.fromkeys(ops))

    @contextlib.contextmanager
    def adding(self, spec: Spec) -> Iterator[Node]:
        """Ops made in the block get names that no node of the file is likely to have."""
        name = self.prefix + spec.name
        with contextlib.suppress(KeyError), self.graph.name_scope(""):
            name = self.graph.unique_name(self.graph.get_operation_by_name(name).name)
        with self.graph.name_scope(f"{name}/_/"):
            yield Node(spec, name, self, set())

    def _convert(self, spec: Spec) -> None:
        waits = [] if spec.op == "ControlTrigger" else self.waits(spec.inputs, spec.controls)
        placed = spec.device and not self.file.clear_devices
        with (
            self.adding(spec) as node,
            self.graph.control_dependencies(waits),
            self.graph.device(spec.device) if placed else contextlib.nullcontext(),
        ):
            inputs: list[object] = []
            try:
                inputs += map(self.value, spec.inputs)
                self.finish(node, self._result(node, inputs), waits)
            except (ValueError, TypeError, LookupError, NotImplementedError) as error:
                reason = why(error, inputs)
                self.finish(node, inert(node, [] if spec.op == "Merge" else inputs, reason))

    def _result(self, node: Node, inputs: list[object]) -> Converted:
        op_type = "__call__" if node.spec.op in self.file.functions else node.spec.op
        if op_type not in CONVERTERS:
            return inert(node, inputs, "")
        if op_type not in TAKE_ANYTHING:
            inputs = [constant(0.0) if is_list(x) else x for x in inputs]
        result = CONVERTERS[op_type](node, *inputs)
        if isinstance(result, Alias):
            node.require_heeded()
        return result

    def finish(self, node: Node, result: object, waits: Sequence[Operation] = ()) -> None:
        """Record a converter's result, under an op that has the node's name if it can be."""
        spec = node.spec
        if isinstance(result, Operation) and result.name != node.name:
            with self.graph.control_dependencies([result]):
                result = node.becomes("NoOp")
        elif not isinstance(result, (Operation, Alias)):
            values = list(result) if isinstance(result, (list, tuple)) else [result]
            tensors = [x for x in values if isinstance(x, Tensor) and not is_list(x)]
            if len(tensors) < len(values):
                result = Alias(values)
            elif len(values) == 1:
                result = node.becomes("Identity", *tensors)
            else:
                result = node.becomes("IdentityN", tensors)
        if isinstance(result, Alias):
            ops = [x.op for x in result.values if isinstance(x, Tensor)]
            made = Made(result.values, [*ops, *waits], waits)
        else:
            made = Made(result.outputs, [result], (), result)
            _add_stated_shapes(spec, result)
            self._override_gradient(spec, result)
        skipped = spec.op == "StackPushV2" or self.structure.is_pivot(spec)
        self.made[spec.name] = made._replace(done=waits) if skipped else made

    def _override_gradient(self, spec: Spec, op: Operation) -> None:
        """A gradient written for the node needs an op with the node's inputs."""
        label = self.file.overrides.get(spec.op) or spec.attr(GRADIENT_ATTRIBUTE, "")
        is_call = "f" in spec.attrs or spec.op in self.file.functions  # TensorFlow labels each
        if label and not is_call and not _is_swish(op):
            is_whole = op.type == RENAMED.get(spec.op, spec.op)
            key = GRADIENT_OVERRIDES + (label if is_whole else IMPOSSIBLE)
            self.graph.add_to_collection(key, op.name)


def _is_swish(op: Operation) -> bool:
    """tf.nn.swish has a custom gradient only to save memory. It is the one that its ops have."""
    if op.type != "IdentityN" or len(op.inputs) < 2 or op.inputs[0].op.type != "Mul":
        return False
    (x, gate), given = op.inputs[0].op.inputs, set(op.inputs[1:])
    if x not in given or gate.op.type != "Sigmoid":
        return False
    (scaled,) = gate.op.inputs
    return scaled is x or (scaled.op.type == "Mul" and x in set(scaled.op.inputs))


def _add_stated_shapes(spec: Spec, op: Operation) -> None:
    if "_output_shapes" in spec.attrs and not all(is_known(y.type.shape) for y in op.outputs):
        for y, shape in zip(op.outputs, spec.attr("_output_shapes", ()), strict=False):
            with contextlib.suppress(ValueError):  # they are out of date if an input was replaced
                y.set_shape(shape)
