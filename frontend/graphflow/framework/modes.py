"""TensorFlow's switches between its versions. graphflow is always in version 1's graph mode."""

from __future__ import annotations

from typing import Any, NoReturn

__all__ = [
    "disable_control_flow_v2", "disable_eager_execution", "disable_resource_variables",
    "disable_tensor_equality", "disable_v2_behavior", "disable_v2_tensorshape",
    "enable_eager_execution", "enable_resource_variables", "executing_eagerly",
]  # fmt: skip


def disable_v2_behavior() -> None:
    """Already so."""


disable_eager_execution = disable_control_flow_v2 = disable_v2_behavior
disable_tensor_equality = disable_v2_tensorshape = disable_v2_behavior
# There is one kind of variable, whose order of reads and writes suits programs written for either.
disable_resource_variables = enable_resource_variables = disable_v2_behavior


def executing_eagerly() -> bool:
    return False


def enable_eager_execution(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError(
        "graphflow has no eager mode: it builds graphs and runs them in sessions"
    )
