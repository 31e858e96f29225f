"""tf.linalg"""

from graphflow.nn.activations import l2_normalize
from graphflow.ops.clip import global_norm
from graphflow.ops.diagonals import matrix_diag as diag
from graphflow.ops.diagonals import matrix_diag_part as diag_part
from graphflow.ops.diagonals import matrix_set_diag as set_diag
from graphflow.ops.linalg import (
    adjoint,
    einsum,
    eye,
    matmul,
    matrix_transpose,
    matvec,
    norm,
    tensordot,
    trace,
)
from graphflow.ops.linalg import diag as tensor_diag
from graphflow.ops.linalg import diag_part as tensor_diag_part
from graphflow.ops.linalg import matrix_band_part as band_part
from graphflow.ops.linear_operators import (
    LinearOperatorDiag,
    LinearOperatorFullMatrix,
    LinearOperatorIdentity,
    LinearOperatorLowerTriangular,
)
from graphflow.ops.solvers import (
    cholesky,
    cholesky_solve,
    cross,
    logdet,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    svd,
)
from graphflow.ops.solvers import matrix_determinant as det
from graphflow.ops.solvers import matrix_inverse as inv
from graphflow.ops.solvers import matrix_solve as solve
from graphflow.ops.solvers import matrix_solve_ls as lstsq
from graphflow.ops.solvers import matrix_triangular_solve as triangular_solve
from graphflow.ops.solvers import self_adjoint_eig as eigh
from graphflow.ops.solvers import self_adjoint_eigvals as eigvalsh

transpose = matrix_transpose
