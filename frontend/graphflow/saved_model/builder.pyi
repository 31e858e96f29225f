from graphflow._src.interop.tensorflow.saved_model.builder import (
    SavedModelBuilder as SavedModelBuilder,
)
