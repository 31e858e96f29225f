"""The functions of tf.layers: variables, outputs and gradients."""

import numpy as np

from helpers import i32, names, normal, started
from model_helpers import examine, loaded, normalize, values


def layers_dense(tf):
    return examine(tf, lambda x: tf.layers.dense(x, 4, tf.nn.tanh), normal(3, 5))


def layers_dense_float64(tf):
    return examine(
        tf, lambda x: tf.layers.dense(x, 3, tf.nn.sigmoid), normal(2, 4).astype(np.float64)
    )


def layers_dense_class_builds_once(tf):
    layer = tf.layers.Dense(3, activation=tf.nn.tanh)
    before = [layer.built, names(tf.global_variables())]
    result = examine(tf, lambda x: layer.apply(layer(x)), normal(2, 3))
    after = [layer.built, layer.kernel.name, layer.bias.name, names(layer.trainable_variables)]
    return [before, result, after]


def layers_initializers_and_frozen_layer(tf):
    x = tf.placeholder(tf.float32, [None, 2])
    hidden = tf.layers.dense(
        x,
        3,
        kernel_initializer=tf.constant_initializer(normal(2, 3)),
        bias_initializer=tf.ones_initializer(),
        trainable=False,
    )
    with tf.variable_scope("head", initializer=tf.constant_initializer(0.25)):
        y = tf.layers.dense(hidden, 2)
    with started(tf) as sess:
        return [
            names(tf.trainable_variables()),
            values(sess, tf.global_variables()),
            sess.run(y, {x: normal(4, 2, seed=1)}),
        ]


def layers_default_kernel_is_glorot_uniform(tf):
    tf.set_random_seed(1)
    tf.layers.dense(tf.zeros([1, 60]), 90)
    tf.layers.conv2d(tf.zeros([1, 5, 5, 20]), 30, 3)
    with started(tf) as sess:
        found = values(sess, tf.global_variables())
    result = {}
    for layer, fans in [("dense", 150), ("conv2d", 450)]:
        kernel = found[f"{layer}/kernel:0"] / np.sqrt(6 / fans)
        result[layer] = [
            bool(0.98 < np.abs(kernel).max() < 1.0001),
            bool(abs(kernel.std() - 3**-0.5) < 0.03),
            found[f"{layer}/bias:0"],
        ]
    return result


def layers_default_scope_numbering(tf):
    x = tf.placeholder(tf.float32, [None, 3])
    tf.layers.dense(tf.layers.dense(x, 2), 2)
    with tf.variable_scope("block"):
        tf.layers.dense(tf.layers.dense(x, 2), 2)
    with tf.name_scope("ignored"):
        tf.layers.dense(x, 2)
    tf.layers.dense(x, 2, name="last")
    tf.layers.Dense(2)(x)
    return names(tf.global_variables())


def layers_reuse_by_name(tf):
    def build(x):
        first = tf.layers.dense(x, 3, tf.nn.tanh, name="shared")
        return tf.layers.dense(first, 3, name="shared", reuse=True)

    return examine(tf, build, normal(2, 3))


def layers_reuse_of_scope_restarts_numbering(tf):
    def tower(x, reuse):
        with tf.variable_scope("critic", reuse=reuse):
            return tf.layers.dense(tf.layers.dense(x, 4, tf.nn.tanh), 1)

    return examine(tf, lambda x: [tower(x, False), tower(2 * x, True)], normal(2, 3))


def layers_misuse_raises_value_error(tf):
    x = tf.placeholder(tf.float32, [None, 3])
    tf.layers.dense(x, 2, name="taken")
    attempts = {
        "name taken": lambda: tf.layers.dense(x, 2, name="taken"),
        "reuse of nothing": lambda: tf.layers.dense(x, 2, name="absent", reuse=True),
        "reuse with another shape": lambda: tf.layers.dense(x, 5, name="taken", reuse=True),
        "unknown width": lambda: tf.layers.dense(tf.placeholder(tf.float32, [2, None]), 2),
        "wrong rank": lambda: tf.layers.conv2d(x, 2, 3),
        "unknown padding": lambda: tf.layers.conv2d(tf.zeros([1, 4, 4, 1]), 2, 3, padding="wide"),
    }
    refused = dict.fromkeys(attempts, False)
    for name, attempt in attempts.items():
        try:
            attempt()
        except ValueError:
            refused[name] = True
    return refused


def layers_kernel_and_bias_regularizers(tf):
    def build(x):
        y = tf.layers.dense(
            x,
            3,
            kernel_regularizer=tf.nn.l2_loss,
            bias_regularizer=lambda b: 0.1 * tf.reduce_sum(tf.abs(b)),
        )
        return [y, *tf.losses.get_regularization_losses(), tf.losses.get_regularization_loss()]

    return examine(tf, build, normal(2, 4))


def layers_conv1d_strided_and_dilated(tf):
    def build(x):
        return [
            tf.layers.conv1d(x, 2, 3, strides=2, padding="same", activation=tf.nn.tanh),
            tf.layers.Conv1D(3, 2, dilation_rate=3, use_bias=False)(x),
        ]

    return examine(tf, build, normal(2, 8, 3))


