"""Small models for the tests of exports. Each gives its inputs, its output and a maker of feeds."""

import numpy as np

import graphflow as tf

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def mlp():
    x = tf.placeholder(tf.float32, [None, 5])
    y = tf.layers.dense(tf.layers.dense(x, 7, tf.nn.relu), 3)
    return {"x": x}, tf.nn.softmax(y), lambda n: {"x": floats(n, 5)}


def cnn():
    x = tf.placeholder(tf.float32, [None, 8, 7, 2])
    y = tf.layers.conv2d(x, 4, 3, 2, "same")
    statistics = {
        "moving_mean_initializer": tf.random_normal_initializer(),
        "moving_variance_initializer": tf.random_uniform_initializer(0.5, 2),
    }
    y = tf.nn.relu(tf.layers.batch_normalization(y, **statistics))
    y = tf.layers.dense(tf.layers.flatten(tf.layers.max_pooling2d(y, 2, 2)), 3)
    return {"x": x}, y, lambda n: {"x": floats(n, 8, 7, 2)}


def lstm():
    x, lengths = tf.placeholder(tf.float32, [None, None, 3]), tf.placeholder(tf.int32, [None])
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(4), x, lengths, dtype=tf.float32)

    def feeds(n):
        return {"x": floats(n, n + 3, 3), "lengths": RANDOM.integers(0, n + 3, n, np.int32) | 1}

    return {"x": x, "lengths": lengths}, outputs + state.c[:, None], feeds


def transformer():
    ids = tf.placeholder(tf.int64, [None, None])
    batch, time = tf.unstack(tf.shape(ids))
    x = tf.nn.embedding_lookup(tf.get_variable("words", [11, 8]), ids)
    x += tf.get_variable("positions", [16, 8])[:time]
    q, k, v = (
        tf.transpose(tf.reshape(part, [batch, time, 2, 4]), [0, 2, 1, 3])
        for part in tf.split(tf.layers.dense(x, 24), 3, -1)
    )
    visible = tf.linalg.band_part(tf.ones([time, time]), -1, 0)
    weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 2 - 1e9 * (1 - visible))
    mixed = tf.reshape(tf.einsum("bhqk,bhkd->bqhd", weights, v), [batch, time, 8])
    x = tf.contrib.layers.layer_norm(x + mixed, begin_norm_axis=-1)
    hidden = tf.layers.dense(x, 16)
    y = x + tf.layers.dense(hidden * (1 + tf.erf(hidden / 2**0.5)) / 2, 8)
    return {"ids": ids}, y, lambda n: {"ids": RANDOM.integers(0, 11, (n, n + 2))}


MODELS = [mlp, cnn, lstm, transformer]


def saved(folder, inputs, outputs, targets=None):
    """The default graph, through a file."""
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.save(folder / "model.gf", sess, inputs, outputs, targets)
    return tf.load(folder / "model.gf")


def built(folder, build):
    tf.set_random_seed(1)
    inputs, y, feeds = build()
    return saved(folder, inputs, {"y": y, "loss": tf.reduce_sum(tf.sin(y))}), feeds


def assert_close(got, want):
    got = got.detach() if hasattr(got, "detach") else got
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


# Control flow. Each is a function of a [?, 3] tensor, and makes the same choices for any batch.


def branch(x):
    return tf.cond(x[0, 0] > 0, lambda: tf.sqrt(x[0, 0]) * x, lambda: tf.nn.relu(x) * x)


def stops_early(x):
    def body(y):
        return y * 1.5 + tf.sin(x)

    return tf.while_loop(lambda y: tf.norm(y) < 20, body, [x], maximum_iterations=12)


def scans(x):
    return tf.scan(lambda a, b: tf.tanh(a) * b, x) + tf.foldr(lambda a, b: a * 0.5 + b * b, x)


def nested(x):
    return tf.map_fn(lambda row: tf.map_fn(lambda a: branch(a[None, None])[0, 0], row), x)


def slices_by_counter(x):
    def body(i, total):
        return i + 1, total * tf.cos(x[i]) + tf.reduce_sum(x[: i + 1], 0)

    return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, [0, tf.ones([3])])[1]


def grows(x):
    def body(i, items):
        return i + 1, items.write(i, x**2 * tf.cast(i, tf.float32))

    start = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    return tf.while_loop(lambda i, _: i < 3, body, [0, start])[1].stack()


def reads_what_it_wrote(x):
    def body(i, items):
        return i + 1, items.write(i, tf.sin(items.read(i - 1)) * x)

    start = tf.TensorArray(tf.float32, 4).write(0, x)
    return tf.while_loop(lambda i, _: i < 4, body, [1, start])[1].gather([3, 1])


def never_runs(x):
    return tf.concat([tf.map_fn(tf.sin, x[:0]), x * x], 0)


def gradient_of_a_loop(x):
    return tf.gradients(tf.scan(lambda a, b: tf.tanh(a) * b, x) ** 2, x)[0]


def switches(x):
    index = tf.cast(tf.sign(x[0, 0]) + x[0, 0] // 29, tf.int32)
    return tf.switch_case(index, [lambda: x, lambda: tf.sin(x), lambda: x * x], lambda: x * 3)


FLOWS = [
    switches,
    branch,
    stops_early,
    scans,
    nested,
    slices_by_counter,
    grows,
    reads_what_it_wrote,
    never_runs,
    gradient_of_a_loop,
]


# Corners and a score. The first overlaps the second, and the last has too low a score.
BOXES = np.float32([[0, 0, 1, 1, 0.7], [0, 0, 1, 1.1, 0.9], [2, 2, 3, 3, 0.5], [4, 4, 5, 5, 0.1]])


def best_boxes(x):
    return tf.gather(x, tf.image.non_max_suppression(x[:, :4], x[:, 4], 3, 0.5, 0.2))


def of_one_input(folder, function, shape=(None, 3)):
    x = tf.placeholder(tf.float32, shape)
    return saved(folder, {"x": x}, {"y": function(x)})
