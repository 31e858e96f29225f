"""Sparse tensors."""

import numpy as np

from helpers import both_ways, f32, i32, i64, normal, run, text

_A = i64([0, 1], [0, 3], [2, 0], [2, 2]), f32(1, -2, 3, -4), i64(4, 4)
_B = i64([0, 1], [1, 1], [2, 2]), f32(5, -6, 4), i64(4, 4)
_CUBE = i64([0, 0, 1], [0, 2, 0], [0, 2, 1], [1, 1, 1]), f32(1, -2, 3, -4), i64(2, 3, 2)
_EMPTY = np.zeros((0, 2), np.int64), f32(), i64(2, 3)


def _fed(tf, build, *values):
    """The results for constants, and for placeholders of unknown rank."""
    holders = [tf.sparse_placeholder(tf.as_dtype(value[1].dtype)) for value in values]
    constants = [tf.SparseTensor(*value) for value in values]
    return run(tf, [build(*constants), build(*holders)], dict(zip(holders, values, strict=True)))


def _slopes(tf, build, value, *dense):
    def of_values(values, *rest):
        result = build(tf.SparseTensor(value[0], values, value[2]), *rest)
        return result.values if isinstance(result, tf.SparseTensor) else result

    return both_ways(tf, of_values, value[1], *dense)


def placeholders(tf):
    shapes = None, [4, 4], [None, 4], tf.constant([4, 4], tf.int64)
    holders = [tf.sparse_placeholder(tf.float32, shape, "x") for shape in shapes]
    fed = run(tf, holders, dict.fromkeys(holders, tf.SparseTensorValue(*_A)))
    return [fed, [x.shape.as_list() for x in holders[1:]], holders[0].indices.name]


def matmul(tf):
    return [
        _slopes(
            tf, lambda a, b, f=flag: tf.sparse_tensor_dense_matmul(a, b, f, f), _A, normal(4, 4)
        )
        for flag in (False, True)
    ]


def matmul_after_dropout(tf):
    def build(a, b):
        return tf.sparse.matmul(tf.sparse_retain(a, [True, False, True, True]) * f32(2, 3, 4, 5), b)

    return _slopes(tf, build, _A, normal(4, 2))


def to_dense(tf):
    words = _A[0], text("a", "b", "c", "d"), _A[2]
    return [
        _fed(tf, lambda a, e: [tf.sparse.to_dense(a, 7), tf.sparse.to_dense(e)], _A, _EMPTY),
        _fed(tf, tf.sparse.to_dense, words),
        _slopes(tf, tf.sparse_tensor_to_dense, _A),
        run(tf, [tf.sparse_to_dense([1, 3], [4], 2.0, -1.0), tf.sparse_to_dense(2, [3], 1)]),
        run(tf, tf.sparse_to_dense([[1, 0], [0, 1]], [2, 2], [1, 2], validate_indices=False)),
    ]


def making(tf):
    return run(tf, [tf.sparse.from_dense(f32([0, 1], [2, 0])), tf.sparse.eye(2, 3)])


def layout(tf):
    def build(x):
        return [
            tf.sparse_reshape(x, [-1, 4]),
            tf.sparse_transpose(x),
            tf.sparse_transpose(x, [1, 0, 2]),
            tf.sparse_slice(x, [0, 1, 1], [2, 5, 1]),
            tf.sparse_split(sp_input=x, num_split=2, axis=1),
            tf.sparse_concat(-2, [x, x]),
            tf.sparse_reset_shape(x, [3, 3, 3]),
            tf.sparse_retain(x, [False, True, True, False]),
        ]

    return _fed(tf, build, _CUBE)


def static_shapes(tf):
    x = tf.SparseTensor(*_CUBE)
    results = [
        tf.sparse_reshape(x, [-1, 4]),
        tf.sparse_transpose(x, [1, 0, 2]),
        tf.sparse_concat(1, [x, x]),
        tf.sparse_add(x, x),
        tf.sparse.to_dense(x),
        tf.sparse.matmul(tf.SparseTensor(*_A), tf.ones([4, 2])),
    ]
    return [result.shape.as_list() for result in results]


def reorder_and_fill(tf):
    def build(x, e):
        return [
            tf.sparse_reorder(x),
            tf.sparse_fill_empty_rows(tf.sparse_reorder(x), 9),
            tf.sparse_fill_empty_rows(e, 9),
            tf.sparse_reset_shape(x),
            tf.sparse_concat(0, [tf.sparse_reorder(x), e], expand_nonconcat_dim=True),
        ]

    expanded = run(tf, [tf.sparse.expand_dims(tf.SparseTensor(*_A), axis) for axis in (0, 1, -1)])
    return [_fed(tf, build, (_A[0][::-1], *_A[1:]), _EMPTY), expanded]


def arithmetic(tf):
    def build(a, b):
        return [
            tf.sparse_add(a, b),
            tf.sparse_add(a, b, 0.5),
            tf.sparse_add(tf.ones([4, 4]), b),
            tf.sparse_maximum(a, b),
            tf.sparse_minimum(a, b),
            a * f32(1, 2, 3, 4),
            a / f32([1], [2], [3], [4]),
        ]

    return [_fed(tf, build, _A, _B), _fed(tf, tf.sparse_add, _EMPTY, _EMPTY)]


def gradients(tf):
    return [
        _slopes(tf, tf.sparse_softmax, _CUBE),
        _slopes(tf, lambda a: tf.sparse_add(a, tf.SparseTensor(*_B)), _A),
        _slopes(tf, lambda a: tf.sparse_reduce_sum(a, 1), _CUBE),
        _slopes(tf, lambda a, b: a * b, _A, normal(4)),
    ]


def reductions(tf):
    def build(x):
        return [
            tf.sparse_reduce_sum(x),
            tf.sparse_reduce_sum(x, [0, -1], keepdims=True),
            tf.sparse_reduce_max(x, 2),
            tf.sparse_reduce_sum_sparse(x, 1),
            tf.sparse_reduce_max_sparse(x, 0, keepdims=True),
        ]

    return _fed(tf, build, _CUBE)


def segments(tf):
    return [
        both_ways(tf, lambda x, f=f, n=n: f(x, [2, 0, 2], [0, 0, 2], num_segments=n), normal(3, 2))
        for f, n in (
            (tf.sparse_segment_sum, 4),
            (tf.sparse_segment_mean, None),
            (tf.sparse_segment_sqrt_n, None),
        )
    ]


def indicators(tf):
    ids = tf.SparseTensor(_A[0], i64(2, 0, 1, 4), _A[2])
    return run(tf, [tf.sparse_to_indicator(ids, 5), tf.sparse_merge(ids, tf.SparseTensor(*_A), 5)])


def edit_distance(tf):
    def build(a, b):
        return [tf.edit_distance(a, b), tf.edit_distance(b, a, normalize=False)]

    return _fed(tf, build, (_A[0], i32(1, 2, 3, 4), _A[2]), (_B[0], i32(2, 7, 5), _B[2]))


def error_to_dense_out_of_order(tf):
    _fed(tf, tf.sparse.to_dense, (_A[0][::-1], *_A[1:]))


def error_matmul_index_out_of_range(tf):
    _fed(tf, lambda a: tf.sparse.matmul(a, tf.ones([3, 1])), (*_A[:2], i64(4, 3)))


def error_reshape_to_another_size(tf):
    tf.sparse_reshape(tf.SparseTensor(*_A), [3, 5])
