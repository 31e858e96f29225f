from graphflow._src.interop.tensorflow.graph_util import extract_sub_graph as extract_sub_graph
from graphflow._src.interop.tensorflow.graph_util import (
    remove_training_nodes as remove_training_nodes,
)
from graphflow._src.interop.tensorflow.importing.graphs import import_graph_def as import_graph_def
from graphflow._src.interop.tensorflow.writing.freeze import (
    convert_variables_to_constants as convert_variables_to_constants,
)
