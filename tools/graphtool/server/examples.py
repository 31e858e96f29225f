"""The tf.Examples that a classify or regress request stands for."""

from __future__ import annotations

from collections.abc import Container, Mapping

import numpy as np

from graphflow_format.ir.dtypes import Array, float32, int64
from graphflow_format.tensorflow import messages
from graphtool.server.documents import Json, described
from graphtool.server.faults import TooLargeError, invalid
from graphtool.server.tensors import as_bytes, decode


def _fill(feature: messages.Feature, name: str, value: Json, is_float: bool) -> None:
    if isinstance(value, float):
        feature.float_list.value.append(value)
    elif isinstance(value, str):
        feature.bytes_list.value.append(as_bytes(value, name))
    elif isinstance(value, np.ndarray):
        _extend(feature, name, value.tolist(), is_float)
    else:
        _extend(feature, name, value if isinstance(value, list) else [value], is_float)


def _extend(feature: messages.Feature, name: str, items: list[Json], is_float: bool) -> None:
    kinds = set(map(type, items))
    if kinds & {list, np.ndarray}:
        raise invalid(f"Feature {name} must be a value or a flat list, and not a list of lists")
    if not items:
        feature.SetInParent()
    elif kinds & {str, dict}:
        feature.bytes_list.value.extend([as_bytes(x, f"Feature {name}") for x in items])
    elif float in kinds or is_float:
        feature.float_list.value.extend(decode(items, float32, f"Feature {name}").tolist())
    else:
        whole: Json = [int(x) if isinstance(x, bool) else x for x in items]
        feature.int64_list.value.extend(decode(whole, int64, f"Feature {name}").tolist())


def serialized(features: Json, floats: Container[str] = ()) -> bytes:
    """Whole numbers make an int64 feature, unless the model takes that one as `floats`."""
    if not isinstance(features, dict):
        raise invalid(f"Example must be JSON object, not {described(features)}")
    example = messages.Example()
    held = example.features.feature
    for name, value in features.items():
        _fill(held[as_bytes(name, "A feature's name")], name, value, name in floats)
    return bytes(example.SerializeToString())


def of_request(request: Mapping[str, Json], floats: Container[str], most_bytes: int) -> Array:
    """Each example with the context's features. Joining two messages' bytes merges them."""
    context, examples = request.get("context", {}), request.get("examples")
    shared = serialized(context, floats) if "context" in request else b""
    if not isinstance(examples, list) or not examples:
        raise invalid("'examples' must be a list/array of one or more objects")
    if len(shared) * len(examples) > most_bytes:
        raise TooLargeError.because(
            f"With their context, the examples have over {most_bytes} bytes"
        )
    for x in examples if context else ():
        if isinstance(x, dict) and isinstance(context, dict) and (both := x.keys() & context):
            raise invalid(f"Feature {min(both)} is in both the context and an example")
    return np.array([shared + serialized(x, floats) for x in examples], object)
