import gc
import os
import subprocess
import sys

import pytest

import graphflow as tf

# With torch and jax loaded, collecting as often as Python does takes a tenth of the time.
gc.set_threshold(20_000, 20, 50)

BACKENDS = ("numpy", "torch", "jax", "native")


@pytest.fixture(autouse=True, scope="session")
def _own_code_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _fresh_graph(monkeypatch):
    monkeypatch.delenv("GRAPHFLOW_BACKEND", raising=False)
    monkeypatch.delenv("GRAPHFLOW_DEVICE", raising=False)
    tf.reset_default_graph()


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    """Runs the test once for each plugin, as the default one."""
    monkeypatch.setenv("GRAPHFLOW_BACKEND", request.param)
    return request.param


@pytest.fixture
def own_gradients():
    """Forgets the gradients that a test registers, which the conformance suite has no cases for."""
    from graphflow._src.autodiff import RULES

    before = dict(RULES)
    yield
    RULES.clear()
    RULES.update(before)


@pytest.fixture
def python(tmp_path):
    """Runs Python in the test's own folder, and gives the finished process."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def graphtool(python):
    return lambda *arguments, **options: python("-m", "graphtool", *arguments, **options)
