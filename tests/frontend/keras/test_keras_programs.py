"""What programs use around a Keras model: data, callbacks, other libraries, and other spellings."""

import csv
import importlib
import itertools
import pickle

import numpy as np
import pytest
import scipy.sparse

import graphflow as tf
from graphflow._src.keras.settings import settings
from keras_helpers import draws, filled, labels

keras, L = tf.keras, tf.keras.layers
X, Y = draws(8, 3), labels(2, 8)


def _model(optimizer="sgd"):
    model = keras.Sequential([L.Dense(1, "sigmoid", input_dim=3, name="p")])
    model.compile(optimizer, "binary_crossentropy", ["acc"])
    return filled(model)


def test_the_progress_bar_ends_each_epoch_with_its_logs(capsys):
    logs = _model().fit(X, Y, 4, 2, validation_data=(X, Y)).history
    # A slow batch has a line of its own, with the time that is left.
    *_, title, bar = (x for x in capsys.readouterr().out.splitlines() if "ETA" not in x)
    assert (title, bar[:36]) == ("Epoch 2/2", f"8/8 [{'=' * 30}]")
    assert bar.endswith(" - ".join(f"{name}: {x[1]:.4f}" for name, x in logs.items()))


def test_callbacks_write_their_files(tmp_path):
    found = keras.callbacks
    callbacks = [
        found.ModelCheckpoint(tmp_path / "{epoch}.h5", "loss", save_best_only=True, mode="max"),
        found.CSVLogger(tmp_path / "log.csv"),
        found.TensorBoard(tmp_path / "board", 1, write_grads=True, write_images=True),
    ]
    logs = _model().fit(X, Y, 8, 2, 0, callbacks, validation_data=(X, Y)).history
    assert [x.name for x in tmp_path.glob("*.h5")] == ["1.h5"]
    rows = csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    assert [float(row["val_loss"]) for row in rows] == logs["val_loss"]
    events = tf.train.summary_iterator(str(next((tmp_path / "board").iterdir())))
    tags = {value.tag for event in events for value in event.summary.value}
    assert {"epoch_val_acc", "p/kernel_0", "p/kernel_0_grad", "p_out"} <= tags


def test_a_generator_is_read_no_further_than_it_is_used():
    drawn = itertools.count()
    batches = ((X, Y) for _ in drawn)
    _model().fit(batches, epochs=2, steps_per_epoch=3, verbose=0)
    assert next(drawn) == 6
    with pytest.warns(UserWarning, match="ran out after 1 batches"):
        result = _model().fit(iter([(X, Y)] * 3), epochs=5, steps_per_epoch=2, verbose=0)
    assert result.epoch == [0, 1]


def test_an_error_in_a_sequence_reaches_the_caller():
    class Failing(keras.utils.Sequence):
        def __len__(self):
            return 3

        def __getitem__(self, at):
            return X / (2 - at) ** -1, Y

    with pytest.raises(ZeroDivisionError):
        _model().fit(Failing(), verbose=0, workers=2, shuffle=False)


def test_lists_and_sparse_matrices_are_data():
    model = _model()
    expected = model.predict(X)
    for data in X.tolist(), [X], scipy.sparse.csr_matrix(X), {"p_input": X}:
        np.testing.assert_allclose(model.predict(data, 3), expected, 1e-6)


def test_a_metric_of_ones_own_need_not_return_its_updates():
    class Count(keras.metrics.Metric):
        def __init__(self):
            super().__init__("examples")
            self.total = self.add_weight("total")

        def update_state(self, y_true, y_pred, sample_weight=None):
            self.total.assign_add(tf.cast(tf.size(y_true), tf.float32))

        def result(self):
            return self.total

    model = _model()
    model.compile("sgd", "mse", [Count()])
    assert model.fit(X, Y, 3, 2, 0).history["examples"] == [8, 8]


def test_a_model_with_a_plain_loop_can_be_called_again():
    x = keras.Input((3,))
    doubling = keras.Model(x, tf.map_fn(lambda row: 2 * row, x))
    model = keras.Sequential([L.Dense(3, kernel_initializer="identity", input_dim=3), doubling])
    model.compile("sgd", "mse")
    np.testing.assert_allclose(model.train_on_batch(X, X), np.mean(X**2), 1e-5)
    assert model.test_on_batch(X, X) < np.mean(X**2)


def test_a_cell_of_tf_nn_is_initialized_and_trained():
    model = keras.Sequential([L.RNN(tf.nn.rnn_cell.GRUCell(1), input_shape=(3, 1))])
    model.compile("sgd", "mse")
    first, second = model.fit(X[..., None], Y, epochs=2, verbose=0).history["loss"]
    assert (len(model.trainable_weights), second < first) == (4, True)


def test_batch_normalization_follows_keras_2_2_after_import_keras(monkeypatch):
    monkeypatch.setattr(settings, "standalone", True)
    first = L.BatchNormalization(input_shape=(2, 1, 2), momentum=0.9)
    model = keras.Sequential([first, L.Flatten(), L.BatchNormalization()])
    model.compile(keras.optimizers.SGD(0.0), "mse")
    for seed in (0, 1):
        model.train_on_batch(draws(3, 2, 1, 2, seed=seed), draws(3, 4))
    values = model.get_weights()
    # Keras 2.2.4's
    np.testing.assert_allclose(values[2:4], [[-0.130263, 0.056783], [0.180141, 0.219842]], 1e-4)
    np.testing.assert_allclose(values[7], [1.494421, 1.645984, 1.267686, 1.254754], 1e-4)
    assert model.weights[:4] == model.trainable_weights


def test_a_weight_may_be_added_with_its_shape_first():
    assert L.Layer().add_weight((2, 3), name="W").shape == [2, 3]


