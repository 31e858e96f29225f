"""Graph: an append-only list of nodes, with the names and collections that go with it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphflow.framework import defaults
from graphflow.framework.tensor import Operand, Operation, Tensor
from graphflow_backends.blame import describe_op
from graphflow_format.ops import SCHEMAS
from graphflow_format.program import NODE_NAME, Node, Ref

__all__ = ["Graph", "get_default_graph", "reset_default_graph"]

_INNER_SCOPE_NAME = re.compile(r"[A-Za-z0-9_.\\/>-]*")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _users_line() -> tuple[str, int]:
    frame = sys._getframe(2)
    while frame.f_code.co_filename.startswith(_PACKAGE) and frame.f_back:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class _Context(threading.local):
    """The `with` blocks that one thread is inside."""

    def __init__(self) -> None:
        self.name_scope = ""
        self.controls: tuple[int, ...] = ()
        self.variable_scope: Any = None


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.operations: list[Operation] = []
        self.context = _Context()
        self.seed: int | None = None
        self.next_op_seed = 0
        self.variables: dict[int, Any] = {}  # each Variable, by the position of its node
        # The variables made by `get_variable`, and how often each variable scope has been opened.
        self.shared_variables: dict[str, Any] = {}
        self.scope_counts: dict[str, int] = {}
        self._by_name: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._collections: dict[Any, list[Any]] = {}
        self._unfeedable: set[Tensor] = set()
        self._finalized = False
        self._lock = threading.RLock()

    def as_default(self) -> contextlib.AbstractContextManager[Graph]:
        return defaults.pushed(defaults.stacks.graphs, self)

    @property
    def finalized(self) -> bool:
        return self._finalized

    def finalize(self) -> None:
        self._finalized = True

    def _require_unfinalized(self) -> None:
        if self._finalized:
            raise RuntimeError("Graph is finalized and cannot be modified.")

    @property
    def version(self) -> int:
        return len(self.nodes)

    # Building

    def add_op(
        self, op_type: str, inputs: Sequence[Tensor], attrs: Mapping[str, Any], name: str
    ) -> Operation:
        """Add a node under the current scopes. A name that ends in "/" is taken as it is."""
        name = name[:-1] if name.endswith("/") else self.unique_name(name)
        types = [x.type for x in inputs]
        for x in inputs:
            if x.graph is not self:
                raise ValueError(f"{x!r} must be from the same graph as op '{name}'")
        try:
            outputs = SCHEMAS[op_type].infer(types, attrs)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{error}\n  in {describe_op(name, op_type, types)}") from None
        refs = tuple([x.address for x in inputs])
        return self.append(
            Node(op_type, name, refs, attrs, outputs, self.context.controls, "", _users_line())
        )

    def append(self, node: Node) -> Operation:
        self._require_unfinalized()
        if not NODE_NAME.fullmatch(node.name):
            raise ValueError(f"'{node.name}' is not a valid node name")
        with self._lock:
            if node.name in self._by_name:
                raise ValueError(f"Duplicate node name in graph: '{node.name}'")
            op = self._by_name[node.name] = Operation(self, len(self.nodes), node)
            self._name_counts.setdefault(node.name.lower(), 1)
            self.nodes.append(node)
            self.operations.append(op)
        return op

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` under the current scope, with a suffix if it is taken in any letter case."""
        scope = self.context.name_scope
        unique = base = f"{scope}/{name}" if scope else name
        with self._lock:
            suffix = self._name_counts.get(base.lower(), 0)
            while unique.lower() in self._name_counts:
                unique, suffix = f"{base}_{suffix}", suffix + 1
            if mark_as_used:
                self._name_counts[unique.lower()] = 1
                self._name_counts[base.lower()] = max(suffix, 1)
        return unique

    def get_name_scope(self) -> str:
        return self.context.name_scope

    @contextlib.contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        outer = self.context.name_scope
        if name and not (_INNER_SCOPE_NAME if outer else NODE_NAME).fullmatch(name):
            raise ValueError(f"'{name}' is not a valid scope name")
        scope = "" if not name else name[:-1] if name.endswith("/") else self.unique_name(name)
        self.context.name_scope = scope
        try:
            yield scope and f"{scope}/"
        finally:
            self.context.name_scope = outer

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """Ops made in the block run after `control_inputs`. None lifts the enclosing blocks."""
        outer = self.context.controls
        added = [self._control_op(x).index for x in control_inputs or ()]
        self.context.controls = (
            () if control_inputs is None else (*dict.fromkeys((*outer, *added)),)
        )
        try:
            yield
        finally:
            self.context.controls = outer

    def _control_op(self, element: Any) -> Operation:
        op: Operation = self.as_graph_element(getattr(element, "op", element))
        return op.op if isinstance(op, Tensor) else op

    # Looking up

    def tensor_at(self, ref: Ref) -> Tensor:
        return self.operations[ref[0]].outputs[ref[1]]

    def get_operations(self) -> list[Operation]:
        return list(self.operations)

    def get_operation_by_name(self, name: str) -> Operation:
        if ":" in name:
            raise ValueError(f"'{name}' names a Tensor, not an Operation")
        if name not in self._by_name:
            raise KeyError(f"The name '{name}' refers to an Operation not in the graph")
        return self._by_name[name]

    def get_tensor_by_name(self, name: str) -> Tensor:
        op_name, _, index = name.partition(":")
        if not index.isdecimal():
            raise ValueError(f"'{name}' is not a Tensor name, which is <op_name>:<output_index>")
        op = self._by_name.get(op_name)
        if op is None or int(index) >= len(op.outputs):
            raise KeyError(f"The name '{name}' refers to a Tensor which does not exist")
        return op.outputs[int(index)]

    def as_graph_element(
        self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        """The Tensor or Operation that an object or a name stands for."""
        if isinstance(obj, (str, bytes)):
            name = obj if isinstance(obj, str) else obj.decode()
            as_tensor = allow_tensor and (":" in name or not allow_operation)
            return self.get_tensor_by_name(name) if as_tensor else self.get_operation_by_name(name)
        if isinstance(obj, Operand) and allow_tensor:
            obj = obj.handle
        elif not (isinstance(obj, Operation) and allow_operation):
            kinds = ["Tensor"] * allow_tensor + ["Operation"] * allow_operation
            raise TypeError(f"Can not convert a {type(obj).__name__} into a {' or '.join(kinds)}")
        if obj.graph is not self:
            raise ValueError(f"{obj!r} is not an element of this graph")
        return obj

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor not in self._unfeedable

    # Collections

    def add_to_collection(self, name: Any, value: Any) -> None:
        self._require_unfinalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        """A copy of a collection. `scope` is a pattern for the start of its members' names."""
        members = self._collections.get(name, [])
        if scope is None:
            return list(members)
        pattern = re.compile(scope)
        return [x for x in members if hasattr(x, "name") and pattern.match(x.name)]

    def clear_collection(self, name: Any) -> None:
        self._require_unfinalized()
        self._collections.pop(name, None)

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    @property
    def collections(self) -> list[Any]:
        return list(self._collections)


_global_graph = Graph()


def get_default_graph() -> Graph:
    graphs: list[Graph] = defaults.stacks.graphs
    return graphs[-1] if graphs else _global_graph


def reset_default_graph() -> None:
    global _global_graph
    if defaults.stacks.graphs:
        raise AssertionError(
            "tf.reset_default_graph() cannot be used inside `with graph.as_default()` or"
            " `with tf.Session()`. Leave the block, or make a new graph."
        )
    _global_graph = Graph()
