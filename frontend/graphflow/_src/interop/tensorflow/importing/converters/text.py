"""Strings, and the Examples that they may hold."""

from __future__ import annotations

from collections.abc import Sequence

from graphflow._src.core.build import apply, constant, make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.interop.tensorflow.importing.converters.direct import direct, known, with_rank
from graphflow._src.interop.tensorflow.importing.converters.ragged import splits_of_rows
from graphflow._src.interop.tensorflow.importing.table import (
    Converted,
    Node,
    Refusal,
    converts,
    formulas,
)
from graphflow._src.namespaces.stubs import resolve
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow_format.ir.dtypes import DType, bool_, int64, string

_SEQUENCE_PARTS = "context", "feature_list"

formulas(
    {
        "DecodePaddedRaw": lambda node, x, length: resolve("io.decode_raw")(
            x, node.attr("out_type"), node.attr("little_endian"), fixed_length=known(length)
        ),
        "StaticRegexFullMatch": lambda node, x: direct(
            "RegexFullMatch", node, x, node.attr("pattern")
        ),
        "StaticRegexReplace": lambda node, x: direct(
            "RegexReplace", node, x, node.attr("pattern"), node.attr("rewrite")
        ),
        "StringFormat": lambda node, *xs: resolve("strings.format")(
            node.attr("template"), xs, node.attr("placeholder"), node.attr("summarize")
        ),
        "PrintV2": lambda node, x: node.becomes(
            "PrintV2",
            [x, node.attr("end")],
            output_stream="stdout" if node.attr("output_stream") == "stdout" else "stderr",
            summarize=-1,
        ),
    }
)


@converts("UnicodeTranscode")
def _transcode(node: Node, x: Tensor) -> Tensor:
    shared = {name: node.attr(name) for name in ("errors", "replacement_char")}
    decoding = {name: node.attr(name) for name in ("input_encoding", "replace_control_characters")}
    splits, codes = make_op("UnicodeDecode", x, Tsplits=int64, **shared, **decoding).outputs
    encoding = node.attr("output_encoding")
    texts = apply("UnicodeEncode", codes, splits, output_encoding=encoding, **shared)
    return arrays.reshape(texts, arrays.shape(x))


def _parse(node: Node, serialized: Tensor, keys: Tensor, defaults: Sequence[Tensor]) -> Operation:
    types = node.attr("sparse_types")
    return direct("ParseExample", node, serialized, keys, *defaults, sparse_types=types)


@converts("ParseExample")
def _parse_example(node: Node, serialized: Tensor, names: Tensor, *rest: Tensor) -> Operation:
    count = node.attr("Nsparse") + node.attr("Ndense")
    return _parse(node, serialized, arrays.stack(rest[:count]), rest[count:])


@converts("ParseSingleExample")
def _parse_single_example(node: Node, serialized: Tensor, *defaults: Tensor) -> Operation:
    keys = constant([*node.attr("sparse_keys"), *node.attr("dense_keys")], string)
    return _parse(node, arrays.reshape(serialized, []), keys, defaults)


def _row_splits(indices: Tensor, shape: Tensor, dtype: DType) -> Tensor:
    """Those of a parsed sparse feature. One example alone is one row."""
    if indices.shape[1] == 1:
        return cast(arrays.pad(shape, [[1, 0]]), dtype)
    return cast(splits_of_rows(indices[:, 0], shape[0]), dtype)


