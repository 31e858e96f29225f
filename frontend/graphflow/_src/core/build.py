"""Adding ops to a graph, with their Python arguments converted to tensors."""

from __future__ import annotations

import bisect
import contextlib
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import graph_of, name_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.tensor_shape import as_shape
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.core.values import to_array
from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ir.shapes import Shape
from graphflow_format.ops import SCHEMAS, Kind, Role, Schema
from graphflow_format.ops.schema import Input

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from graphflow._src.core.indexed_slices import IndexedSlices

T = TypeVar("T")

_CONVERSIONS: list[tuple[int, type | tuple[type, ...], Callable[..., Tensor]]] = []
_TENSOR_TYPES: list[type | tuple[type, ...]] = [Operand]

_ATTRIBUTES: dict[Kind, Callable[..., object]] = {
    Kind.BOOL: bool,
    Kind.INT: operator.index,
    Kind.FLOAT: float,
    Kind.STR: lambda text: text.decode() if isinstance(text, bytes) else str(text),
    Kind.INTS: lambda items: tuple(map(operator.index, items)),
    Kind.DTYPE: as_dtype,
    Kind.DTYPES: lambda items: tuple(map(as_dtype, items)),
    Kind.SHAPE: as_shape,
    Kind.SHAPES: lambda items: tuple(map(as_shape, items)),
}

# The ops whose values TensorFlow works out from those of their inputs, beside shape arithmetic.
_STATIC_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "Cast": np.asarray,
    "CheckNumerics": np.asarray,
    "Equal": np.equal,
    "Fill": np.full,
    "GreaterEqual": np.greater_equal,
}


def register_tensor_conversion_function(
    base_type: type | tuple[type, ...], conversion_func: Callable[..., Tensor], priority: int = 100
) -> None:
    """Have `conversion_func(value, dtype=, name=, as_ref=)` turn a class's objects into tensors.

    Of those that fit a value, the lowest `priority` is tried first. It may give NotImplemented.
    """
    bisect.insort(_CONVERSIONS, (priority, base_type, conversion_func), key=operator.itemgetter(0))
    _TENSOR_TYPES.append(base_type)


def is_tensor(x: object) -> TypeIs[Operand | IndexedSlices]:
    """Whether `x` is symbolic: a tensor, a variable, or of a class registered for conversion."""
    return isinstance(x, tuple(_TENSOR_TYPES))


