import numpy as np
import pytest

import graphflow as tf

Interface = tf.contrib.opt.ScipyOptimizerInterface


def started():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def test_fits_with_feeds_and_callbacks(backend):
    points = np.random.RandomState(0).standard_normal((20, 2))
    x, y = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None, 1])
    w, b, unused = tf.Variable([[0.0], [0.0]]), tf.Variable(0.0), tf.Variable([7.0])
    loss = tf.reduce_mean((x @ w + b - y) ** 2)
    optimizer = Interface(loss, options={"maxiter": 50})
    sess, seen, steps = started(), [], []
    sess.graph.finalize()
    feeds = {x: points, y.name: points @ [[2], [-3]] + 1}
    optimizer.minimize(sess, feeds, [loss, b], steps.append, lambda *values: seen.append(values))
    found = np.concatenate(sess.run([w, b, unused]), axis=None)
    np.testing.assert_allclose(found, [2, -3, 1, 7], atol=1e-3)
    np.testing.assert_allclose(steps[-1], found, atol=1e-6)
    assert seen[0] == pytest.approx((np.mean(feeds[y.name] ** 2), 0))
    assert seen[-1] == pytest.approx((0, 1), abs=1e-3)


def test_bounds_broadcast_and_other_variables_stay():
    v, free, fixed = tf.Variable(tf.ones([2, 2])), tf.Variable(np.float64(0)), tf.Variable(1.0)
    loss = tf.reduce_sum((v - [[5, 5], [-5, 1.5]]) ** 2) + tf.cast(free - 9, tf.float32) ** 2
    optimizer = Interface(loss * fixed, [v, free], var_to_bounds={v: (0, [2, 3])})
    with started() as sess:
        optimizer.minimize()
        found = np.concatenate(sess.run([v, free, fixed]), axis=None)
    np.testing.assert_allclose(found, [2, 3, 0, 1.5, 9, 1], atol=1e-3)


def test_constraints():
    v = tf.Variable([7.0, 7.0, 7.0], dtype=tf.float64)
    constraints = {"equalities": [v[0] - 1], "inequalities": [v[1] - 2, v[2] + 5]}
    optimizer, sess = Interface(tf.reduce_sum(v**2), **constraints, method="SLSQP"), started()
    optimizer.minimize(sess)
    np.testing.assert_allclose(sess.run(v), [1, 2, 0], atol=1e-4)


def test_an_interrupted_search_changes_nothing():
    v = tf.Variable(3.0)
    optimizer, sess = Interface(v**2), started()
    with pytest.raises(ZeroDivisionError):
        optimizer.minimize(sess, step_callback=lambda point: 1 / 0)
    assert sess.run(v) == 3
    with pytest.raises(ValueError, match="var_to_bounds"):
        Interface(v**2, bounds=[(0, 1)]).minimize(sess)


def test_tnc_takes_its_limit_under_the_old_name():
    x = tf.Variable(tf.zeros([5]))
    rosenbrock = tf.reduce_sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)
    sess, calls = started(), []
    optimizer = Interface(rosenbrock, method="TNC", options={"maxiter": 5})
    optimizer.minimize(sess, loss_callback=lambda: calls.append(1))
    assert 0 < len(calls) < 10
