"""What worked beside TensorFlow 1, for test_repairs.py to run under `graphtool exec`."""

import fractions
import io
import os
import pickle
import sys
import unittest
from pathlib import Path

import numpy as np

refuses = unittest.TestCase().assertRaisesRegex


def install(name, source, requires=None):
    """Put a package in a folder of installed ones, and import it."""
    record = Path(f"site-packages/{name}-1.0.dist-info")
    record.mkdir(parents=True)
    (record / "RECORD").write_text(f"{name}.py,,\n")
    (record / "METADATA").write_text(f"Requires-Python: {requires}\n" if requires else "")
    (record.parent / f"{name}.py").write_text(source)
    sys.path.insert(0, os.path.abspath(record.parent))
    sys.path_importer_cache.clear()
    return __import__(name)


def check_python():
    import inspect
    import random
    import xml.etree.ElementTree as ET
    from collections import Iterable  # noqa: UP035

    assert isinstance([], Iterable) and fractions.gcd(4, 6) == 2
    assert sorted(random.sample({1, 2}, 2)) == [1, 2]
    assert inspect.getargspec(lambda a, **b: a).keywords == "b"
    assert [x.tag for x in ET.fromstring("<a><b/></a>").getchildren()] == ["b"]


def check_numpy():
    assert np.zeros(1, np.float).dtype == np.float64 and np.Inf > np.asscalar(np.int8([2]))
    assert np.reshape(a=[1, 2], newshape=(2, 1)).shape == (2, 1)
    assert "%.1f" % np.array([[2.5]]) == "2.5"  # noqa: UP031
    with refuses(TypeError, "scalars"):
        float(np.zeros(2))
    assert np.fromstring(np.int8([4]).tostring(), np.int8) == np.fromstring("4", int, sep=" ")
    assert np.vstack(np.ones(2) for _ in range(3)).shape == (3, 2)
    assert np.array([1], np.float32, copy=False).dtype == np.cast["float32"](1).dtype
    assert np.arange(3).ptp() == 2 and len(np.linspace(0, 1, 3.0)) == 3
    assert str([np.float32(0.5), np.sqrt(4)]) == "[0.5, 2.0]"
    assert pickle.loads(pickle.dumps(np.sqrt))(4) == 2 and np.maximum.reduce([1, 3]) == 3


def check_ragged_lists():
    weights = [np.ones([2, 3]), np.ones(2)]
    assert np.array([[1], [2, 3]]).tolist() == [[1], [2, 3]]
    assert np.shape(weights) == np.asarray(weights).shape == (2,)
    assert np.add(weights, weights)[1].tolist() == [2, 2]
    assert sorted(np.random.permutation([[1], [1, 2]])) == [[1], [1, 2]]
    with refuses(ValueError, "with a sequence"):
        np.array(weights, float)


def check_float32_stays_float32():
    single = np.ones(2, np.float32)
    for x in single * np.sqrt(2), (0.5 / np.sqrt(3)) * single, single - np.exp(-np.log(2)):
        assert x.dtype == np.float32
    assert (np.arange(2) * np.sqrt(2)).dtype == (np.float32(1) * np.sqrt(2)).dtype == np.float64
    assert (
        np.sqrt(4).astype(int) == 2 and type(pickle.loads(pickle.dumps(np.sqrt(2)))) is np.float64
    )


def check_only_old_packages_get_old_behaviour():
    source = "import numpy as np\nroot = np.sqrt\ndef ragged(): return np.array([[1], []])"
    assert install("ancient", source).ragged().shape == (2,)
    assert install("older", source, ">=3.6").ragged().shape == (2,)
    modern = install("modern", source, ">=3.10")
    assert type(modern.root) is np.ufunc
    with refuses(ValueError, "inhomogeneous"):
        modern.ragged()


class Runs:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def check_old_weights():
    kernel = np.arange(6, dtype=">f4").reshape(2, 3).T
    weights = {"conv": [kernel, np.float16(2)], "names": (np.array(["a", "bc"]), {1, 2})}
    np.save("w.npy", weights)
    np.savez("w.npz", w=weights, ragged=[kernel, kernel[0]])
    files = [io.BytesIO(pickle.dumps(weights, protocol)) for protocol in (0, 2, 5)]
    for found in np.load("w.npy").item(), np.load("w.npz")["w"].item(), *map(np.load, files):
        np.testing.assert_equal(found, weights)
        found["conv"][0] += 1
    python2 = (
        b"cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(I1\ntcnumpy\n"
        b"dtype\n(S'u1'\nI0\nI1\ntR(I3\nS'|'\nNNNI-1\nI-1\nI0\ntbI00\nS'\\xff'\ntb."
    )
    assert np.load(io.BytesIO(python2)).tolist() == [255]
    with refuses(ValueError, "allow_pickle"):
        np.load("w.npy", allow_pickle=False)
    np.save("other.npy", {"x": Runs()})
    np.savez("other.npz", x=[Runs()])
    for load in lambda: np.load("other.npy"), lambda: np.load("other.npz")["x"]:
        with refuses(ValueError, "mkdir.*allow_pickle=True"):
            load()
    assert not os.path.exists("ran")


