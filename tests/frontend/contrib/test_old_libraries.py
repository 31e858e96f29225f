"""The parts that old libraries use, where TensorFlow on a CPU cannot be the oracle."""

import numpy as np
import pytest

import graphflow as tf

X = np.random.RandomState(0).randn(4, 2, 3).astype(np.float32)  # time, batch, depth
LENGTHS = [4, 2]


def plain_cells(cell, direction):
    """The way that TensorFlow's own guide reads the checkpoint of a cuDNN layer."""
    x, cells = tf.constant(X), [[cell(5) for _ in range(2)] for _ in range(2)]
    options = {"dtype": tf.float32, "sequence_length": LENGTHS, "time_major": True}
    if direction == "unidirectional":
        return tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells[0]), x, **options)[0]
    return tf.contrib.rnn.stack_bidirectional_dynamic_rnn(*cells, x, **options)[0]


@pytest.mark.parametrize(
    ("kind", "cell", "direction"),
    [
        ("CudnnLSTM", tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell, "bidirectional"),
        ("CudnnGRU", tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell, "unidirectional"),
        ("CudnnRNNTanh", tf.nn.rnn_cell.BasicRNNCell, "unidirectional"),
    ],
)
def test_a_cudnn_layer_and_plain_cells_share_checkpoints(kind, cell, direction, tmp_path):
    layer = getattr(tf.contrib.cudnn_rnn, kind)(
        2, 5, direction=direction, bias_initializer=tf.random_normal_initializer(seed=1), name="net"
    )
    y, state = layer(tf.constant(X), sequence_lengths=LENGTHS)
    assert [x.shape.as_list() for x in state] == list(layer.state_shape(2))
    assert [x.name for x in tf.global_variables()] == ["net/opaque_kernel:0"]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        expected, path = sess.run(y), tf.train.Saver().save(sess, str(tmp_path / "model"))
        layer.kernel.load(np.zeros(layer.kernel.shape))
        tf.train.Saver(tf.get_collection(tf.GraphKeys.SAVEABLE_OBJECTS)).restore(sess, path)
        np.testing.assert_allclose(sess.run(y), expected, atol=1e-6)
    with tf.Graph().as_default(), tf.Session() as sess:
        with tf.variable_scope("net"):
            y = plain_cells(cell, direction)
        tf.train.Saver().restore(sess, path)
        np.testing.assert_allclose(sess.run(y), expected, atol=1e-6)


_GRU_PARTS = "gates", "candidate/input_projection", "candidate/hidden_projection"


@pytest.mark.parametrize(
    ("kind", "direction", "scopes"),
    [
        (
            "CudnnLSTM",
            "bidirectional",
            [
                f"cudnn_lstm/stack_bidirectional_rnn/cell_{{}}/bidirectional_rnn/{side}"
                "/cudnn_compatible_lstm_cell"
                for side in ("fw", "bw")
            ],
        ),
        (
            "CudnnGRU",
            "unidirectional",
            [
                f"cudnn_gru/rnn/multi_rnn_cell/cell_{{}}/cudnn_compatible_gru_cell/{part}"
                for part in _GRU_PARTS
            ],
        ),
        (
            "CudnnRNNRelu",
            "unidirectional",
            ["cudnn_rnn_relu/rnn/multi_rnn_cell/cell_{}/basic_rnn_cell"],
        ),
    ],
)
def test_a_cudnn_layer_is_saved_under_tensorflows_names(kind, direction, scopes, tmp_path):
    """The names are those of TensorFlow's `layer.saveable.specs`, which it builds without a GPU."""
    with tf.variable_scope("outer"):
        getattr(tf.contrib.cudnn_rnn, kind)(2, 5, direction=direction)(tf.constant(X))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        path = tf.train.Saver().save(sess, str(tmp_path / "model"), write_meta_graph=False)
    cells = [f"outer/{scope.format(layer)}" for scope in scopes for layer in (0, 1)]
    expected = {f"{cell}/{name}" for cell in cells for name in ("kernel", "bias")}
    expected.add(f"outer/{scopes[0].partition('/')[0]}/opaque_kernel")
    assert {name for name, _ in tf.train.list_variables(path)} == expected


