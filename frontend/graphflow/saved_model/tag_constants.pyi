from graphflow._src.interop.tensorflow.saved_model.tag_constants import GPU as GPU
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING as SERVING
from graphflow._src.interop.tensorflow.saved_model.tag_constants import TPU as TPU
from graphflow._src.interop.tensorflow.saved_model.tag_constants import TRAINING as TRAINING
