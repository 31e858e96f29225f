"""Event files' protobuf messages, which come with tensorboard, and the logger."""

LAZY = {
    name: f"tensorboard.compat.proto.{module}:{name}"
    for module, names in {
        "event_pb2": ("Event", "LogMessage", "SessionLog"),
        "graph_pb2": ("GraphDef",),
        "summary_pb2": ("HistogramProto", "Summary", "SummaryMetadata"),
    }.items()
    for name in names
} | {"get_logger": "logging.get_logger"}
