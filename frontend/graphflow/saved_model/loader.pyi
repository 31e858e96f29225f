from graphflow._src.interop.tensorflow.saved_model import loader as _loader
from graphflow._src.interop.tensorflow.saved_model.loader import load as load

maybe_saved_model_directory = _loader.contains_saved_model
