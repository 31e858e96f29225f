from graphflow._src.rnn import base as _base
from graphflow._src.rnn.base import LayerRNNCell as LayerRNNCell
from graphflow._src.rnn.base import LSTMStateTuple as LSTMStateTuple
from graphflow._src.rnn.base import RNNCell as RNNCell
from graphflow._src.rnn.cells import BasicLSTMCell as BasicLSTMCell
from graphflow._src.rnn.cells import BasicRNNCell as BasicRNNCell
from graphflow._src.rnn.cells import GRUCell as GRUCell
from graphflow._src.rnn.cells import LSTMCell as LSTMCell
from graphflow._src.rnn.wrappers import DeviceWrapper as DeviceWrapper
from graphflow._src.rnn.wrappers import DropoutWrapper as DropoutWrapper
from graphflow._src.rnn.wrappers import MultiRNNCell as MultiRNNCell
from graphflow._src.rnn.wrappers import ResidualWrapper as ResidualWrapper

_linear = _base.linear
