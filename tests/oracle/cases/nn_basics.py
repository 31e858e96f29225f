"""Convolutions, pooling, normalization, losses and lookups."""

import numpy as np

from helpers import INF, NAN, apply, both_ways, f32, i32, i64, normal, ramp, run, started


def nn_conv2d_valid(tf):
    x, w = normal(2, 4, 5, 2), normal(3, 2, 2, 3, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv2d(x, w, [1, 1, 1, 1], "VALID"), x, w)


def nn_conv2d_same_stride_two(tf):
    x, w = normal(1, 6, 5, 2), normal(3, 3, 2, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME"), x, w)


def nn_conv2d_valid_stride_leaves_remainder(tf):
    x, w = normal(1, 6, 7, 1), normal(3, 2, 1, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv2d(x, w, [1, 2, 3, 1], "VALID"), x, w)


def nn_conv2d_kernel_larger_than_input(tf):
    x, w = normal(1, 2, 2, 1), normal(5, 4, 1, 1, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME"), x, w)


def nn_conv2d_dilated(tf):
    def build(x, w):
        return tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME", dilations=[1, 3, 2, 1])

    return apply(tf, build, normal(1, 6, 6, 1), normal(2, 3, 1, 2, seed=1))


def nn_convolution_dilated_even_kernel(tf):
    x, w = normal(1, 6, 6, 1), normal(2, 3, 1, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.convolution(x, w, "SAME", dilation_rate=[3, 2]), x, w)


def nn_conv2d_dynamic_image_size(tf):
    x, w = tf.placeholder(tf.float32, [None, None, None, 1]), normal(3, 3, 1, 1)
    y = tf.nn.conv2d(x, w, [1, 2, 2, 1], "SAME")
    with started(tf) as sess:
        return [sess.run(y, {x: normal(n, size, size, 1)}) for n, size in ((1, 4), (2, 5), (1, 7))]


def nn_atrous_conv2d(tf):
    x, w = normal(1, 6, 5, 1), normal(3, 3, 1, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.atrous_conv2d(x, w, 2, "SAME"), x, w)


def nn_conv1d_same_stride_two(tf):
    x, w = normal(2, 6, 2), normal(3, 2, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv1d(x, w, 2, "SAME"), x, w)


def nn_conv3d_same(tf):
    x, w = normal(1, 3, 4, 2, 1), normal(2, 3, 2, 1, 2, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.conv3d(x, w, [1, 1, 2, 1, 1], "SAME"), x, w)


def nn_depthwise_conv2d_channel_order(tf):
    x, w = normal(1, 3, 3, 2), normal(2, 2, 2, 3, seed=1)
    return both_ways(tf, lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"), x, w)


def nn_conv2d_transpose_same_stride_two(tf):
    def build(x, w):
        return tf.nn.conv2d_transpose(x, w, [1, 6, 6, 2], [1, 2, 2, 1], "SAME")

    return both_ways(tf, build, normal(1, 3, 3, 3), normal(3, 4, 2, 3, seed=1))


def nn_conv2d_transpose_valid_with_remainder(tf):
    def build(x, w):
        return tf.nn.conv2d_transpose(x, w, [tf.shape(x)[0], 6, 5, 1], [1, 2, 2, 1], "VALID")

    return both_ways(tf, build, normal(2, 2, 2, 1), normal(3, 3, 1, 1, seed=1))


def nn_max_pool_valid_drops_remainder(tf):
    x = normal(1, 5, 5, 2)
    return both_ways(tf, lambda x: tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID"), x)


def nn_max_pool_tie_goes_to_first(tf):
    x = f32([1, 1, 0, 2], [1, 1, 2, 2]).reshape(1, 2, 4, 1)
    return both_ways(tf, lambda x: tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID"), x)


def nn_avg_pool_same_counts_only_real_cells(tf):
    x = ramp(1, 3, 4, 1)
    return both_ways(tf, lambda x: tf.nn.avg_pool(x, [1, 3, 3, 1], [1, 1, 1, 1], "SAME"), x)


def nn_avg_pool_same_uneven_padding(tf):
    x = normal(1, 5, 4, 2)
    return both_ways(tf, lambda x: tf.nn.avg_pool(x, [1, 2, 3, 1], [1, 2, 2, 1], "SAME"), x)


def nn_local_response_normalization(tf):
    return both_ways(tf, lambda x: tf.nn.lrn(x, 2, 1.5, 0.3, 0.75), normal(1, 1, 2, 6))


def nn_bias_add(tf):
    return both_ways(tf, tf.nn.bias_add, normal(2, 2, 3), f32(1, 2, 3))


def nn_activation_values(tf):
    functions = (tf.nn.relu6, tf.nn.elu, tf.nn.selu, tf.nn.leaky_relu, tf.nn.softsign)
    return apply(tf, lambda a: [f(a) for f in functions], f32(-100, -1, 0, 2, 100))


def nn_relu_propagates_nan(tf):
    return apply(tf, tf.nn.relu, f32(NAN, -INF, INF, 1))


def nn_softplus_extremes(tf):
    return apply(tf, lambda a: [tf.nn.softplus(a), tf.log_sigmoid(a)], f32(-1000, -5, 0, 25, 1000))


def nn_softmax_large_logits(tf):
    return both_ways(tf, tf.nn.softmax, f32([1000, 1001, 999], [-1000, -1000, -1000]))


def nn_softmax_masked_with_minus_inf(tf):
    return apply(tf, tf.nn.softmax, f32([0, -INF, 1], [-INF, -INF, -INF]))


def nn_softmax_cross_entropy_large_logits(tf):
    def build(z):
        return tf.nn.softmax_cross_entropy_with_logits(labels=f32([0, 1], [0.3, 0.7]), logits=z)

    return both_ways(tf, build, f32([1000, -1000], [1, 2]))


def nn_softmax_cross_entropy_unnormalized_labels(tf):
    def build(z):
        return tf.nn.softmax_cross_entropy_with_logits_v2(labels=f32([1, 1], [0, 0]), logits=z)

    return both_ways(tf, build, normal(2, 2))


def nn_softmax_cross_entropy_label_gradient(tf):
    y, z = tf.constant([[0.25, 0.75]]), tf.constant([[1.0, 3.0]])
    old = tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=z)
    new = tf.nn.softmax_cross_entropy_with_logits_v2(labels=y, logits=z)
    return [tf.gradients(old, y)[0] is None, run(tf, tf.gradients(new, y))]


def nn_sparse_softmax_cross_entropy_rank_three(tf):
    def build(y, z):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z)

    return both_ways(tf, build, i64([0, 2], [1, 1]), normal(2, 2, 3) * 30)


def nn_sparse_softmax_cross_entropy_masked_class(tf):
    def build(y, z):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z)

    return both_ways(tf, build, i32(0), f32([1, -INF, 2]))


def nn_sigmoid_cross_entropy_at_zero_and_extremes(tf):
    def build(y, z):
        return tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=z)

    return both_ways(tf, build, f32(1, 0, 0.3, 1, 0), f32(0, 0, 2, -500, 500))


def nn_weighted_cross_entropy(tf):
    def build(y, z):
        return tf.nn.weighted_cross_entropy_with_logits(y, z, 3.0)

    return both_ways(tf, build, f32(1, 0, 1), f32(-2, 1, 50))


def nn_l2_loss_and_l2_normalize(tf):
    x = f32([3, 4], [0, 0], [1e-7, 0])
    return apply(tf, lambda a: [tf.nn.l2_loss(a), tf.nn.l2_normalize(a, 1)], x)


def nn_losses_divide_by_nonzero_weights(tf):
    def build(y, p):
        weights = (1.0, 2.0, f32([2], [0], [1]), 0.0)
        return [tf.losses.mean_squared_error(y, p, weight) for weight in weights]

    return apply(tf, build, normal(3, 2), normal(3, 2, seed=1))


def nn_losses_reductions(tf):
    kinds = tf.losses.Reduction

    def build(y, p):
        chosen = (kinds.NONE, kinds.SUM, kinds.MEAN, kinds.SUM_OVER_BATCH_SIZE)
        return [tf.losses.absolute_difference(y, p, f32(2, 0, 1), reduction=r) for r in chosen]

    return apply(tf, build, normal(3), normal(3, seed=1))


def nn_losses_huber_at_delta(tf):
    return both_ways(tf, lambda p: tf.losses.huber_loss(f32(0, 0, 0, 0), p), f32(0, 0.5, 1, -3))


def nn_losses_hinge_and_log(tf):
    y, p = f32(0, 1, 1, 0), f32(0.2, 0.9, 0, 0)
    return apply(tf, lambda y, p: [tf.losses.hinge_loss(y, p), tf.losses.log_loss(y, p)], y, p)


def nn_losses_label_smoothing(tf):
    losses = (tf.losses.softmax_cross_entropy, tf.losses.sigmoid_cross_entropy)
    y, z = f32([0, 1, 0], [1, 0, 0]), normal(2, 3)
    return apply(tf, lambda y, z: [f(y, z, label_smoothing=0.2) for f in losses], y, z)


def nn_losses_total_includes_regularizers(tf):
    tf.get_variable("w", initializer=[1.0, 2.0], regularizer=tf.nn.l2_loss)
    tf.losses.sparse_softmax_cross_entropy([1, 0], normal(2, 3))
    return run(tf, [tf.losses.get_total_loss(), tf.losses.get_regularization_loss()])


def nn_in_top_k_counts_ties(tf):
    scores = f32([1, 1, 1], [3, 2, 2], [3, 2, 1])
    return apply(tf, lambda p, y: [tf.nn.in_top_k(p, y, k) for k in (1, 2)], scores, i32(2, 2, 2))


def nn_in_top_k_non_finite_and_out_of_range(tf):
    scores = f32([NAN, 1], [INF, 1], [2, 1], [2, 1])
    return apply(tf, lambda p, y: tf.nn.in_top_k(p, y, 1), scores, i32(0, 0, 5, 0))


def nn_top_k_of_ints_with_fed_k(tf):
    return apply(tf, tf.nn.top_k, i32(3, -(2**31), 7, 0), np.int32(3))


def nn_batch_normalization(tf):
    def build(x, offset, scale):
        mean, variance = tf.nn.moments(x, [0, 1])
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3)

    return both_ways(tf, build, normal(2, 3, 2), f32(0.5, -1), f32(2, 0.5))


