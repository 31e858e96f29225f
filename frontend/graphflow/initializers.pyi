from graphflow._src.ops.table_initializers import tables_initializer as tables_initializer
from graphflow._src.variables import initializers as _initializers
from graphflow._src.variables import variable as _variable
from graphflow._src.variables.initializers import he_normal as he_normal
from graphflow._src.variables.initializers import he_uniform as he_uniform
from graphflow._src.variables.initializers import lecun_normal as lecun_normal
from graphflow._src.variables.initializers import lecun_uniform as lecun_uniform

constant = _initializers.Constant
global_variables = _variable.global_variables_initializer
glorot_normal = _initializers.GlorotNormal
glorot_uniform = _initializers.GlorotUniform
identity = _initializers.Identity
local_variables = _variable.local_variables_initializer
ones = _initializers.Ones
orthogonal = _initializers.Orthogonal
random_normal = _initializers.RandomNormal
random_uniform = _initializers.RandomUniform
truncated_normal = _initializers.TruncatedNormal
uniform_unit_scaling = _initializers.UniformUnitScaling
variables = _variable.variables_initializer
variance_scaling = _initializers.VarianceScaling
zeros = _initializers.Zeros
