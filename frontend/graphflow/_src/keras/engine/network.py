"""Network: a layer that is made of layers, with no notion of training."""

from __future__ import annotations

import collections
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, Unpack

from graphflow._src.core import nest
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Nested
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.engine import topology
from graphflow._src.keras.engine.inputs import InputLayer
from graphflow._src.keras.engine.layer import Layer, deserialize, map_shapes, serialize
from graphflow._src.keras.engine.nodes import Node, dependent, history_of, mask_of, unlisted
from graphflow._src.keras.engine.op_layers import AddLoss, AddMetric, give_history
from graphflow._src.keras.engine.summary import print_summary
from graphflow._src.keras.objects import Config
from graphflow._src.keras.settings import VERSION, settings
from graphflow._src.keras.typing import BuildOptions, Masks, Shapes, Tensors, Training, mapped
from graphflow._src.layers.engine import BaseLayer, Loss
from graphflow._src.ops import arrays
from graphflow._src.variables.variable import Variable


def _names(tensors: Sequence[Tensor]) -> list[str]:
    """The name of each one's layer, with a number from the second time on."""
    own = [x.layer.name for x in map(history_of, tensors) if x]
    names: list[str] = []
    for name in own:
        numbered = (f"{name}_{n}" for n in itertools.count(1))
        is_first = name not in names
        names.append(name if is_first else next(x for x in numbered if x not in own + names))
    return names


