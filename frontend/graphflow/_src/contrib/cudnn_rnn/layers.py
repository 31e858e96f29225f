"""cuDNN's recurrent layers, as loops of ordinary ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from graphflow._src.contrib.cudnn_rnn import weights
from graphflow._src.contrib.cudnn_rnn.weights import Weights
from graphflow._src.core.scopes import init_scope
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import DTypeLike, ShapeLike, TensorLike
from graphflow._src.layers.base import Layer
from graphflow._src.nn.activations import dropout, relu
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import sigmoid, tanh
from graphflow._src.ops.linalg import tensordot
from graphflow._src.ops.sequences import reverse_sequence
from graphflow._src.rnn.base import LayerRNNCell
from graphflow._src.rnn.recurrence import dynamic_rnn
from graphflow._src.train.mirrors import mirror_as
from graphflow._src.variables import initializers
from graphflow_format.ir.dtypes import float32

CUDNN_RNN_UNIDIRECTION, CUDNN_RNN_BIDIRECTION = "unidirectional", "bidirectional"
CUDNN_INPUT_LINEAR_MODE = "linear_input"
_MIRRORED = "cudnn_kernels"  # the collection of those that checkpoints already have by parts

States = tuple[Tensor, ...]  # the output h, and for an LSTM the memory c


class _Step(LayerRNNCell):
    """A cell whose inputs are already multiplied by their kernel."""

    def __init__(self, layer: _CudnnRNN, own: Weights) -> None:
        super().__init__()
        self._update, self._own = layer._update, own
        self._sizes = (layer.num_units,) * layer._STATES

    @property
    def state_size(self) -> tuple[int, ...]:
        return self._sizes

    @property
    def output_size(self) -> int:
        return self._sizes[0]

    def call(self, inputs: Tensor, state: States) -> tuple[Tensor, States]:
        state = self._update(
            inputs, state[0] @ self._own.state_kernel + self._own.state_bias, state
        )
        return state[0], state


class _CudnnRNN(Layer):
    _CELL: ClassVar[str]  # the scope of a cell's variables in a checkpoint
    _ORDER: ClassVar[Sequence[int]] = (0,)  # that cell's gates, by their places in cuDNN
    _STATES = 1

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = CUDNN_INPUT_LINEAR_MODE,
        direction: str = CUDNN_RNN_UNIDIRECTION,
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: DTypeLike = float32,
        kernel_initializer: Callable[..., TensorLike] | None = None,
        bias_initializer: Callable[..., TensorLike] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        if input_mode != CUDNN_INPUT_LINEAR_MODE:
            raise NotImplementedError(f"The only input_mode is 'linear_input', not {input_mode!r}")
        if direction not in (CUDNN_RNN_UNIDIRECTION, CUDNN_RNN_BIDIRECTION):
            raise ValueError(
                f"direction must be unidirectional or bidirectional, not {direction!r}"
            )
        self.num_layers, self.num_units, self.input_mode = num_layers, num_units, input_mode
        self.direction, self.num_dirs = direction, 1 + (direction == CUDNN_RNN_BIDIRECTION)
        self._dropout, self._seed = dropout, seed
        self._kernel_initializer = kernel_initializer or initializers.GlorotUniform(seed)
        self._bias_initializer = bias_initializer or initializers.Zeros()

    def _update(self, new: Tensor, old: Tensor, state: States) -> States:
        """The next state, from the products of the input and of the last output."""
        raise NotImplementedError

    def _joined(self, own: Weights) -> dict[str, Tensor]:
        return weights.joined(own, self._ORDER)

    def _parted(self, saved: Mapping[str, Tensor]) -> Weights:
        return weights.parted(saved, self.num_units, self._ORDER)

    def state_shape(self, batch_size: int) -> tuple[list[int], ...]:
        """The shape of each part of the state."""
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * self._STATES

    def _start(self, shape: object, dtype: DTypeLike, partition_info: object = None) -> Tensor:
        """Each gate's matrix is drawn on its own."""
        units, gates = self.num_units, len(self._ORDER)
        sizes = [size for depth in self._depths for size in (depth, units) for _ in range(gates)]
        parts = [self._kernel_initializer([units, size], dtype=dtype) for size in sizes]
        parts += [self._bias_initializer([units], dtype=dtype) for _ in sizes]
        return arrays.concat([arrays.reshape(x, [-1]) for x in parts], 0)

    def _weights(self) -> list[Weights]:
        return weights.unpacked(self.kernel, self._depths, self.num_units, len(self._ORDER))

    def build(self, input_shape: ShapeLike) -> None:
        depth = TensorShape(input_shape).with_rank(3)[-1].value
        if depth is None:
            raise ValueError(f"The inputs' last size must be known, unlike in {input_shape}")
        units, count = self.num_units, self.num_dirs
        self.input_size = depth
        self._depths = [depth] * count + [units * count] * (count * (self.num_layers - 1))
        size = len(self._ORDER) * units * sum(depth + units + 2 for depth in self._depths)
        self.kernel = self.add_weight("opaque_kernel", [size], initializer=self._start)
        graph = self.kernel.graph
        if self.kernel not in graph.get_collection(_MIRRORED):  # as it is if it is being reused
            graph.add_to_collection(_MIRRORED, self.kernel)
            with init_scope():
                self._mirror()
        self.built = True

    def _mirror(self) -> None:
        """A checkpoint also has the weights as plain cells name them, and those are restored."""
        places = ["rnn/multi_rnn_cell/cell_{}"]
        if self.num_dirs == 2:
            places = [
                f"stack_bidirectional_rnn/cell_{{}}/bidirectional_rnn/{x}" for x in ("fw", "bw")
            ]
        scopes = [
            f"{self.scope_name}/{place.format(layer)}/{self._CELL}"
            for layer in range(self.num_layers)
            for place in places
        ]
        cells = dict(zip(scopes, map(self._joined, self._weights()), strict=True))

        def put_back(*values: Tensor) -> Operation:
            given = iter(values)
            layers = [self._parted({name: next(given) for name in cell}) for cell in cells.values()]
            return self.kernel.assign(weights.packed(layers)).op

        contents = {
            f"{scope}/{name}": x for scope, cell in cells.items() for name, x in cell.items()
        }
        mirror_as(contents, put_back)

    def call(
        self,
        inputs: Tensor,
        initial_state: Sequence[TensorLike] | None = None,
        sequence_lengths: TensorLike | None = None,
        time_major: bool = True,
        training: bool = True,
    ) -> tuple[Tensor, States]:
        """The last layer's outputs, and the final state: (h, c) for an LSTM, and otherwise (h,)."""

        def turned(x: TensorLike) -> Tensor:
            return arrays.identity(x) if time_major else arrays.transpose(x, [1, 0, 2])

        def in_order(x: Tensor, is_backward: int) -> Tensor:
            if is_backward and sequence_lengths is not None:
                return reverse_sequence(x, sequence_lengths, 0, 1)
            return arrays.reverse(x, [0]) if is_backward else x

        x, finals, outputs = turned(inputs), [], []
        for index, own in enumerate(self._weights()):
            is_backward = index % self.num_dirs
            if index and not is_backward and training and self._dropout:
                x = dropout(x, rate=self._dropout, seed=self._seed and self._seed + index)
            start = initial_state and tuple(turned(part)[index] for part in initial_state)
            steps = in_order(tensordot(x, own.input_kernel, 1) + own.input_bias, is_backward)
            y, final = dynamic_rnn(
                _Step(self, own), steps, sequence_lengths, start, x.dtype, time_major=True
            )
            finals.append(final)
            outputs.append(in_order(y, is_backward))
            if len(outputs) == self.num_dirs:
                x, outputs = arrays.concat(outputs, 2), []
        return turned(x), tuple(turned(arrays.stack(parts)) for parts in zip(*finals, strict=True))


