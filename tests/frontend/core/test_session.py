"""Feeds, fetches, errors and the order of reads and writes."""

import collections
import threading

import numpy as np
import pytest

import graphflow as tf

HOT = 6  # enough runs for a plan to be compiled


def started():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def test_fetches_keep_their_structure():
    Pair = collections.namedtuple("Pair", "left right")
    a, b = tf.constant(1, name="a"), tf.constant([2.0])
    fetches = {"z": Pair(a, [b, "a:0"]), "y": (tf.no_op(), collections.OrderedDict(k=a))}
    result = tf.Session().run(fetches)
    assert result == {"z": Pair(1, [[2.0], 1]), "y": (None, {"k": 1})}
    assert (type(result["z"]), type(result["y"][1])) == (Pair, collections.OrderedDict)
    assert list(result) == ["z", "y"]


def test_results_are_the_same_cold_and_hot(backend):
    x = tf.placeholder(tf.float32, [None, 30])
    w = tf.Variable(np.linspace(-1, 1, 30 * 40, dtype=np.float32).reshape(30, 40))
    y = tf.nn.softmax(x @ w)
    fetches = [y, tf.gradients(tf.reduce_sum(y * y), w)[0], tf.reduce_sum(y, 0)]
    feed = {x: np.random.default_rng(0).normal(size=(50, 30))}
    with started() as sess:
        first, *others = (sess.run(fetches, feed) for _ in range(HOT))
    for other in others:
        for got, want in zip(other, first, strict=True):
            np.testing.assert_array_equal(got, want)


def test_awkward_arrays_can_be_fed(backend):
    x = tf.placeholder(tf.float32, [None, 2])
    base = np.arange(6, dtype=np.float32).reshape(3, 2)
    frozen = np.broadcast_to(base[0], (3, 2))
    y, sess = tf.reshape(x + 1, [-1]), tf.Session()
    for given in [
        base[::-1],
        base[:1][::-1],
        base.astype(">f4"),
        np.asfortranarray(base),
        frozen,
    ] * 2:
        np.testing.assert_array_equal(sess.run(y, {x: given}), given.ravel() + 1)


def test_loss_is_from_before_the_step_and_a_variable_from_after(backend):
    w = tf.Variable(4.0)
    train = tf.train.GradientDescentOptimizer(0.25).minimize(w * w)
    late_loss = w * w
    with started() as sess:
        seen = [sess.run([train, late_loss, w])[1:] for _ in range(HOT)]
    assert seen == [[(4 / 2**n) ** 2, 2 / 2**n] for n in range(HOT)]


def test_old_value_survives_a_cut_between_segments(backend):
    v = tf.Variable([1.0, 2.0])
    bumped = v.assign_add([1.0, 1.0])
    later = tf.reduce_sum(tf.boolean_mask(bumped, bumped > 0)) + tf.abs(v)
    with started() as sess:
        for step in range(HOT):
            np.testing.assert_array_equal(sess.run(later), np.add([6, 7], 3 * step))


def test_steps_repeats_a_run(backend):
    count = tf.Variable(0)
    with started() as sess:
        assert sess.run(count.assign_add(2), steps=10) == 20


def test_threads_lose_no_update(backend):
    count = tf.Variable([0, 0])
    bump = count.assign_add([1, 2])
    with started() as sess:
        threads = [
            threading.Thread(target=sess.run, args=[bump], kwargs={"steps": 200}) for _ in range(4)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert sess.run(count).tolist() == [800, 1600]


def test_a_hot_plan_follows_a_variable_that_changes_shape(backend):
    v = tf.Variable([1.0], validate_shape=False)
    total, grow = tf.reduce_sum(v), tf.assign(v, tf.concat([v, [1.0]], 0), validate_shape=False)
    with started() as sess:
        for length in (1, 2, 3):
            assert sess.run(total, steps=HOT) == length
            sess.run(grow)


def test_set_shape_applies_to_a_cached_plan():
    x = tf.placeholder(tf.float32)
    y, sess = x + 1, tf.Session()
    sess.run(y, {x: np.ones(3, np.float32)})
    x.set_shape([2])
    with pytest.raises(ValueError, match=r"Cannot feed value of shape \(3,\)"):
        sess.run(y, {x: np.ones(3, np.float32)})


def test_a_failed_check_names_the_users_line_and_writes_nothing(backend):
    table, steps = tf.Variable(np.zeros((3, 2), np.float32)), tf.Variable(0)
    ids = tf.placeholder(tf.int32, [2])
    rows = tf.gather(table, ids, name="lookup")
    train = tf.train.AdagradOptimizer(1.0).minimize(tf.reduce_sum(rows), steps)
    update = [train, rows]
    with started() as sess:
        sess.run(update, {ids: [0, 1]}, steps=HOT)
        before = sess.run(tf.global_variables())
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            sess.run(update, {ids: [0, 7]})
        np.testing.assert_equal(sess.run(tf.global_variables()), before)
    assert caught.value.op is rows.op
    for part in (
        "Index 7 is not in [0, 3)",
        "float32[3, 2], int32[2]",
        __file__,
        "rows = tf.gather(",
    ):
        assert part in str(caught.value)


def test_a_shape_error_at_run_time_gives_the_shapes():
    x = tf.placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"float32\[2, 3\], float32\[2, 3\]"):
        tf.Session().run(tf.matmul(x, x), {x: np.ones((2, 3))})


def test_unseeded_draws_differ_between_sessions_and_runs(backend):
    x = tf.random_uniform([4])
    first, second = tf.Session(), tf.Session()
    assert len({tuple(sess.run(x)) for sess in (first, first, second)}) == 3


def test_a_chain_deeper_than_pythons_stack(tmp_path):
    y = x = tf.placeholder(tf.float64, [])
    for _ in range(3000):
        y = y + x
    with tf.Session() as sess:
        tf.save(tmp_path / "chain.gf", sess, {"x": x}, {"slope": tf.gradients(y, x)[0], "y": y})
    assert tf.load(tmp_path / "chain.gf").run(x=2) == {"slope": 3001, "y": 6002}


def test_devices_are_recorded():
    with tf.device("/job:worker/gpu:1"), tf.device("/cpu:0"):
        x = tf.constant(1)
    assert x.device == "/job:worker/device:CPU:0"
    assert tf.Session().run(x) == 1


def test_hundreds_of_batch_sizes_are_each_planned_once(monkeypatch):
    from graphflow_backends.runtime import variants

    x, total = tf.placeholder(tf.int32, [None]), tf.Variable(0)
    add, lowered, lower = total.assign_add(tf.reduce_sum(x)), [], variants.lower
    with tf.Session(backend="numpy") as sess:
        sess.run(total.initializer)
        monkeypatch.setattr(variants, "lower", lambda *xs: lowered.append(1) or lower(*xs))
        sums = [sess.run(add, {x: np.ones(size)}) for size in [*range(200)] * 2]
    assert (len(lowered), sums[-1]) == (200, 2 * sum(range(200)))