def nn_fused_batch_norm_reports_unbiased_variance(tf):
    return apply(tf, tf.nn.fused_batch_norm, normal(2, 2, 1, 2), f32(2, 0.5), f32(0.5, -1))


def nn_fused_batch_norm_gradient(tf):
    inputs = normal(2, 2, 2, 2), f32(2, 0.5), f32(0.5, -1)
    return both_ways(tf, lambda *args: tf.nn.fused_batch_norm(*args)[0], *inputs)


def nn_fused_batch_norm_inference(tf):
    def build(x):
        return tf.nn.fused_batch_norm(x, [2.0], [1.0], [0.5], [4.0], is_training=False)[0]

    return both_ways(tf, build, normal(1, 2, 2, 1))


def nn_dropout_keeping_everything(tf):
    return both_ways(tf, lambda x: tf.nn.dropout(x, tf.placeholder_with_default(1.0, [])), ramp(4))


def nn_dropout_second_argument_is_keep_probability(tf):
    x = tf.ones([2000])
    y = tf.nn.dropout(x, 0.8)
    value, (gradient,) = run(tf, [y, tf.gradients(y, x)])
    return [np.unique(value), bool(np.allclose(value, gradient))]


def nn_embedding_lookup_sharded_by_mod(tf):
    shards = [tf.constant(ramp(2, 2) + offset) for offset in (0, 10)]
    return run(tf, tf.nn.embedding_lookup(shards, [0, 1, 2]))


