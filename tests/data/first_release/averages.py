"""A model with moving averages of results that the first release named otherwise.

    python tests/data/first_release/averages.py  # with that release, writes averages.ckpt

The decay is zero, so after one update each average equals its tensor.
"""

from pathlib import Path

import numpy as np

import graphflow as tf

PREFIX = str(Path(__file__).parent / "averages.ckpt")


def tensors():
    x = tf.constant(np.float32([[1, 2], [4, 8], [2, 3]]))
    image, ones = x[None, None] * 3, tf.ones([2])
    cells = [tf.nn.rnn_cell.LSTMCell(2, initializer=tf.ones_initializer()) for _ in range(2)]
    _, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells), x[None] / 9, dtype=tf.float32)
    normal = tf.distributions.Normal(x, 2.0)  # which made an `add` outside its scope
    samples = [0], [[1.0]] * 3, [1.0]
    return [
        *tf.nn.moments(x, [0]),
        *tf.nn.moments(x * 2, [0], keep_dims=True),
        *tf.nn.weighted_moments(x, [0], x, name="weighted"),
        *tf.nn.fused_batch_norm(image, ones, ones)[::-1],
        *tf.nest.flatten(state),
        *tf.clip_by_global_norm([x, x * x], 1.0)[0],
        tf.norm(x),
        tf.norm(x * 5),
        tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(x), x),
        tf.contrib.losses.softmax_cross_entropy(x, tf.nn.softmax(-x)),
        tf.contrib.layers.l1_l2_regularizer()(x),
        normal.log_prob(x / 2),
        x + 1,
        x + 2,
        tf.nn.nce_loss(x, x[:, 0], [[1], [2], [1]], x, 1, 3, sampled_values=samples),  # was `Sum`
        tf.reduce_sum(x, 1),
    ]


def build():
    """The tensors, their averages, and the op that updates those."""
    plain, debiased = (tf.train.ExponentialMovingAverage(0.0, None, flag) for flag in (False, True))
    outer = tensors()
    updates = [plain.apply(outer)]
    with tf.variable_scope("bn"):
        inner = list(tf.nn.moments(outer[0] * [1, 5], [0]))
        updates.append(debiased.apply(inner))
    return outer + inner, [*map(plain.average, outer), *map(debiased.average, inner)], updates


if __name__ == "__main__":
    *_, update = build()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(update)
        tf.train.Saver().save(sess, PREFIX, write_meta_graph=False, write_state=False)
