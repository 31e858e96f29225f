"""The ASGI application: the routes of TensorFlow Serving's REST protocol, health and metrics."""

from __future__ import annotations

import asyncio
import functools
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypedDict, TypeVar

from graphflow_format.errors import DeadlineExceededError, NotFoundError, OpError
from graphflow_format.ir.dtypes import Array
from graphtool.server import documents, metrics
from graphtool.server.batching import Batcher
from graphtool.server.faults import TooLargeError, as_op_error, http_status, invalid
from graphtool.server.intake import Intake, Receive, Ticket
from graphtool.server.methods import METHODS, Call, signature_name
from graphtool.server.repository import Repository
from graphtool.server.settings import Settings, Source
from graphtool.server.tensors import dumps
from graphtool.server.versions import Version
from graphtool.terminal import note

Send = Callable[[Mapping[str, object]], Awaitable[None]]
Result = TypeVar("Result")

HEALTH_PATH, METRICS_PATH = "/health", "/monitoring/prometheus/metrics"
_MODEL_PATH = re.compile(
    r"/v1/models/([^/:]+)(?:/versions/([0-9]{1,18})|/labels/([^/:]+))?(/metadata|:\w+)?",
    re.IGNORECASE,
)
_ROUTES = {("GET", ""): "status", ("GET", "/metadata"): "metadata"}
_ROUTES |= {("POST", f":{name}"): name for name in METHODS}
_JSON = b"application/json"
# A body of more bytes, or more values than this, is handled on a thread, so that others go on.
_MANY_BYTES, _MANY_VALUES = 1 << 22, 1 << 13
_LONGEST_MESSAGE = 2000


class Scope(TypedDict):
    """What is used of ASGI's."""

    method: str
    path: str
    headers: Iterable[tuple[bytes, bytes]]


class _Route(NamedTuple):
    method: str
    model: str
    number: int | None
    label: str | None


@functools.lru_cache(maxsize=64)
def _route(verb: str, path: str) -> _Route:
    found = _MODEL_PATH.fullmatch(path)
    if not (found and (method := _ROUTES.get((verb, (found[4] or "").lower())))):
        if verb == "GET" and path.rstrip("/") == "/v1/models":
            raise invalid("Missing model name in request.")
        if not path.lower().startswith("/v1/"):
            raise NotFoundError.because(f"Not Found: {path}")
        raise invalid(f"Malformed request: {verb} {path}")
    return _Route(method, found[1], int(found[2]) if found[2] else None, found[3])


def _bytes_in(arrays: Iterable[Array]) -> int:
    return sum([x.nbytes + (sum(map(len, x.flat)) if x.dtype.hasobject else 0) for x in arrays])


async def _called(work: Callable[[], Result], on_thread: bool) -> Result:
    return await asyncio.to_thread(work) if on_thread else work()


def error_body(message: str) -> bytes:
    return dumps({"error": message[:_LONGEST_MESSAGE].encode(errors="backslashreplace").decode()})


