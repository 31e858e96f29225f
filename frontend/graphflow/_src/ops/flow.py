"""Control flow: cond, case and while_loop."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.build import (
    apply,
    constant,
    convert_to_tensor,
    is_tensor,
)
from graphflow._src.core.constructs import Construct
from graphflow._src.core.folding import folded
from graphflow._src.core.graph import get_default_graph
from graphflow._src.core.indexed_slices import IndexedSlices
from graphflow._src.core.naming import hidden, reserve
from graphflow._src.core.regions import Region
from graphflow._src.core.scopes import control_dependencies, name_scope
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.specs import TypeSpec
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.core.tensor_shape import as_shape
from graphflow._src.core.typing import TensorLike
from graphflow._src.ops import arrays, elementwise
from graphflow._src.ops.assertions import require
from graphflow._src.ops.control import with_dependencies
from graphflow._src.ops.reductions import reduce_sum
from graphflow._src.ops.tensor_array import TensorArray
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import bool_, int32, int64, variant
from graphflow_format.ir.shapes import TensorType

# A function that builds a branch, and gives a tensor or a structure of tensors.
Branch = Callable[[], object]


def _parts(leaf: Operation | TensorArray | nest.Composite | TensorLike | None) -> list[Tensor]:
    """The tensors that one leaf of a structure passes through an If or a While as."""
    if isinstance(leaf, TensorArray):
        return [leaf.flow]
    if isinstance(leaf, nest.Composite):
        return [x for x in leaf.components() if x is not None]
    if isinstance(leaf, Operation):
        with control_dependencies([leaf]):
            return [constant(True)]
    return [] if leaf is None else [convert_to_tensor(leaf)]


def _flat_tensors(structure: object) -> list[Tensor]:
    return [x for leaf in nest.flatten(structure) for x in _parts(leaf)]


def _rebuilt(structure: object, tensors: Sequence[Tensor]) -> Any:
    """`structure` with its tensors replaced by `tensors`, in order."""
    remaining: Iterator[Tensor] = iter(tensors)

    def rebuild(leaf: object) -> object:
        if isinstance(leaf, TensorArray):
            return leaf.with_flow(next(remaining))
        if isinstance(leaf, nest.Composite):
            return leaf.rebuilt(remaining)
        return None if leaf is None else next(remaining)

    return nest.map_structure(rebuild, structure)


def _require_same_structure(first: object, second: object, what: str) -> None:
    def skeleton(x: object) -> object:
        if isinstance(x, Mapping):
            return {key: skeleton(item) for key, item in x.items()}
        if isinstance(x, (list, tuple)):
            return [skeleton(item) for item in x]
        return type(x) if x is None or isinstance(x, (TensorArray, nest.Composite)) else Tensor

    if skeleton(first) != skeleton(second):
        raise ValueError(f"{what} must have the same structure, but are {first!r} and {second!r}")


def _as_condition(value: TensorLike, name: str) -> Tensor:
    condition = convert_to_tensor(value, name=name)
    if condition.dtype is not bool_:
        raise TypeError(f"A condition must be a bool, not {condition!r}")
    return condition if condition.type.shape == () else arrays.reshape(condition, [])


def _exit(y: Tensor, name: str, differentiable: bool = True) -> Tensor:
    """Each result gets an op of its own, so that waiting for one does not compute the others."""
    if not differentiable:
        return apply("ListStopGradient" if y.dtype is variant else "StopGradient", y, name=name)
    if y.dtype is variant:
        reserve(name)
        return y
    return apply("Identity", y, name=name)


def _new_region(label: str) -> Region:
    graph = get_default_graph()
    return Region(graph, graph.context.region, label)


def cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """The result of `true_fn` if `pred` is true in a run, and otherwise that of `false_fn`.

    Only the ops that the chosen function makes run. Ops made outside it run in either case.
    """
    functions = [true_fn or fn1, false_fn or fn2]
    if not all(map(callable, functions)):
        raise TypeError("true_fn and false_fn must both be callable")
    if isinstance(pred, bool):
        raise TypeError("pred must not be a Python bool")
    with name_scope(name, "cond", [pred]):
        condition = _as_condition(pred, "pred")
        regions, results = [_new_region("then"), _new_region("else")], []

        def value_of(leaf: object) -> object:
            """As in TensorFlow, an op gives the condition."""
            if not isinstance(leaf, Operation):
                return leaf
            return with_dependencies([leaf], arrays.squeeze(pred))

        for region, function in zip(regions, functions, strict=True):
            with region.graph.inside(region):
                result = function() if function else None
                if any(isinstance(x, Operation) for x in nest.flatten(result)):
                    result = nest.map_structure(value_of, result)
            if result is None:
                raise ValueError("true_fn and false_fn must each return a value")
            if not strict and isinstance(result, (list, tuple)) and len(result) == 1:
                (result,) = result
            results.append(result)
        if strict and {type(result) for result in results} == {list, tuple}:
            raise TypeError("With strict=True, one branch cannot give a list and one a tuple")
        return branch(condition, regions, results)


def branch(condition: Tensor, regions: list[Region], results: Sequence[object]) -> Any:
    """Join what some regions have built: in an If, or in a Case if `condition` is an index."""
    columns = [*zip(*map(nest.flatten, results), strict=False)]
    sparse = [[x for x in column if isinstance(x, IndexedSlices)] for column in columns]
    mixed = any(0 < len(column) < len(results) for column in sparse)
    if mixed or any(len({x.indices.dtype for x in column}) > 1 for column in sparse):
        results = list(results)
        for side, region in enumerate(regions):
            with region.graph.inside(region):
                results[side] = nest.map_structure(_dense if mixed else _widened, results[side])
    op_type = "If" if condition.dtype is bool_ else "Case"
    what = "true_fn and false_fn" if op_type == "If" else "the branches"
    for region, result in zip(regions, results, strict=True):
        _require_same_structure(results[0], result, f"The results of {what}")
        with region.graph.inside(region):
            for x in _flat_tensors(result):
                region.add_output(x)
        for x, y in zip(regions[0].outputs, region.outputs, strict=True):
            if x.dtype is not y.dtype:
                raise ValueError(f"The branches give different dtypes: {x!r} and {y!r}")
    op = Construct.build(op_type, regions, [condition])
    exit_name = "Merge" if op_type == "If" else "Identity"
    return _rebuilt(results[0], [_exit(y, exit_name) for y in op.outputs])


def _dense(leaf: object) -> object:
    return convert_to_tensor(leaf) if isinstance(leaf, IndexedSlices) else leaf


def _widened(leaf: object) -> object:
    if not isinstance(leaf, IndexedSlices):
        return leaf
    return IndexedSlices(leaf.values, elementwise.cast(leaf.indices, int64), leaf.dense_shape)


def smart_constant_value(pred: TensorLike | None) -> bool | None:
    """The value of a condition if it is known while the graph is built, and otherwise None."""
    value = folded(convert_to_tensor(pred)) if is_tensor(pred) else pred
    return None if value is None else bool(value)


def smart_cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
) -> Any:
    """`cond`, or where the condition is a constant, only the function that it picks."""
    known = smart_constant_value(pred)
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    if not (callable(true_fn) and callable(false_fn)):
        raise TypeError("true_fn and false_fn must both be callable")
    return true_fn() if known else false_fn()


def _chain(pairs: Sequence[tuple[TensorLike, Branch]], default: Branch, strict: bool) -> object:
    choose = default
    for condition, function in reversed(pairs):
        choose = functools.partial(cond, convert_to_tensor(condition), function, choose, strict)
    return choose()


def _last_case(condition: TensorLike, function: Branch) -> object:
    """As in TensorFlow, only the ops that `function` makes wait for the check."""
    with control_dependencies(
        [require(condition, "Input error: None of conditions evaluated as True")]
    ):
        return function()


def _in_order(
    pairs: Mapping[Tensor, Branch] | Iterable[tuple[TensorLike, Branch]],
) -> list[tuple[TensorLike, Branch]]:
    """As in TensorFlow, a plain dict is taken in the order of its conditions' names."""
    if not isinstance(pairs, Mapping):
        return list(pairs)
    return [
        (x, pairs[x])
        for x in (sorted(pairs, key=operator.attrgetter("name")) if type(pairs) is dict else pairs)
    ]