def nn_resize_bilinear_legacy_grid(tf):
    return both_ways(tf, lambda x: tf.image.resize_bilinear(x, [4, 5]), ramp(1, 2, 3, 1))


def nn_resize_bilinear_align_corners(tf):
    return both_ways(tf, lambda x: tf.image.resize_bilinear(x, [4, 5], True), ramp(1, 2, 3, 1))


def nn_resize_bilinear_half_pixel_shrink(tf):
    x = normal(1, 6, 5, 1)
    return apply(tf, lambda x: tf.image.resize_bilinear(x, [2, 3], half_pixel_centers=True), x)


def nn_resize_nearest_legacy_grid(tf):
    return both_ways(tf, lambda x: tf.image.resize_nearest_neighbor(x, [2, 5]), ramp(1, 5, 3, 1))


def nn_resize_images_uint8_gives_float32(tf):
    return apply(tf, lambda x: tf.image.resize_images(x, [2, 3]), ramp(4, 4, 1, dtype=np.uint8))


def nn_image_crop_or_pad_centres(tf):
    return apply(tf, lambda x: tf.image.resize_image_with_crop_or_pad(x, 2, 5), ramp(5, 2, 1) + 1)


def nn_image_standardization(tf):
    images = (ramp(2, 2, 3), np.ones((2, 2, 1), np.float32))
    return [apply(tf, tf.image.per_image_standardization, image) for image in images]


def nn_image_convert_dtype(tf):
    down = apply(tf, lambda x: tf.image.convert_image_dtype(x, tf.uint8), f32(0, 0.5, 0.999, 1))
    return [down, apply(tf, lambda x: tf.image.convert_image_dtype(x, tf.float32), down)]


def nn_depth_to_space_channel_order(tf):
    return apply(tf, lambda x: tf.depth_to_space(x, 2), ramp(1, 1, 2, 8))
