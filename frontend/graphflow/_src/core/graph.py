"""Graph: an append-only list of nodes, with the names and collections that go with it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from graphflow._src.core import defaults
from graphflow._src.core.collection import Collections
from graphflow._src.core.composites import with_decomposition
from graphflow._src.core.devices import DeviceSpec, place
from graphflow._src.core.overrides import applicable
from graphflow._src.core.supplied import supplied
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Dependency, DeviceLike, DTypeLike, Gradient
from graphflow._src.version import GRAPH_DEF_VERSION
from graphflow_backends.blame import describe_op
from graphflow_format.ir.program import NODE_NAME, Node, Program, Ref
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow import messages

if TYPE_CHECKING:
    from graphflow._src.core.constructs import Construct
    from graphflow._src.core.regions import Region


# With a gradient's name after it, the collection of the names of the ops that use that gradient.
GRADIENT_OVERRIDES = "_gradient_op_type/"

_INNER_SCOPE_NAME = re.compile(r"[A-Za-z0-9_.\\/>-]*")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _users_line() -> tuple[str, int]:
    frame = sys._getframe(2)
    while frame.f_code.co_filename.startswith(_PACKAGE) and frame.f_back:
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


class _Placeable(Protocol):
    def _set_device(self, device: DeviceSpec) -> None: ...


class _Context(threading.local):
    """The `with` blocks that one thread is inside."""

    def __init__(self) -> None:
        self.name_scope = ""
        self.controls: tuple[int, ...] = ()
        self.region: Region | None = None
        self.keeps_effects = False  # see effects.py
        self.devices: tuple[DeviceLike, ...] = ()
        self.colocated: tuple[bytes, ...] = ()
        self.gradient_overrides: dict[str, str] = {}
        self.variable_scope: Any = None
        self.variable_creators: tuple[Callable[..., object], ...] = ()


class Graph(Collections):
    """The ops that sessions run. It only grows, so a plan made from it stays valid."""

    def __init__(self) -> None:
        super().__init__()
        self.nodes: list[Node] = []
        self.operations: list[Operation] = []
        self.context = _Context()
        self._seed: int | None = None
        self.next_op_seed = 0
        self.variables: dict[int, Any] = {}  # each Variable, by the position of its node
        # The variables made by `get_variable`, and how often each variable scope has been opened.
        self.shared_variables: dict[str, Any] = {}
        self.scope_counts: dict[str, int] = {}
        self.custom_gradients: dict[str, Callable[..., Sequence[Gradient | None]]] = {}
        self.stale: set[Construct] = (
            set()
        )  # the conds and loops whose nodes lack their newest outputs
        self.hidden_scopes: dict[str, str] = {}  # the scope that each is hidden in; see naming.py
        # For the first release's checkpoints; see train/former_names.py.
        self.former_names: dict[Operation, str] = {}  # a pattern for the name that each had
        self.renumbered: set[str] = set()  # names, in lower case, whose numbers may have changed
        self.added_scopes: set[str] = set()  # name scopes that it did not have
        self.slot_outputs: dict[tuple[Operation, str], int] = {}  # which output each slot is of
        self._by_name: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._unfeedable: set[Tensor] = set()
        self._unfetchable: set[Operation] = set()
        self._lock = threading.RLock()

    def as_default(self) -> contextlib.AbstractContextManager[Graph]:
        """Make this the graph that new ops join, in this thread, within the block."""
        return defaults.pushed(defaults.stacks.graphs, self)

    @property
    def seed(self) -> int | None:
        return self._seed

    @seed.setter
    def seed(self, seed: int | None) -> None:
        """As in TensorFlow, a seed holds only for the ops that are built after it is set."""
        late = seed is not None and self._seed is None
        unseeded = (x for x in self.nodes if x.attrs.get("seed") == x.attrs.get("seed2") == 0)
        if late and (node := next(unseeded, None)):
            message = (
                f"The graph's seed is set after the random op '{node.name}' was built, so that op"
                " will draw other numbers each time. Set the seed first."
            )
            warnings.warn_explicit(message, UserWarning, *_users_line())
        self._seed = seed

    @property
    def version(self) -> int:
        """A number that grows with each op added."""
        return len(self.nodes)

    @property
    def graph_def_versions(self) -> messages.VersionDef:
        return messages.VersionDef(producer=GRAPH_DEF_VERSION)

    def container(self, container_name: str) -> contextlib.AbstractContextManager[str]:
        """A container is for sharing state between sessions. Here each session has its own."""
        return contextlib.nullcontext(container_name)

    def switch_to_thread_local(self) -> None:
        """Does nothing, as each thread always has scopes of its own."""

    def as_graph_def(
        self, from_version: int | None = None, add_shapes: bool = False
    ) -> messages.GraphDef:
        """The graph as TensorFlow's message, or only the ops added since `from_version`."""
        return supplied("as_graph_def")(self, from_version or 0, add_shapes)

    def _repr_svg_(self) -> str | None:
        picture: str | None = supplied("picture")(self)
        return picture

    # Building

    def add_op(
        self, op_type: str, inputs: Sequence[Tensor], attrs: Mapping[str, object], name: str | bytes
    ) -> Operation:
        """Add a node under the current scopes. A name that ends in "/" is taken as it is."""
        name = name.decode() if isinstance(name, bytes) else name
        name = name[:-1] if name.endswith("/") else self.unique_name(name)
        context = self.context
        for x in inputs:
            if x.graph is not self:
                raise ValueError(f"{x!r} must be from the same graph as op '{name}'")
        inputs = [x if x.op.region is None else x.op.region.reach(x) for x in inputs]
        types = [x.type for x in inputs]
        try:
            attrs = with_decomposition(op_type, types, attrs)
            outputs = SCHEMAS[op_type].infer(types, attrs)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{error}\n  in {describe_op(name, op_type, types)}") from None
        refs = tuple([x.address for x in inputs])
        node = Node(op_type, name, refs, attrs, outputs, context.controls, "", _users_line())
        op = self.append(node)
        if any(context.devices):
            place(op, context.devices)
        if context.colocated:
            op.colocated = context.colocated
        if op_type in context.gradient_overrides:
            self.add_to_collection(GRADIENT_OVERRIDES + context.gradient_overrides[op_type], name)
        return op

    def create_op(
        self,
        op_type: str,
        inputs: Sequence[Tensor],
        dtypes: Sequence[DTypeLike] | None = None,
        input_types: Sequence[DTypeLike] | None = None,
        name: str | None = None,
        attrs: Mapping[str, messages.AttrValue] | None = None,
        op_def: object = None,
        compute_shapes: bool = True,
        compute_device: bool = True,
    ) -> Operation:
        """Add one of TensorFlow's ops, as `import_graph_def` would add its node."""
        create: Callable[..., Operation] = supplied("create_op")
        with self.as_default(), contextlib.nullcontext() if compute_device else self.device(None):
            return create(op_type, inputs, dtypes, input_types, name or op_type, attrs or {})

    def append(self, node: Node) -> Operation:
        """Add a finished node as it is, whatever scopes are open."""
        self._require_unfinalized()
        if not NODE_NAME.fullmatch(node.name):
            raise ValueError(f"'{node.name}' is not a valid node name")
        with self._lock:
            if node.name in self._by_name:
                raise ValueError(f"Duplicate node name in graph: '{node.name}'")
            op = self._by_name[node.name] = Operation(self, len(self.nodes), node)
            for inner in Program([node]).walk() if SCHEMAS[op.type].effects else [node]:
                self._name_counts.setdefault(inner.name.lower(), 1)
            self.nodes.append(node)
            self.operations.append(op)
        return op

    def rename(self, op: Operation, name: str) -> None:
        """For an op that the library has just built, whose name nobody has seen."""
        with self._lock:
            if self._by_name.setdefault(name, op) is not op:
                raise ValueError(f"Duplicate node name in graph: '{name}'")
            del self._by_name[op.name]
            if gradient := self.context.gradient_overrides.get(op.type):
                users = self.get_collection_ref(GRADIENT_OVERRIDES + gradient)
                users[:] = [name if user == op.name else user for user in users]
            self.nodes[op.index] = op.node._replace(name=name)
            op.name = name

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
        """Prefix the names of the ops made in the block. None returns to the top level."""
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
    def control_dependencies(self, control_inputs: Iterable[Dependency] | None) -> Iterator[None]:
        """Ops made in the block run after `control_inputs`. None leaves all enclosing blocks."""
        added = [self._control_op(x).index for x in control_inputs or ()]
        controls = tuple(dict.fromkeys((*self.context.controls, *added)))
        with self.inside(None) if control_inputs is None else self.setting("controls", controls):
            yield

    def _op_of(self, element: Dependency) -> Operation:
        found = self._element(getattr(element, "op", element), True, True)
        return found.op if isinstance(found, Tensor) else found

    def _control_op(self, element: Dependency) -> Operation:
        op = self._op_of(element)
        return op if op.region is None else op.region.reach_op(op)

    @contextlib.contextmanager
    def setting(self, field: str, value: object) -> Iterator[None]:
        """Give a field of this thread's `context` a value within the block."""
        outer = getattr(self.context, field)
        setattr(self.context, field, value)
        try:
            yield
        finally:
            setattr(self.context, field, outer)

    @contextlib.contextmanager
    def inside(self, region: Region | None) -> Iterator[None]:
        """Ops made in the block belong to `region`, and wait for no enclosing block's controls."""
        with self.setting("region", region), self.setting("controls", ()):
            yield

    @contextlib.contextmanager
    def device(self, device_name_or_function: DeviceLike | None) -> Iterator[None]:
        """Record a device for the ops made in the block. None lifts the enclosing blocks."""
        given = device_name_or_function
        with self.setting("devices", () if given is None else (*self.context.devices, given)):
            yield

    def _apply_device_functions(self, op: _Placeable) -> None:
        """Keras 2.2 asks this for the innermost named device, with a stand-in for an op."""
        for name in (x for x in self.context.devices if isinstance(x, str)):
            op._set_device(DeviceSpec.from_string(name))

    @contextlib.contextmanager
    def colocate_with(self, op: Dependency | None, ignore_existing: bool = False) -> Iterator[None]:
        """Put the ops made in the block on the device of `op`, and in its colocation groups."""
        if op is None and not ignore_existing:
            raise ValueError("colocate_with(None) needs ignore_existing=True")
        groups = () if ignore_existing else self.context.colocated
        other = None if op is None else self._op_of(op)
        if other is not None:
            groups = tuple(sorted({*groups, *other.colocation_groups()}))
        devices = () if other is None else (other.device,)
        with self.setting("devices", devices), self.setting("colocated", groups):
            yield

    @contextlib.contextmanager
    def gradient_override_map(self, op_type_map: Mapping[str, str]) -> Iterator[None]:
        """Ops of these types that are made in the block use the gradients of those names."""
        overrides = self.context.gradient_overrides | applicable(op_type_map)
        with self.setting("gradient_overrides", overrides):
            yield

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
        self, obj: object, allow_tensor: bool = True, allow_operation: bool = True
    ) -> Any:
        """The Tensor or Operation that an object or a name stands for, to be fed or fetched."""
        found = self._element(obj, allow_tensor, allow_operation)
        if (found.op if isinstance(found, Tensor) else found).region is not None:
            raise ValueError(
                f"{found!r} is inside a cond or a loop, so it cannot be fed or fetched"
            )
        return found

    def _element(
        self, obj: object, allow_tensor: bool, allow_operation: bool
    ) -> Tensor | Operation:
        if isinstance(obj, (str, bytes)):
            name = obj if isinstance(obj, str) else obj.decode()
            as_tensor = allow_tensor and (":" in name or not allow_operation)
            return self.get_tensor_by_name(name) if as_tensor else self.get_operation_by_name(name)
        element: Tensor | Operation
        if isinstance(obj, Operand) and allow_tensor:
            element = obj.handle
        elif isinstance(obj, Operation) and allow_operation:
            element = obj
        elif stand_in := getattr(obj, "_as_graph_element", None):  # how libraries wrap tensors
            return self._element(stand_in(), allow_tensor, allow_operation)
        else:
            allowed = {"Tensor": allow_tensor, "Operation": allow_operation}
            kinds = " or ".join(kind for kind, allow in allowed.items() if allow)
            raise TypeError(f"Can not convert a {type(obj).__name__} into a {kinds}")
        if element.graph is not self:
            raise ValueError(f"{element!r} is not an element of this graph")
        return element

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Operand | Operation) -> bool:
        """False for what is inside a cond or a loop, or was given to `prevent_fetching`."""
        op = tensor_or_op if isinstance(tensor_or_op, Operation) else tensor_or_op.handle.op
        return op.region is None and op not in self._unfetchable


_global_graph = Graph()


def get_default_graph() -> Graph:
    """The graph that new ops join in this thread."""
    graphs = defaults.stacks.graphs
    return graphs[-1] if graphs else _global_graph


def reset_default_graph() -> None:
    """Start again with an empty global graph."""
    global _global_graph
    if defaults.stacks.graphs:
        raise AssertionError(
            "tf.reset_default_graph() cannot be used inside `with graph.as_default()` or"
            " `with tf.Session()`. Leave the block, or make a new graph."
        )
    _global_graph = Graph()
