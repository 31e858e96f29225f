"""The messages of TensorFlow's that tensorboard does not ship. Use them through `messages`.

Each field is "kind type name", and has the number after the one before it unless it ends in
"=number". A map's keys are strings.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import Default, DescriptorPool
from google.protobuf.message import Message
from tensorboard.compat.proto import meta_graph_pb2, tensor_pb2, tensor_shape_pb2, versions_pb2

_RECORDS = {
    "BytesList": ["repeated bytes value"],
    "FloatList": ["repeated float value"],
    "Int64List": ["repeated int64 value"],
    "Feature": [
        "oneof BytesList bytes_list",
        "oneof FloatList float_list",
        "oneof Int64List int64_list",
    ],
    "Features": ["map Feature feature"],
    "FeatureList": ["repeated Feature feature"],
    "FeatureLists": ["map FeatureList feature_list"],
    "Example": ["single Features features"],
    "SequenceExample": ["single Features context", "single FeatureLists feature_lists"],
}
_DOCSTRINGS = {
    "BytesList": "The strings of one feature.",
    "FloatList": "The float32 numbers of one feature.",
    "Int64List": "The integers of one feature.",
    "Feature": "A list of strings, of floats or of integers.",
    "Features": "A map from names to features.",
    "FeatureList": "One feature at each step of a sequence.",
    "FeatureLists": "A map from names to feature lists.",
    "Example": "One record of named features, as TFRecord files usually hold.",
    "SequenceExample": "One record of a sequence: features of the whole, and of each step.",
}

_FILES = {
    # Records whose Features are left as bytes, to be decoded many at a time
    "RawFeatures": ["map bytes feature"],
    "RawExample": ["single RawFeatures features"],
    "RawFeatureList": ["repeated bytes feature"],
    "RawFeatureLists": ["map RawFeatureList feature_list"],
    "RawSequenceExample": ["single RawFeatureLists feature_lists=2"],
    "SavedModel": [
        "single int64 saved_model_schema_version",
        "repeated tensorboard.MetaGraphDef meta_graphs",
    ],
    "QueueRunnerDef": [
        "single string queue_name",
        "repeated string enqueue_op_name",
        "single string close_op_name",
        "single string cancel_op_name",
        "repeated int32 queue_closed_exception_types",
    ],
    # A part of a tensor. An axis that is whole has no length.
    "Extent": ["single uint64 start", "oneof uint64 length"],
    "TensorSliceProto": ["repeated Extent extent"],
    # The index of a V2 checkpoint
    "BundleHeaderProto": [
        "single uint32 num_shards",
        "single bool is_big_endian",
        "single tensorboard.VersionDef version",
    ],
    "BundleEntryProto": [
        "single uint32 dtype",
        "single tensorboard.TensorShapeProto shape",
        "single uint32 shard_id",
        "single uint64 offset",
        "single uint64 size",
        "single fixed32 crc32c",
        "repeated TensorSliceProto slices",
    ],
    # The rows of a V1 checkpoint. SavedValues is a TensorProto with its packed floats left as
    # bytes, which numpy reads and writes far faster than a list.
    "SavedValues": [
        "single bytes float_val=5",
        "single bytes double_val",
        "repeated int32 int_val",
        "repeated bytes string_val",
        "repeated int64 int64_val=10",
        "repeated bool bool_val",
        "repeated int32 half_val=13",
    ],
    "SavedSlice": [
        "single string name",
        "single TensorSliceProto slice",
        "single SavedValues data",
    ],
    "SavedSliceMeta": [
        "single string name",
        "single tensorboard.TensorShapeProto shape",
        "single uint32 type",
        "repeated TensorSliceProto slice",
    ],
    "SavedTensorSliceMeta": [
        "repeated SavedSliceMeta tensor",
        "single tensorboard.VersionDef versions",
    ],
    "SavedTensorSlices": ["single SavedTensorSliceMeta meta", "single SavedSlice data"],
    # TensorFlow Serving's warm-up file, whose tf.Examples are left as bytes
    "ModelSpec": ["single string signature_name=3"],
    "ExampleList": ["repeated bytes examples", "single bytes context"],
    "Input": ["oneof ExampleList example_list", "oneof ExampleList example_list_with_context"],
    "PredictRequest": ["single ModelSpec model_spec", "map tensorboard.TensorProto inputs"],
    "ExamplesRequest": ["single ModelSpec model_spec", "single Input input"],
    "MultiInferenceRequest": ["repeated InferenceTask tasks", "single Input input"],
    "InferenceTask": ["single ModelSpec model_spec"],
    "PredictLog": ["single PredictRequest request"],
    "ExamplesLog": ["single ExamplesRequest request"],
    "MultiInferenceLog": ["single MultiInferenceRequest request"],
    "PredictionLog": [
        "oneof ExamplesLog classify_log=2",
        "oneof ExamplesLog regress_log",
        "oneof MultiInferenceLog multi_inference_log",
        "oneof PredictLog predict_log=6",
    ],
    # Its list of models
    "LatestVersions": ["single uint32 num_versions"],
    "AllVersions": [],
    "SpecificVersions": ["repeated int64 versions"],
    "VersionPolicy": [
        "oneof LatestVersions latest=100",
        "oneof AllVersions all",
        "oneof SpecificVersions specific",
    ],
    "ModelConfig": [
        "single string name",
        "single string base_path",
        "single string model_platform=4",
        "single VersionPolicy model_version_policy=7",
        "map int64 version_labels",
    ],
    "ModelConfigList": ["repeated ModelConfig config"],
    "ModelServerConfig": ["single ModelConfigList model_config_list"],
}


def _add_fields(message: DescriptorProto, fields: Sequence[str]) -> None:
    number = 0
    for kind, of, numbered in map(str.split, fields):
        name, _, stated = numbered.partition("=")
        number = int(stated or number + 1)
        label = Field.LABEL_REPEATED if kind in ("repeated", "map") else Field.LABEL_OPTIONAL
        field = message.field.add(name=name, number=number, label=label)
        if kind == "map":
            entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
            entry.options.map_entry = True
            _add_fields(entry, ["single string key", f"single {of} value"])
            of = entry.name
        elif kind == "oneof":
            field.oneof_index = 0
            if not message.oneof_decl:
                message.oneof_decl.add(name="kind")
        if of.islower():
            field.type = Field.Type.Value(f"TYPE_{of.upper()}")
        else:
            field.type, field.type_name = Field.TYPE_MESSAGE, of


def _classes(
    table: Mapping[str, Sequence[str]], package: str, pool: DescriptorPool, uses: Sequence[str] = ()
) -> dict[str, type[Message]]:
    file = FileDescriptorProto(
        name=f"{package}/messages.proto", package=package, syntax="proto3", dependency=uses
    )
    for name, fields in table.items():
        _add_fields(file.message_type.add(name=name), fields)
    added = pool.AddSerializedFile(file.SerializeToString()).message_types_by_name
    return {name: message_factory.GetMessageClass(added[name]) for name in table}


# Neither group can clash with an installed TensorFlow. The records keep its package name, in a pool
# of their own. The others must share tensorboard's pool, so they have another package name.
_USED = [x.DESCRIPTOR.name for x in (meta_graph_pb2, tensor_pb2, tensor_shape_pb2, versions_pb2)]
CLASSES = _classes(_RECORDS, "tensorflow", DescriptorPool())
CLASSES |= _classes(_FILES, "graphflow", Default(), _USED)
for _name, _class in CLASSES.items():
    _class.__doc__ = _DOCSTRINGS.get(_name)
    _class.__module__ = "graphflow_format.tensorflow.messages"  # where pickle finds it
