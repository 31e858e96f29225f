"""tf.logging, on the standard logger named "tensorflow", which programs configure by name."""

from __future__ import annotations

import collections
import functools
import itertools
import logging
import sys
from logging import DEBUG, ERROR, FATAL, INFO, WARN
from typing import Any

_calls_by_line: dict[tuple[str, int], itertools.count[int]] = collections.defaultdict(
    itertools.count
)


@functools.cache
def get_logger() -> logging.Logger:
    logger = logging.getLogger("tensorflow")
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger


def log(level: int, msg: Any, *args: Any, **kwargs: Any) -> None:
    get_logger().log(level, msg, *args, **{"stacklevel": 2, **kwargs})


vlog = log
debug = functools.partial(log, DEBUG)
info = functools.partial(log, INFO)
warn = warning = functools.partial(log, WARN)
error = functools.partial(log, ERROR)
fatal = functools.partial(log, FATAL)


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = sys._getframe(2)
    return next(_calls_by_line[frame.f_code.co_filename, frame.f_lineno])


def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    if condition:
        log(level, msg, *args, stacklevel=3)


def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() % n == 0:
        log(level, msg, *args, stacklevel=3)


def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    if _earlier_calls() < n:
        log(level, msg, *args, stacklevel=3)


def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


def set_verbosity(v: int | str) -> None:
    get_logger().setLevel(v)


def flush() -> None:
    for handler in get_logger().handlers:
        handler.flush()
