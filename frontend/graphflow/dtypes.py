"""tf.dtypes"""

from graphflow.ops.elementwise import cast, saturate_cast
from graphflow_format.dtypes import (
    DType,
    as_dtype,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from graphflow_format.dtypes import bool_ as bool

half, double = float16, float64
