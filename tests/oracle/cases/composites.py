"""Ops that are one op in TensorFlow: their nodes, their results and their gradients."""

from composite_calls import CALLS, FLAT, built, slopes


def _plain(value):
    return getattr(value, "name", value)


def _described(tf, name):
    (y, *others), feeds = built(tf, name)
    op = y.op
    checksums = [
        tf.reduce_sum(g * tf.cos(g * 3)) for g in slopes(tf, y, [] if name in FLAT else feeds)
    ]
    with tf.Session() as sess:
        return {
            "node": [op.type, op.name, len(op.outputs), [x.shape.as_list() for x in op.inputs]],
            "attrs": {key: _plain(op.get_attr(key)) for key in op.node_def.attr},
            "shape": y.shape.as_list()[1:],
            "values": sess.run([tf.reshape(y, [-1])[:24], others, checksums], feeds),
        }


def _of(tf, *prefixes):
    return {name: _described(tf, name) for name in CALLS if name.startswith(prefixes)}


def networks(tf):
    return _of(tf, "Add", "LRN", "Fused", "Depthwise", "Dilation", "MaxPool")


def images(tf):
    return _of(tf, "Resize", "Crop", "DepthTo", "Space", "BatchTo", "Extract")


def matrices(tf):
    return _of(tf, "Diag", "Matrix", "Cross")


def sequences(tf):
    return _of(tf, "Roll", "Reverse", "Dynamic", "Unique", "List", "Segment")


def second_gradient_of_a_batch_norm(tf):
    results = []
    for name in ("FusedBatchNormV3", "FusedBatchNormV3/inference"):
        (y, *_), feeds = built(tf, name)
        second = [slopes(tf, g, feeds) for g in slopes(tf, y, feeds)]
        with tf.Session() as sess:
            results.append(sess.run(second, feeds))
    return results


def dilation_gives_a_tie_to_the_first_cell(tf):
    results = []
    for shape in ([2, 3, 2], None):
        x, kernel = tf.ones([1, 5, 6, 2]), tf.placeholder_with_default(tf.zeros([2, 3, 2]), shape)
        y = tf.nn.dilation2d(x, kernel, [1, 2, 1, 1], [1, 1, 2, 1], "SAME")
        results.append(tf.gradients(y, [x, kernel]))
    with tf.Session() as sess:
        return sess.run(results)


def dilation_of_integers_never_takes_the_padding(tf):
    x = tf.reshape(tf.constant([1, 9, 3, 4, 0, 2], tf.uint8), [1, 2, 3, 1])
    kernel = tf.reshape(tf.constant([0, 1, 2, 50], tf.uint8), [2, 2, 1])
    with tf.Session() as sess:
        return sess.run(tf.nn.dilation2d(x, kernel, [1] * 4, [1] * 4, "SAME"))
