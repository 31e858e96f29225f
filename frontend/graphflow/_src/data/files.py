"""Datasets of the records in files. `buffer_size` tunes only TensorFlow's reading."""

from __future__ import annotations

from collections.abc import Callable

from graphflow._src.core.build import apply, convert_to_tensor
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.data.dataset import Dataset, as_count
from graphflow._src.data.structure import Structure
from graphflow._src.ops.arrays import reshape
from graphflow_format.ir.dtypes import string


class _Records(Dataset):
    def __init__(
        self,
        read: Callable[[Tensor], Tensor],
        filenames: TensorLike | Dataset,
        at_once: TensorLike | None,
    ) -> None:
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


class _SelfDelimited(_Records):
    """Files whose format marks the end of each record."""

    _op_type: str

    def __init__(
        self,
        filenames: TensorLike | Dataset,
        compression_type: str | None = None,
        buffer_size: TensorLike | None = None,
        num_parallel_reads: TensorLike | None = None,
    ) -> None:
        def read(names: Tensor) -> Tensor:
            return apply(self._op_type, names, compression_type=compression_type or "")

        super().__init__(read, filenames, num_parallel_reads)


class TextLineDataset(_SelfDelimited):
    """The lines of text files, without their line ends."""

    _op_type = "TextLineDataset"


class TFRecordDataset(_SelfDelimited):
    """The records of TFRecord files."""

    _op_type = "TFRecordDataset"


class FixedLengthRecordDataset(_Records):
    """The records of `record_bytes` each that lie between the header and the footer of files."""

    def __init__(
        self,
        filenames: TensorLike | Dataset,
        record_bytes: TensorLike,
        header_bytes: TensorLike | None = None,
        footer_bytes: TensorLike | None = None,
        buffer_size: TensorLike | None = None,
        compression_type: str | None = None,
        num_parallel_reads: TensorLike | None = None,
    ) -> None:
        def read(names: Tensor) -> Tensor:
            sizes = (
                as_count(0 if x is None else x) for x in (record_bytes, header_bytes, footer_bytes)
            )
            return apply(
                "FixedLengthRecordDataset", names, *sizes, compression_type=compression_type or ""
            )

        super().__init__(read, filenames, num_parallel_reads)
