# For type checkers and editors. At run time, `graphflow.compat.v1` is `graphflow` itself.
from graphflow import *  # noqa: F403
from graphflow import __git_version__ as __git_version__
from graphflow import __version__ as __version__
