"""The parts of TensorFlow that graphflow leaves out, with what to use in their place.

A path that ends in `.*` is a module, or a type that programs compare with. It can be reached, and
only its use is an error. Any other can be imported, but is not an attribute of its namespace.
"""

from __future__ import annotations

import functools

FAMILIES = {
    "eager mode is left out; build a graph and run it in a Session": (
        "autograph.* compat.v2.* contrib.autograph.* contrib.eager.* "
        "enable_eager_execution enable_tensor_equality enable_v2_behavior enable_v2_tensorshape "
        "python.autograph.* python.eager.function.* saved_model.load_v2 saved_model.save "
        "wrap_function"
    ),
    "Keras' mixed precision is left out; give Keras a Session(precision='bfloat16')": (
        "keras.mixed_precision.*"
    ),
    "Keras' own SavedModels are left out; use Model.save, or tf.saved_model.simple_save": (
        "keras.experimental.export_saved_model keras.experimental.load_from_saved_model"
    ),
    "contrib.learn's estimators are left out; use those of tf.estimator": (
        "contrib.learn.DNNClassifier contrib.learn.DNNRegressor contrib.learn.Estimator "
        "contrib.learn.Experiment contrib.learn.LinearClassifier contrib.learn.LinearRegressor "
        "contrib.learn.RunConfig contrib.learn.SKCompat"
    ),
    "ragged tensors are left out; pad, or use a SparseTensor": (
        "RaggedTensor.* python.ops.ragged.* ragged.*"
    ),
    "quantized types are left out; convert the model to ONNX, and quantize that": (
        "contrib.lite.* contrib.quantization.* contrib.quantize.* contrib.tensorrt.* dequantize "
        "dtypes.qint8.* dtypes.qint16.* dtypes.qint32.* dtypes.quint8.* dtypes.quint16.* "
        "lite.* qint8.* qint16.* qint32.* quantization.dequantize quantization.quantize "
        "quantize quint8.* quint16.*"
    ),
    "distribution strategies are left out; graphflow.parallel trains over several processes": (
        "contrib.all_reduce.* contrib.distribute.* contrib.nccl.* distribute.* python.distribute.* "
        "python.ops.nccl_ops.* train.SyncReplicasOptimizer.*"
    ),
    "TensorFlow's tracer and debugger are left out; Session.explain times a run's ops": (
        "contrib.memory_stats.* contrib.stat_summarizer.* contrib.tfprof.* profiler.Profiler "
        "profiler.advise python.debug.* python.profiler.*"
    ),
    "ops that are compiled for TensorFlow are left out; use tf.py_func, or graphflow.extension": (
        "load_file_system_library load_library load_op_library sysconfig.* user_ops.*"
    ),
    "raw ops are left out; call the public function that makes the op": "raw_ops.*",
    "XLA's scopes are left out; Session(backend='jax') compiles with XLA": (
        "compiler.* contrib.compiler.* python.compiler.* xla.*"
    ),
    "TPUs are left out; a TPUEstimator runs with use_tpu=False": (
        "contrib.cluster_resolver.* contrib.tpu.bfloat16_scope contrib.tpu.cross_replica_sum "
        "contrib.tpu.initialize_system contrib.tpu.python.ops.* "
        "contrib.tpu.python.tpu.tpu_function.* contrib.tpu.rewrite python.tpu.* tpu.*"
    ),
    "boosted trees and forests are left out; use scikit-learn or XGBoost": (
        "contrib.boosted_trees.* contrib.decision_trees.* contrib.tensor_forest.* "
        "estimator.BoostedTreesClassifier estimator.BoostedTreesEstimator "
        "estimator.BoostedTreesRegressor python.ops.resources.*"
    ),
    "remote stores and services are left out; read them in tf.data.Dataset.from_generator": (
        "contrib.bigtable.* contrib.cloud.* contrib.hadoop.* contrib.ignite.* contrib.kafka.* "
        "contrib.kinesis.* contrib.rpc.*"
    ),
    "contrib's readers and decoders are left out; decode in tf.data.Dataset.from_generator": (
        "contrib.ffmpeg.* contrib.input_pipeline.* contrib.libsvm.* contrib.proto.*"
    ),
    "contrib's savers are left out; use tf.train.Saver or tf.saved_model": (
        "contrib.checkpoint.* contrib.meta_graph_transform.* contrib.saved_model.* "
        "contrib.session_bundle.*"
    ),
    "contrib's solvers are left out; use tf.linalg, or scipy in tf.py_func": (
        "contrib.integrate.* contrib.solvers.*"
    ),
    "contrib's other optimizers are left out; use those of tf.train and tf.contrib.opt": (
        "contrib.constrained_optimization.* contrib.kfac.* contrib.linear_optimizer.* "
        "contrib.mixed_precision.* contrib.optimizer_v2.*"
    ),
    "contrib's other recurrent nets are left out; use tf.nn.dynamic_rnn with a cell of your own": (
        "contrib.grid_rnn.* contrib.recurrent.*"
    ),
    "contrib's fused ops are left out; use the plain ones, which graphflow fuses itself": (
        "contrib.fused_conv.* contrib.remote_fused_graph.*"
    ),
    "contrib's research libraries are left out; copy the Python that you need from its source": (
        "contrib.bayesflow.* contrib.gan.* contrib.hooks.* contrib.kernel_methods.* "
        "contrib.labeled_tensor.* contrib.model_pruning.* contrib.receptive_field.* "
        "contrib.sparsemax.* contrib.specs.* contrib.testing.* contrib.timeseries.*"
    ),
    "contrib's special kernels are left out; build them from other ops, or use tf.py_func": (
        "contrib.batching.* contrib.nearest_neighbor.* contrib.periodic_resample.* "
        "contrib.reduce_slice_ops.* contrib.resampler.* contrib.text.*"
    ),
    "copy_graph is left out; use tf.import_graph_def or tf.contrib.graph_editor": (
        "contrib.copy_graph.*"
    ),
}


@functools.cache
def _reasons() -> dict[str, str]:
    return {path: reason for reason, paths in FAMILIES.items() for path in paths.split()}


def is_reachable(path: str) -> bool:
    return f"{path}.*" in _reasons()


def reason_left_out(path: str) -> str | None:
    return _reasons().get(path) or _reasons().get(f"{path}.*")
