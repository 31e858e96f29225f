"""The pixels of image files, by their kind and the decoder's options."""

import zlib
from pathlib import Path

import numpy as np

from helpers import ramp, run


def _file(name):
    return (Path(__file__).parents[1] / "images" / name).read_bytes()


def _digests(tf, images):
    return [(x.shape, x.dtype.name, zlib.crc32(x.tobytes())) for x in run(tf, images)]


def jpeg_options(tf):
    options = [
        {},
        {"channels": 1},
        {"ratio": 2},
        {"ratio": 8},
        {"fancy_upscaling": False},
        {"dct_method": "INTEGER_ACCURATE"},
        {"dct_method": "INTEGER_ACCURATE", "fancy_upscaling": False},
    ]
    files = [_file(f"{subsampling}.jpg") for subsampling in (420, 422, 440, 411)]
    return _digests(tf, [tf.image.decode_jpeg(file, **o) for file in files for o in options])


def jpeg_through_other_decoders(tf):
    file, dtypes = _file("420.jpg"), (tf.uint8, tf.uint16, tf.int32)
    wide = [tf.image.decode_image(file, dtype=dtype) for dtype in dtypes]
    return _digests(tf, [tf.image.decode_png(file), *wide])


def jpeg_with_stray_bytes(tf):
    file = _file("420.jpg")
    return _digests(tf, [tf.image.decode_jpeg(file[:-2] + b"\1" * 30 + file[-2:])])


def cmyk_jpeg(tf):
    file = _file("inks.jpg")
    return run(tf, [tf.image.decode_jpeg(file), tf.image.extract_jpeg_shape(file)])


def png_kinds(tf):
    kinds = "deep_rgba", "deep_interlaced", "gamma", "color_key", "gray_key", "two_bits"
    decoded = [
        tf.image.decode_png(_file(f"{kind}.png"), channels, dtype)
        for kind in kinds
        for channels in (0, 1, 3, 4)
        for dtype in (tf.uint8, tf.uint16)
    ]
    return _digests(tf, decoded)


def deep_png_as_floats(tf):
    return run(tf, tf.image.decode_image(_file("deep_rgba.png"), dtype=tf.float32)[0])


def deep_png_written(tf):
    images = [tf.constant(ramp(3, 2, channels, dtype=np.uint16) ** 3) for channels in (2, 3, 4)]
    return run(tf, [tf.image.decode_png(tf.image.encode_png(x), 0, tf.uint16) for x in images])


def bmp_kinds(tf):
    return _digests(tf, [tf.image.decode_bmp(_file(f"{kind}.bmp")) for kind in ("rgba", "gray")])
