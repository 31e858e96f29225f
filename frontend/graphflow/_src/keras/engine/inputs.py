"""Where a model starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from graphflow._src.core import nest
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.objects import Config

Shape = Sequence[int | None] | TensorShape | int | None


class InputLayer(Layer):
    """Holds a placeholder of a model, or a tensor that the model reads without its being fed."""

    def __init__(
        self,
        input_shape: Shape = None,
        batch_size: int | None = None,
        dtype: DTypeLike | None = None,
        input_tensor: Tensor | None = None,
        sparse: bool = False,
        name: str | None = None,
        ragged: bool = False,
        *,
        batch_input_shape: Shape = None,
    ) -> None:
        if input_shape is not None:
            if batch_input_shape is not None:
                raise ValueError("Give the shape with the batch axis or without it, not both")
            batch_input_shape = TensorShape([batch_size]).concatenate(TensorShape(input_shape))
        name = name or f"input_{K.get_uid('input')}"
        x: Tensor | SparseTensor | None = input_tensor
        if x is None:
            x = K.placeholder(batch_input_shape, None, dtype, sparse, name, ragged)
        elif dtype is not None and x.dtype != dtype:
            raise ValueError(f"Input {name} was given the dtype {dtype} and the tensor {x!r}")
        elif isinstance(x, Tensor):
            x.set_shape(batch_input_shape)
        super().__init__(False, name, x.dtype)
        self.built = self.supports_masking = True
        self.sparse, self.is_placeholder = sparse, K.is_placeholder(x)
        self._batch_input_shape = K.int_shape(x)
        if sparse and input_tensor is None:  # whose static shape is all known, or else not at all
            self._batch_input_shape = tuple(TensorShape(batch_input_shape).as_list())
        dense = cast("Tensor", x)  # layers are typed for dense tensors, and few take others
        self._record([], dense, {})
        self._inbound_nodes[0].input_tensors = dense

    def get_config(self) -> Config:
        shape = {"batch_input_shape": self._batch_input_shape}
        return shape | {"dtype": self.dtype, "sparse": self.sparse, "name": self.name}


def Input(
    shape: Shape = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: DTypeLike | None = None,
    sparse: bool = False,
    tensor: Tensor | None = None,
    ragged: bool = False,
    *,
    batch_shape: Shape = None,
    batch_input_shape: Shape = None,
) -> Tensor:
    """A tensor for a model to start from. `shape` is that of one example."""
    whole = batch_input_shape if batch_shape is None else batch_shape
    if shape is None and whole is None and tensor is None:
        raise ValueError("Input needs a shape, which leaves out the batch axis, or a tensor")
    layer = InputLayer(
        shape, batch_size, dtype, tensor, sparse, name, ragged, batch_input_shape=whole
    )
    made: Tensor = nest.flatten(layer.output)[0]
    return made