def test_feature_columns_start_a_model():
    ids = tf.feature_column.categorical_column_with_identity("id", 2)
    columns = [tf.feature_column.numeric_column("x", 3), tf.feature_column.embedding_column(ids, 2)]
    model = keras.Sequential([L.DenseFeatures(columns)])
    rows = model.predict({"x": X, "id": Y})
    np.testing.assert_allclose(rows, np.hstack([model.get_weights()[0][Y], X]))
    assert model.weights[0].name == "sequential/dense_features/id_embedding/embedding_weights:0"


def test_an_estimator_starts_from_the_models_weights_and_trains_alike(tmp_path):
    def data():
        return tf.data.Dataset.from_tensors(({"p_input": X}, Y))

    model = _model("adam")
    estimator = keras.estimator.model_to_estimator(model, model_dir=str(tmp_path))
    scores = estimator.train(data).evaluate(data)
    model.train_on_batch(X, Y)
    np.testing.assert_allclose([scores["loss"], scores["acc"]], model.test_on_batch(X, Y), 1e-5)
    assert scores["global_step"] == 1


def test_a_classifier_for_scikit_learn_keeps_the_labels():
    words = np.array(["no", "yes"])[Y]
    classifier = keras.wrappers.scikit_learn.KerasClassifier(_model, optimizer="adam", verbose=0)
    classifier.fit(X, words)
    assert classifier.score(X, words) == np.mean(classifier.predict(X) == words)


def test_an_application_is_built_of_these_layers():
    model = keras.applications.MobileNet((32, 32, 3), 0.25, weights=None, classes=2)
    assert (model.count_params(), model.output_shape) == (219058, (None, 2))


def test_preprocessing():
    found = keras.preprocessing
    padded = found.sequence.pad_sequences([[1], [1, 2, 3], []], 2, truncating="post")
    assert padded.tolist() == [[0, 1], [1, 2], [0, 0]]
    images = found.image.ImageDataGenerator(rotation_range=20, rescale=2).flow(
        np.ones((3, 4, 4, 1))
    )
    np.testing.assert_allclose(next(images), np.full((3, 4, 4, 1), 2), 1e-6)
    assert keras.utils.to_categorical([[1], [0]]).tolist() == [[0, 1], [1, 0]]


def test_datasets_come_from_the_cache_and_run_no_code(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    (folder := tmp_path / "datasets" / "cifar-100-python").mkdir(parents=True)
    texts = np.fromiter([[1, 9], [2]], object)
    np.savez(
        folder.with_name("imdb.npz"), x_train=texts, y_train=[0, 1], x_test=texts, y_test=[0, 1]
    )
    (x, y), _ = keras.datasets.imdb.load_data(num_words=6)
    assert dict(zip(y, x, strict=True)) == {0: [1, 4, 2], 1: [1, 5]}
    (folder / "train").write_bytes(pickle.dumps({"data": print}))
    with pytest.raises(ValueError, match=r"builtins\.print"):
        keras.datasets.cifar100.load_data()


def test_a_download_is_checked_and_kept(tmp_path):
    (origin := tmp_path / "origin").write_text("a")
    arguments = {"origin": origin.as_uri(), "cache_dir": str(tmp_path)}
    with pytest.raises(ValueError, match="does not have the hash"):
        keras.utils.get_file("a", file_hash="0" * 32, **arguments)
    origin.unlink()
    path = keras.utils.get_file("a", file_hash="0cc175b9c0f1b6a831c399e269772661", **arguments)
    assert path == str(tmp_path / "datasets" / "a")


@pytest.mark.parametrize(
    ("path", "name", "same"),
    [
        ("python.keras.layers.core", "Dense", L.Dense),
        ("python.keras.engine.training", "Model", keras.Model),
        ("python.keras.backend", "dot", keras.backend.dot),
        ("python.keras.utils.np_utils", "to_categorical", keras.utils.to_categorical),
        ("python.keras.optimizer_v2.adam", "Adam", keras.optimizers.Adam),
        ("python.keras.datasets.mnist", "load_data", keras.datasets.mnist.load_data),
        ("contrib.keras.api.keras.models", "Sequential", keras.Sequential),
    ],
)
def test_inner_spellings(path, name, same):
    assert getattr(importlib.import_module(f"graphflow.{path}"), name) is same


_STANDALONE = """
import numpy as np
np.random.seed(0)
import keras, tensorflow as tf
from keras.engine.topology import Layer
from keras.layers.core import Dense
model = keras.Sequential([Dense(output_dim=1, input_dim=1, init="uniform")])
print(keras is tf.keras, model.layers[0].name, keras.optimizers.Adadelta().get_config()["lr"])
print("%.5f" % model.get_weights()[0].item())
"""


def test_import_keras_gives_this_one_with_the_conventions_of_2_2(graphtool, tmp_path):
    (tmp_path / "program.py").write_text(_STANDALONE)
    assert graphtool("exec", "program.py").stdout.split() == ["True", "dense_1", "1.0", "0.00495"]


def test_an_installed_keras_for_tensorflow_1_is_left_in_place(graphtool, tmp_path):
    (tmp_path / "keras" / "backend").mkdir(parents=True)
    (tmp_path / "keras" / "__init__.py").write_text("")
    (tmp_path / "keras" / "backend" / "tensorflow_backend.py").write_text(
        "import tensorflow as tf\n"
        "from tensorflow.python.framework import ops\n"
        "x = tf.zeros([2])\n"
        "print(isinstance(x, ops._TensorLike), ops.is_dense_tensor_like(x), len(x.shape._dims))\n"
    )
    (tmp_path / "program.py").write_text("import keras.backend.tensorflow_backend")
    assert graphtool("exec", "program.py").stdout == "True True 1\n"
