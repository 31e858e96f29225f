"""tf.tables_initializer"""

from graphflow.framework.scopes import GraphKeys, get_collection
from graphflow.framework.tensor import Operation
from graphflow.ops import control

__all__ = ["tables_initializer"]


def tables_initializer(name: str = "init_all_tables") -> Operation:
    return control.group(get_collection(GraphKeys.TABLE_INITIALIZERS), name=name)
