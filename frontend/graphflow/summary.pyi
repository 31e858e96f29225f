from tensorboard.compat.proto.event_pb2 import Event as Event
from tensorboard.compat.proto.event_pb2 import SessionLog as SessionLog
from tensorboard.compat.proto.event_pb2 import TaggedRunMetadata as TaggedRunMetadata
from tensorboard.compat.proto.summary_pb2 import Summary as Summary
from tensorboard.compat.proto.summary_pb2 import SummaryDescription as SummaryDescription

from graphflow._src.summary.ops import audio as audio
from graphflow._src.summary.ops import histogram as histogram
from graphflow._src.summary.ops import image as image
from graphflow._src.summary.ops import merge as merge
from graphflow._src.summary.ops import merge_all as merge_all
from graphflow._src.summary.ops import scalar as scalar
from graphflow._src.summary.ops import tensor_summary as tensor_summary
from graphflow._src.summary.ops import text as text
from graphflow._src.summary.writer import FileWriter as FileWriter
from graphflow._src.summary.writer import FileWriterCache as FileWriterCache
