"""The native plugin at sizes that the conformance suite does not reach, and the move to it."""

import os

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.plugins.native import backend as native
from graphflow_backends.plugins.native.machine import Library, Machine
from graphflow_backends.plugins.native.profiles import AVX2, AVX512

MACHINES = {"wide": Machine(AVX512, 2), "narrow": Machine(AVX2, 3), "any": Machine(AVX512, 2)}


@pytest.fixture(params=MACHINES)
def machine(request, monkeypatch):
    monkeypatch.setattr(native, "this_machine", lambda: MACHINES[request.param])
    monkeypatch.setattr(native.NativePlugin, "any_shape", request.param == "any")


def agrees_with_numpy(build, *shapes, dtype=np.float32):
    """The outputs and their gradients."""
    random = np.random.default_rng(0)
    feeds = {tf.placeholder(dtype, shape): random.normal(size=shape) for shape in shapes}
    y = build(*feeds)
    fetches = [y, *map(tf.convert_to_tensor, tf.gradients(tf.sin(y / 8), list(feeds)))]
    for got, want in zip(
        *(tf.Session(backend=name).run(fetches, feeds) for name in ("native", "numpy")), strict=True
    ):
        np.testing.assert_allclose(got, want, atol=2e-5 * np.abs(want).max())


@pytest.mark.parametrize(
    "sizes",
    [
        (67, 1100, 300),
        (300, 290, 1030),
        (1000, 1100, 19),
        (2000, 20, 20),
        (500, 70, 1),
        (1, 90, 700),
        (1030, 20, 20),
        (602, 8, 2),
        (75, 36, 100),
        (513, 12, 49),
    ],
)
def test_matrix_products(machine, sizes):
    agrees_with_numpy(tf.matmul, sizes[:2], sizes[1:])


@pytest.mark.parametrize("rows", [1, 19])
def test_a_few_rows_times_a_large_transposed_matrix(machine, rows):
    agrees_with_numpy(lambda a, b: tf.matmul(a, b, transpose_b=True), (rows, 90), (70, 90))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("transposed", [(False, True), (True, False)])
def test_large_batched_products_of_transposed_factors(machine, dtype, transposed):
    shapes = (
        (2, 601, 145) if transposed[0] else (2, 145, 601),
        (2, 211, 601) if transposed[1] else (2, 601, 211),
    )
    agrees_with_numpy(lambda a, b: tf.matmul(a, b, *transposed), *shapes, dtype=dtype)


@pytest.mark.parametrize("count", [1, 37, 100_001])
def test_random_streams_are_those_of_numpy(machine, count):
    x = tf.random_uniform([count], seed=-(2**30))
    sessions = [tf.Session(backend=name) for name in ("native", "numpy")]
    for _ in range(2):
        np.testing.assert_array_equal(*(sess.run(x) for sess in sessions))


@pytest.mark.parametrize("shape", [(400, 20), (16, 32, 3), (301, 20), (256, 10)])
def test_short_rows_with_a_bias(machine, shape):
    def build(x, bias, scale):
        return tf.tanh(x + bias) * scale + tf.gather(bias, tf.range(shape[-1])[::-1])

    agrees_with_numpy(build, shape, shape[-1:], ())


def test_batched_products_in_float64(machine):
    agrees_with_numpy(
        lambda a, b: tf.matmul(a, b, transpose_b=True),
        (3, 2, 37, 21),
        (2, 45, 21),
        dtype=np.float64,
    )


@pytest.mark.parametrize(("stride", "padding"), [(1, "SAME"), (2, "VALID")])
def test_convolutions_and_pools(machine, stride, padding):
    def build(x, w):
        y = tf.nn.max_pool(tf.nn.conv2d(x, w, stride, padding), 3 - stride % 2, 2, padding)
        return tf.nn.avg_pool(y, 3, 1, "SAME")

    agrees_with_numpy(build, (9, 14, 15, 20), (3, 4, 20, 70))


@pytest.mark.parametrize(
    ("image", "filter_", "options"),
    [
        ((4, 12, 16, 1), (3, 16, 1, 8), {"strides": 1, "padding": "VALID"}),
        ((4, 12, 12, 3), (5, 5, 3, 20), {"strides": 3, "padding": "SAME"}),
        ((1, 30, 30, 2), (3, 2, 2, 9), {"strides": 1, "padding": "SAME", "dilations": 2}),
        ((5, 20, 21, 24), (3, 3, 1, 24), {"strides": 1, "padding": "SAME"}),
        ((5, 20, 21, 24), (3, 3, 1, 24), {"strides": 2, "padding": "VALID"}),
    ],
)
def test_narrow_strided_and_depthwise_convolutions(machine, image, filter_, options):
    agrees_with_numpy(lambda x, w: tf.nn.conv2d(x, w, **options), image, filter_)


