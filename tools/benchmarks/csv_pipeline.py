"""Rows a second, and peak memory, of the ways to read a CSV file within the graph.

python tools/benchmarks/csv_pipeline.py [--module tensorflow] [--rows N] [PIPELINE...]
"""

import argparse
import contextlib
import importlib
import random
import resource
import tempfile
import time
from pathlib import Path

COLUMNS, BATCH = 8, 100


def import_engine(name):
    tf = importlib.import_module(name)
    if name == "tensorflow":
        tf = tf.compat.v1
        tf.disable_v2_behavior()
    return tf


def parse(tf, line):
    label, *features = tf.decode_csv(line, [[0]] + [[0.0]] * (COLUMNS - 1))
    return [tf.stack(features), label]


def read(tf, path):
    files = tf.train.string_input_producer([path], num_epochs=1)
    return parse(tf, tf.TextLineReader().read(files)[1])


def batch(tf, path):
    return tf.train.batch(read(tf, path), BATCH, allow_smaller_final_batch=True)


def shuffle_batch(tf, path):
    return tf.train.shuffle_batch(
        read(tf, path), BATCH, 2000, 1000, num_threads=2, allow_smaller_final_batch=True
    )


def dataset(tf, path):
    rows = tf.data.TextLineDataset(path).map(lambda line: parse(tf, line))
    return rows.shuffle(1000).batch(BATCH).make_one_shot_iterator().get_next()


PIPELINES = {pipeline.__name__: pipeline for pipeline in (batch, shuffle_batch, dataset)}


def write_rows(path, count):
    """Gives the sum of the labels."""
    draw = random.Random(0)
    with open(path, "w") as file:
        for row in range(count):
            print(
                row % 10, *(f"{draw.random():.6f}" for _ in range(COLUMNS - 1)), sep=",", file=file
            )
    return sum(row % 10 for row in range(count))


def consume(tf, labels):
    total = 0
    with tf.Session() as sess:
        sess.run(tf.local_variables_initializer())
        coordinator = tf.train.Coordinator()
        threads = tf.train.start_queue_runners(sess, coordinator)
        with contextlib.suppress(tf.errors.OutOfRangeError):
            while True:
                total += int(sess.run(labels)[1].sum())
        coordinator.request_stop()
        coordinator.join(threads)
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipelines", nargs="*", metavar="PIPELINE", help=", ".join(PIPELINES))
    parser.add_argument("--module", choices=["graphflow", "tensorflow"], default="graphflow")
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    tf = import_engine(options.module)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "rows.csv"))
        expected = write_rows(path, options.rows)
        for name in options.pipelines or PIPELINES:
            with tf.Graph().as_default():
                fetches = PIPELINES[name](tf, path)
                start, cpu = time.perf_counter(), time.process_time()
                assert consume(tf, fetches) == expected
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            print(
                f"{name:14} {options.rows / seconds:9,.0f} rows/s"
                f" {1e6 * cpu / options.rows:7.1f} us of CPU a row {peak:5} MB at the peak so far"
            )


if __name__ == "__main__":
    main()
