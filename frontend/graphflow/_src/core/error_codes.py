"""The codes of TensorFlow's errors."""

from graphflow_format.errors import OpError

OK, CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND = range(6)
ALREADY_EXISTS, PERMISSION_DENIED, RESOURCE_EXHAUSTED, FAILED_PRECONDITION = range(6, 10)
ABORTED, OUT_OF_RANGE, UNIMPLEMENTED, INTERNAL, UNAVAILABLE = range(10, 15)
DATA_LOSS, UNAUTHENTICATED = range(15, 17)


def exception_type_from_error_code(error_code: int) -> type[OpError]:
    """The subclass of OpError that has this code."""
    return {kind.error_code: kind for kind in OpError.__subclasses__()}[error_code]


def error_code_from_exception_type(cls: type[OpError]) -> int:
    """The code of a subclass of OpError."""
    return cls.error_code
