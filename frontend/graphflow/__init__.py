"""TensorFlow 1's graph API, run by interchangeable plugins: `import graphflow as tf`."""

from graphflow import importer, namespaces

importer.serve(__name__)
__getattr__, __dir__ = namespaces.lazy(__name__, "graphflow.framework", "graphflow.ops")
