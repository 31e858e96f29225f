from graphflow._src.ops.complex import complex as complex
from graphflow._src.ops.elementwise import cast as cast
from graphflow._src.ops.elementwise import saturate_cast as saturate_cast
from graphflow._src.ops.text import as_string as as_string
from graphflow_format.ir import dtypes as _dtypes
from graphflow_format.ir.dtypes import DType as DType
from graphflow_format.ir.dtypes import as_dtype as as_dtype
from graphflow_format.ir.dtypes import bfloat16 as bfloat16
from graphflow_format.ir.dtypes import complex64 as complex64
from graphflow_format.ir.dtypes import complex128 as complex128
from graphflow_format.ir.dtypes import float16 as float16
from graphflow_format.ir.dtypes import float32 as float32
from graphflow_format.ir.dtypes import float64 as float64
from graphflow_format.ir.dtypes import int8 as int8
from graphflow_format.ir.dtypes import int16 as int16
from graphflow_format.ir.dtypes import int32 as int32
from graphflow_format.ir.dtypes import int64 as int64
from graphflow_format.ir.dtypes import string as string
from graphflow_format.ir.dtypes import uint8 as uint8
from graphflow_format.ir.dtypes import uint16 as uint16
from graphflow_format.ir.dtypes import uint32 as uint32
from graphflow_format.ir.dtypes import uint64 as uint64

bool = _dtypes.bool_
double = _dtypes.float64
half = _dtypes.float16
