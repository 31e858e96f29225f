"""tf.metrics, tf.losses and the confusion matrix."""

import numpy as np

from helpers import both_ways, f32, i32, i64, names, normal, run, started


def _stream(tf, metrics):
    """The variables' names, and for two updates what each gives and what the value then is."""
    values, updates = zip(*metrics, strict=True)
    with started(tf) as sess:
        steps = [[sess.run(updates), sess.run(values)] for _ in range(2)]
    return [names(tf.local_variables()), steps]


def means(tf):
    m, truth, guess, w = tf.metrics, normal(3, 2), normal(3, 2, seed=1), f32([2], [0], [0.5])
    errors = m.mean_absolute_error, m.mean_squared_error, m.root_mean_squared_error
    others = [
        m.mean_tensor(truth, w),
        m.mean(truth[:, 0], w),
        m.mean_relative_error(truth, guess, f32([1, 0], [2, 3], [4, 5])),
        m.mean_cosine_distance(truth, guess, 1, w),
        m.percentage_below(truth, 0.5),
        m.accuracy(i64([1], [2], [0]), tf.placeholder_with_default(i32(1, 0, 0), None)),
    ]
    return _stream(tf, others + [error(truth, guess, w) for error in errors])


def classes(tf):
    truth, guess, w = map(tf.constant, ([[0, 1], [1, 3]], [[0, 1], [0, 1]], [[1, 2], [3, 0.5]]))
    return [
        _stream(
            tf,
            [
                f(truth, guess, 4, w)
                for f in (tf.metrics.mean_iou, tf.metrics.mean_per_class_accuracy)
            ],
        ),
        run(
            tf,
            [
                tf.confusion_matrix([1, 2, 1], [2, 0, 2]),
                tf.confusion_matrix([1], [0], 3, tf.float32, weights=[0.5]),
            ],
        ),
    ]


def thresholds(tf):
    m, random = tf.metrics, np.random.RandomState(0)
    scores, w = random.rand(2, 12).astype(np.float32)
    truth = scores + random.rand(12) > 1
    kinds = "true_positives", "true_negatives", "false_positives", "precision", "recall"
    metrics = [getattr(m, kind)(truth, scores > 0.5, w) for kind in kinds]
    metrics += [getattr(m, f"{kind}_at_thresholds")(truth, scores, [0.3, 0.7], w) for kind in kinds]
    metrics += [
        m.auc(truth, scores, w, curve="PR", summation_method="minoring", thresholds=[0.6, 0.4]),
        m.sensitivity_at_specificity(truth, scores, 0.9, num_thresholds=20),
        m.specificity_at_sensitivity(truth, scores, 0.8, num_thresholds=20),
    ]
    return _stream(tf, metrics)


def error_auc_of_logits(tf):
    return run(tf, tf.metrics.auc([True, False], tf.placeholder_with_default(f32(2, 0), [2]))[1])


def top_k(tf):
    m, scores, several = tf.metrics, normal(3, 5), tf.constant(i64([3, 3], [0, 2], [1, 7]))
    ragged = tf.SparseTensor(i64([0, 0], [0, 1], [1, 0], [2, 0]), i64(3, 1, 0, 1), [3, 2])
    metrics = [
        m.recall_at_k(tf.constant(i64(3, 1, 1)), scores, 2),
        m.recall_at_k(several, scores, 2, weights=f32(1, 2, 3)),
        m.recall_at_k(ragged, scores, 3, class_id=1),
        m.precision_at_k(ragged, scores, 2),
        m.precision_at_top_k(several, several % 4),
    ]
    averages = [
        m.average_precision_at_k(several - [[0, 2], [0, 0], [0, 0]], scores, 3, f32(1, 2, 3)),
        m.average_precision_at_k(ragged, scores, 2),
    ]
    return [_stream(tf, metrics + averages)[1], names(tf.local_variables())[: 2 * len(metrics)]]


def pairwise_and_sparse_losses(tf):
    def build(x):
        pairwise = tf.losses.mean_pairwise_squared_error(
            normal(3, 4, seed=1), x, f32([1], [0], [2])
        )
        column = tf.placeholder_with_default(i32([0], [3], [1]), None)
        return pairwise + tf.losses.sparse_softmax_cross_entropy(column, x, f32([1], [0], [2]))

    return both_ways(tf, build, normal(3, 4))


def error_loss_weights_of_another_rank(tf):
    return tf.losses.mean_squared_error(normal(3, 3), normal(3, 3), f32(1, 2, 3))
