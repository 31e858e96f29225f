"""Datasets of the records in files. `buffer_size` tunes only TensorFlow's reading."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor, TensorLike
from graphflow._src.data.dataset import Dataset, as_count
from graphflow._src.data.structure import Structure
from graphflow._src.ops.arrays import reshape
from graphflow_format.ir.dtypes import string


class _Records(Dataset):
    def __init__(self, read: Callable[[Tensor], Tensor], filenames: Any, at_once: Any) -> None:
        """Reading several files `at_once` interleaves their records."""
        structure = Structure.declared(string, [])
        if not isinstance(filenames, Dataset):
            names = reshape(convert_to_tensor(filenames, string), [-1])
            if at_once is None:
                super().__init__(read(names), structure)
                return
            filenames = Dataset.from_tensor_slices(names)
        records = filenames.interleave(
            lambda x: Dataset(read(x), structure), 1 if at_once is None else at_once
        )
        super().__init__(records.tensor, structure)


class _Whole(_Records):
    """Files that say themselves where each record ends."""

    _op_type: str

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        def read(names: Tensor) -> Tensor:
            return apply(self._op_type, names, compression_type=compression_type or "")

        super().__init__(read, filenames, num_parallel_reads)


class TextLineDataset(_Whole):
    _op_type = "TextLineDataset"


class TFRecordDataset(_Whole):
    _op_type = "TFRecordDataset"


class FixedLengthRecordDataset(_Records):
    def __init__(
        self,
        filenames: Any,
        record_bytes: TensorLike,
        header_bytes: TensorLike = None,
        footer_bytes: TensorLike = None,
        buffer_size: Any = None,
        compression_type: str | None = None,
        num_parallel_reads: Any = None,
    ) -> None:
        def read(names: Tensor) -> Tensor:
            sizes = (
                as_count(0 if x is None else x) for x in (record_bytes, header_bytes, footer_bytes)
            )
            return apply(
                "FixedLengthRecordDataset", names, *sizes, compression_type=compression_type or ""
            )

        super().__init__(read, filenames, num_parallel_reads)