class Application:
    """`start` it before it gets requests, and `refresh` it to pick up new versions."""

    def __init__(self, sources: Sequence[Source], settings: Settings) -> None:
        self._settings, self._intake = settings, Intake(settings)
        self._metrics = metrics.Metrics(self._intake)
        self._executor = ThreadPoolExecutor(settings.threads, "run")
        self._repositories = {x.name: self._repository(x) for x in sources}

    def _repository(self, source: Source) -> Repository:
        on_run = self._metrics.batch_counter(source.name)
        make_batcher = functools.partial(Batcher, executor=self._executor, on_run=on_run)
        return Repository(source, lambda path: Version(path, self._settings, make_batcher))

    async def start(self) -> None:
        for repository in self._repositories.values():
            await repository.start()

    async def refresh(self) -> bool:
        """Gives whether any version was loaded, tried or freed."""
        has_changed = False
        for name, repository in self._repositories.items():
            try:
                has_changed |= await repository.refresh()
            except OSError as error:
                note(f"{name}: {error}")
        return has_changed

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        for repository in self._repositories.values():
            for version in repository.served.values():
                version.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        verb, path = scope["method"], scope["path"]
        status, kind = 200, _JSON
        if verb == "GET" and path == METRICS_PATH:
            kind, body = metrics.CONTENT_TYPE, self._metrics.text(self._repositories.values())
        elif verb in ("GET", "HEAD") and path == HEALTH_PATH:
            body = dumps({"status": "SERVING"})
        else:
            status, body = await self._counted(scope, receive)
        headers = [(b"content-type", kind), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _counted(self, scope: Scope, receive: Receive) -> tuple[int, bytes]:
        started, model, method = time.monotonic(), "", ""
        try:
            route = _route(scope["method"], scope["path"])
            model, method = route.model if route.model in self._repositories else "", route.method
            if method in METHODS:
                body = await self._limited(route, scope, receive, started + self._settings.timeout)
            else:
                body = dumps(self._status(route) if method == "status" else self._metadata(route))
            status = 200
        except Exception as error:
            if not isinstance(error, (OpError, MemoryError)):
                traceback.print_exception(error)
            cause = as_op_error(error)
            status, body = http_status(cause), error_body(cause.message)
        self._metrics.count(model, method, status, time.monotonic() - started)
        return status, body

    def _status(self, route: _Route) -> object:
        if (repository := self._repositories.get(route.model)) is None:
            raise NotFoundError.because(f"Could not find any versions of model {route.model}")
        statuses, number = repository.statuses(), repository.number_of(route.number, route.label)
        if number is not None and number not in statuses:
            raise NotFoundError.because(f"Could not find version {number} of model {route.model}")
        return {"model_version_status": [x for n, x in statuses.items() if number in (n, None)]}

    def _version(self, route: _Route) -> tuple[int, Version]:
        number = route.number
        if repository := self._repositories.get(route.model):
            number = repository.number_of(number, route.label)
            chosen = max(repository.served) if number is None else number
            if version := repository.served.get(chosen):
                return chosen, version
        asked = f"Latest({route.model})" if number is None else f"Specific({route.model}, {number})"
        raise NotFoundError.because(f"Servable not found for request: {asked}")

    def _metadata(self, route: _Route) -> object:
        number, version = self._version(route)
        return {
            "model_spec": {"name": route.model, "signature_name": "", "version": str(number)},
            "metadata": {"signature_def": {"signature_def": version.signature_defs}},
        }

    async def _limited(
        self, route: _Route, scope: Scope, receive: Receive, deadline: float
    ) -> bytes:
        try:
            async with asyncio.timeout(self._settings.timeout):
                with Ticket(self._intake) as ticket:
                    return await self._infer(route, scope, receive, ticket, deadline)
        except (TimeoutError, DeadlineExceededError):
            limit = f"{self._settings.timeout * 1000:.0f} ms"
            raise DeadlineExceededError.because(f"The request timed out after {limit}") from None

    async def _decoded(self, method: str, version: Version, body: bytes) -> tuple[Batcher, Call]:
        is_large, most = len(body) > _MANY_BYTES, self._settings.max_request_bytes
        request, values = await _called(lambda: documents.parse(body), is_large)
        batcher = version.batcher(signature_name(request))
        decode = functools.partial(METHODS[method], request, batcher.function, most)
        return batcher, await _called(decode, is_large or values > _MANY_VALUES)

    async def _infer(
        self, route: _Route, scope: Scope, receive: Receive, ticket: Ticket, deadline: float
    ) -> bytes:
        body = await ticket.read(dict(scope["headers"]), receive)
        _, version = self._version(route)
        version.users += 1
        try:
            batcher, call = await self._decoded(route.method, version, body)
            del body  # the feeds are smaller, and the wait may be long
            ticket.hold(_bytes_in(call.feeds.values()))
            results = await batcher.submit(call.feeds, deadline)
        finally:
            version.users -= 1
        if _bytes_in(results.values()) > (most := self._settings.max_request_bytes):
            raise TooLargeError.because(f"The outputs have more than {most} bytes")
        values = sum([y.size for y in results.values()])
        return await _called(lambda: dumps(call.answer(results)), values > _MANY_VALUES)
