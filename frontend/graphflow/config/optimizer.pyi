from graphflow._src.compat.config import set_experimental_options as set_experimental_options
from graphflow._src.compat.config import set_jit as set_jit
