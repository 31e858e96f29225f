"""contrib's layers and slim. TensorFlow 2 lacks them, so they are recorded from tf_slim 1.1."""

import sys
from importlib import import_module

from helpers import f32, i32, i64, names, normal, run, started, temporary


def _slim(tf):
    tf.set_random_seed(4)
    if hasattr(tf, "contrib"):
        return tf.contrib.slim
    # tf_slim uses names that have since moved.
    sys.modules["tf_keras.legacy_tf_layers"] = import_module("tf_keras.src.legacy_tf_layers")
    ops = import_module("tensorflow.python.framework.ops")
    ops.Tensor, ops.IndexedSlices = tf.Tensor, tf.IndexedSlices
    import_module("tensorflow.python.ops.control_flow_ops").cond = tf.cond
    return import_module("tf_slim")


def _trained(tf, step):
    with started(tf) as sess:
        for _ in range(2):
            sess.run(step)
        return [names(tf.global_variables()), sess.run(tf.global_variables())]


def network_under_arg_scopes(tf):
    slim, x = _slim(tf), tf.constant(normal(3, 6, 6, 1))
    shared = {"weights_regularizer": slim.l2_regularizer(0.1), "outputs_collections": "ends"}
    with slim.arg_scope([slim.conv2d, slim.fully_connected], **shared) as defaults:
        pass
    with slim.arg_scope(defaults), slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm):
        x = slim.repeat(x, 2, slim.conv2d, 2, 3, scope="block")
        x = slim.conv2d(slim.max_pool2d(x, 2), 2, [2, 1], 1, "VALID", normalizer_fn=None)
        x = slim.stack(slim.flatten(slim.dropout(x, 0.8)), slim.fully_connected, [3, 2])
        x = slim.fully_connected(x, 2, None, variables_collections={"biases": ["chosen"]})
    slim.losses.softmax_cross_entropy(x, slim.one_hot_encoding(i32(0, 1, 1), 2), f32(1, 2, 0))
    step = slim.learning.create_train_op(
        slim.losses.get_total_loss(),
        tf.train.GradientDescentOptimizer(0.5),
        clip_gradient_norm=0.2,
        gradient_multipliers={"Conv/biases": 0.1},
    )
    found = [
        slim.get_model_variables(),
        tf.get_collection("chosen"),
        tf.get_collection("regularization_losses"),
    ]
    ends = list(slim.utils.convert_collection_to_dict("ends"))
    return [list(map(names, found)), ends, _trained(tf, step)]


def other_layers(tf):
    slim, x = _slim(tf), tf.constant(normal(2, 2, 3, 4))
    he = slim.variance_scaling_initializer()
    outputs = [
        slim.conv2d_transpose(x[:1], 1, 2, 2, weights_initializer=he),
        slim.separable_conv2d(
            x, 2, 2, 2, rate=2, weights_initializer=slim.xavier_initializer(False)
        ),
        slim.separable_conv2d(x, None, 2, 1, stride=2),
        slim.convolution(x[0], 1, 2, biases_initializer=None),
        slim.avg_pool2d(x, 2, padding="SAME"),
        slim.bias_add(x[0], tf.tanh, tf.ones_initializer()),
        slim.layer_norm(x),
        slim.layer_norm(x[0], begin_norm_axis=-1, begin_params_axis=1, center=False),
        slim.instance_norm(x, param_initializers={"gamma": he}),
        slim.group_norm(x, 2),
        slim.softmax(x[0]),
        slim.unit_norm(x[0], 1),
        slim.maxout(x[0], 2),
        slim.linear(x[0], 1),
    ]
    shapes = [[v.name, v.shape.as_list()] for v in slim.get_model_variables()]
    return [shapes, names(outputs[:5]), run(tf, outputs)]


