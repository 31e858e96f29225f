"""Writes ops.npz with TensorFlow 2: for each case, a GraphDef and the values of its outputs."""

import io
import wave
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

raw, RANDOM = tf.raw_ops, np.random.RandomState(0)
ONES = [1, 1, 1, 1]


def x(*shape):
    return tf.constant(RANDOM.uniform(0.1, 1, shape) * RANDOM.choice([-1, 1], shape), tf.float32)


def back(function, *inputs):
    """A result, and its gradients through TensorFlow's own gradient ops."""
    y = function(*inputs)
    return [y, *map(tf.convert_to_tensor, tf.gradients(tf.reduce_sum(tf.sin(y)), list(inputs)))]


def activations():
    names = "elu selu softplus softsign relu6 leaky_relu log_softmax"
    functions = [*(getattr(tf.nn, name) for name in names.split()), tf.reciprocal]
    functions += [lambda a: tf.sqrt(abs(a)), lambda a: tf.reduce_prod(a, 1), tf.cumsum]
    return [back(function, x(2, 3)) for function in functions]


def layouts():
    return [
        back(lambda a: tf.pad(a, [[1, 0], [2, 1]], "REFLECT"), x(2, 3)),
        back(lambda a: tf.tile(a, [2, 1]), x(2, 3)),
        back(lambda a: tf.reverse_sequence(a, [1, 3], 1), x(2, 3)),
        back(lambda a: tf.space_to_batch_nd(a, [2], [[1, 0]]), x(1, 3, 2)),
        back(lambda a: tf.depth_to_space(a, 2), x(1, 1, 2, 4)),
        back(lambda a: tf.nn.top_k(a, 2)[0], x(2, 3)),
        back(lambda a: tf.dynamic_partition(a, [1, 0, 1], 2)[1], x(3, 2)),
        back(lambda a: tf.segment_mean(a, [0, 0, 1]), x(3, 2)),
        back(lambda a: tf.matrix_band_part(a, 1, 0), x(3, 3)),
        back(lambda a: tf.roll(a, 1, 1), x(2, 3)),
        raw.Concat(concat_dim=0, values=[x(1), x(2)]),
        raw.Gather(params=x(3), indices=[2, 0]),
        raw.Div(x=[-7, 7], y=2),
        raw.Mod(x=[-7, 7], y=2),
        raw.Reverse(tensor=x(2, 2), dims=[False, True]),
        raw.LinSpace(start=0.0, stop=1.0, num=3),
        raw.ClipByValue(t=x(4), clip_value_min=-0.3, clip_value_max=0.4),
        raw.BatchMatMul(x=x(2, 3, 1), y=x(2, 3, 2), adj_x=True),
        tf.sparse_to_dense([[0, 1]], [2, 2], [5], -1),
        tf.matrix_diag(x(2)),
        tf.matrix_diag_part(x(2, 2)),
        tf.unique_with_counts([3, 1, 3]),
        tf.setdiff1d([1, 2, 3], [2]),
        tf.bincount([1, 1, 3]),
        tf.searchsorted([1, 3, 5], [3], "right"),
    ]


def vision():
    boxes = tf.constant([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0.2, 2, 0.9, 3]])
    statistics = [abs(x(2)) for _ in range(4)]
    png = tf.image.encode_png(tf.cast(tf.reshape(tf.range(12), [2, 2, 3]), tf.uint8))
    return [
        back(lambda a: tf.nn.lrn(a, 1, 2, 0.5, 0.75), x(1, 1, 2, 4)),
        back(lambda a: tf.image.resize_bilinear(a, [3, 4], True), x(1, 2, 3, 1)),
        back(lambda a: tf.image.resize_nearest_neighbor(a, [3, 4]), x(1, 2, 3, 1)),
        back(lambda a, k: tf.nn.depthwise_conv2d(a, k, ONES, "SAME"), x(1, 3, 3, 2), x(2, 2, 2, 2)),
        back(lambda a: tf.nn.avg_pool(a, 2, 1, "SAME"), x(1, 2, 3, 1)),
        back(lambda a, k: tf.nn.conv3d(a, k, [1] * 5, "VALID"), x(1, 2, 2, 3, 1), x(1, 2, 2, 1, 1)),
        back(lambda a: tf.nn.fused_batch_norm(a, *statistics, is_training=False)[0], x(1, 2, 2, 2)),
        tf.image.crop_and_resize(x(1, 3, 3, 1), boxes, [0, 0, 0], [2, 2], extrapolation_value=9),
        tf.image.non_max_suppression(boxes, [0.5, 0.9, 0.1], 3),
        raw.NonMaxSuppressionV4(
            boxes=boxes,
            scores=[0.5, 0.9, 0.1],
            max_output_size=3,
            iou_threshold=0.5,
            score_threshold=0.2,
            pad_to_max_output_size=True,
        ),
        tf.image.decode_png(png),
        tf.image.decode_jpeg(png, 3),
        tf.image.adjust_contrast(x(2, 2, 3), 2),
        tf.extract_image_patches(x(1, 2, 3, 1), [1, 2, 2, 1], ONES, ONES, "VALID"),
    ]


