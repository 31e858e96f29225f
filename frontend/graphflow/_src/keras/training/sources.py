"""Where batches come from: arrays, generators, Sequences, datasets and tensors."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.scopes import graph_of
from graphflow._src.core.tensor import Operand
from graphflow._src.core.typing import Nested
from graphflow._src.data import iterator
from graphflow._src.data.dataset import Dataset
from graphflow._src.keras import backend as K
from graphflow._src.keras.sequences import GeneratorEnqueuer, OrderedEnqueuer, is_sequence
from graphflow._src.keras.settings import settings
from graphflow._src.keras.training.feeding import Values, as_array, batch_size_of
from graphflow._src.keras.typing import Arrays, Rows, Symbolic
from graphflow_format.errors import OutOfRangeError
from graphflow_format.ir.dtypes import Array

# What a model is trained, tested or run on.
Inputs: TypeAlias = Arrays | Nested[Symbolic] | Dataset | iterator.Iterator | Iterable[object]


class Data(NamedTuple):
    x: object = None
    y: object = None
    sample_weight: object = None


def as_data(batch: object) -> Data:
    """A generator's batch, or the validation data."""
    if not isinstance(batch, (tuple, list)):
        return Data(batch)
    if not 1 <= len(batch) <= 3:
        raise ValueError(f"Expected (x, y) or (x, y, sample_weight), not {len(batch)} items")
    return Data(*batch)


class Reading(NamedTuple):
    """How a generator or a Sequence is read."""

    max_queue_size: int = 10
    workers: int = 1
    use_multiprocessing: bool = False


@dataclass
class Source:
    """`epoch()` gives the values and the size of each batch of the next pass."""

    epoch: Callable[[], Iterator[tuple[Values, int]]]
    steps: int | None = None
    samples: int | None = None  # if it counts examples, and not steps
    batch_size: int | None = None
    arrays: Values | None = None
    is_python: bool = False  # a generator or a Sequence


def is_stream(x: object) -> bool:
    return isinstance(x, (Dataset, iterator.Iterator, Iterator)) or is_sequence(x)


def _rows(x: Rows, rows: slice | Array) -> Rows:
    if isinstance(rows, slice) or isinstance(x, np.ndarray) or hasattr(x, "tocsr"):
        return x[rows]
    order = np.argsort(rows)  # HDF5 reads only rows that ascend
    return np.asarray(x[rows[order].tolist()])[np.argsort(order)]


def _shuffled(order: Array, batch_size: int, shuffle: bool | str) -> Array:
    """Keras 2.2 shuffles the last epoch's order, and tf.keras that of the data."""
    if not settings.standalone:
        order.sort()
    whole = order[: len(order) - len(order) % batch_size].reshape(-1, batch_size)
    np.random.shuffle(whole if shuffle == "batch" else order)
    return order


def _compact(x: Rows, tensor: Symbolic) -> Rows:
    """Converted once and for all, unless that takes more memory."""
    if hasattr(x, "tocsr"):
        return as_array(x.tocsr())
    dtype = tensor.dtype.numpy
    if (
        type(x) is np.ndarray
        and x.dtype.kind in "fiu"
        and x.itemsize >= dtype.itemsize
        and dtype.kind in "fiu"
    ):
        return np.ascontiguousarray(x, dtype)
    return x


def from_arrays(
    values: Values, tensors: Sequence[Symbolic], batch_size: int, shuffle: bool | str
) -> Source:
    count = batch_size_of(values)
    if not count or all(x is None for x in values):
        raise ValueError(
            "There are no examples. A model that reads tensors needs a number of steps"
        )
    arrays = [x if x is None else _compact(x, t) for x, t in zip(values, tensors, strict=True)]
    positions = np.arange(count)
    plain = [x for x in arrays if x is None or type(x) is np.ndarray]

    def epoch() -> Iterator[tuple[Values, int]]:
        order = _shuffled(positions, batch_size, shuffle) if shuffle else None
        if count <= batch_size and not settings.standalone:  # tf.keras leaves one batch as it is
            order = None
        for start in range(0, count, batch_size):
            end = min(start + batch_size, count)
            if order is not None and len(plain) == len(arrays):
                picked = order[start:end]
                yield [x if x is None else x.take(picked, 0) for x in plain], end - start
            else:
                rows = slice(start, end) if order is None else order[start:end]
                yield [x if x is None else _rows(x, rows) for x in arrays], end - start

    return Source(epoch, None, count, batch_size, values)


def _runs(tensors: object, steps: int | None) -> Iterator[object]:
    """The values of the tensors among `tensors`, afresh for each step until they run out."""
    leaves = nest.flatten(tensors)
    wanted = [x for x in leaves if isinstance(x, (Operand, nest.Composite))]
    for _ in itertools.count() if steps is None else range(steps):
        try:
            values = iter(K.ready_session(graph_of(wanted)).run(wanted) if wanted else ())
        except OutOfRangeError:
            return
        filled = (next(values) if isinstance(x, (Operand, nest.Composite)) else x for x in leaves)
        yield nest.pack_sequence_as(tensors, filled) if wanted else tensors


def _from_dataset(dataset: Dataset, steps: int | None) -> Callable[[], Iterator[object]]:
    """With `steps` an epoch goes on from where the last one stopped, and otherwise starts over."""
    if "_keras_reader" not in vars(dataset):
        reader = iterator.make_initializable_iterator(dataset)
        with dataset.tensor.graph.as_default():
            vars(dataset)["_keras_reader"] = reader.initializer, reader.get_next()
    start, element = vars(dataset)["_keras_reader"]
    passes = itertools.count()

    def batches() -> Iterator[object]:
        if next(passes) == 0 or steps is None:
            K.ready_session(start.graph).run(start)
        return _runs(element, steps)

    return batches


def from_stream(
    data: Data,
    steps: int | None,
    prepare: Callable[[object], Values],
    shuffle: bool | str,
    reading: Reading,
    restart: bool = False,
) -> Source:
    """With `restart`, as for validation, every pass over a dataset is from its start."""
    x = data.x
    batches: Callable[[], Iterable[object]]
    if is_stream(x) and (data.y is not None or data.sample_weight is not None):
        raise ValueError("A dataset, a generator or a Sequence gives its own targets and weights")
    if isinstance(x, Dataset):
        batches = (lambda: _from_dataset(x, steps)()) if restart else _from_dataset(x, steps)
    elif is_sequence(x) or isinstance(x, Iterator):
        reader: OrderedEnqueuer | GeneratorEnqueuer
        if is_sequence(x):
            steps = len(x) if steps is None else steps
            reader = OrderedEnqueuer(x, reading.use_multiprocessing, bool(shuffle))
        elif isinstance(x, Iterator):
            reader = GeneratorEnqueuer(x)
        reader.start(reading.workers, reading.max_queue_size)
        batches = lambda: reader.take(steps)  # noqa: E731
    else:
        if steps is None and not isinstance(x, iterator.Iterator):
            raise ValueError("Data that is given as tensors needs a number of steps")
        element = x.get_next() if isinstance(x, iterator.Iterator) else data
        batches = lambda: _runs(element, steps)  # noqa: E731

    def epoch() -> Iterator[tuple[Values, int]]:
        for batch in batches():
            values = prepare(batch)
            yield values, next((x.shape[0] for x in values if x is not None and x.shape), 1)

    return Source(epoch, steps, is_python=is_sequence(x) or isinstance(x, Iterator))
