"""Random networks on native against float64. Which kernel serves a layer depends on the others."""

import dataclasses
import os

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.plugins.native import backend as native
from graphflow_backends.plugins.native import minibatches
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.profiles import AVX2, AVX512

# Each network draws these, so that small shapes meet every mixture of the paths of large ones.
THRESHOLDS = {
    "packed_from_multiplications": (1, 1 << 13, 1 << 17),
    "generic_from_multiplications": (1 << 12, 1 << 16, 1 << 24),
    "generic_from_rows": (16, 64),
    "winograd_from_multiplications": (1, 1 << 21),
    "parted_from_depth": (64, 512),
    "two_stage_reduction_from": (1 << 11, 1 << 19),
    "transposed_from_size": (8, 64),
    "transposed_from_columns": (8, 128),
    "framed_from_size": (1, 1 << 13),
    "l1_bytes": (1 << 9, 1 << 15),
    "l2_bytes": (1 << 11, 1 << 14, 1 << 19),
    "network_bytes": (0, 1 << 14, 1 << 20),
    "cache_shares": ((1 << 10, 1 << 13, 1 << 16), (1 << 18, 1 << 21, 1 << 23)),
}


class Network:
    """Its activations are [batch, 4, 6, width], and each layer may also read an earlier one."""

    def __init__(self, seed, dtype):
        self.random, self.dtype, self.feeds = np.random.default_rng(seed), dtype, {}
        self.batch, self.width = self.pick([1, 2, 4, 8, 12]), self.pick([5, 16, 24, 48])
        self.trains = self.pick([True, False])
        self.outputs = [self.fed(self.batch, 4, 6, self.width)]
        layers = [self.dense, self.dense, self.dense, self.convolved, self.attended, self.mixed]
        for _ in range(self.random.integers(3, 7)):
            last, earlier = self.outputs[-1], self.pick(self.outputs)
            self.outputs.append(tf.reshape(self.pick(layers)(last, earlier), last.shape))

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def normal(self, *shape):
        return self.random.standard_normal(shape, np.float32).astype(self.dtype)

    def fed(self, *shape):
        self.feeds[x := tf.placeholder(self.dtype, shape)] = self.normal(*shape)
        return x

    def weights(self, *shape):
        value = self.normal(*shape) / 2 ** (np.prod(shape[:-1], dtype=int).item().bit_length() // 2)
        return self.pick([tf.Variable, tf.Variable, tf.constant])(value)

    def dense(self, x, earlier):
        rows, square = tf.reshape(x, [-1, self.width]), self.weights(self.width, self.width)
        y = tf.matmul(rows, square, transpose_b=self.pick([False, True]))
        return self.pick([tf.tanh, tf.nn.softmax, tf.identity])(y + self.weights(self.width))

    def convolved(self, x, earlier):
        size, channels = self.pick([1, 3]), self.pick([1, self.width])
        taps = self.weights(size, size, channels, self.width)
        return tf.sigmoid(tf.nn.conv2d(x, taps, 1, "SAME")) + earlier

    def attended(self, x, earlier):
        x, keys = (tf.reshape(y, [self.batch, 24, self.width]) for y in (x, earlier))
        return tf.nn.softmax(tf.matmul(x, keys, transpose_b=True) / self.width) @ keys

    def mixed(self, x, earlier):
        width = self.width
        return self.pick(
            [
                lambda: x - tf.reduce_mean(earlier, self.pick([0, 3, [0, 1, 2]]), keepdims=True),
                lambda: tf.concat([x, earlier], 3) @ self.weights(2 * width, width),
                lambda: x[::-1] * tf.sigmoid(earlier),
                lambda: tf.gather(x, self.random.integers(self.batch, size=self.batch)) + earlier,
                lambda: tf.transpose(x, [0, 2, 1, 3]),
                lambda: x + tf.tile(earlier[:, :1], [1, 4, 1, 1]),
            ]
        )()

    def results(self, backend):
        fetches, variables = [self.outputs[-1], self.pick(self.outputs)], tf.global_variables()
        loss, train = tf.reduce_sum(fetches[0] * self.fed(*fetches[0].shape.as_list())), []
        slopes = tf.gradients(loss, variables) if self.trains and variables else []
        if used := [(g, x) for g, x in zip(slopes, variables, strict=False) if g is not None]:
            train = tf.train.GradientDescentOptimizer(1 / 8).apply_gradients(used)
        sess = tf.Session(backend=backend)
        sess.run(tf.global_variables_initializer())
        return sess.run([fetches, train], self.feeds)[0] + sess.run(variables)


# The variable NETWORKS asks for a longer run.
@pytest.mark.parametrize("seed", range(int(os.environ.get("NETWORKS", 24))))
def test_a_random_network_agrees(seed, monkeypatch):
    random = np.random.default_rng([seed, 1])
    drawn = {name: values[random.integers(len(values))] for name, values in THRESHOLDS.items()}
    machine = Machine(dataclasses.replace([AVX2, AVX512][seed % 2], **drawn), 1 + seed % 3)
    monkeypatch.setattr(native, "this_machine", lambda: machine)
    monkeypatch.setattr(native.NativePlugin, "any_shape", seed % 7 == 6)
    monkeypatch.setattr(minibatches, "_FEWEST_KERNELS", 3)
    results = []
    for backend, dtype in (("native", np.float32), ("numpy", np.float64)):
        with tf.Graph().as_default():
            results.append(Network(seed, dtype).results(backend))
    for got, want in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max())


def test_blocks_of_a_product_read_a_transposed_factor():
    random = np.random.default_rng(0)
    arrays = [random.standard_normal((rows, 128), np.float32) for rows in (2048, 128)]
    x, w = feeds = {tf.placeholder(tf.float32, a.shape): a for a in arrays}
    y = tf.nn.softmax(tf.matmul(tf.nn.softmax(x), w, transpose_b=True))
    got, want = (tf.Session(backend=name).run(y, feeds) for name in ("native", "numpy"))
    np.testing.assert_allclose(got, want, rtol=1e-5)