def constant(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> Tensor:
    """A tensor that holds a copy of `value`. Its last element fills any room left in `shape`."""
    if isinstance(value, Operand):
        raise TypeError(f"tf.constant takes a value, not {value!r}. Use tf.convert_to_tensor.")
    array = to_array(value, None if dtype is None else as_dtype(dtype))
    if shape is not None:
        array = _fit(array, as_shape(shape), verify_shape)
    return constant_op(array, name)


def constant_op(array: Array, name: str | None) -> Tensor:
    """A tensor that holds `array` itself, which must not change again."""
    array.flags.writeable = False
    return get_default_graph().add_op("Const", (), {"value": array}, name or "Const").outputs[0]


def _fit(array: Array, shape: Shape, exactly: bool) -> Array:
    if not shapes.is_known(shape):
        raise TypeError(f"A constant's shape must be fully known, not {shapes.describe(shape)}")
    if exactly and array.shape != shape:
        raise TypeError(f"Expected a value of shape {shape}, but got {array.shape}")
    room = math.prod(shape) - array.size
    if room < 0 and array.shape:
        raise ValueError(f"Too many elements provided: {array.size} for shape {list(shape)}")
    if not array.size:
        return np.full(shape, b"" if array.dtype.hasobject else 0, array.dtype)
    if array.size == 1:
        return np.full(shape, array.reshape(()), array.dtype)
    return np.pad(array.ravel(), (0, room), "edge").reshape(shape)


def _first_tensor(items: Sequence[object]) -> Operand | None:
    if not any(issubclass(kind, (Operand, list, tuple)) for kind in set(map(type, items))):
        return None
    for item in items:
        found = _first_tensor(item) if isinstance(item, (list, tuple)) else item
        if isinstance(found, Operand):
            return found
    return None


def convert_to_tensor(
    value: TensorLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    preferred_dtype: DTypeLike | None = None,
    dtype_hint: DTypeLike | None = None,
) -> Tensor:
    """`value` as a tensor, which for a Python or numpy value is a new constant.

    `dtype` is required of the result. `preferred_dtype`, also called `dtype_hint`, is used only if
    the value fits it.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    hint = preferred_dtype or dtype_hint
    if isinstance(value, Operand):
        tensor = value.as_tensor()
    elif isinstance(value, (list, tuple)) and (first := _first_tensor(value)) is not None:
        with name_scope(name, "packed", [first]) as scope:
            items = [
                convert_to_tensor(x, None if is_tensor(x) else wanted or first.dtype, str(position))
                for position, x in enumerate(value)
            ]
            if wanted is not None:  # as in TensorFlow, a list's tensors are cast
                items = [x if x.dtype is wanted else apply("Cast", x, dtype=wanted) for x in items]
            tensor = apply("Pack", items, axis=0, name=scope)
    else:
        fitting = (convert for _, kind, convert in _CONVERSIONS if isinstance(value, kind))
        tries = (convert(value, dtype=wanted, name=name, as_ref=False) for convert in fitting)
        if (converted := next((x for x in tries if x is not NotImplemented), None)) is None:
            return constant_op(_with_hint(value, wanted, hint), name)
        tensor = converted
    if wanted is not None and tensor.dtype is not wanted:
        raise ValueError(f"Tensor conversion requested dtype {wanted.name} for {tensor!r}")
    return tensor


def _with_hint(value: TensorLike, wanted: DType | None, hint: DTypeLike | None) -> Array:
    if wanted is None and hint is not None:
        with contextlib.suppress(TypeError, ValueError):
            hinted = to_array(value, as_dtype(hint))
            if hinted.dtype.kind not in "iu" or np.array_equal(hinted, to_array(value, None)):
                return hinted
    return to_array(value, wanted)


def convert_alike(*values: TensorLike, names: Sequence[str] = "xyz") -> list[Tensor]:
    """Tensors for values that are to be combined: Python values take the dtype of the others."""
    dtype = next((x.dtype for x in values if is_tensor(x)), None)
    tensors = []
    for value, name in zip(values, names, strict=False):
        tensors.append(convert_to_tensor(value, None if is_tensor(value) else dtype, name))
        dtype = dtype or tensors[0].dtype
    return tensors


def get_static_value(tensor: TensorLike, partial: bool = False) -> Array | None:
    """The value of a tensor if it is known without a run, and otherwise None.

    With `partial`, a vector of sizes of which some are known has None for the others.
    """
    if not is_tensor(tensor):
        return np.asarray(tensor)
    tensor = convert_to_tensor(tensor)
    while tensor.op.type in ("Identity", "StopGradient"):
        tensor = tensor.op.inputs[0]
    if tensor.op.type == "Const":
        return np.array(tensor.op.node.attrs["value"])
    if function := _STATIC_FUNCTIONS.get(tensor.op.type):
        inputs = [get_static_value(x) for x in tensor.op.inputs]
        if all(x is not None for x in inputs):
            with np.errstate(all="ignore"):
                return np.array(function(*inputs)).astype(tensor.dtype.numpy)
    known = np.array(tensor.type.value, object)
    if None not in known:
        return known.astype(tensor.dtype.numpy)
    return known if partial and known.ndim else None


def _variable_behind(value: TensorLike, op_type: str) -> Tensor:
    """The variable that an op is to update: `value` itself, or the one that it was assigned to."""
    tensor = value.handle if isinstance(value, Operand) else None
    while tensor is not None and SCHEMAS[tensor.op.type].variable_count:
        tensor = tensor.op.inputs[0]
    if tensor is None or tensor.op.type != VARIABLE:
        raise TypeError(f"{op_type} needs a variable, but got {value!r}")
    return tensor


def _convert_inputs(specs: Sequence[tuple[str, Input]], values: list[Any]) -> None:
    pairs = list(zip(specs, values, strict=True))
    shared = next((x.dtype for (_, spec), x in pairs if spec.shared and is_tensor(x)), None)
    for position, ((name, spec), value) in enumerate(pairs):
        if is_tensor(value):
            values[position] = convert_to_tensor(value)
            continue
        label = f"{name}_{position}" if spec.variadic else name
        counts = spec.dtypes <= dtypes.INTEGERS and not isinstance(value, (np.ndarray, np.generic))
        wanted = shared if spec.shared else None
        values[position] = convert_to_tensor(value, wanted, label, dtypes.int32 if counts else None)
        if spec.shared:
            shared = shared or values[position].dtype


def _attributes(schema: Schema, given: Mapping[str, object]) -> dict[str, object]:
    attrs: dict[str, object] = {}
    for name, kind in schema.attrs.items():
        value = given[name]
        if isinstance(kind, tuple):
            attrs[name] = _ATTRIBUTES[Kind.STR](value)
            if attrs[name] not in kind:
                raise ValueError(f"{name} must be one of {', '.join(kind)}, not {value!r}")
        else:
            attrs[name] = _ATTRIBUTES[kind](value) if kind in _ATTRIBUTES else value
    return attrs


def make_op(
    op_type: str, *inputs: TensorLike, name: str | None = None, **attrs: object
) -> Operation:
    """Add an op, with a list for a variadic input."""
    schema = SCHEMAS[op_type]
    given: Sequence[Any] = inputs  # the schema says which are lists and which are variables
    values: list[Any] = []
    for spec, value in zip(schema.inputs.values(), given, strict=True):
        if spec.role is Role.VARIABLE:
            values.append(_variable_behind(value, op_type))
        elif spec.variadic:
            values += value
        else:
            values.append(value.as_tensor() if isinstance(value, Operand) else value)
    graph, name = graph_of(values), name or op_type
    # An update of an update comes after it.
    held = given[: schema.variable_count]
    earlier = [x for x in held if x.handle.op.type != VARIABLE]
    if not earlier and all(type(x) is Tensor for x in values):
        return graph.add_op(op_type, values, _attributes(schema, attrs), name)
    with name_scope(name, None, values) as scope, graph.control_dependencies(earlier):
        _convert_inputs(schema.specs(len(values)), values)
        return graph.add_op(op_type, values, _attributes(schema, attrs), scope)


def apply(op_type: str, *inputs: TensorLike, name: str | None = None, **attrs: object) -> Tensor:
    """Add an op, and give its first output."""
    return make_op(op_type, *inputs, name=name, **attrs).outputs[0]


def either_name(new_name: str, new: T, old_name: str, old: T | None) -> T:
    """The value of an argument that TensorFlow renamed."""
    if new is not None and old is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'")
    return new if old is None else old
