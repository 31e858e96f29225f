"""Descend to the bottom of y = (x - 2)^2 + 1, and record the way for TensorBoard.

graphtool exec examples/tutorials/parabola.py
tensorboard --logdir logs
"""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

x = tf.Variable(0.0, name="x")
with tf.name_scope("parabola"):
    y = tf.square(x - 2) + 1
descend = tf.train.GradientDescentOptimizer(0.4).minimize(y)
with tf.name_scope("descent"):
    progress = tf.summary.merge([tf.summary.scalar("x", x), tf.summary.scalar("y", y)])

with tf.Session() as sess, tf.summary.FileWriter("logs/parabola", sess.graph) as writer:
    sess.run(x.initializer)
    for step in range(11):
        position, height, summary = sess.run([x, y, progress])
        print(f"step {step}: x = {position:.6g}, y = {height:.6g}")
        writer.add_summary(summary, step)
        sess.run(descend)
