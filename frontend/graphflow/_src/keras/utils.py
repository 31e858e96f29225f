"""The rest of keras.utils."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from graphflow._src.keras.engine.network import Network
from graphflow._src.layers.typing import Sizes
from graphflow._src.layers.windows import sizes_for_rank
from graphflow_backends.extras import require
from graphflow_format.ir.dtypes import Array

if TYPE_CHECKING:
    from pygraphviz import AGraph

T = TypeVar("T")


def to_categorical(
    y: ArrayLike, num_classes: int | None = None, dtype: DTypeLike = "float32"
) -> Array:
    """For each number of a class, a vector with a one at that position."""
    classes = np.asarray(y, int)
    classes = classes[..., 0] if classes.ndim > 1 and classes.shape[-1] == 1 else classes
    vectors = np.zeros((*classes.shape, num_classes or classes.max() + 1), dtype)
    np.put_along_axis(vectors, classes[..., None], 1, -1)
    return vectors


def normalize(x: ArrayLike, axis: int = -1, order: float = 2) -> Array:
    """An array divided by its norms along `axis`. Zeros stay zeros."""
    norms = np.atleast_1d(np.linalg.norm(np.asarray(x), order, axis))
    return np.asarray(x / np.expand_dims(np.where(norms == 0, 1, norms), axis))


def to_list(x: T | list[T]) -> list[T]:
    """A list as it is, and anything else in a list."""
    return x if isinstance(x, list) else [x]


def conv_output_length(
    input_length: int | None, filter_size: int, padding: str, stride: int, dilation: int = 1
) -> int | None:
    """The size of a convolution's output along one axis."""
    if input_length is None:
        return None
    overhang = {"same": 0, "causal": 0, "valid": -1, "full": 1}[padding] * (filter_size - 1)
    return (input_length + overhang * dilation + stride - 1) // stride


def normalize_tuple(value: Sizes, n: int, name: str) -> tuple[int, ...]:
    """`n` sizes, from as many or from one for all."""
    return sizes_for_rank(name, value, n)


class HDF5Matrix:
    """Rows of a dataset in an HDF5 file, which are read as they are needed."""

    def __init__(
        self, datapath: str, dataset: str, start: int = 0, end: int | None = None,
        normalizer: Callable[[Array], Array] | None = None,
    ) -> None:  # fmt: skip
        require("keras", "HDF5Matrix")
        import h5py

        self.data, self.normalizer = h5py.File(datapath, "r")[dataset], normalizer
        self._rows = np.arange(len(self.data))[start:end]
        first = self[:1]
        self.shape, self.dtype = (len(self._rows), *first.shape[1:]), first.dtype
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, key: int | slice | Sequence[int] | Array) -> Array:
        values: Array = self.data[self._rows[key]]
        return values if self.normalizer is None else self.normalizer(values)


def multi_gpu_model(
    model: Network, gpus: object, cpu_merge: bool = True, cpu_relocation: bool = False
) -> Network:
    """Always refuses: a session runs on one device."""
    raise ValueError("A session runs on one device. graphflow.parallel trains on several")


def _draw(graph: AGraph, model: Network, show_shapes: bool, show_names: bool, nested: bool) -> None:
    for layer in model._layers or model.layers:
        label = f"{layer.name}: " * show_names + type(layer).__name__
        if show_shapes and layer.inbound_nodes:
            label += f"\ninput: {layer.input_shape}\noutput: {layer.output_shape}"
        graph.add_node(id(layer), label=label, shape="box")
        if nested and isinstance(layer, Network):
            inside = graph.add_subgraph(name=f"cluster_{id(layer)}", label=layer.name)
            _draw(inside, layer, show_shapes, show_names, nested)
    for node in model._nodes:
        for source in node.sources():
            graph.add_edge(id(source.layer), id(node.outbound_layer))


class _Drawing:
    """A graph of pygraphviz, with the methods of pydot's that programs call."""

    def __init__(self, graph: AGraph) -> None:
        self.graph = graph

    def create(self, prog: str = "dot", format: str = "ps") -> bytes:
        return bytes(self.graph.draw(format=format, prog=prog))

    def to_string(self) -> str:
        return str(self.graph)


def model_to_dot(
    model: Network, show_shapes: bool = False, show_layer_names: bool = True, rankdir: str = "TB",
    expand_nested: bool = False, dpi: int = 96,
) -> _Drawing:  # fmt: skip
    """A drawing of the layers, whose `create(format="svg")` gives a picture."""
    require("view", "A picture of a model")
    import pygraphviz

    graph = pygraphviz.AGraph(directed=True, rankdir=rankdir, dpi=dpi)
    _draw(graph, model, show_shapes, show_layer_names, expand_nested)
    return _Drawing(graph)


def plot_model(
    model: Network, to_file: str = "model.png", show_shapes: bool = False,
    show_layer_names: bool = True, rankdir: str = "TB", expand_nested: bool = False, dpi: int = 96,
) -> None:  # fmt: skip
    """Write a picture of the layers. Without the `view` extra it only warns."""
    try:
        drawing = model_to_dot(model, show_shapes, show_layer_names, rankdir, expand_nested, dpi)
    except ImportError as error:
        warnings.warn(str(error), stacklevel=2)
        return
    picture = drawing.create(format=os.path.splitext(to_file)[1][1:] or "png")
    with open(to_file, "wb") as file:
        file.write(picture)
