"""What is refused while a graph is built, and while it runs."""

import numpy as np

from helpers import NAN, apply, f32, i32, i64, normal, ramp, repeat, run, started, temporary, text


def error_add_float32_and_float64(tf):
    tf.add(tf.constant(1.0), tf.constant(1.0, tf.float64))


def error_multiply_float_by_int_tensor(tf):
    return tf.constant(1.0) * tf.constant(1)


def error_int_tensor_times_python_float(tf):
    return tf.constant([1, 2]) * 0.5


def error_compare_int32_with_int64(tf):
    tf.equal(tf.argmax(tf.ones([2, 2]), 1), tf.constant([0, 1]))


def error_constant_with_too_many_values(tf):
    tf.constant([1, 2, 3], shape=[2])


def error_ragged_constant(tf):
    tf.constant([[1, 2], [3]])


def error_none_as_tensor(tf):
    tf.convert_to_tensor(None)


def error_sum_of_bool(tf):
    tf.reduce_sum(tf.constant([True, False]))


def error_matmul_of_vectors(tf):
    tf.matmul(tf.ones([3]), tf.ones([3]))


def error_static_reshape_mismatch(tf):
    tf.reshape(tf.ones([2, 3]), [4, -1])


def error_squeeze_of_wide_axis(tf):
    tf.squeeze(tf.ones([2, 1]), [0])


def error_unstack_unknown_size(tf):
    tf.unstack(tf.placeholder(tf.float32, [None, 2]))


def error_where_does_not_broadcast(tf):
    tf.where(tf.constant([True, False]), tf.ones([2]), 0.0)


def error_incompatible_set_shape(tf):
    tf.placeholder(tf.float32, [None, 2]).set_shape([3, 3])


def error_tensor_as_python_bool(tf):
    bool(tf.placeholder(tf.float32, []) > 0)


def error_invalid_op_name(tf):
    tf.constant(1, name="has space")


def error_tensors_from_two_graphs(tf):
    with tf.Graph().as_default():
        foreign = tf.constant(1)
    tf.add(tf.constant(1), foreign)


def error_finalized_graph(tf):
    tf.get_default_graph().finalize()
    tf.constant(1)


def error_unknown_tensor_name(tf):
    tf.get_default_graph().get_tensor_by_name("missing:0")


def error_reuse_of_missing_variable(tf):
    with tf.variable_scope("s", reuse=True):
        tf.get_variable("w", [1])


def error_reuse_with_other_shape(tf):
    with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
        tf.get_variable("w", [1])
        tf.get_variable("w", [2])


def error_variable_of_unknown_shape(tf):
    tf.get_variable("w", [None, 2])


def error_minimize_without_gradients(tf):
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.round(tf.Variable(1.0)))


def error_minimize_without_variables(tf):
    tf.train.GradientDescentOptimizer(0.1).minimize(tf.constant(1.0))


def error_saver_without_variables(tf):
    tf.train.Saver()


def error_cross_entropy_positional_arguments(tf):
    tf.nn.sparse_softmax_cross_entropy_with_logits(tf.ones([2, 3]), tf.constant([0, 1]))


def error_conv_kernel_larger_than_valid_input(tf):
    tf.nn.conv2d(tf.ones([1, 2, 2, 1]), tf.ones([4, 4, 1, 1]), [1, 1, 1, 1], "VALID")


def error_conv_channel_mismatch(tf):
    tf.nn.conv2d(tf.ones([1, 4, 4, 3]), tf.ones([2, 2, 2, 2]), [1, 1, 1, 1], "SAME")


def error_cond_branch_dtypes_differ(tf):
    tf.cond(tf.placeholder(tf.bool, []), lambda: tf.constant(1), lambda: tf.constant(1.0))


def error_while_shape_changes(tf):
    tf.while_loop(lambda x: tf.size(x) < 8, lambda x: tf.concat([x, x], 0), [tf.ones([1])])


def error_unfed_placeholder(tf):
    run(tf, tf.placeholder(tf.float32) + 1)


def error_feed_of_a_tensor(tf):
    x = tf.placeholder(tf.float32)
    run(tf, x + 1, {x: tf.constant(1.0)})


def error_feed_of_text_for_float(tf):
    x = tf.placeholder(tf.float32)
    run(tf, x + 1, {x: "abc"})


