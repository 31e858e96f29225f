"""Session.explain and graphtool bench."""

import json

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.runtime.tiers import Tiers
from graphtool.app import status_of

ROWS = np.ones((4, 3), np.float32)


def regression():
    x = tf.placeholder(tf.float32, [None, 3])
    w = tf.Variable(tf.ones([3, 2]), name="w")
    noise = tf.random_uniform([2], seed=1) + tf.truncated_normal([2], seed=2)
    loss = tf.reduce_mean(tf.square(tf.matmul(x, w, name="product") + noise))
    return x, w, loss, tf.train.GradientDescentOptimizer(0.01).minimize(loss)


def test_stages_and_ops_are_timed_and_no_state_changes(backend):
    x, w, loss, train = regression()
    with tf.Session(backend=backend) as sess, tf.Session(backend=backend) as untouched:
        for each in (sess, untouched):
            each.run(w.initializer)
        host, segment = sess.explain({"train": train, "loss": loss}, {x: ROWS.tolist()}).stages
        np.testing.assert_equal(*(s.run([train, loss, w], {x: ROWS}) for s in (sess, untouched)))
    assert ([x.plugin for x in host.forms], host.ops[0].op) == (["host"], "TruncatedNormal")
    assert [x.plugin for x in segment.forms] == [backend]
    assert host.forms[0].seconds > 0 < segment.forms[0].seconds
    assert {x.name: x.seconds for x in segment.ops}["product"] > 0


def test_the_move_comes_after_the_runs_that_are_reported(monkeypatch):
    pytest.importorskip("llvmlite")
    x = tf.placeholder(tf.float32, [1 << 20])
    y, feeds = tf.reduce_sum(x * 2 + 1), {x: np.ones(1 << 20, np.float32)}
    with tf.Session(backend="auto") as sess:
        ((first, second),) = (stage.forms for stage in sess.explain(y, feeds).stages)
        assert (first.plugin, second.plugin) == ("numpy", "native")
        moves = []
        monkeypatch.setattr(Tiers, "_promote", lambda *arguments: moves.append(1))
        for _ in range(second.after_runs):
            sess.run(y, feeds)
        assert not moves
        sess.run(y, feeds)
        assert moves


def test_what_reaches_outside_the_session_is_not_run(tmp_path, capsys):
    queue, calls = tf.FIFOQueue(2, tf.float32, [[]]), []
    taken = queue.dequeue()
    y = taken * 2
    effects = [
        tf.py_func(lambda: calls.append(1), [], []),
        tf.write_file(str(tmp_path / "written"), "text"),
        tf.cond(tf.random_uniform([]) < 2, lambda: tf.Print(1.0, [1]), lambda: 0.0),
        queue.enqueue(5.0),
    ]
    with tf.Session() as sess:
        sess.run(queue.enqueue(1.0))
        explanation = sess.explain([y, effects])
        assert sess.run(queue.size()) == 1
        assert sess.explain(y, {taken: 1.0}).stages[0].forms[0].seconds > 0
    assert "(QueueDequeueV2): not run" in str(explanation)
    assert (calls, [*tmp_path.iterdir()], capsys.readouterr().err) == ([], [], "")


def test_a_loop_is_one_host_op_that_writes_to_a_copy():
    count = tf.Variable(0)
    loop = tf.while_loop(lambda i: i < 3, lambda i: count.assign_add(1), [0])
    with tf.Session() as sess:
        with pytest.raises(tf.errors.FailedPreconditionError):
            sess.explain(loop)
        sess.run(count.initializer)
        times = {x.op: x.seconds for stage in sess.explain(loop).stages for x in stage.ops}
        assert times["While"] > 0
        assert sess.run(count) == 0


def test_bench(tmp_path, capsys):
    x, w, loss, train = regression()
    with tf.Session() as sess:
        sess.run(w.initializer)
        tf.save(path := str(tmp_path / "m.gf"), sess, {"x": x}, {"loss": loss}, {"train": train})
    command = ["bench", path, "--backend", "numpy"]
    assert status_of([*command, "--output", "train", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["made_up"] == ["x"]
    assert "ApplyGradientDescent" in {x["op"] for x in report["stages"][-1]["ops"]}
    assert status_of([*command, "--input", "x=[[1,2,3]]", "--top", "99"]) == 0
    assert "product (MatMul)" in capsys.readouterr().out
    assert status_of([*command, "--output", "nothing"]) == 2