@pytest.mark.parametrize(("window", "stride"), [(3, 2), (3, 1), (2, 3)])
def test_the_edges_of_large_images(machine, window, stride):
    def build(x, w):
        y = tf.nn.max_pool(x, window, stride, "SAME") + tf.nn.avg_pool(x, window, stride, "SAME")
        return y + tf.nn.conv2d(tf.tanh(x), w, stride, "SAME")

    agrees_with_numpy(build, (9, 58, 61, 17), (window, 4, 17, 17))


@pytest.mark.parametrize("axes", [[0], [0, 2], None])
def test_long_reductions(machine, axes):
    agrees_with_numpy(
        lambda x: tf.reduce_mean(x * x, axes) + tf.reduce_max(x, axes), (1200, 23, 21)
    )


def test_the_gradient_of_a_pool_of_rectified_values(backend):
    x = tf.placeholder(tf.float32, [1, 2, 6, 1])
    pooled = tf.nn.max_pool(tf.nn.relu(x), 2, 2, "VALID")
    (slope,) = tf.gradients(pooled, x, np.float32([2, 3, 4]).reshape(1, 1, 3, 1))
    image = np.reshape([[1, 5, -1, 0, 7, 7], [2, 3, -2, -3, 7, 0]], (1, 2, 6, 1))
    assert tf.Session().run(slope, {x: image}).ravel().tolist() == [0, 2, 0, 0, 4, *[0] * 7]


def test_large_products_in_bfloat16(machine):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 300, 400)).astype(np.float32)
    x = tf.placeholder(tf.float32)
    sess = tf.Session(backend="native", precision="bfloat16")
    np.testing.assert_array_equal(sess.run(tf.matmul(x, b, transpose_b=True), {x: a}), a @ b.T)


def test_a_gather_at_stacked_coordinates():
    rows, columns = np.arange(6).reshape(2, 3), np.array([[2, 0, 1], [1, 1, 0]])
    fed = {tf.placeholder(tf.int32, [2, 3]): x for x in (rows, columns)}
    picked = tf.gather_nd(np.arange(18).reshape(6, 3), tf.stack(list(fed), -1))
    np.testing.assert_array_equal(tf.Session(backend="native").run(picked, fed), 3 * rows + columns)


def test_fused_loops_and_reductions(machine):
    def build(x, bias):
        h = tf.tanh(x + bias)
        left, right = tf.split(h, 2, 2)
        mixed = tf.concat([tf.nn.softmax(left * right), tf.transpose(right, [1, 0, 2])[::-1]], 2)
        return (
            mixed - tf.reduce_mean(h, [0, 1]) + tf.reduce_max(x, 1, True) + tf.reduce_sum(h) / 999
        )

    agrees_with_numpy(build, (50, 50, 38), (38,))


def test_a_weight_shared_by_many_steps(machine):
    def build(xs, w):
        state = xs[0]
        for step in range(1, 5):
            state = tf.tanh(state @ w / 6 + xs[step])
        return state

    agrees_with_numpy(build, (5, 3, 40), (40, 40))


def test_a_scatter_whose_rows_all_go_to_one_place(machine):
    def build(x):
        ids = tf.fill([40], tf.cast(x[0] * 0, tf.int32) + 1)
        return tf.unsorted_segment_sum(x, ids, 3)

    agrees_with_numpy(build, (40,))


def test_auto_moves_a_hot_plan_and_keeps_its_state(monkeypatch):
    compiled, compile_segment = [], native.NativePlugin.compile
    monkeypatch.setattr(
        native.NativePlugin, "compile", lambda *args: compiled.append(1) or compile_segment(*args)
    )
    v = tf.Variable(np.zeros(300_000, np.float32))
    step = v.assign((v + 2) * 1.0 - 1).op
    with tf.Session() as sess:
        sess.run(v.initializer)
        sess.run(step, steps=100)
        assert not compiled
        sess.run(step, steps=1900)
        assert compiled == [1]
        assert set(sess.run(v)) == {2000}


