"""contrib.seq2seq and contrib.crf, against numpy and against trying every sequence."""

import itertools

import numpy as np
import pytest

import graphflow as tf
from helpers import normal, run, started

seq2seq, crf = tf.contrib.seq2seq, tf.contrib.crf
MEMORY, MEMORY_LENGTHS = normal(2, 3, 4, seed=1), np.array([3, 2], np.int32)
TOKENS, END = 3, 0
EMBEDDING = normal(TOKENS, 2, seed=2)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def test_teacher_forcing_is_dynamic_rnn(backend):
    cell, x, lengths = tf.nn.rnn_cell.LSTMCell(3), tf.constant(normal(2, 4, 2)), [4, 2]
    helper = seq2seq.TrainingHelper(x, lengths)
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(2, tf.float32))
    (decoded, _), state, found_lengths = seq2seq.dynamic_decode(decoder, impute_finished=True)
    unrolled, last = tf.nn.dynamic_rnn(cell, x, lengths, dtype=tf.float32)
    sides = [
        [y, *s, *tf.gradients(y * y, [x, *cell.weights])]
        for y, s in ((decoded, state), (unrolled, last))
    ]
    got, wanted, found_lengths = run(tf, [*sides, found_lengths])
    for pair in zip(got, wanted, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-5)
    assert found_lengths.tolist() == lengths


@pytest.mark.parametrize("kind", ["luong", "bahdanau"])
def test_a_step_of_attention(kind):
    make = seq2seq.LuongAttention if kind == "luong" else seq2seq.BahdanauAttention
    mechanism = make(5, MEMORY, MEMORY_LENGTHS, True)
    cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(5), mechanism, 6, alignment_history=True)
    helper = seq2seq.TrainingHelper(normal(2, 1, 2), [1, 1])
    decoder = seq2seq.BasicDecoder(cell, helper, cell.zero_state(2, tf.float32))
    outputs, state, _ = seq2seq.dynamic_decode(decoder)
    prefix = "decoder/attention_wrapper/"
    weights = {v.op.name.removeprefix(prefix): v for v in tf.global_variables()}
    fetches = outputs.rnn_output[:, 0], state.cell_state, state.alignment_history.stack()[0]
    w, (output, query, alignments) = run(tf, [weights, fetches])

    keys = MEMORY @ w["memory_layer/kernel"]
    if kind == "luong":
        scores = np.einsum("btu,bu->bt", keys, query) * w["luong_attention/attention_g"]
    else:
        v, gain = w["bahdanau_attention/attention_v"], w["bahdanau_attention/attention_g"]
        sums = keys + (query @ w["bahdanau_attention/query_layer/kernel"])[:, None]
        scores = np.tanh(sums) @ (gain * v / np.linalg.norm(v))
    scores[1, 2] = -np.inf
    np.testing.assert_allclose(alignments, softmax(scores), atol=1e-5)
    both = np.concatenate([query, np.einsum("bt,btd->bd", alignments, MEMORY)], 1)
    np.testing.assert_allclose(output, both @ w["attention_layer/kernel"], atol=1e-5)


def attending(memory, lengths, copies, make_decoder):
    """Decodes three steps, with the same variables each time."""
    with tf.variable_scope("model", reuse=tf.AUTO_REUSE):
        memory, lengths = seq2seq.tile_batch((memory, lengths), copies)
        mechanism = seq2seq.BahdanauAttention(4, memory, lengths)
        cell = seq2seq.AttentionWrapper(tf.nn.rnn_cell.GRUCell(4), mechanism, 4)
        state = cell.zero_state(tf.shape(memory)[0], tf.float32)
        decoder = make_decoder(cell, state, tf.layers.Dense(TOKENS))
        return seq2seq.dynamic_decode(decoder, maximum_iterations=3)


def with_helper(helper):
    return lambda cell, state, layer: seq2seq.BasicDecoder(cell, helper, state, layer)


def with_beams(width):
    return lambda cell, state, layer: seq2seq.BeamSearchDecoder(
        cell, EMBEDDING, [1, 1], END, state, width, layer
    )


