"""What is written for TensorFlow: its form, and that it comes back through the importer."""

import numpy as np
import pytest
from google.protobuf import text_format

import graphflow as tf
import written
from graphflow._src.interop.tensorflow.writing import pruning
from graphflow._src.interop.tensorflow.writing.rules import RULES
from graphflow_backends.conformance import SAMPLES, op_cases
from graphflow_backends.conformance.runner import TOLERANCES
from graphflow_format.ops import SCHEMAS

freeze = tf.graph_util.convert_variables_to_constants
X = np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 4, 3)


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.Session(graph=graph)


def loaded(folder, tags=("serve",)):
    sess = tf.Session(graph=tf.Graph())
    with sess.graph.as_default():
        return sess, tf.saved_model.loader.load(sess, list(tags), str(folder))


def started():
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    return sess


def test_every_op_that_a_plugin_runs_has_a_rule():
    assert {op for op, schema in SCHEMAS.items() if schema.expansion} <= RULES.keys()


def _trials():
    """Each sample of each op that has a rule, in one dtype."""
    cases = {case.name: case for case in op_cases()}
    for sample in SAMPLES:
        dtype = tf.float32 if tf.float32 in sample.dtypes else sample.dtypes[0]
        if sample.op in RULES and not isinstance(sample.reference, type):
            yield pytest.param(cases[f"{sample.name}/{dtype.name}"], id=sample.name)


@pytest.mark.parametrize("case", list(_trials()))
def test_a_sample_comes_back(case):
    trial, graph_def = written.written(case)
    *sources, _ = trial.program.nodes
    assert not pruning.stand_ins(graph_def, graph_def.node)
    sess = imported(graph_def)
    held = {index: x for index, x in trial.state.items() if index < len(sources)}
    for index, value in held.items():
        sess.runtime.load(sess.graph.get_operation_by_name(f"x{index}").node, value)
    feeds = {f"x{i}:0": x for (i, _), x in zip(trial.program.inputs, trial.inputs, strict=True)}
    found, _ = sess.run([[f"op:{i}" for i in range(len(trial.outputs))], "op"], feeds)
    found += sess.run([f"x{index}:0" for index in trial.new_state])
    for got, want in zip(found, [*trial.outputs, *trial.new_state.values()], strict=True):
        if want.dtype.kind in "fc":
            np.testing.assert_allclose(got, want, *TOLERANCES[want.real.dtype.name], strict=True)
        else:
            assert np.asarray(got, want.dtype).tolist() == want.tolist()


def test_nodes_have_tensorflows_attributes_and_order():
    x = tf.placeholder(tf.float32, [None, 2, 2], "x")
    tf.cast(tf.matmul(x, x, transpose_b=True, name="square"), tf.int64, "whole")
    version = x.graph.version
    tf.concat([x, x, x], 1, "joined")
    w = tf.Variable(1.0, name="w")
    tf.train.GradientDescentOptimizer(tf.constant(0.1, name="rate")).minimize(w * w)
    nodes = {node.name: node for node in x.graph.as_graph_def(add_shapes=True).node}
    assert (nodes["square"].op, nodes["square"].attr["adj_y"].b) == ("BatchMatMulV2", True)
    assert [nodes["whole"].attr[name].type for name in ("SrcT", "DstT")] == [1, 9]
    joined = nodes["joined"].attr
    assert (joined["N"].i, joined["T"].type, joined["Tidx"].type) == (3, 1, 3)
    assert [dim.size for dim in joined["_output_shapes"].list.shape[0].dim] == [-1, 6, 2]
    assert nodes["w"].attr["shared_name"].s == b""
    [update] = (node for node in nodes.values() if node.op == "ApplyGradientDescent")
    assert update.input[:2] == ["w", "rate"]
    later = {node.name for node in x.graph.as_graph_def(from_version=version).node}
    assert later == nodes.keys() - {"x", "square", "whole"}


def test_an_update_waits_for_every_gradient():
    a, b = tf.Variable(1.0), tf.Variable(2.0)
    optimizer = tf.train.AdamOptimizer()
    pairs = optimizer.compute_gradients(a * b)
    optimizer.apply_gradients(pairs)
    graph_def = a.graph.as_graph_def()
    updates = [node.name for node in graph_def.node if node.op == "ApplyAdam"]
    assert len(updates) == 2
    for name in updates:
        needed = {node.name for node in tf.graph_util.extract_sub_graph(graph_def, [name]).node}
        assert {gradient.op.name for gradient, _ in pairs} <= needed


def _normalized(x):
    training = tf.placeholder_with_default(False, [], "training")
    h = tf.layers.conv2d(x[..., None], 2, 2, padding="same")
    return tf.layers.max_pooling2d(tf.layers.batch_normalization(h, training=training), 2, 1)


def _recurrent(x):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(2), x, [4, 2], dtype=tf.float32)[0]


