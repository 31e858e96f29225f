"""What keeps the workers' variables equal: the same start, and the same gradients."""

from __future__ import annotations

from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation
from graphflow._src.core.typing import Gradient
from graphflow._src.parallel.collectives import (
    Average,
    Compression,
    broadcast_global_variables,
    grouped_allreduce,
)
from graphflow._src.parallel.membership import size
from graphflow._src.train.hook_protocol import SessionRunHook
from graphflow._src.train.optimizer import Optimizer
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType


class BroadcastGlobalVariablesHook(SessionRunHook):
    """Gives all workers the variables of one, once it has initialized or restored them."""

    def __init__(self, root_rank: int, device: str = "") -> None:
        self.root_rank = root_rank

    def begin(self) -> None:
        self.bcast_op = broadcast_global_variables(self.root_rank)

    def after_create_session(self, session: Session, coord: object) -> None:
        session.run(self.bcast_op)


class DistributedOptimizer(Optimizer):
    """An optimizer whose `compute_gradients` gives the average over all workers."""

    def __init__(
        self,
        optimizer: Optimizer,
        name: str | None = None,
        use_locking: bool = False,
        device_dense: str = "",
        device_sparse: str = "",
        compression: DType | None = Compression.none,
        sparse_as_dense: bool = False,
        *,
        op: str = Average,
    ) -> None:
        if not isinstance(optimizer, Optimizer):
            raise ValueError(f"optimizer must be a tf.train.Optimizer, not {optimizer!r}")
        super().__init__(use_locking, name or f"Distributed{type(optimizer).__name__}")
        self._optimizer, self._sparse_as_dense = optimizer, sparse_as_dense
        self._compression, self._op = compression, op

    def compute_gradients(
        self, *args: Any, **kwargs: Any
    ) -> list[tuple[Gradient | None, Variable]]:
        pairs = self._optimizer.compute_gradients(*args, **kwargs)
        if size() == 1:
            return pairs
        gradients, variables = zip(*pairs, strict=True)
        local = [
            convert_to_tensor(g) if self._sparse_as_dense and g is not None else g
            for g in gradients
        ]
        shared = grouped_allreduce(local, compression=self._compression, op=self._op)
        return list(zip(shared, variables, strict=True))

    def apply_gradients(self, *args: Any, **kwargs: Any) -> Operation:
        return self._optimizer.apply_gradients(*args, **kwargs)

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Variable]:
        return self._optimizer.variables()
