"""Datasets of datasets, choices among datasets, and caches in files."""

from helpers import elements, run, temporary


def windows(tf):
    numbers = tf.data.Dataset.range(7)
    settings = [(3,), (3, 1, 1, True), (3, 2, 2), (2, 5)]
    return [elements(tf, numbers.window(*x).flat_map(lambda w: w.batch(9))) for x in settings]


def windows_of_structures(tf):
    rows = tf.data.Dataset.from_tensor_slices(({"a": [1, 2, 3]}, ["x", "y", "z"]))
    shuffled = rows.window(2, 1).shuffle(3, seed=1)
    return elements(tf, shuffled.flat_map(lambda a, b: tf.data.Dataset.zip((a["a"], b)).batch(2)))


def datasets_as_elements(tf):
    listed = tf.data.Dataset.from_tensor_slices([tf.data.Dataset.range(n) for n in (2, 3)])
    mapped = tf.data.Dataset.range(6).map(tf.data.Dataset.range)
    return [elements(tf, x.interleave(lambda inner: inner, 2)) for x in (listed, mapped)]


def chosen(tf):
    sources = [tf.data.Dataset.range(2), tf.data.Dataset.range(10, 14)]
    choices = tf.data.experimental.Counter(1, 3).map(lambda n: n % 2)
    sampled = tf.data.experimental.sample_from_datasets(sources, [0.3, 0.7], seed=1)
    drawn = sorted(int(x) for x in elements(tf, sampled))
    return [elements(tf, tf.data.experimental.choose_from_datasets(sources, choices)), drawn]


def cached_in_a_file(tf):
    options = tf.data.Options()
    options.experimental_threading.private_threadpool_size = 2
    with temporary("cache") as path:
        sources = [
            tf.data.Dataset.from_tensor_slices((x, [1.5] * len(x))) for x in ([b"a", b""], [b"c"])
        ]
        return [elements(tf, x.cache(path).repeat(2).with_options(options)) for x in sources]


def folds(tf):
    numbers = tf.data.Dataset.range(5)
    zero, empty = tf.constant(0, tf.int64), tf.zeros([0], tf.int64)
    totals = [x.reduce(zero, tf.add) for x in (numbers, numbers.take(0))]
    grown = numbers.reduce({"all": empty}, lambda s, n: {"all": tf.concat([s["all"], [n]], 0)})
    pairs = numbers.apply(tf.data.experimental.scan(zero, lambda s, n: (s + n, (s, n))))
    single = tf.data.experimental.get_single_element(numbers.batch(9))
    return [run(tf, [totals, grown["all"], single]), elements(tf, pairs)]


def error_more_than_a_single_element(tf):
    run(tf, tf.data.experimental.get_single_element(tf.data.Dataset.range(2)))


def shuffled_by_a_fed_seed(tf):
    seed = tf.placeholder(tf.int64, [])
    iterator = tf.data.Dataset.range(8).shuffle(8, seed).batch(8).make_initializable_iterator()
    batch, orders = iterator.get_next(), []
    with tf.Session() as sess:
        for value in (0, 5, 5):
            sess.run(iterator.initializer, {seed: value})
            orders.append(sess.run(batch))
    return orders
