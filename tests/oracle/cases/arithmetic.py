"""Arithmetic, dtypes and reductions."""

import numpy as np

from helpers import INF, NAN, apply, f32, f64, i32, i64, normal, ramp, run


def core_mod_int_signs(tf):
    return apply(tf, lambda a, b: a % b, i32(7, -7, 7, -7, 6), i32(3, 3, -3, -3, -3))


def core_mod_float_signs(tf):
    return apply(tf, tf.mod, f32(5.5, -5.5, 5.5, -5.5, 1), f32(2, 2, -2, -2, 0))


def core_div_floors_ints_and_divides_floats(tf):
    return [apply(tf, tf.div, i32(7, -7), i32(2, 2)), apply(tf, tf.div, f32(7, -7), f32(2, 2))]


def core_truediv_int32_gives_float64(tf):
    return apply(tf, lambda a, b: [a / b, tf.divide(a, b)], i32(1, -7, 2**30 + 1), i32(3, 2, 1))


def core_float_division_by_zero(tf):
    return apply(tf, lambda a, b: a / b, f32(1, -1, 0, 1, INF), f32(0, 0, 0, -0.0, INF))


def core_int64_beyond_int32(tf):
    return apply(tf, lambda a: [a + 1, a * 3, a // 7, a % 1000], i64(2**31, -(2**40), 2**53 + 1))


def core_int64_comparison_is_exact(tf):
    return apply(tf, lambda a, b: [tf.equal(a, b), a > b], i64(2**53 + 1, 2**32), i64(2**53, 0))


def core_float64_keeps_precision(tf):
    return apply(tf, lambda a: [(a + 1e-10 - a) * 1e10, tf.sqrt(a), a * 0.1], f64(1, 2, 3))


def core_uint8_wraps(tf):
    return apply(tf, lambda a: [a + a, a * a], np.array([200, 16, 3], np.uint8))


def core_float16_stays_float16(tf):
    half = np.array([0.5, 3, 40000], np.float16)
    return apply(tf, lambda a: [a * 2.0, tf.sqrt(a), tf.reduce_max(a)], half)


def core_pow_int(tf):
    return apply(tf, tf.pow, i32(2, -2, 0, 7, 3), i32(10, 3, 0, 1, 19))


def core_pow_float_edges(tf):
    return apply(tf, tf.pow, f32(0, 0, -8, -2, 1, NAN), f32(0, -1, 1 / 3, 3, NAN, 0))


def core_ndarray_on_the_left(tf):
    x = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    return run(tf, [f32(1, 2) + x, np.float32(2) * x, ramp(2, 2) @ x, f32(2, 2) < x])


def core_round_half_to_even(tf):
    return apply(tf, tf.round, f32(0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 2.4999, 8388609))


def core_floor_and_ceil(tf):
    return apply(tf, lambda a: [tf.floor(a), tf.ceil(a)], f32(-1.5, -0.2, 0.2, 3, INF, NAN))


def core_sign_of_nan_and_zero(tf):
    return [apply(tf, tf.sign, f32(-2, 0, 3, NAN, -INF)), apply(tf, tf.sign, i32(-2, 0, 3))]


def core_log_sqrt_out_of_domain(tf):
    x = f32(-1, 0, 4, INF)
    return apply(tf, lambda a: [tf.log(a), tf.sqrt(a), tf.rsqrt(a), tf.reciprocal(a)], x)


def core_log1p_expm1_near_zero(tf):
    return apply(tf, lambda a: [tf.log1p(a) * 1e9, tf.expm1(a) * 1e9], f32(1e-9, -3e-9))


def core_exp_sigmoid_tanh_saturate(tf):
    x = f32(-1000, -20, 0, 20, 1000)
    return apply(tf, lambda a: [tf.exp(a), tf.sigmoid(a), tf.tanh(a)], x)


def core_erf_and_lgamma(tf):
    return apply(tf, lambda a: [tf.erf(a), tf.lgamma(a)], f32(-1.5, 0, 0.5, 1, 10))


def core_comparisons_with_nan(tf):
    x = f32(NAN, 1, INF)
    return apply(tf, lambda a: [tf.equal(a, a), tf.not_equal(a, a), a < 2, a >= 2], x)


def core_logical_operators(tf):
    a, b = np.array([[True], [False]]), np.array([True, False])
    return apply(tf, lambda a, b: [a & b, a | b, a ^ b, ~a], a, b)


def core_clip_by_value(tf):
    floats = apply(tf, lambda a: tf.clip_by_value(a, -1, 1), f32(-INF, -0.5, 2, NAN))
    return [floats, apply(tf, lambda a: tf.clip_by_value(a, 0, 5), i32(-1, 3, 9))]


def core_add_n_and_squared_difference(tf):
    a, b = normal(2, 3), normal(2, 3, seed=1)
    return apply(tf, lambda a, b: [tf.add_n([a, b, a]), tf.squared_difference(a, b[0])], a, b)


def core_cast_float_to_int_truncates(tf):
    x = f32(-2.9, -0.5, 0.5, 1.5, 2.9, 16777216)
    return apply(tf, lambda a: [tf.cast(a, tf.int32), tf.cast(a, tf.int64)], x)


def core_cast_to_and_from_bool(tf):
    x = f32(0, -0.0, 0.1, -3, NAN)
    return apply(tf, lambda a: [tf.cast(a, tf.bool), tf.cast(a > 0, tf.float32)], x)


def core_cast_narrowing_int_wraps(tf):
    x = i64(2**32 + 5, -1, 300, 2**31)
    return apply(tf, lambda a: [tf.cast(a, tf.int32), tf.cast(a, tf.uint8)], x)


def core_saturate_cast(tf):
    return apply(tf, lambda a: tf.saturate_cast(a, tf.uint8), f32(-5, 3.7, 255.5, 1000))


def core_python_value_dtypes(tf):
    values = (1, 1.0, True, [1, 2], [1, 2.5], [[1], [2]], [], 2**31, [1, 2**40])
    return run(tf, [tf.constant(value) for value in values])


def core_numpy_value_dtypes(tf):
    values = (np.arange(3), np.ones(2), np.float64(1), np.int16(2), np.bool_(True))
    return run(tf, [tf.convert_to_tensor(value) for value in values])


def core_python_scalar_takes_tensor_dtype(tf):
    return apply(tf, lambda a, b: [a * 0.1, a + 1, b + 2**40, 3 * b], f64(1, 3), i64(1, 2))


def core_float64_ndarray_takes_tensor_dtype(tf):
    return apply(tf, lambda a: [a + np.ones(2), np.ones(2) * a, a * np.arange(2)], f32(1, 2))


def core_list_mixing_tensors_and_numbers(tf):
    return apply(tf, lambda a: tf.convert_to_tensor([[a, 1], [2.5, a * 2]]), np.float64(3))


def core_constant_copies_its_input(tf):
    source = f32(1, 2)
    x = tf.constant(source)
    source[:] = 9
    return run(tf, x)


def core_dtype_attributes(tf):
    return [
        tf.float32.name,
        tf.as_dtype(np.int64).name,
        tf.as_dtype("float64") == tf.float64,
        tf.int32.is_integer,
        tf.bool.is_floating,
        int(tf.uint8.max),
        tf.float32.as_numpy_dtype is np.float32,
        tf.Variable(1.0).dtype.base_dtype.name,
    ]


def core_fill_zeros_ones_eye(tf):
    return run(tf, [tf.fill([2], 7), tf.zeros([1, 0]), tf.ones([], tf.bool), tf.eye(2, 3)])


def core_reduce_sum_keeps_int32(tf):
    return apply(tf, lambda a: [tf.reduce_sum(a), tf.reduce_sum(a, 0)], ramp(2, 3, dtype=np.int32))


def core_reduce_sum_keeps_uint8(tf):
    return apply(tf, tf.reduce_sum, np.array([200, 100, 1], np.uint8))


def core_reduce_mean_int_truncates(tf):
    return apply(tf, lambda a: tf.reduce_mean(a, 1), i32([1, 2], [-1, -2], [1, 0], [-7, 0]))


def core_reduce_legacy_argument_names(tf):
    return apply(tf, lambda a: tf.reduce_sum(a, reduction_indices=[1], keep_dims=True), ramp(2, 3))


def core_reduce_fed_axis(tf):
    return apply(tf, tf.reduce_sum, ramp(2, 3, 2), i32(0, -1))


def core_reduce_empty_sum_prod_mean(tf):
    reductions = (tf.reduce_sum, tf.reduce_prod, tf.reduce_mean)
    return apply(tf, lambda a: [f(a, 0) for f in reductions], ramp(0, 2), static=False)


def core_reduce_empty_max_min_float(tf):
    return apply(tf, lambda a: [tf.reduce_max(a), tf.reduce_min(a, 0)], ramp(0, 2), static=False)


def core_reduce_max_propagates_nan(tf):
    x = f32([1, NAN, 3], [NAN, 1, 2], [1, 2, 3])
    return apply(tf, lambda a: [tf.reduce_max(a, 1), tf.reduce_min(a, 1)], x)


def core_reduce_all_any(tf):
    def build(a):
        return [tf.reduce_all(a, 1), tf.reduce_any(a), tf.reduce_all(a[:0]), tf.reduce_any(a[:0])]

    return apply(tf, build, np.array([[True, False], [True, True]]))


def core_reduce_logsumexp_extremes(tf):
    x = f32([1000, 1000], [-INF, -INF], [-1000, 0], [INF, 0])
    return apply(tf, lambda a: tf.reduce_logsumexp(a, 1), x)


def core_reduce_scalar_input(tf):
    return apply(tf, lambda a: [tf.reduce_sum(a), tf.reduce_mean(a)], np.float32(3))


def core_count_nonzero(tf):
    x = f32([0, NAN, 2], [-0.0, 0, 1])
    return apply(tf, lambda a: [tf.count_nonzero(a), tf.count_nonzero(a, 1)], x)


def core_argmax_defaults_to_axis_zero(tf):
    return apply(tf, lambda a: [tf.argmax(a), tf.argmin(a)], normal(3, 4))


def core_argmax_ties_take_first(tf):
    x = f32([1, 3, 3, 1], [2, 2, 2, 2])
    return apply(tf, lambda a: [tf.argmax(a, 1), tf.argmin(a, -1, output_type=tf.int32)], x)


def core_cumsum_exclusive_with_inf(tf):
    return apply(tf, lambda a: tf.cumsum(a, exclusive=True), f32(1, INF, 2))


def core_cumprod_exclusive_with_zero(tf):
    return apply(tf, lambda a: [tf.cumprod(a), tf.cumprod(a, exclusive=True)], f32(2, 0, 3, 4))


def core_norm_orders(tf):
    def build(a):
        return [tf.norm(a), tf.norm(a, 1), tf.norm(a, np.inf), tf.norm(a, axis=1)]

    return apply(tf, build, normal(2, 3))


def core_segment_reductions_with_a_gap(tf):
    reductions = (tf.segment_sum, tf.segment_mean, tf.segment_max)
    return apply(tf, lambda a, s: [f(a, s) for f in reductions], f32(-1, -2, -3), i32(0, 0, 2))


def core_sort_and_argsort(tf):
    def build(a):
        return [tf.sort(a), tf.sort(a, direction="DESCENDING"), tf.argsort(a, axis=0)]

    return apply(tf, build, normal(3, 4))
