"""Host ops work on whole arrays once there is enough to do. The oracle's cases are too small for
that, so here large inputs are compared with small ones, or with a plain loop."""

import base64
import functools
import itertools

import numpy as np
import pytest
import threadpoolctl

import graphflow as tf
from graphflow._src.core.build import make_op
from graphflow_backends.host import alignments
from graphflow_backends.host.inputs import functions
from graphflow_backends.host.inputs.features import Column
from graphflow_backends.host.sampling import _after_swaps
from graphflow_format.system import background
from graphflow_format.tensorflow.checkpoints.wire import varint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run(fetches):
    with tf.Session(backend="numpy") as sess:
        return sess.run(fetches)


def one_by_one(function, values):
    x = tf.placeholder(values.dtype, values.shape[1:])
    y = function(x)
    with tf.Session(backend="numpy") as sess:
        return [sess.run(y, {x: value}) for value in values]


@pytest.mark.parametrize("lowest_byte", [0, 1])
@pytest.mark.parametrize(
    "to_bucket",
    [
        tf.strings.to_hash_bucket_fast,
        tf.strings.to_hash_bucket,
        functools.partial(tf.strings.to_hash_bucket_strong, key=[98765, 2**62]),
    ],
)
def test_many_strings_hash_as_each_does_alone(rng, lowest_byte, to_bucket):
    sizes = [*range(140), *[0, 1, 2, 3, 7] * 5, *range(192, 210), 1000]
    texts = np.array([bytes(rng.integers(lowest_byte, 256, n).tolist()) for n in sizes * 4], object)

    def bucket(x):
        return to_bucket(x, 2**63 - 1)

    assert run(bucket(texts)).tolist() == one_by_one(bucket, texts)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_many_integers_as_strings(rng, dtype):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.min, limits.max, 600, dtype) >> rng.integers(0, limits.bits, 600, dtype)
    x[:3] = limits.min, limits.max, 0
    expected = [b"%d" % item for item in x]
    assert run(tf.as_string(x)).tolist() == expected
    buckets = [tf.strings.to_hash_bucket_fast(y, 1 << 40) for y in (tf.as_string(x), expected)]
    np.testing.assert_array_equal(*run(buckets))


def test_simple_patterns_match_as_in_re2(rng):
    """One text that is not ASCII sends the whole batch to RE2."""
    atoms = ["a", "b", ".", " ", "-", r"\s", r"\W", r"\.", r"\\", "[a-c]", r"[^a\d]", "(a)", "(b*)"]
    texts = ["".join(rng.choice([*"aabb c1.-\\\n"], size)) for size in [*range(9)] * 6]
    batch, pattern = tf.placeholder(tf.string, [None]), tf.placeholder(tf.string, [])
    results = [tf.strings.regex_full_match(batch, pattern)]
    results += [tf.regex_replace(batch, pattern, r"<\0\\n>", every) for every in (True, False)]
    with tf.Session(backend="numpy") as sess:
        for count in [1, 2, 3] * 40:
            endings = rng.choice(["", "", "", "*", "+", "?", "+?", "|"], count)
            feeds = {pattern: "".join(map(str.__add__, rng.choice(atoms, count), endings))}
            found, expected = (sess.run(results, feeds | {batch: [*texts, x]}) for x in "e\xe9")
            assert [[*x[:-1]] for x in found] == [[*x[:-1]] for x in expected], feeds


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float16, np.float32])
def test_unique_of_many(rng, dtype):
    x = (rng.integers(-12, 12, 3000) ** 3 + rng.integers(0, 40, 3000)).astype(dtype)
    if x.dtype.kind == "f":
        x[5:11] = np.nan, 0.0, -0.0, np.nan, np.inf, np.inf
    numbers = {}
    positions = [numbers.setdefault(item, len(numbers)) for item in x.tolist()]
    values, found = run(tf.unique(x))
    np.testing.assert_array_equal(values, list(numbers))
    assert found.tolist() == positions


@pytest.mark.parametrize("shape", [(), (7,), (3, 0), (5, 1, 7, 3)])
def test_where(rng, shape):
    x = rng.integers(-1, 2, shape).astype(np.float32)
    np.testing.assert_array_equal(run(tf.where(x)), np.argwhere(x), strict=True)


