from graphflow._src.ops.queues import FIFOQueue as FIFOQueue
from graphflow._src.ops.queues import PaddingFIFOQueue as PaddingFIFOQueue
from graphflow._src.ops.queues import QueueBase as QueueBase
from graphflow._src.ops.queues import RandomShuffleQueue as RandomShuffleQueue
