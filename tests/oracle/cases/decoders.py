"""Monotonic attention, coverage in beam search, and the rarer models of sequences."""

import numpy as np

from helpers import f32, normal, run, started

LENGTHS = [4, 3]


def _with_fixed_weights(tf, fetches):
    weights = sorted(tf.trainable_variables(), key=lambda x: x.name)
    with started(tf) as sess:
        for seed, x in enumerate(weights):
            x.load(normal(*x.shape.as_list(), seed=seed) if x.shape.ndims else 0.5, sess)
        return [x.name for x in weights], sess.run(fetches)


def monotonic_modes(tf):
    attend, previous = tf.contrib.seq2seq.monotonic_attention, f32([0.5, 0.25, 0.25], [0, 1, 0])
    p = tf.constant(f32([0.2, 1, 0.5], [0.9, 0.3, 0.6]))
    soft = [attend(p, previous, mode) for mode in ("recursive", "parallel")]
    hard = attend(f32([1, 0, 1]), f32([0, 1, 0]), "hard")
    return run(tf, [soft, hard, tf.gradients(soft[0] ** 2, p)])


def each_attention_with_scheduled_outputs(tf):
    s, memory = tf.contrib.seq2seq, tf.constant(normal(2, 4, 3))
    mechanisms = [
        s.BahdanauMonotonicAttention(2, memory, LENGTHS, True, None, 0.0, None, -1.0),
        s.LuongMonotonicAttention(2, memory, LENGTHS, True, mode="recursive"),
        s.BahdanauAttention(2, memory, LENGTHS, normalize=True),
        s.LuongAttention(2, memory, LENGTHS),
    ]
    cell = s.AttentionWrapper(tf.nn.rnn_cell.BasicRNNCell(2), mechanisms, output_attention=False)
    helper = s.ScheduledOutputTrainingHelper(
        normal(2, 3, 2), [3, 2], 1.0, next_inputs_fn=tf.sin, auxiliary_inputs=normal(2, 3, 1)
    )
    decoder = s.BasicDecoder(cell, helper, cell.zero_state(2, tf.float32))
    outputs, state, _ = s.dynamic_decode(decoder)
    return _with_fixed_weights(tf, [tuple(outputs), state.alignments])


def beams_with_coverage_and_history(tf):
    s = tf.contrib.seq2seq
    steps = tf.placeholder_with_default(normal(2, 4, 3), [2, None, 3])
    memory, lengths = s.tile_batch([steps, tf.constant(LENGTHS)], 3)
    mechanism = s.LuongAttention(3, memory, lengths)
    cell = s.AttentionWrapper(tf.nn.rnn_cell.BasicRNNCell(3), mechanism, 4, alignment_history=True)
    table, start = tf.constant(normal(4, 2)), cell.zero_state(6, tf.float32)
    decoder = s.BeamSearchDecoder(cell, table, [0, 2], 1, start, 3, None, 0.5, 0.2)
    outputs, state, _ = s.dynamic_decode(decoder, maximum_iterations=5)
    history, covered = state.cell_state.alignment_history, state.accumulated_attention_probs
    scores = outputs.beam_search_decoder_output.scores
    return _with_fixed_weights(tf, [outputs.predicted_ids, scores, history, covered])


def error_coverage_without_attention(tf):
    cell = tf.nn.rnn_cell.BasicRNNCell(2)
    arguments = tf.constant(normal(2, 2)), [0], 1, tf.zeros([2, 2]), 2
    decoder = tf.contrib.seq2seq.BeamSearchDecoder(cell, *arguments, coverage_penalty_weight=0.2)
    decoder.initialize()


def tied_and_one_to_many(tf):
    s, cell = tf.contrib.legacy_seq2seq, tf.nn.rnn_cell.BasicRNNCell
    ids = [tf.constant([0, 2]), tf.constant([1, 1])]
    tied = s.embedding_tied_rnn_seq2seq(ids, ids, cell(2), 4, 2, 3, feed_previous=True)
    cells, counts = {"a": cell(2), "b": cell(2)}, {"a": 3, "b": 4}
    many = s.one2many_rnn_seq2seq(ids, {"a": ids, "b": ids[:1]}, cell(2), cells, 3, counts, 2)
    return _with_fixed_weights(tf, [tied, many])


def paths_through_allowed_tags(tf):
    allowed = np.array([[[1, 0], [1, 1], [0, 1]], [[1, 1], [0, 1], [1, 1]]], bool)
    scores, transitions = tf.constant(normal(2, 3, 2)), tf.constant(normal(2, 2, seed=1))
    lengths = tf.constant([3, 2])
    return run(
        tf, tf.contrib.crf.crf_multitag_sequence_score(scores, allowed, lengths, transitions)
    )


def an_adapted_cell_in_reverse(tf):
    rnn = tf.contrib.rnn
    fused = rnn.TimeReversedFusedRNN(rnn.FusedRNNCellAdaptor(rnn.BasicRNNCell(2)))
    return _with_fixed_weights(tf, fused(tf.constant(normal(3, 2, 2)), dtype=tf.float32))


def light_cells(tf):
    rnn = tf.contrib.rnn
    stack = rnn.MultiRNNCell([rnn.SRUCell(3), rnn.IndRNNCell(2), rnn.UGRNNCell(2)])
    steps = tf.unstack(normal(2, 2, 2))
    return _with_fixed_weights(tf, tf.nn.static_rnn(stack, steps, dtype=tf.float32))


def bags_of_words(tf):
    encode, ids = tf.contrib.layers.bow_encoder, tf.constant([[2, 1, 0], [0, 0, 0]], tf.int64)
    return _with_fixed_weights(tf, [encode(ids, 3, 2), encode(ids, 3, 2, sparse_lookup=False)])
