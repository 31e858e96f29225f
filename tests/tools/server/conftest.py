import asyncio
import json
import subprocess
import sys
from typing import NamedTuple

import pytest

import graphflow as tf
from graphtool.server.application import Application
from graphtool.server.settings import Settings, Source


class Answer(NamedTuple):
    status: int
    body: object


class Server:
    """The application in this process, with no socket. Its model is named m."""

    def __init__(self, runner, sources, settings):
        self.wait, self.application = runner.run, Application(sources, settings)
        self.wait(self.application.start())

    async def send(self, path, body=None, headers=(), receive=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        messages = []

        async def whole():
            return {"type": "http.request", "body": data}

        async def collect(message):
            messages.append(message)

        scope = {
            "method": "GET" if body is None else "POST",
            "path": path if path.startswith("/") else f"/v1/models/m{path and '/'}{path}",
            "headers": headers,
        }
        scope["path"] = scope["path"].replace("/:", ":")
        await self.application(scope, receive or whole, collect)
        start, end = messages
        is_json = dict(start["headers"])[b"content-type"] == b"application/json"
        return Answer(start["status"], json.loads(end["body"]) if is_json else end["body"].decode())

    def __call__(self, *request, **options):
        return self.wait(self.send(*request, **options))

    def at_once(self, bodies, path=":predict"):
        async def all_of_them():
            return await asyncio.gather(*(self.send(path, body) for body in bodies))

        return self.wait(all_of_them())

    def metric(self, name):
        lines = self("/monitoring/prometheus/metrics").body.splitlines()
        return sum(float(x.split()[-1]) for x in lines if x.startswith(f"graphflow_{name}"))

    def poll(self):
        """Twice, as files are loaded only once they have stayed the same."""
        for _ in range(2):
            self.wait(self.application.refresh())


@pytest.fixture
def serve():
    with asyncio.Runner() as runner:
        servers = []

        def serve(path, **settings):
            sources = path if isinstance(path, list) else [Source("m", path)]
            settings = Settings(**{"backend": "numpy", "max_batch_size": 8} | settings)
            servers.append(Server(runner, sources, settings))
            return servers[-1]

        yield serve
        for server in servers:
            server.application.close()


@pytest.fixture
def export(tmp_path):
    """Writes a version of a SavedModel. Each builder gives a signature's inputs and outputs."""

    def export(default, version=1, **others):
        with tf.Graph().as_default(), tf.Session() as sess:
            signatures = {}
            for key, build in {"serving_default": default, **others}.items():
                signatures[key] = tf.saved_model.predict_signature_def(*build())
            sess.run(tf.global_variables_initializer())
            builder = tf.saved_model.Builder(str(tmp_path / "m" / str(version)))
            builder.add_meta_graph_and_variables(
                sess, ["serve"], signatures, main_op=tf.tables_initializer()
            )
            builder.save()
        return tmp_path / "m"

    return export


@pytest.fixture
def start(tmp_path):
    """Starts `graphtool`, and gives the process and its log up to the line with its URL."""
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "graphtool", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
        processes.append(process)
        log = []
        for line in process.stderr:
            log.append(line.rstrip("\n"))
            if line.startswith("Serving"):
                return process, log
        pytest.fail("\n".join(log))

    yield start
    for process in processes:
        process.kill()
        process.communicate()