def _averaged(x):
    """A variable that a branch updates."""
    total = tf.Variable(1.0, trainable=False)
    factor = tf.cond(x[0, 0, 0] > 0, lambda: total.assign_add(1.0), lambda: total * 3)
    return tf.layers.dense(x, 2) * factor


def _nested(x):
    w = tf.get_variable("w", [3, 3])
    return tf.map_fn(lambda rows: tf.scan(lambda a, b: tf.tanh(a + b), rows @ w), x)


def _growing(x):
    h = tf.layers.dense(x[0], 2)
    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    steps = tf.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a.write(i, h[i:])), [0, empty])
    return steps[1].concat()


@pytest.mark.parametrize("model", [_normalized, _recurrent, _averaged, _nested, _growing])
def test_a_model_is_frozen_and_saved(model, tmp_path):
    x = tf.placeholder(tf.float32, [None, 4, 3], "x")
    y = tf.identity(model(x), "y")
    tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.sin(y)), name="train")
    sess, feeds = started(), {"x:0": X}
    before = sess.run(y, feeds)

    frozen = freeze(sess, sess.graph_def, ["y"])
    assert "VariableV2" not in str(frozen)
    path = tf.train.write_graph(frozen, tmp_path, "frozen.pbtxt")
    with open(path) as file:
        parsed = text_format.Parse(file.read(), tf.GraphDef())
    np.testing.assert_allclose(imported(parsed).run("y:0", feeds), before, atol=1e-6)

    tf.saved_model.simple_save(sess, tmp_path / "saved", {"in": x}, {"out": y})
    again, meta_graph = loaded(tmp_path / "saved")
    assert meta_graph.signature_def["serving_default"].outputs["out"].name == "y:0"
    np.testing.assert_allclose(again.run("y:0", feeds), before, atol=1e-6)
    for each in (sess, again):
        each.run("train", feeds)
    assert not np.allclose(sess.run(y, feeds), before)
    np.testing.assert_allclose(again.run("y:0", feeds), sess.run(y, feeds), atol=1e-5)


def test_a_table_is_filled_on_loading(tmp_path):
    words = tf.placeholder(tf.string, [None], "words")
    ids = tf.identity(tf.contrib.lookup.index_table_from_tensor(["a", "b"]).lookup(words), "ids")
    signature = {"words": words}, {"ids": ids}
    tf.saved_model.simple_save(started(), tmp_path, *signature, tf.tables_initializer())
    assert loaded(tmp_path)[0].run("ids:0", {"words:0": ["b", "c"]}).tolist() == [1, -1]


def test_freezing_chosen_variables():
    a, b, text = (tf.Variable(x, name=name) for name, x in {"a": 1, "b": 2, "s": b"\0"}.items())
    tf.group(a + b, tf.identity(text), name="all")
    tf.scatter_add(tf.Variable([1], name="rows"), [0], [1], name="more")
    sess = started()

    def left(**chosen):
        nodes = freeze(sess, sess.graph_def, ["all"], **chosen).node
        return {node.name for node in nodes if node.op == "VariableV2"}

    assert left(variable_names_whitelist=["a"]) == {"b", "s"}
    assert left(variable_names_blacklist=["a"]) == {"a"}
    assert imported(freeze(sess, sess.graph_def, ["all"])).run("s:0") == b"\0"
    with pytest.raises(ValueError, match=r"more \(ScatterAdd\) updates rows"):
        freeze(sess, sess.graph_def, ["more"])
    with pytest.raises(AssertionError, match="absent is not in graph"):
        freeze(sess, sess.graph_def, ["absent"])


def test_a_pipeline_and_a_py_func_are_written_and_fed_past(tmp_path):
    rows = tf.data.Dataset.from_tensor_slices(X[0]).map(tf.abs).batch(2)
    x = rows.make_one_shot_iterator().get_next()
    plain = tf.multiply(x, tf.Variable(2.0), "plain")
    called = tf.py_func(abs, [plain], tf.float32, name="called")
    tf.add_to_collection("both", called)
    tf.add_to_collection("both", plain)
    tf.negative(called, "y")
    sess = started()
    tf.train.write_graph(sess.graph, tmp_path, "graph.pb", as_text=False)
    frozen = freeze(sess, sess.graph_def, ["y"])
    assert {"OneShotIterator", "PyFunc"} <= {node.op for node in frozen.node}
    assert imported(frozen).run("plain:0", {x.name: [[1, 2, 3]]}).tolist() == [[2, 4, 6]]
    assert imported(frozen).run("y:0", {"called:0": 3}) == -3

    tf.saved_model.simple_save(sess, tmp_path / "saved", {"x": x}, {"y": plain})
    again, meta_graph = loaded(tmp_path / "saved")
    assert again.run("plain:0", {x.name: [[1, 2, 3]]}).tolist() == [[2, 4, 6]]
    assert meta_graph.collection_def["both"].node_list.value == ["plain:0"]
    tf.train.get_or_create_global_step()
    tf.train.MonitoredTrainingSession(checkpoint_dir=str(tmp_path / "log")).close()
    assert 'op: "PyFunc"' in (tmp_path / "log" / "graph.pbtxt").read_text()


