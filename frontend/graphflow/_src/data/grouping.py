"""Transformations that gather the elements with equal keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.core import subgraph
from graphflow._src.core.build import apply, is_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.dataset import Dataset, as_count
from graphflow._src.data.padding import sizes_of
from graphflow._src.data.structure import flatten_up_to
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.reductions import reduce_sum
from graphflow_format.ir.dtypes import int64
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.datasets import DATASET


def group_by_window(
    key_func: Callable[..., TensorLike],
    reduce_func: Callable[[Tensor, Dataset], Dataset],
    window_size: TensorLike | None = None,
    window_size_func: Callable[[Tensor], TensorLike] | None = None,
) -> Callable[[Dataset], Dataset]:
    """Gather elements by `key_func`, and pass each full window to `reduce_func(key, window)`."""
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Give either window_size or window_size_func")

    def keyed(*element: object) -> tuple[Tensor, Tensor, object]:
        key = as_count(key_func(*element))
        size = window_size_func(key) if window_size_func else window_size
        assert size is not None
        return key, as_count(size), element

    def transform(dataset: Dataset) -> Dataset:
        graph, results = dataset.tensor.graph, []

        def reduce(key: Tensor, window: Tensor) -> list[Tensor]:
            results.append(result := reduce_func(key, Dataset(window, dataset.structure)))
            if not isinstance(result, Dataset):
                raise TypeError(f"reduce_func must give a Dataset, not {result!r}")
            return [result.tensor]

        with graph.as_default():
            source = dataset.map(keyed).tensor
            types = [TensorType(int64, ()), DATASET]
            program, captures, controls = subgraph.trace(reduce, types, "function")
            with graph.control_dependencies(controls):
                tensor = apply("GroupByWindowDataset", source, captures, f=program)
        return Dataset(tensor, results[0].structure)

    return transform


def _padded_to(length: Tensor, shape: object) -> TensorLike:
    """`shape`, with `length` for each size that is not known."""
    if is_tensor(shape):
        return shape
    known = [length if size is None else size for size in TensorShape(sizes_of(shape)).as_list()]
    return arrays.stack(known) if any(map(is_tensor, known)) else known


def bucket_by_sequence_length(
    element_length_func: Callable[..., TensorLike],
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: object = None,
    padding_values: object = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Callable[[Dataset], Dataset]:
    """Make padded batches of elements whose lengths lie between the same two boundaries."""
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("There must be one more of bucket_batch_sizes than of bucket_boundaries")

    def bucket_of(*element: object) -> Tensor:
        length = cast(element_length_func(*element), int64)
        return reduce_sum(cast(length >= list(bucket_boundaries), int64))

    def batch_size(bucket: Tensor) -> Tensor:
        return gather(as_count(list(bucket_batch_sizes)), bucket)

    def batched(bucket: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(batch_size(bucket), drop_remainder)
        shapes = padded_shapes
        if pad_to_bucket_boundary:
            bounded = bucket < len(bucket_boundaries)
            bucket = checked(bucket, bounded, "An element reaches the last of bucket_boundaries")
            length = gather(as_count(list(bucket_boundaries)), bucket) - 1
            given = flatten_up_to(window.structure.layout, shapes or window.output_shapes)
            shapes = window.structure.pack(_padded_to(length, shape) for shape in given)
        return window.padded_batch(batch_size(bucket), shapes, padding_values, drop_remainder)

    return group_by_window(bucket_of, batched, window_size_func=batch_size)
