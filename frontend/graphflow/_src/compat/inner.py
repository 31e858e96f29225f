"""The functions of TensorFlow's inner modules that programs use, and that have no public name."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Sequence

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import graph_of
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, Size, TensorLike
from graphflow._src.io.filesystem import GFile
from graphflow._src.nn.windows import window_attrs
from graphflow._src.ops.arrays import shape, zeros
from graphflow._src.summary.writer import FileWriter
from graphflow._src.train import optimizer
from graphflow._src.train.checkpoint_reading import NewCheckpointReader
from graphflow._src.variables.scopes import variable_scope
from graphflow._src.variables.variable import Variable
from graphflow_format.ir import shapes


class EventsWriter(FileWriter):
    """Writes an event file in the folder of `file_prefix`."""

    def __init__(self, file_prefix: str | bytes) -> None:
        folder, stem = os.path.split(os.fsdecode(file_prefix))
        if stem != "events":
            raise ValueError(f"An event file's name must start with 'events', not {stem!r}")
        super().__init__(folder or ".")

    WriteEvent, Flush, Close = FileWriter.add_event, FileWriter.flush, FileWriter.close


def scalar() -> TensorShape:
    """The shape of rank 0."""
    return TensorShape([])


def vector(length: Size | None) -> TensorShape:
    """The shape `[length]`."""
    return TensorShape([length])


def matrix(rows: Size | None, cols: Size | None) -> TensorShape:
    """The shape `[rows, cols]`."""
    return TensorShape([rows, cols])


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> TensorShape:
    """A shape with unknown sizes, and unless it is given an unknown rank."""
    return TensorShape(shapes.unknown(ndims if rank is None else rank))


def convert_with_ref(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    as_ref: bool = False,
    preferred_dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
) -> Tensor:
    """`convert_to_tensor`. No tensor is a reference, so `as_ref` changes nothing."""
    return convert_to_tensor(value, dtype, name, preferred_dtype, dtype_hint)


def convert_n_to_tensor(
    values: Iterable[TensorLike],
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
) -> list[Tensor]:
    """`convert_to_tensor` of each value."""
    return [
        convert_to_tensor(value, dtype, name and f"{name}_{position}", preferred_dtype)
        for position, value in enumerate(values)
    ]


def relu_grad(gradients: TensorLike, features: TensorLike, name: str | None = None) -> Tensor:
    """`gradients` where `features` is positive, and 0 elsewhere."""
    return apply("ReluGrad", gradients, features, name=name)


def max_pool_grad(
    orig_input: TensorLike,
    orig_output: TensorLike,
    grad: TensorLike,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str,
    data_format: str = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The gradient of max pooling: `grad`, sent to the largest input of each window."""
    attrs = window_attrs(data_format, padding, ksize=ksize, strides=strides)
    return apply("MaxPoolGrad", orig_input, orig_output, grad, name=name, **attrs)


def create_slot(
    primary: Variable, val: TensorLike, name: str, colocate_with_primary: bool = True
) -> Variable:
    """A variable that starts as `val`, for an optimizer to keep beside `primary`."""
    return optimizer.create_slot(primary, val, name)


def create_zeros_slot(
    primary: Variable, name: str, dtype: DTypeLike | None = None, colocate_with_primary: bool = True
) -> Variable:
    """`create_slot` with zeros in the shape of `primary`."""

    def start() -> Tensor:
        sizes = primary.shape if primary.shape.is_fully_defined() else shape(primary)
        return zeros(sizes, dtype or primary.dtype)

    return optimizer.create_slot(primary, start, name)


def shape_internal(
    input: TensorLike, name: str | None = None, optimize: bool = True, out_type: DTypeLike = "int32"
) -> Tensor:
    """`shape`. The planner folds one that is known, whatever `optimize` says."""
    return shape(input, name, out_type)


def restore_v2(
    prefix: str,
    tensor_names: Sequence[str],
    shape_and_slices: Sequence[str],
    dtypes: Sequence[DTypeLike],
) -> list[Tensor]:
    """Whole tensors of a checkpoint, which are read at once and kept as constants."""
    if any(shape_and_slices):
        raise NotImplementedError("restore_v2 reads whole tensors, and not slices")
    reader = NewCheckpointReader(prefix)
    values = (convert_to_tensor(reader.get_tensor(name)) for name in tensor_names)
    return [convert_to_tensor(*pair) for pair in zip(values, dtypes, strict=True)]


def write_string_to_file(filename: str, file_content: str | bytes) -> None:
    """Replace a file's content."""
    with GFile(filename, "wb") as file:
        file.write(file_content)


def read_file_to_string(filename: str, binary_mode: bool = False) -> str | bytes:
    """A file's content."""
    with GFile(filename, "rb" if binary_mode else "r") as file:
        content: str | bytes = file.read()
    return content


def get_graph_from_inputs(op_input_list: Iterable[object], graph: Graph | None = None) -> Graph:
    """`graph`, or else that of the inputs, or else the default one."""
    return graph or graph_of(op_input_list)


# A `variable_scope` that opens no name scope.
pure_variable_scope = functools.partial(variable_scope, auxiliary_name_scope=False)


def register_proto_function(collection_name: str, *converters: object, **named: object) -> None:
    """Has no effect: a `.meta` file leaves out a collection's other objects, with a warning."""


def is_version_2() -> bool:
    """Always False."""
    return False


def print_tensors_in_checkpoint_file(
    file_name: str, tensor_name: str | None, all_tensors: bool, all_tensor_names: bool = False
) -> None:
    """Print one tensor of a checkpoint, all of them, or their names, or else a summary."""
    reader = NewCheckpointReader(file_name)
    listed = all_tensors or all_tensor_names
    if not (listed or tensor_name):
        print(reader.debug_string().decode())
        return
    for name in sorted(reader.get_variable_to_shape_map()) if listed else [str(tensor_name)]:
        print("tensor_name: ", name)
        if all_tensors or not listed:
            print(reader.get_tensor(name))
