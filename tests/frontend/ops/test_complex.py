"""Complex numbers in files and exports. tests/oracle/cases/complex_numbers.py has their values."""

import numpy as np
import pytest

import graphflow as tf
from graphflow_format.codec.header import lowest_opset

X = np.float32([1, 2, 4, 8])
GAINS = np.complex64([1j, 2, 3 - 1j])


def filtered(sess):
    x, gains = tf.placeholder(tf.float32, [4], "x"), tf.Variable(GAINS, name="gains")
    sess.run(gains.initializer)
    return x, tf.signal.irfft(tf.signal.rfft(x) * tf.conj(gains) * 2j, name="y")


@pytest.mark.parametrize("name", ["model.gf", "model.pb"])
def test_a_model_is_saved_and_loaded(name, tmp_path):
    path, expected = tmp_path / name, np.fft.irfft(np.fft.rfft(X) * GAINS.conj() * 2j)
    with tf.Session() as sess:
        x, y = filtered(sess)
        tf.save(tmp_path / "model.gf", sess, {"x": x}, {"y": y})
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
        (tmp_path / "model.pb").write_bytes(frozen.SerializeToString())
    np.testing.assert_allclose(tf.load(path).run("y", x=X), expected, rtol=1e-5)


def test_a_checkpoint_holds_complex_variables(tmp_path):
    with tf.Session() as sess:
        filtered(sess)
        path = tf.train.Saver().save(sess, str(tmp_path / "model"))
    np.testing.assert_array_equal(tf.train.load_variable(path, "gains"), GAINS)


def test_a_complex_dtype_needs_the_second_op_set():
    assert lowest_opset(tf.negative(tf.constant(1j)).graph.nodes) == 2


def test_an_export_is_refused(tmp_path):
    with tf.Session() as sess:
        x, y = filtered(sess)
        tf.save(tmp_path / "model.gf", sess, {"x": x}, {"y": y})
    with pytest.raises(tf.errors.UnimplementedError, match="complex numbers"):
        tf.load(tmp_path / "model.gf").to_onnx(tmp_path / "model.onnx")


def test_a_large_choice_between_wide_numbers_runs_when_compiled():
    x, values = tf.placeholder(tf.complex128), np.arange(1 << 15) * 1j
    chosen, sess = tf.where_v2(tf.imag(x) > 1, x, -x), tf.Session(backend="numpy")
    for _ in range(5):
        assert sess.run(chosen, {x: values})[:3].tolist() == [0, -1j, 2j]
