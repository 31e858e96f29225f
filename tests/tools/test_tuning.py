"""Settling a model's shapes and flags as it is converted, and fine-tuning a frozen one."""

import numpy as np
import onnx
import pytest
from graphflow.python.tools import freeze_graph, optimize_for_inference_lib

import graphflow as tf

X = np.random.default_rng(0).normal(size=(16, 4, 4, 2)).astype(np.float32)
LABELS = (X[:, :, :, 0].mean((1, 2)) > 0).astype(np.int64)
WEIGHTS = {"conv/kernel", "conv/bias", "norm/gamma", "norm/beta", "head/kernel", "head/bias"}


def network(training=False):
    x = tf.placeholder(tf.float32, [None, None, None, 2], "x")
    y = tf.layers.conv2d(x - [0.1, 0.2], 3, 2, name="conv")
    spread = tf.random_uniform_initializer(0.5, 2, seed=1)
    statistics = {"moving_mean_initializer": spread, "moving_variance_initializer": spread}
    y = tf.layers.batch_normalization(y, training=training, name="norm", **statistics)
    return tf.nn.softmax(tf.layers.dense(tf.reduce_mean(y, [1, 2]), 2, name="head"), name="y")


def frozen():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])


def written(graph_def, folder):
    return tf.train.write_graph(graph_def, folder, "model.pb", as_text=False)


def lean(graph_def):
    float32 = tf.float32.as_datatype_enum
    return optimize_for_inference_lib.optimize_for_inference(graph_def, ["x"], ["y"], float32)


def test_optimizing_for_inference_folds_the_batch_norm(tmp_path):
    network()
    graph_def = frozen()
    want = tf.load(written(graph_def, tmp_path)).run("y", x=X)
    folded = lean(graph_def)
    assert not {"FusedBatchNormV3", "Identity"} & {node.op for node in folded.node}
    np.testing.assert_allclose(tf.load(written(folded, tmp_path)).run("y", x=X), want, atol=1e-6)
    both = optimize_for_inference_lib.optimize_for_inference(
        graph_def, ["x"], ["y", "conv/BiasAdd"], [1]
    )
    assert "FusedBatchNormV3" in {node.op for node in both.node}
    with pytest.raises(KeyError, match="no node named 'z'"):
        optimize_for_inference_lib.optimize_for_inference(graph_def, ["z"], ["y"], 1)


def test_freezing_takes_the_keys_of_a_saver(tmp_path):
    w = tf.Variable(3.0, name="w")
    tf.multiply(w, tf.placeholder(tf.float32, [], "x"), "y")
    sess, saver = tf.Session(), tf.train.Saver({"average": w})
    sess.run(w.initializer)
    prefix = saver.save(sess, str(tmp_path / "model"))
    graph_def = freeze_graph.freeze_graph_with_def_protos(
        sess.graph_def, saver.as_saver_def(), prefix, "y", "", "", "", True, ""
    )
    assert tf.load(written(graph_def, tmp_path)).run("y", x=2) == 6


def test_convert_fixes_a_flag_and_a_shape(tmp_path, tool):
    network(tf.placeholder(tf.bool, None, "training"))
    want = tf.load(written(frozen(), tmp_path)).run("y", x=X, training=False)
    refused = tool("convert model.pb model.onnx")
    assert refused.status
    assert "rank of training" in refused.err
    assert not (tmp_path / "model.onnx").exists()
    for name in ("model.onnx", "fixed.pb"):
        assert tool(f"convert model.pb {name} --fix training=false --shape x=16,4,?,2").status == 0
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
    model = tf.load(tmp_path / "fixed.pb")
    assert not {"If", "SelectV2", "SquaredDifference"} & {
        op.type for op in model.graph.get_operations()
    }
    assert (list(model.inputs), model.outputs["y"].shape.as_list()) == (["x"], [16, 2])
    np.testing.assert_allclose(model.run("y", x=X), want, atol=1e-6)
    assert "cannot have the shape" in tool("convert fixed.pb a.gf --shape x=3").err


