"""tf.contrib.distributions: those of tf.distributions, and some over vectors."""

# ruff: noqa: F401, F403
from graphflow.distributions.base import *
from graphflow.distributions.discrete import *
from graphflow.distributions.multivariate import (
    MultivariateNormalDiag,
    MultivariateNormalFullCovariance,
    MultivariateNormalLinearOperator,
    MultivariateNormalTriL,
    OneHotCategorical,
    RelaxedOneHotCategorical,
)
from graphflow.distributions.positive import *
from graphflow.distributions.real import *
