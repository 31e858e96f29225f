"""Variables, and the order of their reads and writes."""

import contextlib
import os

import numpy as np

from helpers import f32, f64, i64, names, normal, repeat, run, started, temporary


def state_assign_returns_new_value(tf):
    v = tf.Variable([1.0, 2.0])
    with started(tf) as sess:
        steps = (tf.assign(v, [5, 6]), tf.assign_add(v, [1, 1]), v.assign_sub([3, 3]), v)
        return [sess.run(step) for step in steps]


def state_unfetched_assign_does_not_run(tf):
    v = tf.Variable(1)
    v.assign(5)
    return run(tf, v + 0)


def state_op_fetched_twice_runs_once(tf):
    v = tf.Variable(0)
    bump = v.assign_add(1)
    with started(tf) as sess:
        return [sess.run([bump, bump, bump + bump, tf.group(bump, bump)]), sess.run(v)]


def state_identical_updates_are_not_merged(tf):
    v = tf.Variable(0)
    one = tf.constant(1)
    with started(tf) as sess:
        sess.run(tf.group(*[tf.assign_add(v, one, use_locking=True) for _ in range(3)]))
        return sess.run(v)


def state_control_dependencies_order_writes(tf):
    v = tf.Variable(1.0)
    with tf.control_dependencies([v.assign(10.0)]):
        second = v.assign_add(5.0)
    return repeat(tf, second, 2)


def state_identity_after_control_dependency(tf):
    v = tf.Variable(1.0)
    with tf.control_dependencies([v.assign_add(1.0)]):
        after = tf.identity(v)
    return repeat(tf, after, 3)


def state_arithmetic_after_control_dependency(tf):
    v = tf.Variable([1.0, 2.0])
    with tf.control_dependencies([v.assign_add([1.0, 1.0])]):
        after = v * 10
    return repeat(tf, after, 3)


def state_computed_before_write(tf):
    v = tf.Variable(1.0)
    before = v * 2
    with tf.control_dependencies([before]):
        write = v.assign_add(10.0)
    return repeat(tf, [before, write], 2)


def state_control_dependencies_skip_existing_tensors(tf):
    v = tf.Variable(0)
    x = tf.constant(7)
    with tf.control_dependencies([v.assign_add(1)]):
        same, fresh = tf.convert_to_tensor(x), tf.identity(x)
    with started(tf) as sess:
        return [sess.run(fetch) for fetch in (same, v, fresh, v)]


def state_constant_keeps_control_dependency(tf):
    v = tf.Variable(0)
    with tf.control_dependencies([v.assign_add(1)]):
        y = tf.constant(2) * tf.constant(3)
    with started(tf) as sess:
        return [sess.run(y), sess.run(y), sess.run(v)]


def state_variable_creation_ignores_control_dependencies(tf):
    with tf.control_dependencies([tf.placeholder(tf.float32)]):
        v = tf.get_variable("v", [2], initializer=tf.ones_initializer())
    return run(tf, v)


def state_tuple_waits_for_control_inputs(tf):
    v = tf.Variable(0)
    first, _ = tf.tuple([tf.constant(1), tf.constant(2)], control_inputs=[v.assign_add(1)])
    with started(tf) as sess:
        return [sess.run(first), sess.run(v)]


def state_loss_built_after_train_op_from_shared_activations(tf):
    w = tf.Variable(normal(3, 1))
    residual = tf.matmul(normal(4, 3, seed=1), w) - 1
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_mean(tf.square(residual)))
    return repeat(tf, [step, tf.reduce_max(tf.abs(residual))], 3)


def state_initializer_reads_initialized_value(tf):
    a = tf.Variable([1.0, 2.0])
    b = tf.Variable(a.initialized_value() * 2)
    return run(tf, [b, tf.Variable(b.initialized_value() + 1)])


def state_initializer_shares_one_random_draw(tf):
    a = tf.Variable(tf.random_normal([3]))
    first, second = run(tf, [a, tf.Variable(a.initialized_value())])
    return bool((first == second).all())


def state_initializer_from_placeholder(tf):
    x = tf.placeholder(tf.float32, [2])
    v = tf.Variable(x)
    with tf.Session() as sess:
        sess.run(v.initializer, {x: [3, 4]})
        return sess.run(v)


def state_initializer_resets(tf):
    v = tf.Variable(1)
    with started(tf) as sess:
        return [sess.run(fetch) for fetch in (v.assign_add(4), v.initializer, v)]


def state_initializer_covers_only_earlier_variables(tf):
    early = tf.Variable(1, name="early")
    initializer = tf.global_variables_initializer()
    late = tf.Variable(2, name="late")
    with tf.Session() as sess:
        sess.run(initializer)
        flags = [tf.is_variable_initialized(v) for v in (early, late)]
        return sess.run([flags, tf.report_uninitialized_variables()])


def state_assign_initializes(tf):
    v = tf.Variable([0, 0])
    with tf.Session() as sess:
        sess.run(v.assign([3, 4]))
        return sess.run(v)


def state_builtin_initializers(tf):
    a = tf.get_variable("a", [2, 2], initializer=tf.constant_initializer([1, 2, 3, 4]))
    b = tf.get_variable("b", [2], tf.int64, tf.ones_initializer)
    c = tf.get_variable("c", initializer=f32(1, 2))
    return run(tf, [a, b, c, tf.get_variable("d", [2], tf.int32)])


def state_variable_dtypes(tf):
    return run(tf, [tf.Variable(v) for v in (1, 1.0, np.ones(1), i64(2**40), True, "s")])


def state_int64_counter_beyond_int32(tf):
    return repeat(tf, tf.Variable(2**31 - 2, dtype=tf.int64).assign_add(1), 3)


