"""Functions that are a few lines over others."""

from helpers import apply, both_ways, f32, f64, normal, run, slopes


def inverse_error_function(tf):
    x = -0.999, -0.5, 0, 1e-4, 0.3
    return [both_ways(tf, tf.math.erfinv, kind(*x)) for kind in (f32, f64)]


def inverse_error_function_at_its_ends(tf):
    return apply(tf, tf.math.erfinv, f32(-1, 1, 2))


def a_gradient_passes_through(tf):
    return slopes(tf, lambda x: tf.grad_pass_through(tf.round)(x) ** 2, f32(0.7, 2.2))


def boxes_are_drawn(tf):
    boxes = f32([0.1, 0.2, 0.8, 0.9], [-0.5, 0.4, 0.6, 1.5], [0.9, 0.1, 0.2, 0.5], [0, 0, 0.3, 0.3])
    images = [normal(1, 6, 5, channels) for channels in (1, 3)]
    return [apply(tf, tf.image.draw_bounding_boxes, x, boxes[None]) for x in images]


def no_boxes_are_drawn(tf):
    return run(tf, tf.image.draw_bounding_boxes(normal(1, 2, 2, 1), tf.zeros([1, 0, 4])))


def error_codes(tf):
    raise tf.errors.exception_type_from_error_code(tf.errors.NOT_FOUND)(None, None, "")
