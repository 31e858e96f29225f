"""The machine code that runs a table of kernels, and the threads that help it.

A table is int64s: the number of steps, the address of the pool or 0, how often to run them, and the
number of cursors. Then each step has its kernel, its number of tasks, the address of its operands,
and that of a flag that stops the run or 0. A step with no tasks gives how many steps to move on by.

An operand is an offset from a base. Base 0 is address 0, those after it are the run's arguments,
and those before it are cursors, which a loop moves along its rows.

The caller runs every task that no helper has claimed, so it never waits for one to wake up.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable, Sequence

import numpy as np

from graphflow_backends.plugins.native import markers
from graphflow_backends.plugins.native.machine import MOST_TASKS, Library, this_machine
from graphflow_format.ir.dtypes import Array
from graphflow_format.ir.terms import Term
from graphflow_format.system import cores

# What a run gives if an argument is not a plain, aligned, contiguous array. It has done nothing.
UNFIT_ARGUMENT = -1
ROUNDS, _CURSORS = 2, 3  # where a table has those numbers

# Where CPython and numpy keep an object's type and an array's fields, by their ABIs.
_TYPE, _DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = (
    object.__basicsize__ + offset for offset in (-8, 0, 8, 16, 40, 48)
)
_CONTIGUOUS_AND_ALIGNED = 0x101
_METH_FASTCALL = 0x80
# The pool's fields, in bytes. Those that different threads write are in different cache lines.
_IN_USE, _SIGNAL, _KERNEL, _BASES, _OPERANDS, _TASKS, _THREADS = 0, 64, 72, 80, 88, 96, 104
_DONE, _UNCLAIMED = 128, 192
# A helper goes to sleep after this many looks at the signal, which take a few milliseconds.
_PATIENCE = 1 << 22
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"

_TEXT = f"""
declare ptr @PyLong_FromLong(i64)
declare ptr @PyBool_FromLong(i64)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @{_YIELD}()

; Runs each task that is still unclaimed, starting from this thread's own share.
define internal void @help(ptr %pool, i64 %thread) #0 {{
entry:
  %tasks.at = getelementptr i8, ptr %pool, i64 {_TASKS}
  %tasks = load atomic i64, ptr %tasks.at monotonic, align 8
  %threads.at = getelementptr i8, ptr %pool, i64 {_THREADS}
  %threads = load atomic i64, ptr %threads.at monotonic, align 8
  %scaled = mul i64 %tasks, %thread
  %first = udiv i64 %scaled, %threads
  %flags = getelementptr i8, ptr %pool, i64 {_UNCLAIMED}
  br label %look
look:
  %count = phi i64 [0, %entry], [%count.next, %next]
  %unwrapped = add i64 %first, %count
  %task = urem i64 %unwrapped, %tasks
  %flag = getelementptr [64 x i8], ptr %flags, i64 %task
  %seen = load atomic i64, ptr %flag monotonic, align 8
  %open = icmp ne i64 %seen, 0
  br i1 %open, label %claim, label %next
claim:
  %got = atomicrmw xchg ptr %flag, i64 0 acquire
  %mine = icmp ne i64 %got, 0
  br i1 %mine, label %work, label %next
work:
  %kernel.at = getelementptr i8, ptr %pool, i64 {_KERNEL}
  %kernel = load ptr, ptr %kernel.at
  %bases.at = getelementptr i8, ptr %pool, i64 {_BASES}
  %bases = load ptr, ptr %bases.at
  %operands.at = getelementptr i8, ptr %pool, i64 {_OPERANDS}
  %operands = load ptr, ptr %operands.at
  call void %kernel(ptr %bases, ptr %operands, i64 %task)
  %done = getelementptr i8, ptr %pool, i64 {_DONE}
  atomicrmw sub ptr %done, i64 1 release
  br label %next
next:
  %count.next = add i64 %count, 1
  %more = icmp ult i64 %count.next, %tasks
  br i1 %more, label %look, label %end
