"""The `checkpoint` file, which lists the checkpoints of a folder, and finding them by it."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graphflow._src.io.filesystem import Path
from graphflow_format.system import atomic
from graphflow_format.tensorflow.checkpoints import files

STATE_FILE = "checkpoint"
_FIELD = re.compile(rb"""\s*(?:\#.*|(\w+)\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[-+.\w]+))""")
_ESCAPE = re.compile(rb"""(?:\\(?:[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2}|[abfnrtv\\'"]))""")


def _quoted(path: str) -> str:
    escapes = {**{code: f"\\{code:03o}" for code in range(32)}, ord('"'): '\\"', ord("\\"): "\\\\"}
    return f'"{path.translate(escapes)}"'


def _unquoted(literal: bytes) -> str:
    def character(escape: re.Match[bytes]) -> bytes:
        return bytes(ast.literal_eval(f'b"{escape[0].decode()}"'))

    return os.fsdecode(_ESCAPE.sub(character, literal[1:-1]))


@dataclass
class CheckpointState:
    """A folder's list of checkpoints. Its text is that of TensorFlow's protobuf message."""

    model_checkpoint_path: str = ""
    all_model_checkpoint_paths: list[str] = field(default_factory=list)
    all_model_checkpoint_timestamps: list[float] = field(default_factory=list)
    last_preserved_timestamp: float = 0.0

    def __str__(self) -> str:
        return "".join(
            f"{name}: {_quoted(x) if isinstance(x, str) else float(x)}\n"
            for name, value in vars(self).items()
            if value
            for x in (value if isinstance(value, list) else [value])
        )


def _parse(text: bytes) -> CheckpointState:
    state = CheckpointState()
    text = text.removeprefix(b"\xef\xbb\xbf")
    if rest := _FIELD.sub(b"", text).strip():
        raise ValueError(f"it has {rest[:40]!r} where a `name: value` line should be")
    for key, literal in _FIELD.findall(text):
        name = key.decode()
        if name in vars(state):
            value = float(literal) if "timestamp" in name else _unquoted(literal)
            before = getattr(state, name)
            setattr(state, name, [*before, value] if isinstance(before, list) else value)
    if not state.model_checkpoint_path:
        raise ValueError("it has no model_checkpoint_path")
    return state


def checkpoint_exists(checkpoint_prefix: Path) -> bool:
    """Whether there is a checkpoint of either format with this prefix."""
    return files.main_path(os.fsdecode(checkpoint_prefix)) is not None


def get_checkpoint_mtimes(checkpoint_prefixes: Iterable[Path]) -> list[float]:
    """When each checkpoint was written. Those that do not exist are left out."""
    paths = (files.main_path(os.fsdecode(prefix)) for prefix in checkpoint_prefixes)
    return [os.path.getmtime(path) for path in paths if path]


def remove_checkpoint(
    checkpoint_prefix: Path, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Delete the files of a checkpoint, its `.meta` file included."""
    prefix = os.fsdecode(checkpoint_prefix)
    with files.reporting(prefix):
        if checkpoint_format_version == 2:
            # The index goes first, so that half a checkpoint is never taken for a whole one.
            paths = [files.index_path(prefix), *files.data_paths(prefix)]
        else:
            paths = files.v1_paths(prefix)
        files.remove(*paths, f"{prefix}.{meta_graph_suffix}")


def _located(folder: str, listed: str) -> str:
    """Where a listed checkpoint is. If its folder was moved, that is beside the list."""
    path = os.path.join(folder, listed)
    beside = os.path.join(folder, re.split(r"[/\\]", listed)[-1])
    moved = path != beside and not checkpoint_exists(path) and checkpoint_exists(beside)
    return beside if moved else path


def get_checkpoint_state(
    checkpoint_dir: Path, latest_filename: str | None = None
) -> CheckpointState | None:
    """A folder's list of checkpoints, or None if it has none.

    A damaged list is an error, so that training does not silently start over.
    """
    folder = os.fsdecode(checkpoint_dir)
    path = os.path.join(folder, latest_filename or STATE_FILE)
    if not os.path.isfile(path):
        return None
    with files.reporting(path), open(path, "rb") as file:
        state = _parse(file.read())
    state.model_checkpoint_path = _located(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths = [
        _located(folder, listed) for listed in state.all_model_checkpoint_paths
    ]
    return state


def latest_checkpoint(checkpoint_dir: Path, latest_filename: str | None = None) -> str | None:
    """The prefix of the newest checkpoint that a folder lists, or None if it does not exist."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    found = state and checkpoint_exists(state.model_checkpoint_path)
    return state.model_checkpoint_path if state and found else None


def generate_checkpoint_state_proto(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Path] | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> CheckpointState:
    """A list of checkpoints. If `save_dir` is relative, relative paths become relative to it."""
    folder, latest = os.fsdecode(save_dir), os.fsdecode(model_checkpoint_path)
    paths = [os.fsdecode(path) for path in all_model_checkpoint_paths or ()]
    if latest not in paths[-1:]:
        paths.append(latest)
    times = list(all_model_checkpoint_timestamps or ())
    if times and len(times) != len(paths):
        raise ValueError(f"There are {len(times)} timestamps for {len(paths)} checkpoints")
    if not os.path.isabs(folder):
        paths = [x if os.path.isabs(x) else os.path.relpath(x, folder or ".") for x in paths]
    return CheckpointState(paths[-1], paths, times, last_preserved_timestamp or 0.0)


def update_checkpoint_state(
    save_dir: Path,
    model_checkpoint_path: Path,
    all_model_checkpoint_paths: Sequence[Path] | None = None,
    latest_filename: str | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """Rewrite a folder's list of checkpoints, with `model_checkpoint_path` as the newest."""
    state = generate_checkpoint_state_proto(
        save_dir,
        model_checkpoint_path,
        all_model_checkpoint_paths,
        all_model_checkpoint_timestamps,
        last_preserved_timestamp,
    )
    path = os.path.join(os.fsdecode(save_dir), latest_filename or STATE_FILE)
    if os.path.abspath(path) == os.path.abspath(os.fsdecode(model_checkpoint_path)):
        raise RuntimeError(f"The checkpoint {path} has the name of the list of checkpoints")
    write_state(path, state)


def write_state(path: str, state: CheckpointState) -> None:
    with files.reporting(path), atomic.replacing(path) as file:
        file.write(os.fsencode(str(state)))
