"""The demo, and the MNIST example on a small stand-in for its data."""

import gzip
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_demo(python, tmp_path):
    done = python(EXAMPLES / "demo.py", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "They agree.")


def test_mnist_mlp_learns_and_resumes(python, tmp_path):
    random = np.random.default_rng(0)
    patterns = random.integers(0, 200, (10, 784))
    for split, count in (("train", 2000), ("t10k", 100)):
        labels = random.integers(0, 10, count)
        images = patterns[labels] + random.integers(0, 56, (count, 784))
        for kind, header, values in (("images-idx3", 16, images), ("labels-idx1", 8, labels)):
            content = gzip.compress(bytes(header) + values.astype(np.uint8).tobytes(), 1)
            (tmp_path / f"{split}-{kind}-ubyte.gz").write_bytes(content)
    python(EXAMPLES / "mnist_mlp.py", ".", "--epochs", 2, "--save", "m.gf")
    done = python(EXAMPLES / "mnist_mlp.py", ".", "--epochs", 1, "--resume", "m.gf")
    assert done.stdout == "step 60: test accuracy 100.00%\n"
