"""`.meta` files: a whole graph and its Saver as a `.gf` file with no values."""

from __future__ import annotations

import contextlib
import dataclasses
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops.queues import QueueBase
from graphflow._src.queue_runners.queue_runner import QueueRunner
from graphflow._src.saving import bundles
from graphflow._src.variables.variable import Variable
from graphflow_backends.host.table import without_file_access
from graphflow_format import codec
from graphflow_format.errors import OpError
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Bundle, Program, Ref, Signature
from graphflow_format.system import atomic

# The Saver is kept in two collections: its settings, and each key followed by its variable.
_SETTINGS, _VARIABLES = "__saver_settings", "__saver_variables"
# Each queue runner has a collection whose name starts so. So has each member of the collection of
# Savers: its settings, and then its keys and variables.
_RUNNER, _SAVER = "__queue_runner_", "__saver_member_"
_UNBOUND = "$unbound_inputs_"

Chunks = Sequence[bytes | memoryview]


@dataclasses.dataclass(frozen=True)
class SaverDef:
    """What a Saver saves, and how."""

    V1: ClassVar[int] = 1
    V2: ClassVar[int] = 2

    max_to_keep: int = 5
    sharded: bool = False
    keep_checkpoint_every_n_hours: float = 10000.0
    version: int = V2
    reshape: bool = False
    name: str = "save"
    variables: Mapping[str, Variable] = dataclasses.field(default_factory=dict)

    # TensorFlow's names for a Saver's ops, which programs hand to `freeze_graph`. A Saver has none.
    filename_tensor_name = property(lambda self: f"{self.name}/Const:0")
    save_tensor_name = property(lambda self: f"{self.name}/control_dependency:0")
    restore_op_name = property(lambda self: f"{self.name}/restore_all")

    def of(self, name: str, variables: Mapping[str, Variable]) -> SaverDef:
        return dataclasses.replace(self, name=name, variables=variables)


_SETTING_TYPES = {
    "max_to_keep": int,
    "sharded": bool,
    "keep_checkpoint_every_n_hours": float,
    "version": int,
    "reshape": bool,
    "name": str,
}


@runtime_checkable
class _Saver(Protocol):
    def as_saver_def(self) -> SaverDef: ...


def _saver_members(saver: SaverDef, prefix: str) -> tuple[list[object], list[object]]:
    """A Saver's settings, and its keys and variables, for a file of the nodes under `prefix`."""
    inside = {
        key: x
        for key, x in saver.variables.items()
        if x.op.region is None and x.op.name.startswith(prefix)
    }
    saver = saver.of(saver.name.removeprefix(prefix), inside)
    settings = [kind(getattr(saver, name)) for name, kind in _SETTING_TYPES.items()]
    return settings, [x for pair in inside.items() for x in pair]


def _saver_def(settings: Sequence[Any], pairs: Sequence[Any], prefix: str) -> SaverDef:
    saver = SaverDef(**dict(zip(_SETTING_TYPES, settings, strict=True)))
    return saver.of(prefix + saver.name, dict(zip(pairs[::2], pairs[1::2], strict=True)))


def _runner_members(runner: QueueRunner) -> tuple[str, list[Tensor | Operation]]:
    errors = " ".join(kind.__name__ for kind in runner.queue_closed_exception_types)
    return errors, [runner.queue.queue_ref, runner.close_op, runner.cancel_op, *runner.enqueue_ops]


def queue_runner(
    error_names: str,
    handle: Tensor,
    close: Operation,
    cancel: Operation,
    *enqueues: Operation | Tensor,
) -> QueueRunner:
    """A QueueRunner from the members of its saved collection."""
    attrs = handle.op.node.attrs
    queue = QueueBase(attrs.get("component_types", ()), attrs.get("shapes"), None, handle)
    kinds = tuple(x for x in OpError.__subclasses__() if x.__name__ in error_names.split())
    return QueueRunner(queue, enqueues, close, cancel, kinds)


