"""keras.models: Model and Sequential, and making them from files and configs."""

from __future__ import annotations

import io
import json
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.scopes import graph_of
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.engine import topology
from graphflow._src.keras.engine.inputs import Input, InputLayer
from graphflow._src.keras.engine.layer import Layer, deserialize, map_shapes, serialize
from graphflow._src.keras.engine.nodes import history_of
from graphflow._src.keras.layers.functions import allowing_code
from graphflow._src.keras.objects import Config, CustomObjects
from graphflow._src.keras.optimizers import rules
from graphflow._src.keras.optimizers.base import TFOptimizer
from graphflow._src.keras.saving import hdf5, layouts
from graphflow._src.keras.settings import settings
from graphflow._src.keras.training import feeding
from graphflow._src.keras.training.fitting import Fitting
from graphflow._src.keras.training.sources import Inputs
from graphflow._src.keras.typing import Masks, Shapes, StaticShape, Tensors, Training
from graphflow._src.layers.engine import BaseLayer
from graphflow._src.train.object_checkpoints import LoadStatus, list_as_latest, write_objects
from graphflow_format.ir.dtypes import Array

_COMPILE_KEYS = "loss", "metrics", "weighted_metrics", "sample_weight_mode", "loss_weights"


def _may_write(path: hdf5.Target, overwrite: bool) -> bool:
    if overwrite or not isinstance(path, (str, os.PathLike)) or not os.path.exists(path):
        return True
    return input(f"{path} already exists. Overwrite it? [y/n] ").strip().lower() == "y"


class Model(Fitting):
    """Layers that are trained together: `Model(inputs, outputs)`, or a subclass that has `call`."""

    def _has_config(self) -> bool:
        return self._is_graph_network

    def _traced(
        self, inputs: Tensors, args: tuple[object, ...], keywords: dict[str, object]
    ) -> object:
        outputs = super()._traced(inputs, args, keywords)
        if status := vars(self).pop("_waiting_restore", None):
            self._restore(status)
        return outputs

    def _restore(self, status: LoadStatus) -> None:
        status.assert_nontrivial_match().run_restore_ops(K.get_session(self.weights))

    def save(
        self, filepath: hdf5.Target, overwrite: bool = True, include_optimizer: bool = True,
        save_format: str | None = None, signatures: None = None,
    ) -> None:  # fmt: skip
        """Write the architecture, the weights and the state of training to one HDF5 file."""
        save_model(self, filepath, overwrite, include_optimizer, save_format, signatures)

    def save_weights(
        self, filepath: hdf5.Target, overwrite: bool = True, save_format: str | None = None
    ) -> None:
        """Write the weights: as HDF5 if the name ends in .h5, and otherwise as a checkpoint."""
        if save_format not in (None, "h5", "hdf5", "keras", "tf", "tensorflow"):
            raise ValueError(f"save_format must be h5 or tf, not {save_format!r}")
        if not self.built:
            raise ValueError(f"Model {self.name} has no weights until it is built")
        path = os.fspath(filepath) if isinstance(filepath, os.PathLike) else filepath
        named_h5 = (
            settings.standalone
            or not isinstance(path, str)
            or path.endswith((".h5", ".hdf5", ".keras"))
        )
        if save_format in ("tf", "tensorflow") or not (save_format or named_h5):
            if not isinstance(path, str):
                raise TypeError(f"A checkpoint needs a path, not {path!r}")
            if _may_write(f"{path}.index", overwrite):
                list_as_latest(write_objects(self, path, K.get_session(self.weights)))
        elif _may_write(path, overwrite):
            with hdf5.opened(path, "w") as group:
                hdf5.write_weights(group, self._saved_layers())

    def _saved_layers(self) -> list[Layer]:
        """HDF5 has weights only under layers, so any of the model's own go under its name."""
        self._track_variables()
        if not self._trainable_weights and not self._non_trainable_weights:
            return self.layers
        own = Layer(name="top_level_model_weights")
        own.trainable_weights = self._trainable_weights + self._non_trainable_weights
        return [*self.layers, own]

    def load_weights(
        self, filepath: hdf5.Target, by_name: bool = False, skip_mismatch: bool = False
    ) -> LoadStatus | None:
        """Set the weights from an HDF5 file or a checkpoint.

        With `by_name` only the layers that an HDF5 file names are set, and with `skip_mismatch`
        only those whose shapes fit.
        """
        if skip_mismatch and not by_name:
            raise ValueError("skip_mismatch needs by_name=True")
        if isinstance(filepath, (str, os.PathLike)) and not hdf5.is_hdf5(filepath):
            if not os.path.exists(f"{os.fspath(filepath)}.index"):
                problem = "is not an HDF5 file" if os.path.exists(filepath) else "does not exist"
                raise OSError(f"{filepath} {problem}, and is not the prefix of a checkpoint")
            if by_name:
                raise NotImplementedError("by_name is only for HDF5 files")
            status = LoadStatus(self, filepath)
            if self.built:
                self._restore(status)
            else:
                self._waiting_restore = status
            return status
        if not self.built:
            raise ValueError(f"Model {self.name} has no weights to load into until it is built")
        with hdf5.opened(filepath, "r") as file:
            group = hdf5.member(file, "model_weights") if "model_weights" in file else file
            if by_name:
                hdf5.load_weights_from_hdf5_group_by_name(
                    group, self._saved_layers(), skip_mismatch
                )
            else:
                hdf5.load_weights_from_hdf5_group(group, self._saved_layers())
        return None

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes]]:
        save_model(self, file := io.BytesIO())
        return _unpickled, (file.getvalue(),)

    def __deepcopy__(self, memo: dict[int, object]) -> Any:
        """A model with weights of its own, unless it has none yet or is defined by its code."""
        if not self.built or not self._has_config():
            return super().__deepcopy__(memo)
        with objects.CustomObjectScope(self._own_objects()):
            return _unpickled(*self.__reduce__()[1])

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def _unpickled(image: bytes) -> Model:
    return load_model(io.BytesIO(image), allow_code=True)  # a pickle runs what it likes anyway