def check_scipy():
    import scipy

    scipy.misc.imsave("a.png", [[-1.0, 0.0, 1.0]])
    from scipy.misc import imrotate, logsumexp
    from scipy.ndimage import imread
    from scipy.sparse.linalg.eigen.arpack import eigsh

    pixels = imread("a.png")
    assert pixels.tolist() == [[0, 128, 255]] and imread("a.png", mode="RGB").shape == (1, 3, 3)
    assert scipy.misc.imresize(pixels, (1, 6), "nearest").tolist() == [[0, 0, 128, 128, 255, 255]]
    assert [scipy.misc.imresize(pixels, size).shape for size in (200, 3.0)] == [(2, 6), (3, 9)]
    assert imrotate(pixels, 180).tolist() == [[255, 128, 0]] and logsumexp([0]) == 0
    assert eigsh is scipy.sparse.linalg.eigsh
    assert (scipy.eye(2) == scipy.sparse.eye(2).tocsr().A).all()
    assert scipy.stats.mode([1, 2, 2])[0][0] == 2


def check_pillow_and_matplotlib():
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("L", (4, 4)).resize((2, 2), Image.ANTIALIAS)
    assert ImageDraw.Draw(image).textsize("ab") == ImageFont.load_default().getsize("ab")
    source = "class RcParams: validate = {'pgf.preamble': str.strip}"
    assert install("matplotlib", source).RcParams.validate["pgf.preamble"](["a", "b"]) == "a\nb"


def check_h5py():
    import h5py

    with h5py.File("a.h5") as file:
        file["numbers"], file["text"], file.attrs["version"] = [1], "é", b"2.2.4"
        assert (file["numbers"].value, file["text"][()]) == ([1], "é")
        assert file.attrs["version"] == file.attrs.get("version") == b"2.2.4"


def check_pandas():
    import pandas as pd

    frame = pd.read_csv(io.StringIO("a b\n1 x\nNaN y"), delim_whitespace=True)
    assert frame["b"].values.dtype == object and frame.mean().tolist() == [1]
    assert frame.fillna(method="ffill").ix[1, 0] == frame.ix[0, "a"] == 1
    frame["a"].fillna(5, inplace=True)
    numbers = frame.drop("b", 1)
    numbers.values[0] = 2
    assert (numbers.as_matrix().tolist(), frame["a"].tolist()) == ([[2], [5]], [1, 5])
    assert frame.append({"a": 3, "b": "z"}, ignore_index=True).append(frame).shape == (5, 2)
    assert (pd.get_dummies(frame["b"]).values - 0).tolist() == [[1, 0], [0, 1]]


def check_scikit_learn():
    from sklearn.cluster import KMeans
    from sklearn.cross_validation import KFold
    from sklearn.externals import joblib
    from sklearn.metrics import confusion_matrix, mean_squared_error
    from sklearn.preprocessing import Imputer, OneHotEncoder
    from sklearn.utils.class_weight import compute_class_weight
    from sklearn.utils.linear_assignment_ import linear_assignment

    assert [test.tolist() for _, test in KFold(4, n_folds=2)] == [[0, 1], [2, 3]]
    joblib.dump(OneHotEncoder(sparse=False).fit([[1], [2]]), "encoder")
    assert joblib.load("encoder").transform([[2]]).tolist() == [[0, 1]]
    assert KMeans(2, n_jobs=4).get_params()["n_clusters"] == 2
    assert Imputer().fit_transform([[1], [np.nan]]).tolist() == [[1], [1]]
    assert confusion_matrix([0, 1], [0, 1], [1]).tolist() == [[1]]
    assert mean_squared_error([0], [3], squared=False) == 3
    assert compute_class_weight("balanced", [0, 1], [0, 1]).tolist() == [1, 1]
    assert linear_assignment([[1, 0], [0, 1]]).tolist() == [[0, 1], [1, 0]]


def check_old_generated_protos():
    source = r"""from google.protobuf import descriptor as _descriptor
DESCRIPTOR = _descriptor.FileDescriptor(
    name='a.proto', serialized_pb=_b('\n\x07a.proto"\x0e\n\x01A\x12\t\n\x01n\x18\x01 \x01(\x05'))
_A = _descriptor.Descriptor(name='A')"""
    assert install("a_pb2", source).A(n=3).SerializeToString() == b"\x08\x03"


if __name__ == "__main__":
    checks = [check for name, check in list(globals().items()) if name.startswith("check_")]
    for check in checks:
        check()
    print(len(checks), "checks")
