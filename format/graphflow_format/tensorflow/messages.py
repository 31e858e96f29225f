"""TensorFlow's protobuf messages for records, which tensorboard does not ship.

They are declared in a pool of their own, so they cannot clash with an installed TensorFlow.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto

# Each field as "kind type name", numbered from 1. A map's keys are strings.
_FIELDS = {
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


def _declare(message: Any, fields: list[str]) -> None:
    for number, (kind, of, name) in enumerate(map(str.split, fields), 1):
        label = _Field.LABEL_REPEATED if kind in ("repeated", "map") else _Field.LABEL_OPTIONAL
        field = message.field.add(name=name, number=number, label=label)
        if kind == "map":
            entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
            entry.options.map_entry = True
            _declare(entry, ["single string key", f"single {of} value"])
            of = entry.name
        elif kind == "oneof":
            field.oneof_index = 0
            if not message.oneof_decl:
                message.oneof_decl.add(name="kind")
        if of.islower():
            field.type = _Field.Type.Value(f"TYPE_{of.upper()}")
        else:
            field.type, field.type_name = _Field.TYPE_MESSAGE, of


def _classes() -> list[Any]:
    file = descriptor_pb2.FileDescriptorProto(name="example", package="tensorflow", syntax="proto3")
    for name, fields in _FIELDS.items():
        _declare(file.message_type.add(name=name), fields)
    found = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    for kind in found.values():
        kind.__module__ = __name__  # so that messages can be pickled
    return [found[f"tensorflow.{name}"] for name in _FIELDS]


(
    BytesList, FloatList, Int64List, Feature, Features, FeatureList, FeatureLists, Example,
    SequenceExample,
) = _classes()  # fmt: skip
