"""How the files here were made. They are frozen: a later format gets a folder of its own."""

import json
from pathlib import Path

import numpy as np

import graphflow as tf
from graphflow_format.ir.dtypes import ANY

HERE = Path(__file__).parent
RUNS = 3


def training():
    """Variables with an optimizer's slots, a seeded stream, a default, collections and a device."""
    tf.set_random_seed(7)
    x, y = tf.placeholder(tf.float32, [None, 4, 4, 1], "x"), tf.placeholder(tf.int64, None, "y")
    keep = tf.placeholder_with_default(0.75, [])
    with tf.device("/cpu:0"):
        features = tf.layers.max_pooling2d(tf.layers.conv2d(x, 2, 3, padding="same"), 2, 2)
    logits = tf.layers.dense(tf.nn.dropout(tf.nn.leaky_relu(tf.layers.flatten(features)), keep), 3)
    loss = tf.losses.sparse_softmax_cross_entropy(tf.reshape(y, [-1]), logits)
    train = tf.train.AdamOptimizer(0.05).minimize(loss, tf.train.get_or_create_global_step())
    for plain in (True, -3, 0.5, "naïve", b"\0\xff"):
        tf.add_to_collection("notes", plain)
    feeds = {"x": (np.arange(32).reshape(2, 4, 4, 1) % 7 / 4).tolist(), "y": [0, 2]}
    return {"x": x, "y": y, "keep": keep}, {"loss": loss}, {"train": train}, feeds


def control():
    """Programs inside programs that use a variable, and lists, differentiated."""
    x, calls = tf.placeholder(tf.float64, [3, 2], "x"), tf.Variable(0, name="calls")

    def step(total, row):
        with tf.control_dependencies([calls.assign_add(1)]):
            return tf.cond(row[0] > 0, lambda: tf.sin(total * row), lambda: total - row)

    totals = tf.scan(step, x)
    outputs = {"totals": totals, "slope": tf.gradients(totals, x)[0], "calls": calls}
    return {"x": x}, outputs, {}, {"x": [[1, 2], [-0.5, 3], [0.25, -1]]}


def values():
    """Each dtype at its extremes, empty and scalar tensors, and a queue's lists of attributes."""
    outputs = {"empty": tf.zeros([2, 0]), "scalar": tf.constant(0.1, tf.float64)}
    for dtype in sorted(ANY, key=lambda dtype: dtype.name):
        words = {"string": [b"", b"a\0b"], "bool": [True, False]}
        pair = words.get(dtype.name) or [dtype.min, dtype.max]
        outputs[dtype.name] = tf.Variable(np.array([pair] * 9, dtype.numpy), name=dtype.name)[-1]
    queue = tf.FIFOQueue(2, [tf.int32, tf.string], [[], [1]])
    with tf.control_dependencies([queue.enqueue([5, [tf.as_string(1.5, precision=1)]])]):
        outputs["number"], outputs["text"] = queue.dequeue()
    return {}, outputs, {}, {}


def plain(x):
    array = np.asarray(x, object if isinstance(x, bytes) else None)
    listed = array.astype(bytes).astype(str) if array.dtype.hasobject else array
    return {"dtype": tf.as_dtype(array.dtype).name, "shape": array.shape, "value": listed.tolist()}


if __name__ == "__main__":
    expected = {}
    for build in (training, control, values):
        with tf.Graph().as_default(), tf.Session(backend="numpy") as sess:
            inputs, outputs, targets, feeds = build()
            sess.run(tf.global_variables_initializer())
            fed = {inputs[name]: value for name, value in feeds.items()}
            sess.run([outputs, targets], fed)
            tf.save(HERE / f"{build.__name__}.gf", sess, inputs, outputs, targets)
            runs = [sess.run([outputs, targets], fed)[0] for _ in range(RUNS)]
            runs = [{name: plain(x) for name, x in run.items()} for run in runs]
            expected[f"{build.__name__}.gf"] = {"inputs": feeds, "runs": runs}
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")

    # A graph without values, which has its initializers and a Python object that was left out.
    with tf.Graph().as_default():
        tf.add_to_collection("doubled", tf.Variable([1, 2], name="v") * 2)
        tf.add_to_collection("python", tf.py_func(lambda: 1, [], tf.int64))
        tf.train.export_meta_graph(HERE / "graph.meta")
