"""Runs a model's outputs and gradients on several plugins, and finds where they part."""

from __future__ import annotations

import dataclasses
import functools
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from graphflow.autodiff import gradients
from graphflow.framework.build import convert_to_tensor
from graphflow.framework.tensor import Operation, Tensor
from graphflow.ops.arrays import placeholder
from graphflow.saving.bundles import needed_by
from graphflow.saving.model import Model
from graphflow.workflows.differences import LEAST_SCALE, Difference, difference, largest
from graphflow_backends.runtime.segments import INTERPRETED_RUNS
from graphflow_format.dtypes import Array, string, variant
from graphflow_format.errors import OpError, UnimplementedError
from graphflow_format.ops.state import VARIABLE
from graphflow_format.program import Bundle, Node, Program
from graphflow_format.shapes import TensorType

REFERENCE = "numpy"
# Enough to meet the interpreted form, and the compiled one with its buffers in use.
_RUNS = INTERPRETED_RUNS + 2
_MADE_UP_SIZE = 4
_NUDGE = 32  # epsilons of each weight: more than rounding moves it, and far less than a fault


class Culprit(NamedTuple):
    """The first op that gives another result than the reference does from the same inputs."""

    name: str
    op: str
    inputs: list[str]
    difference: Difference


class Verdict(NamedTuple):
    """A plugin "agrees", "differs", "fails" or finds the model "unsupported".

    It "drifts" if results differ, but no op does, and by no more than the reference's own results
    move when the weights are nudged: rounding has tipped something like a ReLU's input over zero.
    """

    backend: str
    outcome: str
    differences: Mapping[str, Difference] = {}
    culprit: Culprit | None = None
    error: str | None = None


def made_up(wanted: TensorType, generator: np.random.Generator) -> Array:
    """A value that most models can take: floats within (0, 1), and otherwise zeros and ones."""
    shape = [_MADE_UP_SIZE if size is None else size for size in wanted.shape or ()]
    if wanted.dtype.is_floating:
        return np.asarray(generator.uniform(0.05, 0.95, shape), wanted.dtype.numpy)
    bits = np.asarray(generator.integers(2, size=shape))
    return (bits.astype(bytes) if wanted.dtype is string else bits).astype(wanted.dtype.numpy)


def _seeded(node: Node) -> Node:
    """So that a random op with no seed draws alike on each plugin."""
    attrs: dict[str, Any] = {
        key: dataclasses.replace(x, nodes=list(map(_seeded, x.nodes)))
        if isinstance(x, Program)
        else x
        for key, x in node.attrs.items()
    }
    if attrs.get("seed") == attrs.get("seed2") == 0:
        attrs["seed2"] = zlib.crc32(node.name.encode()) + 1
    return node._replace(attrs=attrs)


def _nudged(bundle: Bundle, sign: int) -> Bundle:
    generator, values = np.random.default_rng(0), dict(bundle.values)
    for info in bundle.variables:
        node = bundle.nodes[info.node]
        name = node.attrs["shared_name"]
        if info.trainable and node.types[0].dtype.is_floating and name in values:
            x = values[name]
            steps = sign * _NUDGE * generator.choice([-1, 1], x.shape)
            values[name] = np.asarray(x * (1 + steps * np.finfo(x.dtype).eps), x.dtype)
    return dataclasses.replace(bundle, values=values)


