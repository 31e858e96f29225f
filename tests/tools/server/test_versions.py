"""Which versions are served as their folders come, change and go."""

import asyncio
import shutil

import pytest

import graphflow as tf
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.records import frame
from graphtool.server.samples import WARMUP_FILE
from graphtool.server.settings import read_sources

ONE = {"instances": [1]}


def times(factor):
    def build():
        x = tf.placeholder(tf.float32, [None])
        return {"x": x}, {"y": x * tf.Variable(float(factor))}

    return build


def factor(server, path=":predict"):
    return server(path, ONE).body["predictions"][0]


def states(server):
    statuses = server("").body["model_version_status"]
    return [(x["version"], x["state"], x["status"]["error_code"]) for x in statuses]


def test_a_new_version_loses_no_request(serve, export):
    server, answers = serve(export(times(1), 9)), []
    export(times(2), 10)

    async def client(changing):
        while not changing.done():
            answers.append(await server.send(":predict", ONE))

    async def change():
        await server.application.refresh()
        changing = asyncio.create_task(server.application.refresh())
        await asyncio.gather(*(client(changing) for _ in range(4)))

    server.wait(change())
    assert {x.status for x in answers} == {200}
    assert factor(server) == 2
    assert states(server) == [("10", "AVAILABLE", "OK"), ("9", "END", "OK")]
    assert server("versions/9:predict", ONE).status == 404


def test_a_damaged_version_is_passed_over_until_it_is_mended(serve, export):
    server = serve(export(times(1)))
    (weights,) = export(times(2), 2).glob("2/variables/*.data*")
    whole = weights.read_bytes()
    weights.write_bytes(whole[::-1])
    server.poll()
    assert factor(server) == 1
    assert states(server) == [("2", "END", "DATA_LOSS"), ("1", "AVAILABLE", "OK")]
    assert factor(serve(weights.parents[2])) == 1
    weights.write_bytes(whole + b"\0")
    server.poll()
    assert factor(server) == 2


def test_versions_that_are_removed(serve, export):
    export(times(1))
    server = serve(base := export(times(2), 2))
    (base / "3").mkdir()
    (base / "temp-4").mkdir()
    shutil.rmtree(base / "2")
    server.poll()
    assert factor(server) == 1
    shutil.rmtree(base)
    server.poll()
    assert factor(server) == 1


def test_a_file_that_is_replaced(serve, tmp_path):
    def save(by):
        with tf.Graph().as_default(), tf.Session() as sess:
            inputs, outputs = times(by)()
            sess.run(tf.global_variables_initializer())
            tf.save(tmp_path / "m.gf", sess, inputs, outputs)

    save(1)
    server = serve(tmp_path / "m.gf")
    (tmp_path / "m.gf").write_bytes(b"cut off")
    server.poll()
    assert factor(server) == 1
    save(2)
    server.poll()
    assert factor(server) == 2


def test_policies_and_labels(serve, export, tmp_path):
    for version in (1, 2, 3):
        base = export(times(version), version).as_posix()
    text = f"""model_config_list {{
        config {{
          name: "m" base_path: "{base}" model_platform: "tensorflow"
          model_version_policy {{ specific {{ versions: 1 versions: 2 }} }}
          version_labels {{ key: "stable" value: 1 }}
        }}
        config {{ name: "every" base_path: "{base}" model_version_policy {{ all {{}} }} }}
    }}"""
    (tmp_path / "models.config").write_text(text, "utf-8-sig", newline="\r\n")
    server = serve(read_sources(tmp_path / "models.config"))
    assert (factor(server), factor(server, "labels/stable:predict")) == (2, 1)
    assert [factor(server, f"/v1/models/every/versions/{n}:predict") for n in (1, 3)] == [1, 3]


@pytest.mark.parametrize("text", ["", "model_config_list { config { name: 'm' } }", "other: 1"])
def test_a_bad_list_of_models(tmp_path, text):
    (tmp_path / "models.config").write_text(text)
    with pytest.raises(tf.errors.OpError, match=r"models\.config"):
        read_sources(tmp_path / "models.config")


def test_the_warm_up_file(serve, export, capsys):
    def build():
        x = tf.placeholder(tf.string, [None])
        return {"x": x}, {"y": tf.strings.to_number(tf.strings.substr(x, 40, 2))}

    def record(*texts):
        log = messages.PredictionLog()
        log.predict_log.request.inputs["x"].CopyFrom(tf.make_tensor_proto(texts))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(frame(log.SerializeToString()))

    path = (base := export(build)) / "1" / WARMUP_FILE
    serve(base)
    assert "runs each request alone, as no input was found" in capsys.readouterr().err
    record("x" * 40 + "12", "x" * 40 + "34")
    serve(base)
    assert "runs in batches" in capsys.readouterr().err
    record("too short")
    with pytest.raises(tf.errors.InvalidArgumentError):
        serve(base)
