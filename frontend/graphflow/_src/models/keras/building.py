"""Layers from the configs of any version of Keras, for inference."""

from __future__ import annotations

import contextlib
import re
import types
from collections.abc import Callable, Iterator, Mapping, Sequence

from graphflow._src.core import nest
from graphflow._src.keras import objects
from graphflow._src.keras.engine import topology
from graphflow._src.keras.engine.inputs import InputLayer
from graphflow._src.keras.engine.layer import Layer, deserialize, is_built_in_name
from graphflow._src.keras.engine.topology import Call, Reference
from graphflow._src.keras.layers.functions import Lambda, RefusedCode
from graphflow._src.keras.layers.recurrent import RNN
from graphflow._src.keras.layers.wrappers import Bidirectional, Wrapper
from graphflow._src.keras.models import Model
from graphflow._src.keras.objects import Config
from graphflow._src.models.keras import configs, layers, numpy_ops, operations
from graphflow._src.models.keras.stores import Store, places_in, snake_case
from graphflow._src.namespaces.stubs import resolve
from graphflow_format.errors import UnimplementedError

# The parameters after the first that Keras 3's layers are called with by position.
_POSITIONS = {"MultiHeadAttention": ("value", "key"), "Softmax": ("mask",)}
_OP_LAYERS = "TFOpLambda", "SlicingOpLambda"


def _valid(name: str) -> str:
    """Keras 3 allows names that an op may not have."""
    return re.sub(r"[^\w./-]|^_", ".", name, flags=re.ASCII)


@contextlib.contextmanager
def _naming(kind: str, name: str | None) -> Iterator[None]:
    try:
        yield
    except RefusedCode:
        raise
    except (NotImplementedError, TypeError, ValueError, NameError) as error:
        message = f"The layer {name} ({kind}) cannot be opened: {error}"
        raise UnimplementedError.because(message) from None


