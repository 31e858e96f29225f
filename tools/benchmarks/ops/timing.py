"""Times cases on one engine: `timing.py MODULE SECONDS`, with the cases as JSON on standard input.

It writes a line of JSON for each row: its name, and its seconds or why it could not be timed.
"""

import base64
import importlib
import inspect
import json
import statistics
import sys
import time
import zlib

import numpy as np
from calls import calls
from inputs import INPUTS

# These take graphflow past its interpreter, and let each engine allocate.
WARM_RUNS, FEWEST_RUNS = 5, 3


def drawn(rng, dtype, shape, like):
    """Floats and complex parts from the range of `like`, and anything else from among it."""
    if dtype == "object":
        like = [text.encode("latin-1") for text in like]
    values = np.array(like, dtype).ravel()
    if values.dtype.kind == "c":
        real, imaginary = (drawn(rng, values.real.dtype.name, shape, like) for _ in range(2))
        return np.asarray(real + 1j * imaginary, dtype)
    if values.dtype.kind == "f" and values.size:
        finite = values[np.isfinite(values)]
        return np.asarray(rng.uniform(finite.min(), finite.max(), shape), dtype)
    return np.asarray(rng.choice(values, shape) if values.size else np.empty(shape), dtype)


def _imported(tf, case):
    tf.import_graph_def(tf.GraphDef.FromString(base64.b64decode(case["graph"])), name="")
    find, rng = tf.get_default_graph().as_graph_element, np.random.RandomState(0)
    feeds = {find(name): drawn(rng, **x) for name, x in case["feeds"].items()}
    return feeds, case["setup"], [find(name) for name in case["fetches"]]


def _called(tf, call):
    feeds = {}
    for name in inspect.signature(call).parameters:
        value = INPUTS[name](np.random.RandomState(zlib.crc32(name.encode())))
        feeds[tf.placeholder(value.dtype, value.shape)] = value
    results = call(*feeds)
    setup = [tf.global_variables_initializer(), tf.tables_initializer()]
    return feeds, setup, list(results) if isinstance(results, (list, tuple)) else [results]


def _gradients(tf, results, feeds):
    xs = [x for x in feeds if x.dtype.is_floating]
    ys = [y for y in results if isinstance(y, tf.Tensor) and y.dtype.is_floating]
    try:
        slopes = tf.gradients(ys, xs, ys) if xs and ys else []
    except (LookupError, NotImplementedError):
        return []
    return [tf.convert_to_tensor(g) for g in slopes if g is not None]


def _median_seconds(sess, fetches, feeds, seconds):
    for _ in range(WARM_RUNS):
        sess.run(fetches, feeds)
    times = []
    while sum(times) < seconds or len(times) < FEWEST_RUNS:
        start = time.perf_counter()
        sess.run(fetches, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 2 :])


def _rows(tf, name, case, seconds):
    with tf.Graph().as_default(), tf.Session() as sess:
        feeds, setup, results = _imported(tf, case) if case else _called(tf, calls(tf)[name])
        sess.run(setup, feeds)
        yield name, _median_seconds(sess, results, feeds, seconds)
        if slopes := _gradients(tf, results, feeds):
            yield f"{name} + gradient", _median_seconds(sess, slopes, feeds, seconds)


def main(module, seconds):
    tf = importlib.import_module(module)
    tf.disable_v2_behavior()
    for name, case in json.load(sys.stdin).items():
        label = name
        try:
            for row in _rows(tf, name, case, float(seconds)):
                print(json.dumps(row), flush=True)
                label = f"{name} + gradient"
        except Exception as error:
            print(
                json.dumps([label, f"{module.partition('.')[0]} raises {type(error).__name__}"]),
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
