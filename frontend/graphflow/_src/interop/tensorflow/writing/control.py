"""The rules for branches and loops, whose programs become functions."""

from __future__ import annotations

import functools

from graphflow._src.interop.tensorflow.writing.emitter import Emitter, Value
from graphflow._src.interop.tensorflow.writing.lists import empty_list
from graphflow._src.interop.tensorflow.writing.programs import Function
from graphflow._src.interop.tensorflow.writing.rules import rule
from graphflow_format.ir import shapes
from graphflow_format.ir.program import Program


def _choice(
    op: str, e: Emitter, selector: Value, inputs: list[Value], **branches: Program
) -> list[Value]:
    functions = {role: Function(e, role, inputs, program) for role, program in branches.items()}
    columns = list(zip(*(function.results for function in functions.values()), strict=True))
    names = {role: function.returning(function.results) for role, function in functions.items()}
    outputs = e.outputs(
        op,
        selector,
        inputs,
        Tout=tuple(column[0].dtype for column in columns),
        output_shapes=[functools.reduce(shapes.either, (x.shape for x in xs)) for xs in columns],
        **(names if op == "If" else {"branches": list(names.values())}),
    )
    # Where only one branch makes a list, the others give a blank one of any type.
    sides = [max(xs, key=lambda x: bool(x.element and x.element.node)) for xs in columns]
    return [y._replace(element=x.element) for x, y in zip(sides, outputs, strict=True)]


for _op in ("If", "Case"):
    rule(_op)(functools.partial(_choice, _op))


@rule("While")
def _while(
    e: Emitter, inputs: list[Value], cond: Program, body: Program, carried: int
) -> list[Value]:
    """TensorFlow's loop carries everything: the state, then the lists, then what never changes."""
    test, step = Function(e, "cond", inputs, cond), Function(e, "body", inputs, body)
    lists, longer = [], []
    for position, x in enumerate(step.results[carried:], carried):
        lists.append(empty_list(e, x.dtype)._replace(shape=(), element=x))
        test.argument(lists[-1], position)
        longer.append(step.emitter("TensorListPushBack", step.argument(lists[-1], position), x))
    state, fixed = step.arguments[:carried], step.arguments[carried:]
    outputs = e.outputs(
        "While",
        [*inputs[:carried], *lists, *inputs[carried:]],
        cond=test.returning(test.results),
        body=step.returning([*step.results[:carried], *longer, *fixed]),
        output_shapes=[x.shape for x in (*state, *lists, *fixed)],
    )
    finals = zip([*step.results[:carried], *lists], outputs, strict=False)
    return [y._replace(element=x.element) for x, y in finals]
