"""Functions that few programs call, from all families."""

import gzip
import zlib

import numpy as np

from helpers import apply, both_ways, f32, f64, i32, normal, ramp, run, text


def _example(tf, **features):
    kinds = {
        int: lambda x: tf.train.Feature(int64_list=tf.train.Int64List(value=x)),
        float: lambda x: tf.train.Feature(float_list=tf.train.FloatList(value=x)),
    }
    return tf.train.Features(feature={key: kinds[type(x[0])](x) for key, x in features.items()})


def sparse_feature(tf):
    rows = [_example(tf, at=[7, 2], of=[0.5, 1.5]), _example(tf), _example(tf, at=[1], of=[2.5])]
    records = [tf.train.Example(features=row).SerializeToString() for row in rows]
    features = {"x": tf.io.SparseFeature("at", "of", tf.float32, 9)}
    return run(
        tf,
        [tf.io.parse_example(records, features), tf.io.parse_single_example(records[0], features)],
    )


def batch_of_sequence_examples(tf):
    def record(*steps):
        example = tf.train.SequenceExample(context=_example(tf, count=[len(steps)]))
        for key in ("dense", "sparse"):
            lists = example.feature_lists.feature_list[key].feature
            lists.extend(_example(tf, x=step).feature["x"] for step in steps)
        return example.SerializeToString()

    lists = {
        "dense": tf.io.FixedLenSequenceFeature([2], tf.int64),
        "sparse": tf.io.VarLenFeature(tf.int64),
    }
    context = {"count": tf.io.FixedLenFeature([], tf.int64)}
    return run(
        tf, tf.io.parse_sequence_example([record([1, 2]), record([3, 4], [5, 6])], context, lists)
    )


def example_in_json(tf):
    given = '{"features": {"feature": {"a": {"int64List": {"value": [3, 4]}}}}}'
    features = {"a": tf.io.FixedLenFeature([2], tf.int64)}
    return run(tf, tf.io.parse_example(tf.io.decode_json_example([given]), features))


def compressed_strings(tf):
    packed = {"ZLIB": zlib.compress(b"one"), "GZIP": gzip.compress(b"two"), "": b"three"}
    return run(tf, [tf.io.decode_compressed([x], kind) for kind, x in packed.items()])


def older_hashes(tf):
    words = text(*("abcdefghijklmnopqrstuvwxyz"[:n] for n in (0, 1, 7, 8, 9, 16, 26)))
    strong = tf.strings.to_hash_bucket_strong(words, 2**40, [98765, 2**62])
    return run(tf, [tf.string_to_hash_bucket(words, 2**40), strong])


def formatted(tf):
    values = tf.range(10), tf.reshape(tf.range(4.0), [2, 2]), tf.constant("a")
    return run(tf, tf.strings.format("{} and {} of {}", values, summarize=2))


def complex_as_string(tf):
    return run(tf, tf.as_string(np.array([1.5 - 2j], np.complex64), precision=2))


def sound_file(tf):
    return run(tf, tf.audio.encode_wav(f32([0.25, -1], [2, 1e-4]), 8000))


def next_float(tf):
    return both_ways(tf, lambda x, y: (tf.math.nextafter(x, y) - x) * 1e16, f64(1, 1), f64(2, 0))


def matrix_logarithm(tf):
    x = tf.complex(normal(2, 3, 3) + 2 * np.eye(3, dtype=np.float32), normal(2, 3, 3, seed=1))
    results = tf.linalg.logm(x), tf.linalg.sqrtm(x), tf.linalg.expm(x)
    return run(tf, [[tf.real(y), tf.imag(y)] for y in results])


def glimpses(tf):
    images, places = ramp(2, 8, 9, 1), f32([0.1, -0.2], [0, 0.3])
    centred = tf.image.extract_glimpse(images, [3, 2], places)
    return run(tf, [centred, tf.image.extract_glimpse(images, [2, 3], places + 4, False, False)])


def collapsed_labels(tf):
    labels = i32([1, 1, 2, 2, 1], [3, 4, 4, 4, 5])
    return apply(
        tf, lambda x: [tf.nn.collapse_repeated(x, [5, 3]), tf.nn.ctc_unique_labels(x)], labels
    )


def jpeg_quality(tf):
    image = np.full([8, 8, 3], [0.2, 0.5, 0.9], np.float32)
    return run(tf, tf.image.adjust_jpeg_quality(image, 10)[0, 0])
