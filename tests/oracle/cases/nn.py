"""tf.nn's windows, normalisation, samplers and sparse lookups."""

import numpy as np

from helpers import apply, both_ways, f32, i32, i64, normal, ramp, repeat, run, started


def conv1d_forms(tf):
    def build(x, w):
        first = tf.nn.conv1d(x, w, [1, 1, 1], "SAME", dilations=2)
        back = tf.nn.conv1d_transpose(first, w, [tf.shape(x)[0], 9, 2], 2)
        return tf.nn.convolution(back, w, "VALID", strides=[3])

    return both_ways(tf, build, normal(2, 5, 2), normal(2, 2, 3, seed=1), static=False)


def conv_transposes(tf):
    def volume(x, w):
        return tf.nn.conv3d_transpose(x, w, [1, 3, 4, 3, 2], [1, 2, 2, 1, 1])

    def atrous(x, w):
        return tf.nn.atrous_conv2d_transpose(x, w, [1, 4, 5, 1], 2, "VALID")

    return [
        both_ways(tf, volume, normal(1, 2, 2, 3, 1), normal(2, 2, 2, 2, 1, seed=1)),
        both_ways(tf, atrous, normal(1, 2, 3, 2), normal(2, 2, 1, 2, seed=1)),
    ]


def separable_dilated(tf):
    def build(x, depthwise, pointwise):
        return tf.nn.separable_conv2d(x, depthwise, pointwise, [1, 1, 1, 1], "SAME", rate=[2, 1])

    return both_ways(tf, build, normal(1, 4, 3, 2), normal(2, 2, 2, 2), normal(1, 1, 4, 1))


def depthwise_backprops(tf):
    x, w, g = normal(1, 4, 4, 2), normal(3, 2, 2, 2, seed=1), normal(1, 2, 2, 4, seed=2)
    strides = [1, 2, 2, 1]
    to_input = tf.nn.depthwise_conv2d_backprop_input(x.shape, w, g, strides, "SAME")
    return run(
        tf, [to_input, tf.nn.depthwise_conv2d_backprop_filter(x, w.shape, g, strides, "SAME")]
    )


def morphology(tf):
    def build(x, w):
        grown = tf.nn.dilation2d(x, w, [1, 2, 1, 1], [1, 1, 2, 1], "SAME")
        return tf.nn.erosion2d(grown, w, [1, 1, 1, 1], [1, 1, 1, 1], "VALID")

    return both_ways(tf, build, normal(1, 5, 4, 2), normal(2, 2, 2, seed=1))


def pools_of_other_ranks(tf):
    def build(x):
        return [
            tf.nn.max_pool1d(x[0], 2, 2, "SAME"),
            tf.nn.avg_pool1d(x[0], [1, 3, 1], [1, 2, 1], "SAME"),
            tf.nn.pool(x, [2, 2], "AVG", "VALID", dilation_rate=[2, 3]),
            tf.nn.pool(x[0], [2], "MAX", "SAME", strides=[2]),
            tf.nn.max_pool_v2(x[..., None], 2, 2, "VALID"),
            tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
        ]

    return apply(tf, build, normal(1, 3, 5, 4))


def max_pool_with_argmax(tf):
    def build(x):
        sizes = [1, 2, 3, 1], [1, 2, 2, 1], "SAME"
        batched = tf.nn.max_pool_with_argmax(x, *sizes, include_batch_in_index=True)
        return [*tf.nn.max_pool_with_argmax(x, *sizes), batched.argmax]

    return apply(tf, build, normal(2, 3, 4, 2).round(), static=False)


def blocks(tf):
    def build(x):
        stacked = tf.space_to_batch_nd(x, [2, 3], [[1, 1], [0, 2]])
        return [
            tf.space_to_depth(x, 2),
            tf.depth_to_space(x, 2),
            stacked,
            tf.batch_to_space_nd(stacked, [3, 2], [[1, 0], [1, 1]]),
            tf.batch_to_space(tf.space_to_batch(x, [[0, 0], [2, 0]], 2), [[0, 1], [0, 0]], 2),
            tf.required_space_to_batch_paddings(tf.shape(x)[1:3], [3, 2], [[0, 0], [1, 0]]),
        ]

    return [apply(tf, build, ramp(1, 2, 4, 4, dtype=np.int32), static=s) for s in (True, False)]


