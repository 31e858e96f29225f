"""The functions of TensorFlow's inner modules that programs use, and that have no public name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.nn.windows import window_attrs
from graphflow._src.ops.arrays import zeros
from graphflow._src.summary.writer import FileWriter
from graphflow._src.train import optimizer
from graphflow._src.train.checkpoint_reading import NewCheckpointReader
from graphflow_format.ir import shapes


class EventsWriter(FileWriter):
    def __init__(self, file_prefix: str | bytes) -> None:
        folder, stem = os.path.split(os.fsdecode(file_prefix))
        if stem != "events":
            raise ValueError(f"An event file's name must start with 'events', not {stem!r}")
        super().__init__(folder or ".")

    WriteEvent, Flush, Close = FileWriter.add_event, FileWriter.flush, FileWriter.close


def scalar() -> TensorShape:
    return TensorShape([])


def vector(length: Any) -> TensorShape:
    return TensorShape([length])


def matrix(rows: Any, cols: Any) -> TensorShape:
    return TensorShape([rows, cols])


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> TensorShape:
    return TensorShape(shapes.unknown(ndims if rank is None else rank))


def convert_with_ref(
    value: TensorLike, dtype: Any = None, name: Any = None, as_ref: bool = False, **options: Any
) -> Tensor:
    """No tensor is a reference, so `as_ref` changes nothing."""
    return convert_to_tensor(value, dtype, name, **options)


def convert_n_to_tensor(
    values: Iterable[TensorLike], dtype: Any = None, name: Any = None, preferred_dtype: Any = None
) -> list[Tensor]:
    return [
        convert_to_tensor(value, dtype, name and f"{name}_{position}", preferred_dtype)
        for position, value in enumerate(values)
    ]


def relu_grad(gradients: TensorLike, features: TensorLike, name: Any = None) -> Tensor:
    return apply("ReluGrad", gradients, features, name=name)


def max_pool_grad(
    orig_input: TensorLike,
    orig_output: TensorLike,
    grad: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    attrs = window_attrs(data_format, padding, ksize=ksize, strides=strides)
    return apply("MaxPoolGrad", orig_input, orig_output, grad, name=name, **attrs)


def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Any:
    return optimizer.create_slot(primary, val, name)


def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Any:
    return optimizer.create_slot(
        primary, lambda: zeros(primary.shape, dtype or primary.dtype), name
    )


def deprecated(*notice: Any, **options: Any) -> Callable[[Any], Any]:
    """graphflow prints no notices of deprecation."""
    return lambda function: function


def print_tensors_in_checkpoint_file(
    file_name: str, tensor_name: str | None, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    reader = NewCheckpointReader(file_name)
    listed = all_tensors or all_tensor_names
    if not (listed or tensor_name):
        print(reader.debug_string().decode())
        return
    for name in sorted(reader.get_variable_to_shape_map()) if listed else [str(tensor_name)]:
        print("tensor_name: ", name)
        if all_tensors or not listed:
            print(reader.get_tensor(name))
