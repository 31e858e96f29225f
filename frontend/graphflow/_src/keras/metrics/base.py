"""Metric, and the metrics that keep a sum or a mean."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.scopes import control_dependencies, init_scope
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import DTypeLike, Nested, ShapeLike, TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.engine.weights import Start
from graphflow._src.keras.losses import lined_up
from graphflow._src.keras.objects import Config
from graphflow._src.keras.typing import InputOptions
from graphflow._src.ops import arrays
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.control import group
from graphflow._src.ops.weighting import same_rank
from graphflow._src.variables.variable import Variable, VariableAggregation, VariableSynchronization
from graphflow_format.ir.dtypes import Array
from graphflow_format.ops import SCHEMAS


def _giving_its_writes(
    update_state: Callable[..., Nested[Operand | Operation] | None],
) -> Callable[..., Operation]:
    """A program's `update_state` need not return the assignments that it makes."""

    @functools.wraps(update_state)
    def wrapped(self: Metric, *args: object, **kwargs: object) -> Operation:
        ops, known = get_default_graph().operations, len(self._updates)
        start = len(ops)
        result = update_state(self, *args, **kwargs)
        writes = [x for x in ops[start:] if SCHEMAS[x.type].variable_count and x.region is None]
        initializers = {v.initializer for v in self.weights}
        update = group(
            [x for x in writes if x not in initializers], [] if result is None else result
        )
        del self._updates[known:]  # that of a base class's `update_state`
        self.add_update(update)
        return update

    return wrapped


class Metric(Layer):
    """A number that is gathered over batches. A subclass has `update_state` and `result`."""

    stateful = True

    def __init_subclass__(cls) -> None:
        if own := vars(cls).get("update_state"):
            type.__setattr__(cls, "update_state", _giving_its_writes(own))

    def __init__(
        self,
        name: str | None = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[InputOptions],
    ) -> None:
        super().__init__(name=name, dtype=dtype or K.floatx(), **kwargs)
        self.built = True
        self._zeros: list[tuple[Variable, Array]] = []

    def __call__(self, *args: object, **kwargs: object) -> Tensor:
        """The result, once a batch has been added."""
        with control_dependencies([self.update_state(*args, **kwargs)]):
            result = arrays.identity(self.result())
        vars(result)["_metric_obj"] = self
        return result

    def add_weight(  # type: ignore[override]
        self,
        name: str,
        shape: ShapeLike = (),
        aggregation: VariableAggregation = VariableAggregation.SUM,
        synchronization: VariableSynchronization = VariableSynchronization.ON_READ,
        initializer: Start = None,
        dtype: DTypeLike | None = None,
    ) -> Variable:
        """Make a variable for a total. It is in no collection, so no Saver saves it."""
        with init_scope():
            options: Config = {"trainable": False, "use_resource": True, "collections": []}
            return super().add_weight(name, shape, dtype, initializer or "zeros", **options)

    def update_state(self, *args: Any, **kwargs: Any) -> Operation:
        """An op that adds a batch."""
        raise NotImplementedError(f"{type(self).__name__} must define update_state")

    def result(self) -> Tensor:
        """The value for the batches so far."""
        raise NotImplementedError(f"{type(self).__name__} must define result")

    def reset_states(self) -> None:
        """Forget the batches so far."""
        K.batch_set_value(self.zeroed())

    def zeroed(self) -> list[tuple[Variable, Array]]:
        """Each variable with zeros for it. `train_on_batch` asks at every step."""
        if len(self._zeros) != len(self._non_trainable_weights) or not self._zeros:
            self._zeros = [
                (v, np.zeros(tuple(map(int, v.shape)), v.dtype.numpy)) for v in self.weights
            ]
        return self._zeros

    def get_config(self) -> Config:
        return {name: x for name, x in super().get_config().items() if name != "trainable"}


class Sum(Metric):
    """The weighted sum of values."""

    def __init__(self, name: str | None = "sum", dtype: DTypeLike | None = None) -> None:
        super().__init__(name, dtype)
        self.total = self.add_weight("total")

    def _weighted(self, values: TensorLike, weights: TensorLike | None) -> tuple[Tensor, Tensor]:
        """Each value times its weight, and each one's weight."""
        x = m.cast(values, self.dtype)
        if weights is None:
            return x, arrays.ones_like(x)
        w = lined_up(weights, x)
        return x * w, arrays.ones_like(x) * w

    def update_state(
        self, values: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        return self.total.assign_add(K.sum(self._weighted(values, sample_weight)[0])).op

    def result(self) -> Tensor:
        return arrays.identity(self.total)


class Mean(Sum):
    """The weighted mean of values."""

    def __init__(self, name: str | None = "mean", dtype: DTypeLike | None = None) -> None:
        super().__init__(name, dtype)
        self.count = self.add_weight("count")

    def _add(self, values: TensorLike, sample_weight: TensorLike | None) -> Operation:
        total, count = map(K.sum, self._weighted(values, sample_weight))
        return group(self.total.assign_add(total), self.count.assign_add(count))

    def update_state(
        self, values: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        return self._add(values, sample_weight)

    def result(self) -> Tensor:
        return m.div_no_nan(self.total, self.count)


class MeanTensor(Sum):
    """The weighted mean of each element of tensors that all have one shape."""

    def __init__(self, name: str = "mean_tensor", dtype: DTypeLike | None = None) -> None:
        Metric.__init__(self, name, dtype)

    def update_state(
        self, values: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        total, count = self._weighted(values, sample_weight)
        if not self.weights:
            self.total, self.count = (self.add_weight(x, total.shape) for x in ("total", "count"))
        return group(self.total.assign_add(total), self.count.assign_add(count))

    def result(self) -> Tensor:
        if not self.weights:
            raise ValueError(f"{self.name} has no shape until update_state is called")
        return m.div_no_nan(self.total, self.count)


class MeanMetricWrapper(Mean):
    """The weighted mean of what a function gives for labels and predictions."""

    def __init__(
        self, fn: Callable[..., Tensor], name: str | None = None, dtype: DTypeLike | None = None,
        **kwargs: object,
    ) -> None:  # fmt: skip
        super().__init__(name, dtype)
        self._fn, self._options = fn, kwargs

    def update_state(  # type: ignore[override]
        self, y_true: TensorLike, y_pred: TensorLike, sample_weight: TensorLike | None = None
    ) -> Operation:
        truth, guess = m.cast(y_true, self.dtype), m.cast(y_pred, self.dtype)
        if truth.shape.rank != guess.shape.rank and 1 in (truth.shape[-1], guess.shape[-1]):
            truth, guess = same_rank(truth, guess)
        return self._add(self._fn(truth, guess, **self._options), sample_weight)

    def get_config(self) -> Config:
        return super().get_config() | self._options
