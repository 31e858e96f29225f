"""What TensorFlow 2 cannot vouch for: contrib's distributions, plans and saved files."""

import numpy as np
import pytest
from scipy import stats

import graphflow as tf
from graphflow_backends.reference.kernels import KERNELS
from graphflow_backends.runtime import variants

distributions = tf.contrib.distributions
LOC, COVARIANCE = np.array([1.0, -1.0]), np.array([[2.0, 0.6], [0.6, 1.0]])


def _normals():
    return [
        (distributions.MultivariateNormalFullCovariance(LOC, COVARIANCE), COVARIANCE),
        (distributions.MultivariateNormalDiag(LOC, [1.0, 2.0], 1.0), np.diag([4.0, 9.0])),
        (distributions.MultivariateNormalDiag(LOC), np.eye(2)),
    ]


def test_multivariate_normals():
    points, sess = np.array([[0.0, 0.5], [3.0, 1.0], [1.0, 1.0]]), tf.Session()
    for normal, covariance in _normals():
        reference = stats.multivariate_normal(LOC, covariance)
        assert sess.run(normal.log_prob(points)) == pytest.approx(reference.logpdf(points))
        assert sess.run(normal.entropy()) == pytest.approx(reference.entropy())
        assert sess.run(normal.covariance()) == pytest.approx(covariance)
        assert sess.run(normal.variance()) == pytest.approx(np.diag(covariance))
        draws = sess.run(normal.sample(20_000, seed=1))
        assert np.cov(draws.T) == pytest.approx(covariance, rel=0.05, abs=0.1)
        for other, second in _normals():
            ratio = np.linalg.solve(second, covariance)
            expected = (np.trace(ratio) - 2 - np.log(np.linalg.det(ratio))) / 2
            assert sess.run(normal.kl_divergence(other)) == pytest.approx(expected)


def test_choices_come_up_as_often_as_they_should():
    probs, sess = [0.2, 0.5, 0.3], tf.Session()
    relaxed = distributions.RelaxedOneHotCategorical(0.5, probs=probs).sample(5000, seed=1)
    for draws in (
        distributions.OneHotCategorical(probs=probs).sample(5000, seed=1),
        tf.one_hot(tf.argmax(relaxed, 1), 3),
        distributions.Multinomial(10.0, probs=probs).sample(500, seed=1) / 10,
        distributions.DirichletMultinomial(10.0, probs).sample(5000, seed=1) / 10,
    ):
        assert sess.run(draws).mean(0) == pytest.approx(probs, abs=0.03)


def test_the_relaxed_density_integrates_to_one():
    x = np.linspace(0, 1, 2001)[1:-1]
    density = distributions.RelaxedOneHotCategorical(2.0, np.array([0.0, 0.3]))
    values = tf.Session().run(density.prob(np.stack([x, 1 - x], 1)))
    assert np.trapezoid(values, x) == pytest.approx(1, abs=1e-3)


def test_random_dropout_and_crops_are_planned_once(monkeypatch):
    sparse = tf.sparse_placeholder(tf.float32)
    kept = tf.sparse_retain(sparse, tf.random_uniform([50], seed=1) < 0.5) * 2
    fetches = tf.sparse.matmul(kept, tf.ones([50, 1])), tf.random_crop(tf.eye(9), [2, 2], seed=1)
    feed = {sparse: ([[0, i] for i in range(50)], np.ones(50), [1, 50])}
    sess = tf.Session(backend="numpy")
    sess.run(fetches, feed)
    monkeypatch.delattr(variants, "lower")
    assert len({sess.run(fetches, feed)[0].item() for _ in range(9)}) > 1


def test_the_sparse_product_has_an_expansion(monkeypatch):
    monkeypatch.delitem(KERNELS, "sparse_dot")
    sparse = tf.SparseTensor([[1, 0], [1, 1]], [2.0, 3.0], [2, 2])
    dense = tf.placeholder(tf.float32)
    product = tf.Session(backend="numpy").run(tf.sparse.matmul(sparse, dense), {dense: [[1], [10]]})
    assert product.tolist() == [[0], [32]]


