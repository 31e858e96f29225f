from graphflow._src.core.error_codes import ABORTED as ABORTED
from graphflow._src.core.error_codes import ALREADY_EXISTS as ALREADY_EXISTS
from graphflow._src.core.error_codes import CANCELLED as CANCELLED
from graphflow._src.core.error_codes import DATA_LOSS as DATA_LOSS
from graphflow._src.core.error_codes import DEADLINE_EXCEEDED as DEADLINE_EXCEEDED
from graphflow._src.core.error_codes import FAILED_PRECONDITION as FAILED_PRECONDITION
from graphflow._src.core.error_codes import INTERNAL as INTERNAL
from graphflow._src.core.error_codes import INVALID_ARGUMENT as INVALID_ARGUMENT
from graphflow._src.core.error_codes import NOT_FOUND as NOT_FOUND
from graphflow._src.core.error_codes import OK as OK
from graphflow._src.core.error_codes import OUT_OF_RANGE as OUT_OF_RANGE
from graphflow._src.core.error_codes import PERMISSION_DENIED as PERMISSION_DENIED
from graphflow._src.core.error_codes import RESOURCE_EXHAUSTED as RESOURCE_EXHAUSTED
from graphflow._src.core.error_codes import UNAUTHENTICATED as UNAUTHENTICATED
from graphflow._src.core.error_codes import UNAVAILABLE as UNAVAILABLE
from graphflow._src.core.error_codes import UNIMPLEMENTED as UNIMPLEMENTED
from graphflow._src.core.error_codes import UNKNOWN as UNKNOWN
from graphflow._src.core.error_codes import (
    error_code_from_exception_type as error_code_from_exception_type,
)
from graphflow._src.core.error_codes import (
    exception_type_from_error_code as exception_type_from_error_code,
)
from graphflow._src.core.tensor import (
    OperatorNotAllowedInGraphError as OperatorNotAllowedInGraphError,
)
from graphflow_format.codec.faults import DamagedFileError as DamagedFileError
from graphflow_format.codec.faults import FileError as FileError
from graphflow_format.codec.faults import NewerFileError as NewerFileError
from graphflow_format.codec.faults import TruncatedFileError as TruncatedFileError
from graphflow_format.errors import AbortedError as AbortedError
from graphflow_format.errors import AlreadyExistsError as AlreadyExistsError
from graphflow_format.errors import CancelledError as CancelledError
from graphflow_format.errors import DataLossError as DataLossError
from graphflow_format.errors import DeadlineExceededError as DeadlineExceededError
from graphflow_format.errors import FailedPreconditionError as FailedPreconditionError
from graphflow_format.errors import InternalError as InternalError
from graphflow_format.errors import InvalidArgumentError as InvalidArgumentError
from graphflow_format.errors import NotFoundError as NotFoundError
from graphflow_format.errors import OpError as OpError
from graphflow_format.errors import OutOfRangeError as OutOfRangeError
from graphflow_format.errors import PermissionDeniedError as PermissionDeniedError
from graphflow_format.errors import ResourceExhaustedError as ResourceExhaustedError
from graphflow_format.errors import UnauthenticatedError as UnauthenticatedError
from graphflow_format.errors import UnavailableError as UnavailableError
from graphflow_format.errors import UnimplementedError as UnimplementedError
from graphflow_format.errors import UnknownError as UnknownError
