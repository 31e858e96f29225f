"""What is declared of each graph op: inputs, attributes, effects, type rule and expansion."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from graphflow_format.ir import dtypes, shapes
from graphflow_format.ir.dtypes import INDICES, DType
from graphflow_format.ir.program import Attrs
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ir.terms import Sizes, Trait


class KnownType(NamedTuple):
    """The dtype and shape of a tensor whose shape is fully known, as in an expansion."""

    dtype: DType
    shape: Sizes


class Role(enum.Enum):
    DATA = enum.auto()
    # Its value decides a shape. Rules get it as a Python number or tuple, with None where unknown.
    STATIC = enum.auto()
    # A variable that the op may update. Such inputs come first.
    VARIABLE = enum.auto()


class Input(NamedTuple):
    dtypes: frozenset[DType]
    shared: bool  # all shared inputs of an op have one dtype
    role: Role = Role.DATA
    variadic: bool = False  # rules get a list
    ranks: tuple[int, ...] | None = None


def same(allowed: frozenset[DType], *ranks: int) -> Input:
    """An input that has the same dtype as the op's other such inputs, and one of `ranks`."""
    return Input(allowed, True, ranks=ranks or None)


def own(allowed: frozenset[DType], *ranks: int) -> Input:
    """An input whose dtype does not depend on the others'."""
    return Input(allowed, False, ranks=ranks or None)


def many(allowed: frozenset[DType], shared: bool = True) -> Input:
    """An input that is a list of tensors. An op has at most one."""
    return Input(allowed, shared, variadic=True)


def static(*ranks: int) -> Input:
    """An integer input that decides a shape, so rules and expansions get its value."""
    return Input(INDICES, False, Role.STATIC, ranks=ranks)


def variable(allowed: frozenset[DType]) -> Input:
    """A variable that the op may update."""
    return Input(allowed, True, Role.VARIABLE)


class Kind(enum.Enum):
    """The type of an attribute. A tuple of strings in place of a Kind lists the choices."""

    BOOL = "bool"
    INT = "int"
    FLOAT = "float"
    STR = "str"
    INTS = "tuple of int"
    DTYPE = "DType"
    DTYPES = "tuple of DType"
    SHAPE = "Shape"
    SHAPES = "tuple of Shape"
    TENSOR = "array"
    PROGRAM = "Program"
    PYTHON = "Python object"  # such as the body of a py_func; never saved


AttrKind = Kind | tuple[str, ...]
# A type rule. See Schema.
Rule = Callable[..., TensorType | Sequence[TensorType]]


class Effect(enum.Flag):
    NONE = 0
    # Draws from a stream of its own. Its expansion gets a `random.Stream` after the result type.
    RANDOM = enum.auto()
    # The runtime runs it, between segments, whichever plugin is chosen.
    HOST = enum.auto()
    # Reads or writes files, which a loaded graph may do only when the caller allows it.
    FILES = enum.auto()


class Added(NamedTuple):
    """An attribute that is newer than its op. With `default`, the op means what it did before."""

    since: int
    default: object


class Widened(NamedTuple):
    """Dtypes or choices that an op takes from a later op set on."""

    since: int
    # Takes a node's input types and attributes, arranged as for the type rule.
    used: Callable[..., bool]


