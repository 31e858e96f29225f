"""A batch as the program gives it, turned into the values that a step is fed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import losses
from graphflow._src.keras.training.compiling import Head, per_output
from graphflow._src.keras.typing import Rows, Symbolic
from graphflow_format.ir.dtypes import Array

Values = list[Rows | None]  # one for each tensor that a step is fed

# The losses for which a target must have the output's shape, or else broadcasting would hide it.
_SAME_SHAPE = losses.mean_squared_error, losses.binary_crossentropy, losses.categorical_crossentropy


def as_array(x: object) -> Rows:
    """An array, unless it is something else that can be sliced, such as an HDF5 dataset."""
    if hasattr(x, "to_numpy"):
        x = x.to_numpy()
    return x if type(x) is np.ndarray or isinstance(x, Rows) else np.asarray(x)


def _in_order(data: object, names: Sequence[str], what: str) -> list[object]:
    items: list[object]
    if data is None or (isinstance(data, (list, tuple)) and not data):
        items = []
    elif isinstance(data, Mapping):
        if missing := [name for name in names if name not in data]:
            raise ValueError(f"No data was given for the {what} {missing}, only for {list(data)}")
        items = [data[name] for name in names]
    elif isinstance(data, (list, tuple)) and not np.isscalar(data[0]):
        # A list of lists is a batch, unless the model has as many inputs.
        is_batch = len(names) == 1 and isinstance(data[0], (list, tuple)) and len(data) > 1
        is_batch |= len(names) == 1 and isinstance(data[0], (list, tuple)) and np.ndim(data[0]) == 1
        items = [data] if is_batch else list(data)
    else:
        items = [data]
    if len(items) != len(names):
        raise ValueError(
            f"The model takes {len(names)} arrays as its {what}s, {list(names)}, but was given"
            f" {len(items)}"
        )
    return items


def _fitted(value: object, tensor: Symbolic, name: str, what: str) -> Rows:
    """A vector becomes a column where the tensor is a matrix."""
    x, wanted = as_array(value), tensor.type.shape if isinstance(tensor, Tensor) else None
    if wanted is None:
        return x
    if len(x.shape) == 1 and len(wanted) != 1:
        x = np.asarray(x)[:, None]
    if x.shape[1:] != wanted[1:] and not tensor.shape[1:].is_compatible_with(x.shape[1:]):
        raise ValueError(
            f"Error when checking {what}: expected {name} to have shape {tuple(wanted)}, but got an"
            f" array of shape {x.shape}"
        )
    return x


def inputs_for(x: object, names: Sequence[str], tensors: Sequence[Symbolic]) -> Values:
    given = _in_order(x, names, "input")
    return [_fitted(*item, "input") for item in zip(given, tensors, names, strict=True)]


def _target(value: object, head: Head) -> Rows:
    y, wanted = _fitted(value, head.target, head.name, "target"), head.output.type.shape
    if head.function in _SAME_SHAPE and wanted and y.shape[1:] != wanted[1:]:
        hint = ""
        if head.function is losses.categorical_crossentropy and y.shape[-1] == 1:
            hint = ". For class numbers, use to_categorical or sparse_categorical_crossentropy"
        if hint or not head.output.shape[1:].is_compatible_with(y.shape[1:]):
            raise ValueError(
                f"Error when checking target: expected {head.name} to have shape {tuple(wanted)},"
                f" but got an array of shape {y.shape}{hint}"
            )
    return y


def _by_class(labels: Rows, class_weight: Mapping[int, float]) -> Array:
    if len(labels.shape) > 2:
        raise ValueError("class_weight needs one label for each example. Use sample_weight")
    y = np.asarray(labels).reshape(labels.shape[0], -1)
    classes, positions = np.unique(y.argmax(1) if y.shape[1] > 1 else y[:, 0], return_inverse=True)
    if missing := [x for x in classes.tolist() if x not in class_weight]:
        raise ValueError(f"class_weight has no weight for the classes {missing}")
    return np.array([class_weight[x] for x in classes.tolist()])[positions]


def _weights(head: Head, y: Rows, sample_weight: object, class_weight: object) -> Rows | None:
    given = None if sample_weight is None else as_array(sample_weight)
    if given is not None and len(given.shape) != head.weights.shape.rank:
        raise ValueError(
            f"The sample_weight for {head.name} has shape {given.shape}. It must be a vector,"
            " or a matrix if the model is compiled with sample_weight_mode='temporal'."
        )
    if not isinstance(class_weight, Mapping):  # Keras passes over anything else
        return given
    return _by_class(y, class_weight) * (1 if given is None else np.asarray(given))


def _for_each(value: object, names: Sequence[str], what: str) -> list[object]:
    if len(names) == 1:
        if isinstance(value, (list, tuple)) and len(value) == 1 and not np.isscalar(value[0]):
            return [value[0]]
        return [value.get(names[0], value) if isinstance(value, Mapping) else value]
    if value is not None and not isinstance(value, (Mapping, list, tuple)):
        raise TypeError(f"{what} must be a list or a dict, since the model has several outputs")
    return per_output(value, names, what)


def targets_for(
    y: object, sample_weight: object, class_weight: object, heads: Sequence[Head]
) -> Values:
    """A target for each head, and then for each its weights or None."""
    names = [head.name for head in heads]
    targets = [_target(*pair) for pair in zip(_in_order(y, names, "target"), heads, strict=True)]
    if sample_weight is None and class_weight is None:
        return [*targets, *[None] * len(heads)]
    given = _for_each(sample_weight, names, "sample_weight")
    by_class = _for_each(class_weight, names, "class_weight")
    return [*targets, *map(_weights, heads, targets, given, by_class)]


def batch_size_of(values: Values) -> int:
    """The number of examples, which all the arrays must agree on."""
    sizes = {x.shape[0] for x in values if x is not None and x.shape}
    if len(sizes) > 1:
        found = [x.shape[0] for x in values if x is not None and x.shape]
        raise ValueError(f"All the arrays must have the same number of examples, not {found}")
    return int(sizes.pop()) if sizes else 1
