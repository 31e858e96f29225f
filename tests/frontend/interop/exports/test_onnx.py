"""ONNX files, as onnx's checker and onnxruntime see them."""

import numpy as np
import onnx
import onnxruntime
import pytest

import graphflow as tf
from graphflow._src.interop.onnx import file as onnx_file

from .models import (
    BOXES,
    FLOWS,
    MODELS,
    assert_close,
    best_boxes,
    built,
    floats,
    of_one_input,
    saved,
)


def exported(model, folder, **options):
    path = folder / "model.onnx"
    model.to_onnx(path, **options)
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


@pytest.mark.parametrize("build", MODELS)
def test_a_model_runs_at_any_batch_size(tmp_path, build):
    model, feeds = built(tmp_path, build)
    session = exported(model, tmp_path)
    assert {x.shape[0] for x in (*session.get_inputs(), session.get_outputs()[0])} == {"batch"}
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


def test_only_axes_that_must_be_equal_share_a_name(tmp_path):
    keys, queries, bias = (tf.placeholder(tf.float32, [None, n]) for n in (4, 4, 1))
    scores = tf.matmul(queries, keys, transpose_b=True) + bias
    outputs = {"scores": scores, "high": tf.where(scores > 0)}
    model = saved(tmp_path, {"keys": keys, "queries": queries, "bias": bias}, outputs)
    exported(model, tmp_path)
    graph = onnx.load(tmp_path / "model.onnx").graph
    ends = (x.type.tensor_type.shape.dim for x in (*graph.input, *graph.output))
    assert [[axis.dim_param for axis in axes if axis.dim_param] for axes in ends] == [
        ["keys_0"], ["batch"], ["batch"], ["batch", "keys_0"], ["high_0"]
    ]  # fmt: skip


def test_boxes_are_suppressed(tmp_path):
    session = exported(of_one_input(tmp_path, best_boxes, [None, 5]), tmp_path)
    assert_close(session.run(None, {"x": BOXES})[0], BOXES[[1, 2]])
    assert_close(session.run(None, {"x": BOXES[:0]})[0], BOXES[:0])


@pytest.mark.parametrize("with_batch", [False, True])
def test_argmax_pooling(tmp_path, with_batch):
    def places(x):
        sizes = [1, 2, 3, 1], [1, 2, 2, 1]
        return tf.nn.max_pool_with_argmax(x, *sizes, "SAME", include_batch_in_index=with_batch)[1]

    model, x = of_one_input(tmp_path, places, [None, 5, 4, 3]), floats(2, 5, 4, 3).round()
    assert_close(exported(model, tmp_path).run(None, {"x": x})[0], model.run("y", x=x))


@pytest.mark.parametrize("name", ["model.gf", "saved"])
def test_strings_and_tables(tmp_path, name):
    text = tf.placeholder(tf.string, [None])
    words = tf.string_split(tf.strings.lower(text))
    fields = tf.strings.split(text, ", ", maxsplit=1)
    ids = tf.contrib.lookup.index_table_from_tensor(["the", "cat"]).lookup(words.values)
    names = tf.contrib.lookup.index_to_string_table_from_tensor(["x", "é"]).lookup(ids)
    outputs = {
        "places": words.indices,
        "ids": ids,
        "fields": tf.sparse.to_dense(fields, "-"),
        "joined": tf.strings.join([tf.strings.upper(names), tf.as_string(ids)], ":"),
        "blank": tf.equal(text, "") | tf.strings.regex_full_match(text, " +"),
        "numbers": tf.strings.to_number(tf.as_string(ids) + ".5"),
    }
    with tf.Session() as sess:
        fill = tf.tables_initializer()
        tf.save(tmp_path / "model.gf", sess, {"text": text}, outputs, {"fill": fill})
        tf.saved_model.simple_save(sess, tmp_path / "saved", {"text": text}, outputs, fill)
    model = tf.load(tmp_path / name)
    batch = np.array(["The  CAT, É, sat", "", " "], object)
    results = exported(model, tmp_path).run(None, {"text": batch})
    for got, want in zip(results, model.run(text=batch).values(), strict=True):
        np.testing.assert_equal(
            np.char.encode(got.astype(str)) if got.dtype == object else got, want
        )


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
