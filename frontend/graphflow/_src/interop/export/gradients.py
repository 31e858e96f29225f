"""The ops that a library may not differentiate by itself. They get the graph's own gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from graphflow._src.autodiff import gradients
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.graph import Graph
from graphflow._src.interop.export.library import Library
from graphflow._src.interop.export.selection import alone
from graphflow._src.interop.export.stages import Stage
from graphflow._src.ops import arrays
from graphflow_backends.planner.arrays import Value
from graphflow_format.ir.program import Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS

Callee = Callable[[Library, Sequence[Value]], Sequence[Value]]

# Differentiating the expansion of one of these gives something else than TensorFlow does.
DISPUTED = frozenset(
    name
    for names in (
        # At ties and kinks
        "Abs Maximum Minimum Relu Relu6 Softplus UnsortedSegmentMax UnsortedSegmentMin",
        "TensorScatterUpdate TensorScatterMax TensorScatterMin TruncateMod",
        # At zeros and poles, and where a result that is not chosen overflows
        "Sqrt Rsqrt Reciprocal Pow DivNoNan MulNoNan Xdivy Xlogy Elu Selu UnsortedSegmentProd",
        # For labels that do not add up to one
        "SoftmaxCrossEntropyWithLogits",
    )
    for name in names.split()
)


class OwnGradient:
    """One op, and its gradient as a program, which can be differentiated in turn."""

    def __init__(
        self,
        node: Node,
        inputs: Sequence[TensorType],
        label: str,
        prepare: Callable[[Program], Callee],
    ) -> None:
        """`label` names its rule in the table of gradients."""
        self._program, self._label, self._prepare = alone(node, inputs), label, prepare
        self._backward: dict[tuple[int, ...], Callee] = {}
        self.forward = (prepare if SCHEMAS[node.op].composite else Stage)(self._program)
        self.float_inputs = [index for index, x in enumerate(inputs) if x.dtype.is_floating]
        self.float_outputs = [index for index, y in enumerate(node.types) if y.dtype.is_floating]

    def __call__(self, library: Library, operands: Sequence[Value]) -> Sequence[Value]:
        return library.apply(self, operands)

    def backward(
        self,
        library: Library,
        wanted: tuple[int, ...],
        forward: Sequence[Value],
        upstream: Sequence[Value],
    ) -> dict[int, Value]:
        """The gradients of the `wanted` inputs. `forward` has the op's inputs and then outputs."""
        if wanted not in self._backward:
            self._backward[wanted] = self._prepare(self._differentiated(wanted))
        given = [*forward, *(upstream[index] for index in self.float_outputs)]
        results = self._backward[wanted](library, given)
        return dict(zip(wanted, map(library.array, results), strict=True))

    def _differentiated(self, wanted: tuple[int, ...]) -> Program:
        *sources, node = self._program.nodes
        with Graph().as_default() as graph:
            xs = [graph.append(source).outputs[0] for source in sources]
            with graph.gradient_override_map(
                {node.op: self._label} if self._label != node.op else {}
            ):
                outputs = graph.add_op(node.op, xs, node.attrs, node.name).outputs
            ys = [outputs[index] for index in self.float_outputs]
            seeds = [arrays.placeholder(y.dtype, y.shape) for y in ys]
            found = gradients(ys, [xs[i] for i in wanted], seeds, unconnected_gradients="zero")
            results = tuple(convert_to_tensor(gradient).address for gradient in found)
        return Program(graph.nodes, tuple(x.address for x in (*xs, *outputs, *seeds)), results)