end:
  ret void
}}

; Waits until the number at %at is or is not %value, and says whether that came about.
define internal i1 @await(ptr %at, i64 %value, i1 %equal, i64 %patience) #0 {{
entry:
  br label %look
look:
  %count = phi i64 [1, %entry], [%count.next, %again]
  %seen = load atomic i64, ptr %at acquire, align 8
  %same = icmp eq i64 %seen, %value
  %waiting = xor i1 %same, %equal
  br i1 %waiting, label %idle, label %ready
idle:
  %phase = and i64 %count, 16383
  %polite = icmp eq i64 %phase, 0
  br i1 %polite, label %yield, label %again
yield:
  call i32 @{_YIELD}()
  br label %again
again:
  %count.next = add i64 %count, 1
  %more = icmp ult i64 %count, %patience
  br i1 %more, label %look, label %tired
ready:
  ret i1 true
tired:
  ret i1 false
}}

define void @serve(ptr %pool, i64 %thread) #0 {{
entry:
  %signal = getelementptr i8, ptr %pool, i64 {_SIGNAL}
  br label %turn
turn:
  %seen = load atomic i64, ptr %signal acquire, align 8
  call void @help(ptr %pool, i64 %thread)
  %threads.at = getelementptr i8, ptr %pool, i64 {_THREADS}
  %threads = load atomic i64, ptr %threads.at monotonic, align 8
  %wanted = icmp ult i64 %thread, %threads
  br i1 %wanted, label %wait, label %sleep
wait:
  %called = call i1 @await(ptr %signal, i64 %seen, i1 false, i64 {_PATIENCE})
  br i1 %called, label %turn, label %idle
idle:
  ; A run that is under way may have more to share, and could not wake it.
  %in.use = load atomic i64, ptr %pool monotonic, align 8
  %needed = icmp ne i64 %in.use, 0
  br i1 %needed, label %turn, label %sleep
sleep:
  ret void
}}

define internal void @share(ptr %pool, ptr %kernel, ptr %bases, ptr %operands, i64 %tasks) #0 {{
entry:
  %kernel.at = getelementptr i8, ptr %pool, i64 {_KERNEL}
  store ptr %kernel, ptr %kernel.at
  %bases.at = getelementptr i8, ptr %pool, i64 {_BASES}
  store ptr %bases, ptr %bases.at
  %operands.at = getelementptr i8, ptr %pool, i64 {_OPERANDS}
  store ptr %operands, ptr %operands.at
  %tasks.at = getelementptr i8, ptr %pool, i64 {_TASKS}
  store atomic i64 %tasks, ptr %tasks.at monotonic, align 8
  %done = getelementptr i8, ptr %pool, i64 {_DONE}
  store atomic i64 %tasks, ptr %done monotonic, align 8
  %flags = getelementptr i8, ptr %pool, i64 {_UNCLAIMED}
  br label %offer
offer:
  %task = phi i64 [0, %entry], [%task.next, %offer]
  %flag = getelementptr [64 x i8], ptr %flags, i64 %task
  store atomic i64 1, ptr %flag release, align 8
  %task.next = add i64 %task, 1
  %more = icmp ult i64 %task.next, %tasks
  br i1 %more, label %offer, label %join
join:
  %signal = getelementptr i8, ptr %pool, i64 {_SIGNAL}
  %old = load atomic i64, ptr %signal monotonic, align 8
  %new = add i64 %old, 1
  store atomic i64 %new, ptr %signal release, align 8
  call void @help(ptr %pool, i64 0)
  call i1 @await(ptr %done, i64 0, i1 true, i64 -1)
  ret void
}}

