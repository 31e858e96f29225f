"""Makes a model's own training step data-parallel, and leaves the model's graph as it is.

The step is copied, with collective ops where each worker's gradients enter the optimizer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from graphflow._src.core.calls import feed_array
from graphflow._src.core.tensor import Tensor
from graphflow._src.models.model import Model
from graphflow._src.workflows.batches import BatchError
from graphflow_backends.planner.accesses import changed_by
from graphflow_backends.planner.prune import prune
from graphflow_backends.workers import Group
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.program import VARIABLE, Node, Program, Ref
from graphflow_format.ir.rewriting import Rewriter
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Effect
from graphflow_format.ops.traits import DENSE_UPDATES, SPARSE_UPDATES

Feeds = Mapping[Tensor, object]


def _rows_and_indices(node: Node) -> tuple[int, ...]:
    """Which inputs of an optimizer's op are the parts of a sparse gradient, if any are."""
    held = SCHEMAS[node.op].variable_count
    if node.op in SPARSE_UPDATES or node.op == "UnsortedSegmentSum":
        return held, held + 1
    return (held + 1, held) if node.op in ("ScatterAdd", "ScatterSub") else ()


class _Copy(Rewriter):
    def __init__(self, program: Program, workers: int) -> None:
        super().__init__(program)
        self.workers = workers
        self.averages: dict[Ref, Ref] = {}
        # The old nodes whose values differ between workers.
        self.local: set[int] = set()
        updates = (node for node in program.nodes if node.op in DENSE_UPDATES)
        self.gradients = dict.fromkeys(
            ref for node in updates for ref in node.inputs if program.nodes[ref[0]].op != VARIABLE
        )

    def add_op(self, op: str, inputs: Sequence[Ref], **attrs: object) -> list[Ref]:
        given: list[TensorType] = [self.nodes[index].types[output] for index, output in inputs]
        types, index = SCHEMAS[op].infer(given, attrs), len(self.nodes)
        self.add(Node(op, f"parallel/{op}_{index}", tuple(inputs), attrs, types))
        return [(index, output) for output in range(len(types))]

    def average(self, wanted: Ref) -> Ref:
        """All the gradients that exist by now travel with the first that is wanted."""
        if wanted not in self.averages:
            by_dtype: dict[DType, list[Ref]] = defaultdict(list)
            for ref in self.gradients:
                if ref[0] in self.local and ref not in self.averages:
                    by_dtype[self.source.type_of(ref).dtype].append(ref)
            for refs in by_dtype.values():
                means = self.add_op("Allreduce", self.refs(refs), reduction="average")
                self.averages.update(zip(refs, means, strict=True))
        return self.averages[wanted]

    def gather(self, ref: Ref, divided: bool) -> Ref:
        rows = self.add_op("Allgather", self.refs([ref]))
        if not divided:
            return rows[0]
        share = np.array(1 / self.workers, self.source.type_of(ref).dtype.numpy)
        return self.add_op("Mul", rows + self.add_op("Const", [], value=share))[0]

    def shared_inputs(self, node: Node) -> dict[int, Ref]:
        """What replaces each input by which a worker's own gradient would enter an update."""
        own = {at: ref for at, ref in enumerate(node.inputs) if ref[0] in self.local}
        if node.op in DENSE_UPDATES:
            return {at: self.average(ref) for at, ref in own.items() if ref in self.gradients}
        parts = _rows_and_indices(node) if "/update_" in node.name else ()
        if own and own.keys() <= set(parts):
            return {at: self.gather(node.inputs[at], divided=at == parts[0]) for at in parts}
        return {}


def _data_parallel(
    program: Program, sharded: Collection[int], trainable: Collection[str], workers: int
) -> Program:
    """`program` is pruned, and `sharded` lists the inputs of which each worker has its own rows."""
    copy = _Copy(program, workers)
    copy.local.update(program.inputs[position][0] for position in sharded)
    for index, node in enumerate(program.nodes):
        shared = copy.shared_inputs(node)
        is_local = any(x[0] in copy.local for at, x in enumerate(node.inputs) if at not in shared)
        if is_local or Effect.RANDOM in SCHEMAS[node.op].effects:
            held = node.inputs[: SCHEMAS[node.op].variable_count]
            copy.local.update([index, *(source for source, _ in held)])
            if names := changed_by(program, node).intersection(trainable):
                raise BatchError(
                    f"Workers cannot share this step: '{node.name}' changes {min(names)} in a way"
                    " that tf.train's optimizers do not. Train in one process, or add an Adam step"
                    " with --learning-rate."
                )
        node = copy.rewired(node)
        inputs = tuple(shared.get(at, ref) for at, ref in enumerate(node.inputs))
        copy.moved[index] = copy.add(node._replace(inputs=inputs))
    return copy.finish()


def shared_step(
    model: Model,
    fetches: Sequence[Any],
    sharded: list[Tensor],
    whole: list[Tensor],
    group: Group,
) -> Callable[[Feeds], list[Array | None]]:
    """Runs `fetches`, a target and perhaps a loss, as one step on the rows of all workers."""
    target, *losses = fetches
    fed = [*sharded, *whole]
    inputs, outputs = (tuple(x.address for x in tensors) for tensors in (fed, losses))
    step = prune(Program(model.graph.nodes, inputs, outputs, (target.index,)))
    trainable = {name for name, variable in model.variables.items() if variable.trainable}
    program = _data_parallel(step, range(len(sharded)), trainable, group.size)
    plan = model.session.runtime.plan(program)

    def run(feeds: Feeds) -> list[Array | None]:
        own = plan.run([feed_array(x, feeds[x]) for x in fed])
        return [None, *(group.allreduce("loss", own, "average") if own else ())]

    return run
