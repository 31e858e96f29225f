"""Readers: each takes names from a queue, and gives the records of one after another."""

from __future__ import annotations

import itertools
import json
import os
import threading
from collections.abc import Callable, Iterator

from graphflow_backends.host.inputs.queues import Queue
from graphflow_backends.state.waits import Waits
from graphflow_format.errors import InvalidArgumentError

Record = tuple[bytes, bytes]  # a key and a value


class Reader:
    def __init__(self, name: str, records_of: Callable[[bytes], Iterator[Record]], waits: Waits):
        self._records_of = records_of
        self._lock = threading.Lock()
        # A lock whose wait can end, for the one thread at a time that waits for the next name.
        self._turn = Queue({"shared_name": name, "capacity": 1}, waits)
        self.reset()

    def reset(self) -> None:
        with self._lock:
            self.produced = self.completed = 0
            self._open(None)

    def _open(self, work: bytes | None, position: int = 0) -> None:
        self._work, self._position = work, position
        records = () if work is None else self._records_of(work)
        self._records = itertools.islice(records, position, None)

    def read(
        self, queue: Queue, count: int, keep: Callable[[bytes], object] | None
    ) -> list[Record]:
        """Between one and `count` records, all from one piece of work."""
        found: list[Record] = []
        while True:
            with self._lock:
                for record in self._records:
                    self._position += 1
                    if keep is None or keep(record[1]):
                        found.append(record)
                        if len(found) == count:
                            break
                else:
                    self.completed += self._work is not None
                    self._open(None)
                self.produced += len(found)
            if found:
                return found
            self._start_next(queue)

    def _start_next(self, queue: Queue) -> None:
        if len(queue.dtypes) != 1 or not queue.dtypes[0].hasobject:
            raise InvalidArgumentError.because("A reader needs a queue of single strings")
        self._turn.put([()])
        try:
            if self._work is None:
                ((work,),) = queue.take(1)
                if not isinstance(work, bytes):
                    raise InvalidArgumentError.because(
                        f"A reader takes one name at a time, but the queue gave shape {work.shape}"
                    )
                with self._lock:
                    self._open(work)
        finally:
            self._turn.take(1)

    def state(self) -> bytes:
        with self._lock:
            work = None if self._work is None else os.fsdecode(self._work)
            return json.dumps([self.produced, self.completed, self._position, work]).encode()

    def restore(self, state: bytes) -> None:
        try:
            produced, completed, position, work = json.loads(state)
            with self._lock:
                self.produced, self.completed = int(produced), int(completed)
                self._open(None if work is None else os.fsencode(work), position)
        except (TypeError, ValueError):
            raise InvalidArgumentError.because("This is not the state of a reader") from None
