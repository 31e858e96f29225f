"""The workloads of wide.py that repeat a step. Each is a function of `tf` and its sizes.

It builds a graph, and gives a function of a session and the step's number, which gives a loss.
"""

import tempfile
from pathlib import Path

import numpy as np

STEPS = {}
BATCHES = 8


def sized(small, large):
    """Each size is the count of warm-up steps, then the workload's arguments."""

    def register(build):
        STEPS[build.__name__] = build, {"small": small, "large": large}
        return build

    return register


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def integers(limit, *shape, seed=0):
    return np.random.default_rng(seed).integers(limit, size=shape, dtype=np.int32)


def weights(tf, *shape):
    return tf.Variable(tf.random_normal(shape, stddev=float(np.prod(shape[:-1])) ** -0.5))


def layer(tf, inputs, outputs):
    kernel, bias = weights(tf, inputs, outputs), tf.Variable(tf.zeros([outputs]))
    return lambda x: tf.matmul(x, kernel) + bias


def perceptron(tf, inputs, width, outputs, between=lambda x: x):
    *hidden, last = layer(tf, inputs, width), layer(tf, width, width), layer(tf, width, outputs)

    def apply(x):
        for each in hidden:
            x = between(tf.nn.relu(each(x)))
        return last(x)

    return apply


def cross_entropy(tf, labels, logits):
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return tf.reduce_mean(losses)


def training(tf, loss, feeds=lambda seed: {}, optimizer=None, batches=BATCHES):
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train = (optimizer or tf.train.AdamOptimizer(1e-4)).minimize(loss)
    fed = [feeds(seed) for seed in range(batches)]
    return lambda sess, step: sess.run([train, loss], fed[step % batches])[1]


def classifying(tf, classes, logits_of, batch, *shape):
    x, y = tf.placeholder(tf.float32, [None, *shape]), tf.placeholder(tf.int32, [None])
    return training(
        tf,
        cross_entropy(tf, y, logits_of(x)),
        lambda seed: {x: normal(batch, *shape, seed=seed), y: integers(classes, batch, seed=seed)},
    )


@sized(small=(300, 16, 20, 32), large=(20, 64, 50, 256))
def dynamic_rnn(tf, batch, length, width):
    def logits_of(x):
        start = tf.random_uniform_initializer(-0.1, 0.1, seed=1)
        cell = tf.nn.rnn_cell.LSTMCell(width, initializer=start)
        outputs, _ = tf.nn.dynamic_rnn(cell, x, dtype=tf.float32)
        return layer(tf, width, 10)(tf.reduce_mean(outputs, 1))

    return classifying(tf, 10, logits_of, batch, length, width // 2)


@sized(small=(600, 8, 16, 32), large=(20, 16, 128, 256))
def transformer(tf, batch, length, width, heads=4):
    def normalised(x):
        mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
        scale, shift = tf.Variable(tf.ones([width])), tf.Variable(tf.zeros([width]))
        return (x - mean) * tf.rsqrt(variance + 1e-5) * scale + shift

    def by_head(x):
        return tf.transpose(tf.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    def logits_of(x):
        x = tf.reshape(x, [-1, width])
        query, key, value = (by_head(layer(tf, width, width)(x)) for _ in range(3))
        scores = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5
        mixed = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), [0, 2, 1, 3])
        x = normalised(x + layer(tf, width, width)(tf.reshape(mixed, [-1, width])))
        hidden = tf.nn.relu(layer(tf, width, 4 * width)(x))
        x = normalised(x + layer(tf, 4 * width, width)(hidden))
        return layer(tf, width, 10)(tf.reduce_mean(tf.reshape(x, [-1, length, width]), 1))

    return classifying(tf, 10, logits_of, batch, length, width)


@sized(small=(500, 8, 8, 16), large=(20, 32, 32, 64))
def resnet(tf, batch, side, channels):
    def convolved(x):
        x = tf.nn.conv2d(x, weights(tf, 3, 3, channels, channels), [1, 1, 1, 1], "SAME")
        return tf.layers.batch_normalization(x, training=True)

    def logits_of(x):
        x = tf.nn.relu(x + convolved(tf.nn.relu(convolved(x))))
        return layer(tf, channels, 10)(tf.reduce_mean(x, [1, 2]))

    return classifying(tf, 10, logits_of, batch, side, side, channels)


@sized(small=(800, 32, 16, 64), large=(30, 256, 784, 512))
def gan(tf, batch, features, width):
    def loss_for(label, logits):
        labels = label * tf.ones_like(logits)
        return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits))

    with tf.name_scope("generator"):
        fake = tf.tanh(perceptron(tf, 32, width, features)(tf.random_normal([batch, 32])))
    with tf.name_scope("critic"):
        critic = perceptron(tf, features, width, 1, lambda x: tf.nn.dropout(x, rate=0.3))
    real = tf.placeholder(tf.float32, [None, features])
    on_real, on_fake = critic(real), critic(fake)
    losses = {
        "critic": loss_for(1.0, on_real) + loss_for(0.0, on_fake),
        "generator": loss_for(1.0, on_fake),
    }
    train_critic, train_generator = (
        tf.train.GradientDescentOptimizer(1e-3).minimize(loss, var_list=tf.trainable_variables(who))
        for who, loss in losses.items()
    )
    batches = [normal(batch, features, seed=seed) for seed in range(BATCHES)]

    def step(sess, step):
        sess.run(train_critic, {real: batches[step % BATCHES]})
        return sess.run([train_generator, losses["generator"]])[1]

    return step


