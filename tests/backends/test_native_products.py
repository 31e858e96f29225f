"""Native's products and convolutions against float64: prepared, fused, in blocks, by Winograd."""

import dataclasses

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.plugins.native import backend as native
from graphflow_backends.plugins.native import lowering, products, winograd
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.profiles import AVX2, AVX512

# Small shapes take the paths of large ones.
EAGER = {
    "packed_from_multiplications": 1,
    "winograd_from_multiplications": 1,
    "framed_from_size": 1,
    "l1_bytes": 1 << 9,
    "l2_bytes": 1 << 14,
    "cache_shares": (1 << 10, 1 << 13, 1 << 16),
}
NARROW, WIDE = (dataclasses.replace(profile, **EAGER) for profile in (AVX2, AVX512))


@pytest.fixture
def on(monkeypatch):
    def session(profile=NARROW, threads=2, **options):
        monkeypatch.setattr(native, "this_machine", lambda: Machine(profile, threads))
        return tf.Session(backend="native", **options)

    return session


@pytest.fixture
def calls(monkeypatch):
    """calls(owner, name) gives a list that grows with each call of that function."""

    def count(owner, name):
        made, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *xs: made.append(xs) or function(*xs))
        return made

    return count


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype(np.float32) for shape in shapes]


def agrees(sess, build, arrays, fed=None, gradients=False):
    """Within 1e-5 of each result's scale. The arrays after the first `fed` are constants."""
    results = []
    for session, dtype in ((sess, np.float32), (tf.Session(backend="numpy"), np.float64)):
        feeds = {tf.placeholder(dtype, x.shape): x for x in arrays[:fed]}
        y = build(*feeds, *(tf.constant(x, dtype) for x in arrays[len(feeds) :]))
        seed = tf.constant(normal(y.shape)[0], dtype)
        slopes = tf.gradients(y, list(feeds), seed) if gradients else []
        results.append(session.run([y, *slopes], feeds))
    for got, want in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5 * np.abs(want).max())
    return results[0]


CONVOLUTIONS = {
    "3x3": ((3, 21, 18, 32), (3, 3, 32, 48), {}),
    "ragged channels": ((2, 13, 17, 45), (3, 3, 45, 37), {"padding": "VALID"}),
    "5x5": ((4, 14, 14, 32), (5, 5, 32, 32), {}),
    "1x7": ((2, 9, 17, 64), (1, 7, 64, 64), {}),
    "strided": ((4, 31, 30, 32), (5, 4, 32, 48), {"strides": 2}),
    "strided unevenly": ((4, 33, 30, 32), (6, 3, 32, 48), {"strides": [2, 1], "padding": "VALID"}),
    "gaps": ((2, 11, 12, 16), (1, 2, 16, 24), {"strides": 3, "padding": "VALID"}),
    "much padding": ((2, 6, 7, 16), (2, 3, 16, 8), {"padding": [[0, 0], [3, 0], [1, 4], [0, 0]]}),
    "one output": ((2, 12, 13, 24), (5, 3, 24, 1), {"dilations": 2}),
    "one cell": ((2, 12, 13, 24), (1, 1, 24, 40), {}),
    "groups": ((2, 12, 13, 24), (3, 2, 8, 30), {"strides": [2, 1]}),
    "depthwise": ((2, 12, 13, 20), (3, 3, 1, 20), {"strides": 2}),
    "depthwise, doubled": ((2, 12, 13, 10), (2, 3, 1, 20), {}),
    "depthwise, large": ((2, 30, 24, 5), (3, 3, 1, 15), {}),
    "an output for each group": ((2, 9, 8, 21), (3, 2, 3, 7), {}),
    "depthwise, 7x7": ((2, 9, 8, 10), (7, 7, 1, 10), {}),
    "three dimensions": ((1, 8, 9, 10, 32), (3, 3, 3, 32, 32), {"strides": [1] * 5}),
}


