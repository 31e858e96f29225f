"""tf.errors"""

from graphflow.framework.tensor import OperatorNotAllowedInGraphError
from graphflow_format.codec import DamagedFileError, FileError, NewerFileError, TruncatedFileError
from graphflow_format.errors import *
