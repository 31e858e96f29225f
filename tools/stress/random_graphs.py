"""Compares every installed plugin with the plain interpreter on many random graphs.

python tools/stress/random_graphs.py --count 10000
"""

import argparse
import functools
import random
import sys
import time
from collections import Counter

from graphflow._src.conformance.graphs import Experiment
from graphflow._src.conformance.recipes import MENU, Recipe
from graphflow_backends import registry
from graphflow_backends.conformance.runner import outcome_of
from graphflow_format.ir.dtypes import float32, float64


def independent_recipe(seed):
    """Hypothesis makes many variants of each example, which would count one graph many times."""
    draw = random.Random(seed)
    steps = [(draw.choice(MENU), draw.getrandbits(32)) for _ in range(draw.randint(2, 10))]
    return Recipe(draw.choice([float32, float64]), tuple(steps))


def verdicts(recipes, together, backend):
    """A graph that differs in company is judged again alone."""
    try:
        suspects = together.differences(together.observed(backend))
    except Exception as error:
        yield "fail", f"{error!r} in {recipes}"
        return
    for position, recipe in enumerate(recipes):
        if position not in suspects:
            yield "agree", ""
        elif (alone := Experiment(recipe)).depends_on_rounding():
            yield "depend on rounding", ""
        else:
            detail = outcome_of(functools.partial(alone.check, backend))[1]
            yield "fail", f"{detail or f'only in company, {suspects[position]}'}: {recipe}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pack", type=int, default=20, help="graphs in one program")
    parser.add_argument("--backend", action="append")
    options = parser.parse_args()
    names = options.backend or [x for x in registry.names() if not registry.status(x).problem]
    counts = {name: Counter() for name in names}
    recipes, nodes = [independent_recipe(options.seed + x) for x in range(options.count)], 0
    for start in range(0, len(recipes), options.pack):
        pack = recipes[start : start + options.pack]
        together = Experiment(*pack)
        nodes += len(together.graph.nodes)
        for name in names:
            for verdict, detail in verdicts(pack, together, name):
                counts[name][verdict] += 1
                if detail:
                    print(f"FAIL {name}: {detail}", flush=True)
        tally = {name: dict(count) for name, count in counts.items()}
        print(
            f"{start + len(pack)} graphs, {nodes} ops, {time.process_time():.0f} s:",
            tally,
            flush=True,
        )
    return any(count["fail"] for count in counts.values())


if __name__ == "__main__":
    sys.exit(main())
