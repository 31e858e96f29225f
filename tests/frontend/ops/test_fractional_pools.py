"""The fractional pools, whose windows are drawn otherwise than TensorFlow's."""

import itertools

import numpy as np
import pytest

import graphflow as tf

IMAGES = np.random.default_rng(0).normal(size=(2, 11, 14, 3)).astype(np.float32)


@pytest.mark.parametrize("pseudo_random", [False, True])
@pytest.mark.parametrize(
    ("pool", "reduction", "overlap"),
    [(tf.nn.fractional_max_pool, np.max, 0), (tf.nn.fractional_avg_pool, np.mean, 1)],
)
def test_each_window_is_the_one_that_the_sequences_give(pool, reduction, overlap, pseudo_random):
    x = tf.placeholder(tf.float32, [None, 11, None, 3])
    pooled = pool(x, [1, 1.5, 2.6, 1], pseudo_random, bool(overlap))
    got, rows, columns = tf.Session().run(pooled, {x: IMAGES})
    assert (rows[0], rows[-1], {*np.diff(rows)}) == (0, 11, {1, 2})
    assert (columns[0], columns[-1], {*np.diff(columns)}) == (0, 14, {2, 3})
    expected = [
        [
            reduction(IMAGES[:, a : b + overlap, c : d + overlap], (1, 2))
            for c, d in itertools.pairwise(columns)
        ]
        for a, b in itertools.pairwise(rows)
    ]
    np.testing.assert_allclose(got, np.moveaxis(expected, 2, 0), atol=1e-6)


def test_windows_change_from_run_to_run_unless_deterministic():
    pools = [
        tf.nn.fractional_max_pool(IMAGES, [1, 1.5, 1.5, 1], deterministic=x) for x in (False, True)
    ]
    sess = tf.Session()
    free, fixed = ({tuple(sess.run(pool[2])) for _ in range(8)} for pool in pools)
    assert len(free) > len(fixed) == 1
