"""Datasets of tables: CSV files, and batches of parsed Examples.

Arguments that only tune TensorFlow's buffers and threads change nothing, and the order is fixed.
"""

from __future__ import annotations

import csv
import glob
import gzip
import itertools
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TextIO

import numpy as np

from graphflow._src.core import nest
from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import StrPath, TensorLike
from graphflow._src.data import experimental
from graphflow._src.data.dataset import Dataset
from graphflow._src.data.files import TFRecordDataset
from graphflow._src.data.structure import Structure
from graphflow._src.ops.arrays import reshape
from graphflow._src.ops.examples import Features, parse_example
from graphflow._src.ops.parsing import decode_csv
from graphflow_format.ir.dtypes import DType, string

# For each column its default value, or its dtype if it is required.
Defaults = Sequence[TensorLike | DType]


class CsvDataset(Dataset):
    """A tuple of scalars for each record of CSV files. A quoted field may hold line breaks."""

    def __init__(
        self,
        filenames: TensorLike,
        record_defaults: Defaults,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Sequence[int] | None = None,
    ) -> None:
        defaults = [np.zeros(0, x.numpy) if isinstance(x, DType) else x for x in record_defaults]
        # In a file of one column, an empty line is a missing value.
        missing = '""' if use_quote_delim else na_value
        source = apply(
            "CsvRecordDataset",
            reshape(convert_to_tensor(filenames, string), [-1]),
            compression_type=compression_type or "",
            header=header,
            use_quote_delim=use_quote_delim,
            empty_line=missing if len(defaults) == 1 and not select_cols else "",
        )
        options = field_delim, use_quote_delim, None, na_value, select_cols
        records = Dataset(source, Structure.declared(string, []))
        rows = records.map(lambda record: tuple(decode_csv(record, defaults, *options)))
        super().__init__(rows.tensor, rows.structure)


def _rows(path: str, compression: str | None, delimiter: str, quotes: bool) -> Iterator[list[str]]:
    if compression not in (None, "", "GZIP"):
        raise ValueError(f"With {compression} files, give column_names and column_defaults")
    opener: Callable[..., TextIO] = gzip.open if compression else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        yield from filter(None, csv.reader(file, delimiter=delimiter, quoting=quoting))


def _default_for(cells: list[str]) -> TensorLike:
    """A zero of the narrowest dtype that holds every cell."""
    for kind, parse in (np.int32, int), (np.int64, int), (np.float32, float), (np.float64, float):
        try:
            with np.errstate(over="raise"):
                np.array([*map(parse, cells)], kind)
        except (ValueError, ArithmeticError):
            continue
        if cells and not any("_" in x for x in cells):  # which Python takes as part of a number
            return np.zeros(1, kind)
    return [""]


def _positions(selected: Iterable[str | int], names: Sequence[str]) -> list[int]:
    found = [names.index(x) if x in names else x for x in selected]
    if unknown := [x for x in found if x not in range(len(names))]:
        raise ValueError(f"select_columns has {unknown}, but the columns are {list(names)}")
    if len(set(found)) < len(found):
        raise ValueError("select_columns contains duplicate columns")
    return sorted(map(int, found))


def _in_epochs(
    records: Dataset, num_epochs: int | None, shuffle: bool, size: int, seed: int | None
) -> Dataset:
    return (records.shuffle(size, seed) if shuffle else records).repeat(num_epochs)


def make_csv_dataset(
    file_pattern: StrPath | Sequence[StrPath],
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Defaults | None = None,
    label_name: str | None = None,
    select_columns: Sequence[str | int] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
) -> Dataset:
    """Batches of CSV files, as a dict by column or as a pair of that and the labels.

    Names that are not given come from the header, and dtypes from the first rows.
    """
    patterns = nest.flatten(file_pattern)
    if not (paths := sorted(path for x in patterns for path in glob.glob(os.fsdecode(x)))):
        raise ValueError(f"No files match {file_pattern}.")
    tables = [_rows(path, compression_type, field_delim, use_quote_delim) for path in paths]
    if column_names is None and not header:
        raise ValueError("Cannot infer column names without a header line.")
    if header and (column_names is None or column_defaults is None):
        headers = [next(table, []) for table in tables]
        if column_names is None and any(x != headers[0] for x in headers):
            raise ValueError("Files have different column names in the header row.")
        column_names = column_names or headers[0]
    names = list(column_names or ())
    if len(set(names)) < len(names):
        raise ValueError(f"Cannot have duplicate column names, as in {names}")
    kept = _positions(select_columns or names, names)
    if column_defaults is None:
        rows = list(itertools.islice(itertools.chain(*tables), num_rows_for_inference))
        if misfit := next((row for row in rows if len(row) != len(names)), None):
            raise ValueError(f"There are {len(names)} columns, but a row is {misfit}")
        cells = ([row[at] for row in rows if row[at] not in ("", na_value)] for at in kept)
        column_defaults = [*map(_default_for, cells)]
    names, defaults = [names[at] for at in kept], column_defaults
    if len(defaults) != len(names) or label_name not in (None, *names):
        raise ValueError(f"column_defaults or label_name does not fit the columns, {names}")

    def read(path: Tensor) -> Dataset:
        options = header, field_delim, use_quote_delim, na_value, select_columns and kept
        records = CsvDataset(path, defaults, compression_type, None, *options)  # type: ignore[arg-type]
        return records.apply(experimental.ignore_errors()) if ignore_errors else records

    def named(*columns: Tensor) -> object:
        features = OrderedDict(zip(names, columns, strict=True))
        return features if label_name is None else (features, features.pop(label_name))

    files = Dataset.from_tensor_slices(paths)
    files = files.shuffle(len(paths), shuffle_seed) if shuffle else files
    records = files.interleave(read, num_parallel_reads or 1)
    records = _in_epochs(records, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    return records.batch(batch_size, num_epochs is None).map(named)


def parse_example_dataset(
    features: Features, num_parallel_calls: int = 1
) -> experimental.Transformation:
    """A transformation that parses each batch of serialized Examples."""
    return lambda dataset: dataset.map(lambda records: parse_example(records, features))


def make_batched_features_dataset(
    file_pattern: TensorLike,
    batch_size: int,
    features: Features,
    reader: Callable[..., Dataset] = TFRecordDataset,
    label_key: str | None = None,
    reader_args: Sequence[object] | None = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    reader_num_threads: int | None = None,
    parser_num_threads: int | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> Dataset:
    """Parsed batches of the Examples in files, as a dict or as a pair of that and the labels."""
    if label_key and label_key not in features:
        raise ValueError(f"label_key, {label_key!r}, must be one of the features")
    files = Dataset.list_files(file_pattern, shuffle, shuffle_seed)
    records = files.interleave(lambda x: reader(x, *(reader_args or ())), reader_num_threads or 1)
    records = _in_epochs(records, num_epochs, shuffle, shuffle_buffer_size, shuffle_seed)
    batches = records.batch(batch_size, drop_final_batch or num_epochs is None)
    parsed = batches.apply(parse_example_dataset(features))
    return parsed.map(lambda x: (x, x.pop(label_key))) if label_key else parsed
