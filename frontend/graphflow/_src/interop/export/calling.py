"""A model as a function from named inputs to named outputs, for either library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from graphflow._src.autodiff.driver import gradient_overrides
from graphflow._src.interop.export.evaluation import Function, unsupported
from graphflow._src.interop.export.library import Library
from graphflow._src.interop.export.selection import Names, Selection, refusal
from graphflow_backends.planner.accesses import assigned
from graphflow_backends.planner.arrays import NotStatic, Value
from graphflow_backends.planner.trim import used_inputs
from graphflow_format.errors import InvalidArgumentError, UnimplementedError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Ref

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

# A larger constant, such as a frozen weight, is held as the library's array.
_EMBEDDED_SIZE = 4096


class ModelFunction:
    def __init__(self, model: NamedGraph, names: Names, system: str) -> None:
        self.selection = selection = Selection(model, names)
        if faults := list(unsupported(selection.whole)):
            raise refusal(system, faults)
        self.types = {name: x.type for name, x in model.inputs.items()}
        self.assigned = sorted(assigned(selection.whole))
        self._chosen, self._overrides = names is not None, gradient_overrides(model.graph)
        large = {
            node.name
            for node in selection.whole.nodes
            if node.op == "Const" and node.attrs["value"].size > _EMBEDDED_SIZE
        }
        nodes = selection.graph.nodes
        self._hoisted = [(i, 0) for i, x in enumerate(nodes) if x.op == "Const" and x.name in large]
        self.constants: list[Array] = [nodes[i].attrs["value"] for i, _ in self._hoisted]
        self._functions: dict[tuple[str, ...], tuple[list[str], Function]] = {}

    def require_input(self, name: str, is_float: bool, shape: Sequence[int]) -> None:
        if name not in self.types:
            raise ValueError(
                f"The model has no input named {name!r}. It has: {', '.join(self.types)}"
            )
        wanted = self.types[name]
        if is_float and not wanted.dtype.is_floating:
            raise TypeError(f"Input {name!r} is {wanted}, and cannot be given floats")
        if not shapes.compatible(tuple(shape), wanted.shape):
            raise ValueError(f"Input {name!r} is {wanted}, and cannot have shape {list(shape)}")

    def _missing(self, given: tuple[str, ...], outputs: list[str]) -> list[str]:
        absent = [name for name in self.selection.required if name not in given]
        refs = [self.selection.inputs[name] for name in (*absent, *given)]
        used = used_inputs(self.selection.program(refs, outputs))
        return [name for index, name in enumerate(absent) if index in used]

    def _prepare(self, given: tuple[str, ...]) -> tuple[list[str], Function]:
        outputs = list(self.selection.outputs)
        if not self._chosen:
            outputs = [name for name in outputs if not self._missing(given, [name])] or outputs
        if missing := self._missing(given, outputs):
            listed = "".join(f"\n  {name}: {self.types[name]}" for name in missing)
            raise InvalidArgumentError.because(
                f"These inputs are needed, but were not given:{listed}"
            )
        refs: list[Ref] = [*(self.selection.inputs[name] for name in given), *self._hoisted]
        return outputs, Function(self.selection.program(refs, outputs), self._overrides)

    def __call__(
        self, library: Library, inputs: Mapping[str, Value], constants: Sequence[Value]
    ) -> dict[str, Value]:
        """Unless outputs were chosen, gives all for which there are inputs."""
        given = tuple(inputs)
        if given not in self._functions:
            self._functions[given] = self._prepare(given)
        outputs, function = self._functions[given]
        try:
            results = function(library, [*inputs.values(), *constants])
        except NotStatic as error:
            raise UnimplementedError.because(
                f"{error}\nThis cannot be traced: call the model on arrays that have values."
            ) from None
        return dict(zip(outputs, map(library.array, results), strict=True))
