"""A Keras file as a graph in a session, with the signature of its model."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from zipfile import BadZipFile

from graphflow._src.core import nest
from graphflow._src.core.scopes import GraphKeys, control_dependencies
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.nodes import dependent
from graphflow._src.keras.layers.functions import RefusedCode, allowing_code
from graphflow._src.keras.models import Model
from graphflow._src.keras.typing import Tensors
from graphflow._src.models.keras import stores
from graphflow._src.models.keras.building import Builder
from graphflow._src.ops import arrays
from graphflow._src.saving.signatures import DEFAULT_KEY, PREDICT, NamedSignature
from graphflow_format.errors import PermissionDeniedError

# What h5py, zipfile and the reading of a config raise for a file that is not as Keras writes it.
_DAMAGE = OSError, BadZipFile, zlib.error, LookupError, AttributeError, TypeError, RecursionError


def _named(structure: Tensors, names: list[str]) -> dict[str, Tensor]:
    """By the keys of a dict, or else by the names of their layers."""
    tensors = nest.flatten(structure)
    keys = sorted(structure) if isinstance(structure, Mapping) else []
    return dict(zip(keys if len(keys) == len(tensors) else names, tensors, strict=True))


def _signature(model: Model) -> NamedSignature:
    inputs = _named(model._nested_inputs, model.input_names)
    outputs = _named(model._nested_outputs, model.output_names)
    if updates := dependent(model.state_updates, model.inputs):
        with control_dependencies(updates):
            outputs = {key: arrays.identity(y, key) for key, y in outputs.items()}
    names = ({key: x.name for key, x in side.items()} for side in (inputs, outputs))
    return NamedSignature(DEFAULT_KEY, PREDICT, *names)


def open_model(sess: Session, path: str, allow_code: bool) -> NamedSignature:
    """Builds the model in the session's graph, which is the default."""
    K.set_learning_phase(0)
    try:
        with stores.opened(path) as store, allowing_code(allow_code):
            builder = Builder(store)
            model = builder.model()
            store.load(model, builder.places)
    except RefusedCode as error:
        raise PermissionDeniedError.because(
            f"{error.problem}. If you trust {path}, pass allow_code=True or --allow-code, or set"
            " GRAPHFLOW_ALLOW_CODE=1"
        ) from None
    except _DAMAGE as error:
        raise ValueError(f"{type(error).__name__}: {error}") from None
    K.get_session()  # which gives the states of stateful layers their zeros
    trained = set(model.trainable_weights)
    for v in sess.graph.variables.values():
        v.trainable = v in trained
    sess.graph.get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)[:] = model.trainable_weights
    return _signature(model)
