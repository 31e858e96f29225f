"""tf.data.experimental: transformations for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.specs import TensorSpec
from graphflow._src.core.tensor import Operand
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.data.dataset import Dataset, common_structure
from graphflow._src.data.folding import Step, last_element, scanned
from graphflow._src.ops.elementwise import cast, log
from graphflow._src.ops.random import multinomial
from graphflow_format.ir.dtypes import int64

Transformation = Callable[[Dataset], Dataset]


def map_and_batch(
    map_func: Callable[..., object],
    batch_size: TensorLike,
    num_parallel_batches: TensorLike | None = None,
    drop_remainder: TensorLike = False,
    num_parallel_calls: TensorLike | None = None,
) -> Transformation:
    """`Dataset.map` and then `Dataset.batch`, as one transformation."""
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


def shuffle_and_repeat(
    buffer_size: TensorLike, count: TensorLike | None = None, seed: int | Operand | None = None
) -> Transformation:
    """`Dataset.shuffle` and then `Dataset.repeat`, as one transformation."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: TensorLike,
    block_length: TensorLike = 1,
    sloppy: bool = False,
    buffer_output_elements: TensorLike | None = None,
    prefetch_input_elements: TensorLike | None = None,
) -> Transformation:
    """`Dataset.interleave` as a transformation. The order is fixed, even with `sloppy`."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length)


def enumerate_dataset(start: TensorLike = 0) -> Transformation:
    """A transformation that pairs each element with a count from `start`."""
    return lambda dataset: dataset.enumerate(start)


def unbatch() -> Transformation:
    """A transformation that splits each element into its rows."""
    return Dataset.unbatch


def ignore_errors() -> Transformation:
    """Pass over the elements for which a function fails, and the files that cannot be read."""
    return lambda dataset: Dataset(apply("IgnoreErrorsDataset", dataset.tensor), dataset.structure)


def prefetch_to_device(device: str, buffer_size: TensorLike | None = None) -> Transformation:
    """A transformation that changes nothing: a run moves an element to where it is used."""
    return lambda dataset: dataset


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """A transformation that changes nothing: a run moves an element to where it is used."""
    return lambda dataset: dataset


def Counter(start: TensorLike = 0, step: TensorLike = 1, dtype: DTypeLike = int64) -> Dataset:
    """An endless dataset of `start`, `start + step` and so on."""
    first, stride = (convert_to_tensor(x, dtype) for x in (start, step))
    return Dataset.range(int64.max).map(lambda count: first + stride * cast(count, dtype))


def choose_from_datasets(datasets: Sequence[Dataset], choice_dataset: Dataset) -> Dataset:
    """For each index in `choice_dataset`, the next element of that dataset, if it has one."""
    if choice_dataset.element_spec != TensorSpec([], int64):
        raise TypeError(f"choice_dataset must hold int64 scalars, but is {choice_dataset!r}")
    structure, sources = common_structure(datasets), [x.tensor for x in datasets]
    return Dataset(apply("DirectedInterleaveDataset", choice_dataset.tensor, sources), structure)


def sample_from_datasets(
    datasets: Sequence[Dataset],
    weights: TensorLike | Dataset | None = None,
    seed: int | None = None,
) -> Dataset:
    """Elements of datasets that are drawn with these chances, until all have ended."""
    if not isinstance(weights, Dataset):
        chances = convert_to_tensor([1.0] * len(datasets) if weights is None else weights)
        if not chances.shape.is_compatible_with([len(datasets)]):
            raise ValueError(f"There are {len(datasets)} datasets, but weights is {chances!r}")
        weights = Dataset.from_tensors(chances).repeat()
    choices = weights.map(lambda x: multinomial(log(x)[None], 1, seed)[0, 0])
    return choose_from_datasets(datasets, choices)


def scan(initial_state: object, scan_func: Step) -> Transformation:
    """A transformation to the outputs of `state, output = scan_func(state, element)`."""
    return lambda dataset: Dataset(*scanned(dataset, initial_state, scan_func))


def get_single_element(dataset: Dataset) -> Any:
    """Tensors of a dataset's one element, which need no iterator."""
    return last_element(dataset, only=True)
