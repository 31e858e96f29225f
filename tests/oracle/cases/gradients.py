"""Gradients, at ties and kinks too."""

import numpy as np

from helpers import INF, apply, both_ways, f32, i32, normal, ramp, run, slopes, started


def grad_relu6_at_both_kinks(tf):
    return slopes(tf, tf.nn.relu6, f32(-1, 0, 3, 6, 7))


def grad_elu_and_selu_at_zero(tf):
    return [slopes(tf, f, f32(-1, 0, 1, 100)) for f in (tf.nn.elu, tf.nn.selu)]


def grad_abs_at_zero(tf):
    return slopes(tf, tf.abs, f32(-2, 0, 2))


def grad_minimum_tie_goes_to_first(tf):
    return slopes(tf, tf.minimum, f32(1, 2, 3), f32(2, 2, 2))


def grad_maximum_with_zero_depends_on_order(tf):
    x = f32(-1, 0, 1)
    return [slopes(tf, f, x) for f in (lambda a: tf.maximum(a, 0.0), lambda a: tf.maximum(0.0, a))]


def grad_reduce_max_splits_between_ties(tf):
    return slopes(tf, lambda a: tf.reduce_max(a, 1), f32([1, 3, 3], [2, 2, 2], [0, 1, 5]))


def grad_reduce_min_splits_between_ties(tf):
    return slopes(tf, tf.reduce_min, f32([1, 3], [1, 1]))


def grad_clip_by_value_at_bounds(tf):
    return slopes(tf, lambda a: tf.clip_by_value(a, -1, 1), f32(-2, -1, 0, 1, 2))


def grad_sqrt_and_log_at_zero(tf):
    return [slopes(tf, f, f32(0, 4)) for f in (tf.sqrt, tf.log, tf.rsqrt, tf.reciprocal)]


def grad_norm_at_zero(tf):
    return slopes(tf, lambda a: tf.norm(a, axis=1), f32([0, 0], [3, 4]))


def grad_pow_at_zero_base(tf):
    return slopes(tf, tf.pow, f32(0, 0, 0, 0, 2), f32(0, 0.5, 1, 2, 0))


def grad_reduce_prod_with_zeros(tf):
    return slopes(tf, lambda a: tf.reduce_prod(a, 1), f32([2, 0, 3], [0, 0, 3], [1, 2, 3]))


def grad_cumsum_exclusive_reverse(tf):
    return both_ways(tf, lambda a: tf.cumsum(a, 1, exclusive=True, reverse=True), normal(2, 3))


def grad_cumprod(tf):
    return both_ways(tf, tf.cumprod, f32(2, -1, 0.5, 3))


def grad_where_leaks_nothing_from_unselected_sqrt(tf):
    return slopes(tf, lambda a: tf.where(a > 0, tf.sqrt(a), a), f32(-1, 0, 4))


def grad_div_no_nan(tf):
    return slopes(tf, tf.div_no_nan, f32(1, 0, 6), f32(0, 0, 2))


def grad_mod(tf):
    return slopes(tf, tf.mod, f32(5.5, -5.5), f32(2, 2))


def grad_saturated_activations(tf):
    x = f32(-200, 0, 200)
    return [slopes(tf, f, x) for f in (tf.sigmoid, tf.tanh, tf.nn.softplus, tf.log_sigmoid)]


def grad_smooth_unary_ops(tf):
    functions = (tf.exp, tf.sin, tf.cos, tf.tan, tf.atan, tf.log1p, tf.erf, tf.square)
    return [slopes(tf, f, f32(-0.5, 0.25, 1)) for f in functions]


def grad_broadcast_add_and_multiply(tf):
    inputs = normal(2, 1, 3), normal(4, 1, seed=1), np.float32(2)
    return both_ways(tf, lambda a, b, c: (a + b) * c, *inputs)


def grad_broadcast_known_only_at_run_time(tf):
    return both_ways(tf, tf.multiply, normal(1, 3), normal(4, 1, seed=1), static=False)


def grad_broadcast_with_unknown_rank(tf):
    a, b = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    gradients = tf.gradients(tf.reduce_mean(a * b), [a, b])
    with started(tf) as sess:
        feeds = ({a: ramp(2, 3), b: 2}, {a: ramp(3), b: ramp(2, 1)})
        return [sess.run(gradients, feed) for feed in feeds]


def grad_reduce_logsumexp(tf):
    return slopes(tf, lambda a: tf.reduce_logsumexp(a, 1), f32([100, 100], [-INF, 0], [1, 2]))


def grad_einsum(tf):
    a, b = normal(2, 3, 2), normal(2, 2, seed=1)
    return both_ways(tf, lambda a, b: tf.einsum("bij,jk->bk", a, b), a, b)


def grad_gather_inner_axis(tf):
    return both_ways(tf, lambda a, i: tf.gather(a, i, axis=1), normal(2, 3), i32([2, 2], [0, 2]))


def grad_gather_is_indexed_slices(tf):
    w = tf.Variable(ramp(4, 2))
    (gradient,) = tf.gradients(tf.square(tf.gather(w, [3, 1, 3])), w)
    return [isinstance(gradient, tf.IndexedSlices), run(tf, [gradient.values, gradient.indices])]


