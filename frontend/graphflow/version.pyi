import graphflow_format as _graphflow_format
from graphflow._src.version import GIT_VERSION as GIT_VERSION
from graphflow._src.version import VERSION as VERSION

GRAPHFLOW_VERSION = _graphflow_format.__version__