def case(
    pred_fn_pairs: Mapping[Tensor, Branch] | Iterable[tuple[Tensor, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """The result of the function of the first true condition.

    Without a default, one must be true.
    """
    pairs = _in_order(pred_fn_pairs)
    with name_scope(name, "case", [condition for condition, _ in pairs]):
        checks = []
        if exclusive:
            with hidden():
                true = reduce_sum(
                    [elementwise.cast(_as_condition(c, "pred"), int32) for c, _ in pairs]
                )
                checks.append(
                    require(true <= 1, "More than one condition of an exclusive case is true")
                )
        if default is None:
            default = functools.partial(_last_case, *pairs.pop())
        with control_dependencies(checks):
            return _chain(pairs, default, strict)


def smart_case(
    pred_fn_pairs: Mapping[Tensor, Branch] | Iterable[tuple[TensorLike, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    name: str = "smart_case",
) -> object:
    """`case`, which calls no function that constant conditions rule out."""
    open_pairs = []
    for condition, function in _in_order(pred_fn_pairs):
        if (known := smart_constant_value(condition)) is None:
            open_pairs.append((convert_to_tensor(condition), function))
        elif known:
            default = function
            break
    if default is not None and not open_pairs:
        return default()
    return case(open_pairs, default, exclusive, name=name)


def switch_case(
    branch_index: TensorLike,
    branch_fns: Mapping[int, Branch] | Iterable[Branch | tuple[int, Branch]],
    default: Branch | None = None,
    name: str = "switch_case",
) -> Any:
    """The result of the function at `branch_index`.

    An index out of range takes `default`, or else the last function.
    """
    listed: list[Branch | tuple[int, Branch]] = list(
        branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns
    )
    numbered = dict((at, x) if callable(x) else x for at, x in enumerate(listed))
    if sorted(numbered) != list(range(len(listed))) or not listed:
        raise ValueError(f"The branches must be numbered from 0 without gaps, not {[*numbered]}")
    functions = [*map(numbered.__getitem__, range(len(listed))), *([default] if default else [])]
    with name_scope(name, "switch_case", [branch_index]):
        index = convert_to_tensor(branch_index, name="branch_index")
        if not index.dtype.is_integer:
            raise TypeError(f"branch_index must be an integer, not {index!r}")
        with name_scope("indexed_case"):
            if index.dtype is not int32:  # one that is out of range stays so
                wide = elementwise.minimum(elementwise.cast(index, int64), len(functions))
                index = elementwise.cast(elementwise.maximum(wide, -1), int32)
            regions, results = [_new_region(f"branch_{at}") for at in range(len(functions))], []
            for region, function in zip(regions, functions, strict=True):
                with region.graph.inside(region):
                    results.append(function())
            return branch(
                index if index.type.shape == () else arrays.reshape(index, []), regions, results
            )


def loop(
    start: Sequence[Tensor],
    invariants: Sequence[shapes.Shape],
    keep_going: Callable[[list[Tensor]], Tensor],
    step: Callable[[Region], Sequence[Tensor]],
) -> Operation:
    """A While over flat tensors. `step` may give further results, which the loop lists."""
    regions = test, body = _new_region("cond"), _new_region("body")
    for region in regions:
        for x, shape in zip(start, invariants, strict=True):
            region.add_parameter(TensorType(x.dtype, shape), "Identity")
    with test.graph.inside(test):
        test.add_output(keep_going(test.parameters))
    with body.graph.inside(body):
        for result in step(body):
            body.add_output(result)
    return Construct.build("While", regions, start, carried=len(start))


def _invariants(loop_vars: Any, given: Any) -> list[shapes.Shape]:
    """The shape that each tensor of the loop's state keeps."""
    if isinstance(loop_vars, Mapping):
        keys = nest.flatten({key: key for key in loop_vars})
        return _invariants([loop_vars[key] for key in keys], given and [given[key] for key in keys])
    if nest.is_nested(loop_vars):
        pairs = zip(loop_vars, given or [None] * len(loop_vars), strict=True)
        return [shape for x, invariant in pairs for shape in _invariants(x, invariant)]
    known = [x.type.shape for x in _parts(loop_vars)]
    if isinstance(given, TypeSpec):
        if not isinstance(loop_vars, given.value_type) or loop_vars.dtype is not given.dtype:
            raise TypeError(f"The invariant {given!r} does not fit {loop_vars!r}")
        given = [given.shape.rank] if isinstance(loop_vars, SparseTensor) else given.shape
    if isinstance(loop_vars, SparseTensor):  # the invariant is the shape of its dense_shape
        if given is not None:
            _require_kept(loop_vars.dense_shape, as_shape(given), "enters")
        (rank,) = shapes.with_rank(known[2] if given is None else as_shape(given), 1)
        return [(None, rank), (None,), (rank,)]
    if isinstance(loop_vars, IndexedSlices):  # the invariant is the shape of its values
        values = known[0] if given is None else as_shape(given)
        return [values and (None, *values[1:]), (None,), *known[2:]]
    if given is None or not isinstance(loop_vars, Tensor):
        return known
    _require_kept(loop_vars, as_shape(given), "enters")
    return [as_shape(given)]


def _require_kept(x: Tensor, invariant: shapes.Shape, verb: str) -> None:
    if shapes.either(x.type.shape, invariant) != invariant:
        raise ValueError(
            f"{x!r} {verb} the loop's body with a shape that is not {shapes.describe(invariant)}."
            " To let the shape vary, give while_loop shape_invariants with None for those sizes."
        )


def while_loop(
    cond: Callable[..., TensorLike],
    body: Callable[..., object],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: TensorLike | None = None,
    return_same_structure: bool = False,
) -> Any:
    """The values of `loop_vars` after `body` has replaced them for as long as `cond` holds.

    Iterations run one after another, which any `parallel_iterations` allows.
    """
    if not (callable(cond) and callable(body)):
        raise TypeError("cond and body must be callable")
    if not nest.is_nested(loop_vars) or not loop_vars:
        raise ValueError("loop_vars must be a list or tuple of at least one value")
    with name_scope(name, "while", nest.flatten(loop_vars)):
        kept_whole = (TensorArray, nest.Composite, type(None))
        state = nest.map_structure(
            lambda x: x if isinstance(x, kept_whole) else convert_to_tensor(x), loop_vars
        )
        # The first value that a loop carries is always the count of its iterations.
        start = [constant(0, name="iterations"), *_flat_tensors(state)]
        limit = None if maximum_iterations is None else elementwise.cast(maximum_iterations, int32)

        def keep_going(values: list[Tensor]) -> Tensor:
            wanted = _as_condition(cond(*_rebuilt(state, values[1:])), "pred")
            return wanted if limit is None else (values[0] < limit) & wanted

        def step(region: Region) -> list[Tensor]:
            count, *values = region.parameters
            result = body(*_rebuilt(state, values))
            lone = len(state) == 1 and nest.is_nested(state[0]) == nest.is_nested(result)
            if lone and not (isinstance(result, (list, tuple)) and len(result) == 1):
                result = [result]
            _require_same_structure(state, result, "loop_vars and the results of body")
            typed = [
                convert_to_tensor(new, old.dtype) if isinstance(old, Tensor) else new
                for old, new in zip(nest.flatten(state), nest.flatten(result), strict=True)
            ]
            results = _flat_tensors(typed)
            for old, new in zip(values, results, strict=True):
                _require_kept(new, old.type.shape, "leaves")
            return [count + 1, *results]

        op = loop(start, [(), *_invariants(state, shape_invariants)], keep_going, step)
        if limit is not None:
            reserve("Exit")  # for the count
        finals = [_exit(y, "Exit", back_prop) for y in op.outputs[1 : len(start)]]
        result = _rebuilt(state, finals)
        # As in TensorFlow, a limit changes what counts as one variable.
        lone = len(nest.flatten(result) if limit is None else result) == 1
        return result[0] if lone and not return_same_structure else result


def bounded_loop(
    cond: Callable[..., TensorLike],
    body: Callable[..., object],
    loop_vars: Sequence[object],
    back_prop: bool = True,
) -> Any:
    """A `while_loop` whose results are numbered as if it had `maximum_iterations`."""
    with name_scope("while", values=nest.flatten(loop_vars)) as scope:
        reserve("Exit")
        return while_loop(cond, body, loop_vars, back_prop=back_prop, name=scope)
