"""Fit y = a x + b by gradient descent, to points that the graph reads from a CSV file.

    graphtool exec examples/tutorials/line_fit.py [POINTS.csv]

With no file, it makes 100 noisy points on y = 10 x - 4.
"""

import argparse
import contextlib
import random
import tempfile
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

STEPS_PER_ROUND = 1000
MOST_ROUNDS = 100


def write_sample(path):
    noise = random.Random(314)
    with path.open("w") as file:
        for _ in range(100):
            x = noise.uniform(-10, 10)
            print(x, 10 * x - 4 + noise.uniform(-20, 20), sep=",", file=file)
    return path


def read_columns(path):
    files = tf.train.string_input_producer([str(path)], num_epochs=1)
    _, line = tf.TextLineReader().read(files)
    point = tf.decode_csv(line, record_defaults=[[], []])
    batch = tf.train.batch(point, batch_size=100, allow_smaller_final_batch=True)
    batches = []
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
        with contextlib.suppress(tf.errors.OutOfRangeError):
            while True:
                batches.append(sess.run(batch))
        coordinator.request_stop()
        coordinator.join(threads)
    return np.hstack(batches)


def fit(xs, ys, rate):
    x, y = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.float32, [None])
    a, b = tf.Variable(0.0, name="a"), tf.Variable(0.0, name="b")
    rss = tf.reduce_sum(tf.square(y - a * x - b))
    descend = tf.train.GradientDescentOptimizer(rate).minimize(rss)
    points, previous = {x: xs, y: ys}, None
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(MOST_ROUNDS):
            error, *line = sess.run([rss, a, b], points)
            if not np.isfinite(error):
                raise SystemExit("The descent diverged. Try a smaller --rate.")
            # In float32 the RSS stops falling well before the line stops moving.
            if line == previous:
                break
            previous = line
            print("RSS", float(f"{error:.6g}"))
            for _ in range(STEPS_PER_ROUND):
                sess.run(descend, points)
    return line


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("points", nargs="?", help="rows of x,y")
    parser.add_argument("--rate", type=float, default=1e-5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        xs, ys = read_columns(options.points or write_sample(Path(scratch, "points.csv")))
    a, b = fit(xs, ys, options.rate)
    print(f"a = {a:.3f}, b = {b:.3f}")


if __name__ == "__main__":
    tf.disable_v2_behavior()
    main()
