"""A Bundle as the plain values that msgpack stores, and back."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Sequence

from graphflow_format.codec import fields
from graphflow_format.codec.tensors import SHARED_BYTES
from graphflow_format.codec.validation import MAX_NESTING, OUTSIDE_OP
from graphflow_format.ir.dtypes import SINCE_2, Array
from graphflow_format.ir.program import Attrs, Bundle, Item, Node, Program, Signature, VariableInfo
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Kind
from graphflow_format.ops.composites import DECOMPOSITION, Decomposition
from graphflow_format.ops.schema import AttrKind

KEYS = ("nodes", "signature", "variables", "collections", "values", "streams", "seed")


class OutsideOp(Exception):
    """A node's op is that of a package which has not been imported."""


def lowest_opset(nodes: Sequence[Node]) -> int:
    """The op set that a file of these nodes declares, so that the most readers can open it."""
    lowest = 1
    for node in nodes:
        schema = SCHEMAS[node.op]
        if any(y.dtype in SINCE_2 for y in node.types):
            lowest = max(lowest, 2)
        if schema.since > lowest or schema.added or schema.widened:
            inputs = [nodes[index].types[output] for index, output in node.inputs]
            lowest = max(lowest, schema.opset(inputs, node.attrs))
        parts = [node.attrs[DECOMPOSITION].program] if schema.composite else node.subprograms()
        for inner in parts:
            lowest = max(lowest, lowest_opset(inner.nodes))
    return lowest


def encode(bundle: Bundle, add_tensor: Callable[[Array], int]) -> dict[str, object]:
    """`add_tensor` stores an array, and gives its index in the table of tensors."""

    def program(inner: Program) -> dict[str, object]:
        interface = {"inputs": inner.inputs, "outputs": inner.outputs, "targets": inner.targets}
        return {"nodes": list(map(node, inner.nodes)), **interface}

    by_kind: dict[AttrKind, Callable[..., object]] = {
        Kind.DTYPE: lambda dtype: dtype.name,
        Kind.DTYPES: lambda dtypes: [dtype.name for dtype in dtypes],
        Kind.TENSOR: add_tensor,
        Kind.PROGRAM: program,
        Kind.PYTHON: lambda _: None,
    }

    def node(n: Node) -> list[object]:
        schema = SCHEMAS[n.op]
        declared = schema.kinds(len(n.attrs))
        kinds = {name: declared[name] for name in sorted(schema.stored(n.attrs))}
        attrs = {
            name: by_kind[kind](n.attrs[name]) if kind in by_kind else n.attrs[name]
            for name, kind in kinds.items()
        }
        if schema.composite:
            attrs[DECOMPOSITION] = program(n.attrs[DECOMPOSITION].program)
        types = [(x.dtype.name, x.shape) for x in n.types]
        return [n.op, n.name, n.inputs, n.controls, attrs, types, n.device]

    return {
        "nodes": list(map(node, bundle.nodes)),
        "signature": {part: dict(names) for part, names in vars(bundle.signature).items()},
        "variables": bundle.variables,
        "collections": dict(sorted(bundle.collections.items())),
        "values": {name: add_tensor(bundle.values[name]) for name in sorted(bundle.values)},
        "streams": dict(sorted(bundle.streams.items())),
        "seed": bundle.seed,
    }


_PLAIN_ATTRIBUTES: dict[Kind, Callable[[object], object]] = {
    Kind.BOOL: fields.boolean,
    Kind.INT: fields.integer,
    Kind.FLOAT: fields.real,
    Kind.STR: fields.text,
    Kind.INTS: fields.each(fields.integer),
    Kind.DTYPE: fields.dtype,
    Kind.DTYPES: fields.each(fields.dtype),
    Kind.SHAPE: fields.shape,
    Kind.SHAPES: fields.each(fields.shape),
    Kind.PYTHON: lambda _: None,
}
_refs, _counts = fields.each(fields.ref), fields.each(fields.count)


def _tensor_type(value: object) -> TensorType:
    dtype, shape = fields.array(value, 2)
    return TensorType(fields.dtype(dtype), fields.shape(shape))


def _plain(value: object) -> object:
    if type(value) not in (bool, int, float, str, bytes):
        raise ValueError(f"a collection cannot hold {reprlib.repr(value)}")
    return value


_ITEMS: dict[str, Callable[[object], object]] = {
    "tensor": fields.ref,
    "op": fields.count,
    "variable": fields.count,
    "plain": _plain,
}


