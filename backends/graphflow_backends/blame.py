"""Error messages that point at the user's line."""

from __future__ import annotations

import linecache
from collections.abc import Iterable

from graphflow_format.errors import OpError
from graphflow_format.ir.program import Node
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Term

_MOST_INPUTS = 8


def describe_op(name: str, op: str, inputs: Iterable[TensorType]) -> str:
    types = [str(x) for x in inputs]
    if len(types) > _MOST_INPUTS:
        types[_MOST_INPUTS:] = [f"and {len(types) - _MOST_INPUTS} more"]
    return f"op '{name}' ({op})" + (f" with inputs {', '.join(types)}" if types else "")


def blame(
    kind: type[OpError], node: Node, problem: str, inputs: Iterable[TensorType] = ()
) -> OpError:
    lines = [problem, f"  in {describe_op(node.name, node.op, inputs)}"]
    if node.origin is not None:
        file, line = node.origin
        lines.append(f'  built at File "{file}", line {line}')
        if source := linecache.getline(file, line).strip():
            lines.append(f"    {source}")
    return kind(node, None, "\n".join(lines))


def blame_check(check: Term, value: int) -> OpError:
    """The error for a `check` term that met `value`."""
    assert check.source is not None
    node, inputs = check.source
    return blame(check.attrs["error"], node, check.attrs["message"].format(value), inputs)
