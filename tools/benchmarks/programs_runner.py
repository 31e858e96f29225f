"""Runs a program for so many calls of Session.run, and prints the seconds that they took.

    programs_runner.py COUNT PROGRAM [ARGUMENT...]

Under `graphtool exec` that is on graphflow. Otherwise TensorFlow 2 is made to look like version 1.
"""

import os
import runpy
import sys
import time
import types
from pathlib import Path

import tensorflow

ROOT = Path(__file__).resolve().parents[2]


def module(name, **members):
    sys.modules[name] = made = types.ModuleType(name)
    vars(made).update({"__path__": [], **members})
    return made


def as_version_1():
    """It borrows graphflow's readers of data, and its repairs of numpy and scipy, but no ops."""
    tf = tensorflow.compat.v1
    tf.disable_v2_behavior()
    cell, dense = tf.nn.rnn_cell.BasicLSTMCell, tf.layers.dense
    sys.path += [str(ROOT / folder) for folder in ("format", "backends", "frontend", "tools")]
    from graphflow._src.mnist import input_data
    from graphflow.contrib import learn
    from graphflow.examples.tutorials import mnist
    from graphtool.launch import repairs, watcher

    watcher.Watcher(dict(repairs.REPAIRS)).start()
    input_data.get_seed = tf.get_seed
    sys.modules["tensorflow.examples.tutorials.mnist"] = mnist
    layers = module(
        "tensorflow.contrib.layers",
        xavier_initializer=tf.glorot_uniform_initializer,
        flatten=tf.layers.flatten,
        fully_connected=lambda x, units, activation_fn: dense(x, units, activation_fn),
    )
    module("tensorflow.contrib.layers.python", layers=layers)
    rnn = module("tensorflow.contrib.rnn", BasicLSTMCell=cell, static_rnn=tf.nn.static_rnn)
    return module(
        "tensorflow",
        contrib=module("tensorflow.contrib", layers=layers, learn=learn, rnn=rnn),
        __path__=tensorflow.__path__,
        __getattr__=lambda name: getattr(tf if hasattr(tf, name) else tensorflow, name),
    )


def main():
    tf = tensorflow if hasattr(tensorflow, "Session") else as_version_1()
    count, program, seconds = int(sys.argv[1]), Path(sys.argv[2]), []

    def finish():
        print(f"\n{sum(seconds)}", flush=True)
        os._exit(0)

    def counted(run):
        def wrapper(*arguments, **options):
            start = time.perf_counter()
            result = run(*arguments, **options)
            seconds.append(time.perf_counter() - start)
            return result if len(seconds) < count else finish()

        return wrapper

    tf.Session.run = tf.InteractiveSession.run = counted(tf.Session.run)
    os.chdir(program.parent)
    sys.argv, sys.path[:0] = sys.argv[2:], map(str, program.parents[:2])
    runpy.run_path(str(program), run_name="__main__")
    sys.exit(f"{program.name} ended after only {len(seconds)} runs")


if __name__ == "__main__":
    main()
