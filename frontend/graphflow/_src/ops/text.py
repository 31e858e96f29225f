"""Ops on strings. tf.strings has these and a few more."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from graphflow._src.core.build import apply, convert_to_tensor, either_name, is_tensor, make_op
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops import arrays
from graphflow._src.ops.arguments import required, required_name
from graphflow_format.ir import shapes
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
    """Each number or bool as text, formatted as by C's `printf`."""
    notation = {"precision": precision, "scientific": scientific, "shortest": shortest}
    return apply("AsString", input, width=width, fill=fill, name=name, **notation)


def string_to_number(
    string_tensor: TensorLike | None = None,
    out_type: DTypeLike = float32,
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """Each string parsed as a number of `out_type`."""
    text = required_name("input", input, "string_tensor", string_tensor)
    return apply("StringToNumber", text, out_type=out_type, name=name)


def string_join(
    inputs: Sequence[TensorLike], separator: str = "", name: str | None = None
) -> Tensor:
    """The strings at each place in several tensors joined, with `separator` between them."""
    joined = apply("StringJoin", inputs, separator=separator, name=name)
    # Only scalars broadcast.
    functools.reduce(shapes.merge, (x.type.shape or None for x in joined.op.inputs))
    return joined


def reduce_join(
    inputs: TensorLike,
    axis: TensorLike | None = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: TensorLike | None = None,
    keepdims: bool | None = None,
) -> Tensor:
    """The strings along `axis`, or all of them, joined with `separator` between them."""
    axis = either_name("axis", axis, "reduction_indices", reduction_indices)
    keep = either_name("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(None, "ReduceJoin", [inputs]):
        x = convert_to_tensor(inputs, string)
        if axis is None:
            axis = arrays.range(arrays.rank(x) - 1, -1, -1)
        return apply("ReduceJoin", x, axis, keep_dims=keep, separator=separator, name=name)


def length(input: TensorLike, name: str | None = None, unit: str = "BYTE") -> Tensor:
    """The length of each string, in bytes or in UTF-8 characters."""
    return apply("StringLength", input, unit=unit, name=name)


def substr(
    input: TensorLike, pos: TensorLike, len: TensorLike, name: str | None = None, unit: str = "BYTE"
) -> Tensor:
    """The part of each string that starts at `pos` and is up to `len` long."""
    return apply("Substr", input, pos, len, unit=unit, name=name)


def string_strip(input: TensorLike, name: str | None = None) -> Tensor:
    """Each string without the white space at its ends."""
    return apply("StringStrip", input, name=name)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in lower case. Only ASCII letters change, unless `encoding` is "utf-8"."""
    return apply("StringLower", input, encoding=encoding, name=name)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Tensor:
    """Each string in upper case. Only ASCII letters change, unless `encoding` is "utf-8"."""
    return apply("StringUpper", input, encoding=encoding, name=name)


def regex_replace(
    input: TensorLike,
    pattern: TensorLike,
    rewrite: TensorLike,
    replace_global: bool = True,
    name: str | None = None,
) -> Tensor:
    """Each string with the matches of an RE2 pattern, or only the first, replaced by `rewrite`."""
    if name is None and not (is_tensor(pattern) or is_tensor(rewrite)):
        name = "StaticRegexReplace"
    return apply("RegexReplace", input, pattern, rewrite, replace_global=replace_global, name=name)


def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Tensor:
    """Whether an RE2 pattern matches the whole of each string."""
    return apply("RegexFullMatch", input, pattern, name=name)


def string_to_hash_bucket_fast(
    input: TensorLike, num_buckets: int, name: str | None = None
) -> Tensor:
    """A hash of each string modulo `num_buckets`, which is the same in every process."""
    return apply("StringToHashBucketFast", input, num_buckets=num_buckets, name=name)


def string_to_hash_bucket(
    string_tensor: TensorLike | None = None,
    num_buckets: int | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
) -> Tensor:
    """The older and slower counterpart of `string_to_hash_bucket_fast`, with other buckets."""
    text = required_name("input", input, "string_tensor", string_tensor)
    count = required("num_buckets", num_buckets)
    return apply("StringToHashBucket", text, num_buckets=count, name=name)


def string_to_hash_bucket_strong(
    input: TensorLike, num_buckets: int, key: Sequence[int], name: str | None = None
) -> Tensor:
    """SipHash of each string modulo `num_buckets`. Without the `key`, it cannot be predicted."""
    return apply("StringToHashBucketStrong", input, num_buckets=num_buckets, key=key, name=name)


def format(
    template: str,
    inputs: TensorLike,
    placeholder: str = "{}",
    summarize: int = 3,
    name: str | None = None,
) -> Tensor:
    """`template` with a tensor, as `tf.print` shows it, in place of each `placeholder`."""
    tensors = inputs if isinstance(inputs, (list, tuple)) else [inputs]
    attrs = {"template": template, "placeholder": placeholder, "summarize": summarize}
    return apply("StringFormat", tensors, name=name, **attrs)


def _split(
    op_type: str,
    source: TensorLike,
    sep: TensorLike,
    result_type: str,
    name: str | None,
    **attrs: int,
) -> SparseTensor:
    if result_type != "SparseTensor":
        raise ValueError(f"result_type must be 'SparseTensor', not {result_type!r}")
    return SparseTensor(*make_op(op_type, source, sep, name=name, **attrs).outputs)


def string_split(
    source: TensorLike,
    sep: TensorLike | None = None,
    skip_empty: bool = True,
    delimiter: TensorLike | None = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """Split each string at any byte of `sep`, by default a space, or into bytes if it is empty."""
    marks = either_name("sep", sep, "delimiter", delimiter)
    marks = " " if marks is None else marks
    with name_scope(name, "StringSplit", [source]):
        return _split("StringSplit", source, marks, result_type, None, skip_empty=skip_empty)


def split(
    input: TensorLike | None = None,
    sep: TensorLike | None = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike | None = None,
    name: str | None = None,
) -> SparseTensor:
    """Split each string as Python's `split` does."""
    texts = convert_to_tensor(required_name("input", input, "source", source), string)
    if texts.type.shape == ():
        texts = arrays.expand_dims(texts, 0)
    sep = "" if sep is None else sep
    return _split("StringSplitV2", texts, sep, result_type, name, maxsplit=maxsplit)
