"""Branches, loops, sparse tensors and shapes that depend on values."""

import numpy as np

from helpers import apply, both_ways, f32, i32, normal, ramp, repeat, run, slopes, started


def flow_cond_skips_assign_made_inside(tf):
    p, v = tf.placeholder(tf.bool, []), tf.Variable(0)
    y = tf.cond(p, lambda: tf.identity(v.assign_add(1)), lambda: tf.constant(-1))
    with started(tf) as sess:
        return [[sess.run(y, {p: value}), sess.run(v)] for value in (False, True, False)]


def flow_cond_control_dependency_inside_branch(tf):
    p, v = tf.placeholder(tf.bool, []), tf.Variable(0)

    def branch():
        with tf.control_dependencies([v.assign_add(1)]):
            return tf.constant(5)

    y = tf.cond(p, branch, lambda: tf.constant(-1))
    with started(tf) as sess:
        return [[sess.run(y, {p: value}), sess.run(v)] for value in (True, False)]


def flow_cond_guards_a_failing_op(tf):
    def build(x, i):
        return tf.cond(i < tf.size(x), lambda: tf.gather(x, i), lambda: tf.constant(-1.0))

    return [apply(tf, build, f32(1, 2), np.int32(i)) for i in (1, 7)]


def flow_cond_branches_of_different_shape(tf):
    p = tf.placeholder(tf.bool, [])
    y = tf.cond(p, lambda: tf.ones([2]), lambda: tf.zeros([3]))
    return [y.shape.as_list(), run(tf, y, {p: True}), run(tf, y, {p: False})]


def flow_cond_structured_results(tf):
    def build(x):
        pair = tf.cond(x > 0, lambda: (x, {"k": x + 1}), lambda: (-x, {"k": x}))
        return [pair, tf.cond(x > 0, lambda: [x], lambda: [-x])]

    return apply(tf, build, np.float32(2))


def flow_cond_gradient_has_no_nan_from_untaken_branch(tf):
    def build(x):
        return tf.cond(x > 0, lambda: tf.sqrt(x), lambda: x * 3)

    return [slopes(tf, build, np.float32(x)) for x in (-1, 0, 4)]


def flow_cond_second_order_gradient(tf):
    def build(x):
        return tf.cond(x > 0, lambda: x * x * x, lambda: tf.sin(x))

    return [slopes(tf, build, np.float32(x), order=2) for x in (2, -1)]


def flow_cond_guards_a_train_op(tf):
    p, w = tf.placeholder(tf.bool, []), tf.Variable(1.0)
    optimizer = tf.train.GradientDescentOptimizer(0.25)
    step = tf.cond(p, lambda: optimizer.minimize(tf.square(w)), tf.no_op)
    with started(tf) as sess:
        for value in (True, False, True):
            sess.run(step, {p: value})
        return sess.run(w)


def flow_case_takes_first_true(tf):
    def build(x):
        branches = [(x > 5, lambda: tf.constant(2)), (x > 0, lambda: tf.constant(1))]
        return tf.case(branches, default=lambda: tf.constant(0))

    return [apply(tf, build, np.int32(x)) for x in (9, 3, -1)]


def flow_while_fed_trip_count(tf):
    n = tf.placeholder(tf.int32, [])
    out = tf.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, s + i), [0, 0])
    with started(tf) as sess:
        return [sess.run(out, {n: count}) for count in (5, 0, 2000)]


def flow_while_maximum_iterations(tf):
    def build(x):
        return tf.while_loop(lambda a: a < 1e6, lambda a: a * 2, [x], maximum_iterations=4)

    return apply(tf, build, np.float32(1))


def flow_while_nested_structure(tf):
    def body(i, state):
        return i + 1, {"a": state["b"], "b": state["a"] + state["b"]}

    start = {"a": tf.constant(0, tf.int64), "b": tf.constant(1, tf.int64)}
    return run(tf, tf.while_loop(lambda i, _: i < 60, body, (0, start)))


def flow_while_growing_shape(tf):
    def body(i, acc):
        return i + 1, tf.concat([acc, [i * i]], 0)

    shapes = [tf.TensorShape([]), tf.TensorShape([None])]
    start = [tf.constant(0), tf.zeros([0], tf.int32)]
    return run(tf, tf.while_loop(lambda i, _: i < 4, body, start, shapes))


def flow_while_with_cond_in_body(tf):
    def body(n, steps):
        return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), steps + 1

    return apply(tf, lambda n: tf.while_loop(lambda n, _: n > 1, body, [n, 0]), np.int32(27))


def flow_while_assign_runs_each_iteration(tf):
    v = tf.Variable(0)

    def body(i):
        with tf.control_dependencies([v.assign_add(i)]):
            return i + 1

    loop = tf.while_loop(lambda i: i < 5, body, [0], parallel_iterations=1)
    with started(tf) as sess:
        return [sess.run(loop), sess.run(v)]


def flow_while_outside_op_runs_once(tf):
    bump = tf.Variable(0).assign_add(1) * 2
    return repeat(tf, tf.while_loop(lambda i, _: i < 3, lambda i, s: (i + 1, s + bump), [0, 0]), 2)


