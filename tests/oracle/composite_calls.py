"""A call for each op that is one in TensorFlow and a composite here, on x, k, m and v."""

import numpy as np

SHAPES = {"x": (2, 4, 3, 4), "k": (2, 2, 4, 2), "m": (3, 3), "v": (4,)}
ONES, HALVING = [1, 1, 1, 1], [1, 2, 2, 1]

CALLS = {
    "Add": lambda tf, v, **_: tf.add(v, 1.0),
    "AddV2": lambda tf, v, **_: v + 1.0,
    "LRN": lambda tf, x, **_: tf.nn.lrn(x, 1, 2.0, 0.5, 0.75),
    "FusedBatchNormV3": lambda tf, x, v, **_: tf.nn.fused_batch_norm(x, v, v * v, epsilon=0.5),
    "FusedBatchNormV3/inference": lambda tf, x, v, **_: tf.nn.fused_batch_norm(
        x, v, v * v, [0.5] * 4, [2.0] * 4, 0.25, is_training=False
    )[0],
    "DepthwiseConv2dNative": lambda tf, x, k, **_: tf.nn.depthwise_conv2d(x, k, HALVING, "SAME"),
    "DepthwiseConv2dNativeBackpropInput": lambda tf, x, k, **_: (
        tf.nn.depthwise_conv2d_backprop_input([2, 4, 3, 2], k[:, :, :2], x, ONES, "SAME")
    ),
    "DepthwiseConv2dNativeBackpropFilter": lambda tf, x, **_: (
        tf.nn.depthwise_conv2d_backprop_filter(-x, [2, 2, 4, 1], x * x, ONES, "SAME")
    ),
    "Dilation2D": lambda tf, x, k, **_: tf.nn.dilation2d(x, k[..., 0], HALVING, ONES, "SAME"),
    "MaxPoolWithArgmax": lambda tf, x, **_: tf.nn.max_pool_with_argmax(x, HALVING, HALVING, "SAME"),
    "ResizeBilinear": lambda tf, x, **_: tf.image.resize_bilinear(x, [3, 2], align_corners=True),
    "ResizeBicubic": lambda tf, x, **_: tf.image.resize_bicubic(x, [2, 2]),
    "ResizeNearestNeighbor": lambda tf, x, **_: tf.image.resize_images(x, [2, 5], 1),
    "ResizeArea": lambda tf, x, **_: tf.image.resize_area(x, [3, 2]),
    "CropAndResize": lambda tf, x, v, **_: tf.image.crop_and_resize(
        x, v[None] / 20 + [0.2, 0.2, 0.8, 0.8], [1], [2, 2]
    ),
    "DepthToSpace": lambda tf, x, **_: tf.depth_to_space(x, 2),
    "SpaceToDepth": lambda tf, k, **_: tf.space_to_depth(k, 2),
    "SpaceToBatchND": lambda tf, x, **_: tf.space_to_batch(x, [[0, 0], [1, 0]], 2),
    "BatchToSpaceND": lambda tf, x, **_: tf.batch_to_space_nd(x, [2], [[1, 3]]),
    "ExtractImagePatches": lambda tf, k, **_: tf.extract_image_patches(
        k, HALVING, HALVING, ONES, "SAME"
    ),
    "ExtractVolumePatches": lambda tf, k, **_: tf.extract_volume_patches(
        k[None], [1, 2, 1, 2, 1], [1, 1, 1, 2, 1], "VALID"
    ),
    "Diag": lambda tf, v, **_: tf.diag(v),
    "DiagPart": lambda tf, m, **_: tf.diag_part(m),
    "MatrixDiag": lambda tf, m, **_: tf.matrix_diag(m),
    "MatrixDiagPart": lambda tf, m, **_: tf.matrix_diag_part(m),
    "MatrixSetDiag": lambda tf, m, v, **_: tf.matrix_set_diag(m, v[:3]),
    "MatrixBandPart": lambda tf, m, **_: tf.matrix_band_part(m, *np.int64([0, 1])),
    "Cross": lambda tf, m, **_: tf.cross(m + 1, m * m),
    "Roll": lambda tf, m, **_: tf.roll(m, [1, -1], [0, 1]),
    "ReverseSequence": lambda tf, m, **_: tf.reverse_sequence(m, np.int64([3, 0, 2]), 1),
    "DynamicPartition": lambda tf, v, **_: tf.dynamic_partition(v, [1, 0, 1, 1], 2),
    "DynamicStitch": lambda tf, v, **_: tf.dynamic_stitch([[0, 5, 1, 2], [4, 3]], [-v, v[:2]]),
    "UniqueWithCounts": lambda tf, v, **_: tf.unique_with_counts(tf.tile(v, [2])),
    "ListDiff": lambda tf, v, **_: tf.setdiff1d(v, v[1:2]),
    "SegmentSum": lambda tf, v, **_: tf.segment_sum(v, [0, 0, 2, 2]),
    "SegmentProd": lambda tf, v, **_: tf.segment_prod(v, [0, 0, 2, 2]),
    "SegmentMax": lambda tf, v, **_: tf.segment_max(v, [0, 0, 2, 2]),
    "SegmentMin": lambda tf, v, **_: tf.segment_min(v, [0, 0, 2, 2]),
    "SegmentMean": lambda tf, v, **_: tf.segment_mean(v, [0, 0, 2, 2]),
}
# TensorFlow has no gradient for these.
FLAT = {"ResizeArea", "UniqueWithCounts", "ListDiff", "SegmentProd"}


def built(tf, name, dtype=np.float32, known=True):
    """The results of a call, and values for its placeholders."""
    draw = np.random.RandomState(0)
    xs = {key: tf.placeholder(dtype, x if known else None, key) for key, x in SHAPES.items()}
    results = CALLS[name](tf, **xs)
    feeds = {x: draw.uniform(-1, 1, SHAPES[key]).astype(dtype) for key, x in xs.items()}
    return list(results) if isinstance(results, (list, tuple)) else [results], feeds


def slopes(tf, y, xs):
    """The gradients that there are of a scalar that depends on each element in its own way."""
    phases = tf.reshape(tf.cast(tf.range(tf.size(y)), y.dtype), tf.shape(y))
    found = tf.gradients(tf.reduce_sum(tf.sin(y + phases)), list(xs))
    return [tf.convert_to_tensor(g) for g in found if g is not None]
