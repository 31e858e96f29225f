"""An op that graphflow lacks. It runs on every plugin."""

import numpy as np

import graphflow as tf
from graphflow.extension import FLOATS, like_first, register_op, same, sample
from graphflow.extension import primitives as p

swish = register_op(
    "Precise>Swish",
    {"x": same(FLOATS)},
    like_first,
    lambda result, x: x * p.sigmoid(x),
    gradients=[lambda gradient, y, x: gradient * (y + tf.sigmoid(x) * (1 - y))],
)
sample("Precise>Swish", lambda x: x / (1 + np.exp(-x)), lambda draw: [draw(2, 3)])
