"""The ops of speech models: WAV files, spectrograms, cepstral coefficients and CTC decoders."""

from __future__ import annotations

import functools

from graphflow._src.core.tensor import Tensor
from graphflow._src.interop.tensorflow.importing.converters.direct import options_of, with_rank
from graphflow._src.interop.tensorflow.importing.converters.sparse import by_part
from graphflow._src.interop.tensorflow.importing.table import Converted, Node, converts
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.ops import audio


@converts("DecodeWav")
def _decode_wav(node: Node, contents: Tensor) -> list[Tensor]:
    sizes = node.attr("desired_channels"), node.attr("desired_samples")
    return audio.decoded_wav(with_rank(contents, 0), *sizes)


@converts("AudioSpectrogram")
def _spectrogram(node: Node, sound: Tensor) -> Converted:
    options = map(node.attr, ("window_size", "stride", "magnitude_squared"))
    return audio.spectrogram_of(with_rank(sound, 2), *options)


@converts("Mfcc")
def _mfcc(node: Node, spectrogram: Tensor, sample_rate: Tensor) -> Converted:
    limits = node.attr("lower_frequency_limit"), node.attr("upper_frequency_limit")
    counts = node.attr("filterbank_channel_count"), node.attr("dct_coefficient_count")
    return audio.cepstrum_of(with_rank(spectrogram, 3), with_rank(sample_rate, 0), *limits, *counts)


def _decoded(function: str, node: Node, logits: Tensor, lengths: Tensor) -> list[Tensor]:
    paths, scores = resolve(function)(with_rank(logits, 3), lengths, **options_of(function, node))
    return [*by_part(paths), scores]


converts("CTCBeamSearchDecoder")(functools.partial(_decoded, "nn.ctc_beam_search_decoder"))
converts("CTCGreedyDecoder")(functools.partial(_decoded, "nn.ctc_greedy_decoder"))
