"""The tutorial's network of two hidden layers, with TensorFlow's names for its variables."""

from __future__ import annotations

import math

import graphflow as tf
from graphflow._src.core.typing import TensorLike

NUM_CLASSES = 10
IMAGE_SIZE = 28
IMAGE_PIXELS = IMAGE_SIZE * IMAGE_SIZE


def inference(images: tf.Tensor, hidden1_units: int, hidden2_units: int) -> tf.Tensor:
    """The logits of a batch of flattened images."""
    layers = {"hidden1": hidden1_units, "hidden2": hidden2_units, "softmax_linear": NUM_CLASSES}
    x, width = images, IMAGE_PIXELS
    for scope, units in layers.items():
        with tf.name_scope(scope):
            start = tf.truncated_normal([width, units], stddev=1 / math.sqrt(width))
            weights = tf.Variable(start, name="weights")
            biases = tf.Variable(tf.zeros([units]), name="biases")
            x, width = tf.matmul(x, weights) + biases, units
            if scope != "softmax_linear":
                x = tf.nn.relu(x)
    return x


def loss(logits: TensorLike, labels: TensorLike) -> tf.Tensor:
    """The mean cross-entropy of a batch, whose labels are class numbers."""
    return tf.losses.sparse_softmax_cross_entropy(tf.cast(labels, tf.int64), logits)


def training(loss: tf.Tensor, learning_rate: TensorLike) -> tf.Operation:
    """One step of gradient descent. Also adds a summary of the loss."""
    tf.summary.scalar("loss", loss)
    global_step = tf.Variable(0, name="global_step", trainable=False)
    return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss, global_step)


def evaluation(logits: TensorLike, labels: TensorLike) -> tf.Tensor:
    """How many of a batch are classified rightly."""
    return tf.reduce_sum(tf.cast(tf.nn.in_top_k(logits, labels, 1), tf.int32))
