"""A tour of graphs, sessions, placeholders, variables, layers and training.

graphtool exec examples/tutorials/low_level_api.py
"""

import numpy as np
import tensorflow.compat.v1 as tf


def constants(sess):
    """Building an op computes nothing. A session does that."""
    return sess.run(tf.constant("graphs first, values later")).decode()


def placeholders(sess):
    """A placeholder gets its value with each run."""
    width, height = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    return sess.run(width * height, {width: [2, 3], height: 1.5})


def variables(sess):
    """A variable keeps its value from one run to the next."""
    total = tf.get_variable("total", [], tf.int32, tf.constant_initializer(1))
    double = total.assign(2 * total)
    sess.run(tf.global_variables_initializer())
    return np.array([sess.run(double) for _ in range(4)])


def layers(sess):
    """A layer makes its own variables."""
    tf.layers.dense(tf.placeholder(tf.float32, [None, 5]), units=2)
    return {variable.name: variable.shape.as_list() for variable in tf.trainable_variables()}


def training(sess):
    """An optimizer's op gives no value: it is run to change variables. This learns 3 x - 1."""
    x, y = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.float32, [None, 1])
    guess = tf.layers.dense(x, units=1)
    learn = tf.train.GradientDescentOptimizer(0.1).minimize(tf.losses.mean_squared_error(y, guess))
    sess.run(tf.global_variables_initializer())
    for _ in range(1000):
        sess.run(learn, {x: [[0], [1], [2]], y: [[-1], [2], [5]]})
    return f"at x = 10, y = {sess.run(guess, {x: [[10]]}).item():.2f}"


if __name__ == "__main__":
    tf.disable_v2_behavior()
    for lesson in (constants, placeholders, variables, layers, training):
        with tf.Graph().as_default() as graph, tf.Session(graph=graph) as session:
            print(f"{lesson.__name__}: {lesson(session)}")
