"""Holds torch to the session's precision while a segment runs, whatever the user has set."""

from __future__ import annotations

import threading
from typing import Any

import torch

Setting = tuple[object, str, object]  # the owner, the name and the value


class _Turns:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.free = threading.Condition(self.lock)
        self.holder: Settings | None = None
        self.users = 0
        self.undo: list[Setting] = []


class Settings:
    """torch's settings are the whole process's. Threads that want other values take turns, and
    the last to leave puts back the user's."""

    def __init__(self, turns: _Turns, *wanted: Setting) -> None:
        self._turns, self._wanted = turns, wanted

    def __enter__(self) -> None:
        turns = self._turns
        with turns.lock:
            while turns.users and turns.holder is not self:
                turns.free.wait()
            turns.holder = self
            turns.users += 1
            for owner, name, value in self._wanted:
                before = getattr(owner, name)
                if before != value and (before, value) != ("none", "ieee"):
                    setattr(owner, name, value)
                    turns.undo.append((owner, name, before))

    def __exit__(self, *exception: object) -> None:
        turns = self._turns
        with turns.lock:
            turns.users -= 1
            if not turns.users:
                while turns.undo:
                    setattr(*turns.undo.pop())
                turns.free.notify_all()


def _products(value: str, *owners: object) -> list[Setting]:
    return [(owner, "fp32_precision", value) for owner in owners]


_BACKENDS: Any = torch.backends
_CUDA_TURNS = _Turns()
ON_CPU = Settings(_Turns(), *_products("ieee", _BACKENDS.mkldnn.matmul, _BACKENDS.mkldnn.conv))
# By whether float32 is to be exact, and whether the segment is hot. A hot one has cuDNN time its
# algorithms. torch would reuse the guesses of cold runs, but keeps deterministic ones apart.
ON_CUDA = {
    (exact, hot): Settings(
        _CUDA_TURNS,
        *_products("ieee" if exact else "tf32", _BACKENDS.cuda.matmul, _BACKENDS.cudnn.conv),
        (_BACKENDS.cudnn, "benchmark" if hot else "deterministic", True),
    )
    for exact in (True, False)
    for hot in (True, False)
}
