"""tf.layers: scopes, subclasses, and the less common layers and arguments."""

from helpers import names, normal, run, started


def _described(tf, outputs):
    """Seeded initializers make the values depend on each variable's shape and place."""
    variables = [[v.name, v.shape.as_list()] for v in tf.global_variables()]
    return [variables, [[y.name, y.shape.as_list()] for y in outputs], run(tf, outputs)]


def _batch(tf, *shape):
    tf.set_random_seed(2)
    return tf.placeholder_with_default(normal(*shape), [None, *shape[1:]])


def convolutions_of_each_rank(tf):
    layers, x = tf.layers, _batch(tf, 1, 3, 4, 2, 2)
    outputs = [
        layers.conv3d(x, 1, 2, activation="relu"),
        layers.conv3d_transpose(x[:, :2, :1], 1, 2, (1, 3, 2)),
        layers.conv2d_transpose(x[:, 0], 1, (3, 1), 2, use_bias=False),
        layers.conv1d(x[:, 0, :, 0], 2, 2, padding="causal", dilation_rate=2),
        layers.separable_conv1d(x[:, 0, :, 0], 3, 2, 2, depth_multiplier=2),
        layers.max_pooling1d(x[:, 0, :, 0], 3, 2, "same"),
        layers.average_pooling3d(x, 2, (1, 2, 1), name="pool"),
        layers.flatten(x[:, 0], data_format="channels_first"),
        layers.dense(x[:, 0, 0], 2),
    ]
    return _described(tf, outputs)


def subclass_with_inner_layers(tf):
    class GatedBlock(tf.layers.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.inner = [tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss) for _ in range(2)]

        def build(self, shape):
            self.gain = self.add_weight("gain", [2], regularizer=tf.nn.l2_loss)
            self.fixed = self.add_weight(
                "fixed", [], initializer=tf.ones_initializer(), trainable=False
            )

        def call(self, x):
            return self.inner[0](x) * self.inner[1](x) * self.gain + self.fixed

    x, block = _batch(tf, 2, 2), GatedBlock()
    with tf.variable_scope("outer"):
        y = block(x)
    twin = GatedBlock(name="outer/gated_block", _reuse=True)
    outputs = [block(y), twin(x), tf.losses.get_regularization_loss()]
    lists = block.inner[1].trainable_weights, block.non_trainable_weights, tf.global_variables()
    return [
        block.scope_name,
        list(map(names, lists)),
        len(block.inner[0].losses),
        run(tf, outputs),
    ]


def activity_regularizer_and_constraint(tf):
    layer = tf.layers.Dense(2, activity_regularizer=tf.nn.l2_loss, kernel_constraint=tf.nn.relu)
    layer(_batch(tf, 4, 3))
    loss = tf.losses.get_regularization_loss()
    step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    with started(tf) as sess:
        before = sess.run(loss)
        sess.run(step)
        shape = layer.compute_output_shape([None, 5, 3]).as_list()
        return [before, sess.run(layer.weights), layer.count_params(), shape]


def _normalized(tf, shape, **options):
    x, training = tf.placeholder(tf.float32, [None, *shape[1:]]), tf.placeholder(tf.bool)
    gamma = tf.constant_initializer(1.5)
    y = tf.layers.batch_normalization(
        x, training=training, momentum=0.6, gamma_initializer=gamma, **options
    )
    slope, updates = tf.gradients(y * x, x)[0], tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    steps = []
    with started(tf) as sess:
        for seed, mode in enumerate([True, False, True]):
            feed = {x: 2 * normal(*shape, seed=seed) + 1, training: mode}
            steps.append(sess.run([y, slope], feed))
            sess.run(updates, feed)
        state = sess.run({v.name: v for v in tf.global_variables()})
    return [y.shape.as_list(), len(updates), state, steps]


def batch_norm_renorm(tf):
    clipping = {"rmax": 1.5, "rmin": 0.9, "dmax": 0.5}
    return _normalized(tf, (4, 2), renorm=True, renorm_clipping=clipping, renorm_momentum=0.7)


def batch_norm_virtual_batches(tf):
    return _normalized(tf, (6, 2), virtual_batch_size=3)


def batch_norm_two_axes_adjusted(tf):
    return _normalized(
        tf,
        (3, 2, 2, 2),
        axis=[1, 3],
        center=False,
        adjustment=lambda _: (tf.constant(2.0), tf.constant(0.5)),
    )


def batch_norm_unfused_images(tf):
    return _normalized(tf, (2, 2, 2, 1), axis=1, fused=False, scale=False)


def batch_norm_volumes(tf):
    return _normalized(tf, (2, 1, 2, 1, 2))


def batch_norm_frozen(tf):
    return _normalized(tf, (3, 2), trainable=False)


def dropout_draws_only_in_training(tf):
    x, training = _batch(tf, 2, 3, 2), tf.placeholder(tf.bool, [])
    y = tf.layers.dropout(x, 0.4, [None, 1, 2], 7, training)
    with started(tf) as sess:
        return [sess.run(y, {training: mode}) for mode in (True, False, True)]
