import importlib.metadata
import unittest

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.namespaces import inner, left_out, stubs

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def run(fetches):
    return tf.Session().run(fetches)


def test_every_tabled_name_resolves():
    for name, target in stubs.TARGETS.items():
        assert stubs.resolve(name) is stubs.resolve(target), name
    for view, sources in stubs.VIEWS.items():
        module = importlib.import_module(f"graphflow.{view}")
        last = sources and stubs.resolve(sources.split()[-1])
        assert {x for x in getattr(last, "__all__", ()) if not hasattr(module, x)} == set(), view


def test_inner_paths_give_the_public_objects():
    from graphflow.contrib.framework.python.ops import arg_scope
    from graphflow.python.framework import dtypes, ops, tensor_shape, tensor_util
    from graphflow.python.ops import array_ops, init_ops, nn_ops
    from graphflow.python.ops.variable_scope import get_variable
    from graphflow.python.training.adam import AdamOptimizer

    assert arg_scope is tf.contrib.framework.arg_scope
    assert ops.convert_to_tensor is tf.convert_to_tensor
    assert (array_ops.concat, nn_ops.relu) == (tf.concat, tf.nn.relu)
    assert (get_variable, AdamOptimizer) == (tf.get_variable, tf.train.AdamOptimizer)
    assert init_ops.Zeros is init_ops.zeros_initializer
    assert dtypes is tf.dtypes is tf.types
    assert tensor_shape.matrix(2, None).as_list() == [2, None]
    assert tensor_shape.unknown_shape(ndims=1).as_list() == [None]
    assert tensor_util.constant_value(tf.constant(3)) == 3
    assert tf.python.control_flow_ops.cond is tf.cond
    assert tf.python.ops.rnn_cell_impl._linear is tf.nn.rnn_cell._linear is tf.contrib.rnn._linear


def test_a_second_name_loads_no_second_copy():
    assert (
        importlib.import_module("graphflow.compat.v1.train.queue_runner") is tf.train.queue_runner
    )
    assert tf.train.__name__ == "graphflow.train"


def test_inner_functions():
    from graphflow.python.ops import control_flow_ops, gen_nn_ops

    count = tf.Variable(0)
    after = control_flow_ops.with_dependencies([count.assign_add(1)], tf.constant(5))
    image = tf.constant([1.0, 4, 3, 2], shape=[1, 2, 2, 1])
    window = [1, 2, 2, 1], [1, 2, 2, 1], "VALID"
    unpooled = gen_nn_ops._max_pool_grad(
        image, tf.nn.max_pool(image, *window), [[[[7.0]]]], *window
    )
    with tf.Session() as sess:
        sess.run(count.initializer)
        assert (sess.run(after), sess.run(count)) == (5, 1)
        assert sess.run(unpooled).ravel().tolist() == [0, 7, 0, 0]
        assert sess.run(gen_nn_ops.relu_grad([2.0, 3.0], [-1.0, 1.0])).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("statement", "error", "nearest"),
    [
        ("tf.matmull", AttributeError, "tf.matmul"),
        ("tf.nn.rellu", AttributeError, "tf.nn.relu"),
        ("tf.linalg.eyes", AttributeError, "tf.linalg.eye"),
        ("tf.summary.Filewriter", AttributeError, "tf.summary.FileWriter"),
        ("tf.initialise_all_variables", AttributeError, "tf.initialize_all_variables"),
        ("from graphflow.train import Savr", ImportError, "tf.train.Saver"),
        ("import graphflow.python.ops.aray_ops", ImportError, "tf.python.ops.array_ops"),
    ],
)
def test_a_missing_name_comes_with_the_nearest(statement, error, nearest):
    with pytest.raises(error, match=f"^graphflow has no tf.* {nearest}$"):
        exec(statement)


@pytest.mark.parametrize("name", ["contrib.predicates", "image.decode_wav", "nn.conv4d", "nn.gelu"])
def test_an_unrelated_name_is_not_suggested(name):
    with pytest.raises(AttributeError, match=r"^graphflow has no tf.\S+$"):
        stubs.resolve(name)


def test_left_out_families_say_so():
    for path in " ".join(left_out.FAMILIES.values()).split():
        if path.endswith(".*"):
            stubs.resolve(path.removesuffix(".*"))
        with pytest.raises(AttributeError, match="left out"):
            stubs.resolve(path)


def test_what_is_left_out_imports_and_fails_when_used():
    from graphflow.contrib.eager.python import tfe
    from graphflow.contrib.timeseries.python.timeseries.model import Model
    from graphflow.python.ops import gen_sdca_ops

    class Own(Model):
        pass

    for use in (lambda: tfe.defun, Model, Own, lambda: gen_sdca_ops.sdca_fprint):
        with pytest.raises(AttributeError, match=r"^graphflow has no tf.* left out; \w"):
            use()
    assert not hasattr(tf, "enable_eager_execution")
    assert not isinstance(X, tf.RaggedTensor)
    assert tf.float32 != tf.qint8 and not tf.qint8.is_compatible_with(tf.float32)
    with pytest.raises(TypeError, match="quantized types are left out"):
        tf.zeros([1], tf.qint8)


def test_every_inner_module_of_tensorflow_imports():
    from graphflow.contrib.rnn.python.ops.fused_rnn_cell import LSTMBlockFusedCell

    assert LSTMBlockFusedCell is tf.contrib.rnn.LSTMBlockFusedCell
    for path in sorted(inner._paths()[1]):
        package, _, name = path.rpartition(".")
        exec(f"from {f'graphflow.{package}'.rstrip('.')} import {name}")


