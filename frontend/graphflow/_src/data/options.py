"""tf.data.Options. They tune TensorFlow's threads and rewrites, and change no element."""

from __future__ import annotations

from graphflow._src.core.config import Message


class ThreadingOptions(Message):
    """How many threads TensorFlow gives a dataset."""

    max_intra_op_parallelism = private_threadpool_size = None


class MapVectorizationOptions(Message):
    """Whether TensorFlow vectorizes a map. Here every map is, where it can be."""

    enabled = use_choose_fastest = None


class OptimizationOptions(Message):
    """Which of TensorFlow's rewrites apply to a dataset."""

    apply_default_optimizations = autotune = autotune_algorithm = autotune_buffers = None
    autotune_cpu_budget = filter_fusion = filter_with_random_uniform_fusion = None
    hoist_random_uniform = map_and_batch_fusion = map_and_filter_fusion = map_fusion = None
    map_parallelization = noop_elimination = parallel_batch = shuffle_and_repeat_fusion = None
    map_vectorization = MapVectorizationOptions()


class DistributeOptions(Message):
    """How a distribution strategy shards a dataset."""

    auto_shard = num_devices = None


class Options(Message):
    """What `Dataset.with_options` takes. The order of elements is always deterministic."""

    experimental_deterministic = experimental_slack = None
    experimental_distribute = DistributeOptions()
    experimental_optimization = OptimizationOptions()
    experimental_threading = ThreadingOptions()
