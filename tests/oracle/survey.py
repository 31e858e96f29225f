"""Record the names that TensorFlow 1.15 gives to what each line of calls.txt makes.

    python tests/oracle/survey.py  # where TensorFlow 1.15 is installed

A line is an expression over the tensors in `inputs`. In it, `**n` and `**s` stand where a `name`
or a `scope` may be given. test_result_names.py compares graphflow with the recording.

Two marks at the start of a line record where graphflow differs. After `+`, TensorFlow adds ops
outside any scope that change the numbers of later ones. After `~`, the results' names differ too.
"""

import contextlib
import json
import re
import types
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
RECORDING = HERE / "recorded" / "survey.json"


def calls():
    """Each expression, with the parts of `names` that are the same in graphflow."""
    lines = (HERE / "calls.txt").read_text().splitlines()
    same = {"~": ["variables"], "+": ["variables", "results"]}
    return {
        line.lstrip("~+ "): same.get(line[0], ["variables", "results", "next"])
        for line in lines
        if line and line[0] != "#"
    }


def _floats(*shape):
    """Numbers in (0, 1) that depend on the shape alone."""
    return np.random.RandomState(sum(shape)).uniform(0.1, 0.9, shape).astype(np.float32)


# Those with an axis of examples first, whose size may be left unknown.
BATCHES = {
    "x": _floats(2, 3),
    "y": 1 - _floats(2, 3) ** 2,
    "u": _floats(2),
    "seq": _floats(2, 4, 3),
    "img": _floats(2, 4, 4, 3),
    "big": _floats(1, 12, 12, 1),
    "vol": _floats(1, 4, 4, 4, 2),
    "pic": _floats(4, 4, 3),
    "ids": np.int32([1, 0]),
    "ids64": np.int64([1, 0]),
    "tags": np.int32([[0, 1, 2, 1], [2, 2, 0, 1]]),
    "lens": np.int32([4, 2]),
    "mask": np.array([True, False]),
    "words": np.array([b"1 2", b"3"], object),
    "half": _floats(2, 3).astype(np.float16),
}
FIXED = {
    "p": np.float32(0.75),
    "i": np.int32(1),
    "flag": np.True_,
    "b": _floats(3),
    "w": _floats(3, 3) + np.eye(3, dtype=np.float32),
    "spd": np.float32([[2, 0.5, 0], [0.5, 3, 1], [0, 1, 4]]),
    "k1": _floats(2, 3, 3),
    "k2": _floats(2, 2, 3, 3),
    "k3": _floats(2, 2, 2, 2, 2),
    "point": _floats(1, 1, 9, 2),
    "boxes": np.float32([[0, 0, 0.5, 0.5], [0.2, 0.1, 1, 1]]),
}


def inputs(tf, call, batch_known):
    """The names that a line uses, with tensors that are all under the scope `in`."""

    def fed(name, value, known=True):
        shape = np.shape(value) if known else (None, *value.shape[1:])
        return tf.placeholder_with_default(value, shape, name)

    def sparse(name, values):
        return tf.SparseTensor(tf.constant([[0, 0], [0, 2], [1, 1]], tf.int64), values, [2, 3])

    makers = {
        **{key: lambda name: fed(name, BATCHES[name], batch_known) for key in BATCHES},
        **{key: lambda name: fed(name, FIXED[name]) for key in FIXED},
        "v": lambda name: tf.Variable(FIXED["w"], name=name),
        "step": lambda name: tf.Variable(3, False, name=name),
        "sp": lambda name: sparse(name, fed(name, FIXED["b"])),
        "spi": lambda name: sparse(name, fed(name, np.int64([2, 0, 1]))),
    }
    with tf.name_scope("in"):
        used = {key: makers[key](key) for key in sorted({*re.findall(r"\w+", call)} & {*makers})}
    return dict(
        used, tf=tf, nn=tf.nn, slim=tf.contrib.slim, rnn=tf.contrib.rnn, once=once, inside=inside
    )


def once(value, function):
    """Lets an expression use a value twice."""
    return function(value)


def inside(scope, function):
    with scope:
        return function()


def leaves(tf, value):
    if isinstance(value, tf.SparseTensor):
        return [value.indices, value.values, value.dense_shape]
    if isinstance(value, tf.IndexedSlices):
        return [value.values]
    if isinstance(value, dict):
        return leaves(tf, [value[key] for key in sorted(value)])
    if isinstance(value, (list, tuple, types.GeneratorType)):
        return [leaf for item in value for leaf in leaves(tf, item)]
    return [value] if hasattr(value, "name") else []


def evaluate(tf, call, known, name=None):
    given = {"n": {"name": name} if name else {}, "s": {"scope": name} if name else {}}
    return leaves(tf, eval(call, dict(known, **given)))