def test_a_frozen_update_gives_its_result(tmp_path):
    x, w = tf.placeholder(tf.float32, [], "x"), tf.Variable(3.0, name="w")
    tf.negative(tf.assign_sub(w, x, name="update"), "y")
    graph_def = frozen()
    (update,) = (node for node in graph_def.node if node.name == "update")
    update.op = "AssignSub"  # as TensorFlow's freezing leaves it
    model = tf.load(written(graph_def, tmp_path))
    assert [model.run("y", x=1), model.run("y", x=1)] == [-2, -2]


def test_thawing_finds_weights_by_their_reads_or_by_their_use(tmp_path):
    network()
    graph_def = frozen()
    want = tf.load(written(graph_def, tmp_path)).run("y", x=X)
    for each in (graph_def, tf.graph_util.remove_training_nodes(graph_def)):
        model = tf.load(written(each, tmp_path), thaw=True)
        assert {name for name, x in model.variables.items() if x.trainable} == WEIGHTS
        np.testing.assert_allclose(model.run("y", x=X), want, atol=1e-6)


def test_a_thawed_loop_has_the_gradients_that_it_had(tmp_path):
    x = tf.placeholder(tf.float32, [None, 4, 2], "x")
    tf.identity(tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(3), x, dtype=tf.float32)[1], "y")
    sess, kernel = tf.Session(), tf.trainable_variables()[0]
    sess.run(tf.global_variables_initializer())
    graph_def = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
    want = sess.run(tf.gradients(sess.graph.get_tensor_by_name("y:0"), kernel), {x: X[:, 0]})[0]
    model = tf.load(written(graph_def, tmp_path), thaw=True)
    np.testing.assert_allclose(model.gradients("y", kernel.op.name, x=X[:, 0]), want, atol=1e-5)


def test_train_tunes_the_head_of_a_frozen_graph(tmp_path, tool):
    network()
    before = tf.load(written(frozen(), tmp_path), thaw=True)
    np.savez(tmp_path / "data.npz", x=X, labels=LABELS)
    command = "train model.pb -i data.npz --out tuned.gf --objective cross-entropy"
    assert "give --thaw" in tool(command).err
    assert "names no trainable variable" in tool(f"{command} --thaw --variables tail").err
    done = tool(f"{command} --thaw --variables head --epochs 5 --learning-rate 0.05")
    assert done.status == 0, done.err
    after = tf.load(tmp_path / "tuned.gf")
    assert (list(after.inputs), list(after.outputs)) == (["x"], ["y"])
    changed = {name for name in after.variables if (after.run(name) != before.run(name)).any()}
    assert changed == {"head/kernel", "head/bias"}
    first, last = (-np.log(x.run("y", x=X)[np.arange(16), LABELS]).mean() for x in (before, after))
    assert float(done.out.split()[3]) == pytest.approx(first, 1e-4)
    assert last < first


@pytest.mark.parametrize(
    ("objective", "activation", "expected"),
    [
        ("binary-cross-entropy", tf.sigmoid, lambda y, t: -np.log(np.where(t, y, 1 - y))),
        ("squared-error", tf.identity, lambda y, t: (y - t) ** 2),
        ("absolute-error", tf.identity, lambda y, t: abs(y - t)),
    ],
)
def test_labels_of_one_number_are_not_broadcast(tmp_path, tool, objective, activation, expected):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    tf.identity(tf.layers.dense(x, 1, activation), "y")
    y = tf.load(written(frozen(), tmp_path)).run("y", x=X[:, 0, 0])
    np.savez(tmp_path / "data.npz", x=X[:, 0, 0], labels=LABELS)
    done = tool(f"train model.pb -i data.npz --out tuned.gf --thaw --objective {objective}")
    assert float(done.out.split()[3]) == pytest.approx(expected(y[:, 0], LABELS).mean(), 1e-4)
