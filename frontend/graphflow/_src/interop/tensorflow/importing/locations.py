"""What a path stands for: a SavedModel, a checkpoint, or one file with a graph."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from graphflow._src.interop.tensorflow.saved_model import constants
from graphflow._src.train.checkpoint_state import latest_checkpoint
from graphflow_format.tensorflow.checkpoints import files, table

FILE_NAMES = constants.SAVED_MODEL_FILENAME_PB, constants.SAVED_MODEL_FILENAME_PBTXT
_PART_OF_CHECKPOINT = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")


class Checkpoint(NamedTuple):
    prefix: str
    has_graph: bool
    has_values: bool


def main_file(folder: str) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, x) for x in FILE_NAMES)), None)


def newest_version(folder: str) -> str | None:
    """Among subfolders with numbers for names, the highest that holds a SavedModel."""
    numbers = sorted(filter(str.isdecimal, os.listdir(folder)), key=int, reverse=True)
    return next(filter(main_file, (os.path.join(folder, x) for x in numbers)), None)


def saved_model_at(path: str) -> str | None:
    if os.path.isdir(path):
        return path if main_file(path) else newest_version(path)
    main = main_file(folder := os.path.dirname(path) or ".")
    return folder if main and os.path.isfile(path) and os.path.samefile(main, path) else None


def _prefix_in(folder: str) -> str | None:
    """The state file may be missing, or name a path on the machine that wrote it."""
    if latest := latest_checkpoint(folder):
        return latest
    parts = filter(_PART_OF_CHECKPOINT.search, os.listdir(folder))
    prefixes = {_PART_OF_CHECKPOINT.sub("", name) for name in parts}
    return os.path.join(folder, *prefixes) if len(prefixes) == 1 else None


def _has_values(prefix: str) -> bool:
    """In the older format, any file of that name would pass for a checkpoint."""
    path = files.main_path(prefix)
    return path is not None and (path != prefix or table.is_table(path))


def checkpoint_at(path: str) -> Checkpoint | None:
    """The one that has this prefix or this file, or the latest of a folder or its state file."""
    if saved_model_at(path):
        return None
    if os.path.basename(path) == "checkpoint" and os.path.isfile(path):
        path = os.path.dirname(path) or "."
    prefix = _prefix_in(path) if os.path.isdir(path) else _PART_OF_CHECKPOINT.sub("", path)
    if prefix is None:
        return None
    found = Checkpoint(prefix, os.path.isfile(f"{prefix}.meta"), _has_values(prefix))
    return found if found.has_graph or found.has_values else None
