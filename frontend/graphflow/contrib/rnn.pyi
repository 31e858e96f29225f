from graphflow._src.contrib.rnn.attention import AttentionCellWrapper as AttentionCellWrapper
from graphflow._src.contrib.rnn.cells import GRUBlockCell as GRUBlockCell
from graphflow._src.contrib.rnn.cells import GRUBlockCellV2 as GRUBlockCellV2
from graphflow._src.contrib.rnn.cells import LayerNormBasicLSTMCell as LayerNormBasicLSTMCell
from graphflow._src.contrib.rnn.cells import LSTMBlockCell as LSTMBlockCell
from graphflow._src.contrib.rnn.cells import NASCell as NASCell
from graphflow._src.contrib.rnn.convolutional import Conv1DLSTMCell as Conv1DLSTMCell
from graphflow._src.contrib.rnn.convolutional import Conv2DLSTMCell as Conv2DLSTMCell
from graphflow._src.contrib.rnn.convolutional import Conv3DLSTMCell as Conv3DLSTMCell
from graphflow._src.contrib.rnn.convolutional import ConvLSTMCell as ConvLSTMCell
from graphflow._src.contrib.rnn.light_cells import IndRNNCell as IndRNNCell
from graphflow._src.contrib.rnn.light_cells import SRUCell as SRUCell
from graphflow._src.contrib.rnn.light_cells import UGRNNCell as UGRNNCell
from graphflow._src.contrib.rnn.sequence_cells import FusedRNNCell as FusedRNNCell
from graphflow._src.contrib.rnn.sequence_cells import FusedRNNCellAdaptor as FusedRNNCellAdaptor
from graphflow._src.contrib.rnn.sequence_cells import LSTMBlockFusedCell as LSTMBlockFusedCell
from graphflow._src.contrib.rnn.sequence_cells import TimeReversedFusedRNN as TimeReversedFusedRNN
from graphflow._src.contrib.rnn.stacks import (
    stack_bidirectional_dynamic_rnn as stack_bidirectional_dynamic_rnn,
)
from graphflow._src.contrib.rnn.stacks import stack_bidirectional_rnn as stack_bidirectional_rnn
from graphflow._src.contrib.rnn.wrappers import EmbeddingWrapper as EmbeddingWrapper
from graphflow._src.contrib.rnn.wrappers import HighwayWrapper as HighwayWrapper
from graphflow._src.contrib.rnn.wrappers import InputProjectionWrapper as InputProjectionWrapper
from graphflow._src.contrib.rnn.wrappers import OutputProjectionWrapper as OutputProjectionWrapper
from graphflow._src.rnn import base as _base
from graphflow._src.rnn.base import LayerRNNCell as LayerRNNCell
from graphflow._src.rnn.base import LSTMStateTuple as LSTMStateTuple
from graphflow._src.rnn.base import RNNCell as RNNCell
from graphflow._src.rnn.cells import BasicLSTMCell as BasicLSTMCell
from graphflow._src.rnn.cells import BasicRNNCell as BasicRNNCell
from graphflow._src.rnn.cells import GRUCell as GRUCell
from graphflow._src.rnn.cells import LSTMCell as LSTMCell
from graphflow._src.rnn.recurrence import static_bidirectional_rnn as static_bidirectional_rnn
from graphflow._src.rnn.recurrence import static_rnn as static_rnn
from graphflow._src.rnn.wrappers import DeviceWrapper as DeviceWrapper
from graphflow._src.rnn.wrappers import DropoutWrapper as DropoutWrapper
from graphflow._src.rnn.wrappers import MultiRNNCell as MultiRNNCell
from graphflow._src.rnn.wrappers import ResidualWrapper as ResidualWrapper

_linear = _base.linear
