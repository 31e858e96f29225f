"""The suite as a plugin's author meets it: planted faults, random graphs and an outside package."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow import conformance, extension
from graphflow_backends import registry
from graphflow_backends.plugin import CheckFailed
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_backends.reference.kernels import KERNELS

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture
def plant(monkeypatch):
    """Makes "planted" the name of a numpy plugin with other kernels, or a wrapped executable."""

    def plant(wrap=lambda run: run, **changed):
        class Planted(NumpyPlugin):
            kernels = KERNELS | changed

            def writer(self, term):
                return None

            def guarded(self, executable):
                return wrap(super().guarded(executable))

        create = registry.create
        monkeypatch.setattr(
            registry,
            "create",
            lambda name, *at: Planted() if name == "planted" else create(name, *at),
        )

    return plant


def last_of_ties(x, axis):
    return x.shape[axis] - 1 - np.flip(x, axis).argmax(axis)


def shifted_padding(*operands, padding, **attrs):
    return KERNELS["conv"](*operands, padding=tuple(pair[::-1] for pair in padding), **attrs)


def repeats_dropped(x, indices, rows):
    x[indices] += rows
    return x


def widened(run):
    return lambda *given: [x.astype(float) if x.dtype == np.float32 else x for x in run(*given)]


def aliased(run):
    kept = []

    def into_kept(inputs, cells):
        outputs = run(inputs, cells)
        kept[:] = kept or outputs
        for old, new in zip(kept, outputs, strict=True):
            old[...] = new
        return list(kept)

    return into_kept


def input_overwritten(run):
    def overwriting(inputs, cells):
        outputs = run(inputs, cells)
        inputs[0][...] = 0
        return outputs

    return overwriting


def written_before_the_check(run):
    def careless(inputs, cells):
        try:
            return run(inputs, cells)
        except CheckFailed:
            for cell in cells:
                cell.value = np.zeros_like(cell.value)
            raise

    return careless


def inputs_remembered(run):
    first = []

    def remembering(inputs, cells):
        first[:] = first or [x.copy() for x in inputs]
        return run(first, cells)

    return remembering


# What is planted, and the cases among which it shows.
FAULTS = {
    "a wrong tie": ({"argmax": last_of_ties}, "ArgMax"),
    "a widened dtype": ({"wrap": widened}, "Exp/0"),
    "shifted padding": ({"conv": shifted_padding}, "Conv2D/"),
    "an aliased result": ({"wrap": aliased}, "Exp/0"),
    "an overwritten input": ({"wrap": input_overwritten}, "Exp/0"),
    "repeated indices dropped": ({"scatter_add": repeats_dropped}, "ScatterAdd"),
    "NaN dropped": ({"maximum": np.fmax}, "Maximum"),
    "halves rounded up": ({"round": lambda x: np.floor(x + 0.5)}, "Round"),
    "C's remainder": ({"floor_mod": np.fmod}, "FloorMod"),
    "no bounds check": ({"check": lambda x, **_: None}, "Gather"),
    "a write before a failed check": ({"wrap": written_before_the_check}, "ScatterAdd"),
    "half precision": (
        {"dot": lambda a, b: (np.float16(a) @ b).astype(b.dtype)},
        "MatMul/0/float32",
    ),
    "inputs baked in": ({"wrap": inputs_remembered}, "graph/"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(plant, fault):
    changes, only = FAULTS[fault]
    plant(**changes)
    assert any(x.outcome == "fail" for x in conformance.run("planted", only=only))


def test_the_plugin_that_faults_are_planted_in_passes_without_them(plant):
    plant()
    for only in {only for _, only in FAULTS.values()}:
        assert {x.outcome for x in conformance.run("planted", only=only, graphs=20)} == {"pass"}


@pytest.mark.parametrize("name", ["auto", *registry.names()])
def test_random_graphs_agree(name):
    count = 12 if name == "jax" else 60
    outcomes = [x[2:] for x in conformance.run(name, family="random graphs", graphs=count)]
    assert set(outcomes) == {("pass", "")}
    assert len(outcomes) > count / 2


def test_a_failing_graph_is_shrunk_and_saved(plant, tmp_path):
    plant(sub=np.add)
    *_, result = conformance.run("planted", family="random graphs", save_to=tmp_path)
    assert result.outcome == "fail"
    right, wrong = (tf.load(tmp_path / "graph-0.gf", name) for name in ("numpy", "planted"))
    assert len(right.graph.nodes) < 30
    fetches = [*right.outputs, *right.targets, *right.variables]
    runs = [np.load(path) for path in sorted(tmp_path.glob("graph-0.run*.npz"))]
    assert any(repr(right.run(fetches, **x)) != repr(wrong.run(fetches, **x)) for x in runs)


def test_expected_failures_and_unexpected_passes(plant, tmp_path):
    plant(exp=np.expm1)
    listing = tmp_path / "expected.txt"
    listing.write_text("# Known\nExp/0/*  # one too few\n\n")
    results = conformance.run("planted", only="Exp/0/float", expected_failures=listing)
    assert {x.outcome for x in results} == {"expected failure"}
    conformance.check("planted", only="Exp/0/float", expected_failures=listing)
    with pytest.raises(AssertionError, match="FAIL Exp/0/float32: output 0"):
        conformance.check("planted", "elementwise", only="Exp/0/float")
    with pytest.raises(AssertionError, match="UNEXPECTED PASS Exp/0/float32"):
        conformance.check("numpy", only="Exp/0/float", expected_failures=listing)
    with pytest.raises(ValueError, match="no family 'elementary'"):
        conformance.check("numpy", "elementary")


def test_the_command_fails_for_an_unexpected_pass(graphtool, tmp_path):
    (tmp_path / "expected.txt").write_text("Exp/0/float32")
    done = graphtool(
        "conform", "--only", "Exp/0/f", "--expected-failures", "expected.txt", "--json"
    )
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr.split(":")[0]) == (1, "UNEXPECTED PASS Exp/0/float32")
    assert report["families"] == {"elementwise": {"pass": 2, "unexpected pass": 1}}
    assert report["tolerances"]["float32"] == {"relative": 2e-5, "absolute": 2e-6}


def test_an_outside_op_needs_its_packages_name():
    with pytest.raises(ValueError, match="Mine>Gelu"):
        extension.register_op("Gelu", {}, extension.like_first, lambda result: result)


def test_the_example_package(python, graphtool, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "source")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    python("-m", "pip", "install", *offline, "--target", "site", "./source", check=True)
    paths = [str(tmp_path / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    done = python("-m", "pytest", "-q", "source", env=env)
    assert done.returncode == 0, done.stdout
    own = ["--backend", "precise", "--import", "graphflow_precise.ops", "--only", "Swish", "--json"]
    families = json.loads(graphtool("conform", *own, env=env).stdout)["families"]
    assert families == {"ops": {"pass": 3}, "ops gradients": {"pass": 2}}

    code = """if True:
        import graphflow as tf
        from graphflow_precise.ops import swish
        x = tf.placeholder(tf.float32)
        tf.save("swish.gf", tf.Session(), {"x": x}, {"y": swish(x)})
        print(tf.load("swish.gf").gradients("y", "x", x=0))
    """
    assert python("-c", code, env=env).stdout == "0.5\n"
    with pytest.raises(
        tf.errors.FileError, match="uses the op Precise>Swish, which another package"
    ):
        tf.load(tmp_path / "swish.gf")
