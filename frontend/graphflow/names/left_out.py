"""The parts of TensorFlow that graphflow leaves out, by the names that lead into them."""

FAMILIES = {
    "eager mode is left out; build a graph and run it in a Session": (
        "GradientTape autograph compat.v2 contrib.eager enable_eager_execution enable_v2_behavior "
        "function py_function python.eager.backprop python.eager.def_function python.eager.function"
    ),
    "Keras is left out; tf.layers has its common layers": "contrib.keras keras python.keras",
    "Estimator and its feature columns are left out": (
        "contrib.estimator contrib.feature_column contrib.learn.DNNClassifier "
        "contrib.learn.DNNRegressor contrib.learn.Estimator contrib.learn.Experiment "
        "contrib.learn.LinearClassifier contrib.learn.LinearRegressor contrib.learn.RunConfig "
        "contrib.learn.SKCompat estimator feature_column python.estimator python.feature_column"
    ),
    "TPUs are left out": "contrib.cluster_resolver contrib.tpu python.tpu tpu",
    "boosted trees and forests are left out": (
        "contrib.boosted_trees contrib.tensor_forest python.ops.resources"
    ),
}


def reason_left_out(path: str) -> str | None:
    return next((reason for reason, paths in FAMILIES.items() if path in paths.split()), None)
