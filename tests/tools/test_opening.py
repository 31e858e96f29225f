"""graphtool inspect, run --expect, and the kinds of file that a model or an input may be."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import graphflow as tf
from graphflow_format.ir.shapes import TensorType
from graphtool.app import status_of
from graphtool.inputs import read_inputs, stream_inputs
from graphtool.terminal import UsageError

DATA = Path(__file__).parents[1] / "data" / "tensorflow_graphs"
PIXELS = np.arange(0, 240, 10, dtype=np.uint8).reshape(2, 4, 3)


@pytest.fixture(autouse=True)
def tool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (status_of([*map(str, words)]), *capsys.readouterr())


def read(option, dtype, *shape):
    return read_inputs([option], {"x": TensorType(dtype, shape)})["x"]


def test_inspect_lists_each_signature_and_what_keeps_one_from_running(tool):
    path = shutil.copytree(DATA / "tuned", Path("m")) / "saved_model.pb"
    path.write_bytes(path.read_bytes().replace(b"\x12\x07Sigmoid", b"\x12\x07Oddness"))
    facts = json.loads(tool("inspect", "m", "--json", "--signature", "find")[1])
    assert [*facts["inputs"]] == [*facts["signatures"]["find"]["inputs"]] == ["words"]
    lacking = {key: x["unsupported"] for key, x in facts["signatures"].items()}
    assert lacking == {"find": [], "serving_default": ["Oddness"]}
    ((name, unsupported),) = facts["unsupported"].items()
    assert name.endswith("/Sigmoid") and unsupported == {"op": "Oddness", "reason": ""}
    assert f"Ops that will not run\n  Oddness  {name}" in tool("inspect", "m")[1]
    assert (
        tool("run", "m", "--signature", "find", "-i", 'words=["b"]', "--json")[1]
        == '{"values": [2.0]}\n'
    )


def test_inspect_names_an_op_behind_an_output_that_run_leaves_out(tool):
    x = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'
    Path("g.txt").write_text(
        x + 'node { name: "y" op: "Neg" input: "x" } node { name: "z" op: "Odd" input: "x" }'
    )
    facts = json.loads(tool("inspect", "g.txt", "--json")[1])
    assert ([*facts["outputs"]], [*facts["unsupported"]]) == (["y"], ["z"])


@pytest.mark.parametrize(
    "name", ["", "checkpoint", "model", "model.index", "model.data-00000-of-00001"]
)
def test_inspect_lists_a_bare_checkpoint(tool, name):
    folder = shutil.copytree(DATA / "mlp", Path("m"), ignore=shutil.ignore_patterns("*.meta"))
    stored = json.loads(tool("inspect", folder / name, "--json")[1])["checkpoint"]
    assert [(key, x["shape"]) for key, x in stored.items()] == tf.train.list_variables(folder)
    assert "has no graph to load" in tool("run", folder / name)[2]


@pytest.mark.parametrize(
    ("source", "name"), [("cnn/frozen.pb", "net.bytes"), ("mlp/model.meta", "meta.pb")]
)
def test_a_graph_opens_under_any_name(tool, source, name):
    shutil.copy(DATA / source, name)
    assert "x" in json.loads(tool("inspect", name, "--json")[1])["inputs"]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("m.tflite", b"\x1c\0\0\0TFL3\0", "a TensorFlow Lite model"),
        ("m.pb", b"\x08\x07\x12\x07pytorch", "an ONNX model"),
        ("m.tar.gz", gzip.compress(b"m"), "an archive"),
        ("labels.pbtxt", b"item {\n  id: 1\n}\n", "a label map"),
        ("model.json", b'{"format": "x", "modelTopology": {}}', "a TensorFlow.js model"),
    ],
)
def test_another_kind_of_file_is_named(tool, name, content, kind):
    Path(name).write_bytes(content)
    for command in (["inspect", name], ["convert", name, "m.gf"]):
        status, _, said = tool(*command)
        assert status == 1 and f"{name} is {kind}" in said and "damaged" not in said


def test_run_compares_with_what_is_expected(tool):
    def run(*options, **arrays):
        np.savez("e.npz", **arrays)
        return tool("run", DATA / "module", "-i", "x=[1,-3]", "--expect", "e.npz", *options)

    assert run(y=[2, 3.0001])[:2] == (0, "y  agrees  3.3e-05\n")
    status, said, _ = run("--batch-size", 1, y=[2, 3.3])
    assert (status, said) == (
        1,
        "y  differs  9.1e-02  1 of 2 values; at [1] it is 3.0, and not 3.3\n",
    )
    assert run("--tolerance", 0.1, y=[2, 3.3])[0] == 0
    assert run(y=[2, np.nan])[0] == run(y=[[2, 3]])[0] == run(y=["2", "3"])[0] == 1
    assert run(z=[2, 3])[0] == run()[0] == 2


def test_a_picture_fits_the_input():
    Image.fromarray(PIXELS).save("a.png")
    Image.fromarray(255 - PIXELS).save("b.png")
    assert (read("x=a.png", tf.uint8, None, None, 3) == PIXELS).all()
    assert (read("x=a.png", tf.uint8, 1, 3, 2, None)[0] == PIXELS.transpose(2, 0, 1)).all()
    both = read("x=*.png:-1..1", tf.float32, None, 2, 4, 3)
    np.testing.assert_allclose(both, [PIXELS / 127.5 - 1, 1 - PIXELS / 127.5], atol=1e-6)
    gray = np.asarray(Image.open("a.png").convert("L"))
    assert read("x=a.png", tf.float32, None, 8).tolist() == [gray.ravel().tolist()]
    assert read("x=a.png", tf.float32, None, 5, 6, 1).shape == (1, 5, 6, 1)
    assert read("x=a.png", tf.string, None).tolist() == [Path("a.png").read_bytes()]
    assert read('x="a.png"', tf.string).item() == b"a.png"
    Path("c.png").write_text("no")
    for option, message in (("x=c.png", "as a picture"), ("x=d.png", "no picture d.png")):
        with pytest.raises(UsageError, match=message):
            read(option, tf.float32, None, 2, 4, 3)


@pytest.mark.parametrize("prefix", ["", "x="])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.json", '\ufeff["a", {"b64": "/w=="}]'),
        ("v.json", '{"x": ["a", {"b64": "/w=="}], "other": 1}'),
        ("v.json", '{"signature_name": "", "instances": [{"x": "a"}, {"x": {"b64": "/w=="}}]}'),
        ("v.json", '{"inputs": ["a", {"b64": "/w=="}]}'),
        ("v.jsonl", '{"x": "a"}\r\n\r\n{"x": {"b64": "/w=="}}\r\n'),
    ],
)
def test_json_in_each_form(prefix, name, text):
    Path(name).write_bytes(text.encode())
    assert read(prefix + name, tf.string, None).tolist() == [b"a", b"\xff"]


def test_records_give_themselves_or_a_feature():
    examples = [tf.train.Example() for _ in range(3)]
    for number, example in enumerate(examples):
        example.features.feature["size"].int64_list.value.extend([number, 7])
        example.features.feature["tags"].bytes_list.value.extend([b"a"] * number)
    with tf.io.TFRecordWriter("d.tfrecord.gz", "GZIP") as writer:
        for example in examples:
            writer.write(example.SerializeToString())
    for option in ("x=d.tfrecord.gz", "d.tfrecord.gz"):
        assert [*map(tf.train.Example.FromString, read(option, tf.string, None))] == examples
    types = {"size": TensorType(tf.float32, (None, 2, 1))}
    streams, _ = stream_inputs(["d.tfrecord.gz"], types, [], 2, [])
    assert [x[..., 0].tolist() for x in streams["size"]] == [[[0, 7], [1, 7]], [[2, 7]]]
    for feature, message in (("tags", "Record 2 .* has 1 values"), ("age", "It has: size, tags")):
        with pytest.raises(UsageError, match=message):
            read(f"x=d.tfrecord.gz:{feature}", tf.string, None, None)
