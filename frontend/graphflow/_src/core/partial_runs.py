"""A run that takes its feeds, and gives its fetches, in several steps."""

from __future__ import annotations

from collections.abc import Container, Iterable

from graphflow._src.core import nest
from graphflow._src.core.calls import flat_feeds
from graphflow._src.core.defaults import Runner
from graphflow._src.core.graph import Graph
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import FeedDict, Fetches
from graphflow_format.errors import InvalidArgumentError, UnimplementedError
from graphflow_format.ir.dtypes import variant
from graphflow_format.ir.program import VARIABLE
from graphflow_format.ops import SCHEMAS

Element = Tensor | Operation


def _behind(elements: Iterable[Element], given: Container[Tensor]) -> set[Operation]:
    """The ops that must run for some tensors and ops, if others are given."""
    found: set[Operation] = set()
    pending = list(elements)
    while pending:
        element = pending.pop()
        op = element.op if isinstance(element, Tensor) else element
        if op not in found and element not in given:
            found.add(op)
            pending += [*op.inputs, *op.control_inputs]
    return found


def _can_be_kept(x: Tensor) -> bool:
    return x.dtype is not variant and x.op.type != VARIABLE and x.graph.is_feedable(x)


class PartialRun:
    """Each step also fetches what later ones share with it, and they are fed those values."""

    def __init__(self, graph: Graph, fetches: Fetches, feeds: object) -> None:
        self._graph = graph
        self._fetches, self._feeds = self._elements(fetches), self._elements(feeds or ())
        self._values: dict[Tensor, object] = {}
        self._done: set[Operation] = set()

    def _elements(self, structure: object) -> set[Element]:
        leaves = nest.flatten(structure)
        parts = (x.components() if isinstance(x, nest.Composite) else [x] for x in leaves)
        return {self._graph.as_graph_element(x) for part in parts for x in part if x is not None}

    def step(self, runner: Runner, fetches: Fetches, feed_dict: FeedDict | None) -> object:
        fed = {self._graph.as_graph_element(k): x for k, x in flat_feeds(feed_dict or {}).items()}
        wanted, values = self._elements(fetches), self._values | fed
        if stray := (fed.keys() - self._feeds) | (wanted - self._fetches):
            problem = "was not given to partial_run_setup, or was already fed or fetched"
            raise InvalidArgumentError.because(f"{stray.pop().name} {problem}")
        now = _behind(wanted, values)
        if lacking := [
            x.name for x in self._feeds - fed.keys() if isinstance(x, Tensor) and x.op in now
        ]:
            raise InvalidArgumentError.because(f"These fetches need {lacking[0]} to be fed")
        for op in now & self._done:
            if op.type != VARIABLE and (
                SCHEMAS[op.type].effects or SCHEMAS[op.type].variable_count
            ):
                raise UnimplementedError.because(f"'{op.name}' would run twice in this partial run")
        later = self._fetches - wanted
        used = later | {x for op in _behind(later, values) - now for x in op.inputs}
        computed = (x for x in used - values.keys() if isinstance(x, Tensor) and x.op in now)
        shared = sorted(filter(_can_be_kept, computed), key=lambda x: x.address)
        results, kept = runner.run([fetches, shared], values)
        self._values, self._fetches = values | dict(zip(shared, kept, strict=True)), later
        self._feeds -= fed.keys()
        self._done |= now
        return results
