"""Race `graphtool serve` against TensorFlow behind the same ASGI server, under wrk on loopback.

    python tools/benchmarks/serving/race.py MODEL --peer-python PYTHON [--peers 2 4b]

MODEL is a frozen MobileNet, from "image" to "probabilities" and "scores", or the SavedModel of an
Estimator on the census tutorial's columns. A peer is named by its number of threads, and then the
letters of its PEER_FLAGS. The servers take turns. A row gives the median turn's requests a second,
its milliseconds of latency and of the server's CPU time, and the process's peak memory since it
started. It needs Linux.
"""

import argparse
import contextlib
import functools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import numpy as np
import psutil

HERE = Path(__file__).parent
CLIENTS, WARM_SECONDS = 32, 1
PEER_FLAGS = {"b": "--batching", "o": "--orjson"}


def pictures(generator, bytes_only=False):
    """As `json.dumps(image.tolist())` writes one."""
    image = generator.integers(256, size=(1, 224, 224, 3))
    return [{"instances": (image if bytes_only else image / 255).tolist()}]


def people(generator):
    def person():
        return {
            "age": generator.uniform(17, 80),
            "hours": generator.uniform(5, 60),
            "education": generator.choice(["school", "college", "masters", "doctorate", "other"]),
            "marital": generator.choice(["single", "married", "divorced"]),
            "occupation": f"job{generator.integers(40)}",
        }

    return [{"examples": [person()]} for _ in range(1000)]


def numbers_in(answer):
    if isinstance(answer, dict):
        return numbers_in([answer[key] for key in sorted(answer)])
    return (
        [y for x in answer for y in numbers_in(x)] if isinstance(answer, list) else [float(answer)]
    )


class Server:
    def __init__(self, command, method, stack):
        self.process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(self.process.kill)
        self.method, self.turns = method, []

    @functools.cached_property
    def url(self):
        return f"{json.loads(self.process.stdout.readline())['urls']['default']}:{self.method}"

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def answer(self, body):
        with urllib.request.urlopen(self.url, json.dumps(body).encode()) as response:
            return numbers_in(json.load(response))

    def load(self, bodies, seconds):
        options = f"-t1 -c{CLIENTS} -d{seconds}s --timeout 30s -s".split()
        command = ["wrk", *options, HERE / "load.lua", self.url, "--", bodies]
        before = self.cpu_seconds()
        figures = json.loads(subprocess.check_output(command).splitlines()[-1])
        return figures | {"cpu": (self.cpu_seconds() - before) * 1e3 / seconds / figures["rate"]}

    def row(self):
        figures = {key: statistics.median(x[key] for x in self.turns) for key in self.turns[0]}
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
        return figures | {"errors": sum(x["errors"] for x in self.turns), "MiB": peak}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--peer-python")
    parser.add_argument("--peers", nargs="*", default=["2", "1b"])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=4, help="of each turn")
    parser.add_argument("--bytes", action="store_true", help="send pixels from 0 to 255")
    options, generator = parser.parse_args(), np.random.default_rng(0)
    method = "classify" if options.model.is_dir() else "predict"
    bodies = people(generator) if method == "classify" else pictures(generator, options.bytes)

    ours = ["-m", "graphtool", "serve", "--json", "--rest_api_port", "0"]
    commands = {"graphflow": [sys.executable, *ours, options.model]}
    for name in options.peers if options.peer_python else ():
        settings = [name.rstrip("bo"), *(flag for x, flag in PEER_FLAGS.items() if x in name)]
        commands[f"TF {name}"] = [options.peer_python, HERE / "peer.py", options.model, *settings]
    with contextlib.ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bodies")
        path.write_text("".join(json.dumps(body) + "\n" for body in bodies))
        servers = {name: Server(command, method, stack) for name, command in commands.items()}
        expected = servers["graphflow"].answer(bodies[0])
        for server in servers.values():
            np.testing.assert_allclose(
                server.answer(bodies[0]), expected, atol=1e-4 * np.abs(expected).max()
            )
            server.load(path, WARM_SECONDS)
            server.answer(bodies[0])  # waits for what is left in its queue
        for server in [*servers.values()] * options.turns:
            server.turns.append(server.load(path, options.seconds))
            server.answer(bodies[0])
        for name, server in servers.items():
            print(f"{name:10}", *(f"{key} {value:7.2f} " for key, value in server.row().items()))


if __name__ == "__main__":
    main()
