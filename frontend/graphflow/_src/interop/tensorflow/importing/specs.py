"""A NodeDef with its inputs parsed, whether it is from a graph or from a function."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphflow_format.ir.dtypes import as_dtype
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.signatures import signature
from graphflow_format.tensorflow.tensor_proto import read_dtype, read_shape, read_tensor

# A tensor of the file: its node's name, and which output it is.
Source = tuple[str, int]

RESOURCE = 20  # TensorFlow's number for the dtype of handles
REQUIRED = object()

_READERS: dict[str, Callable[..., object]] = {
    "s": lambda text: text.decode(errors="surrogateescape"),
    "type": read_dtype,
    "shape": read_shape,
    "tensor": read_tensor,
    "func": lambda function: function.name,
}


def _as_it_is(value: object) -> object:
    return value


def read_attr(attr: messages.AttrValue) -> object:
    """The value of an AttrValue that has one."""
    kind = attr.WhichOneof("value")
    value = getattr(attr, kind)
    if kind != "list":
        return _READERS.get(kind, _as_it_is)(value)
    listed = value.ListFields()
    return [_READERS.get(field.name, _as_it_is)(x) for field, items in listed for x in items]


_FROM_TABLE: dict[str, Callable[..., object]] = {
    "type": as_dtype,
    "shape": lambda sizes: None if sizes is None else tuple(sizes),
    "tensor": np.array,
}


class Spec(NamedTuple):
    name: str
    op: str
    inputs: list[Source]
    controls: list[str]
    attrs: Mapping[str, messages.AttrValue]
    device: str = ""

    def attr(self, name: str, otherwise: object = REQUIRED) -> Any:
        """What the file says, or else the op's default. `otherwise` is for an op with neither."""
        if name in self.attrs and self.attrs[name].WhichOneof("value"):
            return read_attr(self.attrs[name])
        value = self.default(name, otherwise)
        if value is REQUIRED:
            raise ValueError(f"it lacks the attribute '{name}'")
        return value

    def default(self, name: str, otherwise: object = REQUIRED) -> object:
        theirs = signature(self.op)
        if theirs is None or name not in theirs.defaults:
            return otherwise
        return _FROM_TABLE.get(theirs.kinds[name], _as_it_is)(theirs.defaults[name])

    def type_numbers(self, name: str) -> list[int]:
        """An attribute of one or more dtypes, among them any that graphflow lacks."""
        if name not in self.attrs:
            return []
        return list(self.attrs[name].list.type) or [x for x in [self.attrs[name].type] if x]


def source_of(text: str) -> Source:
    name, colon, output = text.partition(":")
    if colon and not output.isdecimal():
        raise ValueError(f"'{text}' is not the name of a tensor")
    return name, int(output or 0)


def specs_of(
    nodes: Iterable[messages.NodeDef], parse: Callable[[str], Source] = source_of
) -> dict[str, Spec]:
    specs: dict[str, Spec] = {}
    for node in nodes:
        if node.name in specs:
            raise ValueError(f"Node '{node.name}' is not unique")
        given = node.input[:]
        inputs = [parse(x) for x in given if x[:1] != "^"]
        controls = [x[1:] for x in given if x[:1] == "^"]
        specs[node.name] = Spec(node.name, node.op, inputs, controls, node.attr, node.device)
    return specs


def in_order(
    names: Iterable[str], needs: Callable[[str], Iterable[str]], known: Container[str] = ()
) -> Iterator[str]:
    """Each of `names` after all that it needs, as far back as the `known` ones."""
    finished: dict[str, bool] = {}
    path = [("", iter(names))]
    while path:
        for name in path[-1][1]:
            if finished.get(name) is False:
                raise ValueError(f"Node '{name}' depends on itself")
            if name not in finished and name not in known:
                finished[name] = False
                path.append((name, iter(needs(name))))
                break
        else:
            name, _ = path.pop()
            if path:
                finished[name] = True
                yield name
