"""tf.data beyond what TensorFlow's recorded results show."""

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.host.inputs import functions
from graphflow_backends.runtime import stacks
from helpers import elements, normal

ROWS, LABELS = normal(9, 4, 3), np.arange(9, dtype=np.int32) % 3
TABLE = normal(3, 5)

FUNCTIONS = {
    "arithmetic": lambda x, n: tf.where(x > 0, tf.sigmoid(x), x * TABLE[:, 0]) + tf.to_float(n),
    "reductions": lambda x, n: (tf.reduce_max(x, 0), tf.reduce_mean(x), tf.argmin(x, 1)),
    "layout": lambda x, n: (
        tf.tile(x[1:, ::2], [2, 1]),
        tf.concat([x, TABLE.T], 0),
        tf.fill([2], n),
    ),
    "products": lambda x, n: (x @ TABLE, TABLE.T @ tf.transpose(x), x @ tf.transpose(x)),
    "lookups": lambda x, n: (
        tf.gather(TABLE, [n, 0], axis=1),
        tf.gather(x, [n], axis=1),
        tf.gather(x, [2, 0]),
    ),
    "slices": lambda x, n: (x[n], x[:, n : n + 1] * 2),
    "scatters": lambda x, n: tf.unsorted_segment_sum(x, [n, 0, n, 1], 3),
    "sorting": lambda x, n: tuple(tf.nn.top_k(x, 2)),
    "constants": lambda x, n: (tf.shape(x), "text"),
    "random": lambda x, n: x + tf.random_normal([3], seed=1) * tf.random_uniform([], seed=2),
    "strings": lambda x, n: tf.string_to_number(tf.string_join([tf.as_string(n), ["1", "2"]])),
}


def _mapped(function):
    dataset = tf.data.Dataset.from_tensor_slices((ROWS, LABELS)).map(function).batch(9)
    return tf.nest.flatten(elements(tf, dataset))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_map_of_a_chunk_is_the_map_of_each_element(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(functions, "_FEWEST_STACKED", 99)
        expected = _mapped(FUNCTIONS[name])
    monkeypatch.delattr(functions.Function, "each")
    for got, wanted in zip(_mapped(FUNCTIONS[name]), expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert got.tolist() == wanted.tolist() or np.allclose(got, wanted, 1e-6, 1e-6)


def test_a_shape_may_depend_on_the_element():
    ranges = elements(tf, tf.data.Dataset.range(6).map(lambda n: tf.range(n % 3)))
    assert [x.tolist() for x in ranges] == [[], [0], [0, 1]] * 2


def test_large_results_are_made_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(stacks, "_STACK_BYTES", 4000)
    dataset = tf.data.Dataset.range(50).map(lambda n: tf.reduce_sum(n * np.arange(100)))
    assert elements(tf, dataset) == [n * 4950 for n in range(50)]


def test_python_is_called_only_for_the_elements_that_are_read():
    seen = []
    dataset = tf.data.Dataset.range(99).map(
        lambda n: tf.py_func(lambda x: seen.append(x) or x, [n], tf.int64)
    )
    assert elements(tf, dataset.take(3)) == seen == [0, 1, 2]


def test_elements_share_no_memory_with_what_was_fed_or_fetched():
    x, value = tf.placeholder(tf.int32), np.array([[1, 2]], np.int32)
    iterator = tf.data.Dataset.from_tensor_slices(x).repeat().make_initializable_iterator()
    with tf.Session() as sess:
        sess.run(iterator.initializer, {x: value})
        value[:] = 0
        sess.run(iterator.get_next())[:] = 0
        assert sess.run(iterator.get_next()).tolist() == [1, 2]


def test_an_endless_dataset_of_faults_does_not_hang():
    dataset = tf.data.Dataset.from_tensors("x").repeat().map(tf.string_to_number)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Cannot convert 'x'"):
        elements(tf, dataset)


def test_a_timeout_ends_a_search_through_an_endless_dataset():
    item = tf.data.Dataset.range(9).repeat().filter(lambda n: n < 0).make_one_shot_iterator()
    with pytest.raises(tf.errors.DeadlineExceededError):
        tf.Session().run(item.get_next(), options=tf.RunOptions(timeout_in_ms=20))


def test_a_generators_error_keeps_its_message():
    dataset = tf.data.Dataset.from_generator(lambda: ({}[key] for key in ["absent"]), tf.int32)
    with pytest.raises(tf.errors.UnknownError, match="KeyError: 'absent'"):
        elements(tf, dataset)


def test_a_pattern_must_match(tmp_path):
    with pytest.raises(tf.errors.InvalidArgumentError, match="No files matched"):
        elements(tf, tf.data.Dataset.list_files(str(tmp_path / "*")))


def test_a_saved_model_trains_from_its_own_dataset(tmp_path, backend):
    iterator = (
        tf.data.Dataset.range(4)
        .map(lambda n: tf.to_float(n * n))
        .batch(2)
        .make_initializable_iterator()
    )
    total = tf.Variable(0.0)
    step = total.assign_add(tf.reduce_sum(iterator.get_next()))
    with tf.Session() as sess:
        sess.run(total.initializer)
        tf.save(
            tmp_path / "m.gf", sess, outputs={"step": step}, targets={"start": iterator.initializer}
        )
    model = tf.load(tmp_path / "m.gf")
    model.run("start")
    assert [model.run("step"), model.run("step")] == [1, 14]


def test_a_cache_file_appears_only_when_it_is_whole(tmp_path):
    dataset = tf.data.Dataset.range(3).cache(str(tmp_path / "kept"))
    first, second = (dataset.make_initializable_iterator() for _ in range(2))
    with tf.Session() as sess:
        sess.run([first.initializer, second.initializer])
        sess.run(first.get_next())
        with pytest.raises(tf.errors.AlreadyExistsError, match="Another iterator is writing"):
            sess.run(second.get_next())
        sess.run(first.initializer)
        assert not [*tmp_path.iterdir()]
        (tmp_path / "kept.cache").write_bytes(b"not a cache, though it has the name")
        with pytest.raises(tf.errors.DataLossError):
            sess.run(first.get_next())


def test_a_generator_goes_on_after_a_value_that_does_not_fit():
    dataset = tf.data.Dataset.from_generator(lambda: [1, [2, 2], 3], tf.int32, [])
    kept = dataset.apply(tf.data.experimental.ignore_errors()).batch(9)
    assert tf.Session().run(kept.make_one_shot_iterator().get_next()).tolist() == [1, 3]
