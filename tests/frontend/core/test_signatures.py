"""Functions and classes take TensorFlow 1.15's parameters, in its order and with its defaults."""

import ast
import itertools
import json

import numpy as np
import pytest

import graphflow as tf
import signatures

RECORDED = json.loads(signatures.RECORDING.read_text())
# No program makes these objects itself, or they are enums, or they only refuse.
NOT_CONSTRUCTED = (
    "DType Operation Tensor UnconnectedGradients VariableAggregation VariableSynchronization "
    "Iterator ReparameterizationType OpError UnknownError Server WorkerSessionCreator "
    "TestCase"
)
# Layers call these by position, and TensorFlow's own subclasses disagree on their parameters.
CALLED_BY_POSITION = "build call"


def _parsed(written):
    """The name and default of each parameter that can be given by position."""
    return [x.split("=") for x in itertools.takewhile(lambda x: x[0] != "*", written)]


def _fits(ours, theirs):
    if ours[0] != theirs[0] or len(ours) < len(theirs):
        return False
    if len(theirs) == 1 or ours == theirs or "..." in (ours[1], theirs[1]):
        return True
    return ast.literal_eval(ours[1]) == ast.literal_eval(theirs[1])


def _difference(path):
    ours = signatures.parameters(tf, path)
    pairs = itertools.zip_longest(_parsed(ours), _parsed(RECORDED[path].split()), fillvalue=[""])
    if not all(theirs == [""] or _fits(mine, theirs) for mine, theirs in pairs):
        return f"{path}({' '.join(ours)}) is ({RECORDED[path]}) in TensorFlow"
    return None


def test_parameters_are_tensorflows():
    exempt = f"{NOT_CONSTRUCTED} {CALLED_BY_POSITION}".split()
    compared = [path for path in RECORDED if path.rpartition(".")[2] not in exempt]
    assert len(compared) > 1900
    assert "\n".join(filter(None, map(_difference, compared))) == ""


def _run(fetches):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        return sess.run(fetches)


def test_layer_functions_take_everything_by_position():
    starts = [tf.zeros_initializer(), tf.ones_initializer()] * 2
    options = -1, 0.9, 0.1, True, True, *starts, None, None, None, None, True, True, "bn"
    tf.layers.batch_normalization(tf.ones([2, 2]), *options)
    assert len(tf.get_collection(tf.GraphKeys.UPDATE_OPS, "bn")) == 2
    for reuse in (None, True):
        tf.layers.dense([[1.0]], 1, None, False, *[None] * 7, False, "frozen", reuse)
    assert [v.op.name for v in tf.global_variables("frozen")] == ["frozen/kernel"]
    assert not tf.trainable_variables("frozen")


def test_parallel_stack_takes_a_name_second():
    assert tf.parallel_stack([[1], [2]], "pair").op.name.startswith("pair")


def test_a_strided_slice_assigns_to_its_variable():
    v = tf.Variable([1, 2, 3])
    assert _run(tf.strided_slice(v, [1], [3], var=v).assign([7, 8])).tolist() == [1, 7, 8]


def test_conversions_are_tried_in_order_of_priority():
    class Box:
        pass

    for priority, value in (3, 30), (2, 20), (1, None):
        tf.register_tensor_conversion_function(
            Box, lambda _, v=value, **__: tf.constant(v) if v else NotImplemented, priority
        )
    assert tf.get_static_value(tf.convert_to_tensor(Box())) == 20


def test_a_static_value_may_be_partial():
    sizes = tf.stack([tf.placeholder(tf.int32, []), 3])
    assert tf.get_static_value(sizes) is None
    assert tf.get_static_value(sizes, True).tolist() == [None, 3]


def test_nest_expands_composites():
    structure = {"a": tf.SparseTensor([[0]], [2], [1]), "b": tf.constant(1)}
    assert len(tf.nest.flatten(structure, True)) == 4
    copy = _run(tf.nest.map_structure(lambda x: x * 2, structure, expand_composites=True))
    assert (copy["a"].values.tolist(), copy["a"].dense_shape.tolist(), copy["b"]) == ([4], [2], 2)


def test_an_initializer_verifies_the_shape_on_request():
    assert tf.constant_initializer([1, 2])([3]).shape == [3]
    with pytest.raises(TypeError, match="shape"):
        tf.constant_initializer([1, 2])([3], verify_shape=True)


def test_slims_variables_take_their_device_and_contribs_metrics_their_keywords():
    assert tf.contrib.slim.model_variable("v", [], device="/cpu:1").device == "/device:CPU:1"
    metric = tf.contrib.metrics.streaming_precision([True, True], labels=[True, False])
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        np.testing.assert_equal(sess.run(metric[1]), 0.5)