@pytest.mark.parametrize(("side", "length"), list(itertools.product(["left", "right"], [1, 6, 13])))
def test_searches_in_many_rows(rng, side, length):
    rows, values = np.sort(rng.integers(0, 9, (50, length))), rng.integers(-1, 10, (50, 5))
    expected = [row.searchsorted(each, side) for row, each in zip(rows, values, strict=True)]
    np.testing.assert_array_equal(run(tf.searchsorted(rows, values, side)), expected)


@pytest.mark.parametrize("count", [2, 100, 101, 1000])
def test_swaps_made_at_once(rng, count):
    partners, order = rng.integers(np.arange(count), count), list(range(count))
    for here, there in enumerate(partners):
        order[here], order[there] = order[there], order[here]
    assert _after_swaps(partners).tolist() == order


@pytest.mark.parametrize("count", [18, 400])
@pytest.mark.parametrize(("most", "overlap"), [(0, 0.5), (5, 0.0), (30, 0.1), (400, 0.3)])
def test_suppression(rng, count, most, overlap):
    low = rng.uniform(0, count**0.5 / 20, (count, 2))
    high, scores = low + rng.uniform(0, 0.3, (count, 2)), rng.random(count, np.float32)
    areas, expected = (high - low).prod(1), []
    for at in np.argsort(-scores):
        sides = np.minimum(high[at], high[expected]) - np.maximum(low[at], low[expected])
        shared = sides.clip(0).prod(1)
        if scores[at] > 0.1 and (shared <= overlap * (areas[at] + areas[expected] - shared)).all():
            expected.append(at)
    boxes = np.float32(np.hstack([low, high]))
    chosen = tf.image.non_max_suppression(boxes, scores, most, overlap, 0.1)
    assert run(chosen).tolist() == expected[:most]


@pytest.mark.parametrize("merge", [True, False])
def test_ctc_loss_of_a_batch_is_that_of_each_example(rng, merge):
    """The logits are so far apart that the probabilities themselves would underflow."""
    logits = tf.constant(rng.normal(0, 60, (40, 4, 5)), tf.float32)
    labels, lengths = [[0, 0, 3, 1, 1, 2], [], [2], [1, 3, 1]], [40, 7, 1, 25]

    def loss(examples):
        rows = [labels[at] for at in examples]
        places = [(i, j) for i, row in enumerate(rows) for j in range(len(row))]
        values = np.int32([*itertools.chain(*rows)])
        sparse = tf.SparseTensor(np.int64(places).reshape(-1, 2), values, [len(rows), 6])
        own = tf.gather(logits, examples, axis=1), [lengths[at] for at in examples]
        return tf.nn.ctc_loss(sparse, *own, ctc_merge_repeated=merge)

    together, apart = loss([0, 1, 2, 3]), tf.concat([loss([at]) for at in range(4)], 0)
    found, expected = run([[y, *tf.gradients(y, logits)] for y in (together, apart)])
    assert 745 < found[0][0] < np.inf
    np.testing.assert_allclose(found[0], expected[0], 1e-6)
    np.testing.assert_allclose(found[1], expected[1], atol=1e-6)
    np.testing.assert_allclose(found[1].sum(-1), 0, atol=1e-5)


@pytest.mark.parametrize(("merge", "blank"), [(True, 0), (False, 0), (True, 30)])
def test_ctc_on_probabilities_agrees_with_logarithms(rng, monkeypatch, merge, blank):
    """With a likely blank, the paths that count are too far below the others for probabilities."""
    logits = rng.normal(0, 3, (90, 3, 6))
    logits[..., -1] += blank
    labels = tf.sparse.from_dense(rng.integers(0, 5, (3, 30), np.int32))
    x = tf.constant(logits)
    loss = tf.nn.ctc_loss(labels, x, [90, 61, 75], ctc_merge_repeated=merge)
    found = run([loss, *tf.gradients(loss, x)])
    monkeypatch.setattr(alignments, "_LEAST_EMISSION", np.inf)
    for pair in zip(found, run([loss, *tf.gradients(loss, x)]), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-10)


@pytest.mark.parametrize("shape", [(30, 30), (2, 30, 30), (3, 2, 2), (2, 20, 5, 5), (0, 30, 30)])
def test_solvers_at_each_size(rng, shape):
    x, rhs = rng.normal(size=shape), rng.normal(size=(*shape[:-1], 3))
    definite, regular = x @ x.mT + np.eye(shape[-1]), x + 10 * np.eye(shape[-1])
    pairs = [
        (tf.cholesky(definite), np.linalg.cholesky(definite)),
        (tf.matrix_inverse(regular), np.linalg.inv(regular)),
        (tf.matrix_solve(regular, rhs), np.linalg.solve(regular, rhs)),
        (tf.matrix_triangular_solve(regular, rhs), np.linalg.solve(np.tril(regular), rhs)),
        (tf.matrix_triangular_solve(regular, rhs, False), np.linalg.solve(np.triu(regular), rhs)),
    ]
    for found, (_, expected) in zip(run([y for y, _ in pairs]), pairs, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10, strict=True)


