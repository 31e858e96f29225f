"""The inner parts of TensorFlow and of contrib that old libraries are built on."""

import importlib

import numpy as np

from helpers import f32, names, normal, queues_running, run, started, temporary, text


def _inner(tf, path):
    return importlib.import_module(f"{tf.__name__}.{path}")


def _fill(tf, sess):
    for seed, variable in enumerate(tf.trainable_variables()):
        variable.load(normal(*variable.shape.as_list(), seed=seed) / 2, sess)


def slim_nets_share_slims_scopes(tf):
    slim, resnet = tf.contrib.slim, _inner(tf, "contrib.slim.nets").resnet_v1
    with slim.arg_scope(resnet.resnet_arg_scope()), slim.arg_scope([slim.conv2d], trainable=False):
        blocks = [resnet.resnet_v1_block("block", 1, 1, 2)]
        _, ends = resnet.resnet_v1(tf.ones([1, 8, 8, 3]), blocks, 2, include_root_block=False)
    return names(tf.global_variables()), names(tf.trainable_variables()), list(ends)


def batch_norms_variables_in_order(tf):
    for shape in [2, 3], [2, 2, 3], [2, 2, 2, 3]:
        for options in {}, {"fused": False}, {"updates_collections": "own"}, {"trainable": False}:
            tf.contrib.layers.batch_norm(tf.ones(shape), scale=True, **options)
    return names(tf.global_variables()), len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))


def slim_data_provider(tf):
    slim, example = tf.contrib.slim, tf.train.Example()
    example.features.feature["n"].int64_list.value.append(7)
    example.features.feature["png"].bytes_list.value.append(
        run(tf, tf.image.encode_png(np.arange(12, dtype=np.uint8).reshape(2, 2, 3)))
    )
    features = {"n": tf.VarLenFeature(tf.int64), "png": tf.FixedLenFeature([], tf.string)}
    features["kind"] = tf.FixedLenFeature([], tf.string, "png")
    handlers = {
        "n": slim.tfexample_decoder.Tensor("n"),
        "x": slim.tfexample_decoder.Image("png", "kind"),
    }
    decoder = slim.tfexample_decoder.TFExampleDecoder(features, handlers)
    with temporary("a.tfrecord") as path:
        with tf.python_io.TFRecordWriter(path) as writer:
            writer.write(example.SerializeToString())
        dataset = slim.dataset.Dataset(path, tf.TFRecordReader, decoder, 1, {})
        items = slim.dataset_data_provider.DatasetDataProvider(dataset, shuffle=False).get(
            ["n", "x"]
        )
        with queues_running(tf) as sess:
            return sess.run(items)


def slim_evaluation(tf):
    slim, step = tf.contrib.slim, tf.train.get_or_create_global_step()
    count, counted = tf.contrib.metrics.count(tf.ones([3]))
    _, covariance = tf.contrib.metrics.streaming_covariance(
        tf.constant(normal(3)), tf.ones([3]) * [1, 2, 4]
    )
    with temporary("model") as path:
        with started(tf) as sess:
            tf.train.Saver().save(sess, path)
        return slim.evaluation.evaluate_once(
            "", path, None, 4, eval_op=[counted, covariance], final_op=[count, covariance, step]
        )


def switch_and_merge(tf):
    flow, choice = _inner(tf, "python.ops.control_flow_ops"), tf.placeholder(tf.int32, [])
    x = tf.constant([1.0, 2.0])
    ways = [lambda y: y * y, lambda y: tf.tile(y, [2]), lambda y: tf.check_numerics(y / 0, "dead")]
    y, index = flow.merge(
        [way(flow.switch(x, tf.equal(choice, i))[1]) for i, way in enumerate(ways)]
    )
    return [run(tf, [y, index], {choice: i}) for i in (0, 1)]


def graph_replace(tf):
    x, w = tf.constant([1.0, 2.0]), tf.Variable(3.0)
    y = tf.reduce_sum(tf.tile(x, tf.shape(x)) * w)
    other = tf.contrib.graph_editor.graph_replace({"y": y}, {w.value(): w * w})["y"]
    return run(tf, [y, other, tf.gradients(other, w)]), other.name


def walks_and_rerouting(tf):
    editor = tf.contrib.graph_editor
    a, b = tf.constant(2.0, name="a"), tf.constant(5.0, name="b")
    c = tf.square(a, name="c")
    d = tf.add(c, a, name="d")
    walks = (
        editor.get_backward_walk_ops(d.op, stop_at_ts=[c]),
        editor.get_forward_walk_ops(a.op, False),
    )
    view, info = editor.copy_with_input_replacements(editor.sgv([c.op, d.op]), {})
    count = editor.reroute_ts([b], [a], can_modify=view.ops)
    return [sorted(names(ops)) for ops in walks], count, run(tf, [d, info.transformed(d)])


def defun(tf):
    define = _inner(tf, "python.framework.function").Defun
    clipped = define(
        tf.float32, func_name="f", python_grad_func=lambda op, g: g * op.outputs[0] + op.inputs[0]
    )(lambda x: x * 3)
    pair = define(tf.float32, tf.float32, func_name="g")(lambda x, y: (x + y, x * y))
    x = tf.constant([1.0, 2.0])
    return run(tf, [clipped(x), tf.gradients(clipped(x), x), tf.gradients(pair(x, x), x)])