def batch_norm_forms(tf):
    slim, x = _slim(tf), tf.constant(2 * normal(4, 3, 2) + 1)
    training = tf.placeholder_with_default(True, [])
    with slim.arg_scope([slim.batch_norm], decay=0.6, scale=True):
        outputs = [
            slim.batch_norm(x),
            slim.batch_norm(x[0], is_training=training),
            slim.batch_norm(x[0], fused=False, updates_collections=None),
            slim.batch_norm(x[0], updates_collections=None, is_training=training),
            slim.batch_norm(x[1], is_training=False),
            slim.batch_norm(x, batch_weights=f32(1, 0, 2, 1)),
            slim.batch_norm(x[0], zero_debias_moving_mean=True),
        ]
    return [run(tf, outputs), _trained(tf, [outputs, tf.get_collection(tf.GraphKeys.UPDATE_OPS)])]


def regularizers(tf):
    slim, w = _slim(tf), tf.constant(normal(3))
    penalties = [slim.l1_regularizer(0.5)(w), slim.l1_l2_regularizer(0.5, 2.0)(w)]
    penalties.append(slim.apply_regularization(slim.l2_regularizer(0.1), [w, 2 * w]))
    return [
        slim.l2_regularizer(0.0)(w) is None,
        run(tf, [penalties, tf.losses.get_regularization_loss()]),
    ]


def error_integer_scale(tf):
    return _slim(tf).l2_regularizer(1)


def error_arg_scope_of_a_plain_function(tf):
    with _slim(tf).arg_scope([tf.nn.relu], name="x"):
        pass


def optimize_loss(tf):
    slim, step = _slim(tf), tf.train.get_or_create_global_step()
    loss = tf.reduce_sum(tf.square(slim.fully_connected(normal(3, 2), 2, tf.tanh) - 1))
    train = slim.optimize_loss(
        loss, step, 0.1, "Momentum", 0.1, {"fully_connected/biases:0": 2.0}, 1.0,
        lambda rate, _: rate / 2, summaries=slim.OPTIMIZER_SUMMARIES,
    )  # fmt: skip
    return [names(tf.get_collection(tf.GraphKeys.SUMMARIES)), _trained(tf, train)]


def finding_and_restoring_variables(tf):
    slim = _slim(tf)
    slim.stack(normal(1, 2), slim.fully_connected, [2, 1], scope="net")
    saver = tf.train.Saver()
    slim.variable("weights", [], initializer=tf.ones_initializer())
    found = [
        slim.get_variables("net", "biases"),
        slim.get_variables_by_name("weights"),
        slim.get_variables_to_restore(exclude=["net/net_2"]),
        slim.filter_variables(slim.get_variables(), ["weights"], ["_1"]),
        [slim.get_unique_variable("net/net_1/biases")],
    ]
    with temporary("model") as path, started(tf) as sess:
        saver.save(sess, path)
        slim.assign_from_values_fn({"net/net_1/biases": f32(1, 2), "net/net_2/biases": f32(3)})(
            sess
        )
        changed = sess.run(slim.get_variables())
        slim.assign_from_checkpoint_fn(path, slim.get_variables("net/net_1"))(sess)
        sess.run(*slim.assign_from_checkpoint(path, {"net/net_2/biases": found[0][1]}))
        sizes = slim.model_analyzer.analyze_vars(slim.get_variables())
        return [list(map(names, found)), changed, sess.run(slim.get_variables()), sizes]


def losses_and_metrics(tf):
    slim, w = _slim(tf), f32(1, 0, 2)
    x, z, labels = (
        tf.constant(normal(3, 2)),
        tf.constant(f32([0, 1], [1, 1], [0, 0])),
        tf.constant(i64(0, 1, 1)),
    )
    values, updates = slim.metrics.aggregate_metric_map({
        "recall": slim.metrics.streaming_recall(x > 0, z),
        "top": slim.metrics.streaming_recall_at_k(x, labels, 1),
    })  # fmt: skip
    results = [
        slim.losses.mean_squared_error(x, z, w),
        slim.losses.log_loss(tf.sigmoid(x), z, w),
        slim.losses.sigmoid_cross_entropy(x, z, w, 0.1),
        slim.losses.sparse_softmax_cross_entropy(x, labels, w),
        slim.losses.hinge_loss(x, z),
        slim.losses.get_total_loss(),
        slim.metrics.accuracy(tf.argmax(x, 1), labels, w),
    ]
    return [sorted(values), run(tf, [results, updates])]