@converts("ParseExampleV2")
def _parse_example_v2(node: Node, serialized: Tensor, names: Tensor, *rest: Tensor) -> Converted:
    """A ragged feature is parsed as a sparse one."""
    sparse_keys, dense_keys, ragged_keys, *defaults = rest
    if not (ragged := node.attr("ragged_value_types")):
        return _parse(node, serialized, arrays.concat([sparse_keys, dense_keys], 0), defaults)
    keys, sparse = (
        arrays.concat([sparse_keys, ragged_keys, dense_keys], 0),
        node.attr("sparse_types"),
    )
    layout = {"sparse_types": [*sparse, *ragged], "dense_shapes": node.attr("dense_shapes")}
    outputs = make_op("ParseExample", serialized, keys, defaults, **layout).outputs
    count, first = len(sparse) + len(ragged), len(sparse)
    indices, values, shapes = (outputs[at * count : (at + 1) * count] for at in range(3))
    splits = map(_row_splits, indices[first:], shapes[first:], node.attr("ragged_split_types"))
    own = [*indices[:first], *values[:first], *shapes[:first], *outputs[3 * count :]]
    return [*own, *values[first:], *splits]


def _parse_sequences(
    node: Node,
    serialized: Tensor,
    keys: tuple[TensorLike, TensorLike],
    optional: TensorLike,
    defaults: Sequence[Tensor],
) -> list[Tensor]:
    """`keys` are those of the context, which is stored as an Example is, and those of the lists."""

    def attrs(part: str, *names: str) -> dict[str, object]:
        return {
            name: node.attr(f"{part}_{name}") for name in ("sparse_types", "dense_shapes", *names)
        }

    node.heeded.update(f"N{x}_{y}" for x in _SEQUENCE_PARTS for y in ("sparse", "dense"))
    op_type = "ParseFeatureLists" if serialized.type.rank == 0 else "ParseFeatureListBatch"
    context = make_op("ParseExample", serialized, keys[0], defaults, name=None, **attrs("context"))
    lists = make_op(
        op_type, serialized, keys[1], optional, name=None, **attrs("feature_list", "dense_types")
    )
    results = [*context.outputs, *lists.outputs]
    if serialized.type.rank == 0:
        dense = lists.outputs[3 * len(node.attr("feature_list_sparse_types")) :]
        results += [arrays.shape(x, out_type=int64)[0] for x in dense]
    return results


def _among(keys: Sequence[object], chosen: Sequence[object]) -> Tensor:
    return constant([key in chosen for key in keys], bool_)


@converts("ParseSingleSequenceExample")
def _parse_one_sequence(
    node: Node, serialized: Tensor, optional: Tensor, *rest: Tensor
) -> Converted:
    counts = [node.attr(f"N{x}_{y}") for x in _SEQUENCE_PARTS for y in ("sparse", "dense")]
    names, context = [*map(known, rest[: sum(counts)])], sum(counts[:2])
    keys = constant(names[:context], string), constant(names[context:], string)
    flags, defaults = _among(names[sum(counts[:3]) :], known(optional)), rest[sum(counts) : -1]
    results = _parse_sequences(node, arrays.reshape(serialized, []), keys, flags, defaults)
    return results[: len(results) - counts[3]]


@converts("ParseSequenceExample")
def _parse_sequence(node: Node, serialized: Tensor, names: Tensor, *defaults: Tensor) -> Converted:
    context, lists = (
        constant(node.attr(f"{x}_sparse_keys") + node.attr(f"{x}_dense_keys"), string)
        for x in _SEQUENCE_PARTS
    )
    optional = node.attr("feature_list_dense_missing_assumed_empty")
    flags = _among(node.attr("feature_list_dense_keys"), optional)
    return _parse_sequences(node, with_rank(serialized, 1), (context, lists), flags, defaults)


@converts("ParseSequenceExampleV2")
def _parse_sequence_v2(node: Node, serialized: Tensor, names: Tensor, *rest: Tensor) -> Converted:
    if any(node.attr(f"{x}_ragged_value_types") for x in _SEQUENCE_PARTS):
        raise Refusal("a SequenceExample's features cannot be ragged")
    keys = arrays.concat(rest[0:2], 0), arrays.concat(rest[3:5], 0)
    records = with_rank(serialized, 1)
    return _parse_sequences(node, records, keys, rest[6], rest[7:])
