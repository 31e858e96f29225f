"""Control flow that the runtime drives, with a plan for each of the programs that an op holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from graphflow_backends.host.table import HostKernel, binder
from graphflow_format.dtypes import Array
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.program import Node

if TYPE_CHECKING:
    from graphflow_backends.runtime.runtime import Runtime


def _truth(condition: Array) -> bool:
    if condition.shape:
        raise InvalidArgumentError.because("The condition must be a scalar")
    return bool(condition)


@binder("If")
def _if(node: Node, runtime: Runtime) -> HostKernel:
    otherwise, then = (runtime.plan(node.attrs[name]) for name in ("else_branch", "then_branch"))
    return lambda condition, *arguments: (then if _truth(condition) else otherwise).run(arguments)


@binder("While")
def _while(node: Node, runtime: Runtime) -> HostKernel:
    cond, body = (runtime.plan(node.attrs[name]).run for name in ("cond", "body"))
    carried = len(node.types)

    def loop(*arguments: Array) -> list[Array]:
        values = [*map(np.array, arguments[:carried]), *arguments[carried:]]
        while _truth(cond(values)[0]):
            runtime.require_open()
            values[:carried] = body(values)
        return values[:carried]

    return loop
