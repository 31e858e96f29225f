"""graphtool serve"""

from __future__ import annotations

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from graphflow_backends import extras
from graphtool.server.settings import Settings, Source, read_sources
from graphtool.terminal import AsJson, Backend, Device, UsageError, note, print_json

_LIBRARIES = "uvicorn", "httptools", "orjson", "simdjson", "prometheus_client"


class Switch(enum.StrEnum):
    TRUE = enum.auto()
    FALSE = enum.auto()


def _sources(paths: list[Path], name: str | None, config: Path | None) -> list[Source]:
    if len(paths) + bool(config) != 1:
        raise UsageError("Give one of MODEL_OR_FOLDER, --model_base_path and --model_config_file")
    if config and name:
        raise UsageError("--model_config_file names the models, so --model_name cannot")
    sources = read_sources(config) if config else [Source(name or "default", paths[0])]
    for source in sources:
        if {"/", ":"} & {*source.name}:
            raise UsageError(f"A model's name cannot have '/' or ':', as {source.name!r} does")
        source.path.stat()
    return sources


def _log_urls(urls: dict[str, str]) -> None:
    for url in urls.values():
        note(f"Serving {url}")


def _print_urls(urls: dict[str, str]) -> None:
    print_json({"urls": urls})
    sys.stdout.flush()


def serve(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="MODEL_OR_FOLDER",
            help="A model, or a folder of numbered versions.",
            show_default=False,
        ),
    ] = None,
    base_path: Annotated[
        Path | None, typer.Option("--model_base_path", help="In place of MODEL_OR_FOLDER.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option("--model_name", metavar="NAME", help="Its name in URLs. Default: default."),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option("--model_config_file", help="Several models, version policies and labels."),
    ] = None,
    port: Annotated[
        int, typer.Option("--rest_api_port", min=0, max=65535, help="0 takes any free port.")
    ] = 8501,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    timeout_ms: Annotated[
        int, typer.Option("--rest_api_timeout_in_ms", min=1, help="The time limit of a request.")
    ] = int(Settings.timeout * 1000),
    threads: Annotated[
        int, typer.Option("--rest_api_num_threads", min=1, help="How many runs may overlap.")
    ] = Settings.threads,
    poll_seconds: Annotated[
        float,
        typer.Option(
            "--file_system_poll_wait_seconds",
            help="How often to look for new versions. With 0 or less, never.",
        ),
    ] = Settings.poll_seconds,
    tags: Annotated[
        str,
        typer.Option("--saved_model_tags", metavar="A,B", help="Which graph of a SavedModel."),
    ] = "",
    batching: Annotated[
        Switch,
        typer.Option("--enable_batching", help="Run concurrent requests together, where safe."),
    ] = Switch.TRUE,
    max_batch_size: Annotated[
        int | None,
        typer.Option("--max_batch_size", min=1, help="In rows. Default: 64, or fewer large ones."),
    ] = None,
    max_request_bytes: Annotated[
        int, typer.Option("--max_request_bytes", min=1, help="Of one body, or of its outputs.")
    ] = Settings.max_request_bytes,
    max_queued_requests: Annotated[
        int, typer.Option("--max_queued_requests", min=1, help="Any more are refused.")
    ] = Settings.max_queued_requests,
    max_queued_bytes: Annotated[
        int, typer.Option("--max_queued_bytes", min=1, help="Of all requests in progress.")
    ] = Settings.max_queued_bytes,
    backend: Backend = None,
    device: Device = None,
    as_json: AsJson = False,
    grpc_port: Annotated[int, typer.Option("--port", hidden=True)] = 0,
) -> None:
    """Answer requests over HTTP, with TensorFlow Serving's REST protocol.

    Example: graphtool serve models/churn --model_name churn --rest_api_port 8501
    """
    for library in _LIBRARIES:
        extras.require("serve", "graphtool serve", library)
    from graphtool.server.listener import listen

    if grpc_port:
        raise UsageError("--port is for gRPC, which is not served. Use --rest_api_port.")
    settings = Settings(
        timeout=timeout_ms / 1000,
        max_request_bytes=max_request_bytes,
        max_queued_requests=max_queued_requests,
        max_queued_bytes=max_queued_bytes,
        threads=threads,
        batching=batching is Switch.TRUE,
        max_batch_size=max_batch_size,
        poll_seconds=poll_seconds,
        tags=tuple(filter(None, tags.split(","))),
        backend=backend,
        device=device,
    )
    sources = _sources([x for x in (path, base_path) if x], name, config)
    listen(sources, settings, host, port, _print_urls if as_json else _log_urls)
