"""Parts of the graph's API whose results are graphflow's own, and so have no oracle case."""

import json

import numpy as np
import pytest
from graphflow.python.client import timeline

import graphflow as tf


def test_create_op_builds_tensorflows_ops_and_keeps_unknown_ones():
    graph, x = tf.get_default_graph(), tf.constant([-1.0, 2.0])
    relu = graph.create_op("Relu", [x], name="y", attrs={"T": tf.AttrValue(type=1)})
    custom = graph.create_op("Custom", [x], [tf.float32])
    assert [node.op for node in graph.as_graph_def().node] == ["Const", "Relu", "Custom"]
    assert relu.traceback[0][0] == __file__
    with tf.Session() as sess:
        assert sess.run("y:0").tolist() == [0, 2]
        with pytest.raises(tf.errors.UnimplementedError, match="Custom"):
            sess.run(custom.outputs)


def test_a_traced_run_is_one_event():
    metadata = tf.RunMetadata()
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
    tf.Session().run(tf.constant(1) + 1, options=options, run_metadata=metadata)
    trace = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())
    assert [event["name"] for event in trace["traceEvents"]] == ["step"]


def test_a_meta_graph_as_text_is_tensorflows(tmp_path):
    tf.Variable([1.0, 2.0], name="v")
    message = tf.train.Saver().export_meta_graph(tmp_path / "m.meta", as_text=True)
    assert isinstance(message, tf.MetaGraphDef)
    assert tf.train.import_meta_graph(tmp_path / "m.meta", graph=(graph := tf.Graph()))
    assert [x.name for x in graph.get_collection("variables")] == ["v:0"]


@pytest.mark.parametrize("kind", ["delta_orthogonal", "orthogonal_1d"])
def test_an_orthogonal_filter_keeps_the_norm_at_every_frequency(kind):
    initializer = getattr(tf.contrib.framework, f"convolutional_{kind}")(gain=2.0, seed=1)
    spectrum = np.fft.fft(tf.Session().run(initializer([3, 4, 6])), 8, axis=0)
    np.testing.assert_allclose(np.linalg.svd(spectrum, compute_uv=False), 2, rtol=1e-5)


def test_a_random_op_in_a_py_function_draws_once():
    def same():
        x = tf.random_normal([])
        return [(x + 0).numpy(), x * 1]

    first, second = tf.Session().run(tf.py_function(same, [], [tf.float32] * 2))
    assert first == second


def test_a_function_may_make_its_variables():
    @tf.function
    def counted():
        count = tf.get_variable("count", initializer=0)
        count.assign_add(1)
        return count

    result = counted()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert [sess.run(result) for _ in range(2)] == [1, 2]


def test_jacobians_of_complex_functions_are_by_parts():
    x = tf.constant(1 - 2j, tf.complex128)
    with tf.Session():
        for jacobian in tf.test.compute_gradient(x, (), (3 + 4j) * x, ()):
            np.testing.assert_allclose(jacobian, [[3, 4], [-4, 3]])


def test_graphs_are_compared_in_any_order():
    tf.constant(1, name="a") + tf.constant(2, name="b")
    graph_def = tf.get_default_graph().as_graph_def()
    other = tf.GraphDef(node=graph_def.node[::-1])
    tf.test.assert_equal_graph_def(other, graph_def)
    other.node[0].op = "Sub"
    with pytest.raises(AssertionError, match='op: "Sub"'):
        tf.test.assert_equal_graph_def(other, graph_def)
