"""Writes exports.npz and tuned/ with TensorFlow 2: the ops and the objects of exported models."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from write_ops import back, raw, write, x


def fed(value, shape=None):
    """A value of which the graph knows only the rank."""
    value = tf.convert_to_tensor(value)
    return tf.placeholder_with_default(value, [None] * value.shape.rank if shape is None else shape)


def comparisons():
    loose = {"incompatible_shape_error": False}
    return [
        raw.Equal(x=fed([[1, 2], [2, 2]]), y=[2, 2], **loose),
        raw.NotEqual(x=fed(["a", "b"]), y="a", **loose),
        raw.Equal(x=[1, 2], y=[1, 2, 3], **loose),
        raw.NotEqual(x=[1, 2], y=[1, 2, 3], **loose),
        [raw.ToBool(input=y) for y in (0.0, 2, "", "a", [0], tf.zeros([0]))],
        raw.ApproximateEqual(x=[1.0, 2.0], y=[1.05, 2.5], tolerance=0.1),
    ]


def small_ops():
    a = x(3, 2)
    return [
        raw.Xlog1py(x=[0.0, 2.0], y=[-1.0, 3.0]),
        raw.EuclideanNorm(input=a, axis=1, keep_dims=True),
        raw.NthElement(input=x(2, 4), n=1, reverse=True),
        raw.UniqueWithCountsV2(x=[3, 1, 3], axis=[0]),
        [
            op(x=x(3, 2), i=[2], v=x(1, 2))
            for op in (raw.InplaceAdd, raw.InplaceSub, raw.InplaceUpdate)
        ],
        raw.Empty(shape=[2], dtype=tf.int32, init=True),
        raw.TensorStridedSliceUpdate(input=a, begin=[2], end=[0], strides=[-1], value=x(2, 2)),
        raw.ConjugateTranspose(x=a, perm=[1, 0]),
        tf.histogram_fixed_width(a, [-1.0, 1.0], 3),
        raw.MatrixSolveLs(matrix=a, rhs=x(3, 1), l2_regularizer=0.1),
        raw.GRUBlockCell(x=x(3, 1), h_prev=a, w_ru=x(3, 4), w_c=x(3, 2), b_ru=x(4), b_c=x(2)),
        tf2.random.stateless_normal([3], [1, 2]),
        tf2.random.stateless_uniform([3], [3, 4]),
        tf2.random.stateless_uniform([3], [3, 4], 2, 90, tf.int32),
        tf2.random.stateless_truncated_normal([3], [5, 6]),
    ]


def ragged():
    rows = tf.RaggedTensor.from_row_splits(x(5), fed(np.array([0, 2, 2, 5])))
    deep = tf.RaggedTensor.from_nested_value_rowids(x(4, 2), [[0, 0, 2], [0, 1, 1, 1]], [4, 3])
    ids = tf.ragged.constant([[1, 1, 7], [], [0, 2]])
    words = tf.ragged.constant([["a"], [], ["b", "c"]])
    return [
        back(lambda values: rows.with_values(values).to_tensor(), x(5)),
        rows.to_tensor(9, shape=[4, 2]),
        rows.to_tensor(9, shape=fed([2, 4], [2])),
        deep.to_tensor([7, 8]),
        deep.to_tensor(shape=[None, 1, 4, 2]),
        rows[:0].to_tensor(),
        deep.to_sparse(),
        tf.gather(deep, [[2, 0], [1, 0]]),
        tf.gather(rows, fed([2, 1, 2])),
        tf.ragged.range([0, 5, 9], [3, 2, 2], [2, 1, -3]),
        tf.ragged.range(0.5, [1.0, 2.2]),
        tf2.math.bincount(ids, maxlength=3, axis=-1),
        tf2.math.bincount(ids.to_sparse(), axis=-1, binary_output=True),
        tf2.math.bincount(fed([[1, 1], [0, 3]]), x(2, 2), axis=-1),
        tf2.math.bincount([[1, 1], [0, 3]], axis=-1, binary_output=True),
        tf2.sparse.bincount(ids, axis=-1, maxlength=3),
        tf2.sparse.bincount(ids.to_sparse(), axis=-1, minlength=9, binary_output=True),
        tf2.sparse.bincount(fed([3, 1, 3]), x(3)),
        tf.ragged.cross([tf.constant([["x"], ["y"], ["z"]]), words, words.to_sparse()]),
        tf.ragged.cross_hashed([words, tf.cast(ids, tf.int64)], 100),
    ]


def sparse():
    a = tf.SparseTensor([[0, 1], [2, 0], [2, 2]], x(3), [3, 3])
    b = tf.SparseTensor([[0, 1], [1, 1]], x(2), [3, 3])
    ids = tf.SparseTensor(b.indices, [1, 4], b.dense_shape)
    return [
        tf.sparse.concat(1, [a, b]),
        tf.sparse.slice(a, [1, 0], [2, 2]),
        tf2.sparse.split(a, 2, 1),
        [tf2.sparse.add(a, b), tf2.sparse.add(a, x(3, 3)), a * x(3), tf.sparse.softmax(a)],
        [tf2.sparse.reduce_sum(a, 1), tf2.sparse.reduce_max(a, 0, True, True)],
        tf2.sparse.cross([ids, tf.constant([["x"], ["y"], ["z"]])]),
        tf.sets.intersection([[1, 2], [3, 5], [6, 7]], ids),
        tf.sparse.segment_mean(x(3, 2), [0, 2], [1, 1], num_segments=3),
    ]


def tokens():
    words = tf2.strings.split(fed(["a b c", "", "d"]))
    spoiled = tf.constant(
        [["h\xe9\U0001f600\n".encode(), b""], [b"a\xe2\x82b\xff", "\ufffd".encode()]]
    )
    return [
        tf.strings.ngrams(words, [2, 1], "_", ("<", ">")),
        tf.strings.ngrams(words, 3, pad_values="#", padding_width=1),
        tf.strings.ngrams(words, 4, preserve_short_sequences=True),
        tf.strings.ngrams(words[1:2], 2, pad_values="#"),
        tf.strings.reduce_join(words, -1, separator="+"),
        tf.strings.unsorted_segment_join([["a", "b"], ["c", "d"], ["e", "f"]], [1, 0, 1], 3),
        tf.strings.unicode_split(spoiled[0], "UTF-8"),
        tf.strings.unicode_decode_with_offsets(spoiled, "UTF-8", replacement_char=63),
        tf.strings.unicode_decode_with_offsets(spoiled, "UTF-8", "ignore", 63, True),
        tf.strings.unicode_transcode(spoiled, "UTF-8", "UTF-16-BE"),
        tf.strings.unicode_encode([[97, 0xD800, 0xFFFE, -1, 0x1F600]], "UTF-8", "replace", 63),
        tf.strings.unicode_encode([[97, 0xD800, 0x110000]], "UTF-32-BE", "ignore", 63),
        tf.io.decode_base64(tf.io.encode_base64(spoiled)),
        tf2.io.decode_raw(["abc", "d"], tf.uint8, fixed_length=2),
        tf.strings.format("{} and {}", [tf.constant([1, 2]), tf.constant(3)]),
    ]


def examples():
    record = tf.train.SequenceExample()
    record.context.feature["a"].int64_list.value.extend([4, 5])
    for step in ([1.0], [2.0]):
        record.feature_lists.feature_list["s"].feature.add().float_list.value.extend(step)
        record.feature_lists.feature_list["v"].feature.add().float_list.value.extend(step * 2)
    one, batch = record.SerializeToString(), [record.SerializeToString(), b""]
    context = {"a": tf.VarLenFeature(tf.int64), "b": tf.FixedLenFeature([], tf.float32, 2)}
    lists = {
        "s": tf.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
        "v": tf.VarLenFeature(tf.float32),
    }
    mixed = context | {"c": tf.io.RaggedFeature(tf.int64, "d")}
    mixed |= {"a": tf.io.RaggedFeature(tf.int64), "e": tf.VarLenFeature(tf.string)}
    return [
        tf2.io.parse_example(batch, mixed),
        tf2.io.parse_single_example(one, mixed),
        tf2.io.parse_sequence_example(batch, context, lists),
        tf2.io.parse_single_sequence_example(one, context, lists),
    ]


def resizing():
    image = fed(x(1, 7, 5, 2))
    methods = "bilinear bicubic lanczos3 lanczos5 gaussian mitchellcubic"
    moved = {"images": image, "size": [4, 6], "scale": [0.5, 1.3], "translation": [1.2, -0.7]}
    return [
        [tf2.image.resize(image, [3, 6], method, antialias=True) for method in methods.split()],
        [raw.ScaleAndTranslate(kernel_type=name, **moved) for name in ("box", "lanczos1")],
        raw.ScaleAndTranslate(antialias=False, **moved),
    ]


def warps():
    turn = {"transforms": [[0.9, -1.3, 1.1, 1.4, 0.8, -3.2, 0.01, 0.02]], "output_shape": [5, 6]}
    image = x(1, 3, 4, 1)
    return [
        raw.ImageProjectiveTransformV3(
            images=image, interpolation=kind, fill_mode=mode, fill_value=0.5, **turn
        )
        for kind in ("NEAREST", "BILINEAR")
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    ]


def suppression():
    corners = abs(x(2, 9, 2, 2))
    boxes, scores = tf.concat([corners, corners + 0.6], -1), abs(x(2, 9, 2))
    one, first = boxes[0, :, 0], scores[0, :, 0]
    return [
        tf.image.non_max_suppression_with_scores(one, first, 6, 0.3, 0.2, 0.5),
        tf.image.non_max_suppression_with_scores(one, first, 6, 0.3, 0.2, fed(0.0)),
        tf.image.non_max_suppression_with_scores(one, first, 6, 0.3, 0.2),
        tf.image.non_max_suppression_overlaps(abs(x(9, 9)), first, 5, 0.7, 0.2),
        tf2.image.non_max_suppression_padded(one, first, 5, 0.3, pad_to_max_output_size=True),
        tf.image.combined_non_max_suppression(fed(boxes), fed(scores), 3, 8, 0.3, 0.4),
        tf.image.combined_non_max_suppression(boxes[:, :, :1], scores, 2, 9, 0.3, 0, True, False),
    ]


def quantized():
    unsigned = tf.constant(np.array([0, 7, 255], np.uint8).view(tf.quint8.as_numpy_dtype))
    signed = tf.constant(np.array([-128, 3, 127], np.int8).view(tf.qint8.as_numpy_dtype))
    rounded = tf.quantization.quantize_and_dequantize_v2
    return [
        [
            tf.quantization.dequantize(levels, -0.73, 1.9, mode)
            for levels in (unsigned, signed)
            for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        ],
        rounded(x(6), -0.5, 0.8, num_bits=3, range_given=True, narrow_range=True),
        rounded(x(2, 3), [0.0] * 2, [0.0] * 2, num_bits=4, axis=0),
        rounded(x(6), 0.0, 0.7, False, 3, True, "HALF_UP"),
    ]


def gradients_as_functions():
    def nested(a):
        def step(i, state):
            inner = tf.while_loop(lambda j, v: j < i, lambda j, v: (j + 1, v * a), [0, state])[1]
            return i + 1, tf.cond(i > 1, lambda: tf.tanh(inner * a), lambda: inner + a)

        return tf.while_loop(lambda i, _: i < 3, step, [0, a])[1]

    tf.enable_control_flow_v2()
    results = [back(f, x(3)) for f in (nested, lambda a: tf.scan(lambda s, row: s * row + 1, a))]
    tf.disable_control_flow_v2()
    return results


def branch_for_training():
    def drawn():
        return raw.NonDeterministicInts(shape=[1], dtype=tf.int32)

    tf.enable_control_flow_v2()
    y = tf.cond(tf.reduce_all([False, fed(2) > 0]), drawn, lambda: tf.constant([5]))
    tf.disable_control_flow_v2()
    return y


def datasets():
    data, scale = tf.data.Dataset, fed(3, [])
    rows = (
        data.range(9).shuffle(4, 7).filter(lambda i: i > 0).map(lambda i: (i, tf.range(i % 3)), 2)
    )
    rows = rows.repeat(2).skip(1).take(8).padded_batch(4, ([], [None])).prefetch(1)
    pairs = data.zip((data.from_tensor_slices([1, 2, 3]), data.from_tensors("a").repeat()))
    pairs = pairs.interleave(lambda i, s: data.from_tensors((i * scale, s)).repeat(2), 2)
    pairs = pairs.concatenate(pairs).shard(2, 1).cache().batch(2).unbatch().batch(5, True)
    started = tf.data.make_initializable_iterator(pairs)
    with tf.control_dependencies([started.initializer]):
        handle = tf.identity(started.string_handle())
    chosen = tf.data.Iterator.from_string_handle(handle, started.output_types)
    bags = data.from_tensor_slices(["a b", "", "c"]).map(lambda s: tf.string_split([s])).batch(3)
    return [
        chosen.get_next(),
        *(tf.data.make_one_shot_iterator(y).get_next() for y in (rows, bags)),
    ]


class Tuned(tf2.Module):
    """Only `rate` is trainable, and the table's contents are in the checkpoint."""

    def __init__(self):
        super().__init__()
        self.rate = tf2.Variable(0.5, name="rate")
        self.shift = tf2.Variable(0.25, name="shift", trainable=False)
        self.table = tf2.lookup.experimental.MutableHashTable(tf.string, tf.float32, -1.0)
        self.table.insert(["a", "b"], [1.0, 2.0])

    @tf2.function(input_signature=[tf.TensorSpec([None], name="x")])
    def forward(self, x):
        for i in tf.range(3):
            x = tf.nn.swish(x * self.rate) if i != 1 else x + self.shift * self.rate
        return {"y": x}

    @tf2.function(input_signature=[tf.TensorSpec([None], tf.string, name="words")])
    def find(self, words):
        return {"values": self.table.lookup(words)}


if __name__ == "__main__":
    folder, module = Path(__file__).with_name("tuned"), Tuned()
    shutil.rmtree(folder, ignore_errors=True)
    tf2.saved_model.save(module, folder, {"serving_default": module.forward, "find": module.find})
    (folder / "fingerprint.pb").unlink()
    with tf.GradientTape() as tape:
        y = module.forward([1.0, -2.0])["y"]
    np.savez(folder / "expected.npz", y=y, slope=tape.gradient(y, module.rate))
    cases = comparisons, small_ops, ragged, sparse, tokens, examples, resizing, warps, suppression
    write("exports.npz", *cases, quantized, gradients_as_functions, datasets, branch_for_training)
