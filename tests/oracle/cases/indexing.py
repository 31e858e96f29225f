"""Shapes, indexing and matrix products."""

import numpy as np

from helpers import apply, f32, i32, i64, normal, ramp


def core_shape_size_rank_are_int32(tf):
    def build(a):
        return [tf.shape(a), tf.size(a), tf.rank(a), tf.shape(a, out_type=tf.int64)]

    return [apply(tf, build, ramp(2, 0, 3), static=False), apply(tf, build, np.float32(1))]


def core_reshape_with_dynamic_batch(tf):
    x = ramp(2, 3, 2)
    return apply(tf, lambda a: tf.reshape(a, [tf.shape(a)[0], -1]), x, static=False)


def core_reshape_to_scalar_and_empty(tf):
    return apply(tf, lambda a: [tf.reshape(a, []), tf.reshape(a[:0], [-1, 3])], f32(7))


def core_reshape_after_transpose(tf):
    return apply(tf, lambda a: tf.reshape(tf.transpose(a), [-1]), ramp(2, 3, 2))


def core_squeeze_and_expand_dims(tf):
    def build(a):
        return [tf.squeeze(a), tf.squeeze(a, [-1]), tf.squeeze(a, []), tf.expand_dims(a, -2)]

    return apply(tf, build, ramp(1, 2, 1))


def core_slice_negative_stride(tf):
    return apply(tf, lambda a: [a[::-1], a[:, 3:0:-2], a[-1::-2, ::-3], a[0:2:-1]], ramp(3, 5))


def core_slice_ellipsis_and_newaxis(tf):
    x = ramp(2, 3, 2)
    return apply(tf, lambda a: [a[..., 0], a[None, 1, ..., tf.newaxis], a[-1, -1, -1]], x)


def core_slice_size_minus_one(tf):
    return apply(tf, lambda a: tf.slice(a, [1, 1], [-1, 2]), ramp(3, 4))


def core_stack_and_unstack(tf):
    return apply(tf, lambda a: [tf.stack([a, a + 1], -1), tf.unstack(a, axis=1)], ramp(2, 3))


def core_concat_with_empty_and_list(tf):
    return apply(tf, lambda a: tf.concat([a, a[:, :0], [[9], [8]]], -1), ramp(2, 2))


def core_tile_with_zero_multiple(tf):
    return apply(tf, lambda a: [tf.tile(a, [2, 2]), tf.tile(a, [0, 1])], ramp(2, 2))


def core_pad_constant(tf):
    x = ramp(2, 2, dtype=np.int32)
    return apply(tf, lambda a: tf.pad(a, [[1, 0], [0, 2]], constant_values=-1), x)


def core_pad_reflect_and_symmetric(tf):
    widths = [[1, 1], [2, 0]]
    return apply(tf, lambda a: [tf.pad(a, widths, m) for m in ("REFLECT", "SYMMETRIC")], ramp(2, 3))


def core_broadcast_to_and_meshgrid(tf):
    return apply(tf, lambda a: [tf.broadcast_to(a, [2, 3]), tf.meshgrid(a, a[:2])], ramp(3))


def core_gather_axes_and_index_ranks(tf):
    def build(a, i):
        return [tf.gather(a, i), tf.gather(a, i, axis=1), tf.gather(a, 2), tf.gather(a, i[0, :0])]

    return apply(tf, build, ramp(3, 3), i32([2, 0], [1, 1]))


def core_gather_batch_dims(tf):
    return apply(tf, lambda a, i: tf.gather(a, i, batch_dims=1), ramp(2, 3), i64([2, 0], [1, 1]))


def core_scatter_nd_adds_duplicates(tf):
    return apply(tf, lambda i, u: tf.scatter_nd(i, u, [4]), i32([1], [3], [1]), f32(1, 2, 4))


def core_one_hot_axis_and_values(tf):
    return apply(tf, lambda i: tf.one_hot(i, 3, on_value=5, off_value=-1, axis=0), i64(2, 0))


def core_where_vector_condition_selects_rows(tf):
    return apply(tf, lambda c, a: tf.where(c, a, -a), np.array([True, False, True]), ramp(3, 3))


def core_where_v2_broadcasts_over_columns(tf):
    return apply(tf, lambda c, a: tf.where_v2(c, a, -1.0), np.array([True, False]), ramp(2, 2))


def core_where_hides_unselected_nan(tf):
    return apply(tf, lambda a: tf.where(a > 0, tf.log(a), tf.zeros_like(a)), f32(-1, 0, 2))


def core_sequence_mask(tf):
    return apply(tf, lambda n: [tf.sequence_mask(n), tf.sequence_mask(n, 2, tf.float32)], i32(3, 0))


def core_matmul_batch_broadcast(tf):
    return apply(tf, tf.matmul, normal(2, 1, 2, 3), normal(3, 3, 2, seed=1))


def core_matmul_empty_inner_dimension(tf):
    return apply(tf, tf.matmul, ramp(2, 0), ramp(0, 3), static=False)


def core_tensordot(tf):
    a, b = normal(2, 3, 4), normal(4, 3, seed=1)
    return apply(tf, lambda a, b: [tf.tensordot(a, b, 1), tf.tensordot(a, b, [[1], [1]])], a, b)


def core_einsum(tf):
    a, b = normal(2, 3, 4), normal(2, 4, 2, seed=1)
    return apply(tf, lambda a, b: [tf.einsum("bij,bjk->bki", a, b), tf.einsum("ijk->j", a)], a, b)
