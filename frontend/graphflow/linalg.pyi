from graphflow._src.nn.activations import l2_normalize as l2_normalize
from graphflow._src.ops import diagonals as _diagonals
from graphflow._src.ops import linalg as _linalg
from graphflow._src.ops import matrix_functions as _matrix_functions
from graphflow._src.ops import solvers as _solvers
from graphflow._src.ops.clip import global_norm as global_norm
from graphflow._src.ops.composed_operators import LinearOperatorAdjoint as LinearOperatorAdjoint
from graphflow._src.ops.composed_operators import LinearOperatorBlockDiag as LinearOperatorBlockDiag
from graphflow._src.ops.composed_operators import LinearOperatorCirculant as LinearOperatorCirculant
from graphflow._src.ops.composed_operators import (
    LinearOperatorCirculant2D as LinearOperatorCirculant2D,
)
from graphflow._src.ops.composed_operators import (
    LinearOperatorCirculant3D as LinearOperatorCirculant3D,
)
from graphflow._src.ops.composed_operators import (
    LinearOperatorComposition as LinearOperatorComposition,
)
from graphflow._src.ops.composed_operators import (
    LinearOperatorHouseholder as LinearOperatorHouseholder,
)
from graphflow._src.ops.composed_operators import LinearOperatorInversion as LinearOperatorInversion
from graphflow._src.ops.composed_operators import LinearOperatorKronecker as LinearOperatorKronecker
from graphflow._src.ops.composed_operators import (
    LinearOperatorLowRankUpdate as LinearOperatorLowRankUpdate,
)
from graphflow._src.ops.composed_operators import (
    LinearOperatorScaledIdentity as LinearOperatorScaledIdentity,
)
from graphflow._src.ops.composed_operators import LinearOperatorToeplitz as LinearOperatorToeplitz
from graphflow._src.ops.composed_operators import LinearOperatorZeros as LinearOperatorZeros
from graphflow._src.ops.linalg import adjoint as adjoint
from graphflow._src.ops.linalg import einsum as einsum
from graphflow._src.ops.linalg import eye as eye
from graphflow._src.ops.linalg import matmul as matmul
from graphflow._src.ops.linalg import matrix_transpose as matrix_transpose
from graphflow._src.ops.linalg import matvec as matvec
from graphflow._src.ops.linalg import norm as norm
from graphflow._src.ops.linalg import tensordot as tensordot
from graphflow._src.ops.linalg import trace as trace
from graphflow._src.ops.linear_operators import LinearOperator as LinearOperator
from graphflow._src.ops.linear_operators import LinearOperatorDiag as LinearOperatorDiag
from graphflow._src.ops.linear_operators import LinearOperatorFullMatrix as LinearOperatorFullMatrix
from graphflow._src.ops.linear_operators import LinearOperatorIdentity as LinearOperatorIdentity
from graphflow._src.ops.linear_operators import (
    LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
)
from graphflow._src.ops.matrix_functions import expm as expm
from graphflow._src.ops.matrix_functions import logm as logm
from graphflow._src.ops.matrix_functions import lu as lu
from graphflow._src.ops.matrix_functions import normalize as normalize
from graphflow._src.ops.matrix_functions import tridiagonal_matmul as tridiagonal_matmul
from graphflow._src.ops.matrix_functions import tridiagonal_solve as tridiagonal_solve
from graphflow._src.ops.solvers import cholesky as cholesky
from graphflow._src.ops.solvers import cholesky_solve as cholesky_solve
from graphflow._src.ops.solvers import cross as cross
from graphflow._src.ops.solvers import logdet as logdet
from graphflow._src.ops.solvers import matrix_rank as matrix_rank
from graphflow._src.ops.solvers import pinv as pinv
from graphflow._src.ops.solvers import qr as qr
from graphflow._src.ops.solvers import slogdet as slogdet
from graphflow._src.ops.solvers import svd as svd

band_part = _linalg.matrix_band_part
det = _solvers.matrix_determinant
diag = _diagonals.matrix_diag
diag_part = _diagonals.matrix_diag_part
eigh = _solvers.self_adjoint_eig
eigvalsh = _solvers.self_adjoint_eigvals
inv = _solvers.matrix_inverse
lstsq = _solvers.matrix_solve_ls
set_diag = _diagonals.matrix_set_diag
solve = _solvers.matrix_solve
tensor_diag = _linalg.diag
tensor_diag_part = _linalg.diag_part
transpose = _linalg.matrix_transpose
triangular_solve = _solvers.matrix_triangular_solve
sqrtm = _matrix_functions.matrix_square_root
