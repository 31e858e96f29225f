"""The conformance samples at a realistic size, as GraphDefs that either engine can read."""

import base64
import contextlib
import math

import numpy as np
from timing import drawn

import graphflow as tf
from graphflow._src.core.build import make_op
from graphflow_backends.conformance.samples import SAMPLES
from graphflow_format.ops import SCHEMAS, Effect, Role
from graphflow_format.ops.sources import type_of_array
from graphflow_format.ops.traits import COLLECTIVES

ELEMENTS = 1 << 18


def _described(x, factor):
    """What `drawn` needs for an array like `x`. Axes of one element may broadcast, so they stay."""
    values = [text.decode("latin-1") for text in x.flat] if x.dtype.hasobject else x.real.tolist()
    shape = [size if size == 1 else size * factor for size in x.shape]
    return {"dtype": x.dtype.name, "shape": shape, "like": values}


def _factor(shapes):
    """By how much axes can grow until one of some shapes has about ELEMENTS."""
    axes = {shape: sum(size > 1 for size in shape) for shape in shapes if all(shape)}
    factors = [(ELEMENTS / math.prod(shape)) ** (1 / n) for shape, n in axes.items() if n]
    if not factors:
        raise ValueError("There is no axis to enlarge")
    return round(min(factors))


def _case(sample, dtype, scales_sizes):
    """With `scales_sizes`, the vectors that give a shape grow too."""
    schema, small, attrs = SCHEMAS[sample.op], sample.inputs(dtype), sample.attrs_for(dtype)
    roles = [spec.role for _, spec in schema.specs(len(small))]
    pairs = list(zip(small, roles, strict=True))
    shapes = [x.shape for x, role in pairs if role is not Role.STATIC]
    if any(shapes) or (scales_sizes and Role.STATIC in roles):
        shapes += [y.shape or () for y in schema.infer([*map(type_of_array, small)], attrs)]
    factor = _factor(shapes)

    feeds, operands, setup = {}, [], []
    with tf.Graph().as_default() as graph:
        for x, role in pairs:
            if role is Role.STATIC:
                operands.append(tf.constant(x * factor if scales_sizes and x.ndim else x))
                continue
            described = _described(x, factor)
            operand = tf.placeholder(x.dtype, described["shape"])
            feeds[operand.name] = described
            if role is Role.VARIABLE:
                operand = tf.Variable(operand)
                setup.append(operand.initializer.name)
            operands.append(operand)
        op = make_op(sample.op, *schema.arrange(operands), **attrs)
        fetches = [op.name] if setup or not op.outputs else [y.name for y in op.outputs]
        with tf.Session(backend="numpy") as sess:
            values = {name: drawn(np.random.RandomState(0), **x) for name, x in feeds.items()}
            sess.run(setup, values)
            sess.run(fetches, values)
    encoded = base64.b64encode(graph.as_graph_def().SerializeToString()).decode()
    return {"graph": encoded, "feeds": feeds, "setup": setup, "fetches": fetches}


def case_for(op):
    """The first sample of an op that still runs when enlarged. Raises ValueError if none does."""
    if Effect.FILES in SCHEMAS[op].effects:
        raise ValueError("they use files")
    if op in COLLECTIVES or op in ("Print", "PyFunc", "PyFuncStateless"):
        raise ValueError("their work is done by other workers, a terminal or the user's code")
    problem = "they are tested by whole programs, with no sample to enlarge"
    for sample in SAMPLES:
        if sample.op != op or isinstance(sample.reference, type):
            continue
        dtype = next((x for x in (tf.float32, tf.int32) if x in sample.dtypes), sample.dtypes[0])
        with contextlib.suppress(ValueError, TypeError, tf.errors.OpError):
            return _case(sample, dtype, scales_sizes=False)
        try:
            return _case(sample, dtype, scales_sizes=True)
        except (ValueError, TypeError, tf.errors.OpError):
            problem = "their samples are scalars, or no longer fit when enlarged"
    raise ValueError(problem)
