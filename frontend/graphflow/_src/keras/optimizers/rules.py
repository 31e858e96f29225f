"""Keras' own optimizers. Where tf.train has the same arithmetic, they use its ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias, TypedDict, TypeVar, Unpack

from graphflow._src.core.build import make_op
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras import backend as K
from graphflow._src.keras import objects
from graphflow._src.keras.objects import Config
from graphflow._src.keras.optimizers.base import Hyperparameter, Optimizer, TFOptimizer, Update
from graphflow._src.keras.settings import settings
from graphflow._src.ops import arrays, state
from graphflow._src.ops import elementwise as m
from graphflow._src.ops.control import group
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.reductions import unsorted_segment_sum
from graphflow._src.train import optimizer as training
from graphflow._src.variables.initializers import Constant
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import DType


class _Default(float):
    """A default for which Keras 2.2 has another value."""

    standalone: float

    @classmethod
    def of(cls, value: float, standalone: float) -> Self:
        default = cls(value)
        default.standalone = standalone
        return default


class _Options(TypedDict, total=False):
    clipnorm: float | None
    clipvalue: float | None
    decay: float | None
    lr: Hyperparameter


class _NadamOptions(_Options, total=False):
    schedule_decay: float


T = TypeVar("T")
OptimizerLike: TypeAlias = str | Config | Optimizer | training.Optimizer
# The name of one of tf.train's rules, and the gradient, the settings and the flags that it takes.
_AsOp: TypeAlias = tuple[str, Tensor, Sequence[TensorLike], Config] | None

_ADAGRAD_RATE, _ADAGRAD_START = _Default.of(0.001, 0.01), _Default.of(0.1, 0.0)
_ADADELTA_RATE, _ADAMAX_RATE = _Default.of(0.001, 1.0), _Default.of(0.001, 0.002)


def _chosen(value: T) -> T | float:
    if isinstance(value, _Default):
        return value.standalone if settings.standalone else float(value)
    return value


class _Rule(Optimizer):
    """A subclass has `_step`, which gives the new values of a variable and its slots."""

    _lazy = 0  # how many of those a sparse gradient changes only in its own rows

    def _start(self, given: Config, slots: Mapping[str, float], *constants: str) -> None:
        """`given` is the constructor's `locals()`. All but `constants` are hyperparameters."""
        kwargs = given["kwargs"]
        super().__init__(given["name"], **kwargs)
        given = given | {"learning_rate": kwargs.get("lr", given["learning_rate"])}
        self._arguments = [x for x in given if x not in ("self", "name", "kwargs", "__class__")]
        self._slot_starts = slots
        for name in self._arguments:
            if name in constants:
                setattr(self, name, _chosen(given[name]))
            else:
                self._set_hyper(name, _chosen(given[name]))
        self._set_hyper("decay", self._initial_decay)
        self.epsilon: float = given.get("epsilon") or K.epsilon()

    def _create_slots(self, var_list: list[Variable]) -> None:
        for name, start in self._slot_starts.items():
            for var in var_list:
                self.add_slot(var, name, Constant(start) if start else "zeros")

    def _prepare_step(self, var_list: list[Variable]) -> list[Update]:
        self._scalars = {x: self._scalars_for(x) for x in {var.dtype for var in var_list}}
        return []

    def _scalars_for(self, dtype: DType) -> dict[str, Tensor]:
        values = {x: self._current(x, dtype) for x in self._hyper if x != "learning_rate"}
        return values | {"lr": self._decayed_lr(dtype), "t": m.cast(self.iterations + 1, dtype)}

    def _held(self, var: Variable) -> list[Variable]:
        return [var, *(self.get_slot(var, name) for name in self._slot_starts)]

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        raise NotImplementedError

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        """The step as one op, if tf.train has one for it."""
        return None

    def _resource_apply_dense(self, grad: Tensor, var: Variable) -> Update:
        return self._apply(grad, var, None)

    def _resource_apply_sparse_duplicate_indices(
        self, grad: Tensor, var: Variable, indices: Tensor
    ) -> Update:
        if type(self)._resource_apply_sparse is not Optimizer._resource_apply_sparse:
            return super()._resource_apply_sparse_duplicate_indices(grad, var, indices)
        return self._apply(grad, var, indices)

    def _apply(self, grad: Tensor, var: Variable, rows: Tensor | None) -> Update:
        scalars, held = self._scalars[var.dtype], self._held(var)
        if op := self._as_op(scalars, grad):
            rule, grad, values, flags = op
            if rows is not None and rule == "GradientDescent":
                return state.scatter_sub(var, rows, grad * values[0])
            if rows is not None and rule != "Adam":  # which moves every row, as the others below do
                return make_op(f"SparseApply{rule}", *held, grad, rows, *values, name=None, **flags)
            return make_op(
                f"Apply{rule}", *held, _dense(grad, var, rows), *values, name=None, **flags
            )
        old = [x.value() for x in held]
        new = self._step(scalars, _dense(grad, var, rows), *old)
        if rows is not None:
            touched = _dense(arrays.ones_like(grad), var, rows) > 0
            new[: self._lazy] = [where_v2(touched, new[at], old[at]) for at in range(self._lazy)]
        return group([x.assign(value) for x, value in zip(held, new, strict=True)])

    def get_config(self) -> Config:
        config = super().get_config()
        for name in ("learning_rate", "decay", *self._arguments):
            is_hyper = name in self._hyper
            config[name] = self._serialize_hyperparameter(name) if is_hyper else getattr(self, name)
        if settings.standalone:
            config["lr"] = config.pop("learning_rate")
        return config


