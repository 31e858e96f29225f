"""A NodeDef with its inputs parsed, whether it is from a graph or from a function."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, NamedTuple

from graphflow_format.tensor_proto import read_dtype, read_shape, read_tensor

# A tensor of the file: its node's name, and which output it is.
Source = tuple[str, int]

RESOURCE = 20  # TensorFlow's number for the dtype of handles
REQUIRED: Any = object()

_READERS: dict[str, Callable[[Any], Any]] = {
    "s": lambda text: text.decode(errors="surrogateescape"),
    "type": read_dtype,
    "shape": read_shape,
    "tensor": read_tensor,
    "func": lambda function: function.name,
}


def _as_it_is(value: Any) -> Any:
    return value


class Spec(NamedTuple):
    name: str
    op: str
    inputs: list[Source]
    controls: list[str]
    attrs: Any
    device: str = ""

    def attr(self, name: str, default: Any = REQUIRED) -> Any:
        kind = self.attrs[name].WhichOneof("value") if name in self.attrs else None
        if kind is None:
            if default is REQUIRED:
                raise ValueError(f"it lacks the attribute '{name}'")
            return default
        value = getattr(self.attrs[name], kind)
        if kind != "list":
            return _READERS.get(kind, _as_it_is)(value)
        listed = value.ListFields()
        return [_READERS.get(field.name, _as_it_is)(x) for field, items in listed for x in items]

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


def specs_of(nodes: Iterable[Any], parse: Callable[[str], Source] = source_of) -> dict[str, Spec]:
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
