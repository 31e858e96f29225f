"""tf.tables_initializer"""

from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.tensor import Operation
from graphflow._src.ops import control


def tables_initializer(name: str = "init_all_tables") -> Operation:
    """An op that fills every lookup table that has been built so far."""
    return control.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)
