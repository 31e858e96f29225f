"""Train a 784-128-32-10 network on MNIST, and save it with its training step.

    python examples/mnist_mlp.py DIR --backend jax --save model.gf
    python examples/mnist_mlp.py DIR --backend torch --resume model.gf --epochs 1

DIR holds the four gzipped IDX files of the MNIST database (LeCun, Cortes and Burges).
"""

import argparse
import gzip
import itertools
import tempfile
from pathlib import Path

import numpy as np

import graphflow as tf

BATCH = 100


def read_split(directory, split):
    def payload(kind, header_bytes):
        content = gzip.decompress((directory / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    images = payload("images-idx3", 16).reshape(-1, 784) / np.float32(255)
    return images, payload("labels-idx1", 8).astype(np.int64)


def save_untrained(path):
    tf.set_random_seed(0)
    images = tf.placeholder(tf.float32, [None, 784], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    activations = images
    for layer, shape in enumerate(itertools.pairwise([784, 128, 32, 10])):
        with tf.variable_scope(f"layer{layer}"):
            kernel = tf.get_variable("kernel", shape)
            bias = tf.get_variable("bias", shape[1:], initializer=tf.zeros_initializer)
            logits = tf.nn.xw_plus_b(activations, kernel, bias)
            activations = tf.nn.relu(logits)
    loss = tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    )
    accuracy = tf.reduce_mean(tf.to_float(tf.equal(tf.argmax(logits, 1), labels)))
    step = tf.train.get_or_create_global_step()
    rate = tf.train.exponential_decay(0.003, step, decay_steps=600, decay_rate=0.7)
    train = tf.train.AdamOptimizer(rate).minimize(loss, step)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        outputs = {"logits": logits, "loss": loss, "accuracy": accuracy, "step": step}
        tf.save(path, sess, {"images": images, "labels": labels}, outputs, {"train": train})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--backend")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--resume", help="a file that an earlier run saved")
    parser.add_argument("--save")
    options = parser.parse_args()
    images, labels = read_split(options.directory, "train")
    test_images, test_labels = read_split(options.directory, "t10k")

    with tempfile.TemporaryDirectory() as scratch:
        if not options.resume:
            options.resume = Path(scratch, "untrained.gf")
            save_untrained(options.resume)
        model = tf.load(options.resume, backend=options.backend)
    for _ in range(options.epochs):
        order = np.random.default_rng(model.run("step")).permutation(len(images))
        for rows in np.array_split(order, len(order) // BATCH):
            model.run("train", images=images[rows], labels=labels[rows])
        step, accuracy = model.run(["step", "accuracy"], images=test_images, labels=test_labels)
        print(f"step {step}: test accuracy {accuracy:.2%}")
    if options.save:
        model.save(options.save)


if __name__ == "__main__":
    main()
