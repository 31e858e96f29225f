"""Write the files in tests/data/keras/later with tf_keras and Keras 3.

    python tests/oracle/keras_later.py tests/data/keras/later [NAME ...]

Beside each model is a .npz file, with its inputs (in/NAME) and Keras' outputs (out/POSITION).
"""

import sys
from pathlib import Path

import numpy as np

from keras_helpers import draws, labels


def is_3(keras):
    return keras.__name__ == "keras"


def images(keras):
    L = keras.layers
    image = keras.Input((6, 8, 4), dtype="uint8", name="image")
    front = [L.Rescaling(1 / 64, -1), L.RandomFlip(), L.RandomRotation(0.2), L.RandomZoom(0.1)]
    x = keras.Sequential(front)(image)
    adapted = L.Normalization()
    adapted.adapt(draws(9, 6, 8, 4) + 1)
    inner = keras.Input((6, 8, 4))
    y = L.BatchNormalization(epsilon=1e-6)(L.Conv2D(4, 3, groups=2, padding="same")(inner))
    y = L.Dense(2)(L.BatchNormalization()(y))
    block = keras.Model(inner, y)
    block.layers[2].trainable = False
    layers = [
        adapted,
        L.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1], invert=True),
        block,
        L.Resizing(4, 5),
        L.Resizing(4, 4, "nearest", crop_to_aspect_ratio=True),
        L.Resizing(3, 9, "lanczos3", **{"antialias": True} if is_3(keras) else {}),
        L.CenterCrop(3, 5),
        L.CenterCrop(7, 7),
        L.UpSampling2D(interpolation="bilinear"),
        L.UpSampling2D(interpolation="bicubic"),
        L.GlobalAveragePooling2D(keepdims=True),
        L.GroupNormalization(2),
        L.UnitNormalization(),
        L.LayerNormalization([1, 3]),
        L.DepthwiseConv2D(2, activation="hard_sigmoid"),
        L.SeparableConv2D(2, 2, activation="gelu"),
        L.Conv2DTranspose(1, 3, 2, "same", activation="swish"),
        L.LeakyReLU(0.1),
        L.Softmax([1, 2]),
        L.Activation("mish"),
    ]
    outputs = [layer(x) for layer in layers] + [block(L.Dropout(0.5)(x * 2))]
    return keras.Model(image, outputs), {"image": labels(256, 2, 6, 8, 4).astype("uint8")}


def sequences(keras):
    L = keras.layers
    ids, others = (keras.Input((None,), dtype="int32", name=x) for x in ("ids", "others"))
    embedding = L.Embedding(6, 4, mask_zero=True)
    x, y = embedding(ids), embedding(others)
    # Keras 3 takes the mask off what MultiHeadAttention is given, so each has inputs of its own.
    query, own, block = (embedding(ids) for _ in range(3))
    _, *states = L.LSTM(3, return_state=True)(x)
    stack = L.RNN([L.GRUCell(2), L.LSTMCell(2), L.GRUCell(3)])
    outputs = [
        L.LSTM(3, return_sequences=True)(y, initial_state=states),
        L.Bidirectional(L.GRU(2, return_sequences=True))(x),
        stack(x),
        L.SimpleRNN(2, go_backwards=True)(L.Add()([x, y])),
        L.GlobalAveragePooling1D()(L.Concatenate()([x, y])),
        L.Multiply()([x, y]),
        L.Maximum()([x, y]),
        L.TimeDistributed(L.Dense(2))(x),
        *L.MultiHeadAttention(2, 3, 2)(query, embedding(others), return_attention_scores=True),
        L.MultiHeadAttention(2, 2, output_shape=(3,))(own, own, use_causal_mask=True),
        L.GlobalAveragePooling1D()(L.Add()([block, L.MultiHeadAttention(1, 2)(block, block)])),
        L.Attention(use_scale=True, score_mode="concat")([x, y], use_causal_mask=True),
        L.AdditiveAttention()([x, y]),
        L.EinsumDense("abc,cde->abde", (None, 2, 3), "relu", "d")(x),
        L.Conv1DTranspose(2, 3, 2)(x),
        L.DepthwiseConv1D(2, depth_multiplier=2)(x),
    ]
    batch = {"ids": [[1, 2, 3, 0], [4, 5, 0, 0]], "others": [[3, 1, 0, 0], [2, 2, 5, 0]]}
    return keras.Model([ids, others], outputs), {k: np.int32(x) for k, x in batch.items()}


