"""Ops that make, take apart and parse strings."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphflow_backends.conformance.samples import sample
from graphflow_format.errors import InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType, bool_, float32, int16, int32, int64, string
from graphflow_format.ir.program import Attrs


def texts(value: object) -> Array:
    return np.array(value, object)


def known(
    op: str, inputs: list[object], *outputs: Any, out: tuple[DType, ...] = (), **attrs: Any
) -> None:
    """A sample whose outputs are written out. An error class stands for all of them."""
    reference = outputs[0] if isinstance(outputs[0], type) else lambda *_: outputs
    sample(op, reference, lambda _: inputs, dtypes=[string], out=out, wrt=(), **attrs)


_WORDS, _ACCENTED = texts([b" Ab", b"c,,d "]), texts(["\xe9t\xe9".encode()])
_PLAIN: Attrs = {"scientific": False, "shortest": False}

known(
    "AsString",
    [np.array([1.5, -2])],
    [b"001.50", b"-02.00"],
    precision=2,
    width=6,
    fill="0",
    **_PLAIN,
)
known("StringToNumber", [texts([b"-3", b" 4"])], [-3, 4], out=(int32,), out_type=int32)
known("StringToNumber", [texts([b"1_0"])], InvalidArgumentError, out_type=float32)
known("StringJoin", [_WORDS, texts(b"x")], [b" Ab-x", b"c,,d -x"], separator="-")
known("ReduceJoin", [_WORDS, 0], b" Ab+c,,d ", keep_dims=False, separator="+")
known("StringLength", [_ACCENTED], [3], out=(int32,), unit="UTF8_CHAR")
known("Substr", [_WORDS, -2, 1], [b"A", b"d"], unit="BYTE")
known("StringStrip", [_WORDS], [b"Ab", b"c,,d"])
known("StringLower", [_WORDS], [b" ab", b"c,,d "], encoding="")
known("StringUpper", [_ACCENTED], ["\xc9T\xc9".encode()], encoding="utf-8")
known(
    "RegexReplace",
    [_WORDS, texts(b"([a-c])"), texts(rb"<\1>")],
    [b" A<b>", b"<c>,,d "],
    replace_global=True,
)
known("RegexFullMatch", [_WORDS, texts(b" [[:alpha:]]+")], [True, False], out=(bool_,))
_HASHED = texts([b"", b"a", b"graph flow in"])
known("StringToHashBucket", [_HASHED], [899, 868, 618], out=(int64,), num_buckets=1000)
known(
    "StringToHashBucketStrong", [_HASHED], [1, 511, 206], out=(int64,), num_buckets=1000, key=(3, 5)
)
known(
    "StringToHashBucketFast",
    [texts([b"Hello", b"TensorFlow", b"2.x"])],
    [0, 2, 2],
    out=(int64,),
    num_buckets=3,
)

_SPARSE = int64, string, int64
known(
    "StringSplit",
    [_WORDS, texts(b", ")],
    [[0, 0], [1, 0], [1, 1]],
    [b"Ab", b"c", b"d"],
    [2, 2],
    out=_SPARSE,
    skip_empty=True,
)
known(
    "StringSplitV2",
    [_WORDS, texts(b",")],
    [[0, 0], [1, 0], [1, 1]],
    [b" Ab", b"c", b",d "],
    [2, 2],
    out=_SPARSE,
    maxsplit=1,
)

_CSV: Attrs = {"field_delim": ",", "use_quote_delim": True, "na_value": "", "select_cols": ()}
_DEFAULTS = [texts([]), np.array([7], np.float32)]
known(
    "DecodeCSV",
    [texts([b'"a,b",1.5', b"c,"]), *_DEFAULTS],
    [b"a,b", b"c"],
    [1.5, 7],
    out=(string, float32),
    **_CSV,
)
known("DecodeCSV", [texts(b",1"), *_DEFAULTS], InvalidArgumentError, **_CSV)
known(
    "DecodeRaw",
    [texts([b"\1\0\xff\xfe"])],
    [[256, -2]],
    out=(int16,),
    out_type=int16,
    little_endian=False,
)
