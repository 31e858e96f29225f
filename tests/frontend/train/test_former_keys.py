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
