"""The first release's checkpoints restore averages whose names have changed, each into its own."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.train.former_keys import stored_keys

MODEL = runpy.run_path(str(Path(__file__).parents[2] / "data" / "first_release" / "averages.py"))
PREFIX = MODEL["PREFIX"]


def _saver(sess, variables):
    tf.train.Saver(variables).restore(sess, PREFIX)


def _initializers(sess, variables):
    tf.train.init_from_checkpoint(PREFIX, {v.op.name: v for v in variables})
    sess.run(tf.variables_initializer(variables))


def _slim(sess, variables):
    tf.contrib.slim.assign_from_checkpoint_fn(PREFIX, variables, ignore_missing_vars=True)(sess)


def _slim_ops(sess, variables):
    sess.run(*tf.contrib.slim.assign_from_checkpoint(PREFIX, variables))


def _one_by_one(sess, variables):
    for variable in variables:
        _saver(sess, [variable])


@pytest.mark.parametrize("restore", [_saver, _initializers, _slim, _slim_ops, _one_by_one])
def test_each_average_gets_its_own_value(restore):
    tensors, averages, _ = MODEL["build"]()
    stored = dict(tf.train.list_variables(PREFIX))
    assert sum(x.op.name not in stored for x in averages) > 20
    with tf.Session() as sess:
        restore(sess, tf.global_variables())
        for average, tensor in zip(averages, tensors, strict=True):
            np.testing.assert_allclose(*sess.run([average, tensor]), 1e-5, err_msg=tensor.name)


def _found(tensors, stored):
    averages = tf.train.ExponentialMovingAverage(0.5, name="avg")
    averages.apply(tensors)
    keys = [averages.average(x).op.name for x in tensors]
    return [key in stored for key in stored_keys(tf.get_default_graph(), keys, stored).values()]


def test_a_mean_is_not_taken_for_a_variance():
    _, variance = tf.nn.moments([[1.0]], [0])
    assert _found([variance], {"moments/mean_1/avg"}) == [False]


def test_another_calls_average_is_not_taken():
    assert _found([tf.norm([1.0])], {"norm_1/SelectV2_1/avg"}) == [False]


def test_a_variables_average_is_not_taken():
    y = tf.layers.batch_normalization([[1.0]], name="bn")
    assert _found([y], {"bn/beta", "bn/beta/avg"}) == [False]


def test_numbers_are_matched_only_where_they_have_changed():
    assert _found([tf.constant(1.0) + 1], {"add_1/avg"}) == [False]


def test_numbers_are_not_matched_unless_the_counts_are_equal():
    x = tf.distributions.Normal(0.0, 1.0).loc
    assert _found([x + 1], {"add_1/avg", "add_2/avg"}) == [False]


def test_a_weight_is_not_taken_for_one_in_a_scope_with_another_number():
    x = tf.distributions.Normal(0.0, 1.0).loc + 1
    weight = tf.get_variable(f"{x.op.name}/weight", []).op.name
    assert stored_keys(x.graph, [weight], {"add_1/weight"}) == {"add/weight": "add/weight"}


def test_a_variable_that_a_program_named_after_a_result_is_found():
    mean, _ = tf.nn.moments([[1.0]], [0])
    key = tf.get_variable(f"{mean.op.name}/last", [1], trainable=False).op.name
    assert stored_keys(mean.graph, [key], {"moments/mean_1/last"}) == {key: "moments/mean_1/last"}


def _backward(x, lengths=None):
    cells = tf.nn.rnn_cell.GRUCell(2), tf.nn.rnn_cell.GRUCell(2)
    return tf.nn.bidirectional_dynamic_rnn(*cells, x, lengths, dtype=tf.float32)[0][1]


def _normalized_memory(x):
    return tf.contrib.rnn.LayerNormBasicLSTMCell(3)(x[0], (x[0], x[0]))[1].c


# The name that the first release gave each result, for an input of shape [2, 2, 3].
FORMER_NAMES = {
    "bidirectional_rnn/bw/ReverseV2_1": _backward,
    "bidirectional_rnn/bw/ReverseSequence_1": lambda x: _backward(x, [1, 2]),
    "layer_norm_basic_lstm_cell/batchnorm_4/add_1": _normalized_memory,
    "CTCGreedyDecoder/StopGradient": lambda x: tf.nn.ctc_greedy_decoder(x, [2, 2])[1],
    "CTCBeamSearchDecoder/StopGradient": lambda x: tf.nn.ctc_beam_search_decoder(x, [2, 2])[1],
    "sub": lambda x: tf.metrics.mean_cosine_distance(x, x, 2)[0],
    "sort/transpose_1": lambda x: tf.sort(x, 0),
    "add_1": tf.image.rgb_to_yuv,
    "resize/ResizeNearestNeighbor": lambda x: tf.image.resize_images(x, [3, 3], 1),
    "clip_1/mul_1": lambda x: tf.clip_by_global_norm([x], 0.5, name="clip")[0][0],
    "joined": lambda x: tf.concat([x], 0, name="joined"),
    "stacked": lambda x: tf.parallel_stack([x, x], name="stacked"),
    "turned/transpose": lambda x: tf.linalg.adjoint(x, name="turned"),
    "Reshape": lambda x: tf.contrib.seq2seq.tile_batch(x, 2, name="tiled"),
}


@pytest.mark.parametrize("former", FORMER_NAMES)
def test_an_average_is_found_by_its_results_former_name(former):
    result = FORMER_NAMES[former](tf.ones([2, 2, 3]))
    assert result.op.name != former
    assert _found([result], {f"{former}/avg"}) == [True]
