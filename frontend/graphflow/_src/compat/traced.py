"""`tf.function` and `tf.GradientTape`, as they are in graph mode: two more ways to build ops."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from graphflow._src.autodiff.driver import UnconnectedGradients, behind, gradients_within
from graphflow._src.compat.nest import flatten_up_to
from graphflow._src.core import nest
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.effects import in_program_order
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.specs import TensorSpec, TypeSpec
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Nested, TensorLike
from graphflow._src.ops.arrays import identity
from graphflow._src.ops.control import group
from graphflow._src.variables.variable import Variable


def _argument(value: object) -> object:
    return convert_to_tensor(value) if isinstance(value, (np.ndarray, np.generic)) else value


def _fitted(spec: TypeSpec, value: TensorLike) -> object:
    given = convert_to_tensor(value, spec.dtype) if isinstance(spec, TensorSpec) else value
    if not (isinstance(given, (Operand, spec.value_type)) and spec.is_compatible_with(given)):
        raise ValueError(f"The input_signature has {spec!r}, but the argument is {given!r}")
    return given


def _result(leaf: object) -> object:
    """A leaf of a function's result, under the control dependencies in force."""
    if isinstance(leaf, nest.Composite):
        return leaf.rebuilt(identity(x) for x in leaf.components() if x is not None)
    if isinstance(leaf, (Operand, np.ndarray, np.generic, int, float, complex, str, bytes)):
        return identity(leaf)
    return group(leaf) if isinstance(leaf, Operation) else leaf


def function(
    func: Callable[..., object] | None = None,
    input_signature: Sequence[Nested[TypeSpec]] | None = None,
    autograph: bool = True,
    experimental_autograph_options: object = None,
    experimental_relax_shapes: bool = False,
    experimental_compile: bool | None = None,
) -> Callable[..., Any]:
    """A decorator. Each call builds the function's ops, whose side effects all run, in order.

    Python's own control flow is never converted: an `if` or a `while` on a tensor is an error.
    """
    if func is None:
        return functools.partial(function, input_signature=input_signature)

    @functools.wraps(func)
    def call(*args: object, **kwargs: object) -> object:
        if input_signature is not None:
            first = max(len(args) - len(input_signature), 0)  # past a method's `self`
            typed = map(_fitted_structure, input_signature, args[first:])
            args = (*args[:first], *typed)
        with in_program_order(get_default_graph()) as last:
            result = func(*map(_argument, args), **{k: _argument(x) for k, x in kwargs.items()})
        if result is None:
            return group(last)
        with control_dependencies(last):
            return nest.map_structure(_result, result)

    vars(call)["python_function"] = func
    return call


def _fitted_structure(specs: Nested[TypeSpec], value: object) -> object:
    pairs = zip(nest.flatten(specs), flatten_up_to(specs, value, False), strict=True)
    return nest.pack_sequence_as(specs, [_fitted(*pair) for pair in pairs])


class GradientTape:
    """Gradients by way of the ops that are built inside its `with` blocks, and no others."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watches_trainable = persistent, watch_accessed_variables
        self._graph = get_default_graph()
        self._start: int | None = None  # where the open block's ops begin
        self.reset()

    def reset(self) -> None:
        """Forget all that was recorded and watched."""
        self._recorded: set[Operation] = set()
        self._watched: set[Tensor] = set()
        self._spent = False
        if self._start is not None:
            self._start = self._graph.version

    def __enter__(self) -> Self:
        if self._start is not None:
            raise ValueError("The tape is already recording")
        self._start = self._graph.version
        return self

    def __exit__(self, *exception: object) -> None:
        self._recorded, self._start = self._ops(), None

    def _ops(self) -> set[Operation]:
        newest = () if self._start is None else self._graph.operations[self._start :]
        return self._recorded.union(newest)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """No gradient passes through the ops that are built in this inner block."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def watch(self, tensor: Nested[Operand]) -> None:
        """Have gradients for this too. Trainable variables are watched by default."""
        for x in nest.flatten(tensor):
            if not isinstance(x, Operand):
                raise ValueError(f"A tape watches tensors and variables, not {x!r}")
            self._watched.add(x.handle)

    def _variables(self) -> Iterable[Variable]:
        every: Iterable[Variable] = self._graph.variables.values()
        by_default = self._watches_trainable
        return (x for x in every if x.handle in self._watched or (by_default and x.trainable))

    def watched_variables(self) -> tuple[Variable, ...]:
        """Those that the recorded ops read."""
        read = {x for op in self._ops() for x in op.inputs}
        return tuple(x for x in self._variables() if x.snapshot in read)

    def gradient(
        self,
        target: Nested[TensorLike],
        sources: Nested[Operand],
        output_gradients: Nested[TensorLike] | None = None,
        unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE,
    ) -> Any:
        """The gradients of the sum of `target`, nested as `sources` is."""
        if self._spent:
            raise RuntimeError("A tape gives gradients only once, unless it is persistent")
        self._spent = not self._persistent
        ys, variables = [*map(convert_to_tensor, nest.flatten(target))], [*self._variables()]
        recorded = self._ops() | {x.snapshot.op for x in variables}
        watched = self._watched | {x.handle for x in variables}
        taped = set()
        for op in behind(ys, recorded.__contains__):
            if not watched.isdisjoint(op.inputs):
                watched.update(op.outputs)
                taped.add(op)
        weights = None if output_gradients is None else nest.flatten(output_gradients)
        found = gradients_within(
            ys, nest.flatten(sources), weights, taped.__contains__, unconnected_gradients, watched
        )
        return nest.pack_sequence_as(sources, found)
