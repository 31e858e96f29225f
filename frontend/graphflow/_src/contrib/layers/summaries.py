"""Summaries that are named after their tensors."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Tensor
from graphflow._src.nn.activations import zero_fraction
from graphflow._src.summary.ops import histogram, scalar

# For each kind of activation, the summaries of how often it is at a limit, and those limits.
_LIMITS = {"Relu": {"zeros": 0}, "Relu6": {"zeros": 0, "sixes": 6}}


def summarize_tensor(tensor: Any, tag: str | None = None) -> Tensor:
    summarize: Any = scalar if tensor.shape.rank == 0 else histogram
    summary: Tensor = summarize(tag or f"{tensor.op.name}_summary", tensor)
    return summary


def summarize_activation(op: Tensor) -> Tensor:
    for label, limit in _LIMITS.get(op.op.type, {}).items():
        scalar(f"{op.op.name}/{label}", zero_fraction(op - limit))
    return histogram(f"{op.op.name}/activation", op)


def summarize_tensors(
    tensors: Iterable[Any], summarizer: Callable[[Any], Tensor] = summarize_tensor
) -> list[Tensor]:
    return list(map(summarizer, tensors))


def summarize_collection(
    collection: str, name_filter: Any = None, summarizer: Callable[..., Tensor] = summarize_tensor
) -> list[Tensor]:
    members = get_collection(collection)
    return [summarizer(x) for x in members if re.match(name_filter or "", x.op.name)]


def summarize_activations(
    name_filter: Any = None, summarizer: Callable[..., Tensor] = summarize_activation
) -> list[Tensor]:
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)


summarize_variables = functools.partial(summarize_collection, GraphKeys.GLOBAL_VARIABLES)
summarize_weights = functools.partial(summarize_collection, GraphKeys.WEIGHTS)
