"""Any of TensorFlow's files as a Bundle, with a signature and the variables' values."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.interop.tensorflow.importing import ends, locations, saved_models
from graphflow._src.interop.tensorflow.importing.any_meta_graph import import_meta_graph
from graphflow._src.interop.tensorflow.importing.graphs import add_graph
from graphflow._src.interop.tensorflow.importing.protos import damaged, read_graph
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING
from graphflow._src.interop.tensorflow.saved_model.utils import SPARSE_PARTS, tensor_names
from graphflow._src.saving.bundles import collections_in, needed_by, to_bundle
from graphflow._src.saving.signatures import DEFAULT_KEY, NamedSignature, with_signatures
from graphflow._src.train.checkpoint_reading import load_checkpoint
from graphflow._src.train.restoring import restore, whole
from graphflow_format.errors import InvalidArgumentError, NotFoundError, OpError, UnimplementedError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import VARIABLE, Bundle, Node, Program, Ref, Signature
from graphflow_format.ops.traits import PLACEHOLDERS
from graphflow_format.ops.unsupported import describe_unsupported
from graphflow_format.tensorflow import messages

Names = Mapping[str, str]
# A collection that follows the signatures' tensors to their places in a bundle.
_ENDS = "__ends__"


@dataclasses.dataclass(frozen=True)
class Choices:
    """What to take from a file. Whatever is left out is found from the file itself."""

    # Each maps a name of the model's to one of the graph's.
    inputs: Names = dataclasses.field(default_factory=dict)
    outputs: Names = dataclasses.field(default_factory=dict)
    targets: Names = dataclasses.field(default_factory=dict)
    checkpoint: str | None = None
    signature: str | None = None
    tags: tuple[str, ...] = ()
    allow_files: bool = False
    # Without them the model is only looked at, so its ops need not be able to run.
    with_values: bool = True


def _tensor_names(infos: Mapping[str, messages.TensorInfo]) -> Iterator[tuple[str, str]]:
    for key, info in sorted(infos.items()):
        if info.HasField("coo_sparse"):
            yield from zip((f"{key}/{x}" for x in SPARSE_PARTS), tensor_names(info), strict=True)
        else:
            yield key, info.name


class _Stated(NamedTuple):
    """What a file says of how its graph is called."""

    signatures: Sequence[NamedSignature] = ()
    is_tensorflow_2: bool = False


def _fill_tables(
    sess: Session, initializers: Iterable[Operation], feeds: saved_models.Feeds | None = None
) -> None:
    """What a program would do before its first run. The outputs may not need a table that fails."""
    for op in initializers:
        try:
            sess.run(op, feeds)
        except OpError as error:
            warnings.warn(f"The table of {op.name} stays empty: {error.message}", stacklevel=1)


def _open_saved_model(
    sess: Session, metas: list[messages.MetaGraphDef], folder: str, choices: Choices
) -> _Stated:
    if choices.checkpoint:
        raise InvalidArgumentError.because(f"{folder} is a SavedModel, which has its own weights")
    tags = choices.tags or (metas[0].meta_info_def.tags if len(metas) == 1 else [SERVING])
    try:
        meta = saved_models.tagged(metas, tags, folder)
    except RuntimeError as error:
        raise NotFoundError.because(str(error)) from None
    known = saved_models.signatures(meta)
    if choices.signature and choices.signature not in known:
        listed = ", ".join(known) or "none"
        raise NotFoundError.because(f"{folder} has no signature {choices.signature}, but {listed}")
    imported = saved_models.add_to(sess.graph, meta, folder, allow_files=choices.allow_files)
    if choices.with_values:
        saved_models.start(sess, imported, meta, folder)
    if choices.with_values and not saved_models.init_names(meta):  # as in a Hub module
        initializers = sess.graph.get_collection(GraphKeys.TABLE_INITIALIZERS)
        _fill_tables(sess, initializers, saved_models.assets(imported.builder, meta, folder))
    signatures = [
        NamedSignature(key, x.method_name, *(dict(_tensor_names(y)) for y in (x.inputs, x.outputs)))
        for key, x in known.items()
    ]
    return _Stated(signatures, meta.HasField("object_graph_def"))


def _chosen(signatures: Sequence[NamedSignature], choices: Choices) -> tuple[Names, Names]:
    """The inputs and outputs of one signature, or of them all if none is the default."""
    if choices.outputs and not choices.signature:
        return {}, {}
    chosen = [x for x in signatures if x.key == (choices.signature or DEFAULT_KEY)] or signatures
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}
    for signature in chosen:
        prefix = f"{signature.key}/" if len(chosen) > 1 else ""
        inputs |= {prefix + k: x for k, x in signature.inputs.items() if x not in inputs.values()}
        outputs |= {prefix + k: x for k, x in signature.outputs.items()}
    return inputs, outputs


def _open_graph_def(sess: Session, graph_def: messages.GraphDef, choices: Choices) -> None:
    builder = add_graph(graph_def, {}, "", choices.allow_files)
    if choices.checkpoint:
        reader = load_checkpoint(choices.checkpoint)
        by_name = {x.op.name: x for x in sess.graph.variables.values()}
        stored = {name: x for name, x in by_name.items() if reader.has_tensor(name)}
        restore(sess, reader, whole(stored))
    if choices.with_values:
        _fill_tables(sess, builder.file.table_initializers)


def _open_meta_graph(
    sess: Session, source: str | messages.MetaGraphDef, prefix: str | None, choices: Choices
) -> None:
    saver = import_meta_graph(source, allow_files=choices.allow_files)
    if not choices.with_values:
        return
    if saver is not None and (weights := choices.checkpoint or prefix):
        saver.restore(sess, load_checkpoint(weights).prefix)
    _fill_tables(sess, sess.graph.get_collection(GraphKeys.TABLE_INITIALIZERS))


def _open(sess: Session, path: str, choices: Choices) -> _Stated:
    if folder := locations.saved_model_at(path):
        return _open_saved_model(sess, saved_models.read_meta_graphs(folder), folder, choices)
    checkpoint = None if path.endswith((".pb", ".pbtxt")) else locations.checkpoint_at(path)
    if checkpoint is None and not os.path.isfile(path):
        raise NotFoundError.because(f"{path} holds neither a SavedModel nor a checkpoint")
    graph = None if checkpoint else read_graph(path)
    if isinstance(graph, messages.SavedModel):  # under another name than its own
        return _open_saved_model(sess, [*graph.meta_graphs], os.path.dirname(path) or ".", choices)
    if choices.signature not in (None, DEFAULT_KEY) or choices.tags:
        raise InvalidArgumentError.because(f"{path} is no SavedModel, so has no signature or tags")
    if checkpoint:
        prefix, has_graph, has_values = checkpoint
        if not has_graph:
            raise NotFoundError.because(
                f"{prefix}.meta does not exist, so the checkpoint has no graph to load."
                " `graphtool inspect` lists its variables."
            )
        _open_meta_graph(sess, f"{prefix}.meta", prefix if has_values else None, choices)
    elif isinstance(graph, messages.MetaGraphDef):
        _open_meta_graph(sess, graph, None, choices)
    else:
        _open_graph_def(sess, graph, choices)
    return _Stated()


@contextlib.contextmanager
def _finding(name: str, path: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError):
        raise NotFoundError.because(f"{path} has no {name} that can be fed or run") from None


def _tensors(graph: Graph, names: Names, path: str) -> dict[str, Tensor]:
    found = {}
    for key, name in names.items():
        with _finding(name, path):
            found[key] = graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
    return found


def _operations(graph: Graph, names: Names, path: str) -> dict[str, Operation]:
    found = {}
    for key, name in names.items():
        with _finding(name, path):
            found[key] = graph.get_operation_by_name(name.partition(":")[0])
    return found


def _unsupported(graph: Graph, roots: list[int], cut: Collection[Ref]) -> str:
    needed = sorted(needed_by(graph, roots, cut))
    return describe_unsupported(ends.unavoidable(graph.nodes, needed))


def _found(graph: Graph, given: list[Tensor]) -> tuple[dict[str, Tensor], dict[str, Operation]]:
    """The outputs and the training ops. Those that cannot run are left out, unless all are such."""

    def runs(op: Operation) -> bool:
        cut = {x.address for x in (*given, *ends.find_inputs(graph, [op.index], given))}
        return not _unsupported(graph, [op.index], cut)

    outputs = ends.find_outputs(graph)
    steps = [getattr(x, "op", x) for x in graph.get_collection(GraphKeys.TRAIN_OP)]
    return (
        {ends.short_name(y): y for y in [y for y in outputs if runs(y.op)] or outputs},
        {op.name: op for op in steps if runs(op)},
    )


def _values(sess: Session, kept: set[int], nodes: Sequence[Node]) -> dict[str, Array]:
    local = sess.graph.get_collection(GraphKeys.LOCAL_VARIABLES)
    sess.run([x.initializer for x in local if x.op.index in kept])
    variables = {x.attrs["shared_name"]: x for x in Program(nodes).walk() if x.op == VARIABLE}
    pairs = zip(variables, sess.runtime.store.read([*variables.values()]), strict=True)
    return {name: value for name, value in pairs if value is not None}


def _portable(nodes: Sequence[Node]) -> list[Node]:
    """Without the devices of the machine that wrote them, or a line of the caller's to blame."""
    for node in nodes:
        for program in node.subprograms():
            program.nodes[:] = _portable(program.nodes)  # type: ignore[index]
    return [node._replace(origin=None, device="") for node in nodes]