def flow_while_gradient_of_captured_tensor(tf):
    def build(x, w):
        def body(i, h):
            return i + 1, tf.tanh(tf.matmul(h, w))

        return tf.while_loop(lambda i, _: i < 3, body, [0, x])[1]

    return both_ways(tf, build, normal(2, 2), normal(2, 2, seed=1))


def flow_while_gradient_with_data_dependent_stop(tf):
    def build(x):
        return tf.while_loop(lambda a: a < 100, lambda a: a * x, [x])

    return [both_ways(tf, build, np.float32(x)) for x in (3, 20, 200)]


def flow_while_gradient_reuses_random_draws(tf):
    x = tf.constant(1.0)

    def body(i, a):
        return i + 1, a * tf.random_uniform([], 1, 2)

    y = tf.while_loop(lambda i, _: i < 4, body, [0, x])[1]
    value, (gradient,) = run(tf, [y, tf.gradients(y, x)])
    return bool(np.isclose(value, gradient))


def flow_while_trains_a_variable(tf):
    w = tf.Variable(0.5)
    y = tf.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a * w + 1), [0, 1.0])[1]
    loss = tf.square(y - 3)
    return repeat(tf, [loss, tf.train.GradientDescentOptimizer(0.02).minimize(loss)], 4)


def flow_scan_without_initializer(tf):
    return both_ways(tf, lambda x: tf.scan(lambda a, b: a * b, x), f32(1, 2, 3, 4))


def flow_scan_reverse(tf):
    return both_ways(tf, lambda x: tf.scan(lambda a, r: r + 0.9 * a, x, 0.0, reverse=True), ramp(4))


def flow_scan_tuple_state(tf):
    def build(x):
        start = (tf.constant(0.0), tf.constant(0))
        return tf.scan(lambda s, e: (s[0] + e[0] * e[1], s[1] + 1), (x, x + 1), start)

    return apply(tf, build, ramp(3), static=False)


def flow_map_fn_gradient(tf):
    x, w = normal(3, 2), f32(2, 3)
    return both_ways(tf, lambda x, w: tf.map_fn(lambda row: tf.reduce_sum(row * row * w), x), x, w)


def flow_map_fn_changes_dtype_and_structure(tf):
    def build(x):
        return tf.map_fn(lambda r: (tf.argmax(r), r[::-1]), x, dtype=(tf.int64, tf.float32))

    return apply(tf, build, normal(3, 2))


def flow_map_fn_data_dependent_inner_shape(tf):
    return apply(tf, lambda n: tf.map_fn(lambda k: tf.reduce_sum(tf.range(k)), n), i32(3, 0, 5))


def flow_tensor_array_write_read_stack(tf):
    array = tf.TensorArray(tf.float32, 2, clear_after_read=False)
    array = array.write(1, [3.0, 4.0]).write(0, [1.0, 2.0])
    return run(tf, [array.read(1), array.stack(), array.concat(), array.size()])


def flow_tensor_array_grows_in_loop(tf):
    def build(n):
        start = [0, tf.TensorArray(tf.int32, 0, dynamic_size=True)]
        loop = tf.while_loop(lambda i, _: i < n, lambda i, a: (i + 1, a.write(i, i * i)), start)
        return loop[1].stack()

    return apply(tf, build, np.int32(4))


def flow_tensor_array_gradient_of_repeated_reads(tf):
    def build(x):
        array = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(x)
        return array.read(0) * array.read(2) + array.read(0)

    return both_ways(tf, build, normal(3, 2))


def flow_tensor_array_unwritten_slot_is_zero(tf):
    return run(tf, tf.TensorArray(tf.float32, 3, element_shape=[2]).write(1, [1.0, 2.0]).stack())


def flow_boolean_mask_gradient(tf):
    return both_ways(tf, tf.boolean_mask, normal(2, 2, 3), np.array([[True, False], [True, True]]))


def flow_boolean_mask_axis(tf):
    mask = np.array([True, False, True])
    return apply(tf, lambda x, m: tf.boolean_mask(x, m, axis=1), ramp(2, 3), mask)


def flow_where_then_gather_nd_gradient(tf):
    return both_ways(tf, lambda x: tf.gather_nd(x, tf.where(x > 0.5)), normal(2, 3))


def flow_dynamic_partition_and_stitch(tf):
    def build(x, p):
        parts = tf.dynamic_partition(x, p, 3)
        return [parts, tf.dynamic_stitch(tf.dynamic_partition(tf.range(4), p, 3), parts)]

    return apply(tf, build, normal(4, 2), i32(2, 0, 2, 0))


def flow_bincount(tf):
    return apply(tf, lambda x: [tf.bincount(x), tf.bincount(x, minlength=6)], i32(3, 1, 1))


def flow_shape_computed_from_values(tf):
    def build(x):
        n = tf.reduce_sum(tf.cast(x > 0, tf.int32))
        return [tf.zeros([n, 2]), x[:n], tf.tile(x[:1], [n])]

    return apply(tf, build, f32(1, -1, 2))


def flow_assertion_that_holds(tf):
    def build(x):
        with tf.control_dependencies([tf.assert_positive(x), tf.Assert(x[0] < x[1], [x])]):
            return tf.identity(x)

    return apply(tf, build, f32(1, 2))
