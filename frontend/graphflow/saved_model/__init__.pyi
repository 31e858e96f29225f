from graphflow._src.interop.tensorflow.saved_model import builder as _builder
from graphflow._src.interop.tensorflow.saved_model import loader as _loader
from graphflow._src.interop.tensorflow.saved_model.builder import (
    SavedModelBuilder as SavedModelBuilder,
)
from graphflow._src.interop.tensorflow.saved_model.builder import simple_save as simple_save
from graphflow._src.interop.tensorflow.saved_model.constants import (
    ASSETS_DIRECTORY as ASSETS_DIRECTORY,
)
from graphflow._src.interop.tensorflow.saved_model.constants import ASSETS_KEY as ASSETS_KEY
from graphflow._src.interop.tensorflow.saved_model.constants import (
    INIT_OP_SIGNATURE_KEY as INIT_OP_SIGNATURE_KEY,
)
from graphflow._src.interop.tensorflow.saved_model.constants import (
    LEGACY_INIT_OP_KEY as LEGACY_INIT_OP_KEY,
)
from graphflow._src.interop.tensorflow.saved_model.constants import MAIN_OP_KEY as MAIN_OP_KEY
from graphflow._src.interop.tensorflow.saved_model.constants import (
    SAVED_MODEL_FILENAME_PB as SAVED_MODEL_FILENAME_PB,
)
from graphflow._src.interop.tensorflow.saved_model.constants import (
    SAVED_MODEL_FILENAME_PBTXT as SAVED_MODEL_FILENAME_PBTXT,
)
from graphflow._src.interop.tensorflow.saved_model.constants import (
    SAVED_MODEL_SCHEMA_VERSION as SAVED_MODEL_SCHEMA_VERSION,
)
from graphflow._src.interop.tensorflow.saved_model.constants import (
    VARIABLES_DIRECTORY as VARIABLES_DIRECTORY,
)
from graphflow._src.interop.tensorflow.saved_model.constants import (
    VARIABLES_FILENAME as VARIABLES_FILENAME,
)
from graphflow._src.interop.tensorflow.saved_model.loader import (
    contains_saved_model as contains_saved_model,
)
from graphflow._src.interop.tensorflow.saved_model.loader import load as load
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    CLASSIFY_INPUTS as CLASSIFY_INPUTS,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    CLASSIFY_METHOD_NAME as CLASSIFY_METHOD_NAME,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    CLASSIFY_OUTPUT_CLASSES as CLASSIFY_OUTPUT_CLASSES,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    CLASSIFY_OUTPUT_SCORES as CLASSIFY_OUTPUT_SCORES,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY as DEFAULT_SERVING_SIGNATURE_DEF_KEY,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    PREDICT_INPUTS as PREDICT_INPUTS,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    PREDICT_METHOD_NAME as PREDICT_METHOD_NAME,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    PREDICT_OUTPUTS as PREDICT_OUTPUTS,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    REGRESS_INPUTS as REGRESS_INPUTS,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    REGRESS_METHOD_NAME as REGRESS_METHOD_NAME,
)
from graphflow._src.interop.tensorflow.saved_model.signature_constants import (
    REGRESS_OUTPUTS as REGRESS_OUTPUTS,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    build_signature_def as build_signature_def,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    classification_signature_def as classification_signature_def,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    is_valid_signature as is_valid_signature,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    predict_signature_def as predict_signature_def,
)
from graphflow._src.interop.tensorflow.saved_model.signature_def_utils import (
    regression_signature_def as regression_signature_def,
)
from graphflow._src.interop.tensorflow.saved_model.tag_constants import GPU as GPU
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING as SERVING
from graphflow._src.interop.tensorflow.saved_model.tag_constants import TPU as TPU
from graphflow._src.interop.tensorflow.saved_model.tag_constants import TRAINING as TRAINING
from graphflow._src.interop.tensorflow.saved_model.utils import (
    build_tensor_info as build_tensor_info,
)
from graphflow._src.interop.tensorflow.saved_model.utils import (
    get_tensor_from_tensor_info as get_tensor_from_tensor_info,
)

from . import builder as builder
from . import constants as constants
from . import loader as loader
from . import signature_constants as signature_constants
from . import signature_def_utils as signature_def_utils
from . import tag_constants as tag_constants
from . import utils as utils

Builder = _builder.SavedModelBuilder
maybe_saved_model_directory = _loader.contains_saved_model
