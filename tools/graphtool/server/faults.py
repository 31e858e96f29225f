"""The errors of requests, and the HTTP status of each."""

from __future__ import annotations

import re
from http import HTTPStatus

from graphflow_format import errors


class TooLargeError(errors.InvalidArgumentError):
    """A request or its answer is past a limit of size."""


_STATUSES = {
    TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.InvalidArgumentError: HTTPStatus.BAD_REQUEST,
    errors.FailedPreconditionError: HTTPStatus.BAD_REQUEST,
    errors.OutOfRangeError: HTTPStatus.BAD_REQUEST,
    errors.PermissionDeniedError: HTTPStatus.FORBIDDEN,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ResourceExhaustedError: HTTPStatus.TOO_MANY_REQUESTS,
    errors.UnimplementedError: HTTPStatus.NOT_IMPLEMENTED,
    errors.UnavailableError: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.DeadlineExceededError: HTTPStatus.GATEWAY_TIMEOUT,
}

invalid = errors.InvalidArgumentError.because


def http_status(error: errors.OpError) -> int:
    return _STATUSES.get(type(error), HTTPStatus.INTERNAL_SERVER_ERROR).value


def code_name(error: errors.OpError) -> str:
    """Such as DATA_LOSS."""
    kind = next(x for x in type(error).__mro__ if x.__module__ == errors.__name__)
    return "_".join(re.findall("[A-Z][a-z]+", kind.__name__)[:-1]).upper()


def as_op_error(error: Exception) -> errors.OpError:
    if isinstance(error, errors.OpError):
        return error
    if isinstance(error, MemoryError):
        return errors.ResourceExhaustedError.because(f"Out of memory. {error}")
    return errors.UnknownError.because(f"{type(error).__name__}: {error}")
