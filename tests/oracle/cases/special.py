"""Special functions, at the edges of their domains too."""

import numpy as np

from helpers import INF, NAN, apply, f32, f64, normal


def incomplete_gamma_at_the_edges(tf):
    a, x = f64(-1, 0, 0.5, 2, NAN)[:, None], f64(-1, 0, 0.5, 2, INF, NAN)
    return [apply(tf, tf.igamma, a, x), apply(tf, tf.igammac, a, x)]


def incomplete_beta_at_the_edges(tf):
    a, b = f64(0, 1, 1, 1, 1, 1, -1, INF, 1, 0), f64(1, 0, 1, 1, 1, 1, 1, 1, INF, 1)
    return apply(tf, tf.betainc, a, b, f64(0.5, 0.5, -1, 2, 1, 0, 0.5, 0.5, 0.5, 0))


def gamma_functions_at_their_poles(tf):
    x = f32(-2.5, -2, 0, 0.5, 3)
    return [
        apply(tf, tf.lgamma, f32(-INF, -1, 0, INF, NAN)),
        apply(tf, lambda x: tf.polygamma(1.0, x), x),
    ]


def large_triangular_solves(tf):
    matrix = normal(2, 70, 70).astype(np.float64) / 70 + np.eye(70)
    rhs = normal(2, 70, 1, seed=1).astype(np.float64)

    def solve(matrix, rhs):
        return [tf.matrix_triangular_solve(matrix, rhs, x)[:, ::23] for x in (True, False)]

    return apply(tf, solve, matrix, rhs)


def zeta(tf):
    x, q = f64(1.5, 2, 3, 11)[:, None], f64(0.25, 1, 7.5)
    edges = f64(-2.5, -2, 0, 0.5, 1, 2, 2.5, INF, NAN)

    def with_gradient(x, q):
        y = tf.math.zeta(x, q)
        by_x, by_q = tf.gradients(y, [x, q])
        assert by_x is None
        return y, by_q, tf.gradients(by_q, q)

    return [
        apply(tf, with_gradient, x, q),
        apply(tf, with_gradient, f32(2, 3), f32(0.5), static=False),
        apply(tf, tf.zeta, edges[:, None], edges),
        tf.zeta(2.0, 1.0).name,
    ]
