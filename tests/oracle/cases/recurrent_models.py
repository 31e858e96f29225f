"""Recurrent cells, and small models that are trained."""

from helpers import i32, names, normal, started
from model_helpers import examine, loaded, train, unroll, values


def layers_rnn_basic_cell(tf):
    return unroll(tf, tf.nn.rnn_cell.BasicRNNCell(3))


def layers_rnn_basic_lstm(tf):
    return unroll(tf, tf.nn.rnn_cell.BasicLSTMCell(3))


def layers_rnn_lstm_peepholes(tf):
    return unroll(tf, tf.nn.rnn_cell.LSTMCell(3, use_peepholes=True))


def layers_rnn_lstm_projection_and_clipping(tf):
    return unroll(tf, tf.nn.rnn_cell.LSTMCell(4, num_proj=2, cell_clip=0.3, proj_clip=0.05))


def layers_rnn_gru(tf):
    return unroll(tf, tf.nn.rnn_cell.GRUCell(3))


def layers_rnn_initial_biases_and_sizes(tf):
    cells = tf.nn.rnn_cell
    result = []
    for cell in [
        cells.BasicRNNCell(2),
        cells.GRUCell(2),
        cells.BasicLSTMCell(2),
        cells.LSTMCell(3, num_proj=2),
    ]:
        cell(tf.zeros([1, 4]), cell.zero_state(1, tf.float32))
        result.append([cell.state_size, cell.output_size])
    biases = [v for v in tf.global_variables() if "bias" in v.name]
    with started(tf) as sess:
        return [result, names(tf.global_variables()), values(sess, biases)]


def layers_rnn_cell_called_by_hand(tf):
    def build(x):
        cell = tf.nn.rnn_cell.BasicLSTMCell(2)
        state, outputs = cell.zero_state(3, tf.float32), []
        with tf.variable_scope("loop"):
            for step in range(3):
                if step:
                    tf.get_variable_scope().reuse_variables()
                output, state = cell(x[:, step], state)
                outputs.append(output)
        return [outputs, state.c, state.h]

    return examine(tf, build, normal(3, 3, 2))


def layers_rnn_residual_and_dropout_wrappers(tf):
    cells = tf.nn.rnn_cell
    keep = tf.placeholder_with_default(1.0, [])
    first = cells.DropoutWrapper(cells.GRUCell(2), input_keep_prob=keep, output_keep_prob=keep)
    return unroll(tf, cells.MultiRNNCell([first, cells.ResidualWrapper(cells.BasicLSTMCell(2))]))


def layers_rnn_custom_cell(tf):
    class LeakyCell(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 3

        def __call__(self, inputs, state, scope=None):
            with tf.variable_scope(scope or "leaky"):
                weights = tf.get_variable("weights", [5, 3])
            state = 0.5 * state + tf.tanh(tf.matmul(tf.concat([inputs, state], 1), weights))
            return 2 * state, state

    return unroll(tf, LeakyCell(), sequence_length=i32(4, 1, 3))


def layers_rnn_sequence_length_with_empty_sequence(tf):
    start = tf.nn.rnn_cell.LSTMStateTuple(
        tf.constant(normal(3, 2, seed=1)), tf.constant(normal(3, 2, seed=2))
    )
    return unroll(tf, tf.nn.rnn_cell.LSTMCell(2), sequence_length=i32(3, 0, 1), initial_state=start)


def layers_rnn_time_major(tf):
    return unroll(tf, tf.nn.rnn_cell.GRUCell(2), time_major=True, sequence_length=i32(3, 1, 2, 3))


def layers_rnn_batch_and_time_vary_between_runs(tf):
    x = tf.placeholder(tf.float32, [None, None, 2])
    lengths = tf.placeholder(tf.int64, [None])
    outputs, state = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(2), x, lengths, dtype=tf.float32)
    with loaded(tf) as sess:
        return [outputs.shape.as_list()] + [
            sess.run([outputs, state], {x: normal(len(sizes), max(sizes), 2), lengths: sizes})
            for sizes in ([5, 2], [1], [2, 3, 3])
        ]


def layers_rnn_state_tuple_fed_back(tf):
    cells = tf.nn.rnn_cell
    stack = cells.MultiRNNCell([cells.BasicLSTMCell(2) for _ in range(2)])
    x = tf.placeholder(tf.float32, [2, 3, 2])
    start = stack.zero_state(2, tf.float32)
    outputs, end = tf.nn.dynamic_rnn(stack, x, initial_state=start)
    steps = []
    with loaded(tf) as sess:
        state = sess.run(start)
        for seed in range(3):
            output, state = sess.run([outputs, end], {x: normal(2, 3, 2, seed=seed), start: state})
            steps.append([output, state[0].c, state[1].h])
    return [type(state).__name__, isinstance(state[0], cells.LSTMStateTuple), steps]


def layers_static_rnn(tf):
    cell = tf.nn.rnn_cell.BasicLSTMCell(2)
    return examine(
        tf,
        lambda x: tf.nn.static_rnn(cell, tf.unstack(x, axis=1), dtype=tf.float32),
        normal(2, 3, 3),
    )


def layers_static_bidirectional_rnn(tf):
    def build(x):
        forward, backward = (tf.nn.rnn_cell.BasicLSTMCell(2) for _ in range(2))
        steps = tf.unstack(x, axis=1)
        return tf.nn.static_bidirectional_rnn(forward, backward, steps, dtype=tf.float32)

    return examine(tf, build, normal(2, 3, 2))


def layers_bidirectional_rnn_sequence_length(tf):
    def build(x):
        forward, backward = tf.nn.rnn_cell.LSTMCell(2), tf.nn.rnn_cell.GRUCell(3)
        return tf.nn.bidirectional_dynamic_rnn(forward, backward, x, i32(4, 2, 1), dtype=tf.float32)

    return examine(tf, build, normal(3, 4, 2))


def layers_train_language_model(tf):
    cells = tf.nn.rnn_cell
    tokens = tf.placeholder(tf.int32, [None, None])
    embedded = tf.nn.embedding_lookup(tf.get_variable("embedding", [5, 3]), tokens[:, :-1])
    stack = cells.MultiRNNCell([cells.BasicLSTMCell(2) for _ in range(2)])
    outputs, _ = tf.nn.dynamic_rnn(stack, embedded, dtype=tf.float32)
    loss = tf.losses.sparse_softmax_cross_entropy(tokens[:, 1:], tf.layers.dense(outputs, 5))
    variables = tf.trainable_variables()
    clipped, _ = tf.clip_by_global_norm(tf.gradients(loss, variables), 0.1)
    step = tf.train.GradientDescentOptimizer(2.0).apply_gradients(
        zip(clipped, variables, strict=True)
    )
    return train(tf, loss, step, {tokens: i32([0, 1, 2, 1, 4], [3, 3, 0, 2, 1])})