class _Ends(NamedTuple):
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    targets: Mapping[str, Operation] = {}

    def roots(self) -> list[int]:
        return [op.index for op in (*(y.op for y in self.outputs.values()), *self.targets.values())]

    def cut(self) -> set[Ref]:
        """The inputs that the graph could compute itself."""
        return {x.address for x in self.inputs.values() if x.op.type not in PLACEHOLDERS}


def _main_ends(graph: Graph, path: str, stated: _Stated, choices: Choices) -> _Ends:
    stated_inputs, stated_outputs = _chosen(stated.signatures, choices)
    inputs = _tensors(graph, choices.inputs or stated_inputs, path)
    outputs = _tensors(graph, choices.outputs or stated_outputs, path)
    targets = _operations(graph, choices.targets, path)
    if not outputs:
        outputs, steps = _found(graph, [*inputs.values()])
        targets = targets or steps
    main = _Ends(inputs, outputs, targets)
    for x in ends.find_inputs(graph, main.roots(), [*inputs.values()]):
        inputs[x.name if ends.short_name(x) in inputs else ends.short_name(x)] = x
    return main


def _every_end(graph: Graph) -> _Ends:
    """With the outputs that cannot run, so that a look at the model shows why."""
    outputs = ends.find_outputs(graph)
    inputs = ends.find_inputs(graph, [y.op.index for y in outputs], ())
    return _Ends({x.name: x for x in inputs}, {y.name: y for y in outputs})