class Builder:
    """Makes a file's layers, and notes the place of each in the file."""

    def __init__(self, store: Store) -> None:
        self.store, self.version = store, store.version
        self.places: dict[Layer, str] = {}
        self._made: dict[tuple[str, str | None], Layer] = {}
        self._config = configs.decoded(store.config)
        # Keras lets a model take a batch of any size, unless it has a state for each example.
        self._fixed_batch = configs.is_stateful(self._config)

    def model(self) -> Model:
        model = self._layer(self._config, "")
        if not isinstance(model, Model) or not model.inputs:
            raise UnimplementedError.because("The model was saved before it had an input shape")
        return model

    def _layer(self, entry: Config, place: str) -> Layer:
        if (shared := self._made_before(entry)) is not None:
            return shared
        makers: dict[str, Callable[[Config, str], Layer]] = {
            "Model": self._functional,
            "Functional": self._functional,
            "Sequential": self._sequential,
            "Pipeline": self._sequential,
            "InputLayer": lambda config, _: self._input(config),
            "Lambda": lambda config, _: self._lambda(config),
        }
        kind, config = entry["class_name"], entry["config"]
        config = {"layers": config} if isinstance(config, list) else dict(config)  # before 2.2.3
        if name := config.get("name", entry.get("name")):
            config["name"] = _valid(name)
        with _naming(kind, name):
            if self._is_operation(entry):
                return self._operation(kind, config)
            is_own = kind in objects.get_custom_objects() or not configs.is_of_keras(entry)
            if kind in makers and not is_own:
                layer = makers[kind](config, place)
            else:
                layer = self._plain(kind, config, place, is_own)
        self.places[layer] = place
        self._made[kind, name] = layer
        return layer

    def _made_before(self, entry: Config) -> Layer | None:
        """An archive marks a layer that several models share, from its second mention on."""
        kind = entry["class_name"]
        is_shared = {"module", "shared_object_id"} <= entry.keys() and kind != "InputLayer"
        return self._made.get((kind, entry["config"].get("name"))) if is_shared else None

    def _is_operation(self, entry: Config) -> bool:
        if self.version.number < (3,):
            return entry["class_name"] in _OP_LAYERS
        if "module" in entry:
            return str(entry["module"]).startswith("keras.src.ops")
        # In HDF5 the operation Add differs from the layer Add only by its config.
        is_listed = snake_case(entry["class_name"]) in numpy_ops.OPERATIONS
        return is_listed and "trainable" not in entry["config"]

    def _operation(self, kind: str, config: Config) -> Layer:
        name = config.pop("name")
        if kind in _OP_LAYERS:
            return operations.Operation(operations.tensorflow_function(config["function"]), name)
        options = configs.without_neutral(kind, {k: x for k, x in config.items() if x is not None})
        return operations.Operation(operations.keras_function(snake_case(kind), options), name)

    def _input(self, config: Config) -> InputLayer:
        if config.get("sparse") or config.get("ragged"):
            raise NotImplementedError("it is sparse or ragged")
        batch, *shape = config.get("batch_shape") or config["batch_input_shape"]
        batch = batch if self._fixed_batch else None
        return InputLayer(shape, batch, config.get("dtype"), name=config.get("name"))

    def _lambda(self, config: Config) -> Layer:
        scope = {
            "tf": resolve("tf"),
            "keras": resolve("keras"),
            "backend": resolve("keras.backend"),
        }
        if self.version.number >= (3,):
            ops = types.SimpleNamespace(**numpy_ops.OPERATIONS)
            scope |= {"ops": ops, "keras": types.SimpleNamespace(ops=ops)}
        return Lambda.from_config(configs.of_lambda(config), scope | objects.get_custom_objects())

    def _plain(self, kind: str, config: Config, place: str, is_own: bool) -> Layer:
        if kind in objects.get_custom_objects():
            return deserialize({"class_name": kind, "config": configs.with_dtype(config)})
        later = configs.later_class(kind, config, self.version)
        if is_own or not (later or is_built_in_name(kind)):
            raise NotImplementedError(
                "graphflow has no such layer. If it is your own, load the file inside"
                " tf.keras.utils.custom_object_scope. Or export a SavedModel with Keras"
            )
        config = configs.arguments(kind, config, self.version) | self._adapted(kind, config, place)
        for key, x in config.items():
            if key == "cells":
                config[key] = self._layers(x, f"{place}/cells")
            elif isinstance(x, dict) and "class_name" in x:
                config[key] = self._layer(x, f"{place}/{key}")
        layer = later(**config) if later else deserialize({"class_name": kind, "config": config})
        if isinstance(layer, Bidirectional):
            for x in layer._tracked_layers():
                x.zero_output_for_mask = x.return_sequences and not self.version.is_standalone
        if isinstance(layer, (RNN, Wrapper)) and self.version.number >= (3, 16):
            layer.supports_masking = False  # these take a mask, but no longer pass it on
        return layer

    def _adapted(self, kind: str, config: Config, place: str) -> Config:
        """What `adapt` has learned, which an archive keeps beside the config."""
        if kind == "Discretization":
            return {"summary": self.store.values(place).get("0")}
        if "vocabulary" not in config or isinstance(config["vocabulary"], list):
            return {}
        weights = self.store.values(place).get("idf_weights")
        return {"vocabulary": self.store.vocabulary(place), "idf_weights": weights}

    def _layers(self, entries: Sequence[Config], parent: str) -> list[Layer]:
        def is_numbered(entry: Config) -> bool:
            if self.version.number < (3,):
                return self._made_before(entry) is None
            return not self._is_operation(entry)

        kinds = (x["class_name"] if is_numbered(x) else "" for x in entries)
        return list(map(self._layer, entries, places_in(parent, kinds)))

    def _sequential(self, config: Config, place: str) -> Layer:
        entries = config["layers"]
        chain = self._layers(entries, f"{place}/layers")
        if not isinstance(chain[0], InputLayer):
            given = entries[0]["config"] if isinstance(entries[0]["config"], dict) else {}
            shape = given.get("batch_input_shape") or (
                not place and config.get("build_input_shape")
            )
            if shape:
                dtype = given.get("dtype") if "batch_input_shape" in given else None
                first = {"batch_shape": shape, "dtype": dtype if isinstance(dtype, str) else None}
                chain.insert(0, self._input(first | {"name": f"{chain[0].name}_input"}))
        model = layers.Sequential(chain, config.get("name"))
        model._trainable = config.get("trainable", True)
        return model

    def _functional(self, config: Config, place: str) -> Layer:
        entries = config["layers"]
        names = [entry["name"] for entry in entries]
        made = dict(zip(names, self._layers(entries, f"{place}/layers"), strict=True))
        calls = {x["name"]: [self._call(x, node) for node in x["inbound_nodes"]] for x in entries}
        inputs, outputs = (
            topology.with_references(config[f"{x}put_layers"]) for x in ("in", "out")
        )
        if self.version.number >= (3,):  # where only the outputs count a network's own call
            inner = {x["name"] for x in entries if x["class_name"] == "Functional"}
            outputs = nest.map_structure(
                lambda x: Reference(x.name, max(x.call - (x.name in inner), 0), x.output), outputs
            )
        model = layers.Functional._connected(made, calls, [inputs, outputs], config.get("name"))
        model._trainable = config.get("trainable", True)
        return model

    def _call(self, entry: Config, node: object) -> Call:
        kind, is_operation = entry["class_name"], self._is_operation(entry)
        if isinstance(node, Mapping) and node.keys() == {"args", "kwargs"}:
            args, keywords = list(node["args"]), dict(node["kwargs"])
        else:
            inputs, keywords = topology.parsed_call(node)
            args = [inputs]
        unused = ("name",) if is_operation else ("mask",) * kind.endswith("Normalization")
        keywords = {k: x for k, x in keywords.items() if x is not None and k not in unused}
        if is_operation:
            return Call(args, {"options": keywords})
        if not args:
            args = [
                keywords.pop(next(x for x in ("inputs", "query", "sequences") if x in keywords))
            ]
        keywords |= zip(_POSITIONS.get(kind, ("initial_state",)), args[1:], strict=False)
        if "initial_state" in keywords and self.version.number >= (3,):
            keywords.setdefault("mask", None)  # Keras 3 finds the mask only of a lone argument
        return Call(args[0], keywords)
