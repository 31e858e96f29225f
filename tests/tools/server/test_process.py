"""`graphtool serve` as a process of its own, on loopback."""

import http.client
import json
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import graphflow as tf
from graphtool.app import status_of

PAGE = Path(__file__).parents[3] / "docs" / "serving.md"


def port_in(log):
    return urlsplit(log[-1].split()[-1]).port


def fetch(port, path, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("POST" if body else "GET", path, body)
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def test_the_manuals_page(start, tmp_path, monkeypatch):
    text = PAGE.read_text("utf-8")
    (program,) = re.findall(r"```python\n(.*?)```", text, re.S)
    (command, printed), *calls = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)+)", text, re.M)
    monkeypatch.chdir(tmp_path)
    exec(program, {})
    _, log = start(*command.replace("8501", "0").split()[1:])
    port = port_in(log)
    assert log == printed.replace("8501", str(port)).splitlines()
    assert calls
    for call, answer in calls:
        _, url, *options = shlex.split(call)
        assert fetch(port, urlsplit(url).path, *options[1:]) == answer.strip()

    tf.reset_default_graph()
    exec(program.replace("price/1", "price/2").replace("2.0", "7.0"), {})
    deadline = time.monotonic() + 120
    while (y := fetch(port, "/v1/models/price:predict", '{"inputs": [[1, 0]]}')) != (
        '{"outputs":[[7.0]]}'
    ):
        assert y == '{"outputs":[[2.0]]}' and time.monotonic() < deadline
        time.sleep(0.1)


def doubled():
    x = tf.placeholder(tf.float32, [None])
    return {"x": x}, {"y": 2 * x}


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")
def test_bad_http_and_sigterm(start, export):
    process, log = start("serve", f"--model_base_path={export(doubled)}", "--rest_api_port=0")
    address = "127.0.0.1", port_in(log)
    long = b"GET /health HTTP/1.1\r\nA: ".ljust(1 << 16, b"a")
    for request in (b"nonsense\r\n\r\n", long + b"a", long + b"a" * 100 + b"\r\n\r\n"):
        with socket.create_connection(address, 60) as connection:
            connection.sendall(request)
            assert answer_on(connection)[0] == 400

    body = b'{"instances": [4]}'
    with socket.create_connection(address, 60) as taken, socket.create_connection(address) as idle:
        taken.sendall(
            b"POST /v1/models/default:predict HTTP/1.1\r\nExpect: 100-continue\r\n"
            b"Content-Length: %d\r\n\r\n" % len(body)
        )
        assert taken.recv(100).startswith(b"HTTP/1.1 100")
        idle.sendall(b"GET /health HTTP/1.1\r\n\r\n")
        assert answer_on(idle)[0] == 200
        process.terminate()
        assert idle.recv(1) == b""  # so it has begun to shut down
        taken.sendall(body)
        assert answer_on(taken) == (200, {"predictions": [8.0]})
    assert (process.wait(60), process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "Give one of"),
        ("absent", 1, "absent: No such file"),
        (". --model_name a/b", 2, "cannot have '/'"),
        (". --port 8500", 2, "gRPC"),
        (". --rest_api_port 0", 1, "graphtool: "),
    ],
)
def test_it_does_not_start(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    assert status_of(["serve", *arguments.split()]) == status
    assert message in capsys.readouterr().err


def test_a_port_that_is_taken(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert status_of(["serve", str(tmp_path), f"--rest_api_port={other.getsockname()[1]}"]) == 2
    assert "Cannot listen on 127.0.0.1" in capsys.readouterr().err


def test_its_url_as_json(export):
    command = [sys.executable, "-m", "graphtool", "serve", export(doubled), "--rest_api_port=0"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        try:
            url = urlsplit(json.loads(process.stdout.readline())["urls"]["default"])
            assert url.hostname == "127.0.0.1"
            assert "AVAILABLE" in fetch(url.port, url.path)
        finally:
            process.kill()