@pytest.mark.parametrize(("profile", "fed"), [(NARROW, None), (WIDE, 1)], ids=["fed", "constant"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_with_epilogues_and_gradients(on, name, profile, fed):
    image, filter_, options = CONVOLUTIONS[name]
    convolve = tf.nn.conv2d if len(image) == 4 else tf.nn.conv3d

    def build(x, w, bias):
        return tf.nn.softplus(
            convolve(x * x, w, **{"strides": 1, "padding": "SAME", **options}) / 64 + bias
        )

    agrees(on(profile), build, normal(image, filter_, filter_[-1:]), fed, gradients=True)


@pytest.mark.parametrize("profile", [AVX2, AVX512], ids=["narrow", "wide"])
@pytest.mark.parametrize("keeps_sums", [False, True])
def test_a_shallow_product_has_its_epilogue_in_line(on, calls, profile, keeps_sums):
    inlined = calls(products, "write_vector")

    def build(x, skip, w, bias):
        sums = tf.nn.conv2d(x, w, 1, "VALID")
        y = tf.nn.relu6(sums + bias) + skip
        return tf.cumsum(y, 1) * sums if keeps_sums else y

    arrays = normal((2, 15, 13, 5), (2, 14, 11, 1), (2, 3, 5, 83), (83,))
    agrees(on(profile), build, arrays, 2, gradients=True)
    assert inlined


@pytest.mark.parametrize(
    ("image", "filter_"),
    [
        ((2, 48, 48, 32), (3, 3, 32, 32)),
        ((1, 30, 30, 512), (3, 3, 512, 64)),
        ((8, 12, 12, 64), (5, 5, 64, 64)),
        ((4, 17, 17, 192), (7, 1, 192, 96)),
        ((16, 56, 56, 32), (3, 3, 32, 32)),
    ],
)
def test_the_error_of_winograds_algorithm(on, calls, image, filter_):
    used = calls(winograd, "convolution"), calls(winograd, "filter_gradient")
    x, w = normal(image, filter_)
    agrees(on(AVX2), lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), [abs(x), w], gradients=True)
    assert list(map(len, used)) == [2, 1]


def test_a_network_goes_block_by_block_alike_on_any_threads(on, calls):
    def build(x, first, taps, second, third):
        wide = tf.nn.relu6(tf.nn.conv2d(x, first, 1, "SAME") / 4 + 1)
        mixed = tf.nn.conv2d(tf.nn.relu(tf.nn.conv2d(wide, taps, 1, "SAME")), second, 1, "SAME")
        joined = tf.concat([tf.tanh(mixed / 16 + x), x], -1)
        large = tf.image.resize_nearest_neighbor(tf.nn.max_pool(joined, 2, 2, "SAME"), [28, 28])
        return tf.nn.softmax(tf.nn.conv2d(large, third, 1, "SAME") / 32)

    chains = calls(lowering.Lowering, "_in_blocks")
    arrays = normal((4, 28, 28, 16), (1, 1, 16, 48), (3, 3, 1, 48), (1, 1, 48, 16), (3, 3, 32, 32))
    for fed in (1, None):
        (one,), *others = (agrees(on(threads=n), build, arrays, fed) for n in (1, 2, 7))
        assert all(np.array_equal(one, other) for (other,) in others)
    assert max(len(chain.kernels) for _, chain in chains) > 5


def second_derivatives(x, first, second, bias):
    y = x
    for weights in (first, second, second):
        y = tf.tanh(y @ weights / 3 + bias)
    return tf.square(tf.gradients(y, x)[0]) + y[:, :1]


def unrolled_cell(x, first, second, bias):
    state = tf.tanh(x @ first)
    for step in range(4):
        gate = tf.sigmoid(tf.concat([x * step, state], 1) @ tf.concat([first, second], 0) + bias)
        state = tf.tanh(state @ second / 3) * gate
    return state


def centred_halfway(x, first, second, bias):
    y = second_derivatives(x, first, second, bias) @ first
    return unrolled_cell((y - tf.reduce_mean(y, 0))[:, :3], first, second, bias)


@pytest.mark.parametrize(
    ("build", "rows"), [(second_derivatives, 720), (unrolled_cell, 32), (centred_halfway, 72)]
)
def test_small_layers_take_a_few_examples_at_a_time_alike_on_any_threads(on, calls, build, rows):
    chains = calls(lowering.Lowering, "_in_blocks")
    arrays = normal((rows, 3), (3, 10), (10, 10), (10,))
    one, other = (agrees(on(AVX2, n), build, arrays, gradients=True) for n in (1, 7))
    assert all(map(np.array_equal, one, other))
    assert all(chain.is_fine_grained for _, chain in chains)
    assert max(len(chain.kernels) for _, chain in chains) > 20


def test_a_check_among_small_layers_guards_what_follows(on):
    x, w = normal((64, 10), (10, 10))
    fed, weights = tf.placeholder(tf.float32, x.shape), tf.Variable(w)
    rows = tf.cast(unrolled_cell(fed, weights, w, 0.0)[:, 0] + fed[:, 0] * 1e3, tf.int32)
    loss = tf.reduce_sum(unrolled_cell(tf.gather(w, rows), weights, w, 0.0))
    train, sess = tf.train.GradientDescentOptimizer(1).minimize(loss), on(AVX2)
    sess.run(weights.initializer)
    with pytest.raises(tf.errors.InvalidArgumentError, match="not in"):
        sess.run(train, {fed: x})
    assert np.array_equal(sess.run(weights), w)


def test_a_small_product_updates_its_weights_itself(on, calls):
    x, w, g = normal((50, 96), (96, 40), (50, 40))
    fed, slopes, weights = *(tf.placeholder(tf.float32, a.shape) for a in (x, g)), tf.Variable(w)
    train = tf.train.GradientDescentOptimizer(0.5).minimize(fed @ weights, grad_loss=slopes)
    sess, updates = on(AVX2), calls(products, "write_vector")
    sess.run(weights.initializer)
    sess.run(train, {fed: x, slopes: g})
    np.testing.assert_allclose(sess.run(weights), w - 0.5 * x.T @ g, atol=1e-4)
    assert updates


def test_attention_goes_head_by_head(on, calls):
    def build(q, k, v, penalty):
        q, k, v = (tf.transpose(tf.reshape(x, [2, 30, 3, 8]), [0, 2, 1, 3]) for x in (q, k, v))
        weights = tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 3 + penalty)
        return tf.reshape(tf.transpose(weights @ v, [0, 2, 1, 3]), [60, 24])

    chains = calls(lowering.Lowering, "_in_blocks")
    arrays = normal(*[(60, 24)] * 3, (2, 1, 1, 30))
    agrees(on(), build, arrays)
    assert chains[0][1].count == 2 * 3
    agrees(on(), build, arrays, gradients=True)


