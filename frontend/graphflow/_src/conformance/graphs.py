"""Random graphs, run several times on a plugin and compared with the plain interpreter."""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import graphflow as tf
from graphflow._src.conformance.recipes import MENU, Draft, Recipe, quarters, static_sizes
from graphflow_backends.conformance import TOLERANCES, Result
from graphflow_backends.conformance.plain import PlainInterpreter
from graphflow_backends.conformance.runner import RUNS, Mismatch, compare, outcome_of, scribble
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Program
from graphflow_format.system import atomic

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

FAMILY = "random graphs"
# Errors add up along a graph, so a result may differ by this many times an op's tolerance.
_LOOSER = 10
_ARITHMETIC = {"add", "sub", "mul", "div", "dot", "reduce_sum", "cumsum", "scatter_add", "sum_pool"}
_ARITHMETIC |= {"conv", "conv_input_grad", "conv_filter_grad", "sum_pool_grad"}
_FUNCTIONS = {"exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tanh", "pow"}
# A test of equality between inexact results may change in only one try of twenty.
_ROUNDINGS_TRIED = 60

# The outputs of each run, and then the values of the variables after it.
History = list[list[Array]]


def _rounded_otherwise(generator: np.random.Generator, primitive: str, x: Array) -> Array:
    """`x` as another library might compute it. Arithmetic with a short result was exact."""
    if x.dtype.kind != "f" or primitive not in _ARITHMETIC | _FUNCTIONS:
        return x
    moved = x * (1 + np.finfo(x.dtype).eps * generator.integers(-2, 3, x.shape))
    return np.where((primitive in _ARITHMETIC) & (x * 256 % 1 == 0), x, moved).astype(x.dtype)


class Experiment:
    """One graph that holds some recipes. Several at once cost a compiler less than each alone."""

    def __init__(self, *recipes: Recipe) -> None:
        with tf.Graph().as_default() as self.graph:
            drafts = list(map(Draft, recipes))
        self.outputs = [x for draft in drafts for x in draft.outputs]
        self.targets = [x for draft in drafts for x in draft.targets]
        self.variables = {v: x for draft in drafts for v, x in draft.variables.items()}
        self.feeds = [
            {
                x: quarters(static_sizes(x), x.dtype, RUNS * position + run)
                for draft in drafts
                for position, x in enumerate(draft.inputs)
            }
            for run in range(RUNS)
        ]
        # The position of the recipe that each item of a run's history belongs to.
        self._owners = [
            *(at for at, draft in enumerate(drafts) for _ in draft.outputs),
            *(at for at, draft in enumerate(drafts) for _ in draft.variables),
        ]

    def _interpreted(self, *rounding: Any) -> History:
        inputs, outputs = (tuple(x.address for x in xs) for xs in (self.feeds[0], self.outputs))
        program = Program(self.graph.nodes, inputs, outputs, tuple(x.index for x in self.targets))
        plain = PlainInterpreter({v.op.name: x for v, x in self.variables.items()}, *rounding)
        return [[*plain.run(program, [*x.values()]), *plain.state.values()] for x in self.feeds]

    @functools.cached_property
    def expected(self) -> History:
        return self._interpreted()

    def _session(self, backend: str | None, device: str | None) -> tf.Session:
        sess = tf.Session(graph=self.graph, backend=backend, device=device)
        for variable, value in self.variables.items():
            sess.runtime.load(variable.op.node, value)
        return sess

    def observed(self, backend: str | None, device: str | None = None) -> History:
        history, nodes = [], [v.op.node for v in self.variables]
        with self._session(backend, device) as sess:
            for feeds in self.feeds:
                fed = {x: value.copy() for x, value in feeds.items()}
                outputs = list(map(np.asarray, sess.run([self.outputs, self.targets], fed)[0]))
                for x, value in feeds.items():
                    compare(f"{x.name} after the run", fed[x], value)
                scribble(fed.values())
                history.append(list(map(np.array, [*outputs, *sess.runtime.store.read(nodes)])))
                scribble(outputs)
        return history

    def differences(self, history: History, looser: float = _LOOSER) -> dict[int, Mismatch]:
        """The first difference in each recipe that has one, by the recipe's position."""
        found: dict[int, Mismatch] = {}
        for run, values in enumerate(zip(history, self.expected, strict=True), 1):
            named = [*self.outputs, *self.variables]
            for x, owner, got, want in zip(named, self._owners, *values, strict=True):
                if got.dtype == want.dtype and np.array_equal(got, want):
                    continue
                relative, absolute = (looser * bound for bound in TOLERANCES[want.dtype.name])
                scale = np.abs(want).max(initial=1, where=np.isfinite(want))
                try:
                    compare(
                        f"in run {run}, {x.handle.name}", got, want, (relative, absolute * scale)
                    )
                except Mismatch as mismatch:
                    found.setdefault(owner, mismatch)
        return found

    def depends_on_rounding(self) -> bool:
        """Whether the last bits of some result, as at a near tie, decide more than is tolerated."""
        rounding = functools.partial(_rounded_otherwise, np.random.default_rng(0))
        tries = (self._interpreted(rounding) for _ in range(_ROUNDINGS_TRIED))
        return any(self.differences(history, _LOOSER / 2) for history in tries)

    def check(self, backend: str | None, device: str | None = None) -> None:
        found = self.differences(self.observed(backend, device))
        if found and not self.depends_on_rounding():
            raise next(iter(found.values()))

    def save(self, path: Path) -> None:
        """The graph as it is before the first run, and beside it the inputs of each run."""
        inputs = {x.op.name: x for x in self.feeds[0]}
        outputs = {f"output_{at}": x for at, x in enumerate(self.outputs)}
        targets = {f"target_{at}": x for at, x in enumerate(self.targets)}
        with self._session("numpy", "cpu") as sess:
            tf.save(path, sess, inputs, outputs, targets)
        for run, feeds in enumerate(self.feeds, 1):
            arrays: dict[str, Any] = {x.op.name: value for x, value in feeds.items()}
            with atomic.replacing(path.with_suffix(f".run{run}.npz")) as file:
                np.savez(file, **arrays)