def test_a_dense_table_is_saved_in_tensorflows_buckets(tmp_path):
    """The expected buckets are TensorFlow's `export()` of a table that has eight."""
    table = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, 0, "", "$", name="table")
    with tf.Session() as sess:
        sess.run(table.insert(["a", "twelve bytes", "eight by"], [1, 2, 3]))
        path = tf.train.Saver().save(sess, str(tmp_path / "model"), write_meta_graph=False)
    keys, values = (tf.train.load_variable(path, f"table-{x}") for x in ("keys", "values"))
    assert keys.tolist() == [[b""]] * 4 + [[b"a"], [b"eight by"], [b""], [b"twelve bytes"]]
    assert values.tolist() == [[0]] * 4 + [[1], [3], [0], [2]]


def test_a_cudnn_layer_has_the_weights_and_states_of_torchs():
    """torch hands its parameters to cuDNN in this order."""
    torch = pytest.importorskip("torch")
    theirs = torch.nn.LSTM(3, 5, 2, bidirectional=True, batch_first=True).requires_grad_(False)
    start = np.random.RandomState(1).randn(2, 4, 4, 5).astype(np.float32)
    y, state = theirs(torch.tensor(X), tuple(torch.tensor(start)))
    layer = tf.contrib.cudnn_rnn.CudnnLSTM(2, 5, direction="bidirectional")
    ours = layer(tf.constant(X), tuple(start.swapaxes(1, 2)), time_major=False)
    parts = sorted(theirs.parameters(), key=lambda x: -x.ndim)
    with tf.Session() as sess:
        layer.kernel.load(np.concatenate([x.ravel() for x in parts]))
        found, found_state = sess.run(ours)
    np.testing.assert_allclose(found, y, atol=1e-6)
    np.testing.assert_allclose(np.swapaxes(found_state, 1, 2), torch.stack(state), atol=1e-6)


def test_a_replaced_loop_has_a_gradient():
    x, other = tf.constant(2.0), tf.constant(3.0)
    y = tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), [0, 1.0])[1]
    replaced = tf.contrib.graph_editor.graph_replace(y, {x: other})
    assert tf.Session().run([y, replaced, *tf.gradients(replaced, other)]) == [4, 9, 6]


def test_gradients_by_recomputing_from_checkpoints():
    """The edits that libraries make to trade time for memory."""
    editor, w = tf.contrib.graph_editor, tf.Variable(X[:3, 0])
    middle = tf.tanh(tf.reshape(X, [-1, 3]) @ w)
    loss = tf.reduce_mean(tf.reshape(tf.sin(middle @ w), tf.shape(X)))
    cut, forward = tf.stop_gradient(middle), editor.get_forward_walk_ops(w.value())

    def again(y, stops, after):
        ops = editor.get_backward_walk_ops(y, within_ops=forward, stop_at_ts=stops)
        view, info = editor.copy_with_input_replacements(editor.sgv(ops), {})
        editor.reroute_ts([cut], [middle], can_modify=view.ops)
        for op in view.ops:
            editor.add_control_inputs(op, [after.op])
        return info.transformed(y)

    of_cut, late = tf.gradients(again(loss, [middle], loss), [cut, w])
    (early,) = tf.gradients(again(middle, [], of_cut), w, of_cut)
    with tf.Session() as sess:
        sess.run(w.initializer)
        np.testing.assert_allclose(*sess.run([early + late, *tf.gradients(loss, w)]), atol=1e-6)


def test_an_edge_to_a_later_op_is_refused():
    x = tf.constant(1.0)
    y = -x
    with pytest.raises(NotImplementedError, match=r"built after it.*graph_replace"):
        tf.contrib.graph_editor.reroute_ts([tf.constant(2.0)], [x])
    assert tf.Session().run(y) == -1


def test_a_switch_that_is_not_merged_fails_when_it_is_dead():
    dead, live = tf.python.ops.control_flow_ops.switch(1.0, True)
    assert tf.Session().run(live + 1) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="not taken"):
        tf.Session().run(dead + 1)


