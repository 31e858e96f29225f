"""What the server tells Prometheus."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from graphtool.server.intake import Intake
from graphtool.server.repository import Repository

CONTENT_TYPE = b"text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    """No label comes from a request, so their number is bounded."""

    def __init__(self, intake: Intake) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        counter, gauge, histogram = (
            functools.partial(Counter, namespace="graphflow", registry=registry),
            functools.partial(Gauge, namespace="graphflow", registry=registry),
            functools.partial(Histogram, namespace="graphflow", registry=registry),
        )
        requests = counter("requests", "Requests answered.", ["model", "method", "status"])
        seconds = histogram(
            "request_seconds", "From arrival to answer.", ["model", "method"], buckets=_SECONDS
        )
        self._requests = functools.cache(requests.labels)
        self._seconds = functools.cache(seconds.labels)
        self._batches = histogram(
            "batch_requests", "Requests in one run.", ["model"], buckets=[1, 2, 4, 8, 16, 32, 64]
        )
        self._versions = gauge("version_available", "1 if it is served.", ["model", "version"])
        gauge("queued_requests", "Waiting or running.").set_function(lambda: intake.requests)
        gauge("queued_bytes", "Held for requests.").set_function(lambda: intake.bytes)

    def count(self, model: str, method: str, status: int, seconds: float) -> None:
        self._requests(model, method, status).inc()
        self._seconds(model, method).observe(seconds)

    def batch_counter(self, model: str) -> Callable[[int], None]:
        return self._batches.labels(model).observe

    def text(self, repositories: Iterable[Repository]) -> bytes:
        self._versions.clear()
        for x in repositories:
            for number in x.statuses():
                self._versions.labels(x.source.name, number).set(number in x.served)
        return generate_latest(self._registry)
