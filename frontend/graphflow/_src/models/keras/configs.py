"""How the configs of each version of Keras differ from what the layers here take."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphflow._src.keras import objects
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.topology import Reference
from graphflow._src.keras.objects import Config
from graphflow._src.models.keras import (
    activations,
    attention,
    categories,
    images,
    layers,
    normalization,
)
from graphflow._src.models.keras.stores import Version

Maker = Callable[..., Layer]

# What JSON lacks is written as {"class_name": tag, ...}, with its fields in "config" or beside it.
_TAGS: dict[str, Callable[[Config], object]] = {
    "__tuple__": lambda x: x.get("items", x.get("value")),
    "TensorShape": lambda x: x["items"],
    "__ellipsis__": lambda x: ...,
    "__slice__": lambda x: x,
    "__bytes__": lambda x: x["value"],
    "__numpy__": lambda x: x["value"],
    "__tensor__": lambda x: x["value"],
    "__keras_tensor__": lambda x: Reference(*x["keras_history"]),
}


def decoded(x: object) -> Any:
    """JSON with plain values for its tagged ones."""
    if isinstance(x, list):
        return [decoded(item) for item in x]
    if not isinstance(x, dict):
        return x
    fields = {key: decoded(item) for key, item in x.items()}
    if not isinstance(tag := fields.get("class_name"), str) or tag not in _TAGS:
        return fields
    own = fields.get("config", fields)
    return _TAGS[tag](own if isinstance(own, dict) else {"value": own})


def is_stateful(x: object) -> bool:
    if isinstance(x, dict):
        return x.get("stateful") is True or is_stateful(list(x.values()))
    return isinstance(x, list) and any(map(is_stateful, x))


def is_of_keras(entry: Config) -> bool:
    """A program's own class may have the name of one of Keras'. Only archives tell which it is."""
    return str(entry.get("module", "keras")).partition(".")[0] in ("keras", "tf_keras")


# Classes


def _classes(*modules: object) -> dict[str, Maker]:
    found = (x for module in modules for x in vars(module).values())
    own = (x for x in found if isinstance(x, type) and x.__module__.startswith(__package__))
    return {x.__name__: x for x in own if issubclass(x, Layer) and x.__name__[0] != "_"}


# The version in which a layer of TensorFlow 1.15 became what it is here.
_SINCE = dict.fromkeys(("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"), (3, 4))
_SINCE |= {"Concatenate": (3, 0), "Softmax": (2, 4)}
_LATER = _classes(attention, categories, images, layers, normalization)
_LATER |= {"StochasticDepth": layers.Identity}
_AUGMENTATIONS = """
    RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast RandomElasticTransform
    RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHeight RandomHue RandomInvert
    RandomPerspective RandomPosterization RandomRotation RandomSaturation RandomSharpness
    RandomShear RandomTranslation RandomWidth RandomZoom RandAugment AugMix CutMix MixUp
