"""Runs a model's outputs and gradients on several plugins, and finds where they diverge."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphflow._src.autodiff import gradients
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.models.model import Model
from graphflow._src.ops.arrays import placeholder
from graphflow._src.saving.bundles import needed_by
from graphflow._src.variables.variable import Variable
from graphflow._src.workflows.differences import LEAST_SCALE, Difference, difference, largest
from graphflow_backends.runtime.tiers import INTERPRETED_RUNS
from graphflow_format.errors import OpError, UnimplementedError
from graphflow_format.ir.dtypes import Array, string, variant
from graphflow_format.ir.program import VARIABLE, Bundle, Node, Program
from graphflow_format.ir.shapes import TensorType

REFERENCE = "numpy"
# Enough runs to reach both the interpreted tier and the compiled one, with its buffers reused.
_RUNS = INTERPRETED_RUNS + 2
_MADE_UP_SIZE = 4
_NUDGE = 32  # epsilons of each weight: more than rounding moves it, and far less than a fault
_TENTH = 0.1


class Culprit(NamedTuple):
    """The first op that gives another result than the reference does from the same inputs."""

    name: str
    op: str
    inputs: list[str]
    difference: Difference


class Verdict(NamedTuple):
    """A plugin "agrees", "differs", "fails" or finds the model "unsupported".

    It "drifts" if results differ, but no op does, and by no more than the reference's own results
    move when the weights and inputs are nudged: rounding has tipped, say, a ReLU's input over zero.
    It is "incomplete" if none differs, but some are `not_compared`, each for the reason given.
    """

    backend: str
    outcome: str
    differences: Mapping[str, Difference] = {}
    culprit: Culprit | None = None
    error: str | None = None
    not_compared: Mapping[str, str] = {}


def made_up(wanted: TensorType, generator: np.random.Generator) -> Array:
    """A value that most models can take: floats within (0, 1), and otherwise zeros and ones."""
    shape = [_MADE_UP_SIZE if size is None else size for size in wanted.shape or ()]
    if wanted.dtype.is_floating:
        return np.asarray(generator.uniform(0.05, 0.95, shape), wanted.dtype.numpy)
    bits = np.asarray(generator.integers(2, size=shape))
    return (bits.astype(bytes) if wanted.dtype is string else bits).astype(wanted.dtype.numpy)


def _seeded(node: Node) -> Node:
    """So that a random op with no seed draws alike on each plugin."""
    attrs: dict[str, object] = {
        key: dataclasses.replace(x, nodes=list(map(_seeded, x.nodes)))
        if isinstance(x, Program)
        else x
        for key, x in node.attrs.items()
    }
    if attrs.get("seed") == attrs.get("seed2") == 0:
        attrs["seed2"] = zlib.crc32(node.name.encode()) + 1
    return node._replace(attrs=attrs)


def _nudged(
    bundle: Bundle, feeds: Mapping[str, Array], sign: int
) -> tuple[Bundle, dict[str, Array]]:
    """`sign` is 1, -1, or 0 to change nothing."""
    generator, values = np.random.default_rng(0), dict(bundle.values)

    def nudged(x: Array) -> Array:
        if x.dtype.kind != "f" or not sign:
            return x
        steps = sign * _NUDGE * generator.choice([-1, 1], x.shape)
        return np.asarray(x * (1 + steps * np.finfo(x.dtype).eps), x.dtype)

    for info in bundle.variables:
        name = bundle.nodes[info.node].attrs["shared_name"]
        if info.trainable and name in values:
            values[name] = nudged(values[name])
    return dataclasses.replace(bundle, values=values), {k: nudged(x) for k, x in feeds.items()}


def _why_empty(values: Sequence[Array]) -> str | None:
    """Every plugin would agree on a result that holds no number."""
    if not any(x.size for x in values):
        return "it is empty"
    return (
        "it is all NaN" if all(x.dtype.kind == "f" and np.isnan(x).all() for x in values) else None
    )


class Comparison:
    """Computes the reference's results, for `check` to hold each other plugin against.

    The gradients are those of a randomly weighted sum of all float outputs: a plain sum would hide
    faults, since that of a softmax is constant. `without_gradients` names the inputs and
    variables that have none.
    """

    def __init__(
        self,
        bundle: Bundle,
        feeds: Mapping[str, Array],
        generator: np.random.Generator,
        tolerance: float | None = None,
        allow_files: bool = False,
        with_gradients: bool = True,
    ) -> None:
        self._bundle = dataclasses.replace(bundle, nodes=list(map(_seeded, bundle.nodes)))
        self._feeds, self._tolerance, self._allow_files = feeds, tolerance, allow_files
        self.without_gradients: list[str] = []
        self._lacking_rules: dict[str, str] = {}
        self._with_gradients = with_gradients
        with Model(self._bundle, REFERENCE, "cpu", allow_files) as model:
            self._weights = {
                name: np.asarray(generator.uniform(0.5, 1.5, np.shape(value)), value.dtype)
                for name, value in model.run(**feeds).items()
                if model.outputs[name].dtype.is_floating
            }
        self._expected = [values for _, values in self._runs(REFERENCE, "cpu")]

    def _prepare(
        self, model: Model, given: Mapping[str, Array]
    ) -> tuple[dict[str, Tensor], dict[Tensor, Array]]:
        """What to fetch, by the name that it is reported under, and what to feed."""
        fetches = dict(model.outputs)
        feeds = {model.inputs[name]: value for name, value in given.items()}
        sources: dict[str, Tensor | Variable] = {name: model.inputs[name] for name in self._feeds}
        sources |= {name: v for name, v in model.variables.items() if v.trainable}
        sources = {name: x for name, x in sources.items() if x.dtype.is_floating}
        if not self._with_gradients:
            return fetches, feeds
        with model.graph.as_default():
            weights = {
                name: placeholder(model.outputs[name].dtype, model.outputs[name].type.shape)
                for name in self._weights
            }
            found = self._gradients(model, weights, sources)
        self.without_gradients = [name for name in sources if name not in found]
        fetches |= {f"gradient for {name}": x for name, x in found.items()}
        return fetches, feeds | {x: self._weights[name] for name, x in weights.items()}

    def _gradients(
        self, model: Model, weights: Mapping[str, Tensor], sources: Mapping[str, Tensor | Variable]
    ) -> dict[str, Tensor]:
        """Of the outputs in `weights`, but for any that has an op with no gradient rule."""

        def of(names: Sequence[str]) -> dict[str, Tensor]:
            if not (names and sources):
                return {}
            ys = [model.outputs[name] for name in names]
            found = gradients(ys, [*sources.values()], [weights[name] for name in names])
            pairs = zip(sources, found, strict=True)
            return {name: convert_to_tensor(x) for name, x in pairs if x is not None}

        with contextlib.suppress(LookupError):
            return of([*weights])
        usable = []
        for name in weights:
            try:
                of([name])
                usable.append(name)
            except LookupError as error:
                self._lacking_rules[f"gradients of {name}"] = str(error)
        return of(usable)

    def _runs(
        self, backend: str, device: str | None, every_op: bool = False, nudge: int = 0
    ) -> Iterator[tuple[dict[str, Tensor], dict[str, Array]]]:
        bundle, given = _nudged(self._bundle, self._feeds, nudge)
        with Model(bundle, backend, device, self._allow_files) as model:
            fetches, feeds = self._prepare(model, given)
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

    def _worst(self, backend: str, device: str | None, nudge: int = 0) -> dict[str, Difference]:
        """Each result's largest difference from the reference in any run."""
        pairs = zip(self._runs(backend, device, nudge=nudge), self._expected, strict=True)
        runs = [self._differences(got, expected) for (_, got), expected in pairs]
        return {
            name: max((run[name] for run in runs), key=lambda x: (not x.agrees, x.relative))
            for name in runs[0]
        }

    @functools.cached_property
    def _sensitivity(self) -> dict[str, Difference]:
        """How far each result moves when the weights and inputs are nudged, either way."""
        moves = [self._worst(REFERENCE, "cpu", sign) for sign in (1, -1)]
        return {name: max(move[name] for move in moves) for name in moves[0]}

    def _why_not_compared(self, name: str, worst: Difference) -> str | None:
        values = [run[name] for run in self._expected]
        if not worst.absolute:
            return _why_empty(values)
        # The floor on the scale is only for a result that is rounding noise.
        size = max(map(largest, values))
        is_lost = size and worst.absolute > size * max(_TENTH, self._tolerance or 0)
        if is_lost and self._sensitivity[name].absolute < worst.absolute * _TENTH:
            return f"it is too small to judge: it differs by {worst.absolute:.2g} in {size:.2g}"
        return None

    def _own_difference(
        self, reference: Model, feeds: Mapping[Tensor, Array], x: Tensor, got: Mapping[str, Array]
    ) -> Difference:
        """One op's own error: the reference repeats it on the inputs that the plugin gave it."""
        op: Operation = reference.graph.get_operation_by_name(x.op.name)
        operands = {y: got[y.name] for y in op.inputs if y.name in got and y.op.type != "Const"}
        expected = np.asarray(reference.session.run(x.name, {**feeds, **operands}))
        # A sum that cancels is rounded at the size of its terms.
        scales = [largest(value) for y, value in operands.items() if y.dtype.is_floating]
        return difference(got[x.name], expected, self._tolerance, max([LEAST_SCALE, *scales]))

    def _culprit(self, backend: str, device: str | None) -> Culprit | None:
        """None if the fault needs ops to be fused, which fetching each of them prevents."""
        runs = (self._runs(*x, True) for x in [(REFERENCE, "cpu"), (backend, device)])
        with Model(self._bundle, REFERENCE, "cpu", self._allow_files) as reference:
            _, feeds = self._prepare(reference, self._feeds)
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
            worst = self._worst(backend, device)
            reasons = {k: self._why_not_compared(k, x) for k, x in worst.items() if x.agrees}
            left_out = self._lacking_rules | {name: why for name, why in reasons.items() if why}
            worst = {name: x for name, x in worst.items() if name not in left_out}
            wrong = {name: x.relative for name, x in worst.items() if not x.agrees}
            culprit = self._culprit(backend, device) if wrong else None
            if culprit or any(x >= 2 * self._sensitivity[k].relative for k, x in wrong.items()):
                outcome = "differs"
            else:
                outcome = "incomplete" if left_out else "drifts" if wrong else "agrees"
            return Verdict(backend, outcome, worst, culprit, not_compared=left_out)
        except UnimplementedError as error:
            return Verdict(backend, "unsupported", error=error.message)
        except Exception as error:  # a plugin may fail in any way, and the others are still wanted
            message = error.message if isinstance(error, OpError) else repr(error)
            return Verdict(backend, "fails", error=message)
