"""tf.version"""

from graphflow_format import __version__ as GRAPHFLOW_VERSION

# The release of TensorFlow whose API this is: programs choose their code by it.
VERSION = "1.15.5"
GIT_VERSION = f"v{VERSION}-graphflow-{GRAPHFLOW_VERSION}"

# The version of the GraphDefs that this release writes, and the oldest that go with it.
GRAPH_DEF_VERSION = 134
GRAPH_DEF_VERSION_MIN_CONSUMER = GRAPH_DEF_VERSION_MIN_PRODUCER = 0
