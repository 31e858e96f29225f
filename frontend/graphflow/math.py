"""tf.math"""

from graphflow.nn.activations import (
    l2_normalize,
    log_softmax,
    softmax,
    softplus,
    softsign,
    zero_fraction,
)
from graphflow.nn.losses import in_top_k
from graphflow.ops.assertions import is_non_decreasing, is_strictly_increasing
from graphflow.ops.elementwise import *
from graphflow.ops.elementwise import div_no_nan as divide_no_nan
from graphflow.ops.elementwise import multiply_no_nan, xdivy, xlogy
from graphflow.ops.indexing import invert_permutation
from graphflow.ops.reductions import *
from graphflow.ops.reductions import reduce_euclidean_norm, reduce_std, reduce_variance, top_k
from graphflow.ops.sequences import bincount
from graphflow.ops.special import (
    betainc,
    erfinv,
    igamma,
    igammac,
    lbeta,
    ndtri,
    polyval,
    reciprocal_no_nan,
)
