"""TensorFlow's switches between its versions. graphflow is always in version 1's graph mode."""

from __future__ import annotations

from graphflow._src.core.graph import get_default_graph

_resource_variables = False


def disable_v2_behavior() -> None:
    disable_resource_variables()


def disable_eager_execution() -> None:
    """Already so."""


disable_control_flow_v2 = disable_tensor_equality = disable_v2_tensorshape = disable_eager_execution
# There is one kind of control flow, which suits programs written for either.
enable_control_flow_v2 = disable_control_flow_v2


def enable_resource_variables() -> None:
    """Make `use_resource=True` the default, in every graph."""
    global _resource_variables
    _resource_variables = True


def disable_resource_variables() -> None:
    global _resource_variables
    _resource_variables = False


def resource_variables_enabled() -> bool:
    return _resource_variables


def uses_resource(use_resource: bool | None) -> bool:
    """Whether a new variable is a resource. Its scope decides if it does not, and then the mode."""
    if use_resource is None and (scope := get_default_graph().context.variable_scope):
        use_resource = scope.use_resource
    return _resource_variables if use_resource is None else use_resource


def executing_eagerly() -> bool:
    return False


executing_eagerly_outside_functions = executing_eagerly
