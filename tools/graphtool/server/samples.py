"""Inputs with which to warm a signature and to try it: those that its model brings, or made up."""

from __future__ import annotations

import io
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from graphflow._src.workflows.comparison import made_up
from graphflow_format.ir.dtypes import Array, string
from graphflow_format.ir.shapes import TensorType
from graphflow_format.tensorflow import messages
from graphflow_format.tensorflow.records import read_records
from graphflow_format.tensorflow.tensor_proto import read_tensor
from graphtool.server import examples
from graphtool.server.documents import Json
from graphtool.server.functions import Feature, Feeds, Function
from graphtool.server.tensors import binary

WARMUP_FILE = Path("assets.extra", "tf_serving_warmup_requests")
_MOST_RECORDED = 1000
# A row has so many words in a text, or values in a sparse feature. That shows whether a short
# row's result changes with the longest.
_LENGTHS = (1, 3, 1, 2, 5, 1, 4, 2)
# What is tried for a size that the signature leaves open.
_OPEN_SIZES = (32, 224)
_WORDS_OF_A_VOCABULARY = 8


def _examples_in(given: messages.Input) -> Feeds:
    listed = getattr(given, given.WhichOneof("kind") or "example_list")
    return {"inputs": np.array([listed.context + x for x in listed.examples], object)}


def recorded(folder: Path) -> Iterator[tuple[str, Feeds]]:
    """The signature and the inputs of each request in TensorFlow Serving's warm-up file."""
    if not (folder / WARMUP_FILE).is_file():
        return
    with open(folder / WARMUP_FILE, "rb") as file:
        for record in itertools.islice(read_records(file), _MOST_RECORDED):
            log = messages.parse(messages.PredictionLog, record)
            kind = log.WhichOneof("kind")
            if kind == "predict_log":
                request = log.predict_log.request
                feeds = {name: read_tensor(x) for name, x in request.inputs.items()}
                yield request.model_spec.signature_name, feeds
            elif kind:
                request = getattr(log, kind).request
                for task in getattr(request, "tasks", [request]):
                    yield task.model_spec.signature_name, _examples_in(request.input)


def _jpeg(generator: np.random.Generator) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(generator.integers(256, size=(64, 64, 3), dtype=np.uint8)).save(file, "JPEG")
    return file.getvalue()


def _vocabularies(function: Function, generator: np.random.Generator) -> Iterator[list[bytes]]:
    """What a model's strings may be: pictures, the words that it holds, or numbers."""
    nodes = list(function.program.walk())
    if any(x.op == "DecodeImage" for x in nodes):
        yield [_jpeg(generator) for _ in _LENGTHS]
    held = (x.attrs["value"] for x in nodes if x.op == "Const" and x.types[0].dtype is string)
    if words := [word for x in held if x.ndim == 1 for word in x[:_WORDS_OF_A_VOCABULARY]]:
        yield words
    yield [b"0", b"1", b"2"]


class _Maker:
    def __init__(self, words: list[bytes], open_size: int, uneven: bool) -> None:
        self._words, self._open_size = np.array(words, object), open_size
        self._length: Callable[[int], int] = lambda row: _LENGTHS[row % 8] if uneven else 1
        self._generator = np.random.default_rng(0)

    def _values(self, kind: TensorType) -> Array:
        if kind.dtype is string:
            sizes = [size or 0 for size in kind.shape or ()]
            return np.asarray(self._words[self._generator.integers(len(self._words), size=sizes)])
        return made_up(kind, self._generator)

    def _example(self, features: Mapping[str, Feature], row: int) -> bytes:
        length, values = self._length(row), dict[str, Json]()
        for name, (dtype, shape) in features.items():
            count = (
                length if shape is None else math.prod(length if x is None else x for x in shape)
            )
            items = self._values(TensorType(dtype, (count,))).tolist()
            values[name] = [*map(binary, items)] if dtype is string else items
        return examples.serialized(values)

    def _input(self, function: Function, name: str, rows: int) -> Array:
        dtype, declared, _ = function.inputs[name]
        shape = [
            size if size is not None else self._open_size if axis else rows
            for axis, size in enumerate((None,) if declared is None else declared)
        ]
        if dtype is not string:
            return self._values(TensorType(dtype, tuple(shape)))
        features, places = function.features.get(name), range(math.prod(shape))
        if features is None:
            words = (self._values(TensorType(string, (self._length(at),))) for at in places)
            return np.array([*map(b" ".join, words)], object).reshape(shape)
        return np.array([self._example(features, at) for at in places], object).reshape(shape)

    def feeds(self, function: Function, rows: int) -> Feeds:
        names = (x for x in function.inputs if x in function.by_row or x not in function.defaults)
        return function.defaults | {name: self._input(function, name, rows) for name in names}


def guesses(function: Function, rows: int, uneven: bool = False) -> Iterator[Feeds]:
    """Inputs that a signature may take, the likeliest first."""
    is_open = any(None in (x.shape or ())[1:] for x in function.inputs.values())
    has_strings = any(x.dtype is string for x in function.inputs.values())
    for words in _vocabularies(function, np.random.default_rng(0)) if has_strings else [[]]:
        for size in _OPEN_SIZES if is_open else _OPEN_SIZES[:1]:
            yield _Maker(words, size, uneven).feeds(function, rows)