class Sequential(Model):
    """A model whose layers each take the output of the one before."""

    def __init__(
        self, layers: Iterable[Layer | Tensor] | None = None, name: str | None = None
    ) -> None:
        super().__init__(name=name)
        self._chain: list[Layer] = []
        self._build_input_shape: tuple[int | None, ...] | None = None
        for layer in layers or ():
            self.add(layer)

    @property
    def layers(self) -> list[Layer]:
        return [x for x in self._chain if not isinstance(x, InputLayer)]

    def _tracked_layers(self) -> Sequence[BaseLayer]:
        return list(dict.fromkeys([*vars(self).get("_chain", ()), *super()._tracked_layers()]))

    def _has_config(self) -> bool:
        return True

    def add(self, layer: Layer | Tensor) -> None:
        """Put a layer at the end. If the first has an input shape, each is built at once."""
        history = history_of(layer)
        layer = history.layer if history and isinstance(history.layer, InputLayer) else layer
        if not isinstance(layer, Layer):
            raise TypeError(f"The added layer must be a Keras layer, not {layer!r}")
        if self._chain:
            self._grow(layer)
        elif isinstance(layer, InputLayer):
            self._chain.append(layer)
            self._connect(layer.output, layer.output)
        else:
            first = layer
            while isinstance(first, Model) and first._every_layer()[1:]:
                first = first._every_layer()[1]
            if first._batch_input_shape is not None:
                self._start(first._batch_input_shape, first.dtype, layer)
            self._grow(layer)

    def _start(self, shape: StaticShape, dtype: DTypeLike | None, first: Layer) -> None:
        x = Input(batch_shape=shape, dtype=dtype, name=f"{first.name}_input")
        self._connect(x, x)

    def _grow(self, layer: Layer) -> None:
        if self._is_graph_network:
            if nest.is_nested(y := layer(self.outputs[0])):
                raise ValueError(
                    f"Layer {layer.name} has several outputs. Use Model(inputs, outputs)"
                )
            self._connect(self.inputs, y)
        else:
            self.built, self.inputs, self.outputs = False, [], []
            self._layers = [*self._chain, layer]
        self._chain.append(layer)
        self.predict_function = None

    def pop(self) -> None:
        """Remove the last layer."""
        if not self.layers:
            raise TypeError("There are no layers in the model.")
        last = self._chain.pop()
        if self._is_graph_network:
            call = next(x for x in reversed(self._nodes) if x.outbound_layer is last)
            self._connect(self.inputs, call.input_tensors)
        else:
            self._layers, self.inputs, self.outputs = list(self._chain), [], []
        self.predict_function = None

    def build(self, input_shape: Shapes = None) -> None:
        """Build the layers for inputs of this shape, which includes the batch axis."""
        if self.built or self._current_inputs() is not None:
            return
        if input_shape is None:
            raise ValueError("build needs an input_shape, since the first layer was given none")
        shape = tuple(nest.flatten(map_shapes(TensorShape, input_shape))[0].as_list())
        self._build_input_shape, chain, self._chain = shape, self._chain, []
        self._start(self._build_input_shape, None, chain[0])
        for layer in chain:
            self._grow(layer)

    def _set_inputs(self, inputs: object) -> None:
        if settings.standalone and not self.built and not isinstance(inputs, dict):
            x = feeding.as_array(
                inputs[0] if isinstance(inputs, list) and len(inputs) == 1 else inputs
            )
            self.build((None, *(x.shape[1:] or [1])))
            if self._options:
                self._finish_compiling(self._options)
        else:
            super()._set_inputs(inputs)
            if not isinstance(inputs, dict):
                self._build_input_shape = K.int_shape(self.inputs[0])

    def call(self, inputs: Tensors, training: Training = None, mask: Masks = None) -> Tensors:
        if self._is_graph_network:
            return super().call(inputs, training, mask)
        if mask is not None and not nest.is_nested(inputs):
            vars(inputs)["_keras_mask"] = mask
        for layer in self._chain:
            inputs = layer(inputs, training=training)
        return inputs

    def predict_proba(self, x: Inputs, batch_size: int = 32, verbose: int = 0) -> Array:
        """The same as `predict`, for a model whose outputs are probabilities."""
        return np.asarray(self.predict(x, batch_size, verbose))

    def predict_classes(self, x: Inputs, batch_size: int = 32, verbose: int = 0) -> Array:
        """The likeliest class of each example. A single output is the chance of class 1."""
        chances = self.predict_proba(x, batch_size, verbose)
        return np.asarray(
            chances.argmax(-1) if chances.shape[-1] > 1 else (chances > 0.5).astype("int32")
        )

    def get_config(self) -> Config:
        described = [serialize(layer) for layer in self.layers]
        config = {"name": self.name, "layers": described}
        if self._build_input_shape is not None:
            return config | {"build_input_shape": self._build_input_shape}
        if self._is_graph_network and described:
            own, x = described[0]["config"], self.inputs[0]
            if isinstance(self.layers[0], Model) or x.dtype != (own.get("dtype") or K.floatx()):
                described.insert(0, serialize(self._layers[0]))
            else:
                own.setdefault("batch_input_shape", K.int_shape(x))
        return config

    @classmethod
    def from_config(
        cls, config: Config | list[Config], custom_objects: CustomObjects = None
    ) -> Self:
        config = {"layers": config} if isinstance(config, list) else config  # before Keras 2.2.3
        model = cls(name=config.get("name"))
        for described in config["layers"]:
            model.add(deserialize(described, custom_objects))
        if config.get("build_input_shape"):
            model.build(config["build_input_shape"])
        return model


