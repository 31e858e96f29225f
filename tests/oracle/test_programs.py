"""Random whole programs against what TensorFlow 1.15 gave for them. See oracle/programs.py."""

from pathlib import Path

import pytest

import graphflow as tf
from programs import failure, read_recording

_RECORDING = read_recording(Path(__file__).parents[1] / "oracle" / "recorded" / "programs.jsonl")


@pytest.mark.parametrize(("seed", "recorded"), _RECORDING, ids=[seed for seed, _ in _RECORDING])
def test_on_the_default_backend(seed, recorded):
    assert failure(tf, seed, recorded) is None


@pytest.mark.parametrize(("seed", "recorded"), _RECORDING[:4], ids=range(4))
def test_on_each_plugin(seed, recorded, backend):
    assert failure(tf, seed, recorded) is None
