"""What each request is answered with. The forms are those of TensorFlow Serving's REST API."""

import base64
import gzip
import json
import math

import numpy as np
import pytest

import graphflow as tf
from graphflow_format.errors import InvalidArgumentError
from graphtool.server import documents, tensors


def half_plus_two():
    x = tf.placeholder(tf.float32, [None, 1], name="x")
    return {"x": x}, {"y": tf.add(tf.Variable(0.5) * x, 2, name="y")}


def several():
    tag, signal = tf.placeholder(tf.string, [None]), tf.placeholder(tf.int32, [None, 2])
    scale = tf.placeholder_with_default(1, [])
    outputs = {"tag": tag + "!", "raw_bytes": tf.identity(tag)}
    outputs["sum"] = tf.reduce_sum(signal, 1) * scale
    return {"tag": tag, "signal": signal, "scale": scale}, outputs


def parsed():
    records = tf.placeholder(tf.string)
    features = {"x": tf.FixedLenFeature([1], tf.float32), "n": tf.FixedLenFeature([1], tf.int64, 0)}
    features = tf.parse_example(
        records, features | {"word": tf.FixedLenFeature([1], tf.string, "")}
    )
    return {"inputs": records}, features["x"] + tf.cast(features["n"], tf.float32), features["word"]


def regression():
    inputs, y, _ = parsed()
    return inputs, {"outputs": y}


def classification():
    inputs, y, word = parsed()
    return inputs, {"scores": tf.concat([y, -y], 1), "classes": tf.concat([word, word + "?"], 1)}


@pytest.fixture
def server(serve, export):
    others = {"several": several, "regress": regression, "classify": classification}
    return serve(export(half_plus_two, 123, **others), max_batch_size=2)


def b64(data):
    return {"b64": base64.b64encode(data).decode()}


def test_predict(server):
    assert server(":predict", {"instances": [[1], [5.0]]}) == (200, {"predictions": [[2.5], [4.5]]})
    assert server(":predict", {"instances": [{"x": [2]}]}).body == {"predictions": [[3.0]]}
    assert server(":predict", {"inputs": {"x": [[2]]}}).body == {"outputs": [[3.0]]}
    assert server("versions/123:predict", {"inputs": [[2]]}).body == {"outputs": [[3.0]]}
    # As in TensorFlow Serving's own examples, the shape is not the declared one.
    assert server(":predict", {"instances": [1, 2, 5]}).body == {"predictions": [2.5, 3.0, 4.5]}
    assert server(":predict", {"inputs": 2}).body == {"outputs": 3.0}
    assert server(":predict", b'\xef\xbb\xbf{"inputs": 2}\r\n').body == {"outputs": 3.0}
    zipped, header = gzip.compress(b'{"inputs": 2}'), [(b"content-encoding", b"gzip")]
    assert server(":predict", zipped, header).body == {"outputs": 3.0}
    assert server(":predict", zipped[:-9], header).status == 400
    first, *rest = server(":predict", b'{"inputs": [Nan, NaN, -Infinity, Inf]}').body["outputs"]
    assert math.isnan(first) and math.isnan(rest[0]) and rest[1:] == [-math.inf, math.inf]


def test_several_inputs_and_binary_values(server):
    rows = [{"tag": "é", "signal": [1, 2]}, {"tag": b64(b"\xff"), "signal": [3, 4]}]
    assert server(":predict", {"signature_name": "several", "instances": rows}).body == {
        "predictions": [
            {"tag": "é!", "raw_bytes": b64("é".encode()), "sum": 3},
            {"tag": b64(b"\xff!"), "raw_bytes": b64(b"\xff"), "sum": 7},
        ]
    }
    columns = {"tag": ["a"], "signal": [[1, 2], [3, 4]], "scale": 10}
    assert server(":predict", {"signature_name": "several", "inputs": columns}).body == {
        "outputs": {"tag": ["a!"], "raw_bytes": [b64(b"a")], "sum": [30, 70]}
    }


def test_classify_and_regress(server):
    examples = [{"x": 1.5, "word": "a"}, {"x": [2], "word": b64(b"b")}]
    request = {"signature_name": "regress", "context": {"n": 10}, "examples": examples}
    assert server(":regress", request) == (200, {"results": [11.5, 12.0]})
    assert server(":classify", {"signature_name": "classify", "examples": examples}).body == {
        "results": [[["a", 1.5], ["a?", -1.5]], [["b", 2.0], ["b?", -2.0]]]
    }


def test_a_request_of_many_values(server):
    request = {"signature_name": "regress", "examples": [{"x": [at]} for at in range(4500)]}
    assert server(":regress", request).body == {"results": [*range(4500)]}
    assert server(":predict", {"inputs": [2] * 10_000}).body == {"outputs": [3] * 10_000}


def test_status_metadata_health_and_metrics(server):
    status = {"error_code": "OK", "error_message": ""}
    expected = {
        "model_version_status": [{"version": "123", "state": "AVAILABLE", "status": status}]
    }
    assert server("") == server("versions/123") == (200, expected)
    metadata = server("metadata").body
    assert metadata["model_spec"] == {"name": "m", "signature_name": "", "version": "123"}
    signature = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]
    shape = {"dim": [{"size": "-1", "name": ""}, {"size": "1", "name": ""}], "unknown_rank": False}
    assert signature["inputs"] == {"x": {"dtype": "DT_FLOAT", "tensor_shape": shape, "name": "x:0"}}
    assert signature["method_name"] == "tensorflow/serving/predict"
    assert server("/health") == (200, {"status": "SERVING"})
    assert server.metric('requests_total{method="status",model="m",status="200"}') == 2
    assert server.metric('version_available{model="m",version="123"}') == 1


