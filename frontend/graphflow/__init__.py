"""TensorFlow 1's graph API, run by interchangeable plugins: `import graphflow as tf`."""

from graphflow._src.namespaces import importer as _importer
from graphflow._src.namespaces.stubs import attach as _attach

_attach(__name__)
_importer.serve(__name__)