def test_version_is_that_of_the_api():
    assert tf.__version__ == tf.VERSION == tf.version.VERSION == "1.15.5"
    assert importlib.metadata.version("graphflow-ml") == tf.version.GRAPHFLOW_VERSION


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: tf.concat(1, [X, X]), np.hstack([X, X])),
        (lambda: tf.concat(0, values=[X, X]), np.vstack([X, X])),
        (lambda: tf.concat(concat_dim=1, values=[X, X]), np.hstack([X, X])),
        (lambda: tf.split(1, 3, X), np.split(X, 3, 1)),
        (lambda: tf.split(0, 2, value=X), np.split(X, 2)),
        (lambda: tf.split(split_dim=1, num_split=3, value=X), np.split(X, 3, 1)),
        (lambda: tf.reverse(X, [False, True]), X[:, ::-1]),
        (lambda: tf.reverse(X, dims=[True, False]), X[::-1]),
        (lambda: tf.reverse(X, [0, 1]), X[::-1, ::-1]),
        (lambda: tf.select(X > 2, t=X, e=-X), np.where(X > 2, X, -X)),
        (lambda: tf.batch_matmul(X[None], X[None], adj_y=True), (X @ X.T)[None]),
        (lambda: tf.pack(tf.unpack(tf.neg(tf.sub(tf.mul(X, X), X)))), X - X * X),
        (lambda: tf.inv([2.0, 4.0]), [0.5, 0.25]),
    ],
)
def test_old_spellings(build, expected):
    np.testing.assert_array_equal(run(build()), expected)


def test_an_axis_given_twice_is_refused():
    with pytest.raises(TypeError, match="twice"):
        tf.concat([X, X], axis=0, concat_dim=1)
    with pytest.raises(TypeError, match="axis"):
        tf.concat(0, [X, X], axis=1)


def test_events_writer(tmp_path):
    writer = tf.python.pywrap_tensorflow.EventsWriter(bytes(tmp_path / "events"))
    writer.WriteEvent(tf.Event(step=7))
    writer.Close()
    (file,) = tmp_path.iterdir()
    assert list(tf.train.summary_iterator(str(file)))[-1].step == 7


def test_nest_up_to():
    assert tf.nest.flatten_up_to({"b": 0, "a": 0}, {"a": [1, 2], "b": 3}) == [[1, 2], 3]
    assert tf.nest.map_structure_up_to((0, [0]), sum, ([1, 2], [[3]])) == (3, [3])


def test_devices_follow_the_chosen_one(monkeypatch):
    from graphflow.python.client import device_lib

    monkeypatch.setenv("GRAPHFLOW_DEVICE", "cpu")
    assert [device.device_type for device in device_lib.list_local_devices()] == ["CPU"]
    assert (tf.test.is_gpu_available(), tf.test.gpu_device_name()) == (False, "")


def outcome(body):
    """How a tf.test.TestCase with this one test ends."""
    case = type("Case", (tf.test.TestCase,), {"test_it": body})
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert not result.errors, result.errors[0][1]
    return "fails" if result.failures else "passes"


@pytest.mark.parametrize(
    ("method", "right", "wrong"),
    [
        ("assertAllClose", ([1.0], [1 + 1e-7]), ([1.0], [1.01])),
        ("assertAllClose", ({"a": [X, [1]]}, {"a": [X, [1]]}), ({"a": [X, [1]]}, {"a": [X, [2]]})),
        ("assertAllClose", ([1, 1], [1, 1]), ([1, 1], 1)),
        ("assertAllCloseAccordingToType", (np.float16(1), 1.0005), (np.float32(1), 1.0005)),
        ("assertNotAllClose", (1, 2), (1, 1)),
        ("assertAllEqual", ([b"a"], np.array([b"a"], object)), ([b"a"], [b"b"])),
        ("assertNotAllEqual", (X, X + 1), (X, X)),
        ("assertAllGreater", (X, -1), (X, 0)),
        ("assertAllLessEqual", (X, 5), (X, 4)),
        ("assertAllInRange", (X, 0, 5), (X, 0, 5, False, True)),
        ("assertAllInSet", ([1, 2], {1, 2, 3}), ([1, 4], {1, 2, 3})),
        ("assertNear", (1, 1.1, 0.2), (1, 1.3, 0.2)),
        ("assertArrayNear", ([1], [1.1], 0.2), ([1], [1.3], 0.2)),
        ("assertDTypeEqual", (X, np.float32), (X, np.float64)),
    ],
)
def test_assertions_of_test_case(method, right, wrong):
    assert outcome(lambda self: getattr(self, method)(*right)) == "passes"
    assert outcome(lambda self: getattr(self, method)(*wrong)) == "fails"


def test_sessions_of_test_case():
    def body(self):
        v = tf.Variable(2.0)
        with self.assertRaisesOpError("uninitialized"):
            self.evaluate(v)
        with self.test_session() as first:
            v.initializer.run()
        with self.cached_session() as second:
            self.assertIs(first, second)
        self.assertAllClose([v, v * 2], [2, 4])
        with self.session(tf.Graph()) as third:
            self.assertIs(tf.constant(1).graph, third.graph)

    assert outcome(body) == "passes"


def test_tools_that_are_imported_and_seldom_used(tmp_path, capsys):
    from graphflow.python.client import timeline
    from graphflow.python.tools.inspect_checkpoint import print_tensors_in_checkpoint_file
    from graphflow.python.training import slot_creator

    trace = timeline.Timeline(tf.RunMetadata().step_stats).generate_chrome_trace_format()
    assert trace == '{"traceEvents": []}'
    slot_creator.create_zeros_slot(tf.Variable([3], name="w"), "sum")
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        path = tf.train.Saver().save(sess, str(tmp_path / "model"))
    print_tensors_in_checkpoint_file(path, "", True)
    assert capsys.readouterr().out == "tensor_name:  w\n[3]\ntensor_name:  w/sum\n[0]\n"
