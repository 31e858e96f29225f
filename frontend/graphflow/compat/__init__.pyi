import graphflow as _graphflow
from graphflow._src.compat import text as _text
from graphflow._src.compat.text import as_bytes as as_bytes
from graphflow._src.compat.text import as_str_any as as_str_any
from graphflow._src.compat.text import as_text as as_text
from graphflow._src.compat.text import bytes_or_text_types as bytes_or_text_types
from graphflow._src.compat.text import complex_types as complex_types
from graphflow._src.compat.text import integral_types as integral_types
from graphflow._src.compat.text import path_to_str as path_to_str
from graphflow._src.compat.text import real_types as real_types
from graphflow._src.core.tensor_shape import dimension_at_index as dimension_at_index
from graphflow._src.core.tensor_shape import dimension_value as dimension_value

as_str = _text.as_text
v1 = _graphflow