@dataclass(frozen=True, eq=False)
class Schema:
    """A graph op. Making one adds it to SCHEMAS.

    `rule(*inputs, **attrs)` takes TensorTypes and gives the type of each output. It raises
    ValueError for shapes that cannot fit and TypeError for dtypes.

    `expansion(result, *inputs, **attrs)` takes the first output's concrete type and Terms, and
    gives a Term or array for each output. An op with variable inputs gives their new values
    instead, of which the first is its output.

    `since` is the first op set that has the op. `added` and `widened` say what later ones changed.

    A `composite` has no expansion: each of its nodes carries a decomposition into other ops.

    A `numbered` op has any number of programs as its attributes: NAME_0, NAME_1 and so on.

    `traits` are from `graphflow_format.ops.traits`.
    """

    name: str
    inputs: Mapping[str, Input]
    rule: Rule
    expansion: Callable[..., Any] | None = None
    attrs: Mapping[str, AttrKind] = field(default_factory=dict)
    effects: Effect = Effect.NONE
    since: int = 1
    added: Mapping[str, Added] = field(default_factory=dict)
    widened: Widened | None = None
    composite: bool = False
    traits: Sequence[Trait] = ()
    numbered: str = ""

    def __post_init__(self) -> None:
        if SCHEMAS.setdefault(self.name, self) is not self:
            raise ValueError(f"An op named {self.name} is already defined")
        for trait in self.traits:
            trait.add(self.name)

    @cached_property
    def variable_count(self) -> int:
        return sum(spec.role is Role.VARIABLE for spec in self.inputs.values())

    @cached_property
    def has_static_inputs(self) -> bool:
        return any(spec.role is Role.STATIC for spec in self.inputs.values())

    @cached_property
    def _fixed(self) -> tuple[tuple[str, Input], ...]:
        return tuple(self.inputs.items())

    @cached_property
    def _variadic_at(self) -> int | None:
        return next((i for i, spec in enumerate(self.inputs.values()) if spec.variadic), None)

    def specs(self, count: int) -> Sequence[tuple[str, Input]]:
        """The name and declaration of each of a node's `count` inputs."""
        at, fixed = self._variadic_at, self._fixed
        if at is None and count == len(fixed):
            return fixed
        if at is None or count < len(fixed) - 1:
            raise ValueError(f"{self.name} takes {len(fixed)} inputs, not {count}")
        return fixed[:at] + (fixed[at],) * (count - len(fixed) + 1) + fixed[at + 1 :]

    def arrange(self, values: list[Any]) -> list[Any]:
        """A node's inputs as rules take them, with the variadic ones in one list."""
        at = self._variadic_at
        if at is None:
            return values
        end = at + len(values) - len(self.inputs) + 1
        return [*values[:at], values[at:end], *values[end:]]

    def kinds(self, count: int) -> Mapping[str, AttrKind]:
        """Those of the attributes of a node that has so many."""
        if not self.numbered:
            return self.attrs
        return {f"{self.numbered}_{number}": Kind.PROGRAM for number in range(count)}

    def stored(self, attrs: Attrs) -> list[str]:
        """The attributes that a file holds: all but the added ones that have their defaults."""
        added = self.added
        return [x for x in self.kinds(len(attrs)) if x not in added or attrs[x] != added[x].default]

    def opset(self, inputs: Sequence[TensorType], attrs: Attrs) -> int:
        """The lowest op set that has such a node."""
        needed = [self.added[name].since for name in self.stored(attrs) if name in self.added]
        if self.widened and self.widened.used(*self.arrange(list(inputs)), **attrs):
            needed.append(self.widened.since)
        return max([self.since, *needed])

    def check(self, inputs: Sequence[TensorType]) -> list[Any]:
        """Check a node's input types, and give them as the type rule takes them."""
        arguments: list[object] = []
        shared = None
        for (name, spec), given in zip(self.specs(len(inputs)), inputs, strict=True):
            if spec.shared:
                shared = shared or (name, given.dtype)
                if given.dtype is not shared[1]:
                    raise TypeError(
                        f"Input '{name}' of '{self.name}' Op has type {given.dtype.name} that does"
                        f" not match type {shared[1].name} of argument '{shared[0]}'"
                    )
            _check_input(name, spec, given)
            arguments.append(_known_part(given) if spec.role is Role.STATIC else given)
        return self.arrange(arguments)

    def infer(self, inputs: Sequence[TensorType], attrs: Attrs) -> tuple[TensorType, ...]:
        """Check a node's input types, and give its output types."""
        result = self.rule(*self.check(inputs), **attrs)
        return (result,) if isinstance(result, TensorType) else tuple(result)


SCHEMAS: dict[str, Schema] = {}


def _check_input(name: str, spec: Input, given: TensorType) -> None:
    if given.dtype not in spec.dtypes:
        raise TypeError(
            f"Input '{name}' has type {given.dtype.name}, which is not among:"
            f" {dtypes.names(spec.dtypes)}"
        )
    if spec.ranks and given.shape is not None and len(given.shape) not in spec.ranks:
        wanted = " or ".join(map(str, spec.ranks))
        raise ValueError(f"Input '{name}' must be rank {wanted} but is rank {given.rank}")


def _known_part(given: TensorType) -> object:
    if given.value is not None:
        return given.value
    if given.shape is not None and len(given.shape) == 2:  # as paddings are
        rows, row = blank(given.shape[:1]), blank(given.shape[1:])
        return None if rows is None or row is None else (row,) * len(rows)
    return blank(given.shape)


def blank(shape: shapes.Shape) -> shapes.Shape:
    """The value of a vector of which only the length is known, and otherwise None."""
    if shape is not None and len(shape) == 1 and (shape[0] or 0) <= 2 * shapes.MAX_RANK:
        return shapes.unknown(shape[0])
    return None


def like_first(x: TensorType, *others: object, **attrs: object) -> TensorType:
    """The type rule of an op whose result has the dtype and shape of its first input."""
    return TensorType(x.dtype, x.shape)


def require_dtype(dtype: DType, allowed: frozenset[DType]) -> DType:
    if dtype not in allowed:
        raise TypeError(f"The type {dtype.name} is not among: {dtypes.names(allowed)}")
    return dtype
