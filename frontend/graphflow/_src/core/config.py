"""The options of a session and of a run: plain objects with the fields of TensorFlow's messages."""

from __future__ import annotations

import copy
from typing import ClassVar, NamedTuple


class Message:
    """Its fields are the lower-case attributes of its class, and it refuses any other."""

    def __init__(self, **values: object) -> None:
        for field, default in self._defaults().items():
            setattr(self, field, copy.deepcopy(default))
        for field, value in values.items():
            if field not in vars(self):
                raise ValueError(f'{type(self).__name__} has no "{field}" field.')
            if value is not None:
                if isinstance(default := getattr(self, field), Message) and isinstance(value, dict):
                    value = type(default)(**value)
                setattr(self, field, copy.deepcopy(value))

    @classmethod
    def _defaults(cls) -> dict[str, object]:
        return {name: value for name, value in vars(cls).items() if name[0].islower()}

    def __setattr__(self, field: str, value: object) -> None:
        if not hasattr(type(self), field):
            raise AttributeError(f'{type(self).__name__} has no "{field}" field.')
        super().__setattr__(field, value)

    def _changed(self) -> dict[str, object]:
        return {name: x for name, x in vars(self).items() if x != getattr(type(self), name)}

    def CopyFrom(self, other: Message) -> None:
        vars(self).update(copy.deepcopy(vars(other)))

    def MergeFrom(self, other: Message) -> None:
        for field, value in other._changed().items():
            if isinstance(value, Message):
                getattr(self, field).MergeFrom(value)
            else:
                setattr(self, field, copy.deepcopy(value))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._changed().items())
        return f"{type(self).__name__}({fields})"


class GPUOptions(Message):
    """Which GPUs a session sees. Only `visible_device_list` has an effect."""

    per_process_gpu_memory_fraction = 0.0
    allow_growth = force_gpu_compatible = False
    allocator_type = visible_device_list = ""
    deferred_deletion_bytes = polling_active_delay_usecs = polling_inactive_delay_msecs = 0


class OptimizerOptions(Message):
    """Settings of TensorFlow's graph optimizer, which have no effect here."""

    L1, L0 = 0, -1
    DEFAULT, OFF, ON_1, ON_2 = 0, -1, 1, 2
    do_common_subexpression_elimination = do_constant_folding = do_function_inlining = False
    max_folded_constant_in_bytes = opt_level = global_jit_level = 0


class RewriterConfig(Message):
    """Settings of TensorFlow's graph rewriter, which have no effect here."""

    DEFAULT, ON, OFF, AGGRESSIVE = range(4)
    layout_optimizer = constant_folding = shape_optimization = remapping = 0
    arithmetic_optimization = dependency_optimization = loop_optimization = 0
    function_optimization = debug_stripper = scoped_allocator_optimization = 0
    pin_to_host_optimization = implementation_selector = auto_mixed_precision = 0
    memory_optimization = meta_optimizer_iterations = min_graph_nodes = 0
    optimizers: ClassVar[list[str]] = []
    disable_model_pruning = disable_meta_optimizer = False


class GraphOptions(Message):
    """Settings of how TensorFlow prepares a graph. Only `infer_shapes` has an effect."""

    optimizer_options = OptimizerOptions()
    rewrite_options = RewriterConfig()
    enable_recv_scheduling = infer_shapes = place_pruned_graph = enable_bfloat16_sendrecv = False
    build_cost_model = build_cost_model_after = timeline_step = 0


class ConfigProto(Message):
    """The timeout and the choice of devices have an effect. The rest tune TensorFlow's engine."""

    device_count: ClassVar[dict[str, int]] = {}
    device_filters: ClassVar[list[str]] = []
    gpu_options = GPUOptions()
    graph_options = GraphOptions()
    intra_op_parallelism_threads = inter_op_parallelism_threads = placement_period = 0
    use_per_session_threads = allow_soft_placement = log_device_placement = False
    isolate_session_state = False
    operation_timeout_in_ms = 0


class RunOptions(Message):
    """The options of one run. Only `timeout_in_ms` and `trace_level` have an effect."""

    NO_TRACE, SOFTWARE_TRACE, HARDWARE_TRACE, FULL_TRACE = range(4)
    trace_level = timeout_in_ms = inter_op_thread_pool = 0
    output_partition_graphs = report_tensor_allocations_upon_oom = False


class DeviceAttributes(NamedTuple):
    """A device's full name, and its kind: "CPU" or "GPU"."""

    name: str
    device_type: str
