"""Element types, with TensorFlow's names and attributes."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


class DType:
    """An element type. There is one instance of each, so `is` compares them."""

    def __init__(self, name: str, enum: int, numpy: npt.DTypeLike) -> None:
        self.numpy: np.dtype[Any] = np.dtype(numpy)
        self._describe(name, enum, self.numpy.kind, self.numpy.itemsize)

    def _describe(self, name: str, enum: int, kind: str, size: int) -> None:
        self.name, self.as_datatype_enum, self.kind, self.size = name, enum, kind, size
        self.is_bool = kind == "b"
        self.is_floating = kind == "f"
        self.is_integer = kind in "iu"
        self.is_unsigned = kind == "u"
        self.is_complex = kind == "c"
        self.is_numeric = self.is_floating or self.is_integer or self.is_complex
        self.is_quantized = False

    @property
    def as_numpy_dtype(self) -> type:
        return self.numpy.type

    @property
    def base_dtype(self) -> DType:
        return self

    @property
    def real_dtype(self) -> DType:
        """That of the parts of a complex number, and otherwise this one."""
        return as_dtype(self.finfo.dtype) if self.is_complex else self

    @property
    def finfo(self) -> np.finfo[np.floating]:
        return np.finfo(self.numpy)

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> np.finfo[np.floating] | np.iinfo[np.integer]:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self.name} has no smallest or largest value")
        return self.finfo if self.is_floating else np.iinfo(self.numpy)

    def is_compatible_with(self, other: object) -> bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[object, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: '{self.name}'>"


class _BFloat16(DType):
    """numpy has it from ml_dtypes, which is slow to import, so that waits for the first use."""

    def __init__(self) -> None:
        self._describe("bfloat16", 14, "f", 2)

    @cached_property
    def numpy(self) -> np.dtype[np.generic]:  # type: ignore[override]
        import ml_dtypes

        scalar: type[np.generic] = ml_dtypes.bfloat16
        return np.dtype(scalar)

    @property
    def finfo(self) -> np.finfo[np.floating]:
        import ml_dtypes

        return ml_dtypes.finfo(self.numpy)  # type: ignore[no-untyped-call]


bfloat16: DType = _BFloat16()
float16 = DType("float16", 19, np.float16)
float32 = DType("float32", 1, np.float32)
float64 = DType("float64", 2, np.float64)
int8 = DType("int8", 6, np.int8)
int16 = DType("int16", 5, np.int16)
int32 = DType("int32", 3, np.int32)
int64 = DType("int64", 9, np.int64)
uint8 = DType("uint8", 4, np.uint8)
uint16 = DType("uint16", 17, np.uint16)
uint32 = DType("uint32", 22, np.uint32)
uint64 = DType("uint64", 23, np.uint64)
complex64 = DType("complex64", 8, np.complex64)
complex128 = DType("complex128", 18, np.complex128)
bool_ = DType("bool", 10, np.bool_)
# Arrays of `bytes` objects: numpy's own "S" type drops trailing zero bytes.
string = DType("string", 7, object)
# A list of tensors, such as a TensorArray. It exists only within a run, and only for the runtime.
variant = DType("variant", 21, "V1")

# An op that orders, rounds or takes signs asks for one of the sets of real numbers.
HALVES = frozenset({bfloat16, float16})
FLOATS = HALVES | {float32, float64}
INDICES = frozenset({int32, int64})
SIGNED_REALS = FLOATS | INDICES | {int8, int16}
INTEGERS = INDICES | {int8, int16, uint8, uint16, uint32, uint64}
REALS = FLOATS | INTEGERS
# An op that has a meaning for complex numbers asks for one of these.
COMPLEX = frozenset({complex64, complex128})
INEXACT = FLOATS | COMPLEX
SIGNED = SIGNED_REALS | COMPLEX
NUMBERS = REALS | COMPLEX

BOOL = frozenset({bool_})
STRING = frozenset({string})
ANY = NUMBERS | BOOL | STRING
# Ops on these run on numpy, whichever plugin is chosen.
NUMPY_ONLY = STRING | COMPLEX | {bfloat16}
# What any other plugin may be given.
PORTABLE = ANY - NUMPY_ONLY
# Those that came with op set 2.
SINCE_2 = COMPLEX | {bfloat16}

LISTS = frozenset({variant})

BY_NAME = {dtype.name: dtype for dtype in ANY | LISTS}

_SPELLINGS: dict[object, DType] = {
    **{dtype.name: dtype for dtype in ANY | LISTS},
    **{dtype.as_datatype_enum: dtype for dtype in ANY},
    **{dtype.numpy: dtype for dtype in (ANY | LISTS) - {bfloat16}},
    "half": float16,
    "float": float32,
    "double": float64,
    float: float32,
}


def as_dtype(type_value: object) -> DType:
    """The DType for a name, a numpy or Python type, or TensorFlow's enum value."""
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, (str, int, type, np.dtype)) and type_value in _SPELLINGS:
        return _SPELLINGS[type_value]
    if isinstance(type_value, (type, np.dtype)):
        native = np.dtype(type_value).newbyteorder("=")
        if native.kind in "SU":
            return string
        if native in _SPELLINGS:
            return _SPELLINGS[native]
        if native.name == bfloat16.name:
            return bfloat16
    raise TypeError(f"Cannot convert {type_value!r} to a dtype; there are {names(ANY)}")


def kind_of(array: Array | np.generic) -> str:
    """numpy's letter for the kind of the elements, but "f" for bfloat16 too."""
    kind = array.dtype.kind
    return "f" if kind == "V" and array.dtype.name == bfloat16.name else kind


def complex_of(part: DType) -> DType:
    return complex128 if part is float64 else complex64


def names(dtypes: frozenset[DType]) -> str:
    """For a message. A whole family is named as one."""
    families = {"floats": FLOATS, "integers": INTEGERS, "complex numbers": COMPLEX}
    whole = {name: family for name, family in families.items() if family <= dtypes}
    others = dtypes.difference(*whole.values())
    return ", ".join([*whole, *sorted(dtype.name for dtype in others)])