def of_several(**inputs):
    return {"signature_name": "several", "inputs": {"tag": ["a"], "signal": [[1, 2]]} | inputs}


def of_examples(*examples, **others):
    return {"signature_name": "regress", "examples": examples} | others


REFUSED = [
    ("/v1/models/half:predict", {}, 404, "Servable not found for request: Latest(half)"),
    ("versions/7:predict", {}, 404, "Servable not found for request: Specific(m, 7)"),
    ("versions/7", None, 404, "Could not find version 7 of model m"),
    ("labels/new", None, 400, "Unrecognized servable version label: new"),
    ("/favicon.ico", None, 404, "Not Found"),
    (":train", {}, 400, "Malformed request: POST /v1/models/m:train"),
    (":predict", b"", 400, "The document is empty"),
    (":predict", b'{"inputs": [1,', 400, "JSON Parse error"),
    (":predict", b'{"inputs": "\xff"}', 400, "JSON Parse error"),
    (":predict", b"[" * 100_000, 400, "JSON Parse error"),
    (":predict", b"[NaN," + b"[" * 100_000, 400, "JSON Parse error"),
    (":predict", b'{"inputs": %b1%b}' % (b"[" * 200, b"]" * 200), 400, "dimensions"),
    (":predict", [1], 400, "must be a JSON object, not a list"),
    (":predict", {"inputs": 1, "instances": [1]}, 400, "either 'instances' or 'inputs'"),
    (":predict", {"instances": []}, 400, "one or more values"),
    (":predict", {"instances": [[1], [2, 3]]}, 400, "ragged"),
    (":predict", {"instances": [{"x": 1}, 2]}, 400, "same keys"),
    (":predict", {"instances": ["1"]}, 400, 'has "1", which is not of expected type: float32'),
    (":predict", {"instances": [None]}, 400, "has null"),
    (":predict", {"inputs": {"z": 1}}, 400, "no input named 'z'. It has: x"),
    (":predict", {"inputs": 1, "signature_name": "z"}, 400, "'z' not found"),
    (":predict", {"inputs": 1, "signature_name": 3}, 400, "must be a string"),
    (":predict", {"signature_name": "several", "inputs": {"tag": ["a"]}}, 400, "not given: signal"),
    (":predict", of_several(signal=[[1.5, 2]]), 400, "has 1.5"),
    (":predict", of_several(signal=[[1 << 31, 2]]), 400, "out of range for int32"),
    (":predict", of_several(signal=[[1, 2, 3]]), 400, "int32[?, 2], and has shape [1, 3]"),
    (":predict", of_several(tag=[{"b64": "a$"}]), 400, "Unable to base64 decode"),
    (":regress", {"examples": [{"x": 1}]}, 400, "needs a signature with a string input"),
    (":regress", of_examples(), 400, "one or more objects"),
    (":regress", of_examples({"x": [[1]]}), 400, "flat list"),
    (":regress", of_examples({"x": 1}, context={"x": 2}), 400, "both the context and an example"),
    (":regress", of_examples({"n": 1}), 400, "x"),
]


def test_bad_requests(server, capsys):
    capsys.readouterr()
    for path, body, status, message in REFUSED:
        answer = server(path, body)
        assert (answer.status, [*answer.body]) == (status, ["error"]), message
        assert message in answer.body["error"]
    assert capsys.readouterr().err == ""
    assert server.metric("queued_bytes") == server.metric("queued_requests") == 0


def test_a_file_of_another_kind(serve, tmp_path):
    inputs, outputs = half_plus_two()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.save(tmp_path / "m.gf", sess, inputs, outputs)
    server = serve(tmp_path / "m.gf")
    assert server(":predict", {"instances": [[1]]}).body == {"predictions": [[2.5]]}
    signatures = server("metadata").body["metadata"]["signature_def"]["signature_def"]
    assert signatures["serving_default"]["outputs"]["y"]["name"] == "y:0"


BLOCK = np.arange(3000).reshape(10, 100, 3)


def spoilt(*rows):
    block = BLOCK.tolist()
    block[5][50 : 50 + len(rows)] = rows
    return block


@pytest.mark.parametrize("dtype", [tf.float32, tf.int32, tf.uint8, tf.string])
@pytest.mark.parametrize(
    "value",
    [
        BLOCK.tolist(),
        (BLOCK / 7).tolist(),
        (BLOCK % 256).tolist(),
        spoilt([1, 2], [3, 4, 5, 6]),
        spoilt([1, [2], 3]),
        spoilt(1, [2, 3, 4, 5, 6]),
        *(spoilt([1, odd, 3]) for odd in (0.5, True, None, "2", {}, math.inf, 1 << 63, 1 << 70)),
    ],
)
def test_large_blocks_are_read_as_small_ones_are(value, dtype):
    def outcome(document):
        try:
            return tensors.decode(document["a,["], dtype, "x").tolist()
        except InvalidArgumentError:
            return "refused"

    text = json.dumps({"a,[": value})
    assert outcome(documents.parse(text.encode())[0]) == outcome(json.loads(text))
