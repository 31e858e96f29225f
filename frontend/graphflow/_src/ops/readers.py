"""Readers, which take file names from a queue and give the files' records."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphflow._src.core.build import apply, make_op
from graphflow._src.core.tensor import Operation, Tensor, TensorLike
from graphflow._src.ops.queues import declare


class Read(NamedTuple):
    key: Tensor
    value: Tensor


class Reads(NamedTuple):
    keys: Tensor
    values: Tensor


class ReaderBase:
    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        self.reader_ref = reader_ref
        self.supports_serialize = supports_serialize

    def _read(self, op_type: str, queue: Any, name: str | None, *count: Any) -> list[Tensor]:
        handle = queue if isinstance(queue, Tensor) else getattr(queue, "queue_ref", None)
        if handle is None:
            raise TypeError(
                f"A reader takes a queue, not {queue!r}. tf.train.string_input_producer makes one."
            )
        return make_op(op_type, self.reader_ref, handle, *count, skipped="none", name=name).outputs

    def read(self, queue: Any, name: str | None = None) -> Read:
        return Read(*self._read("ReaderReadV2", queue, name))

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Reads:
        """Vectors of keys and values, which are shorter at the end of each file."""
        return Reads(*self._read("ReaderReadUpToV2", queue, name, num_records))

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return apply("ReaderNumRecordsProducedV2", self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return apply("ReaderNumWorkUnitsCompletedV2", self.reader_ref, name=name)

    def serialize_state(self, name: str | None = None) -> Tensor:
        return apply("ReaderSerializeStateV2", self.reader_ref, name=name)

    def restore_state(self, state: TensorLike, name: str | None = None) -> Operation:
        return make_op("ReaderRestoreStateV2", self.reader_ref, state, name=name)

    def reset(self, name: str | None = None) -> Operation:
        return make_op("ReaderResetV2", self.reader_ref, name=name)


class IdentityReader(ReaderBase):
    """Gives each string of the queue as both key and value."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__(declare("IdentityReaderV2", None, name), supports_serialize=True)


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(declare("WholeFileReaderV2", None, name), supports_serialize=True)


class TextLineReader(ReaderBase):
    """A key is the file's name, a colon and the line's number."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        skipped = skip_header_lines or 0
        super().__init__(declare("TextLineReaderV2", None, name, skip_header_lines=skipped))


class FixedLengthRecordReader(ReaderBase):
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