def speech():
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(RANDOM.randint(-9000, 9000, 150).astype("<i2").tobytes())
    audio, rate = raw.DecodeWav(contents=file.getvalue(), desired_channels=2, desired_samples=160)
    settings = {"input": audio, "window_size": 100, "stride": 30}
    power = raw.AudioSpectrogram(magnitude_squared=True, **settings)
    cepstrum = raw.Mfcc(spectrogram=power, sample_rate=rate, filterbank_channel_count=16)
    logits, labels = x(4, 1, 3), tf.SparseTensor([[0, 0], [0, 1]], [1, 0], [1, 2])
    return [
        [rate, raw.AudioSpectrogram(**settings)[0], cepstrum],
        back(lambda a: tf.nn.ctc_loss(labels, a, [4]), logits),
        tf.sparse_tensor_to_dense(tf.nn.ctc_greedy_decoder(logits, [4])[0][0]),
        tf.sparse_tensor_to_dense(tf.nn.ctc_beam_search_decoder(logits, [4])[0][0]),
    ]


def text():
    words = tf.string_split(["a b", "", "c"])
    ids = tf.string_to_hash_bucket_fast(words.values, 4)
    bag = tf.SparseTensor(words.indices, ids, words.dense_shape)
    record = tf.train.Example()
    record.features.feature["a"].int64_list.value.extend([4, 5])
    spec = {"a": tf.VarLenFeature(tf.int64), "b": tf.FixedLenFeature([], tf.float32, 2)}
    parsed = tf.parse_example([record.SerializeToString()], spec)
    return [
        tf.nn.safe_embedding_lookup_sparse(x(4, 2), bag),
        back(lambda table: tf.nn.embedding_lookup_sparse(table, bag, None), x(4, 2)),
        tf.strings.length(tf.regex_replace(words.values + "a", "a+", "xyz")),
        [tf.sparse_tensor_to_dense(parsed["a"]), parsed["b"]],
    ]


def fused():
    state, vector = {"cs_prev": x(2, 2), "h_prev": x(2, 2)}, x(2)
    cell = {"w": x(3, 8), "wci": vector, "wcf": -vector, "wco": 2 * vector, "b": x(8), **state}
    window = {"paddings": [[0, 0], [1, 0], [0, 1], [0, 0]], "mode": "REFLECT", "strides": ONES}
    window |= {"input": x(1, 2, 2, 1), "filter": x(2, 2, 1, 1), "padding": "VALID"}
    weights = tf.placeholder_with_default(x(2, 1), None)
    return [
        raw.LSTMBlockCell(x=x(2, 1), use_peephole=True, cell_clip=0.3, **cell),
        raw.BlockLSTM(x=x(3, 2, 1), seq_len_max=2, **cell).h,
        raw.BlockLSTMV2(x=x(3, 2, 1), seq_len_max=3, **cell).cs,
        raw.FusedPadConv2D(**window),
        raw.FusedResizeAndPadConv2D(size=[3, 4], **window),
        tf.fake_quant_with_min_max_args(x(9), -0.53, 0.7, 3),
        tf.fake_quant_with_min_max_vars(x(9), 0.2, 0.9, 4, True),
        raw.DenseToDenseSetOperation(
            set1=[[3, 1, 1], [2, 5, 4]], set2=[[3], [9]], set_operation="a-b"
        ),
        tf.losses.mean_squared_error(x(2, 3), x(2, 3), weights),
    ]


