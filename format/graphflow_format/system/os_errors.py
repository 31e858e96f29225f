"""The operating system's errors as TensorFlow's."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator

from graphflow_format import errors
from graphflow_format.system.atomic import StrPath

_ERRORS: dict[int | None, type[errors.OpError]] = {
    errno.ENOENT: errors.NotFoundError,
    errno.EEXIST: errors.AlreadyExistsError,
    **dict.fromkeys([errno.EACCES, errno.EPERM, errno.EROFS], errors.PermissionDeniedError),
    **dict.fromkeys([errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY], errors.FailedPreconditionError),
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG], errors.ResourceExhaustedError),
    **dict.fromkeys([errno.EINVAL, errno.ENAMETOOLONG], errors.InvalidArgumentError),
}


@contextlib.contextmanager
def translated_errors(path: StrPath | bytes = "") -> Iterator[None]:
    """Raise an OSError as TensorFlow's class for it. `path` is named if the error names none."""
    try:
        yield
    except OSError as error:
        message = f"{error.filename or os.fsdecode(path)}; {error.strerror or error}"
        raise _ERRORS.get(error.errno, errors.UnknownError).because(message) from None
