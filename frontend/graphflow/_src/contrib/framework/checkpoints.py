"""tf.train's functions for reading checkpoints, with contrib's names for their arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphflow._src.train import checkpoint_reading as reading
from graphflow_format.tensorflow.checkpoints.reader import Reader


def load_checkpoint(filepattern: Any) -> Reader:
    return reading.load_checkpoint(filepattern)


def list_variables(checkpoint_dir: Any) -> list[tuple[str, list[int]]]:
    return reading.list_variables(checkpoint_dir)


def load_variable(checkpoint_dir: Any, name: str) -> Any:
    return reading.load_variable(checkpoint_dir, name)


def init_from_checkpoint(checkpoint_dir: Any, assignment_map: Mapping[str, Any]) -> None:
    reading.init_from_checkpoint(checkpoint_dir, assignment_map)
