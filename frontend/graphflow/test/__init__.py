"""tf.test: unit tests of graphs, and what devices there are."""

from graphflow.test.devices import gpu_device_name, is_built_with_cuda, is_gpu_available
from graphflow.test.jacobians import compute_gradient, compute_gradient_error

__all__ = [
    "compute_gradient", "compute_gradient_error", "gpu_device_name", "is_built_with_cuda",
    "is_built_with_gpu_support", "is_gpu_available",
]  # fmt: skip

LAZY = {
    "TestCase": "test.case.TestCase",
    "get_temp_dir": "test.case.get_temp_dir",
    "main": "test.case.main",
    "mock": "unittest.mock:",
}

is_built_with_gpu_support = is_built_with_cuda
