"""Requests run together only where that changes no answer, and a bad one hurts no other."""

import asyncio
import gzip
import json

import numpy as np
import pytest

import graphflow as tf


def of(function, dtype=tf.float32, shape=(None, 2)):
    def build():
        x = tf.placeholder(dtype, shape)
        return {"x": x}, {"y": function(x)}

    return build


def predictions(answers):
    return [x.body.get("predictions", x.status) for x in answers]


def test_concurrent_requests_share_runs(serve, export):
    server = serve(export(of(lambda x: tf.matmul(x, tf.Variable([[1.0], [10.0]])))))
    sent = [[[at, row] for row in range(rows)] for at, rows in enumerate([1, 2, 1, 3, 19, 1, 1])]
    answers = server.at_once({"instances": x} for x in sent)
    assert predictions(answers) == [[[a + 10 * b] for a, b in x] for x in sent]
    assert server.metric("batch_requests_count") < len(sent) == server.metric("batch_requests_sum")


def test_costly_rows_are_not_padded(serve, export):
    weights = np.ones((2000, 1500), np.float32)
    server = serve(export(of(lambda x: (x @ tf.Variable(weights))[:, 0], shape=(None, 2000))))
    answer = server(":predict", {"instances": [[row] * 2000 for row in range(7)]})
    assert answer.body == {"predictions": [2000 * row for row in range(7)]}


def test_rows_of_other_lengths_run_apart(serve, export):
    server = serve(export(of(lambda x: tf.reduce_sum(x, 1), shape=(None, None))))
    answers = server.at_once({"instances": [[1] * n]} for n in (1, 2, 1, 2, 3))
    assert predictions(answers) == [[1], [2], [1], [2], [3]]
    assert server.metric("batch_requests_count") == 3


def words(x):
    return tf.sparse.to_dense(tf.string_split(x), "")


def doubled(x, goes_on):
    """As many steps as the row with the largest first element needs."""
    steps = tf.reduce_max(x[:, 0])

    def body(step, y):
        return step + 1, tf.where_v2(goes_on(step), 2 * y, y)

    return tf.while_loop(lambda step, y: step < steps, body, [0, x[:, 1]])[1]


def test_sequences_of_different_lengths_share_runs(serve, export):
    server = serve(export(of(lambda x: doubled(x, lambda step: step < x[:, 0]), tf.int32)))
    assert predictions(server.at_once({"instances": [[n, 3]]} for n in (1, 4))) == [[6], [48]]
    assert server.metric("batch_requests_count") == 1


MIXING = {
    "centred": of(lambda x: x - tf.reduce_mean(x, 0)),
    "softmax": of(lambda x: tf.nn.softmax(x, axis=0)),
    "running": of(lambda x: tf.cumsum(x)),
    "reversed": of(lambda x: x[::-1]),
    "counted": of(lambda x: x / tf.cast(tf.shape(x)[0], tf.float32)),
    "total": of(lambda x: tf.reduce_sum(x, 0)),
    "rarely": of(lambda x: x + tf.cast(tf.reduce_any(tf.equal(x, 77)), tf.float32)),
    "filtered": of(lambda x: tf.boolean_mask(x, x[:, 0] < 50)),
    "cut": of(lambda x: tf.reduce_sum(x[:, : tf.reduce_max(x[:, 0])], 1), tf.int32),
    "repeated": of(lambda x: doubled(x, lambda step: True), tf.int32),
    "padded": of(words, tf.string, [None]),
}


@pytest.mark.parametrize("name", MIXING)
def test_rows_that_depend_on_each_other_run_alone(serve, export, name):
    server = serve(export(MIXING[name]))
    values = [["a"], ["b c d"]] if name == "padded" else [[[1, 2]], [[77, 4], [5, 9]], [[0, 3]]]
    bodies = [{"inputs": x} for x in values]
    together = server.at_once(bodies)
    assert server.metric("batch_requests_count") == len(bodies)
    assert together == [server(":predict", x) for x in bodies]
    assert {x.status for x in together} == {200}


def test_a_request_that_fails_in_a_batch(serve, export):
    server = serve(export(of(lambda x: tf.gather([5.0, 6.0, 7.0], x), tf.int32, [None])))
    answers = server.at_once({"instances": [x]} for x in (0, 1, 9, 2, -4, 0))
    assert predictions(answers) == [[5], [6], 400, [7], 400, [5]]


def test_a_request_that_never_ends(serve, export):
    def halved(x):
        return tf.while_loop(lambda x: tf.reduce_any(x > 1), lambda x: x / 2, [x])

    server = serve(export(of(halved)), timeout=0.2)
    answer = server(":predict", {"inputs": [[float("inf"), 1]]})
    assert answer == (504, {"error": "The request timed out after 200 ms"})


def test_a_sender_that_stalls(serve, export):
    server = serve(export(of(tf.square)), timeout=0.05)
    assert server(":predict", b"", receive=asyncio.Event().wait).status == 504


@pytest.mark.parametrize("limit", [{"max_queued_requests": 2}, {"max_queued_bytes": 30}])
def test_a_full_queue_refuses(serve, export, limit):
    server = serve(export(of(tf.square)), **limit)
    body = {"instances": [[1, 2]]}
    first, *_, last = predictions(server.at_once([body] * 5))
    assert (first, last) == ([[1, 4]], 503)
    assert server(":predict", body).status == 200


def test_limits_of_size(serve, export):
    server = serve(export(of(lambda x: tf.tile(x, [1, 50]))), max_request_bytes=1000)
    large = json.dumps({"inputs": [[1, 2]] * 200}).encode()
    assert server(":predict", {"inputs": [[1, 2]]}).status == 200
    assert server(":predict", large).status == 413
    assert server(":predict", b"", [(b"content-length", b"1001")]).status == 413
    assert server(":predict", gzip.compress(large), [(b"content-encoding", b"gzip")]).status == 413
    assert server(":predict", {"inputs": [[1, 2]] * 3}).status == 413


def test_no_request_changes_the_model_or_uses_files(serve, export, tmp_path):
    def inserting(keys):
        table = tf.contrib.lookup.MutableHashTable(tf.string, tf.int64, -1)
        with tf.control_dependencies([table.insert(keys, tf.ones_like(keys, tf.int64))]):
            return table.size()

    refused = {
        "count": of(lambda x: tf.Variable(0.0).assign_add(1.0)),
        "read": of(tf.read_file, tf.string, []),
    }
    server = serve(export(of(tf.square), **refused))
    (tmp_path / "secret").write_text("text")
    for name in refused:
        answer = server(":predict", {"signature_name": name, "inputs": str(tmp_path / "secret")})
        assert answer.status == 403
    keys = tf.placeholder(tf.string, [None])
    size = inserting(keys)
    with tf.Session() as sess:
        tf.save(tmp_path / "table.gf", sess, {"keys": keys}, {"size": size})
    with pytest.raises(tf.errors.PermissionDeniedError):
        serve(tmp_path / "table.gf")
