"""Fetching a data set's file once."""

from __future__ import annotations

import os
import shutil
from http.client import HTTPException
from typing import NamedTuple
from urllib.request import urlopen

from graphflow_format.ir.dtypes import Array
from graphflow_format.system.atomic import replacing

_TIMEOUT_SECONDS = 30


class Dataset(NamedTuple):
    """Examples and their labels."""

    data: Array
    target: Array


def maybe_download(filename: str, work_directory: str, source_url: str) -> str:
    """The file's path, after downloading it if it is not there. A partial file is not kept."""
    path = os.path.join(work_directory, filename)
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        try:
            with urlopen(source_url, timeout=_TIMEOUT_SECONDS) as response, replacing(path) as file:
                shutil.copyfileobj(response, file)
                if file.tell() < int(response.headers["Content-Length"] or 0):
                    raise OSError(f"it ended after {file.tell()} bytes")
        except (OSError, HTTPException) as error:
            raise OSError(f"Could not download {source_url} to {path}: {error}") from error
    return path
