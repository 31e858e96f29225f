"""Adds TensorFlow's ops to a GraphDef or a function, with the attributes that their types imply."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from graphflow.interop.writing.signatures import SIGNATURES
from graphflow_format.dtypes import INDICES, DType, as_dtype, int32, int64
from graphflow_format.shapes import Shape
from graphflow_format.tensor_proto import fill_shape, fill_tensor


class _Resource:
    """The type of a queue's or reader's handle, which in graphflow is a string."""

    as_datatype_enum = 20


_FIXED_TYPES: dict[str, Any] = {"resource": _Resource()} | {
    name: as_dtype(name)
    for name in ("bool", "uint8", "int32", "int64", "float32", "string", "variant")
}
_INDEX_TYPES = ("Tindices", "TI")  # TensorFlow takes few of the narrow integers for these


class Value(NamedTuple):
    """A tensor that has been written."""

    node: str
    position: int
    port: str  # how a function names it, such as ":output:0". Empty for a function's argument.
    dtype: Any
    shape: Shape = None
    element: Value | None = None  # for a list, a tensor like those in it

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)


class NoForm(Exception):
    """TensorFlow has nothing that does what this node does."""


class Function(NamedTuple):
    name: str


@dataclass
class Document:
    """A GraphDef being written, and what its rules need to know of the whole graph."""

    graph_def: Any
    taken: set[str]
    has_growing_lists: bool = False
    # The variables that functions use, which they can reach only by `shared_name`.
    shared: set[str] = field(default_factory=set)

    def unique(self, base: str) -> str:
        names = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(1)))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name


_SETTERS: dict[type, Callable[[Any, Any], None]] = {
    bool: lambda attr, x: setattr(attr, "b", x),
    int: lambda attr, x: setattr(attr, "i", x),
    float: lambda attr, x: setattr(attr, "f", x),
    str: lambda attr, x: setattr(attr, "s", x.encode(errors="surrogateescape")),
    DType: lambda attr, x: setattr(attr, "type", x.as_datatype_enum),
    _Resource: lambda attr, x: setattr(attr, "type", x.as_datatype_enum),
    np.ndarray: lambda attr, x: fill_tensor(attr.tensor, x),
    Function: lambda attr, x: setattr(attr.func, "name", x.name),
}


def set_attr(node_def: Any, name: str, value: Any) -> None:
    attr = node_def.attr[name]
    if name == "shape":
        fill_shape(attr.shape, value)
    elif setter := _SETTERS.get(type(value)):
        setter(attr, value)
    else:
        attr.list.SetInParent()
        for item in value:
            if name.endswith("shapes"):
                fill_shape(attr.list.shape.add(), item)
            elif isinstance(item, (int, float)):
                (attr.list.i if isinstance(item, int) else attr.list.f).append(item)
            else:
                attr.list.type.append(item.as_datatype_enum)


class Emitter:
    """Writes the ops that stand for one node, named under it and with its controls and device."""

    def __init__(
        self,
        document: Document,
        name: str,
        function: Any = None,
        controls: Sequence[str] = (),
        device: str = "",
    ) -> None:
        self.document, self.name, self.function = document, name, function
        self.controls, self.device = controls, device
        self.node_defs = document.graph_def.node if function is None else function.node_def

    def reference(self, x: Value) -> str:
        if self.function is not None:
            return x.node + x.port
        return f"{x.node}:{x.position}" if x.position else x.node

    def add(self, op: str, inputs: Sequence[Value], attrs: dict[str, Any]) -> Any:
        node_def = self.node_defs.add(
            name=self.document.unique(f"{self.name}/{op}"),
            op=op,
            input=[*map(self.reference, inputs), *(f"^{name}" for name in self.controls)],
            device=self.device,
        )
        for name, value in attrs.items():
            set_attr(node_def, name, value)
        return node_def

    def typed(self, x: Any, dtype: Any) -> Value:
        """A tensor, or a Python value as a constant, in that dtype."""
        if not isinstance(x, Value):
            return self("Const", value=np.array(x, dtype.numpy), dtype=dtype)
        return x if x.dtype is dtype else self("Cast", x, DstT=dtype)

    def _bound(self, kind: str, x: Any, attrs: dict[str, Any]) -> Value:
        """The first input of a kind settles that attribute, and later ones are cast to it."""
        own = x.dtype if isinstance(x, Value) else int32
        if kind in _INDEX_TYPES and own not in INDICES:
            own = int64
        return self.typed(x, _FIXED_TYPES.get(kind) or attrs.setdefault(kind, own))

    def outputs(self, op: str, *operands: Any, **attrs: Any) -> list[Value]:
        takes, gives = (side.split() for side in SIGNATURES[op].split("->"))
        inputs: list[Value] = []
        for spec, operand in zip(takes, operands, strict=True):
            kind, is_many, count = spec.partition("*")
            if not kind:
                attrs[count] = tuple(x.dtype for x in operand)
                inputs += operand
                continue
            inputs += [self._bound(kind, x, attrs) for x in (operand if is_many else [operand])]
            if is_many:
                attrs[count] = len(operand)
        name = self.add(op, inputs, attrs).name
        results: list[Value] = []
        for spec in gives:
            port, _, described = spec.partition(":")
            kind, _, count = (described or "T").partition("*")
            found = _FIXED_TYPES.get(kind) or attrs[kind]
            dtypes = found if isinstance(found, tuple) else [found] * attrs.get(count, 1)
            for index, dtype in enumerate(dtypes):
                results.append(Value(name, len(results), f":{port}:{index}", dtype))
        return results

    def __call__(self, op: str, *operands: Any, **attrs: Any) -> Value:
        return self.outputs(op, *operands, **attrs)[0]

    def shape(self, x: Value) -> Value:
        return self("Shape", x, out_type=int32)

    def size(self, x: Value) -> Value:
        return self("Size", x, out_type=int32)

    def finish(self, results: Sequence[Value]) -> list[Value]:
        """Give the node's own name to the last op, adding one if that does not give `results`."""
        last = self.node_defs[-1].name
        if any((x.node, x.position) != (last, index) for index, x in enumerate(results)):
            single = len(results) == 1
            results = [self("Identity", *results)] if single else self.outputs("IdentityN", results)
        self.node_defs[-1].name = self.name
        return [x._replace(node=self.name) for x in results]
