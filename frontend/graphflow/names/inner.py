"""The functions of TensorFlow's inner modules that programs use, and that have no public name."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from graphflow.framework.build import apply, convert_to_tensor
from graphflow.framework.scopes import control_dependencies, name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.framework.tensor_shape import TensorShape
from graphflow.nn.windows import window_attrs
from graphflow.ops.arrays import identity
from graphflow.summary.writer import FileWriter
from graphflow_format import shapes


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


def with_dependencies(dependencies: Iterable[Any], output_tensor: Any, name: Any = None) -> Any:
    with (
        name_scope(name, "control_dependency", [output_tensor]) as scope,
        control_dependencies(dependencies),
    ):
        return identity(output_tensor, scope)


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