def test_beam_search_finds_the_likeliest_sequences(backend):
    tf.set_random_seed(3)
    memory = tf.placeholder(tf.float32, [None, None, 4]), tf.placeholder(tf.int32, [None])
    every = [
        x
        for x in itertools.product(range(TOKENS), repeat=3)
        if END not in x[: max(np.flatnonzero(x), default=0)]
    ]
    inputs = EMBEDDING[[[1, *x[:2]] for x in every * 2]]
    forced = seq2seq.TrainingHelper(inputs, [3] * len(inputs))
    logits = attending(*memory, len(every), with_helper(forced))[0].rnn_output
    variables = tf.global_variables()
    beams, state, _ = attending(*memory, len(every), with_beams(len(every)))
    assert tf.global_variables() == variables
    feed = dict(zip(memory, (MEMORY, MEMORY_LENGTHS), strict=True))
    logits, ids, found = run(tf, [logits, beams.predicted_ids, state.log_probs], feed)

    for example, steps in enumerate(np.log(softmax(logits)).reshape(2, len(every), 3, TOKENS)):
        scores = {
            x: sum(each[t, x[t]] for t in range(3) if END not in x[:t])
            for x, each in zip(every, steps, strict=True)
        }
        ranked = sorted(scores, key=scores.get, reverse=True)
        assert list(map(tuple, ids[example].T.tolist())) == ranked
        np.testing.assert_allclose(found[example], [scores[x] for x in ranked], atol=1e-5)


def test_greedy_and_cold_sampling_are_one_beam():
    tf.set_random_seed(1)
    helpers = (
        seq2seq.GreedyEmbeddingHelper(EMBEDDING, [1, 1], END),
        seq2seq.SampleEmbeddingHelper(EMBEDDING, [1, 1], END, 1e-6),
    )
    decoded = [attending(MEMORY, MEMORY_LENGTHS, 1, with_helper(x)) for x in helpers]
    beam = attending(MEMORY, MEMORY_LENGTHS, 1, with_beams(1))[0].predicted_ids[:, :, 0]
    with started(tf) as sess:
        for outputs, _, lengths in decoded:
            ids = outputs.sample_id * tf.sequence_mask(lengths, dtype=tf.int32)
            np.testing.assert_array_equal(*sess.run([ids, beam]))


@pytest.mark.parametrize("probability", [0.0, 1.0])
def test_scheduled_sampling(probability):
    x = normal(2, 2, 2)
    helper = seq2seq.ScheduledEmbeddingTrainingHelper(x, [2, 2], EMBEDDING, probability)
    logits = tf.one_hot([2, 1], TOKENS) * 100
    inputs = helper.next_inputs(0, logits, (), helper.sample(0, logits, ()))[1]
    np.testing.assert_array_equal(run(tf, inputs), EMBEDDING[[2, 1]] if probability else x[:, 1])


@pytest.mark.parametrize("steps", [1, 4])
def test_a_crf_against_every_path(steps):
    x, transitions = normal(3, steps, 3), normal(3, 3, seed=1)
    lengths, tags = np.minimum([4, 2, 1], steps), np.arange(3 * steps).reshape(3, steps) % 3
    inputs = tf.placeholder(tf.float32, [None, None, 3])
    likelihood, _ = crf.crf_log_likelihood(inputs, tags, lengths, transitions)
    fetches = (
        likelihood,
        *crf.crf_decode(inputs, transitions, lengths),
        *tf.gradients(likelihood, inputs),
    )
    likelihood, decoded, best, slopes = run(tf, fetches, {inputs: x})
    for i, n in enumerate(lengths):
        paths = np.array(list(itertools.product(range(3), repeat=n)))
        scores = x[i, range(n), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(1)
        chances = softmax(scores)
        given = paths.tolist().index(tags[i, :n].tolist())
        assert likelihood[i] == pytest.approx(np.log(chances[given]), abs=1e-5)
        marginals = np.tensordot(chances, np.eye(3)[paths], 1)
        np.testing.assert_allclose(slopes[i, :n], np.eye(3)[tags[i, :n]] - marginals, atol=1e-5)
        winner = paths[scores.argmax()].tolist()
        assert decoded[i].tolist() == winner + [0] * (steps - n)
        assert crf.viterbi_decode(x[i, :n], transitions) == (
            winner,
            pytest.approx(best[i], abs=1e-5),
        )
