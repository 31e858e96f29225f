"""The CPU that code is written for, and LLVM, which turns the text into machine code."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import os
import re
import threading
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

import llvmlite.binding as llvm

from graphflow_backends.plugins.native.ir import Function
from graphflow_backends.plugins.native.profiles import AVX2, AVX512, NEON, SSE, Profile
from graphflow_backends.state.forking import Rank, taken_at_fork
from graphflow_format.errors import InternalError, InvalidArgumentError
from graphflow_format.ir.dtypes import Array, DType
from graphflow_format.system import atomic, cores

MOST_TASKS = 64
_CACHED_FILES, _KEPT_KERNELS = 1000, 1000
# For each setting of GRAPHFLOW_VECTOR_BYTES, the x86 extension to do without. LLVM then also drops
# those that build on it. ARM's vectors have 16 bytes.
_TOO_WIDE = {"16": "avx", "32": "avx512f", "64": ""}
# The functions that a module takes from the process, and not from LLVM.
_IMPORTS = re.compile(r"^declare .*@(\w+)\(", re.MULTILINE)
_LLVM = taken_at_fork(threading.RLock(), Rank.COMPILER)
_KEPT: dict[str, tuple[Library, int]] = {}


class Code(NamedTuple):
    text: str
    declarations: Iterable[str]
    tasks: int
    # If the text serves every shape: the numbers that it reads from one more operand.
    layout: Array | None = None


@dataclass(frozen=True)
class Machine:
    profile: Profile
    threads: int
    # Whether one instruction multiplies and adds a pair of bfloat16 in each lane.
    pairs: bool = False
    # Whether code is to read its sizes as it runs, so that it serves other shapes too.
    any_shape: bool = False

    def lanes(self, dtype: DType) -> int:
        return self.profile.vector_bytes // dtype.size

    def alone(self) -> Machine:
        """For kernels that are each run by one thread."""
        return replace(self, threads=1)

    def tasks(self, nanoseconds: float, units: int) -> int:
        """How many tasks to cut some work into. Their number never changes a result."""
        shortest, longest = self.profile.shortest_task_time, self.profile.longest_task_time
        if self.threads == 1 or nanoseconds < 2 * shortest:
            return 1
        rounds = -(-int(nanoseconds) // (longest * self.threads))
        rounds = min(rounds, self.profile.most_tasks_per_thread)
        return int(min(self.threads * rounds, nanoseconds // shortest, units, MOST_TASKS))


def _widest_vector() -> str:
    widest = os.environ.get("GRAPHFLOW_VECTOR_BYTES") or "64"
    if widest not in _TOO_WIDE:
        problem = f"GRAPHFLOW_VECTOR_BYTES must be 16, 32 or 64, not {widest!r}"
        raise InvalidArgumentError.because(problem)
    return widest


@functools.cache
def _target() -> tuple[str, str]:
    """The CPU's name, and its features. A later feature overrides an earlier one."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features()
    without = _TOO_WIDE[_widest_vector()]
    dropped = f",-{without}" if without in features else ""
    return llvm.get_host_cpu_name(), features.flatten() + dropped


@functools.cache
def cpu_has(feature: Literal["fma", "f16c"]) -> bool:
    """Whether it fuses a multiplication with an addition, or converts float16. ARM does both."""
    features = _target()[1].split(",")
    return _is_arm() or (f"+{feature}" in features and "-avx" not in features)


def _is_arm() -> bool:
    return bool(llvm.get_process_triple().startswith(("aarch64", "arm64")))


@functools.cache
def this_machine() -> Machine:
    threads = min(cores.for_arithmetic(), MOST_TASKS)
    features = _target()[1].split(",")
    widest = int(_widest_vector())
    if "+avx512vl" in features and widest >= AVX512.vector_bytes:
        return Machine(AVX512, threads, "+avx512bf16" in features)
    if "+avx2" in features and widest >= AVX2.vector_bytes:
        return Machine(AVX2, threads)
    return Machine(NEON if _is_arm() else SSE, threads)


