"""Summary ops: their names, tags and contents. Recording these needs pillow."""

import io

import numpy as np
from PIL import Image

from helpers import f32, f64, normal, run


def _values(tf, summary):
    return tf.Summary.FromString(run(tf, summary)).value


def _histogram(tf, values):
    [value] = _values(tf, tf.summary.histogram("h", values))
    histo = value.histo
    totals = f64(histo.min, histo.max, histo.num, histo.sum, histo.sum_squares)
    return totals, repr(list(histo.bucket_limit)), f64(*histo.bucket)


def _images(tf, batch, **options):
    return {
        value.tag: [
            [value.image.height, value.image.width, value.image.colorspace],
            np.asarray(Image.open(io.BytesIO(value.image.encoded_image_string))),
        ]
        for value in _values(tf, tf.summary.image("i", batch, **options))
    }


def names_and_tags(tf):
    made = [tf.summary.scalar(name, 1) for name in ("b = 0", "loss", "loss", "/a/b")]
    with tf.name_scope("scope"):
        made += [tf.summary.scalar("a", 1.5, family="f"), tf.summary.histogram("a", [1.0])]
    made.append(tf.summary.merge_all())
    return [x.name for x in made], [x.op.type for x in made], run(tf, made[-1])


def collections(tf):
    nothing = tf.summary.merge_all()
    tf.summary.scalar("a", 1, collections=["mine", "yours"])
    tf.summary.scalar("b", 2, collections=[])
    with tf.name_scope("inner"):
        tf.summary.scalar("c", 3)
    last = tf.summary.scalar("d", 4)
    tf.summary.merge([last], collections=["yours"], name="joined")
    merged = [tf.summary.merge_all(key) for key in ("mine", "yours", tf.GraphKeys.SUMMARIES)]
    return nothing, run(tf, [*merged, tf.summary.merge_all(scope="inner")])


def scalars_of_each_kind(tf):
    values = [
        np.uint8(200),
        np.int64(2**40 + 1),
        np.float16(0.1),
        np.float64(1e300),
        f32(np.nan)[0],
    ]
    return run(tf, [tf.summary.scalar("x", value) for value in values])


def histograms(tf):
    samples = [normal(4, 5), np.arange(-3, 4), f32(), f32(1e30, -1e30), f64(0, 1e-12, 1.1e-12)]
    return [_histogram(tf, values) for values in samples]


def images_are_scaled(tf):
    batch = np.stack([normal(2, 3, 3), abs(normal(2, 3, 3)), np.zeros((2, 3, 3), np.float32)] * 2)
    batch[0, 0, 0, 1], batch[1, 1, 1, 0] = np.nan, np.inf
    gray, clear = normal(2, 2, 2, 1), np.arange(8, dtype=np.uint8).reshape(1, 1, 2, 4)
    return _images(tf, batch), _images(tf, gray, max_outputs=1), _images(tf, clear)


def audio(tf):
    mono = tf.summary.audio("a", f32(0, 0.5, -2, 1, 0.1)[None], 8000)
    return run(tf, [mono, tf.summary.audio("b", normal(2, 3, 2), 44100.0, max_outputs=1)])


def text_and_tensors(tf):
    table = tf.summary.text("t x", tf.constant([["a", "é"]]))
    described = tf.summary.tensor_summary("v", f32(1, 2), "about", family="g", display_name="V")
    return run(tf, [table, tf.summary.text("one", tf.constant("*")), described])


def error_scalar_of_a_vector(tf):
    run(tf, tf.summary.scalar("x", [1.0]))


def error_scalar_of_a_bool(tf):
    tf.summary.scalar("x", True)


def error_histogram_of_nan(tf):
    _histogram(tf, f32(1, np.nan))


def error_image_of_two_channels(tf):
    _images(tf, normal(1, 2, 2, 2))


def error_text_of_numbers(tf):
    tf.summary.text("t", tf.constant(1))


def error_merge_of_one_tag_twice(tf):
    run(tf, tf.summary.merge([tf.summary.scalar("x", 1)] * 2))


def error_merge_of_nothing(tf):
    tf.summary.merge([])