class Comparison:
    """Computes the reference's results, for `check` to hold each other plugin against.

    The gradients are those of a randomly weighted sum of all float outputs: a plain sum would hide
    faults, since that of a softmax is constant. `without_gradients` says why there are none.
    """

    def __init__(
        self,
        bundle: Bundle,
        feeds: Mapping[str, Array],
        generator: np.random.Generator,
        tolerance: float | None = None,
        allow_files: bool = False,
    ) -> None:
        self._bundle = dataclasses.replace(bundle, nodes=list(map(_seeded, bundle.nodes)))
        self._feeds, self._tolerance, self._allow_files = feeds, tolerance, allow_files
        self.without_gradients: str | None = None
        with Model(self._bundle, REFERENCE, "cpu", allow_files) as model:
            self._weights = {
                name: np.asarray(generator.uniform(0.5, 1.5, np.shape(value)), value.dtype)
                for name, value in model.run(**feeds).items()
                if model.outputs[name].dtype.is_floating
            }
        self._expected = [values for _, values in self._runs(self._bundle, REFERENCE, "cpu")]

    def _prepare(self, model: Model) -> tuple[dict[str, Tensor], dict[Tensor, Array]]:
        """What to fetch, by the name that it is reported under, and what to feed."""
        fetches = dict(model.outputs)
        feeds = {model.inputs[name]: value for name, value in self._feeds.items()}
        sources: dict[str, Any] = {name: model.inputs[name] for name in self._feeds}
        sources |= {name: v for name, v in model.variables.items() if v.trainable}
        sources = {name: x for name, x in sources.items() if x.dtype.is_floating}
        if not (self._weights and sources):
            return fetches, feeds
        with model.graph.as_default():
            ys = [model.outputs[name] for name in self._weights]
            weights = [placeholder(y.dtype, y.type.shape) for y in ys]
            try:
                found = gradients(ys, [*sources.values()], weights)
            except LookupError as error:
                self.without_gradients = str(error)
                return fetches, feeds
            for name, gradient in zip(sources, found, strict=True):
                if gradient is not None:
                    fetches[f"gradient for {name}"] = convert_to_tensor(gradient)
        return fetches, feeds | dict(zip(weights, self._weights.values(), strict=True))

    def _runs(
        self, bundle: Bundle, backend: str, device: str | None, every_op: bool = False
    ) -> Iterator[tuple[dict[str, Tensor], dict[str, Array]]]:
        with Model(bundle, backend, device, self._allow_files) as model:
            fetches, feeds = self._prepare(model)
            if every_op:
                needed = needed_by(model.graph, [x.op.index for x in fetches.values()], ())
                ops = [model.graph.operations[index] for index in sorted(needed)]
                fetches = {
                    x.name: x
                    for op in ops
                    for x in op.outputs
                    if op.region is None
                    and op.type not in (VARIABLE, "Placeholder")
                    and x.dtype is not variant
                }
            for _ in range(_RUNS):
                values = model.session.run(fetches, feeds)
                yield fetches, {name: np.asarray(values[name]) for name in fetches}

    def _differences(
        self, got: Mapping[str, Array], expected: Mapping[str, Array]
    ) -> dict[str, Difference]:
        """The rounding in a gradient that cancels to zero follows the size of the others."""
        outputs = self._bundle.signature.outputs
        steepest = max([1, *(largest(x) for name, x in expected.items() if name not in outputs)])
        return {
            name: difference(
                got[name], x, self._tolerance, LEAST_SCALE * (1 if name in outputs else steepest)
            )
            for name, x in expected.items()
        }

    def _worst(self, bundle: Bundle, backend: str, device: str | None) -> dict[str, Difference]:
        """Each result's largest difference from the reference in any run."""
        pairs = zip(self._runs(bundle, backend, device), self._expected, strict=True)
        runs = [self._differences(got, expected) for (_, got), expected in pairs]
        return {
            name: max((run[name] for run in runs), key=lambda x: (not x.agrees, x.relative))
            for name in runs[0]
        }

    @functools.cached_property
    def _sensitivity(self) -> dict[str, float]:
        """How far each result moves when the weights are nudged, one way or the other."""
        moves = [self._worst(_nudged(self._bundle, sign), REFERENCE, "cpu") for sign in (1, -1)]
        return {name: max(move[name].relative for move in moves) for name in moves[0]}

    def _own_difference(
        self, reference: Model, feeds: Mapping[Any, Array], x: Tensor, got: Mapping[str, Array]
    ) -> Difference:
        """That of one op alone: the reference repeats it on the inputs that the plugin gave it."""
        op: Operation = reference.graph.get_operation_by_name(x.op.name)
        operands = {y: got[y.name] for y in op.inputs if y.name in got and y.op.type != "Const"}
        expected = np.asarray(reference.session.run(x.name, {**feeds, **operands}))
        # A sum that cancels is rounded at the size of its terms.
        scales = [largest(value) for y, value in operands.items() if y.dtype.is_floating]
        return difference(got[x.name], expected, self._tolerance, max([LEAST_SCALE, *scales]))

    def _culprit(self, backend: str, device: str | None) -> Culprit | None:
        """None if the fault needs ops to be fused, which fetching each of them prevents."""
        runs = (self._runs(self._bundle, *x, True) for x in [(REFERENCE, "cpu"), (backend, device)])
        with Model(self._bundle, REFERENCE, "cpu", self._allow_files) as reference:
            _, feeds = self._prepare(reference)
            for (tensors, expected), (_, got) in zip(*runs, strict=True):
                for name, x in tensors.items():
                    if difference(got[name], expected[name], self._tolerance).agrees:
                        continue
                    if not (own := self._own_difference(reference, feeds, x, got)).agrees:
                        return Culprit(
                            x.op.name, x.op.type, [str(y.type) for y in x.op.inputs], own
                        )
        return None

    def check(self, backend: str, device: str | None = None) -> Verdict:
        try:
            worst = self._worst(self._bundle, backend, device)
            wrong = {name: x.relative for name, x in worst.items() if not x.agrees}
            if not wrong:
                return Verdict(backend, "agrees", worst)
            culprit = self._culprit(backend, device)
            drifts = not culprit and all(
                share < 2 * self._sensitivity[name] for name, share in wrong.items()
            )
            return Verdict(backend, "drifts" if drifts else "differs", worst, culprit)
        except UnimplementedError as error:
            return Verdict(backend, "unsupported", error=error.message)
        except Exception as error:  # a plugin may fail in any way, and the others are still wanted
            message = error.message if isinstance(error, OpError) else repr(error)
            return Verdict(backend, "fails", error=message)
