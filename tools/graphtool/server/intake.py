"""Reads requests' bodies, within limits on each of them and on all together."""

from __future__ import annotations

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Mapping
from typing import Self

from graphflow_format.errors import CancelledError, UnavailableError
from graphtool.server.faults import TooLargeError, invalid
from graphtool.server.settings import Settings

Receive = Callable[[], Awaitable[Mapping[str, object]]]

# Large bodies take turns, so that they wait in their senders' buffers and not in this process.
# A turn is short, so that a slow sender holds nobody up.
_LARGE_BYTES, _TURN_SECONDS = 1 << 18, 0.02
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


class Intake:
    """What all the requests in progress hold."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.turn = settings, asyncio.Lock()
        self.requests = self.bytes = 0


class Ticket:
    """One request's share of the intake, for the length of a `with` block."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._settings = intake, intake.settings
        self._requests = self._bytes = 0
        self._end_of_turn: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._intake.requests -= self._requests
        self._intake.bytes -= self._bytes

    def hold(self, size: int) -> None:
        """Count so many bytes, in place of those before. A request that is alone has room."""
        others = self._intake.bytes - self._bytes
        if others and size > self._bytes and others + size > self._settings.max_queued_bytes:
            raise _full()
        self._intake.bytes, self._bytes = others + size, size

    def _require_fit(self, size: int) -> None:
        if size > (most := self._settings.max_request_bytes):
            raise TooLargeError.because(f"The request has more than {most} bytes")

    def _require_room(self) -> None:
        if self._intake.requests >= self._settings.max_queued_requests:
            raise _full()

    def _leave_turn(self) -> None:
        if self._end_of_turn:
            self._end_of_turn.cancel()
            self._end_of_turn = None
            self._intake.turn.release()

    async def _chunks(self, receive: Receive) -> list[bytes]:
        chunks: list[bytes] = []
        while True:
            message = await receive()
            if message["type"] != "http.request":
                raise CancelledError.because("The client has gone")
            chunk = message.get("body", b"")
            assert isinstance(chunk, bytes)
            self._require_fit(self._bytes + len(chunk))
            self.hold(self._bytes + len(chunk))
            chunks.append(chunk)
            if not message.get("more_body"):
                return chunks

    def _unzipped(self, body: bytes) -> bytes:
        unzipper = zlib.decompressobj(_GZIP_WINDOW)
        try:
            body = unzipper.decompress(body, self._settings.max_request_bytes + 1)
        except zlib.error as error:
            raise invalid(f"The body is not valid gzip: {error}") from None
        self._require_fit(len(body))
        if not unzipper.eof or unzipper.unused_data:
            raise invalid("The body is not valid gzip: it is cut off, or goes on after its end")
        self.hold(len(body))
        return body

    async def read(self, headers: Mapping[bytes, bytes], receive: Receive) -> bytes:
        """A request takes a place in the queue only once it has come, however slow its sender."""
        stated = int(headers.get(b"content-length", 0))
        encoding = headers.get(b"content-encoding", b"identity").lower()
        if encoding not in (b"identity", b"gzip"):
            raise invalid("The Content-Encoding must be gzip or identity")
        self._require_fit(stated)
        self._require_room()
        if stated >= _LARGE_BYTES:
            await self._intake.turn.acquire()
            loop = asyncio.get_running_loop()
            self._end_of_turn = loop.call_later(_TURN_SECONDS, self._leave_turn)
        try:
            body = b"".join(await self._chunks(receive))
        finally:
            self._leave_turn()
        self._require_room()
        self._requests = 1
        self._intake.requests += 1
        return self._unzipped(body) if encoding == b"gzip" else body


def _full() -> Exception:
    return UnavailableError.because("The server's queue is full. Try again later.")
