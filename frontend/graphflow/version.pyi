import graphflow_format as _graphflow_format
from graphflow._src.version import GIT_VERSION as GIT_VERSION
from graphflow._src.version import GRAPH_DEF_VERSION as GRAPH_DEF_VERSION
from graphflow._src.version import GRAPH_DEF_VERSION_MIN_CONSUMER as GRAPH_DEF_VERSION_MIN_CONSUMER
from graphflow._src.version import GRAPH_DEF_VERSION_MIN_PRODUCER as GRAPH_DEF_VERSION_MIN_PRODUCER
from graphflow._src.version import VERSION as VERSION

GRAPHFLOW_VERSION = _graphflow_format.__version__
