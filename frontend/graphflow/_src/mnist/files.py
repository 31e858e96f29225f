"""Finding, downloading and decoding MNIST's four IDX files."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from pathlib import Path

import numpy as np

from graphflow_format.ir.dtypes import Array
from graphflow_format.system.atomic import replacing

DEFAULT_SOURCE_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"

# Of the uncompressed content, because mirrors compress it differently.
MD5 = {
    "train-images-idx3-ubyte.gz": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte.gz": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte.gz": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte.gz": "27ae3e4e09519cfbb04c329615203637",
}
_TIMEOUT_SECONDS = 30


def _uncompressed(content: bytes, origin: object) -> bytes:
    try:
        return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{origin} is damaged: {error}") from None


def decode(content: bytes, rank: int, origin: object) -> Array:
    """The array of bytes in an IDX file, which may be gzipped."""
    content, start = _uncompressed(content, origin), 4 + 4 * rank
    if content[:4] != bytes([0, 0, 8, rank]) or len(content) < start:
        raise ValueError(f"{origin} is not an IDX file of {'labels' if rank == 1 else 'images'}")
    shape = struct.unpack_from(f">{rank}I", content, 4)
    if len(content) - start != math.prod(shape):
        raise ValueError(f"{origin} is damaged: its length does not fit its shape {shape}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def _fetch(url: str, label: str) -> bytes:
    from urllib.request import urlopen

    from rich import progress
    from rich.console import Console

    content = bytearray()
    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    with (
        urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        progress.Progress(*columns, console=Console(stderr=True)) as bar,
    ):
        task = bar.add_task(label, total=int(response.headers["Content-Length"] or 0) or None)
        while chunk := response.read(1 << 16):
            content += chunk
            bar.advance(task, len(chunk))
    return bytes(content)


def _download(url: str, path: Path, rank: int, md5: str | None) -> Array:
    """Nothing is kept unless it is whole and right."""
    import hashlib
    from http.client import HTTPException

    try:
        compressed = _fetch(url, path.name)
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Could not download {url}: {error}. Put the four files in {path.parent},"
            " or name a folder that has MNIST in GRAPHFLOW_MNIST_DIR."
        ) from None
    content = _uncompressed(compressed, url)
    if md5 and hashlib.md5(content, usedforsecurity=False).hexdigest() != md5:
        raise ValueError(f"{url} is not MNIST's {path.name}: its checksum is wrong")
    array = decode(content, rank, url)
    with replacing(path) as file:
        file.write(compressed)
    return array


def load(name: str, rank: int, folder: Path, source_url: str) -> Array:
    """From `folder`, or else from GRAPHFLOW_MNIST_DIR, or else downloaded into `folder`."""
    # Other data sets, such as Fashion-MNIST, have the same file names at another address.
    is_mnist = source_url.rstrip("/").endswith("/mnist")
    shared = os.environ.get("GRAPHFLOW_MNIST_DIR") if is_mnist else None
    for place in [folder, Path(shared)] if shared else [folder]:
        for path in (place / name, place / name.removesuffix(".gz")):
            if path.is_file():
                return decode(path.read_bytes(), rank, path)
    folder.mkdir(parents=True, exist_ok=True)
    url = f"{source_url.rstrip('/')}/{name}"
    return _download(url, folder / name, rank, MD5[name] if is_mnist else None)
