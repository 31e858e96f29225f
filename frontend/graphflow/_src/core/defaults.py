"""Each thread's stacks of default graphs and sessions."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from graphflow._src.core.graph import Graph
    from graphflow._src.core.session import Session
    from graphflow._src.core.tensor import Operand, Operation
    from graphflow._src.core.typing import FeedDict, Fetches

T = TypeVar("T")


class Runner(Protocol):
    """What can run a graph: a Session, or a wrapper such as MonitoredSession."""

    def run(self, fetches: Fetches, feed_dict: FeedDict | None = None) -> Any: ...


class _Stacks(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        self.sessions: list[Session] = []


stacks = _Stacks()


@contextlib.contextmanager
def pushed(stack: list[T], item: T) -> Iterator[T]:
    stack.append(item)
    try:
        yield item
    finally:
        # Not always the top: an InteractiveSession leaves when it is closed.
        del stack[len(stack) - 1 - stack[::-1].index(item)]


def get_default_session() -> Session | None:
    """The session of this thread's innermost `with` block, if there is one."""
    return stacks.sessions[-1] if stacks.sessions else None


def session_for(element: Operand | Operation, session: Runner | None) -> Runner:
    """The session in which `eval` or `run` evaluates a tensor or an operation."""
    session = session or get_default_session()
    if session is None:
        raise ValueError(
            f"Cannot evaluate {element!r}: no default session is registered."
            " Use `with sess.as_default()`, or pass `session=sess`."
        )
    return session
