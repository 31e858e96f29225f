"""One combination of fetches and fed tensors, ready to be run again and again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow.framework import nest
from graphflow.framework.graph import Graph
from graphflow.framework.tensor import Operand, Operation, Tensor
from graphflow.framework.values import as_strings
from graphflow_backends.runtime import Runtime
from graphflow_backends.runtime.plan import Step
from graphflow_format import shapes
from graphflow_format.dtypes import Array, string, variant
from graphflow_format.program import Program


def flat_feeds(feeds: Mapping[Any, Any]) -> dict[Any, Any]:
    """A feed_dict whose keys may be tuples or composites, with a key for each tensor."""
    flat = {}
    pending = list(feeds.items())
    for key, value in pending:
        if isinstance(key, (tuple, nest.Composite)):
            keys = key if isinstance(key, tuple) else key.components()
            if len(keys) != len(value):
                raise ValueError(f"{key!r} needs {len(keys)} values, but {len(value)} were fed")
            pending += [pair for pair in zip(keys, value, strict=True) if pair[0] is not None]
        else:
            flat[key] = value
    return flat


def _fetched(graph: Graph, fetch: Any) -> Any:
    try:
        return graph.as_graph_element(fetch)
    except TypeError:
        raise TypeError(
            f"Fetch argument {fetch!r} has invalid type {type(fetch).__name__}: it must be a"
            " Tensor, an Operation or a name. Was the name rebound to the result of an earlier run?"
        ) from None
    except KeyError as error:
        raise ValueError(f"Cannot fetch {fetch!r}: {error.args[0]}") from None


def _fed(graph: Graph, key: Any) -> Tensor:
    try:
        tensor: Tensor = graph.as_graph_element(key, allow_operation=False)
    except (TypeError, ValueError, KeyError) as error:
        raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error.args[0]}") from None
    if not graph.is_feedable(tensor) or tensor.dtype is variant:
        raise ValueError(f"Tensor {tensor.name} may not be fed")
    return tensor


def feed_array(tensor: Tensor, value: Any) -> Array:
    """A fed value in the tensor's dtype, once its shape is known to fit."""
    if isinstance(value, Operand):
        raise TypeError(f"The value fed for '{tensor.name}' cannot be a tensor, but is {value!r}")
    dtype = tensor.type.dtype
    try:
        if dtype is string:
            array = as_strings(value)
        elif type(value) is float and abs(value) < 6e4:  # the usual scalar, which cannot overflow
            array = np.asarray(value, dtype.numpy)
        else:
            with np.errstate(all="ignore"):
                array = np.asarray(value, dtype.numpy)
    except (TypeError, ValueError, OverflowError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"Cannot feed '{tensor.name}' as {dtype.name}: {error}") from None
    if array.shape != tensor.accepted_shape:
        if not shapes.compatible(array.shape, tensor.type.shape):
            raise ValueError(
                f"Cannot feed value of shape {array.shape} for Tensor '{tensor.name}',"
                f" which has shape {tensor.shape}"
            )
        tensor.accepted_shape = array.shape
    return array


def _with_zeros_for_variants(run: Step) -> Step:
    """A list stays within the run. In TensorFlow, a TensorArray's flow is such a zero."""
    return lambda inputs: [
        x if isinstance(x, np.ndarray) else np.zeros((), np.float32) for x in run(inputs)
    ]


class Call:
    __slots__ = ("_feeds", "_positions", "_run", "plan", "used")

    def __init__(
        self, graph: Graph, runtime: Runtime, fetches: Sequence[Any], fed: Iterable[Any]
    ) -> None:
        elements = [_fetched(graph, fetch) for fetch in fetches]
        tensors = [_fed(graph, key) for key in fed]
        outputs: dict[Any, int] = {}
        self._positions = [
            None if isinstance(x, Operation) else outputs.setdefault(x.address, len(outputs))
            for x in elements
        ]
        targets = tuple(x.index for x in elements if isinstance(x, Operation))
        inputs = tuple(tensor.address for tensor in tensors)
        self.plan = runtime.plan(Program(graph.nodes, inputs, tuple(outputs), targets))
        self._run = self.plan.run
        if any(graph.tensor_at(ref).dtype is variant for ref in outputs):
            self._run = _with_zeros_for_variants(self._run)
        # Strings are always converted, because an array of objects may hold anything.
        self._feeds = [(x, None if x.dtype is string else x.dtype.numpy) for x in tensors]
        self.used = False

    def run(self, values: Iterable[Any], steps: int) -> list[Any]:
        self.used = True
        inputs = []
        for (tensor, dtype), x in zip(self._feeds, values):  # noqa: B905 (strict= doubles the cost)
            ready = type(x) is np.ndarray and x.dtype is dtype and x.shape == tensor.accepted_shape
            inputs.append(x if ready else feed_array(tensor, x))
        if steps != 1:
            if steps < 1:
                raise ValueError(f"steps must be at least 1, not {steps}")
            self.plan.repeat(inputs, steps - 1)
        outputs = self._run(inputs)
        results: list[Any] = []
        for position in self._positions:
            array = None if position is None else outputs[position]
            results.append(array if array is None or array.ndim else array[()])
        return results
