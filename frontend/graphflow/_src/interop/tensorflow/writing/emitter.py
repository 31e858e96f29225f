"""Adds TensorFlow's ops to a GraphDef or a function, with the attributes that their types imply."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from graphflow_format.ir.dtypes import INDICES, Array, DType, as_dtype, int32, int64
from graphflow_format.ir.program import Attrs
from graphflow_format.ir.shapes import Shape, TensorType
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import Argument, Signature, signature
from graphflow_format.tensorflow.tensor_proto import fill_shape, fill_tensor

# The type of a handle, as of a queue or an iterator, which in graphflow is a string.
RESOURCE = DType("resource", 20, object)
_INDEX_TYPES = ("Tindices", "TI")  # TensorFlow takes few of the narrow integers for these


class Value(NamedTuple):
    """A tensor that has been written."""

    node: str
    position: int
    port: str  # how a function names it, such as ":output:0". Empty for a function's argument.
    dtype: DType
    shape: Shape = None
    constant: Array | None = None  # its elements, if they are known
    element: Value | None = None  # for a list, a tensor like those in it
    components: tuple[Value, ...] = ()  # for a dataset, tensors like an element's, if known
    # For a handle, the node that made it. Only its users can tell some of that node's attributes.
    declaration: messages.NodeDef | None = None

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    def known_as(self, known: TensorType) -> Value:
        """With the shape, and perhaps the integers, that a type rule has found."""
        if known.rank == 1 and known.value is not None and None not in known.value:
            return self._replace(shape=known.shape, constant=np.array(known.value))
        return self._replace(shape=known.shape)


class NoForm(Exception):
    """TensorFlow has nothing that does what this node does."""


@dataclass
class Document:
    """A GraphDef being written, and what its rules need to know of the whole graph."""

    graph_def: messages.GraphDef
    taken: set[str]
    has_growing_lists: bool = False
    # The name of the gradient of each op that does not have its usual one.
    gradients: Mapping[str, str] = field(default_factory=dict)
    # The variables that functions use, which they can reach only by `shared_name`.
    shared: set[str] = field(default_factory=set)

    def unique(self, base: str) -> str:
        names = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(1)))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name


def _dtype(given: object) -> DType:
    return RESOURCE if isinstance(given, str) and given == RESOURCE.name else as_dtype(given)


def _items(several: object) -> list[object]:
    assert isinstance(several, Iterable)
    return list(several)


# For each kind of attribute: its field, and the value of that field or a way to fill it.
_PLAIN: dict[str, tuple[str, Callable[..., object]]] = {
    "bool": ("b", bool),
    "int": ("i", int),
    "float": ("f", float),
    "string": ("s", lambda x: x.encode(errors="surrogateescape")),
    "type": ("type", lambda x: _dtype(x).as_datatype_enum),
}
_FILLERS: dict[str, Callable[..., None]] = {
    "shape": fill_shape,
    "tensor": fill_tensor,
    "func": lambda message, name: setattr(message, "name", name),
}


def set_attr(node_def: messages.NodeDef, name: str, kind: str, value: object) -> None:
    """`kind` is TensorFlow's, such as "int" or "list(shape)"."""
    attr, item = node_def.attr[name], kind.removeprefix("list(").removesuffix(")")
    attr.Clear()
    if item != kind:
        attr.list.SetInParent()
    if item in _PLAIN:
        where, convert = _PLAIN[item]
        if item == kind:
            setattr(attr, where, convert(value))
        else:
            getattr(attr.list, where).extend(map(convert, _items(value)))
    elif item == kind:
        getattr(attr, item).SetInParent()
        _FILLERS[item](getattr(attr, item), value)
    else:
        for x in _items(value):
            _FILLERS[item](getattr(attr.list, item).add(), x)


def _is_default(theirs: Signature, name: str, value: object) -> bool:
    plain = list(value) if isinstance(value, tuple) else value
    return name in theirs.defaults and plain == theirs.defaults[name]


