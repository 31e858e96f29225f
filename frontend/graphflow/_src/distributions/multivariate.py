"""Distributions over vectors that only tf.contrib.distributions has."""

from __future__ import annotations

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.naming import renumbered
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.distributions.base import RegisterKL
from graphflow._src.distributions.discrete import Categorical, Choice, between_choices
from graphflow._src.distributions.family import Family, constructor
from graphflow._src.nn.activations import log_softmax, softmax
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.arguments import required
from graphflow._src.ops.indexing import one_hot
from graphflow._src.ops.linear_operators import (
    LinearOperator,
    LinearOperatorDiag,
    LinearOperatorLowerTriangular,
)
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.solvers import cholesky
from graphflow._src.ops.special import LOG_ROOT_TWO_PI
from graphflow._src.ops.typing import Extent
from graphflow_format.ir.dtypes import float32, int32


def _alike(*values: TensorLike | None) -> list[Tensor | None]:
    """Tensors of one dtype, with None for what is not given."""
    typed = [x for x in values if isinstance(x, (Operand, np.ndarray))]
    dtype = typed[0].dtype if typed else float32
    return [None if x is None else convert_to_tensor(x, dtype) for x in values]


class MultivariateNormalLinearOperator(Family):
    """`loc + scale @ z`, where `z` is standard normal."""

    event_rank = 1

    @constructor
    def __init__(
        self,
        loc: TensorLike | None = None,
        scale: LinearOperator | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalLinearOperator",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self.scale = scale = required("scale", scale)
        centre = arrays.zeros([], scale.dtype) if loc is None else loc
        self.loc, _ = self._floats(options, loc=centre, scale=scale.diag_part())

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        z = random.normal(self._shape_of(n), dtype=self.dtype, seed=seed)
        return self.loc + self.scale.matvec(z)

    def _log_prob(self, x: Tensor) -> Tensor:
        z = self.scale.solvevec(x - self.loc + self._like)
        return reduce_sum(-0.5 * z * z - LOG_ROOT_TWO_PI, -1) - self.scale.log_abs_determinant()

    def _entropy(self) -> Tensor:
        return (
            reduce_sum(self._like + (0.5 + LOG_ROOT_TWO_PI), -1) + self.scale.log_abs_determinant()
        )

    def _mean(self) -> Tensor:
        return self.loc + self._like

    def _mode(self) -> Tensor:
        return self._mean()

    def _variance(self) -> Tensor:
        return self._like + _row_squares(self.scale)

    def _covariance(self) -> Tensor:
        return self.scale.matmul(self.scale.to_dense(), adjoint_arg=True) + self._like[..., None]


def _row_squares(matrix: LinearOperator) -> Tensor:
    if isinstance(matrix, LinearOperatorDiag):
        return m.square(matrix.diag)
    return reduce_sum(m.square(matrix.to_dense()), -1)


@RegisterKL(MultivariateNormalLinearOperator, MultivariateNormalLinearOperator)
def _between_normals(
    a: MultivariateNormalLinearOperator, b: MultivariateNormalLinearOperator, name: str | None
) -> Tensor:
    ratio: LinearOperator
    if isinstance(a.scale, LinearOperatorDiag) and isinstance(b.scale, LinearOperatorDiag):
        ratio = LinearOperatorDiag(a.scale.diag / b.scale.diag)
    else:
        ratio = b.scale.solve(a.scale)
    squares = _row_squares(ratio) + m.square(b.scale.solvevec(b.mean() - a.mean()))
    volumes = b.scale.log_abs_determinant() - a.scale.log_abs_determinant()
    return volumes + reduce_sum(squares - 1, -1) / 2


class MultivariateNormalDiag(MultivariateNormalLinearOperator):
    """A normal vector with independent elements.

    Its scale is `scale_diag + scale_identity_multiplier`, or 1 if neither is given.
    """

    @constructor
    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_diag: TensorLike | None = None,
        scale_identity_multiplier: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        loc, diagonal, multiplier = _alike(loc, scale_diag, scale_identity_multiplier)
        if diagonal is None:
            if loc is None:
                raise ValueError("One of loc and scale_diag is needed, to give the event's size")
            fill = arrays.ones if multiplier is None else arrays.zeros
            diagonal = fill(arrays.shape(loc)[-1:], loc.dtype)
        if multiplier is not None:
            diagonal += multiplier[..., None]
        renumbered("Identity")
        super().__init__(loc, LinearOperatorDiag(diagonal), *options)


class MultivariateNormalTriL(MultivariateNormalLinearOperator):
    """A normal vector whose covariance is `scale_tril` times its transpose."""

    @constructor
    def __init__(
        self,
        loc: TensorLike | None = None,
        scale_tril: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        loc, tril = _alike(loc, scale_tril)
        scale = (
            MultivariateNormalDiag(loc).scale
            if tril is None
            else LinearOperatorLowerTriangular(tril)
        )
        super().__init__(loc, scale, *options)


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """A normal vector, given by its mean and its covariance matrix."""

    @constructor
    def __init__(
        self,
        loc: TensorLike | None = None,
        covariance_matrix: TensorLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        loc, matrix = _alike(loc, covariance_matrix)
        super().__init__(loc, None if matrix is None else cholesky(matrix), *options)


class OneHotCategorical(Choice):
    """A categorical distribution whose samples are one-hot vectors."""

    event_rank = 1

    @constructor
    def __init__(
        self,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike = int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, dtype, options)
        self._classes, self.event_size = Categorical(self.logits), arrays.shape(self.logits)[-1]

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        return one_hot(self._classes.sample(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(m.cast(x, self.logits.dtype) * log_softmax(self.logits), -1)

    def _entropy(self) -> Tensor:
        return self._classes.entropy()

    def _mode(self) -> Tensor:
        return one_hot(self._classes.mode(), self.event_size, dtype=self.dtype)


RegisterKL(OneHotCategorical, OneHotCategorical)(between_choices)


class RelaxedOneHotCategorical(Choice):
    """The Gumbel-softmax, or concrete, distribution."""

    event_rank = 1
    reparameterized = True

    @constructor
    def __init__(
        self,
        temperature: TensorLike,
        logits: TensorLike | None = None,
        probs: TensorLike | None = None,
        dtype: DTypeLike | None = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "RelaxedOneHotCategorical",
    ) -> None:
        options = validate_args, allow_nan_stats, name
        self._init_choice(logits, probs, dtype, options)
        t = convert_to_tensor(temperature, self.logits.dtype, "temperature")
        self.temperature = self._valid(t, t > 0, "temperature must be positive")

    def _sample_n(self, n: Extent, seed: int | None) -> Tensor:
        u = random.uniform(self._shape_of(n), self.dtype.finfo.tiny, 1, self.dtype, seed)
        return softmax((self.logits - m.log(-m.log(u))) / self.temperature[..., None])

    def _log_prob(self, x: Tensor) -> Tensor:
        k, t = m.cast(arrays.shape(self.logits)[-1], self.dtype), self.temperature
        scores = log_softmax(self.logits - t[..., None] * m.log(x))
        return m.lgamma(k) + (k - 1) * m.log(t) + reduce_sum(scores - m.log(x), -1)
