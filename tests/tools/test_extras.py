"""A missing extra gives its install command, in the library and in each command of graphtool."""

import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

import graphflow as tf
from graphflow import conformance
from graphflow_backends import extras, workers
from graphtool.app import status_of

PLUGINS = ["torch", "jax", "native"]
# Runs graphtool as if a library were not installed.
HIDING = "import sys; sys.modules[sys.argv.pop(1)] = None; from graphtool.cli import main; main()"


def advice(extra):
    return f'Install it with: pip install "graphflow-ml[{extra}]"'


@pytest.fixture
def hide(monkeypatch):
    """Makes an extra's library, and the plugin that has imported it, look uninstalled."""
    version = metadata.version

    def hide(extra):
        library = extras.LIBRARIES[extra]

        def version_of_others(name):
            if name == library:
                raise metadata.PackageNotFoundError(name)
            return version(name)

        monkeypatch.setattr(metadata, "version", version_of_others)
        monkeypatch.setitem(sys.modules, library, None)
        monkeypatch.setitem(sys.modules, f"graphflow_backends.plugins.{extra}.backend", None)

    return hide


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, w = tf.placeholder_with_default([1.0], [None]), tf.Variable(2.0)
    loss = tf.reduce_sum(x * w)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with tf.Session() as sess:
        sess.run(w.initializer)
        tf.save("m.gf", sess, {"x": x}, {"loss": loss}, {"train": train})
    return "m.gf"


def test_each_extra_installs_its_library():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = project["optional-dependencies"]
    assert {x: declared[x][0].partition(">")[0] for x in extras.LIBRARIES} == extras.LIBRARIES


@pytest.mark.parametrize(
    ("extra", "use"),
    [
        *((name, lambda path, name=name: tf.Session(backend=name)) for name in PLUGINS),
        ("torch", lambda path: tf.load(path, backend="torch")),
        ("torch", lambda path: tf.load(path).to_torch()),
        ("jax", lambda path: tf.load(path).to_jax()),
        ("onnx", lambda path: tf.load(path).to_onnx("m.onnx")),
        ("conformance", lambda path: conformance.check("numpy")),
    ],
)
def test_the_library(hide, model, extra, use):
    hide(extra)
    with pytest.raises(tf.errors.UnavailableError) as caught:
        use(model)
    assert str(caught.value).endswith(advice(extra))
    assert isinstance(caught.value, ImportError)


def test_several_workers(hide, monkeypatch):
    hide("torch")
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(workers, "_group", None)
    with pytest.raises(tf.errors.UnavailableError) as caught:
        tf.parallel.init()
    assert str(caught.value).endswith(advice("torch"))


@pytest.mark.parametrize("extra", PLUGINS)
@pytest.mark.parametrize(
    "command",
    ["run m.gf", "grad m.gf", "train m.gf --out t.gf", "bench m.gf", "check m.gf", "conform"],
)
def test_commands_on_a_missing_plugin(hide, model, capsys, command, extra):
    hide(extra)
    assert status_of([*command.split(), "--backend", extra]) in (1, 2)
    assert capsys.readouterr().err.endswith(advice(extra) + "\n")


@pytest.mark.parametrize(
    ("extra", "command", "status"),
    [
        ("onnx", "convert m.gf m.onnx", 1),
        ("serve", "serve m.gf --rest_api_port 0", 1),
        ("view", "view m.gf --out m.svg", 1),
        ("conformance", "conform --graphs 1", 2),
        ("conformance", "conform --backend numpy --only Exp/0/float", 0),
        *((name, "backends", 0) for name in PLUGINS),
    ],
)
def test_other_commands(hide, model, capsys, extra, command, status):
    hide(extra)
    assert status_of(command.split()) == status
    assert advice(extra) in "".join(capsys.readouterr())


def test_exec_prints_no_traceback(python, tmp_path):
    (tmp_path / "old.py").write_text("import tensorflow as tf\ntf.Session()\n")
    done = python("-c", HIDING, "llvmlite", "exec", "--backend", "native", "old.py")
    assert done.returncode == 1
    assert done.stderr.startswith("graphtool: The native backend needs llvmlite")
    assert done.stderr.endswith(advice("native") + "\n")
