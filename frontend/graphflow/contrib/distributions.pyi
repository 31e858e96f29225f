from graphflow._src.distributions.base import FULLY_REPARAMETERIZED as FULLY_REPARAMETERIZED
from graphflow._src.distributions.base import NOT_REPARAMETERIZED as NOT_REPARAMETERIZED
from graphflow._src.distributions.base import Distribution as Distribution
from graphflow._src.distributions.base import RegisterKL as RegisterKL
from graphflow._src.distributions.base import ReparameterizationType as ReparameterizationType
from graphflow._src.distributions.base import kl_divergence as kl_divergence
from graphflow._src.distributions.composed import Independent as Independent
from graphflow._src.distributions.composed import Mixture as Mixture
from graphflow._src.distributions.composed import MixtureSameFamily as MixtureSameFamily
from graphflow._src.distributions.discrete import Bernoulli as Bernoulli
from graphflow._src.distributions.discrete import Categorical as Categorical
from graphflow._src.distributions.discrete import DirichletMultinomial as DirichletMultinomial
from graphflow._src.distributions.discrete import Multinomial as Multinomial
from graphflow._src.distributions.discrete import Poisson as Poisson
from graphflow._src.distributions.discrete import RelaxedBernoulli as RelaxedBernoulli
from graphflow._src.distributions.functions import fill_triangular as fill_triangular
from graphflow._src.distributions.functions import percentile as percentile
from graphflow._src.distributions.functions import softplus_inverse as softplus_inverse
from graphflow._src.distributions.multivariate import (
    MultivariateNormalDiag as MultivariateNormalDiag,
)
from graphflow._src.distributions.multivariate import (
    MultivariateNormalFullCovariance as MultivariateNormalFullCovariance,
)
from graphflow._src.distributions.multivariate import (
    MultivariateNormalLinearOperator as MultivariateNormalLinearOperator,
)
from graphflow._src.distributions.multivariate import (
    MultivariateNormalTriL as MultivariateNormalTriL,
)
from graphflow._src.distributions.multivariate import OneHotCategorical as OneHotCategorical
from graphflow._src.distributions.multivariate import (
    RelaxedOneHotCategorical as RelaxedOneHotCategorical,
)
from graphflow._src.distributions.positive import Beta as Beta
from graphflow._src.distributions.positive import Dirichlet as Dirichlet
from graphflow._src.distributions.positive import Exponential as Exponential
from graphflow._src.distributions.positive import Gamma as Gamma
from graphflow._src.distributions.real import Laplace as Laplace
from graphflow._src.distributions.real import Logistic as Logistic
from graphflow._src.distributions.real import Normal as Normal
from graphflow._src.distributions.real import StudentT as StudentT
from graphflow._src.distributions.real import Uniform as Uniform
