"""Keep `graphtool serve` busy on loopback, while versions come and go and bad requests mix in.

    python tools/benchmarks/serving/soak.py MOBILENET.pb SAVED_MODEL [--minutes 10]

The models are those of race.py. Each good request must get the answer that it got at the start, and
each bad one a 4xx. Every third version is damaged. Memory is read just before each new version.
"""

import argparse
import collections
import http.client
import itertools
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from race import numbers_in, people, pictures

VERSION_SECONDS = 30
# For each model, its clients and the seconds that each rests between requests.
CLIENTS = {"pictures": (2, 0.4), "people": (6, 0.05)}
METHODS = {"pictures": "predict", "people": "classify"}


def spoilt(body):
    return random.choice(
        [
            body[: len(body) // 2],
            body.replace(b"[", b"[[1], ", 1),
            body.replace(b": ", b': "x", "y": ', 2),
            body.replace(b'"age"', b'"years"').replace(b"]]]]", b"], [1]]]]"),
            b"[" * 100_000,
            random.randbytes(1000),
        ]
    )


def post(connection, name, body):
    connection.request("POST", f"/v1/models/{name}:{METHODS[name]}", body)
    response = connection.getresponse()
    return response.status, json.load(response)


def client(address, name, expected, end):
    """Gives how its requests ended, and how long the good ones took."""
    connection = http.client.HTTPConnection(address, timeout=60)
    counts, seconds = collections.Counter(), []
    while (start := time.monotonic()) < end:
        body, numbers = random.choice(expected)
        if random.random() < 0.2:
            status, _ = post(connection, name, spoilt(body))
            counts["bad, refused" if 400 <= status < 500 else "FAILED"] += 1
        else:
            status, answer = post(connection, name, body)
            is_right = status == 200 and np.allclose(numbers_in(answer), numbers, 1e-4, 1e-4)
            counts["good, answered" if is_right else "FAILED"] += 1
            seconds.append(time.monotonic() - start)
        time.sleep(random.uniform(0, 2 * CLIENTS[name][1]))
    return counts, seconds


def add_version(model, base, number):
    folder = base / str(number)
    if model.is_dir():
        shutil.copytree(model, folder)
    else:
        folder.mkdir(parents=True)
        shutil.copy(model, folder)
    if number % 3 == 0:
        graph = next(folder.glob("*.pb"))
        graph.write_bytes(graph.read_bytes()[:-1000])
    shutil.rmtree(base / str(number - 3), ignore_errors=True)


def soak(server, address, models, root, minutes):
    generator, connection = np.random.default_rng(0), http.client.HTTPConnection(address)
    requests = {"pictures": pictures(generator), "people": people(generator)[:100]}
    # Some leave a feature out, so that a batch's shapes vary.
    for request in requests["people"][::4]:
        del request["examples"][0][generator.choice(["education", "marital", "occupation"])]
    end, clients, mebibytes = time.monotonic() + 60 * minutes, [], []
    with ThreadPoolExecutor(sum(count for count, _ in CLIENTS.values())) as pool:
        for name, (count, _) in CLIENTS.items():
            bodies = [json.dumps(x).encode() for x in requests[name]]
            expected = [(x, numbers_in(post(connection, name, x)[1])) for x in bodies]
            clients += [pool.submit(client, address, name, expected, end) for _ in range(count)]
        for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(2)):
            time.sleep(VERSION_SECONDS)
            mebibytes.append(psutil.Process(server.pid).memory_info().rss >> 20)
            for name, model in models.items():
                add_version(model, root / name, number)
    counts = sum((x.result()[0] for x in clients), collections.Counter())
    seconds = [each for x in clients for each in x.result()[1]]
    print(dict(counts), "\nMiB:", mebibytes)
    print(
        "Median, 99th percentile and longest, in ms:", np.percentile(seconds, [50, 99, 100]) * 1e3
    )
    return counts["FAILED"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in CLIENTS:
        parser.add_argument(name, type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    models = {name: getattr(options, name) for name in CLIENTS}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for name, model in models.items():
            add_version(model, root / name, 1)
        listed = (f'config {{ name: "{x}" base_path: "{root / x}" }}' for x in models)
        (root / "config").write_text(f"model_config_list {{ {' '.join(listed)} }}")
        command = [sys.executable, "-m", "graphtool", "serve", "--json", "--rest_api_port=0"]
        command.append(f"--model_config_file={root / 'config'}")
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                address = urlsplit(json.loads(server.stdout.readline())["urls"]["people"]).netloc
                failures = soak(server, address, models, root, options.minutes)
            finally:
                server.terminate()
    sys.exit(bool(failures or server.returncode))


if __name__ == "__main__":
    main()
