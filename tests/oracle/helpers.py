"""What the case files share. `tf` is graphflow, or TensorFlow while results are recorded."""

import contextlib
import os
import tempfile

import numpy as np

NAN, INF = float("nan"), float("inf")


def f32(*values):
    return np.array(values, np.float32)


def f64(*values):
    return np.array(values, np.float64)


def i32(*values):
    return np.array(values, np.int32)


def i64(*values):
    return np.array(values, np.int64)


def text(*values):
    return np.array([value.encode() for value in values], object)


def normal(*shape, seed=0):
    return np.random.RandomState(seed).standard_normal(shape).astype(np.float32)


def ramp(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


@contextlib.contextmanager
def started(tf):
    """A Session whose global and local variables are initialized."""
    with tf.Session() as sess:
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        yield sess


@contextlib.contextmanager
def queues_running(tf):
    """An initialized Session with its queue runners started."""
    with started(tf) as sess:
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
        try:
            yield sess
        finally:
            coordinator.request_stop()
            coordinator.join(threads, stop_grace_period_secs=10)


@contextlib.contextmanager
def temporary(name, content=None):
    """A path in a temporary directory, holding `content` if that is given."""
    with tempfile.TemporaryDirectory() as directory:
        path = os.path.join(directory, name)
        if content is not None:
            with open(path, "wb") as file:
                file.write(content)
        yield path


def run(tf, fetches, feed=None):
    with started(tf) as sess:
        return sess.run(fetches, feed)


def repeat(tf, fetches, times):
    with started(tf) as sess:
        return [sess.run(fetches) for _ in range(times)]


def drain(tf, sess, fetches):
    """Fetch until OutOfRangeError."""
    values = []
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while len(values) < 100:
            values.append(sess.run(fetches))
    return values


def elements(tf, dataset):
    with started(tf) as sess:
        return drain(tf, sess, tf.data.make_one_shot_iterator(dataset).get_next())


def apply(tf, build, *arrays, static=True):
    """Run `build` on placeholders fed with `arrays`; with static=False only ranks are known."""
    feeds = {
        tf.placeholder(tf.as_dtype(a.dtype), a.shape if static else [None] * a.ndim): a
        for a in map(np.asarray, arrays)
    }
    return run(tf, build(*feeds), feeds)


def slopes(tf, build, *arrays, order=1, static=True):
    """The gradients of the sum of `build`'s output, taken `order` times for each float input."""

    def differentiate(*inputs):
        y = build(*inputs)
        results = []
        for x in inputs:
            if x.dtype.is_floating:
                gradient = y
                for _ in range(order):
                    gradient = tf.convert_to_tensor(tf.gradients(gradient, x)[0])
                results.append(gradient)
        return results

    return apply(tf, differentiate, *arrays, static=static)


def both_ways(tf, build, *arrays, static=True):
    """The output of `build`, then its gradients under an uneven upstream gradient."""

    def differentiate(*inputs):
        y = build(*inputs)
        upstream = tf.reshape(tf.cast(tf.range(tf.size(y)) % 7 + 1, y.dtype) / 4, tf.shape(y))
        gradients = tf.gradients(y, [x for x in inputs if x.dtype.is_floating], upstream)
        return [y] + [tf.convert_to_tensor(gradient) for gradient in gradients]

    return apply(tf, differentiate, *arrays, static=static)


def train_dense(tf, optimizer, dtype=np.float32, **options):
    """Weights and slots of a small regression after five steps."""
    w = tf.Variable(normal(3, 2, seed=1).astype(dtype), name="w")
    x, y = normal(4, 3, seed=2).astype(dtype), normal(4, 2, seed=3).astype(dtype)
    step = optimizer.minimize(tf.reduce_mean(tf.square(tf.matmul(x, w) - y)), **options)
    with started(tf) as sess:
        for _ in range(5):
            sess.run(step)
        slots = {name: optimizer.get_slot(w, name) for name in optimizer.get_slot_names()}
        return sess.run({"w": w, **slots})


def train_sparse(tf, optimizer, penalty=None, **options):
    """An embedding and its slots after five steps with repeated, skipped and unused rows."""
    w = tf.Variable(normal(5, 2, seed=1), name="w")
    ids = tf.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.square(tf.nn.embedding_lookup(w, ids) - 0.5))
    step = optimizer.minimize(loss if penalty is None else loss + penalty(w), **options)
    with started(tf) as sess:
        for rows in ([0, 1, 1], [2], [0, 3, 3, 3], [2, 1], [2]):
            sess.run(step, {ids: rows})
        slots = {name: optimizer.get_slot(w, name) for name in optimizer.get_slot_names()}
        return sess.run({"w": w, **slots})


def schedule(tf, build):
    """A learning rate at a range of global steps."""
    step = tf.placeholder(tf.int64, [])
    rate = build(step)
    with started(tf) as sess:
        return np.array([sess.run(rate, {step: n}) for n in (0, 1, 3, 4, 5, 8, 9, 13)])


def names(items):
    return [item.name for item in items]