def save_model(
    model: Model, filepath: hdf5.Target, overwrite: bool = True, include_optimizer: bool = True,
    save_format: str | None = None, signatures: None = None,
) -> None:  # fmt: skip
    """Write a model's architecture, weights and state of training to one HDF5 file."""
    if save_format not in (None, "h5") or signatures is not None:
        raise ValueError(
            "A model is saved as HDF5. For a SavedModel, use tf.saved_model.simple_save with"
            " keras.backend.get_session()."
        )
    if not _may_write(filepath, overwrite):
        return
    config = layouts.portable(json.loads(json.dumps(serialize(model), default=objects.plain)))
    with hdf5.opened(filepath, "w") as file:
        hdf5.write_version(file)
        hdf5.write_json(file, "model_config", config)
        hdf5.write_weights(file.create_group("model_weights"), model._saved_layers())
        if not include_optimizer or model._options is None:
            return
        if isinstance(optimizer := model.optimizer, TFOptimizer):
            warnings.warn(
                "An optimizer of tf.train is not saved. Compile again after loading", stacklevel=3
            )
            return
        options = {key: getattr(model._options, key) for key in _COMPILE_KEYS}
        hdf5.write_json(
            file, "training_config", options | {"optimizer_config": rules.serialize(optimizer)}
        )
        if model.train_function and optimizer.weights:
            state = layouts.optimizer_for_file(optimizer)
            hdf5.write_values(file.create_group("optimizer_weights"), [*state], [*state.values()])