def encoder(keras):
    """Written by Keras 3.5 alone, which has its masks as ops in the config, and passes them on."""
    L = keras.layers
    ids = keras.Input((4,), dtype="int32")
    x = L.Embedding(6, 4, mask_zero=True)(ids)
    for _ in range(2):
        x = L.LayerNormalization()(L.Add()([x, L.MultiHeadAttention(2, 2, dropout=0.1)(x, x)]))
        x = L.LayerNormalization()(x + L.Dense(4)(L.Dropout(0.1)(x)))
    steps = L.BatchNormalization()(L.Embedding(6, 3, mask_zero=True)(ids))
    y = L.LSTM(2)(L.Bidirectional(L.GRU(2, return_sequences=True))(steps))
    model = keras.Model(ids, [L.GlobalAveragePooling1D()(x), y])
    return model, {"x": np.int32([[1, 2, 0, 0], [3, 4, 5, 0]])}


def operations(keras):
    import tensorflow as tf

    x = keras.Input((3, 4), name="x")
    y = keras.layers.Dense(4)(x)
    outputs = [1 - y / 2, -(y**2) * draws(4), y[:, 1:, ::2], y[:, 0, None], y > x]
    if is_3(keras):
        ops = keras.ops
        outputs += [
            y[..., 1],
            ops.mean(y, axis=1, keepdims=True),
            ops.concatenate([x, y], -1),
            *ops.split(y, [1], 2),
            ops.reshape(y, (-1, 2, 6)),
            ops.where(y > 0, y, 0.5),
            ops.einsum("bij,bkj->bik", x, y),
            ops.matmul(x, ops.swapaxes(y, 1, 2)),
            ops.cast(ops.argmax(y, -1), "float32"),
            ops.clip(ops.gelu(y), -0.1, 0.2),
            ops.pad(y, ((0, 0), (1, 0), (0, 2))),
            ops.take(y, [2, 0], axis=1),
            ops.std(ops.expand_dims(y, 1), axis=-1),
        ]
    else:
        outputs += [
            tf.reduce_mean(y, 1, keepdims=True),
            tf.concat([x, y], -1),
            *tf.split(y, [1, 3], 2),
            tf.reshape(y, [tf.shape(y)[0], 2, 6]),
            tf.where(y > 0, y, 0.5),
            tf.matmul(x, y, transpose_b=True),
            tf.cast(tf.argmax(y, -1), tf.float32),
            tf.clip_by_value(tf.nn.gelu(y), -0.1, 0.2),
            tf.pad(y, [[0, 0], [1, 0], [0, 2]]),
            tf.gather(y, [2, 0], axis=1),
            tf.image.resize(tf.expand_dims(y, -1), (5, 2), antialias=True),
        ]
    return keras.Model(x, outputs), {"x": draws(2, 3, 4)}


def sharing(keras):
    """Models inside a model, and a layer that two of them have."""
    L = keras.layers
    shared, inner, x = L.Dense(3), keras.Input((3,)), keras.Input((3,), dtype="float64", name="x")
    block = keras.Model(inner, L.Dense(3)(shared(inner)))
    frozen = keras.Sequential([L.Dense(3), L.BatchNormalization(), L.Dense(3)])
    y = L.Dense(3)(frozen(block(shared(block(x)))))
    frozen.trainable = False
    return keras.Model(x, L.Concatenate()([y, x, frozen(y)])), {"x": draws(2, 3).astype(float)}


