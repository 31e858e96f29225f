"""Measures resident memory on Linux: over many runs, over many shapes, and for a large model.

python tools/stress/memory.py runs --count 1000000
python tools/stress/memory.py shapes --count 5000 --backend torch
python tools/stress/memory.py save --count 5000 --path large.gf    (the count is in MB)
python tools/stress/memory.py load --path large.gf
"""

import argparse
import re
import time
from pathlib import Path

import numpy as np

import graphflow as tf


def megabytes(field="VmRSS"):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1.024e-3


def train(options):
    x = tf.placeholder(tf.float32, [None, 4])
    loss = tf.reduce_mean(tf.square(tf.layers.dense(x, 3, tf.tanh) - 0.5))
    step = tf.train.AdamOptimizer().minimize(loss)
    sess = tf.Session(backend=options.backend)
    sess.run(tf.global_variables_initializer())
    # In a random order, so that the largest shapes in use are alike throughout.
    sizes = np.random.default_rng(0).permutation(options.count) + 1
    rows = np.ones((options.count if options.what == "shapes" else 8, 4), np.float32)
    marks = []
    for part in np.array_split(sizes, 10):
        for size in part:
            for _ in range(options.repeats):
                sess.run([step, loss], {x: rows[:size]})
        marks.append(f"{megabytes():.1f}")
    print("MB after each tenth:", *marks)


def save(options):
    """One variable is the hardest case: it cannot be handled a tensor at a time."""
    size = options.count * 10**6 // 4
    weights = tf.Variable(tf.placeholder(tf.float32, [size]), name="weights")
    sess = tf.Session(backend=options.backend)
    before = megabytes()
    value = np.ones(size + 16, np.float32)
    value = value[-value.ctypes.data % 64 // 4 :][:size]
    value[-1] = 7
    sess.runtime.load(weights.op.node, value, adopt=True)
    del value
    tf.save(options.path, sess, outputs={"last": weights[-1]})
    return before


def load(options):
    tf.Session(backend=options.backend).run(tf.constant(1) + 1)
    before = megabytes()
    assert tf.load(options.path, options.backend).run("last") == 7
    return before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["runs", "shapes", "save", "load"])
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=1, help="runs with each feed")
    parser.add_argument("--backend")
    parser.add_argument("--path", type=Path)
    options = parser.parse_args()
    if options.what in ("runs", "shapes"):
        train(options)
        return
    start = time.perf_counter()
    before = (save if options.what == "save" else load)(options)
    size, peak = options.path.stat().st_size / 1e6, megabytes("VmHWM")
    print(
        f"{size:.0f} MB in {time.perf_counter() - start:.1f} s; peak {peak:.0f} MB,"
        f" {peak / size:.2f}x in all and {(peak - before) / size:.2f}x above the start"
    )


if __name__ == "__main__":
    main()
