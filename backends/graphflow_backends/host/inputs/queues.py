"""Bounded queues between threads.

Whichever thread changes a queue also serves the requests that wait on it. So a thread wakes once,
when its whole request is met, and a batch may be larger than the queue.
"""

from __future__ import annotations

import copy
import math
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from graphflow_backends.host.inputs.elements import Element, random_words
from graphflow_backends.state.waits import Wait, Waits
from graphflow_format.errors import CancelledError, OpError, OutOfRangeError
from graphflow_format.ir.program import Attrs


class _Request(Wait):
    def __init__(self, elements: Sequence[Element] = (), count: int = 0, partial: bool = False):
        super().__init__()
        self.elements = deque(elements)  # those yet to be put, or those taken so far
        self.count = count
        self.partial = partial  # a put may be interrupted by others, and a take may get fewer
        self.error: OpError | None = None


class Queue:
    """First in, first out. `attrs` are those of the op that declares it."""

    def __init__(self, attrs: Attrs, waits: Waits, pads: bool = False) -> None:
        self.attrs = attrs
        self.name: str = attrs["shared_name"]
        self.dtypes = [dtype.numpy for dtype in attrs.get("component_types", ())]
        self.shapes = list(attrs.get("shapes", ()))
        self.pads = pads
        self.closed = False
        self.has_producer = False  # a runner was started, or something was enqueued
        self._capacity = math.inf if attrs["capacity"] < 0 else attrs["capacity"]
        self._reserve: int = attrs.get("min_after_dequeue", 0)
        self._waits = waits
        self._failure: OpError | None = None
        self._elements: Any = deque()
        self._puts: deque[_Request] = deque()
        self._takes: deque[_Request] = deque()
        self._lock = threading.Lock()

    def size(self) -> int:
        return len(self._elements)

    def put(self, elements: Sequence[Element], wait: bool = True, in_turns: bool = False) -> None:
        with self._lock:
            if self.closed and elements:
                raise CancelledError.because(f"Queue '{self.name}' is closed")
            self.has_producer = True
            if not self._puts and len(self._elements) + len(elements) <= self._capacity:
                self._elements += elements
                if self._takes:
                    self._serve_takes()
                return
            request = _Request(elements, partial=in_turns)
            self._puts.append(request)
            self._serve()
        if wait:
            self._await(request, self._puts)

    def take(self, count: int, partial: bool = False) -> Sequence[Element]:
        """That many elements, or with `partial` as many as a closed queue still has."""
        request = _Request((), count, partial)
        with self._lock:
            self._takes.append(request)
            self._serve()
        self._await(request, self._takes)
        return request.elements

    def close(self, cancel_puts: bool = False, failure: OpError | None = None) -> None:
        """Refuse new elements. Once the queue runs out, a take raises `failure` if there is one."""
        with self._lock:
            if not self.closed:
                self.closed, self._failure = True, failure
            while cancel_puts and self._puts:
                self._puts[0].error = CancelledError.because(f"Queue '{self.name}' was closed")
                self._puts.popleft().finish()
            self._serve()

    def _next(self) -> Element:
        element: Element = self._elements.popleft()
        return element

    def _restore(self, taken: deque[Element]) -> None:
        self._elements.extendleft(reversed(taken))

    def _serve(self) -> None:
        while True:
            while self._puts:
                request = self._puts[0]
                count = min(len(request.elements), self._capacity - len(self._elements))
                shares = request.partial and len(self._puts) > 1
                for _ in range(int(min(count, 1) if shares else count)):
                    self._elements.append(request.elements.popleft())
                if not request.elements:
                    self._puts.popleft().finish()
                elif shares and count > 0:
                    self._puts.rotate(-1)
                else:
                    break
            self._serve_takes()
            if not self._puts or len(self._elements) >= self._capacity:
                return

    def _serve_takes(self) -> None:
        ended = self.closed and not self._puts
        while self._takes:
            request = self._takes[0]
            taken, available = request.elements, len(self._elements)
            if ended and len(taken) + available < request.count:
                self._restore(taken)
                taken.clear()
                available = len(self._elements)
                if self._failure or not (request.partial and available):
                    request.error = self._why_ended(request.count)
                request.count = 0 if request.error else available
            spare = available if ended else available - self._reserve
            for _ in range(min(spare, request.count - len(taken))):
                taken.append(self._next())
            if len(taken) < request.count:
                return
            self._takes.popleft().finish()

    def _why_ended(self, count: int) -> OpError:
        if self._failure is not None:
            failure = copy.copy(self._failure)
            failure.node_def, failure.__cause__ = self._failure.node_def, self._failure.__cause__
            return failure
        return OutOfRangeError.because(
            f"Queue '{self.name}' is closed and has insufficient elements"
            f" (requested {count}, current size {self.size()})"
        )

    def _await(self, request: _Request, line: deque[_Request]) -> None:
        try:
            if not request.done:
                explain = self._why_empty if line is self._takes else self._why_full
                self._waits.until(request, explain, self._is_abandoned)
        except BaseException:
            with self._lock:
                if not request.done:
                    line.remove(request)
                if line is self._takes:
                    self._restore(request.elements)
                self._serve()
            raise
        if request.error is not None:
            raise request.error

    def _is_abandoned(self) -> bool:
        return not self.has_producer and self._waits.has_runner(self.name)

    def _why_empty(self) -> str:
        problem = f"Queue '{self.name}' has too few elements"
        if self._is_abandoned():
            return (
                f"{problem}, and its queue runners were not started."
                " Call tf.train.start_queue_runners(sess) first."
            )
        return (
            f"{problem}, and nothing is filling it. Enqueue more, close it, or if a QueueRunner"
            " that was not started is to fill it, call tf.train.start_queue_runners(sess)."
        )

    def _why_full(self) -> str:
        return f"Queue '{self.name}' is full, at {self._capacity}, and nothing is emptying it."


class ShuffleQueue(Queue):
    """Gives its elements in TensorFlow's order for the same seeds and the same contents."""

    def __init__(self, attrs: Attrs, waits: Waits, pads: bool = False) -> None:
        super().__init__(attrs, waits, pads)
        self._elements = []
        self._words = random_words(attrs["seed"], attrs["seed2"])

    def _next(self) -> Element:
        elements: list[Element] = self._elements
        index = next(self._words) % len(elements)
        elements[index], elements[-1] = elements[-1], elements[index]
        return elements.pop()

    def _restore(self, taken: deque[Element]) -> None:
        self._elements += reversed(taken)
