"""The distributions and the functions that only tf.contrib.distributions has."""

from helpers import f32, normal, run

X = f32(0.25, 0.75)


def _described(distribution, x, *statistics):
    sample = distribution.sample(3, seed=1)
    shapes = [sample.shape, distribution.batch_shape, distribution.event_shape]
    results = [getattr(distribution, name)() for name in statistics]
    return [distribution.log_prob(x), results], [shape.as_list() for shape in shapes], sample


def logistic_and_relaxed_bernoulli(tf):
    d = tf.contrib.distributions
    logistic, relaxed = d.Logistic(f32(0, 1), 2.0), d.RelaxedBernoulli(0.5, f32(-1, 2))
    first, shapes, sample = _described(logistic, X, "entropy", "variance", "mode")
    second, _, other = _described(relaxed, X)
    return run(tf, [first, second, sample, other, logistic.cdf(X), relaxed.cdf(X)]), shapes


def poisson(tf):
    counts = tf.contrib.distributions.Poisson(log_rate=f32(0, 1.5))
    results, shapes, _ = _described(counts, f32(0, 3), "mean", "stddev", "mode")
    return run(tf, [results, counts.cdf(f32(0, 3))]), shapes


def mixture_of_independent_normals(tf):
    d = tf.contrib.distributions
    normals = d.Independent(d.Normal(normal(2, 3, 2), f32(1, 2)), 1)
    mixture = d.MixtureSameFamily(d.Categorical(normal(2, 3, seed=1)), normals)
    results, shapes, _ = _described(mixture, X, "mean", "variance")
    standard = d.Independent(d.Normal(tf.zeros([2, 3, 2]), 1.0), 1)
    return run(tf, [results, normals.entropy(), d.kl_divergence(normals, standard)]), shapes


def mixture_of_a_list(tf):
    d = tf.contrib.distributions
    components = [d.Normal(f32(0, 1), 2.0), d.Logistic(f32(5, -3), 0.5)]
    mixture = d.Mixture(d.Categorical(normal(2, 2)), components, use_static_graph=True)
    results, shapes, sample = _described(mixture, X, "mean", "stddev")
    return run(tf, [results, sample, mixture.log_cdf(X)]), shapes


def percentiles(tf):
    percentile, x = tf.contrib.distributions.percentile, normal(2, 3, 2)
    found = [percentile(x, 50, None, kind) for kind in ("lower", "higher", None)]
    found += [percentile(x, 30.0, [0, -1], keep_dims=True), percentile(x, 100, 1)]
    return run(tf, [*found, percentile(x, 0, keep_dims=True)])


def triangles_and_the_inverse_of_softplus(tf):
    d, x = tf.contrib.distributions, normal(2, 6)
    inverse = d.softplus_inverse(f32(1e-20, 0.5, 200))
    return run(tf, [d.fill_triangular(x), d.fill_triangular(x, upper=True), inverse])


def error_no_triangle(tf):
    tf.contrib.distributions.fill_triangular(normal(4))
