"""What the CPU's loops can compute, and which kernels the other terms get."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from graphflow_backends.fused.fusion import Abilities
from graphflow_backends.fused.kernels import Call, Expr, Kernel, Loop, copy, load
from graphflow_backends.fused.schedule import Schedule
from graphflow_backends.fused.views import View
from graphflow_backends.fused.windows import canvas, margins, with_padding
from graphflow_backends.plugin import Segment
from graphflow_backends.plugins.native.bfloat16 import as_pairs, in_full_precision, with_narrowings
from graphflow_backends.plugins.native.convolutions import wanted_padding
from graphflow_backends.plugins.native.expressions import EXPRESSIONS
from graphflow_backends.plugins.native.kernels import Contraction, Result
from graphflow_backends.plugins.native.machine import Machine
from graphflow_backends.plugins.native.plans import PLANS
from graphflow_backends.plugins.native.profiles import Profile
from graphflow_backends.plugins.native.reductions import in_parts
from graphflow_backends.plugins.native.short_rows import with_rows_joined
from graphflow_format.ir.dtypes import float16, float32, float64, uint16
from graphflow_format.ir.primitives import POOLS, PRODUCTS, Padding
from graphflow_format.ir.terms import Term


def _abilities(profile: Profile) -> Abilities:
    return Abilities(lambda term: term.op in EXPRESSIONS, accumulates=True, tuning=profile.loops)


def _frames(segment: Segment, abilities: Abilities, profile: Profile) -> dict[Term, Padding]:
    """The large expressions that a convolution pads, which are best computed inside the padding."""
    reshaped = {term.inputs[0] for term in segment.terms if term.op == "reshape"}
    frames = {}
    for term in map(in_full_precision, segment.terms):
        if term.op in ("conv", "conv_input_grad") and term.dtype in (float32, float64):
            image = term.inputs[0]
            may_frame = image.size >= profile.framed_from_size and image not in reshaped
            if (
                may_frame
                and abilities.is_expression(image)
                and (padding := wanted_padding(term, profile))
            ):
                frames[image] = padding
    return frames


class CpuSchedule(Schedule):
    def __init__(self, segment: Segment, machine: Machine) -> None:
        self.machine, abilities = machine, _abilities(machine.profile)
        segment = with_narrowings(segment, machine)
        self._frames = _frames(segment, abilities, machine.profile)
        self._framed: dict[tuple[View, Padding], View] = {}
        super().__init__(segment, abilities)

    def recast(self, kernel: Kernel) -> Sequence[Kernel]:
        if not isinstance(kernel, Loop):
            return [kernel]
        if kernel.identity is not None or self.machine.any_shape:
            return in_parts(kernel, self.machine.profile)
        return with_rows_joined(kernel, self.machine.lanes(float32), self.machine.profile)

    def plan(self, term: Term, operands: list[View], out: View) -> list[Kernel]:
        if term.dtype is float16 and term.op in PRODUCTS | POOLS:
            return self._in_float32(term, operands, out)
        if term.op in PLANS:
            return PLANS[term.op](term, operands, out, self.machine) or [Call(term, operands, out)]
        if term.op in PRODUCTS and term.dtype in (float32, float64):
            factors = [as_pairs(x) if x.dtype is uint16 else x for x in operands]
            return [Contraction(term, factors, Result(out))]
        return [Call(term, operands, out)]

    def _in_float32(self, term: Term, operands: list[View], out: View) -> list[Kernel]:
        """Sums of float16 are rounded only once."""
        *wide, result = (View.scratch(float32, x.shape) for x in (*operands, out))
        for x, to in zip(operands, wide, strict=True):
            self.kernels.append(copy(Expr("cast", float32, [load(x)]), to))
        kernels = self.plan(dataclasses.replace(term, dtype=float32), wide, result)
        return [*kernels, copy(Expr("cast", float16, [load(result)]), out)]

    def scratch_for(self, term: Term) -> View:
        plain = super().scratch_for(term)
        if (padding := self._frames.get(term)) is None:
            return plain
        whole, inside = canvas(plain, padding)
        self.kernels += margins(whole, padding, 0)
        seen, around = map(as_pairs, (inside, whole)) if term.dtype is uint16 else (inside, whole)
        self._framed[seen, padding] = around
        return inside

    def padded(self, image: View, padding: Padding, kernels: list[Kernel]) -> View:
        """An image with zeros around it. Any kernels that it takes are added to those given."""
        framed = self._framed.get((image, padding))
        return framed or with_padding(image, padding, 0, kernels, self.tuning)
