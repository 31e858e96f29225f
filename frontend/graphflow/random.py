"""tf.random"""

from graphflow.ops.random import (
    categorical,
    get_seed,
    multinomial,
    normal,
    set_random_seed,
    shuffle,
    truncated_normal,
    uniform,
)
from graphflow.ops.random import random_gamma as gamma
from graphflow.ops.random import random_poisson as poisson
