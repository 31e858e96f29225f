"""Datasets whose functions use variables or have effects, and those of sparse tensors."""

import numpy as np

from helpers import elements, i64, started


def functions_see_the_present_value(tf):
    results = []
    for kind in (False, True):
        scale = tf.Variable(1, dtype=tf.int64, use_resource=kind)
        dataset = tf.data.Dataset.range(1000).filter(lambda x, s=scale: x % 8 >= s)
        dataset = dataset.map(lambda x, s=scale: x * s).shuffle(3, seed=1)
        iterator = dataset.make_initializable_iterator()
        element = iterator.get_next()
        with started(tf) as sess:
            sess.run(iterator.initializer)
            for value in (2, 5, 1):
                results += [sess.run(element) for _ in range(3)]
                scale.load(value, sess)
    return results


def effects_run_in_the_order_they_were_built(tf):
    count, seen = tf.Variable(0, dtype=tf.int64, use_resource=True), []

    def function(x):
        before = count + 0
        count.assign_add(x)
        tf.py_func(lambda value: seen.append(int(value)), [count], [])
        tf.cond(x > 1, lambda: [count.assign_add(100), x][1], lambda: x)
        return before, count + 0

    iterator = tf.data.Dataset.range(100).map(function).make_initializable_iterator()
    element = iterator.get_next()
    with started(tf) as sess:
        sess.run(iterator.initializer)
        return [[sess.run(element) for _ in range(4)], seen, sess.run(count)]


def error_assertion_that_the_result_does_not_need(tf):
    def function(x):
        tf.assert_less(x, np.int64(20))
        return x

    return elements(tf, tf.data.Dataset.range(30).map(function))


def _sparse(tf):
    return tf.SparseTensorValue(
        i64([0, 1], [0, 2], [2, 0]), np.array([b"a", b"b\0", b""], object), i64(3, 4)
    )


def sparse_slices_and_batches(tf):
    rows = tf.data.Dataset.from_tensor_slices((_sparse(tf), [7, 8, 9]))
    datasets = [rows, rows.batch(2), rows.repeat(2).batch(3).batch(2), rows.batch(2).unbatch()]
    datasets += [tf.data.Dataset.from_tensors({"x": _sparse(tf)})]
    shapes = [tf.nest.flatten(tf.data.get_output_shapes(x))[0].as_list() for x in datasets]
    described = [repr(tf.data.get_output_types(x)) for x in datasets] + shapes
    return [described, [elements(tf, x) for x in datasets]]


def sparse_results_of_a_function_are_padded_by_batch(tf):
    lines = tf.data.Dataset.from_tensor_slices(["a b c", "", "d"])
    words = lines.map(lambda line: tf.string_split([line]))
    return elements(tf, words.filter(lambda x: tf.size(x.values) < 9).batch(2))


def sparse_elements_through_a_declared_iterator(tf):
    rows = tf.data.Dataset.from_tensor_slices(_sparse(tf))
    iterator = tf.data.Iterator.from_structure(tf.string, [4], output_classes=rows.output_classes)
    with started(tf) as sess:
        sess.run(iterator.make_initializer(rows))
        return sess.run(tf.sparse.to_dense(iterator.get_next(), ""))


def slices_of_a_sparse_tensor_as_parts(tf):
    sparse = tf.SparseTensor.from_value(_sparse(tf))
    return elements(tf, tf.data.Dataset.from_sparse_tensor_slices(sparse))


def serialized_sparse_tensors(tf):
    numbers = tf.SparseTensor([[0, 1], [2, 0]], [1.5, 2.5], [3, 2])
    rows, whole = tf.serialize_many_sparse(numbers), tf.serialize_sparse(numbers)
    stacked = [tf.deserialize_many_sparse(x, tf.float32) for x in (rows, [whole, whole])]
    with started(tf) as sess:
        return sess.run([whole, stacked])


def error_padded_batch_of_sparse_tensors(tf):
    return tf.data.Dataset.from_tensor_slices(_sparse(tf)).padded_batch(2, [None])


def scalar_strings_through_lists(tf):
    names = tf.constant([b"cat", b"d\0", b""])
    written = tf.TensorArray(tf.string, 2).write(1, "x").write(0, "").stack()
    results = [tf.map_fn(lambda x: x + ".png", names), tf.scan(tf.add, names), written]
    with started(tf) as sess:
        return sess.run([*results, "data/" + results[0]])
