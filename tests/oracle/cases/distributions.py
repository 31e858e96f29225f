"""tf.distributions, and the samplers behind it."""

from helpers import both_ways, f32, f64, i32, repeat, run

_MOMENTS = "mean variance stddev"
_TAILS = "log_prob prob cdf log_cdf survival_function log_survival_function"
_A, _B = f64(0.7, 3), f64([1.5], [4])


def _survey(tf, distribution, value, functions=_TAILS, statistics=f"{_MOMENTS} mode entropy"):
    results = {name: getattr(distribution, name)(value) for name in functions.split()}
    results |= {name: getattr(distribution, name)() for name in statistics.split()}
    shapes = [distribution.batch_shape.as_list(), distribution.event_shape.as_list()]
    return [run(tf, results), shapes, distribution.sample([3, 1]).shape.as_list()]


def _drawn(tf, distribution, other=None):
    divergence = [] if other is None else [distribution.kl_divergence(other)]
    return run(tf, [distribution.sample(2, seed=5), *divergence])


def normal(tf):
    d = tf.distributions.Normal(_A, _B)
    quantiles = run(tf, d.quantile(0.1))
    return [_survey(tf, d, f64(-90, 2)), _drawn(tf, d, d.copy(loc=_B)), quantiles]


def laplace(tf):
    d = tf.distributions.Laplace(_A, _B)
    return [_survey(tf, d, 1.0), _drawn(tf, d)]


def student(tf):
    d = tf.distributions.StudentT(f32(0.7, 1.5, 4), f32(0, 3, -1), 2.0)
    return [_survey(tf, d, 1.0), _drawn(tf, d)]


def uniform(tf):
    d = tf.distributions.Uniform(-_A, _B)
    return [_survey(tf, d, -1.0, statistics=f"{_MOMENTS} entropy"), _drawn(tf, d)]


def gamma(tf):
    d, e = tf.distributions.Gamma(_A, _B), tf.distributions.Exponential(_A)
    return [[_survey(tf, x, 0.4), _drawn(tf, x, y)] for x, y in ((d, e), (e, d))]


def beta(tf):
    d = tf.distributions.Beta(_A * _B, _A + _B)
    return [_survey(tf, d, 0.4), _drawn(tf, d, tf.distributions.Beta(_B, _A))]


def dirichlet(tf):
    d = tf.distributions.Dirichlet(_A * _B)
    survey = _survey(tf, d, [0.3, 0.7], "log_prob", f"{_MOMENTS} mode entropy covariance")
    return [survey, _drawn(tf, d, tf.distributions.Dirichlet(_A))]


def bernoulli(tf):
    d = tf.distributions.Bernoulli(probs=[0.2, 0.7])
    return [_survey(tf, d, i32([0], [1]), "prob"), _drawn(tf, d, tf.distributions.Bernoulli(1.0))]


def categorical(tf):
    d, other = (
        tf.distributions.Categorical(_A * _B),
        tf.distributions.Categorical(probs=f64(0.1, 0.9)),
    )
    return [_survey(tf, d, i32(1, 0), "log_prob cdf", "mode entropy"), _drawn(tf, d, other)]


def counts(tf):
    kinds = tf.distributions.Multinomial, tf.distributions.DirichletMultinomial
    return [
        [
            _survey(tf, d, f32([1, 2], [3, 0]), "log_prob", f"{_MOMENTS} covariance"),
            run(tf, tf.reduce_sum(d.sample(2), -1)),
        ]
        for d in (kind(3.0, (_A * _B).astype("float32")) for kind in kinds)
    ]


def gradients_of_samples(tf):
    return [
        both_ways(tf, lambda a, b, kind=kind: kind(a, b).sample(2, seed=1), _A, _B, static=False)
        for kind in (tf.distributions.Normal, tf.distributions.Gamma, tf.distributions.Beta)
    ]


def samplers(tf):
    tf.set_random_seed(2)
    draws = [tf.random_gamma([9], f32(0.2, 1, 30), 2), tf.random_poisson(f32(0, 4, 11, 900), [9])]
    return repeat(tf, draws, 2)


def error_negative_scale(tf):
    scale = tf.placeholder_with_default(-1.0, [])
    run(tf, tf.distributions.Normal(0.0, scale, validate_args=True).sample())


def error_undefined_mode(tf):
    shape = tf.placeholder_with_default(0.5, [])
    run(tf, tf.distributions.Gamma(shape, 1.0, allow_nan_stats=False).mode())


def error_unknown_divergence(tf):
    tf.distributions.kl_divergence(tf.distributions.Normal(0.0, 1.0), tf.distributions.Uniform())
