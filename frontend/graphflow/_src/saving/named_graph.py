"""A graph in a session of its own, which is fed and run by name."""

from __future__ import annotations

import contextlib
import dataclasses
import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np

from graphflow._src.autodiff import gradients
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import Fetches, GraphElement
from graphflow._src.saving.bundles import guard_assets, needed_by, to_graph
from graphflow._src.saving.export import save
from graphflow._src.saving.signatures import DEFAULT_KEY, PREDICT, ModelSignature, take_signatures
from graphflow._src.variables.variable import Variable
from graphflow_backends.host.table import without_file_access
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Bundle, Program
from graphflow_format.system.atomic import StrPath


def _unknown(kind: str, name: GraphElement, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(name), known, 1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(list(known)[:20]) or "none"
    return f"The model has no {kind} named {name!r}.{hint} It has: {listed}"


class NamedGraph:
    """All of a Model but its exports."""

    def __init__(
        self,
        bundle: Bundle,
        backend: str | None = None,
        device: str | None = None,
        allow_files: bool = False,
        *,
        precision: str | None = None,
        adopt: bool = False,
    ) -> None:
        """With `adopt`, the bundle's values become the variables, in place of copies of them."""
        if not allow_files:
            bundle = dataclasses.replace(bundle, nodes=without_file_access(bundle.nodes))
        self.graph = graph = to_graph(bundle)
        if not allow_files:
            guard_assets(graph)
        self.session = Session(graph=graph, backend=backend, device=device, precision=precision)
        signature = bundle.signature
        self.inputs = {name: graph.tensor_at(ref) for name, ref in signature.inputs.items()}
        self.outputs = {name: graph.tensor_at(ref) for name, ref in signature.outputs.items()}
        self.targets = {name: graph.operations[index] for name, index in signature.targets.items()}
        self.variables: dict[str, Variable] = {v.op.name: v for v in graph.variables.values()}
        self._stated = take_signatures(graph, bundle)
        self._fetchable: dict[str, Tensor | Operation] = {**self.outputs, **self.targets}
        self._gradients: dict[tuple[Tensor, ...], list[Tensor]] = {}
        values = dict(bundle.values)  # a variable has a node in each program that uses it
        for node in Program(bundle.nodes).walk():
            if node.op == VARIABLE and node.attrs["shared_name"] in values:
                self.session.runtime.load(node, values.pop(node.attrs["shared_name"]), adopt)
            elif node.name in bundle.streams:
                stream = np.array([bundle.streams[node.name], node.attrs["seed2"]], np.int64)
                self.session.runtime.load(node, stream)

    @property
    def signatures(self) -> dict[str, ModelSignature]:
        """Those of a SavedModel, by key. Any other model has one, of its inputs and outputs."""
        stated = self._stated or {DEFAULT_KEY: (PREDICT, self.inputs, self.outputs)}
        return {key: ModelSignature(*x, self._call) for key, x in stated.items()}

    def _call(self, signature: ModelSignature, inputs: Mapping[str, object]) -> dict[str, Array]:
        results = self._run([*signature.outputs.values()], inputs, signature.inputs)
        return dict(zip(signature.outputs, results, strict=True))

    def _find(self, name: GraphElement, kind: str, *tables: Mapping[str, GraphElement]) -> Any:
        """A name from `tables`, or else that of a variable or of any tensor, such as "relu:0"."""
        if not isinstance(name, str):
            return self.graph.as_graph_element(name)
        for table in (*tables, self.variables):
            if name in table:
                return self.graph.as_graph_element(table[name])
        with contextlib.suppress(KeyError, ValueError):
            return self.graph.get_tensor_by_name(name)
        raise ValueError(
            _unknown(kind, name, {key: x for table in tables for key, x in table.items()})
        )

    def element(self, name: GraphElement) -> Any:
        """The tensor or operation that `run` computes for a name."""
        return self._find(name, "output or target", {**self.outputs, **self.targets})

    def required_inputs(self, fetches: Fetches) -> dict[str, Tensor]:
        """The inputs that must be given in order to run `fetches`."""
        return self._required(fetches, self.inputs)

    def _required(self, fetches: Fetches, known: Mapping[str, Tensor]) -> dict[str, Tensor]:
        elements = map(self.element, nest.flatten(fetches))
        roots = [(x if isinstance(x, Operation) else x.op).index for x in elements]
        needed = needed_by(self.graph, roots, ())
        return {
            name: x
            for name, x in known.items()
            if x.op.index in needed and x.op.type == "Placeholder"
        }

    def _run(
        self,
        elements: Fetches,
        inputs: Mapping[str, object],
        known: Mapping[str, Tensor] | None = None,
    ) -> Any:
        known = self.inputs if known is None else known
        try:
            feeds = {known[name]: value for name, value in inputs.items()}
        except KeyError as error:
            raise ValueError(_unknown("input", error.args[0], known)) from None
        try:
            return self.session.run(elements, feeds)
        except InvalidArgumentError as error:
            if error.op is None or error.op.type != "Placeholder":
                raise
            missing = {k: x for k, x in self._required(elements, known).items() if x not in feeds}
            listed = "".join(f"\n  {name}: {x.type}" for name, x in missing.items())
            message = f"These inputs are needed, but were not given:{listed}"
            raise InvalidArgumentError(
                error.node_def, error.op, message if missing else error.message
            ) from None

    def run(self, fetches: Fetches | None = None, /, **inputs: object) -> Any:
        """Outputs and targets by name, nested as for `Session.run`. By default, all outputs."""
        if type(fetches) is str and fetches in self._fetchable:
            return self._run(self._fetchable[fetches], inputs)
        if fetches is None:
            return dict(zip(self.outputs, self._run([*self.outputs.values()], inputs), strict=True))
        if type(fetches) is list and all(type(x) is str and x in self._fetchable for x in fetches):
            return self._run([self._fetchable[name] for name in fetches], inputs)
        return self._run(nest.map_structure(self.element, fetches), inputs)

    def gradients(self, of: str, wrt: str | Sequence[str], /, **inputs: object) -> Any:
        """The dense gradient of the sum of an output, for an input, a variable or a list."""
        names = [wrt] if isinstance(wrt, str) else list(wrt)
        y = self._find(of, "output", self.outputs)
        xs = [self._find(name, "input or variable", self.inputs, self.variables) for name in names]
        key = (y, *xs)
        if key not in self._gradients:
            for name, x in zip([of, *names], key, strict=True):
                if not x.dtype.is_floating:
                    raise TypeError(f"{name!r} is {x.dtype.name}, and only floats have gradients")
            with self.graph.as_default():
                found = gradients(y, xs, unconnected_gradients="zero")
                self._gradients[key] = [convert_to_tensor(gradient) for gradient in found]
        results = self._run(self._gradients[key], inputs)
        return results[0] if isinstance(wrt, str) else results

    def save(self, path: StrPath) -> None:
        """Write the model as it is now, with the same signature."""
        save(path, self.session, self.inputs, self.outputs, self.targets)

    def close(self) -> None:
        """Close the session, which frees the variables."""
        self.session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        names = f"inputs={[*self.inputs]} outputs={[*self.outputs]} targets={[*self.targets]}"
        return f"<graphflow.Model {names}>"
