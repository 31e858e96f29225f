"""Every plugin against what TensorFlow gave for the cases in oracle/cases."""

import json
from pathlib import Path

import pytest

import graphflow as tf
from check import cases_in, failure, recording_of

# These build on what the other families check on each plugin, and are slow.
HIGH_LEVEL = {"decoders", "estimators", "feature_columns"}
HIGH_LEVEL |= {"contrib_images", "matrix_functions", "mixtures", "old_libraries", "rare_ops"}
HIGH_LEVEL |= {"keras_layers", "keras_training"}


def _cases(high_level):
    for path in sorted((Path(__file__).parents[1] / "oracle" / "cases").glob("*.py")):
        if (path.stem in HIGH_LEVEL) == high_level:
            recorded = json.loads(recording_of(path).read_text())
            for name, case in cases_in(path).items():
                yield pytest.param(case, recorded.get(name), id=f"{path.stem}-{name}")


@pytest.mark.parametrize(("case", "recorded"), list(_cases(high_level=True)))
def test_matches_tensorflow_on_the_default_plugin(case, recorded):
    assert failure(case, recorded, tf) is None


@pytest.mark.parametrize(("case", "recorded"), list(_cases(high_level=False)))
def test_matches_tensorflow(case, recorded, backend):
    assert failure(case, recorded, tf) is None
