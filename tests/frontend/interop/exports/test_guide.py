"""The commands of docs/export.md as they are written, and its way for TensorFlow's own files."""

import re
import runpy
import shlex
from pathlib import Path

import jax
import numpy as np
import onnxruntime
import pytest
import torch

import graphflow as tf
from graphtool.commands.convert import convert

from .models import assert_close

GUIDE = (Path(__file__).parents[4] / "docs" / "export.md").read_text()
NETWORK = """
import tensorflow as tf

def build(x):
    return tf.layers.dense(x, 3, name="scores")
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.mark.parametrize("commands", blocks("sh"), ids=["convert", "exec"])
def test_the_guide(tmp_path, graphtool, monkeypatch, commands):
    monkeypatch.chdir(tmp_path)
    logits = tf.layers.dense(tf.placeholder(tf.float32, [None, 4], "x"), 3, name="scores")
    batch = np.ones((8, 4), np.float32)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.train.Saver().save(sess, "checkpoints/model")
        scores = sess.run(logits, {"x:0": batch})
    script, use = blocks("python")
    for name, text in {"network.py": NETWORK, "export.py": script, "use.py": use}.items():
        Path(name).write_text(text)

    for command in commands.splitlines():
        done = graphtool(*shlex.split(command)[1:])
        assert done.returncode == 0, done.stderr
    results = runpy.run_path("use.py")

    slope = 2 * scores[0] / 3
    assert_close(results["slopes"]["scores/bias"], slope)
    assert_close(results["module"].get_parameter("scores/bias"), -0.1 * slope)
    assert_close(onnxruntime.InferenceSession("model.onnx").run(None, {"x": batch})[0], scores)


@pytest.mark.parametrize("name", ["mlp", "cnn", "lstm", "transformer"])
def test_a_checkpoint_of_tensorflows_gives_its_numbers_everywhere(tmp_path, name):
    folder = Path(__file__).parents[3] / "data" / "tensorflow_graphs" / name
    convert(folder / "model.meta", tmp_path / "model.gf", outputs=["y", "loss"])
    convert(tmp_path / "model.gf", tmp_path / "model.onnx")
    model, want = tf.load(tmp_path / "model.gf"), dict(np.load(folder / "expected.npz"))

    x = torch.tensor(want["x"], requires_grad=True)
    outputs = model.to_torch()(x=x)
    assert_close(outputs["y"], want["y"])
    assert_close(torch.autograd.grad(outputs["loss"], x)[0], want["dx"])

    function, params = model.to_jax()
    slope = jax.grad(lambda x: function(params, x=x)["loss"])
    y, dx = jax.jit(lambda x: (function(params, x=x)["y"], slope(x)))(want["x"])
    assert_close(y, want["y"])
    assert_close(dx, want["dx"])

    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_close(session.run(["y"], {"x": want["x"]})[0], want["y"])