def layers_conv2d_valid(tf):
    return examine(
        tf, lambda x: tf.layers.conv2d(x, 3, [3, 2], activation=tf.nn.relu), normal(2, 5, 4, 2)
    )


def layers_conv2d_same_with_uneven_padding(tf):
    def build(x):
        return [
            tf.layers.conv2d(x, 2, 3, strides=(2, 3), padding="SAME"),
            tf.layers.Conv2D(2, (2, 4), padding="same", name="wide")(x),
        ]

    return examine(tf, build, normal(1, 6, 5, 2))


def layers_conv2d_transpose_same(tf):
    return examine(
        tf,
        lambda x: tf.layers.conv2d_transpose(x, 2, 3, strides=2, padding="same"),
        normal(2, 3, 2, 3),
    )


def layers_separable_conv2d(tf):
    return examine(
        tf,
        lambda x: tf.layers.separable_conv2d(x, 3, 3, 2, "same", depth_multiplier=2),
        normal(1, 6, 5, 2),
    )


def layers_max_pooling2d(tf):
    def build(x):
        return [tf.layers.max_pooling2d(x, 2, 2), tf.layers.MaxPooling2D((3, 2), (2, 3), "same")(x)]

    return examine(tf, build, normal(1, 6, 5, 2))


def layers_average_pooling2d(tf):
    def build(x):
        return [
            tf.layers.average_pooling2d(x, 3, 2, padding="same"),
            tf.layers.AveragePooling2D((2, 3), 1)(x),
        ]

    return examine(tf, build, normal(1, 6, 5, 2))


def layers_flatten(tf):
    def build(x):
        return [tf.layers.flatten(x), tf.layers.Flatten()(x[:, 0]), tf.layers.flatten(x[:, 0, 0])]

    return examine(tf, build, normal(2, 3, 2, 2))


def layers_dropout_off(tf):
    def build(x):
        return [
            tf.layers.dropout(x, 0.9),
            tf.layers.dropout(x, 0.5, training=tf.placeholder_with_default(False, [])),
            tf.layers.Dropout(0.5)(x, training=False),
            tf.layers.dropout(x, 0.0, training=True),
        ]

    return examine(tf, build, normal(2, 3))


def layers_dropout_follows_training_placeholder(tf):
    tf.set_random_seed(1)
    training = tf.placeholder(tf.bool)
    y = tf.layers.dropout(tf.ones([100, 100]), rate=0.75, training=training)
    with started(tf) as sess:
        on, off = (sess.run(y, {training: mode}) for mode in (True, False))
    return [np.unique(on), bool(0.7 < np.mean(on == 0) < 0.8), np.unique(off)]


def layers_batch_norm_matrix_over_steps(tf):
    return normalize(tf, (5, 3))


def layers_batch_norm_images_over_steps(tf):
    return normalize(tf, (2, 2, 2, 3), momentum=0.6)


def layers_batch_norm_gradients(tf):
    def build(x):
        return [
            tf.layers.batch_normalization(x, training=True),
            tf.layers.batch_normalization(x, training=False),
            tf.layers.batch_normalization(
                x[:, 0, 0], training=tf.placeholder_with_default(True, [])
            ),
        ]

    return examine(tf, build, normal(4, 2, 2, 2))


def layers_batch_norm_moves_only_with_update_ops(tf):
    x = tf.placeholder(tf.float32, [None, 2])
    tf.layers.batch_normalization(x, name="inference")
    counts = [len(tf.get_collection(tf.GraphKeys.UPDATE_OPS))]
    layer = tf.layers.BatchNormalization(momentum=0.5)
    y = layer(x, training=True)
    counts.append(len(tf.get_collection(tf.GraphKeys.UPDATE_OPS)))
    feed, moving = {x: normal(6, 2)}, [layer.moving_mean, layer.moving_variance]
    with started(tf) as sess:
        output, before = sess.run(y, feed), sess.run(moving)
        sess.run(layer.updates, feed)
        return [counts, output, before, sess.run(moving)]


def layers_train_convnet_with_batch_norm(tf):
    x = tf.placeholder(tf.float32, [None, 6, 6, 1])
    training = tf.placeholder_with_default(False, [])
    hidden = tf.layers.conv2d(x, 3, 3, use_bias=False)
    hidden = tf.nn.relu(tf.layers.batch_normalization(hidden, momentum=0.7, training=training))
    logits = tf.layers.dense(tf.layers.flatten(tf.layers.max_pooling2d(hidden, 2, 2)), 3)
    loss = tf.losses.sparse_softmax_cross_entropy(i32(0, 2, 1, 2), logits)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    with loaded(tf) as sess:
        for seed in range(3):
            sess.run(step, {x: normal(4, 6, 6, 1, seed=seed), training: True})
        return [values(sess, tf.global_variables()), sess.run(logits, {x: normal(2, 6, 6, 1)})]
