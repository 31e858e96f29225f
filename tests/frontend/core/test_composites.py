"""Composite ops under overrides, in files and in exports. oracle/cases has their values."""

import numpy as np
import onnxruntime
import pytest
import torch

import graphflow as tf
from composite_calls import CALLS, FLAT, built, slopes
from graphflow._src.autodiff import table
from graphflow_format import codec
from graphflow_format.ir.program import Bundle, Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.composites import Decomposition

# Resizing computes in float32, which is too coarse for differences.
SMOOTH = [x for x in CALLS if not x.startswith(("Resize", "Crop", "Unique", "ListDiff"))]


def _sevens(op, *gradients):
    return [tf.ones_like(x) * 7 if x.dtype.is_floating else None for x in op.inputs]


@pytest.fixture(autouse=True)
def _sevens_by_name(own_gradients):
    tf.RegisterGradient("Sevens")(_sevens)


def run(fetches, feeds):
    with tf.Session(backend="numpy") as sess:
        return sess.run(fetches, {x.name: value for x, value in feeds.items()})


def assert_close(found, wanted, rtol=1e-5, atol=1e-6):
    for got, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol, atol)


def saved(path, ys, feeds):
    with tf.Session(backend="numpy") as sess:
        tf.save(path, sess, {x.op.name: x for x in feeds}, {f"y{i}": y for i, y in enumerate(ys)})
    return tf.load(path, "numpy"), {x.op.name: value for x, value in feeds.items()}


def test_every_composite_has_a_call():
    older = {f"FusedBatchNorm{x}" for x in ("", "V2", "Grad", "GradV2", "GradV3")}
    assert {op for op, schema in SCHEMAS.items() if schema.composite} - older <= CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_an_override_applies(name):
    op_type = name.partition("/")[0]
    with tf.get_default_graph().gradient_override_map({op_type: "Sevens"}):
        (y, *_), feeds = built(tf, name)
    x = next(x for x in y.op.inputs if x.dtype.is_floating)
    assert run(tf.gradients(y, x)[0], feeds).flat[0] == 7


def test_an_override_does_not_reach_inside():
    (y,), feeds = built(tf, "LRN")
    wanted = run(tf.gradients(y, y.op.inputs[0]), feeds)
    with y.graph.gradient_override_map(dict.fromkeys(["Mul", "Square", "Identity"], "Sevens")):
        again = tf.nn.lrn(y.op.inputs[0], 1, 2.0, 0.5, 0.75)
        assert_close(run(tf.gradients(again, y.op.inputs[0]), feeds), wanted)


def test_an_override_that_could_not_apply_is_refused():
    graph = tf.get_default_graph()
    with (
        pytest.raises(NotImplementedError, match="SparseSoftmax cannot be overridden"),
        graph.gradient_override_map({"SparseSoftmax": "Sevens", "Relu": "Sevens"}),
    ):
        pass
    with (
        graph.gradient_override_map({"MaxPool": "Sevens", "FusedBatchNorm": "Sevens"}),
        pytest.raises(NotImplementedError, match="MaxPool in this call"),
    ):
        tf.nn.max_pool(tf.ones([1, 1, 1, 2]), [1, 1, 1, 2], [1, 1, 1, 2], "SAME")


def test_einsum_refuses_an_override_of_the_products_that_tensorflow_makes_for_it():
    x = tf.ones([2, 2])
    with x.graph.gradient_override_map({"MatMul": "Sevens"}):
        tf.einsum("ij->ji", x)
        with pytest.raises(NotImplementedError, match="MatMul in this call"):
            tf.einsum("ij,jk->ik", x, x)


def test_a_gradient_that_tensorflow_lacks_can_be_registered(monkeypatch):
    monkeypatch.setitem(table.RULES, "SegmentProd", table.RULES["SegmentProd"])
    monkeypatch.setitem(table.RULES, "SparseReduceMax", None)
    tf.RegisterGradient("SegmentProd")(_sevens)
    (y,), feeds = built(tf, "SegmentProd")
    assert run(tf.gradients(y, y.op.inputs[0])[0], feeds).tolist() == [7] * 4
    with pytest.raises(KeyError, match="already registered"):
        tf.RegisterGradient("SegmentProd")(_sevens)
    del table.RULES["SparseReduceMax"]
    with pytest.warns(UserWarning, match="makes no SparseReduceMax op"):
        tf.RegisterGradient("SparseReduceMax")(_sevens)


