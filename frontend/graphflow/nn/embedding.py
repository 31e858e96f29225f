"""Looking up rows of a table."""

from __future__ import annotations

from typing import Any

from graphflow.framework.build import convert_to_tensor
from graphflow.framework.scopes import name_scope
from graphflow.framework.tensor import Tensor, TensorLike
from graphflow.ops import arrays
from graphflow.ops.clip import clip_by_norm
from graphflow.ops.elementwise import cast
from graphflow.ops.indexing import gather

__all__ = ["embedding_lookup"]


def _interleaved(shards: list[Tensor], ids: Tensor) -> Tensor:
    """Where each id is in the shards laid end to end, if they were dealt out in turn."""
    starts = [0]
    for shard in shards[:-1]:
        starts.append(starts[-1] + arrays.dimension(shard, 0))
    return gather(cast(starts, ids.dtype), ids % len(shards)) + ids // len(shards)


def embedding_lookup(
    params: Any,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: TensorLike = None,
) -> Any:
    """The rows of a table, or of a list of its shards. Indices are always checked."""
    if partition_strategy not in ("mod", "div"):
        raise ValueError(f"partition_strategy must be 'mod' or 'div', not {partition_strategy!r}")
    given = list(params) if isinstance(params, (list, tuple)) else [params]
    with name_scope(name, "embedding_lookup", [*given, ids]) as scope:
        shards, rows = [convert_to_tensor(x) for x in given], convert_to_tensor(ids, name="ids")
        if len(shards) > 1 and partition_strategy == "mod":
            rows = _interleaved(shards, rows)
        table = shards[0] if len(shards) == 1 else arrays.concat(shards, 0)
        found = gather(table, rows, name=scope)
        if max_norm is None:
            return found
        return clip_by_norm(found, max_norm, arrays.range(arrays.rank(rows), arrays.rank(found)))