def loops():
    def nested(a):
        def outer(i, total):
            inner = tf.while_loop(
                lambda j, v: j <= i, lambda j, v: (j + 1, tf.tanh(v * a)), [0, total]
            )
            return i + 1, total + inner[1]

        return tf.while_loop(lambda i, _: i < 3, outer, [0, a])[1]

    def chosen(a):
        small = a[0] < 9

        def inner(wanted):
            return tf.cond(wanted, lambda: a * a, lambda: tf.exp(a) * a)

        return tf.cond(small, lambda: inner(a[1] > 9) + inner(small), lambda: -a)

    def loop_in_branch(a):
        return tf.cond(a[0] < 9, lambda: tf.foldl(tf.multiply, a), lambda: a[0])

    def last_state(a):
        def step(i, state, unused):
            return i + 1, tf.tanh(state + a[i]), unused.write(i, state)

        return tf.while_loop(lambda i, *_: i < 3, step, [0, a[0], tf.TensorArray(tf.float32, 3)])[1]

    def scanned(a):
        return tf.scan(lambda total, row: total * row + 1, a)

    functions = [nested, chosen, loop_in_branch, last_state, scanned]
    return [back(function, x(3)) for function in functions]


def branches_as_functions():
    tf.enable_control_flow_v2()
    a = x(3)
    results = [
        back(lambda v: tf.cond(v[0] < 9, lambda: tf.tanh(v * v), lambda: -v), a),
        tf.switch_case(tf.constant(1), [lambda: a, lambda: a * 2, lambda: a * 3]),
        back(lambda v: tf.scan(lambda total, row: total * row + 1, v), a)[0],
    ]
    tf.disable_control_flow_v2()
    return results


def optimizers():
    train, results = tf.train, []
    for kind in (
        train.AdadeltaOptimizer, train.AdagradOptimizer, train.AdamOptimizer, train.FtrlOptimizer,
        train.RMSPropOptimizer, train.ProximalAdagradOptimizer, train.GradientDescentOptimizer,
        lambda rate: train.RMSPropOptimizer(rate, centered=True),
        lambda rate: train.MomentumOptimizer(rate, 0.5, use_nesterov=True),
    ):  # fmt: skip
        dense, rows = tf.Variable(x(2)), tf.Variable(x(3, 2), use_resource=len(results) % 2)
        with tf.control_dependencies([kind(0.5).minimize(dense * tf.gather(rows, [2, 0, 2]))]):
            results.append([dense.read_value() + 0, rows.read_value() + 0])
    shadow = tf.Variable(dense.initialized_value() * 2)
    return [results, shadow + 0]


def numeric(y):
    return tf.strings.to_hash_bucket_fast(y, 997) if y.dtype == tf.string else y


def write(file_name, *cases):
    tf.disable_v2_behavior()
    arrays = {}
    for case in cases:
        with tf.Graph().as_default() as graph, tf.Session() as sess:
            results = map(numeric, tf.nest.flatten(case(), expand_composites=True))
            outputs = [tf.identity(y, f"output_{i}") for i, y in enumerate(results)]
            init = tf.global_variables_initializer()
            stripped = tf.train.export_meta_graph(graph=graph, strip_default_attrs=True).graph_def
            arrays[case.__name__] = np.frombuffer(stripped.SerializeToString(), np.uint8)
            sess.run(init)
            values = sess.run(outputs)
            arrays[f"{case.__name__}_shapes"] = repr([list(np.shape(y)) for y in values])
            arrays[f"{case.__name__}_values"] = np.concatenate([np.ravel(y) for y in values])
    np.savez_compressed(Path(__file__).with_name(file_name), **arrays)


if __name__ == "__main__":
    cases = activations, layouts, vision, speech, text, fused, loops, branches_as_functions
    write("ops.npz", *cases, optimizers)
