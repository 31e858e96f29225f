"""Examples a second from a TFRecord file, parsed one by one in a map or a batch at a time.

python tools/benchmarks/record_pipeline.py [--module tensorflow]
"""

import argparse
import tempfile
import time

import numpy as np
from csv_pipeline import import_engine

RECORDS, BATCH, BATCHES = 1024, 128, 32


def layouts(tf):
    """For each kind of data set: each feature's spec, and a function that gives its values."""
    rng, fixed = np.random.RandomState(0), tf.FixedLenFeature
    label = {"y": (fixed([], tf.int64), lambda: [3])}
    number = fixed([1], tf.float32), lambda: [rng.rand()]
    category = tf.VarLenFeature(tf.string), lambda: [b"%x" % rng.randint(1 << 30)]
    tokens = fixed([128], tf.int64), lambda: rng.randint(30_000, size=128)
    return {
        "clicks": {**{str(i): number if i < 13 else category for i in range(39)}, **label},
        "tokens": dict.fromkeys(["ids", "mask", "segments"], tokens),
        "pixels": {"x": (fixed([784], tf.float32), lambda: rng.rand(784)), **label},
        "photos": {"x": (fixed([], tf.string), lambda: [rng.bytes(30_000)]), **label},
    }


def write(tf, path, layout):
    kinds = {tf.float32: "float_list", tf.int64: "int64_list", tf.string: "bytes_list"}
    with tf.python_io.TFRecordWriter(path) as writer:
        for _ in range(RECORDS):
            features = {
                key: {kinds[x.dtype]: {"value": draw()}} for key, (x, draw) in layout.items()
            }
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())


def pipelines(tf, path, spec):
    records = tf.data.TFRecordDataset(path).repeat()
    yield (
        "parse_single_example",
        records.map(lambda x: tf.parse_single_example(x, spec)).batch(BATCH),
    )
    yield "parse_example", records.batch(BATCH).map(lambda x: tf.parse_example(x, spec))


def rate(tf, batches):
    batch = tf.data.make_one_shot_iterator(batches).get_next()
    with tf.Session() as sess:
        for count in (BATCHES // 2, BATCHES):
            start = time.perf_counter()
            for _ in range(count):
                sess.run(batch)
        return BATCHES * BATCH / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", choices=["graphflow", "tensorflow"], default="graphflow")
    tf = import_engine(parser.parse_args().module)
    for name, layout in layouts(tf).items():
        with tempfile.TemporaryDirectory() as folder:
            write(tf, path := f"{folder}/records", layout)
            for how, batches in pipelines(tf, path, {key: x for key, (x, _) in layout.items()}):
                print(f"{name:8}{how:22}{rate(tf, batches):9,.0f} examples/s")


if __name__ == "__main__":
    main()
