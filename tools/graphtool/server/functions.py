"""A signature as something that is safe to run for anyone."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.core.tensor import Tensor
from graphflow._src.models.model import Model
from graphflow._src.saving.signatures import ModelSignature
from graphflow_backends.planner.accesses import assigned
from graphflow_backends.planner.prune import prune
from graphflow_format.errors import FailedPreconditionError, OpError, PermissionDeniedError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, DType, string
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.composites import specialized
from graphflow_format.ops.elementwise import ByFormula
from graphflow_format.ops.queues import HANDLE
from graphtool.server.faults import invalid

Feeds = Mapping[str, Array]
Results = dict[str, Array]

# Any other op that takes the handle of a table, queue, reader or iterator may change it.
_LOOKUPS = {"LookupTableFindV2", "LookupTableSizeV2", "LookupTableExportV2", "MutableTableFind"}
_SHAPELESS = {"Placeholder", "Identity", "IdentityN", "NoOp", "Cast"}
_SAME_RECORDS = {"Identity", "IdentityN", "Reshape", "Squeeze"}


class Feature(NamedTuple):
    """One that a signature parses from tf.Examples."""

    dtype: DType
    shape: Shape  # None for a sparse one


def _side_effects(program: Program) -> Iterator[str]:
    yield from (f"changes the variable {name}" for name in sorted(assigned(program)))
    for node in program.walk():
        schema = SCHEMAS[node.op]
        if Effect.FILES in schema.effects:
            yield f"reads or writes files, in {node.name}"
        elif node.op not in _LOOKUPS and any(x is HANDLE for x in schema.inputs.values()):
            yield f"changes a table, queue or iterator, in {node.name}"


def _is_elementwise(node: Node) -> bool:
    return node.op in _SHAPELESS or isinstance(SCHEMAS[node.op].expansion, ByFormula)


def _fed_nodes(program: Program) -> set[int]:
    """Those that follow from the inputs."""
    fed = {index for index, _ in program.inputs}
    for index, node in enumerate(program.nodes):
        if any(source in fed for source, _ in node.inputs):
            fed.add(index)
    return fed


def _for_any_shapes(program: Program) -> Program | None:
    """TensorFlow Serving checks no shape, and the clients of its demo models count on that.

    Only an elementwise program is sure to mean the same for other shapes.
    """
    nodes = list(program.nodes)
    for index in _fed_nodes(program):
        if not _is_elementwise(node := nodes[index]):
            return None
        nodes[index] = node._replace(types=tuple(TensorType(y.dtype, None) for y in node.types))
    return dataclasses.replace(program, nodes=nodes)


class Function:
    """Raises PermissionDeniedError for a signature that would change the model or use files."""

    def __init__(self, model: Model, signature: ModelSignature) -> None:
        self._runtime = model.session.runtime
        self.inputs = {name: x.type for name, x in signature.inputs.items()}
        self.outputs = list(signature.outputs)
        inputs = tuple(x.address for x in signature.inputs.values())
        outputs = tuple(y.address for y in signature.outputs.values())
        self.program = prune(Program(model.graph.nodes, inputs, outputs))
        if effect := next(_side_effects(self.program), None):
            raise PermissionDeniedError.because(f"it {effect}")
        lenient = _for_any_shapes(self.program)
        self._takes_any_shape = lenient is not None
        self._run = self._runtime.plan(lenient or self.program).run
        self.defaults = dict(self._defaults(model, signature.inputs))
        self.features = dict(self._features())
        self.float_features = {
            key for x in self.features.values() for key, y in x.items() if y.dtype.is_floating
        }
        for name in self.features.keys() & {k for k, x in self.inputs.items() if x.shape is None}:
            self.inputs[name] = TensorType(string, (None,))
        # The inputs that may have a row for each example.
        self.by_row = [name for name, x in self.inputs.items() if x.shape and x.shape[0] is None]
        # The counts of rows that it runs with, once its rows have proved to be independent.
        self.batch_sizes: tuple[int, ...] = ()
        # Whether a row takes less time than it does to start a run.
        self.has_cheap_rows = False

    def _value(self, nodes: Program, ref: Ref) -> Array | None:
        """That of a tensor which needs no input."""
        try:
            program = prune(Program(nodes.nodes, (), (ref,)))
            return None if any(_side_effects(program)) else self._runtime.plan(program).run([])[0]
        except OpError:
            return None

    def _defaults(self, model: Model, inputs: Mapping[str, Tensor]) -> Iterator[tuple[str, Array]]:
        for name, x in inputs.items():
            if x.op.type == "PlaceholderWithDefault":
                value = self._value(Program(model.graph.nodes), x.address)
                yield from [] if value is None else [(name, value)]

    def _features(self) -> Iterator[tuple[str, dict[str, Feature]]]:
        """For each input that is parsed as tf.Examples."""
        nodes, names = self.program.nodes, dict(zip(self.program.inputs, self.inputs, strict=True))
        for node in (x for x in nodes if x.op == "ParseExample"):
            source, keys, *defaults = node.inputs
            while nodes[source[0]].op in _SAME_RECORDS:
                source = nodes[source[0]].inputs[source[1]]
            if source in names and (listed := self._value(self.program, keys)) is not None:
                dtypes = (self.program.type_of(x).dtype for x in defaults)
                features = [Feature(dtype, None) for dtype in node.attrs["sparse_types"]]
                features += map(Feature, dtypes, node.attrs["dense_shapes"])
                yield names[source], dict(zip(map(bytes.decode, listed), features, strict=True))

    def require_initialized(self) -> None:
        variables = [x for x in self.program.walk() if x.op == VARIABLE]
        for node in variables:
            if self._runtime.store.cell(node).shape is None:
                raise FailedPreconditionError.because(f"The variable {node.name} has no value")

    def sole_input(self) -> str:
        """The one that a request need not name."""
        names = [*(self.inputs.keys() - self.defaults.keys())] or [*self.inputs]
        if len(names) != 1:
            listed = ", ".join(self.inputs) or "none"
            raise invalid(f"The inputs must be named in an object. The signature has: {listed}")
        return names[0]

    def dtype_of(self, name: str) -> DType:
        if name not in self.inputs:
            listed = ", ".join(self.inputs) or "none"
            raise invalid(f"The signature has no input named {name[:100]!r}. It has: {listed}")
        return self.inputs[name].dtype

    def completed(self, given: Feeds) -> Feeds:
        """A value of a fitting shape for each input."""
        feeds = {**self.defaults, **given}
        if len(feeds) < len(self.inputs):
            lacking = ", ".join(name for name in self.inputs if name not in feeds)
            raise invalid(f"These inputs are needed, but were not given: {lacking}")
        for name, x in () if self._takes_any_shape else given.items():
            if not shapes.compatible(x.shape, self.inputs[name].shape):
                raise invalid(f"Input {name} is {self.inputs[name]}, and has shape {[*x.shape]}")
        return feeds

    def rows_in(self, feeds: Feeds) -> int:
        """How many there are, if the inputs are as in a trial of `batch_sizes`. Otherwise 0."""
        counts = set()
        for name, x in feeds.items():
            if name not in self.by_row:
                # A flag such as `training` may change whether rows are independent.
                if x is not self.defaults[name] and x.tolist() != self.defaults[name].tolist():
                    return 0
            elif shapes.compatible(x.shape, self.inputs[name].shape):
                counts.add(len(x))
            else:
                return 0
        return counts.pop() if len(counts) == 1 else 0

    def types(
        self, sample: Feeds, rows: int
    ) -> list[tuple[list[TensorType], Sequence[TensorType]]]:
        """Those of each node's inputs and outputs, for inputs like `sample` of so many rows."""
        given = {}
        for ref, (name, kind) in zip(self.program.inputs, self.inputs.items(), strict=True):
            shape = sample[name].shape
            given[ref] = TensorType(
                kind.dtype, (rows, *shape[1:]) if name in self.by_row else shape
            )
        return list(specialized(self.program, given))

    def run(self, feeds: Feeds, deadline: float) -> Results:
        """Its loops stop at `deadline`, which is a time.monotonic()."""
        waits = self._runtime.waits
        with waits.limited_to(deadline - time.monotonic()):
            waits.check()
            results = self._run([feeds[name] for name in self.inputs])
        return dict(zip(self.outputs, results, strict=True))
