"""The torch plugin."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from graphflow_backends.eager import EagerPlugin, Writer
from graphflow_backends.eager.aliasing import VIEWS
from graphflow_backends.plugin import Cell, Executable
from graphflow_backends.plugins.torch.kernels import KERNELS, TORCH_DTYPES, WRITERS
from graphflow_format.dtypes import BOOL, NUMBERS, Array, DType, uint16, uint32, uint64
from graphflow_format.errors import NotFoundError
from graphflow_format.terms import Sizes, Term

# torch stores these but has almost no arithmetic for them, so their kernels run in int64.
_WIDENED = {uint16, uint32}


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name.replace("gpu", "cuda")).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise NotFoundError.because(f"torch cannot use device {name!r}: {reason}") from None


def _through_int64(kernel: Callable[..., Any], term: Term) -> Callable[..., Any]:
    def widened(*operands: torch.Tensor) -> torch.Tensor:
        pairs = zip(operands, term.inputs, strict=True)
        result: torch.Tensor = kernel(*(x.long() if t.dtype in _WIDENED else x for x, t in pairs))
        if term.op.startswith("scatter_"):
            return operands[0].copy_(result)
        return result.to(TORCH_DTYPES[term.dtype])

    return widened


class TorchPlugin(EagerPlugin):
    kernels = KERNELS
    dtypes = (NUMBERS | BOOL) - {uint64}

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = _device(device)
        self._on_cpu = self.device.type == "cpu"

    def empty(self, shape: Sizes, dtype: DType) -> torch.Tensor:
        return torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=self.device)

    def carve(self, memory: torch.Tensor, shape: Sizes, dtype: DType) -> torch.Tensor:
        return memory[: math.prod(shape) * dtype.size].view(TORCH_DTYPES[dtype]).view(shape)

    def to_device(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(np.array(array, order="C")).to(self.device)

    def to_host(self, value: torch.Tensor) -> Array:
        return value.numpy().copy() if self._on_cpu else self.release(value)

    def shares_memory(self, view: torch.Tensor, array: torch.Tensor) -> bool:
        return view.untyped_storage().data_ptr() == array.untyped_storage().data_ptr()

    def copy_into(self, out: torch.Tensor, value: torch.Tensor) -> None:
        out.copy_(value)

    def borrow(self, array: Array) -> torch.Tensor:
        # torch warns of a read-only array, and refuses negative strides, even on an axis of one.
        if self._on_cpu and array.flags.carray and min(array.strides, default=0) >= 0:
            return torch.from_numpy(array)
        return self.to_device(array)

    def release(self, value: torch.Tensor) -> Array:
        return value.contiguous().cpu().numpy()

    def _is_widened(self, term: Term) -> bool:
        moves_nothing = term.op in VIEWS and term.op != "reverse"
        return not moves_nothing and any(x.dtype in _WIDENED for x in (term, *term.inputs))

    def kernel(self, term: Term) -> Callable[..., Any]:
        kernel = super().kernel(term)
        return _through_int64(kernel, term) if self._is_widened(term) else kernel

    def writer(self, term: Term) -> Writer | None:
        choose = WRITERS.get(term.op)
        return None if choose is None or self._is_widened(term) else choose(term)

    def guarded(self, executable: Executable) -> Executable:
        def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
            with torch.inference_mode(), self._full_precision():
                return executable(inputs, cells)

        return run

    def _full_precision(self) -> contextlib.AbstractContextManager[Any]:
        if self.device.type != "cuda":
            return contextlib.nullcontext()
        # By default cuDNN convolves float32 in TF32.
        return torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False)
