"""Summaries that are named after their tensors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Tensor
from graphflow._src.nn.activations import zero_fraction
from graphflow._src.summary.ops import histogram, scalar
from graphflow._src.variables.variable import Variable

# For each kind of activation, the summaries of how often it is at a limit, and those limits.
_LIMITS = {"Relu": {"zeros": 0}, "Relu6": {"zeros": 0, "sixes": 6}}


def summarize_tensor(tensor: Tensor | Variable, tag: str | None = None) -> Tensor:
    """A scalar summary of a scalar, or a histogram of any other tensor."""
    name = tag or f"{tensor.op.name}_summary"
    return scalar(name, tensor) if tensor.shape.rank == 0 else histogram(name, tensor)


def summarize_activation(op: Tensor) -> Tensor:
    """A histogram of an activation. For a ReLU, also summarize how often it saturates."""
    for label, limit in _LIMITS.get(op.op.type, {}).items():
        scalar(f"{op.op.name}/{label}", zero_fraction(op - limit))
    return histogram(f"{op.op.name}/activation", op)


def summarize_tensors(
    tensors: Iterable[Tensor | Variable], summarizer: Callable[..., Tensor] = summarize_tensor
) -> list[Tensor]:
    """A summary of each tensor, made by `summarizer`."""
    return list(map(summarizer, tensors))


def summarize_collection(
    collection: str,
    name_filter: str | None = None,
    summarizer: Callable[..., Tensor] = summarize_tensor,
) -> list[Tensor]:
    """A summary of each member of a collection whose name matches the pattern `name_filter`."""
    members = get_collection(collection)
    return [summarizer(x) for x in members if re.match(name_filter or "", x.op.name)]


def summarize_activations(
    name_filter: str | None = None, summarizer: Callable[..., Tensor] = summarize_activation
) -> list[Tensor]:
    """`summarize_collection` of ACTIVATIONS."""
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)


def summarize_variables(
    name_filter: str | None = None, summarizer: Callable[..., Tensor] = summarize_tensor
) -> list[Tensor]:
    """`summarize_collection` of GLOBAL_VARIABLES."""
    return summarize_collection(GraphKeys.GLOBAL_VARIABLES, name_filter, summarizer)


def summarize_weights(
    name_filter: str | None = None, summarizer: Callable[..., Tensor] = summarize_tensor
) -> list[Tensor]:
    """`summarize_collection` of WEIGHTS."""
    return summarize_collection(GraphKeys.WEIGHTS, name_filter, summarizer)
