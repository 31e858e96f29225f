"""One allreduce on torch.distributed, whose buckets travel while the caller computes."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
import torch.distributed as dist

from graphflow_backends.planner.collectives import Bucket
from graphflow_format.ir.dtypes import Array

# A large bucket is cut up, so that several messages are under way at once.
_MESSAGE_BYTES = 1 << 23
# For each reduction, torch's op, and the one of 0 and 1 that any worker can change to the other.
_REDUCE_OPS = {
    "average": (dist.ReduceOp.SUM, 0),
    "sum": (dist.ReduceOp.SUM, 0),
    "max": (dist.ReduceOp.MAX, 0),
    "min": (dist.ReduceOp.MIN, 1),
    "product": (dist.ReduceOp.PRODUCT, 1),
}


class Reduction:
    """The workers agree on the buckets beforehand, so each must send them all, even if it fails.

    The last bucket has one more element, which says whether any did.
    """

    def __init__(
        self, buckets: Sequence[Bucket], dtype: np.dtype, reduction: str, device: torch.device
    ) -> None:
        self._unsent, self._dtype, self._device = deque(buckets), dtype, device
        self._op, self._success = _REDUCE_OPS[reduction]
        self._divisor = dist.get_world_size() if reduction == "average" else 1
        self._sent: list[tuple[Array, torch.Tensor]] = []
        self._works: list[dist.Work] = []

    def _send_next(self, flat: Array, status: int) -> None:
        if self._unsent.popleft().is_last:
            flat[-1] = status
        sent = torch.from_numpy(flat).to(self._device)
        messages = sent.split(_MESSAGE_BYTES // flat.itemsize)
        self._works += [dist.all_reduce(x, self._op, async_op=True) for x in messages]
        self._sent.append((flat, sent))

    def _next_size(self) -> int:
        return self._unsent[0].size + self._unsent[0].is_last

    def send(self, arrays: Sequence[Array]) -> list[Array]:
        """Start on the next bucket. Gives the arrays that its results will be in."""
        flat, results, start = np.empty(self._next_size(), self._dtype), [], 0
        # Floats are divided first, in the copy that is needed anyway, so that they cannot overflow.
        factor = 1 / self._divisor if self._dtype.kind == "f" else 1
        with np.errstate(all="ignore"):
            for x in arrays:
                results.append(flat[start : (start := start + x.size)].reshape(x.shape))
                np.multiply(x, factor, out=results[-1])
        self._send_next(flat, self._success)
        return results

    def finish(self) -> bool:
        """Wait for the results, and say whether every worker sent all its values."""
        for work in self._works:
            work.wait()
        for flat, sent in self._sent:
            if not sent.is_cpu:
                torch.from_numpy(flat).copy_(sent)
        succeeded = bool(self._sent[-1][0][-1] == self._success)
        if self._dtype.kind != "f":
            for flat, _ in self._sent:
                flat //= self._divisor
        return succeeded

    def abandon(self) -> None:
        """For a run that failed between two buckets."""
        while self._unsent:
            self._send_next(np.zeros(self._next_size(), self._dtype), 1 - self._success)
        self.finish()
