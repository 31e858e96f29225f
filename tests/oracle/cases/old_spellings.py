"""Names that TensorFlow still has, and that graphflow keeps with the older ones."""

import collections

import numpy as np

from helpers import f32, ramp, run

_Pair = collections.namedtuple("Pair", "c h")


def dtype_given_as_trainable(tf):
    v = tf.Variable([1, 2], tf.float32)
    return [v.dtype.base_dtype.name, len(tf.trainable_variables()), run(tf, v)]


def old_initializers(tf):
    first, second = tf.Variable(1.0), tf.Variable(2.0)
    with tf.Session() as sess:
        sess.run(tf.initialize_variables([first]))
        ready = sess.run([tf.is_variable_initialized(v) for v in tf.all_variables()])
        sess.run(tf.initialize_all_variables())
        return [ready, sess.run(second)]


def old_scopes(tf):
    x = tf.constant(1.0)
    with tf.op_scope([x], None, "outer") as scope, tf.variable_op_scope([x], None, "inner"):
        return [scope, tf.get_variable("v", []).name, tf.identity(x).name]


def old_reduction_arguments(tf):
    return run(tf, tf.reduce_sum(ramp(2, 3), reduction_indices=[1], keep_dims=True))


def sizes_that_are_floats(tf):
    return run(tf, [tf.zeros([5 / 2]), tf.ones([2, 3.0])])


def roll_has_a_dense_gradient(tf):
    x = tf.constant(ramp(3, 2))
    return run(tf, tf.gradients(tf.roll(x, 1, 0), x, ramp(3, 2)))


def shape_of_sparse(tf):
    x = tf.identity(tf.SparseTensor([[0, 1]], f32(2), [3, 4]))
    return run(tf, [tf.shape(x), tf.size(x), tf.rank(x), tf.size(x, out_type=tf.int64), x.values])


def compat_text(tf):
    compat = tf.compat
    kinds = compat.integral_types, compat.real_types, compat.bytes_or_text_types
    return [
        compat.as_bytes("é"),
        compat.as_text("é".encode()),
        compat.as_str(b"a"),
        [compat.as_str_any(x) for x in (b"a", 1.5)],
        [isinstance(x, kind) for kind in kinds for x in (np.int8(1), np.float32(1), b"")],
    ]


def error_compat_number_as_bytes(tf):
    tf.compat.as_bytes(3)


def codes_of_errors(tf):
    names = "OK NOT_FOUND FAILED_PRECONDITION OUT_OF_RANGE UNAVAILABLE UNAUTHENTICATED"
    return [int(getattr(tf.errors, name)) for name in names.split()]


def error_nests_of_unequal_length(tf):
    tf.nest.assert_same_structure([1, [2, 3]], [1, [2]])


def error_nests_of_unequal_type(tf):
    tf.nest.assert_same_structure(_Pair(1, 2), [1, 2])


def error_nests_with_other_keys(tf):
    tf.nest.assert_same_structure({"a": 1}, {"b": 1})


def jacobians(tf):
    x = tf.placeholder(tf.float64, [2, 2])
    y = tf.reduce_sum(x * x * [1, 2], 1)
    with tf.Session():
        return list(tf.test.compute_gradient(x, [2, 2], y, [2], ramp(2, 2, dtype=np.float64)))