def stated_attrs(theirs: Signature, attrs: Attrs) -> Attrs:
    """What TensorFlow 1.15 would write: all its attributes, and later ones only if they matter."""
    defaults = {x: value for x, value in theirs.defaults.items() if theirs.kinds[x] != "tensor"}
    return {
        name: value
        for name, value in (defaults | dict(attrs)).items()
        if not (name in theirs.later and _is_default(theirs, name, value))
    }


class Emitter:
    """Writes the ops that stand for one node, named under it and with its controls and device."""

    def __init__(
        self,
        document: Document,
        name: str,
        function: messages.FunctionDef | None = None,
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

    def add(self, op: str, inputs: Sequence[Value], attrs: Attrs) -> messages.NodeDef:
        node_def = self.node_defs.add(
            name=self.document.unique(f"{self.name}/{op}"),
            op=op,
            input=[*map(self.reference, inputs), *(f"^{name}" for name in self.controls)],
            device=self.device,
        )
        if theirs := signature(op):
            for name, value in stated_attrs(theirs, attrs).items():
                set_attr(node_def, name, theirs.kinds[name], value)
        return node_def

    def typed(self, x: object, dtype: DType) -> Value:
        """A tensor, or a Python value as a constant, in that dtype."""
        if not isinstance(x, Value):
            return self("Const", value=np.array(x, dtype.numpy), dtype=dtype)
        if x.dtype is dtype:
            return x
        if RESOURCE in (x.dtype, dtype):
            raise NoForm
        return self("Cast", x, DstT=dtype)

    def _bound(self, theirs: Signature, kind: str, x: object, attrs: dict[str, object]) -> Value:
        """The first input of a kind settles that attribute, and later ones are cast to it."""
        own = x.dtype if isinstance(x, Value) else int32
        if kind in theirs.later and kind in theirs.defaults:
            own = _dtype(theirs.defaults[kind])
        elif kind in _INDEX_TYPES and own not in INDICES:
            own = int64
        return self.typed(x, _dtype(attrs.setdefault(kind, own) if kind in theirs.kinds else kind))

    def _operands(
        self, theirs: Signature, argument: Argument, x: object, attrs: dict[str, object]
    ) -> list[Value]:
        if theirs.is_list(argument):
            values = [each for each in _items(x) if isinstance(each, Value)]
            attrs[argument.type] = tuple(each.dtype for each in values)
            return values
        listed = _items(x) if argument.length else [x]
        if argument.length:
            attrs[argument.length] = len(listed)
        return [self._bound(theirs, argument.type, each, attrs) for each in listed]

    def outputs(self, op: str, *operands: object, **attrs: object) -> list[Value]:
        theirs = signature(op)
        assert theirs is not None
        pairs = zip(theirs.inputs, operands, strict=True)
        inputs = [x for pair in pairs for x in self._operands(theirs, *pair, attrs)]
        node_def, known = self.add(op, inputs, attrs), {**theirs.defaults, **attrs}
        results: list[Value] = []
        for argument in theirs.outputs:
            found = known.get(argument.type, argument.type)
            listed = found if theirs.is_list(argument) else [found] * known.get(argument.length, 1)
            for index, dtype in enumerate(map(_dtype, listed)):
                x = Value(node_def.name, len(results), f":{argument.name}:{index}", dtype)
                results.append(x._replace(declaration=node_def) if dtype is RESOURCE else x)
        return results

    def __call__(self, op: str, *operands: object, **attrs: object) -> Value:
        return self.outputs(op, *operands, **attrs)[0]

    def shape(self, x: Value) -> Value:
        return self("Shape", x, out_type=int32)

    def size(self, x: Value) -> Value:
        return self("Size", x, out_type=int32)

    def finish(self, results: Sequence[Value]) -> list[Value]:
        """Give the node's own name to the last op, adding one if that does not give `results`."""
        last, ends = self.node_defs[-1].name, results
        if any((x.node, x.position) != (last, index) for index, x in enumerate(results)):
            single = len(results) == 1
            ends = [self("Identity", *results)] if single else self.outputs("IdentityN", results)
        self.node_defs[-1].name = self.name
        pairs = zip(results, ends, strict=True)
        return [x._replace(node=self.name, position=y.position, port=y.port) for x, y in pairs]
