"""Samples of the ops on rows of tokens and of code points."""

from __future__ import annotations

import numpy as np

from graphflow_backends.conformance.families.strings import known, texts
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import int32, int64, string
from graphflow_format.ir.program import Attrs

_TOKENS = texts([b"a", b"b", b"c"])
_GRAMS: Attrs = {"separator": "-", "left_pad": "<", "right_pad": ">"}
_GRAMS = {**_GRAMS, "preserve_short_sequences": True}
_REPLACING: Attrs = {"errors": "replace", "replacement_char": ord("?")}
_DECODING: Attrs = {**_REPLACING, "input_encoding": "UTF-8", "replace_control_characters": False}
_SPOILED = texts(["\xe9t".encode(), b"", b"\xffz"])

known(
    "StringNGrams",
    [_TOKENS, np.array([0, 2, 3])],
    [b"a", b"b", b"<-a", b"a-b", b"b->", b"c", b"<-c", b"c->"],
    [0, 5, 8],
    out=(string, int64),
    ngram_widths=(1, 2),
    pad_width=-1,
    **_GRAMS,
)
known(
    "StringNGrams",
    [_TOKENS, [0, 2, 3]],
    [b"a-b", b"c"],
    [0, 1, 2],
    out=(string, int32),
    ngram_widths=(3,),
    pad_width=0,
    **_GRAMS,
)
known(
    "StringNGrams",
    [_TOKENS, [0, 4]],
    InvalidArgumentError,
    ngram_widths=(1,),
    pad_width=0,
    **_GRAMS,
)
known("UnsortedSegmentJoin", [_TOKENS, [2, 0, 2], 3], [b"b", b"", b"a+c"], separator="+")
known("UnsortedSegmentJoin", [_TOKENS, [2, 0, 2], 2], InvalidArgumentError, separator="")
known(
    "UnicodeDecode",
    [_SPOILED],
    [0, 2, 2, 4],
    [0xE9, *b"t?z"],
    out=(int32, int32),
    Tsplits=int32,
    **_DECODING,
)
known(
    "UnicodeDecodeWithOffsets",
    [_SPOILED],
    [0, 2, 2, 4],
    [0xE9, *b"t?z"],
    [0, 2, 0, 1],
    out=(int64, int32, int64),
    Tsplits=int64,
    **_DECODING,
)
known(
    "UnicodeEncode",
    [[0xE9, 0x110000, 0x1F600], np.array([0, 2, 2, 3])],
    ["\xe9?".encode(), b"", "\U0001f600".encode()],
    output_encoding="UTF-8",
    **_REPLACING,
)
