from unittest import mock as mock

from graphflow._src.testing import devices as _devices
from graphflow._src.testing.case import TestCase as TestCase
from graphflow._src.testing.case import get_temp_dir as get_temp_dir
from graphflow._src.testing.case import main as main
from graphflow._src.testing.devices import gpu_device_name as gpu_device_name
from graphflow._src.testing.devices import is_built_with_cuda as is_built_with_cuda
from graphflow._src.testing.devices import is_gpu_available as is_gpu_available
from graphflow._src.testing.jacobians import compute_gradient as compute_gradient
from graphflow._src.testing.jacobians import compute_gradient_error as compute_gradient_error
from graphflow._src.testing.protos import assert_equal_graph_def as assert_equal_graph_def

is_built_with_gpu_support = _devices.is_built_with_cuda
