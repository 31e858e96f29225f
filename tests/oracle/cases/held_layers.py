"""What a layer lists of the layers that it holds. Recorded from TensorFlow 1.15."""


def _listed(layer):
    weights = layer.trainable_weights, layer.non_trainable_weights, layer.weights
    return [[v.op.name for v in x] for x in weights], len(layer.updates), len(layer.losses)


def _stepped(tf, cell):
    cell(tf.ones([1, 2]), cell.zero_state(1, tf.float32))
    return _listed(cell)


def a_layer_lists_only_what_it_adds_itself(tf):
    class Block(tf.layers.Layer):
        def __init__(self):
            super().__init__()
            self.dense = tf.layers.Dense(2, kernel_regularizer=tf.nn.l2_loss)
            self.others = [tf.layers.BatchNormalization()]

        def build(self, input_shape):
            self.gain = self.add_weight("gain", [], regularizer=tf.nn.l2_loss)
            self.offset = tf.get_variable("offset", [])

        def call(self, inputs):
            return self.others[0](self.dense(inputs), training=True) * self.gain + self.offset

    block = Block()
    block(tf.ones([2, 2]))
    keys = tf.GraphKeys.UPDATE_OPS, tf.GraphKeys.REGULARIZATION_LOSSES
    collected = [len(tf.get_collection(key)) for key in keys]
    listed = [_listed(x) for x in (block, block.dense, block.others[0])]
    block.trainable = block.others[0].trainable = False
    frozen = [_listed(x) for x in (block, block.dense, block.others[0])]
    return listed, frozen, collected, int(block.count_params())


def wrappers_list_nothing(tf):
    cells = tf.nn.rnn_cell
    return [
        _stepped(tf, cells.DropoutWrapper(cells.BasicRNNCell(2))),
        _stepped(tf, cells.ResidualWrapper(cells.BasicRNNCell(2))),
        _stepped(tf, cells.DeviceWrapper(cells.BasicRNNCell(2), "/cpu:0")),
    ]


def a_stack_lists_what_its_cells_list(tf):
    cells = tf.nn.rnn_cell
    repeated, frozen = cells.BasicRNNCell(2), cells.BasicRNNCell(2, trainable=False)
    wrapped = cells.DropoutWrapper(cells.BasicRNNCell(2))
    regularized = cells.BasicRNNCell(2)
    stack = cells.MultiRNNCell([repeated, frozen, wrapped, repeated, regularized])
    listed = _stepped(tf, stack)
    regularized.add_loss(tf.constant(1.0))
    stack.trainable = False
    return listed, _listed(stack)


def a_cell_lists_the_variables_that_its_call_gets(tf):
    class Holder(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __init__(self):
            super().__init__()
            self.early, self.late = tf.layers.Dense(2), tf.layers.Dense(2)
            self.early(tf.ones([1, 2]))

        def build(self, input_shape):
            self.gain = self.add_weight("gain", [])

        def call(self, inputs, state):
            return self.late(self.early(inputs)) * self.gain, state

    return _stepped(tf, Holder())


def the_cells_of_contrib(tf):
    rnn = tf.contrib.rnn
    fused, convolutional = (
        rnn.LSTMBlockFusedCell(2),
        rnn.Conv1DLSTMCell(input_shape=[2, 1], output_channels=1, kernel_shape=[1]),
    )
    fused(tf.ones([1, 1, 2]), dtype=tf.float32)
    convolutional(tf.ones([1, 2, 1]), convolutional.zero_state(1, tf.float32))
    cells = [
        rnn.InputProjectionWrapper(rnn.BasicRNNCell(2), 2),
        rnn.AttentionCellWrapper(rnn.BasicRNNCell(2), 2),
        rnn.LayerNormBasicLSTMCell(2),
        rnn.LSTMBlockCell(2),
        rnn.GRUBlockCellV2(2),
    ]
    listed = [_listed(fused), _listed(convolutional), *(_stepped(tf, cell) for cell in cells)]
    return [sorted(weights[2]) for weights, _, _ in listed]
