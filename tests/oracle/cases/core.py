"""Corners of the core API: conversions, names, gradients at kinks, variables and optimizers."""

import numpy as np

from helpers import (
    apply,
    both_ways,
    f32,
    i32,
    names,
    normal,
    ramp,
    run,
    schedule,
    slopes,
    started,
    train_dense,
    train_sparse,
)


def integers_wrap_into_a_narrow_constant(tf):
    return run(
        tf,
        [tf.constant(300, tf.uint8), tf.constant(-1, tf.uint8), tf.constant(2**40 + 1, tf.int32)],
    )


def constant_repeats_its_last_value(tf):
    return run(tf, [tf.constant([1, 2], shape=[2, 2]), tf.constant([], shape=[2])])


def static_shapes_from_values(tf):
    x = tf.placeholder(tf.float32, [None, None])
    made = [
        tf.range(0, 1, 0.3),
        tf.strided_slice(tf.ones([4, 3]), [1], [3]),
        tf.slice(x, [1, 0], [2, -1]),
    ]
    return [t.shape.as_list() for t in made]


def truncating_division(tf):
    return apply(
        tf, lambda a, b: [tf.truncatediv(a, b), tf.truncatemod(a, b)], i32(7, -7, 7), i32(2, 2, -2)
    )


def uint16_arithmetic_wraps(tf):
    return apply(tf, lambda a: [a + a, tf.reduce_max(a), a[::-1]], np.uint16([60000, 3]))


def saturate_cast_at_the_edge_of_int32(tf):
    return apply(tf, lambda a: tf.saturate_cast(a, tf.int32), f32(3e9, -3e9, 1.5))


def fed_indices(tf):
    return apply(tf, lambda x, i: [x[i], x[:, i], x[..., None, i], x[i:]], ramp(3, 3), np.int32(-2))


def tensordot_of_unknown_rank(tf):
    a, b = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    return run(tf, tf.tensordot(a, b, [[0, 1], [1, 0]]), {a: ramp(2, 3), b: ramp(3, 2, 2)})


def diagonals_and_bands(tf):
    def build(x):
        return [
            tf.diag(x[0]),
            tf.trace(x),
            tf.matrix_band_part(x, 0, 1),
            tf.matrix_set_diag(x, [9.0, 8]),
        ]

    return apply(tf, build, ramp(2, 3))


def sorting_keeps_ties_in_order(tf):
    def build(x):
        return [tf.sort(x), tf.argsort(x, stable=True), tf.argsort(x, direction="DESCENDING")]

    return apply(tf, build, i32(3, 1, 3, -(2**31), 1))


def ops_are_numbered_under_a_graph_seed(tf):
    tf.set_random_seed(4)
    made = [tf.random_normal([2]), tf.get_variable("a", [2, 2]), tf.nn.dropout(tf.ones([2]), 1.0)]
    return run(tf, [*made, tf.random_uniform([2])])


def cumprod_gradient_at_zeros(tf):
    x = f32(2, 0, 3, 0, 4)
    return [
        both_ways(tf, lambda a, r=r: tf.cumprod(a, exclusive=r, reverse=r), x)
        for r in (False, True)
    ]


def unselected_slopes_that_are_not_finite(tf):
    functions = (tf.log, tf.reciprocal, tf.rsqrt)
    return [slopes(tf, lambda a, f=f: tf.where(a > 0, f(a), a), f32(0, -1, 1)) for f in functions]


def norms_at_zero(tf):
    functions = (tf.math.reduce_std, tf.math.reduce_euclidean_norm, tf.nn.l2_normalize)
    return [slopes(tf, f, f32(0, 0)) for f in (*functions, lambda a: tf.clip_by_norm(a, 1.0))]


