"""Files of format 1 open, and give the same results, in every later version. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow_format import codec
from graphflow_format.ir.dtypes import ANY, as_dtype
from graphflow_format.ir.program import Program
from graphflow_format.ops import SCHEMAS, Kind

FOLDER = Path(__file__).parents[1] / "data" / "format_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_frozen_model_goes_on_as_the_session_that_saved_it_did(name, backend):
    model = tf.load(
        FOLDER / name, "numpy" if name == "values.gf" else backend
    )  # torch lacks uint64
    for run in EXPECTED[name]["runs"]:
        results = model.run([[*run], [*model.targets]], **EXPECTED[name]["inputs"])[0]
        for got, want in zip(results, run.values(), strict=True):
            assert (as_dtype(got.dtype).name, [*got.shape]) == (want["dtype"], want["shape"])
            if got.dtype.kind == "f":
                np.testing.assert_allclose(got, np.reshape(want["value"], got.shape), rtol=1e-4)
            else:
                listed = [x.decode() for x in got] if got.dtype.hasobject else got.tolist()
                assert listed == want["value"]


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_values(dtype):
    """The file came with op set 2. Its outputs are the conjugates of two variables."""
    got = tf.load(FOLDER / "complex.gf").run(dtype)
    assert (got.dtype, got.tolist()) == (dtype, [1 - 2j, 0.5j])


def test_bfloat16_values():
    """The file came with op set 2. Its output is the negative of a variable."""
    got = tf.load(FOLDER / "bfloat16.gf").run("y")
    assert (got.dtype.name, got.tolist()) == ("bfloat16", [-1.5, 256])


def test_collections_seed_and_devices():
    graph = tf.load(FOLDER / "training.gf").graph
    assert graph.get_collection("notes") == [True, -3, 0.5, "naïve", b"\0\xff"]
    assert graph.get_collection("trainable_variables")[0].name == "conv2d/kernel:0"
    assert (graph.seed, graph.get_operation_by_name("conv2d/Conv2D").device) == (7, "/device:CPU:0")


def test_a_graph_without_values():
    tf.train.import_meta_graph(FOLDER / "graph.meta")
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert sess.run(tf.get_collection("doubled"))[0].tolist() == [2, 4]
        with pytest.raises(tf.errors.FailedPreconditionError, match="py_func is not saved"):
            sess.run(tf.get_collection("python"))


def test_the_files_hold_every_kind_of_entry():
    names = *EXPECTED, "graph.meta", "complex.gf", "bfloat16.gf"
    bundles = [codec.read(FOLDER / name) for name in names]
    nodes = [node for x in bundles for node in Program(x.nodes).walk()]
    kinds = {kind for node in nodes for kind in SCHEMAS[node.op].attrs.values()}
    assert kinds > set(Kind)
    assert {as_dtype(value.dtype) for x in bundles for value in x.values.values()} == ANY
    items = [item for x in bundles for items in x.collections.values() for item in items]
    assert {item.kind for item in items} == {"tensor", "op", "variable", "plain"}
    assert {v.initializer is None for x in bundles for v in x.variables} == {True, False}
    assert any(x.streams for x in bundles)
    assert any(node.controls for node in nodes)