; Gives 0, or the number, from 1, of the step whose flag stopped it. %pool is null for one thread.
define internal i64 @steps(ptr %table, ptr %bases, ptr %pool) #0 {{
entry:
  %count = load i64, ptr %table
  %first = getelementptr i64, ptr %table, i64 {_CURSORS + 1}
  %rounds.at = getelementptr i64, ptr %table, i64 {ROUNDS}
  %rounds = load i64, ptr %rounds.at
  %has.pool = icmp ne ptr %pool, null
  br label %round
round:
  %done = phi i64 [0, %entry], [%done.next, %finished]
  br label %step
step:
  %index = phi i64 [0, %round], [%next, %passed]
  %number = add i64 %index, 1
  %row = getelementptr [4 x i64], ptr %first, i64 %index
  %kernel = load ptr, ptr %row
  %tasks.at = getelementptr i64, ptr %row, i64 1
  %tasks = load i64, ptr %tasks.at
  %operands.at = getelementptr i64, ptr %row, i64 2
  %operands = load ptr, ptr %operands.at
  %steers = icmp eq i64 %tasks, 0
  br i1 %steers, label %steer, label %work
steer:
  %distance = call i64 %kernel(ptr %bases, ptr %operands)
  %target = add i64 %index, %distance
  br label %passed
work:
  %several = icmp ugt i64 %tasks, 1
  %together = and i1 %several, %has.pool
  br i1 %together, label %shared, label %alone
shared:
  call void @share(ptr %pool, ptr %kernel, ptr %bases, ptr %operands, i64 %tasks)
  br label %ran
alone:
  %task = phi i64 [0, %work], [%task.next, %alone]
  call void %kernel(ptr %bases, ptr %operands, i64 %task)
  %task.next = add i64 %task, 1
  %left = icmp ult i64 %task.next, %tasks
  br i1 %left, label %alone, label %ran
ran:
  %flag.at = getelementptr i64, ptr %row, i64 3
  %flag = load ptr, ptr %flag.at
  %guarded = icmp ne ptr %flag, null
  br i1 %guarded, label %guard, label %passed
guard:
  %raised = load i8, ptr %flag
  %failed = icmp ne i8 %raised, 0
  br i1 %failed, label %stopped, label %passed
passed:
  %next = phi i64 [%target, %steer], [%number, %ran], [%number, %guard]
  %more = icmp ult i64 %next, %count
  br i1 %more, label %step, label %finished
finished:
  %done.next = add i64 %done, 1
  %again = icmp ult i64 %done.next, %rounds
  br i1 %again, label %round, label %end
stopped:
  ret i64 %number
end:
  ret i64 0
}}

; A Python function whose `self` is the table. Its first argument is the type of the others.
define ptr @run(ptr %self, ptr %arguments, i64 %count) #0 {{
entry:
  %table.at = getelementptr i8, ptr %self, i64 {_DATA}
  %table = load ptr, ptr %table.at
  %cursors.at = getelementptr i64, ptr %table, i64 {_CURSORS}
  %cursors = load i64, ptr %cursors.at
  %slots = add i64 %cursors, %count
  %memory = alloca ptr, i64 %slots
  %bases = getelementptr ptr, ptr %memory, i64 %cursors
  store ptr null, ptr %bases
  %ndarray = load ptr, ptr %arguments
  br label %next
next:
  %previous = phi i64 [0, %entry], [%index, %take]
  %index = add i64 %previous, 1
  %more = icmp ult i64 %index, %count
  br i1 %more, label %look, label %start
look:
  %argument.at = getelementptr ptr, ptr %arguments, i64 %index
  %argument = load ptr, ptr %argument.at
  %type.at = getelementptr i8, ptr %argument, i64 {_TYPE}
  %type = load ptr, ptr %type.at
  %is.array = icmp eq ptr %type, %ndarray
  br i1 %is.array, label %take, label %unfit
