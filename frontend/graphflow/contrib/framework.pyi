from graphflow import nest as nest
from graphflow._src.compat import decorators as _decorators
from graphflow._src.compat.decorators import deprecated as deprecated
from graphflow._src.compat.inner import get_graph_from_inputs as get_graph_from_inputs
from graphflow._src.contrib.framework.arguments import add_arg_scope as add_arg_scope
from graphflow._src.contrib.framework.arguments import arg_scope as arg_scope
from graphflow._src.contrib.framework.arguments import arg_scoped_arguments as arg_scoped_arguments
from graphflow._src.contrib.framework.arguments import current_arg_scope as current_arg_scope
from graphflow._src.contrib.framework.arguments import has_arg_scope as has_arg_scope
from graphflow._src.contrib.framework.checkpoints import (
    init_from_checkpoint as init_from_checkpoint,
)
from graphflow._src.contrib.framework.checkpoints import list_variables as list_variables
from graphflow._src.contrib.framework.checkpoints import load_checkpoint as load_checkpoint
from graphflow._src.contrib.framework.checkpoints import load_variable as load_variable
from graphflow._src.contrib.framework.variables import add_model_variable as add_model_variable
from graphflow._src.contrib.framework.variables import (
    assign_from_checkpoint as assign_from_checkpoint,
)
from graphflow._src.contrib.framework.variables import (
    assign_from_checkpoint_fn as assign_from_checkpoint_fn,
)
from graphflow._src.contrib.framework.variables import assign_from_values as assign_from_values
from graphflow._src.contrib.framework.variables import (
    assign_from_values_fn as assign_from_values_fn,
)
from graphflow._src.contrib.framework.variables import filter_variables as filter_variables
from graphflow._src.contrib.framework.variables import get_local_variables as get_local_variables
from graphflow._src.contrib.framework.variables import get_model_variables as get_model_variables
from graphflow._src.contrib.framework.variables import get_name_scope as get_name_scope
from graphflow._src.contrib.framework.variables import (
    get_trainable_variables as get_trainable_variables,
)
from graphflow._src.contrib.framework.variables import get_unique_variable as get_unique_variable
from graphflow._src.contrib.framework.variables import (
    get_variable_full_name as get_variable_full_name,
)
from graphflow._src.contrib.framework.variables import get_variables as get_variables
from graphflow._src.contrib.framework.variables import (
    get_variables_by_name as get_variables_by_name,
)
from graphflow._src.contrib.framework.variables import (
    get_variables_by_suffix as get_variables_by_suffix,
)
from graphflow._src.contrib.framework.variables import (
    get_variables_to_restore as get_variables_to_restore,
)
from graphflow._src.contrib.framework.variables import global_variable as global_variable
from graphflow._src.contrib.framework.variables import local_variable as local_variable
from graphflow._src.contrib.framework.variables import model_variable as model_variable
from graphflow._src.contrib.framework.variables import variable as variable
from graphflow._src.core.build import is_tensor as is_tensor
from graphflow._src.core.names import prepend_name_scope as prepend_name_scope
from graphflow._src.core.names import strip_name_scope as strip_name_scope
from graphflow._src.core.sparse_tensor import (
    convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
)
from graphflow._src.core.specs import TensorSpec as TensorSpec
from graphflow._src.ops.assertions import assert_same_float_dtype as assert_same_float_dtype
from graphflow._src.ops.assertions import assert_scalar as assert_scalar
from graphflow._src.ops.flow import smart_case as smart_case
from graphflow._src.ops.flow import smart_cond as smart_cond
from graphflow._src.ops.flow import smart_constant_value as smart_constant_value
from graphflow._src.ops.reductions import argsort as argsort
from graphflow._src.ops.reductions import sort as sort
from graphflow._src.train.step import assert_global_step as assert_global_step
from graphflow._src.train.step import create_global_step as create_global_step
from graphflow._src.train.step import get_global_step as get_global_step
from graphflow._src.train.step import get_or_create_global_step as get_or_create_global_step
from graphflow._src.variables.orthogonal_filters import (
    convolutional_delta_orthogonal as convolutional_delta_orthogonal,
)
from graphflow._src.variables.orthogonal_filters import (
    convolutional_orthogonal_1d as convolutional_orthogonal_1d,
)
from graphflow._src.variables.orthogonal_filters import (
    convolutional_orthogonal_2d as convolutional_orthogonal_2d,
)
from graphflow._src.variables.orthogonal_filters import (
    convolutional_orthogonal_3d as convolutional_orthogonal_3d,
)

deprecated_args = _decorators.deprecated
deprecated_arg_values = _decorators.deprecated
