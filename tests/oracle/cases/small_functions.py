"""Functions that are a few lines over others."""

from helpers import apply, both_ways, elements, f32, f64, normal, run, slopes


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


def windows_of_equal_keys(tf):
    group = tf.data.experimental.group_by_window
    numbers = tf.data.Dataset.range(11).map(lambda x: {"x": 10 - x})

    def batched(key, window):
        return window.map(lambda item: (key, item["x"])).batch(9)

    sizes = {"window_size": 3}, {"window_size_func": lambda key: key + 1}
    return [elements(tf, numbers.apply(group(lambda x: x["x"] % 3, batched, **n))) for n in sizes]


def buckets_by_length(tf):
    def batches(**options):
        rows = tf.data.Dataset.from_tensor_slices([1, 4, 2, 5, 3, 1, 3])
        rows = rows.map(lambda n: (tf.range(n) + 1, n))
        bucket = tf.data.experimental.bucket_by_sequence_length
        return elements(tf, rows.apply(bucket(lambda _, n: n, [3, 7], [2, 3, 1], **options)))

    return [
        batches(),
        batches(pad_to_bucket_boundary=True, padding_values=(-1, 0)),
        batches(drop_remainder=True, padded_shapes=([6], [])),
    ]


def a_device_function_reads_the_node_def(tf):
    with tf.container("c"), tf.device(lambda op: f"/device:CPU:{int(op.node_def.op == 'Const')}"):
        x = tf.constant([1.0, 2.0], name="x")
        node = tf.negative(tf.unstack(x)[1], name="y").op.node_def
    return [x.device, node.name, node.op, list(node.input), node.device]
