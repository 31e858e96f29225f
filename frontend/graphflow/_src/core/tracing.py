"""What a run with a `trace_level` records. Its ops are fused, so it is one event."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator

from graphflow_format.tensorflow import messages

LOCAL_TASK = "/job:localhost/replica:0/task:0"


@contextlib.contextmanager
def traced(run_metadata: messages.RunMetadata) -> Iterator[None]:
    """Replace the statistics in `run_metadata` with the start and the duration of the block."""
    start, clock = time.time_ns(), time.perf_counter_ns()
    yield
    micros = (time.perf_counter_ns() - clock) // 1000
    run_metadata.ClearField("step_stats")
    device = run_metadata.step_stats.dev_stats.add(device=f"{LOCAL_TASK}/device:CPU:0")
    device.node_stats.add(
        node_name="step",
        all_start_micros=start // 1000,
        op_end_rel_micros=micros,
        all_end_rel_micros=micros,
    )


class Timeline:
    """The trace of a run, which has one event. `Session.explain` times its stages and ops."""

    def __init__(self, step_stats: messages.StepStats, graph: object = None) -> None:
        self._devices = step_stats.dev_stats

    def generate_chrome_trace_format(
        self, show_dataflow: bool = True, show_memory: bool = False
    ) -> str:
        events = [
            {"name": x.node_name, "ph": "X", "pid": position, "tid": x.thread_id}
            | {"ts": x.all_start_micros, "dur": x.all_end_rel_micros}
            for position, device in enumerate(self._devices)
            for x in device.node_stats
        ]
        return json.dumps({"traceEvents": events})
