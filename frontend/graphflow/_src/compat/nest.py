"""tf.nest"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

from graphflow._src.core import nest
from graphflow._src.core.nest import Composite, is_nested

is_sequence = is_nested

Path = tuple[Hashable, ...]


def _expanded(structure: object) -> object:
    """With a list of its tensors in place of each SparseTensor and IndexedSlices."""

    def expand(leaf: object) -> object:
        if isinstance(leaf, Composite):
            return [x for x in leaf.components() if x is not None]
        return leaf

    return nest.map_structure(expand, structure)


def flatten(structure: object, expand_composites: bool = False) -> list[Any]:
    """The leaves of nested lists, tuples and dicts. A dict's come in the order of its keys."""
    return nest.flatten(_expanded(structure) if expand_composites else structure)


def pack_sequence_as(
    structure: object, flat_sequence: Iterable[object], expand_composites: bool = False
) -> Any:
    """The inverse of `flatten`: `structure`, with these values in place of its leaves."""
    if isinstance(flat_sequence, (str, bytes)):
        raise TypeError(f"flat_sequence must be a sequence of leaves, not {flat_sequence!r}")
    if not expand_composites:
        return nest.pack_sequence_as(structure, flat_sequence)
    parts = iter(nest.pack_sequence_as(flatten(structure, True), flat_sequence))
    return nest.map_structure(
        lambda x: x.rebuilt(parts) if isinstance(x, Composite) else next(parts), structure
    )


def map_structure(
    func: Callable[..., object],
    *structure: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> Any:
    """`func` of the leaves at each place in several structures, nested in the same way."""
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types, expand_composites)
    columns = [flatten(x, expand_composites) for x in structure]
    return pack_sequence_as(structure[0], map(func, *columns), expand_composites)


def _kind(value: object) -> object:
    """Named tuples are alike if their names and fields are."""
    fields = getattr(value, "_fields", None)
    return (type(value).__name__, fields) if fields else type(value)


def _children(container: object) -> list[tuple[Hashable, object]]:
    """Each item with its key, field name or position, in the order that `flatten` has."""
    if isinstance(container, Mapping):
        return [(key, container[key]) for key in nest.sorted_keys(container)]
    items = container if isinstance(container, (list, tuple)) else ()
    return list(zip(getattr(container, "_fields", range(len(items))), items, strict=True))


def _outermost(container: object) -> object:
    """The same container, with leaves in place of its items."""
    if isinstance(container, Mapping):
        return dict.fromkeys(container)
    kind: Callable[..., object] = type(container)
    blanks = [None] * len(_children(container))
    return kind(*blanks) if hasattr(container, "_fields") else kind(blanks)


def _paired(
    first: object, second: object, check_types: bool, same_length: bool = True
) -> list[tuple[Hashable, object, object]]:
    """The items of two containers side by side, each pair with its key."""

    def differ() -> ValueError:
        return ValueError(f"The structures differ: {first!r} stands against {second!r}")

    if not (is_nested(first) and is_nested(second)):
        raise differ()
    keyed = isinstance(first, Mapping) and isinstance(second, Mapping)
    if check_types and not keyed and _kind(first) != _kind(second):
        raise TypeError(f"The structures differ: {type(first)} stands against {type(second)}")
    left, right = _children(first), _children(second)
    if len(left) > len(right) or (same_length and len(left) < len(right)):
        raise differ()
    if keyed:
        by_key = dict(right)
        if not all(key in by_key for key, _ in left):
            raise differ()
        right = [(key, by_key[key]) for key, _ in left]
    return [(key, x, y) for (key, x), (_, y) in zip(left, right, strict=False)]


def assert_same_structure(
    nest1: object, nest2: object, check_types: bool = True, expand_composites: bool = False
) -> None:
    """Raise ValueError if two structures nest differently, or TypeError for other containers."""
    if expand_composites:
        nest1, nest2 = _expanded(nest1), _expanded(nest2)
    if is_nested(nest1) or is_nested(nest2):
        for _, first, second in _paired(nest1, nest2, check_types):
            assert_same_structure(first, second, check_types)


def flatten_with_tuple_paths_up_to(
    shallow_tree: object,
    input_tree: object,
    check_types: bool = True,
    expand_composites: bool = False,
    check_subtrees_length: bool = True,
) -> list[tuple[Path, object]]:
    """`flatten_up_to`, with the keys and positions that lead to each part."""

    def walk(path: Path, shallow: object, tree: object) -> Iterator[tuple[Path, object]]:
        if not is_nested(shallow):
            yield path, tree
        elif not is_nested(tree):
            raise TypeError(f"The shallow structure has {shallow!r} where the input has {tree!r}")
        else:
            for key, x, y in _paired(shallow, tree, check_types, check_subtrees_length):
                yield from walk((*path, key), x, y)

    if expand_composites:
        shallow_tree, input_tree = _expanded(shallow_tree), _expanded(input_tree)
    return list(walk((), shallow_tree, input_tree))


