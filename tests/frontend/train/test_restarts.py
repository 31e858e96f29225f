"""A monitored session starts again only after an error that the program itself raised."""

import pytest

import graphflow as tf


class FailsOnce(tf.train.SessionRunHook):
    def __init__(self, at):
        self.runs, self.sessions, self.at = 0, 0, at

    def after_create_session(self, session, coord):
        self.sessions += 1

    def before_run(self, run_context):
        self.runs += 1
        if self.runs == self.at:
            raise tf.errors.AbortedError(None, None, "start again")


def test_a_restart_resumes_from_the_checkpoint(tmp_path):
    step, hook = tf.train.get_or_create_global_step().assign_add(1), FailsOnce(at=4)
    options = {"checkpoint_dir": tmp_path, "save_checkpoint_steps": 2, "hooks": [hook]}
    with tf.train.MonitoredTrainingSession(**options) as sess:
        assert [sess.run(step) for _ in range(5)] == [1, 2, 3, 3, 4]
    assert hook.sessions == 2


def test_a_singular_session_does_not_restart():
    sess = tf.train.SingularMonitoredSession([FailsOnce(at=1)])
    with pytest.raises(tf.errors.AbortedError), sess:
        sess.run([])


def test_graphflows_own_errors_are_raised():
    def lost():
        raise tf.errors.UnavailableError(None, None, "a worker is gone")

    op = tf.py_func(lost, [], [])
    with pytest.raises(tf.errors.UnavailableError), tf.train.MonitoredSession() as sess:
        sess.run(op)


def test_a_threads_error_stops_the_loop_and_is_raised_at_its_end():
    class Fails(tf.train.SessionRunHook):
        def after_create_session(self, session, coord):
            coord.request_stop(KeyError("a thread"))

    sess = tf.train.MonitoredSession(hooks=[Fails()])
    assert sess.should_stop()
    with pytest.raises(KeyError, match="a thread"):
        sess.close()
