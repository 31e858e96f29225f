"""Checkpoint and CheckpointManager: variables saved by their paths among objects, not by name."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from typing import Self, SupportsInt

import numpy as np

from graphflow._src.core import defaults
from graphflow._src.core.scopes import init_scope, name_scope
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand
from graphflow._src.io.filesystem import Path
from graphflow._src.train import checkpoint_state, object_graphs
from graphflow._src.train.checkpoint_reading import NewCheckpointReader
from graphflow._src.train.restoring import Piece, restore
from graphflow._src.train.saver import values_of
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import int64
from graphflow_format.system import atomic
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow.checkpoints import v2


def _session(given: Session | None) -> Session:
    if (session := given or defaults.get_default_session()) is None:
        raise ValueError("A Checkpoint needs a session: pass one, or enter `with tf.Session()`")
    return session


def write_objects(root: object, file_prefix: Path, session: Session) -> str:
    """Write the variables that `root` leads to."""
    prefix, (graph, variables) = os.fsdecode(file_prefix), object_graphs.described(root)
    description = object_graphs.GRAPH_KEY, np.array(graph.SerializeToString(), object)
    folder, values = os.path.dirname(prefix) or ".", values_of(session, variables)
    with translated_errors(prefix):
        os.makedirs(folder, exist_ok=True)
        with atomic.exclusive(folder), contextlib.closing(values):
            v2.write(prefix, itertools.chain([description], values))
    return prefix


def list_as_latest(prefix: str) -> None:
    folder, name = os.path.split(prefix)
    state = checkpoint_state.CheckpointState(name, [name])
    checkpoint_state.write_state(os.path.join(folder, checkpoint_state.STATE_FILE), state)


class LoadStatus:
    """A restore that is still to be run. It also covers variables that are made before then."""

    def __init__(self, root: object, path: Path | None) -> None:
        self._root, self._counter = root, getattr(root, "save_counter", None)
        self._reader = None if path is None else NewCheckpointReader(path)
        self._graph = self._reader and object_graphs.stored_graph(self._reader)

    def _variables(self) -> list[Variable]:
        return list(object_graphs.described(self._root)[1].values())

    def _keys(self) -> dict[Variable, str]:
        if self._reader is None:
            raise AssertionError("No checkpoint specified (save_path=None); nothing is restored.")
        if self._graph is not None:
            return object_graphs.matched(self._root, self._graph)
        return {x: x.op.name for x in self._variables() if self._reader.has_tensor(x.op.name)}

    def assert_existing_objects_matched(self) -> Self:
        """Raise AssertionError if the checkpoint lacks a variable."""
        covered = {*self._keys(), self._counter}
        if left := [x.name for x in self._variables() if x not in covered]:
            raise AssertionError(f"Some variables were not bound to checkpointed values: {left}")
        return self

    def assert_consumed(self) -> Self:
        """Also raise AssertionError if the checkpoint has a value for no variable."""
        self.assert_existing_objects_matched()
        stored = object_graphs.stored_values(self._graph) if self._graph else ()
        if left := sorted({x.checkpoint_key for x in stored} - set(self._keys().values())):
            raise AssertionError(f"Unresolved objects in the checkpoint: {left}")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raise AssertionError if the checkpoint has none of the variables."""
        if not self._keys().keys() - {self._counter}:
            raise AssertionError("Nothing except the root object matched a checkpointed value.")
        return self

    def expect_partial(self) -> Self:
        """The same status: an incomplete restore gives no warning in any case."""
        return self

    def run_restore_ops(self, session: Session | None = None) -> None:
        """Set the variables that the checkpoint has."""
        pieces = [Piece(key, variable) for variable, key in self._keys().items()]
        assert self._reader is not None
        restore(_session(session), self._reader, pieces)

    def initialize_or_restore(self, session: Session | None = None) -> None:
        """Set the variables that the checkpoint has, if there is one, and initialize the others."""
        covered = self._keys() if self._reader else {}
        if covered:
            self.run_restore_ops(session)
        _session(session).run([x.initializer for x in self._variables() if x not in covered])


