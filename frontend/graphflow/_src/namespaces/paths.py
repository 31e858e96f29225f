"""TensorFlow's inner modules, which many programs import, as views of the public API."""

# For each list of namespaces, the modules that look for a name in them, in that order.
_SHOWN_BY = {
    "tf": (
        "core.protobuf.config_pb2 manip python.client.session python.eager.context "
        "python.eager.backprop python.eager.def_function "
        "python.framework.constant_op python.framework.ops "
        "python.framework.importer python.framework.random_seed python.framework.sparse_tensor "
        "python.framework.tensor_shape python.framework.tensor_util python.ops.array_ops "
        "python.ops.check_ops python.ops.clip_ops python.ops.control_flow_ops "
        "python.ops.confusion_matrix "
        "python.ops.custom_gradient python.ops.data_flow_ops python.ops.functional_ops "
        "python.ops.gen_array_ops python.ops.gen_data_flow_ops python.ops.gen_state_ops "
        "python.ops.gradients python.ops.gradients_impl python.ops.io_ops python.ops.logging_ops "
        "python.ops.map_fn python.ops.parsing_ops python.ops.partitioned_variables "
        "python.ops.random_ops python.ops.resource_variable_ops python.ops.script_ops "
        "python.ops.sparse_ops python.ops.special_math_ops python.ops.standard_ops "
        "python.ops.state_ops python.ops.string_ops python.ops.template "
        "python.ops.tensor_array_ops python.ops.variable_scope python.ops.variables"
    ),
    "tf initializers .variables.initializers:": "python.ops.init_ops",
    "tf linalg": "python.ops.gen_linalg_ops python.ops.linalg_ops",
    "tf math": "python.ops.gen_math_ops python.ops.math_ops",
    "python.ops tf": "python",
    "nn": (
        "python.ops.candidate_sampling_ops python.ops.embedding_ops python.ops.gen_nn_ops "
        "python.ops.ctc_ops python.ops.nn python.ops.nn_impl python.ops.nn_ops python.ops.rnn"
    ),
    "nn.rnn_cell": "python.ops.rnn_cell python.ops.rnn_cell_impl",
    "layers": (
        "python.layers.base python.layers.convolutional python.layers.core python.layers.layers "
        "python.layers.normalization python.layers.pooling"
    ),
    "losses": "python.ops.losses.losses python.ops.losses.losses_impl python.ops.losses.util",
    "metrics": "python.ops.metrics python.ops.metrics_impl",
    "image": "python.ops.gen_image_ops python.ops.image_ops python.ops.image_ops_impl",
    "data": "python.data python.data.ops.dataset_ops python.data.ops.iterator_ops",
    "estimator": (
        "python.estimator.canned.dnn python.estimator.canned.dnn_linear_combined "
        "python.estimator.canned.linear python.estimator.estimator python.estimator.estimator_lib "
        "python.estimator.exporter python.estimator.model_fn python.estimator.run_config "
        "python.estimator.training"
    ),
    "estimator.export": "python.estimator.export.export python.estimator.export.export_output",
    "estimator.inputs": "python.estimator.inputs.numpy_io python.estimator.inputs.pandas_io",
    "feature_column .feature_column.inner:": (
        "python.feature_column.feature_column python.feature_column.feature_column_lib "
        "python.feature_column.feature_column_v2"
    ),
    "contrib.tpu": (
        "contrib.tpu.python.tpu.tpu_config contrib.tpu.python.tpu.tpu_estimator "
        "contrib.tpu.python.tpu.tpu_optimizer"
    ),
    "sets": "python.ops.sets",
    "saved_model": "python.saved_model",
    "summary": "python.summary.summary python.summary.writer.writer",
    "test": "python.framework.test_util python.platform.googletest python.platform.test",
    "train": (
        "python.pywrap_tensorflow python.summary.summary_iterator python.training.adadelta "
        "python.training.adagrad python.training.adam python.training.basic_session_run_hooks "
        "python.training.checkpoint_management python.training.checkpoint_utils "
        "python.training.coordinator python.training.device_setter python.training.ftrl "
        "python.training.gradient_descent python.training.server_lib "
        "python.training.session_manager "
        "python.training.input python.training.learning_rate_decay python.training.momentum "
        "python.training.monitored_session "
        "python.framework.graph_io python.training.queue_runner_impl "
        "python.training.optimizer python.training.queue_runner python.training.rmsprop "
        "python.training.saver python.training.session_run_hook python.training.supervisor "
        "python.training.training python.training.training_util "
        "python.training.tracking.util python.training.warm_starting_util"
    ),
    "contrib.framework": (
        "contrib.framework.python.ops contrib.framework.python.ops.variables contrib.slim.variables"
    ),
    "contrib.layers": (
        "contrib.layers.python.layers contrib.layers.python.layers.initializers "
        "contrib.layers.python.layers.normalization "
        "contrib.layers.python.layers.layers contrib.layers.python.layers.optimizers "
        "contrib.layers.python.layers.regularizers contrib.layers.python.layers.summaries "
        "contrib.layers.initializers contrib.layers.optimizers contrib.layers.regularizers "
        "contrib.layers.summaries contrib.slim.initializers contrib.slim.regularizers"
    ),
    "contrib.slim": "contrib.slim.python.slim",
    ".compat.decorators:": "python.util.all_util python.util.deprecation python.util.tf_decorator",
    ".compat.decorators: inspect:": "python.util.tf_inspect",
    "contextlib:": "python.util.tf_contextlib",
    ".ops.audio:": "contrib.framework.python.ops.audio_ops python.ops.gen_audio_ops",
    "contrib.cudnn_rnn": (
        "contrib.cudnn_rnn.python.layers.cudnn_rnn contrib.cudnn_rnn.python.ops.cudnn_rnn_ops"
    ),
    "contrib.rnn": (
        "contrib.rnn.core_rnn_cell contrib.rnn.python.ops.core_rnn "
        "contrib.rnn.python.ops.core_rnn_cell "
        "contrib.rnn.python.ops.core_rnn_cell_impl contrib.rnn.python.ops.gru_ops "
        "contrib.rnn.python.ops.lstm_ops contrib.rnn.python.ops.rnn contrib.rnn.python.ops.rnn_cell"
    ),
    "contrib.learn.preprocessing": (
        "contrib.learn.python.learn.preprocessing contrib.learn.python.learn.preprocessing.text"
    ),
    "contrib.seq2seq": (
        "contrib.seq2seq.python.ops.attention_wrapper contrib.seq2seq.python.ops.basic_decoder "
        "contrib.seq2seq.python.ops.beam_search_decoder contrib.seq2seq.python.ops.decoder "
        "contrib.seq2seq.python.ops.helper contrib.seq2seq.python.ops.loss"
    ),
    "contrib.opt": "contrib.opt.python.training.external_optimizer",
    ".summary.legacy:": "contrib.deprecated",
    "distributions": (
        "python.ops.distributions.bernoulli python.ops.distributions.categorical "
        "python.ops.distributions.normal"
    ),
    "python_io": "python.lib.io.python_io python.lib.io.tf_record",
    "contrib.crf": "contrib.crf.python.ops.crf",
    "contrib.factorization": "contrib.factorization.python.ops.clustering_ops",
    "contrib.lookup lookup lookup.experimental tf": "python.ops.lookup_ops",
    "contrib.training": "contrib.training.python.training.hparam",
}
VIEWS = {view: sources for sources, views in _SHOWN_BY.items() for view in views.split()}

