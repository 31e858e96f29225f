"""Philox for any key and count of blocks, from code that a process compiles once."""

from __future__ import annotations

import functools

import numpy as np

from graphflow_backends.fused.views import View
from graphflow_backends.plugins.native.expressions import Lanes
from graphflow_backends.plugins.native.ir import KERNEL_PARAMETERS, Function, Vector, sequence
from graphflow_backends.plugins.native.kernels import GenericKernel
from graphflow_backends.plugins.native.machine import Machine, generic_function
from graphflow_format.ir.dtypes import int64, uint64
from graphflow_format.ir.philox import MULTIPLIERS, WORD, round_keys


@functools.cache
def _kernel(lanes: int) -> int:
    """Its last operand holds the keys of the rounds, and then the first block of each task."""
    function = Function(KERNEL_PARAMETERS)
    stream, out, layout = map(function.operand, range(3))

    def number(pointer: str, at: int) -> Lanes:
        return Lanes(function, function.load(function.moved(pointer, int64, at), uint64, lanes, 0))

    rounds = len(list(round_keys(0)))
    share = function.moved(layout, int64, "%task")
    start, stop = (
        function.value(f"load i64, ptr {function.moved(share, int64, 2 * rounds + at)}")
        for at in (0, 1)
    )
    lane = Vector(sequence(range(lanes), "i64").partition("> ")[2], uint64, lanes)
    first, seed = number(stream, 0) + Lanes(function, lane), number(stream, 1)
    with function.counted(start, stop, lanes) as block:
        index = lane._replace(name=function.spread(block.index, "i64", lanes))
        position = first + Lanes(function, index)
        a, b, c, d = position, position >> 32, seed, seed >> 32
        # Each word may carry junk above its 32 bits until it is multiplied or stored.
        for at in range(0, 2 * rounds, 2):
            low, high = (a & WORD) * MULTIPLIERS[0], (c & WORD) * MULTIPLIERS[1]
            a, c = (high >> 32) ^ b ^ number(layout, at), (low >> 32) ^ d ^ number(layout, at + 1)
            b, d = high, low
        words = [(x & WORD).vector for x in (a, b, c, d)]
        blocks = function.zipped(function.zipped(*words[::2]), function.zipped(*words[1::2]))
        left = function.value(f"shl i64 {function.value(f'sub i64 {stop}, {block.index}')}, 2")
        place = function.moved(out, int64, block.index, 4)
        function.store(blocks, place, 1, function.first_lanes(left, blocks.lanes))
    return generic_function(function)


def philox(stream: View, out: View, key: int, machine: Machine) -> GenericKernel:
    blocks = out.shape[0]
    tasks = machine.tasks(blocks * machine.profile.philox_block_time, blocks)
    keys = [word for pair in round_keys(key) for word in pair]
    layout = np.array([*keys, *(blocks * task // tasks for task in range(tasks + 1))], np.int64)
    return GenericKernel(_kernel(machine.lanes(int64)), tasks, [stream, out], lambda: layout)
