"""What is served, and within which limits."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from graphflow._src.interop.tensorflow.importing.protos import damaged
from graphflow_format.tensorflow import messages


@dataclass(frozen=True)
class Settings:
    timeout: float = 30.0
    max_request_bytes: int = 64 << 20
    max_queued_requests: int = 1024
    max_queued_bytes: int = 256 << 20
    threads: int = 8
    batching: bool = True
    # By default it follows from the size of a row.
    max_batch_size: int | None = None
    poll_seconds: float = 1.0
    tags: tuple[str, ...] = ()
    backend: str | None = None
    device: str | None = None


@dataclass(frozen=True)
class Source:
    """A model's name, where its versions are, and which of them to serve."""

    name: str
    path: Path
    # So many of the highest, or with None all. If `only` has numbers, the others do not count.
    latest: int | None = 1
    only: frozenset[int] = frozenset()
    labels: Mapping[str, int] = field(default_factory=dict)


def _source(config: messages.ModelConfig) -> Source:
    policy = config.model_version_policy
    is_latest = policy.WhichOneof("kind") in (None, "latest")
    return Source(
        config.name,
        Path(config.base_path),
        max(policy.latest.num_versions, 1) if is_latest else None,
        frozenset(policy.specific.versions),
        dict(config.version_labels),
    )


def read_sources(path: Path) -> list[Source]:
    """The models that a ModelServerConfig in protobuf's text format lists."""
    from google.protobuf import text_format

    try:
        parsed = text_format.Parse(path.read_text("utf-8-sig"), messages.ModelServerConfig())
    except (text_format.ParseError, UnicodeError) as error:
        raise damaged(str(path), error) from None
    configs = parsed.model_config_list.config
    if not configs or not all(x.name and x.base_path for x in configs):
        raise damaged(str(path), "it must list models, each with a name and a base_path")
    if len({x.name for x in configs}) < len(configs):
        raise damaged(str(path), "two of its models have the same name")
    if other := {x.model_platform for x in configs} - {"", "tensorflow"}:
        raise damaged(str(path), f"the model_platform must be tensorflow, not {min(other)}")
    return list(map(_source, configs))
