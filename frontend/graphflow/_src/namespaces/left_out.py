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
    "complex numbers and Fourier transforms are left out": (
        "angle complex complex64 complex128 conj contrib.signal fft fft2d fft3d ifft ifft2d ifft3d "
        "imag real signal spectral"
    ),
    "ragged tensors are left out; pad, or use a SparseTensor": "RaggedTensor ragged",
    "quantized types and bfloat16 are left out": (
        "bfloat16 contrib.quantize dequantize lite qint8 qint16 qint32 quantization quantize "
        "quint8 quint16"
    ),
    "distribution strategies are left out; graphflow.parallel trains over several processes": (
        "contrib.distribute contrib.nccl distribute train.SyncReplicasOptimizer"
    ),
    "partitioned variables are left out": (
        "create_partitioned_variables fixed_size_partitioner min_max_variable_partitioner "
        "variable_axis_size_partitioner"
    ),
    "TensorFlow's profiler and debugger are left out": (
        "contrib.tfprof profiler python.client.timeline.Timeline "
        "python.debug.LocalCLIDebugWrapperSession python.debug.TensorBoardDebugWrapperSession"
    ),
    "ops that are compiled for TensorFlow are left out": "load_library load_op_library",
    "TPUs are left out": "contrib.cluster_resolver contrib.tpu python.tpu tpu",
    "boosted trees and forests are left out": (
        "contrib.boosted_trees contrib.tensor_forest python.ops.resources"
    ),
}


def reason_left_out(path: str) -> str | None:
    return next((reason for reason, paths in FAMILIES.items() if path in paths.split()), None)
