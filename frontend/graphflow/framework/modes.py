"""TensorFlow's switches between its versions. graphflow is always in version 1's graph mode."""

from __future__ import annotations

__all__ = [
    "disable_control_flow_v2", "disable_eager_execution", "disable_resource_variables",
    "disable_tensor_equality", "disable_v2_behavior", "disable_v2_tensorshape",
    "enable_control_flow_v2", "enable_resource_variables", "executing_eagerly",
    "executing_eagerly_outside_functions",
]  # fmt: skip


def disable_v2_behavior() -> None:
    """Already so."""


disable_eager_execution = disable_control_flow_v2 = disable_v2_behavior
disable_tensor_equality = disable_v2_tensorshape = disable_v2_behavior
# There is one kind of variable, whose order of reads and writes suits programs written for either.
disable_resource_variables = enable_resource_variables = disable_v2_behavior
# Likewise there is one kind of control flow.
enable_control_flow_v2 = disable_v2_behavior


def executing_eagerly() -> bool:
    return False


executing_eagerly_outside_functions = executing_eagerly
