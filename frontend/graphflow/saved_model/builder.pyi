from graphflow._src.interop.tensorflow.saved_model import builder as _builder
from graphflow._src.interop.tensorflow.saved_model.builder import (
    SavedModelBuilder as SavedModelBuilder,
)
from graphflow._src.interop.tensorflow.saved_model.builder import simple_save as simple_save

Builder = _builder.SavedModelBuilder
