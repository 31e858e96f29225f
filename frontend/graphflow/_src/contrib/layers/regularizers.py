"""Regularizers: functions from weights to a penalty, or to None for no penalty."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Sequence

from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import GraphKeys, add_to_collection, get_collection, name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import Regularizer, TensorLike
from graphflow._src.nn.losses import l2_loss
from graphflow._src.ops.elementwise import add_n, multiply
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.variables.scopes import no_regularizer


def _scaled_norm(
    default_name: str, norm: Callable[[Tensor], Tensor], scale: TensorLike, scope: str | None
) -> Regularizer:
    if isinstance(scale, numbers.Integral) or (isinstance(scale, numbers.Real) and scale < 0):
        raise ValueError(f"The scale of {default_name} must be a float >= 0, not {scale!r}")

    def penalty(weights: TensorLike) -> Tensor:
        with name_scope(scope, default_name, [weights]) as name:
            x = convert_to_tensor(weights)
            return multiply(convert_to_tensor(scale, x.dtype, "scale"), norm(x), name)

    return no_regularizer if isinstance(scale, numbers.Real) and scale == 0 else penalty


def l1_regularizer(scale: TensorLike, scope: str | None = None) -> Regularizer:
    """The regularizer `scale * sum(|weights|)`."""
    return _scaled_norm("l1_regularizer", lambda weights: reduce_sum(abs(weights)), scale, scope)


def l2_regularizer(scale: TensorLike, scope: str | None = None) -> Regularizer:
    """The regularizer `scale * sum(weights ** 2) / 2`."""
    return _scaled_norm("l2_regularizer", l2_loss, scale, scope)


def sum_regularizer(
    regularizer_list: Iterable[Regularizer | None], scope: str | None = None
) -> Regularizer | None:
    """A regularizer that adds the penalties of others, or None if all of them are None."""
    regularizers = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def penalty(weights: TensorLike) -> Tensor | None:
        with name_scope(scope, "sum_regularizer", [weights]) as name:
            parts = [x for f in regularizers if (x := f(weights)) is not None]
            return add_n(parts, name) if parts else None

    return penalty if regularizers else None


def l1_l2_regularizer(
    scale_l1: TensorLike = 1.0, scale_l2: TensorLike = 1.0, scope: str | None = None
) -> Regularizer | None:
    """The sum of `l1_regularizer(scale_l1)` and `l2_regularizer(scale_l2)`."""
    return sum_regularizer(
        [l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer"
    )


def apply_regularization(
    regularizer: Regularizer, weights_list: Sequence[TensorLike] | None = None
) -> Tensor:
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
