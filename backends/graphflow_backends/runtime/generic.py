"""numpy's kernels, with native's generic products among them. Nothing is compiled for a shape."""

from __future__ import annotations

from graphflow_backends.eager import Writer
from graphflow_backends.plugins.native.eager import product_writer
from graphflow_backends.plugins.numpy.backend import NumpyPlugin
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.terms import Term


class GenericProductsPlugin(NumpyPlugin):
    def __init__(self, plain: NumpyPlugin) -> None:
        super().__init__()
        self._plain, self.scratch = plain, plain.scratch

    def writer(self, term: Term) -> Writer | None:
        product = product_writer(term)
        if product is None:
            return super().writer(term)

        def write(left: Array, right: Array, out: Array) -> None:
            """The kernel is compiled when it is first needed, which is in the midst of a run."""
            nonlocal product
            try:
                if product:
                    product(left, right, out)
                    return
            except Exception as error:
                self._plain.report_failed_move(error)
                product = None
            out[...] = self.kernel(term)(left, right)

        return write
