"""MNIST in memory, served in batches in the order that TensorFlow serves them."""

from __future__ import annotations

import contextlib
import functools
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from graphflow._src.core.typing import DTypeLike
from graphflow._src.mnist import files
from graphflow._src.mnist.files import DEFAULT_SOURCE_URL
from graphflow._src.ops.random import get_seed
from graphflow_format.ir.dtypes import Array, as_dtype, float32, uint8
from graphflow_format.system.atomic import StrPath

_FAKE_EXAMPLES = 10000


def dense_to_one_hot(labels_dense: Array, num_classes: int) -> Array:
    """A row for each label, with 1 in the label's column and 0 elsewhere."""
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_images(f: IO[bytes]) -> Array:
    """The pixels in an IDX file, as bytes of shape [images, rows, columns, 1]."""
    return files.decode(f.read(), 3, f.name)[..., None]


def extract_labels(f: IO[bytes], one_hot: bool = False, num_classes: int = 10) -> Array:
    """The class numbers in an IDX file, or one-hot rows."""
    labels = files.decode(f.read(), 1, f.name)
    return dense_to_one_hot(labels, num_classes) if one_hot else labels


class DataSet:
    """Images and their labels, served in batches.

    Pixels stay bytes, a quarter of the size, until a batch or `images` is asked for. The private
    names are TensorFlow's, because programs read and set them.
    """

    def __init__(
        self,
        images: Any,
        labels: Any,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: DTypeLike = float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        graph_seed, op_seed = get_seed(seed)
        if graph_seed is not None:
            np.random.seed(graph_seed if seed is None else op_seed)
        self._dtype = as_dtype(dtype)
        if self._dtype not in (uint8, float32):
            raise TypeError(f"Images must be uint8 or float32, not {self._dtype.name}")
        if fake_data:
            self._images = images
        elif len(images) != len(labels):
            raise ValueError(f"There are {len(images)} images but {len(labels)} labels")
        elif reshape:
            images = images.reshape(len(images), images.shape[1] * images.shape[2])
        self._pixels, self._labels, self.one_hot = images, labels, one_hot
        self._num_examples = _FAKE_EXAMPLES if fake_data else len(images)
        self._epochs_completed = self._index_in_epoch = 0

    def _scaled(self, pixels: Array) -> Array:
        if self._dtype is uint8:
            return pixels
        scaled = pixels.astype(np.float32)
        scaled *= 1 / 255
        return scaled

    @functools.cached_property
    def _images(self) -> Array:
        return self._scaled(self._pixels)

    @property
    def images(self) -> Array:
        return self._images

    @property
    def labels(self) -> Any:
        return self._labels

    @property
    def num_examples(self) -> int:
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        return self._epochs_completed

    def _shuffle(self) -> None:
        order = np.random.permutation(self._num_examples)
        for name in ("_images" if "_images" in vars(self) else "_pixels", "_labels"):
            setattr(self, name, np.take(getattr(self, name), order, axis=0))

    def _rows(self, start: int, count: int) -> tuple[Array, Array]:
        self._index_in_epoch = start + count
        rows = slice(start, start + count)
        images = self._images[rows] if "_images" in vars(self) else self._scaled(self._pixels[rows])
        return images, self._labels[rows]

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[Any, Any]:
        """The next images and labels. A batch that passes an epoch's end goes on into the next."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        start = self._index_in_epoch
        if shuffle and start == self._epochs_completed == 0:
            self._shuffle()
        left = self._num_examples - start
        if batch_size <= left:
            return self._rows(start, batch_size)
        old_images, old_labels = self._rows(start, left)
        self._epochs_completed += 1
        if shuffle:
            self._shuffle()
        images, labels = self._rows(0, batch_size - left)
        return np.concatenate([old_images, images]), np.concatenate([old_labels, labels])


class Datasets(NamedTuple):
    """The three splits of MNIST."""

    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: StrPath,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: DTypeLike = float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = DEFAULT_SOURCE_URL,
) -> Datasets:
    """MNIST from `train_dir`, downloaded if need be.

    The validation set is the first `validation_size` of the training images.
    """
    data_set = functools.partial(DataSet, one_hot=one_hot, dtype=dtype, reshape=reshape, seed=seed)
    if fake_data:
        return Datasets(*(data_set([], [], fake_data=True) for _ in Datasets._fields))
    folder, source = Path(train_dir), source_url or DEFAULT_SOURCE_URL

    def read(split: str) -> tuple[Array, Array]:
        images = files.load(f"{split}-images-idx3-ubyte.gz", 3, folder, source)
        labels = files.load(f"{split}-labels-idx1-ubyte.gz", 1, folder, source)
        return images[..., None], dense_to_one_hot(labels, 10) if one_hot else labels

    # Programs go on to write there, even when the data came from elsewhere.
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be from 0 to {len(images)}, not {validation_size}")
    return Datasets(
        data_set(images[validation_size:], labels[validation_size:]),
        data_set(images[:validation_size], labels[:validation_size]),
        data_set(*test),
    )
