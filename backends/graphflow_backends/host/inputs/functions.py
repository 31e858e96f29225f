"""The function of a map, a filter or an interleave, applied to chunks."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.inputs.chunks import (
    MOST_ELEMENTS,
    Chunk,
    Consumer,
    as_chunk,
    holds_datasets,
    length,
    part,
)
from graphflow_backends.host.inputs.records import KEEPS
from graphflow_backends.planner.vectorise import NotVectorisable, TooMany
from graphflow_backends.plugin import CheckFailed
from graphflow_format.errors import OpError
from graphflow_format.ir.program import Program
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.strings import CARRIERS, lines_refused_by

# What a function takes from the graph around it. A dataset may be among them.
Captures = Sequence[Any]

# Fewer elements are not worth a plan for their number.
_FEWEST_STACKED = 4


def _lines_kept_by(program: Program) -> Callable[[bytes], object] | None:
    """If the function decodes its argument as CSV, the lines that it can decode."""
    carrying = set(program.inputs[:1])
    for index, node in enumerate(program.nodes):
        if node.inputs and node.inputs[0] in carrying:
            if node.op == "DecodeCSV":
                return KEEPS[lines_refused_by(node)]
            if node.op in CARRIERS:
                carrying.add((index, 0))
    return None


class Function:
    def __init__(self, program: Program, context: Context) -> None:
        self.keeps = _lines_kept_by(program)
        self._run_one = context.input_function(program)
        self._store = context.store
        self._seeded = [
            node
            for node in program.walk()
            if Effect.RANDOM in SCHEMAS[node.op].effects
            and (node.attrs["seed"] or node.attrs["seed2"])
        ]
        self._most = MOST_ELEMENTS
        self._stacked: Callable[[Chunk, Captures], Chunk] | None = None
        with contextlib.suppress(NotVectorisable):
            self._stacked = context.stacked_input_function(program)

    @property
    def is_vectorised(self) -> bool:
        return self._stacked is not None

    def _start(self, consumer: Consumer) -> None:
        """As in TensorFlow, random streams run on over epochs, and restart with the iterator."""
        if self not in consumer.started:
            consumer.started.add(self)
            for node in self._seeded:
                self._store.write(node, np.array([0, node.attrs["seed2"]]), self._store.host)

    def each(
        self, chunk: Chunk, captures: Captures, consumer: Consumer
    ) -> Iterator[tuple[int, list[Any]]]:
        """The position and the results of each element for which the function succeeds."""
        self._start(consumer)
        nested = [*map(holds_datasets, chunk)]
        for index in range(length(chunk)):
            element = [x[index] if y else x[index, ...] for x, y in zip(chunk, nested, strict=True)]
            try:
                results = self._run_one([*element, *captures])
            except OpError as error:
                consumer.report(error)
            else:
                yield index, results

    def over(
        self, chunks: Iterator[Chunk], captures: Captures, consumer: Consumer
    ) -> Iterator[tuple[Chunk, Chunk]]:
        """Chunks of arguments, each with its chunk of results."""
        self._start(consumer)
        # Numbers drawn for elements that are never read would be missed in the next epoch.
        ahead = not (self._seeded and consumer.stops_early)
        for chunk in chunks:
            start = 0
            while start < length(chunk):
                most = self._most
                arguments = part(chunk, start, start + most)
                results = self._at_once(arguments, captures) if ahead else None
                if results is not None:
                    yield arguments, results
                elif self._stacked and self._most < most:
                    continue
                else:
                    for index, ys in self.each(arguments, captures, consumer):
                        yield part(arguments, index, index + 1), [*map(as_chunk, ys)]
                start += most

    def _at_once(self, chunk: Chunk, captures: Captures) -> Chunk | None:
        if any(map(holds_datasets, chunk)):
            return None
        if self._stacked is not None and length(chunk) >= _FEWEST_STACKED:
            try:
                return self._stacked(chunk, captures)
            except TooMany as refusal:
                self._most = max(refusal.most, 1)
            except NotVectorisable:
                self._stacked = None
            except (OpError, CheckFailed):
                pass  # One by one, the elements before the faulty one get through.
        return None
