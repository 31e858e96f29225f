"""The devices that a new session would run on. A GPU counts only if GRAPHFLOW_DEVICE names it."""

from __future__ import annotations

from graphflow.framework.config import DeviceAttributes
from graphflow.framework.graph import Graph
from graphflow.framework.session import Session


def list_local_devices() -> list[DeviceAttributes]:
    with Session(graph=Graph()) as session:
        return [x._replace(name=f"/device:{x.device_type}:0") for x in session.list_devices()]


def gpu_device_name() -> str:
    return next((x.name for x in list_local_devices() if x.device_type == "GPU"), "")


def is_built_with_cuda() -> bool:
    return bool(gpu_device_name())


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: None = None) -> bool:
    if gpu_device_name() and min_cuda_compute_capability is not None:
        raise NotImplementedError("graphflow cannot tell a GPU's compute capability")
    return is_built_with_cuda()
