from graphflow._src.interop.tensorflow.saved_model.utils import (
    build_tensor_info as build_tensor_info,
)
from graphflow._src.interop.tensorflow.saved_model.utils import (
    get_tensor_from_tensor_info as get_tensor_from_tensor_info,
)
