"""The conformance samples, through ONNX and through torch's and jax's own differentiation."""

import itertools
import re

import jax
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import graphflow as tf
from graphflow._src.autodiff import RULES as GRADIENTS
from graphflow._src.interop.export import evaluation
from graphflow._src.interop.onnx.writer import RULES
from graphflow._src.models.model import Model
from graphflow_backends.conformance import SAMPLES
from graphflow_format.ir.program import Bundle, Signature
from graphflow_format.ops import SCHEMAS, Role


def model_of(sample, dtype):
    """An op whose inputs have only their rank known, and its feeds. Axes and shapes are fixed."""
    arrays, xs, feeds = sample.inputs(dtype), [], {}
    with tf.Graph().as_default() as graph:
        for (name, spec), array in zip(SCHEMAS[sample.op].specs(len(arrays)), arrays, strict=True):
            if spec.role is Role.STATIC or name in ("pattern", "delimiter", "sep"):
                xs.append(tf.constant(array))
            else:
                shape = array.shape if "Conv" in sample.op or "Pool" in sample.op else None
                xs.append(tf.placeholder(array.dtype, shape or [None] * array.ndim, f"x{len(xs)}"))
                feeds[xs[-1].op.name] = array
        ys = graph.add_op(sample.op, xs, sample.attrs_for(dtype), "op").outputs
    inputs = {x.op.name: x.address for x in xs if x.op.name in feeds}
    signature = Signature(inputs, {f"y{index}": y.address for index, y in enumerate(ys)})
    return Model(Bundle(graph.nodes, signature), "numpy"), feeds


def as_text(x):
    """onnxruntime's strings are Python's, and not bytes."""
    if x.dtype != object:
        return x
    return np.array([item.decode(errors="replace") for item in x.flat], object).reshape(x.shape)


def samples_of(op):
    return [x for x in SAMPLES if x.op == op and not isinstance(x.reference, type)]


# ONNX leaves these to the runtime: NaN in a reduction, the mean of nothing, a power that overflows.
UNDEFINED = {
    ("Max/10", tf.float32),
    ("Min/10", tf.float32),
    ("Mean/7", tf.float32),
    ("Pow/5", tf.int32),
}
DTYPES = tf.float32, tf.int32, tf.bool, tf.string
# Their samples all have settings that ONNX lacks, so test_onnx.py has others.
OF_TEXT = {"AsString", "StringSplit", "StringUpper"}
REFUSED = (
    "of integers|of no elements|ellipses differ in length|between the batch and the gathered"
    "|beyond ASCII|any white space"
    "|complex numbers|bfloat16"
)


@pytest.mark.parametrize(
    "op", sorted(op for op in RULES.keys() - OF_TEXT if samples_of(op) and "Random" not in op)
)
def test_onnxruntime_agrees(tmp_path, op):
    path, options, checked = tmp_path / "op.onnx", onnxruntime.SessionOptions(), 0
    options.intra_op_num_threads = 1
    for sample, dtype in itertools.product(samples_of(op), DTYPES):
        if dtype not in sample.dtypes or (sample.name, dtype) in UNDEFINED:
            continue
        model, feeds = model_of(sample, dtype)
        if not model.outputs:
            return
        try:
            model.to_onnx(path)
        except tf.errors.UnimplementedError as error:
            assert re.search(REFUSED, error.message)
            continue
        if all(y.shape.rank is not None for y in model.outputs.values()):
            onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path, options)
        results = session.run(None, {x.name: as_text(feeds[x.name]) for x in session.get_inputs()})
        for got, want in zip(results, model.run(**feeds).values(), strict=True):
            if got.dtype == object:
                np.testing.assert_equal(got, as_text(np.asarray(want, object)), sample.name)
            else:
                np.testing.assert_allclose(got, want, 1e-4, 1e-5, err_msg=sample.name, strict=True)
        checked += 1
    assert checked


def by_torch(model, feeds, wrt, weights):
    tensors = {name: torch.tensor(x, requires_grad=name in wrt) for name, x in feeds.items()}
    y = model.to_torch("y0")(**tensors)["y0"]
    total = (y * torch.tensor(weights)).sum() + sum(0 * tensors[name].sum() for name in wrt)
    return torch.autograd.grad(total, [tensors[name] for name in wrt])


def by_jax(model, feeds, wrt, weights):
    function, params = model.to_jax("y0")

    def total(*xs):
        return (function(params, **feeds | dict(zip(wrt, xs, strict=True)))["y0"] * weights).sum()

    with jax.enable_x64(True):
        slopes = jax.jit(jax.grad(total, range(len(wrt))), compiler_options=QUICKLY)
        return slopes(*(feeds[name] for name in wrt))


QUICKLY = {"xla_backend_optimization_level": 0}
DIFFERENTIABLE = sorted(
    op
    for op, rule in GRADIENTS.items()
    if rule and op in SCHEMAS and not SCHEMAS[op].effects and not SCHEMAS[op].variable_count
)


@pytest.mark.parametrize(
    ("op", "library"),
    # jax has no gradient of its own for a product over repeated indices.
    [(op, by_torch) for op in DIFFERENTIABLE]
    + [(op, by_jax) for op in DIFFERENTIABLE if op != "UnsortedSegmentProd"],
)
def test_the_table_of_gradients_agrees_at_smooth_points(op, library, monkeypatch):
    monkeypatch.setattr(evaluation, "DISPUTED", ())
    smooth = [x for x in samples_of(op) if x.wrt != () and tf.float64 in x.dtypes]
    for sample in smooth[: 1 if library is by_jax else None]:
        model, feeds = model_of(sample, tf.float64)
        chosen = feeds if sample.wrt is None else [f"x{index}" for index in sample.wrt]
        wrt = [name for name in chosen if feeds[name].dtype.kind == "f"]
        y = model.run("y0", **feeds)
        if wrt and y.dtype.kind == "f":
            weights = np.cos(np.arange(y.size, dtype=y.dtype)).reshape(y.shape)
            with model.graph.as_default():
                total = model.outputs["y0"] * weights
            wanted = model.gradients(total, wrt, **feeds)
            for got, want in zip(library(model, feeds, wrt, weights), wanted, strict=True):
                np.testing.assert_allclose(got, want, 1e-6, 1e-8, err_msg=sample.name)
