"""The arguments of Keras' own layers: taking them in, and giving them back as a config."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from types import ModuleType

from graphflow._src.keras import activations, constraints, initializers, regularizers
from graphflow._src.keras import backend as K

# The module that knows an argument's values, by the last word of its name.
_KINDS: dict[str, ModuleType] = {
    "activation": activations,
    "initializer": initializers,
    "regularizer": regularizers,
    "constraint": constraints,
}
# Keras 1's keywords, which Keras 2.2 still takes, each with those that it may stand for.
_FORMER = {
    "init": "kernel_initializer embeddings_initializer alpha_initializer",
    "inner_init": "recurrent_initializer",
    "W_regularizer": "kernel_regularizer embeddings_regularizer",
    "U_regularizer": "recurrent_regularizer",
    "b_regularizer": "bias_regularizer",
    "W_constraint": "kernel_constraint embeddings_constraint",
    "b_constraint": "bias_constraint",
    "bias": "use_bias",
    "output_dim": "units",
    "nb_filter": "filters",
    "filter_length": "kernel_size",
    "pool_length": "pool_size",
    "border_mode": "padding",
    "subsample": "strides",
    "subsample_length": "strides",
    "stride": "strides",
    "dim_ordering": "data_format",
    "inner_activation": "recurrent_activation",
    "dropout_W": "dropout",
    "dropout_U": "recurrent_dropout",
    "p": "rate",
    "sigma": "stddev",
    "length": "size",
    "beta_init": "beta_initializer",
    "gamma_init": "gamma_initializer",
    "nb_epoch": "epochs",
    "input": "inputs",
    "output": "outputs",
}
_FORMATS = {"th": "channels_first", "tf": "channels_last", "default": None}


def data_format_of(value: str | None, rank: int = 2) -> str:
    """The default data format is that of images, and does not hold for sequences."""
    given = value and _FORMATS.get(value, value)
    return K.normalize_data_format(given or ("channels_last" if rank == 1 else None))


def resolved(name: str, value: object) -> object:
    """An argument as a layer keeps it: an activation's name becomes the function, and so on."""
    if name == "data_format":
        return data_format_of(None if value is None else str(value))
    kind = _KINDS.get(name.rpartition("_")[2])
    return value if kind is None else kind.get(value)


def described(name: str, value: object) -> object:
    """What `resolved` gave, as a config holds it."""
    kind = _KINDS.get(name.rpartition("_")[2])
    return value if kind is None else kind.serialize(value)


def parameters_of(function: Callable[..., object]) -> list[str]:
    """The names of a method's parameters, without `self` and the starred ones."""
    parameters = inspect.signature(function).parameters.values()
    named = (x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD))
    return [x.name for x in named if x.name != "self"]


def modernized(
    function: Callable[..., object], keywords: Mapping[str, object]
) -> dict[str, object]:
    """The keywords for a call of `function`, with today's names in place of Keras 1's."""
    if _FORMER.keys().isdisjoint(keywords):
        return dict(keywords)
    taken = parameters_of(function)

    def today(name: str) -> str:
        choices = [name, *_FORMER.get(name, "").split()]
        return next((x for x in choices if x in taken), name)

    return {today(name): value for name, value in keywords.items()}