take:
  %data.at = getelementptr i8, ptr %argument, i64 {_DATA}
  %data = load ptr, ptr %data.at
  %base.at = getelementptr ptr, ptr %bases, i64 %index
  store ptr %data, ptr %base.at
  %flags.at = getelementptr i8, ptr %argument, i64 {_FLAGS}
  %flags = load i32, ptr %flags.at
  %wanted = and i32 %flags, {_CONTIGUOUS_AND_ALIGNED}
  %fits = icmp eq i32 %wanted, {_CONTIGUOUS_AND_ALIGNED}
  br i1 %fits, label %next, label %unfit
start:
  %pool.at = getelementptr i64, ptr %table, i64 1
  %pool = load ptr, ptr %pool.at
  %long = icmp ne ptr %pool, null
  br i1 %long, label %released, label %brief
brief:
  %brief.status = call i64 @steps(ptr %table, ptr %bases, ptr null)
  br label %end
released:
  %state = call ptr @PyEval_SaveThread()
  %was = atomicrmw or ptr %pool, i64 1 acquire
  %free = icmp eq i64 %was, 0
  %helpers = select i1 %free, ptr %pool, ptr null
  %long.status = call i64 @steps(ptr %table, ptr %bases, ptr %helpers)
  %taken = zext i1 %free to i64
  atomicrmw sub ptr %pool, i64 %taken release
  call void @PyEval_RestoreThread(ptr %state)
  br label %end
unfit:
  br label %end
end:
  %status = phi i64 [%brief.status, %brief], [%long.status, %released], [{UNFIT_ARGUMENT}, %unfit]
  %result = call ptr @PyLong_FromLong(i64 %status)
  ret ptr %result
}}

; A Python function whose `self` has, for each argument, its type, its dtype, the length
; of its shape in bytes, and that shape.
define ptr @matches(ptr %self, ptr %arguments, i64 %count) #0 {{
entry:
  %table.at = getelementptr i8, ptr %self, i64 {_DATA}
  %table = load ptr, ptr %table.at
  br label %next
next:
  %index = phi i64 [0, %entry], [%index.next, %axes]
  %row = phi ptr [%table, %entry], [%wanted.at, %axes]
  %index.next = add i64 %index, 1
  %more = icmp ult i64 %index, %count
  br i1 %more, label %object, label %end
object:
  %argument.at = getelementptr ptr, ptr %arguments, i64 %index
  %argument = load ptr, ptr %argument.at
  %is.array = call i1 @holds(ptr %argument, i64 {_TYPE}, ptr %row, i64 0)
  br i1 %is.array, label %array, label %end
array:
  %same.dtype = call i1 @holds(ptr %argument, i64 {_DTYPE}, ptr %row, i64 8)
  %rank.at = getelementptr i8, ptr %argument, i64 {_RANK}
  %rank = load i32, ptr %rank.at
  %bytes = mul i32 %rank, 8
  %length = zext i32 %bytes to i64
  %wanted.length.at = getelementptr i64, ptr %row, i64 2
  %wanted.length = load i64, ptr %wanted.length.at
  %same.rank = icmp eq i64 %length, %wanted.length
  %shape.at = getelementptr i8, ptr %argument, i64 {_SHAPE}
  %shape = load ptr, ptr %shape.at
  %sizes = getelementptr i64, ptr %row, i64 3
  %alike = and i1 %same.dtype, %same.rank
  br i1 %alike, label %axes, label %end
axes:
  %offset = phi i64 [0, %array], [%offset.next, %axis]
  %wanted.at = getelementptr i8, ptr %sizes, i64 %offset
  %left = icmp ult i64 %offset, %length
  br i1 %left, label %axis, label %next
axis:
  %same.size = call i1 @holds(ptr %shape, i64 %offset, ptr %sizes, i64 %offset)
  %offset.next = add i64 %offset, 8
  br i1 %same.size, label %axes, label %end
end:
  %all = phi i64 [1, %next], [0, %object], [0, %array], [0, %axis]
  %result = call ptr @PyBool_FromLong(i64 %all)
  ret ptr %result
}}

