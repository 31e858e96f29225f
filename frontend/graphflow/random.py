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