def which_gradients_are_sparse(tf):
    a, b, i = tf.Variable(ramp(3, 2)), tf.Variable(ramp(3, 2)), tf.placeholder_with_default(1, [])
    tables = [tf.cast(a, tf.float64), tf.concat([b, a], 0), tf.concat([b, a], 1), a * 2]
    outputs = [*(tf.gather(table, [1, 2, 1]) for table in tables), a[i], tf.roll(a, 1, 0)]
    gradients = [tf.gradients(y, a)[0] for y in outputs]
    dense = run(tf, [tf.convert_to_tensor(gradient) for gradient in gradients])
    return [[isinstance(gradient, tf.IndexedSlices) for gradient in gradients], dense]


def names_of_a_variables_ops(tf):
    v, w = tf.Variable(f32(1, 2), name="v"), tf.get_variable("w", [2])
    return names([v.initializer, v.value(), v.read_value(), v.initial_value, w.initial_value])


def assignments_to_parts(tf):
    v = tf.Variable(ramp(3, 2, dtype=np.int32) + 7)
    steps = [
        v[0].assign([5, 6]),
        tf.scatter_div(v, [1, 1], [[2, -2], [2, 2]]),
        tf.scatter_max(v, [2], 12),
    ]
    with started(tf) as sess:
        return [sess.run(step) for step in steps]


def initial_value_from_other_variables(tf):
    a = tf.Variable(f32(1, 2))
    return run(tf, [tf.Variable(a), tf.Variable(a * 2 + 1)])


def reopened_variable_scope(tf):
    with tf.variable_scope("a") as first:
        pass
    with tf.variable_scope("b"), tf.variable_scope(first) as again:
        made = [tf.get_variable("w", []), tf.constant(1)]
    return [names(made), again.original_name_scope]


def names_of_slots_under_scopes(tf):
    with tf.name_scope("n"):
        w = tf.Variable(1.0, name="w")
        tf.train.FtrlOptimizer(1.0).minimize(w)
    with tf.variable_scope("s"):
        step = tf.train.AdamOptimizer().minimize(w, tf.train.get_or_create_global_step())
    return [step.name, step.type, names(tf.global_variables())]


def dense_updates(tf):
    return [
        train_dense(tf, tf.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True)),
        train_dense(tf, tf.train.AdadeltaOptimizer(1.0)),
        train_dense(tf, tf.train.AdamOptimizer(0.1), np.float64),
        train_dense(
            tf, tf.train.FtrlOptimizer(0.5, l2_shrinkage_regularization_strength=0.2, beta=0.3)
        ),
    ]


def sparse_updates(tf):
    return [
        train_sparse(tf, tf.train.GradientDescentOptimizer(0.1)),
        train_sparse(tf, tf.train.AdadeltaOptimizer(1.0)),
        train_sparse(tf, tf.train.RMSPropOptimizer(0.1, momentum=0.3)),
        train_sparse(tf, tf.train.ProximalGradientDescentOptimizer(0.1, 0.2, 0.3)),
    ]


def constraint_follows_the_update(tf):
    w = tf.Variable(normal(3), constraint=lambda x: tf.maximum(x, 0.5))
    step = tf.train.GradientDescentOptimizer(0.1).minimize(w * w)
    with started(tf) as sess:
        return [sess.run(step), sess.run(w)]


def more_schedules(tf):
    return [
        schedule(tf, lambda step: tf.train.inverse_time_decay(1.0, step, 4, 0.5, True)),
        schedule(tf, lambda step: tf.train.cosine_decay(1.0, step, 8, 0.1)),
        schedule(tf, lambda step: tf.train.linear_cosine_decay(1.0, step, 8)),
        schedule(tf, lambda step: tf.train.cosine_decay_restarts(1.0, step, 3, 1.0, 0.5, 0.1)),
    ]


def error_list_of_two_dtypes(tf):
    tf.convert_to_tensor([tf.constant(1.0), tf.constant(1.0, tf.float64)])


def error_none_in_a_shape(tf):
    tf.reshape(ramp(6), [None, 2])


def error_uninitialized_variables_asserted(tf):
    tf.Variable(1.0)
    tf.Session().run(tf.assert_variables_initialized())


def split_into_many_parts(tf):
    return both_ways(tf, lambda x: tf.concat(tf.split(x, 70)[::-1], 0), ramp(70), static=False)
