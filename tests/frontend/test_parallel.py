import json
import os
import pickle
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow import parallel
from graphflow._src.workflows.batches import BatchError
from graphflow._src.workflows.sharding import shared_step
from graphflow_backends.workers import Group

WORKER = ("exec", Path(__file__).parents[1] / "parallel" / "worker.py")
PLUGINS = ("numpy", "torch", "jax", "native")


def launch(folder, count, *arguments):
    """Runs graphtool in `count` processes, with the variables that torchrun would set."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": str(count)}
    shared |= {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "graphtool", *map(str, arguments)]
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen(command, env=os.environ | shared | {"RANK": str(rank)}, **options)
        for rank in range(count)
    ]
    try:
        streams = [process.communicate(timeout=300) for process in started]
    finally:
        for process in started:
            process.kill()
    pairs = zip(started, streams, strict=True)
    return [subprocess.CompletedProcess(command, x.wait(), *texts) for x, texts in pairs]


def succeed(folder, count, *arguments):
    finished = launch(folder, count, *arguments)
    assert [x.returncode for x in finished] == [0] * count, [x.stderr for x in finished]
    return finished


def results(folder, count, *jobs):
    succeed(folder, count, *WORKER, *jobs)
    paths = (folder / f"{rank}-of-{count}.pickle" for rank in range(count))
    return [pickle.loads(path.read_bytes()) for path in paths]


def assert_same_weights(got, expected):
    assert got.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(got[name], value, rtol=0, atol=1e-5, err_msg=name)


def test_two_workers_train_as_one_and_resume_after_one_is_killed(tmp_path):
    alone = results(tmp_path, 1, "plugins numpy")[0]["plugins"]["numpy"]
    survivor, killed = launch(tmp_path, 2, *WORKER, "interrupted saved")
    assert (survivor.returncode, killed.returncode) == (1, -signal.SIGKILL)
    assert "UnavailableError: Worker 0 of 2 lost contact with another" in survivor.stderr

    for worker in results(tmp_path, 2, "train saved", f"plugins {' '.join(PLUGINS)}"):
        first_step, resumed = worker["train"]
        assert first_step == 40
        assert tuple(worker["plugins"]) == PLUGINS
        for weights in (resumed, *worker["plugins"].values()):
            assert_same_weights(weights, alone)


def test_collectives_of_two_workers(tmp_path):
    for rank, worker in enumerate(results(tmp_path, 2, "overlap", "ops")):
        # Buckets have left by the time that computing the last one fails.
        whole, failed = [2, 1, 0, [0.5, 1.5, 2.5]], [2, 1, "InvalidArgumentError"]
        second = failed if rank else [2, 1, 0, "AbortedError"]
        assert worker["overlap"] == whole + second + failed + whole
        got = worker["ops"]
        message = got.pop("mismatch")
        assert "worker 0 runs 'unequal/Allreduce', the average of float32 [(1,)]" in message
        assert "worker 1 runs 'unequal/Allreduce', the average of float32 [(2,)]" in message
        assert {name: np.array(value).tolist() for name, value in got.items()} == {
            "place": [rank, 2],
            "ordered": [1.5, 5],
            "reduced": [[1.5, 3], [3, 6], [1, 2], [2, 4], [2, 8]],
            "halves": 6e4,
            "counts": 2,
            "large": 0.5,
            "empty": [],
            "gathered": [[7], [7]],
            "broadcast": True,
            "gradients": [[1.5, 1.5], [3 * rank] * 2, [2 + 4 * rank, 4 + 4 * rank]],
        }


def _save_model(path, make_step):
    words, y = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.float32, [None, 1])
    tables = [tf.get_variable(f"table{index}", [9, 3]) for index in range(3)]
    guess = tf.layers.dense(tf.concat([tf.gather(table, words) for table in tables], 1), 1)
    loss = tf.reduce_mean((guess - y) ** 2)
    step = make_step(loss, tf.trainable_variables())
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.save(path, sess, {"words": words, "y": y}, {"loss": loss}, {"train": step})


def _three_optimizers(loss, variables):
    gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 1e6)
    pairs = list(zip(gradients, variables, strict=True))
    return tf.group(
        tf.train.GradientDescentOptimizer(0.1).apply_gradients(pairs[:1]),
        tf.train.AdagradOptimizer(0.1).apply_gradients(pairs[1:2]),
        tf.train.AdamOptimizer(0.01).apply_gradients(pairs[2:]),
    )


def test_graphtool_train_shards_its_rows(tmp_path):
    _save_model(tmp_path / "model.gf", _three_optimizers)
    random = np.random.default_rng(0)
    np.savez(tmp_path / "data.npz", words=random.integers(0, 9, 22), y=random.normal(size=(22, 1)))
    losses, weights = [], []
    for count in (1, 2):
        options = ("--epochs", 5, "--batch-size", 8 // count, "--out", f"{count}.gf", "--json")
        first, *others = succeed(
            tmp_path, count, "train", "model.gf", "--input", "data.npz", *options
        )
        assert [x.stdout for x in others] == [""] * (count - 1)
        losses.append([epoch["loss"] for epoch in json.loads(first.stdout)["epochs"]])
        model = tf.load(tmp_path / f"{count}.gf")
        weights.append(model.run(model.variables))
    np.testing.assert_allclose(*losses, rtol=1e-5)
    assert_same_weights(*weights)


def test_a_step_that_would_let_workers_drift_apart_is_refused(tmp_path):
    def by_hand(loss, variables):
        return tf.assign_sub(variables[-1], tf.gradients(loss, variables[-1])[0]).op

    _save_model(tmp_path / "model.gf", by_hand)
    model = tf.load(tmp_path / "model.gf")
    with pytest.raises(BatchError, match="changes dense/bias"):
        shared_step(model, [model.targets["train"]], [*model.inputs.values()], [], Group())


def test_init_comes_first(monkeypatch):
    monkeypatch.setattr("graphflow_backends.workers._group", None)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(ValueError, match=r"init\(\)"):
        parallel.rank()
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"init\(\)"):
        tf.Session().run(parallel.allreduce(1.0))


def test_server_points_to_parallel():
    with pytest.raises(tf.errors.UnimplementedError, match=r"graphflow\.parallel"):
        tf.train.Server({"worker": ["a:1"]})
