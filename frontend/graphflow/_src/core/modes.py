"""TensorFlow's switches between its versions. graphflow is always in version 1's graph mode."""

from __future__ import annotations

from graphflow._src.core.graph import get_default_graph

_resource_variables = False


def disable_v2_behavior() -> None:
    """Turn off resource variables, the only behaviour of version 2 that can be on."""
    disable_resource_variables()


def disable_eager_execution() -> None:
    """Does nothing, as there is only graph mode."""


def disable_tensor_equality() -> None:
    """Does nothing, as `==` on tensors always compares their identity."""


def disable_v2_tensorshape() -> None:
    """Does nothing, as indexing a shape always gives a Dimension."""


def disable_control_flow_v2() -> None:
    """Does nothing, as one kind of control flow serves programs written for either."""


def enable_control_flow_v2() -> None:
    """Does nothing, as one kind of control flow serves programs written for either."""


def enable_resource_variables() -> None:
    """Make `use_resource=True` the default, in every graph."""
    global _resource_variables
    _resource_variables = True


def disable_resource_variables() -> None:
    """Make `use_resource=False` the default again."""
    global _resource_variables
    _resource_variables = False


def resource_variables_enabled() -> bool:
    """Whether `use_resource=True` is the default."""
    return _resource_variables


def uses_resource(use_resource: bool | None) -> bool:
    """Whether a new variable is a resource. Its scope decides if it does not, and then the mode."""
    if use_resource is None and (scope := get_default_graph().context.variable_scope):
        use_resource = scope.use_resource
    return _resource_variables if use_resource is None else use_resource


def executing_eagerly() -> bool:
    """Always False."""
    return False


def executing_eagerly_outside_functions() -> bool:
    """Always False."""
    return False
