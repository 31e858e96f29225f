"""tf.image"""

from pathlib import Path

import numpy as np

from helpers import apply, both_ways, f32, normal, ramp, repeat, run


def _unit(*shape, seed=0):
    return np.random.RandomState(seed).rand(*shape).astype(np.float32)


def _bytes(*shape):
    return (_unit(*shape) * 256).astype(np.uint8)


def _file(name):
    return (Path(__file__).parents[1] / "images" / name).read_bytes()


def _grids(tf, resize, gradient=True):
    def build(x):
        options = {}, {"align_corners": True}, {"half_pixel_centers": True}
        sizes = [2, 7], [7, 1]
        return tf.concat([tf.reshape(resize(x, s, **o), [-1]) for o in options for s in sizes], 0)

    return (both_ways if gradient else apply)(tf, build, normal(1, 5, 3, 1), static=False)


def bilinear(tf):
    return _grids(tf, tf.image.resize_bilinear)


def nearest(tf):
    return _grids(tf, tf.image.resize_nearest_neighbor)


def bicubic(tf):
    return _grids(tf, tf.image.resize_bicubic)


def area(tf):
    def build(x):
        return [tf.image.resize_area(x, [2, 5], aligned) for aligned in (False, True)]

    return apply(tf, build, _bytes(1, 7, 3, 2))


def resize_images(tf):
    def build(x):
        return [
            tf.image.resize_images(x, [4, 2]),
            tf.image.resize_images(x, [2, 3], tf.image.ResizeMethod.NEAREST_NEIGHBOR),
            tf.image.resize(x, [3, 3], preserve_aspect_ratio=True),
            tf.image.resize_image_with_pad(x, 3, 4),
        ]

    shapes = [y.shape.as_list() for y in build(tf.zeros([4, 2, 1]))]
    return [shapes, *(apply(tf, build, _bytes(4, 2, 1), static=known) for known in (True, False))]


def crop_and_resize(tf):
    boxes = f32([0.1, 0.2, 0.8, 0.9], [0.9, -0.2, 0.3, 1.0])

    def build(x, boxes, method="bilinear", size=(2, 3)):
        return tf.image.crop_and_resize(x, boxes, [1, 0], size, method, 7)

    image = normal(2, 3, 4, 1)
    nearest = apply(tf, lambda *inputs: build(*inputs, "nearest", (1, 3)), image, boxes)
    return [both_ways(tf, build, image, boxes), nearest]


def _geometry(tf, x, k):
    return [
        tf.image.flip_left_right(x),
        tf.image.flip_up_down(x),
        tf.image.transpose_image(x),
        tf.image.crop_to_bounding_box(x, k, 1, 2, 2),
        tf.image.pad_to_bounding_box(x, k, 0, 5, 4),
        tf.image.resize_image_with_crop_or_pad(x, 6, 1),
        tf.image.central_crop(x, 0.5),
        *(tf.image.rot90(x, turns) for turns in (k, 2, -1)),
    ]


def geometry(tf):
    def build(x, k):
        return _geometry(tf, x, k)

    return [
        apply(tf, build, ramp(*batch, 3, 4, 1), np.int32(1), static=not batch)
        for batch in ([], [1])
    ]


def static_shapes(tf):
    vague = tf.placeholder(tf.uint8, [None, None, 3])
    results = [
        *_geometry(tf, tf.zeros([3, 4, 2]), 1)[:-3],
        tf.image.resize_images(vague, [4, 5]),
        tf.image.resize_image_with_crop_or_pad(vague, 4, 5),
        tf.image.rgb_to_grayscale(vague),
        tf.image.random_flip_left_right(vague),
        tf.image.per_image_standardization(vague),
        tf.random_crop(vague, [2, 2, 3]),
        tf.image.decode_jpeg("", 3),
        tf.image.decode_gif(""),
    ]
    return [x.shape.as_list() for x in results]


def color_spaces(tf):
    def build(x):
        names = "rgb_to_hsv hsv_to_rgb rgb_to_yuv yuv_to_rgb rgb_to_yiq yiq_to_rgb rgb_to_grayscale"
        return [
            *(getattr(tf.image, name)(x) for name in names.split()),
            tf.image.grayscale_to_rgb(x[..., :1]),
        ]

    return apply(tf, build, np.concatenate([_unit(1, 5, 3), [f32([0, 0, 0], [1, 1, 1])]], 1))


