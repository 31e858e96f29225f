"""Runs the application on uvicorn, until a signal ends it."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import math
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from itertools import chain

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from graphflow_backends import heap
from graphflow_backends.runtime.steady import spare_a_core
from graphtool.server.application import Application, error_body
from graphtool.server.settings import Settings, Source
from graphtool.terminal import UsageError

Announce = Callable[[dict[str, str]], None]

MOST_HEADER_BYTES = 1 << 16
_LONG_HEADERS = f"The headers have more than {MOST_HEADER_BYTES} bytes."
# Longer than load balancers keep an idle connection, so that they are the ones to close it.
_IDLE_SECONDS = 75
# The event loop counts as busy if it works for this share of so many seconds.
_BUSY_SHARE, _LOAD_SECONDS = 0.35, 0.25
# A run lets go of the interpreter's lock many times. While a version loads, each costs this long.
_SWITCH_SECONDS = 0.0002
# The requests in progress hold some thousands of objects, which need no collecting.
_YOUNG_OBJECTS = 20_000
_REFUSAL = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%b"
)


class _Protocol(HttpToolsProtocol):
    """uvicorn's own would collect headers without end, and wait for them for ever."""

    # What has come since the last piece of a body, or the end of the last headers.
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_when_idle()

    def _close_when_idle(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def timeout_keep_alive_handler(self) -> None:
        self.transport.abort()  # closing would keep an answer for as long as it is not read

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self.transport.is_closing():
            return
        if self._header_bytes > MOST_HEADER_BYTES:
            self.send_400_response(_LONG_HEADERS)
        elif self.cycle is None or self.cycle.response_complete:
            self._close_when_idle()

    def send_400_response(self, msg: str) -> None:
        body = error_body(msg)
        self.transport.write(_REFUSAL % (len(body), body))
        self.transport.close()

    def on_headers_complete(self) -> None:
        may_be_long, self._header_bytes = self._header_bytes > MOST_HEADER_BYTES, 0
        if may_be_long and sum(map(len, chain([self.url], *self.headers))) > MOST_HEADER_BYTES:
            raise ValueError(_LONG_HEADERS)  # which the parser takes for an invalid request
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the models load, so that a taken port is reported at once. Not yet listening."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        with contextlib.ExitStack() as on_failure:
            bound = on_failure.enter_context(socket.socket(family, kind, protocol))
            if not hasattr(socket, "SO_EXCLUSIVEADDRUSE"):  # Windows would share a port in use
                bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            bound.bind(address)
            on_failure.pop_all()
    except OSError as error:
        raise UsageError(f"Cannot listen on {host} at port {port}: {error.strerror}") from None
    return bound


def _settle_memory() -> None:
    """Free what loading has left, and keep the models out of the collector's later pauses."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    heap.release()


async def _watch(application: Application, seconds: float) -> None:
    while seconds > 0:
        await asyncio.sleep(seconds)
        if await application.refresh():
            _settle_memory()


async def _share_cores() -> None:
    """While reading requests is much of the work, the kernels' threads would get in its way."""
    while True:
        before = time.thread_time()
        await asyncio.sleep(_LOAD_SECONDS)
        spare_a_core(time.thread_time() - before > _BUSY_SHARE * _LOAD_SECONDS)


class _Server(uvicorn.Server):
    def __init__(
        self, sources: Sequence[Source], settings: Settings, on_start: Callable[[], None]
    ) -> None:
        self._settings, self._on_start = settings, on_start
        self._application = Application(sources, settings)
        config = uvicorn.Config(
            self._application,
            http=_Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.timeout) + 1,
        )
        super().__init__(config)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        await self._application.start()
        _settle_memory()
        gc.set_threshold(_YOUNG_OBJECTS)
        sys.setswitchinterval(_SWITCH_SECONDS)
        # Once it has answered all that it had taken, uvicorn raises the signal again.
        signal.signal(signal.SIGTERM, lambda number, frame: setattr(self, "should_exit", True))
        watching = asyncio.create_task(_watch(self._application, self._settings.poll_seconds))
        sharing = asyncio.create_task(_share_cores())
        try:
            await super().serve(sockets)
        finally:
            watching.cancel()
            sharing.cancel()
            self._application.close()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._on_start()


def listen(
    sources: Sequence[Source], settings: Settings, host: str, port: int, announce: Announce
) -> None:
    """Once it takes requests, `announce` gets the URL of each model, by name."""
    with _bound(host, port) as bound:
        host, port, *_ = bound.getsockname()
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        urls = {x.name: f"http://{address}/v1/models/{x.name}" for x in sources}
        _Server(sources, settings, lambda: announce(urls)).run([bound])
