"""Makes a signature ready for requests: compiled, and with its batch sizes settled."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Sequence

import numpy as np

from graphflow_backends.runtime.tiers import INTERPRETED_RUNS
from graphflow_format.errors import OpError
from graphflow_format.flops import flops_of_node
from graphtool.server import samples
from graphtool.server.functions import Feeds, Function, Results
from graphtool.server.independence import objections, picked
from graphtool.server.settings import Settings

_TRIAL_ROWS = 8
# A batch has at most so many rows and, unless it has very few, so many bytes of input and FLOPs.
_MOST_ROWS, _FEW_ROWS, _MOST_BYTES, _MOST_FLOPS = 64, 4, 4 << 20, 4e9
_CHEAP_FLOPS = 5e6
# Each run of the warm-up may compile, so it gets this many seconds more than a request does.
_TO_COMPILE = 10.0


def _row_flops(function: Function, sample: Feeds) -> int:
    nodes = zip(function.program.nodes, function.types(sample, 1), strict=True)
    return sum(flops_of_node(node, *types).total for node, types in nodes)


def _batch_sizes(row_bytes: int, row_flops: int, most: int | None) -> tuple[int, ...]:
    """The powers of two, and the user's limit. Cheap rows do without the smallest batches."""
    fitting = int(min(_MOST_ROWS, _MOST_BYTES / max(row_bytes, 1), _MOST_FLOPS / max(row_flops, 1)))
    limit = most or max(fitting, _FEW_ROWS)
    powers = (1 << power for power in range(limit.bit_length()))
    is_cheap = row_flops < _CHEAP_FLOPS and limit >= _TRIAL_ROWS
    return tuple(sorted({1, most or 1, *(x for x in powers if x >= _TRIAL_ROWS or not is_cheap)}))


class _Warmer:
    def __init__(self, function: Function, settings: Settings) -> None:
        self._function, self._settings = function, settings

    def run(self, feeds: Feeds) -> Results:
        return self._function.run(feeds, time.monotonic() + self._settings.timeout + _TO_COMPILE)

    def first_that_runs(self, guesses: Iterable[Feeds]) -> Feeds | None:
        for feeds in guesses:
            with contextlib.suppress(OpError):
                self.run(feeds)
                return feeds
        return None

    def heat(self, feeds: Feeds) -> None:
        for _ in range(INTERPRETED_RUNS + 1):
            self.run(feeds)

    def _joined(self, recorded: Sequence[Feeds]) -> Feeds | None:
        """The first rows of the recorded requests that are like the first, if any two differ."""
        by_row = self._function.by_row

        def form(feeds: Feeds) -> object:
            return [feeds[name].shape[1:] for name in by_row]

        whole = [x for x in recorded if self._function.rows_in(x)]
        if not (alike := [x for x in whole if form(x) == form(whole[0])][:_TRIAL_ROWS]):
            return None
        joined = {name: np.concatenate([x[name] for x in alike])[:_TRIAL_ROWS] for name in by_row}
        return {**alike[0], **joined} if any((x != x[:1]).any() for x in joined.values()) else None

    def _trial_samples(self, recorded: Sequence[Feeds]) -> list[Feeds]:
        """Each has several rows. The first is the most like a usual request."""
        function, found = self._function, [self._joined(recorded)]
        has_strings = any(x.dtype.numpy.hasobject for x in function.inputs.values())
        for uneven in (False, True) if has_strings else (False,):
            guesses = samples.guesses(function, _TRIAL_ROWS, uneven)
            found.append(next((x for x in guesses if self._first_rows_run(x)), None))
        return [x for x in found if x is not None]

    def _first_rows_run(self, feeds: Feeds) -> bool:
        return all(self.first_that_runs([picked(self._function, feeds, [at])]) for at in (0, 1))

    def objection(self, recorded: Sequence[Feeds]) -> str | None:
        """Why the signature is not to run in batches. If it is, this sets their sizes."""
        function = self._function
        if not self._settings.batching:
            return "batching is off"
        if not function.by_row or {*function.inputs} - {*function.by_row, *function.defaults}:
            return "not every input has a first size that is left open"
        if not (trials := self._trial_samples(recorded)):
            return f"no input was found to try it with, which {samples.WARMUP_FILE} can give"
        row_bytes = sum(trials[0][name][:1].nbytes for name in function.by_row)
        row_flops = _row_flops(function, trials[0])
        sizes = _batch_sizes(row_bytes, row_flops, self._settings.max_batch_size)
        try:
            for sample in trials:
                tried = sizes if sample is trials[0] else sizes[-1:]
                if reason := next(objections(function, sample, tried, self.run), None):
                    return reason
            for size in sizes:
                self.heat(picked(function, trials[0], range(size)))
        except OpError as error:
            return f"a trial failed: {error}"
        function.batch_sizes, function.has_cheap_rows = sizes, row_flops < _CHEAP_FLOPS
        return None


def warm(function: Function, recorded: Sequence[Feeds], settings: Settings) -> str:
    """Gives a line for the log. Raises if the signature fails on a `recorded` request."""
    warmer, recorded = _Warmer(function, settings), [*map(function.completed, recorded)]
    reason = warmer.objection(recorded)
    for feeds in recorded:
        if reason or not function.rows_in(feeds):
            warmer.heat(feeds)
        else:
            for rows in range(function.rows_in(feeds)):
                warmer.run(picked(function, feeds, [rows]))
    if reason is None:
        return f"runs in batches of up to {function.batch_sizes[-1]} rows"
    if not recorded and (guess := warmer.first_that_runs(samples.guesses(function, 1))):
        warmer.heat(guess)
    return f"runs each request alone, as {reason}"
