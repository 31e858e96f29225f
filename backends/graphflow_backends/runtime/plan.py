"""A program made ready to run, whatever the shapes of its inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from graphflow_backends import host
from graphflow_backends.blame import blame
from graphflow_backends.planner.cut import Place, Stage, cut
from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_backends.runtime.segments import SegmentStep
from graphflow_format.dtypes import Array, as_dtype
from graphflow_format.errors import OpError
from graphflow_format.program import Program
from graphflow_format.shapes import TensorType

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime

Step = Callable[[Sequence[Array]], list[Array]]


class Plan:
    """`run` takes an array of the right dtype for each input, and gives one for each output."""

    def __init__(self, program: Program, runtime: Runtime) -> None:
        stages, self._results = cut(order_variables(prune(program)))
        self._steps = [(_step(stage, runtime), stage.slots) for stage in stages]
        self.run: Step = self._run_steps
        count = len(program.inputs)
        in_order = list(range(count + len(program.outputs)))
        if len(stages) == 1 and [*stages[0].slots, *self._results] == in_order:
            self.run = self._steps[0][0]

    def _run_steps(self, inputs: Sequence[Array]) -> list[Array]:
        values = list(inputs)
        for step, slots in self._steps:
            values += step([values[slot] for slot in slots])
        return [values[slot] for slot in self._results]


def _step(stage: Stage, runtime: Runtime) -> Step:
    if stage.place is Place.RUNTIME:
        return _single_op(stage.program, runtime)
    plugin = runtime.plugin if stage.place is Place.PLUGIN else runtime.store.host
    return SegmentStep(stage.program, plugin, runtime.store).run


def _single_op(program: Program, runtime: Runtime) -> Step:
    """The step for a program of inputs, constants and one op that the runtime runs itself."""
    *sources, node = program.nodes
    constants = [source.attrs["value"] for source in sources[len(program.inputs) :]]
    positions = [index for index, _ in node.inputs]
    wanted = [output for _, output in program.outputs]
    kernel = host.bind(node, runtime)

    def run(inputs: Sequence[Array]) -> list[Array]:
        available = [*inputs, *constants]
        operands = [available[position] for position in positions]
        try:
            results = kernel(*operands)
        except OpError as error:
            if error.node_def is not None:
                raise
            types = [TensorType(as_dtype(x.dtype), x.shape) for x in operands]
            raise blame(type(error), node, error.message, types) from error.__cause__
        return [results[output] for output in wanted]

    return run