@pytest.mark.parametrize("sizes", [(1, 300, 70), (7, 1100, 19), (49, 64, 200), (130, 33, 24)])
@pytest.mark.parametrize("transposed", [False, True])
def test_products_of_prepared_weights_with_a_residual(on, sizes, transposed):
    rows, depth, columns = sizes

    def build(x, residual, w, bias):
        sums = tf.matmul(x, w * 2, transpose_b=transposed)
        return tf.concat([tf.nn.relu(sums + bias + residual), sums], 1)

    weights = (columns, depth) if transposed else (depth, columns)
    agrees(on(), build, normal((rows, depth), (rows, columns), weights, (columns,)), 2)


def test_prepared_variables_follow_every_kind_of_write(on, calls):
    rows, start = normal((9, 80), (80, 64))
    x, w = tf.placeholder(tf.float32, [None, 80]), tf.Variable(start)
    products, step = [x @ w, x @ (w * 2) / 2], w.assign_add(tf.ones_like(w)).op
    looped = tf.while_loop(lambda i: i < 3, lambda i: i + 1 + 0 * tf.size(w.assign(w * 2)), [0])
    sess, fills = on(), calls(native.Weights, "derived")
    writes = [
        lambda: sess.run(w.initializer),
        *[lambda: sess.run(step)] * 3,
        lambda: sess.run(step, steps=5),
        lambda: [sess.run(step) for _ in range(4)],
        lambda: w.load(start[::-1], sess),
        lambda: sess.run(tf.scatter_update(w, [3], np.zeros((1, 64), np.float32))),
        lambda: sess.run(looped),
    ]
    for write in writes * 2:
        write()
        for fed in (rows, rows, rows[:8], rows):
            for got in sess.run(products, {x: fed}):
                np.testing.assert_allclose(got, fed @ sess.run(w), atol=1e-3)
    assert len(fills) == 4


