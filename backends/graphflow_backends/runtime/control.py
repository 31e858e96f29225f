"""Control flow that the runtime drives, with a plan for each of the programs that an op holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from graphflow_backends.host.lists import TensorList
from graphflow_backends.host.table import HostKernel
from graphflow_backends.runtime.loops import FusedLoop
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime


def _truth(condition: Array) -> bool:
    if condition.shape:
        raise InvalidArgumentError.because("The condition must be a scalar")
    return bool(condition)


def _if(node: Node, runtime: Runtime) -> HostKernel:
    otherwise, then = (runtime.plan(node.attrs[name]) for name in ("else_branch", "then_branch"))
    return lambda condition, *arguments: (then if _truth(condition) else otherwise).run(arguments)


def _while(node: Node, runtime: Runtime) -> HostKernel:
    cond, body = (runtime.plan(node.attrs[name]).run for name in ("cond", "body"))
    carried, program = node.attrs["carried"], node.attrs["body"]
    listed = [program.type_of(ref).dtype for ref in program.outputs[carried:]]
    fused = FusedLoop.of(node, runtime)

    def loop(*arguments: Any) -> list[Any]:
        values = list(arguments)
        steps: list[list[Array]] = []
        iterations = 0
        while _truth(cond(values)[0]):
            runtime.between_iterations()
            # The first iteration shows the shapes of what the loop writes to its lists.
            if iterations == 1 and fused and (whole := fused.finish(values, steps[0])):
                return whole
            results = body(values)
            values[:carried] = results[:carried]
            if listed or not iterations:
                steps.append(results[carried:])
            iterations += 1
        finals = values[:carried]
        if not iterations:
            finals = [x if isinstance(x, TensorList) else np.array(x) for x in finals]
        columns = ([step[index] for step in steps] for index in range(len(listed)))
        return [*finals, *map(TensorList.of_items, columns, listed)]

    return loop


BINDERS = {"If": _if, "While": _while}