class CudnnLSTM(_CudnnRNN):
    """Layers of LSTM cells over a whole sequence, with cuDNN's weights and checkpoints."""

    _CELL, _ORDER, _STATES = "cudnn_compatible_lstm_cell", (0, 2, 1, 3), 2

    def _update(self, new: Tensor, old: Tensor, state: States) -> States:
        i, f, candidate, o = arrays.split(new + old, 4, 1)
        c = sigmoid(f) * state[1] + sigmoid(i) * tanh(candidate)
        return sigmoid(o) * tanh(c), c


class CudnnGRU(_CudnnRNN):
    """Layers of GRU cells over a whole sequence, with cuDNN's weights and checkpoints."""

    _CELL, _ORDER = "cudnn_compatible_gru_cell", (0, 1, 2)

    def _update(self, new: Tensor, old: Tensor, state: States) -> States:
        new_parts, old_parts = arrays.split(new, 3, 1), arrays.split(old, 3, 1)
        reset, update = (sigmoid(new_parts[gate] + old_parts[gate]) for gate in (0, 1))
        return ((1 - update) * tanh(new_parts[2] + reset * old_parts[2]) + update * state[0],)

    def _joined(self, own: Weights) -> dict[str, Tensor]:
        return weights.joined_gru(own, self.num_units)

    def _parted(self, saved: Mapping[str, Tensor]) -> Weights:
        return weights.parted_gru(saved, self.num_units)


class CudnnRNNTanh(_CudnnRNN):
    """Layers of plain tanh cells over a whole sequence, with cuDNN's weights and checkpoints."""

    _CELL = "basic_rnn_cell"

    def _update(self, new: Tensor, old: Tensor, state: States) -> States:
        return (tanh(new + old),)


class CudnnRNNRelu(_CudnnRNN):
    """Layers of plain ReLU cells over a whole sequence, with cuDNN's weights and checkpoints."""

    _CELL = "basic_rnn_cell"

    def _update(self, new: Tensor, old: Tensor, state: States) -> States:
        return (relu(new + old),)