def test_shapes_share_their_prepared_weights(on):
    x, (rows, w) = tf.placeholder(tf.float32, [None, 64]), normal((40, 64), (64, 96))
    y, sess = x @ tf.tanh(w), on()
    for count in (30, 35, 40):
        np.testing.assert_allclose(
            sess.run(y, {x: rows[:count]}), rows[:count] @ np.tanh(w), atol=1e-4
        )
    assert len(sess.runtime.plugin.prepared) == 2


def test_a_loaded_model_is_compiled_for_its_first_run(tmp_path, calls):
    x, (images, w) = (
        tf.placeholder(tf.float32, [2, 32, 32, 16]),
        normal((2, 32, 32, 16), (3, 3, 16, 16)),
    )
    y, compiled = tf.nn.conv2d(x, w, 1, "SAME"), calls(native.NativePlugin, "compile")
    sess = tf.Session()
    want = sess.run(y, {x: images})
    assert not compiled
    tf.save(tmp_path / "model.gf", sess, inputs={"x": x}, outputs={"y": y})
    np.testing.assert_allclose(
        tf.load(tmp_path / "model.gf").run("y", x=images), want, atol=1e-5 * want.max()
    )
    assert len(compiled) == 1


def test_zeros_around_an_image_join_the_padding_of_its_convolution(backend):
    image, w = normal((2, 5, 6, 3), (3, 2, 3, 4))
    sides, x = [[0, 0], [3, 1], [0, 2], [0, 0]], tf.placeholder(tf.float32, image.shape)
    padded, filter_ = tf.placeholder(tf.float32, (2, 9, 8, 3)), tf.constant(w)
    outputs = [tf.nn.conv2d(each, filter_, 2, "SAME") for each in (tf.pad(x, sides), padded)]
    fetches = [[y, *tf.gradients(y * y, filter_)] for y in outputs]
    for pair in zip(
        *tf.Session().run(fetches, {x: image, padded: np.pad(image, sides)}), strict=True
    ):
        np.testing.assert_allclose(*pair, atol=1e-4)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize(
    ("side", "columns", "dtype"), [(24, 24, "float32"), (67, 150, "float32"), (41, 35, "float64")]
)
def test_large_triangular_systems(side, columns, dtype, lower):
    rng = np.random.default_rng(0)
    full = rng.normal(size=(2, side, side)) + side * np.eye(side)
    triangle, rhs = (np.tril if lower else np.triu)(full), rng.normal(size=(2, side, columns))
    # The other triangle is never read.
    fed = np.where(triangle == 0, np.nan, triangle).astype(dtype)
    with tf.Graph().as_default(), tf.Session(backend="native") as sess:
        matrix = tf.placeholder(dtype, fed.shape)
        got = sess.run(tf.matrix_triangular_solve(matrix, rhs.astype(dtype), lower), {matrix: fed})
    tolerance = 10 * np.finfo(dtype).eps
    np.testing.assert_allclose(got, np.linalg.solve(triangle, rhs), 0, tolerance / 4)


@pytest.mark.parametrize("profile", [NARROW, WIDE], ids=["avx2", "avx512"])
@pytest.mark.parametrize("shape", [(1, 128, 70), (3, 333, 97), (4, 1100, 33)])
def test_few_rows_read_a_large_matrix_in_parts(on, calls, profile, shape):
    (rows, depth, columns), parted = shape, calls(lowering, "in_streams")
    arrays = normal((rows, depth), (depth, columns), (columns,))
    first, second = (
        agrees(on(profile, threads), lambda x, w, b: tf.nn.relu(x @ w + b), arrays)
        for threads in (1, 3)
    )
    assert len(parted) == 2
    np.testing.assert_array_equal(first, second)