def patches(tf):
    def image(x):
        return tf.extract_image_patches(x, [1, 2, 3, 1], [1, 2, 1, 1], [1, 2, 1, 1], "SAME")

    volume = tf.extract_volume_patches(
        ramp(1, 3, 2, 3, 1), [1, 2, 1, 2, 1], [1, 1, 2, 1, 1], "VALID"
    )
    return [
        both_ways(tf, image, normal(1, 4, 3, 2)),
        apply(tf, image, ramp(1, 3, 2, 1), static=False),
        run(tf, volume),
    ]


def static_shapes_and_names(tf):
    x, w = tf.placeholder(tf.float32, [None, 8, 8, 4]), tf.zeros([3, 3, 4, 2])
    ones = [1, 1, 1, 1]
    results = [
        tf.nn.conv1d(x[:, 0], w[0], 2, "SAME"),
        tf.nn.convolution(x, w, "VALID"),
        tf.nn.depthwise_conv2d(x, w, ones, "VALID"),
        tf.nn.separable_conv2d(x, w, tf.zeros([1, 1, 8, 3]), ones, "SAME"),
        tf.nn.conv2d_transpose(x[..., :2], w, [tf.shape(x)[0], 8, 8, 4], ones),
        tf.nn.lrn(x),
        tf.nn.fused_batch_norm(x, w[0, 0, :, 0], w[0, 0, :, 1])[0],
        tf.nn.max_pool1d(x[:, 0], 2, 2, "SAME"),
        tf.nn.pool(x, [2, 2], "MAX", "VALID"),
        tf.nn.space_to_depth(x, 2),
        tf.nn.depth_to_space(x, 2),
        tf.space_to_batch_nd(x, [2, 2], [[0, 0], [1, 1]]),
        tf.batch_to_space_nd(x, [2], [[1, 2]]),
        tf.extract_image_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], ones, "VALID"),
    ]
    return [[y.name, y.shape.as_list()] for y in results]


def statistics(tf):
    def build(x, weights):
        parts = tf.nn.sufficient_statistics(x, [0, 1], shift=0.5)
        mean, variance = tf.nn.normalize_moments(*parts)
        normalized = tf.nn.batch_norm_with_global_normalization(
            x, mean, variance, mean, variance, 0.1, False
        )
        return [parts, mean, variance, normalized, tf.nn.weighted_moments(x, [0, 1], weights)]

    return apply(tf, build, normal(2, 3, 2), f32([1], [0], [2]), static=False)


def log_poisson_loss(tf):
    def build(x):
        return tf.nn.log_poisson_loss(f32(0, 0.5, 1, 4), x, compute_full_loss=True)

    return both_ways(tf, build, normal(4))


def seeded_samplers(tf):
    tf.set_random_seed(5)
    labels = i64([0, 7], [3, 3])
    samplers = [
        tf.nn.uniform_candidate_sampler,
        tf.nn.log_uniform_candidate_sampler,
        tf.nn.learned_unigram_candidate_sampler,
    ]
    draws = [list(f(labels, 2, 7, unique, 9)) for f in samplers for unique in (False, True)]
    options = {"unigrams": [9, 1, 4, 0.5, 2, 7, 3], "distortion": 0.75, "num_reserved_ids": 2}
    draws.append(list(tf.nn.fixed_unigram_candidate_sampler(labels, 2, 5, True, 9, **options)))
    draws.append(list(tf.nn.all_candidate_sampler(labels, 2, 8, True)))
    return repeat(tf, [draws, tf.random_uniform([2])], 3)


def accidental_hits(tf):
    return run(
        tf, list(tf.nn.compute_accidental_hits(i64([1, 2], [0, 4], [3, 3]), i64(3, 2, 1), 2))
    )


