"""The name of each distribution's results in TensorFlow, below the scope of the method."""

from __future__ import annotations

_USUAL = (
    "sample=Reshape prob=Exp log_cdf=Log survival_function=sub log_survival_function=Log1p "
    "stddev=Sqrt covariance=set_diag mode=SelectV2 mean=truediv"
)
_BY_CLASS = {
    "Normal": (
        "log_prob=sub cdf=ndtr/mul_1 log_cdf=log_ndtr/SelectV2_5 survival_function=ndtr/mul_1 "
        "log_survival_function=log_ndtr/SelectV2_5 quantile=reconstruct/add entropy=add "
        "mean=mul mode=mul stddev=mul variance=Square kl_divergence=kl_normal_normal/add"
    ),
    "Laplace": (
        "log_prob=sub_1 cdf=add log_cdf=log_cdf_laplace/SelectV2 "
        "log_survival_function=log_cdf_laplace/SelectV2 entropy=add_1 mean=add mode=add "
        "stddev=add variance=Square"
    ),
    "StudentT": (
        "log_prob=sub_2 cdf=SelectV2 entropy=add_4 mean=SelectV2 mode=Identity variance=SelectV2_2"
    ),
    "Uniform": (
        "log_prob=Log prob=SelectV2_1 cdf=SelectV2_1 entropy=Log stddev=truediv variance=truediv"
    ),
    "Gamma": (
        "log_prob=sub_3 cdf=Igamma entropy=add_1 stddev=truediv variance=truediv "
        "kl_divergence=kl_gamma_gamma/add_2"
    ),
    "Exponential": (
        "log_prob=sub_3 cdf=Igamma log_survival_function=sub_4 entropy=add_1 stddev=truediv "
        "variance=truediv kl_divergence=kl_gamma_gamma/add_2"
    ),
    "Beta": (
        "log_prob=sub_3 cdf=Betainc entropy=add_1 variance=truediv_2 "
        "kl_divergence=kl_beta_beta/add_2"
    ),
    "Dirichlet": (
        "log_prob=sub_1 entropy=sub_2 variance=mul_1 kl_divergence=kl_dirichlet_dirichlet/add"
    ),
    "Bernoulli": (
        "log_prob=Neg entropy=add mean=Identity mode=Cast variance=mul "
        "kl_divergence=kl_bernoulli_bernoulli/add"
    ),
    "Categorical": (
        "sample=Reshape_1 log_prob=Neg cdf=Reshape_2 entropy=Neg mode=Cast "
        "kl_divergence=kl_categorical_categorical/Sum"
    ),
    "Multinomial": ("sample=Reshape_3 log_prob=sub mean=Identity variance=sub"),
    "DirichletMultinomial": (
        "sample=Reshape_2 log_prob=add_1 mean=mul stddev=Sqrt_1 variance=mul_3"
    ),
    "MultivariateNormalDiag": (
        "sample=affine_linear_operator/forward/add log_prob=add prob=mul entropy=sub mean=add "
        "mode=add stddev=Abs variance=Square covariance=diag kl_divergence=kl_mvn/add_2"
    ),
    "MultivariateNormalTriL": (
        "sample=affine_linear_operator/forward/add log_prob=add prob=mul entropy=sub mean=add "
        "mode=add variance=diag_part covariance=LinearOperatorLowerTriangular/matmul/MatMul "
        "kl_divergence=kl_mvn/add_2"
    ),
    "OneHotCategorical": (
        "sample=Reshape_1 log_prob=Reshape_2 entropy=Neg mode=one_hot variance=mul "
        "kl_divergence=kl_categorical_categorical/Sum"
    ),
    "RelaxedOneHotCategorical": ("sample=exp/forward/Exp log_prob=add prob=mul"),
}
_BY_CLASS["MultivariateNormalFullCovariance"] = _BY_CLASS["MultivariateNormalTriL"]


def result_path(distribution: object, method: str) -> str | None:
    """None for a program's own class, whose ops are its own to name."""
    kind = type(distribution)
    if kind.__name__ not in _BY_CLASS or not kind.__module__.startswith(__package__):
        return None
    pairs = f"{_USUAL} {_BY_CLASS[kind.__name__]}".split()
    return dict(pair.split("=") for pair in pairs).get(method)
