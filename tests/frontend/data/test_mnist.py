import functools
import gzip
import hashlib
import http.server
import struct
import threading

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.mnist import files
from graphflow.examples.tutorials.mnist import input_data, mnist


def write_idx(path, array):
    header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.astype(np.uint8).tobytes(), 1))


def write_bars(folder, train=30, test=10):
    """Stands in for MNIST: image i has a bar in row i % 10, and i in its last pixel."""
    folder.mkdir(parents=True)
    for split, count in {"train": train, "t10k": test}.items():
        index, images = np.arange(count), np.zeros((count, 28, 28), np.uint8)
        images[index, index % 10], images[:, -1, -1] = 255, index % 256
        write_idx(folder / f"{split}-images-idx3-ubyte.gz", images)
        write_idx(folder / f"{split}-labels-idx1-ubyte.gz", index % 10)
    return folder


def numbers(images):
    return np.rint(images[:, -1] * 255).astype(int).tolist()


@pytest.fixture
def bars(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHFLOW_MNIST_DIR", raising=False)
    return write_bars(tmp_path / "site" / "mnist")


@pytest.fixture
def mirror(bars, monkeypatch):
    """The address of `bars` on a loopback server."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=bars.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/mnist/"
        server.shutdown()


def test_splits_shapes_and_dtypes(bars):
    train, validation, test = input_data.read_data_sets(bars, validation_size=4)
    assert (train.images.shape, train.images.dtype, train.images.max()) == ((26, 784), "f4", 1)
    assert (numbers(validation.images), test.num_examples) == ([0, 1, 2, 3], 10)
    assert (train.labels.dtype, train.labels[0]) == (np.uint8, 4)
    raw = input_data.read_data_sets(bars, False, True, tf.uint8, False, 0).test
    assert (raw.images.shape, raw.images.max()) == ((10, 28, 28, 1), 255)
    assert np.array_equal(raw.labels, np.eye(10))
    with pytest.raises(ValueError, match="from 0 to 30"):
        input_data.read_data_sets(bars)


@pytest.mark.parametrize("look_first", [False, True])
def test_batches_follow_numpys_global_generator(bars, look_first):
    train = input_data.read_data_sets(bars, validation_size=0, seed=5).train
    if look_first:
        assert numbers(train.images) == [*range(30)]
    batches = [train.next_batch(12) for _ in range(5)]
    generator = np.random.RandomState(5)
    first = generator.permutation(30)
    second = first[generator.permutation(30)]
    images, labels = map(np.concatenate, zip(*batches, strict=True))
    assert numbers(images) == [*first, *second]
    assert labels.tolist() == [x % 10 for x in numbers(images)]
    assert (train.epochs_completed, numbers(train.images)) == (1, second.tolist())


def test_batches_in_order_and_fake_ones(bars):
    test = input_data.read_data_sets(bars, validation_size=0).test
    test.next_batch(8, shuffle=False)
    assert numbers(test.next_batch(4, shuffle=False)[0]) == [8, 9, 0, 1]
    fake = input_data.read_data_sets("nowhere", fake_data=True, one_hot=True).train
    assert fake.num_examples == 10000
    assert fake.next_batch(2, fake_data=True) == ([[1] * 784] * 2, [[1] + [0] * 9] * 2)


def test_the_shared_folder_serves_mnist_alone(bars, mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHFLOW_MNIST_DIR", str(write_bars(tmp_path / "shared", test=7)))
    read = functools.partial(input_data.read_data_sets, validation_size=0)
    assert read(tmp_path / "new", source_url=mirror).test.num_examples == 7
    assert list((tmp_path / "new").iterdir()) == []
    assert read(bars, source_url=mirror).test.num_examples == 10
    bars.rename(bars.with_name("fashion"))
    other = mirror.replace("mnist", "fashion")
    assert read(tmp_path / "new", source_url=other).test.num_examples == 10


def test_a_download_is_kept_only_if_its_checksum_is_right(bars, mirror, tmp_path, monkeypatch):
    folder = tmp_path / "data"
    with pytest.raises(ValueError, match="checksum is wrong"):
        input_data.read_data_sets(folder, source_url=mirror)
    with pytest.raises(OSError, match=r"404.*GRAPHFLOW_MNIST_DIR"):
        input_data.read_data_sets(folder, source_url=f"{mirror}absent")
    assert list(folder.iterdir()) == []
    for path in bars.iterdir():
        md5 = hashlib.md5(gzip.decompress(path.read_bytes())).hexdigest()
        monkeypatch.setitem(files.MD5, path.name, md5)
    data = input_data.read_data_sets(folder, validation_size=0, source_url=mirror)
    assert numbers(data.train.images) == [*range(30)]
    assert all((folder / path.name).read_bytes() == path.read_bytes() for path in bars.iterdir())


def test_a_damaged_file_is_named(bars):
    path = bars / "t10k-images-idx3-ubyte.gz"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{path.name} is damaged"):
        input_data.read_data_sets(bars)


def test_the_network_has_tensorflows_names():
    logits = mnist.inference(tf.placeholder(tf.float32, [None, 784]), 3, 2)
    mnist.training(mnist.loss(logits, [1]), 0.1)
    layers = ("hidden1", "hidden2", "softmax_linear")
    names = [f"{layer}/{part}" for layer in layers for part in ("weights", "biases")]
    assert [x.op.name for x in tf.global_variables()] == [*names, "global_step"]


def test_the_example_trains_and_leaves_checkpoints(graphtool, request, tmp_path, backend):
    script = request.config.rootpath / "examples" / "tutorials" / "mnist_feed_forward.py"
    folder = write_bars(tmp_path / "bars", train=5100, test=100)
    done = graphtool("exec", script, "--data_dir", folder, "--steps=100", "--rate=0.2")
    assert done.stdout.splitlines()[1:] == [
        f"  {split} accuracy 100.00%" for split in ("train", "validation", "test")
    ], done.stderr
    out = tmp_path / "logs" / "mnist"
    assert tf.train.load_variable(tf.train.latest_checkpoint(str(out)), "global_step") == 100
    *_, last = tf.train.summary_iterator(next(out.glob("events*")))
    assert (last.step, last.summary.value[0].tag) == (100, "loss")
