"""Ops that read and write files, and turn their contents into numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from graphflow._src.core.build import apply, convert_to_tensor, make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import DTypeLike, TensorLike
from graphflow._src.ops.arguments import required_name
from graphflow._src.ops.text import string_join, substr
from graphflow_format.ir.dtypes import string
from graphflow_format.ops.strings import CARRIERS, lines_refused_by
from graphflow_format.ops.traits import ENQUEUES, QUEUE_READS, READER_READS


def read_file(filename: TensorLike, name: str | None = None) -> Tensor:
    """The whole contents of a file, as one string."""
    return apply("ReadFile", filename, name=name)


def write_file(filename: TensorLike, contents: TensorLike, name: str | None = None) -> Operation:
    """An op that writes one string to a file, replacing what was there."""
    return make_op("WriteFile", filename, contents, name=name)


def matching_files(pattern: TensorLike, name: str | None = None) -> Tensor:
    """The paths that match a glob pattern, as a vector of strings."""
    return apply("MatchingFiles", convert_to_tensor(pattern, string), name=name)


def decode_raw(
    input_bytes: TensorLike | None = None,
    out_type: DTypeLike | None = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike | None = None,
    *,
    fixed_length: int | None = None,
) -> Tensor:
    """The bytes of each string read as numbers of `out_type`, along a new last axis.

    With `fixed_length`, each string is first cut or padded with zeros to that many bytes.
    """
    data = required_name("input_bytes", input_bytes, "bytes", bytes)
    if out_type is None:
        raise ValueError("decode_raw needs an out_type")
    if fixed_length is not None:
        data = substr(string_join([data, b"\0" * fixed_length]), 0, fixed_length)
    return apply("DecodeRaw", data, out_type=out_type, little_endian=little_endian, name=name)


def _reads_behind(records: Tensor) -> Iterator[Operation]:
    """The reads whose every value comes to be in `records`, directly or through queues."""
    pending, seen = [records], set()
    while pending:
        if (tensor := pending.pop()) in seen:
            continue
        seen.add(tensor)
        op = tensor.op
        if op.type in CARRIERS:
            pending.append(op.inputs[0])
        elif op.type in QUEUE_READS:
            enqueues = (x for x in op.inputs[0].consumers() if x.type in ENQUEUES)
            pending += [x.inputs[1 + tensor.value_index] for x in enqueues]
        elif op.type in READER_READS and tensor.value_index == 1:
            yield op


def decode_csv(
    records: TensorLike,
    record_defaults: Iterable[TensorLike],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    name: str | None = None,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
) -> list[Tensor]:
    """A tensor for each column of lines of CSV.

    `record_defaults` gives their dtypes. A reader that supplies `records` passes over empty lines.
    """
    if select_cols is not None and not len(select_cols):
        raise ValueError("select_cols must name at least one column")
    op = make_op(
        "DecodeCSV",
        records,
        list(record_defaults),
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=() if select_cols is None else select_cols,
        name=name,
    )
    for read in _reads_behind(op.inputs[0]):
        read.graph.nodes[read.index] = read.node._replace(
            attrs={"skipped": lines_refused_by(op.node)}
        )
    return list(op.outputs)
