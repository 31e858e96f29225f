"""Device names, as `tf.device` records them. A session runs on one device, or moves to one GPU."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from graphflow._src.core.tensor import Operation
from graphflow._src.core.typing import DeviceLike

if TYPE_CHECKING:
    from graphflow._src.core.config import ConfigProto

_PART = re.compile(
    r"job:(?P<job>.+)|replica:(?P<replica>\d+)|task:(?P<task>\d+)"
    r"|(?:device:|(?=[cgtCGT][pP][uU]))(?P<device_type>\w+)(?::(?:(?P<device_index>\d+)|\*))?"
)


@dataclasses.dataclass
class DeviceSpec:
    """The parts of a device name such as "/job:worker/device:GPU:0", with None for those unset."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        if self.device_type and self.device_type.upper() in ("CPU", "GPU", "TPU"):
            self.device_type = self.device_type.upper()

    def __hash__(self) -> int:
        return hash(self.to_string())

    @classmethod
    def from_string(cls, spec: str) -> Self:
        texts: dict[str, str] = {}
        for part in filter(None, spec.split("/")):
            if not (match := _PART.fullmatch(part)):
                raise ValueError(f"Unknown attribute {part!r} in the device name {spec!r}")
            if match["device_type"] and "device_type" in texts:
                raise ValueError(f"Cannot specify multiple device types: {spec}")
            texts |= {key: text for key, text in match.groupdict().items() if text is not None}
        replica, task, index = (
            int(texts[key]) if key in texts else None for key in ("replica", "task", "device_index")
        )
        return cls(texts.get("job"), replica, task, texts.get("device_type"), index)

    def parse_from_string(self, spec: str) -> Self:
        """Set all the parts to those of a name."""
        vars(self).update(vars(self.from_string(spec)))
        return self

    def merge_from(self, dev: DeviceSpec) -> None:
        """Take over the parts that `dev` sets."""
        vars(self).update(vars(self.make_merged_spec(dev)))

    def replace(self, **kwargs: str | int | None) -> Self:
        """A copy with other values for some parts."""
        kind: Callable[..., Self] = type(self)
        return kind(**(vars(self) | kwargs))

    def make_merged_spec(self, dev: DeviceSpec) -> Self:
        """This one, with what `dev` sets in place of its own."""
        return dataclasses.replace(self, **{k: x for k, x in vars(dev).items() if x is not None})

    def to_string(self) -> str:
        parts = [
            f"/{key}:{x}"
            for key in ("job", "replica", "task")
            if (x := vars(self)[key]) is not None
        ]
        if self.device_type is not None:
            index = "*" if self.device_index is None else self.device_index
            parts.append(f"/device:{self.device_type}:{index}")
        return "".join(parts)


def _spec(device: str | DeviceSpec | None) -> DeviceSpec:
    return device if isinstance(device, DeviceSpec) else DeviceSpec.from_string(device or "")


def place(op: Operation, blocks: Sequence[DeviceLike]) -> None:
    """Inner blocks win over outer ones, but a function has the last word on what is inside it."""
    for block in reversed(blocks):
        spec = (
            _spec(block(op)) if callable(block) else _spec(block).make_merged_spec(_spec(op.device))
        )
        op.graph.nodes[op.index] = op.node._replace(device=spec.to_string())


chosen_gpus: Sequence[int] | None = None  # by `tf.config`, for the whole process


def visible_gpus(config: ConfigProto | None) -> Sequence[int] | None:
    """The GPUs that a session with this ConfigProto may use, or None if nothing says."""
    if config is None:
        return chosen_gpus
    listed, most = config.gpu_options.visible_device_list, config.device_count.get("GPU")
    if not listed and chosen_gpus is not None:
        return chosen_gpus[:most]
    if not listed:
        return None if most is None else range(most)
    if not re.fullmatch(r" *\d+ *(, *\d+ *)*", listed):
        raise ValueError(f"visible_device_list must be numbers such as '0,2', not {listed!r}")
    return [int(index) for index in listed.split(",")][:most]
