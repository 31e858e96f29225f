"""tf.contrib.factorization: k-means as a graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from graphflow._src.core.build import constant, convert_to_tensor
from graphflow._src.core.scopes import control_dependencies
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import TensorLike
from graphflow._src.nn.activations import l2_normalize
from graphflow._src.ops import arrays, control, random, state
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.flow import cond, while_loop
from graphflow._src.ops.indexing import gather
from graphflow._src.ops.linalg import matmul
from graphflow._src.ops.reductions import argmin, reduce_min, reduce_sum, unsorted_segment_sum
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import int32, int64

SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE = "squared_euclidean", "cosine"
RANDOM_INIT, KMEANS_PLUS_PLUS_INIT = "random", "kmeans_plus_plus"
CLUSTERS_VAR_NAME = "clusters"


def _squared_distances(points: Tensor, centers: Tensor) -> Tensor:
    products = matmul(points, centers, transpose_b=True)
    lengths = reduce_sum(m.square(points), 1, keepdims=True) + reduce_sum(m.square(centers), 1)
    return m.maximum(lengths - 2 * products, 0)


def _kmeans_plus_plus(points: Tensor, count: Tensor, candidates: int | Tensor, seed: int) -> Tensor:
    """k-means++: each center is the best of a few points, drawn by their squared distance."""

    def add_one(chosen: Tensor, nearest: Tensor) -> tuple[Tensor, Tensor]:
        odds = m.log(m.maximum(nearest, 1e-30))[None]
        drawn = random.multinomial(odds, candidates, seed, output_dtype=int32)[0]
        nearer = m.minimum(nearest, _squared_distances(gather(points, drawn), points))
        best = argmin(reduce_sum(nearer, 1))
        return arrays.concat([chosen, gather(drawn, best)[None]], 0), gather(nearer, best)

    first = random.uniform([1], 0, arrays.shape(points)[0], int32, seed)
    start = first, _squared_distances(gather(points, first), points)[0]
    chosen, _ = while_loop(
        lambda chosen, _: arrays.size(chosen) < count,
        add_one,
        start,
        (TensorShape([None]), start[1].shape),
    )
    return gather(points, chosen)


_PerInput = tuple[Tensor, ...]
TrainingGraph = tuple[_PerInput, _PerInput, _PerInput, Variable, Operation, Operation]


@dataclass
class KMeans:
    """Builds the ops of k-means. `inputs` is a matrix of points, or a list of such matrices."""

    inputs: TensorLike
    num_clusters: TensorLike
    initial_clusters: TensorLike | Callable[[list[TensorLike], Tensor], TensorLike] = RANDOM_INIT
    distance_metric: str = SQUARED_EUCLIDEAN_DISTANCE
    use_mini_batch: bool = False
    mini_batch_steps_per_iteration: int = 1
    random_seed: int = 0
    kmeans_plus_plus_num_retries: int = 2
    kmc2_chain_length: int = 200

    def __post_init__(self) -> None:
        if self.distance_metric not in (SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE):
            raise ValueError(f"Unknown distance_metric {self.distance_metric!r}")
        start = self.initial_clusters
        if isinstance(start, str) and start not in (RANDOM_INIT, KMEANS_PLUS_PLUS_INIT):
            raise ValueError(f"initial_clusters is 'random' or 'kmeans_plus_plus', not {start!r}")
        if self.use_mini_batch and self.mini_batch_steps_per_iteration != 1:
            raise NotImplementedError("mini_batch_steps_per_iteration must be 1")

    def _normalized(self, x: TensorLike) -> Tensor:
        x = convert_to_tensor(x)
        return l2_normalize(x, 1) if self.distance_metric == COSINE_DISTANCE else x

    def _initial_centers(self, inputs: list[TensorLike], points: Tensor) -> Tensor:
        start, count = self.initial_clusters, m.cast(self.num_clusters, int32)
        if not isinstance(start, str):
            given = start(inputs, count) if callable(start) else start
            return self._normalized(m.cast(given, points.dtype))
        available = arrays.shape(points)[0]
        points = checked(points, available >= count, "There are fewer points than clusters")
        if start == RANDOM_INIT:
            rows = random.uniform([count], 0, m.cast(available, int64), int64, self.random_seed)
            return gather(points, rows)
        retries: int | Tensor = self.kmeans_plus_plus_num_retries
        if self.kmeans_plus_plus_num_retries < 0:
            retries = 2 + m.cast(m.log(m.cast(count, points.dtype)), int32)
        return _kmeans_plus_plus(points, count, retries + 1, self.random_seed)

    def _step(self, variable: Variable, points: Tensor, nearest: Tensor) -> Operation:
        count = self.num_clusters
        sums = unsorted_segment_sum(points, nearest, count)
        members = unsorted_segment_sum(arrays.ones_like(nearest), nearest, count)
        new = m.cast(members, points.dtype)[:, None]
        if not self.use_mini_batch:
            moved = self._normalized(sums / (new + 1e-6))
            return state.assign(variable, moved, validate_shape=False).op
        # Each center is the mean of all the points that it has ever had.
        seen = Variable(arrays.ones([count], int64), trainable=False)
        total = m.cast(seen + members, points.dtype)[:, None]
        moves = variable.assign_add((sums - new * variable) / total)
        return control.group(moves, seen.assign_add(members))

    def training_graph(self) -> TrainingGraph:
        """Build the ops, and give six results.

        The first three have a tensor for each input: the distances to all centers, the nearest
        centers, and the distances to those. Then come whether the centers are initialized, the op
        that initializes them, and the training step.
        """
        inputs: list[TensorLike] = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        parts = [self._normalized(x) for x in inputs]
        points = arrays.concat(parts, 0)
        variable = Variable(
            constant([], points.dtype), False, name=CLUSTERS_VAR_NAME, validate_shape=False
        )
        initialized = Variable(False, trainable=False, name="initialized")

        def choose() -> Tensor:
            first = self._initial_centers(inputs, points)
            with control_dependencies([state.assign(variable, first, validate_shape=False)]):
                return arrays.identity(initialized.assign(True))

        init_op = control.group(cond(initialized, lambda: constant(True), choose))
        centers = self._normalized(arrays.ensure_shape(variable, [None, None]))
        if self.distance_metric == COSINE_DISTANCE:
            distances = [1 - matmul(x, centers, transpose_b=True) for x in parts]
        else:
            distances = [_squared_distances(x, centers) for x in parts]
        nearest = tuple(argmin(x, 1) for x in distances)
        scores = tuple(reduce_min(x, 1) for x in distances)
        step = self._step(variable, points, arrays.concat(nearest, 0))
        return tuple(distances), nearest, scores, initialized, init_op, step
