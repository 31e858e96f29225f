"""tf.load and graphtool on the files of every Keras."""

import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import graphflow as tf
import keras_files
from graphflow._src.keras.layers import functions
from graphtool.commands.convert import convert
from keras_helpers import draws

keras, L = tf.keras, tf.keras.layers
REAL = Path(__file__).parents[2] / "data" / "keras"
LATER = sorted(x.name for x in (REAL / "later").iterdir() if x.suffix != ".npz")
CHAIN = REAL / "later" / "chain_keras.keras"


def _check(model, path):
    recorded = np.load(path.with_suffix(".npz"))
    inputs = {key[3:]: x for key, x in recorded.items() if key.startswith("in/")}
    if len(inputs) == 1:
        inputs = dict(zip(model.inputs, inputs.values(), strict=True))
    outputs = model.run(**inputs)
    assert len(outputs) == len(recorded) - len(inputs)
    for at, (name, y) in enumerate(outputs.items()):
        expected = recorded[f"out/{at}"]
        assert y.shape == expected.shape, name
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(y, expected, 1e-4, 2e-5 * abs(expected).max(), err_msg=name)
        else:
            np.testing.assert_equal(y.astype(expected.dtype), expected, name)


def _edited(source, path, edit):
    """A copy of an archive, whose config has been through `edit`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, edit(data.decode()) if name == "config.json" else data)
    return path


@pytest.mark.parametrize("name", LATER)
def test_a_later_keras_file_gives_keras_outputs(name):
    path = REAL / "later" / name
    _check(tf.load(path, "numpy"), path)


@pytest.mark.parametrize("name", ["tf.keras.h5", "keras.h5"])
def test_an_older_file_gives_keras_outputs(name):
    with keras.utils.custom_object_scope({"doubled": keras_files.doubled}):
        model = tf.load(REAL / name, "numpy")
    (y,) = model.run(**dict.fromkeys(model.inputs, keras_files.WORDS)).values()
    with h5py.File(REAL / name) as file:
        np.testing.assert_allclose(y.ravel(), file.attrs["expected"][:-2], 1e-4, 1e-6)


def test_a_converted_file_keeps_its_vocabularies(tmp_path):
    path = REAL / "later" / "features_keras.keras"
    convert(path, tmp_path / "model.gf")
    _check(tf.load(tmp_path / "model.gf", "numpy"), path)


def test_an_unzipped_archive_opens(tmp_path):
    zipfile.ZipFile(CHAIN).extractall(tmp_path)
    _check(tf.load(tmp_path, "numpy"), CHAIN)


def test_frozen_layers_stay_frozen():
    model = tf.load(REAL / "later" / "sharing_keras.keras", "numpy")
    assert sum(v.trainable for v in model.variables.values()) == 6
    assert len(model.variables) == 14


def test_a_stateful_layer_keeps_its_state_between_runs(tmp_path):
    original = keras.Sequential([L.GRU(2, stateful=True, batch_input_shape=(2, 3, 1), name="y")])
    original.save(tmp_path / "model.h5")
    model, x = tf.load(tmp_path / "model.h5", "numpy"), draws(2, 3, 1)
    for _ in range(2):
        np.testing.assert_allclose(model.run("y", y_input=x), original.predict(x), 1e-5)


def test_code_is_refused_unless_it_is_allowed(tmp_path, monkeypatch):
    path = tmp_path / "model.h5"
    keras.Sequential([L.Lambda(lambda x: 3 * x, name="y", input_shape=(1,))]).save(path)
    monkeypatch.setattr(functions, "_STORED", {})  # as in another process
    monkeypatch.setattr(functions, "_OWN_CODE", set())
    with pytest.raises(tf.errors.PermissionDeniedError, match="layer y holds Python code"):
        tf.load(path)
    assert tf.load(path, "numpy", allow_code=True).run("y", y_input=[[2]]) == 6


@pytest.mark.parametrize("symbol", ["io.read_file", "compat.v1.py_func", "math.__class__"])
def test_a_file_calls_only_listed_functions(symbol, tmp_path):
    source, path = REAL / "later" / "operations_tf_keras.keras", tmp_path / "model.keras"
    _edited(source, path, lambda text: text.replace('"math.pow"', json.dumps(symbol)))
    with pytest.raises(tf.errors.UnimplementedError, match="not among the functions"):
        tf.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"BatchNormalization"', '"Mine"', r"\(Mine\).*no such layer"),
        ('"keras.layers", "class_name": "Dense"', 'null, "class_name": "Dense"', "no such layer"),
        ('"use_bias": true', '"use_bias": true, "lora_rank": 4', "no argument lora_rank"),
        ('"name": "float32"', '"name": "int8_from_float32"', "quantized"),
    ],
)
def test_a_layer_that_cannot_be_opened_is_named(old, new, message, tmp_path):
    path = _edited(CHAIN, tmp_path / "model.keras", lambda text: text.replace(old, new))
    with pytest.raises(tf.errors.UnimplementedError, match=message):
        tf.load(path)


@pytest.mark.parametrize("source", [CHAIN, REAL / "keras.h5"])
def test_a_file_that_is_cut_off_is_called_damaged(source, tmp_path):
    (path := tmp_path / source.name).write_bytes(source.read_bytes()[:3000])
    with pytest.raises(tf.errors.DataLossError, match="is damaged"):
        tf.load(path)


def test_weights_alone_are_not_called_damaged(tmp_path):
    keras.Sequential([L.Dense(1, input_shape=(1,))]).save_weights(tmp_path / "weights.h5")
    with pytest.raises(tf.errors.InvalidArgumentError, match="load_weights"):
        tf.load(tmp_path / "weights.h5")
