"""Time each program of examples/tutorials as a whole process, on graphflow and on TensorFlow.

    GRAPHFLOW_MNIST_DIR=DIR python tools/benchmarks/tutorials.py --tensorflow PYTHON

PYTHON has tensorflow and tf-keras installed. The two take turns, and each one's median is shown.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = {path.stem: path for path in sorted((ROOT / "examples" / "tutorials").glob("*.py"))}

# TensorFlow no longer ships its MNIST tutorial modules, so it borrows graphflow's.
LEND_MNIST = f"""
import runpy, sys
import tensorflow.compat.v1 as tf
sys.path += {[str(ROOT / folder) for folder in ("format", "backends", "frontend")]}
from graphflow.examples.tutorials import mnist as package
from graphflow._src.mnist import input_data, mnist
mnist.tf, input_data.get_seed = tf, tf.get_seed
sys.modules["tensorflow.examples.tutorials.mnist"] = package
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def commands(path, tensorflow):
    source = path.read_text()
    yield "graphflow", [sys.executable, "-m", "graphtool", "exec", path], {}
    if tensorflow:
        shim = ["-c", LEND_MNIST] if "tensorflow.examples" in source else []
        legacy = {"TF_USE_LEGACY_KERAS": "1"} if "tf.layers" in source else {}
        yield "TensorFlow", [os.path.abspath(tensorflow), *shim, path], legacy


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, variables, clock):
    """The seconds that a command takes in an empty folder, and what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        start = clock()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
        )
        seconds = clock() - start
    if done.returncode:
        sys.exit(f"{command[-1]} failed:\n{done.stderr}")
    return seconds, done.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tensorflow", metavar="PYTHON")
    parser.add_argument("--only", nargs="+", choices=EXAMPLES, default=EXAMPLES)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, not elapsed time")
    parser.add_argument("--show", action="store_true", help="show what each program prints")
    options = parser.parse_args()
    if "mnist_feed_forward" in options.only:
        if "GRAPHFLOW_MNIST_DIR" not in os.environ:
            parser.error("set GRAPHFLOW_MNIST_DIR, or every run would download MNIST")
        os.environ["GRAPHFLOW_MNIST_DIR"] = os.path.abspath(os.environ["GRAPHFLOW_MNIST_DIR"])
    clock = children_cpu_seconds if options.cpu else time.perf_counter

    for name in options.only:
        seconds = {}
        for repeat in range(options.repeats):
            for system, command, variables in commands(EXAMPLES[name], options.tensorflow):
                elapsed, output = timed(command, variables, clock)
                seconds.setdefault(system, []).append(elapsed)
                if options.show and not repeat:
                    print(f"{name} on {system}:\n{output}")
        medians = {system: statistics.median(each) for system, each in seconds.items()}
        cells = [f"{system} {median:5.2f} s" for system, median in medians.items()]
        if options.tensorflow:
            cells.append(f"{medians['TensorFlow'] / medians['graphflow']:.1f}x")
        print(f"{name:20}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
