import json
import logging
import threading

import pytest

import graphflow as tf


@pytest.fixture
def train():
    return tf.assign_add(tf.train.get_or_create_global_step(), 1, name="train")


def tags_in(folder):
    events = [x for path in folder.glob("*tfevents*") for x in tf.train.summary_iterator(path)]
    return [(value.tag, event.step) for event in events for value in event.summary.value]


def test_logging_hook(train, caplog):
    hook = tf.train.LoggingTensorHook({"step": "train"}, every_n_iter=2, at_end=True)
    with caplog.at_level(logging.INFO, "tensorflow"), tf.train.MonitoredSession(None, [hook]) as s:
        for _ in range(4):
            s.run(train)
    assert [line[:8] for line in caplog.messages] == ["step = 1", "step = 3", "step = 5"]


def test_step_counter(train, tmp_path):
    with tf.summary.FileWriter(tmp_path) as writer:
        hook = tf.train.StepCounterHook(2, summary_writer=writer)
        with tf.train.MonitoredSession(hooks=[hook]) as sess:
            for _ in range(6):
                sess.run(train)
    assert tags_in(tmp_path) == [("global_step/sec", 3), ("global_step/sec", 5)]


def test_a_runners_error_reaches_the_loop():
    queue = tf.FIFOQueue(1, tf.int32)
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(tf.gather([1], [5]))]))
    item = queue.dequeue()
    with pytest.raises(tf.errors.InvalidArgumentError), tf.train.MonitoredSession() as sess:
        sess.run(item)


def test_an_error_skips_the_last_checkpoint(train, tmp_path):
    with pytest.raises(KeyError), tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path) as s:
        s.run(train)
        raise KeyError
    tf.summary.FileWriterCache.clear()
    assert tf.train.latest_checkpoint(tmp_path) == str(tmp_path / "model.ckpt-0")


def test_a_tensor_cannot_be_fed_twice():
    x = tf.placeholder(tf.int32)
    sess = tf.train.MonitoredSession(hooks=[tf.train.FeedFnHook(lambda: {x: 1})])
    with sess, pytest.raises(RuntimeError, match="Same tensor"):
        sess.run(x, {x: 2})


def test_supervisor_writes_from_threads(train, tmp_path, backend):
    tf.summary.scalar("seven", 7)
    supervisor = tf.train.Supervisor(
        logdir=tmp_path, save_model_secs=0.01, save_summaries_secs=0.01
    )
    with supervisor.managed_session() as sess:
        sess.run(train)
        for _ in range(3000):
            supervisor.summary_writer.flush()
            saved = tf.train.latest_checkpoint(tmp_path) == str(tmp_path / "model.ckpt-1")
            if done := saved and {("seven", 1), ("global_step/sec", 1)} <= {*tags_in(tmp_path)}:
                break
            supervisor.coord.wait_for_stop(0.01)
    assert done and not any(isinstance(x, tf.train.LooperThread) for x in threading.enumerate())


@pytest.mark.parametrize(
    "start",
    [
        lambda: tf.train.Server({"worker": ["a:1"]}),
        lambda: tf.train.MonitoredTrainingSession(is_chief=False),
        lambda: tf.train.Supervisor(is_chief=False).prepare_or_wait_for_session(),
    ],
)
def test_training_across_processes_is_refused(train, start):
    with pytest.raises(tf.errors.UnimplementedError, match="runs in one"):
        start()


def test_profiler_hook_times_every_so_many_steps(train, tmp_path):
    with tf.train.MonitoredSession(hooks=[tf.train.ProfilerHook(2, None, tmp_path)]) as sess:
        for _ in range(4):
            sess.run(train)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["timeline-2.json", "timeline-4.json"]
    (event,) = json.loads((tmp_path / "timeline-4.json").read_text())["traceEvents"]
    assert event["dur"] > 0
