"""Text as rows of tokens or of code points. Row `i` is from `splits[i]` up to `splits[i + 1]`."""

from __future__ import annotations

from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import INDICES, STRING, DType, int32, int64, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops.queues import host_op
from graphflow_format.ops.schema import AttrKind, Kind, own, require_dtype

_SPLITS = own(INDICES, 1)
_LAST_CODE_POINT = 0x10FFFF
_WIDEST_NGRAM = 1 << 16


def _ngrams(
    data: TensorType,
    splits: TensorType,
    ngram_widths: tuple[int, ...],
    pad_width: int,
    **attrs: object,
) -> list[TensorType]:
    if not all(0 < x <= _WIDEST_NGRAM for x in ngram_widths) or pad_width > _WIDEST_NGRAM:
        raise ValueError(f"Widths must be from 1 to {_WIDEST_NGRAM}, not {list(ngram_widths)}")
    return [
        TensorType(string, (None,)),
        TensorType(splits.dtype, shapes.with_rank(splits.shape, 1)),
    ]


def _require_character(code: int) -> None:
    if not 0 <= code <= _LAST_CODE_POINT or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"replacement_char cannot be {code}")


def _decoded(
    x: TensorType, Tsplits: DType, replacement_char: int, **attrs: object
) -> list[TensorType]:
    _require_character(replacement_char)
    splits = TensorType(require_dtype(Tsplits, INDICES), (shapes.total([shapes.size(x.shape), 1]),))
    return [splits, TensorType(int32, (None,))]


def _encoded(
    codes: TensorType, splits: TensorType, replacement_char: int, **attrs: object
) -> TensorType:
    _require_character(replacement_char)
    (count,) = shapes.with_rank(splits.shape, 1)
    return TensorType(string, (count and count - 1,))


def _joined(x: TensorType, ids: TensorType, count: TensorType, separator: str) -> TensorType:
    if x.shape is None or ids.shape is None:
        return TensorType(string, None)
    shapes.merge(x.shape[: len(ids.shape)], ids.shape)
    known = count.value if isinstance(count.value, int) else None
    return TensorType(string, shapes.checked((known, *x.shape[len(ids.shape) :])))


# A negative pad_width pads each width in full.
host_op(
    "StringNGrams",
    {"data": own(STRING, 1), "data_splits": _SPLITS},
    _ngrams,
    {
        "separator": Kind.STR,
        "ngram_widths": Kind.INTS,
        "left_pad": Kind.STR,
        "right_pad": Kind.STR,
        "pad_width": Kind.INT,
        "preserve_short_sequences": Kind.BOOL,
    },
    since=2,
)
host_op(
    "UnsortedSegmentJoin",
    {"inputs": own(STRING), "segment_ids": own(INDICES), "num_segments": own(INDICES, 0)},
    _joined,
    {"separator": Kind.STR},
    since=2,
)

_ERRORS: dict[str, AttrKind] = {
    "errors": ("ignore", "replace", "strict"),
    "replacement_char": Kind.INT,
}
_DECODING: dict[str, AttrKind] = {
    **_ERRORS,
    "input_encoding": ("UTF-8", "UTF8", "utf-8", "utf8"),
    "replace_control_characters": Kind.BOOL,
    "Tsplits": Kind.DTYPE,
}
host_op("UnicodeDecode", {"input": own(STRING)}, _decoded, _DECODING, since=2)
host_op(
    "UnicodeDecodeWithOffsets",
    {"input": own(STRING)},
    lambda x, **attrs: [*_decoded(x, **attrs), TensorType(int64, (None,))],
    _DECODING,
    since=2,
)
host_op(
    "UnicodeEncode",
    {"input_values": own(frozenset({int32}), 1), "input_splits": _SPLITS},
    _encoded,
    _ERRORS | {"output_encoding": ("UTF-8", "UTF-16-BE", "UTF-32-BE")},
    since=2,
)