def test_ops_with_no_form_are_named_where_they_are_needed(tmp_path):
    x = tf.placeholder(tf.float32, [], "x")
    y = x.graph.add_op("WorkerRank", [], {}, "rank").outputs[0]
    sess = tf.Session()
    with pytest.warns(UserWarning, match="WorkerRank: rank"):
        tf.train.write_graph(sess.graph, tmp_path, "graph.pb")
    for attempt in (
        lambda: freeze(sess, sess.graph_def, ["rank"]),
        lambda: tf.saved_model.simple_save(sess, tmp_path / "saved", {"x": x}, {"y": y}),
    ):
        with pytest.raises(tf.errors.UnimplementedError, match="WorkerRank: rank"):
            attempt()


@pytest.mark.parametrize("as_text", [False, True])
def test_the_builder_writes_graphs_assets_and_a_main_op(tmp_path, as_text):
    paths = []
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "words").write_text(folder)
        paths.append(tf.constant(str(tmp_path / folder / "words"), name=folder))
    with tf.device("/cpu:0"):
        count = tf.Variable(1, name="count")
    sess, out = started(), tmp_path / "saved"
    builder = tf.saved_model.builder.SavedModelBuilder(out)
    with pytest.raises(AssertionError, match="add_meta_graph_and_variables first"):
        builder.add_meta_graph(["early"])
    builder.add_meta_graph_and_variables(sess, ["one"], assets_collection=paths)
    builder.add_meta_graph(["two"], main_op=count.assign_add(5).op, clear_devices=True)
    assert builder.save(as_text).endswith(b".pbtxt" if as_text else b".pb")
    assert {x.name: x.read_text() for x in (out / "assets").iterdir()} == {
        "words": "a",
        "words_1": "b",
    }
    assert loaded(out, ["one"])[0].run("count:0") == 1
    again, meta_graph = loaded(out, ["two"])
    assert again.run("count:0") == 6
    assert not any(node.device for node in meta_graph.graph_def.node)
    with pytest.raises(AssertionError, match="isn't empty"):
        tf.saved_model.Builder(out)


def test_signatures():
    utils, saved = tf.saved_model.signature_def_utils, tf.saved_model
    texts, scores = tf.placeholder(tf.string, [None], "texts"), tf.placeholder(tf.float32)
    signature = utils.classification_signature_def(texts, None, scores)
    assert signature.method_name == "tensorflow/serving/classify"
    assert [dim.size for dim in signature.inputs["inputs"].tensor_shape.dim] == [-1]
    assert signature.outputs["scores"].tensor_shape.unknown_rank
    assert utils.is_valid_signature(signature)
    assert utils.is_valid_signature(utils.regression_signature_def(texts, scores))
    assert not utils.is_valid_signature(utils.build_signature_def(signature.inputs, None, "mine"))
    with pytest.raises(ValueError, match="`examples` must be a string Tensor"):
        utils.regression_signature_def(scores, scores)
    sparse = tf.sparse_placeholder(tf.float32)
    found = saved.get_tensor_from_tensor_info(saved.utils.build_tensor_info(sparse))
    assert (found.indices, found.values) == (sparse.indices, sparse.values)


@pytest.mark.parametrize("name", ["model.pb", "model.pbtxt", "saved"])
def test_convert(name, tmp_path, graphtool):
    x = tf.placeholder(tf.float32, [None], "x")
    y = tf.multiply(x, tf.Variable(3.0), "y")
    tf.save(tmp_path / "model.gf", started(), {"x": x}, {"y": y})
    done = graphtool("convert", "model.gf", name)
    assert done.returncode == 0, done.stderr
    assert tf.load(tmp_path / name).run("y", x=[2]) == [6]


@pytest.mark.parametrize("shape", [[], [1]])
def test_a_parser_is_written_as_the_op_that_tensorflow_1_has(shape):
    words = tf.train.Feature(int64_list={"value": [4, 5]})
    record = tf.train.Example(features={"feature": {"a": words, "b": words}}).SerializeToString()
    features = {"a": tf.VarLenFeature(tf.int64), "b": tf.FixedLenFeature([2], tf.int64)}
    parse = tf.parse_example if shape else tf.parse_single_example
    a, b = parse(tf.constant(record, shape=shape), features).values()
    names = [x.name for x in (a.indices, a.values, a.dense_shape, b)]
    graph_def = b.graph.as_graph_def()
    assert "ParseExample" in {node.op for node in graph_def.node}
    np.testing.assert_equal(imported(graph_def).run(names), tf.Session().run(names))


def test_a_sum_of_strings_that_broadcasts_is_written_as_add():
    y = tf.constant(["a"]) + tf.constant(["b", "c"])
    assert y.op.node_def.op == "Add"
    assert imported(y.graph.as_graph_def()).run(y.name).tolist() == [b"ab", b"ac"]
