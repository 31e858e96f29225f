"""precision="bfloat16"."""

from functools import partial

import numpy as np
import pytest

import graphflow as tf

PRODUCTS = {
    "matrices": (tf.matmul, (37, 50), (50, 40)),
    "odd_depth": (tf.matmul, (5, 7), (7, 3)),
    "a_column": (tf.matmul, (6, 8), (8, 1)),
    "turned": (lambda a, b: tf.matmul(a, b, True, True), (40, 2), (60, 40)),
    "batches": (tf.matmul, (2, 4, 6), (2, 6, 20)),
    "convolution": (lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"), (2, 7, 6, 4), (3, 3, 4, 18)),
    "groups": (lambda x, w: tf.nn.conv2d(x, w, 1, "VALID"), (2, 5, 5, 4), (2, 2, 2, 6)),
}


def rounded(x):
    fraction, exponent = np.frexp(np.float64(x))
    return np.ldexp(np.round(fraction * 256) / 256, exponent)


@pytest.mark.parametrize("name", PRODUCTS)
def test_factors_are_rounded_and_sums_are_not(name, backend):
    product, *shapes = PRODUCTS[name]
    factors = [tf.placeholder(tf.float32, shape) for shape in shapes]
    y = product(*factors)
    slope = tf.placeholder(tf.float32, y.shape)
    fetches = [y, *tf.gradients(y, factors, slope)]
    random = np.random.default_rng(0)
    feeds = {x: np.float32(random.normal(size=x.shape.as_list())) for x in (*factors, slope)}
    got = tf.Session(precision="bfloat16").run(fetches, feeds)
    want = tf.Session(backend="numpy").run(fetches, {x: rounded(v) for x, v in feeds.items()})
    for ours, exact in zip(got, want, strict=True):
        np.testing.assert_allclose(ours, exact, atol=2e-4)


def test_extremes_and_other_dtypes(backend):
    x, wide = tf.placeholder(tf.float32), tf.placeholder(tf.float64)
    given = np.float32([[1.2345e38, 0], [np.inf, 0], [np.nan, 0], [-1.2345e-30, 0]])
    products = [tf.matmul(each, tf.ones([2, 2], each.dtype)) for each in (x, wide)]
    got, exact = tf.Session(precision="bfloat16").run(products, {x: given, wide: given})
    np.testing.assert_array_equal(got[:, 0], rounded(given[:, 0]))
    np.testing.assert_array_equal(exact[:, 0], given[:, 0])


def test_an_unknown_precision_is_refused():
    with pytest.raises(ValueError, match="'float32', 'tf32' or 'bfloat16', not 'half'"):
        tf.Session(precision="half")


def test_torchs_own_setting_neither_applies_nor_changes(request):
    import torch

    setting = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, setting, "fp32_precision", setting.fp32_precision))
    setting.fp32_precision = "bf16"
    x, given = tf.placeholder(tf.float32), np.random.default_rng(0).random((128, 128), np.float32)
    got = tf.Session(backend="torch").run(x @ x, {x: given})
    np.testing.assert_allclose(got, np.float64(given) @ given, rtol=1e-5)
    assert setting.fp32_precision == "bf16"