def state_feeding_a_constant(tf):
    c = tf.constant(2.0)
    y = c * 3 + 1
    with started(tf) as sess:
        return [sess.run(y), sess.run(y, {c: 10}), sess.run(y)]


def state_feeding_one_of_several_outputs(tf):
    left, right = tf.split(tf.constant([1.0, 2.0, 3.0, 4.0]), 2)
    return run(tf, left + right, {left: [10, 10]})


def state_graph_extended_after_first_run(tf):
    a = tf.Variable(1.0)
    with started(tf) as sess:
        sess.run(a.assign(3.0))
        b = tf.Variable(4.0)
        sess.run(tf.variables_initializer([b]))
        return sess.run([a * b, tf.gradients(a * b, a)])


def state_sessions_hold_separate_values(tf):
    v = tf.Variable(0)
    bump = v.assign_add(1)
    with started(tf) as first, started(tf) as second:
        return [first.run(bump), first.run(bump), second.run(bump), first.run(v)]


def state_mutating_a_fetched_array(tf):
    v = tf.Variable([1.0, 2.0])
    with started(tf) as sess:
        for fetch in (v, tf.identity(v), tf.reshape(v, [2, 1]), v[:1], v.assign_add([1, 1])):
            sess.run(fetch)[...] = 99
        return sess.run(v)


def state_mutating_a_fed_array_after_assign(tf):
    v, x = tf.Variable(tf.zeros([64])), tf.placeholder(tf.float32, [64])
    buffer = np.zeros(80, np.float32)
    fed = buffer[-buffer.ctypes.data % 64 // 4 :][:64]  # aligned, so it can be used without a copy
    with started(tf) as sess:
        sess.run(v.assign(x), {x: fed})
        fed[:] = 99
        return sess.run(v)[:4]


def state_update_leaves_fetched_array_alone(tf):
    v = tf.Variable([1.0, 2.0])
    with started(tf) as sess:
        earlier = sess.run(v)
        sess.run(v.assign_add([5, 5]))
        return earlier


def state_assigned_variables_do_not_share_storage(tf):
    a, b = tf.Variable([1.0, 2.0]), tf.Variable([0.0, 0.0])
    with started(tf) as sess:
        sess.run(b.assign(a))
        sess.run(tf.scatter_add(a, [0], [10.0]))
        return sess.run([a, b])


def state_update_leaves_initial_value_alone(tf):
    start = tf.constant([1.0, 2.0])
    a, b = tf.Variable(start), tf.Variable(start)
    with started(tf) as sess:
        sess.run(a.assign_add([5, 5]))
        return sess.run([start, a, b])


def state_assign_may_change_shape_unvalidated(tf):
    v = tf.Variable([1.0], validate_shape=False)
    with started(tf) as sess:
        sess.run(tf.assign(v, [1.0, 2.0, 3.0], validate_shape=False))
        return sess.run(v)


def state_variable_load(tf):
    v = tf.Variable([1, 2])
    with started(tf) as sess:
        v.load([7, 8], sess)
        return sess.run(v)


def state_session_survives_a_failed_run(tf):
    v, i = tf.Variable([1.0, 2.0]), tf.placeholder(tf.int32, [2])
    update = v.assign_add(tf.gather([10.0, 20.0], i))
    with started(tf) as sess:
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            sess.run(update, {i: [0, 5]})
        return [sess.run(v), sess.run(update, {i: [1, 0]})]


def state_metrics_accumulate(tf):
    labels = tf.placeholder(tf.int32, [None])
    value, update = tf.metrics.accuracy(labels, tf.ones_like(labels))
    with started(tf) as sess:
        updates = [sess.run(update, {labels: batch}) for batch in ([1, 0], [1, 1, 1])]
        return [updates, sess.run(value), names(tf.local_variables())]


def state_saver_restores_without_initializer(tf):
    variables = [tf.Variable(value) for value in (normal(2), f64(0.1), i64(2**40))]
    saver = tf.train.Saver()
    with temporary("model") as path:
        with started(tf) as sess:
            sess.run(variables[0].assign([7, 8]))
            saved = saver.save(sess, path, global_step=3)
        with tf.Session() as sess:
            saver.restore(sess, tf.train.latest_checkpoint(os.path.dirname(path)))
            return [os.path.basename(saved), sess.run(variables)]


def state_saver_renames_variables(tf):
    old, new = tf.Variable([1.0, 2.0], name="old"), tf.Variable([0.0, 0.0], name="new")
    with temporary("model") as path, started(tf) as sess:
        tf.train.Saver([old]).save(sess, path)
        tf.train.Saver({"old": new}).restore(sess, path)
        return [sess.run(new), tf.train.list_variables(path)]


def state_saver_keeps_latest_checkpoints(tf):
    tf.Variable(0)
    saver = tf.train.Saver(max_to_keep=2)
    with temporary("model") as path, started(tf) as sess:
        for step in (8, 9, 10, 2):
            saver.save(sess, path, step)
        state = tf.train.get_checkpoint_state(os.path.dirname(path))
        return [os.path.basename(kept) for kept in state.all_model_checkpoint_paths]


def state_saver_resumes_adam(tf):
    w = tf.Variable([1.0, -2.0], name="w")
    step = tf.train.AdamOptimizer(0.3).minimize(tf.reduce_sum(w**4))
    saver = tf.train.Saver()
    with temporary("model") as path:
        with started(tf) as sess:
            sess.run(step)
            saver.save(sess, path)
        with tf.Session() as sess:
            saver.restore(sess, path)
            sess.run(step)
            return sess.run(w)
