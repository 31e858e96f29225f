"""Ops on strings. tf.strings has these and a few more."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor, either_name, is_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.ops import arrays
from graphflow_format.ir.dtypes import float32, string


def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    notation = {"precision": precision, "scientific": scientific, "shortest": shortest}
    return apply("AsString", input, width=width, fill=fill, name=name, **notation)


def string_to_number(
    string_tensor: TensorLike = None,
    out_type: Any = float32,
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    text = either_name("input", input, "string_tensor", string_tensor)
    return apply("StringToNumber", text, out_type=out_type, name=name)


def string_join(inputs: Sequence[TensorLike], separator: str = "", name: Any = None) -> Tensor:
    return apply("StringJoin", inputs, separator=separator, name=name)


def reduce_join(
    inputs: TensorLike,
    axis: Any = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: Any = None,
    keepdims: bool | None = None,
) -> Tensor:
    axis = either_name("axis", axis, "reduction_indices", reduction_indices)
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(None, "ReduceJoin", [inputs]):
        x = convert_to_tensor(inputs, string)
        if axis is None:
            axis = arrays.range(arrays.rank(x) - 1, -1, -1)
        return apply("ReduceJoin", x, axis, keep_dims=keep, separator=separator, name=name)


def length(input: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    return apply("StringLength", input, unit=unit, name=name)


def substr(
    input: TensorLike, pos: Any, len: Any, name: str | None = None, unit: str = "BYTE"
) -> Tensor:
    return apply("Substr", input, pos, len, unit=unit, name=name)


def string_strip(input: TensorLike, name: str | None = None) -> Tensor:
    return apply("StringStrip", input, name=name)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    return apply("StringLower", input, encoding=encoding, name=name)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    return apply("StringUpper", input, encoding=encoding, name=name)


def regex_replace(
    input: TensorLike, pattern: Any, rewrite: Any, replace_global: bool = True, name: Any = None
) -> Tensor:
    if name is None and not (is_tensor(pattern) or is_tensor(rewrite)):
        name = "StaticRegexReplace"
    return apply("RegexReplace", input, pattern, rewrite, replace_global=replace_global, name=name)


def regex_full_match(input: TensorLike, pattern: Any, name: str | None = None) -> Tensor:
    return apply("RegexFullMatch", input, pattern, name=name)


def string_to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: Any = None) -> Tensor:
    return apply("StringToHashBucketFast", input, num_buckets=num_buckets, name=name)


def _split(
    op_type: str, source: Any, sep: Any, result_type: str, name: Any, **attrs: Any
) -> SparseTensor:
    if result_type != "SparseTensor":
        raise ValueError(f"result_type must be 'SparseTensor', not {result_type!r}")
    return SparseTensor(*make_op(op_type, source, sep, name=name, **attrs).outputs)


def string_split(
    source: TensorLike,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """Split each string at any byte of `sep`, by default a space, or into bytes if it is empty."""
    marks = either_name("sep", sep, "delimiter", delimiter)
    marks = " " if marks is None else marks
    with name_scope(name, "StringSplit", [source]):
        return _split("StringSplit", source, marks, result_type, None, skip_empty=skip_empty)


def split(
    input: TensorLike = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike = None,
    name: str | None = None,
) -> SparseTensor:
    """Split each string as Python's `split` does."""
    texts = convert_to_tensor(either_name("input", input, "source", source), string)
    if texts.type.shape == ():
        texts = arrays.expand_dims(texts, 0)
    sep = "" if sep is None else sep
    return _split("StringSplitV2", texts, sep, result_type, name, maxsplit=maxsplit)
