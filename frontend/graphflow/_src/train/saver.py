"""Saver: writes a session's variables to a checkpoint, and reads them back."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import SupportsInt

import numpy as np

from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.session import Session
from graphflow._src.core.supplied import supplied
from graphflow._src.core.tensor import Operand
from graphflow._src.io.filesystem import Path
from graphflow._src.saving import meta
from graphflow._src.saving.exported import ExportedGraph
from graphflow._src.saving.meta import SaverDef
from graphflow._src.train import checkpoint_state, mirrors
from graphflow._src.train.checkpoint_reading import (
    NewCheckpointReader,
    by_stored_key,
    why_no_checkpoint,
)
from graphflow._src.train.checkpoint_state import STATE_FILE, get_checkpoint_mtimes
from graphflow._src.train.event_files import write_message
from graphflow._src.train.restoring import Piece, restore, whole
from graphflow._src.train.saved_keys import Saved, by_key, whole_tensors
from graphflow._src.variables.variable import Variable
from graphflow_backends.blame import blame
from graphflow_format.errors import FailedPreconditionError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Bundle
from graphflow_format.system import atomic
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.checkpoints import files, v1, v2
from graphflow_format.tensorflow.checkpoints.reader import Reader

_WRITERS = {SaverDef.V1: v1.write, SaverDef.V2: v2.write}
# The collection of the Savers that were built in a graph. Only collections named by text are saved.
BUILT_SAVERS = ("savers",)


def values_of(sess: Session, variables: Mapping[str, Variable]) -> Generator[tuple[str, Array]]:
    """The values at one moment, each to be dropped before the next. Other threads wait."""
    store = sess.runtime.store
    with store.locked():
        cells = {key: store.cell(variable.op.node) for key, variable in variables.items()}
        for key, cell in cells.items():
            if cell.owner is None or cell.shape is None:
                unset = [variables[key].op for key, x in cells.items() if x.shape is None]
                names = ", ".join(op.name for op in unset)
                message = f"Attempting to save uninitialized values: {names}"
                raise blame(FailedPreconditionError, unset[0].node, message)
            yield key, cell.value if cell.owner is store.host else cell.owner.to_host(cell.value)


class Saver:
    """Writes a session's variables to checkpoints, and reads them back.

    It adds no ops to the graph. A session is one process and a restore takes one tensor at a
    time, so `sharded`, `restore_sequentially` and `filename` have nothing left to choose.
    """

    def __init__(
        self,
        var_list: Saved | None = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: SaverDef | None = None,
        builder: None = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = SaverDef.V2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if builder is not None:
            raise NotImplementedError("A Saver has no ops, so it cannot take a builder of them")
        if defer_build and var_list:
            raise ValueError("If `var_list` is provided then build cannot be deferred")
        if write_version not in _WRITERS:
            raise ValueError(f"write_version must be SaverDef.V1 or V2, not {write_version!r}")
        self.saver_def = saver_def or SaverDef(
            max_to_keep or 0, sharded, keep_checkpoint_every_n_hours, write_version, reshape
        )
        self._var_list: Saved | None = (
            var_list if saver_def is None else saver_def.variables or var_list
        )
        self._name = name
        self._allow_empty = allow_empty
        self._pad_step_number = pad_step_number
        self._save_relative_paths = save_relative_paths
        self._last_checkpoints: list[tuple[str, float]] = []
        self._next_kept_time = time.time() + self.saver_def.keep_checkpoint_every_n_hours * 3600
        self._meta = meta.Encoder()
        self._variables: dict[str, Variable] | None = None
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Settle which variables are saved."""
        if self._variables is not None:
            return
        if self._var_list is None:
            keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.SAVEABLE_OBJECTS
            self._var_list = [x for key in keys for x in get_default_graph().get_collection(key)]
        variables = by_key(self._var_list)
        if not variables and not self._allow_empty:
            raise ValueError("No variables to save")
        self._variables = variables
        graph = next((x.graph for x in variables.values()), get_default_graph())
        self._name = graph.unique_name(self._name or "save")
        graph.get_collection_ref(BUILT_SAVERS).append(self)

    def _variables_in(self, sess: object) -> dict[str, Variable]:
        if self._variables is None:
            raise RuntimeError("`build()` should be called first if defer_build=True")
        if not isinstance(sess, Session):
            raise TypeError(f"'sess' must be a Session, not {sess!r}")
        if sess.runtime.closed:
            raise RuntimeError("Attempted to use a closed Session.")
        for variable in self._variables.values():
            if variable.graph is not sess.graph:
                raise ValueError(f"{variable!r} is not an element of the session's graph")
        return self._variables

    def save(
        self,
        sess: Session,
        save_path: Path,
        global_step: SupportsInt | Operand | str | None = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Write a checkpoint, and give its prefix, or None if there is no variable to save.

        The prefix is `save_path`, with "-" and the step after it if `global_step` is given.
        """
        variables = self._variables_in(sess)
        prefix, listing = os.fsdecode(save_path), latest_filename or STATE_FILE
        if os.path.dirname(listing):
            raise ValueError("'latest_filename' must not contain path components")
        if global_step is not None:
            step = int(
                sess.run(global_step) if isinstance(global_step, (Operand, str)) else global_step
            )
            prefix += f"-{step:08}" if self._pad_step_number else f"-{step}"
        elif os.path.basename(prefix) == listing and not self.saver_def.sharded:
            raise ValueError(
                f"'latest_filename' collides with 'save_path': '{listing}', '{prefix}'"
            )
        if not variables:
            if write_meta_graph:
                with translated_errors(prefix):
                    meta.write(f"{prefix}.{meta_graph_suffix}", meta.export(sess.graph, None))
            return None
        mirrors.copy(sess, variables.values(), mirrors.TO_MIRROR)
        folder = os.path.dirname(prefix) or "."
        if os.path.isfile(folder):
            raise ValueError(f"Parent directory of {prefix} doesn't exist, can't save.")
        with translated_errors(prefix):
            os.makedirs(folder, exist_ok=True)
            with atomic.exclusive(folder):
                self._write(
                    sess, variables, prefix, meta_graph_suffix if write_meta_graph else None
                )
                if write_state:
                    self._record(prefix, listing, meta_graph_suffix)
        return prefix

    def _write(
        self, sess: Session, variables: dict[str, Variable], prefix: str, meta_suffix: str | None
    ) -> None:
        with contextlib.ExitStack() as stack:
            if meta_suffix is not None:
                graph = self._meta.encode(sess.graph, self.as_saver_def())
                stack.enter_context(meta.committed_after(f"{prefix}.{meta_suffix}", graph))
            values = stack.enter_context(contextlib.closing(values_of(sess, variables)))
            _WRITERS[self.saver_def.version](prefix, whole_tensors(values, variables))

    def _record(self, prefix: str, listing: str, meta_graph_suffix: str) -> None:
        """List a new checkpoint, and only then delete the one that it pushes out."""
        folder, limit = os.path.dirname(prefix), self.saver_def.max_to_keep
        real = os.path.realpath(files.index_path(prefix))
        others = [
            x for x in self._last_checkpoints if os.path.realpath(files.index_path(x[0])) != real
        ]
        kept = [*others, (prefix, time.time())] if limit else self._last_checkpoints
        expired = kept.pop(0) if 0 < limit < len(kept) else None
        paths = [path for path, _ in kept] if limit else []
        state = checkpoint_state.generate_checkpoint_state_proto(folder, prefix, paths)
        if self._save_relative_paths:
            paths = [os.path.relpath(path, folder or ".") for path in paths or [prefix]]
            state = checkpoint_state.CheckpointState(paths[-1], paths)
        checkpoint_state.write_state(os.path.join(folder, listing), state)
        self._last_checkpoints = kept
        if expired and expired[1] > self._next_kept_time:
            self._next_kept_time += self.saver_def.keep_checkpoint_every_n_hours * 3600
        elif expired:
            checkpoint_state.remove_checkpoint(
                expired[0], self.saver_def.version, meta_graph_suffix
            )

    def restore(self, sess: Session, save_path: Path | None) -> None:
        """Set every variable from a checkpoint, or else none."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        variables = self._variables_in(sess)
        if not variables:
            return
        prefix = os.fsdecode(save_path)
        if problem := why_no_checkpoint(prefix):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {problem}")
        reader = NewCheckpointReader(prefix)
        restore(sess, reader, self._pieces(reader, variables))
        mirrors.copy(sess, variables.values(), mirrors.FROM_MIRROR)

    def _pieces(self, reader: Reader, variables: Mapping[str, Variable]) -> list[Piece]:
        return whole(by_stored_key(reader, variables), self.saver_def.reshape)

    @property
    def last_checkpoints(self) -> list[str]:
        """The checkpoints that this Saver will delete in turn, oldest first."""
        return [path for path, _ in self._last_checkpoints]

    def set_last_checkpoints(self, last_checkpoints: Iterable[str]) -> None:
        """As their age is not known, `keep_checkpoint_every_n_hours` keeps them all."""
        self._last_checkpoints = [(path, np.inf) for path in last_checkpoints]

    def set_last_checkpoints_with_time(
        self, last_checkpoints_with_time: Iterable[tuple[str, float]]
    ) -> None:
        self._last_checkpoints = list(last_checkpoints_with_time)

    def recover_last_checkpoints(self, checkpoint_paths: Iterable[str]) -> None:
        """Take over an earlier run's checkpoints, so that `max_to_keep` counts them."""
        self._last_checkpoints = [
            (path, written)
            for path in checkpoint_paths
            for written in get_checkpoint_mtimes([path])
        ]

    def as_saver_def(self) -> SaverDef:
        return self.saver_def.of(self._name or "", self._variables or {})

    def export_meta_graph(
        self,
        filename: Path | None = None,
        collection_list: Sequence[str] | None = None,
        as_text: bool = False,
        export_scope: str | None = None,
        clear_devices: bool = False,
        clear_extraneous_savers: bool = False,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> Bundle | messages.MetaGraphDef:
        """The default graph with this Saver, also written to `filename` if that is given."""
        return export_meta_graph(
            filename,
            saver_def=self.as_saver_def(),
            collection_list=collection_list,
            as_text=as_text,
            export_scope=export_scope,
            clear_devices=clear_devices,
        )


def export_meta_graph(
    filename: Path | None = None,
    meta_info_def: messages.MetaGraphDef.MetaInfoDef | None = None,
    graph_def: messages.GraphDef | None = None,
    saver_def: SaverDef | None = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
) -> Bundle | messages.MetaGraphDef:
    """A graph and its collections, without values, as `import_meta_graph` takes them.

    An argument that has a meaning only for TensorFlow's MetaGraphDef asks for one of those.
    """
    graph = graph or get_default_graph()
    if meta_info_def is not None or graph_def is not None or as_text:
        if export_scope:
            raise NotImplementedError("A MetaGraphDef cannot be written with an export_scope")
        variables = saver_def.variables if saver_def else {}
        message = supplied("as_meta_graph")(graph, variables, (), clear_devices)
        if graph_def is not None:  # which has no ops of this Saver
            message.graph_def.CopyFrom(graph_def)
            message.ClearField("saver_def")
        if meta_info_def is not None:
            message.meta_info_def.MergeFrom(meta_info_def)
        if collection_list is not None:
            for key in set(message.collection_def) - set(collection_list):
                del message.collection_def[key]
        if filename:
            folder, name = os.path.split(os.fsdecode(filename))
            write_message(message, folder or ".", name, as_text)
        return message
    bundle = meta.export(graph, saver_def, collection_list, export_scope, clear_devices)
    if filename:
        meta.write(os.fsdecode(filename), bundle)
    return ExportedGraph(**vars(bundle))
