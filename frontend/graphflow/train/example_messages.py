"""The protobuf messages that TFRecord files hold."""

_NAMES = (
    "BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List"
    " SequenceExample"
)
LAZY = {name: f"graphflow_format.messages:{name}" for name in _NAMES.split()}
