"""contrib's functions are plain ones, whether they are decorated or are shorthands for others."""

import functools
import inspect
import pickle

import numpy as np
import pytest

import graphflow as tf

slim = tf.contrib.slim


@pytest.mark.parametrize("namespace", ["framework", "layers", "losses", "metrics"])
def test_functions_pickle_as_themselves(namespace):
    module = getattr(tf.contrib, namespace)
    members = [getattr(module, name) for name in module.__all__]
    functions = [x for x in members if callable(x) and "contrib" in x.__module__]
    assert len(functions) >= 10
    assert all(map(inspect.isfunction, functions))
    assert pickle.loads(pickle.dumps(functions)) == functions


def test_shorthands_for_a_dense_layer_take_its_arg_scope_but_keep_their_activation():
    x = tf.constant([[-1.0], [9.0]])
    defaults = {"weights_initializer": tf.ones_initializer(), "activation_fn": tf.tanh}
    with slim.arg_scope([slim.fully_connected], num_outputs=1, **defaults):
        results = [slim.linear(x), slim.relu(x, 1), slim.relu6(x)]
        results.append(slim.relu(x, activation_fn=tf.negative))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        np.testing.assert_equal(np.squeeze(sess.run(results)), [[-1, 9], [0, 9], [0, 6], [1, -9]])


def test_repeated_shorthands_are_named_after_the_dense_layer():
    slim.repeat(tf.ones([1, 2]), 1, slim.relu, 2, biases_initializer=None)
    slim.stack(tf.ones([1, 2]), functools.partial(slim.linear, biases_initializer=None), [2])
    assert [x.op.name for x in tf.global_variables()] == [
        "Repeat/fully_connected_1/weights",
        "Stack/fully_connected_1/weights",
    ]
