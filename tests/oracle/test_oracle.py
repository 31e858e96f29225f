"""Every plugin against what TensorFlow gave for the cases in oracle/cases."""

import json
from pathlib import Path

import pytest

import graphflow as tf
from check import cases_in, failure, recording_of


def _cases():
    for path in sorted((Path(__file__).parents[1] / "oracle" / "cases").glob("*.py")):
        recorded = json.loads(recording_of(path).read_text())
        for name, case in cases_in(path).items():
            yield pytest.param(case, recorded.get(name), id=f"{path.stem}-{name}")


@pytest.mark.parametrize(("case", "recorded"), list(_cases()))
def test_matches_tensorflow(case, recorded, backend):
    assert failure(case, recorded, tf) is None