def _whole_signatures(graph: Graph, path: str, stated: _Stated) -> dict[str, _Ends]:
    """Tools that prune a graph leave signatures that name what is gone."""
    whole = {}
    for x in stated.signatures:
        with contextlib.suppress(NotFoundError):
            whole[x.key] = _Ends(_tensors(graph, x.inputs, path), _tensors(graph, x.outputs, path))
    return whole


def _bundle(graph: Graph, main: _Ends, others: Mapping[str, _Ends]) -> tuple[Bundle, set[int]]:
    """An input becomes a placeholder, unless one of the ways to call the model computes it."""
    every = [main, *others.values()]
    cut = {ref for x in every for ref in x.cut()}
    for x in every if len(every) > 1 and cut else ():
        behind = needed_by(graph, x.roots(), x.cut())
        used = {ref for index in behind for ref in graph.nodes[index].inputs}
        cut -= (used | {y.address for y in x.outputs.values()}) - x.cut()
    own = {y.address for x in every for y in (*x.inputs.values(), *x.outputs.values())} - cut
    signature = Signature(
        {name: x.address for name, x in main.inputs.items()},
        {name: y.address for name, y in main.outputs.items()},
        {name: op.index for name, op in main.targets.items()},
    )
    kept = needed_by(graph, [*(index for index, _ in own), *signature.targets.values()], cut)
    collections = collections_in(graph) | {
        _ENDS: [y for x in others.values() for y in (*x.inputs.values(), *x.outputs.values())]
    }
    return to_bundle(graph, kept, signature, cut, collections), kept


def _with_others(bundle: Bundle, stated: _Stated, others: Mapping[str, _Ends]) -> Bundle:
    collections = dict(bundle.collections)
    refs = (item.value for item in collections.pop(_ENDS, ()))
    names = (f"{bundle.nodes[index].name}:{output}" for index, output in refs)
    signatures = [
        x._replace(
            inputs={key: next(names) for key in x.inputs},
            outputs={key: next(names) for key in x.outputs},
        )
        for x in stated.signatures
        if x.key in others
    ]
    bundle = dataclasses.replace(bundle, collections=collections)
    return with_signatures(bundle, signatures) if signatures else bundle


def read_model(
    path: str,
    choices: Choices,
    every_signature: bool = False,
    build: Callable[[Session], NamedSignature] | None = None,
) -> Bundle:
    """A variable that the files give no value has none in the bundle.

    For a file that is not TensorFlow's, `build` makes its graph and sets its variables.
    """
    with Graph().as_default() as graph, Session(backend="numpy", device="cpu") as sess:
        try:
            stated = _Stated([build(sess)]) if build else _open(sess, path, choices)
        except ValueError as error:
            raise damaged(path, error) from None
        main = _main_ends(graph, path, stated, choices)
        is_checked = choices.with_values and stated.is_tensorflow_2
        if is_checked and (listed := _unsupported(graph, main.roots(), main.cut())):
            raise UnimplementedError.because(
                f"{path} is a TensorFlow 2 SavedModel, and its signature has ops that"
                f" graphflow cannot import:{listed}"
            )
        others = _whole_signatures(graph, path, stated) if every_signature else {}
        if not (choices.with_values or stated.signatures or choices.outputs):
            others[""] = _every_end(graph)
        bundle, kept = _bundle(graph, main, others)
        bundle = _with_others(bundle, stated, others)
        values = _values(sess, kept, bundle.nodes) if choices.with_values else {}
        return dataclasses.replace(bundle, nodes=_portable(bundle.nodes), values=values)
