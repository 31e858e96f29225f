"""tf.errors"""

from graphflow.framework.tensor import OperatorNotAllowedInGraphError
from graphflow_format.codec import DamagedFileError, FileError, NewerFileError, TruncatedFileError
from graphflow_format.errors import *

OK, CANCELLED, UNKNOWN, INVALID_ARGUMENT, DEADLINE_EXCEEDED, NOT_FOUND = range(6)
ALREADY_EXISTS, PERMISSION_DENIED, RESOURCE_EXHAUSTED, FAILED_PRECONDITION = range(6, 10)
ABORTED, OUT_OF_RANGE, UNIMPLEMENTED, INTERNAL, UNAVAILABLE = range(10, 15)
DATA_LOSS, UNAUTHENTICATED = range(15, 17)
