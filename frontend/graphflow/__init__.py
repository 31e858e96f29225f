"""TensorFlow 1's graph API, run by interchangeable plugins: `import graphflow as tf`."""

from graphflow import bitwise, dtypes, errors, initializers, linalg, math, nn, random, train
from graphflow.autodiff import AggregationMethod, UnconnectedGradients, gradients
from graphflow.dtypes import *
from graphflow.errors import OpError
from graphflow.framework import nest
from graphflow.framework.build import *
from graphflow.framework.defaults import get_default_session
from graphflow.framework.graph import *
from graphflow.framework.indexed_slices import *
from graphflow.framework.scopes import *
from graphflow.framework.session import *
from graphflow.framework.template import *
from graphflow.framework.tensor import *
from graphflow.framework.tensor_shape import *
from graphflow.framework.variable_scope import *
from graphflow.framework.variables import *
from graphflow.modes import *
from graphflow.ops import operators as _operators
from graphflow.ops.arrays import *
from graphflow.ops.clip import *
from graphflow.ops.control import *
from graphflow.ops.elementwise import *
from graphflow.ops.indexing import *
from graphflow.ops.linalg import *
from graphflow.ops.reductions import *
from graphflow.ops.state import *
from graphflow.random import get_seed, multinomial, set_random_seed, truncated_normal
from graphflow.saving import Model, load, save

random_uniform, random_normal, random_shuffle = random.uniform, random.normal, random.shuffle

constant_initializer = initializers.constant
zeros_initializer, ones_initializer = initializers.zeros, initializers.ones
random_uniform_initializer = initializers.random_uniform
random_normal_initializer = initializers.random_normal
truncated_normal_initializer = initializers.truncated_normal
uniform_unit_scaling_initializer = initializers.uniform_unit_scaling
variance_scaling_initializer = initializers.variance_scaling
glorot_uniform_initializer = initializers.glorot_uniform
glorot_normal_initializer = initializers.glorot_normal
