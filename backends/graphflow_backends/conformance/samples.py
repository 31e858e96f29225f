"""Samples: inputs for an op, and a reference that says what it must give for them.

References are written in numpy apart from the ops' expansions, and get their floats as float64.
"""

from __future__ import annotations

import functools
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphflow_backends.conformance.runner import Case, Mismatch, Trial
from graphflow_format.errors import OpError
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import (
    COMPLEX,
    Array,
    DType,
    bfloat16,
    float32,
    float64,
    int32,
    string,
)
from graphflow_format.ir.program import VARIABLE, Attrs, Node, Program
from graphflow_format.ir.rewriting import placeholder
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Effect, Role
from graphflow_format.ops.sources import type_of_array
from graphflow_format.ops.traits import INSPECTORS


class Draw:
    """Seeded arrays of one dtype."""

    def __init__(self, dtype: DType, seed: str) -> None:
        self.dtype = dtype
        self._random = np.random.default_rng(zlib.crc32(seed.encode()))

    def __call__(self, *shape: int, low: float = -2, high: float = 2) -> Array:
        """Floats in [low, high), or integers from a range four times as wide."""
        values = self._random.uniform(max(low, 0) if self.dtype.is_unsigned else low, high, shape)
        if self.dtype is string:
            return np.array([b"%d\0" % (4 * x) for x in np.ravel(values)], object).reshape(shape)
        if self.dtype.is_complex:
            return self.of(values + 1j * self._random.uniform(low, high, shape))
        if self.dtype.is_bool:
            return np.asarray(values > (low + high) / 2)
        return self.of(values if self.dtype.is_floating else np.ceil(4 * values))

    def positive(self, *shape: int) -> Array:
        return self(*shape, low=0.3, high=1.5)

    def of(self, values: object) -> Array:
        return np.array(values, self.dtype.numpy)


Maker = Callable[[Draw], Iterable[object]]
# Takes the inputs, with floats as float64 and static ones as Python values.
Reference = Callable[..., object]


@dataclass(frozen=True)
class Sample:
    family: str
    op: str
    name: str
    make: Maker
    attrs: dict[str, object]
    # Gives the outputs, or for an op that updates variables their new values. Or an error class.
    reference: Reference
    dtypes: list[DType]
    # The dtype of each output. By default bool stays bool, and all else has the sample's dtype.
    out: tuple[DType | None, ...]
    # The inputs to check gradients for: all floats if None, and none at a kink or a pole.
    wrt: tuple[int, ...] | None

    def inputs(self, dtype: DType) -> list[Array]:
        """Python integers, and lists of them, become int32."""
        made = self.make(Draw(dtype, self.name))
        return [
            np.asarray(x, None if isinstance(x, (np.ndarray, np.generic)) else np.int32)
            for x in made
        ]

    def attrs_for(self, dtype: DType) -> Attrs:
        return {
            key: value(dtype) if callable(value) else value for key, value in self.attrs.items()
        }


SAMPLES: list[Sample] = []


def sample(
    op: str,
    reference: Any,
    *makers: Maker,
    dtypes: Iterable[DType] | None = None,
    out: tuple[DType | None, ...] = (),
    wrt: tuple[int, ...] | None = None,
    **attrs: object,
) -> None:
    """Declare an op's samples. Its first runs on all its dtypes, and the rest on common ones."""
    shared = (spec.dtypes for spec in SCHEMAS[op].inputs.values() if spec.shared)
    given = {*(dtypes or next(shared, [float32]))}
    # No plugin sees these, so only the ops that take nothing else are tried on them.
    allowed = sorted(given - COMPLEX - {bfloat16} or given, key=lambda dtype: dtype.name)
    common = [x for x in allowed if x in (float32, float64, int32)] or allowed[:1]
    family = sys._getframe(1).f_globals["__name__"].rpartition(".")[2]
    for make in makers:
        number = sum(other.op == op for other in SAMPLES)
        chosen = allowed if number == 0 or dtypes else common
        SAMPLES.append(
            Sample(family, op, f"{op}/{number}", make, attrs, reference, chosen, out, wrt)
        )


def _expected(sample: Sample, dtype: DType, inputs: list[Array]) -> list[Array]:
    schema, arguments = SCHEMAS[sample.op], []
    for (_, spec), x in zip(schema.specs(len(inputs)), inputs, strict=True):
        wide = x.astype(np.float64) if x.dtype.kind == "f" else x.copy()
        arguments.append(x.tolist() if spec.role is Role.STATIC else wide)
    results = sample.reference(*arguments)
    arrays = []
    for index, result in enumerate(results if isinstance(results, (list, tuple)) else [results]):
        stated = sample.out[index] if index < len(sample.out) else None
        array = np.asarray(
            result, object if (stated or dtype) is string and isinstance(result, bytes) else None
        )
        arrays.append(
            array if array.dtype == bool and not stated else array.astype((stated or dtype).numpy)
        )
    return arrays


def _trial(sample: Sample, dtype: DType) -> Trial:
    schema, attrs, inputs = SCHEMAS[sample.op], sample.attrs_for(dtype), sample.inputs(dtype)
    held, types = schema.variable_count, [type_of_array(x) for x in inputs]
    nodes = [placeholder(f"x{index}", x) for index, x in enumerate(types)]
    for index, node in enumerate(nodes[:held]):
        nodes[index] = node._replace(op=VARIABLE, attrs={**node.attrs, "shared_name": node.name})
    refs = tuple((index, 0) for index in range(len(inputs)))
    vague = [schema.infer([TensorType(x.dtype, None) for x in types], attrs)]
    nodes.append(Node(sample.op, "op", refs, attrs, vague[0]))
    outputs = tuple((len(refs), index) for index in range(len(vague[0])))
    program = Program(nodes, refs[held:], outputs, (len(refs),))
    state = dict(enumerate(inputs[:held]))
    if Effect.RANDOM in schema.effects:
        state[len(refs)] = np.array([0, attrs["seed2"]], np.int64)
    if isinstance(sample.reference, type) and issubclass(sample.reference, OpError):
        return Trial(program, inputs[held:], state=state, error=sample.reference)

    exact = schema.infer(types, attrs)
    if Effect.HOST not in schema.effects and not all(shapes.is_known(x.shape) for x in exact):
        raise Mismatch(f"the inputs' shapes are known, but the type rule gives {exact}")
    vague.append(schema.infer([TensorType(x.dtype, shapes.unknown(x.rank)) for x in types], attrs))
    expected = _expected(sample, dtype, inputs)
    if held and sample.op not in INSPECTORS:
        new_state = dict(enumerate(expected))
        return Trial(
            program, inputs[held:], expected[:1], state, new_state, inferred=[exact, *vague]
        )
    return Trial(program, inputs[held:], expected, state, inferred=[exact, *vague])


# Cases that are whole programs, each named first for the op that it is about.
PROGRAMS: list[Case] = []


def op_cases() -> Iterator[Case]:
    for each in SAMPLES:
        for dtype in each.dtypes:
            yield Case(
                each.family, f"{each.name}/{dtype.name}", functools.partial(_trial, each, dtype)
            )
    yield from PROGRAMS


def uncovered() -> set[str]:
    """The ops that have no case. Composites need none, as no plugin sees them."""
    ops = {name for name, schema in SCHEMAS.items() if not schema.composite}
    return ops - {case.name.partition("/")[0] for case in op_cases()}
