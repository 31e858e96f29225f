"""The layers that turn text, categories and ranges of numbers into indices or counts."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.keras import backend as K
from graphflow._src.keras.engine.layer import Layer
from graphflow._src.keras.typing import LayerOptions
from graphflow._src.ops import arrays, text
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.blocks import sizes_of
from graphflow._src.ops.crosses import bucketize
from graphflow._src.ops.indexing import gather, one_hot, where_v2
from graphflow._src.ops.reductions import argsort, reduce_max, unsorted_segment_sum
from graphflow._src.ops.sequences import searchsorted
from graphflow._src.ops.sparse_layout import sparse_tensor_to_dense
from graphflow_format.ir.dtypes import Array

Token = str | int
_FORMER_MODES = {"binary": "multi_hot", "tf-idf": "tf_idf"}
_PUNCTUATION = f"[{re.escape(string.punctuation)}]"
_BETWEEN = "\x1f"  # put between characters, in order to split them


def _is_text(x: Tensor) -> bool:
    return x.dtype.name == "string"


def _hashed(x: Tensor, count: int) -> Tensor:
    words = x if _is_text(x) else text.as_string(m.cast(x, "int64"))
    return text.string_to_hash_bucket_fast(words, count)


class _Encoding(Layer):
    """Gives the indices themselves, or vectors of length `depth`, in which -1 leaves no mark."""

    def __init__(self, output_mode: str, depth: int, **kwargs: Unpack[LayerOptions]) -> None:
        kwargs["autocast"] = False
        super().__init__(**kwargs)
        self.output_mode, self.depth = _FORMER_MODES.get(output_mode, output_mode), depth

    def _indices(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor) -> Tensor:
        indices = m.cast(self._indices(inputs), "int64")
        *leading, last = sizes_of(indices)
        if self.output_mode == "int":
            return indices
        if self.output_mode == "one_hot":
            is_column = leading and isinstance(last, int) and last == 1
            return one_hot(indices[..., 0] if is_column else indices, self.depth, dtype=self.dtype)
        count = m.cast(K.prod(convert_to_tensor(leading, "int32")), "int64")
        starts = arrays.reshape(arrays.range(count) * self.depth, [*leading, 1])
        bins = where_v2(indices < 0, indices, indices + starts)
        counts = unsorted_segment_sum(arrays.ones_like(bins, self.dtype), bins, count * self.depth)
        counts = arrays.reshape(counts, [*leading, self.depth])
        return m.minimum(counts, 1) if self.output_mode == "multi_hot" else counts


class CategoryEncoding(_Encoding):
    def __init__(self, num_tokens: int, output_mode: str, **kwargs: Unpack[LayerOptions]) -> None:
        super().__init__(output_mode, num_tokens, **kwargs)

    def _indices(self, inputs: Tensor) -> Tensor:
        message = f"Layer {self.name} takes indices from 0 to {self.depth - 1}"
        return checked(inputs, (inputs >= 0) & (inputs < self.depth), message)


class Hashing(_Encoding):
    def __init__(
        self, num_bins: int, mask_value: Token | None = None, output_mode: str = "int",
        **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        super().__init__(output_mode, num_bins, **kwargs)
        self.mask_value = mask_value

    def _indices(self, inputs: Tensor) -> Tensor:
        if self.mask_value is None or self.depth == 1:
            return _hashed(inputs, self.depth)
        return where_v2(m.equal(inputs, self.mask_value), 0, _hashed(inputs, self.depth - 1) + 1)


class Discretization(_Encoding):
    """TensorFlow 2 keeps what `adapt` saw as a `summary`: rising values, and the weight of each."""

    def __init__(
        self, bin_boundaries: Sequence[float] | None, num_bins: int | None = None,
        output_mode: str = "int", summary: Array | None = None, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        if bin_boundaries is None:
            if summary is None or not num_bins:
                raise NotImplementedError("its boundaries are not in the file. Save it as .keras")
            values, weights = summary
            if len(values) >= num_bins:
                shares = np.arange(1, num_bins + 1) / num_bins
                values = np.interp(shares, weights.cumsum() / weights.sum(), values)
            bin_boundaries = values[:-1].tolist()
        super().__init__(output_mode, len(bin_boundaries) + 1, **kwargs)
        self.boundaries = bin_boundaries

    def _indices(self, inputs: Tensor) -> Tensor:
        return bucketize(inputs, self.boundaries)


class LookupOptions(LayerOptions, total=False):
    vocabulary: Sequence[Token] | None
    idf_weights: Sequence[float] | None
    max_tokens: int | None
    pad_to_max_tokens: bool
    output_mode: str


class _Lookup(_Encoding):
    """The indices are the mask's, then those for unknown tokens, then the vocabulary's."""

    kind: type[Token] = str

    def __init__(
        self, vocabulary: Sequence[Token] | None = None, idf_weights: Sequence[float] | None = None,
        max_tokens: int | None = None, pad_to_max_tokens: bool = False, output_mode: str = "int",
        num_oov_indices: int = 1, mask_token: Token | None = None, oov_token: Token = "[UNK]",
        invert: bool = False, **kwargs: Unpack[LayerOptions],
    ) -> None:  # fmt: skip
        if vocabulary is None or isinstance(vocabulary, str):
            raise NotImplementedError("its vocabulary is not in the file. Save it as .keras")
        masks = [mask_token] if mask_token is not None and output_mode == "int" else []
        special = masks + [oov_token] * num_oov_indices
        tokens: list[Token] = [self.kind(x) for x in vocabulary]
        self.tokens = tokens if tokens[: len(special)] == special else special + tokens
        depth = max_tokens if pad_to_max_tokens and max_tokens else len(self.tokens)
        super().__init__(output_mode, depth, **kwargs)
        self.unknown = range(len(masks), len(special))
        self.mask_token, self.oov_token, self.invert = mask_token, oov_token, invert
        self.idf_weights = None
        if idf_weights is not None:
            added = [np.mean(idf_weights)] * (len(self.tokens) - len(tokens))
            self.idf_weights = np.array([*added, *idf_weights, *[0] * depth][:depth], self.dtype)

    def _constant(self, tokens: Sequence[Token]) -> Tensor:
        return convert_to_tensor(tokens, "string" if self.kind is str else "int64")

    def _indices(self, inputs: Tensor) -> Tensor:
        def codes(x: Tensor) -> Tensor:
            return _hashed(x, 2**63 - 1) if _is_text(x) else x

        x, unknown = inputs if _is_text(inputs) else m.cast(inputs, "int64"), self.unknown
        known = K.eval(codes(self._constant(self.tokens[unknown.stop :])))
        order = np.argsort(known)
        at = searchsorted(known[order][:-1], arrays.reshape(codes(x), [-1]))
        indices = arrays.reshape(gather(order + unknown.stop, at), sizes_of(x))
        found = m.equal(gather(self._constant(self.tokens), indices), x)
        if self.mask_token is not None:
            masked = m.equal(x, self.mask_token)
            indices = where_v2(masked, 0 if self.output_mode == "int" else -1, indices)
            found |= masked
        if not unknown:
            return checked(indices, found, f"Layer {self.name} got a token that it does not know")
        bucket = _hashed(x, len(unknown)) if _is_text(x) else x % len(unknown)
        return where_v2(found, indices, bucket + unknown.start)

    def call(self, inputs: Tensor) -> Tensor:
        if self.invert:
            indices, count = m.cast(inputs, "int64"), len(self.tokens)
            indices = where_v2((indices >= 0) & (indices < count), indices, count)
            return gather(self._constant([*self.tokens, self.oov_token]), indices)
        y = super().call(inputs)
        return y if self.idf_weights is None else y * self.idf_weights


class StringLookup(_Lookup):
    pass


class IntegerLookup(_Lookup):
    kind = int


class TextVectorization(_Lookup):
    """Works on rows of tokens that are padded with "", which is the mask's token."""

    def __init__(
        self, standardize: str | None, split: str | None, ngrams: int | Sequence[int] | None,
        output_sequence_length: int | None, **kwargs: Unpack[LookupOptions],
    ) -> None:  # fmt: skip
        super().__init__(mask_token="", **kwargs)
        steps = None, "lower", "strip_punctuation", "lower_and_strip_punctuation"
        if standardize not in steps or split not in (None, "whitespace", "character"):
            raise NotImplementedError("it calls a function that is not in the file")
        self.standardize, self.split = standardize or "", split
        self.widths = range(1, ngrams + 1) if isinstance(ngrams, int) else ngrams
        self.length = output_sequence_length

    def _tokens(self, x: Tensor) -> Tensor:
        x = text.lower(x) if "lower" in self.standardize else x
        x = text.regex_replace(x, _PUNCTUATION, "") if "strip" in self.standardize else x
        if self.split is None:
            return x
        x = arrays.reshape(x, [-1])
        if self.split == "whitespace":
            return sparse_tensor_to_dense(text.split(x), "")
        spaced = text.regex_replace(x, "(?s)(.)", rf"\1{_BETWEEN}")
        return sparse_tensor_to_dense(text.string_split(spaced, _BETWEEN), "")

    def _indices(self, inputs: Tensor) -> Tensor:
        tokens = self._tokens(inputs)
        if self.widths:
            tokens = arrays.concat([_ngrams(tokens, n) for n in self.widths], -1)
        indices = super()._indices(tokens)
        if self.output_mode != "int":
            return indices
        if self.widths:  # each width has left its own padding
            counts = K.sum(m.cast(indices > 0, "int32"), -1)
            order = argsort(m.cast(indices < 1, "int32"), stable=True)
            indices = gather(indices, order, batch_dims=1)[:, : reduce_max(counts)]
        if self.length is not None:
            indices = arrays.pad(indices, [[0, 0], [0, self.length]])[:, : self.length]
            indices.set_shape([None, self.length])
        return indices


def _ngrams(tokens: Tensor, width: int) -> Tensor:
    shifted = [tokens[:, at : at + 1 - width or None] for at in range(width)]
    return where_v2(m.equal(shifted[-1], ""), "", text.string_join(shifted, " "))