def _item(value: object) -> Item:
    label, content = fields.array(value, 2)
    if (kind := fields.text(label)) not in _ITEMS:
        raise ValueError(f"a collection cannot hold a {reprlib.repr(kind)}")
    return Item(kind, _ITEMS[kind](content))


def _variable(value: object) -> VariableInfo:
    node, snapshot, initializer, trainable = fields.array(value, 4)
    start = None if initializer is None else fields.count(initializer)
    return VariableInfo(
        fields.count(node), fields.count(snapshot), start, fields.boolean(trainable)
    )


class _Decoder:
    def __init__(self, tensors: Sequence[Array], lengths: Sequence[int]) -> None:
        self._tensors, self._lengths = tensors, lengths
        self._taken: set[int] = set()

    def tensor(self, value: object) -> Array:
        """An array for one user. If large ones had several, a small file could fill all memory."""
        if (index := fields.count(value)) >= len(self._tensors):
            raise ValueError(f"there is no tensor {index}")
        if self._lengths[index] <= SHARED_BYTES:
            return self._tensors[index].copy()
        if index in self._taken:
            raise ValueError(f"tensor {index} is used twice")
        self._taken.add(index)
        return self._tensors[index]

    def attribute(self, kind: AttrKind, value: object, depth: int) -> object:
        if isinstance(kind, tuple):
            if value not in kind:
                raise ValueError(f"expected one of {kind}, but found {reprlib.repr(value)}")
            return value
        if kind is Kind.TENSOR:
            constant = self.tensor(value)
            constant.flags.writeable = False
            return constant
        if kind is Kind.PROGRAM:
            parts = fields.mapping(value, ("nodes", "inputs", "outputs", "targets"))
            nodes = self.nodes(parts["nodes"], depth + 1)
            return Program(
                nodes, _refs(parts["inputs"]), _refs(parts["outputs"]), _counts(parts["targets"])
            )
        return _PLAIN_ATTRIBUTES[kind](value)

    def node(self, value: object, depth: int) -> Node:
        label, name, inputs, controls, attrs, types, device = fields.array(value, 7)
        if (op := fields.text(label)) not in SCHEMAS:
            if OUTSIDE_OP.fullmatch(op):
                raise OutsideOp(op)
            raise ValueError(f"there is no op {reprlib.repr(op)}")
        schema = SCHEMAS[op]
        present = fields.mapping(attrs)
        absent = {key: x.default for key, x in schema.added.items() if key not in present}
        kinds = {key: kind for key, kind in schema.kinds(len(present)).items() if key not in absent}
        if schema.composite:
            kinds[DECOMPOSITION] = Kind.PROGRAM
        given = fields.mapping(attrs, kinds)
        values: Attrs = {
            key: self.attribute(kind, given[key], depth) for key, kind in kinds.items()
        }
        if schema.composite:
            values = {**values, DECOMPOSITION: Decomposition(values[DECOMPOSITION])}
        return Node(
            op,
            fields.text(name),
            _refs(inputs),
            {**values, **absent},
            tuple(map(_tensor_type, fields.array(types))),
            _counts(controls),
            fields.text(device),
        )

    def nodes(self, value: object, depth: int) -> list[Node]:
        if depth > MAX_NESTING:
            raise ValueError(f"programs are nested more than {MAX_NESTING} deep")
        nodes: list[Node] = []
        items = fields.array(value)
        try:
            nodes.extend(self.node(item, depth) for item in items)
        except ValueError as error:
            raise ValueError(f"node {len(nodes)}: {error}") from None
        return nodes


def decode(header: dict[str, object], tensors: Sequence[Array], lengths: Sequence[int]) -> Bundle:
    """Checks the form of every value, but not what it refers to. `lengths` are in bytes."""
    decoder = _Decoder(tensors, lengths)
    names = fields.mapping(header["signature"], ("inputs", "outputs", "targets"))
    return Bundle(
        decoder.nodes(header["nodes"], 0),
        Signature(
            fields.by_name(fields.ref, names["inputs"]),
            fields.by_name(fields.ref, names["outputs"]),
            fields.by_name(fields.count, names["targets"]),
        ),
        fields.each(_variable)(header["variables"]),
        fields.by_name(fields.each(_item), header["collections"]),
        fields.by_name(decoder.tensor, header["values"]),
        fields.by_name(fields.count, header["streams"]),
        None if header["seed"] is None else fields.integer(header["seed"]),
    )