@pytest.mark.parametrize("function", [tf.cholesky, tf.matrix_inverse])
def test_a_large_singular_matrix_is_refused(function):
    with pytest.raises(tf.errors.InvalidArgumentError, match="not"):
        run(function(np.ones((2, 30, 30), np.float32)))


def test_a_solver_leaves_the_threads_of_blas_as_they_were():
    run(tf.cholesky(np.eye(30)))
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        with pytest.raises(tf.errors.InvalidArgumentError):
            run(tf.cholesky(tf.cholesky(np.eye(64)) - 1))
        assert threadpoolctl.threadpool_info() == before


@pytest.mark.parametrize("shape", [(70, 64), (2, 64, 70)])
@pytest.mark.parametrize("full", [True, False])
def test_large_factorizations_in_float32(rng, shape, full):
    x = rng.normal(size=shape).astype(np.float32)
    square = x[..., :64, :64]
    (q, r), (s, u, v), (values, vectors) = run(
        [tf.qr(x, full), tf.svd(x, full), tf.self_adjoint_eig(square)]
    )
    assert q.shape == u.shape == (*shape[:-1], shape[-2] if full else 64)
    assert {y.dtype.name for y in (q, r, s, u, v, values, vectors)} == {"float32"}
    symmetric = np.tril(square) + np.tril(square, -1).mT
    np.testing.assert_allclose(q @ r, x, atol=5e-5)
    np.testing.assert_allclose(u[..., :64] * s[..., None, :] @ v[..., :64].mT, x, atol=5e-5)
    np.testing.assert_allclose(vectors * values[..., None, :] @ vectors.mT, symmetric, atol=5e-5)


def test_malformed_text_is_replaced_as_python_replaces_it(rng):
    edges = list(b"\0A\x80\x8f\x90\x9f\xa0\xbd\xbf\xc0\xc2\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5")
    texts = [bytes(rng.choice(edges, size).tolist()) for size in rng.integers(0, 7, 5000)]
    options = {"input_encoding": "UTF-8", "errors": "replace", "replacement_char": 0xFFFD}
    options |= {"replace_control_characters": False, "Tsplits": tf.int64}
    splits, codes = run(make_op("UnicodeDecode", np.array(texts, object), **options).outputs)
    found = ["".join(map(chr, row)) for row in np.split(codes, splits[1:-1])]
    assert found == [text.decode(errors="replace") for text in texts]


@pytest.mark.parametrize("pad", [False, True])
def test_many_strings_go_to_base64_and_back(rng, pad):
    texts = [rng.bytes(size) for size in range(70)]
    encoded = tf.io.encode_base64(np.array(texts, object), pad)
    expected = [base64.urlsafe_b64encode(text).rstrip(b"" if pad else b"=") for text in texts]
    assert [x.tolist() for x in run([encoded, tf.io.decode_base64(encoded)])] == [expected, texts]


@pytest.mark.parametrize("bad", ["A", "AA=", "A===", "====", "A=AA", "AA+/", "AA\nA"])
def test_the_string_that_is_no_base64_is_named(bad):
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        run(tf.io.decode_base64(["QQ", bad, ""]))
    assert f"{bad.encode()!r} is not web-safe" in caught.value.message


def test_threads_change_no_result(rng, monkeypatch):
    x = rng.normal(size=(7, 151, 4, 4)).astype("f")
    fetches = [tf.linalg.svd(x), tf.linalg.qr(x), tf.linalg.eigh(x), tf.math.bessel_i0e(x)]
    results = []
    for count in (1, 3):
        monkeypatch.setattr(background.cores, "for_arithmetic", lambda count=count: count)
        monkeypatch.setattr(background, "_NANOSECONDS_FOR_A_THREAD", 1)
        results.append(tf.nest.flatten(run(fetches)))
    for alone, shared in zip(*results, strict=True):
        np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("scale", [0, 1e-12, 1, 1e12])