def adjustments(tf):
    def build(x):
        return [
            tf.image.adjust_brightness(x, 0.3),
            tf.image.adjust_contrast(x, 1.7),
            tf.image.adjust_hue(x, -0.3),
            tf.image.adjust_saturation(x, 1.4),
            tf.image.adjust_gamma(x, 2, 1.5),
            tf.image.rgb_to_grayscale(x),
            tf.image.per_image_standardization(x),
        ]

    return [apply(tf, build, x) for x in (_unit(2, 1, 2, 3) - 0.2, _bytes(2, 2, 3))]


def dtypes(tf):
    def build(x, y):
        convert = tf.image.convert_image_dtype
        wide = convert(x, tf.int32)
        return [wide, convert(wide, tf.int16), convert(x, tf.float64), convert(y, tf.uint8, True)]

    return apply(tf, build, _bytes(3), f32(-1, 0.5, 2))


def augmentation(tf):
    tf.set_random_seed(3)
    x = _unit(2, 2, 3)
    changed = [
        tf.image.random_flip_left_right(x),
        tf.image.random_flip_up_down(ramp(4, 2, 1, 1)),
        tf.random_crop(ramp(5, 4, 1), [2, 2, 1]),
        tf.image.random_brightness(x, 0.5),
        tf.image.random_contrast(x, 0.2, 1.8),
        tf.image.random_hue(x, 0.5),
        tf.image.random_saturation(x, 0.2, 1.8, seed=1),
    ]
    return repeat(tf, changed, 3)


def edges(tf):
    def build(x):
        return [tf.image.total_variation(x), tf.image.image_gradients(x), tf.image.sobel_edges(x)]

    return apply(tf, build, normal(1, 3, 2, 2))


def likeness(tf):
    def build(a, b):
        return [
            tf.image.psnr(a, b, 1.0),
            tf.image.ssim(a, b, 1.0),
            tf.image.ssim_multiscale(a, b, 1.0, (0.4, 0.6), filter_size=3),
        ]

    a = _unit(2, 13, 12, 2)
    return apply(tf, build, a, (a + _unit(*a.shape, seed=1)) / 2)


def png(tf):
    kinds = "rgba", "rgb", "gray", "gray_alpha"
    files, deep = [_file(f"{kind}.png") for kind in kinds], _file("deep.png")
    decoded = [tf.image.decode_png(file, channels) for file in files for channels in (0, 1, 3, 4)]
    wide = [tf.image.decode_png(file, 0, tf.uint16) for file in (deep, files[2])]
    again = tf.image.decode_png(tf.image.encode_png(_bytes(2, 2, 3)))
    return run(
        tf,
        [
            decoded,
            wide,
            [tf.image.decode_png(x) for x in (deep, _file("one_bit.png"), _file("palette.png"))],
            again,
        ],
    )


def jpeg(tf):
    file = tf.image.encode_jpeg(_bytes(5, 4, 3), quality=80)
    options = {}, {"channels": 1}, {"ratio": 2}
    decoded = [tf.image.decode_jpeg(file, dct_method="INTEGER_ACCURATE", **o) for o in options]
    rough = tf.image.decode_jpeg(file, fancy_upscaling=False)
    return run(tf, [decoded, rough, tf.image.extract_jpeg_shape(file)])


def gif_and_bmp(tf):
    gif, bmp = _file("two_frames.gif"), _file("rgb.bmp")
    decoded = [
        tf.image.decode_gif(gif),
        tf.image.decode_image(gif),
        tf.image.decode_image(gif, expand_animations=False),
        tf.image.decode_bmp(bmp),
        tf.image.decode_image(bmp, 3, tf.float32),
    ]
    return run(tf, decoded)


def non_max_suppression(tf):
    def build(boxes, scores):
        return tf.image.non_max_suppression(boxes, scores, 9, 0.2, 0.1)

    return apply(tf, build, _unit(20, 4), _unit(20, seed=1))


def error_not_an_image(tf):
    run(tf, tf.image.decode_image("text"))


def error_crop_outside(tf):
    tf.image.crop_to_bounding_box(tf.zeros([3, 3, 1]), 2, 0, 2, 2)


def error_random_crop_too_large(tf):
    apply(tf, lambda x: tf.random_crop(x, [3]), normal(2), static=False)
