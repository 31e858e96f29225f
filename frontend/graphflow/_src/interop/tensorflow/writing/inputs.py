"""The rules for ops that parse, look up, decode and encode."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from itertools import compress

from graphflow._src.interop.tensorflow.writing.emitter import Emitter, NoForm, Value, set_attr
from graphflow._src.interop.tensorflow.writing.rules import rule
from graphflow_format.ir.dtypes import DType, int32, int64, string, uint8
from graphflow_format.ir.shapes import Shape

# Records


@rule("ParseExample")
def _parse_example(
    e: Emitter,
    serialized: Value,
    keys: Value,
    defaults: list[Value],
    sparse_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[Value]:
    count, attrs = len(sparse_types), {"sparse_types": sparse_types, "dense_shapes": dense_shapes}
    names = e.outputs("Unpack", keys, num=count + len(defaults))
    batch = serialized if serialized.rank == 1 else e("Reshape", serialized, [-1])
    found = e.outputs("ParseExample", batch, [], names[:count], names[count:], defaults, **attrs)
    if serialized.rank == 1:
        return found
    # One record is parsed as a batch, whose axis is then dropped.
    rank, rows = e("Rank", serialized), e.shape(serialized)
    first = e("Sub", e.typed([1], int32), rank)
    corner = e("ConcatV2", [[0], first], 0)
    indices, values, sizes = (found[part * count : (part + 1) * count] for part in range(3))
    return [
        *(e("Slice", x, corner, [-1, -1]) for x in indices),
        *values,
        *(e("Slice", x, first, [-1]) for x in sizes),
        *(
            e("Reshape", x, e("ConcatV2", [rows, e("Slice", e.shape(x), [1], [-1])], 0))
            for x in found[3 * count :]
        ),
    ]


def _list_names(keys: Value, optional: Value) -> tuple[list[bytes], list[bytes]]:
    """The names of all feature lists, and of the dense ones that may be absent."""
    if keys.constant is None or optional.constant is None:
        raise NoForm
    names = keys.constant.tolist()
    return names, [*compress(names[len(names) - len(optional.constant) :], optional.constant)]


@rule("ParseFeatureLists")
def _parse_lists(
    e: Emitter,
    serialized: Value,
    keys: Value,
    optional: Value,
    sparse_types: tuple[DType, ...],
    dense_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[Value]:
    count, (names, absent) = len(sparse_types), _list_names(keys, optional)
    return e.outputs(
        "ParseSingleSequenceExample",
        *(serialized, absent, [], [], names[:count], names[count:], [], b""),
        feature_list_sparse_types=sparse_types,
        feature_list_dense_types=dense_types,
        feature_list_dense_shapes=dense_shapes,
    )


@rule("ParseFeatureListBatch")
def _parse_batch_of_lists(
    e: Emitter,
    serialized: Value,
    keys: Value,
    optional: Value,
    sparse_types: tuple[DType, ...],
    dense_types: tuple[DType, ...],
    dense_shapes: tuple[Shape, ...],
) -> list[Value]:
    count = len(sparse_types)
    names, absent = (list(map(os.fsdecode, x)) for x in _list_names(keys, optional))
    return e.outputs(
        "ParseSequenceExample",
        *(serialized, [], []),
        context_sparse_keys=[],
        context_dense_keys=[],
        feature_list_sparse_keys=names[:count],
        feature_list_dense_keys=names[count:],
        feature_list_dense_missing_assumed_empty=absent,
        Nfeature_list_sparse=count,
        Nfeature_list_dense=len(dense_types),
        feature_list_sparse_types=sparse_types,
        feature_list_dense_types=dense_types,
        feature_list_dense_shapes=dense_shapes,
    )


@rule("SparseCross")
def _cross(e: Emitter, inputs: list[Value], N: int, **attrs: int) -> list[Value]:
    groups = inputs[:N], inputs[N : 2 * N], inputs[2 * N : 3 * N], inputs[3 * N :]
    all_strings = all(x.dtype is string for x in (*groups[1], *groups[3]))
    types = {
        "out_type": int64 if attrs["hashed_output"] else string,
        "internal_type": string if all_strings else int64,
    }
    return e.outputs("SparseCross", *groups, **types, **attrs)


# Tables


def _holding(table: Value, default: Value) -> Value:
    """TensorFlow has one op for a table of scalars, and another for a table of vectors."""
    if default.shape != ():
        if table.declaration is None or default.rank != 1 or default.shape == (None,):
            raise NoForm
        table.declaration.op = "MutableHashTableOfTensorsV2"
        set_attr(table.declaration, "value_shape", "shape", default.shape)
    return table


@rule("MutableTableFind")
def _find(e: Emitter, table: Value, keys: Value, default: Value) -> Value:
    return e("LookupTableFindV2", _holding(table, default), keys, default)


@rule("MutableTableInsert")
def _insert(e: Emitter, table: Value, keys: Value, values: Value, default: Value) -> list[Value]:
    return e.outputs("LookupTableInsertV2", _holding(table, default), keys, values)


@rule("LookupTableExportV2")
def _export(e: Emitter, table: Value, key_dtype: DType, value_dtype: DType) -> list[Value]:
    keys, values = e.outputs("LookupTableExportV2", table, Tkeys=key_dtype, Tvalues=value_dtype)
    if table.declaration is None or table.declaration.op == "HashTableV2":
        return [keys, values]
    return [keys, e("Reshape", values, [-1])]


# Sequences


@rule("CTCBeamSearch")
def _beam_search(
    e: Emitter, logits: Value, lengths: Value, beam_width: int, top_paths: int
) -> list[Value]:
    beams = {"beam_width": beam_width, "top_paths": top_paths, "merge_repeated": False}
    *parts, scores = e.outputs("CTCBeamSearchDecoder", logits, lengths, **beams)
    shape = e("GatherV2", e.shape(logits), [1, 0], 0)
    pairs = zip(parts[:top_paths], parts[top_paths:], strict=False)
    return [e("Pack", [e("SparseToDense", at, shape, labels, -1) for at, labels in pairs]), scores]


# Images

_Decoder = Callable[[Value], Value]


def _by_format(
    e: Emitter, contents: Value, decoders: Mapping[bytes, _Decoder], otherwise: _Decoder
) -> Value:
    """The result of the decoder for the bytes that a file starts with."""
    if not decoders:
        return otherwise(contents)
    (start, decode), *others = decoders.items()
    fits = e("Equal", e("Substr", contents, 0, len(start)), start)
    other, own = e.outputs("Switch", contents, fits)
    return e("Merge", [_by_format(e, other, dict(others), otherwise), decode(own)])


@rule("DecodeImage")
def _decode_image(
    e: Emitter,
    contents: Value,
    channels: int,
    frames: str,
    dtype: DType,
    ratio: int,
    rough: bool,
    truncated: bool,
    accurate: bool,
) -> Value:
    if frames == "all":
        return e("DecodeGif", contents)
    if ratio > 1 or rough or truncated or accurate:
        options = {"ratio": ratio, "fancy_upscaling": not rough, "try_recover_truncated": truncated}
        method = "INTEGER_ACCURATE" if accurate else ""
        return e("DecodeJpeg", contents, channels=channels, dct_method=method, **options)

    def widened(image: Value) -> Value:
        return image if dtype is uint8 else e("Mul", e.typed(image, dtype), 257)

    def gif(x: Value) -> Value:
        image = e("DecodeGif", x)
        return widened(image if frames == "of a gif" else e("GatherV2", image, 0, 0))

    def png(x: Value) -> Value:
        return e("DecodePng", x, channels=channels, dtype=dtype)

    def plain(op: str) -> _Decoder:
        return lambda x: widened(e(op, x, channels=channels))

    # TensorFlow 1.15 has an op for each format. A node that has the name of one was built as that.
    if named := re.search(r"(Decode(Bmp|Jpeg|Png))(_\d+)?$", e.name):
        return (png if named[2] == "Png" else plain(named[1]))(contents)
    decoders = {b"GIF": gif, b"BM": plain("DecodeBmp"), b"\x89PNG": png}
    return _by_format(e, contents, decoders, plain("DecodeJpeg"))


@rule("EncodeJpeg")
def _encode_jpeg(
    e: Emitter,
    image: Value,
    optimize: bool,
    subsampling: str,
    dpi: tuple[int, int],
    xmp: str,
    **attrs: object,
) -> Value:
    attrs |= dict(zip(("x_density", "y_density"), dpi, strict=True))
    attrs |= {"chroma_downsampling": subsampling == "4:2:0", "xmp_metadata": xmp}
    return e("EncodeJpeg", image, optimize_size=optimize, **attrs)