_PROTOS = "tensorboard.compat.proto"

# The inner modules that are one public module, and the inner names that have no public twin.
MEMBERS = {
    # The function hides the module of the same name.
    "contrib.framework.python.ops.arg_scope": "contrib.framework.arg_scope",
    "contrib.layers.python.layers.utils": ".contrib.layers.utils:",
    "contrib.layers.utils": ".contrib.layers.utils:",
    "contrib.learn.python.learn.datasets.base": "contrib.learn.datasets.base",
    "contrib.learn.python.learn.datasets.mnist": "examples.tutorials.mnist.input_data",
    "contrib.legacy_seq2seq.python.ops.seq2seq": "contrib.legacy_seq2seq",
    "contrib.slim.utils": "contrib.layers.utils",
    "contrib.rnn.python.ops.core_rnn_cell._Linear": ".compat.inner_cells:Linear",
    "core.example.example_pb2": "graphflow_format.tensorflow.messages:",
    "core.example.feature_pb2": "graphflow_format.tensorflow.messages:",
    "core.framework.attr_value_pb2": f"{_PROTOS}.attr_value_pb2:",
    "core.framework.graph_pb2": f"{_PROTOS}.graph_pb2:",
    "core.framework.node_def_pb2": f"{_PROTOS}.node_def_pb2:",
    "core.framework.summary_pb2": f"{_PROTOS}.summary_pb2:",
    "core.framework.tensor_pb2": f"{_PROTOS}.tensor_pb2:",
    "core.framework.tensor_shape_pb2": f"{_PROTOS}.tensor_shape_pb2:",
    "core.framework.types_pb2": f"{_PROTOS}.types_pb2:",
    "core.protobuf.meta_graph_pb2": f"{_PROTOS}.meta_graph_pb2:",
    "core.protobuf.rewriter_config_pb2": f"{_PROTOS}.rewriter_config_pb2:",
    "core.protobuf.saved_model_pb2.SavedModel": "graphflow_format.tensorflow.messages:SavedModel",
    "core.protobuf.saver_pb2.SaverDef": "train.SaverDef",
    "core.util.event_pb2": f"{_PROTOS}.event_pb2:",
    "models.rnn.rnn": "python.ops.rnn",
    "models.rnn.rnn_cell": "python.ops.rnn_cell",
    "models.rnn.seq2seq": "contrib.legacy_seq2seq",
    "python.client.device_lib.list_local_devices": ".testing.devices:list_local_devices",
    "python.client.timeline.Timeline": ".core.tracing:Timeline",
    "python.framework.device_spec.DeviceSpecV1": "DeviceSpec",
    "python.framework.dtypes": "dtypes",
    "python.framework.errors": "errors",
    "python.framework.errors_impl": "errors",
    "python.framework.function.Defun": ".compat.function:Defun",
    "python.framework.graph_util": "graph_util",
    "python.framework.graph_util_impl": "graph_util",
    "python.framework.ops._get_graph_from_inputs": ".compat.inner:get_graph_from_inputs",
    "python.framework.ops.convert_n_to_tensor": ".compat.inner:convert_n_to_tensor",
    "python.framework.ops.internal_convert_to_tensor": ".compat.inner:convert_with_ref",
    "python.framework.ops.prepend_name_scope": ".core.names:prepend_name_scope",
    "python.framework.ops.register_proto_function": ".compat.inner:register_proto_function",
    "python.framework.ops.strip_name_scope": ".core.names:strip_name_scope",
    "python.framework.smart_cond.smart_case": ".ops.flow:smart_case",
    "python.framework.smart_cond.smart_cond": ".ops.flow:smart_cond",
    "python.framework.smart_cond.smart_constant_value": ".ops.flow:smart_constant_value",
    "python.framework.tensor_shape.as_dimension": "Dimension",
    "python.framework.tensor_shape.as_shape": "TensorShape",
    "python.framework.tensor_shape.matrix": ".compat.inner:matrix",
    "python.framework.tensor_shape.scalar": ".compat.inner:scalar",
    "python.framework.tensor_shape.unknown_shape": ".compat.inner:unknown_shape",
    "python.framework.tensor_shape.vector": ".compat.inner:vector",
    "python.framework.tensor_util.constant_value": "get_static_value",
    "python.framework.test_util.TensorFlowTestCase": "test.TestCase",
    "python.layers.convolutional.Convolution1D": "layers.Conv1D",
    "python.layers.convolutional.Convolution2D": "layers.Conv2D",
    "python.layers.convolutional.Convolution2DTranspose": "layers.Conv2DTranspose",
    "python.layers.convolutional.Convolution3D": "layers.Conv3D",
    "python.layers.convolutional.Convolution3DTranspose": "layers.Conv3DTranspose",
    "python.layers.convolutional.SeparableConvolution1D": "layers.SeparableConv1D",
    "python.layers.convolutional.SeparableConvolution2D": "layers.SeparableConv2D",
    "python.layers.utils": ".contrib.layers.utils:",
    "python.lib.io.file_io.FileIO": "gfile.GFile",
    "python.lib.io.file_io.file_exists": "gfile.Exists",
    "python.lib.io.file_io.get_matching_files": "gfile.Glob",
    "python.lib.io.file_io.read_file_to_string": ".compat.inner:read_file_to_string",
    "python.lib.io.file_io.recursive_create_dir": "gfile.MakeDirs",
    "python.lib.io.file_io.write_string_to_file": ".compat.inner:write_string_to_file",
    "python.ops.array_ops.shape_internal": ".compat.inner:shape_internal",
    "python.ops.confusion_matrix.remove_squeezable_dimensions": (
        ".compat.metrics:remove_squeezable_dimensions"
    ),
    "python.ops.control_flow_ops.merge": ".contrib.graph_editor.switches:merge",
    "python.ops.control_flow_ops.switch": ".contrib.graph_editor.switches:switch",
    "python.ops.control_flow_ops.with_dependencies": ".ops.control:with_dependencies",
    "python.ops.gen_nn_ops._max_pool_grad": ".compat.inner:max_pool_grad",
    "python.ops.gen_nn_ops._relu_grad": ".compat.inner:relu_grad",
    "python.ops.gen_nn_ops.max_pool_grad": ".compat.inner:max_pool_grad",
    "python.ops.gen_nn_ops.relu_grad": ".compat.inner:relu_grad",
    "python.ops.io_ops.restore_v2": ".compat.inner:restore_v2",
    "python.ops.math_ops._bucketize": ".ops.crosses:bucketize",
    "python.ops.metrics_impl._aggregate_variable": ".compat.metrics:aggregate_variable",
    "python.ops.metrics_impl._confusion_matrix_at_thresholds": (
        ".compat.metrics:confusion_matrix_at_thresholds"
    ),
    "python.ops.metrics_impl._remove_squeezable_dimensions": ".compat.metrics:aligned",
    "python.ops.metrics_impl._safe_scalar_div": "div_no_nan",
    "python.ops.metrics_impl.metric_variable": ".compat.metrics:metric_variable",
    "python.ops.metrics_impl._streaming_confusion_matrix": ".metrics.means:total_confusion_matrix",
    "python.ops.resource_variable_ops.ResourceVariable": "Variable",
    "python.ops.rnn._transpose_batch_time": ".rnn.recurrence:swap_batch_and_time",
    "python.ops.rnn.rnn_cell_impl": "python.ops.rnn_cell_impl",
    "python.ops.rnn_cell_impl._Linear": ".compat.inner_cells:Linear",
    "python.ops.rnn_cell_impl._concat": ".compat.inner_cells:joined_shapes",
    "python.ops.rnn_cell_impl.assert_like_rnncell": ".compat.inner_cells:assert_like_rnncell",
    "python.ops.rnn_cell_impl._zero_state_tensors": ".rnn.base:zero_states",
    "python.ops.script_ops.eager_py_func": "py_function",
    "python.ops.seq2seq": "contrib.legacy_seq2seq",
    "python.ops.variable_scope._pure_variable_scope": ".compat.inner:pure_variable_scope",
    "python.ops.variable_scope.variable": "Variable",
    "python.ops.variables.PartitionedVariable": ".variables.partitioned:PartitionedVariable",
    "python.ops.variables.RefVariable": "Variable",
    "python.ops.variables.VariableV1": "Variable",
    "python.ops.weights_broadcast_ops.broadcast_weights": ".ops.weighting:broadcast_weights",
    "python.platform.app": "app",
    "python.platform.flags": "flags",
    "python.platform.gfile": "gfile",
    "python.platform.logging": "logging",
    "python.platform.tf_logging": "logging",
    "python.pywrap_tensorflow.EventsWriter": ".compat.inner:EventsWriter",
    "python.tf2.enabled": ".compat.inner:is_version_2",
    "python.tools.freeze_graph": ".compat.tools:",
    "python.tools.inspect_checkpoint.print_tensors_in_checkpoint_file": (
        ".compat.inner:print_tensors_in_checkpoint_file"
    ),
    "python.tools.optimize_for_inference_lib": ".interop.tensorflow.optimizing:",
    "python.tools.strip_unused_lib": ".interop.tensorflow.optimizing:",
    "python.training.evaluation._StopAfterNEvalsHook": "contrib.training.StopAfterNEvalsHook",
    "python.training.evaluation._evaluate_once": "contrib.training.evaluate_once",
    "python.training.evaluation._get_or_create_eval_step": (
        "contrib.training.get_or_create_eval_step"
    ),
    "python.training.moving_averages": ".train.moving_averages:",
    "python.training.slot_creator.create_slot": ".compat.inner:create_slot",
    "python.training.slot_creator.create_zeros_slot": ".compat.inner:create_zeros_slot",
    "python.training.sync_replicas_optimizer.SyncReplicasOptimizer": "train.SyncReplicasOptimizer",
    "python.util.compat": "compat",
    "python.util.deprecation.deprecated_arg_values": ".compat.decorators:deprecated",
    "python.util.deprecation.deprecated_args": ".compat.decorators:deprecated",
    "python.util.deprecation.deprecated_argument_lookup": ".core.build:either_name",
    "python.util.nest": "nest",
}

