"""Runs a program for so many calls of Session.run, and saves the floats that each returned.
Those of the last call are followed by the trainable variables.

    curves_recorder.py OUT.json COUNT NUDGE PROGRAM [ARGUMENT...]

It runs under `graphtool exec`, and under TensorFlow 1.15's Python 3.7. On both, the program gets
the same batches, initial weights and dropout masks. Unless NUDGE is 0, it seeds a change to
the last bits of those weights, which shows how far rounding alone can move the results.
"""

import collections
import functools
import json
import os
import random
import runpy
import sys
import traceback

import numpy as np
import tensorflow as tf

SEED = 1
KEPT_PER_ARRAY = 256
NUDGE_SHARE = 2**-22


def seed_everything():
    random.seed(SEED)
    np.random.seed(SEED)
    create = tf.Graph.__init__

    def seeded(graph):
        create(graph)
        graph.seed = SEED

    tf.Graph.__init__ = seeded
    tf.set_random_seed(SEED)


def adapt_tensorflow():
    """It numbers unseeded ops as graphflow does, and takes MNIST from graphflow's folder."""
    from tensorflow.contrib.learn.python.learn.datasets import base
    from tensorflow.python.framework import random_seed
    from tensorflow.python.ops import nn_ops

    get_seed, counts = random_seed.get_seed, collections.Counter()

    def numbered(op_seed):
        if op_seed is None:
            op_seed = counts[tf.get_default_graph()]
            counts[tf.get_default_graph()] += 1
        return get_seed(op_seed)

    def dropout(x, rate, *args, drop=nn_ops.dropout_v2, **options):
        if isinstance(rate, (int, float)) and not rate:
            numbered(options.get("seed"))  # graphflow counts a dropout that does nothing
        return drop(x, rate, *args, **options)

    random_seed.get_seed, nn_ops.dropout_v2 = numbered, dropout
    base.maybe_download = lambda name, *_: os.path.join(os.environ["GRAPHFLOW_MNIST_DIR"], name)


def floats_in(value):
    """A list for each array of floats, of at most KEPT_PER_ARRAY that are evenly spread."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [floats for item in value for floats in floats_in(item)]
    array = np.ravel(value)
    if array.dtype.kind != "f" or not array.size:
        return []
    places = np.linspace(0, array.size - 1, min(array.size, KEPT_PER_ARRAY)).astype(int)
    return [array[places].tolist()]


def nudge_weights(run, weights, seed):
    generator = np.random.RandomState(seed)
    for variable, value in zip(weights, run(weights)):  # noqa: B905, which needs Python 3.10
        nudged = value * (1 + NUDGE_SHARE * generator.choice([-1, 1], value.shape))
        run(variable.initializer, {variable.initializer.inputs[1]: nudged})


def is_called_by_program():
    """Not by a Saver or a queue runner, whose calls are the library's own affair."""
    callee = None
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        module = frame.f_globals.get("__name__", "")
        if callee and not module.startswith(("tensorflow", "graphflow")):
            return module != "threading" and callee in ("recorded", "run", "eval")
        callee = frame.f_code.co_name
    return False


def main(out, count, nudge, program, *arguments):
    results, run = [], tf.Session.run

    def finish():
        with open(out, "w") as file:
            json.dump(results, file)
        os._exit(0)

    def recorded(session, fetches, *args, **options):
        result = run(session, fetches, *args, **options)
        if not is_called_by_program():
            return result
        weights = session.graph.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
        if int(nudge) and getattr(fetches, "name", "") == "init":
            nudge_weights(functools.partial(run, session), weights, int(nudge))
        results.append(floats_in(result))
        if len(results) == int(count):
            results[-1] += floats_in(run(session, weights))
            finish()
        return result

    if not hasattr(tf.version, "GRAPHFLOW_VERSION"):
        adapt_tensorflow()
    seed_everything()
    tf.Session.run = tf.InteractiveSession.run = recorded
    sys.argv, sys.path[0] = [program, *arguments], os.path.dirname(program)
    runpy.run_path(program, run_name="__main__")
    finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
