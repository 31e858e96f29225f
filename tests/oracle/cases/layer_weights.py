"""Which variables a layer trains, and which rows of them. Recorded from TensorFlow 1.15."""

import numpy as np


def _run(tf, fetches, feed=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches, feed)


def _names(variables):
    return sorted(variable.op.name for variable in variables)


def frozen_by_a_custom_getter(tf):
    def frozen(getter, name, **options):
        return getter(name, **dict(options, trainable=name.endswith("bias")))

    with tf.variable_scope("frozen", custom_getter=frozen):
        cell, dense = tf.nn.rnn_cell.BasicRNNCell(2), tf.layers.Dense(1)
        dense(cell(tf.zeros([1, 2]), tf.zeros([1, 2]))[0])
    return [[_names(x.trainable_weights), _names(x.non_trainable_weights)] for x in (cell, dense)]


def variables_made_in_a_cells_call(tf):
    cell = tf.contrib.rnn.OutputProjectionWrapper(tf.nn.rnn_cell.GRUCell(2), 3)
    tf.nn.dynamic_rnn(cell, tf.ones([1, 2, 2]), dtype=tf.float32)
    return _names(cell.trainable_weights)


def an_arg_scope_reaches_the_variables_of_norms(tf):
    slim = tf.contrib.slim
    with slim.arg_scope([slim.model_variable], regularizer=tf.nn.l2_loss):
        slim.instance_norm(slim.layer_norm(tf.ones([1, 2, 2, 2])))
    return len(tf.losses.get_regularization_losses())


def slices_in_a_loop_have_dense_gradients(tf):
    v, count = tf.Variable(np.ones([3, 1], np.float32)), tf.placeholder(tf.int32, [])
    joined = tf.concat([v, v], 0)
    rows = (
        lambda i: tf.slice(v, [i, 0], [1, -1])[0],
        lambda i: tf.slice(joined, [i, 0], [1, 1])[0],
        lambda i: joined[i],
        lambda i: tf.cast(v, tf.float32)[i],
    )
    totals = [
        tf.while_loop(lambda i, _: i < count, lambda i, s, f=f: (i + 1, s + f(i)), [0, v[0]])[1]
        for f in rows
    ]
    return _run(tf, [tf.gradients(total, v)[0] for total in totals], {count: 2})


def half_embeddings_are_summed_in_float32(tf):
    ids = tf.SparseTensor([[0, i] for i in range(2050)], np.zeros(2050, np.int64), [1, 2050])
    table = tf.ones([1, 1], tf.float16)
    return _run(
        tf,
        [
            tf.nn.embedding_lookup_sparse(table, ids, None, combiner="sum"),
            tf.nn.safe_embedding_lookup_sparse([table], ids, combiner="sum"),
        ],
    )


def steps_after_the_longest_sequence_do_not_train(tf):
    steps = tf.unstack(np.float32([[[1], [1]], [[1], [1]], [[np.nan], [np.nan]]]))
    with tf.variable_scope("ones", initializer=tf.ones_initializer()):
        cell = tf.nn.rnn_cell.BasicRNNCell(1)
        outputs, _ = tf.nn.static_rnn(cell, steps, dtype=tf.float32, sequence_length=[2, 1])
    return _run(tf, tf.gradients(outputs, cell.weights[0]))


def the_block_cells_clip_passes_gradients(tf):
    c = tf.constant([[5.0]])
    with tf.variable_scope("ones", initializer=tf.ones_initializer()):
        _, state = tf.contrib.rnn.LSTMBlockCell(1, cell_clip=1.0)(c / 5, (c, c / 5))
    return _run(tf, [state.c, tf.gradients(state.c, c)])


def a_subclass_updates_resource_variables(tf):
    class Halving(tf.train.Optimizer):
        def _resource_apply_dense(self, grad, handle):
            return handle.assign_sub(grad / 2)

        def _resource_apply_sparse(self, grad, handle, indices):
            return tf.scatter_sub(handle, indices, grad * grad)

    v, w = (tf.Variable([1.0, 2.0], use_resource=True) for _ in range(2))
    step = Halving(False, "Halving").minimize(v * 3 + tf.gather(w, [1, 1]))
    with tf.control_dependencies([step]):
        after = [v.read_value(), w.read_value()]
    return _run(tf, after)


def counts_with_an_axis_for_the_classes(tf):
    counts = tf.distributions.DirichletMultinomial([[2.0], [3.0]], [[1.0, 2.0, 3.0]] * 2)
    return _run(tf, [counts.mean(), counts.covariance()])


def error_a_scale_known_to_be_negative(tf):
    tf.distributions.Normal(0.0, -1.0, validate_args=True)


def error_no_case_is_true(tf):
    _run(tf, tf.case([(tf.constant(False), lambda: tf.constant(1))] * 2))


def error_an_axis_twice(tf):
    tf.layers.batch_normalization(tf.ones([2, 2, 2]), [1, -2])
