"""The queue of one signature, whose waiting requests run together.

Nothing waits for a batch to fill. It takes what has come while the one before was running.
"""

from __future__ import annotations

import asyncio
import bisect
import functools
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import NamedTuple

import numpy as np

from graphflow_format.errors import DeadlineExceededError, OpError
from graphtool.server.faults import as_op_error
from graphtool.server.functions import Feeds, Function, Results
from graphtool.server.independence import picked

# After so many times a run's usual length, and within these seconds, the next starts beside it.
_PATIENCE, _LEAST_PATIENCE, _MOST_PATIENCE = 4, 0.05, 1.0
# A shared run is given up after so many times that, so that no request waits out another's loop.
_SHARED_PATIENCE = 5
# A run of cheap rows is mostly Python. The event loop waits this long for it, rather than contend
# for the interpreter's lock.
_BRIEF_SECONDS = 0.01


class _Job(NamedTuple):
    feeds: Feeds
    rows: int  # 0 if it runs alone, as it is
    form: object  # jobs share a batch only if this is equal
    deadline: float
    answer: asyncio.Future[Results]


class _UnevenError(Exception):
    """The results do not have a row of one shape for each row of the inputs."""


def _pieces(function: Function, rows: int) -> Iterator[tuple[int, int, int]]:
    """The first row of each, its count of rows, and the compiled size that it runs in."""
    sizes, start = function.batch_sizes, 0
    while start < rows:
        count = min(rows - start, sizes[-1])
        at = bisect.bisect_left(sizes, count)
        if sizes[at] > count and not function.has_cheap_rows:
            at -= 1
        yield start, min(count, sizes[at]), sizes[at]
        start += sizes[at]


def _in_known_sizes(function: Function, feeds: Feeds, rows: int, deadline: float) -> Results:
    """A piece that has too few rows is filled up with copies of its first."""
    pieces = []
    for start, count, size in _pieces(function, rows):
        taken = itertools.chain(range(start, start + count), [start] * (size - count))
        results = function.run(
            feeds if count == size == rows else picked(function, feeds, taken), deadline
        )
        if any(y.shape[:1] != (size,) for y in results.values()):
            raise _UnevenError
        pieces.append({name: y[:count] for name, y in results.items()})
    if len(pieces) == 1:
        return pieces[0]
    if any(x[name].shape[1:] != y.shape[1:] for x in pieces for name, y in pieces[0].items()):
        raise _UnevenError
    return {name: np.concatenate([x[name] for x in pieces]) for name in function.outputs}


def _together(function: Function, jobs: Sequence[_Job], deadline: float) -> list[Results]:
    joined = {name: np.concatenate([x.feeds[name] for x in jobs]) for name in function.by_row}
    ends = [0, *itertools.accumulate(x.rows for x in jobs)]
    results = _in_known_sizes(function, {**jobs[0].feeds, **joined}, ends[-1], deadline)
    return [
        {k: y[start:end] for k, y in results.items()} for start, end in itertools.pairwise(ends)
    ]


def _alone(function: Function, job: _Job) -> Results:
    if job.rows:
        try:
            return _in_known_sizes(function, job.feeds, job.rows, job.deadline)
        except _UnevenError:
            pass
    return function.run(job.feeds, job.deadline)


def _outcome(function: Function, jobs: Sequence[_Job], deadline: float) -> list[Results] | OpError:
    """An error has no traceback, which would keep the inputs until the collector comes."""
    try:
        return _together(function, jobs, deadline) if jobs[1:] else [_alone(function, jobs[0])]
    except Exception as error:
        cause = as_op_error(error)
        return type(cause).because(cause.message)


class Batcher:
    """It belongs to the event loop's thread. Only the runs are on the `executor`."""

    def __init__(
        self, function: Function, executor: futures.Executor, on_run: Callable[[int], None]
    ) -> None:
        """`on_run` is told how many requests each run has."""
        self.function, self._executor, self._on_run = function, executor, on_run
        self._waiting: deque[_Job] = deque()
        # The parts of batches that have failed.
        self._again: deque[list[_Job]] = deque()
        # What will start the next run, unless the present one ends first.
        self._next: asyncio.Handle | None = None
        self._usual_seconds = 0.0

    def submit(self, feeds: Feeds, deadline: float) -> asyncio.Future[Results]:
        """Cancelling the future withdraws the request."""
        function, loop = self.function, asyncio.get_running_loop()
        rows = function.rows_in(feeds) if function.batch_sizes else 0
        form = [feeds[name].shape[1:] for name in function.by_row] if rows else None
        self._waiting.append(job := _Job(feeds, rows, form, deadline, loop.create_future()))
        self._next = self._next or loop.call_soon(self._gather)
        return job.answer

    def _gather(self, counted: int = 0) -> None:
        """Let the requests that have reached the process join, while there is room."""
        if counted < (count := len(self._waiting)) < max(self.function.batch_sizes, default=0):
            self._next = asyncio.get_running_loop().call_soon(self._gather, count)
        else:
            self._start()

    def _take(self) -> list[_Job]:
        while self._again:
            if jobs := [x for x in self._again.popleft() if not x.answer.done()]:
                return jobs
        jobs, others, room = [], [], max(self.function.batch_sizes, default=0)
        while self._waiting and not (jobs and (room <= 0 or not jobs[0].rows)):
            if (job := self._waiting.popleft()).answer.done():
                continue
            if not jobs or (job.form == jobs[0].form and job.rows <= room):
                jobs.append(job)
                room -= job.rows
            else:
                others.append(job)
        self._waiting.extendleft(reversed(others))
        return jobs

    def _start(self) -> None:
        self._next = None
        if not (jobs := self._take()):
            return
        loop, now = asyncio.get_running_loop(), time.monotonic()
        patience = max(_PATIENCE * self._usual_seconds, _LEAST_PATIENCE)
        left = min(x.deadline for x in jobs) - now
        deadline = now + min(_SHARED_PATIENCE * patience, left / 2)
        self._next = loop.call_later(min(patience, _MOST_PATIENCE), self._start)
        self._on_run(len(jobs))
        finish = functools.partial(self._finish, jobs, now, self._next)
        run = self._executor.submit(_outcome, self.function, jobs, deadline)
        if self.function.has_cheap_rows:
            futures.wait([run], _BRIEF_SECONDS)
        if run.done():
            finish(run)
        else:
            asyncio.wrap_future(run).add_done_callback(lambda _: finish(run))

    def _finish(
        self,
        jobs: list[_Job],
        started: float,
        successor: asyncio.Handle,
        run: futures.Future[list[Results] | OpError],
    ) -> None:
        outcome = run.result()
        if not isinstance(outcome, OpError):
            self._usual_seconds += (time.monotonic() - started - self._usual_seconds) / 8
            for job, results in zip(jobs, outcome, strict=True):
                if not job.answer.done():
                    job.answer.set_result(results)
        elif len(jobs) > 1:
            # Halving finds a bad request in few runs, but each would wait for a slow one again.
            step = 1 if isinstance(outcome, DeadlineExceededError) else (len(jobs) + 1) // 2
            self._again.extend(jobs[at : at + step] for at in range(0, len(jobs), step))
        elif not jobs[0].answer.done():
            jobs[0].answer.set_exception(outcome)
        if self._next in (None, successor):
            successor.cancel()
            self._next = asyncio.get_running_loop().call_soon(self._gather)
