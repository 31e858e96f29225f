"""Session: runs parts of a graph, and holds the values of its variables."""

from __future__ import annotations

import contextlib
import functools
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import numpy as np

from graphflow._src.core import defaults, growth, nest
from graphflow._src.core.calls import Call, feed_array, flat_feeds
from graphflow._src.core.config import ConfigProto, DeviceAttributes, RunOptions
from graphflow._src.core.devices import visible_gpus
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.partial_runs import PartialRun
from graphflow._src.core.scopes import GraphKeys
from graphflow._src.core.tensor import Operand
from graphflow._src.core.tracing import LOCAL_TASK, traced
from graphflow._src.core.typing import FeedDict, Fetches, GraphElement
from graphflow_backends.runtime import Runtime
from graphflow_backends.runtime.cache import Cache
from graphflow_format.errors import InvalidArgumentError, OpError, ResourceExhaustedError
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow import messages

if TYPE_CHECKING:
    from graphflow_backends.runtime.explain import Explanation


Key = TypeVar("Key")
Fetch = TypeVar("Fetch")

_CALLS_KEPT = 256
_NO_FEEDS: FeedDict = {}


def _has_runner(graph: Graph, queue_name: str) -> bool:
    queues = (getattr(x, "queue", None) for x in graph.get_collection(GraphKeys.QUEUE_RUNNERS))
    return any(getattr(queue, "shared_name", None) == queue_name for queue in queues)


