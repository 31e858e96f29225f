from pathlib import Path

import graphflow_precise.ops  # noqa: F401 (it registers an op and its samples)
import pytest

from graphflow import conformance

EXPECTED = Path(__file__).with_name("expected_failures.txt")


@pytest.mark.parametrize("family", conformance.families())
def test_conforms(family):
    conformance.check("precise", family, expected_failures=EXPECTED)
