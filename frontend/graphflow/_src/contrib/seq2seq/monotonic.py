"""Monotonic attention (Raffel and others, 2017), which never moves back in the memory."""

from __future__ import annotations

import numpy as np

from graphflow._src.contrib.seq2seq.attention import (
    AttentionMechanism,
    BahdanauAttention,
    LuongAttention,
)
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays, random
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.clip import clip_by_value
from graphflow._src.ops.functional import scan
from graphflow._src.ops.indexing import one_hot
from graphflow._src.ops.reductions import cumprod, cumsum
from graphflow._src.variables.scopes import get_variable
from graphflow_format.ir.dtypes import int32


def safe_cumprod(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """`cumprod` of probabilities, by way of logarithms, so that its gradient is finite at 0."""
    with name_scope(None, "SafeCumprod", [x]):
        x = convert_to_tensor(x)
        logs = m.log(clip_by_value(x, np.finfo(x.dtype.numpy).tiny, 1))
        return m.exp(cumsum(logs, axis, exclusive, reverse, name))


def _recursive(p: Tensor, previous: Tensor) -> Tensor:
    def step(passed: Tensor, now: tuple[Tensor, Tensor]) -> Tensor:
        """The probability of moving on past a place, from that of moving past the one before."""
        stops, starts = now
        return (passed + starts) * (1 - stops)

    places = arrays.transpose(p), arrays.transpose(previous)
    passed = arrays.transpose(scan(step, places, arrays.zeros_like(p[:, 0] + previous[:, 0])))
    return p * (previous + arrays.pad(passed[:, :-1], [[0, 0], [1, 0]]))


def _parallel(p: Tensor, previous: Tensor) -> Tensor:
    reached = safe_cumprod(1 - p, 1, exclusive=True)
    return p * reached * cumsum(previous / clip_by_value(reached, 1e-10, 1), 1)


def _hard(p: Tensor, previous: Tensor) -> Tensor:
    ahead = p * cumsum(previous, 1)
    return ahead * cumprod(1 - ahead, 1, exclusive=True)


_MODES = {"recursive": _recursive, "parallel": _parallel, "hard": _hard}


def monotonic_attention(
    p_choose_i: TensorLike, previous_attention: TensorLike, mode: str
) -> Tensor:
    """Where a scan of the memory stops, if it starts at the last alignments.

    It stops at each place with the probability `p_choose_i`. "recursive" is exact, "parallel" is
    faster but poor for long memories, and "hard" is for probabilities that are all 0 or 1.
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {list(_MODES)}, not {mode!r}")
    return _MODES[mode](convert_to_tensor(p_choose_i), convert_to_tensor(previous_attention))


class _Monotonic(AttentionMechanism):
    def _init_choice(self, noise: float, seed: int | None, bias: TensorLike, mode: str) -> None:
        self._noise, self._seed, self._score_bias_init, self._mode = noise, seed, bias, mode

    def initial_alignments(self, batch_size: TensorLike, dtype: DTypeLike) -> Tensor:
        """All weight is on the first step of the memory."""
        return one_hot(arrays.zeros([batch_size], int32), self.alignments_size, dtype=dtype)

    def _scores(self, query: Tensor) -> Tensor:
        scores = super()._scores(query)
        return scores + get_variable(
            "attention_score_bias", None, self.dtype, self._score_bias_init
        )

    def _weights(self, scores: Tensor, previous: Tensor) -> Tensor:
        if self._noise > 0:
            noise = random.normal(arrays.shape(scores), dtype=scores.dtype, seed=self._seed)
            scores += self._noise * noise
        stops = m.cast(scores > 0, scores.dtype) if self._mode == "hard" else m.sigmoid(scores)
        return monotonic_attention(stops, previous, self._mode)


class BahdanauMonotonicAttention(_Monotonic, BahdanauAttention):
    """Monotonic attention with additive scores. Noise on them drives the choices to 0 or 1."""

    _SCOPE = "bahdanau_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        normalize: bool = False,
        score_mask_value: TensorLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: TensorLike = 0.0,
        mode: str = "parallel",
        dtype: DTypeLike | None = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        options = normalize, None, score_mask_value, dtype
        super().__init__(num_units, memory, memory_sequence_length, *options, name=name)
        self._init_choice(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)


class LuongMonotonicAttention(_Monotonic, LuongAttention):
    """Monotonic attention whose scores are dot products. Noise drives the choices to 0 or 1."""

    _SCOPE = "luong_monotonic_attention"

    def __init__(
        self,
        num_units: int,
        memory: TensorLike,
        memory_sequence_length: TensorLike | None = None,
        scale: bool = False,
        score_mask_value: TensorLike | None = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: TensorLike = 0.0,
        mode: str = "parallel",
        dtype: DTypeLike | None = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        options = scale, None, score_mask_value, dtype
        super().__init__(num_units, memory, memory_sequence_length, *options, name=name)
        self._init_choice(sigmoid_noise, sigmoid_noise_seed, score_bias_init, mode)