def test_a_walk_of_gradients_finds_tensorflows_tensors_or_is_refused():
    x, bias, scale = tf.placeholder(tf.float32, [None, 2]), tf.Variable([0.0] * 2), tf.Variable(1.0)
    scaled = x * scale
    y = scaled + bias
    of_y, of_bias, _ = tf.gradients(tf.nn.l2_loss(y), [y, bias, scale])
    assert (y.op.op_def.name, of_bias.op.inputs[0].op.inputs[0]) == ("AddV2", of_y)
    with pytest.raises(NotImplementedError, match="K-FAC"):
        scaled.op.op_def  # noqa: B018


@pytest.mark.parametrize("source", ["graph.pbtxt", "model.meta"])
def test_freeze_graph(source, tmp_path, monkeypatch):
    from graphflow.python.tools.freeze_graph import freeze_graph

    monkeypatch.chdir(tmp_path)
    w = tf.Variable(3.0)
    tf.train.AdamOptimizer().minimize(tf.multiply(tf.placeholder(tf.float32, name="x"), w, "y"))
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        w.load(5)
        tf.train.Saver().save(sess, "./model")
        tf.train.write_graph(sess.graph, ".", "graph.pbtxt")
    meta = source if source.endswith("meta") else None
    freeze_graph(source, "", False, "./model", "y", "", "", "a.pb", True, "", input_meta_graph=meta)
    tf.import_graph_def(tf.GraphDef.FromString((tmp_path / "a.pb").read_bytes()))
    assert tf.Session().run("import/y:0", {"import/x:0": 2}) == 10


def test_config_lists_and_chooses_devices(monkeypatch):
    monkeypatch.setenv("GRAPHFLOW_DEVICE", "cpu")
    monkeypatch.setattr("graphflow._src.core.devices.chosen_gpus", None)
    (cpu,) = tf.config.experimental.list_physical_devices()
    assert cpu == ("/physical_device:CPU:0", "CPU")
    tf.config.experimental.set_visible_devices([], "GPU")
    assert tf.config.experimental.get_visible_devices() == [cpu]
    assert tf.Session().runtime.gpu_count() == 0


def test_a_test_case_takes_an_array_of_tolerances():
    case = tf.test.TestCase("assertAllClose")
    case.assertAllClose([1.0, 2.0], [1.0, 2.1], atol=np.array([0.01, 0.2]))
    with pytest.raises(AssertionError):
        case.assertAllClose([1.0, 2.0], [1.1, 2.0], atol=np.array([0.01, 0.2]))


def test_installed_tf_slim_gives_the_numbers_of_contrib_slim(graphtool):
    source = """if True:
        import tensorflow as tf, tf_slim
        for slim in tf_slim, tf.contrib.slim:
            with tf.Graph().as_default(), tf.Session() as sess:
                start = tf.random_normal_initializer(seed=1)
                with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm):
                    y = slim.conv2d(tf.ones([1, 3, 3, 1]), 1, 2, weights_initializer=start)
                sess.run(tf.global_variables_initializer())
                print(tf.global_variables(), sess.run(y).round(4).tolist())
    """
    installed, own = graphtool("exec", "-", input=source).stdout.splitlines()
    assert installed == own


def test_slim_assigns_the_parts_of_a_partitioned_variable(tmp_path):
    slim, values = tf.contrib.slim, np.arange(6, dtype=np.float32).reshape(3, 2)
    table = slim.variable("table", [3, 2], partitioner=tf.fixed_size_partitioner(2))
    assert {slim.get_variable_full_name(x) for x in table} == {"table"}
    with tf.Graph().as_default(), tf.Session() as sess:
        sess.run(tf.Variable(values, name="table").initializer)
        path = tf.train.Saver().save(sess, str(tmp_path / "model"), write_meta_graph=False)
    with tf.Session() as sess:
        sess.run(*slim.assign_from_checkpoint(path, list(table)))
        np.testing.assert_array_equal(sess.run(tf.identity(table)), values)