; Whether the words at two addresses, each a base and an offset, are the same.
define internal i1 @holds(ptr %a, i64 %a.offset, ptr %b, i64 %b.offset) alwaysinline {{
entry:
  %x.at = getelementptr i8, ptr %a, i64 %a.offset
  %x = load i64, ptr %x.at
  %y.at = getelementptr i8, ptr %b, i64 %b.offset
  %y = load i64, ptr %y.at
  %same = icmp eq i64 %x, %y
  ret i1 %same
}}
"""


_NEW_BUILTIN = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class Driver:
    def __init__(self) -> None:
        self._library = Library(_TEXT + markers.TEXT)
        self._run, self._matches = (
            _MethodDefinition(x.encode(), self._library.address(x), _METH_FASTCALL, None)
            for x in ("run", "matches")
        )
        self.unless, self.advance = map(self._library.address, ("unless", "advance"))
        memory = np.zeros((_UNCLAIMED + 64 * MOST_TASKS + 64) // 8, np.int64)
        self._pool = memory[-memory.ctypes.data % 64 // 8 :]
        self.pool_address = self._pool.ctypes.data
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)
        # Helpers may still be in this code while Python shuts down, so it is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    def _reset(self) -> None:
        self._pool[:] = 0
        self._pool[_TASKS // 8], self._has_every_core = 1, threading.Event()
        self.spare_a_core(False)
        # For each helper that is not awake, what wakes it.
        self.asleep: list[Callable[[], None]] = [
            threading.Thread(target=self._serve, args=[number], name="graphflow", daemon=True).start
            for number in range(1, this_machine().threads)
        ]

    def _serve(self, number: int) -> None:
        serve = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(
            self._library.address("serve")
        )
        bell = threading.Lock()
        bell.acquire()
        while True:
            serve(self.pool_address, number)
            if number >= self._pool[_THREADS // 8]:
                self._has_every_core.wait()
            self.asleep.append(bell.release)
            bell.acquire()

    def spare_a_core(self, is_spared: bool) -> None:
        """Rest the last helper, which would only take turns with some other busy thread."""
        threads = this_machine().threads
        is_spared = is_spared and threads == cores.usable() > 1
        self._pool[_THREADS // 8] = threads - is_spared
        if is_spared:
            self._has_every_core.clear()
        else:
            self._has_every_core.set()

    def wake(self) -> None:
        """Runs go on without a helper whose thread cannot start, as under a limit on processes."""
        with contextlib.suppress(IndexError, RuntimeError):
            while True:
                self.asleep.pop()()

    def table(self, steps: Sequence[Sequence[int]], is_long: bool, cursors: int = 0) -> Array:
        """While a long one runs, so do the helpers and other Python threads."""
        header = len(steps), self.pool_address if is_long else 0, 1, cursors
        return np.array([*header, *itertools.chain(*steps)], np.int64)

    def function(self, table: Array) -> Callable[..., int]:
        """function(np.ndarray, *arrays) runs the table. A builtin is far cheaper than ctypes."""
        builtin: Callable[..., int] = _NEW_BUILTIN(ctypes.addressof(self._run), table, None)
        return builtin

    def matcher(self, terms: Sequence[Term]) -> Callable[..., bool]:
        """Says whether its arguments, one for each term, are arrays of their dtypes and shapes."""
        rows = ((id(np.ndarray), id(x.dtype.numpy), 8 * x.rank, *x.shape) for x in terms)
        table = np.array([*itertools.chain(*rows)], np.uint64)
        builtin: Callable[..., bool] = _NEW_BUILTIN(ctypes.addressof(self._matches), table, None)
        return builtin

    def run_kernel(self, address: int, tasks: int, *operands: Array) -> None:
        """One call of a kernel, outside any program."""
        places = np.array([(0, x.ctypes.data) for x in operands], np.int64)
        self.wake()
        self.function(self.table([(address, tasks, places.ctypes.data, 0)], True))(np.ndarray)


driver = functools.cache(Driver)
