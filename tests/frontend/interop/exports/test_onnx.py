"""ONNX files, as onnx's checker and onnxruntime see them."""

import numpy as np
import onnx
import onnxruntime
import pytest

import graphflow as tf
from graphflow._src.interop.onnx import file as onnx_file

from .models import FLOWS, MODELS, assert_close, built, floats, of_one_input, saved


def exported(model, folder, **options):
    path = folder / "model.onnx"
    model.to_onnx(path, **options)
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


@pytest.mark.parametrize("build", MODELS)
def test_a_model_runs_at_any_batch_size(tmp_path, build):
    model, feeds = built(tmp_path, build)
    session = exported(model, tmp_path)
    for batch in (feeds(1), feeds(6)):
        for got, want in zip(session.run(None, batch), model.run(**batch).values(), strict=True):
            assert_close(got, want)


@pytest.mark.parametrize("function", FLOWS)
def test_control_flow(tmp_path, function):
    model = of_one_input(tmp_path, function)
    session = exported(model, tmp_path)
    for x in (abs(floats(1, 3)), -abs(floats(4, 3)), 30 + floats(2, 3)):
        assert_close(session.run(None, {"x": x})[0], model.run("y", x=x))


def test_images_of_any_size(tmp_path):
    def network(x):
        y = tf.layers.separable_conv2d(tf.layers.conv2d(x, 4, 3, 2, "same"), 3, 2, dilation_rate=2)
        y = tf.layers.average_pooling2d(y, 3, 2, "same")
        return tf.layers.conv2d_transpose(y, 2, 3, 2, "same")

    model = of_one_input(tmp_path, network, [None, None, None, 2])
    session = exported(model, tmp_path)
    for x in (floats(1, 9, 12, 2), floats(2, 14, 11, 2)):
        assert_close(session.run(None, {"x": x})[0], model.run("y", x=x))


def test_inputs_can_be_fixed_left_out_or_not_needed(tmp_path):
    x, labels = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32)
    training, keep = tf.placeholder(tf.bool, []), tf.placeholder_with_default(1.0, [])
    y = tf.contrib.layers.batch_norm(x, is_training=training, updates_collections=None)
    y = tf.nn.dropout(y, keep)
    inputs = {"x": x, "labels": labels, "training": training, "keep": keep}
    model, batch = saved(tmp_path, inputs, {"y": y, "loss": y - labels}), floats(200, 3)
    with pytest.warns(UserWarning, match="left out: BatchNorm/moving_mean"):
        session = exported(model, tmp_path, outputs="y", training=False)
    assert [x.name for x in session.get_inputs()] == ["x"]
    assert_close(session.run(None, {"x": batch})[0], model.run("y", x=batch, training=False))
    (dropped,) = session.run(None, {"x": batch, "keep": np.array(0.25, np.float32)})
    assert 0.6 < (dropped == 0).mean() < 0.9


def test_an_output_that_follows_from_an_update_is_refused(tmp_path):
    total = tf.Variable(0.0)
    with tf.control_dependencies([update := total.assign_add(1, name="step")]):
        model = saved(tmp_path, {}, {"new": update, "read": total + 0})
    for name, fault in (("new", "changes a variable.*'step'"), ("read", "after an assignment")):
        with pytest.raises(tf.errors.UnimplementedError, match=fault):
            model.to_onnx(tmp_path / "model.onnx", name)


def test_large_weights_go_beside_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_file, "LARGEST_INLINE", 10_000)
    model = of_one_input(tmp_path, lambda x: tf.layers.dense(tf.layers.dense(x, 999), 9))
    session, x = exported(model, tmp_path), floats(2, 3)
    assert (tmp_path / "model.onnx").stat().st_size < 2000
    assert (tmp_path / "model.onnx.data").stat().st_size > 50_000
    assert_close(session.run(None, {"x": x})[0], model.run("y", x=x))


def test_all_ops_with_no_form_are_named_and_nothing_is_written(tmp_path):
    def unusual(x):
        return tf.map_fn(tf.lgamma, tf.matrix_inverse(tf.cholesky(x, name="factor")))

    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)'factor'.*Lgamma.*MatrixInverse"):
        of_one_input(tmp_path, unusual).to_onnx(tmp_path / "model.onnx")
    assert [path.name for path in tmp_path.iterdir()] == ["model.gf"]
