"""Regularizers: functions from weights to a penalty, or to None for no penalty."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.nn.losses import l2_loss
from graphflow._src.ops.elementwise import add_n, multiply
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.variables.scopes import no_regularizer

Regularizer = Callable[[Any], Tensor | None]


def _scaled(default_name: str, size: Callable[[Tensor], Tensor]) -> Callable[..., Regularizer]:
    def function(scale: Any, scope: str | None = None) -> Regularizer:
        plain = isinstance(scale, numbers.Real)
        if isinstance(scale, numbers.Integral) or (plain and scale < 0):
            raise ValueError(f"The scale of {default_name} must be a float >= 0, not {scale!r}")

        def penalty(weights: Any) -> Tensor:
            with name_scope(scope, default_name, [weights]) as name:
                x = convert_to_tensor(weights)
                return multiply(convert_to_tensor(scale, x.dtype, "scale"), size(x), name)

        return no_regularizer if plain and scale == 0 else penalty

    return function


l1_regularizer = _scaled("l1_regularizer", lambda weights: reduce_sum(abs(weights)))
l2_regularizer = _scaled("l2_regularizer", l2_loss)


def sum_regularizer(
    regularizer_list: Iterable[Any], scope: str | None = None
) -> Regularizer | None:
    regularizers = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def penalty(weights: Any) -> Tensor | None:
        with name_scope(scope, "sum_regularizer", [weights]) as name:
            parts = [x for f in regularizers if (x := f(weights)) is not None]
            return add_n(parts, name) if parts else None

    return penalty if regularizers else None


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: Any = None
) -> Regularizer | None:
    return sum_regularizer(
        [l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer"
    )


def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> Tensor:
    """The total penalty, by default of the WEIGHTS collection. It joins REGULARIZATION_LOSSES."""
    if not (weights := weights_list or get_collection(GraphKeys.WEIGHTS)):
        raise ValueError("No weights to regularize")
    with name_scope("get_regularization_penalty", values=weights) as scope:
        penalties = [constant(0.0) if x is None else x for x in map(regularizer, weights)]
        for penalty in penalties:
            penalty.shape.assert_has_rank(0)
        total = add_n(penalties, scope)
    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