def partial_runs(tf):
    a, b, count = tf.placeholder(tf.float32), tf.placeholder(tf.float32), tf.Variable(0.0)
    shared = a + count.assign_add(1)
    first, second = shared * 2, shared * b
    with started(tf) as sess:
        handle = sess.partial_run_setup([first, second], [a, b])
        given = sess.partial_run(handle, first, {a: 1})
        return given, sess.partial_run(handle, [second], {b: given}), sess.run(count)


def error_partial_run_without_a_feed(tf):
    a = tf.placeholder(tf.float32)
    y = a * 2
    with tf.Session() as sess:
        return sess.partial_run(sess.partial_run_setup(y, [a]), y)


def variable_creators_and_modules(tf):
    seen = []

    def frozen(create, **arguments):
        seen.append(arguments["name"])
        return create(**dict(arguments, trainable=arguments["name"] != "b"))

    class SmallNet(tf.Module):
        def __init__(self, inner=None):
            super().__init__()
            with self.name_scope:
                self.z, self.inner, self.a = (
                    tf.Variable(1.0, name="w"),
                    inner,
                    [tf.Variable(1, name="b")],
                )

    with tf.variable_creator_scope(frozen):
        net = SmallNet(SmallNet())
        tf.get_variable("shared", [])
    return seen, names(net.variables), names(net.trainable_variables), len(net.submodules)


def cells_for_cudnns_checkpoints(tf):
    cudnn = tf.contrib.cudnn_rnn
    cell = tf.nn.rnn_cell.MultiRNNCell(
        [cudnn.CudnnCompatibleLSTMCell(2), cudnn.CudnnCompatibleGRUCell(3)]
    )
    y, _ = tf.nn.dynamic_rnn(cell, tf.constant(normal(1, 3, 2)), dtype=tf.float32)
    with started(tf) as sess:
        _fill(tf, sess)
        return names(tf.global_variables()), sess.run(y)


def profile(tf):
    tf.layers.dense(tf.ones([2, 3]), 4)
    builder = tf.profiler.ProfileOptionBuilder
    kinds = builder.trainable_variables_parameter(), builder.float_operation()
    sizes, work = (
        tf.profiler.profile(options=builder(x).with_empty_output().build()) for x in kinds
    )
    return int(sizes.total_parameters), int(work.total_float_ops)


def encodings(tf):
    coded = tf.encode_base64(text("", "a", "ab?>", "abc~~~"), pad=True)
    packed = [tf.serialize_tensor(x) for x in (normal(2, 2), text("a", "bc"))]
    unpacked = tf.parse_tensor(packed[0], tf.float32), tf.parse_tensor(packed[1], tf.string)
    return run(tf, [coded, tf.decode_base64(coded), packed, unpacked])


def values_known_without_a_run(tf):
    tensors = tf.cast(tf.constant([1.5]), tf.int32), tf.fill([2], 1.0), tf.equal(1, [1, 2])
    return [tf.get_static_value(x) for x in tensors]


def dense_times_sparse(tf):
    return run(tf, (tf.constant([2.0, 3.0]) * tf.SparseTensor([[1]], [5.0], [2])).values)


def a_loop_variable_behind_stop_gradient(tf):
    x, y, z = tf.constant(3.0), tf.constant(2.0), tf.constant(1.0)
    body = lambda x, y, z: (x * x + tf.stop_gradient(y), tf.stop_gradient(y), z * 2)  # noqa: E731
    slopes = tf.gradients(tf.while_loop(lambda x, y, z: x < 100, body, [x, y, z])[0], [x, y, z])
    return run(tf, slopes[:2]), slopes[2]


def an_array_grows_after_split(tf):
    x = tf.constant(f32(1, 2, 3))
    array = tf.TensorArray(tf.float32, 2, True, infer_shape=False).split(x, [1, 2]).write(2, [4.0])
    return run(tf, array.concat())


def the_dense_layer_of_release_zero(tf):
    layers, start = tf.contrib.layers, tf.constant_initializer(normal(3, 2))
    y = layers.legacy_relu(normal(2, 2, 3), 2, weight_init=start)
    z = layers.legacy_linear(normal(2, 3), 2, weight_init=start, bias_init=None, name="last")
    keys = tf.GraphKeys.WEIGHTS, tf.GraphKeys.BIASES, tf.GraphKeys.ACTIVATIONS
    return run(tf, [y, z]), [[x.name for x in tf.get_collection(key)] for key in keys]


def slims_variable_calls_its_getter_in_place_of_get_variable(tf):
    def getter(name, reuse, **options):
        return tf.get_variable(f"{name}_{bool(reuse)}", **options)

    return tf.contrib.slim.model_variable("w", [2], custom_getter=getter).name


def hyperparameters_as_text(tf):
    training = tf.contrib.training
    text = str(training.HParams(rate=0.5, sizes=[1, 2], kind="a"))
    found = training.parse_values("x[2]=1,y=[2,3],x[0]=4,z=5", {"x": int, "y": float}, True)
    return text, sorted(found["x"].items()), found["y"]


def one_hot_of_labels_that_are_floats(tf):
    return run(tf, [tf.one_hot(f32(1, 2.7), 3), tf.one_hot(f32(0, 1) > 0, 2)])
