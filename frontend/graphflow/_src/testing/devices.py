"""The devices that a new session could run on."""

from __future__ import annotations

from graphflow._src.core.config import ConfigProto, DeviceAttributes
from graphflow._src.core.graph import Graph
from graphflow._src.core.session import Session


def list_local_devices(session_config: ConfigProto | None = None) -> list[DeviceAttributes]:
    """The CPU and each GPU that a new session could use."""
    with Session(graph=Graph(), config=session_config) as session:
        return [x._replace(name=x.name[x.name.index("/device:") :]) for x in session.list_devices()]


def gpu_device_name() -> str:
    """The name of the first GPU, or an empty string if there is none."""
    return next((x.name for x in list_local_devices() if x.device_type == "GPU"), "")


def is_built_with_cuda() -> bool:
    """Whether a session can use a GPU. graphflow has one build for all machines."""
    return bool(gpu_device_name())


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: None = None) -> bool:
    """Whether a session can use a GPU."""
    if gpu_device_name() and min_cuda_compute_capability is not None:
        raise NotImplementedError("graphflow cannot tell a GPU's compute capability")
    return is_built_with_cuda()
