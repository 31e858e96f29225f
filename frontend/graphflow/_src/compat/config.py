"""tf.config: the settings of the process. Only the choice of GPUs has an effect."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphflow._src.core import devices as placement
from graphflow._src.testing.devices import list_local_devices

# What `set_memory_growth` was given, to be read back.
_GROWTH: dict[tuple[str, str], bool] = {}


class PhysicalDevice(NamedTuple):
    """A device's name, and its kind: "CPU" or "GPU"."""

    name: str
    device_type: str


def _of_type(names: Sequence[str], device_type: str | None) -> list[PhysicalDevice]:
    found = (PhysicalDevice(name, name.split(":")[1]) for name in names)
    return [x for x in found if device_type in (None, x.device_type)]


def list_logical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices that a new session could use, as `tf.device` names them."""
    return _of_type([x.name for x in list_local_devices()], device_type)


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU, and each GPU that graphflow can use."""
    chosen, placement.chosen_gpus = placement.chosen_gpus, None
    try:
        return _of_type([f"/physical_{x.name[1:]}" for x in list_local_devices()], device_type)
    finally:
        placement.chosen_gpus = chosen


def _index(device: PhysicalDevice) -> int:
    return int(device.name.rpartition(":")[2])


def set_visible_devices(
    devices: PhysicalDevice | Sequence[PhysicalDevice], device_type: str | None = None
) -> None:
    """Let new sessions use only these GPUs, unless their ConfigProto lists others."""
    given = [devices] if isinstance(devices, PhysicalDevice) else devices
    if device_type != "CPU":
        placement.chosen_gpus = [_index(x) for x in given if x.device_type == "GPU"]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The CPU, and the GPUs that `set_visible_devices` has left."""
    chosen, found = placement.chosen_gpus, list_physical_devices(device_type)
    return [x for x in found if x.device_type == "CPU" or chosen is None or _index(x) in chosen]


def experimental_list_devices() -> list[str]:
    """The names of the devices that a new session could use."""
    return [f"/job:localhost/replica:0/task:0{x.name}" for x in list_local_devices()]


class VirtualDeviceConfiguration(NamedTuple):
    """A limit on a GPU's memory, which has no effect."""

    memory_limit: float | None = None


def set_virtual_device_configuration(
    device: PhysicalDevice, virtual_devices: Sequence[VirtualDeviceConfiguration]
) -> None:
    """A hint on how much memory to take. A device cannot be split into several."""
    if len(virtual_devices) > 1:
        raise NotImplementedError("A device cannot be split into several virtual ones")


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A hint with no effect: torch takes memory as it needs it."""
    _GROWTH[device] = enable


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What `set_memory_growth` was given."""
    return _GROWTH.get(device)


def set_soft_device_placement(enabled: bool) -> None:
    """A hint with no effect: an op on an absent device always runs on another."""


def set_log_device_placement(enabled: bool) -> None:
    """A hint with no effect. `Session.explain` says where ops run."""


def set_jit(enabled: bool) -> None:
    """A hint with no effect: a session compiles what is worth compiling."""


def set_experimental_options(options: Mapping[str, object]) -> None:
    """Hints with no effect, but for mixed precision, which a Session's `precision` chooses."""
    if options.get("auto_mixed_precision"):
        raise NotImplementedError("For mixed precision, pass Session(precision='bfloat16')")


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """A hint with no effect, like the field of ConfigProto."""


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """A hint with no effect, like the field of ConfigProto."""