def features(keras):
    L = keras.layers
    text, word = (keras.Input((1,), dtype="string", name=x) for x in ("text", "word"))
    count, size = keras.Input((2,), dtype="int64", name="count"), keras.Input((1,), name="size")
    corpus = ["The cat sat.", "A dog, the end", "the café cat"]
    vectorizers = [
        L.TextVectorization(output_sequence_length=4),
        L.TextVectorization(ngrams=2),
        L.TextVectorization(8, output_mode="tf_idf", pad_to_max_tokens=True),
        L.TextVectorization(split="character", standardize=None, output_mode="count"),
    ]
    for layer in vectorizers:
        layer.adapt(corpus)
    numbers, bins = L.IntegerLookup(num_oov_indices=2), L.Discretization(num_bins=3)
    numbers.adapt(np.array([7, 7, 3]))
    bins.adapt(draws(20, 1))
    colours = ["red", "green"]
    outputs = [
        *(layer(text) for layer in vectorizers),
        L.StringLookup(vocabulary=colours, output_mode="one_hot")(word),
        L.StringLookup(vocabulary=colours, num_oov_indices=3, mask_token="")(word),
        L.StringLookup(vocabulary=colours, invert=True)(count),
        L.Embedding(8, 2)(L.Hashing(8, mask_value="red")(word)),
        L.Hashing(5, output_mode="multi_hot")(count),
        numbers(count),
        L.CategoryEncoding(9, "count")(count),
        bins(size),
        L.Discretization([0.0, 0.5], output_mode="one_hot")(size),
    ]
    batch = {
        "text": [["The CAT, the dog; a bird"], [""], ["café end"]],
        "word": [["red"], ["mauve"], [""]],
        "count": [[7, 1], [2, 2], [3, 8]],
        "size": np.float32([[-1], [0.2], [0.9]]),
    }
    inputs = {"text": text, "word": word, "count": count, "size": size}
    return keras.Model(inputs, outputs), {k: np.array(x) for k, x in batch.items()}


def chain(keras):
    """A Sequential that is built by its first batch, and compiled."""
    L = keras.layers
    model = keras.Sequential([L.Dense(3, "relu"), L.BatchNormalization(), L.Dense(2, name="y")])
    model.compile("adam", "mse", metrics=["mae"])
    model.fit(draws(4, 5), draws(4, 2), verbose=0)
    return model, {"input": draws(2, 5)}


def write(keras, maker, folder, suffixes=(".keras", ".h5")):
    import tensorflow as tf

    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    model, batch = maker(keras)
    for at, v in enumerate(model.weights):
        name = getattr(v, "name", "")
        if any(x in name for x in ("kernel", "bias", "beta", "gamma", "mean", "variance", "emb")):
            value = draws(*v.shape, seed=at)
            v.assign(abs(value) + 0.5 if "variance" in name else value)
    for layer in model.layers:
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()
    given = {name: tf.constant(x) for name, x in batch.items()}
    listed = [*given.values()]
    inputs = given if maker is features else listed if listed[1:] else listed[0]
    outputs = model(inputs, training=False)
    arrays = {f"in/{name}": x for name, x in batch.items()}
    arrays |= {f"out/{at}": y.numpy() for at, y in enumerate(tf.nest.flatten(outputs))}
    stem = f"{maker.__name__}_{keras.__name__}"
    plain = {name: x.astype("S") if x.dtype == object else x for name, x in arrays.items()}
    np.savez_compressed(folder / f"{stem}.npz", **plain)
    for suffix in suffixes:
        model.save(str(folder / f"{stem}{suffix}"))


if __name__ == "__main__":
    import keras
    import tf_keras

    target, *names = sys.argv[1:]
    if keras.__version__.startswith("3.5."):
        write(keras, encoder, Path(target), [".keras"])
        sys.exit()
    for maker in images, sequences, operations, sharing, features, chain:
        for version in (tf_keras, keras) if not names or maker.__name__ in names else ():
            in_both = maker in (operations, sharing, chain)
            write(version, maker, Path(target), [".keras", ".h5"] if in_both else [".keras"])