@sized(small=(600, 500, 200, 16), large=(30, 20_000, 2000, 64))
def gcn(tf, nodes, words, width):
    def sparse(columns, each_row):
        places = np.arange(nodes)[:, None] * columns + integers(columns, nodes, each_row)
        indices = np.stack(np.divmod(np.unique(places), columns), 1)
        return indices, np.full(len(indices), 1 / each_row, np.float32), (nodes, columns)

    edges, features = tf.sparse_placeholder(tf.float32), tf.sparse_placeholder(tf.float32)
    times = tf.sparse_tensor_dense_matmul
    hidden = tf.nn.relu(times(edges, times(features, weights(tf, words, width))))
    logits = times(edges, tf.matmul(tf.nn.dropout(hidden, rate=0.5), weights(tf, width, 7)))
    feeds = {edges: sparse(nodes, 5), features: sparse(words, 18)}
    loss = cross_entropy(tf, integers(7, nodes), logits)
    return training(tf, loss, lambda seed: feeds, tf.train.AdamOptimizer(1e-2))


@sized(small=(1500, 32, 5000, 32, 16), large=(400, 512, 100_000, 128, 256))
def word2vec(tf, batch, words, width, negatives):
    x, y = tf.placeholder(tf.int32, [batch]), tf.placeholder(tf.int32, [batch, 1])
    embedded = tf.nn.embedding_lookup(tf.Variable(tf.random_uniform([words, width], -1, 1)), x)
    kernel, bias = weights(tf, words, width), tf.Variable(tf.zeros([words]))
    return training(
        tf,
        tf.reduce_mean(tf.nn.nce_loss(kernel, bias, y, embedded, negatives, words)),
        lambda seed: {
            x: integers(words, batch, seed=seed),
            y: integers(words, batch, 1, seed=seed),
        },
        tf.train.GradientDescentOptimizer(0.1),
    )


@sized(small=(1000, 40, 32), large=(300, 300, 256))
def changing_shapes(tf, shapes, width):
    x, y = tf.placeholder(tf.float32, [None, width]), tf.placeholder(tf.int32, [None])
    rows = 1 + np.random.default_rng(0).permutation(shapes)
    return training(
        tf,
        cross_entropy(tf, y, perceptron(tf, width, width, 10)(x)),
        lambda at: {x: normal(rows[at], width, seed=at), y: integers(10, rows[at], seed=at)},
        batches=shapes,
    )


@sized(small=(60, 32, 32), large=(60, 512, 512))
def ops_in_the_loop(tf, batch, width):
    x = tf.placeholder(tf.float32, [None, width])
    logits, rows = perceptron(tf, width, width, 10)(x), normal(batch, width)
    return lambda sess, step: sess.run(tf.reduce_mean(tf.reduce_max(logits, 1)), {x: rows})


def _classifier(tf, width):
    x = tf.placeholder(tf.float32, [None, width])
    return x, tf.nn.softmax(perceptron(tf, width, width, 10)(x)), normal(BATCHES, 1, width)


@sized(small=(15_000, 32), large=(3000, 1024))
def one_row(tf, width):
    x, y, rows = _classifier(tf, width)
    return lambda sess, step: sess.run(y, {x: rows[step % BATCHES]})[0, 0]


def save_model(tf, sess, path, x, y):
    if tf.__name__ == "graphflow":
        tf.save(path, sess, {"x": x}, {"y": y})
    else:
        tf.saved_model.simple_save(sess, path, {"x": x}, {"y": y})


def load_model(tf, path):
    """The function from x to y that `save_model` wrote."""
    if tf.__name__ == "graphflow":
        model = tf.load(path)
        return lambda rows: model.run("y", x=rows)
    sess = tf.Session(graph=tf.Graph())
    signature = tf.saved_model.load(sess, ["serve"], path).signature_def["serving_default"]
    return lambda rows: sess.run(signature.outputs["y"].name, {signature.inputs["x"].name: rows})


@sized(small=(15_000, 32), large=(3000, 1024))
def one_row_loaded(tf, width):
    x, y, rows = _classifier(tf, width)
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        sess.run(tf.global_variables_initializer())
        save_model(tf, sess, path := str(Path(folder, "model.gf")), x, y)
        model = load_model(tf, path)
    return lambda sess, step: model(rows[step % BATCHES])[0, 0]


@sized(small=(1500, 32, 4), large=(150, 128, 32))
def dataset(tf, batch, side):
    def prepared(image, label):
        image = tf.cast(image, tf.float32) / 255 - 0.5
        return tf.reshape(tf.reverse(image, [1]), [-1]), label

    images = integers(256, 4096, side, side, 3).astype(np.uint8)
    examples = tf.data.Dataset.from_tensor_slices((images, integers(10, len(images))))
    batches = examples.shuffle(1000, seed=1).repeat().map(prepared).batch(batch).prefetch(2)
    x, y = tf.data.make_one_shot_iterator(batches).get_next()
    return training(tf, cross_entropy(tf, y, layer(tf, side * side * 3, 10)(x)))
