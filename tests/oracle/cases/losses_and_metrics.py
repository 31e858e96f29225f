"""Losses, metrics and what training adds around a model."""

from helpers import f32, names, normal, started
from model_helpers import class_batches, losses_and_slopes, scored_batches, stream, train, uniform


def layers_train_dense_with_total_loss(tf):
    x = tf.placeholder(tf.float32, [None, 3])
    hidden = tf.layers.dense(x, 4, tf.nn.tanh, kernel_regularizer=lambda w: 0.1 * tf.nn.l2_loss(w))
    tf.losses.mean_squared_error(normal(5, 2, seed=1), tf.layers.dense(hidden, 2))
    loss = tf.losses.get_total_loss()
    return train(tf, loss, tf.train.AdamOptimizer(0.05).minimize(loss), {x: normal(5, 3)})


def layers_losses_reductions_with_zero_weights(tf):
    kinds = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]

    def build(x):
        return [
            tf.losses.mean_squared_error(
                normal(3, 2, seed=1), x, weights, reduction=getattr(tf.losses.Reduction, kind)
            )
            for weights in (f32([2], [0], [0.5]), 0.0)
            for kind in kinds
        ]

    return losses_and_slopes(tf, build, normal(3, 2))


def layers_losses_for_regression(tf):
    labels, weights = normal(4, 3, seed=1), f32([1], [2], [0], [0.5])

    def build(x):
        return [
            tf.losses.huber_loss(labels, x, weights, delta=0.7),
            tf.losses.absolute_difference(labels, x, weights),
            tf.losses.cosine_distance(
                tf.nn.l2_normalize(labels, 1), tf.nn.l2_normalize(x, 1), axis=1, weights=weights
            ),
        ]

    return losses_and_slopes(tf, build, normal(4, 3))


def layers_losses_collections(tf):
    def build(x):
        labels = f32([1, 0], [0, 1], [1, 1])
        with tf.name_scope("first"):
            tf.losses.hinge_loss(labels, x)
        tf.losses.log_loss(labels, tf.sigmoid(x), epsilon=0.01)
        tf.losses.mean_squared_error(labels, x, loss_collection=None)
        tf.losses.add_loss(tf.reduce_mean(x))
        weighted = tf.losses.compute_weighted_loss(x * x, 3.0, loss_collection="other")
        found = tf.losses.get_losses() + tf.losses.get_losses("first")
        return [*found, weighted, tf.losses.get_total_loss()]

    return losses_and_slopes(tf, build, normal(3, 2))


def layers_metrics_weighted_accuracy(tf):
    batches = [(*pair, uniform(8, seed=i)) for i, pair in enumerate(class_batches())]
    return stream(tf, tf.metrics.accuracy, batches)


def layers_metrics_mean_resets_by_scope(tf):
    x = tf.placeholder(tf.float32, [None])
    with tf.variable_scope("epoch"):
        epoch = tf.metrics.mean(x)
    overall, doubled = tf.metrics.mean(x), tf.metrics.mean(2 * x, updates_collections=["extra"])
    reset = tf.variables_initializer(tf.get_collection(tf.GraphKeys.LOCAL_VARIABLES, "epoch"))
    read = [epoch[0], overall[0], doubled[0]]
    with started(tf) as sess:
        steps = [sess.run(read)]
        for batch in (f32(1, 2, 6), f32(10)):
            sess.run(reset)
            sess.run([epoch[1], overall[1], tf.get_collection("extra")], {x: batch})
            steps.append(sess.run(read))
    return [names(tf.local_variables()), names(tf.global_variables()), steps]


def layers_metrics_precision_and_recall(tf):
    batches = [(labels, scores > 0.4) for labels, scores in scored_batches()]
    metrics = [tf.metrics.precision, tf.metrics.recall, tf.metrics.false_negatives]
    return [stream(tf, metric, batches) for metric in metrics]


def layers_metrics_auc(tf):
    def coarse(labels, scores):
        return tf.metrics.auc(
            labels, scores, num_thresholds=11, curve="PR", summation_method="careful_interpolation"
        )

    return [stream(tf, metric, scored_batches()) for metric in (tf.metrics.auc, coarse)]
