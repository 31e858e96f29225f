"""Time many kinds of model and job, small and large, on graphflow and on TensorFlow.

    python tools/benchmarks/wide.py --tensorflow PYTHON [WORKLOAD...]

PYTHON has tensorflow and tf-keras installed. Each engine has one process, and they take turns.
A warm-up is building the graph, initialising it and a fixed count of steps. The step is the
median of several stretches after that. The losses of the first and last warm-up steps must agree.
"""

import argparse
import contextlib
import gc
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time

from csv_pipeline import import_engine
from tutorials import children_cpu_seconds
from wide_jobs import JOBS
from wide_steps import STEPS

WORKLOADS = STEPS | JOBS
SIZES = ("small", "large")
STRETCHES, STRETCH_SECONDS = 5, 0.1
TOLERANCE = 0.01


def cpu_seconds():
    return time.process_time() + children_cpu_seconds()


def steady_seconds(step, clock, guess):
    count, stretches = math.ceil(STRETCH_SECONDS / guess), []
    for _ in range(STRETCHES):
        start = clock()
        for _ in range(count):
            step()
        stretches.append((clock() - start) / count)
    return statistics.median(stretches)


def measure(tf, name, size, clock):
    """The seconds that each stage of a workload takes, and the values that it computes."""
    seconds = {}

    @contextlib.contextmanager
    def timed(stage):
        start = clock()
        yield
        seconds[stage] = clock() - start

    workload, sizes = WORKLOADS[name]
    tf.set_random_seed(1)
    if name in JOBS:
        return seconds, [float(workload(tf, timed, sizes[size]))]
    count, *arguments = sizes[size]
    with tf.Session() as sess:
        with timed(warm_up := f"warm-up of {count:,}"):
            step, numbers = workload(tf, *arguments), itertools.count(count)
            sess.run(tf.global_variables_initializer())
            losses = [step(sess, number) for number in range(count)]
        steady = steady_seconds(lambda: step(sess, next(numbers)), clock, seconds[warm_up] / count)
    return {"step": steady, **seconds}, [float(losses[0]), float(losses[-1])]


def serve(engine, clock):
    """Answer each line of a workload's name and size with a line of JSON."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    tf = import_engine(engine)
    # Both engines load much of themselves on first use, which only cold_start should count.
    with tf.Graph().as_default(), tf.Session() as sess:
        y = tf.layers.dense(tf.ones([1, 1]), 1, tf.nn.relu)
        tf.train.AdamOptimizer().minimize(y)
        sess.run(tf.global_variables_initializer())
    for line in sys.stdin:
        gc.collect()
        with tempfile.TemporaryDirectory() as cwd, contextlib.chdir(cwd), tf.Graph().as_default():
            reply = measure(tf, *line.split(), clock)
        print(json.dumps(reply), file=replies, flush=True)


@contextlib.contextmanager
def engine_process(engine, python, cpu):
    """Gives a function that measures a workload there."""
    command = [python, os.path.abspath(__file__), "--serve", engine, *["--cpu"] * cpu]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    variables = os.environ | {"TF_USE_LEGACY_KERAS": "1"}
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stderr=log, env=variables, **pipes) as process,
    ):

        def ask(name, size):
            print(name, size, file=process.stdin, flush=True)
            if not (reply := process.stdout.readline()):
                log.seek(0)
                sys.exit(f"{name} failed on {engine}:\n{log.read()[-4000:]}")
            return json.loads(reply)

        yield ask


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def race(names, sizes, on_graphflow, on_tensorflow):
    """Prints the table, and gives a line for each workload on whose values the engines differ."""
    print_row("Workload", "Size", "Timed", "graphflow", "TensorFlow", "Ratio")
    print_row(*["---"] * 3, *["---:"] * 3)
    differences = []
    for name, size in itertools.product(names, sizes):
        theirs, expected = on_tensorflow(name, size) if on_tensorflow else ({}, [])
        ours, values = on_graphflow(name, size)
        for stage, seconds in ours.items():
            peer = [duration(theirs[stage]), f"{theirs[stage] / seconds:.1f}x"] if theirs else []
            print_row(name, size, stage, duration(seconds), *(peer or ["", ""]))
        pairs = zip(values, expected, strict=False)
        if not all(math.isclose(*pair, rel_tol=TOLERANCE) for pair in pairs):
            differences.append(f"{name}, {size}: graphflow gave {values}, TensorFlow {expected}")
    return differences


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--tensorflow", metavar="PYTHON", default=os.environ.get("PEER_PYTHON"))
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, not elapsed time")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve, cpu_seconds if options.cpu else time.perf_counter)
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"no workload is named {unknown[0]}. There are: {', '.join(WORKLOADS)}")
    with contextlib.ExitStack() as stack:
        engines = [
            python and stack.enter_context(engine_process(engine, python, options.cpu))
            for engine, python in (
                ("graphflow", sys.executable),
                ("tensorflow", options.tensorflow and os.path.abspath(options.tensorflow)),
            )
        ]
        sizes = [options.size] if options.size else SIZES
        return "\n".join(race(options.names or WORKLOADS, sizes, *engines)) or None


if __name__ == "__main__":
    sys.exit(main())