def load_model(
    filepath: hdf5.Target, custom_objects: CustomObjects = None, compile: bool = True, *,
    allow_code: bool = False,
) -> Model:  # fmt: skip
    """The model in an HDF5 file, compiled as it was. A Lambda's code needs `allow_code`."""
    with hdf5.opened(filepath, "r") as file, objects.CustomObjectScope(custom_objects or {}):
        if (config := hdf5.read_json(file, "model_config")) is None:
            raise ValueError(
                f"{filepath} holds no model. If it has weights alone, use load_weights"
            )
        model = model_from_config(config, allow_code=allow_code)
        hdf5.load_weights_from_hdf5_group(hdf5.member(file, "model_weights"), model.layers)
        if not compile or (options := hdf5.read_json(file, "training_config")) is None:
            return model
        optimizer = rules.deserialize(options["optimizer_config"])
        model.compile(optimizer, **{key: options.get(key) for key in _COMPILE_KEYS})
        if "optimizer_weights" in file and model.inputs:
            model._make_train_function()
            values = hdf5.read_values(hdf5.member(file, "optimizer_weights"))
            try:
                optimizer.set_weights(layouts.optimizer_state(optimizer.weights, values))
            except ValueError as error:
                warnings.warn(f"The optimizer starts afresh: {error}", stacklevel=2)
    return model


def model_from_config(
    config: Config, custom_objects: CustomObjects = None, *, allow_code: bool = False
) -> Model:
    """A model with new weights, from its class's name and its config."""
    if not isinstance(config, dict) or "class_name" not in config:
        raise TypeError(
            "Expected a class_name and a config. For a config alone, use Model.from_config"
        )
    with allowing_code(allow_code):
        model = deserialize(layouts.understood(config), custom_objects)
    if not isinstance(model, Model):
        raise ValueError(f"The config is that of the layer {model.name}. Use layers.deserialize")
    return model


def model_from_json(
    json_string: str | bytes, custom_objects: CustomObjects = None, *, allow_code: bool = False
) -> Model:
    """A model with new weights, from what `to_json` gave."""
    return model_from_config(json.loads(json_string), custom_objects, allow_code=allow_code)


def model_from_yaml(
    yaml_string: str, custom_objects: CustomObjects = None, *, allow_code: bool = False
) -> Model:
    """A model with new weights, from what `to_yaml` gave. It needs PyYAML."""
    import yaml

    # Keras tags its tuples, which PyYAML's safe reader refuses.
    config = yaml.safe_load(yaml_string.replace("!!python/tuple", ""))
    return model_from_config(config, custom_objects, allow_code=allow_code)


def clone_model(
    model: Model,
    input_tensors: Tensors | None = None,
    clone_function: Callable[[Layer], Layer] | None = None,
) -> Model:
    """A model of the same form with new layers, which `clone_function` makes from the old."""

    def anew(layer: Layer) -> Layer:
        with objects.CustomObjectScope(layer._own_objects()):
            return type(layer).from_config(layer.get_config())

    def source(old: Tensor, new: Tensor | None) -> Tensor:
        name = model.input_names[model.inputs.index(old)]
        if new is None:
            return Input(batch_shape=K.int_shape(old), dtype=old.dtype, name=name)
        return new if history_of(new) else Input(tensor=new, name=name)

    if not model._has_config():
        raise ValueError(f"{type(model).__name__} is defined by its code, so it cannot be cloned")
    given = [None] * len(model.inputs) if input_tensors is None else nest.flatten(input_tensors)
    with graph_of(given).as_default():
        old = model.inputs if model._is_graph_network else []
        values = dict(zip(old, map(source, old, given), strict=True))
        kept = (x for x in model.layers if not isinstance(x, InputLayer))
        clones = {layer: (clone_function or anew)(layer) for layer in kept}
        if isinstance(model, Sequential):
            return Sequential([*values.values(), *clones.values()], model.name)
        topology.replay(model._nodes, values, clones.__getitem__)
        ends = nest.map_structure(values.__getitem__, (model._nested_inputs, model._nested_outputs))
        clone = Model(ends[0], ends[1], model.name)
        clone._include([values[y] for x in model._nodes for y in nest.flatten(x.output_tensors)])
        return clone
