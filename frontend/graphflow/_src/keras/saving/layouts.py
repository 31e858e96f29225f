"""Where a file's form of a model differs from that in memory, or between versions of Keras."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer, is_built_in_name
from graphflow._src.keras.layers.cells import GatedCell, GRUCell, LSTMCell
from graphflow._src.keras.layers.recurrent import RNN, CuDNNGRU, CuDNNLSTM
from graphflow._src.keras.objects import Config, Json
from graphflow._src.keras.optimizers import rules
from graphflow._src.keras.optimizers.base import Optimizer
from graphflow._src.keras.settings import settings
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array


def _gated(layer: Layer) -> list[tuple[RNN, GatedCell, list[int]]]:
    """The LSTMs and GRUs with a bias inside a layer, each with the positions of its weights."""
    weights = layer.trainable_weights + layer.non_trainable_weights
    rnns = (x for x in layer._every_layer() if isinstance(x, RNN) and len(x.weights) == 3)
    return [
        (x, x.cell, [weights.index(v) for v in x.weights])
        for x in rnns
        if isinstance(x.cell, GatedCell) and type(x.cell) in (GRUCell, LSTMCell)
    ]


def _per_gate(kernel: Array, gates: int, to_cudnn: bool) -> Array:
    """cuDNN keeps the elements of each gate's matrix in the order of its transpose."""
    parts = np.hsplit(kernel, gates)
    return np.hstack(
        [x.T.reshape(x.shape) if to_cudnn else x.reshape(x.shape[::-1]).T for x in parts]
    )


def for_file(layer: Layer, values: list[Array]) -> list[Array]:
    for rnn, cell, (*kernels, bias) in _gated(layer):
        if isinstance(rnn, (CuDNNGRU, CuDNNLSTM)):
            for at in kernels:
                values[at] = _per_gate(values[at], cell.gates, to_cudnn=True)
            is_pair = values[bias].ndim == 2
            values[bias] = values[bias].ravel() if is_pair else np.tile(values[bias] / 2, 2)
    return values


def from_file(layer: Layer, values: list[Array]) -> list[Array]:
    if len(values) != len(layer.weights):
        return values
    for _, cell, (*kernels, bias) in _gated(layer):
        gates = cell.gates
        # cuDNN has a bias for the input and one for the state.
        if values[bias].shape == (2 * gates * cell.units,) == (2 * values[kernels[0]].shape[-1],):
            for at in kernels:
                values[at] = _per_gate(values[at], gates, to_cudnn=False)
            pair = values[bias].reshape(2, -1)
            values[bias] = pair if gates == 3 else pair.sum(0)
    return values


def optimizer_for_file(optimizer: Optimizer) -> dict[str, Array]:
    """Its state by name, and after `import keras` in the form that Keras 2.2 takes."""
    weights, kind = list(optimizer.weights), type(optimizer)
    uncounted = kind in (rules.Adadelta, rules.Adagrad, rules.RMSprop)
    if settings.standalone and uncounted and not optimizer._initial_decay:
        weights.remove(optimizer.iterations)
    state = dict(zip((v.name for v in weights), K.batch_get_value(weights), strict=True))
    if settings.standalone and kind is rules.Adam and not optimizer.amsgrad:
        state |= {f"unused_{at}": np.zeros(1, "float32") for at in range(len(weights) // 2)}
    return state


def optimizer_state(variables: Sequence[Variable], values: list[Array]) -> list[Array]:
    """Keras 2.2 counts steps in only some optimizers, and keeps slots that nothing uses."""
    if not values or not variables:
        return values
    if values[0].ndim:
        values = [np.array(0), *values]
    return values[: len(variables)]


_GLOROT = {"GlorotUniform": "uniform", "GlorotNormal": "truncated_normal"}
_INITIALIZERS = (
    "Zeros Ones Constant RandomNormal RandomUniform TruncatedNormal VarianceScaling Orthogonal"
    " Identity"
)


def _with_module(entry: Json) -> Json:
    if isinstance(entry, dict) and is_built_in_name(entry.get("class_name", "")):
        return entry | {"module": "keras.layers"}
    return entry


def _from_an_input(entries: list[Config]) -> list[Config]:
    """Keras 3 misreads an input shape that is in the config of any layer but an InputLayer."""
    first = entries[0]["config"] if entries and entries[0]["class_name"] != "InputLayer" else {}
    if not (shape := first.get("batch_input_shape")):
        return entries
    given = {
        "batch_input_shape": shape,
        "dtype": first.get("dtype") or K.floatx(),
        "name": f"{first['name']}_input",
    }
    return [{"class_name": "InputLayer", "config": given}, *entries]


def portable(config: Json) -> Json:
    """A model's config in the terms that every Keras from 2.2 on has."""
    if isinstance(config, (list, tuple)):
        return [portable(x) for x in config]
    if not isinstance(config, dict):
        return config
    kind, own = config.get("class_name"), config.get("config")
    if isinstance(kind, str) and isinstance(own, dict):
        if kind in _GLOROT:
            own = {
                "scale": 1.0,
                "mode": "fan_avg",
                "distribution": _GLOROT[kind],
                "seed": own["seed"],
            }
            kind = "VarianceScaling"
        if kind in _INITIALIZERS.split():
            own = {name: x for name, x in own.items() if name != "dtype"}
            if own.get("distribution") == "truncated_normal":
                own["distribution"] = "normal"
        if kind == "BatchNormalization" and isinstance(own["axis"], list) and len(own["axis"]) == 1:
            own = own | {"axis": own["axis"][0]}
        if kind == "Sequential":
            own = own | {"layers": _from_an_input(own["layers"])}
        # Keras 3 finds a layer that is inside another by its module.
        inner = (key for key in ("layer", "backward_layer", "cell") if key in own)
        own = own | {key: _with_module(own[key]) for key in inner}
        config = config | {"class_name": kind, "config": own}
    return {key: portable(x) for key, x in config.items()}


# Keys that later versions of Keras write, each with the value that changes nothing.
_LATER = {
    "groups": 1,
    "keepdims": False,
    "synchronized": False,
    "score_mode": "dot",
    "sparse": False,
}


def understood(config: Any) -> Any:
    """A config without the arguments of later versions of Keras that are at their defaults."""
    if isinstance(config, list):
        return [understood(x) for x in config]
    if not isinstance(config, dict):
        return config
    if config.get("class_name") == "__tuple__":
        return understood(config["items"])
    if isinstance(own := config.get("config"), dict) and "class_name" in config:
        config = config | {
            "config": {k: x for k, x in own.items() if k not in _LATER or x != _LATER[k]}
        }
    return {key: understood(x) for key, x in config.items()}
