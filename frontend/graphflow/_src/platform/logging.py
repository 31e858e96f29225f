"""tf.logging, on the standard logger named "tensorflow", which programs configure by name."""

from __future__ import annotations

import collections
import itertools
import logging
import sys
from collections.abc import Mapping
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

_calls_by_line: dict[tuple[str, int], itertools.count[int]] = collections.defaultdict(
    itertools.count
)


def get_logger() -> logging.Logger:
    """The logger named "tensorflow", which writes to stderr unless it has a handler already."""
    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def _log(level: int, msg: object, args: tuple[object, ...], options: Mapping[str, Any]) -> None:
    """The record names the line that called the public function."""
    stacklevel = options.get("stacklevel", 2) + 1
    get_logger().log(level, msg, *args, **{**options, "stacklevel": stacklevel})


def log(level: int, msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at `level`."""
    _log(level, msg, args, kwargs)


def debug(msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at level DEBUG."""
    _log(DEBUG, msg, args, kwargs)


def info(msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at level INFO."""
    _log(INFO, msg, args, kwargs)


def warning(msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at level WARN."""
    _log(WARN, msg, args, kwargs)


def error(msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at level ERROR."""
    _log(ERROR, msg, args, kwargs)


def fatal(msg: object, *args: object, **kwargs: object) -> None:
    """Log `msg % args` at level FATAL. The program goes on."""
    _log(FATAL, msg, args, kwargs)


vlog = log
warn = warning


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = sys._getframe(2)
    return next(_calls_by_line[frame.f_code.co_filename, frame.f_lineno])


def log_if(level: int, msg: object, condition: object, *args: object) -> None:
    """Log only if `condition` is true."""
    if condition:
        _log(level, msg, args, {})


def log_every_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log on the first call from a line, and on every `n`th after it."""
    if _earlier_calls() % n == 0:
        _log(level, msg, args, {})


def log_first_n(level: int, msg: object, n: int, *args: object) -> None:
    """Log on the first `n` calls from a line."""
    if _earlier_calls() < n:
        _log(level, msg, args, {})


def get_verbosity() -> int:
    """The lowest level that is logged."""
    return get_logger().getEffectiveLevel()


def set_verbosity(v: int | str) -> None:
    """Log only at level `v` and above."""
    get_logger().setLevel(v)


def flush() -> None:
    """Write out what the logger's handlers have buffered."""
    for handler in get_logger().handlers:
        handler.flush()
