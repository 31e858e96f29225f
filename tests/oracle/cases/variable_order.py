"""The order of a run's reads and writes, where TensorFlow's does not race."""

import functools

import numpy as np

from helpers import f32, ramp, started


def _for_both_kinds(tf, build):
    fetches = [build(tf.Variable(f32(1, 2), use_resource=kind)) for kind in (False, True)]
    with started(tf) as sess:
        return [sess.run(fetches), sess.run(tf.global_variables())]


def a_value_put_aside_is_restored(tf):
    def build(v):
        old = v * 3
        with tf.control_dependencies([old]):
            moved = v.assign_add([10, 10])
        with tf.control_dependencies([moved]):
            seen = v * 2
        with tf.control_dependencies([seen]):
            return seen, v.assign(old).op

    return _for_both_kinds(tf, build)


def one_value_assigned_twice(tf):
    def build(v):
        new = v + 1
        return v.assign(new).op, v.assign(new).op

    return _for_both_kinds(tf, build)


def each_state_of_an_unrolled_cell_is_assigned(tf):
    def build(v):
        state, updates = v, []
        for _ in range(3):
            state = state * 2 + 1
            with tf.control_dependencies(updates):
                updates.append(v.assign(state).op)
        return state, updates

    return _for_both_kinds(tf, build)


def an_update_stands_for_its_variable(tf):
    def build(v):
        first = v.assign_add([1, 1])
        with tf.control_dependencies([first]):
            second = v.assign_add([10, 10])
        with tf.control_dependencies([second]):
            return first * 2

    return _for_both_kinds(tf, build)


def fetched_updates_of_a_reference_are_read_last(tf):
    v = tf.Variable(0)
    first = v.assign_add(1)
    with tf.control_dependencies([first]):
        second = v.assign_add(1)
    with started(tf) as sess:
        return sess.run([first, second])


def copies_keep_their_value_in_branches_and_loops(tf):
    v, flag = tf.Variable(1.0, use_resource=True), tf.placeholder(tf.bool, [])

    def change(copy):
        old = copy()
        with tf.control_dependencies([old]):
            update = v.assign(old * 3)
        with tf.control_dependencies([update]):
            return v - old

    def results(copy):
        branch = tf.cond(flag, lambda: change(copy), lambda: 0.0)
        _, total = tf.while_loop(
            lambda i, _: i < 3, lambda i, x: (i + 1, x + change(copy)), [0, 0.0], None, 1
        )
        return [branch, total]

    fetches = [y for x in (v.value, v.read_value, lambda: tf.identity(v)) for y in results(x)]
    with started(tf) as sess:
        return [sess.run(y, {flag: True}) for y in fetches]


def _gradient_after_a_write(tf, forward):
    state, w = (tf.Variable(x, use_resource=True) for x in (3.0, 2.0))
    y = forward(state, w)
    with tf.control_dependencies([y]), tf.control_dependencies([state.assign(y)]):
        out = tf.identity(y)
    with started(tf) as sess:
        return sess.run(tf.gradients(out * out, [w, state]))


def gradient_uses_the_value_that_was_read(tf):
    return _gradient_after_a_write(tf, lambda state, w: state * w)


def gradient_of_a_branch_uses_the_value_that_was_read(tf):
    flag = tf.placeholder_with_default(True, [])
    return _gradient_after_a_write(tf, lambda s, w: tf.cond(flag, lambda: s * w, lambda: s + w))


def gradient_of_a_loop_uses_the_value_that_was_read(tf):
    def forward(state, w):
        return tf.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, x * state * w), [0, 1.0])[1]

    return _gradient_after_a_write(tf, forward)


def gradient_of_a_loop_that_writes_uses_each_value(tf):
    v, x = tf.Variable(2.0), tf.constant(1.0)

    def body(i, product):
        product *= v * 0.5
        with tf.control_dependencies([product]), tf.control_dependencies([v.assign_add(2.0)]):
            return i + 1, tf.identity(product)

    _, y = tf.while_loop(lambda i, _: i < 3, body, [0, x], parallel_iterations=1)
    with started(tf) as sess:
        return sess.run(tf.gradients(y, x))


def resource_mode_and_scope_choose_the_kind(tf):
    variables = [tf.Variable(1.0, name="plain")]
    with tf.variable_scope("s", use_resource=True):
        variables += [tf.get_variable("a", []), tf.Variable(1.0, name="b")]
    tf.enable_resource_variables()
    try:
        variables += [tf.Variable(1.0, name="c"), tf.Variable(1.0, name="d", use_resource=False)]
    finally:
        tf.disable_resource_variables()
    return [*map(repr, variables), len(tf.get_variable_scope().global_variables())]


def _rows_moved_by_momentum(tf, look_up):
    table, row = tf.Variable(ramp(3, 1)), tf.placeholder(tf.int32, [])
    step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(look_up(table, row))
    with started(tf) as sess:
        for value in (0, 1, 2, 1):
            sess.run(step, {row: value})
        return sess.run(table)


def branch_without_a_lookup_moves_every_row(tf):
    def look_up(table, row):
        return tf.cond(row < 2, lambda: tf.reduce_sum(tf.gather(table, [row])), lambda: 0.0)

    return _rows_moved_by_momentum(tf, look_up)


def branches_that_both_use_a_table_move_every_row(tf):
    def look_up(otherwise, table, row):
        return tf.reduce_sum(
            tf.cond(row > 0, lambda: tf.gather(table, [row]), lambda: otherwise(table))
        )

    ways = tf.square, lambda table: tf.gather(table, [0])
    return [_rows_moved_by_momentum(tf, functools.partial(look_up, way)) for way in ways]


def loop_with_a_lookup_moves_the_first_row(tf):
    def look_up(table, row):
        def body(i, total):
            return i + 1, total + tf.reduce_sum(tf.gather(table, [row]))

        return tf.while_loop(lambda i, _: i < 2, body, [0, np.float32(0)])[1]

    return _rows_moved_by_momentum(tf, look_up)


def error_result_of_an_untaken_branch(tf):
    flag, inside = tf.placeholder(tf.bool, []), []
    x = tf.placeholder_with_default(f32(1, 2), [2])
    tf.cond(flag, lambda: inside.append(tf.random_shuffle(x)) or 0, lambda: 1)
    with started(tf) as sess:
        return sess.run(tf.reduce_sum(inside[0]), {flag: False})
