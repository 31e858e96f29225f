"""tf.data: sources, transformations and iterators."""

import collections
import gzip
import os

import numpy as np

from helpers import drain, elements, normal, ramp, started, temporary

_Pair = collections.namedtuple("Pair", "left right")


def _sizes(tf, dataset):
    return [shape.as_list() for shape in tf.nest.flatten(tf.data.get_output_shapes(dataset))]


def nested_structures(tf):
    dataset = tf.data.Dataset.from_tensor_slices(
        ({"b": ramp(3, 2), "a": ["x", "y", "z"]}, [1, 2, 3])
    )
    paired = dataset.map(lambda named, n: _Pair(named["b"] * 2, [n, n])).map(
        lambda pair: [pair.right, pair.left]
    )
    return [_sizes(tf, dataset), _sizes(tf, paired), elements(tf, dataset), elements(tf, paired)]


def seeded_shuffles(tf):
    numbers = tf.data.Dataset.range(9)
    datasets = [
        numbers.shuffle(4, seed=3).repeat(2),
        numbers.shuffle(20, seed=3, reshuffle_each_iteration=False).repeat(2),
        numbers.repeat(2).shuffle(5, seed=1),
        numbers.map(lambda n: tf.range(n % 3)).shuffle(3, seed=2),
        tf.data.Dataset.range(5000).shuffle(3000, seed=4).shard(100, 7),
    ]
    return [elements(tf, dataset) for dataset in datasets]


def graph_seed(tf):
    tf.set_random_seed(7)
    noisy = (
        tf.data.Dataset.range(6)
        .shuffle(6)
        .map(lambda n: (n, tf.random_uniform([2]), tf.random_normal([])))
    )
    found = elements(tf, noisy)
    with started(tf) as sess:
        return [found, sess.run(tf.random_uniform([]))]


def random_map_over_epochs(tf):
    noisy = tf.data.Dataset.range(5).map(lambda n: tf.random_uniform([], seed=1))
    iterator = tf.data.make_initializable_iterator(noisy.take(4).repeat(2))
    item = iterator.get_next()
    with started(tf) as sess:
        return [(sess.run(iterator.initializer), drain(tf, sess, item))[1] for _ in range(2)]


def interleaving(tf):
    numbers = tf.data.Dataset.range(1, 6)

    def copies(n):
        return tf.data.Dataset.from_tensors(n).repeat(n % 4)

    def counting(n):
        return tf.data.Dataset.range(10 * n, 11 * n)

    options = [(copies, 2, 2), (counting, 3, 1), (counting, 2, 3)]
    return [
        elements(tf, numbers.flat_map(counting)),
        *(elements(tf, numbers.interleave(*x)) for x in options),
    ]


def padded_batches(tf):
    dataset = tf.data.Dataset.range(1, 6).map(lambda n: (tf.range(n), tf.fill([n % 2 + 1], "a"), n))
    longest = dataset.padded_batch(2, ([None], [-1], []))
    fixed = dataset.padded_batch(2, ([6], [2], []), (np.int64(-1), "-", np.int64(0)), True)
    return [_sizes(tf, longest), _sizes(tf, fixed), elements(tf, longest), elements(tf, fixed)]


def rearranging(tf):
    numbers = tf.data.Dataset.range(10, 0, -2)
    datasets = [
        numbers.batch(2).unbatch().enumerate(5),
        numbers.skip(-1).concatenate(numbers.take(-1)).shard(2, 1),
        numbers.take(0).repeat(),
        numbers.shuffle(5, seed=1).cache().repeat(2),
        numbers.apply(tf.data.experimental.map_and_batch(lambda n: n * n, 2, drop_remainder=True)),
        tf.data.Dataset.zip({"b": numbers, "a": (numbers.skip(3), numbers.batch(2))}),
    ]
    return [elements(tf, dataset) for dataset in datasets]


def numeric_map(tf):
    weights = tf.constant(normal(3, 2))

    def work(x, label):
        return [
            tf.nn.softmax(tf.matmul(x, weights)),
            tf.one_hot(label, 3),
            tf.gather(x, label, axis=1) + tf.gather(weights, label),
            tf.pad(tf.transpose(x)[::-1], [[1, 0], [0, 1]]),
            tf.argmax(tf.cumsum(x, 1), 0),
        ]

    rows = tf.data.Dataset.from_tensor_slices((normal(6, 2, 3), np.arange(6) % 3))
    return elements(tf, rows.map(work).batch(6))


def map_with_control_flow_and_python(tf):
    def work(n):
        halved = tf.cond(n % 2 > 0, lambda: n * 3 + 1, lambda: n // 2)
        return halved, tf.py_func(lambda x: x + 100, [n], tf.int64)

    return elements(tf, tf.data.Dataset.range(5).map(work))


def goes_on_after_a_faulty_element(tf):
    numbers = tf.data.Dataset.from_tensor_slices(["1", "2", "x", "4", "5"]).map(tf.string_to_number)
    item, found = tf.data.make_one_shot_iterator(numbers).get_next(), []
    with started(tf) as sess:
        for _ in range(6):
            try:
                found.append(sess.run(item))
            except tf.errors.OpError as error:
                found.append(type(error).__name__)
    return [found, elements(tf, numbers.apply(tf.data.experimental.ignore_errors()))]


def generator_with_arguments(tf):
    def generate(count, word):
        for n in range(count):
            yield {"n": [n] * n, "word": word * n}

    dataset = tf.data.Dataset.from_generator(
        generate, {"n": tf.int32, "word": tf.string}, {"n": [None], "word": []}, (3, "a")
    )
    return elements(tf, dataset.repeat(2))


def feedable_iterator(tf):
    handle, limit = tf.placeholder(tf.string, []), tf.placeholder(tf.int64, [])
    item = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    first = tf.data.make_one_shot_iterator(tf.data.Dataset.range(9))
    second = tf.data.make_initializable_iterator(tf.data.Dataset.range(9).map(lambda n: n + limit))
    with started(tf) as sess:
        sess.run(second.initializer, {limit: 100})
        handles = sess.run([first.string_handle(), second.string_handle()])
        return [sess.run(item, {handle: handles[index]}) for index in (0, 1, 1, 0)]


def files(tf):
    with temporary("a.gz", gzip.compress(b"h\n1,2\n3,4\n")) as path:
        with open(path.replace("a.gz", "b.gz"), "wb") as file:
            file.write(gzip.compress(b"h\n5,6\n"))
        names = tf.data.Dataset.list_files(os.path.dirname(path) + "/*.gz", shuffle=False)
        rows = names.flat_map(lambda name: tf.data.TextLineDataset(name, "GZIP").skip(1))
        datasets = [
            rows.map(lambda row: tf.decode_csv(row, [[0], [0.0]])),
            tf.data.TextLineDataset(names, "GZIP", num_parallel_reads=2),
            tf.data.FixedLengthRecordDataset(path, 4, 2, compression_type="GZIP"),
        ]
        return [elements(tf, dataset) for dataset in datasets]


def error_batch_of_uneven_shapes(tf):
    elements(tf, tf.data.Dataset.range(3).map(tf.range).batch(2))


def error_one_shot_of_a_placeholder(tf):
    tf.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(tf.placeholder(tf.int32)))


def error_initializer_of_other_types(tf):
    tf.data.Iterator.from_structure(tf.float32).make_initializer(tf.data.Dataset.range(2))
