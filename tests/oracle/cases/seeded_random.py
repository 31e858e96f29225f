"""Seeded random ops and initializers."""

from helpers import INF, apply, both_ways, f32, ramp, repeat, run, started


def random_uniform_float32(tf):
    tf.set_random_seed(1)
    return run(tf, tf.random_uniform([2, 5], seed=2))


def random_uniform_bounds(tf):
    tf.set_random_seed(3)
    return run(tf, tf.random_uniform([6], -2.0, 5.0, seed=4))


def random_uniform_float64(tf):
    tf.set_random_seed(1)
    return run(tf, tf.random_uniform([5], dtype=tf.float64, seed=2))


def random_uniform_int32(tf):
    tf.set_random_seed(1)
    return run(tf, tf.random_uniform([9], -3, 10, tf.int32, seed=2))


def random_uniform_int64(tf):
    tf.set_random_seed(1)
    return run(tf, tf.random_uniform([5], 0, 2**40, tf.int64, seed=2))


def random_uniform_advances_between_runs(tf):
    tf.set_random_seed(1)
    return repeat(tf, tf.random_uniform([3], seed=2), 3)


def random_uniform_tail_of_a_large_draw(tf):
    tf.set_random_seed(1)
    return run(tf, tf.random_uniform([100003], seed=2))[-5:]


def random_stream_restarts_in_a_new_session(tf):
    tf.set_random_seed(5)
    x = tf.random_uniform([2], seed=6)
    return [repeat(tf, x, 2), repeat(tf, x, 2)]


def random_stream_is_shared_between_fetch_sets(tf):
    tf.set_random_seed(5)
    x = tf.random_uniform([2], seed=6)
    with started(tf) as sess:
        return [sess.run(x), sess.run(x + 1), sess.run([x, x - x])]


def random_equal_seeds_give_equal_separate_streams(tf):
    tf.set_random_seed(5)
    a, b = tf.random_uniform([2], seed=6), tf.random_uniform([2], seed=6)
    with started(tf) as sess:
        return [sess.run(a), sess.run([a, b])]


def random_both_seeds_zero(tf):
    tf.set_random_seed(0)
    return run(tf, tf.random_uniform([4], seed=0))


def random_large_and_negative_seeds(tf):
    tf.set_random_seed(2**40 + 3)
    return run(tf, tf.random_uniform([4], seed=-7))


def random_truncated_normal(tf):
    tf.set_random_seed(1)
    return repeat(tf, tf.truncated_normal([50], stddev=0.5, seed=2), 2)


def random_shuffle_rows(tf):
    tf.set_random_seed(1)
    return repeat(tf, tf.random_shuffle(ramp(6, 2), seed=2), 2)


def random_dropout_mask(tf):
    tf.set_random_seed(1)
    return both_ways(tf, lambda x: tf.nn.dropout(x, keep_prob=0.6, seed=2), ramp(3, 4))


def random_dropout_noise_shape(tf):
    tf.set_random_seed(1)
    return apply(tf, lambda x: tf.nn.dropout(x, rate=0.5, noise_shape=[6, 1], seed=3), ramp(6, 2))


def random_multinomial(tf):
    tf.set_random_seed(1)
    return run(tf, tf.multinomial(f32([0, 1, 2], [3, -INF, 3]), 6, seed=2))


def random_glorot_uniform_conv_fans(tf):
    tf.set_random_seed(1)
    initializer = tf.glorot_uniform_initializer(seed=2)
    return run(tf, tf.get_variable("w", [2, 2, 1, 3], initializer=initializer))


def random_variance_scaling(tf):
    tf.set_random_seed(1)
    initializer = tf.variance_scaling_initializer(2.0, seed=2)
    return run(tf, tf.get_variable("w", [4, 3], initializer=initializer))


def random_reinitializing_draws_again(tf):
    tf.set_random_seed(1)
    v = tf.get_variable("v", [3], initializer=tf.random_normal_initializer(seed=2))
    with started(tf) as sess:
        return [sess.run(fetch) for fetch in (v, v, v.initializer, v)]


def random_draw_in_each_loop_iteration(tf):
    tf.set_random_seed(1)
    draws = tf.map_fn(lambda x: x + tf.random_uniform([], seed=2), ramp(3), parallel_iterations=1)
    return run(tf, draws)
