from graphflow._src.compat.nest import assert_same_structure as assert_same_structure
from graphflow._src.compat.nest import assert_shallow_structure as assert_shallow_structure
from graphflow._src.compat.nest import flatten as flatten
from graphflow._src.compat.nest import flatten_dict_items as flatten_dict_items
from graphflow._src.compat.nest import flatten_up_to as flatten_up_to
from graphflow._src.compat.nest import (
    flatten_with_joined_string_paths as flatten_with_joined_string_paths,
)
from graphflow._src.compat.nest import flatten_with_tuple_paths as flatten_with_tuple_paths
from graphflow._src.compat.nest import (
    flatten_with_tuple_paths_up_to as flatten_with_tuple_paths_up_to,
)
from graphflow._src.compat.nest import (
    get_traverse_shallow_structure as get_traverse_shallow_structure,
)
from graphflow._src.compat.nest import map_structure as map_structure
from graphflow._src.compat.nest import map_structure_up_to as map_structure_up_to
from graphflow._src.compat.nest import map_structure_with_paths as map_structure_with_paths
from graphflow._src.compat.nest import (
    map_structure_with_tuple_paths as map_structure_with_tuple_paths,
)
from graphflow._src.compat.nest import (
    map_structure_with_tuple_paths_up_to as map_structure_with_tuple_paths_up_to,
)
from graphflow._src.compat.nest import pack_sequence_as as pack_sequence_as
from graphflow._src.compat.nest import yield_flat_paths as yield_flat_paths
from graphflow._src.core import nest as _nest
from graphflow._src.core.nest import is_nested as is_nested

is_sequence = _nest.is_nested
