"""One combination of fetches and fed tensors, ready to be run again and again."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import FeedDict
from graphflow._src.core.values import as_strings
from graphflow_backends.planner.accesses import variable_behind
from graphflow_backends.runtime import Runtime
from graphflow_backends.runtime.entry import entry_point
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, string, variant
from graphflow_format.ir.program import VARIABLE, Program, Ref
from graphflow_format.system.garbage import collector_paused


def _parts_fed(
    key: tuple[object, ...] | nest.Composite, value: object
) -> list[tuple[object, object]]:
    """The last part of a composite may be left out, if it is absent or its shape is constant."""
    keys = key if isinstance(key, tuple) else key.components()
    values = list(value) if isinstance(value, Iterable) else [value]
    if isinstance(key, nest.Composite) and len(values) == len(keys) - 1:
        last = key.components()[-1]
        keys = keys[:-1] if last is None or last.op.type != "Placeholder" else keys
    if len(keys) != len(values):
        raise ValueError(f"{key!r} needs {len(keys)} values, but {len(values)} were fed")
    return [pair for pair in zip(keys, values, strict=True) if pair[0] is not None]


def flat_feeds(feeds: FeedDict) -> dict[object, object]:
    """A feed_dict whose keys may be tuples or composites, with a key for each tensor."""
    flat = {}
    pending: list[tuple[object, object]] = list(feeds.items())
    for key, value in pending:
        if isinstance(key, (tuple, nest.Composite)):
            pending += _parts_fed(key, value)
        else:
            flat[key] = value
    return flat


def _fetched(graph: Graph, fetch: object) -> Tensor | Operation:
    try:
        element: Tensor | Operation = graph.as_graph_element(fetch)
    except TypeError:
        raise TypeError(
            f"Fetch argument {fetch!r} has invalid type {type(fetch).__name__}: it must be a"
            " Tensor, an Operation or a name. Was the name rebound to the result of an earlier run?"
        ) from None
    except KeyError as error:
        raise ValueError(f"Cannot fetch {fetch!r}: {error.args[0]}") from None
    if not graph.is_fetchable(element):
        raise ValueError(f"{element!r} has been marked as not fetchable")
    return element


def _updated_reference(x: Tensor, fed: Sequence[Tensor]) -> Operand | None:
    """An update of a reference variable gives the variable itself, which a run reads last."""
    if x.op.type == VARIABLE or x in fed:
        return None
    handle = variable_behind(x.graph.nodes, x.op.index)
    variable = None if handle is None else x.graph.variables.get(handle)
    return None if variable is None or variable.is_resource or variable.handle in fed else variable


def _fed(graph: Graph, key: object) -> Tensor:
    try:
        tensor: Tensor = graph.as_graph_element(key, allow_operation=False)
    except (TypeError, ValueError, KeyError) as error:
        raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error.args[0]}") from None
    if not graph.is_feedable(tensor) or tensor.dtype is variant:
        raise ValueError(f"Tensor {tensor.name} may not be fed")
    return tensor


def feed_array(tensor: Tensor, value: object) -> Array:
    """A fed value in the tensor's dtype, once its shape is known to fit."""
    if isinstance(value, Operand):
        raise TypeError(f"The value fed for '{tensor.name}' cannot be a tensor, but is {value!r}")
    dtype = tensor.type.dtype
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        # An array that DLPack cannot carry, such as a sharded one, may still convert below.
        with contextlib.suppress(BufferError, RuntimeError, TypeError):
            value = np.from_dlpack(value, device="cpu")
    try:
        if dtype is string:
            array = as_strings(value)
        elif type(value) is float and abs(value) < 6e4:  # the usual scalar, which cannot overflow
            array = np.asarray(value, dtype.numpy)
        else:
            with np.errstate(all="ignore"):
                array = np.asarray(value, dtype.numpy)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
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


class Call:
    """`run(values, steps)` takes a value for each feed, and gives one for each fetch."""

    __slots__ = ("fed", "plan", "run", "used")

    @collector_paused()
    def __init__(
        self, graph: Graph, runtime: Runtime, fetches: Sequence[object], fed: Iterable[object]
    ) -> None:
        elements = [_fetched(graph, fetch) for fetch in fetches]
        self.fed = tensors = [_fed(graph, key) for key in fed]
        targets = tuple(x.index for x in elements if isinstance(x, Operation))
        for position, x in enumerate(elements):
            if isinstance(x, Tensor) and (variable := _updated_reference(x, tensors)):
                elements[position], targets = variable.handle, (*targets, x.op.index)
        outputs: dict[Ref, int] = {}
        positions = [
            None if isinstance(x, Operation) else outputs.setdefault(x.address, len(outputs))
            for x in elements
        ]
        inputs = tuple(tensor.address for tensor in tensors)
        self.plan = runtime.plan(Program(graph.nodes, inputs, tuple(outputs), targets))
        self.used = False

        gives_variants = any(graph.tensor_at(ref).dtype is variant for ref in outputs)
        self.run = entry_point(self.plan, tensors, feed_array, positions, gives_variants)
