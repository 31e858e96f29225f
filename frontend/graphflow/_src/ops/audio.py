"""The ops of speech models: WAV files, spectrograms and cepstral coefficients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from graphflow._src.core.build import apply, constant, convert_to_tensor
from graphflow._src.core.naming import composite, named, named_outputs
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, parsing, text
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.flow import while_loop
from graphflow._src.ops.indexing import gather
from graphflow_format.ir.dtypes import DType, float32, float64, int16, int32, uint8

_LARGEST_WINDOW = 1 << 13
_LEAST_ENERGY = 1e-12


class DecodeWav(NamedTuple):
    """Samples from -1 to 1, as [time, channel], and how many there are in a second."""

    audio: Tensor
    sample_rate: Tensor


def decode_wav(
    contents: TensorLike,
    desired_channels: int = -1,
    desired_samples: int = -1,
    name: str | None = None,
) -> DecodeWav:
    """The sound in a 16-bit WAV file, cut or padded to the sizes that are given."""
    with composite(name, "DecodeWav", [contents]):
        return DecodeWav(
            *named_outputs(
                decoded_wav(convert_to_tensor(contents), desired_channels, desired_samples)
            )
        )


def encode_wav(audio: TensorLike, sample_rate: TensorLike, name: str | None = None) -> Tensor:
    """The bytes of a 16-bit WAV file for samples from -1 to 1, as [time, channel]."""
    return apply("EncodeWav", audio, sample_rate, name=name)


def decoded_wav(contents: Tensor, wanted: int, length: int) -> list[Tensor]:

    def number(at: Tensor | int, dtype: DType = int32, size: int = 4) -> Tensor:
        return m.cast(parsing.decode_raw(text.substr(contents, at, size), dtype)[0], int32)

    def chunk(kind: str) -> Tensor:
        """Where the contents of a chunk start."""
        start: Tensor = while_loop(
            lambda at: m.not_equal(text.substr(contents, at, 4), kind),
            lambda at: at + 8 + m.maximum(number(at + 4), 0),
            [constant(12)],
        )
        return start + 8

    form, data = chunk("fmt "), chunk("data")
    is_plain = m.equal(number(form, int16, 2), 1) & m.equal(number(form + 14, uint8, 1), 16)
    channels = checked(number(form + 2, int16, 2), is_plain, "Only 16-bit PCM can be decoded")
    samples = parsing.decode_raw(text.substr(contents, data, number(data - 4)), int16)
    audio = m.cast(arrays.reshape(samples, [-1, channels]), float32) / 2**15
    if wanted > 0:
        audio = gather(audio, m.minimum(arrays.range(wanted), channels - 1), axis=1)
    if length > 0:
        audio = arrays.pad(audio, [[0, length], [0, 0]])[:length]
    return [audio, number(form + 4)]


def audio_spectrogram(
    input: TensorLike,
    window_size: int,
    stride: int,
    magnitude_squared: bool = False,
    name: str | None = None,
) -> Tensor:
    """The magnitudes of the frequencies in each window of a sound: [channel, window, frequency]."""
    with composite(name, "AudioSpectrogram", [input]):
        return named(
            spectrogram_of(convert_to_tensor(input), window_size, stride, magnitude_squared)
        )


def spectrogram_of(audio: Tensor, size: int, stride: int, squared: bool) -> Tensor:
    if not (1 < size <= _LARGEST_WINDOW and stride > 0):
        raise ValueError(f"The window must have from 2 to {_LARGEST_WINDOW} samples")
    # The window is 0 at its start and symmetric about its middle. With time counted from there,
    # a sample and its mirror image share a cosine, and but for the sign a sine.
    padded, times = 1 << (size - 1).bit_length(), np.arange(1, size // 2 + 1, dtype=np.int32)
    window = (0.5 - 0.5 * np.cos(2 * np.pi * times / size)) / np.where(2 * times == size, 2, 1)
    angles = 2 * np.pi * np.outer(times - size / 2, np.arange(padded // 2 + 1)) / padded
    count = m.maximum((arrays.shape(audio)[0] - size) // stride + 1, 0)
    starts = arrays.range(count)[:, None] * stride
    channels = m.cast(arrays.transpose(audio, [1, 0]), float64)
    early, late = (gather(channels, starts + each, axis=1) for each in (times, size - times))
    real = (early + late) @ (window[:, None] * np.cos(angles))
    imaginary = (early - late) @ (window[:, None] * np.sin(angles))
    power: Tensor = real * real + imaginary * imaginary
    return m.to_float(power if squared else m.sqrt(power))


def mel(hertz: Tensor) -> Tensor:
    return 1127 * m.log1p(hertz / 700)


def mfcc(
    spectrogram: TensorLike,
    sample_rate: TensorLike,
    upper_frequency_limit: float = 4000,
    lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
    name: str | None = None,
) -> Tensor:
    """The mel-frequency cepstral coefficients of each window of a squared spectrogram."""
    limits = lower_frequency_limit, upper_frequency_limit
    with composite(name, "Mfcc", [spectrogram, sample_rate]):
        powers, rate = convert_to_tensor(spectrogram), convert_to_tensor(sample_rate)
        return named(
            cepstrum_of(powers, rate, *limits, filterbank_channel_count, dct_coefficient_count)
        )


def cepstrum_of(
    spectrogram: Tensor, sample_rate: Tensor, low: float, high: float, bands: int, count: int
) -> Tensor:
    if not 0 < count <= bands <= _LARGEST_WINDOW:
        raise ValueError(f"{bands} bands cannot give {count} coefficients")
    bins = m.cast(arrays.range(arrays.dimension(spectrogram, 2)), float64)[:, None]
    spacing = 0.5 * m.cast(sample_rate, float64) / bins[-1]
    first, last = (mel(constant(x, float64)) for x in (low, high))
    # Triangles that are evenly spaced in mels, each reaching to its neighbours' peaks.
    place = (mel(bins * spacing) - first) / (last - first) * (bands + 1)
    triangles = m.maximum(1 - abs(place - np.arange(1.0, bands + 1)), 0)
    heard = (bins >= m.floor(1.5 + low / spacing)) & (bins <= m.floor(high / spacing))
    weights = triangles * m.cast(heard, float64)
    energies = m.sqrt(m.cast(spectrogram, float64)) @ weights
    cosines = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    logs: Tensor = m.log(m.maximum(energies, _LEAST_ENERGY))
    coefficients: Tensor = logs @ (np.sqrt(2 / bands) * cosines)
    return m.to_float(coefficients)