def test_an_override_by_tensorflows_name_applies_to_a_renamed_op():
    x, kernel = tf.ones([1, 1, 1, 1, 1]), tf.ones([1, 1, 1, 1, 1])
    with x.graph.gradient_override_map({"Conv3DBackpropInputV2": "Sevens"}):
        y = tf.nn.conv3d_transpose(x, kernel, [1] * 5, [1] * 5)
    assert run(tf.gradients(y, x)[0], {}).item() == 7


@pytest.mark.parametrize("name", SMOOTH)
def test_second_gradients_agree_with_differences(name):
    (y, *_), feeds = built(tf, name, np.float64)
    total = tf.add_n([tf.reduce_sum(tf.sin(g)) for g in slopes(tf, y, feeds)])
    second = tf.gradients(total, list(feeds), unconnected_gradients="zero")
    direction = {x: np.cos(value * 9) for x, value in feeds.items()}
    with tf.Session(backend="numpy") as sess:
        found = sess.run(list(map(tf.convert_to_tensor, second)), feeds)
        ahead, behind = (
            sess.run(total, {x: value + step * direction[x] for x, value in feeds.items()})
            for step in (1e-6, -1e-6)
        )
    along = sum(np.vdot(*pair) for pair in zip(found, direction.values(), strict=True))
    np.testing.assert_allclose(along, (ahead - behind) / 2e-6, 1e-5, 1e-7)


@pytest.mark.parametrize("name", CALLS)
def test_files_keep_the_op_and_its_gradient(name, tmp_path):
    ys, feeds = built(tf, name)
    varied = [] if name in FLAT else feeds
    wanted = run([*ys, *slopes(tf, ys[0], varied)], feeds)
    graph_def = ys[0].graph.as_graph_def()
    model, _ = saved(tmp_path / "m.gf", ys, feeds)
    with tf.Graph().as_default() as imported:
        tf.import_graph_def(graph_def, name="")
    for graph in (model.graph, imported):
        with graph.as_default():
            again, xs = ([graph.get_tensor_by_name(x.name) for x in side] for side in (ys, varied))
            assert again[0].op.type == ys[0].op.type
            assert_close(run([*again, *slopes(tf, again[0], xs)], feeds), wanted)


@pytest.mark.parametrize("name", ["LRN", "FusedBatchNormV3", "ResizeBilinear", "BatchToSpaceND"])
def test_an_input_may_be_of_unknown_rank(name):
    results = []
    for known in (True, False):
        with tf.Graph().as_default():
            (y, *_), feeds = built(tf, name, known=known)
            y = y if name != "BatchToSpaceND" else CALLS[name](tf, x=next(iter(feeds))[..., 0])
            results.append(run([y, *slopes(tf, y, feeds)], feeds))
    assert_close(*results)


@pytest.mark.parametrize(
    "name", ["LRN", "FusedBatchNormV3", "DepthwiseConv2dNative", "ResizeBilinear", "DepthToSpace"]
)
def test_exports_agree(name, tmp_path):
    (y, *_), feeds = built(tf, name)
    x = next(iter(feeds))
    (slope,) = tf.gradients(tf.sin(y), x)
    wanted = run([y, slope, *tf.gradients(tf.sin(slope), x)], feeds)
    model, named = saved(tmp_path / "m.gf", [y, slope], feeds)
    model.to_onnx(tmp_path / "m.onnx", "y0")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert_close(
        session.run(None, {x.name: named[x.name] for x in session.get_inputs()}), wanted[:1]
    )
    tensors = {key: torch.tensor(value, requires_grad=True) for key, value in named.items()}
    results = model.to_torch()(**tensors).values()
    found = [torch.autograd.grad(y.sin().sum(), tensors["x"], None, True)[0] for y in results]
    assert_close(found, wanted[1:], 1e-3, 1e-4)


