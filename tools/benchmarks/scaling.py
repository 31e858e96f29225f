"""Time `import graphflow`, and each stage in the life of a long chain of ops."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import graphflow as tf

IMPORTS = ("import numpy", "import graphflow", "import graphflow; graphflow.constant(1)")
LENGTHS = (10_000, 30_000, 100_000)


def seconds_in_new_process(statement):
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def chain_seconds(length, path):
    seconds = {}

    @contextlib.contextmanager
    def timed(stage):
        start = time.perf_counter()
        yield
        seconds[stage] = time.perf_counter() - start

    with tf.Graph().as_default(), tf.Session() as sess:
        with timed("build"):
            y = x = tf.placeholder(tf.float32, [4])
            for index in range(length):
                y = tf.tanh(y) if index % 2 else y + x
        with timed("differentiate"):
            (slope,) = tf.gradients(y, x)
        with timed("first run"):
            sess.run([y, slope], {x: [1, 2, 3, 4]})
        with timed("5 more runs"):
            sess.run([y, slope], {x: [1, 2, 3, 4]}, steps=5)
        with timed("save"):
            tf.save(path, sess, {"x": x}, {"y": y, "slope": slope})
    with timed("load"):
        tf.load(path)
    return seconds


def main():
    rounds = [[seconds_in_new_process(statement) for statement in IMPORTS] for _ in range(15)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for statement, seconds in zip(IMPORTS, medians, strict=True):
        print(f"{seconds * 1e3:4.0f} ms {seconds / medians[0]:5.2f}x  {statement}")
    with tempfile.TemporaryDirectory() as scratch:
        for length in LENGTHS:
            seconds = chain_seconds(length, Path(scratch, "chain.gf"))
            print(
                f"{length:7,} ops:", ", ".join(f"{stage} {s:.2f} s" for stage, s in seconds.items())
            )


if __name__ == "__main__":
    main()
