"""TensorFlow's exception classes, raised while a graph runs. Public as `tf.errors`."""

from __future__ import annotations

from typing import Any, Self


class OpError(Exception):
    """A run failed. `node_def` is the node at fault, and `op` its Operation, where there is one."""

    error_code = 2

    def __init__(self, node_def: Any, op: Any, message: str) -> None:
        super().__init__(node_def, op, message)
        self.node_def = node_def
        self.op = op
        self.message = message

    @classmethod
    def because(cls, message: str) -> Self:
        """An error whose node is not known yet: the runtime adds it."""
        return cls(None, None, message)

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (None, None, self.message)


class CancelledError(OpError):
    """The session or queue that a run waited on was closed."""

    error_code = 1


class UnknownError(OpError):
    """A failure that fits no other class."""

    error_code = 2


class InvalidArgumentError(OpError):
    """An op got a value or shape that it cannot take."""

    error_code = 3


class DeadlineExceededError(OpError):
    """A run took longer than its time limit."""

    error_code = 4


class NotFoundError(OpError):
    """A file, key or device does not exist."""

    error_code = 5


class AlreadyExistsError(OpError):
    """Something to be created exists."""

    error_code = 6


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    error_code = 7


class ResourceExhaustedError(OpError):
    """Memory or disk space ran out."""

    error_code = 8


class FailedPreconditionError(OpError):
    """The session is in the wrong state, most often because a variable is not initialized."""

    error_code = 9


class AbortedError(OpError):
    """A concurrent action stopped this one."""

    error_code = 10


class OutOfRangeError(OpError):
    """The input has ended."""

    error_code = 11


class UnimplementedError(OpError):
    """The chosen plugin, or graphflow, cannot do this."""

    error_code = 12


class InternalError(OpError):
    """graphflow or a plugin broke one of its own rules."""

    error_code = 13


class UnavailableError(OpError):
    """A plugin or service cannot be reached."""

    error_code = 14


class DataLossError(OpError):
    """Stored data is damaged."""

    error_code = 15


class UnauthenticatedError(OpError):
    """Credentials are missing."""

    error_code = 16
