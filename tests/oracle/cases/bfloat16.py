"""bfloat16 as a dtype. Results are cast to float32, which holds each of its values exactly."""

import numpy as np

from helpers import INF, NAN, f32, normal, run, started, temporary


def _wide(tf, *tensors):
    return [tf.cast(x, tf.float32) for x in tensors]


def _narrow(tf, values):
    return tf.cast(tf.constant(np.round(np.asarray(values, np.float32) * 8) / 8), tf.bfloat16)


def dtype(tf):
    kind = tf.bfloat16
    return [kind.name, kind.size, kind.is_floating, kind.as_datatype_enum, float(kind.max)]


def casts(tf):
    x = tf.cast(f32(1.5, -3e38, 257, 259, 1e-3, INF, NAN), tf.bfloat16)
    return run(tf, [*_wide(tf, x), tf.cast(x[2:5], tf.int32), tf.cast(x, tf.float64)])


def each_result_is_rounded(tf):
    x, y = _narrow(tf, [256, 3.125, -7.5]), _narrow(tf, [1, 9.875, 0.375])
    return run(tf, _wide(tf, x + y, x * y, x / y, x + y - x, tf.maximum(x, y), tf.square(y)))


def moving_values(tf):
    x = _narrow(tf, normal(2, 3))
    moved = tf.concat([x, x], 0), tf.transpose(x), tf.gather(x, [1]), tf.tile(x, [1, 2]), x[:, ::-1]
    return run(tf, _wide(tf, *moved, tf.zeros_like(x), tf.where(x > 0, x, -x)))


def gradient(tf):
    x = _narrow(tf, [1.5, -2, 0.25])
    (slope,) = tf.gradients(tf.cast(x * x, tf.float32) * f32(1, 2, 4), x)
    return [slope.dtype.name, run(tf, _wide(tf, slope))]


def variable_in_a_checkpoint(tf):
    w = tf.Variable(_narrow(tf, [1.5, 256]), name="w", use_resource=True)
    step, saver = w.assign_add(_narrow(tf, [1, 1])), tf.train.Saver()
    with started(tf) as sess, temporary("model") as path:
        sess.run(step)
        saver.save(sess, path)
        sess.run(step)
        saver.restore(sess, path)
        stored = tf.train.load_checkpoint(path).get_variable_to_dtype_map()
        return [stored["w"].name, sess.run(_wide(tf, w))]


def error_mixed_with_float32(tf):
    return _narrow(tf, [1]) + tf.ones([1])
