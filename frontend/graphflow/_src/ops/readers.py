"""Readers, which take file names from a queue and give the files' records."""

from __future__ import annotations

from typing import NamedTuple

from graphflow._src.core.build import apply, make_op
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops.queues import QueueBase, declare


class Read(NamedTuple):
    """One record, and a key that says where it came from."""

    key: Tensor
    value: Tensor


class Reads(NamedTuple):
    """Several records, and a key for each."""

    keys: Tensor
    values: Tensor


class ReaderBase:
    """What all readers share: each takes a file name from a queue when it needs more records."""

    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        self.reader_ref = reader_ref
        self.supports_serialize = supports_serialize

    def _read(
        self, op_type: str, queue: QueueBase | Tensor, name: str | None, *count: TensorLike
    ) -> list[Tensor]:
        handle = queue if isinstance(queue, Tensor) else getattr(queue, "queue_ref", None)
        if handle is None:
            raise TypeError(
                f"A reader takes a queue, not {queue!r}. tf.train.string_input_producer makes one."
            )
        return make_op(op_type, self.reader_ref, handle, *count, skipped="none", name=name).outputs

    def read(self, queue: QueueBase | Tensor, name: str | None = None) -> Read:
        """The next record and its key."""
        return Read(*self._read("ReaderReadV2", queue, name))

    def read_up_to(
        self, queue: QueueBase | Tensor, num_records: TensorLike, name: str | None = None
    ) -> Reads:
        """Vectors of up to `num_records` keys and records, shorter at the end of each file."""
        return Reads(*self._read("ReaderReadUpToV2", queue, name, num_records))

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return apply("ReaderNumRecordsProducedV2", self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        """The number of files that have been read to their end."""
        return apply("ReaderNumWorkUnitsCompletedV2", self.reader_ref, name=name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        """The reader's position, as a string for `restore_state`."""
        return apply("ReaderSerializeStateV2", self.reader_ref, name=name)

    def restore_state(self, state: TensorLike, name: str | None = None) -> Operation:
        return make_op("ReaderRestoreStateV2", self.reader_ref, state, name=name)

    def reset(self, name: str | None = None) -> Operation:
        """An op that returns the reader to its first state."""
        return make_op("ReaderResetV2", self.reader_ref, name=name)


class IdentityReader(ReaderBase):
    """Gives each string of the queue as both key and value."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(declare("IdentityReaderV2", None, name), supports_serialize=True)


class WholeFileReader(ReaderBase):
    """Reads each file as one record, whose key is the file's name."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(declare("WholeFileReaderV2", None, name), supports_serialize=True)


class TextLineReader(ReaderBase):
    """Reads each line as a record. A key is the file's name, a colon and the line's number."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        skipped = skip_header_lines or 0
        super().__init__(declare("TextLineReaderV2", None, name, skip_header_lines=skipped))


class FixedLengthRecordReader(ReaderBase):
    """Reads records of `record_bytes` bytes each, between a header and a footer."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        handle = declare(
            "FixedLengthRecordReaderV2",
            None,
            name,
            record_bytes=record_bytes,
            header_bytes=header_bytes or 0,
            footer_bytes=footer_bytes or 0,
            hop_bytes=hop_bytes or 0,
            encoding=encoding or "",
        )
        super().__init__(handle)
