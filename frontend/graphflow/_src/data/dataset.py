"""Dataset: a recipe for a series of elements.

Arguments that only tune TensorFlow's threads, such as `num_parallel_calls`, change nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeVar

from graphflow._src.core import subgraph
from graphflow._src.core.build import apply, convert_to_tensor, get_static_value, is_tensor
from graphflow._src.core.sparse_tensor import SparseTensor
from graphflow._src.core.tensor import Operand, Tensor
from graphflow._src.core.typing import TensorLike
from graphflow._src.data import iterator
from graphflow._src.data.folding import last_element, scanned
from graphflow._src.data.generators import elements_of
from graphflow._src.data.options import Options
from graphflow._src.data.padding import padding_for
from graphflow._src.data.structure import Nestable, Structure, flatten_up_to, layout_of
from graphflow._src.ops import arrays
from graphflow._src.ops.assertions import checked
from graphflow._src.ops.elementwise import cast
from graphflow._src.ops.parsing import matching_files
from graphflow._src.ops.random import seed_attrs
from graphflow_format.ir import shapes
from graphflow_format.ir.dtypes import int32, int64
from graphflow_format.ir.shapes import Shape

AUTOTUNE = -1
Result = TypeVar("Result")

# What a traced function gives: the structure of the new dataset, and the function's outputs.
_Result = tuple[Structure, Sequence[Tensor]]


def as_count(value: TensorLike) -> Tensor:
    if is_tensor(value) and value.dtype.is_integer:
        return convert_to_tensor(cast(value, int64))
    return convert_to_tensor(value, int64)


def _require_dataset(value: object) -> Dataset:
    if not isinstance(value, Dataset):
        raise TypeError(f"Expected a Dataset, but got {value!r}")
    return value


def common_structure(datasets: Sequence[Dataset]) -> Structure:
    """What is known of an element that may be from any of them."""
    first, *others = (_require_dataset(x).structure for x in datasets)
    for other in others:
        first = first.with_shapes([shapes.either(*pair) for pair in first.paired_shapes(other)])
    return first


def _batch_dimension(batch_size: TensorLike, drop_remainder: TensorLike) -> Shape:
    size = get_static_value(batch_size) if get_static_value(drop_remainder) else None
    return (None if size is None else int(size),)


class Dataset(Nestable):
    """A recipe for a series of elements, each a tensor or tuples and dicts of tensors."""

    def __init__(self, tensor: Tensor, structure: Structure) -> None:
        self.tensor, self.structure = tensor, structure

    def with_tensor(self, tensor: Tensor) -> Dataset:
        return Dataset(tensor, self.structure)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} shapes: {self.output_shapes}, types: {self.output_types}>"

    def __iter__(self) -> NoReturn:
        raise RuntimeError(
            "graphflow has no eager mode, so a dataset cannot be iterated over. Run"
            " make_one_shot_iterator().get_next() in a session."
        )

    def make_one_shot_iterator(self) -> iterator.Iterator:
        """An iterator that needs no initializing, and passes over the elements once."""
        return iterator.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> iterator.Iterator:
        """An iterator that starts over each time its `initializer` runs."""
        return iterator.make_initializable_iterator(self, shared_name)

    # Sources

    @staticmethod
    def from_tensors(tensors: object) -> Dataset:
        """A dataset whose one element is `tensors`."""
        if isinstance(tensors, Dataset):
            return Dataset.from_tensor_slices([tensors])
        structure, components = Structure.of_value(tensors)
        return Dataset(apply("TensorDataset", components), structure)

    @staticmethod
    def from_tensor_slices(tensors: object) -> Dataset:
        """An element for each row of `tensors`, with the same structure."""
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Dataset):
            like = Dataset(tensors[0].tensor, common_structure(tensors))
            nested = apply("NestedDataset", [x.tensor for x in tensors])
            return Dataset(nested, Structure.of_value(like)[0])
        structure, components = Structure.of_value(tensors, by_rows=True)
        return Dataset(apply("TensorSliceDataset", components), structure.without_first_axis())

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: SparseTensor) -> Dataset:
        """For each row, its indices, values and shape."""
        return Dataset.from_tensor_slices(sparse_tensor).map(lambda row: row.components())

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[object]],
        output_types: object,
        output_shapes: object = None,
        args: Iterable[TensorLike] | None = None,
    ) -> Dataset:
        """What `generator(*args)` yields. It is called again for each pass."""
        if not callable(generator):
            raise TypeError("`generator` must be callable: pass the function, not its result")
        structure = Structure.declared(output_types, output_shapes)
        elements = elements_of(generator, structure)
        return Dataset(
            apply("GeneratorDataset", list(() if args is None else args), generator=elements),
            structure,
        )

    @staticmethod
    def range(*args: TensorLike) -> Dataset:
        """int64 scalars, with the arguments of Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes one to three arguments, not {len(args)}")
        bounds = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        return Dataset(apply("RangeDataset", *map(as_count, bounds)), Structure.declared(int64, []))

    @staticmethod
    def zip(datasets: object) -> Dataset:
        """The elements of a tuple or dict of datasets in step, until one of them ends."""
        datasets = tuple(datasets) if isinstance(datasets, list) else datasets
        outer = Structure(layout_of(datasets), ())
        parts = [_require_dataset(x) for x in flatten_up_to(outer.layout, datasets)]
        layout = outer.pack(x.structure.layout for x in parts)
        structure = Structure(layout, [leaf for x in parts for leaf in x.structure.types])
        return Dataset(apply("ZipDataset", [x.tensor for x in parts]), structure)

    @staticmethod
    def list_files(
        file_pattern: TensorLike, shuffle: bool | None = None, seed: int | Operand | None = None
    ) -> Dataset:
        """The files that match, shuffled unless `shuffle` is False."""
        names = matching_files(file_pattern)
        count = arrays.size(names)
        found = checked(names, count > 0, f"No files matched pattern: {file_pattern!s}")
        dataset = Dataset.from_tensor_slices(found)
        return dataset.shuffle(count, seed) if shuffle is None or shuffle else dataset

    # Transformations

    def _then(self, op_type: str, *counts: TensorLike, **attrs: object) -> Dataset:
        """A dataset with elements like these."""
        with self.tensor.graph.as_default():
            tensor = apply(op_type, self.tensor, *map(as_count, counts), name=None, **attrs)
        return Dataset(tensor, self.structure)

    def _calling(
        self,
        op_type: str,
        function: Callable[..., Result],
        finish: Callable[[Result], _Result],
        *counts: TensorLike,
    ) -> Dataset:
        """A dataset whose op calls `function`, with a tuple spread over its parameters."""
        graph, structures = self.tensor.graph, []

        def flat(*parameters: Tensor) -> Sequence[Tensor]:
            element = self.structure.element(parameters)
            structure, outputs = finish(
                function(*element) if type(element) is tuple else function(element)
            )
            structures.append(structure)
            return outputs

        with graph.as_default():
            # In TensorFlow a function is a graph of its own, whose random ops are numbered anew.
            outer, graph.next_op_seed = graph.next_op_seed, 0
            try:
                program, captures, controls = subgraph.trace(
                    flat, self.structure.carriers, "function"
                )
            finally:
                graph.next_op_seed = outer
            with graph.control_dependencies(controls):
                tensor = apply(op_type, self.tensor, captures, *map(as_count, counts), f=program)
        return Dataset(tensor, structures[0])

    def map(
        self, map_func: Callable[..., object], num_parallel_calls: TensorLike | None = None
    ) -> Dataset:
        """`map_func` of each element. A tuple is spread over its parameters."""

        def finish(result: object) -> _Result:
            return Structure.of_value(tuple(result) if isinstance(result, list) else result)

        return self._calling("MapDataset", map_func, finish)

    map_with_legacy_function = map

    def filter(self, predicate: Callable[..., TensorLike]) -> Dataset:
        """The elements for which `predicate` gives True."""
        return self._calling(
            "FilterDataset", predicate, lambda keep: (self.structure, [convert_to_tensor(keep)])
        )

    def flat_map(self, map_func: Callable[..., Dataset]) -> Dataset:
        """The elements of the datasets that `map_func` makes, one dataset after another."""
        return self.interleave(map_func, 1)

    def interleave(
        self,
        map_func: Callable[..., Dataset],
        cycle_length: TensorLike = AUTOTUNE,
        block_length: TensorLike = 1,
        num_parallel_calls: TensorLike | None = None,
    ) -> Dataset:
        """Like `flat_map`, but `cycle_length` datasets take turns, of `block_length` elements."""

        def finish(result: object) -> _Result:
            dataset = _require_dataset(result)
            return dataset.structure, [dataset.tensor]

        return self._calling("InterleaveDataset", map_func, finish, cycle_length, block_length)

    def _batched(
        self,
        op_type: str,
        structure: Structure,
        size: TensorLike,
        drop: TensorLike,
        *padding: TensorLike,
    ) -> Dataset:
        with self.tensor.graph.as_default():
            tensor = apply(op_type, self.tensor, as_count(size), drop, *padding)
        first = _batch_dimension(size, drop)
        return Dataset(tensor, structure.reshaped(lambda shape: shapes.join(first, shape)))

    def batch(self, batch_size: TensorLike, drop_remainder: TensorLike = False) -> Dataset:
        """Stacks of `batch_size` elements. The last may be smaller, unless `drop_remainder`."""
        return self._batched("BatchDataset", self.structure, batch_size, drop_remainder)

    def padded_batch(
        self,
        batch_size: TensorLike,
        padded_shapes: object = None,
        padding_values: object = None,
        drop_remainder: TensorLike = False,
    ) -> Dataset:
        """Like `batch`, with each axis padded to `padded_shapes`, or else to its longest."""
        if self.structure.has_sparse:
            raise TypeError("padded_batch takes only dense tensors. `batch` pads sparse ones.")
        with self.tensor.graph.as_default():
            known, padding = padding_for(self.structure, padded_shapes, padding_values)
        padded = self.structure.with_shapes(known)
        return self._batched("PaddedBatchDataset", padded, batch_size, drop_remainder, padding)

    def unbatch(self) -> Dataset:
        """The rows of each element."""
        source, rows = self, self.structure.without_first_axis()
        if self.structure.has_sparse:
            source = self._calling(
                "MapDataset", lambda *parts: parts, lambda x: Structure.of_value(x, by_rows=True)
            )
        return Dataset(apply("UnbatchDataset", source.tensor), rows)

    def shuffle(
        self,
        buffer_size: TensorLike,
        seed: int | Operand | None = None,
        reshuffle_each_iteration: bool | None = None,
    ) -> Dataset:
        """Each element is drawn at random from a buffer of the next `buffer_size`."""
        again = reshuffle_each_iteration is None or reshuffle_each_iteration
        with self.tensor.graph.as_default():
            if isinstance(seed, Operand) and (known := get_static_value(seed)) is not None:
                seed = int(known)
            if isinstance(seed, Operand):
                pair = seed_attrs(1)["seed"], as_count(seed) % int32.max
                return self._then(
                    "FedShuffleDataset", buffer_size, *pair, reshuffle_each_iteration=again
                )
            seeds = seed_attrs(seed)
        return self._then("ShuffleDataset", buffer_size, reshuffle_each_iteration=again, **seeds)

    def repeat(self, count: TensorLike | None = None) -> Dataset:
        """The elements `count` times over, or for ever with None or -1."""
        return self._then("RepeatDataset", -1 if count is None else count)

    def skip(self, count: TensorLike) -> Dataset:
        """All but the first `count` elements."""
        return self._then("SkipDataset", count)

    def take(self, count: TensorLike) -> Dataset:
        """The first `count` elements, or all with -1."""
        return self._then("TakeDataset", count)

    def shard(self, num_shards: TensorLike, index: TensorLike) -> Dataset:
        """Every `num_shards`th element, starting at position `index`."""
        return self._then("ShardDataset", num_shards, index)

    def concatenate(self, dataset: Dataset) -> Dataset:
        """These elements, and then those of `dataset`."""
        structure = common_structure([self, dataset])
        return Dataset(apply("ConcatenateDataset", self.tensor, dataset.tensor), structure)

    def cache(self, filename: TensorLike = "") -> Dataset:
        """The same elements, kept after the first whole pass: in memory, or in `filename`.cache."""
        if not (is_tensor(filename) or filename):
            return self._then("CacheDataset")
        return self.with_tensor(apply("FileCacheDataset", self.tensor, filename))

    def window(
        self,
        size: TensorLike,
        shift: TensorLike | None = None,
        stride: TensorLike = 1,
        drop_remainder: TensorLike = False,
    ) -> Dataset:
        """A dataset of `size` values for each part of an element, every `shift` elements."""
        with self.tensor.graph.as_default():
            counts = map(as_count, (size, size if shift is None else shift, stride))
            tensor = apply("WindowDataset", self.tensor, *counts, drop_remainder)
        parts = (Dataset(tensor, Structure(None, [leaf])) for leaf in self.structure.types)
        return Dataset(tensor, Structure.of_value(self.structure.pack(parts))[0])

    def reduce(self, initial_state: object, reduce_func: Callable[..., object]) -> Any:
        """Tensors of the last `state = reduce_func(state, element)`, found anew in each run."""

        def step(state: object, element: object) -> tuple[object, object]:
            after = reduce_func(state, element)
            return after, after

        with self.tensor.graph.as_default():
            states = Dataset(*scanned(self, initial_state, step))
            return last_element(Dataset.from_tensors(initial_state).concatenate(states), False)

    def with_options(self, options: Options) -> Dataset:
        """The same dataset. Options tune TensorFlow's engine, and change no element."""
        if not isinstance(options, Options):
            raise TypeError(f"options must be a tf.data.Options, not {options!r}")
        return self

    def prefetch(self, buffer_size: TensorLike) -> Dataset:
        """The same dataset. Elements are made when they are asked for, a chunk at a time."""
        return self

    def enumerate(self, start: TensorLike = 0) -> Dataset:
        """Pairs of a count from `start` and an element."""
        with self.tensor.graph.as_default():
            return Dataset.zip((Dataset.range(start, int64.max), self))

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """`transformation_func(self)`, so that it can stand in a chain of calls."""
        return _require_dataset(transformation_func(self))