def sampled_losses_train(tf):
    tf.set_random_seed(3)
    weights, biases, x = (tf.Variable(v) for v in (normal(9, 3), normal(9), normal(2, 3, seed=1)))
    nce = tf.nn.nce_loss(weights, biases, i32([1], [5]), x, 4, 9)
    softmax = tf.nn.sampled_softmax_loss(weights, biases, i64([0, 2], [1, 8]), x, 5, 9, num_true=2)
    loss = tf.reduce_mean(nce + softmax)
    kinds = [type(g).__name__ for g in tf.gradients(loss, [weights, biases])]
    step, noise = tf.train.GradientDescentOptimizer(0.3).minimize(loss), tf.random_uniform([])
    with started(tf) as sess:
        for _ in range(3):
            sess.run(step)
        return [kinds, sess.run([nce, softmax, weights, biases, x, noise])]


def error_more_unique_candidates_than_classes(tf):
    return run(tf, tf.nn.uniform_candidate_sampler(i64([0]), 1, 5, True, 4))


def sparse_lookups(tf):
    def build(table, weights):
        at = i64([0, 0], [0, 2], [2, 1])
        ids, each = (tf.SparseTensor(at, values, [4, 3]) for values in (i64(1, 3, 1), weights))
        return tf.stack([
            tf.nn.embedding_lookup_sparse(table, ids, w, combiner=combiner)
            for combiner in ("sum", "mean", "sqrtn")
            for w in (None, each)
        ])  # fmt: skip

    return both_ways(tf, build, normal(4, 2), f32(2, 0.5, 3))


def safe_sparse_lookup(tf):
    at = i64([0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 1, 0], [1, 1, 1])
    ids = tf.SparseTensor(at, i64(1, 3, -1, 2, 0), [2, 2, 2])
    weights, table = tf.SparseTensor(at, f32(1, 2, 1, -1, 3), [2, 2, 2]), tf.constant(normal(4, 2))
    lookup = tf.nn.safe_embedding_lookup_sparse
    return run(
        tf, [lookup(table, ids, weights), lookup(table, ids, combiner="sqrtn", default_id=3)]
    )


def orthogonal_initializer(tf):
    return run(
        tf, [tf.initializers.orthogonal(2.0, seed=1)(shape) for shape in ([2, 2, 3], [2, 5])]
    )


def _ctc_labels(tf):
    at = i64([0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [2, 0], [3, 0], [3, 1])
    return tf.SparseTensor(at, i32(1, 1, 0, 2, 0, 2, 0, 1), [4, 3])


def ctc_loss(tf):
    def build(x):
        flags = [(False, True), (True, True), (False, False)]
        losses = [
            tf.nn.ctc_loss(_ctc_labels(tf), x, i32(5, 3, 2, 1), *pair, True) for pair in flags
        ]
        dense = i32([1, 1], [3, 2], [2, 0], [3, 0])
        return tf.stack([*losses, tf.nn.ctc_loss_v2(dense, x, i32(2, 2, 1, 1), i32(5, 3, 2, 1))])

    return both_ways(tf, build, normal(5, 4, 4))


def error_ctc_labels_longer_than_the_input(tf):
    return run(tf, tf.nn.ctc_loss(_ctc_labels(tf), normal(5, 4, 4), i32(5, 3, 2, 1)))


def ctc_decoders(tf):
    x, lengths = 2 * normal(7, 3, 3), i32(7, 4, 2)
    decoded = [
        tf.nn.ctc_greedy_decoder(x, lengths),
        tf.nn.ctc_greedy_decoder(x, lengths, False),
        tf.nn.ctc_beam_search_decoder(x, lengths, top_paths=2),
        tf.nn.ctc_beam_search_decoder_v2(x, lengths, beam_width=3),
    ]
    return run(
        tf,
        [
            [[[s.indices, s.values, s.dense_shape] for s in paths], scores]
            for paths, scores in decoded
        ],
    )
