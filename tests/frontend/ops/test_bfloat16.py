"""bfloat16 in files and exports. The oracle's cases check its arithmetic."""

import numpy as np
import pytest

import graphflow as tf
from graphflow_format.codec.header import lowest_opset


@pytest.fixture
def folder(tmp_path):
    """Holds a model that adds bfloat16 weights, as `model.gf` and as `model.pb`."""
    x = tf.placeholder(tf.float32, [2], name="x")
    w = tf.Variable(tf.constant([256, 1.5], tf.bfloat16))
    y = tf.cast(tf.to_bfloat16(x) + w, tf.float32, name="y")
    with tf.Session() as sess:
        sess.run(w.initializer)
        tf.save(tmp_path / "model.gf", sess, {"x": x}, {"y": y})
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
    (tmp_path / "model.pb").write_bytes(frozen.SerializeToString())
    return tmp_path


@pytest.mark.parametrize("name", ["model.gf", "model.pb"])
def test_a_loaded_model_rounds_as_it_did(name, folder):
    assert tf.load(folder / name).run("y", x=[1, 1]).tolist() == [256, 2.5]


def test_it_needs_the_second_op_set():
    assert lowest_opset(tf.constant(1, tf.bfloat16).graph.nodes) == 2


def test_an_export_is_refused(folder):
    with pytest.raises(tf.errors.UnimplementedError, match="bfloat16"):
        tf.load(folder / "model.gf").to_onnx(folder / "model.onnx")


def test_floats_are_fed_and_its_own_arrays_fetched():
    x = tf.placeholder(tf.bfloat16)
    got = tf.Session().run(-x, {x: [257.0, 0.5]})
    assert (got.dtype.name, got.astype(np.float32).tolist()) == ("bfloat16", [-256, -0.5])
