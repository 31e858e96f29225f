"""tf.train's functions for reading checkpoints, with contrib's names for their arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from graphflow._src.core.typing import StrPath
from graphflow._src.train import checkpoint_reading as reading
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow.checkpoints.reader import Reader


def load_checkpoint(filepattern: StrPath) -> Reader:
    """A reader for a checkpoint, or for the latest one in a directory."""
    return reading.load_checkpoint(filepattern)


def list_variables(checkpoint_dir: StrPath) -> list[tuple[str, list[int]]]:
    """The name and shape of each variable in a checkpoint."""
    return reading.list_variables(checkpoint_dir)


def load_variable(checkpoint_dir: StrPath, name: str) -> Array | np.generic | bytes:
    """The value that a checkpoint holds for the variable `name`."""
    return reading.load_variable(checkpoint_dir, name)


def init_from_checkpoint(
    checkpoint_dir: StrPath, assignment_map: Mapping[str, str | Variable | Sequence[Variable]]
) -> None:
    """Make variables initialize from a checkpoint. The map's keys are its names or scopes."""
    reading.init_from_checkpoint(checkpoint_dir, assignment_map)
