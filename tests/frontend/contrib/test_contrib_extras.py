"""The smaller parts of contrib."""

import numpy as np
import pytest

import graphflow as tf
from helpers import normal, run, started

BLOBS = np.array([[5, 0], [0, 5], [-5, -5]], np.float32)
POINTS = np.repeat(BLOBS, 4, 0) + normal(12, 2) / 10


def clustered(steps, **options):
    x = tf.placeholder(tf.float32, [None, 2])
    model = tf.contrib.factorization.KMeans(x, 3, **options)
    _, (nearest,), (scores,), initialized, init_op, step = model.training_graph()
    with started(tf) as sess:
        assert not sess.run(initialized)
        for op in (init_op, *[step] * steps, init_op):
            sess.run(op, {x: POINTS})
        return sess.run(["clusters:0", nearest, scores], {x: POINTS})


def test_k_means_finds_the_means(backend):
    centers, nearest, scores = clustered(2, initial_clusters="kmeans_plus_plus")
    means = np.repeat(POINTS.reshape(3, 4, 2).mean(1), 4, 0)
    np.testing.assert_allclose(centers[nearest], means, atol=1e-4)
    np.testing.assert_allclose(scores, np.square(POINTS - means).sum(1), atol=1e-4)


def test_k_means_in_mini_batches_by_cosine():
    options = {"distance_metric": "cosine", "use_mini_batch": True}
    centers, _, _ = clustered(2, initial_clusters=BLOBS, **options)
    start, points = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (BLOBS, POINTS))
    np.testing.assert_allclose(centers, (start + 2 * points.reshape(3, 4, 2).sum(1)) / 9, atol=1e-5)


def test_k_means_starts_from_points():
    assert all(center in POINTS for center in clustered(0)[0])


def test_vocabularies(tmp_path):
    from graphflow.python.ops import lookup_ops

    (path := tmp_path / "words").write_text("x\ny\n")
    to_ids = (
        lookup_ops.index_table_from_file(str(path), 1),
        lookup_ops.index_table_from_tensor(["x", "y"], 1),
    )
    to_words = (
        lookup_ops.index_to_string_table_from_file(str(path)),
        lookup_ops.index_to_string_table_from_tensor(vocabulary_list=["x", "y"]),
    )
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        for there, back in zip(to_ids, to_words, strict=True):
            ids = there.lookup(tf.constant(["y", "z"]))
            assert sess.run(ids).tolist() == [1, 2]
            assert sess.run(back.lookup(ids)).tolist() == [b"y", b"UNK"]


def adam_by_hand(w, steps, decay=0.0, look_ahead=False, lazy=False):
    m, v = np.zeros_like(w), np.zeros_like(w)
    for t, rows in enumerate(steps, 1):
        counts = np.bincount(rows, minlength=len(w))[:, None]
        g, used = 2 * w * counts, counts > 0
        m, v = (
            np.where(used | (not lazy), beta * old + (1 - beta) * new, old)
            for beta, old, new in ((0.9, m, g), (0.999, v, g * g))
        )
        direction = 0.9 * m + 0.1 * g if look_ahead else m
        step = 0.1 * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * direction / (np.sqrt(v) + 1e-8)
        w = w * (1 - decay * used) - step * (used | (not (lazy or look_ahead)))
    return w


@pytest.mark.parametrize("steps", [[[0, 1, 2]] * 3, [[0, 1, 1], [2], [0]]], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("name", "arguments", "rule"),
    [
        ("Nadam", [0.1], {"look_ahead": True}),
        ("LazyAdam", [0.1], {"lazy": True}),
        ("AdamW", [0.2, 0.1], {"decay": 0.2}),
    ],
)
def test_variants_of_adam(name, arguments, rule, steps):
    w, rows = tf.Variable(normal(3, 2)), tf.placeholder(tf.int32, [None])
    used = w if steps[0] == steps[1] else tf.gather(w, rows)
    step = getattr(tf.contrib.opt, f"{name}Optimizer")(*arguments).minimize(tf.reduce_sum(used**2))
    with started(tf) as sess:
        for ids in steps:
            sess.run(step, {rows: ids})
        np.testing.assert_allclose(
            sess.run(w), adam_by_hand(normal(3, 2), steps, **rule), atol=1e-5
        )


def test_only_the_listed_variables_decay():
    a, b = tf.Variable(1.0), tf.Variable(1.0)
    kind = tf.contrib.opt.extend_with_decoupled_weight_decay(tf.train.GradientDescentOptimizer)
    step = kind(0.5, learning_rate=0.25).minimize(a + b, decay_var_list=[a])
    assert run(tf, [a, b, step]) == [0.25, 0.75, None]


def test_a_fused_cell_is_its_plain_cell_over_time():
    x, lengths = tf.constant(normal(3, 2, 4)), [3, 2]
    fused = tf.contrib.rnn.TimeReversedFusedRNN(tf.contrib.rnn.LSTMBlockFusedCell(5))
    got = fused(x, dtype=tf.float32, sequence_length=lengths)
    assert [v.op.name for v in tf.global_variables()] == [
        "lstm_fused_cell/kernel",
        "lstm_fused_cell/bias",
    ]
    cell = tf.nn.rnn_cell.LSTMCell(5, name="lstm_fused_cell", reuse=True)
    y, state = tf.nn.dynamic_rnn(
        cell,
        tf.reverse_sequence(x, lengths, 0, 1),
        lengths,
        dtype=tf.float32,
        time_major=True,
        scope=tf.get_variable_scope(),
    )
    got, wanted = run(tf, [tf.nest.flatten(got), [tf.reverse_sequence(y, lengths, 0, 1), *state]])
    for pair in zip(got, wanted, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-6)


def test_a_convolutional_cell_on_one_pixel_is_an_lstm():
    x = tf.constant(normal(2, 3, 4))
    cell = tf.contrib.rnn.Conv2DLSTMCell(
        input_shape=[1, 1, 4], output_channels=5, kernel_shape=[3, 3]
    )
    got = tf.nn.dynamic_rnn(cell, x[:, :, None, None], dtype=tf.float32)[0][:, :, 0, 0]
    wanted = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(5), x, dtype=tf.float32)[0]
    kernel, _, plain_kernel, _ = tf.global_variables()
    with started(tf) as sess:
        sess.run(plain_kernel.assign(kernel[1, 1]))
        np.testing.assert_allclose(*sess.run([got, wanted]), atol=1e-6)


def test_a_staging_area():
    area = tf.contrib.staging.StagingArea([tf.int32])
    with tf.Session() as sess:
        for value in (3, 4):
            sess.run(area.put([value]))
        assert [sess.run(area.get()), sess.run(area.size())] == [[3], 1]


def test_summaries_named_after_tensors():
    tf.contrib.layers.summarize_activation(tf.nn.relu6([-1.0, 0.0, 3.0, 7.0], name="h"))
    tf.Variable(2.0, name="w")
    tf.contrib.layers.summarize_variables()
    values = tf.Summary.FromString(run(tf, tf.summary.merge_all())).value
    found = {x.tag: x.simple_value or x.histo.num for x in values}
    assert found == {"h/zeros": 0.5, "h/sixes": 0.25, "h/activation": 4, "w_summary": 2}


def test_padded_labels_become_sparse():
    labels = run(tf, tf.contrib.layers.dense_to_sparse([[0, 9], [4, 5]], eos_token=9))
    assert [x.tolist() for x in labels] == [[[0, 0], [1, 0], [1, 1]], [0, 4, 5], [2, 2]]
