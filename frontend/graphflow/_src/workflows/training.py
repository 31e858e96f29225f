"""Trains a model on arrays, a step at a time."""

from __future__ import annotations

import fnmatch
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.models.model import Model
from graphflow._src.train.optimizers import AdamOptimizer
from graphflow._src.variables.variable import Variable
from graphflow._src.workflows.batches import BatchError, fixed_size, unequal_rows
from graphflow._src.workflows.sharding import Feeds, shared_step
from graphflow_backends.workers import Group
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array


class Step(NamedTuple):
    epoch: int  # from 1
    rows: int
    loss: float | None  # the mean for this batch, before the step


def trainable_variables(model: Model, patterns: Sequence[str] = ()) -> list[Variable]:
    """Those that a shell pattern names, by their own name or a scope's. With no patterns, all."""
    known = {name: x for name, x in model.variables.items() if x.trainable and x.dtype.is_floating}
    chosen: dict[str, Variable] = {}
    for pattern in patterns:
        forms = pattern.removesuffix(":0"), f"{pattern.removesuffix('/')}/*"
        found = {name: known[name] for form in forms for name in fnmatch.filter(known, form)}
        if not found:
            listed = ", ".join(list(known)[-10:]) + (" and earlier ones" if len(known) > 10 else "")
            raise ValueError(f"{pattern!r} names no trainable variable. There are: {listed}")
        chosen |= found
    return list((chosen or known).values())


def add_adam(
    model: Model, target: str, loss: str, learning_rate: float, variables: Sequence[Variable]
) -> None:
    """Give a model a target that minimizes one of its outputs."""
    graph = model.graph
    older = set(graph.variables)
    with graph.as_default():
        optimizer = AdamOptimizer(learning_rate)
        model.targets[target] = optimizer.minimize(model.element(loss), var_list=variables)
    model.session.run([v.initializer for index, v in graph.variables.items() if index not in older])


def require_finite(model: Model) -> None:
    """The loss of a step is that before it, so it cannot show what the last step did."""
    for name, variable in model.variables.items():
        if variable.trainable and variable.dtype.is_floating and np.isnan(model.run(name)).any():
            raise InvalidArgumentError.because(f"Variable {name} became NaN")


class Training:
    """Iterating takes the steps. It raises InvalidArgumentError at a loss that is not finite.

    A `seed` of None keeps the rows in their order. In a `group` of several workers, each takes
    `batch_size` rows of a joint batch.
    """

    def __init__(
        self,
        model: Model,
        target: str,
        loss: str | None,
        batched: Mapping[str, Array],
        whole: Mapping[str, Array],
        epochs: int,
        batch_size: int,
        seed: int | None,
        group: Group | None = None,
    ) -> None:
        counts = {name: len(value) for name, value in batched.items()}
        if len(set(counts.values())) > 1:
            raise unequal_rows(counts)
        self._model, self._batched, self._whole, self._seed = model, batched, whole, seed
        self._fetches = [model.targets[target], *([model.element(loss)] if loss else [])]
        self._group = group = group or Group()
        self._rows, self._size = max(counts.values(), default=group.size), batch_size * group.size
        # A model with a fixed batch size cannot take the short batch at the end of an epoch.
        self.rows_left_over = self._rows % (
            self._size if fixed_size(model, batched) else group.size
        )
        self._starts = range(0, self._rows - self.rows_left_over, self._size)
        if not self._starts:
            raise BatchError(f"The inputs have {'too few' if self._rows else 'no'} rows")
        self.epochs, self.steps_per_epoch = epochs, len(self._starts)
        self._run: Callable[[Feeds], Sequence[Array | None]] = lambda feeds: model.session.run(
            self._fetches, feeds
        )
        if group.size > 1:
            fed = [[model.inputs[name] for name in names] for names in (batched, whole)]
            self._run = shared_step(model, self._fetches, fed[0], fed[1], group)

    def __iter__(self) -> Iterator[Step]:
        model, generator = self._model, np.random.default_rng(self._seed)
        feeds = {model.inputs[name]: value for name, value in self._whole.items()}
        arrange = np.arange if self._seed is None else generator.permutation
        for epoch in range(1, self.epochs + 1):
            order = arrange(self._rows)[: self._rows - self.rows_left_over]
            for step, start in enumerate(self._starts, 1):
                rows = order[start : start + self._size][self._group.rank :: self._group.size]
                feeds |= {model.inputs[name]: x[rows] for name, x in self._batched.items()}
                _, *losses = self._run(feeds)
                loss = next((float(x.mean()) for x in losses if x is not None), None)
                if loss is not None and not math.isfinite(loss):
                    raise InvalidArgumentError.because(
                        f"The loss became {loss} at step {step} of epoch {epoch}"
                    )
                yield Step(epoch, len(rows), loss)
