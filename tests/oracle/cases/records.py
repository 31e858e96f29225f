"""TFRecord files, and the Examples in them."""

import os
import tempfile

import numpy as np


def _feature(tf, values):
    if values is None:
        return tf.train.Feature()
    kind = {bytes: "Bytes", int: "Int64", float: "Float"}[type(values[0]) if values else int]
    return tf.train.Feature(
        **{f"{kind.lower()}_list": getattr(tf.train, f"{kind}List")(value=values)}
    )


def _features(tf, **values):
    return tf.train.Features(feature={key: _feature(tf, x) for key, x in values.items()})


def _example(tf, **values):
    return tf.train.Example(features=_features(tf, **values)).SerializeToString(deterministic=True)


def _outcome(tf, fetches):
    with tf.Session() as sess:
        try:
            found = sess.run(fetches)
        except tf.errors.OpError as error:
            return type(error).__name__
    return [{k: list(x) if isinstance(x, tuple) else x for k, x in d.items()} for d in found]


def examples_in_a_batch_and_alone(tf):
    records = [
        _example(tf, a=[1.0, 2.0], ids=[3, -4, 5, 6], word=[b"x\0"], steps=[1, 2, 3, 4]),
        _example(tf, a=[5.0, 6.0], ids=[], word=None),
        _example(tf, a=[7.0, 8.0], ids=[9], steps=[5, 6], other=[1.0]),
    ]
    spec = {
        "a": tf.FixedLenFeature([2, 1], tf.float32),
        "ids": tf.VarLenFeature(tf.int64),
        "none": tf.VarLenFeature(tf.string),
        "word": tf.FixedLenFeature([], tf.string, "?"),
        "steps": tf.FixedLenSequenceFeature([2], tf.int64, True, -1),
    }
    parsed = [tf.parse_example(records, spec), *(tf.parse_single_example(x, spec) for x in records)]
    return [records, _outcome(tf, parsed), parsed[0]["steps"].shape.as_list()]


def examples_that_do_not_fit(tf):
    record = _example(tf, a=[1.0, 2.0], empty=[])
    specs = [
        {"a": tf.FixedLenFeature([3], tf.float32)},
        {"a": tf.VarLenFeature(tf.int64)},
        {"b": tf.FixedLenFeature([], tf.float32)},
        {"empty": tf.FixedLenFeature([], tf.int64, 3)},
        {"a": tf.FixedLenSequenceFeature([3], tf.float32, True)},
    ]
    parsed = [tf.parse_single_example(record, spec) for spec in specs]
    return [_outcome(tf, [x]) for x in (*parsed, tf.parse_example([b"junk"], specs[0]))]


def sequence_examples(tf):
    lists = {"xy": [[1.0, 2.0], [3.0, 4.0]], "tags": [[b"a"], [b"b", b"c"]]}
    record = tf.train.SequenceExample(context=_features(tf, size=[2]))
    for key, steps in lists.items():
        record.feature_lists.feature_list[key].feature.extend(_feature(tf, x) for x in steps)
    context = {"size": tf.FixedLenFeature([], tf.int64)}
    spec = {"xy": tf.FixedLenSequenceFeature([2], tf.float32), "tags": tf.VarLenFeature(tf.string)}
    return [
        _outcome(
            tf,
            tf.parse_single_sequence_example(
                record.SerializeToString(),
                context,
                spec | {"absent": tf.FixedLenSequenceFeature([], tf.int64, allowed)},
            ),
        )
        for allowed in (True, False)
    ]


def files_in_each_compression(tf):
    found = []
    for kind in ("", "GZIP", "ZLIB"):
        with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
            path, options = os.path.join(folder, "r"), tf.python_io.TFRecordOptions(kind)
            with tf.python_io.TFRecordWriter(path, options) as writer:
                for record in (b"one", b"", b"\0" * 100_000):
                    writer.write(record)
            queue = tf.FIFOQueue(1, tf.string)
            sess.run(queue.enqueue(path))
            read = tf.TFRecordReader(options=options).read(queue)
            pairs = [sess.run(read) for _ in range(3)]
            found += [[int(key.split(b":")[-1]), len(value)] for key, value in pairs]
            found.append([x[:4] for x in tf.python_io.tf_record_iterator(path, options)])
    return found


def tensor_protos(tf):
    short = tf.make_tensor_proto([0.0], shape=[1])
    short.Clear()
    short.dtype = tf.float16.as_datatype_enum
    short.tensor_shape.dim.add(size=4)
    short.half_val.extend([0x3C00, 0x4000])
    values = [1.5, [b"a", b"b\0"], np.arange(6).reshape(2, 3), True]
    protos = [short, tf.make_tensor_proto(7, tf.uint8, [2, 2]), *map(tf.make_tensor_proto, values)]
    return [[x.dtype, tf.make_ndarray(x)] for x in protos]
