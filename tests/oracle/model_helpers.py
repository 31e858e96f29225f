"""What the cases for layers, losses, metrics and cells share.

No result depends on a random initializer: variables are overwritten with seeded values in name
order, so a misnamed variable also changes the numbers.
"""

import contextlib

import numpy as np

from helpers import names, normal, started


def uniform(*shape, seed=0):
    return np.random.RandomState(seed).uniform(0.05, 0.95, shape).astype(np.float32)


def by_name(variables):
    return sorted(variables, key=lambda variable: variable.name)


def shapes(variables):
    return {variable.name: variable.shape.as_list() for variable in variables}


def values(sess, variables):
    return sess.run({variable.name: variable for variable in variables})


@contextlib.contextmanager
def loaded(tf):
    """An initialized Session whose trainable variables hold seeded values, in name order."""
    random = np.random.RandomState(7)
    with started(tf) as sess:
        for variable in by_name(tf.trainable_variables()):
            value = random.uniform(-0.5, 0.5, variable.shape.as_list())
            variable.load(value.astype(variable.dtype.base_dtype.as_numpy_dtype), sess)
        yield sess


def batch_of(tf, array):
    """A placeholder for `array` whose first dimension is unknown."""
    return tf.placeholder(tf.as_dtype(array.dtype), [None, *array.shape[1:]])


def leaves(structure):
    if isinstance(structure, (list, tuple)):
        return [leaf for item in structure for leaf in leaves(item)]
    return [structure]


def blend(tf, outputs):
    """A scalar that depends unevenly on every element of every output."""
    terms = []
    for i, y in enumerate(leaves(outputs)):
        weights = tf.cast((tf.range(tf.size(y)) + i) % 7 - 3, y.dtype) / 8
        terms.append(tf.reduce_sum(tf.reshape(y, [-1]) * weights))
    return tf.add_n(terms)


def examine(tf, build, array, gradients=True):
    """The variables `build` creates, its outputs with their static shapes, and its gradients."""
    x = batch_of(tf, array)
    outputs = build(x)
    fetches = {"outputs": leaves(outputs)}
    if gradients:
        sources = {"input": x, **{v.name: v for v in tf.trainable_variables()}}
        slopes = tf.gradients(blend(tf, outputs), list(sources.values()))
        fetches["gradients"] = dict(zip(sources, map(tf.convert_to_tensor, slopes), strict=True))
    with loaded(tf) as sess:
        return {
            "variables": shapes(tf.global_variables()),
            "static_shapes": [y.shape.as_list() for y in leaves(outputs)],
            **sess.run(fetches, {x: array}),
        }


def train(tf, loss, step, feed):
    """Three training steps: the loss before each, then the trainable variables."""
    with loaded(tf) as sess:
        losses = []
        for _ in range(3):
            losses.append(sess.run(loss, feed))
            sess.run(step, feed)
        return {"losses": losses, "weights": values(sess, tf.trainable_variables())}


def normalize(tf, shape, **options):
    """Batch normalization: three training batches with UPDATE_OPS, then one inference batch."""
    x = tf.placeholder(tf.float32, [None, *shape[1:]])
    training = tf.placeholder(tf.bool, [])
    y = tf.layers.batch_normalization(x, training=training, **options)
    updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    steps = []
    with loaded(tf) as sess:
        for seed, mode in enumerate([True, True, True, False]):
            feed = {x: 2 * normal(*shape, seed=seed) + 1, training: mode}
            steps.append([sess.run([y, updates], feed)[0], values(sess, tf.global_variables())])
    return {"trainable": names(tf.trainable_variables()), "steps": steps}


def losses_and_slopes(tf, build, array):
    """Each loss that `build` makes from the predictions, with its gradient."""
    x = batch_of(tf, array)
    with started(tf) as sess:
        return sess.run([[loss, tf.gradients(loss, x)[0]] for loss in build(x)], {x: array})


def stream(tf, build, batches):
    """What a metric's update returns for each batch, and the value it then has."""
    inputs = [batch_of(tf, array) for array in batches[0]]
    value, update = build(*inputs)
    with started(tf) as sess:
        steps = [
            [sess.run(update, dict(zip(inputs, batch, strict=True))), sess.run(value)]
            for batch in batches
        ]
    return {"locals": shapes(tf.local_variables()), "steps": steps}


def scored_batches():
    """Three batches of boolean labels and scores between 0 and 1."""
    return [
        (uniform(12, seed=s) + uniform(12, seed=s + 5) > 1, uniform(12, seed=s)) for s in range(3)
    ]


def class_batches():
    """Three batches of true and predicted classes out of three."""
    random = np.random.RandomState(3)
    return [tuple(random.randint(0, 3, (2, 8)).astype(np.int64)) for _ in range(3)]


def unroll(tf, cell, gradients=True, **options):
    """`examine` for a cell under dynamic_rnn, with 3 sequences of 4 steps and 2 features."""
    return examine(
        tf,
        lambda x: tf.nn.dynamic_rnn(cell, x, dtype=tf.float32, **options),
        normal(3, 4, 2),
        gradients,
    )
