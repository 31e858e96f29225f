"""Layers and sampled losses, where TensorFlow on a CPU has no answer to compare with."""

import copy

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.planner.cut import Place, cut
from graphflow_backends.planner.prune import prune
from graphflow_format.ir.program import Program
from helpers import i32, normal, run, started

slim = tf.contrib.slim
ONES = {"kernel_initializer": tf.random_normal_initializer(seed=1), "bias_initializer": "ones"}


@pytest.fixture(autouse=True)
def _fresh_graph():
    with tf.Graph().as_default():
        yield


@pytest.mark.parametrize(
    ("rank", "layer"),
    [
        (1, lambda x, form: tf.layers.conv1d(x, 2, 3, 1, "causal", form, 2, **ONES)),
        (2, lambda x, form: tf.layers.conv2d_transpose(x, 2, 3, (2, 1), "valid", form, **ONES)),
        (3, lambda x, form: tf.layers.conv3d(x, 2, 2, 2, "same", form, **ONES)),
        (1, lambda x, form: tf.layers.average_pooling1d(x, 3, 2, "same", form)),
        (2, lambda x, form: tf.layers.max_pooling2d(x, (3, 2), 2, "same", form)),
        (
            1,
            lambda x, form: tf.layers.separable_conv1d(
                x, 2, 2, 2, "same", form, 1, 2, None, True, *[ONES["kernel_initializer"]] * 3
            ),
        ),
    ],
)
def test_channels_first_gives_the_same_numbers(rank, layer):
    x = normal(2, *[4, 5, 6][:rank], 3)
    last, first = run(
        tf, [layer(x, "channels_last"), layer(np.moveaxis(x, -1, 1), "channels_first")]
    )
    np.testing.assert_allclose(np.moveaxis(first, 1, -1), last, atol=1e-5)


def test_blocks_in_nchw():
    x = normal(1, 4, 2, 4)
    for function in (tf.space_to_depth, tf.depth_to_space):
        last, first = run(tf, [function(x, 2), function(np.moveaxis(x, -1, 1), 2, None, "NCHW")])
        np.testing.assert_array_equal(np.moveaxis(first, 1, -1), last)


def test_half_precision_batch_norm_keeps_float32_statistics():
    x = (100 * normal(64, 2) + 300).astype(np.float16)
    y = run(tf, tf.layers.batch_normalization(tf.constant(x), training=True))
    assert {v.dtype for v in tf.global_variables()} == {tf.float32}
    assert y.dtype == np.float16
    wide = x.astype(np.float64)
    np.testing.assert_allclose(y, (wide - wide.mean(0)) / wide.std(0), atol=2e-3)


def test_inference_leaves_the_averages_alone_whatever_the_batch_holds():
    training = tf.placeholder_with_default(False, [])
    layer = tf.layers.BatchNormalization()
    layer(tf.constant([[np.nan], [1.0]]), training=training)
    assert run(tf, [layer.updates, layer.moving_mean, layer.moving_variance])[1:] == [[0], [1]]


def test_layers_made_inside_a_loop_train():
    def body(i, x):
        y = tf.layers.dense(x, 1, kernel_initializer="ones", kernel_regularizer=tf.nn.l2_loss)
        return i + 1, y

    _, y = tf.while_loop(lambda i, _: i < 3, body, [0, tf.constant([[2.0]])])
    loss = tf.reduce_sum(y) + tf.losses.get_regularization_loss()
    kernel, bias = run(tf, tf.gradients(loss, tf.trainable_variables()))
    assert (kernel.item(), bias.item()) == (3 * 2 + 1, 3)


def test_a_deep_copy_shares_the_variables():
    layer = tf.layers.Dense(2)
    layer(tf.ones([1, 3]))
    assert copy.deepcopy(layer).kernel is layer.kernel


def test_an_nce_step_is_the_sampler_and_one_segment():
    ids, labels = tf.placeholder(tf.int32, [4]), tf.placeholder(tf.int32, [4, 1])
    table, weights, biases = (tf.Variable(normal(*shape)) for shape in [(50, 3), (50, 3), (50,)])
    loss = tf.nn.nce_loss(weights, biases, labels, tf.nn.embedding_lookup(table, ids), 5, 50)
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(loss))
    program = Program(step.graph.nodes, (ids.address, labels.address), (), (step.index,))
    assert [stage.place for stage in cut(prune(program))[0]] == [Place.RUNTIME, Place.PLUGIN]


def test_a_loaded_graph_continues_its_samplers(tmp_path):
    (tmp_path / "counts.csv").write_text("the,8\na comma, even,4\nrare,0\nof,2\n")
    options = {"vocab_file": str(tmp_path / "counts.csv"), "seed": 1}
    drawn = tf.nn.fixed_unigram_candidate_sampler(i32([0]), 1, 700, False, 4, **options)[0]
    with tf.Session() as sess:
        first = sess.run(drawn)
        tf.save(tmp_path / "model.gf", sess, inputs={}, outputs={"drawn": drawn})
        np.testing.assert_array_equal(tf.load(tmp_path / "model.gf").run("drawn"), sess.run(drawn))
    np.testing.assert_allclose(np.bincount(first), [400, 200, 0, 100], rtol=0.2)


def test_embed_sequence_shares_its_table():
    ids = i32([2, 0], [1, 1])
    slim.embed_sequence(ids, 3, 2, initializer=tf.constant_initializer(normal(3, 2)), scope="words")
    again = slim.embed_sequence(ids, scope="words", reuse=True)
    assert [v.name for v in slim.get_model_variables()] == ["words/embeddings:0"]
    np.testing.assert_array_equal(run(tf, again), normal(3, 2)[ids])


def test_slim_trains_saves_and_resumes(tmp_path):
    def train_until(steps):
        with tf.Graph().as_default():
            w = slim.model_variable("w", [], initializer=tf.ones_initializer())
            step = slim.learning.create_train_op(w * w, tf.train.GradientDescentOptimizer(0.25))
            return slim.learning.train(step, str(tmp_path), number_of_steps=steps)

    assert [train_until(2), train_until(4)] == [0.5**2, 0.125**2]
    assert tf.train.load_variable(str(tmp_path), "w") == 0.5**4


def test_restoring_skips_missing_variables_only_when_asked(tmp_path):
    saved = tf.Variable(3.0, name="saved")
    with started(tf) as sess:
        path = tf.train.Saver().save(sess, str(tmp_path / "model"))
    variables = [saved, tf.Variable(0.0, name="new")]
    with pytest.raises(ValueError, match="lacks new"):
        slim.assign_from_checkpoint(path, variables)
    with tf.Session() as sess, pytest.warns(UserWarning, match="lacks new"):
        slim.assign_from_checkpoint_fn(path, variables, ignore_missing_vars=True)(sess)
        assert sess.run(saved) == 3


def test_ctc_loss_refuses_a_second_derivative():
    x = tf.constant(normal(3, 1, 2))
    loss = tf.nn.ctc_loss(tf.SparseTensor([[0, 0]], [0], [1, 1]), x, [3])
    with pytest.raises(LookupError, match="CTCLoss"):
        tf.gradients(tf.gradients(loss, x), x)


def test_cross_entropies_refuse_unnamed_arguments():
    with pytest.raises(ValueError, match="named arguments"):
        tf.nn.softmax_cross_entropy_with_logits([[0.5, 2.0]], [[0.0, 1.0]])
