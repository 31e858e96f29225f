"""Files that TensorFlow wrote, by data/tensorflow_graphs/write.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.interop.tensorflow.importing.converters import direct
from graphflow._src.namespaces.stubs import resolve
from graphflow_format.tensorflow.messages import SavedModel
from graphtool.commands.convert import convert
from graphtool.terminal import UsageError

DATA = Path(__file__).parents[2] / "data" / "tensorflow_graphs"
MODELS = ["mlp", "cnn", "lstm", "transformer"]


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def expected(model):
    return np.load(DATA / model / "expected.npz")


def node(name, op, *inputs, **attrs):
    result = tf.NodeDef(name=name, op=op, input=inputs)
    for key, value in attrs.items():
        result.attr[key].CopyFrom(tf.AttrValue(**value))
    return result


def const(name, value):
    return node(name, "Const", value={"tensor": tf.make_tensor_proto(value)})


X = node("x", "Placeholder", dtype={"type": 1})


@pytest.mark.parametrize("model", MODELS)
def test_a_checkpoint_computes_and_goes_on_training(model, backend):
    values, prefix = expected(model), str(DATA / model / "model")
    saver = tf.train.import_meta_graph(f"{prefix}.meta")
    graph, feed = tf.get_default_graph(), {"x:0": values["x"]}
    (dx,) = tf.gradients(*map(graph.get_tensor_by_name, ("loss:0", "x:0")))
    with tf.Session(backend=backend) as sess:
        saver.restore(sess, prefix)
        close(sess.run("y:0", feed), values["y"])
        close(sess.run(dx, feed), values["dx"])
        for _ in range(2):
            sess.run("train", feed | ({"training:0": True} if model == "cnn" else {}))
        close(sess.run("y:0", feed), values["trained"])


@pytest.mark.parametrize("model", MODELS)
def test_a_checkpoint_becomes_a_file_that_trains(model, tmp_path):
    values = expected(model)
    convert(DATA / model, tmp_path / "m.gf", outputs=["y", "loss"], targets=["step=train"])
    loaded = tf.load(tmp_path / "m.gf", "numpy")
    close(loaded.gradients("loss", "x", x=values["x"]), values["dx"])
    for _ in range(2):
        loaded.run("step", x=values["x"], **({"training": True} if model == "cnn" else {}))
    close(loaded.run("y", x=values["x"]), values["trained"])


@pytest.mark.parametrize("model", MODELS)
def test_the_ends_of_a_training_graph_are_found(model):
    loaded = tf.load(DATA / model / "model.meta", "numpy")
    assert set(loaded.inputs) - {"training"} == {"x"}
    assert (list(loaded.outputs), list(loaded.targets)) == (["loss"], ["train"])


OPS = {**np.load(DATA / "ops.npz"), **np.load(DATA / "exports.npz")}


@pytest.mark.parametrize("case", [name for name in OPS if f"{name}_values" in OPS])
def test_ops_give_what_tensorflow_computed(case):
    shapes = json.loads(OPS[f"{case}_shapes"].item())
    names = ["init", *(f"output_{index}:0" for index in range(len(shapes)))]
    graph_def = tf.GraphDef.FromString(OPS[case].tobytes())
    init, *outputs = tf.import_graph_def(graph_def, return_elements=names)
    with tf.Session(backend="numpy") as sess:
        sess.run(init)
        values = sess.run(outputs)
    assert [list(np.shape(y)) for y in values] == shapes
    close(np.concatenate([np.ravel(y) for y in values]), OPS[f"{case}_values"])


def test_an_imported_graph_is_saved_and_imported_again(tmp_path):
    values = expected("lstm")
    saver = tf.train.import_meta_graph(DATA / "lstm/model.meta", import_scope="old")
    assert [x.name for x in tf.trainable_variables()] == ["old/Variable:0", "old/Variable_1:0"]
    with tf.Session() as sess:
        saver.restore(sess, DATA / "lstm/model")
        sess.run("old/train", {"old/x:0": values["x"]})
        prefix = saver.save(sess, tmp_path / "again")
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(f"{prefix}.meta").restore(sess, prefix)
        sess.run("old/train", {"old/x:0": values["x"]})
        close(sess.run("old/y:0", {"old/x:0": values["x"]}), values["trained"])


def test_a_frozen_graph_in_any_order_and_as_text(tmp_path):
    values = expected("cnn")
    graph_def = tf.GraphDef.FromString((DATA / "cnn/frozen.pb").read_bytes())
    backwards = tf.GraphDef(node=graph_def.node[::-1], versions=graph_def.versions)
    (tmp_path / "m.pbtxt").write_text(str(backwards))
    close(tf.load(tmp_path / "m.pbtxt").run(x=values["x"])["y"], values["y"])
    x = tf.constant(values["x"])
    ys = [tf.import_graph_def(graph_def, {"x": x}, ["y:0"])[0] for _ in range(2)]
    assert [y.name for y in ys] == ["import/y:0", "import_1/y:0"]
    close(tf.Session().run(ys), [values["y"]] * 2)


def test_a_graph_def_takes_its_values_from_a_checkpoint(tmp_path):
    meta = tf.MetaGraphDef.FromString((DATA / "mlp/model.meta").read_bytes())
    (tmp_path / "g.pb").write_bytes(meta.graph_def.SerializeToString())
    with pytest.raises(UsageError, match=r"no values for Variable.*--checkpoint"):
        convert(tmp_path / "g.pb", tmp_path / "m.gf")
    convert(tmp_path / "g.pb", tmp_path / "m.gf", outputs=["y"], checkpoint=str(DATA / "mlp"))
    close(tf.load(tmp_path / "m.gf").run("y", x=expected("mlp")["x"]), expected("mlp")["y"])


def test_tables_assets_and_partitions_survive_conversion(tmp_path):
    convert(DATA / "text", tmp_path / "m.gf")
    found = tf.load(tmp_path / "m.gf").run(words=["three", "none", "one"])
    assert found["kinds"].tolist() == [b"odd", b"?", b"unit"]
    assert found["rows"].tolist() == [[6, 7], [0, 1], [2, 3]]


def test_a_saved_model_as_text_and_its_tags(tmp_path):
    folder = shutil.copytree(DATA / "text", tmp_path / "m")
    message = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    (folder / "saved_model.pbtxt").write_text(str(message))
    (folder / "saved_model.pb").unlink()
    with tf.Session() as sess:
        with pytest.raises(RuntimeError, match=r"\['train'\].*'serve'"):
            tf.saved_model.load(sess, ["train"], folder)
        meta = tf.saved_model.loader.load(sess, [tf.saved_model.SERVING], folder)
        rows = meta.signature_def["serving_default"].outputs["rows"].name
        assert sess.run(rows, {"words:0": ["two"]}).tolist() == [[4, 5]]


def test_functions_of_tensorflow_2(backend):
    model = tf.load(DATA / "module", backend)
    assert model.run("y", x=[1, -3]).tolist() == [2, 3]
    assert model.gradients("y", "x", x=[1, -3]).tolist() == [2, -1]


def test_tensorflow_2_is_named_when_it_cannot_be_read(tmp_path):
    path = shutil.copytree(DATA / "module", tmp_path / "m") / "saved_model.pb"
    path.write_bytes(path.read_bytes().replace(b"\x12\x03Neg", b"\x12\x03Odd"))
    with pytest.raises(tf.errors.UnimplementedError, match=r"(?s)TensorFlow 2 SavedModel.*Odd"):
        tf.load(path)


def test_unknown_ops_fail_only_a_run_that_needs_them():
    nodes = [
        X,
        node("a", "Odd", "x", T={"type": 1}),
        node("b", "Odder", "a"),
        node("y", "Neg", "b"),
    ]
    tf.import_graph_def(tf.GraphDef(node=nodes), name="")
    with tf.Session() as sess:
        assert sess.run("y:0", {"b:0": 2}) == -2
        with pytest.raises(tf.errors.UnimplementedError, match=r"Odd \(a\)\n  Odder \(b\)"):
            sess.run("y:0", {"x:0": 1})


def test_a_files_ops_do_not_touch_files_unless_allowed(tmp_path):
    target = tmp_path / "written"
    graph_def = tf.GraphDef(node=[const("p", str(target)), node("w", "WriteFile", "p", "p")])
    tf.import_graph_def(graph_def, name="")
    tf.train.import_meta_graph(DATA / "mlp/model.meta")
    with tf.Session() as sess:
        with pytest.raises(tf.errors.PermissionDeniedError):
            sess.run("w")
        with pytest.raises(tf.errors.UnimplementedError, match=r"SaveV2.*Saver"):
            sess.run("save/control_dependency:0", {"save/Const:0": str(target)})
        assert not list(tmp_path.iterdir())
        sess.run(tf.import_graph_def(graph_def, return_elements=["w"], allow_files=True))
    assert target.read_text() == str(target)


def test_a_huge_repeated_constant_takes_no_memory():
    huge = const("c", 1.0)
    huge.attr["value"].tensor.CopyFrom(type(huge.attr["value"].tensor)(dtype=1, float_val=[1]))
    huge.attr["value"].tensor.tensor_shape.dim.add(size=1 << 40)
    (c,) = tf.import_graph_def(tf.GraphDef(node=[huge]), return_elements=["c:0"])
    assert c.shape == [1 << 40]


@pytest.mark.parametrize(
    ("nodes", "options", "message"),
    [
        ([X, X], {}, "not unique"),
        ([node("y", "Neg", "x")], {}, "unknown input 'x'"),
        ([node("y", "Neg", "y")], {}, "depends on itself"),
        ([X, node("e", "Exit", "x"), node("s", "Switch", "x", "x")], {}, "incomplete"),
        ([X], {"input_map": {"z:0": 1.0}}, "not found"),
        ([X], {"input_map": {"x:0": 1}}, "does not fit"),
        ([X], {"return_elements": ["x:1"]}, "no output 1"),
    ],
)
def test_faults_in_a_graph_are_named(nodes, options, message):
    with pytest.raises(ValueError, match=message):
        tf.import_graph_def(tf.GraphDef(node=nodes), **options)


@pytest.mark.parametrize(
    "name", ["cnn/frozen.pb", "mlp/model.meta", "mlp/model.index", "text/saved_model.pb"]
)
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_cut_off_file_is_named(name, kept, tmp_path):
    folder, file = name.split("/")
    path = shutil.copytree(DATA / folder, tmp_path / folder) / file
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(tf.errors.DataLossError, match=file):
        tf.load(path)


def test_damaged_records_are_named_after_the_good_ones(tmp_path):
    path = tmp_path / "records"
    with tf.io.TFRecordWriter(path) as writer:
        writer.write(b"first")
        writer.write(b"second")
    path.write_bytes(path.read_bytes()[:-1])
    record = tf.data.TFRecordDataset(str(path)).make_one_shot_iterator().get_next()
    with tf.Session() as sess:
        assert sess.run(record) == b"first"
        with pytest.raises(tf.errors.DataLossError, match=r"truncated record at 21 in .*records"):
            sess.run(record)


def test_graph_util_prunes():
    nodes = [X, node("i", "Identity", "x"), node("y", "Neg", "i"), node("z", "Neg", "x")]
    part = tf.graph_util.extract_sub_graph(tf.GraphDef(node=nodes), ["y"])
    assert [x.name for x in part.node] == ["x", "i", "y"]
    plain = tf.graph_util.remove_training_nodes(part)
    assert [(x.name, x.input) for x in plain.node] == [("x", []), ("y", ["x"])]


def test_each_function_in_the_table_exists():
    for entry in direct._FUNCTIONS.values():
        assert callable(resolve(entry.split()[0]))


def test_an_op_that_cannot_be_imported_has_the_outputs_of_its_signature():
    nodes = [
        X,
        node("lu", "Lu", "x", T={"type": 1}),
        node("pool", "FractionalMaxPool", "x", T={"type": 2}),
    ]
    found = tf.import_graph_def(tf.GraphDef(node=nodes), return_elements=["lu", "pool"])
    assert [[y.dtype for y in op.outputs] for op in found] == [
        [tf.float32, tf.int32],
        [tf.float64, tf.int64, tf.int64],
    ]


def write_two_signatures(folder, rate):
    """One takes numbers, and the other parses them from text."""
    build = tf.saved_model.signature_def_utils
    with tf.Graph().as_default(), tf.Session() as sess:
        text = tf.placeholder(tf.string, [None])
        x = tf.string_to_number(text)
        y = x * tf.Variable(rate)
        sess.run(tf.global_variables_initializer())
        signatures = {
            "serving_default": build.predict_signature_def({"x": x}, {"y": y}),
            "parsed": build.regression_signature_def(text, y + 1),
        }
        builder = tf.saved_model.builder.SavedModelBuilder(str(folder))
        builder.add_meta_graph_and_variables(sess, ["serve"], signatures)
        builder.save()


def test_the_highest_version_is_loaded_with_all_its_signatures(tmp_path):
    write_two_signatures(tmp_path / "9", 2.0)
    write_two_signatures(tmp_path / "10", 3.0)
    (tmp_path / "11").mkdir()
    model = tf.load(tmp_path, "numpy")
    assert model.run(x=[1])["y"] == model.signatures["serving_default"](x=[1])["y"] == 3
    parsed = model.signatures["parsed"]
    assert parsed.method_name == "tensorflow/serving/regress"
    assert (parsed.inputs["inputs"].dtype, parsed.inputs["inputs"].shape.ndims) == (tf.string, 1)
    assert parsed(inputs=["2"]) == {"outputs": 7}
    assert tf.load(tmp_path, "numpy", signature="parsed").run(inputs=["1"]) == {"outputs": 4}
    with pytest.raises(tf.errors.NotFoundError, match="no signature other, but parsed, serving"):
        tf.load(tmp_path, signature="other")
    model.save(tmp_path / "m.gf")
    (only,) = tf.load(tmp_path / "m.gf", "numpy").signatures.values()
    assert only(x=[2]) == {"y": 6}


def test_tensorflow_2_trains_its_trainable_variables_through_if_and_while(tmp_path):
    convert(DATA / "tuned", tmp_path / "m.gf")
    values, model = expected("tuned"), tf.load(tmp_path / "m.gf", "numpy")
    assert {k: x.trainable for k, x in model.variables.items()} == {"rate": True, "shift": False}
    close(model.run("y", x=[1, -2]), values["y"])
    with model.graph.as_default():
        step = tf.train.GradientDescentOptimizer(1.0).minimize(model.outputs["y"])
    model.run(step, x=[1, -2])
    close(model.run(["rate", "shift"]), [0.5 - values["slope"], 0.25])


def test_a_mutable_table_is_restored():
    found = tf.load(DATA / "tuned", "numpy", signature="find").run(words=["b", "", "a"])
    assert found["values"].tolist() == [2, -1, 1]


def test_an_op_that_fails_for_want_of_another_is_not_listed():
    shape = {"output_shapes": {"list": {"shape": [{}]}}, "output_types": {"list": {"type": [9]}}}
    nodes = [
        node("rows", "OddDataset"),
        node("some", "TakeDataset", "rows", "count", **shape),
        const("count", np.int64(2)),
        node("place", "IteratorV2", shared_name={"s": b""}, container={"s": b""}, **shape),
        node("start", "MakeIterator", "some", "place"),
    ]
    tf.import_graph_def(tf.GraphDef(node=nodes), name="")
    with pytest.raises(tf.errors.UnimplementedError, match=r":\n  OddDataset \(rows\)$"):
        tf.Session().run("start")


def test_tables_are_filled_in_a_model_with_no_init_op(tmp_path):
    folder = shutil.copytree(DATA / "text", tmp_path / "m")
    message = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    (meta,) = message.meta_graphs
    del meta.collection_def["saved_model_main_op"]
    (folder / "saved_model.pb").write_bytes(message.SerializeToString())
    assert tf.load(folder, "numpy").run("kinds", words=["three"]).tolist() == [b"odd"]

    (tmp_path / "g.pb").write_bytes(meta.graph_def.SerializeToString())
    with pytest.warns(UserWarning, match="stays empty.*allow_files"):
        tf.load(tmp_path / "g.pb", "numpy")


def test_a_branch_that_cannot_run_is_kept(tmp_path, capsys):
    nodes = [
        X,
        node("training", "Placeholder", dtype={"type": 10}, shape={"shape": {}}),
        node("either", "Switch", "x", "training"),
        node("odd", "Odd", "either:1"),
        node("plain", "Neg", "either"),
        node("y", "Merge", "plain", "odd"),
    ]
    (tmp_path / "g.pb").write_bytes(
        tf.GraphDef(node=nodes, versions={"producer": 27}).SerializeToString()
    )
    convert(tmp_path / "g.pb", tmp_path / "m.gf")
    assert "must not take it: Odd" in capsys.readouterr().err
    model = tf.load(tmp_path / "m.gf", "numpy")
    assert model.run("y", x=2, training=False) == -2
    with pytest.raises(tf.errors.UnimplementedError, match="Odd"):
        model.run("y", x=2, training=True)
