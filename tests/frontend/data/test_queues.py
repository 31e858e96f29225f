"""Queues and their runners: nothing hangs, and nothing is lost."""

import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.state import waits
from helpers import drain, queues_running, started

BRIEFLY = tf.RunOptions(timeout_in_ms=20)


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(waits, "PATIENCE", 0.05)
    monkeypatch.setattr(waits, "_POLL_SECONDS", 0.01)


def _after_a_while(action):
    timer = threading.Timer(0.2, action)
    timer.start()
    return timer


def test_runners_that_were_not_started_are_named():
    name = tf.train.string_input_producer(["a"]).dequeue()
    with tf.Session() as sess:
        with pytest.raises(tf.errors.FailedPreconditionError, match="runners were not started"):
            sess.run(name)
        tf.train.start_queue_runners(sess)
        assert sess.run(name) == b"a"


def test_an_idle_thread_does_not_hide_unstarted_runners():
    name, done = tf.train.string_input_producer(["a"]).dequeue(), threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        with pytest.raises(tf.errors.FailedPreconditionError, match="start_queue_runners"):
            tf.Session().run(name)
    finally:
        done.set()


@pytest.mark.parametrize(("operation", "problem"), [("dequeue", "too few"), ("enqueue", "is full")])
def test_a_wait_that_no_thread_can_end_fails(python, operation, problem):
    arguments = "many(2)" if operation == "dequeue" else "many([[1, 2]])"
    queue = "tf.FIFOQueue(1, tf.int32, [[]])"
    finished = python(
        "-c",
        f"import graphflow as tf; tf.Session().run({queue}.{operation}_{arguments})",
        timeout=60,
    )
    assert "FailedPreconditionError: The run would never end" in finished.stderr
    assert problem in finished.stderr


def test_a_slow_thread_of_the_users_may_feed_a_queue():
    queue = tf.FIFOQueue(1, tf.int32)
    put, item = queue.enqueue(7), queue.dequeue()
    with tf.Session() as sess:
        feeder = _after_a_while(lambda: sess.run(put))
        assert sess.run(item) == 7
        feeder.join()


def test_closing_the_session_ends_a_wait():
    item, sess = tf.FIFOQueue(1, tf.int32).dequeue(), tf.Session()
    _after_a_while(sess.close)
    with pytest.raises(tf.errors.CancelledError, match="session was closed"):
        sess.run(item)


def test_closing_the_session_ends_the_runners():
    tf.train.batch([tf.train.range_input_producer(9).dequeue()], 2)
    with tf.Session() as sess:
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
    coordinator.join(threads)
    assert len(threads) == 2
    assert not coordinator.should_stop()


