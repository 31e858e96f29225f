"""Sequences and generators of batches, and reading ahead in them."""

from __future__ import annotations

import collections
import itertools
import multiprocessing
import random
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Generic, TypeGuard, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")
_END = object()
_forked: dict[str, Sequence] = {}  # in a worker process, its sequence


class Sequence:
    """Batches by number. A subclass has `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> object:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def on_epoch_end(self) -> None:
        """Called after each pass over the batches."""

    def __iter__(self) -> Iterator[object]:
        return (self[index] for index in range(len(self)))


def is_sequence(x: object) -> TypeGuard[Sequence]:
    """Those of keras-preprocessing have another base class."""
    return all(hasattr(x, name) for name in ("on_epoch_end", "__getitem__", "__len__"))


def _ahead(
    pool: Executor, function: Callable[[T], R], items: Iterable[T], depth: int
) -> Generator[R, None, None]:
    """`map(function, items)`, with up to `depth` calls under way."""
    pending: collections.deque[Future[R]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(sequence: Sequence) -> None:
    _forked["sequence"] = sequence
    np.random.seed()  # or all the workers would draw the same numbers


def _forked_item(index: int) -> object:
    return _forked["sequence"][index]


class SequenceEnqueuer(Generic[T]):
    """Makes batches ahead of their use. `start` it, and read from what `get` gives."""

    def __init__(self, sequence: T, use_multiprocessing: bool = False) -> None:
        self.sequence, self.use_multiprocessing = sequence, use_multiprocessing
        self.workers, self._depth = 0, 0
        self._reading: Generator[object, None, None] | None = None

    def start(self, workers: int = 1, max_queue_size: int = 10) -> None:
        self.workers, self._depth = workers, max_queue_size
        self._reading = self.take(None)

    def is_running(self) -> bool:
        return self._reading is not None

    def get(self) -> Iterator[object]:
        if self._reading is None:
            raise RuntimeError("The enqueuer has not been started")
        return self._reading

    def stop(self, timeout: float | None = None) -> None:
        """Waits for the batches that are being made, however long `timeout` is."""
        if self._reading is not None:
            self._reading.close()
        self._reading = None

    def take(self, count: int | None) -> Generator[object, None, None]:
        """The next `count` batches, or for None all. No more than that are made."""
        raise NotImplementedError


class OrderedEnqueuer(SequenceEnqueuer[Sequence]):
    """Reads a Sequence over and over, on several threads or processes."""

    def __init__(
        self, sequence: Sequence, use_multiprocessing: bool = False, shuffle: bool = False
    ) -> None:
        super().__init__(sequence, use_multiprocessing)
        self.shuffle = shuffle
        self._order: list[int] = []
        self._left: list[int] = []

    def _read(self, indices: list[int]) -> Iterator[object]:
        if not self.workers:
            return map(self.sequence.__getitem__, indices)
        if self.use_multiprocessing and "fork" in multiprocessing.get_all_start_methods():
            context = multiprocessing.get_context("fork")
            pool = ProcessPoolExecutor(self.workers, context, _start_worker, (self.sequence,))
            return _ahead(pool, _forked_item, indices, self._depth)
        return _ahead(
            ThreadPoolExecutor(self.workers), self.sequence.__getitem__, indices, self._depth
        )

    def take(self, count: int | None) -> Generator[object, None, None]:
        while count != 0 and len(self.sequence):
            if not self._left:
                if len(self._order) != len(self.sequence):
                    self._order = list(range(len(self.sequence)))
                if self.shuffle:
                    random.shuffle(self._order)
                self._left = list(self._order)
            indices = self._left[:count]
            del self._left[:count]
            yield from self._read(indices)
            count = count and count - len(indices)
            if not self._left:
                self.sequence.on_epoch_end()


class GeneratorEnqueuer(SequenceEnqueuer[Iterator[object]]):
    """Reads a generator ahead, on one thread however many workers are asked for."""

    def __init__(
        self,
        sequence: Iterator[object],
        use_multiprocessing: bool = False,
        random_seed: int | None = None,
    ) -> None:
        if random_seed is not None:
            raise ValueError("random_seed is for worker processes, and a generator runs in none")
        super().__init__(sequence, use_multiprocessing)

    def take(self, count: int | None) -> Generator[object, None, None]:
        if not self.workers:
            yield from itertools.islice(self.sequence, count)
            return
        turns = itertools.count() if count is None else range(count)
        batches = _ahead(
            ThreadPoolExecutor(1), lambda _: next(self.sequence, _END), turns, self._depth
        )
        yield from itertools.takewhile(lambda batch: batch is not _END, batches)
