"""Optimizer updates. Each rule is written once, and gives a dense and a sparse op.

A rule takes the variable, its slots, the gradient and scalar settings, and returns the new
variable and slots. Its parameters name the op's inputs.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import reduce

from graphflow_format.ir import primitives as p
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import FLOATS, INDICES
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Term
from graphflow_format.ops.checks import bounded
from graphflow_format.ops.indexing import groups
from graphflow_format.ops.schema import Kind, KnownType, Schema, own, same, variable
from graphflow_format.ops.state import rows_rule
from graphflow_format.ops.traits import DENSE_UPDATES, OPTIMIZER_UPDATES, SPARSE_UPDATES

Rule = Callable[..., list[Term]]


def _shared_shape(tensors: tuple[TensorType, ...]) -> TensorType:
    return TensorType(tensors[0].dtype, reduce(shapes.merge, (x.shape for x in tensors)))


def _update(name: str, sparse: bool = True) -> Callable[[Rule], Rule]:
    """Define Apply<name> from a rule, and SparseApply<name>, which updates the given rows only."""

    def define(rule: Rule) -> Rule:
        signature = inspect.getfullargspec(rule)
        held = signature.args.index("grad")
        inputs = dict.fromkeys(signature.args[:held], variable(FLOATS)) | {"grad": same(FLOATS)}
        settings = dict.fromkeys(signature.args[held + 1 :], same(FLOATS, 0))
        flags = dict.fromkeys(signature.kwonlyargs, Kind.BOOL)

        def sparse_type(*types: TensorType, **_: bool) -> TensorType:
            return rows_rule(_shared_shape(types[:held]), types[held + 1], types[held])

        def sparse_expansion(result: KnownType, *terms: Term, **attrs: bool) -> list[Term]:
            tables, (grad, indices, *scalars) = terms[:held], terms[held:]
            rows = bounded(indices, result.shape[0])
            # Every repeat of a row gets the sum of their gradients, so all compute the same update.
            group = groups(rows)
            totals = p.scatter_add(grad.constant(0).broadcast(grad.shape), group, grad)
            old = [p.take(table, rows, axis=0) for table in tables]
            new = rule(*old, p.take(totals, group, axis=0), *scalars, **attrs)
            return [p.scatter_set(table, rows, x) for table, x in zip(tables, new, strict=True)]

        Schema(
            f"Apply{name}",
            inputs | settings,
            lambda *types, **_: _shared_shape(types[: held + 1]),
            lambda _, *terms, **attrs: rule(*terms, **attrs),
            flags,
            traits=[OPTIMIZER_UPDATES, DENSE_UPDATES],
        )
        if sparse:
            indexed = inputs | {"indices": own(INDICES, 1)} | settings
            Schema(
                f"SparseApply{name}",
                indexed,
                sparse_type,
                sparse_expansion,
                flags,
                traits=[OPTIMIZER_UPDATES, SPARSE_UPDATES],
            )
        return rule

    return define


def _towards(average: Term, sample: Term, decay: Term) -> Term:
    """One step of an exponential moving average."""
    return average + (sample - average) * (1 - decay)


def _shrunk(x: Term, amount: Term) -> Term:
    """`x` moved towards zero by `amount`, and no further than zero."""
    return p.sign(x) * p.maximum(p.abs(x) - amount, 0)


def _proximal(var: Term, grad: Term, rate: Term, l1: Term, l2: Term) -> Term:
    return _shrunk(var - grad * rate, rate * l1) / (1 + l2 * rate)


@_update("GradientDescent", sparse=False)
def _gradient_descent(var: Term, grad: Term, lr: Term) -> list[Term]:
    return [var - grad * lr]


@_update("Momentum")
def _momentum(
    var: Term, accum: Term, grad: Term, lr: Term, momentum: Term, *, use_nesterov: bool
) -> list[Term]:
    accum = accum * momentum + grad
    return [var - (grad + accum * momentum if use_nesterov else accum) * lr, accum]


@_update("Adam", sparse=False)
def _adam(
    var: Term,
    m: Term,
    v: Term,
    grad: Term,
    lr: Term,
    beta1: Term,
    beta2: Term,
    epsilon: Term,
    beta1_power: Term,
    beta2_power: Term,
) -> list[Term]:
    rate = lr * p.sqrt(1 - beta2_power) / (1 - beta1_power)
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    return [var - m * rate / (p.sqrt(v) + epsilon), m, v]


@_update("Adagrad")
def _adagrad(var: Term, accum: Term, grad: Term, lr: Term) -> list[Term]:
    accum = accum + grad * grad
    return [var - grad * lr / p.sqrt(accum), accum]


@_update("Adadelta")
def _adadelta(
    var: Term, accum: Term, accum_update: Term, grad: Term, lr: Term, rho: Term, epsilon: Term
) -> list[Term]:
    accum = _towards(accum, grad * grad, rho)
    step = p.sqrt(accum_update + epsilon) / p.sqrt(accum + epsilon) * grad
    return [var - step * lr, accum, _towards(accum_update, step * step, rho)]


@_update("RMSProp")
def _rms_prop(
    var: Term, ms: Term, mom: Term, grad: Term, lr: Term, rho: Term, momentum: Term, epsilon: Term
) -> list[Term]:
    ms = _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / p.sqrt(ms + epsilon)
    return [var - mom, ms, mom]


@_update("CenteredRMSProp")
def _centered_rms_prop(
    var: Term,
    ms: Term,
    mg: Term,
    mom: Term,
    grad: Term,
    lr: Term,
    rho: Term,
    momentum: Term,
    epsilon: Term,
) -> list[Term]:
    ms, mg = _towards(ms, grad * grad, rho), _towards(mg, grad, rho)
    mom = mom * momentum + grad * lr / p.sqrt(ms - mg * mg + epsilon)
    return [var - mom, ms, mg, mom]


@_update("Ftrl")
def _ftrl(
    var: Term,
    accum: Term,
    linear: Term,
    grad: Term,
    lr: Term,
    l1: Term,
    l2: Term,
    l2_shrinkage: Term,
    lr_power: Term,
) -> list[Term]:
    new_accum = accum + grad * grad
    scale = p.pow(new_accum, -lr_power)
    growth = (scale - p.pow(accum, -lr_power)) / lr
    linear = linear + (grad + 2 * l2_shrinkage * var) - growth * var
    new_var = p.select(p.abs(linear) > l1, -_shrunk(linear, l1) / (scale / lr + 2 * l2), 0)
    return [new_var, new_accum, linear]


@_update("ProximalGradientDescent")
def _proximal_descent(var: Term, grad: Term, lr: Term, l1: Term, l2: Term) -> list[Term]:
    return [_proximal(var, grad, lr, l1, l2)]


@_update("ProximalAdagrad")
def _proximal_adagrad(
    var: Term, accum: Term, grad: Term, lr: Term, l1: Term, l2: Term
) -> list[Term]:
    accum = accum + grad * grad
    return [_proximal(var, grad, lr / p.sqrt(accum), l1, l2), accum]


@_update("AdagradDA")
def _adagrad_dual_averaging(
    var: Term, total: Term, squares: Term, grad: Term, lr: Term, l1: Term, l2: Term, step: Term
) -> list[Term]:
    total, squares = total + grad, squares + grad * grad
    return [-lr * _shrunk(total, l1 * step) / (l2 * step * lr + p.sqrt(squares)), total, squares]
