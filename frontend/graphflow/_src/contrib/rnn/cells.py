"""The cells that only tf.contrib has."""

from __future__ import annotations

from typing import Unpack

from graphflow._src.core.naming import hidden, named, was_at
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.tensor_shape import TensorShape
from graphflow._src.core.typing import Activation, DTypeLike
from graphflow._src.nn.activations import dropout, relu
from graphflow._src.nn.normalization import batch_normalization, moments
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import sigmoid, tanh
from graphflow._src.rnn.base import CellKeywords, LSTMStateTuple, affine, width
from graphflow._src.rnn.cells import GRUCell, LSTMCell, LSTMState
from graphflow._src.variables import initializers
from graphflow._src.variables.scopes import Reuse, ScopeLike


class LSTMBlockCell(LSTMCell):
    """An LSTM cell with the variables of TensorFlow's fused kernel.

    A negative `cell_clip` means no clipping.
    """

    _PEEPHOLES = "ifo"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: DTypeLike | None = None,
        reuse: Reuse = None,
        name: str = "lstm_cell",
    ) -> None:
        clip = cell_clip if cell_clip and cell_clip > 0 else None
        super().__init__(
            num_units,
            use_peephole,
            clip,
            forget_bias=forget_bias,
            reuse=reuse,
            name=name,
            dtype=dtype,
        )

    def _clipped_cell(self, c: Tensor) -> Tensor:
        """The gradient of TensorFlow's kernel passes through the clip."""
        if self._cell_clip is None:
            return c
        return arrays.stop_gradient(super()._clipped_cell(c)) + (c - arrays.stop_gradient(c))


class GRUBlockCellV2(GRUCell):
    """A GRU cell whose variables have the names that `GRUCell` gives them."""

    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Reuse = None,
        name: str = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("Give exactly one of num_units and cell_size")
        super().__init__(num_units or cell_size or 0, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """A GRU cell whose variables are named w_ru, b_ru, w_c and b_c."""

    _NAMES = "w_ru", "b_ru", "w_c", "b_c"


class LayerNormBasicLSTMCell(LSTMCell):
    """An LSTM cell with layer normalization of each gate and of the memory.

    Dropout applies to the candidate values alone. `input_size` is unused.
    """

    _builds_in_call = True
    _NORMALIZED = "input", "transform", "forget", "output", "state"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: int | None = None,
        activation: Activation = tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: float | Operand = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Reuse = None,
    ) -> None:
        super().__init__(num_units, forget_bias=forget_bias, activation=activation, reuse=reuse)
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    def build(self, input_shape: TensorShape) -> None:
        self._kernel = self._add_kernel("kernel", input_shape, 4)
        if not self._layer_norm:
            # Unlike other cells' biases, this one starts from the scope's initializer.
            self._bias = self._add_bias("bias", 4, None)
        parts = self._NORMALIZED if self._layer_norm else ()
        self._norms = {
            part: (
                self._add_bias(f"{part}/gamma", 1, initializers.Constant(self._norm_gain)),
                self._add_bias(f"{part}/beta", 1, initializers.Constant(self._norm_shift)),
            )
            for part in parts
        }
        self.built = True

    def _normalized(self, x: Tensor, part: str) -> Tensor:
        if not self._layer_norm:
            return x
        gamma, beta = self._norms[part]
        with name_scope(part):
            return batch_normalization(x, *moments(x, [1], keep_dims=True), beta, gamma, 1e-12)

    def call(self, inputs: Tensor, state: LSTMState) -> tuple[Tensor, LSTMStateTuple]:
        c, h = state
        bias = None if self._layer_norm else self._bias
        gates = arrays.split(affine([inputs, h], self._kernel, bias), 4, 1)
        i, j, f, o = map(self._normalized, gates, self._NORMALIZED)
        candidate = self._activation(j)
        if not isinstance(self._keep_prob, float) or self._keep_prob < 1:
            candidate = dropout(candidate, self._keep_prob, seed=self._seed)
        c = self._normalized(c * sigmoid(f + self._forget_bias) + sigmoid(i) * candidate, "state")
        if self._layer_norm:
            was_at(c, "batchnorm_4/add_1")
        h = self._activation(c) * sigmoid(o)
        return h, LSTMStateTuple(c, h)


class NASCell(LSTMCell):
    """The cell that Zoph and Le found by architecture search. `use_biases` is the older name."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Reuse = None,
        *,
        use_biases: bool = False,
        name: ScopeLike = None,
        dtype: DTypeLike | None = None,
        **kwargs: Unpack[CellKeywords],
    ) -> None:
        super().__init__(
            num_units, num_proj=num_proj, reuse=reuse, name=name, dtype=dtype, **kwargs
        )
        self._use_bias = use_bias or use_biases

    def build(self, input_shape: TensorShape) -> None:
        columns = 8 * self._num_units
        self._recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, columns])
        self._kernel = self.add_weight("kernel", [width(input_shape), columns])
        if self._use_bias:
            self._bias = self._add_bias("bias", 8)
        if self._num_proj:
            shape = [self._num_units, self._num_proj]
            self._proj_kernel = self.add_weight("projection_weights", shape)
        self.built = True

    def call(self, inputs: Tensor, state: LSTMState) -> tuple[Tensor, LSTMStateTuple]:
        c, h = state
        bias = self._bias if self._use_bias else None
        m = arrays.split(affine([h], self._recurrent_kernel, bias), 8, 1)
        x = arrays.split(affine([inputs], self._kernel), 8, 1)
        with hidden():
            first = tanh(tanh(sigmoid(x[0] + m[0]) * relu(x[1] + m[1])) + c)
            second = tanh(sigmoid(x[2] + m[2]) + relu(x[3] * m[3]))
            third = tanh(tanh(x[4] + m[4]) * sigmoid(x[5] + m[5]))
            fourth = sigmoid(tanh(x[6] + m[6]) + sigmoid(x[7] + m[7]))
            c = named(first * second, "mul_3", r"mul_\d+")
            h = named(tanh(c * tanh(third + fourth)), "Tanh_7", r"Tanh_\d+")
        if self._num_proj:
            h = affine([h], self._proj_kernel)
        return h, LSTMStateTuple(c, h)
