"""tf.test.TestCase"""

from __future__ import annotations

import atexit
import contextlib
import functools
import random
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from absl.testing import absltest

from graphflow._src.core import nest
from graphflow._src.core.build import is_tensor
from graphflow._src.core.config import ConfigProto
from graphflow._src.core.defaults import get_default_session
from graphflow._src.core.devices import DeviceSpec
from graphflow._src.core.graph import Graph, reset_default_graph
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand
from graphflow._src.core.typing import DTypeLike, Fetches, Nested, TensorLike
from graphflow._src.ops.random import set_random_seed
from graphflow._src.testing import protos
from graphflow._src.testing.devices import is_gpu_available
from graphflow._src.version import GRAPH_DEF_VERSION
from graphflow_format.errors import OpError
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from unittest import TestCase as Base

    from google.protobuf.message import Message
else:
    Base = absltest.TestCase

T = TypeVar("T")

_SEED = 87654321


def main(argv: list[str] | None = None) -> None:
    """Run the tests of the main module, and exit."""
    sys.argv = argv or sys.argv
    absltest.main()


def get_temp_dir() -> str:
    """A folder that lasts until the process ends."""
    return _process_folder()


@functools.cache
def _process_folder() -> str:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class TestCase(Base):
    """Each test starts with a new default graph, and with all generators seeded."""

    _cached: Session | None = None
    _folder: str | None = None

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        reset_default_graph()
        set_random_seed(_SEED)

    def get_temp_dir(self) -> str:
        """A folder for this test alone."""
        self._folder = self._folder or tempfile.mkdtemp(dir=get_temp_dir())
        return self._folder

    def _open(self, graph: Graph | None, config: ConfigProto | None, force_gpu: bool) -> Session:
        if force_gpu and not is_gpu_available():
            raise ValueError("force_gpu needs a GPU, and no session can use one here")
        return Session(graph=graph, config=config)

    def session(
        self,
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> Session:
        """A new session, to be used in a `with`."""
        return self._open(graph, config, force_gpu)

    @contextlib.contextmanager
    def cached_session(
        self,
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> Iterator[Session]:
        """The one session that lasts for the whole test."""
        if self._cached is None:
            self._cached = self._open(graph, config, force_gpu)
            self.addCleanup(self._cached.close)
        if graph not in (None, self._cached.graph):
            raise ValueError("The cached session has another graph. Use self.session(graph).")
        with self._cached.graph.as_default(), self._cached.as_default():
            yield self._cached

    def test_session(
        self,
        graph: Graph | None = None,
        config: ConfigProto | None = None,
        use_gpu: bool = False,
        force_gpu: bool = False,
    ) -> AbstractContextManager[Session]:
        """`cached_session`, or a new session if a graph is given."""
        if self.id().endswith(".test_session"):
            self.skipTest("Not a test.")
        return (self.cached_session if graph is None else self.session)(
            graph, config, use_gpu, force_gpu
        )

    def evaluate(self, tensors: Fetches) -> Any:
        """Run `tensors` in the default session, or else in the cached one."""
        if (session := get_default_session()) is not None:
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    def _values(self, structure: T) -> T:
        """`structure` with values in place of its tensors, all from one run."""
        leaves = nest.flatten(structure)
        tensors = {i: leaf for i, leaf in enumerate(leaves) if is_tensor(leaf)}
        if not tensors:
            return structure
        computed = self.evaluate(tensors)
        values: T = nest.pack_sequence_as(structure, (computed.get(*x) for x in enumerate(leaves)))
        return values

    def _array(self, value: Nested[TensorLike]) -> Array:
        return np.asarray(self._values(value))

    def _arrays(self, both: Any, msg: str | None) -> Iterator[tuple[Array, Array]]:
        """The arrays that stand at the same places in two structures, with equal shapes."""
        a, b = (x._asdict() if hasattr(x, "_asdict") else x for x in both)
        if isinstance(a, Mapping) or isinstance(b, Mapping):
            self.assertTrue(isinstance(a, Mapping) and isinstance(b, Mapping), msg)
            self.assertCountEqual(a, b, msg)
            pairs = [(a[key], b[key]) for key in a]
        elif _is_array(a) and _is_array(b):
            self.assertEqual(np.shape(a), np.shape(b), msg or "The shapes differ")
            yield np.asarray(a), np.asarray(b)
            return
        else:
            self.assertEqual(len(a), len(b), msg or "The lengths differ")
            pairs = list(zip(a, b, strict=True))
        for pair in pairs:
            yield from self._arrays(pair, msg)

    def assertAllClose(
        self,
        a: Nested[TensorLike],
        b: Nested[TensorLike],
        rtol: float = 1e-6,
        atol: float = 1e-6,
        msg: str | None = None,
    ) -> None:
        """Check that two arrays, tensors or structures of them are equal within a tolerance."""
        for x, y in self._arrays(self._values((a, b)), msg):
            # numpy's assertion takes no arrays of tolerances, so it only words the failure.
            if not np.allclose(x, y, rtol, atol, equal_nan=True):
                np.testing.assert_allclose(x, y, np.min(rtol), np.min(atol), err_msg=msg or "")

    def assertAllCloseAccordingToType(
        self,
        a: Nested[TensorLike],
        b: Nested[TensorLike],
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: str | None = None,
    ) -> None:
        """`assertAllClose`, with the tolerance of the less precise dtype."""
        x, y = map(np.asarray, self._values((a, b)))
        looser = {
            "float32": (float_rtol, float_atol),
            "float16": (half_rtol, half_atol),
            "bfloat16": (bfloat16_rtol, bfloat16_atol),
        }
        bounds = [(rtol, atol), *(looser.get(z.dtype.name, (0, 0)) for z in (x, y))]
        rtol, atol = np.max(bounds, axis=0)
        self.assertAllClose(x, y, rtol, atol, msg)

    def assertAllEqual(
        self, a: Nested[TensorLike], b: Nested[TensorLike], msg: str | None = None
    ) -> None:
        """Check that two arrays, tensors or structures of them have equal shapes and values."""
        for x, y in self._arrays(self._values((a, b)), msg):
            np.testing.assert_array_equal(x, y, err_msg=msg or "")

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Message | str, message: Message, msg: str | None = None
    ) -> None:
        """Check a message against another, or against the text of one."""
        protos.require_equal(expected_message_maybe_ascii, message, msg)

    def assertProtoEqualsVersion(
        self,
        expected: str,
        actual: Message,
        producer: int = GRAPH_DEF_VERSION,
        min_consumer: int = 0,
        msg: str | None = None,
    ) -> None:
        """Check a GraphDef against the text of one that leaves out its versions."""
        versions = f"versions {{ producer: {producer} min_consumer: {min_consumer} }}"
        self.assertProtoEquals(f"{versions} {expected}", actual, msg)

    def assertDeviceEqual(
        self, device1: str | None, device2: str | None, msg: str | None = None
    ) -> None:
        first, second = (DeviceSpec.from_string(x or "") for x in (device1, device2))
        self.assertEqual(first, second, msg)

    def assertNotAllClose(
        self,
        a: Nested[TensorLike],
        b: Nested[TensorLike],
        rtol: float = 1e-6,
        atol: float = 1e-6,
        msg: str | None = None,
    ) -> None:
        with self.assertRaises(
            AssertionError, msg=msg or "The two values are close at all elements"
        ):
            self.assertAllClose(a, b, rtol, atol)

    def assertNotAllEqual(
        self, a: Nested[TensorLike], b: Nested[TensorLike], msg: str | None = None
    ) -> None:
        with self.assertRaises(AssertionError, msg=msg or "The two values are equal"):
            self.assertAllEqual(a, b)

    def _assert_all(
        self, a: TensorLike, holds: Callable[[Array, Array], Array], relation: str, b: TensorLike
    ) -> None:
        values, target = self._array(a), self._array(b)
        self.assertTrue(np.all(holds(values, target)), f"{values} is not all {relation} {target}")

    def assertAllGreater(self, a: TensorLike, comparison_target: TensorLike) -> None:
        self._assert_all(a, np.greater, ">", comparison_target)

    def assertAllGreaterEqual(self, a: TensorLike, comparison_target: TensorLike) -> None:
        self._assert_all(a, np.greater_equal, ">=", comparison_target)

    def assertAllLess(self, a: TensorLike, comparison_target: TensorLike) -> None:
        self._assert_all(a, np.less, "<", comparison_target)

    def assertAllLessEqual(self, a: TensorLike, comparison_target: TensorLike) -> None:
        self._assert_all(a, np.less_equal, "<=", comparison_target)

    def assertAllInSet(self, target: TensorLike, expected_set: Iterable[TensorLike]) -> None:
        self._assert_all(target, np.isin, "in", list(expected_set))

    def assertAllInRange(
        self,
        target: TensorLike,
        lower_bound: TensorLike,
        upper_bound: TensorLike,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        x = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(x, lower_bound)
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(x, upper_bound)

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, msg or f"{f1} != {f2} +/- {err}")

    def assertArrayNear(
        self, farray1: TensorLike, farray2: TensorLike, err: float, msg: str | None = None
    ) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(
        self, ndarray1: Array, ndarray2: Array, err: float, msg: str | None = None
    ) -> None:
        """Check that the Euclidean distance between two arrays is less than `err`."""
        self.assertLess(float(np.linalg.norm(ndarray1 - ndarray2)), err, msg)

    def assertShapeEqual(self, np_array: Array, tf_tensor: Operand, msg: str | None = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.shape.as_list(), msg)

    def assertDTypeEqual(self, target: TensorLike, expected_dtype: DTypeLike) -> None:
        self.assertEqual(self._array(target).dtype, expected_dtype)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(
        self,
        exception_type: type[BaseException],
        expected_err_re_or_predicate: str | Callable[..., object],
    ) -> Iterator[None]:
        """Expect an exception that matches a regular expression, or that a function accepts."""
        with self.assertRaises(exception_type) as caught:
            yield
        expected, error = expected_err_re_or_predicate, caught.exception
        matches = expected(error) if callable(expected) else re.search(expected, str(error))
        self.assertTrue(matches, f"{error!r} does not match {expected!r}")

    def assertRaisesOpError(
        self, expected_err_re_or_predicate: str | Callable[..., object]
    ) -> AbstractContextManager[None]:
        """`assertRaisesWithPredicateMatch` for `tf.errors.OpError`."""
        return self.assertRaisesWithPredicateMatch(OpError, expected_err_re_or_predicate)

    # Aliases that Python 3.12 removed from unittest.
    assertEquals = Base.assertEqual
    assertItemsEqual = Base.assertCountEqual
    assertRaisesRegexp = Base.assertRaisesRegex


def _is_array(value: object) -> bool:
    """False for a list whose items are of unequal shapes, or are dicts."""
    try:
        return not any(isinstance(x, Mapping) for x in np.asarray(value).flat[:1])
    except ValueError:
        return False
