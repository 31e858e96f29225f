"""Train a classifier of three spirals, save it, and run the file on every plugin."""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

import graphflow as tf

BACKENDS = ("numpy", "torch", "jax")
TOLERANCE = 1e-4


def spirals(count, seed):
    random = np.random.default_rng(seed)
    arms, radii = random.integers(0, 3, count), random.uniform(0.1, 1, count)
    angles = 2 * np.pi * arms / 3 + 5 * radii + random.normal(0, 0.15, count)
    return np.float32(radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)), arms


def dense(x, units, name):
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [x.shape[1], units])
        return x @ kernel + tf.get_variable("bias", [units], initializer=tf.zeros_initializer)


def train_and_save(path):
    tf.set_random_seed(0)
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    y = tf.placeholder(tf.int64, [None], name="y")
    logits = dense(tf.tanh(dense(x, 32, "hidden")), 3, "output")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
    train = tf.train.AdamOptimizer(0.02).minimize(loss)
    feeds = dict(zip((x, y), spirals(600, seed=0), strict=True))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for done in range(200, 801, 200):
            print(f"step {done}: loss {sess.run([train, loss], feeds, steps=200)[1]:.4f}")
        tf.save(path, sess, {"x": x, "y": y}, {"logits": logits, "loss": loss}, {"train": train})


def run_file(model, inputs, backend):
    arguments = ["run", str(model), "--input", f"x={inputs}", "--output", "logits"]
    arguments += ["--backend", backend, "--json"]
    print("$ graphtool", shlex.join(arguments))
    printed = subprocess.check_output([sys.executable, "-m", "graphtool", *arguments])
    return np.array(json.loads(printed)["logits"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, nargs="?", default=Path("build/demo"))
    directory = parser.parse_args().directory
    directory.mkdir(parents=True, exist_ok=True)
    model, inputs = directory / "model.gf", directory / "points.npy"
    train_and_save(model)
    points, arms = spirals(300, seed=1)
    np.save(inputs, points)

    results = []
    for backend in BACKENDS:
        results.append(run_file(model, inputs, backend))
        print(f"  accuracy on new points: {np.mean(results[-1].argmax(1) == arms):.1%}")
    spread = np.ptp(results, axis=0).max()
    print(f"The plugins' logits differ by at most {spread:.1e}.")
    if not spread <= TOLERANCE:
        sys.exit(f"That is more than {TOLERANCE}.")
    print("They agree.")


if __name__ == "__main__":
    main()
