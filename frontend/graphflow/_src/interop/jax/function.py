"""A model as a pure function of jax arrays."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from graphflow._src.interop.export.calling import ModelFunction
from graphflow._src.interop.export.evaluation import Branch, Loop
from graphflow._src.interop.export.gradients import OwnGradient
from graphflow._src.interop.export.library import Library, NotStatic
from graphflow._src.interop.export.selection import Names
from graphflow._src.interop.jax import flow as jax_flow
from graphflow_backends.plugins.jax.kernels import KERNELS
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.ir.terms import Sizes, Term

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

_DRAWS: dict[str, Callable[..., Any]] = {
    "RandomUniform": jax.random.uniform,
    "RandomStandardNormal": jax.random.normal,
    "TruncatedNormal": lambda key, *others: jax.random.truncated_normal(key, -2, 2, *others),
}
# These ask for 64 bits, which jax has only in its 64-bit mode.
_IN_EITHER_MODE: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("cast", "truncate"), lambda x, dtype: x.astype(_held_as(dtype.numpy))),
    "argmax": jnp.argmax,
    "argmin": jnp.argmin,
    "argsort": jnp.argsort,
}


def _held_as(dtype: Any) -> Any:
    return jax.dtypes.canonicalize_dtype(dtype)


def _from_numpy(array: Array) -> Any:
    dtype = _held_as(array.dtype)
    if dtype != array.dtype:
        # The extremes stand for "no limit", and keep that meaning.
        limits: Any = np.finfo if dtype.kind == "f" else np.iinfo
        wide, narrow = limits(array.dtype), limits(dtype)
        array = np.select([array == wide.min, array == wide.max], [narrow.min, narrow.max], array)
        if dtype.kind != "f" and (array.astype(dtype) != array).any():
            raise OverflowError("An integer needs 64 bits, and jax's 64-bit mode is off")
    return jnp.asarray(array, dtype)


class _Jax(Library):
    kernels = {**KERNELS, **_IN_EITHER_MODE}  # noqa: RUF012

    def __init__(self, state: dict[str, Any], key: Any) -> None:
        super().__init__(state)
        self._has_key = key is not None
        state[jax_flow.KEY] = np.zeros(2, np.uint32) if key is None else key

    @classmethod
    def kernel(cls, term: Term) -> Callable[..., Any]:
        return functools.partial(cls.kernels[term.op], **term.attrs)

    def from_numpy(self, array: Array) -> Any:
        return _from_numpy(array)

    def to_numpy(self, x: Any) -> Array | None:
        return None if isinstance(x, jax.core.Tracer) else np.asarray(x)

    def stop_gradient(self, x: Any) -> Any:
        return lax.stop_gradient(x)

    def apply(self, op: OwnGradient, operands: Sequence[Any]) -> Sequence[Any]:
        traced = {i: x for i, x in enumerate(operands) if isinstance(x, jax.core.Tracer)}
        known = {i: x for i, x in enumerate(operands) if i not in traced}
        wanted = tuple(index for index in op.float_inputs if index in traced)
        if not wanted:
            return op.forward(self, operands)

        def merged(traced: dict[int, Any]) -> list[Any]:
            return [x for _, x in sorted((known | traced).items())]

        @jax.custom_vjp
        def function(traced: dict[int, Any]) -> list[Any]:
            return list(map(self.array, op.forward(self, merged(traced))))

        def forward(traced: dict[int, Any]) -> Any:
            results = function(traced)
            return results, (traced, results)

        def backward(saved: Any, upstream: Any) -> Any:
            found = op.backward(self, wanted, [*merged(saved[0]), *saved[1]], upstream)
            return ({index: found.get(index) for index in saved[0]},)

        function.defvjp(forward, backward)
        return function(traced)

    def draw(self, op: str, shape: Sizes, dtype: DType) -> Any:
        if not self._has_key:
            problem = f"{op} draws the same numbers in each call: use function(params, key, ...)"
            warnings.warn(problem, stacklevel=1)
        self.state[jax_flow.KEY], key = jax.random.split(self.state[jax_flow.KEY])
        return _DRAWS[op](key, shape, _held_as(dtype.numpy))

    def scan(self, loop: Loop, values: Sequence[Any]) -> Sequence[Any] | None:
        with contextlib.suppress(NotStatic):  # and then it is unrolled, if its condition is known
            return jax_flow.scan(self, loop, values)
        return None

    def repeat(self, loop: Loop, values: Sequence[Any]) -> Sequence[Any]:
        return jax_flow.repeat(self, loop, values)

    def choose(self, branch: Branch, condition: Any, values: Sequence[Any]) -> Sequence[Any]:
        return jax_flow.choose(self, branch, condition, values)


def to_jax(
    model: NamedGraph, outputs: Names, with_updates: bool
) -> tuple[Callable[..., Any], dict[str, Any]]:
    run = ModelFunction(model, outputs, "jax")
    values, trainable = run.selection.values, run.selection.trainable
    others = {name: _from_numpy(values.pop(name)) for name in list(values)}
    start = {name: others.pop(name) for name in list(others) if name in trainable}
    needed, constants = set(start), list(map(_from_numpy, run.constants))

    def typed(name: str, value: Any) -> Any:
        x = value if isinstance(value, jax.Array) else np.asarray(value)
        run.require_input(name, x.dtype.kind == "f" and x.size > 0, x.shape)
        dtype = run.types[name].dtype.numpy
        return x.astype(_held_as(dtype) if isinstance(x, jax.Array) else dtype)

    def function(params: Mapping[str, Any], key: Any = None, /, **inputs: Any) -> Any:
        if faults := (needed - params.keys()) | (params.keys() - needed - others.keys()):
            raise ValueError(f"These params are missing or unknown: {', '.join(sorted(faults))}")
        library = _Jax(others | {name: jnp.asarray(x) for name, x in params.items()}, key)
        results = run(library, {name: typed(name, x) for name, x in inputs.items()}, constants)
        updates = {name: library.state[name] for name in run.assigned}
        return (results, updates) if with_updates else results

    return function, start
