"""A model as a pure function of jax arrays."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import ArrayLike, DTypeLike

from graphflow._src.interop.export.calling import ModelFunction
from graphflow._src.interop.export.gradients import OwnGradient
from graphflow._src.interop.export.library import TracingLibrary
from graphflow._src.interop.export.selection import Names
from graphflow_backends.planner.arrays import Body, Value
from graphflow_backends.plugins.jax.control import CONTROL_KERNELS
from graphflow_backends.plugins.jax.kernels import KERNELS
from graphflow_format.ir.dtypes import Array, DType, as_dtype
from graphflow_format.ir.terms import Sizes, Term

if TYPE_CHECKING:
    from graphflow._src.saving.named_graph import NamedGraph

# Where the state holds the key of random ops. No variable has this name.
_KEY = ""
_DRAWS: dict[str, Callable[..., jax.Array]] = {
    "RandomUniform": jax.random.uniform,
    "RandomStandardNormal": jax.random.normal,
    "TruncatedNormal": lambda key, *others: jax.random.truncated_normal(key, -2, 2, *others),
}
# These ask for 64 bits, which jax has only in its 64-bit mode.
_IN_EITHER_MODE: dict[str, Callable[..., jax.Array]] = {
    **dict.fromkeys(("cast", "truncate"), lambda x, dtype: x.astype(_held_as(dtype.numpy))),
    "argmax": jnp.argmax,
    "argmin": jnp.argmin,
    "argsort": jnp.argsort,
}


def _held_as(dtype: DTypeLike) -> np.dtype[np.generic]:
    return np.dtype(jax.dtypes.canonicalize_dtype(dtype))


def _from_numpy(array: Array) -> jax.Array:
    dtype = _held_as(array.dtype)
    if dtype != array.dtype:
        # The extremes stand for "no limit", and keep that meaning.
        wide, narrow = as_dtype(array.dtype), as_dtype(dtype)
        array = np.select([array == wide.min, array == wide.max], [narrow.min, narrow.max], array)
        if dtype.kind != "f" and (array.astype(dtype) != array).any():
            raise OverflowError("An integer needs 64 bits, and jax's 64-bit mode is off")
    return jnp.asarray(array, dtype)


# What the gradient of an op needs: its traced inputs by position, and its results.
_Saved = tuple[dict[int, Value], list[Value]]
_Named = dict[str, Value]


class _Jax(TracingLibrary):
    longest_scan = 100_000
    kernels = {**KERNELS, **_IN_EITHER_MODE}  # noqa: RUF012

    def __init__(self, state: dict[str, Value], key: jax.Array | None) -> None:
        super().__init__(state)
        self._has_key = key is not None
        state[_KEY] = np.zeros(2, np.uint32) if key is None else key

    @classmethod
    def kernel(cls, term: Term) -> Callable[..., Value]:
        return functools.partial(cls.kernels[term.op], **term.attrs)

    def from_numpy(self, array: Array) -> jax.Array:
        return _from_numpy(array)

    def to_numpy(self, x: Value) -> Array | None:
        return None if isinstance(x, jax.core.Tracer) else np.asarray(x)

    def stop_gradient(self, x: Value) -> Value:
        return lax.stop_gradient(x)

    def apply(self, op: OwnGradient, operands: Sequence[Value]) -> Sequence[Value]:
        traced: dict[int, Value] = {
            i: x for i, x in enumerate(operands) if isinstance(x, jax.core.Tracer)
        }
        known = {i: x for i, x in enumerate(operands) if i not in traced}
        wanted = tuple(index for index in op.float_inputs if index in traced)
        if not wanted:
            return op.forward(self, operands)

        def merged(traced: dict[int, Value]) -> list[Value]:
            return [x for _, x in sorted((known | traced).items())]

        @jax.custom_vjp
        def function(traced: dict[int, Value]) -> list[Value]:
            return list(map(self.array, op.forward(self, merged(traced))))

        def forward(traced: dict[int, Value]) -> tuple[list[Value], _Saved]:
            results = function(traced)
            return results, (traced, results)

        def backward(saved: _Saved, upstream: list[Value]) -> tuple[dict[int, Value | None]]:
            found = op.backward(self, wanted, [*merged(saved[0]), *saved[1]], upstream)
            return ({index: found.get(index) for index in saved[0]},)

        function.defvjp(forward, backward)
        return function(traced)

    def draw(self, op: str, shape: Sizes, dtype: DType) -> jax.Array:
        if not self._has_key:
            problem = f"{op} draws the same numbers in each call: use function(params, key, ...)"
            warnings.warn(problem, stacklevel=1)
        self.state[_KEY], key = jax.random.split(jnp.asarray(self.state[_KEY]))
        return _DRAWS[op](key, shape, _held_as(dtype.numpy))

    def control(
        self, primitive: str, operands: Sequence[Value], bodies: Sequence[Body], **attrs: int | None
    ) -> Sequence[Value]:
        return CONTROL_KERNELS[primitive](*operands, bodies=bodies, **attrs)

    def trace(self, body: Body, operands: Sequence[Value]) -> None:
        jax.eval_shape(body, *operands)


def to_jax(
    model: NamedGraph, outputs: Names, with_updates: bool
) -> tuple[Callable[..., _Named | tuple[_Named, _Named]], dict[str, jax.Array]]:
    run = ModelFunction(model, outputs, "jax")
    values, trainable = run.selection.values, run.selection.trainable
    others = {name: _from_numpy(values.pop(name)) for name in list(values)}
    start = {name: others.pop(name) for name in list(others) if name in trainable}
    needed, constants = set(start), list(map(_from_numpy, run.constants))

    def typed(name: str, value: ArrayLike) -> Value:
        x = value if isinstance(value, jax.Array) else np.asarray(value)
        run.require_input(name, x.dtype.kind == "f" and x.size > 0, x.shape)
        dtype = run.types[name].dtype.numpy
        return x.astype(_held_as(dtype) if isinstance(x, jax.Array) else dtype)

    def function(
        params: Mapping[str, ArrayLike], key: jax.Array | None = None, /, **inputs: ArrayLike
    ) -> _Named | tuple[_Named, _Named]:
        if faults := (needed - params.keys()) | (params.keys() - needed - others.keys()):
            raise ValueError(f"These params are missing or unknown: {', '.join(sorted(faults))}")
        library = _Jax({**others, **{name: jnp.asarray(x) for name, x in params.items()}}, key)
        results = run(library, {name: typed(name, x) for name, x in inputs.items()}, constants)
        updates = {name: library.state[name] for name in run.assigned}
        return (results, updates) if with_updates else results

    return function, start
