"""The workloads of wide.py that are done once. Each is a function of `tf`, a stopwatch and a size.

It times its stages with `with timed(stage)`, and gives a number for the engines to agree on.
"""

import inspect
import os
import subprocess
import sys

import numpy as np
from wide_steps import load_model, normal, perceptron, save_model

JOBS = {}


def sized(small, large):
    def register(job):
        JOBS[job.__name__] = job, {"small": small, "large": large}
        return job

    return register


@sized(small=1000, large=10_000)
def long_graph(tf, timed, ops):
    with timed("build"):
        y = x = tf.placeholder(tf.float32, [4])
        for index in range(ops):
            y = tf.tanh(y) if index % 2 else y + x
    with timed("tf.gradients"):
        (slope,) = tf.gradients(y, x)
    with timed("first run"), tf.Session() as sess:
        return sess.run(slope, {x: [0.1, 0.2, 0.3, 0.4]}).sum()


@sized(small=4, large=1024)
def files(tf, timed, megabytes, count=32):
    def timed_warm(stage):
        # A virtual machine may hand idle memory back to its host, and take 2 s a GB to regain it.
        np.ones(2 * megabytes << 20, np.uint8)
        return timed(stage)

    x = tf.placeholder(tf.int32, [])
    start = tf.range(megabytes * 2**18 // count, dtype=tf.float32)
    y = tf.add_n([tf.gather(tf.Variable(start + index), x) for index in range(count)])
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        with timed_warm("Saver.save"):
            saver.save(sess, "./checkpoint-1")
        with timed_warm("tf.save"):
            save_model(tf, sess, "model.gf", x, y)
    with tf.Session() as sess, timed_warm("Saver.restore"):
        saver.restore(sess, "./checkpoint-1")
        restored = sess.run(y, {x: 5})
    with timed_warm("tf.load"):
        return restored + load_model(tf, "model.gf")(7)


@sized(small=32, large=2048)
def cold_start(tf, timed, width):
    x = tf.placeholder(tf.float32, [None, width])
    y = perceptron(tf, width, width, 10)(x)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        save_model(tf, sess, "model.gf", x, y)
    np.save("x.npy", normal(100, width))
    if tf.__name__ == "graphflow":
        command = ["-m", "graphtool", "run", "model.gf", "--input", "x=x.npy", "--out", "y.npz"]
    else:
        imports = "import numpy as np, tensorflow.compat.v1 as tf\n"
        run = "np.savez('y.npz', y=load_model(tf, 'model.gf')(np.load('x.npy')))"
        command = ["-c", imports + inspect.getsource(load_model) + run]
    without_keras = os.environ | {"TF_USE_LEGACY_KERAS": "0"}
    with timed("graphtool run"):
        subprocess.run([sys.executable, *command], check=True, env=without_keras)
    return np.abs(np.load("y.npz")["y"]).sum()
