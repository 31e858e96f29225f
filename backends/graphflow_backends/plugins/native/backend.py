"""The native plugin. Its arrays are numpy's."""

from __future__ import annotations

import dataclasses
import functools

from graphflow_backends.eager.arena import Arena
from graphflow_backends.plugin import CONTROL, Executable, Segment
from graphflow_backends.plugins.native import triangular, truncated_normal
from graphflow_backends.plugins.native.control import ControlSchedule
from graphflow_backends.plugins.native.lowering import Lowering
from graphflow_backends.plugins.native.machine import this_machine
from graphflow_backends.plugins.native.memory import allocate
from graphflow_backends.plugins.native.program import Program, executable
from graphflow_backends.plugins.native.weights import Cache, Weights
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_backends.reference.kernels import KERNELS
from graphflow_format.ir.dtypes import PORTABLE
from graphflow_format.ir.primitives import IN_BFLOAT16
from graphflow_format.ir.terms import PRIMITIVES


class NativePlugin(NumpyPlugin):
    # Expansions fuse with what is around them, so only these few are kept whole.
    kernels = {name: kernel for name, kernel in KERNELS.items() if not PRIMITIVES[name].expansion}  # noqa: RUF012
    kernels |= {rounding.name: KERNELS[x.name] for x, rounding in IN_BFLOAT16.items()}
    kernels |= {
        name: KERNELS[name] for name in ("philox", "top_k", "sparse_dot", "partial_sparse_dot")
    }
    kernels |= dict.fromkeys(CONTROL, ControlSchedule)
    host_kernels = {  # noqa: RUF012
        "MatrixTriangularSolve": triangular.solve,
        "TruncatedNormal": truncated_normal.fill,
    }
    dtypes = PORTABLE
    any_shape = False

    def interpret(self, segment: Segment) -> None:  # type: ignore[override]
        return None

    @functools.cached_property
    def prepared(self) -> Cache:
        return Cache()

    def compile(self, segment: Segment) -> Executable:
        return self.scratch.executable(self, segment, functools.partial(self._build, segment))

    def _build(self, segment: Segment, arena: Arena) -> Executable:
        machine = dataclasses.replace(this_machine(), any_shape=self.any_shape)
        weights = Weights(segment, self, self.prepared, machine)
        schedule = ControlSchedule(weights.segment, machine)
        kernels = Lowering(schedule, weights).lowered()
        allocate(kernels, arena, machine)
        program = Program(self, kernels, machine)
        return weights.before(executable(weights.segment, schedule, program, arena))


class AnyShapePlugin(NativePlugin):
    """For a stage whose shapes share their code."""

    any_shape = True