def test_the_gradient_of_a_large_square_root_solves_its_equation(rng, scale):
    x = tf.constant(rng.normal(size=(2, 120, 120)) + 40 * np.eye(120), tf.float32)
    root, g = tf.linalg.sqrtm(x), np.float32(rng.normal(size=x.shape) * scale)
    z, (y,) = run([root, tf.gradients(root, x, g)])
    np.testing.assert_allclose(z.mT @ y + y @ z.mT, g, atol=2e-4 * scale)


def _field(tag, content):
    return bytes([tag]) + varint(len(content)) + content


def _example(feature):
    return _field(0x0A, _field(0x0A, _field(0x0A, b"k") + _field(0x12, feature)))


@pytest.mark.parametrize("dtype", [tf.float32, tf.int64, tf.string])
def test_many_examples_parse_as_they_were_written(rng, dtype):
    """The lengths pass those at which a header grows by a byte."""
    sizes = [*range(135), *range(4090, 4100), *range(16375, 16385)]
    kind, rows = {
        tf.float32: ("float_list", [rng.normal(size=n).astype("f").tolist() for n in sizes]),
        tf.int64: ("int64_list", [[*range(-(n % 2), n)] for n in sizes] + [[2**63 - 1]]),
        tf.string: ("bytes_list", [[rng.bytes(n)] * count for n in sizes for count in (1, 2, 0)]),
    }[dtype]
    records = [_example(tf.train.Feature(**{kind: {"value": x}}).SerializeToString()) for x in rows]
    parsed = run(tf.parse_example([*records, b""], {"k": tf.VarLenFeature(dtype)})["k"])
    assert parsed.values.tolist() == [x for row in rows for x in row]
    assert parsed.indices.tolist() == [[r, c] for r, x in enumerate(rows) for c in range(len(x))]


def test_numbers_that_are_not_packed_parse_among_those_that_are():
    packed, apart = (_example(_field(0x1A, x)) for x in (_field(0x0A, b"\1\2"), b"\x08\3\x08\4"))
    parsed = tf.parse_example(
        [packed, b"", apart], {"k": tf.FixedLenFeature([2], tf.int64, [8, 9])}
    )
    assert run(parsed["k"]).tolist() == [[1, 2], [8, 9], [3, 4]]


@pytest.mark.parametrize(("dtype", "tag"), [(tf.float32, 0x12), (tf.int64, 0x1A)])
def test_a_number_that_is_cut_off_does_not_go_on_in_the_next_example(dtype, tag):
    records = [_example(_field(tag, _field(0x0A, run))) for run in (b"\x81\x81", b"\1\1")]
    with pytest.raises(tf.errors.InvalidArgumentError, match="Could not parse"):
        run(tf.parse_example(records, {"k": tf.VarLenFeature(dtype)}))


_PARSERS = {
    "as parsed": (lambda parsed: parsed, True),
    "with arithmetic": (lambda parsed: (parsed["words"], parsed["pair"] * 2), True),
    "with a list's values": (lambda parsed: tf.size(parsed["words"].values), False),
    "made dense": (lambda parsed: (parsed["words"], tf.sparse.to_dense(parsed["ids"])), False),
}


@pytest.mark.parametrize("name", _PARSERS)
def test_a_map_parses_a_chunk_as_it_does_each_example(monkeypatch, name):
    def record(number):
        values = {"words": {"bytes_list": {"value": [b"w%d" % number] * (number % 4)}}}
        values["ids"] = {"int64_list": {"value": range(number % 3)}}
        values["pair"] = {"float_list": {"value": [number, 1]}} if number % 5 else {}
        return tf.train.Example(features={"feature": values}).SerializeToString()

    spec = {"words": tf.VarLenFeature(tf.string), "ids": tf.VarLenFeature(tf.int64)}
    spec["pair"] = tf.FixedLenFeature([2], tf.float32, [7, 7])
    (finish, is_stacked), calls, of = _PARSERS[name], [], Column.of
    rows = tf.data.Dataset.from_tensor_slices([*map(record, range(20))])
    rows = rows.map(lambda x: finish(tf.parse_single_example(x, spec)))
    element, results = rows.make_one_shot_iterator().get_next(), []
    monkeypatch.setattr(Column, "of", lambda *x: calls.append(len(x[-1])) or of(*x))
    for fewest in (4, 1000):
        monkeypatch.setattr(functions, "_FEWEST_STACKED", fewest)
        with tf.Session() as sess:
            results.append(repr([sess.run(element) for _ in range(20)]))
    assert results[0] == results[1]
    assert (max(calls) > 1) == is_stacked
