"""tf.linalg. Eigenvectors and singular vectors are compared up to their signs."""

import numpy as np

from helpers import apply, both_ways, f32, f64, normal, ramp

_WIDE, _SQUARE = normal(2, 3).astype(np.float64), normal(2, 3, 3, seed=1).astype(np.float64)
_DEFINITE = _SQUARE[0] @ _SQUARE[0].T + np.eye(3)


def inverse(tf):
    return both_ways(tf, lambda x: tf.linalg.inv(x, adjoint=True), _SQUARE)


def determinants(tf):
    signed = apply(tf, tf.linalg.slogdet, _SQUARE)
    return [
        both_ways(tf, tf.matrix_determinant, _SQUARE),
        both_ways(tf, tf.linalg.logdet, _DEFINITE),
        signed,
    ]


def solvers(tf):
    def build(a, b):
        solutions = [
            tf.matrix_solve(a, b, adjoint=True),
            tf.matrix_triangular_solve(a, b, lower=False, adjoint=True),
            tf.cholesky_solve(a, b),
        ]
        return tf.stack(solutions)

    return both_ways(tf, build, _DEFINITE + _SQUARE[1], _WIDE.T)


def least_squares(tf):
    def build(a, b):
        flat = tf.matmul(a, a, transpose_a=True)
        return [
            tf.linalg.lstsq(a, b[:2], 0.5),
            tf.linalg.lstsq(tf.transpose(a), b, 0.5),
            tf.linalg.lstsq(a, b[:2], fast=False),
            tf.linalg.pinv(flat),
            tf.linalg.matrix_rank(flat),
        ]

    return [apply(tf, build, _WIDE, _SQUARE[0], static=known) for known in (True, False)]


def cholesky(tf):
    return [both_ways(tf, tf.cholesky, _DEFINITE)]


def qr(tf):
    full = apply(tf, lambda x: tf.qr(x, full_matrices=True), _WIDE.T)
    return [full, both_ways(tf, lambda x: tf.concat(tf.qr(x), 0), _WIDE.T)]


def svd(tf):
    def build(x, full):
        s, u, v = tf.svd(x, full_matrices=full)
        return tf.concat([tf.reshape(part, [-1]) for part in (s, u * u, v * v)], 0)

    return [both_ways(tf, lambda x, full=full: build(x, full), _WIDE) for full in (False, True)]


def eigen(tf):
    def build(x):
        values, vectors = tf.self_adjoint_eig(x)
        return (values + tf.linalg.eigvalsh(x))[:, None] * vectors * vectors

    return both_ways(tf, build, _SQUARE)


def spectral_norm_and_cross(tf):
    return [
        both_ways(tf, lambda x: tf.norm(x, 2, (2, 0), keepdims=True), _SQUARE),
        both_ways(tf, tf.cross, *_SQUARE),
    ]


def diagonals(tf):
    def build(x):
        band = tf.linalg.diag_part(x, k=(-2, 2), padding_value=9)
        return [
            band,
            tf.linalg.diag_part(x, k=(-1, 2), align="LEFT_RIGHT"),
            [tf.linalg.diag_part(x, k=k) for k in (-1, 0, 2)],
            [tf.linalg.diag(x[0, 0, :2], k=k) for k in (-1, 0, 2)],
            tf.linalg.diag(x[0, 0, :2], k=-1, num_cols=4, padding_value=7),
            tf.linalg.diag(tf.reshape(x, [1, 3, 4]), k=(-1, 1)),
            tf.linalg.set_diag(x, -band, k=(-2, 2)),
            tf.linalg.set_diag(x, [[7, 8]], k=-1),
        ]

    return apply(tf, build, ramp(1, 3, 4) + 1)


def operators(tf):
    def build(x, b):
        linalg = tf.linalg
        made = (
            linalg.LinearOperatorFullMatrix(x),
            linalg.LinearOperatorLowerTriangular(x),
            linalg.LinearOperatorDiag(x[0]),
        )
        return [
            [a.to_dense(), a.matmul(b, True, True), a.solvevec(b[0], True), a.log_abs_determinant()]
            for a in made
        ]

    return apply(tf, build, _SQUARE[0], _WIDE)


def special_functions(tf):
    a, x = f64(0.1, 1, 3, 50, 400), f64(2, 0.3, 7, 45, 420)
    return [
        both_ways(tf, tf.igamma, a, x),
        both_ways(tf, tf.igammac, a, x),
        apply(tf, tf.igamma, f32(1, 1, -1, 2), f32(0, -1, 1, np.inf)),
        apply(tf, tf.betainc, a, x, f64(0.5, 0.99, 0, 0.5, 0.48)),
        both_ways(tf, tf.lbeta, a),
        both_ways(tf, tf.math.ndtri, f64(1e-30, 0.02, 0.5, 0.7, 0.999)),
    ]


def error_solve_singular(tf):
    apply(tf, tf.matrix_solve, f32([1, 2], [2, 4]), f32([1], [1]))


def error_inverse_of_oblong(tf):
    apply(tf, tf.matrix_inverse, _WIDE, static=False)


def svd_of_nan(tf):
    return apply(tf, lambda x: tf.svd(x, compute_uv=False), f32([[np.nan, 1]], [[3, 4]]))


def error_eigen_of_nan(tf):
    apply(tf, tf.self_adjoint_eigvals, f32([np.nan, 1], [1, 1]))


def error_diagonal_too_short(tf):
    apply(tf, tf.matrix_set_diag, normal(3, 3), normal(2), static=False)