"""
_LATER |= dict.fromkeys(_AUGMENTATIONS.split(), images.Augmentation)


def later_class(kind: str, config: Config, version: Version) -> Maker | None:
    """What makes a layer that TensorFlow 1.15 lacks, or that has since changed."""
    is_3 = version.number >= (3,)
    if kind == "UpSampling2D":
        centred = functools.partial(_LATER[kind], half_pixel_centers=not version.is_standalone)
        return None if config.get("interpolation", "nearest") == "nearest" else centred
    if version.is_standalone or version.number < _SINCE.get(kind, ()):
        return None
    if kind in ("Conv1D", "Conv2D", "Conv3D") and config.get("groups", 1) == 1:
        return None
    if kind.startswith("Global") and config.get("keepdims"):
        return functools.partial(layers.KeepingDims, kind)
    if kind == "Concatenate" and version.number < (3, 4):
        return layers.EarlyConcatenate
    if kind == "MultiHeadAttention":
        return functools.partial(_LATER[kind], version=version.number)
    if kind in ("Softmax", "Attention", "AdditiveAttention"):
        since = (3, 10) if kind == "Softmax" else (3, 16)
        return functools.partial(_LATER[kind], zeroes=version.number >= since)
    if kind == "UnitNormalization" and is_3:
        return functools.partial(_LATER[kind], epsilon=1e-24)
    if kind == "RandomCrop" and not is_3:
        return functools.partial(images.Resizing, crop_to_aspect_ratio=True)
    return _LATER.get(kind)


# Arguments

# Those that inference does not depend on, for any layer and for single ones.
_UNUSED = {
    "": """
        seed batch_input_shape input_dtype synchronized lora_alpha vocabulary_size vocabulary_dtype
        has_input_vocabulary query_shape key_shape value_shape softmax_robust_masking
        robust_masking flash_attention use_cudnn sparse encoding fill_mode fill_value
    """,
    "Attention": "dropout",
    "AdditiveAttention": "dropout",
    "Discretization": "epsilon",
    "LayerScale": "init_values projection_dim",
    "StochasticDepth": "drop_path_rate",
}
# Those that the layers here lack, each with the value that changes nothing.
_NEUTRAL: Config = {
    **dict.fromkeys(("quantization_config", "lora_rank", "sliding_window", "salt", "initial")),
    **dict.fromkeys(("use_gate", "rms_scaling", "ragged", "pad_to_aspect_ratio"), False),
    "groups": 1,
    "oov_method": "floormod",
}


def without_neutral(kind: str, config: Config) -> Config:
    unused = {*_UNUSED[""].split(), *_UNUSED.get(kind, "").split()}
    return {
        key: x
        for key, x in config.items()
        if key not in unused and (key not in _NEUTRAL or not np.array_equal(x, _NEUTRAL[key]))
    }


def with_dtype(config: Config) -> Config:
    """A layer of mixed or half precision computes in float32."""
    policy = config.get("dtype")
    name = policy["config"].get("name", "quantized") if isinstance(policy, Mapping) else policy
    if name == "quantized" or "_from_" in str(name):
        raise NotImplementedError("it is quantized")
    return config | {"dtype": "float64" if name == "float64" else "float32"}


def _activation(x: object, version: Version) -> object:
    name = x["config"] if isinstance(x, dict) and x["class_name"] == "function" else x
    if not isinstance(name, str) or name in objects.get_custom_objects():
        return name
    if version.number >= (3,):
        return activations.OF_KERAS_3.get(name, name)
    # In an older file any other name is the program's own, whose formula is not known.
    is_later = not version.is_standalone and version.number >= (2, 3)
    return activations.OF_TENSORFLOW_2.get(name, name) if is_later or name == "relu6" else name


def arguments(kind: str, config: Config, version: Version) -> Config:
    """The weights start as zeros, which cost nothing, and have no penalties or constraints."""
    taken: Config = {}
    for key, x in without_neutral(kind, with_dtype(config)).items():
        if key.endswith("activation"):
            taken[key] = _activation(x, version)
        elif not key.endswith(("_initializer", "_regularizer", "_constraint")):
            taken[key] = x
        elif key.endswith("_initializer") and kind not in _OWN_WEIGHTS:
            taken[key] = "zeros"
    taken.pop("keepdims", None)  # later_class has seen to it
    if kind == "LeakyReLU" and "negative_slope" in taken:
        taken["alpha"] = taken.pop("negative_slope")
    if kind == "BatchNormalization" and version.number >= (3,) and taken["epsilon"] < 1.001e-5:
        taken["fused"] = False  # TensorFlow's fused op has no smaller epsilon
    return taken if kind in _AS_THEY_ARE else taken | {"autocast": True}


_OWN_WEIGHTS = "MultiHeadAttention", "EinsumDense", "GroupNormalization"
_AS_THEY_ARE = "Embedding", "TensorFlowOpLayer"


def of_lambda(config: Config) -> Config:
    """In Keras 2's form. The function's own ops tell the shape of its result."""
    kept = "name", "arguments", "function", "function_type", "module"
    taken = {
        key: config[key] for key in (*kept, "mask", "mask_type", "mask_module") if key in config
    }
    for role in "function", "mask":
        if isinstance(stored := taken.get(role), dict):  # Keras 3
            own = stored["config"]
            if stored["class_name"] == "__lambda__":
                code = own.get("value") or [own["code"], own["defaults"], own["closure"]]
                taken |= {role: code, f"{role}_type": "lambda"}
            else:
                taken |= {role: own, f"{role}_type": "function"}
        elif isinstance(stored, str):
            taken.setdefault(f"{role}_type", "function")
    return taken