def _taken(graph):
    """The names outside all scopes that a later op cannot have, in lower case."""
    counts = getattr(graph, "_names_in_use", None) or graph._name_counts
    stems = {re.sub(r"_\d+$", "", name) for name in counts if "/" not in name} - {"in"}
    following = (graph.unique_name(stem, mark_as_used=False) for stem in stems)
    return sorted(name for name in following if name not in stems)


def names(tf, call, batch_known):
    """What three calls in a row give: two plain ones, and one with a name if it takes one."""
    with tf.Graph().as_default() as graph, tf.variable_scope("", reuse=tf.AUTO_REUSE):
        known = inputs(tf, call, batch_known)
        results = evaluate(tf, call, known)
        following = _taken(graph)
        for name in (None, "own") if re.search(r"\*\*[ns]\b", call) else (None,):
            results += evaluate(tf, call, known, name)
        variables = tf.global_variables() + tf.local_variables()
        return {
            "results": [x.name for x in results],
            "variables": sorted(x.op.name for x in variables if not x.name.startswith("in/")),
            "next": following,
        }


def fingerprint(value):
    """The shape of an array, and a sum in which each element has its own weight."""
    array = np.asarray(value)
    flat = [sum(x) for x in array.flat] if array.dtype.kind in "OS" else array.ravel()
    total = np.nan_to_num(np.array(flat, np.float64)).clip(-1e9, 1e9) @ np.sqrt(
        np.arange(array.size) + 1
    )
    return [*array.shape, float(f"{total:.5g}")]


def _defined_outputs(op):
    """Outside training, TensorFlow leaves a fused batch norm's statistics unset."""
    inference = op.type == "FusedBatchNormV3" and not op.get_attr("is_training")
    return op.outputs[:1] if inference else op.outputs


def values(tf, call, wanted):
    """The fingerprint of each tensor that can be fetched, and whose op is `wanted`."""
    with tf.Graph().as_default() as graph:
        evaluate(tf, call, inputs(tf, call, False))
        tensors = [
            y
            for op in graph.get_operations()
            if graph.is_fetchable(op) and not op.name.startswith("in/") and wanted(op)
            for y in _defined_outputs(op)
            if y.dtype.name not in ("resource", "variant")
        ]
        variables = tf.global_variables() + tf.local_variables()
        with tf.Session() as sess:
            for variable in variables:
                variable.load(_floats(*variable.shape.as_list()).astype(_numpy(variable)), sess)
            found = sess.run({y.name: y for y in tensors})
        return {name: fingerprint(x) for name, x in found.items()}


def _numpy(x):
    return x.dtype.base_dtype.as_numpy_dtype


def sparse_gradients(tf, call):
    """The inputs for which the gradient of the results is an IndexedSlices."""

    def is_float(x):
        return isinstance(x, (tf.Tensor, tf.Variable)) and x.dtype.is_floating

    with tf.Graph().as_default():
        known = inputs(tf, call, False)
        ys = list(filter(is_float, evaluate(tf, call, known)))
        xs = {name: x for name, x in known.items() if is_float(x)}
        gradients = iter(tf.gradients(ys, list(xs.values())) if ys and xs else [None] * len(xs))
        return [name for name in xs if isinstance(next(gradients), tf.IndexedSlices)]


# What only TensorFlow runs


def _repeatable(op):
    """Whether an op of TensorFlow's runs whatever the conditions, and gives the same each time."""
    if not hasattr(op, "repeatable"):
        op.repeatable = True  # a loop leads back here
        unseeded = "seed2" in op.node_def.attr and not op.get_attr("seed2")
        writes = any(x.is_ref for x in op.op_def.input_arg)
        waits = re.search("Queue|Reader|Iterator", op.type)
        sources = [x.op for x in op.inputs] + op.control_inputs
        op.repeatable = not (unseeded or writes or waits) and all(map(_repeatable, sources))
    return op.repeatable


def _comparable(op):
    inner = op._control_flow_context is not None or op.type in ("Switch", "RefSwitch")
    # The constants that Python values become are left out, to keep the recording small.
    argument = op.type == "Const" and op.name.rpartition("/")[0] in op.graph._nodes_by_name
    return not (inner or argument) and _repeatable(op) and "Initializer" not in op.name


def observe(tf, call):
    unknown, known = (names(tf, call, batch_known) for batch_known in (False, True))
    seen = {"names": [unknown] if known == unknown else [unknown, known]}
    seen["values"] = values(tf, call, _comparable)
    with contextlib.suppress(LookupError, ValueError):  # there is no gradient
        seen["sparse"] = sparse_gradients(tf, call)
    return seen


def record():
    """Only the lines that are not in the recording yet are evaluated."""
    import tensorflow as tf

    tf.logging.set_verbosity(tf.logging.ERROR)
    recorded = json.loads(RECORDING.read_text()) if RECORDING.exists() else {}
    lines = []
    for call in calls():
        seen = recorded.get(call) or observe(tf, call)
        lines.append(f"{json.dumps(call)}:{json.dumps(seen, separators=(',', ':'))}")
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
