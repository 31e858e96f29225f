from logging import DEBUG as DEBUG
from logging import ERROR as ERROR
from logging import FATAL as FATAL
from logging import INFO as INFO
from logging import WARN as WARN

from graphflow._src.platform import logging as _logging
from graphflow._src.platform.logging import debug as debug
from graphflow._src.platform.logging import error as error
from graphflow._src.platform.logging import fatal as fatal
from graphflow._src.platform.logging import flush as flush
from graphflow._src.platform.logging import get_logger as get_logger
from graphflow._src.platform.logging import get_verbosity as get_verbosity
from graphflow._src.platform.logging import info as info
from graphflow._src.platform.logging import log as log
from graphflow._src.platform.logging import log_every_n as log_every_n
from graphflow._src.platform.logging import log_first_n as log_first_n
from graphflow._src.platform.logging import log_if as log_if
from graphflow._src.platform.logging import set_verbosity as set_verbosity
from graphflow._src.platform.logging import warn as warn
from graphflow._src.platform.logging import warning as warning

vlog = _logging.log
