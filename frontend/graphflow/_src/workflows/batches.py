"""Runs a model a batch at a time, for the outputs that come out as they would from one run."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from graphflow._src.models.model import Model
from graphflow._src.saving.bundles import needed_by
from graphflow._src.workflows.differences import difference
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Program
from graphflow_format.ops import SCHEMAS
from graphflow_format.ops.traits import INSPECTORS

Batch = dict[str, Array]

# Smaller batches are joined up to this size for the trial, since one row has no others to mix with.
_TRIAL_ROWS = 8


class BatchError(ValueError):
    """The inputs cannot be cut into batches, or the outputs cannot be joined."""


def row_count(batch: Mapping[str, Array]) -> int:
    return len(next(iter(batch.values())))


def fixed_size(model: Model, names: Iterable[str]) -> int | None:
    """The batch size that these inputs were saved with, if they take no other."""
    shapes = (model.inputs[name].type.shape for name in names)
    return next((shape[0] for shape in shapes if shape and shape[0] is not None), None)


def unequal_rows(counts: Mapping[str, object]) -> BatchError:
    listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
    return BatchError(f"The inputs differ in their number of rows: {listed}")


def in_batches(blocks: Iterable[Array], size: int) -> Iterator[Array]:
    """The rows of `blocks`, `size` at a time, and last any that are left."""
    held: list[Array] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= size:
            rows, count = np.concatenate(held), count % size
            end = len(rows) - count
            yield from (rows[start : start + size] for start in range(0, end, size))
            held = [rows[end:]]
    if count:
        yield np.concatenate(held)


def side_by_side(streams: Mapping[str, Iterable[Array]]) -> Iterator[Batch]:
    """A batch of each input at a time."""
    done = 0
    for parts in itertools.zip_longest(*streams.values(), fillvalue=np.empty(0)):
        batch = dict(zip(streams, parts, strict=True))
        if (least := min(map(len, parts))) != max(map(len, parts)):
            counts = {k: done + least if len(x) == least else "more" for k, x in batch.items()}
            raise unequal_rows(counts)
        done += least
        yield batch


def _picked(batch: Batch, rows: Array) -> Batch:
    return {name: value[rows] for name, value in batch.items()}


class BatchedRun:
    """Finds how each of the outputs `names` can be joined over batches, and computes them.

    - `constant`: the values of those that no batched input affects.
    - `by_row`: those with a row for each example, which iterating gives a batch at a time.
    - `unverified`: those of `by_row` that are random, so that only their shape could be tried.
    - `refused`: the others, each with the reason.
    """

    def __init__(
        self, model: Model, names: Sequence[str], batches: Iterable[Batch], whole: Batch
    ) -> None:
        self._model, self._whole, rest = model, whole, iter(batches)
        if (first := next(rest, None)) is None:
            raise BatchError("The inputs have no rows")
        self._fixed = fixed_size(model, first)
        more = 0 if self._fixed else (_TRIAL_ROWS - 1) // row_count(first)
        head = [first, *itertools.islice(rest, more)]
        self._batches = itertools.chain(head, rest)

        self.constant: Batch = {}
        self.refused: dict[str, str] = {}
        self.unverified: list[str] = []
        batched = {model.inputs[name].op.index for name in first}
        varying = []
        for name in names:
            needed = needed_by(model.graph, [model.element(name).op.index], ())
            nodes = Program([model.graph.nodes[index] for index in needed]).walk()
            if any(SCHEMAS[x.op].variable_count and x.op not in INSPECTORS for x in nodes):
                self.refused[name] = "it changes a variable"
            elif batched & needed:
                varying.append(name)
            else:
                self.constant |= self._run([name], {})
        self._try(varying, {name: np.concatenate([x[name] for x in head]) for name in first})
        self.by_row = [name for name in varying if name not in self.refused]

    def _run(self, names: Sequence[str], batch: Batch) -> Batch:
        values = self._model.run([*names], **self._whole, **batch)
        return {
            name: np.asarray(value, self._model.element(name).dtype.numpy)
            for name, value in zip(names, values, strict=True)
        }

    def _try(self, names: Sequence[str], batch: Batch) -> None:
        """Each half of the rows, in another order, must give the same rows of each output."""
        count = self._fixed or row_count(batch)
        batch = _picked(batch, np.arange(count) % row_count(batch))
        backwards = np.arange(count)[::-1]
        halves = [np.resize(backwards[k::2], self._fixed or max(1, count // 2)) for k in (0, 1)]
        full, again = self._run(names, batch), self._run(names, batch)
        parts = [(rows, self._run(names, _picked(batch, rows))) for rows in halves]
        for name in names:
            has_rows = full[name].shape[:1] == (count,)
            pairs = [(part[name], full[name][rows]) for rows, part in parts if has_rows]
            if not has_rows or any(got.shape != expected.shape for got, expected in pairs):
                self.refused[name] = "it has no row for each example"
            elif not difference(again[name], full[name]).agrees:
                self.unverified.append(name)
            elif not all(difference(*pair).agrees for pair in pairs):
                self.refused[name] = "each of its rows depends on the rest of the batch"

    def __iter__(self) -> Iterator[Batch]:
        row_shapes: dict[str, tuple[int, ...]] = {}
        for batch in self._batches:
            count = row_count(batch)
            size = self._fixed or count
            filled = batch if size == count else _picked(batch, np.arange(size) % count)
            results = self._run(self.by_row, filled)
            for name, value in results.items():
                if value.shape != (size, *row_shapes.setdefault(name, value.shape[1:])):
                    raise BatchError(f"The batches of {name} differ in shape, and cannot be joined")
            yield {name: value[:count] for name, value in results.items()}
