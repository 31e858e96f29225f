"""A model as a torch.nn.Module."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, Self, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from graphflow._src.interop.export.calling import ModelFunction
from graphflow._src.interop.export.evaluation import RANDOM
from graphflow._src.interop.export.gradients import OwnGradient
from graphflow._src.interop.export.library import Library, TracingLibrary
from graphflow._src.interop.export.selection import Names
from graphflow_backends.planner.arrays import Body, NotStatic, Value
from graphflow_backends.planner.control import Function, Loop
from graphflow_backends.planner.cut import shape_determining_inputs
from graphflow_backends.planner.lists import ArrayList
from graphflow_backends.plugins.torch.backend import TorchPlugin
from graphflow_backends.plugins.torch.kernels import KERNELS, TORCH_DTYPES
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.primitives import SCATTERS
from graphflow_format.ir.terms import Sizes, Term
from graphflow_format.ops import SCHEMAS

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

_PLUGIN = TorchPlugin("cpu")
_DRAWS: dict[str, Callable[[Tensor], Tensor]] = {
    "RandomUniform": lambda x: x.uniform_(),
    "RandomStandardNormal": lambda x: x.normal_(),
    "TruncatedNormal": lambda x: x.uniform_(-0.9544997, 0.9544997).erfinv() * 2**0.5,
}


class _Context(Protocol):
    """What autograd keeps of a call for its backward pass."""

    op: OwnGradient
    library: Library
    known: dict[int, Array]
    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]

    def save_for_backward(self, *tensors: Value | None) -> None: ...


class _Differentiated(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(op: OwnGradient, library: Library, *operands: Value) -> tuple[Value, ...]:
        results = map(library.array, op.forward(library, operands))
        return tuple(
            library.reshape(y, *y.shape) if any(y is x for x in operands) else y for y in results
        )

    @staticmethod
    def setup_context(
        ctx: _Context,
        inputs: tuple[OwnGradient, Library, *tuple[Value, ...]],
        output: Sequence[Tensor],
    ) -> None:
        ctx.op, ctx.library, *operands = inputs
        ctx.known = {i: x for i, x in enumerate(operands) if isinstance(x, np.ndarray)}
        ctx.save_for_backward(
            *(None if i in ctx.known else x for i, x in enumerate(operands)), *output
        )

    @staticmethod
    def backward(ctx: _Context, *upstream: Tensor) -> tuple[Value | None, ...]:
        needed = ctx.needs_input_grad[2:]
        wanted = tuple(index for index, need in enumerate(needed) if need)
        forward = [ctx.known.get(index, x) for index, x in enumerate(ctx.saved_tensors)]
        found = ctx.op.backward(ctx.library, wanted, forward, upstream)
        return None, None, *map(found.get, range(len(needed)))


_differentiated: Callable[..., Sequence[Value]] = _Differentiated.apply


def _on_a_copy(scatter: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *others: scatter(x.clone(memory_format=torch.contiguous_format), *others)


class _Torch(Library):
    kernels = KERNELS | {name: _on_a_copy(KERNELS[name]) for name in SCATTERS}

    def __init__(self, state: dict[str, Value], device: torch.device) -> None:
        super().__init__(state)
        self.device = device

    @classmethod
    def kernel(cls, term: Term) -> Callable[..., Tensor]:
        kernel = _PLUGIN.kernel(term)
        return _on_a_copy(kernel) if term.op in SCATTERS else kernel

    def from_numpy(self, array: Array) -> Tensor:
        if array.ndim:
            return torch.from_numpy(np.array(array, order="C")).to(self.device)
        return torch.full(
            (), array.item(), dtype=getattr(torch, array.dtype.name), device=self.device
        )

    def to_numpy(self, x: Value) -> Array | None:
        assert isinstance(x, Tensor)
        if type(x) not in (Tensor, torch.nn.Parameter) or x.is_meta:
            return None
        try:
            # Under torch.func.grad, only `tolist` can read a tensor.
            wrapped = torch.func.debug_unwrap(x) is not x
            return np.array(x.tolist()).reshape(x.shape) if wrapped else x.numpy(force=True)
        except RuntimeError:  # under vmap
            return None

    def stop_gradient(self, x: Value) -> Value:
        return x.detach() if isinstance(x, Tensor) else x

    def apply(self, op: OwnGradient, operands: Sequence[Value]) -> Sequence[Value]:
        if torch.is_grad_enabled() and any(isinstance(x, Tensor) for x in operands):
            return _differentiated(op, self, *operands)
        return op.forward(self, operands)

    def draw(self, op: str, shape: Sizes, dtype: DType) -> Tensor:
        return _DRAWS[op](torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=self.device))

    def unstack(self, x: Value) -> Sequence[Value] | None:
        return x.unbind() if isinstance(x, Tensor) else None

    # The meta device has shapes alone, and one pass is enough to show those.

    def repeat(self, loop: Loop[Self], going_on: Value, values: Sequence[Value]) -> list[Value]:
        if self.device.type != "meta" or loop.listed:
            return super().repeat(loop, going_on, values)
        return self._alike(loop.body(self, values), values[: loop.carried])

    def choose(
        self, sides: Sequence[Function[Self]], condition: Value, values: Sequence[Value]
    ) -> list[Value]:
        if self.device.type != "meta":
            return super().choose(sides, condition, values)
        return functools.reduce(self._alike, [side(self, values) for side in sides])

    def _alike(self, results: Sequence[Value], others: Sequence[Value]) -> list[Value]:
        for x, y in zip(results, others, strict=True):
            if x.growing if isinstance(x, ArrayList) else x.shape != y.shape:
                raise NotStatic("A shape depends on the condition")
        return list(map(self.array, results))


class _Exporting(TracingLibrary, _Torch):
    """For torch.export: a loop is written out up to its bound, and both branches are computed."""

    longest_scan = 1024

    def trace(self, body: Body, operands: Sequence[Value]) -> None:
        body(*operands)

    def control(
        self, primitive: str, operands: Sequence[Value], bodies: Sequence[Body], **attrs: int | None
    ) -> Sequence[Value]:
        if primitive == "cond":
            pairs = zip(*(body(*operands[1:]) for body in reversed(bodies)), strict=True)
            return [self.run("select", operands[0], *pair) for pair in pairs]
        if primitive == "while":
            raise NotStatic(f"The loop has no bound of at most {self.longest_scan} iterations")
        count, streams = attrs["carried"], []
        carried, sources = operands[:count], [self.unstack(x) or () for x in operands[count:]]
        for trip in range(attrs["trips"] or 0):
            results = bodies[0](*carried, *(rows[trip] for rows in sources))
            carried = results[:count]
            streams.append([self.reshape(row, 1, *row.shape) for row in results[count:]])
        return [
            *carried,
            *(self.run("concat", *rows, axis=0) for rows in zip(*streams, strict=True)),
        ]


_Run = Callable[..., Sequence[Tensor]]


def _runners(function: ModelFunction) -> tuple[_Run, _Run]:
    """A call of tensors alone, for torch.export and for torch.compile, which may leave it be."""

    def run(
        inputs: dict[str, Tensor], state: dict[str, Tensor], constants: list[Tensor], anchor: Tensor
    ) -> tuple[Value | None, ...]:
        for name, x in inputs.items():
            function.require_input(name, x.is_floating_point(), [*map(int, x.shape)])
        for name, dtype in dtypes.items():
            if state[name].dtype != dtype:
                raise TypeError(
                    f"The graph computes with {name} as {dtype}, not {state[name].dtype}"
                )
        kind = _Exporting if torch.compiler.is_exporting() else _Torch
        library = kind(dict(state), anchor.device)
        # An update must not change what autograd has saved.
        library.state.update({name: state[name].clone() for name in function.assigned})
        typed = {
            name: x.to(anchor.device, TORCH_DTYPES[function.types[name].dtype])
            for name, x in inputs.items()
        }
        outputs = function(library, typed, constants)
        return (*map(outputs.get, names), *(library.state[name] for name in function.assigned))

    program, names = function.selection.whole, list(function.selection.outputs)
    dtypes = {k: getattr(torch, x.dtype.name) for k, x in function.selection.values.items()}
    needs_values = shape_determining_inputs(program) or any(
        SCHEMAS[node.op].effects and node.op not in RANDOM for node in program.nodes
    )
    traced = cast(_Run, torch.compiler.allow_in_graph(run))
    return traced, cast(_Run, torch.compiler.disable(run)) if needs_values else traced


def _as_tensor(value: Tensor | ArrayLike) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, (int, float)):
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    return torch.from_numpy(np.asarray(value).copy())


class GraphModule(torch.nn.Module):
    """Takes a model's inputs by name or in order, and gives a dict of its outputs."""

    _anchor: Tensor

    def __init__(self, model: NamedGraph, outputs: Names) -> None:
        super().__init__()
        function = ModelFunction(model, outputs, "torch")
        self._exported, self._run = _runners(function)
        self._inputs = list(function.selection.required)
        self._outputs, self._assigned = list(function.selection.outputs), function.assigned
        self._attributes: dict[str, str] = {}
        self._constants = [f"_constant_{index}" for index in range(len(function.constants))]
        # Tells the device, even of a model with no variables.
        self.register_buffer("_anchor", torch.empty(0), persistent=False)
        for name, value in zip(self._constants, function.constants, strict=True):
            self.register_buffer(name, _as_tensor(value), persistent=False)
        selection = function.selection
        for name in list(selection.values):
            attribute = name.replace(".", "_")
            while hasattr(self, attribute):
                attribute += "_"
            self._attributes[name] = attribute
            tensor = _as_tensor(selection.values.pop(name))
            if name in selection.trainable:
                self.register_parameter(attribute, torch.nn.Parameter(tensor))
            else:
                self.register_buffer(attribute, tensor)

    def forward(
        self, /, *ordered: Tensor | ArrayLike, **inputs: Tensor | ArrayLike
    ) -> dict[str, Tensor]:
        first = dict(zip(self._inputs, ordered, strict=False))
        if len(ordered) > len(first) or any(name in inputs for name in first):
            raise TypeError(f"Give each of these inputs at most once: {', '.join(self._inputs)}")
        state = {name: getattr(self, attribute) for name, attribute in self._attributes.items()}
        constants = [getattr(self, name) for name in self._constants]
        tensors = {name: _as_tensor(value) for name, value in {**first, **inputs}.items()}
        run = self._exported if torch.compiler.is_exporting() else self._run
        results = run(tensors, state, constants, self._anchor)
        count = len(self._outputs)
        for name, value in zip(self._assigned, results[count:], strict=True):
            state[name].detach().copy_(value.detach())  # an export cannot save a `no_grad`
        pairs = zip(self._outputs, results[:count], strict=True)
        return {name: y for name, y in pairs if y is not None}
