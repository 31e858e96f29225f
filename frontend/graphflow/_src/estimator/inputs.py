"""Input functions over arrays and data frames."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.build import apply
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.values import as_strings
from graphflow._src.data.dataset import Dataset
from graphflow._src.data.structure import Leaf, Structure
from graphflow._src.estimator.calling import require_steps
from graphflow._src.estimator.spec import Batch
from graphflow_format.ir.dtypes import Array, as_dtype

Arrays = Array | Mapping[str, Array]


def _rows(
    count: int, batch_size: int, epochs: int | None, order: Callable[[int], Array]
) -> Iterator[Array]:
    """The rows of each batch. A batch goes on into the next epoch."""
    pending = np.arange(0)
    for _ in itertools.count() if epochs is None else range(epochs):
        pending = np.concatenate([pending, order(count)])
        while len(pending) >= batch_size:
            yield pending[:batch_size]
            pending = pending[batch_size:]
    if len(pending):
        yield pending


def _column(values: ArrayLike) -> Array:
    array = np.asarray(values)
    return as_strings(array) if array.dtype.kind in "OSUT" else array


def _batches(
    columns: Sequence[Array], batch_size: int, epochs: int | None, order: Callable[[int], Array]
) -> list[Tensor]:
    """The tensors of the next batch. The arrays stay outside the graph, and so out of its files."""

    def elements() -> Iterator[list[Array]]:
        for rows in _rows(len(columns[0]), batch_size, epochs, order):
            yield [x[rows] for x in columns]

    size = batch_size if epochs is None else None
    leaves = [Leaf(as_dtype(x.dtype), (size, *x.shape[1:])) for x in columns]
    source = apply("GeneratorDataset", [], generator=elements)
    dataset = Dataset(source, Structure((None,) * len(leaves), leaves))
    return list(dataset.make_one_shot_iterator().get_next())


def numpy_input_fn(
    x: Arrays,
    y: Arrays | None = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], Batch]:
    """An input function for arrays or dicts of them. With `num_epochs=None` it never ends.

    As in TensorFlow, each of `num_threads` counts its own epochs. There is no queue, so
    `queue_capacity` has nothing to limit, and `shuffle` mixes a whole epoch.
    """
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be provided, as True or False, not {shuffle!r}")
    require_steps(batch_size=batch_size, num_threads=num_threads)
    epochs, calls = None if num_epochs is None else num_epochs * num_threads, itertools.count()

    def input_fn() -> Batch:
        if not isinstance(x, (Mapping, np.ndarray)):
            raise TypeError(f"x must be a dict or array; got {type(x).__name__}")
        sides = [
            {key: _column(side[key]) for key in side}
            if isinstance(side, Mapping)
            else _column(side)
            for side in ([x] if y is None else [x, y])
        ]
        columns = nest.flatten(sides)
        if not all(map(len, [*sides, *columns])):
            raise ValueError("x and y cannot be empty")
        if len({len(column) for column in columns}) != 1:
            found = nest.map_structure(np.shape, sides)
            raise ValueError(
                f"Length of tensors in x and y is mismatched. Their shapes are {found}"
            )
        seed = get_default_graph().seed
        # A program that trains a few steps at a time must not get the same batches each time.
        random = np.random.default_rng(None if seed is None else [seed % 2**64, next(calls)])
        batch = _batches(columns, batch_size, epochs, random.permutation if shuffle else np.arange)
        packed: list[Batch] = nest.pack_sequence_as(sides, batch)
        return packed[0] if y is None else tuple(packed)

    return input_fn


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Batch]:
    """`numpy_input_fn` for the columns of a DataFrame, and a Series or a DataFrame of labels."""

    def arrays(frame: Any) -> Arrays:
        if not hasattr(frame, "columns"):
            return np.array(frame)
        return {name: np.array(frame[name]) for name in frame.columns}

    if y is not None and target_column in x:
        raise ValueError(f"Cannot use name {target_column} for target column: x has such a column")
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError(f"Index for x and y are mismatched: {x.index} and {y.index}")
    labels = None if y is None else arrays(y)
    options = batch_size, num_epochs, shuffle, queue_capacity, num_threads
    return numpy_input_fn(arrays(x), labels, *options)
