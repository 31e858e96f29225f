"""The smaller parts of contrib."""

import numpy as np

import graphflow as tf
from helpers import normal, started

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
