"""Samples of the ops that update variables. Each reference gives the variables' new values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from graphflow_backends.conformance.families.indexing import COMBINATIONS, scatter_nd
from graphflow_backends.conformance.samples import Draw, sample
from graphflow_format.errors import InvalidArgumentError, OutOfRangeError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ops import SCHEMAS

sample("ReadVariable", lambda x: x, lambda d: [d(2, 3)], lambda d: [d()])
sample("IsVariableInitialized", lambda x: True, lambda d: [d(2)])
sample("InitializedValue", lambda x, start: x, lambda d: [d(2), d(2)])
sample(
    "Assign",
    lambda x, y: y,
    lambda d: [d(2, 3), d(2, 3)],
    lambda d: [d(), d()],
    lambda d: [d(0), d(0)],
    validate_shape=True,
)
sample("Assign", lambda x, y: y, lambda d: [d(2), d(3, 1)], validate_shape=False)
sample("Assign", InvalidArgumentError, lambda d: [d(2), d(3)], validate_shape=True)
for _how in ("Add", "Sub"):
    sample(f"Assign{_how}", COMBINATIONS[_how], lambda d: [d(2, 3), d(2, 3)], lambda d: [d(), d()])
    sample(f"Assign{_how}", InvalidArgumentError, lambda d: [d(3), d(1)])
sample("Increment", lambda x: x + 1, lambda d: [d.of(2)], limit=3)
sample("Increment", OutOfRangeError, lambda d: [d.of(3)], limit=3)


def _scatter(how: str, x: Array, indices: Array, updates: Array) -> Array:
    return scatter_nd(how, x, indices[..., None], updates)


for _how in COMBINATIONS:
    sample(
        f"Scatter{_how}",
        functools.partial(_scatter, _how),
        lambda d: [d(4, 2), [[3, 1], [3, 0]], d.positive(2, 2, 2)],
        lambda d: [d(3), np.array([2, 2]), d.positive()],
        lambda d: [d(3, 2), [], d(0, 2)],
    )
    sample(f"Scatter{_how}", InvalidArgumentError, lambda d: [d(3), [0, 3], d.positive(2)])
for _how in ("Update", "Add", "Sub"):
    sample(
        f"ScatterNd{_how}",
        functools.partial(scatter_nd, _how),
        lambda d: [d(3, 2), [[2, 1], [0, 0], [2, 1]], d(3)],
    )
    sample(f"ScatterNd{_how}", InvalidArgumentError, lambda d: [d(3, 2), [[0, 0], [0, 2]], d(2)])


def _soft_threshold(x: Array, amount: Array) -> Array:
    return np.asarray(x - np.clip(x, -amount, amount))


def _momentum(
    nesterov: bool, w: Array, a: Array, g: Array, lr: Array, momentum: Array
) -> list[Array]:
    a = momentum * a + g
    return [w - lr * g - lr * momentum * a if nesterov else w - lr * a, a]


def _adam(w: Array, m: Array, v: Array, g: Array, *settings: Array) -> list[Array]:
    lr, beta1, beta2, epsilon, power1, power2 = settings
    m, v = beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2
    return [w - lr * (1 - power2) ** 0.5 / (1 - power1) * m / (v**0.5 + epsilon), m, v]


def _adadelta(
    w: Array, a: Array, u: Array, g: Array, lr: Array, rho: Array, epsilon: Array
) -> list[Array]:
    a = rho * a + (1 - rho) * g**2
    step = ((u + epsilon) / (a + epsilon)) ** 0.5 * g
    return [w - lr * step, a, rho * u + (1 - rho) * step**2]


def _centered_rms_prop(
    w: Array, ms: Array, mg: Array, mom: Array, g: Array, *settings: Array
) -> list[Array]:
    lr, rho, momentum, epsilon = settings
    ms, mg = rho * ms + (1 - rho) * g**2, rho * mg + (1 - rho) * g
    mom = momentum * mom + lr * g / (ms - mg**2 + epsilon) ** 0.5
    return [w - mom, ms, mg, mom]


def _rms_prop(
    w: Array, ms: Array, mom: Array, g: Array, lr: Array, rho: Array, *settings: Array
) -> list[Array]:
    ms = rho * ms + (1 - rho) * g**2
    mom = settings[0] * mom + lr * g / (ms + settings[1]) ** 0.5
    return [w - mom, ms, mom]


def _ftrl(w: Array, n: Array, z: Array, g: Array, *settings: Array) -> list[Array]:
    lr, l1, l2, shrinkage, power = settings
    total = n + g**2
    z = z + g + 2 * shrinkage * w - (total**-power - n**-power) / lr * w
    return [-_soft_threshold(z, l1) / (total**-power / lr + 2 * l2), total, z]


def _proximal(w: Array, g: Array, lr: Array, l1: Array, l2: Array) -> list[Array]:
    return [_soft_threshold(w - lr * g, lr * l1) / (1 + lr * l2)]


def _dual_averaging(
    w: object, total: Array, squares: Array, g: Array, *settings: Array
) -> list[Array]:
    lr, l1, l2, step = settings
    total, squares = total + g, squares + g**2
    return [
        -lr * _soft_threshold(total, l1 * step) / (l2 * step * lr + squares**0.5),
        total,
        squares,
    ]


# A power that may not be positive, and a count of steps.
_LAST_SETTINGS = {"Ftrl": -0.4, "AdagradDA": 3}


def _optimizer(name: str, reference: Callable[..., list[Array]], **attrs: Any) -> None:
    schema = SCHEMAS[f"Apply{name}"]
    held, settings = schema.variable_count, len(schema.inputs) - schema.variable_count - 1

    def make(shape: tuple[int, ...], rows: list[int] | None, d: Draw) -> list[Array]:
        # The first slot is the largest, because for some rules it bounds the square of the second.
        slots = [d(*shape, low=1, high=2)] + [d(*shape, low=0.1, high=0.5) for _ in range(held)]
        gradient = [d(*shape)] if rows is None else [d(len(rows), *shape[1:]), rows]
        scalars = [d(low=0.2, high=0.7) for _ in range(settings)]
        if name in _LAST_SETTINGS:
            scalars[-1] = d.of(_LAST_SETTINGS[name])
        return [d(*shape), *slots[: held - 1], *gradient, *scalars]

    def on_rows(*inputs: Array) -> list[Array]:
        tables, (gradient, indices, *scalars) = list(inputs[:held]), inputs[held:]
        for row in set(indices.tolist()):
            new = reference(*(x[row] for x in tables), gradient[indices == row].sum(0), *scalars)
            for table, values in zip(tables, new, strict=True):
                table[row] = values
        return tables

    sample(
        schema.name,
        reference,
        *(functools.partial(make, shape, None) for shape in [(2, 3), ()]),
        **attrs,
    )
    if (sparse := f"Sparse{schema.name}") in SCHEMAS:
        sample(
            sparse,
            on_rows,
            *(functools.partial(make, (4, 2), rows) for rows in ([3, 0, 3, 3], [1], [])),
            **attrs,
        )
        sample(sparse, InvalidArgumentError, functools.partial(make, (4, 2), [0, 4]), **attrs)


_optimizer("GradientDescent", lambda w, g, lr: [w - lr * g])
_optimizer("Momentum", functools.partial(_momentum, False), use_nesterov=False)
_optimizer("Momentum", functools.partial(_momentum, True), use_nesterov=True)
_optimizer("Adam", _adam)
_optimizer("Adagrad", lambda w, a, g, lr: [w - lr * g / (a + g**2) ** 0.5, a + g**2])
_optimizer("Adadelta", _adadelta)
_optimizer("RMSProp", _rms_prop)
_optimizer("CenteredRMSProp", _centered_rms_prop)
_optimizer("Ftrl", _ftrl)
_optimizer("ProximalGradientDescent", _proximal)
_optimizer(
    "ProximalAdagrad",
    lambda w, a, g, lr, *rest: [*_proximal(w, g, lr / (a + g**2) ** 0.5, *rest), a + g**2],
)
_optimizer("AdagradDA", _dual_averaging)