def error_fetch_none(tf):
    run(tf, [tf.constant(1), None])


def error_fetch_a_number(tf):
    run(tf, np.float32(1))


def error_fetch_from_another_graph(tf):
    with tf.Graph().as_default():
        foreign = tf.constant(1)
    run(tf, foreign)


def error_closed_session(tf):
    x = tf.constant(1)
    sess = tf.Session()
    sess.close()
    sess.run(x)


def error_eval_without_session(tf):
    tf.constant(1).eval()


def error_uninitialized_optimizer_slots(tf):
    w = tf.Variable(1.0)
    with started(tf) as sess:
        sess.run(tf.train.AdamOptimizer().minimize(tf.square(w)))


def error_gather_index_too_large(tf):
    apply(tf, tf.gather, ramp(3), i32(0, 3))


def error_gather_negative_index(tf):
    apply(tf, tf.gather, ramp(3), i32(-1))


def error_embedding_id_out_of_range(tf):
    apply(tf, lambda ids: tf.nn.embedding_lookup(tf.Variable(ramp(3, 2)), ids), i64(3))


def error_fed_index_out_of_range(tf):
    apply(tf, lambda x, i: x[i], ramp(3), np.int32(3))


def error_slice_size_too_large(tf):
    apply(tf, lambda x: tf.slice(x, [1], [3]), ramp(3), static=False)


def error_negative_label(tf):
    def build(y, z):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z)

    apply(tf, build, i32(0, -100), normal(2, 3))


def error_integer_division_by_zero(tf):
    apply(tf, tf.floordiv, i32(1, 2), i32(1, 0))


def error_integer_negative_power(tf):
    apply(tf, tf.pow, i32(2), i32(-1))


def error_dynamic_reshape_mismatch(tf):
    apply(tf, lambda x: tf.reshape(x, [4]), ramp(2, 3), static=False)


def error_add_n_does_not_broadcast(tf):
    apply(tf, lambda a, b: tf.add_n([a, b]), ramp(1), ramp(3), static=False)


def error_assign_add_does_not_broadcast(tf):
    apply(tf, lambda x: tf.Variable(ramp(3)).assign_add(x), ramp(1), static=False)


def error_argmax_of_empty_axis(tf):
    apply(tf, tf.argmax, ramp(0), static=False)


def error_top_k_larger_than_input(tf):
    apply(tf, lambda x: tf.nn.top_k(x, 4), ramp(3), static=False)


def error_range_in_wrong_direction(tf):
    apply(tf, tf.range, np.int32(5), np.int32(2))


def error_singular_matrix_inverse(tf):
    apply(tf, tf.matrix_inverse, f32([1, 2], [2, 4]))


def error_failed_assertion(tf):
    apply(tf, lambda x: tf.Assert(x > 0, [x]), np.float32(-1))


def error_check_numerics(tf):
    apply(tf, lambda x: tf.check_numerics(x, "x"), f32(1, NAN))


def error_tensor_array_write_past_end(tf):
    apply(tf, lambda i: tf.TensorArray(tf.float32, 1).write(i, 1.0).stack(), np.int32(1))


def error_decode_csv_required_field_missing(tf):
    apply(tf, lambda r: tf.decode_csv(r, [[0], tf.constant([], tf.int32)]), text("1,"))


def error_string_to_number_python_syntax(tf):
    apply(tf, tf.string_to_number, text("1_000"))


def error_dequeue_from_closed_empty_queue(tf):
    queue = tf.FIFOQueue(1, tf.int32)
    with started(tf) as sess:
        sess.run(queue.close())
        sess.run(queue.dequeue())


def error_enqueue_to_closed_queue(tf):
    queue = tf.FIFOQueue(1, tf.int32)
    with started(tf) as sess:
        sess.run(queue.close())
        sess.run(queue.enqueue(1))


def error_iterator_exhausted(tf):
    repeat(tf, tf.data.make_one_shot_iterator(tf.data.Dataset.range(1)).get_next(), 2)


def error_iterator_not_initialized(tf):
    run(tf, tf.data.make_initializable_iterator(tf.data.Dataset.range(1)).get_next())


def error_read_missing_file(tf):
    with temporary("absent") as path:
        run(tf, tf.read_file(path))
