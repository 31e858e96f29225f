"""tf.debugging"""

from graphflow.ops.assertions import *  # noqa: F403
from graphflow.ops.assertions import verify_tensor_all_finite as assert_all_finite  # noqa: F401
from graphflow.ops.elementwise import check_numerics, is_finite, is_inf, is_nan  # noqa: F401
