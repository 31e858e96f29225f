from graphflow._src.core import build as _build
from graphflow._src.core.tensor_protos import make_ndarray as make_ndarray
from graphflow._src.core.tensor_protos import make_tensor_proto as make_tensor_proto

constant_value = _build.get_static_value
