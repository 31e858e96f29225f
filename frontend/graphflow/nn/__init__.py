"""tf.nn: the building blocks of neural networks."""

from graphflow.nn.activations import *
from graphflow.nn.embedding import *
from graphflow.nn.losses import *
from graphflow.nn.windows import *
from graphflow.ops.elementwise import sigmoid, tanh
from graphflow.ops.reductions import top_k
