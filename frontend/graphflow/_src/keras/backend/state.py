"""The settings, and for each graph its session and its learning phase."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.defaults import get_default_session
from graphflow._src.core.graph import Graph, get_default_graph, reset_default_graph
from graphflow._src.core.scopes import GraphKeys, graph_of, init_scope, name_scope
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.keras.settings import settings
from graphflow._src.layers.core import channels_first
from graphflow._src.layers.engine import name_counts
from graphflow._src.layers.normalization import training_flag
from graphflow._src.ops import arrays, flow
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.indexing import where_v2
from graphflow._src.ops.state import is_variable_initialized
from graphflow._src.variables.variable import Variable

Choice = TensorLike | Callable[[], TensorLike]


@dataclass
class _GraphState:
    session: Session | None = None
    phase: Tensor | None = None
    fixed_phase: int | None = None
    variables: list[Variable] = field(default_factory=list)
    # How many of the variables each session is known to have values for.
    ready: weakref.WeakKeyDictionary[Session, int] = field(
        default_factory=weakref.WeakKeyDictionary
    )


def _state(graph: Graph | None = None) -> _GraphState:
    """It refers to the graph, so it is kept there and not in a weak table."""
    kept = vars(graph or get_default_graph())
    state: _GraphState = kept.get("_keras") or kept.setdefault("_keras", _GraphState())
    return state


def backend() -> str:
    """The name that programs and files know this backend by."""
    return "tensorflow"


def floatx() -> str:
    """The default float dtype."""
    return settings.floatx


def set_floatx(value: str) -> None:
    """Set the default float dtype."""
    if value not in ("float16", "float32", "float64"):
        raise ValueError(f"floatx must be float16, float32 or float64, not {value!r}")
    settings.floatx = value


def epsilon() -> float:
    """The small number that keeps divisors and logarithms away from zero."""
    return settings.epsilon


def set_epsilon(value: float) -> None:
    """Set what `epsilon` gives."""
    settings.epsilon = value


def image_data_format() -> str:
    """Where layers look for channels by default: "channels_last" or "channels_first"."""
    return settings.image_data_format


def normalize_data_format(value: str | None) -> str:
    """`value` in lower case, or for None the default data format."""
    return "channels_first" if channels_first(value or image_data_format()) else "channels_last"


def set_image_data_format(data_format: str) -> None:
    """Set what `image_data_format` gives."""
    settings.image_data_format = normalize_data_format(data_format)


def image_dim_ordering() -> str:
    """Keras 1's name for the data format: "th" if channels come first, and otherwise "tf"."""
    return "th" if channels_first(image_data_format()) else "tf"


def set_image_dim_ordering(dim_ordering: str) -> None:
    """Set the data format by Keras 1's name for it."""
    formats = {"th": "channels_first", "tf": "channels_last"}
    set_image_data_format(formats.get(dim_ordering, dim_ordering))


def get_uid(prefix: str = "") -> int:
    """How often this prefix has been asked for in the default graph, counting this time."""
    name_counts()[prefix] += 1
    return name_counts()[prefix]


def reset_uids() -> None:
    """Number the default graph's layers from the start again."""
    name_counts().clear()


# Sessions


def track_variable(v: Variable) -> None:
    """Have `get_session` initialize a variable."""
    _state(v.graph).variables.append(v)


def manual_variable_initialization(value: bool) -> None:
    """If `value`, leave it to the program to initialize variables."""
    settings.manual_initialization = value


def bare_session(graph: Graph) -> Session:
    """The session for a graph, in which variables may have no values yet."""
    default, state = get_default_session(), _state(graph)
    if default is not None and default.graph is graph:
        return default
    state.session = state.session or Session(graph=graph)
    return state.session


def ready_session(graph: Graph) -> Session:
    """The session for a graph, once each of Keras' variables has a value in it."""
    session, state = bare_session(graph), _state(graph)
    tracked = graph.get_collection_ref(GraphKeys.GLOBAL_VARIABLES) if settings.standalone else []
    count = len(state.variables) + len(tracked)
    if state.ready.get(session, 0) != count and not settings.manual_initialization:
        unknown = [
            v
            for v in dict.fromkeys(state.variables + tracked)
            if session not in vars(v).setdefault("_keras_sessions", weakref.WeakSet())
        ]
        with graph.as_default(), init_scope():
            ready = session.run([is_variable_initialized(v) for v in unknown])
        session.run([v.initializer for v, done in zip(unknown, ready, strict=True) if not done])
        for v in unknown:
            vars(v)["_keras_sessions"].add(session)
        state.ready[session] = count
    return session


def get_session(op_input_list: Iterable[object] = ()) -> Session:
    """The default session, or else Keras' own for the graph. Initializes new variables in it."""
    default = get_default_session()
    return ready_session(default.graph if default else graph_of(op_input_list))


def set_session(session: Session) -> None:
    """Have Keras run the session's graph in this session."""
    _state(session.graph).session = session


def get_graph() -> Graph:
    """The default graph."""
    return get_default_graph()


def clear_session() -> None:
    """Start again with an empty default graph."""
    reset_default_graph()


# The learning phase


def symbolic_learning_phase() -> Tensor | None:
    """The placeholder of the default graph's learning phase, if anything has asked for it."""
    return _state().phase


def global_learning_phase_is_set() -> bool:
    """Whether the program has fixed the learning phase."""
    return _state().fixed_phase is not None


def learning_phase() -> Tensor | int:
    """A flag that is fed true in training and is otherwise false, or the value that was set."""
    state = _state()
    if state.fixed_phase is not None:
        return state.fixed_phase
    if state.phase is None:
        with init_scope(), name_scope(""):
            state.phase = arrays.placeholder_with_default(False, (), "keras_learning_phase")
    return state.phase


def set_learning_phase(value: int) -> None:
    """Build later layers for training alone (1), or for inference alone (0)."""
    if value not in (0, 1):
        raise ValueError(f"The learning phase must be 0 or 1, not {value!r}")
    _state().fixed_phase = int(value)


@contextlib.contextmanager
def learning_phase_scope(value: int) -> Iterator[None]:
    """Set the learning phase within the block."""
    state = _state()
    outer = state.fixed_phase
    set_learning_phase(value)
    try:
        yield
    finally:
        state.fixed_phase = outer


def _made(choice: Choice) -> TensorLike:
    return choice() if callable(choice) else choice


def switch(condition: Operand, then_expression: Choice, else_expression: Choice) -> Tensor:
    """One of two tensors, or of two functions' results. The condition covers the leading axes."""
    condition = cast(condition, "bool")
    if not condition.shape.rank:
        y: Tensor = flow.cond(
            condition, lambda: _made(then_expression), lambda: _made(else_expression)
        )
        return y
    chosen = convert_to_tensor(_made(then_expression))
    if (extra := len(chosen.shape) - len(condition.shape)) < 0:
        raise ValueError(f"The condition {condition!r} has more axes than {chosen!r}")
    return where_v2(condition[(..., *[None] * extra)], chosen, _made(else_expression))


def in_train_phase(x: Choice, alt: Choice, training: TensorLike | None = None) -> Any:
    """`x` in training, and otherwise `alt`. Each may be a function."""
    flag = training_flag(learning_phase() if training is None else training)
    return _made(x if flag else alt) if isinstance(flag, bool) else switch(flag, x, alt)


def in_test_phase(x: Choice, alt: Choice, training: TensorLike | None = None) -> Any:
    """`alt` in training, and otherwise `x`. Each may be a function."""
    return in_train_phase(alt, x, training)
