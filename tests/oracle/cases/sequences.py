"""Ops that split, join, count and search by value."""

from helpers import apply, both_ways, f32, i32, i64, normal, ramp, run, text


def reverse_sequence(tf):
    return [
        both_ways(tf, lambda x, n: tf.reverse_sequence(x, n, 1), normal(2, 3), i32(2, 3)),
        apply(tf, lambda x, n: tf.reverse_sequence(x, n, 0, 2), ramp(3, 2, 2, 1), i64(0, 2)),
    ]


def partition_and_stitch(tf):
    labels = i32([1, 0], [1, 1])
    return [
        both_ways(tf, lambda x: tf.dynamic_partition(x, labels, 2)[1], normal(2, 2, 3)),
        both_ways(
            tf, lambda x, y: tf.dynamic_stitch([1, [2, 0, 1]], [x, y]), normal(2), ramp(3, 2)
        ),
        apply(tf, lambda x: tf.dynamic_partition(x, [2, 0], 3), text("a", "b")),
    ]


def sets(tf):
    def build(x, y):
        return [tf.unique_with_counts(x), tf.setdiff1d(x, y), tf.setdiff1d(x, y[:0], tf.int64)]

    return [
        apply(tf, build, i32(4, 1, 4, 7), i32(1, 9)),
        apply(tf, build, text("b", "a"), text("a")),
    ]


def counts(tf):
    def build(x, w):
        return [
            tf.bincount(x, w),
            tf.bincount(x, maxlength=2, dtype=tf.float32),
            tf.bincount(x[:0]),
            tf.histogram_fixed_width(w, [0.0, 5.0], 5),
            tf.histogram_fixed_width_bins(w, [0.0, 5.0], 5),
        ]

    return apply(tf, build, i32(3, 1, 1, 0), f32(-1, 2, 4.5, 15), static=False)


def searchsorted(tf):
    def build(rows, values):
        return [tf.searchsorted(rows, values), tf.searchsorted(rows, values, "right", tf.int64)]

    return apply(tf, build, f32([0, 3, 3], [1, 2, 3]), f32([3, 9], [0, 2]))


def repeat(tf):
    return [
        both_ways(tf, lambda x: tf.repeat(x, [2, 0, 1], 1), normal(2, 3)),
        both_ways(tf, lambda x: tf.repeat(x, 2), normal(2, 2)),
        tf.repeat(tf.ones([2, 3]), 2, 0).shape.as_list(),
    ]


def positions_and_bits(tf):
    unravelled = [tf.unravel_index([5, 7], [3, 3]), tf.unravel_index(5, [2, 3])]
    narrow = tf.bitcast(f32(1, -2), tf.uint8)
    return run(tf, [unravelled, narrow, tf.bitcast(narrow, tf.int32)])


def scatter_extremes(tf):
    return [
        both_ways(tf, lambda x, y, f=f: f(x, [[0], [2], [2]], y), f32(1, 2, 3), f32(1, 5, 0))
        for f in (tf.tensor_scatter_nd_min, tf.tensor_scatter_nd_max)
    ]


def error_sequence_too_long(tf):
    apply(tf, lambda x, n: tf.reverse_sequence(x, n, 1), normal(2, 3), i32(2, 4))


def error_partition_out_of_range(tf):
    apply(tf, lambda x, p: tf.dynamic_partition(x, p, 2), normal(2), i32(0, 2))


def error_negative_bincount(tf):
    apply(tf, tf.bincount, i32(1, -1))