def grad_sparse_plus_dense(tf):
    return slopes(tf, lambda a: tf.reduce_sum(tf.gather(a, [0, 0])) + tf.nn.l2_loss(a), ramp(3))


def grad_gather_nd_duplicates(tf):
    return both_ways(tf, tf.gather_nd, normal(2, 3), i32([1, 2], [0, 0], [1, 2]))


def grad_slice_negative_stride(tf):
    return both_ways(tf, lambda a: a[::-1, 3:0:-2, None], normal(2, 5))


def grad_concat_dynamic_sizes(tf):
    a, b = normal(2, 1), normal(2, 3, seed=1)
    return both_ways(tf, lambda a, b: tf.concat([a, b, a], -1), a, b, static=False)


def grad_split_with_unused_outputs(tf):
    return both_ways(tf, lambda a: tf.split(a, 3, 1)[1] * tf.unstack(a)[0][:2], normal(2, 6))


def grad_transpose_inverts_permutation(tf):
    return both_ways(tf, lambda a: tf.transpose(a, [1, 2, 0]), normal(2, 3, 4))


def grad_unsorted_segment_sum(tf):
    return both_ways(tf, lambda a, s: tf.unsorted_segment_sum(a, s, 3), ramp(4), i32(2, -1, 0, 2))


def grad_top_k_with_ties(tf):
    return both_ways(tf, lambda a: tf.nn.top_k(a, 2).values, f32([1, 5, 5, 5], [4, 3, 2, 1]))


def grad_cast_between_floats(tf):
    return slopes(tf, lambda a: tf.square(tf.cast(a, tf.float64)), f32(1, 2))


def grad_none_when_unconnected(tf):
    x, other = tf.constant(1.0), tf.constant(2.0)
    return [gradient is None for gradient in tf.gradients(x * 2, [x, other])]


def grad_none_through_non_differentiable_ops(tf):
    x = tf.constant([1.5, 2.5])
    outputs = [tf.cast(x, tf.int32), tf.argmax(x), x > 2, tf.shape(x)]
    return [tf.gradients(tf.cast(y, tf.float32), x)[0] is None for y in outputs]


def grad_none_or_zero_for_step_functions(tf):
    x = tf.constant([1.5, -2.5])
    steps = (tf.floor, tf.ceil, tf.round, tf.sign, tf.zeros_like)
    return [tf.gradients(f(x), x)[0] is None for f in steps]


def grad_none_for_integer_inputs(tf):
    n = tf.constant(3)
    return tf.gradients(tf.cast(n * n, tf.float32), n)[0] is None


def grad_unconnected_as_zero(tf):
    x, other = tf.constant(1.0), tf.ones([2])
    return run(tf, tf.gradients(x * 2, [x, other], unconnected_gradients="zero"))


def grad_stop_gradient(tf):
    x = tf.constant([2.0, 3.0])
    blocked = tf.gradients(tf.stop_gradient(x), x)[0] is None
    return [blocked, run(tf, tf.gradients(x * tf.stop_gradient(x * x), x))]


def grad_straight_through_estimator(tf):
    return both_ways(tf, lambda a: a + tf.stop_gradient(tf.round(a) - a), f32(0.4, 1.6))


def grad_several_outputs_and_grad_ys(tf):
    x = tf.constant([1.0, 2.0])
    return run(tf, tf.gradients([x * x, 3 * x, x], x, [tf.constant([1.0, 10.0]), None, None]))


def grad_custom_gradient(tf):
    @tf.custom_gradient
    def reverse(x):
        return tf.identity(x), lambda upstream: -2 * upstream

    return both_ways(tf, lambda a: tf.square(reverse(a)), f32(1, 2))


def grad_second_order_polynomial(tf):
    return [slopes(tf, lambda a: a * a * a * a, f32(-1, 0, 2), order=n) for n in (2, 3)]


def grad_second_order_sqrt_and_divide(tf):
    return slopes(tf, lambda a, b: tf.sqrt(a) / b, f32(1, 4), f32(2, 3), order=2)


def grad_second_order_through_relu(tf):
    return slopes(tf, lambda a: tf.square(tf.nn.relu(a)), f32(-1, 0, 2), order=2)


def grad_second_order_through_gather_and_slice(tf):
    return slopes(tf, lambda a: tf.gather(a, [0, 0, 2]) ** 3 * a[::-1], f32(1, 2, 3), order=2)


def grad_second_order_of_linear_is_none(tf):
    x = tf.constant(1.0)
    return tf.gradients(tf.gradients(3 * x, x), x)[0] is None


def grad_second_order_softmax_cross_entropy(tf):
    def build(z):
        loss = tf.nn.softmax_cross_entropy_with_logits_v2(labels=f32([0, 1, 0]), logits=z)
        return tf.square(tf.gradients(loss, z)[0])

    return slopes(tf, build, f32([1, 2, 0.5]))


def grad_penalty_through_matmul(tf):
    def build(x, w):
        return tf.square(tf.norm(tf.gradients(tf.tanh(tf.matmul(x, w)), x)[0], axis=1) - 1)

    return slopes(tf, build, normal(2, 3), normal(3, 2, seed=1))


def grad_hessians(tf):
    return apply(tf, lambda a: tf.hessians(tf.reduce_sum(a * a * a[::-1]), a), f32(1, 2, 3))
