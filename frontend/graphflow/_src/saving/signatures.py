"""The several ways to call one model, as a SavedModel lists them."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import NamedTuple

from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Tensor
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Bundle, Item

DEFAULT_KEY = "serving_default"
PREDICT = "tensorflow/serving/predict"
# The collection in which a bundle carries them, each as the JSON of a NamedSignature.
_COLLECTION = "__signatures__"

Tensors = Mapping[str, Tensor]


class NamedSignature(NamedTuple):
    """A signature whose tensors are given by their names in the graph."""

    key: str
    method_name: str
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]


@dataclasses.dataclass(frozen=True, eq=False)
class ModelSignature:
    """One way to call a model. A call takes the inputs by key, and gives a dict of the outputs."""

    method_name: str
    inputs: Tensors
    outputs: Tensors
    _run: Callable[[ModelSignature, Mapping[str, object]], dict[str, Array]] = dataclasses.field(
        repr=False
    )

    def __call__(self, /, **inputs: object) -> dict[str, Array]:
        return self._run(self, inputs)


def with_signatures(bundle: Bundle, signatures: list[NamedSignature]) -> Bundle:
    items = [Item("plain", json.dumps(x)) for x in signatures]
    return dataclasses.replace(bundle, collections={**bundle.collections, _COLLECTION: items})


def signatures_in(bundle: Bundle) -> list[NamedSignature]:
    return [NamedSignature(*json.loads(x.value)) for x in bundle.collections.get(_COLLECTION, ())]


def take_signatures(graph: Graph, bundle: Bundle) -> dict[str, tuple[str, Tensors, Tensors]]:
    """Those of the bundle that `graph` was made from. A file that is saved later has its own."""

    def tensors(names: Mapping[str, str]) -> Tensors:
        return {key: graph.get_tensor_by_name(name) for key, name in names.items()}

    graph.clear_collection(_COLLECTION)
    return {
        x.key: (x.method_name, tensors(x.inputs), tensors(x.outputs)) for x in signatures_in(bundle)
    }
