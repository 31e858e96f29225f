import os

import numpy as np

from helpers import names, normal, started, temporary


def _listed(tf, path, latest_filename=None):
    state = tf.train.get_checkpoint_state(os.path.dirname(path), latest_filename)
    paths = [state.model_checkpoint_path, *state.all_model_checkpoint_paths]
    return [[os.path.basename(x) for x in paths], sorted(os.listdir(os.path.dirname(path)))]


def padded_step_tensor_and_other_file_names(tf):
    step = tf.Variable(12)
    saver = tf.train.Saver(pad_step_number=True)
    with temporary("m") as path, started(tf) as sess:
        saver.save(sess, path, step, "list", meta_graph_suffix="graph")
        saver.save(sess, path, np.int64(3), write_meta_graph=False, write_state=False)
        return [_listed(tf, path, "list"), len(saver.last_checkpoints)]


def no_limit_keeps_all_and_lists_the_last(tf):
    tf.Variable(1)
    saver = tf.train.Saver(max_to_keep=None)
    with temporary("m") as path, started(tf) as sess:
        for step in range(3):
            saver.save(sess, path, step)
        return [_listed(tf, path), saver.last_checkpoints]


def recovered_checkpoints_count_and_a_repeat_moves_up(tf):
    tf.Variable(1)
    first, second = tf.train.Saver(), tf.train.Saver(max_to_keep=3)
    with temporary("m") as path, started(tf) as sess:
        paths = [first.save(sess, path, step) for step in range(3)]
        second.recover_last_checkpoints([*paths, path + "-absent"])
        for step in (0, 5):
            second.save(sess, path, step)
        tf.train.remove_checkpoint(paths[2])
        return [_listed(tf, path), [tf.train.checkpoint_exists(x) for x in paths]]


def update_state(tf):
    with temporary("m") as path:
        tf.train.update_checkpoint_state(os.path.dirname(path), path, [path + "-old"])
        return [_listed(tf, path), tf.train.latest_checkpoint(os.path.dirname(path))]


def reshape_and_unknown_shape(tf):
    old = tf.Variable(normal(2, 3))
    flat, loose = tf.Variable(tf.zeros([6])), tf.Variable([0.0], validate_shape=False)
    with temporary("m") as path, started(tf) as sess:
        tf.train.Saver({"a": old}).save(sess, path)
        tf.train.Saver({"a": flat}, reshape=True).restore(sess, path)
        tf.train.Saver({"a": loose}).restore(sess, path)
        return [sess.run(flat).ravel(), sess.run(loose)]


def init_from_checkpoint(tf):
    with temporary("m") as path:
        with tf.Graph().as_default():
            for index, name in enumerate(["old/a", "old/b/c", "d"]):
                tf.get_variable(name, initializer=normal(2, seed=index))
            with started(tf) as sess:
                tf.train.Saver().save(sess, path)
        variables = [tf.get_variable(name, [2]) for name in ("new/a", "new/b/c", "e", "f", "g/d")]
        mapping = {"old/": "new/", "d": "e", "old/a": variables[3], "/": "g/"}
        tf.train.init_from_checkpoint(os.path.dirname(path), mapping)
        with started(tf) as sess:
            return sess.run(variables)


def import_into_the_graph_that_was_saved(tf):
    w = tf.Variable(1.0, name="w")
    tf.add_to_collection("out", w * 2)
    with temporary("m") as path, started(tf) as sess:
        tf.train.Saver().save(sess, path)
        w.load(5.0, sess)
        tf.train.import_meta_graph(path + ".meta").restore(sess, path)
        copy = sess.graph.get_operation_by_name("w_1")
        return [sess.run([w, tf.get_collection("out")[-1]]), copy.type]


def _restore_into(tf, value, name="w"):
    with temporary("m") as path:
        with tf.Graph().as_default():
            tf.Variable([1.0, 2.0], name="w")
            with started(tf) as sess:
                tf.train.Saver().save(sess, path)
        tf.Variable(value, name=name)
        tf.train.Saver().restore(tf.Session(), path)


def error_missing_key(tf):
    _restore_into(tf, [1.0, 2.0], "v")


def error_wrong_shape(tf):
    _restore_into(tf, [1.0])


def error_wrong_dtype(tf):
    _restore_into(tf, [1, 2])


def error_no_checkpoint(tf):
    tf.Variable(1)
    with temporary("m") as path:
        tf.train.Saver().restore(tf.Session(), path)


def error_reader_of_no_checkpoint(tf):
    with temporary("m") as path:
        tf.train.NewCheckpointReader(path)


def moving_average_with_updates_and_debiasing(tf):
    with tf.variable_scope("outer"):
        v = tf.get_variable("v", initializer=normal(2))
        x, step = tf.multiply(v, 3, name="x"), tf.Variable(0, trainable=False, name="step")
        ema = tf.train.ExponentialMovingAverage(0.3, step, zero_debias=True)
        update = ema.apply([v, x])
    with started(tf) as sess:
        history = []
        for count in range(5):
            step.load(count, sess)
            v.load(normal(2, seed=count + 1), sess)
            sess.run(update)
            history.append(sess.run([ema.average(v), ema.average(x)]))
    restored = {key: variable.name for key, variable in ema.variables_to_restore().items()}
    return [history, names(tf.global_variables()), sorted(restored.items())]


def moving_average_names_before_any_is_made(tf):
    tf.Variable(1.0, name="w"), tf.Variable(1.0, trainable=False, name="other")
    restored = tf.train.ExponentialMovingAverage(0.9, name="avg").variables_to_restore()
    return sorted((key, variable.name) for key, variable in restored.items())


def moving_average_updated_in_a_branch(tf):
    x, training = tf.placeholder(tf.float64, [2]), tf.placeholder(tf.bool, [])
    mean, ema = tf.reduce_mean(x), tf.train.ExponentialMovingAverage(np.float64(0.5))

    def update():
        with tf.control_dependencies([ema.apply([mean])]):
            return tf.identity(mean)

    result = tf.cond(training, update, lambda: ema.average(mean))
    with started(tf) as sess:
        return [sess.run(result, {x: [1, 7], training: flag}) for flag in (True, False) * 2]


def replica_devices(tf):
    cluster = tf.train.ClusterSpec({"ps": ["a:1", "b:1"], "worker": {1: "c:1"}})
    with tf.device(tf.train.replica_device_setter(cluster=cluster)):
        made = [tf.Variable(0) for _ in range(3)]
        with tf.device("/cpu:0"):
            made += [tf.constant(1), tf.Variable(0)]
    described = [cluster.job_tasks("worker"), cluster.num_tasks("ps"), repr(cluster)]
    return [[x.device for x in made], described, tf.train.replica_device_setter()]
