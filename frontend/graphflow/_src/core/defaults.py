"""Each thread's stacks of default graphs and sessions."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, TypeVar

T = TypeVar("T")


class _Stacks(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Any] = []
        self.sessions: list[Any] = []


stacks = _Stacks()


@contextlib.contextmanager
def pushed(stack: list[Any], item: T) -> Iterator[T]:
    stack.append(item)
    try:
        yield item
    finally:
        # Not always the top: an InteractiveSession leaves when it is closed.
        del stack[len(stack) - 1 - stack[::-1].index(item)]


def get_default_session() -> Any:
    return stacks.sessions[-1] if stacks.sessions else None


def session_for(element: Any, session: Any) -> Any:
    """The session in which `eval` or `run` evaluates a tensor or an operation."""
    session = session or get_default_session()
    if session is None:
        raise ValueError(
            f"Cannot evaluate {element!r}: no default session is registered."
            " Use `with sess.as_default()`, or pass `session=sess`."
        )
    return session
