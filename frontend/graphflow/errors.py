"""tf.errors"""

from graphflow.framework.tensor import OperatorNotAllowedInGraphError
from graphflow_format.errors import *