def recipes() -> SearchStrategy[Recipe]:
    """A hypothesis strategy."""
    from hypothesis import strategies

    step = strategies.tuples(strategies.sampled_from(MENU), strategies.integers(0, 2**16))
    stretch = strategies.lists(step, min_size=1, max_size=4)
    steps = strategies.lists(stretch, min_size=1, max_size=6).map(itertools.chain.from_iterable)
    dtypes = strategies.sampled_from([tf.float32, tf.float64])
    return strategies.builds(Recipe, dtypes, steps.map(tuple))


def search(count: int, seed: int, is_fault: Callable[[Recipe], bool]) -> Recipe | None:
    """The smallest recipe that `is_fault` accepts, if it accepts any of `count` random ones."""
    import hypothesis

    settings = hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    try:
        return hypothesis.find(recipes(), is_fault, settings=settings, random=random.Random(seed))
    except hypothesis.errors.NoSuchExample:
        return None


def run_graphs(
    backend: str | None, device: str | None, count: int, seed: int, folder: Path | None
) -> Iterator[Result]:
    """A result for each graph until one fails. That one is shrunk, and saved in `folder`."""
    outcomes: dict[Recipe, Sequence[str]] = {}

    def fails(recipe: Recipe) -> bool:
        if recipe not in outcomes:
            outcomes[recipe] = outcome_of(lambda: Experiment(recipe).check(backend, device))
        return outcomes[recipe][0] == "fail"

    smallest = search(count, seed, fails)
    for number, outcome in enumerate(
        itertools.takewhile(lambda x: x[0] != "fail", outcomes.values())
    ):
        yield Result(FAMILY, f"graph/{seed}/{number}", *outcome)
    if smallest is not None:
        moves = ", ".join(move for move, _ in smallest.steps)
        detail = f"{outcomes[smallest][1]} (steps: {moves})"
        if folder is not None:
            path = folder / f"graph-{seed}.gf"
            folder.mkdir(parents=True, exist_ok=True)
            Experiment(smallest).save(path)
            detail += f"; saved as {path}"
        yield Result(FAMILY, f"graph/{seed}/smallest", "fail", detail)