def test_auto_trains_on_many_shapes_as_numpy_does():
    random = np.random.default_rng(0)
    x, labels = tf.placeholder(tf.float32, [None, None, 8, 16]), tf.placeholder(tf.int32, [None])
    scale, kernel, weights = (
        tf.Variable(random.normal(0, 0.05, shape).astype(np.float32))
        for shape in ((16,), (3, 2, 16, 40), (320, 300))
    )
    hidden = tf.tanh(tf.nn.conv2d(x * (1 + scale), kernel, 1, "SAME"))
    logits = tf.reshape(tf.reduce_mean(hidden, 1), [-1, 320]) @ weights
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    step = tf.train.get_or_create_global_step()
    train = tf.train.AdamOptimizer(1e-3, epsilon=1e-3).minimize(loss, step)
    sessions = [tf.Session(backend=name) for name in ("auto", "numpy")]
    for sess in sessions:
        sess.run(tf.global_variables_initializer())
    for rows in [*range(20, 60), *[59] * 5]:
        feeds = {x: random.normal(size=(rows, 3 + rows % 5, 8, 16)), labels: np.arange(rows)}
        got, want = (sess.run([train, loss, weights, step], feeds)[1:] for sess in sessions)
        for pair in zip(got, want, strict=True):
            np.testing.assert_allclose(*pair, atol=2e-5)
    with pytest.raises(tf.errors.InvalidArgumentError):
        sessions[0].run([train, loss, weights, step], {x: np.ones((1, 1, 8, 16)), labels: [300]})
    np.testing.assert_array_equal(sessions[0].run(weights), got[1])


def test_new_shapes_of_a_large_stage_compile_nothing(monkeypatch):
    random = np.random.default_rng(0)
    x = tf.placeholder(tf.float32, [None, 40, 40, 3])
    hidden = tf.nn.conv2d(x, random.normal(size=(3, 3, 3, 32)).astype(np.float32), 1, "VALID")
    y = tf.reduce_mean(tf.nn.max_pool(tf.nn.leaky_relu(hidden), 3, 2, "SAME"), 0)
    sess, reference = tf.Session(backend="auto"), tf.Session(backend="numpy")
    for rows in range(36, 46):
        if rows == 42:
            monkeypatch.setattr(Library, "of_kernels", None)
        feeds = {x: random.normal(size=(rows, 40, 40, 3))}
        np.testing.assert_allclose(sess.run(y, feeds), reference.run(y, feeds), rtol=1e-5)


def test_auto_leaves_a_long_chain_on_numpy_for_its_first_runs(monkeypatch):
    monkeypatch.setattr(native.NativePlugin, "compile", None)
    y = x = tf.placeholder(tf.float32, [4])
    for _ in range(3000):
        y = y + x
    assert tf.Session().run(y, {x: np.ones(4)}, steps=150).tolist() == [3001] * 4


def test_a_damaged_or_open_cache_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text = "define void @nothing() #0 { ret void }"
    Library(text)
    (file,) = (tmp_path / "graphflow" / "native").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:-20])
    assert Library(text).address("nothing")
    assert file.read_bytes() == whole
    file.unlink()
    os.chmod(file.parent, 0o777)
    assert Library(text).address("nothing")
    assert not file.exists()


def test_a_forked_process_goes_on(python):
    code = """
import os, numpy as np, graphflow as tf
x = tf.placeholder(tf.float32)
y, sess, feed = tf.reduce_sum(x @ x), tf.Session(backend="native"), {x: np.ones((256, 256))}
sess.run(y, feed)
child = os.fork()
right = sess.run(y, feed) == 256**3
print(right, os.wait()[1]) if child else os._exit(int(not right))
"""
    assert python("-c", code, timeout=60).stdout.split() == ["True", "0"]


def test_a_settled_run_still_converts_other_feeds_and_refuses_wrong_ones():
    x, count = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int32, [])
    total, sess = tf.reduce_sum(tf.tile(x, [count, 1])), tf.Session(backend="native")
    usual, once = np.ones((3, 2), np.float32), np.array(1, np.int32)

    def after_usual_runs(value, times=once):
        assert [sess.run(total, {x: usual, count: once}) for _ in range(3)] == [6] * 3
        return sess.run(total, {x: value, count: times})

    assert after_usual_runs(np.ones((4, 2), np.float32)) == 8
    assert after_usual_runs(usual, np.array(2, np.int32)) == 12
    for other in (usual.astype(np.int32), usual.astype(">f4"), usual.tolist(), usual[::-1]):
        assert after_usual_runs(other) == 6
    for wrong in (usual.T.copy(), usual[:, :, None], usual[:, 0].copy()):
        with pytest.raises(ValueError, match="shape"):
            after_usual_runs(wrong)
