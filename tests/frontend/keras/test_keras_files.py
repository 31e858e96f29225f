"""Keras' models in files."""

import copy
import gc
import json
import pickle
import weakref
from pathlib import Path

import h5py
import numpy as np
import pytest

import graphflow as tf
import keras_files
from graphflow._src.keras.layers import functions
from keras_helpers import draws, filled

keras, L = tf.keras, tf.keras.layers
REAL = Path(__file__).parents[2] / "data" / "keras"
X = draws(4, 3)


def _dense(*sizes):
    layers = [L.Dense(n, name=f"layer_{at}") for at, n in enumerate(sizes)]
    return keras.Sequential([keras.Input((3,)), *layers])


@pytest.mark.parametrize("name", ["tf.keras.h5", "keras.h5"])
def test_training_goes_on_from_a_file_of_the_real_keras(name):
    keras_files.check(keras, REAL / name)


def test_training_goes_on_from_its_own_file(tmp_path):
    keras_files.write(keras, tmp_path / "own.h5")
    keras_files.check(keras, tmp_path / "own.h5")


def test_stored_code_runs_only_if_it_is_allowed(tmp_path, monkeypatch):
    mark, path = str(tmp_path / "ran"), tmp_path / "model.h5"
    marking = L.Lambda(lambda x: Path(mark).touch() or 3 * x, name="triple", input_shape=(3,))
    keras.Sequential([marking]).save(path)
    assert keras.models.load_model(path).layers[0].function is marking.function
    monkeypatch.setattr(functions, "_STORED", {})  # as in another process
    monkeypatch.setattr(functions, "_OWN_CODE", set())
    Path(mark).unlink()
    with pytest.raises(ValueError, match=r"holds Python code.*'triple'.*allow_code=True"):
        keras.models.load_model(path)
    given = keras.models.load_model(path, {"triple": lambda x: 4 * x})
    np.testing.assert_allclose(given.predict(X), 4 * X)
    assert not Path(mark).exists()
    allowed = keras.models.load_model(path, {"Path": Path}, allow_code=True)
    np.testing.assert_allclose(allowed.predict(X), 3 * X)


def test_saving_a_function_does_not_keep_it_alive():
    config = (layer := L.Lambda(lambda x: 3 * x)).get_config()
    function = weakref.ref(layer.function)
    del layer
    gc.collect()
    assert function() is None
    assert L.Lambda.from_config(config).function(2) == 6


@pytest.mark.parametrize("name", ["get", "clip", "eval", "os.system"])
def test_a_name_in_a_file_reaches_only_keras_own_objects(name):
    config = json.loads(_dense(1).to_json())
    config["config"]["layers"][-1]["config"]["activation"] = name
    with pytest.raises(ValueError, match="Unknown activation"):
        keras.models.model_from_config(config)


def test_weights_that_are_in_another_file_are_refused(tmp_path):
    model, path = _dense(1), tmp_path / "weights.h5"
    model.save_weights(path)
    (tmp_path / "other").write_bytes(bytes(4))
    with h5py.File(path, "r+") as file:
        group, name = file["layer_0"], model.weights[1].name
        del group[name]
        group.create_dataset(name, (1,), "f4", external=[(str(tmp_path / "other"), 0, 4)])
    with pytest.raises(ValueError, match="link to data elsewhere"):
        model.load_weights(path)


def test_a_load_that_does_not_fit_changes_nothing(tmp_path):
    source, model, path = filled(_dense(2, 1)), _dense(2, 4), tmp_path / "weights.h5"
    source.save_weights(path)
    before = model.get_weights()
    with pytest.raises(ValueError, match=r"layer_1 has the shapes \[\(2, 4\)"):
        model.load_weights(path)
    np.testing.assert_equal(model.get_weights(), before)
    with pytest.warns(UserWarning, match="skipped"):
        model.load_weights(path, by_name=True, skip_mismatch=True)
    np.testing.assert_equal(model.get_weights(), source.get_weights()[:2] + before[2:])


def test_a_save_that_fails_leaves_the_old_file(tmp_path):
    model, path = _dense(1), tmp_path / "model.h5"
    model.save(path)
    before = path.read_bytes()
    model.compile("sgd", "mse", loss_weights=[tf.constant(1.0)])
    with pytest.raises(TypeError, match="cannot be saved"):
        model.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def test_a_checkpoint_waits_for_a_subclassed_model_to_be_built(tmp_path):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.stack = [L.Dense(2), L.Dense(1)]

        def call(self, x):
            return self.stack[1](self.stack[0](x))

    first, second = Net(), Net()
    expected = first.predict(X)
    first.save_weights(str(tmp_path / "net"))
    second.load_weights(tf.train.latest_checkpoint(str(tmp_path)))
    np.testing.assert_allclose(second.predict(X), expected)
    assert "stack/1/kernel/.ATTRIBUTES/VARIABLE_VALUE" in dict(
        tf.train.list_variables(str(tmp_path))
    )


def test_cudnns_weights_load_into_plain_layers(tmp_path):
    plain = {"recurrent_activation": "sigmoid", "return_sequences": True}
    fast = L.CuDNNLSTM(2, return_sequences=True), L.Bidirectional(L.CuDNNGRU(2))
    usual = L.LSTM(2, **plain), L.Bidirectional(L.GRU(2, "tanh", "sigmoid", reset_after=True))
    first, second = (keras.Sequential([keras.Input((2, 3)), *x]) for x in (fast, usual))
    filled(first).save_weights(tmp_path / "weights.h5")
    second.load_weights(tmp_path / "weights.h5")
    np.testing.assert_allclose(second.predict(draws(2, 2, 3)), first.predict(draws(2, 2, 3)), 1e-5)
    with h5py.File(tmp_path / "weights.h5") as file:
        assert file[fast[0].name][fast[0].weights[2].name].shape == (16,)


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_weights_of_its_own(copier):
    model = _dense(2)
    twin = copier(model)
    np.testing.assert_equal(twin.predict(X), model.predict(X))
    assert not set(twin.weights) & set(model.weights)
