"""A dataset's elements in a file. It has TFRecords: a chunk's width, and then its TensorProtos."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable

from graphflow_backends.host.inputs.tfrecords import tf_records
from graphflow_backends.host.inputs.transforms import Chunks
from graphflow_format.errors import AlreadyExistsError, DataLossError
from graphflow_format.system.os_errors import translated_errors
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.records import frame
from graphflow_format.tensorflow.tensor_proto import fill_tensor, read_tensor


def _read(path: bytes) -> Chunks:
    records = tf_records(path)
    for width in records:
        try:
            protos = messages.parse_all(messages.TensorProto, itertools.islice(records, int(width)))
            if len(protos) != int(width) or not protos:
                raise ValueError("it is cut off")
            chunk = [*map(read_tensor, protos)]
        except ValueError as error:
            raise DataLossError.because(f"{os.fsdecode(path)} is damaged: {error}") from None
        yield chunk


def _written(path: bytes, chunks: Chunks) -> Chunks:
    """The file gets its name only once it is whole, and its first name keeps other writers out."""
    partial = path + b".partial"
    if os.path.exists(partial):
        raise AlreadyExistsError.because(
            f"Another iterator is writing {os.fsdecode(partial)}. If none is, delete that file."
        )
    with translated_errors(os.fsdecode(path)), open(partial, "xb") as file:
        try:
            for chunk in chunks:
                file.write(frame(b"%d" % len(chunk)))
                for component in chunk:
                    fill_tensor(proto := messages.TensorProto(), component)
                    file.write(frame(proto.SerializeToString()))
                yield chunk
            file.close()
            os.replace(partial, path)
        finally:
            file.close()
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)


def cached(prefix: bytes, read: Callable[[], Chunks]) -> Chunks:
    path = prefix + b".cache"
    yield from _read(path) if os.path.exists(path) else _written(path, read())
