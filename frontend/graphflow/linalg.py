"""tf.linalg"""

from graphflow.nn.activations import l2_normalize
from graphflow.ops.clip import global_norm
from graphflow.ops.linalg import diag as tensor_diag
from graphflow.ops.linalg import diag_part as tensor_diag_part
from graphflow.ops.linalg import (
    einsum,
    eye,
    matmul,
    matrix_transpose,
    matvec,
    norm,
    tensordot,
    trace,
)
from graphflow.ops.linalg import matrix_band_part as band_part
from graphflow.ops.linalg import matrix_diag as diag
from graphflow.ops.linalg import matrix_diag_part as diag_part
from graphflow.ops.linalg import matrix_set_diag as set_diag

adjoint = transpose = matrix_transpose
