"""Values at the edges: padding, dropped entries, zeros, empty results and narrow floats."""

import zlib

import numpy as np

from helpers import INF, NAN, f32, normal, repeat, run, started, train_sparse


def ctc_ignores_its_padding(tf):
    scores = normal(4, 2, 3)
    scores[2:, 0], scores[3, 1], scores[0, 0, 1] = NAN, -INF, -INF
    logits, labels = tf.constant(scores), tf.SparseTensor([[0, 0], [1, 0]], [0, 1], [2, 1])
    loss = tf.nn.ctc_loss(labels, logits, [2, 3])
    return run(tf, [loss, tf.gradients(loss, logits)])


def dropped_entries_take_no_part(tf):
    values, dense = tf.constant([1, NAN, 3, 4]), tf.constant([[1, 2], [INF, 1], [3, 4]])
    whole = tf.SparseTensor([[0, 0], [1, 1], [2, 2], [2, 7]], values, [3, 3])
    kept = tf.sparse_retain(whole, [True, False, True, False]) / tf.constant([2.0, 0, 4])
    results = []
    for adjoint in (False, True):
        product = tf.sparse_tensor_dense_matmul(kept, dense, adjoint)
        gradients = tf.gradients(product, [values, dense], dense)
        results.append([product, *map(tf.convert_to_tensor, gradients)])
    return run(tf, results)


def product_of_a_sparse_slice(tf):
    whole = tf.SparseTensor([[0, 0], [1, 1], [2, 2]], [1.0, 2, 3], [3, 3])
    return run(tf, tf.sparse.matmul(tf.sparse_slice(whole, [1, 0], [1, 3]), normal(3, 2)))


def error_kept_entry_out_of_range(tf):
    kept = tf.sparse_retain(tf.SparseTensor([[0, 0], [2, 0]], [1.0, 2], [2, 1]), [False, True])
    run(tf, tf.sparse.matmul(kept, [[1.0]]))


def gradient_of_gamma_draws(tf):
    alpha, beta = tf.constant([0.1, 0.8, 10]), tf.constant([[1.0], [2]])
    draws = tf.random_gamma([4], alpha, beta, seed=1)
    shares = tf.distributions.Dirichlet(alpha).sample(3, seed=2)
    return run(tf, [tf.gradients(draws, [alpha, beta]), tf.gradients(shares**2, alpha)])


def gradient_of_xlogy_at_zero(tf):
    x, y = tf.constant([0.0, 0, 2]), tf.constant([3.0, 0, 3])
    return run(tf, tf.gradients(tf.math.xlogy(x, y), [x, y]))


def error_cholesky_of_an_indefinite_matrix(tf):
    run(tf, tf.cholesky(f32([1, 2], [2, 1])))


def cholesky_of_nan(tf):
    return run(tf, tf.cholesky(f32([1, 0], [NAN, 1]))[1])


def error_singular_triangle(tf):
    run(tf, tf.matrix_triangular_solve(f32([0, 0], [2, 1]), f32([1], [1])))


def standardized_floats_keep_their_dtype(tf):
    image = np.array([[[0], [1]], [[4], [7]]])
    results = [tf.image.per_image_standardization(image.astype(x)) for x in ("f2", "f8")]
    return [[x.dtype.name for x in results], run(tf, tf.cast(results[1], tf.float32))]


def error_sobel_edges_of_integers(tf):
    tf.image.sobel_edges(tf.zeros([1, 3, 3, 1], tf.uint8))


def weight_decay_in_float16(tf):
    w, gradient = tf.Variable(np.float16([3, 4])), tf.constant(np.float16([0.01, 0.01]))
    step = tf.contrib.opt.AdamWOptimizer(0.01).apply_gradients([(gradient, w)])
    with started(tf) as sess:
        for _ in range(3):
            sess.run(step)
        return sess.run(w).tolist()


def contrib_optimizers_on_rows(tf):
    opt = tf.contrib.opt
    return [train_sparse(tf, kind(0.1)) for kind in (opt.NadamOptimizer, opt.LazyAdamOptimizer)]


def samplers_draw_again_against_bias(tf):
    true = np.zeros([1, 1], np.int64)
    drawn = [
        tf.nn.fixed_unigram_candidate_sampler(
            true, 1, 9000, False, 99001, unigrams=[1] * 99001, seed=1
        ),
        tf.nn.learned_unigram_candidate_sampler(true, 1, 3000, True, 3000001, seed=1),
    ]
    runs = repeat(tf, [sampled for sampled, _, _ in drawn], 5)
    return [zlib.crc32(ids.tobytes()) for pair in runs for ids in pair]


def decoding_for_no_steps(tf):
    seq2seq, cell, table = tf.contrib.seq2seq, tf.nn.rnn_cell.GRUCell(4), normal(4, 2)
    helpers = (
        seq2seq.TrainingHelper(normal(3, 2, 2), [2] * 3),
        seq2seq.GreedyEmbeddingHelper(table, [0] * 3, 1),
    )
    decoders = [seq2seq.BasicDecoder(cell, x, cell.zero_state(3, tf.float32)) for x in helpers]
    start = cell.zero_state(6, tf.float32)
    decoders.append(seq2seq.BeamSearchDecoder(cell, table, [0] * 3, 1, start, 2))
    results = tf.nest.flatten([seq2seq.dynamic_decode(x, maximum_iterations=0) for x in decoders])
    return [[x.shape.as_list() for x in results], [x.shape for x in run(tf, results)]]


def contrib_losses_follow_an_arg_scope(tf):
    losses, counts = tf.contrib.losses, []
    for collection in (None, "other"):
        with tf.contrib.framework.arg_scope([losses.add_loss], loss_collection=collection):
            losses.mean_squared_error(tf.ones([2]), tf.zeros([2]))
            losses.softmax_cross_entropy(tf.ones([1, 2]), tf.constant([[0.0, 1]]))
        counts.append([len(losses.get_losses()), len(tf.get_collection("other"))])
    return counts


def py_func_with_no_results(tf):
    results = [tf.py_func(lambda: None, [], [], stateful) for stateful in (True, False)]
    return run(tf, results)


def dimensions_that_are_not_integers(tf):
    shape = tf.TensorShape([3, 4])
    sizes = tf.placeholder(tf.float32, [None, 56 / 2]).shape.as_list()
    return [sizes, shape == ["3", "4"], shape == "34", shape[0] == 3.0, shape[0] == 3.5]


def error_fractional_dimension(tf):
    tf.TensorShape([2.5])


def raw_session_once_closed(tf):
    with tf.train.SingularMonitoredSession() as sess:
        pass
    return sess.raw_session()