def test_ctrl_c_ends_a_wait():
    script = """if True:
        import graphflow as tf
        with tf.control_dependencies([tf.py_func(lambda: print(flush=True), [], [])]):
            item = tf.FIFOQueue(1, tf.int32).dequeue()
        tf.Session().run(item, options=tf.RunOptions(timeout_in_ms=100_000))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_a_dequeue_that_times_out_loses_nothing():
    queue = tf.FIFOQueue(3, tf.int32, [[]])
    with tf.Session(config=tf.ConfigProto(operation_timeout_in_ms=20)) as sess:
        sess.run(queue.enqueue_many([[1, 2]]))
        with pytest.raises(tf.errors.DeadlineExceededError):
            sess.run(queue.dequeue_many(3))
        assert sess.run(queue.dequeue_many(2)).tolist() == [1, 2]


def test_a_timeout_ends_a_loop():
    endless = tf.while_loop(lambda x: x >= 0, lambda x: x * 1, [1])
    with pytest.raises(tf.errors.DeadlineExceededError):
        tf.Session().run(endless, options=BRIEFLY, run_metadata=tf.RunMetadata())


@pytest.mark.parametrize("coordinated", [False, True])
def test_a_producers_error_reaches_the_consumer(coordinated):
    _, line = tf.TextLineReader().read(tf.train.string_input_producer(["absent.csv"]))
    twice_batched = tf.train.batch([tf.train.batch([line], 2)], 2)
    coordinator = tf.train.Coordinator() if coordinated else None
    with tf.Session() as sess:
        threads = tf.train.start_queue_runners(sess, coordinator)
        with pytest.raises(tf.errors.NotFoundError, match=r"absent\.csv; No such file"):
            sess.run(twice_batched)
        if coordinated:
            with pytest.raises(tf.errors.NotFoundError):
                coordinator.join(threads)


def test_an_epoch_counter_that_is_not_initialized_is_explained():
    name = tf.train.string_input_producer(["a"], num_epochs=1).dequeue()
    with tf.Session() as sess:
        tf.train.start_queue_runners(sess)
        with pytest.raises(tf.errors.FailedPreconditionError, match="local_variables_initializer"):
            sess.run(name)


def test_a_pattern_that_matches_nothing_is_explained(tmp_path):
    names = tf.train.match_filenames_once(str(tmp_path / "*.csv"))
    name = tf.train.string_input_producer(names).dequeue()
    with started(tf) as sess:
        tf.train.start_queue_runners(sess)
        with pytest.raises(tf.errors.InvalidArgumentError, match="match no file"):
            sess.run(name)


@pytest.mark.parametrize("scaled", [False, True])
def test_threads_deliver_each_row_once(tmp_path, scaled, backend):
    paths = [tmp_path / f"{part}.csv" for part in range(3)]
    for part, path in enumerate(paths):
        path.write_text("".join(f"{n},{-n}\n" for n in range(part, 1500, 3)))
    files = tf.train.string_input_producer([*map(str, paths)], num_epochs=1)
    row = tf.stack(tf.decode_csv(tf.TextLineReader().read(files)[1], [[0], [0]]))
    # With a variable, the runners take the rows one by one.
    row = row * tf.Variable(1) if scaled else row
    batch = tf.train.shuffle_batch([row], 64, 100, 20, 3, allow_smaller_final_batch=True)
    with queues_running(tf) as sess:
        rows = np.concatenate(drain(tf, sess, batch))
    assert sorted(rows.tolist()) == [[n, -n] for n in range(1500)]


def test_a_queue_keeps_its_own_copy_for_each_session():
    queue, x = tf.FIFOQueue(1, tf.int32), tf.placeholder(tf.int32)
    value, first, second = np.array([1, 2], np.int32), tf.Session(), tf.Session()
    first.run(queue.enqueue(x), {x: value})
    value[:] = 0
    assert second.run(queue.size()) == 0
    assert first.run(queue.dequeue()).tolist() == [1, 2]


def test_a_coordinator_reports_the_first_error_and_stragglers():
    coordinator, release = tf.train.Coordinator(), threading.Event()
    looper = tf.train.LooperThread.loop(coordinator, 0, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        coordinator.join([looper])
    coordinator.clear_stop()
    straggler = threading.Thread(target=release.wait, name="straggler")
    straggler.start()
    coordinator.request_stop(tf.errors.OutOfRangeError(None, None, "a clean stop"))
    with pytest.raises(RuntimeError, match="straggler"):
        coordinator.join([straggler], stop_grace_period_secs=0)
    release.set()


def test_a_config_has_only_its_own_fields():
    config = tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True), device_count={"GPU": 0})
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
    assert config.gpu_options.allow_growth
    assert tf.ConfigProto().graph_options.optimizer_options.global_jit_level == 0
    with pytest.raises(AttributeError, match="allow_grow"):
        config.gpu_options.allow_grow = True
    with tf.device("/gpu:0"):
        two = tf.constant(1) + 1
    config.allow_soft_placement = True
    with tf.Session("", None, config) as sess:
        assert sess.run(two) == 2
        assert [device.device_type for device in sess.list_devices()] == ["CPU"]


def test_a_loaded_graph_reads_files_only_if_allowed(tmp_path, graphtool):
    note, saved = tmp_path / "note.txt", tmp_path / "model.gf"
    note.write_text("hello")
    line = tf.data.make_one_shot_iterator(tf.data.TextLineDataset(str(note)).map(tf.strings.upper))
    outputs = {"whole": tf.read_file(str(note)), "line": line.get_next()}
    tf.save(saved, tf.Session(), outputs=outputs)

    model = tf.load(saved)
    model.save(saved)
    for tensor in model.outputs.values():
        with pytest.raises(tf.errors.PermissionDeniedError, match="allow_files=True"):
            tf.Session(graph=model.graph).run(tensor)
    assert tf.load(saved, allow_files=True).run() == {"whole": b"hello", "line": b"HELLO"}
    assert "--allow-files" in graphtool("run", saved).stderr
    assert "HELLO" in graphtool("run", saved, "--allow-files").stdout