def test_a_truncated_jpeg_is_refused_unless_asked_for():
    sess = tf.Session()
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)
    cut = sess.run(tf.image.encode_jpeg(noise))[:-300]
    with pytest.raises(tf.errors.InvalidArgumentError, match="truncated"):
        sess.run(tf.image.decode_jpeg(cut))
    assert sess.run(tf.image.decode_jpeg(cut, try_recover_truncated=True)).shape == noise.shape


def test_a_jpeg_with_stray_bytes_in_its_header_is_read():
    sess = tf.Session()
    file = sess.run(tf.image.encode_jpeg(np.arange(192, dtype=np.uint8).reshape(8, 8, 3)))
    untidy = tf.image.decode_jpeg(file.replace(b"\xff\xc0", b"\1\2\xff\xc0", 1))
    expected = tf.image.decode_jpeg(file, dct_method="INTEGER_ACCURATE")
    np.testing.assert_array_equal(*sess.run([untidy, expected]))


def test_a_damaged_png_with_16_bit_colors_is_refused():
    sess = tf.Session()
    file = sess.run(tf.image.encode_png(tf.ones([4, 4, 3], tf.uint16)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="Cannot decode the image"):
        sess.run(tf.image.decode_png(file[:-20], dtype=tf.uint16))


def test_saved_and_loaded(tmp_path, backend):
    x = tf.placeholder(tf.float32, [2, 2])
    with tf.control_dependencies([tf.assert_positive(x)]):
        product = tf.sparse.matmul(tf.sparse.eye(2) * 2, tf.linalg.inv(x))
    pixels = tf.cast(tf.image.resize_images(product[..., None], [4, 4]) * 9 + 99, tf.uint8)
    outputs = {"image": tf.image.decode_png(tf.image.encode_png(pixels)), "cdf": tf.igamma(x, x)}
    value, sess = [[2, 1], [1, 3]], tf.Session()
    tf.save(tmp_path / "model.gf", sess, inputs={"x": x}, outputs=outputs)
    model = tf.load(tmp_path / "model.gf")
    for name, expected in sess.run(outputs, {x: value}).items():
        assert model.run(name, x=value) == pytest.approx(expected)
    with pytest.raises(tf.errors.InvalidArgumentError, match="x > y"):
        model.run("image", x=np.negative(value))


def test_distorted_boxes_keep_to_their_limits():
    tf.set_random_seed(1)
    sample = tf.image.sample_distorted_bounding_box
    crop = sample([40, 60, 3], [[[0.5, 0.5, 1, 1]]], min_object_covered=0.5, area_range=[0.2, 0.5])
    sess = tf.Session()
    crops = [sess.run(crop) for _ in range(50)]
    assert len({(*x.begin, *x.size) for x in crops}) > 40
    for (top, left, _), (height, width, _), box in crops:
        bottom, right = top + height, left + width
        np.testing.assert_allclose(box[0, 0] * [40, 60, 40, 60], [top, left, bottom, right], 1e-6)
        assert 0 <= box.min() <= box.max() <= 1
        assert 480 <= height * width <= 1200
        assert 0.75 * height - 0.5 <= width <= 1.33 * height + 0.5
        assert (bottom - max(top, 20)) * (right - max(left, 30)) >= 300
    impossible = sample(
        [40, 60, 3], tf.zeros([1, 0, 4]), min_object_covered=1, use_image_if_no_bounding_boxes=True
    )
    assert sess.run(impossible.size).tolist() == [40, 60, -1]


def test_a_constant_holds_the_whole_range_of_uint64():
    values = [0, 2**64 - 1]
    assert tf.Session().run(tf.constant(values, tf.uint64)).tolist() == values