def _why_lost(member: object) -> str | None:
    """Why a member of a collection cannot be saved, or None if it can."""
    if isinstance(member, (Tensor, Variable, Operation)):
        return None if member.graph.is_fetchable(member) else "it is inside a cond or a loop"
    return "a file cannot hold that type" if bundles.plain(member) is None else None


def _collections(
    graph: Graph, saver: SaverDef | None, keys: Sequence[str] | None, prefix: str
) -> dict[str, list[object]]:
    found = {
        key: x for key, x in bundles.collections_in(graph).items() if keys is None or key in keys
    }
    for key in found.keys() - {GraphKeys.QUEUE_RUNNERS, GraphKeys.SAVERS}:
        for member in found[key]:
            if reason := _why_lost(member):
                bundles.warn_of_lost(key, member, reason)
    for index, runner in enumerate(found.get(GraphKeys.QUEUE_RUNNERS, ())):
        errors, ops = _runner_members(runner) if isinstance(runner, QueueRunner) else ("", [])
        if ops and all(x.name.startswith(prefix) for x in ops):
            found[f"{_RUNNER}{index:05}"] = [errors, *ops]
    for index, member in enumerate(found.get(GraphKeys.SAVERS, ())):
        if isinstance(member, _Saver):
            settings, pairs = _saver_members(member.as_saver_def(), prefix)
            found[f"{_SAVER}{index:05}"] = [*settings, *pairs] if pairs or not prefix else []
        elif reason := _why_lost(member):
            bundles.warn_of_lost(GraphKeys.SAVERS, member, reason)
    if saver is not None:
        found[_SETTINGS], found[_VARIABLES] = _saver_members(saver, prefix)
    return found


def export(
    graph: Graph,
    saver: SaverDef | None,
    collection_keys: Sequence[str] | None = None,
    scope: str | None = None,
    clear_devices: bool = False,
) -> Bundle:
    """With `scope`, its nodes alone, named without it. What they read from outside is fed."""
    prefix = f"{scope.removesuffix('/')}/" if scope else ""
    kept = {op.index for op in graph.operations if op.region is None and op.name.startswith(prefix)}
    cut = {ref for index in kept for ref in graph.nodes[index].inputs if ref[0] not in kept}
    collections = _collections(graph, saver, collection_keys, prefix)
    bundle = bundles.to_bundle(graph, kept, Signature(), cut, collections)
    if not (prefix or clear_devices):
        return bundle
    names = {node.name: node.name.removeprefix(prefix) for node in Program(bundle.nodes).walk()}
    return bundles.renamed(bundle, names, clear_devices)


class Encoder:
    """Keeps the bytes of a `.meta` file for as long as its graph stays the same."""

    def __init__(self) -> None:
        self._contents: list[object] = []
        self._chunks: Chunks = []

    def encode(self, graph: Graph, saver: SaverDef) -> Chunks:
        collections = bundles.collections_in(graph)
        contents = [*graph.nodes, *(x for key, xs in collections.items() for x in (key, *xs))]
        same = all(map(operator.is_, contents, self._contents))
        if not same or len(contents) != len(self._contents):
            self._chunks, self._contents = codec.encode(export(graph, saver)), contents
        return self._chunks


@contextlib.contextmanager
def committed_after(path: str, chunks: Chunks) -> Iterator[None]:
    """Write a file before the block, so that a full disk fails early, and rename it after."""
    with atomic.replacing(path) as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
        yield


def write(path: str, bundle: Bundle) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    codec.write(path, bundle)


