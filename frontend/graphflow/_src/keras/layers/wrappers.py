"""Layers that apply another layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, Unpack

from numpy.typing import ArrayLike

from graphflow._src.core import nest
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer, map_shapes, serialize, with_layers
from graphflow._src.keras.engine.nodes import mask_of
from graphflow._src.keras.layers.recurrent import RNN, States, TakesStates
from graphflow._src.keras.objects import Config, CustomObjects, CustomObjectScope
from graphflow._src.keras.settings import settings
from graphflow._src.keras.typing import (
    LayerOptions,
    Masks,
    NamedOptions,
    Shapes,
    Tensors,
    Training,
    mapped,
)
from graphflow._src.ops import arrays
from graphflow._src.ops.blocks import sizes_of

_MERGES: dict[str | None, Callable[[Tensor, Tensor], list[Tensor]]] = {
    "concat": lambda x, y: [K.concatenate([x, y])],
    "sum": lambda x, y: [x + y],
    "mul": lambda x, y: [x * y],
    "ave": lambda x, y: [(x + y) / 2],
    None: lambda x, y: [x, y],
}


class Wrapper(Layer):
    """A layer that holds another, and builds it in its own name scope."""

    def __init__(self, layer: Layer, **kwargs: Unpack[LayerOptions]) -> None:
        if not isinstance(layer, Layer):
            raise ValueError(f"{type(self).__name__} takes a layer, not {layer!r}")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Shapes = None) -> None:
        if input_shape is not None:
            self.layer.dtype = self.layer.dtype or self.dtype
            self.layer._build_with(map_shapes(TensorShape, input_shape))
        self.built = True

    def get_config(self) -> Config:
        return super().get_config() | {"layer": serialize(self.layer)}

    @classmethod
    def from_config(cls, config: Config, custom_objects: CustomObjects = None) -> Self:
        return cls(**with_layers(config, ["layer", "backward_layer"], custom_objects))


def _steps_as_examples(x: Tensor) -> Tensor:
    return arrays.reshape(x, [-1, *sizes_of(x)[2:]])


class TimeDistributed(Wrapper):
    """Applies a layer to each step of sequences."""

    supports_masking = True

    def build(self, input_shape: Shapes = None) -> None:
        if len(shape := nest.flatten(map_shapes(TensorShape, input_shape))[0]) < 3:
            raise ValueError(f"Layer {self.name} expects a batch of sequences, not shape {shape}")
        super().build(shape[:1].concatenate(shape[2:]))

    def call(
        self, inputs: Tensor, training: Training = None, mask: Tensor | None = None
    ) -> Tensors:
        examples = _steps_as_examples(inputs)
        if mask is not None and len(mask.shape) > 2:
            vars(examples)["_keras_mask"] = _steps_as_examples(mask)

        def in_steps(y: Tensor) -> Tensor:
            return arrays.reshape(y, [*sizes_of(inputs)[:2], *sizes_of(y)[1:]])

        def with_mask(y: Tensor) -> Tensor:
            steps, inner = in_steps(y), mask_of(y)
            vars(steps)["_keras_mask"] = None if inner is None else in_steps(inner)
            return steps

        return mapped(with_mask, self.layer(examples, training=training))

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        """Unless the layer gave a mask, a step counts if any part of it did."""
        if not isinstance(mask, Tensor) or not self.supports_masking:
            return None
        return K.any(mask, list(range(2, len(mask.shape))))


def _twin(layer: RNN, **changes: object) -> RNN:
    with CustomObjectScope(layer._own_objects()):
        return type(layer).from_config(layer.get_config() | changes)


class Bidirectional(TakesStates, Wrapper):
    """Runs an RNN forwards and a copy of it backwards, and merges their outputs."""

    supports_masking = True

    def __init__(
        self, layer: RNN, merge_mode: str | None = "concat",
        weights: Sequence[ArrayLike] | None = None, backward_layer: RNN | None = None,
        *, num_constants: int | None = None, **kwargs: Unpack[NamedOptions],
    ) -> None:  # fmt: skip
        if merge_mode not in _MERGES:
            raise ValueError(f"merge_mode must be one of {list(_MERGES)}, not {merge_mode!r}")
        self._num_constants = num_constants or 0
        super().__init__(layer, weights=weights, **kwargs)
        self.merge_mode, self.stateful = merge_mode, layer.stateful
        self.return_sequences, self.return_state = layer.return_sequences, layer.return_state
        self._backward_config = backward_layer and serialize(backward_layer)
        self.forward_layer = _twin(layer)
        self.backward_layer = backward_layer or _twin(layer, go_backwards=not layer.go_backwards)
        if self.backward_layer.go_backwards == layer.go_backwards:
            raise ValueError("The two layers must differ in go_backwards")
        for prefix, x in zip(("forward", "backward"), self._tracked_layers(), strict=True):
            if (x.return_sequences, x.return_state) != (layer.return_sequences, layer.return_state):
                raise ValueError("The two layers must agree on return_sequences and return_state")
            x.name = f"{prefix}_{x.name}"
            x.zero_output_for_mask = x.return_sequences and not settings.standalone

    def _tracked_layers(self) -> Sequence[RNN]:
        directions: list[RNN | None] = [vars(self).get(f"{x}ward_layer") for x in ("for", "back")]
        return [x for x in directions if x is not None]

    def build(self, input_shape: Shapes = None) -> None:
        for layer in self._tracked_layers():
            with name_scope(layer.name):
                layer.dtype, layer._num_constants = layer.dtype or self.dtype, self._num_constants
                layer._build_with(map_shapes(TensorShape, input_shape))
        self.built = True

    def call(
        self, inputs: Tensors, training: Training = None, mask: Masks = None,
        initial_state: States = None, constants: States = None,
    ) -> Tensors:  # fmt: skip
        inputs, states, constants = self._parts(inputs, initial_state, constants)
        half = len(states) // 2
        starts = (states[:half], states[half:]) if states else (None, None)
        forward, backward = (
            nest.flatten(
                layer(
                    inputs, start, constants or None, training=training, mask=nest.flatten(mask)[0]
                )
            )
            for layer, start in zip(self._tracked_layers(), starts, strict=True)
        )
        if self.return_sequences:
            backward[0] = K.reverse(backward[0], 0 if self.forward_layer.time_major else 1)
        outputs = _MERGES[self.merge_mode](forward[0], backward[0]) + forward[1:] + backward[1:]
        return outputs[0] if len(outputs) == 1 else outputs

    def reset_states(self) -> None:
        for layer in self._tracked_layers():
            layer.reset_states()

    def compute_mask(self, inputs: Tensors, mask: Masks = None) -> Masks:
        mask = nest.flatten(mask)[0] if self.return_sequences and self.supports_masking else None
        return mask if self.merge_mode else [mask, mask]

    def get_config(self) -> Config:
        config = self._with_constants(super().get_config())
        del config["backward_layer"]
        return config | ({"backward_layer": self._backward_config} if self._backward_config else {})