def _dense(grad: Tensor, var: Variable, rows: Tensor | None) -> Tensor:
    return grad if rows is None else unsorted_segment_sum(grad, rows, int(var.shape[0]))


def _towards(average: Tensor, sample: Tensor, decay: Tensor) -> Tensor:
    return decay * average + (1 - decay) * sample


def _is_used(momentum: Hyperparameter) -> bool:
    if isinstance(momentum, (int, float)) and not 0 <= momentum <= 1:
        raise ValueError(f"momentum must be in [0, 1], not {momentum}")
    return not isinstance(momentum, (int, float)) or momentum > 0


class SGD(_Rule):
    """Steps down the gradient, or with `momentum` along a decaying sum of past steps."""

    nesterov: bool

    def __init__(
        self, learning_rate: Hyperparameter = 0.01, momentum: Hyperparameter = 0.0,
        nesterov: bool = False, name: str = "SGD", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        if settings.standalone and isinstance(nesterov, float):  # its third argument is the decay
            kwargs["decay"], nesterov = nesterov, False
        self._start(locals(), {"momentum": 0} if _is_used(momentum) else {}, "nesterov")

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        if not self._slot_starts:
            return "GradientDescent", g, [s["lr"]], {}
        # Keras keeps the rate inside the velocity, where tf.train applies it afterwards.
        return (
            "Momentum",
            g * -s["lr"],
            [-1.0, s["momentum"]],
            {"use_nesterov": bool(self.nesterov)},
        )


class RMSprop(_Rule):
    """Divides each gradient by its running root mean square, or if `centered` its deviation."""

    centered: bool

    def __init__(
        self, learning_rate: Hyperparameter = 0.001, rho: Hyperparameter = 0.9,
        momentum: Hyperparameter = 0.0, epsilon: float | None = 1e-07, centered: bool = False,
        name: str = "RMSprop", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        slots = {"rms": True, "momentum": _is_used(momentum), "mg": centered}
        given = {k: x for k, x in locals().items() if k != "slots"}
        self._start(given, {k: 0 for k, used in slots.items() if used}, "epsilon", "centered")

    def _held(self, var: Variable) -> list[Variable]:
        names = (x for x in ("rms", "mg", "momentum") if x in self._slot_starts)
        return [var, *(self.get_slot(var, name) for name in names)]

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        if "momentum" not in self._slot_starts:
            return None
        values: list[TensorLike] = [s["lr"], s["rho"], s["momentum"], self.epsilon]
        return "CenteredRMSProp" if self.centered else "RMSProp", g, values, {}

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        w, squares, *mean = old
        squares, mean = _towards(squares, g * g, s["rho"]), [_towards(x, g, s["rho"]) for x in mean]
        spread = squares - mean[0] * mean[0] if mean else squares
        return [w - s["lr"] * g / (m.sqrt(spread) + self.epsilon), squares, *mean]

    def get_config(self) -> Config:
        config, lacking = super().get_config(), ("momentum", "centered") * settings.standalone
        return {name: x for name, x in config.items() if x or name not in lacking}


class Adagrad(_Rule):
    """Divides each gradient by the root of the sum of its squares so far."""

    def __init__(
        self, learning_rate: Hyperparameter = _ADAGRAD_RATE,
        initial_accumulator_value: float = _ADAGRAD_START, epsilon: float | None = 1e-07,
        name: str = "Adagrad", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        if initial_accumulator_value < 0:
            raise ValueError("initial_accumulator_value must not be negative")
        self._start(
            locals(),
            {"accumulator": _chosen(initial_accumulator_value)},
            "epsilon",
            "initial_accumulator_value",
        )

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        squares = old[1] + g * g
        return [old[0] - s["lr"] * g / (m.sqrt(squares) + self.epsilon), squares]

    def get_config(self) -> Config:
        config, lacking = super().get_config(), ("initial_accumulator_value",) * settings.standalone
        return {name: x for name, x in config.items() if x or name not in lacking}


class Adadelta(_Rule):
    """Scales each gradient by the running size of past steps over that of past gradients."""

    def __init__(
        self, learning_rate: Hyperparameter = _ADADELTA_RATE, rho: Hyperparameter = 0.95,
        epsilon: float | None = 1e-07, name: str = "Adadelta", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        self._start(locals(), {"accum_grad": 0, "accum_var": 0}, "epsilon")

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        return "Adadelta", g, [s["lr"], s["rho"], self.epsilon], {}


class Adam(_Rule):
    """Divides a moving average of the gradient by the root of one of its square.

    With `amsgrad` it divides by the largest that root has been.
    """

    amsgrad: bool

    def __init__(
        self, learning_rate: Hyperparameter = 0.001, beta_1: Hyperparameter = 0.9,
        beta_2: Hyperparameter = 0.999, epsilon: float | None = 1e-07, amsgrad: bool = False,
        name: str = "Adam", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        self._start(
            locals(), dict.fromkeys(["m", "v", "vhat"][: 2 + amsgrad], 0), "epsilon", "amsgrad"
        )

    def _scalars_for(self, dtype: DType) -> dict[str, Tensor]:
        s = super()._scalars_for(dtype)
        return s | {f"power_{n}": s[f"beta_{n}"] ** s["t"] for n in (1, 2)}

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        values: list[TensorLike] = [
            s["lr"],
            s["beta_1"],
            s["beta_2"],
            self.epsilon,
            s["power_1"],
            s["power_2"],
        ]
        return None if self.amsgrad else ("Adam", g, values, {})

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        mean, squares = _towards(old[1], g, s["beta_1"]), _towards(old[2], g * g, s["beta_2"])
        peak, rate = (
            m.maximum(old[3], squares),
            s["lr"] * m.sqrt(1 - s["power_2"]) / (1 - s["power_1"]),
        )
        return [old[0] - rate * mean / (m.sqrt(peak) + self.epsilon), mean, squares, peak]


class Adamax(_Rule):
    """Adam with a decaying maximum of the gradient's size in place of its root mean square."""

    _lazy = 3

    def __init__(
        self, learning_rate: Hyperparameter = _ADAMAX_RATE,
        beta_1: Hyperparameter = 0.9, beta_2: Hyperparameter = 0.999, epsilon: float | None = 1e-07,
        name: str = "Adamax", **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        self._start(locals(), {"m": 0, "v": 0}, "epsilon")

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        mean, peak = _towards(old[1], g, s["beta_1"]), m.maximum(s["beta_2"] * old[2], abs(g))
        rate = s["lr"] / (1 - s["beta_1"] ** s["t"])
        return [old[0] - rate * mean / (peak + self.epsilon), mean, peak]


class Nadam(_Rule):
    """Adam with Nesterov's momentum, which grows over time at the rate `schedule_decay`."""

    _lazy = 1

    def __init__(
        self, learning_rate: Hyperparameter = _ADAMAX_RATE,
        beta_1: Hyperparameter = 0.9, beta_2: Hyperparameter = 0.999, epsilon: float | None = 1e-07,
        name: str = "Nadam", **kwargs: Unpack[_NadamOptions],
    ) -> None:  # fmt: skip
        kwargs["decay"] = kwargs.pop("schedule_decay", kwargs.get("decay", 0.004))
        self._start(locals(), {"m": 0, "v": 0}, "epsilon")
        self._product: Variable | None = None  # of the momenta so far

    def _create_slots(self, var_list: list[Variable]) -> None:
        if self._product is None:
            self._product = self.add_weight("momentum_cache", (), initializer="ones")
            self.weights.append(self._product)
        super()._create_slots(var_list)

    def _scalars_for(self, dtype: DType) -> dict[str, Tensor]:
        s = super()._scalars_for(dtype) | {"lr": self._current("learning_rate", dtype)}
        now, then = (s["beta_1"] * (1 - 0.5 * 0.96 ** (s["decay"] * (s["t"] + n))) for n in (0, 1))
        return s | {"now": now, "then": then, "product": m.cast(self.weights[1], dtype) * now}

    def _prepare_step(self, var_list: list[Variable]) -> list[Update]:
        super()._prepare_step(var_list)
        products = [m.cast(s["product"], "float32") for s in self._scalars.values()]
        return [self.weights[1].assign(x) for x in products[:1]]

    def _step(self, s: dict[str, Tensor], g: Tensor, *old: Tensor) -> list[Tensor]:
        mean, squares = _towards(old[1], g, s["beta_1"]), _towards(old[2], g * g, s["beta_2"])
        ahead = s["then"] * mean / (1 - s["product"] * s["then"])
        direction = (1 - s["now"]) * g / (1 - s["product"]) + ahead
        spread = m.sqrt(squares / (1 - s["beta_2"] ** s["t"])) + self.epsilon
        return [old[0] - s["lr"] * direction / spread, mean, squares]

    def get_config(self) -> Config:
        config = super().get_config()
        if settings.standalone:
            config["schedule_decay"] = config.pop("decay")
        return config


class Ftrl(_Rule):
    """Follow the regularized leader: Adagrad's rates, with L1 and L2 penalties solved exactly."""

    l2_shrinkage_regularization_strength: float

    def __init__(
        self, learning_rate: Hyperparameter = 0.001, learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1, l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0, name: str = "Ftrl",
        l2_shrinkage_regularization_strength: float = 0.0, **kwargs: Unpack[_Options],
    ) -> None:  # fmt: skip
        self._start(
            locals(),
            {"accumulator": initial_accumulator_value, "linear": 0},
            "initial_accumulator_value",
            "l2_shrinkage_regularization_strength",
        )

    def _as_op(self, s: dict[str, Tensor], g: Tensor) -> _AsOp:
        penalties = s["l1_regularization_strength"], s["l2_regularization_strength"]
        shrinkage = self.l2_shrinkage_regularization_strength
        return "Ftrl", g, [s["lr"], *penalties, shrinkage, s["learning_rate_power"]], {}


sgd, rmsprop, adagrad, adadelta = SGD, RMSprop, Adagrad, Adadelta
adam, adamax, nadam, ftrl = Adam, Adamax, Nadam, Ftrl


def serialize(optimizer: Optimizer) -> Config:
    """An optimizer's class and config."""
    return {"class_name": type(optimizer).__name__, "config": optimizer.get_config()}


def deserialize(config: Config, custom_objects: objects.CustomObjects = None) -> Optimizer:
    """The optimizer of this config."""
    known = objects.defined_in(globals())
    known[config["class_name"]] = known.get(config["class_name"].lower())
    found: Optimizer = objects.deserialize_keras_object(config, known, custom_objects, "optimizer")
    return found


def get(identifier: OptimizerLike) -> Optimizer:
    """The optimizer that an argument stands for."""
    if isinstance(identifier, training.Optimizer):
        return TFOptimizer(identifier)
    if isinstance(identifier, (str, dict)):
        return deserialize(
            {"class_name": identifier, "config": {}} if isinstance(identifier, str) else identifier
        )
    if not hasattr(identifier, "get_updates") or isinstance(identifier, type):
        raise ValueError(f"Could not interpret optimizer identifier: {identifier!r}")
    return identifier
