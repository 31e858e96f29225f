"""The torch plugin."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from graphflow_backends import heap
from graphflow_backends.eager import EagerPlugin, Writer
from graphflow_backends.plugin import Cell, Executable, Segment
from graphflow_backends.plugins.torch.kernels import (
    CPU_KERNELS,
    CPU_WRITERS,
    KERNELS,
    TORCH_DTYPES,
    WRITERS,
)
from graphflow_backends.plugins.torch.precision import ON_CPU, ON_CUDA
from graphflow_format.errors import NotFoundError, ResourceExhaustedError
from graphflow_format.ir.dtypes import (
    PORTABLE,
    Array,
    DType,
    as_dtype,
    uint16,
    uint32,
    uint64,
)
from graphflow_format.ir.primitives import POOLS, PRODUCTS, SCATTERS, VIEWS
from graphflow_format.ir.terms import Sizes, Term

# torch stores these but has almost no arithmetic for them, so their kernels run in int64.
_WIDENED = {uint16, uint32}
# CUDA has these for floats alone, so for integers they run on the CPU.
_FLOATS_ALONE = PRODUCTS | POOLS
# torch keeps page-locked memory for good, so a larger array is copied without it.
_MOST_PINNED_BYTES = 1 << 28


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name.replace("gpu", "cuda")).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise NotFoundError.because(f"torch cannot use device {name!r}: {reason}") from None


def _through_int64(kernel: Callable[..., torch.Tensor], term: Term) -> Callable[..., torch.Tensor]:
    def widened(*operands: torch.Tensor) -> torch.Tensor:
        pairs = zip(operands, term.inputs, strict=True)
        result = kernel(*(x.long() if t.dtype in _WIDENED else x for x, t in pairs))
        if term.op in SCATTERS:
            return operands[0].copy_(result)
        return result.to(TORCH_DTYPES[term.dtype])

    return widened


def _through_cpu(kernel: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
    return lambda *operands: kernel(*(x.cpu() for x in operands)).to(operands[0].device)


def _raise_if_out_of_memory(error: RuntimeError, device: torch.device) -> None:
    if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        raise ResourceExhaustedError.because(f"Out of memory on {device}: {error}") from None


class TorchPlugin(EagerPlugin):
    kernels = KERNELS
    dtypes = PORTABLE - {uint64}

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = _device(device)
        self._on_cpu = self.device.type == "cpu"
        self._on_cuda = self.device.type == "cuda"
        if self._on_cpu:
            self.kernels = CPU_KERNELS
        self._mark: torch.cuda.Event | None = None
        self._bytes_since_mark = 0

    @contextlib.contextmanager
    def allocating(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            _raise_if_out_of_memory(error, self.device)
            raise

    def compile(self, segment: Segment) -> Executable:
        heap.trim(segment)
        with self.allocating():
            return super().compile(segment)

    def empty(self, shape: Sizes, dtype: DType) -> torch.Tensor:
        return torch.empty(shape, dtype=TORCH_DTYPES[dtype], device=self.device)

    def carve(self, memory: torch.Tensor, shape: Sizes, dtype: DType) -> torch.Tensor:
        return memory[: math.prod(shape) * dtype.size].view(TORCH_DTYPES[dtype]).view(shape)

    def to_device(self, array: Array) -> torch.Tensor:
        with self.allocating():
            return torch.from_numpy(np.array(array, order="C")).to(self.device)

    def adopt(self, array: Array) -> torch.Tensor:
        with self.allocating():
            return torch.from_numpy(array).contiguous().to(self.device)

    def staged(self, array: Array) -> torch.Tensor:
        """A copy that a GPU can fetch in its own time, and which torch keeps until then."""
        dtype = TORCH_DTYPES[as_dtype(array.dtype)]
        pinned = self._on_cuda and array.nbytes <= _MOST_PINNED_BYTES
        if pinned:
            self._keep_pace(array.nbytes)
        tensor = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=pinned)
        tensor.numpy()[...] = array
        return tensor

    def _keep_pace(self, staged_bytes: int) -> None:
        """Runs that fetch nothing get ahead of the GPU, and their feeds must not pile up."""
        self._bytes_since_mark += staged_bytes
        if self._bytes_since_mark > _MOST_PINNED_BYTES:
            if self._mark:
                self._mark.synchronize()
            self._mark = torch.cuda.current_stream(self.device).record_event()
            self._bytes_since_mark = 0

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
        return self.staged(array).to(self.device, non_blocking=self._on_cuda)

    def release(self, value: torch.Tensor) -> Array:
        return value.contiguous().cpu().numpy()

    def _is_widened(self, term: Term) -> bool:
        moves_nothing = term.op in VIEWS and term.op != "reverse"
        return not moves_nothing and any(x.dtype in _WIDENED for x in (term, *term.inputs))

    def needs_cpu(self, term: Term) -> bool:
        return not (self._on_cpu or term.dtype.is_floating) and term.op in _FLOATS_ALONE

    def kernel(self, term: Term) -> Callable[..., torch.Tensor]:
        kernel = super().kernel(term)
        if self.needs_cpu(term):
            kernel = _through_cpu(kernel)
        return _through_int64(kernel, term) if self._is_widened(term) else kernel

    def writer(self, term: Term) -> Writer | None:
        choose = (self._on_cpu and CPU_WRITERS.get(term.op)) or WRITERS.get(term.op)
        indirect = self._is_widened(term) or self.needs_cpu(term)
        return None if choose is None or indirect else choose(term)

    def guarded(self, executable: Executable, hot: bool = False) -> Executable:
        # TF32 also multiplies exactly what the planner has rounded to bfloat16.
        precision = ON_CUDA[self.precision == "float32", hot] if self._on_cuda else ON_CPU
        device = self.device

        def run(inputs: Sequence[Array], cells: Sequence[Cell]) -> list[Array]:
            try:
                with torch.inference_mode(), precision:
                    return executable(inputs, cells)
            except RuntimeError as error:
                _raise_if_out_of_memory(error, device)
                raise

        return run
