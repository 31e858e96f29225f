"""TensorFlow's protobuf messages for event files, which come with tensorboard."""

LAZY = {
    name: f"tensorboard.compat.proto.{module}:{name}"
    for module, names in {
        "event_pb2": ("Event", "LogMessage", "SessionLog"),
        "graph_pb2": ("GraphDef",),
        "summary_pb2": ("HistogramProto", "Summary", "SummaryMetadata"),
    }.items()
    for name in names
}