def _target_machine() -> llvm.TargetMachine:
    cpu, features = _target()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=2, jit=True)


def _is_private(directory: Path) -> bool:
    if not hasattr(os, "getuid"):  # Windows, which closes each user's profile to the others
        return directory.resolve().is_relative_to(Path.home().resolve())
    status = directory.stat()
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


def _cache_directory() -> Path | None:
    """Code from it is run, so it must be the user's own, and closed to everyone else."""
    with contextlib.suppress(OSError, RuntimeError):
        base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        directory = Path(base, "graphflow", "native")
        directory.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(directory):
            return directory
    return None


def _object_code(text: str) -> bytes:
    """From the cache, where each file starts with the hash of its name and the rest of it."""
    compiler = llvm.llvm_version_info, llvm.get_process_triple(), _target()
    name = hashlib.sha256(repr((compiler, text)).encode()).hexdigest()
    directory = _cache_directory()

    def seal(code: bytes) -> bytes:
        return hashlib.sha256(name.encode() + code).digest()

    with contextlib.suppress(OSError):
        content = (directory / name).read_bytes() if directory else b""
        if content[:32] == seal(content[32:]):
            return content[32:]
    code: bytes = _target_machine().emit_object(llvm.parse_assembly(text))
    if directory:
        with contextlib.suppress(OSError):
            with atomic.replacing(directory / name) as file:
                file.write(seal(code) + code)
            if len(names := os.listdir(directory)) > _CACHED_FILES:
                by_age = sorted((directory / x for x in names), key=os.path.getmtime)
                for old in by_age[: _CACHED_FILES // 2]:
                    old.unlink()
    return code


def _engine(imports: Iterable[str]) -> llvm.ExecutionEngine:
    """LLVM reports neither of the faults that this looks for, and its code would then crash."""
    llvm.check_jit_execution()
    # The first engine makes the symbols of the process known.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    if missing := [name for name in imports if not llvm.address_of_symbol(name)]:
        raise RuntimeError(f"this process has no function {missing[0]}")
    return engine


def _close(engine: llvm.ExecutionEngine) -> None:
    with _LLVM:
        engine.close()


class Library:
    """Machine code, which stays in memory as long as this does."""

    def __init__(self, text: str) -> None:
        attributes = 'attributes #0 = { nounwind "min-legal-vector-width"="512" }'
        try:
            with _LLVM:
                code = _object_code(f"{text}\n{attributes}")
                self._engine = _engine(_IMPORTS.findall(text))
                self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                self._engine.finalize_object()
        except (OSError, RuntimeError) as error:
            raise InternalError.because(f"LLVM could not make machine code: {error}") from error
        weakref.finalize(self, _close, self._engine).atexit = False

    @classmethod
    def of_kernels(cls, kernels: Mapping[str, Code]) -> Library:
        declarations = sorted({line for code in kernels.values() for line in code.declarations})
        definitions = (f"define void @{name}{code.text}" for name, code in kernels.items())
        return cls("\n".join([*declarations, *definitions]))

    def address(self, name: str) -> int:
        with _LLVM:
            return int(self._engine.get_function_address(name))


def linked(codes: Iterable[Code]) -> dict[str, tuple[Library, int]]:
    """For each text, its address and what holds it. Recent texts are not compiled again."""
    distinct = {code.text: code for code in codes}
    found = {text: kept for text in distinct if (kept := _KEPT.get(text))}
    missing = {
        f"kernel{at}": code for at, code in enumerate(distinct.values()) if code.text not in found
    }
    if missing:
        library = Library.of_kernels(missing)
        found |= {code.text: (library, library.address(name)) for name, code in missing.items()}
        if len(_KEPT) > _KEPT_KERNELS:
            _KEPT.clear()
        _KEPT.update({x.text: found[x.text] for x in missing.values()})
    return found


def generic_function(function: Function) -> int:
    """The address of code that is never freed. The caller compiles each of a few kinds once."""
    library = Library.of_kernels({"generic": Code(function.text(), function.declarations, 1)})
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(library))
    return library.address("generic")