def flatten_up_to(shallow_tree: object, input_tree: object, check_types: bool = True) -> list[Any]:
    """The parts of `input_tree` that stand where `shallow_tree` has its leaves."""
    return [x for _, x in flatten_with_tuple_paths_up_to(shallow_tree, input_tree, check_types)]


def flatten_with_tuple_paths(
    structure: object, expand_composites: bool = False
) -> list[tuple[Path, object]]:
    """Each leaf, after the keys, field names and positions that lead to it."""
    return flatten_with_tuple_paths_up_to(structure, structure, False, expand_composites)


def flatten_with_joined_string_paths(
    structure: object, separator: str = "/", expand_composites: bool = False
) -> list[tuple[str, object]]:
    """Each leaf, after its path as text."""
    leaves = flatten_with_tuple_paths(structure, expand_composites)
    return [(separator.join(map(str, path)), leaf) for path, leaf in leaves]


def yield_flat_paths(nest: object, expand_composites: bool = False) -> Iterator[Path]:
    """The path of each leaf, as a tuple."""
    return (path for path, _ in flatten_with_tuple_paths(nest, expand_composites))


def map_structure_with_tuple_paths_up_to(
    shallow_tree: object,
    func: Callable[..., object],
    *inputs: object,
    check_types: bool = True,
    expand_composites: bool = False,
) -> object:
    """`map_structure_up_to`, where `func` gets the path of the parts first."""
    if not inputs:
        raise ValueError("There must be at least one structure to map over")
    columns = (
        [
            x
            for _, x in flatten_with_tuple_paths_up_to(
                shallow_tree, tree, check_types, expand_composites
            )
        ]
        for tree in inputs
    )
    results = map(func, yield_flat_paths(shallow_tree, expand_composites), *columns)
    return pack_sequence_as(shallow_tree, results, expand_composites)


def map_structure_with_tuple_paths(
    func: Callable[..., object], *structure: object, **kwargs: bool
) -> object:
    """`map_structure`, where `func` gets the path of the leaves first, as a tuple."""
    return map_structure_with_tuple_paths_up_to(structure[0], func, *structure, **kwargs)


def map_structure_with_paths(
    func: Callable[..., object], *structure: object, **kwargs: bool
) -> object:
    """`map_structure`, where `func` gets the path of the leaves first, as text such as "a/0"."""
    return map_structure_with_tuple_paths(
        lambda path, *leaves: func("/".join(map(str, path)), *leaves), *structure, **kwargs
    )


def get_traverse_shallow_structure(
    traverse_fn: Callable[[object], object], structure: object, expand_composites: bool = False
) -> object:
    """A shallow tree of bools. `traverse_fn` says whether to enter a part, or each of its items."""
    structure = _expanded(structure) if expand_composites else structure
    answer, items = traverse_fn(structure), [x for _, x in _children(structure)]
    if isinstance(answer, bool) and not (answer and is_nested(structure)):
        return answer
    enter = [True] * len(items) if answer is True else [x for _, x in _children(answer)]
    fits = is_nested(structure) and (answer is True or is_nested(answer))
    if not (fits and len(enter) == len(items) and all(isinstance(x, bool) for x in enter)):
        raise TypeError(f"traverse_fn must give a bool, or one for each item, not {answer!r}")
    inner = (
        y and get_traverse_shallow_structure(traverse_fn, x)
        for x, y in zip(items, enter, strict=True)
    )
    return nest.pack_sequence_as(_outermost(structure), inner)


def map_structure_up_to(
    shallow_tree: object, func: Callable[..., object], *inputs: object, check_types: bool = True
) -> Any:
    """`map_structure` that goes only as deep as `shallow_tree`."""
    columns = [flatten_up_to(shallow_tree, tree, check_types) for tree in inputs]
    return pack_sequence_as(shallow_tree, map(func, *columns))


def assert_shallow_structure(
    shallow_tree: object, input_tree: object, check_types: bool = True
) -> None:
    """Raise unless `input_tree` nests as `shallow_tree` does, as far as that goes."""
    flatten_up_to(shallow_tree, input_tree, check_types)


def flatten_dict_items(dictionary: object) -> dict[Hashable, object]:
    """A dict of the leaves of each key, paired with those of its value."""
    if not isinstance(dictionary, Mapping):
        raise TypeError(f"Expected a dict, but got {dictionary!r}")
    pairs = [
        x
        for key, value in dictionary.items()
        for x in zip(flatten(key), flatten(value), strict=True)
    ]
    if len(dict(pairs)) < len(pairs):
        raise ValueError("The keys of the flattened dict are not unique")
    return dict(pairs)
