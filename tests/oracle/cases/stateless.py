"""Random ops whose numbers follow from a seed tensor."""

import numpy as np

from helpers import apply, i32, i64, normal


def floats(tf):
    draws = tf.random.stateless_uniform, tf.random.stateless_normal
    kinds = tf.float16, tf.float32, tf.float64
    return apply(tf, lambda s: [f([5], s, dtype=t) for f in draws for t in kinds], i32(7, -11))


def truncated(tf):
    draw = tf.random.stateless_truncated_normal
    return apply(tf, lambda s: [draw([40], s, 1, 2), draw([9], s, dtype=tf.float64)], i64(2**40, 3))


def integers(tf):
    draw = tf.random.stateless_uniform
    return apply(
        tf, lambda s: [draw([2, 3], s, -5, 99, t) for t in (tf.int32, tf.int64)], i32(1, 2)
    )


def categories(tf):
    return apply(tf, lambda x, s: tf.random.stateless_categorical(x, 9, s), normal(2, 5), i32(4, 5))


def nothing_to_draw(tf):
    return apply(tf, lambda s: tf.random.stateless_normal([0, 2], s), i32(4, 5))


def error_seed_of_three(tf):
    return tf.random.stateless_uniform([2], np.arange(3))
