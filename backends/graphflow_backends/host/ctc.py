"""The CTC loss and prefix beam search, over log probabilities in float64."""

from __future__ import annotations

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import kernel, result_types
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node

_NEVER = -np.inf


def _log_probabilities(logits: Array, lengths: Array) -> Array:
    if ((lengths < 0) | (lengths > len(logits))).any():
        raise InvalidArgumentError.because(f"Each sequence_length must be in [0, {len(logits)}]")
    live = np.arange(len(logits))[:, None] < lengths
    scores = np.where(live[..., None], logits, 0).astype(np.float64)  # padding may hold anything
    shifted = scores - scores.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _targets(rows: Array, values: Array, batch: int, blank: int, collapse: bool) -> list[Array]:
    """The labels of each example. Blanks at the end of one are padding."""
    if ((rows < 0) | (rows >= batch)).any():
        raise InvalidArgumentError.because(f"The labels' batch indices must be in [0, {batch})")
    targets = []
    for row in range(batch):
        given = values[rows == row]
        labels = given[: np.count_nonzero(given < blank)]
        if ((labels < 0) | (labels >= blank)).any():
            raise InvalidArgumentError.because(
                f"The labels of example {row} must be in [0, {blank}): the last class is the blank"
            )
        targets.append(labels[np.diff(labels, prepend=-1) != 0] if collapse else labels)
    return targets


def _moved(scores: Array, by: int) -> Array:
    """Each state's score, handed to the state `by` places later."""
    moved = np.roll(scores, by, 1)
    moved[:, slice(by) if by > 0 else slice(by, None)] = _NEVER
    return moved


def _alignments(
    logs: Array, lengths: Array, states: Array, counts: Array, merge: bool
) -> tuple[Array, Array]:
    """The log probability of each example's labels, and of each state at each step along with them.

    The states of an example are its `counts` labels, with a blank before, between and after them.
    """
    place = np.arange(states.shape[1])
    emitted = np.take_along_axis(logs, states[None], 2)
    stay = np.where(merge | (place % 2 == 0), 0, _NEVER)
    skip = np.where((place % 2 == 1) & ~(merge & (states == np.roll(states, 2, 1))), 0, _NEVER)
    final = np.where(np.isin(2 * counts[:, None] - place, (0, 1)), 0, _NEVER)

    joint, before = np.empty_like(emitted), np.where(place < 2, 0, _NEVER)
    for step, emission in enumerate(emitted):
        joint[step] = now = before + emission
        before = np.logaddexp(np.logaddexp(now + stay, _moved(now, 1)), _moved(now, 2) + skip)
    after = np.full(states.shape, _NEVER)
    for step in reversed(range(len(emitted))):
        after = np.where((lengths == step + 1)[:, None], final, after)
        joint[step] += after
        now = after + emitted[step]
        after = np.logaddexp(np.logaddexp(now + stay, _moved(now, -1)), _moved(now + skip, -2))
    return np.logaddexp.reduce(joint[:1], (0, 2)), joint


@kernel("CTCLoss")
def _loss(
    node: Node, context: Context, logits: Array, indices: Array, values: Array, lengths: Array
) -> list[Array]:
    result_types(node, logits, indices, values, lengths)
    (steps, batch, classes), logs = logits.shape, _log_probabilities(logits, lengths)
    collapse = node.attrs["preprocess_collapse_repeated"]
    targets = _targets(indices[:, 0], values, batch, classes - 1, collapse)
    counts = np.array([len(labels) for labels in targets], np.int64)
    crowded = (counts > lengths) & (lengths > 0)
    if crowded.any() and not node.attrs["ignore_longer_outputs_than_inputs"]:
        raise InvalidArgumentError.because(
            f"Example {crowded.argmax()} has more labels than time steps."
            " ignore_longer_outputs_than_inputs=True would give it no loss."
        )
    states = np.full((batch, 2 * counts.max(initial=0) + 1), classes - 1)
    for row, labels in zip(states, targets, strict=True):
        row[1 : 2 * len(labels) : 2] = labels
    lengths = np.where(crowded, 0, lengths)
    total, joint = _alignments(logs, lengths, states, counts, node.attrs["ctc_merge_repeated"])

    times = np.arange(steps)[:, None, None]
    slope = np.where(times < lengths[:, None], np.exp(logs), 0)
    shares = np.exp(joint - np.where(total > _NEVER, total, 0)[:, None])
    np.subtract.at(slope, (times, np.arange(batch)[:, None], states), shares)
    return [x.astype(logits.dtype) for x in (np.where(lengths > 0, -total, 0), slope)]


def _search(logs: Array, width: int) -> tuple[list[tuple[int, ...]], Array]:
    """The likeliest label sequences for one example, best first, and their log probabilities."""
    beams: list[tuple[int, ...]] = [()]
    # For each beam, the paths that end in a blank and those that end in its last label.
    closed, running = np.zeros(1), np.full(1, _NEVER)
    for step in logs:
        total, rows = np.logaddexp(closed, running), {beam: i for i, beam in enumerate(beams)}
        # A last column, for the empty beam's missing label, stays out of the running.
        labels, last = np.append(step[:-1], _NEVER), [beam[-1] if beam else -1 for beam in beams]
        grown = total[:, None] + labels
        grown[np.arange(len(beams)), last] = closed + labels[last]
        closed, running = total + step[-1], running + labels[last]
        for row, beam in enumerate(beams):
            if beam and (parent := rows.get(beam[:-1])) is not None:
                running[row] = np.logaddexp(running[row], grown[parent, beam[-1]])
                grown[parent, beam[-1]] = _NEVER
        scores = np.append(np.logaddexp(closed, running), grown)
        kept = np.argpartition(-scores, min(width, len(scores)) - 1)[:width]
        kept = kept[scores[kept] > _NEVER]
        old, new = kept[kept < len(beams)], kept[kept >= len(beams)]
        children = (divmod(at - len(beams), len(labels)) for at in new.tolist())
        beams = [beams[row] for row in old] + [(*beams[row], label) for row, label in children]
        closed = np.append(closed[old], np.full(len(new), _NEVER))
        running = np.append(running[old], scores[new])
    total = np.logaddexp(closed, running)
    order = np.argsort(-total, kind="stable")
    return [beams[row] for row in order], total[order]


@kernel("CTCBeamSearch")
def _beam_search(node: Node, context: Context, logits: Array, lengths: Array) -> list[Array]:
    wanted = node.attrs["top_paths"]
    result_types(node, logits, lengths)
    (steps, batch, _), logs = logits.shape, _log_probabilities(logits, lengths)
    paths = np.full((wanted, batch, steps), -1, np.int64)
    scores = np.empty((batch, wanted), logits.dtype)
    for row, length in enumerate(lengths):
        beams, totals = _search(logs[:length, row], node.attrs["beam_width"])
        if len(beams) < wanted:
            raise InvalidArgumentError.because(f"Example {row} has only {len(beams)} paths")
        scores[row] = totals[:wanted]
        for path, beam in zip(paths, beams, strict=False):
            path[row, : len(beam)] = beam
    return [paths, scores]