# For each module of the package tf-slim, a namespace and the names that it takes from there.
_BORROWED = {
    "": ("contrib.slim", "data evaluation nets queues summaries"),
    "data": (
        "contrib.slim",
        "data_decoder data_provider dataset dataset_data_provider parallel_reader prefetch_queue "
        "tfexample_decoder",
    ),
    "layers.layers": (
        "contrib.layers contrib.slim",
        "GDN conv2d_in_plane convolution2d_in_plane gdn images_to_sequence scale_gradient "
        "sequence_to_images spatial_softmax",
    ),
    "losses": ("contrib.losses", "metric_learning"),
    "metrics.classification": ("contrib.metrics", "f1_score"),
    "metrics.metric_ops": (
        "contrib.metrics",
        "cohen_kappa count precision_at_recall recall_at_precision streaming_concat "
        "streaming_covariance streaming_curve_points streaming_pearson_correlation",
    ),
    "training.evaluation": ("contrib.training", "SummaryAtEndHook evaluate_repeatedly"),
    "training.training": (
        "contrib.training",
        "add_gradients_summaries clip_gradient_norms clip_gradient_norms_fn create_train_op "
        "multiply_gradients train",
    ),
}
MEMBERS |= {
    f"{namespace}.{name}": f".contrib.slim.borrowed:{module}{module and '.'}{name}"
    for module, (namespaces, names) in _BORROWED.items()
    for namespace in namespaces.split()
    for name in names.split()
}
