"""Recurrent cells and the functions that run them, with seeded variables."""

import numpy as np

from helpers import i32, names, normal, run, started


def _examine(tf, build, x=None):
    """The variables' names, the results of `build`, and their gradients."""
    tf.set_random_seed(3)
    x = normal(3, 4, 2) if x is None else x
    fed = tf.placeholder(x.dtype, [None, *x.shape[1:]])
    results = tf.nest.flatten(build(fed))
    loss = tf.add_n([tf.reduce_sum(tf.sin(y + 1)) for y in results])
    variables = tf.trainable_variables()
    shapes = [y.shape.as_list() for y in results]
    return (
        names(variables),
        shapes,
        run(tf, [results, tf.gradients(loss, [fed, *variables])], {fed: x}),
    )


def _looped(tf, make_cell, **options):
    return _examine(tf, lambda x: tf.nn.dynamic_rnn(make_cell(), x, dtype=tf.float32, **options))


def stack_with_lengths(tf):
    cells = tf.nn.rnn_cell

    def stack():
        lstm = cells.LSTMCell(3, True, 0.3, num_proj=2, proj_clip=0.1, forget_bias=0.5)
        gru = cells.ResidualWrapper(cells.GRUCell(2, tf.nn.relu))
        return cells.MultiRNNCell([lstm, gru, gru, cells.BasicRNNCell(2, name="top")])

    return _looped(tf, stack, sequence_length=i32(3, 0, 2))


def states_side_by_side(tf):
    cells = tf.nn.rnn_cell
    layers = [cells.BasicLSTMCell(2, state_is_tuple=False), cells.GRUCell(3)]
    stack = cells.MultiRNNCell(layers, state_is_tuple=False)
    return _examine(
        tf,
        lambda x: tf.nn.dynamic_rnn(stack, x, dtype=tf.float64, time_major=True, scope="own"),
        normal(3, 2, 2).astype(np.float64),
    )


def dropout_at_each_step(tf):
    cells = tf.nn.rnn_cell
    cell = cells.DropoutWrapper(cells.LSTMCell(2), 0.8, 0.7, 0.6)
    return _looped(tf, lambda: cell, parallel_iterations=1)


def variational_dropout(tf):
    cells = tf.nn.rnn_cell
    return _looped(
        tf, lambda: cells.DropoutWrapper(cells.LSTMCell(4), 0.8, 0.7, 0.6, True, 2, tf.float32, 5)
    )


def dropout_of_chosen_states(tf):
    cells = tf.nn.rnn_cell
    tf.set_random_seed(1)
    stack = cells.MultiRNNCell([cells.LSTMCell(4), cells.GRUCell(4)])
    cell = cells.DropoutWrapper(
        stack, state_keep_prob=0.5, seed=2, dropout_state_filter_visitor=lambda state: True
    )
    return run(tf, cell(tf.constant(normal(2, 3)), cell.zero_state(2, tf.float32)))


def unrolled_both_ways_with_lengths(tf):
    cells = tf.nn.rnn_cell
    return _examine(
        tf,
        lambda x: tf.nn.static_bidirectional_rnn(
            cells.GRUCell(2),
            cells.BasicRNNCell(1),
            tf.unstack(x, axis=1),
            dtype=tf.float32,
            sequence_length=tf.placeholder_with_default(i32(4, 1, 2), [None]),
        )[1:],
    )


def looped_both_ways(tf):
    cell = tf.nn.rnn_cell.BasicRNNCell(2)
    return _examine(tf, lambda x: tf.nn.bidirectional_dynamic_rnn(cell, cell, x, dtype=tf.float32))


def nested_inputs_and_outputs(tf):
    class Pair(tf.nn.rnn_cell.RNNCell):
        state_size = tf.TensorShape([2, 1])
        output_size = (2, tf.TensorShape([]))

        def call(self, inputs, state):
            gain = tf.get_variable("gain", [2])
            total = tf.tanh(state[:, :, 0] + gain * inputs["a"] * inputs["b"])
            return (total, tf.reduce_sum(total, 1)), total[:, :, None]

    return _examine(
        tf, lambda x: tf.nn.dynamic_rnn(Pair(), {"a": x, "b": x + 1}, [2, 4, 1], dtype=tf.float32)
    )


def raw_loop(tf):
    cell = tf.nn.rnn_cell.GRUCell(2)

    def build(x):
        def loop_fn(time, output, state, total):
            finished = time >= i32(3, 1, 2)
            if output is None:
                return finished, x[:, 0], cell.zero_state(tf.shape(x)[0], tf.float32), None, 0.0
            return finished, x[:, time] + output, state, output, total + tf.reduce_sum(output)

        emitted, state, total = tf.nn.raw_rnn(cell, loop_fn)
        return [tf.reshape(y, [-1]) * tf.reduce_mean(x) for y in (emitted.stack(), state, total)]

    return _examine(tf, build)[::2]


def variables_are_shared_under_reuse(tf):
    cells = tf.nn.rnn_cell
    x = tf.constant(normal(2, 3, 2))
    outputs = []
    for reuse in (None, True):
        with tf.variable_scope("model", reuse=reuse, initializer=tf.constant_initializer(0.2)):
            stack = cells.MultiRNNCell([cells.BasicLSTMCell(2), cells.GRUCell(2)])
            outputs.append(tf.nn.dynamic_rnn(stack, x, dtype=tf.float32)[0])
    with started(tf) as sess:
        return names(tf.global_variables()), names(stack.weights), sess.run(outputs)