class Network(Layer):
    """The layers between `inputs` and `outputs`, or those that a subclass calls in `call`."""

    _is_graph_network = False

    def __init__(
        self,
        inputs: Tensors | None = None,
        outputs: Tensors | None = None,
        name: str | None = None,
        trainable: bool = True,
        **kwargs: Unpack[BuildOptions],
    ) -> None:
        super().__init__(trainable, name, **kwargs)
        self._layers: list[Layer] = []
        self._nodes: list[Node] = []
        self.inputs: list[Tensor] = []
        self.outputs: list[Tensor] = []
        if inputs is not None and outputs is not None:
            self._connect(inputs, outputs)
        elif inputs is not None or outputs is not None:
            raise ValueError(f"Model {self.name} needs both inputs and outputs, or neither")

    def _connect(self, inputs: Tensors, outputs: Tensors) -> None:
        inputs, outputs = unlisted(inputs), unlisted(outputs)
        for x in nest.flatten(inputs):
            if (history := history_of(x)) is None or not isinstance(history.layer, InputLayer):
                raise ValueError(f"The inputs of a model must come from Input, but one is {x!r}")
        self._nested_inputs, self._nested_outputs = inputs, outputs
        self.inputs, self.outputs = nest.flatten(inputs), nest.flatten(outputs)
        if len(set(self.inputs)) < len(self.inputs):
            raise ValueError(f"The inputs of model {self.name} repeat a tensor: {self.inputs}")
        self._layers, self._nodes = [], []
        self._include(self.outputs)
        self._include(self.inputs)
        self.input_names, self.output_names = _names(self.inputs), _names(self.outputs)
        self._is_graph_network = self.built = True
        self._inbound_nodes[:1] = [Node(self, inputs, outputs, {})]

    def _include(self, tensors: Sequence[Tensor]) -> None:
        """Add the layers behind some tensors."""
        nodes, layers = topology.ordered(tensors)
        for y in tensors:
            if history_of(y) is None:
                raise ValueError(f"The outputs of a model must come from its inputs, not {y!r}")
        for layer in layers:
            if isinstance(layer, InputLayer) and layer.output not in self.inputs:
                raise ValueError(
                    f"Graph disconnected: model {self.name} needs the input {layer.name}, which is"
                    " not among its inputs"
                )
        self._nodes = list(dict.fromkeys(self._nodes + nodes))
        self._layers = list(dict.fromkeys(self._layers + layers))
        counts = collections.Counter(layer.name for layer in self._layers)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(
                f"The layers of a model need names of their own, but {repeated} repeat"
            )

    def call(self, inputs: Any, training: Training = None, mask: Masks = None) -> Tensors:
        """Call the layers on other inputs. A subclass overrides this."""
        if not self._is_graph_network:
            raise NotImplementedError(f"{type(self).__name__} must define call")
        if isinstance(inputs, dict) and not isinstance(self._nested_inputs, dict):
            inputs = [inputs[name] for name in self.input_names]
        given = nest.flatten(inputs)
        if len(given) != len(self.inputs):
            raise ValueError(f"Model {self.name} takes {len(self.inputs)} inputs, not {len(given)}")
        for x, own in zip(given, nest.flatten(mask), strict=False):
            if own is not None:
                vars(x)["_keras_mask"] = own
        values = dict(zip(self.inputs, given, strict=True))
        with self._frame(inputs, self._training(training)):
            topology.replay(self._nodes, values)
        return mapped(values.__getitem__, self._nested_outputs)

    def _own(self, y: object, start: int) -> object:
        if (copy := super()._own(y, start)) is not y:
            vars(copy)["_keras_mask"] = mask_of(y)
        return copy

    def _set_masks(self, inputs: Tensors, outputs: Tensors, given: Masks) -> None:
        """The outputs keep the masks that the layers gave them, unless a subclass has others."""
        if type(self).compute_mask is not Layer.compute_mask:
            super()._set_masks(inputs, outputs, given)

    def _build_with(self, shapes: Nested[TensorShape]) -> None:
        if type(self).build is not Network.build:
            super()._build_with(shapes)
        self.built = True

    def build(self, input_shape: Shapes) -> None:
        """Make the weights of the layers, by calling them on placeholders of these shapes."""
        if not self.built and self._current_inputs() is None:

            def stand_in(shape: TensorShape) -> Tensor:
                return arrays.placeholder(K.floatx(), shape)

            inputs = map_shapes(stand_in, input_shape)
            mode: Config = {"training": False} if objects.has_arg(self.call, "training") else {}
            with self._frame(inputs, False):
                self.call(inputs, **mode)
        self.built = True

    # What it holds

    def _tracked_layers(self) -> Sequence[BaseLayer]:
        return list(dict.fromkeys([*vars(self).get("_layers", ()), *super()._tracked_layers()]))

    def _checkpoint_children(self) -> dict[str, object]:
        weighted = enumerate(layer for layer in self._layers if layer.weights)
        return {
            f"layer_with_weights-{at}": x for at, x in weighted
        } | super()._checkpoint_children()

    @property
    def layers(self) -> list[Layer]:
        """Its own layers, without those inside them."""
        # Keras 2.2 gives the list itself, and programs pop from it.
        return (
            self._layers
            if self._is_graph_network
            else [x for x in self._tracked_layers() if isinstance(x, Layer)]
        )

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """The layer at `index`, or else that of this name."""
        layers = self.layers
        if index is not None:
            if index >= len(layers):
                raise ValueError(f"Model {self.name} has {len(layers)} layers, and none at {index}")
            return layers[index]
        if (found := next((x for x in layers if x.name == name), None)) is None:
            raise ValueError(f"No such layer: {name}")
        return found

    @property
    def weights(self) -> list[Variable]:
        """The weights of each layer in turn, then its own. Keras 2.2 has the trainable first."""
        return super().weights if settings.standalone else self._weights_in_order()

    def _weights_in_order(self) -> list[Variable]:
        self._track_variables()
        held = [v for layer in self._tracked_layers() for v in layer.weights]
        return list(dict.fromkeys(held + self._trainable_weights + self._non_trainable_weights))

    @property
    def stateful(self) -> bool:  # type: ignore[override]
        return any(getattr(layer, "stateful", False) for layer in self._tracked_layers())

    @property
    def state_updates(self) -> list[Operation | Tensor]:
        """The updates that also run in inference, as those of a stateful RNN do."""
        stateful = (x for x in self._tracked_layers() if getattr(x, "stateful", False))
        return [op for x in stateful for op in getattr(x, "state_updates", x.updates)]

    def reset_states(self) -> None:
        """Zero the states of the stateful layers."""
        for layer in self.layers:
            if getattr(layer, "stateful", False) and hasattr(layer, "reset_states"):
                layer.reset_states()

    def _is_of_the_layers(self, x: object) -> bool:
        """Whether `x` is to be part of the network, so that each call of it computes that too."""
        if settings.standalone or not self._is_graph_network or self._current_inputs() is not None:
            return False
        give_history(x)
        return history_of(x) is not None

    def add_loss(self, losses: Nested[Loss], inputs: object = None) -> None:
        """Add to the loss that the model is compiled with."""
        for loss in nest.flatten(losses):
            if self._is_of_the_layers(loss):
                self._include([AddLoss()(loss)])
            else:
                own = isinstance(loss, Tensor) and dependent([loss], self.inputs)
                super().add_loss(loss, self.inputs if own else inputs)

    def add_metric(
        self, value: Tensor, aggregation: str | None = None, name: str | None = None
    ) -> None:
        if aggregation and self._is_of_the_layers(value):
            self._include([AddMetric(aggregation, name)(value)])
        else:
            super().add_metric(value, aggregation, name)

    # Descriptions

    def summary(
        self,
        line_length: int | None = None,
        positions: Sequence[float] | None = None,
        print_fn: Callable[[str], object] | None = None,
    ) -> None:
        """Print a table of the layers, their output shapes and their numbers of parameters."""
        if not self.built:
            raise ValueError(
                f"Model {self.name} is not built yet. Call build or fit, or give input_shape"
            )
        print_summary(self, self.layers, self._nodes, line_length, positions, print_fn or print)

    def get_config(self) -> Config:
        if not self._is_graph_network:
            raise NotImplementedError(
                f"{type(self).__name__} is defined by code, and has no config. Use save_weights"
            )
        ends = self._nested_inputs, self._nested_outputs
        return {"name": self.name} | topology.to_config(self._nodes, self._layers, *ends)

    @classmethod
    def from_config(cls, config: Config, custom_objects: objects.CustomObjects = None) -> Self:
        entries = {entry["name"]: entry for entry in config["layers"]}
        layers = {name: deserialize(entry, custom_objects) for name, entry in entries.items()}
        calls = {k: [*map(topology.parsed_call, x["inbound_nodes"])] for k, x in entries.items()}
        ends = topology.with_references([config["input_layers"], config["output_layers"]])
        return cls._connected(layers, calls, ends, config.get("name"))

    @classmethod
    def _connected(
        cls, layers: Mapping[str, Layer], calls: Mapping[str, Sequence[topology.Call]],
        ends: object, name: str | None,
    ) -> Self:  # fmt: skip
        """`ends` are the inputs and the outputs. The layers keep the order of their weights."""
        (inputs, outputs), others = topology.connect(layers, calls, ends)
        network = cls(inputs=unlisted(inputs), outputs=unlisted(outputs), name=name)
        network._include(others)
        positions = {layer: at for at, layer in enumerate(layers.values())}
        network._layers.sort(key=lambda x: positions.get(x, len(positions)))
        return network

    def _described(self) -> Config:
        return serialize(self) | {"keras_version": VERSION, "backend": K.backend()}

    def to_json(self, **kwargs: Any) -> str:
        """The architecture, as text for `model_from_json`. The keywords are for `json.dumps`."""
        return json.dumps(self._described(), default=objects.plain, **kwargs)

    def to_yaml(self, **kwargs: Any) -> str:
        """The architecture, as text for `model_from_yaml`. It needs PyYAML."""
        import yaml

        return str(yaml.safe_dump(json.loads(self.to_json()), **kwargs))