class Checkpoint:
    """Saves and restores the variables that its attributes lead to, in TensorFlow's format."""

    def __init__(self, **kwargs: object) -> None:
        self._save_counter: Variable | None = None
        for name, value in sorted(kwargs.items()):
            object_graphs.require_trackable(name, value)
            setattr(self, name, value)

    def _checkpoint_children(self) -> dict[str, object]:
        held = {name: x for name, x in vars(self).items() if name != "_save_counter"}
        return held | {"save_counter": getattr(self, "_save_counter", None)}

    @property
    def save_counter(self) -> Variable:
        """How often `save` has been called."""
        if self._save_counter is None:
            with init_scope(), name_scope(""):
                self._save_counter = Variable(0, False, name="save_counter", dtype=int64)
        return self._save_counter

    def _count(self, session: Session) -> int:
        counter = self.save_counter
        (value,) = session.runtime.store.read([counter.op.node])
        counter.load(count := 1 if value is None else int(value) + 1, session)
        return count

    def write(self, file_prefix: Path, session: Session | None = None) -> str:
        """Write a checkpoint with exactly this prefix, and leave the folder's list as it is."""
        return write_objects(self, file_prefix, _session(session))

    def save(self, file_prefix: Path, session: Session | None = None) -> str:
        """Write the next numbered checkpoint, list it as the latest, and give its prefix."""
        prefix = self.write(f"{os.fsdecode(file_prefix)}-{self._count(_session(session))}", session)
        list_as_latest(prefix)
        return prefix

    def restore(self, save_path: Path | None) -> LoadStatus:
        """Nothing changes until the status's `run_restore_ops` or `initialize_or_restore`."""
        self.save_counter  # noqa: B018
        return LoadStatus(self, save_path)


class CheckpointManager:
    """Saves numbered checkpoints in the default session, and deletes the older ones."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Path,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be positive or None, not {max_to_keep}")
        self._checkpoint, self._folder, self._name = (
            checkpoint,
            os.fsdecode(directory),
            checkpoint_name,
        )
        self._limit, self._hours = max_to_keep, keep_checkpoint_every_n_hours
        now, state = time.time(), checkpoint_state.get_checkpoint_state(directory)
        state = state or checkpoint_state.CheckpointState(last_preserved_timestamp=now - 1)
        self.latest_checkpoint = state.model_checkpoint_path or None
        self._preserved = min(state.last_preserved_timestamp, now)
        # Those without a time were not written by a manager, and so are never deleted.
        listed = zip(
            state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps, strict=False
        )
        self._times = {path: min(at, now) for path, at in listed if min(at, now) > self._preserved}

    @property
    def checkpoints(self) -> list[str]:
        """Those that it will delete in turn, oldest first."""
        return list(self._times)

    def save(self, checkpoint_number: SupportsInt | Operand | None = None) -> str:
        """Write a checkpoint, by default numbered by `save_counter`, and give its prefix."""
        session = _session(None)
        count, given = self._checkpoint._count(session), checkpoint_number
        number = (
            count if given is None else session.run(given) if isinstance(given, Operand) else given
        )
        path = self._checkpoint.write(os.path.join(self._folder, f"{self._name}-{int(number)}"))
        self._times.pop(path, None)
        self._times[path], self.latest_checkpoint, expired = time.time(), path, []
        for old in self.checkpoints[: -self._limit] if self._limit else ():
            written = self._times.pop(old)
            if self._hours and written - self._hours * 3600 >= self._preserved:
                self._preserved = written
            else:
                expired.append(old)
        names = [os.path.relpath(x, self._folder or ".") for x in self._times]
        times = list(self._times.values())
        state = checkpoint_state.CheckpointState(names[-1], names, times, self._preserved)
        checkpoint_state.write_state(os.path.join(self._folder, checkpoint_state.STATE_FILE), state)
        for old in expired:  # only once they are off the list
            checkpoint_state.remove_checkpoint(old)
        return path
