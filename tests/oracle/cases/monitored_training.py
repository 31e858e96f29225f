import glob
import os

from helpers import temporary


def _counter(tf):
    step = tf.train.get_or_create_global_step()
    tf.summary.scalar("seven", 7.0)
    return step, tf.assign_add(step, 1)


def _checkpoints(tf, folder):
    paths = tf.train.get_checkpoint_state(folder).all_model_checkpoint_paths
    return [os.path.basename(path) for path in paths]


def _summaries(tf, folder):
    tf.summary.FileWriterCache.clear()
    files = glob.glob(os.path.join(folder, "*tfevents*"))
    events = [event for path in files for event in tf.train.summary_iterator(path)]
    return sorted((value.tag, event.step) for event in events for value in event.summary.value)


def training_session_saves_and_resumes(tf):
    seen = []
    with temporary("run") as folder:
        for _ in range(2):
            with tf.Graph().as_default() as graph:
                _, train = _counter(tf)
                with tf.train.MonitoredTrainingSession(
                    checkpoint_dir=folder,
                    hooks=[tf.train.StopAtStepHook(num_steps=5)],
                    save_checkpoint_steps=3,
                    save_summaries_steps=2,
                    log_step_count_steps=None,
                ) as sess:
                    while not sess.should_stop():
                        seen.append(sess.run(train))
                    seen.append(graph.finalized)
                seen += [graph.finalized, _checkpoints(tf, folder)]
        return [seen, _summaries(tf, folder), os.path.exists(f"{folder}/graph.pbtxt")]


def order_of_calls(tf):
    calls = []
    _, train = _counter(tf)
    x = tf.placeholder(tf.int32, [])
    doubled = x * 2

    class Hook(tf.train.SessionRunHook):
        def begin(self):
            calls.append("begin")

        def after_create_session(self, session, coord):
            calls.append(["created", coord.should_stop()])

        def before_run(self, run_context):
            calls.append(run_context.original_args.fetches is train)
            return tf.train.SessionRunArgs({"doubled": doubled})

        def after_run(self, run_context, run_values):
            calls.append(run_values.results["doubled"])

        def end(self, session):
            calls.append("end")

    class Listener(tf.train.CheckpointSaverListener):
        def before_save(self, session, global_step_value):
            calls.append(["saving", global_step_value])

        def after_save(self, session, global_step_value):
            return global_step_value >= 2

        def end(self, session, global_step_value):
            calls.append(["last", global_step_value])

    scaffold = tf.train.Scaffold(init_fn=lambda given, _: calls.append(given is scaffold))
    with temporary("run") as folder:
        saving = tf.train.CheckpointSaverHook(folder, save_steps=2, listeners=[Listener()])
        final = tf.train.FinalOpsHook(doubled, {x: 10})
        hooks = [Hook(), tf.train.FeedFnHook(lambda: {x: 4}), saving, final]
        with tf.train.SingularMonitoredSession(hooks, scaffold) as sess:
            while not sess.should_stop():
                sess.run(train)
            calls.append(sess.run_step_fn(lambda step_context: step_context.session.run(train)))
        tf.summary.FileWriterCache.clear()
    return [calls, final.final_ops_values]


def end_of_input_ends_the_block(tf):
    item, seen = tf.train.range_input_producer(3, num_epochs=1, shuffle=False).dequeue(), []
    with tf.train.MonitoredSession() as sess:
        while not sess.should_stop():
            seen.append(sess.run(item))
    return [seen, sess.should_stop()]


def nan_requests_a_stop(tf):
    x = tf.placeholder(tf.float32, [])
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(x + 1, False)]) as sess:
        return [[sess.run(x, {x: value}), sess.should_stop()] for value in (1, float("nan"))]


def session_manager_recovers(tf):
    w = tf.Variable(1, name="w")
    saver, init = tf.train.Saver(), tf.global_variables_initializer()
    manager = tf.train.SessionManager(ready_op=tf.report_uninitialized_variables())
    with temporary("m") as path:
        folder = os.path.dirname(path)
        _, before = manager.recover_session("", saver, folder)
        saver.save(manager.prepare_session("", init, init_fn=lambda s: w.load(4, s)), path)
        sess, after = manager.recover_session("", saver, folder)
        return [before, after, sess.run(w)]


def supervisor_resumes(tf):
    seen = []
    with temporary("run") as folder:
        for _ in range(2):
            with tf.Graph().as_default():
                step, train = _counter(tf)
                supervisor = tf.train.Supervisor(logdir=folder, summary_op=None, save_model_secs=0)
                with supervisor.managed_session() as sess:
                    seen += [sess.run(train), sess.run(train)]
                    supervisor.summary_computed(sess, sess.run("seven:0"))
                    supervisor.saver.save(sess, supervisor.save_path, step)
                seen.append(supervisor.should_stop())
        return [seen, _checkpoints(tf, folder)]


def error_nan_loss(tf):
    loss = tf.constant(float("nan"))
    with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss)]) as sess:
        sess.run(loss)


def error_run_after_stop(tf):
    _, train = _counter(tf)
    with tf.train.MonitoredSession(hooks=[tf.train.StopAtStepHook(last_step=1)]) as sess:
        sess.run(train), sess.run(train)


def error_hook_without_global_step(tf):
    tf.train.MonitoredSession(hooks=[tf.train.StopAtStepHook(last_step=1)])


def error_model_not_ready(tf):
    first, _ = tf.Variable(1), tf.Variable(2)
    tf.train.SingularMonitoredSession(scaffold=tf.train.Scaffold(first.initializer))


def error_in_managed_session(tf):
    with tf.train.Supervisor().managed_session():
        raise KeyError("from the block")
