"""The names that TensorFlow 1 has both at its top level and in a namespace of their own."""

from graphflow import initializers
from graphflow.autodiff import AggregationMethod, UnconnectedGradients, gradients
from graphflow.ops import random
from graphflow.ops.random import get_seed, multinomial, set_random_seed, truncated_normal
from graphflow.saving import Model, load, save
from graphflow_format.dtypes import (
    DType,
    as_dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from graphflow_format.dtypes import bool_ as bool
from graphflow_format.errors import OpError

__all__ = [
    "AggregationMethod", "DType", "Model", "OpError", "UnconnectedGradients", "as_dtype", "bool",
    "constant_initializer", "double", "float16", "float32", "float64", "get_seed",
    "glorot_normal_initializer", "glorot_uniform_initializer", "gradients", "half", "int8", "int16",
    "int32", "int64", "load", "multinomial", "ones_initializer", "orthogonal_initializer",
    "random_normal", "random_normal_initializer", "random_shuffle", "random_uniform",
    "random_uniform_initializer", "save", "set_random_seed", "string", "truncated_normal",
    "truncated_normal_initializer", "uint8", "uint16", "uint32", "uint64",
    "uniform_unit_scaling_initializer", "variance_scaling_initializer", "zeros_initializer",
]  # fmt: skip

half, double = float16, float64
random_uniform, random_normal, random_shuffle = random.uniform, random.normal, random.shuffle

constant_initializer = initializers.constant
zeros_initializer, ones_initializer = initializers.zeros, initializers.ones
random_uniform_initializer = initializers.random_uniform
random_normal_initializer = initializers.random_normal
truncated_normal_initializer = initializers.truncated_normal
uniform_unit_scaling_initializer = initializers.uniform_unit_scaling
variance_scaling_initializer = initializers.variance_scaling
orthogonal_initializer = initializers.orthogonal
glorot_uniform_initializer = initializers.glorot_uniform
glorot_normal_initializer = initializers.glorot_normal
