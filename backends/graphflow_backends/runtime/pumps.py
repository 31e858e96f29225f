"""Runs a queue runner's op for many elements at once, where that gives the same elements."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import numpy as np

from graphflow_backends.host.inputs.chunks import Consumer
from graphflow_backends.host.inputs.functions import Function
from graphflow_backends.planner.handover import IN_TURNS
from graphflow_backends.planner.prune import prune
from graphflow_format.errors import OpError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import Array, int32
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.traits import DEQUEUES

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

# How far a runner reads ahead of the room in its queue.
_MOST_RECORDS = 512
_MOST_BYTES = 1 << 20
_COUNT = TensorType(int32, ())
_FOR_MANY = {"ReaderReadV2": "ReaderReadUpToV2", "QueueDequeueV2": "QueueDequeueUpToV2"}


def _raise(error: OpError) -> NoReturn:
    raise error


def _alone(node: Node, handles: list[Node], fed: list[TensorType]) -> Program:
    """A program of one op, which takes some resources and then the program's inputs."""
    nodes = [*handles, *(placeholder(node.name, x) for x in fed)]
    refs = tuple((index, 0) for index in range(len(nodes)))
    types = tuple(TensorType(x.dtype, None) for x in node.types)
    outputs = tuple((len(nodes), index) for index in range(len(types)))
    nodes.append(node._replace(inputs=refs, types=types))
    return Program(nodes, refs[len(handles) :], outputs, (len(refs),))


class Pump:
    """For an enqueue of a function of one record, or of one element of another runner's queue."""

    def __init__(
        self,
        source: Node,
        origins: list[Node],
        function: Function,
        enqueue: Program,
        runtime: Runtime,
    ) -> None:
        self._function, self._put = function, runtime.plan(enqueue).run
        self._get = runtime.plan(
            _alone(source._replace(op=_FOR_MANY[source.op]), origins, [_COUNT])
        ).run
        size = source._replace(op="QueueSizeV2", attrs={}, types=(_COUNT,))
        self._waiting = (
            runtime.plan(_alone(size, origins, [])).run if source.op == "QueueDequeueV2" else None
        )
        self._consumer = Consumer(_raise, started={function})
        self._count = 1

    @classmethod
    def of(cls, program: Program, runtime: Runtime) -> Pump | None:
        """`program` has one target and nothing else."""
        nodes = prune(program).nodes
        found = [index for index, node in enumerate(nodes) if node.op in DEQUEUES]
        if len(found) != 1 or nodes[-1].op != "QueueEnqueueV2":
            return None
        source, enqueue = nodes[found[0]], nodes[-1]
        handles = [nodes[index] for index, _ in (*source.inputs, enqueue.inputs[0])]
        if (
            source.op not in _FOR_MANY
            or any(x.controls for x in (source, enqueue))
            or any(x.inputs or x.controls for x in handles)
        ):
            return None
        *origins, target = handles
        if source.op == "QueueDequeueV2" and not (
            origins[0].op == "FIFOQueueV2"
            and origins[0] is not target
            and all(map(shapes.is_known, origins[0].attrs["shapes"]))
            and runtime.waits.has_runner(origins[0].attrs["shared_name"])
        ):
            return None
        element = tuple((found[0], index) for index in range(len(source.types)))
        work = Program(nodes, element, enqueue.inputs[1:])
        function = Function(prune(work), runtime)
        if not function.is_vectorised:
            return None
        many = enqueue._replace(op="QueueEnqueueManyV2", attrs={IN_TURNS: True})
        fed = [TensorType(work.type_of(ref).dtype, None) for ref in work.outputs]
        return cls(source, origins, function, _alone(many, [target], fed), runtime)

    def _next_chunk(self) -> list[Array]:
        if self._waiting:
            return self._get([np.array(max(int(self._waiting([])[0]), 1), np.int32)])
        keys, values = self._get([np.array(self._count, np.int32)])
        self._count = min(_MOST_RECORDS, 1 + _MOST_BYTES // (1 + len(values[-1])))
        return [keys, values]

    def run(self) -> None:
        for _, results in self._function.over(iter([self._next_chunk()]), (), self._consumer):
            self._put(results)
