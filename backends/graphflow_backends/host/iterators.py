"""Iterators: a session's places in datasets."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs.chunks import Consumer, Cursor, Dataset
from graphflow_backends.host.table import HostKernel, binder, handle_binder, kernel
from graphflow_format.errors import (
    AbortedError,
    FailedPreconditionError,
    InvalidArgumentError,
    OpError,
    OutOfRangeError,
)
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, as_dtype
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType

# With this many elements failing and none delivered, the dataset is taken to be at fault.
_MOST_ERRORS_IN_A_ROW = 8


class Iterator:
    """After an element's error it goes on. After any other, it raises that until restarted."""

    def __init__(self, first_dataset: Callable[[], object] | None = None) -> None:
        self._first_dataset = first_dataset
        self._cursor: Cursor | None = None
        self._errors: deque[OpError] = deque()
        self._failure: OpError | None = None
        self._lock = threading.RLock()

    def start(self, dataset: object) -> None:
        if not isinstance(dataset, Dataset):
            raise InvalidArgumentError.because("An iterator needs a dataset")
        errors: deque[OpError] = deque()

        def report(error: OpError) -> None:
            if isinstance(error, OutOfRangeError) or len(errors) >= _MOST_ERRORS_IN_A_ROW:
                raise error
            errors.append(error)

        with self._lock:
            self._cursor = Cursor(dataset.read(Consumer(report, set())))
            self._errors, self._failure = errors, None

    def next(self) -> list[Array]:
        with self._lock:
            cursor = self._cursor
            if cursor is None or not cursor.left or self._errors:
                cursor = self._advance()
            index = -cursor.left
            cursor.left -= 1
            return [np.array(x[index, ...], order="C") for x in cursor.chunk]

    def _advance(self) -> Cursor:
        if self._cursor is None and self._first_dataset:
            self.start(self._first_dataset())
        if self._cursor is None:
            raise FailedPreconditionError.because(
                "The iterator has not been initialized. Run its initializer first."
            )
        try:
            if not (self._errors or self._failure or self._cursor.refill()):
                self._failure = OutOfRangeError.because("End of sequence")
        except OpError as error:
            self._failure = error
        except BaseException:
            self._failure = AbortedError.because(
                "The iterator was interrupted. Initialize it again."
            )
            raise
        if problem := self._errors.popleft() if self._errors else self._failure:
            raise problem.with_traceback(None)
        return self._cursor


@handle_binder("IteratorV2")
def _iterator(node: Node, context: Context) -> Iterator:
    return Iterator()


@handle_binder("OneShotIterator")
def _one_shot(node: Node, context: Context) -> Iterator:
    return Iterator(lambda: context.input_function(node.attrs["f"])([])[0])


@kernel("MakeIterator")
def _make(node: Node, context: Context, dataset: object, handle: Array) -> list[Array]:
    context.store.find(handle, Iterator).start(dataset)
    return []


def _require_declared(node: Node, element: list[Array]) -> None:
    declared = list(map(TensorType, node.attrs["component_types"], node.attrs["shapes"]))
    types = [TensorType(as_dtype(x.dtype), x.shape) for x in element]
    if len(types) != len(declared) or not all(
        a.dtype is b.dtype and shapes.compatible(a.shape, b.shape)
        for a, b in zip(types, declared, strict=True)
    ):
        got, wanted = (", ".join(map(str, each)) for each in (types, declared))
        raise InvalidArgumentError.because(f"The iterator gave {got} in place of {wanted}")


@binder("IteratorGetNext")
def _get_next(node: Node, context: Context) -> HostKernel:
    accepted: object = None

    def get_next(handle: Array) -> list[Array]:
        nonlocal accepted
        element = context.store.find(handle, Iterator).next()
        if (found := [(x.dtype, x.shape) for x in element]) != accepted:
            _require_declared(node, element)
            accepted = found
        return element

    return get_next


@kernel("LastElement")
def _last(node: Node, context: Context, dataset: object) -> list[Array]:
    iterator, last = Iterator(), None
    iterator.start(dataset)
    while True:
        try:
            element = iterator.next()
        except OutOfRangeError:
            break
        if last is not None and node.attrs["only"]:
            raise InvalidArgumentError.because("The dataset has more than one element")
        last = element
    if last is None:
        raise InvalidArgumentError.because("The dataset is empty")
    _require_declared(node, last)
    return last