@pytest.mark.parametrize("name", ["LRN", "SegmentSum"])
def test_torch_takes_an_overridden_gradient(name, tmp_path):
    with tf.get_default_graph().gradient_override_map({name: "Sevens"}):
        ys, feeds = built(tf, name)
    model, named = saved(tmp_path / "m.gf", ys, feeds)
    tensors = {key: torch.tensor(value, requires_grad=True) for key, value in named.items()}
    model.to_torch()(**tensors)["y0"].sum().backward()
    assert (tensors[ys[0].op.inputs[0].op.name].grad == 7).all()


def test_a_composite_has_gradients_in_a_loop_and_a_branch():
    _, feeds = built(tf, "LRN")
    x, *_, v = feeds

    def step(x):
        return tf.nn.lrn(tf.nn.fused_batch_norm(x, v, v)[0], 1)

    def body(i, x):
        return i + 1, tf.cond(i < 2, lambda: step(x), lambda: x)

    looped = tf.while_loop(lambda i, x: i < 3, body, [0, x])[1]
    found, wanted = (run(slopes(tf, y, feeds), feeds) for y in (looped, step(step(x))))
    assert_close(found, wanted, 1e-4, 1e-5)


def test_a_loop_may_hold_a_composite_that_needs_the_host(backend):
    def body(i, x):
        parts = tf.dynamic_partition(x, tf.to_int32(x > 2), 2)
        return i + 1, x + tf.reduce_sum(parts[0])

    looped = tf.while_loop(lambda i, x: i < 2, body, [0, tf.constant([1.0, 3.0])])
    assert tf.Session().run(looped[1]).tolist() == [4, 6]


def test_an_export_runs_a_composite_whose_shape_depends_on_values(tmp_path):
    import torch

    ys, feeds = built(tf, "ListDiff")
    model, _ = saved(tmp_path / "m.gf", ys, feeds)
    found = model.to_torch()(*map(torch.tensor, feeds.values()))
    assert_close([y.numpy() for y in found.values()], run(ys, feeds))


def test_an_error_names_the_composite():
    size = tf.placeholder(tf.int32, [2])
    y = tf.image.resize_bilinear(tf.ones([1, 2, 2, 1]), size, name="larger")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)'larger'.*test_composites"):
        run(y, {size: [0, 2]})
    with pytest.raises(ValueError, match=r"(?s)does not divide.*DepthToSpace"):
        tf.depth_to_space(tf.ones([1, 1, 1, 3]), 2)


def test_a_file_may_not_hide_effects_in_a_decomposition():
    (y,), _ = built(tf, "Diag")
    *sources, node = y.graph.nodes
    with tf.Graph().as_default() as inner:
        x = tf.placeholder(tf.float32, [4])
        with tf.control_dependencies([tf.write_file("written", "text")]):
            result = tf.zeros([4, 4]) + x
    hidden = Decomposition(Program(inner.nodes, (x.address,), (result.address,)))
    with pytest.raises(ValueError, match="may not hold a WriteFile"):
        codec.encode(Bundle([*sources, node._replace(attrs={"decomposition": hidden})]))


def test_numpys_own_integers_are_taken_and_give_static_shapes():
    x = tf.ones([4, 2, 2, 1])
    blocks, margins = np.array([2, 2]), np.zeros([2, 2], np.int64)
    assert tf.batch_to_space_nd(x, tf.constant(blocks), tf.constant(margins)).shape == [1, 4, 4, 1]
    assert tf.space_to_batch_nd(x, blocks, np.zeros([2, 2])).shape == [16, 1, 1, 1]
    crops = tf.image.crop_and_resize(x, np.array([[0, 0, 1.0, 1]]), np.array([0]), blocks)
    parts = tf.dynamic_partition([1.0, 2.0], np.array([1, 0]), 2)
    np.testing.assert_equal(run([crops, parts], {}), [np.ones([1, 2, 2, 1]), [[2], [1]]])
    with pytest.raises(ValueError, match="must not be negative"):
        tf.batch_to_space_nd(x, blocks, margins - 1)
