"""Evaluate x^2 + b, and plot it in TensorBoard for three values of b.

graphtool exec examples/tutorials/arithmetic.py
tensorboard --logdir logs
"""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

x = tf.placeholder(tf.float32, [], name="x")
b = tf.placeholder(tf.float32, [], name="b")
with tf.name_scope("formula"):
    y = tf.square(x) + b
plot = tf.summary.scalar("y", y)

with tf.Session() as sess:
    print("2^2 + 3 =", sess.run(y, {x: 2, b: 3}))
    # TensorBoard draws the same tag from several folders in one chart, with the step across.
    for offset in (0, 20, 40):
        with tf.summary.FileWriter(f"logs/arithmetic/b={offset}", sess.graph) as writer:
            for position in range(-10, 11):
                writer.add_summary(sess.run(plot, {x: position, b: offset}), position)