class Session:
    """Runs parts of a graph, and holds the values of its variables.

    `backend`, `device` and `precision` default to the environment variables GRAPHFLOW_BACKEND,
    GRAPHFLOW_DEVICE and GRAPHFLOW_PRECISION.
    """

    sess_str = ""  # the target, which is always this process
    _entered = False

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        *,
        backend: str | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        if not isinstance(target, (str, bytes, type(None))):
            raise TypeError(f"target must be a string, not {type(target).__name__}")
        if target:
            raise ValueError(f"graphflow runs in this process, so it cannot connect to {target!r}")
        if not isinstance(graph, (Graph, type(None))):
            raise TypeError(f"graph must be a tf.Graph, not {type(graph).__name__}")
        if config is not None and not hasattr(config, "operation_timeout_in_ms"):
            raise TypeError(f"config must be a tf.ConfigProto, not {type(config).__name__}")
        self.graph = graph or get_default_graph()
        self.runtime = Runtime(backend, device, visible_gpus(config), precision)
        self.runtime.soft_placement = config is not None and config.allow_soft_placement
        self.runtime.waits.has_runner = functools.partial(_has_runner, self.graph)
        if config is not None and config.operation_timeout_in_ms > 0:
            self.runtime.waits.timeout = config.operation_timeout_in_ms / 1000
        self._cpus = 1 if config is None else config.device_count.get("CPU", 1)
        self._states_shapes = config is not None and config.graph_options.infer_shapes
        self._calls: Cache[Call] = Cache(_CALLS_KEPT)
        self._nodes, self._nodes_seen = self.graph.nodes, 0
        self._as_default = contextlib.ExitStack()

    @overload
    def run(
        self, fetches: Operand, feed_dict: FeedDict | None = None,
        options: RunOptions | None = None, run_metadata: messages.RunMetadata | None = None,
        *, steps: int = 1,
    ) -> Array: ...  # fmt: skip
    @overload
    def run(
        self, fetches: list[Fetch], feed_dict: FeedDict | None = None,
        options: RunOptions | None = None, run_metadata: messages.RunMetadata | None = None,
        *, steps: int = 1,
    ) -> list[Any]: ...  # fmt: skip
    @overload
    def run(
        self, fetches: dict[Key, Fetch], feed_dict: FeedDict | None = None,
        options: RunOptions | None = None, run_metadata: messages.RunMetadata | None = None,
        *, steps: int = 1,
    ) -> dict[Key, Any]: ...  # fmt: skip
    @overload
    def run(
        self, fetches: Fetches, feed_dict: FeedDict | None = None,
        options: RunOptions | None = None, run_metadata: messages.RunMetadata | None = None,
        *, steps: int = 1,
    ) -> Any: ...  # fmt: skip
    def run(
        self,
        fetches: Any,
        feed_dict: FeedDict | None = None,
        options: RunOptions | None = None,
        run_metadata: messages.RunMetadata | None = None,
        *,
        steps: int = 1,
    ) -> Any:
        """Compute `fetches`, nested in any way. With `steps`, run that often and give the last.

        A tensor gives an array, or at rank 0 a numpy scalar or bytes. An operation gives None.
        """
        if options is not None:
            with contextlib.ExitStack() as stack:
                if options.timeout_in_ms > 0:
                    stack.enter_context(self.runtime.waits.limited_to(options.timeout_in_ms / 1000))
                if options.trace_level and run_metadata is not None:
                    stack.enter_context(traced(run_metadata))
                return Session.run(self, fetches, feed_dict, steps=steps)
        if len(self._nodes) != self._nodes_seen:
            self._nodes_seen = growth.notice(self.graph)
        feeds = feed_dict or _NO_FEEDS
        kind = type(fetches)
        leaves = fetches if kind is list or kind is tuple else (fetches,)
        try:
            call = self._calls.get((*leaves, None, *feeds))
        except TypeError:  # a nested list or dict
            call = None
        try:
            if call is None:
                return self._run_nested(fetches, feeds, steps)
            call.used = True
            results = call.run(feeds.values(), steps)
        except OpError as error:
            with contextlib.suppress(AttributeError, KeyError):
                error.op = self.graph.get_operation_by_name(error.node_def.name)
            raise
        except MemoryError as error:
            raise ResourceExhaustedError.because(f"Out of memory: {error}") from error
        return results if kind is list else tuple(results) if kind is tuple else results[0]

    def _call(self, wanted: list[GraphElement | nest.Composite], feeds: FeedDict) -> Call:
        if self.runtime.closed:
            raise RuntimeError("Attempted to use a closed Session.")
        if not self.graph.version and all(isinstance(x, str) for x in wanted):
            raise RuntimeError("The Session graph is empty. Add ops to it before calling run().")
        leaves: list[GraphElement] = []
        for fetch in wanted:
            if isinstance(fetch, nest.Composite):
                leaves += [x for x in fetch.components() if x is not None]
            else:
                leaves.append(fetch)
        key = (*leaves, None, *feeds)
        try:
            call = self._calls.get(key)
        except TypeError:  # an array, which Call refuses
            call = None
        call = call or self._calls.add(key, Call(self.graph, self.runtime, leaves, feeds))
        call.used = True
        return call

    def _run_nested(self, fetches: Fetches, feed_dict: FeedDict, steps: int) -> object:
        wanted, feeds = nest.flatten(fetches), flat_feeds(feed_dict)
        results = iter(self._call(wanted, feeds).run(feeds.values(), steps))

        def value_of(fetch: object) -> object:
            if not isinstance(fetch, nest.Composite):
                return next(results)
            parts = (next(results) for x in fetch.components() if x is not None)
            return fetch.as_value([*map(np.asarray, parts)])

        return nest.pack_sequence_as(fetches, map(value_of, wanted))

    def partial_run_setup(self, fetches: Fetches, feeds: object = None) -> PartialRun:
        """The handle of a run that will get these feeds, and give these fetches, in steps."""
        return PartialRun(self.graph, fetches, feeds)

    def partial_run(
        self, handle: PartialRun, fetches: Fetches, feed_dict: FeedDict | None = None
    ) -> Any:
        """One step of such a run. No op that an earlier step ran is run again."""
        if not isinstance(handle, PartialRun):
            raise InvalidArgumentError.because("The handle must come from partial_run_setup")
        return handle.step(self, fetches, feed_dict)

    def explain(self, fetches: Fetches, feed_dict: FeedDict | None = None) -> Explanation:
        """The stages of a run, where each runs, and how long it and its ops take.

        They are timed on a copy of the state, so no variable, queue or random stream changes.
        """
        from graphflow_backends.runtime.explain import explain

        feeds = flat_feeds(feed_dict or _NO_FEEDS)
        call = self._call(nest.flatten(fetches), feeds)
        inputs = [*map(feed_array, call.fed, feeds.values())]
        return explain(call.plan.chosen(inputs), inputs, self.runtime)

    def make_callable(
        self,
        fetches: Fetches,
        feed_list: Sequence[GraphElement | nest.Composite] | None = None,
        accept_options: bool = False,
    ) -> Callable[..., Any]:
        """A function that runs `fetches`, with an argument for each tensor of `feed_list`."""
        keys = list(feed_list or ())

        def call(
            *values: object,
            options: RunOptions | None = None,
            run_metadata: messages.RunMetadata | None = None,
        ) -> object:
            return self.run(fetches, dict(zip(keys, values, strict=True)), options, run_metadata)

        return call if accept_options else lambda *values: call(*values)

    @property
    def graph_def(self) -> messages.GraphDef:
        return self.graph.as_graph_def(add_shapes=self._states_shapes)

    def list_devices(self) -> list[DeviceAttributes]:
        """As many CPUs as `device_count` asks for, and each GPU that this session may use."""
        counts = {"CPU": self._cpus, "GPU": self.runtime.gpu_count()}
        return [
            DeviceAttributes(f"{LOCAL_TASK}/device:{kind}:{index}", kind)
            for kind, count in counts.items()
            for index in range(count)
        ]

    def as_default(self) -> contextlib.AbstractContextManager[Session]:
        """Have `eval` and `run` use this session within the block, which does not close it."""
        return defaults.pushed(defaults.stacks.sessions, self)

    def close(self) -> None:
        """Free the variables and plans, and wake any run that waits on a queue."""
        self.runtime.close()
        self._calls.discard(list(self._calls))

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # Late in Python's shutdown, this module's own names are gone.
        if hasattr(self, "runtime") and not is_finalizing():
            self.runtime.close()

    def __enter__(self) -> Self:
        if self._entered:
            raise RuntimeError(
                "`with session` is not re-entrant, as leaving it closes the session."
                " Use `with session.as_default()`."
            )
        self._entered = True
        self._as_default.enter_context(self.graph.as_default())
        self._as_default.enter_context(self.as_default())
        return self

    def __exit__(self, *exception: object) -> None:
        self._entered = False
        self._as_default.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one from when it is made until it is closed."""

    def __init__(
        self,
        target: str = "",
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        *,
        backend: str | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> None:
        super().__init__(target, graph, config, backend=backend, device=device, precision=precision)
        if any(isinstance(x, InteractiveSession) for x in defaults.stacks.sessions):
            warnings.warn(
                "An interactive session is already active. It keeps its memory until it is closed.",
                stacklevel=2,
            )
        self._as_default.enter_context(self.as_default())
        if graph is not None:
            self._as_default.enter_context(graph.as_default())

    def close(self) -> None:
        super().close()
        self._as_default.close()
