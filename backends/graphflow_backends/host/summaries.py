"""Ops that turn tensors into serialized Summary messages."""

from __future__ import annotations

import functools
import io
import sys
from collections.abc import Callable, Iterator

import numpy as np

from graphflow_backends.host.context import Context
from graphflow_backends.host.table import kernel
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.program import Node
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.tensor_proto import fill_tensor

_invalid = InvalidArgumentError.because
_BAD_PIXEL = (255, 0, 0, 255)


def _summary_op(op: str) -> Callable[[Callable[..., None]], None]:
    """Bind an op to `fill(summary, *inputs, **attrs)`, which adds values to an empty Summary."""

    def register(fill: Callable[..., None]) -> None:
        @kernel(op)
        def _run(node: Node, context: Context, *inputs: Array) -> list[Array]:
            summary = messages.Summary()
            fill(summary, *inputs, **node.attrs)
            return [np.array(summary.SerializeToString(), object)]

    return register


def _merge_into(message: messages.Summary | messages.SummaryMetadata, serialized: bytes) -> None:
    try:
        message.MergeFrom(messages.parse(type(message), serialized))
    except ValueError:
        raise _invalid("Could not parse one of the summary inputs") from None


def _text(tag: Array) -> str:
    if tag.shape:
        raise _invalid(f"The tag must be a scalar, but has shape {list(tag.shape)}")
    return str(tag.item(), errors="replace")


@_summary_op("ScalarSummary")
def _scalars(summary: messages.Summary, tags: Array, values: Array) -> None:
    if tags.shape != values.shape:
        raise _invalid(
            f"tags and values are not the same shape: {list(tags.shape)} != {list(values.shape)}"
        )
    for index in range(tags.size):
        tag = str(tags.item(index), errors="replace")
        summary.value.add(tag=tag, simple_value=values.item(index))


@functools.cache
def _bucket_limits() -> Array:
    """The upper end of each bucket: steps of 10% from 1e-12 to 1e20, mirrored about zero."""
    limits = [1e-12]
    while limits[-1] * 1.1 < 1e20:
        limits.append(limits[-1] * 1.1)
    positive = np.array([*limits, sys.float_info.max])
    return np.concatenate([-positive[::-1], [0.0], positive])


@_summary_op("HistogramSummary")
def _histogram(summary: messages.Summary, tag: Array, values: Array) -> None:
    # Sorting is vectorized, and so is many times faster than finding each value's bucket.
    ordered = np.sort(values, axis=None).astype(np.float64, copy=False)
    limits = _bucket_limits()
    least, most = (ordered[0], ordered[-1]) if ordered.size else (limits[-1], limits[0])
    if not -np.inf < least < np.inf or not most < np.inf:
        fault = "Nan" if np.isnan(most) else "Infinity"
        raise _invalid(f"{fault} in summary histogram for: {_text(tag)}")
    below = np.concatenate([[0], ordered.searchsorted(limits[:-1]), [ordered.size]])
    counts = below[1:] - below[:-1]
    # Each run of empty buckets is written as one: its last.
    kept = counts > 0
    kept[:-1] |= kept[1:]
    kept[-1] = True
    with np.errstate(over="ignore"):
        totals = {"sum": ordered.sum(), "sum_squares": np.einsum("i,i", ordered, ordered)}
    buckets = {"bucket_limit": limits[kept].tolist(), "bucket": counts[kept].tolist()}
    histogram = {"min": least, "max": most, "num": ordered.size, **totals, **buckets}
    summary.value.add(tag=_text(tag), histo=histogram)


def _tagged(tag: Array, kind: str, batch: Array, most: int) -> Iterator[tuple[str, Array]]:
    for index, item in enumerate(batch[:most]):
        yield f"{_text(tag)}/{kind}" + (f"/{index}" if most > 1 else ""), item


def _as_pixels(image: Array) -> Array:
    """Scale the largest value to 255, or if any is negative put zero at 128."""
    if image.dtype == np.uint8:
        return image
    finite = np.isfinite(image).all(axis=-1, keepdims=True)
    image = np.where(finite, image, 0)
    span, offset = (127, 128) if image.min() < 0 else (255, 0)
    largest = np.float32(np.abs(image).max())
    scale = span / largest if largest >= 1e-6 else np.float32(0)
    return np.where(finite, image * scale + offset, _BAD_PIXEL[: image.shape[-1]]).astype(np.uint8)


@_summary_op("ImageSummary")
def _images(summary: messages.Summary, tag: Array, batch: Array, max_outputs: int) -> None:
    from PIL import Image

    if batch.ndim != 4 or batch.shape[3] not in (1, 3, 4) or 0 in batch.shape[1:]:
        raise _invalid(
            f"Images must have shape [batch, height, width, 1, 3 or 4], not {list(batch.shape)}"
        )
    _, height, width, depth = batch.shape
    for name, image in _tagged(tag, "image", batch, max_outputs):
        pixels, png = _as_pixels(image), io.BytesIO()
        Image.fromarray(pixels[..., 0] if depth == 1 else pixels).save(png, "PNG")
        layout = {"height": height, "width": width, "colorspace": depth}
        summary.value.add(tag=name, image={**layout, "encoded_image_string": png.getvalue()})


def _as_wav(clip: Array, rate: float) -> bytes:
    import wave

    scaled = np.clip(np.nan_to_num(clip).astype(np.float64) * 32768, -32768, 32767)
    samples = np.trunc(scaled + np.copysign(0.5, scaled)).astype(np.int16)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((clip.shape[1], samples.itemsize, round(rate), len(clip), "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


@_summary_op("AudioSummaryV2")
def _audio(
    summary: messages.Summary, tag: Array, batch: Array, sample_rate: Array, max_outputs: int
) -> None:
    if batch.ndim not in (2, 3) or 0 in batch.shape[2:]:
        raise _invalid(
            f"Audio must have shape [batch, frames] or [batch, frames, channels],"
            f" not {list(batch.shape)}"
        )
    if sample_rate.shape or not 1 <= sample_rate < np.inf:
        raise _invalid(f"sample_rate must be a number of at least 1, not {sample_rate}")
    for name, clip in _tagged(tag, "audio", np.atleast_3d(batch), max_outputs):
        audio = summary.value.add(tag=name).audio
        audio.sample_rate, audio.content_type = sample_rate.item(), "audio/wav"
        audio.length_frames, audio.num_channels = clip.shape
        audio.encoded_audio_string = _as_wav(clip, audio.sample_rate)


@_summary_op("TensorSummaryV2")
def _tensor(summary: messages.Summary, tag: Array, tensor: Array, metadata: Array) -> None:
    value = summary.value.add(tag=_text(tag))
    fill_tensor(value.tensor, tensor)
    _merge_into(value.metadata, metadata.item())


@_summary_op("MergeSummary")
def _merge(summary: messages.Summary, *inputs: Array) -> None:
    joined = b"".join([part for parts in inputs for part in parts.flat])
    _merge_into(summary, joined)
    seen = set()
    for value in summary.value:
        if (tag := value.tag) and tag in seen:
            raise _invalid(f"Duplicate tag {tag} found in summary inputs")
        seen.add(tag)
