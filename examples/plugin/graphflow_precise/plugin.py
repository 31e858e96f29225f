"""A plugin that computes every float in 64 bits, and rounds once, at the end of a segment.

Comparing it with another plugin shows how much of a result is rounding error.
"""

import numpy as np

from graphflow_backends.hooks import Offer, hookimpl
from graphflow_backends.plugin import CheckFailed, Plugin
from graphflow_backends.plugins.numpy.kernels import KERNELS
from graphflow_format.errors import NotFoundError


class PrecisePlugin(Plugin):
    kernels = KERNELS

    def __init__(self, device):
        if device != "cpu":
            raise NotFoundError.because(f"The precise backend has no device {device!r}")

    def to_device(self, array):
        return np.array(array)

    def to_host(self, value):
        return np.array(value)

    def compute(self, term, operands):
        # Copies, because numpy's scatter kernels change their first operand.
        result = self.kernels[term.op](*(x.copy() for x in operands), **term.attrs)
        if term.op == "check" and result is not None:
            raise CheckFailed(term, result)
        return result

    def compile(self, segment):
        @np.errstate(all="ignore")
        def run(inputs, cells):
            values = {}
            for term in segment.terms:
                if term.op == "input":
                    value = inputs[term.attrs["index"]]
                elif term.op == "state":
                    value = cells[term.attrs["index"]].value
                elif term.op == "constant":
                    value = term.attrs["value"]
                else:
                    value = self.compute(term, [values[x] for x in term.inputs])
                values[term] = np.asarray(value, float if term.dtype.is_floating else None)
            # Every check has passed, so the state may change.
            for index, term in segment.writes.items():
                cells[index].value = np.array(values[term], term.dtype.numpy)
            return [np.array(values[term], term.dtype.numpy) for term in segment.outputs]

        return run


@hookimpl
def graphflow_plugin():
    return Offer("Floats in 64 bits", "numpy", "pip install numpy", PrecisePlugin)
