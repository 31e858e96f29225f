"""The commands of docs/export.md, run as they are written."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import onnxruntime

import graphflow as tf

from .models import assert_close

GUIDE = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
NETWORK = """
import tensorflow as tf

def build(x):
    return tf.layers.dense(x, 3, name="scores")
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_guide(tmp_path, graphtool, monkeypatch):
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

    for command in "".join(blocks("sh")).splitlines():
        done = graphtool(*shlex.split(command)[1:])
        assert done.returncode == 0, done.stderr
    results = runpy.run_path("use.py")

    slope = 2 * scores[0] / 3
    assert_close(results["slopes"]["scores/bias"], slope)
    assert_close(results["module"].get_parameter("scores/bias"), -0.1 * slope)
    assert_close(onnxruntime.InferenceSession("model.onnx").run(None, {"x": batch})[0], scores)
