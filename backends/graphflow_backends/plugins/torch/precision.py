"""Keeps float32 from being multiplied as TF32, which cuDNN does by default."""

from __future__ import annotations

import threading
from typing import Any

import torch


class _WithoutTF32:
    """torch's settings are the whole process's, so the last thread to leave puts them back."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._changed: list[Any] = []

    def __enter__(self) -> None:
        backends: Any = torch.backends
        with self._lock:
            self._users += 1
            for settings in (backends.cuda.matmul, backends.cudnn.conv):
                if settings.fp32_precision == "tf32":
                    settings.fp32_precision = "ieee"
                    self._changed.append(settings)

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            while self._changed and not self._users:
                self._changed.pop().fp32_precision = "tf32"


WITHOUT_TF32 = _WithoutTF32()
