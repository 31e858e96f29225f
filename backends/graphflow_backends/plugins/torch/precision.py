"""Keeps float32 from being multiplied as TF32 or bfloat16, whatever torch is set to."""

from __future__ import annotations

import threading
from typing import Any

import torch


class _InFloat32:
    """torch's settings are the whole process's, so the last thread to leave puts them back."""

    def __init__(self, *settings: Any) -> None:
        self._settings = settings
        self._lock, self._users = threading.Lock(), 0
        self._changed: list[Any] = []

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            for settings in self._settings:
                if (before := settings.fp32_precision) in ("tf32", "bf16"):
                    settings.fp32_precision = "ieee"
                    self._changed.append((settings, before))

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            while self._changed and not self._users:
                settings, before = self._changed.pop()
                settings.fp32_precision = before


_BACKENDS: Any = torch.backends
EXACT_ON_CUDA = _InFloat32(_BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv)
EXACT_ON_CPU = _InFloat32(_BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv)
