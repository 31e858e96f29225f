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