def is_tensorflows(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(len(codec.MAGIC))
    # A MetaGraphDef starts with its first or second field, in binary or as text.
    return start.startswith((b"\x0a", b"\x12", b"meta_inf", b"graph_de", b"version "))


def _replacements(
    graph: Graph, bundle: Bundle, input_map: Mapping[str, TensorLike]
) -> dict[Ref, Ref]:
    outputs = {
        f"{node.name}:{output}": (index, output)
        for index, node in enumerate(bundle.nodes)
        for output in range(len(node.types))
    }
    replaced = {}
    for key, given in input_map.items():
        ref = outputs.get(key.removeprefix(_UNBOUND) + ("" if ":" in key else ":0"))
        if ref is None:
            raise ValueError(f"input_map names {key!r}, which is no tensor of the imported graph")
        wanted = Program(bundle.nodes).type_of(ref)
        tensor = graph.as_graph_element(
            given if isinstance(given, Operand) else convert_to_tensor(given)
        )
        if tensor.dtype is not wanted.dtype or not shapes.compatible(
            tensor.type.shape, wanted.shape
        ):
            raise ValueError(f"input_map gives {tensor!r} for {key!r}, which is {wanted}")
        replaced[ref] = tensor.address
    return replaced


def _free_names(graph: Graph, bundle: Bundle, prefix: str) -> dict[str, str]:
    """Each node's name under `prefix`, with a suffix if the graph has such a node."""
    taken = {node.name for node in Program(graph.nodes).walk()}
    names = {node.name: prefix + node.name for node in Program(bundle.nodes).walk()}
    reserved = taken | set(names.values())
    with graph.name_scope(""):
        for old, wanted in names.items():
            while wanted in taken and names[old] in reserved:
                names[old] = graph.unique_name(wanted)
    return names


def _namesake(graph: Graph, name: str, imported: Operation) -> Operation:
    """The op that had a name before the import, if it is of the same kind."""
    with contextlib.suppress(KeyError):
        first = graph.get_operation_by_name(name)
        alike = (first.type, len(first.outputs)) == (imported.type, len(imported.outputs))
        if alike and first.region is None:
            return first
    return imported


def import_prefix(graph: Graph, scope: str | None) -> str:
    outer = graph.unique_name(scope.removesuffix("/")) if scope else graph.get_name_scope()
    return outer and f"{outer}/"


def default_saver(graph: Graph, prefix: str) -> SaverDef:
    """For a file that has none: a Saver of the global variables that it has brought."""
    variables = graph.get_collection(GraphKeys.GLOBAL_VARIABLES)
    keys = {x.op.name.removeprefix(prefix): x for x in variables if x.name.startswith(prefix)}
    with graph.name_scope(prefix):
        return SaverDef(name=graph.unique_name("save", mark_as_used=False), variables=keys)


def add_to(
    graph: Graph,
    bundle: Bundle,
    scope: str,
    input_map: Mapping[str, TensorLike],
    clear_devices: bool,
    allow_files: bool,
) -> tuple[SaverDef, list[SaverDef]]:
    """Import a graph. Gives its Saver, and the members of its collection of Savers."""
    replaced = _replacements(graph, bundle, input_map)
    prefix = import_prefix(graph, scope)
    names = [prefix + node.name for node in bundle.nodes]
    bundle = bundles.renamed(bundle, _free_names(graph, bundle, prefix), clear_devices)
    if not allow_files:
        bundle = dataclasses.replace(bundle, nodes=without_file_access(bundle.nodes))
    first = graph.version
    ops = bundles.append(graph, bundle, replaced)

    # A collection names its members, as in TensorFlow, so it agrees with get_tensor_by_name.
    named = [_namesake(graph, name, op) for name, op in zip(names, ops, strict=True)]
    for key, members in bundles.collections_of(bundle, named).items():
        if key.startswith(_RUNNER):
            if members[1].op.index >= first:  # or else its queue has a runner already
                graph.add_to_collection(GraphKeys.QUEUE_RUNNERS, queue_runner(*members))
        elif key not in (_SETTINGS, _VARIABLES) and not key.startswith(_SAVER):
            held = graph.get_collection_ref(key)
            present = {x for x in held if isinstance(x, (Operand, Operation))}
            held.extend(x for x in members if x not in present)
    if not allow_files:
        bundles.guard_assets(graph, first)

    own, count = bundles.collections_of(bundle, ops), len(_SETTING_TYPES)
    collected = [
        _saver_def(members[:count], members[count:], prefix)
        for key, members in sorted(own.items())
        if key.startswith(_SAVER) and members
    ]
    if _SETTINGS in own:
        return _saver_def(own[_SETTINGS], own.get(_VARIABLES, []), prefix), collected
    return default_saver(graph, prefix), collected
