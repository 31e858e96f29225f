"""Functions that few programs call, from all families."""

import gzip
import zlib

import numpy as np

from helpers import apply, both_ways, f32, f64, i32, normal, ramp, run, started, text


def _example(tf, **features):
    kinds = {
        int: lambda x: tf.train.Feature(int64_list=tf.train.Int64List(value=x)),
        float: lambda x: tf.train.Feature(float_list=tf.train.FloatList(value=x)),
    }
    return tf.train.Features(feature={key: kinds[type(x[0])](x) for key, x in features.items()})


def sparse_feature(tf):
    rows = [_example(tf, at=[7, 2], of=[0.5, 1.5]), _example(tf), _example(tf, at=[1], of=[2.5])]
    records = [tf.train.Example(features=row).SerializeToString() for row in rows]
    features = {"x": tf.io.SparseFeature("at", "of", tf.float32, 9)}
    return run(
        tf,
        [tf.io.parse_example(records, features), tf.io.parse_single_example(records[0], features)],
    )


def batch_of_sequence_examples(tf):
    def record(*steps):
        example = tf.train.SequenceExample(context=_example(tf, count=[len(steps)]))
        for key in ("dense", "sparse"):
            lists = example.feature_lists.feature_list[key].feature
            lists.extend(_example(tf, x=step).feature["x"] for step in steps)
        return example.SerializeToString()

    lists = {
        "dense": tf.io.FixedLenSequenceFeature([2], tf.int64),
        "sparse": tf.io.VarLenFeature(tf.int64),
    }
    context = {"count": tf.io.FixedLenFeature([], tf.int64)}
    return run(
        tf, tf.io.parse_sequence_example([record([1, 2]), record([3, 4], [5, 6])], context, lists)
    )


def example_in_json(tf):
    given = '{"features": {"feature": {"a": {"int64List": {"value": [3, 4]}}}}}'
    features = {"a": tf.io.FixedLenFeature([2], tf.int64)}
    return run(tf, tf.io.parse_example(tf.io.decode_json_example([given]), features))


def compressed_strings(tf):
    packed = {"ZLIB": zlib.compress(b"one"), "GZIP": gzip.compress(b"two"), "": b"three"}
    return run(tf, [tf.io.decode_compressed([x], kind) for kind, x in packed.items()])


def older_hashes(tf):
    words = text(*("abcdefghijklmnopqrstuvwxyz"[:n] for n in (0, 1, 7, 8, 9, 16, 26)))
    strong = tf.strings.to_hash_bucket_strong(words, 2**40, [98765, 2**62])
    return run(tf, [tf.string_to_hash_bucket(words, 2**40), strong])


def formatted(tf):
    values = tf.range(10), tf.reshape(tf.range(4.0), [2, 2]), tf.constant("a")
    return run(tf, tf.strings.format("{} and {} of {}", values, summarize=2))


def complex_as_string(tf):
    return run(tf, tf.as_string(np.array([1.5 - 2j], np.complex64), precision=2))


def sound_file(tf):
    return run(tf, tf.audio.encode_wav(f32([0.25, -1], [2, 1e-4]), 8000))


def next_float(tf):
    return both_ways(tf, lambda x, y: (tf.math.nextafter(x, y) - x) * 1e16, f64(1, 1), f64(2, 0))


def matrix_logarithm(tf):
    x = tf.complex(normal(2, 3, 3) + 2 * np.eye(3, dtype=np.float32), normal(2, 3, 3, seed=1))
    results = tf.linalg.logm(x), tf.linalg.sqrtm(x), tf.linalg.expm(x)
    return run(tf, [[tf.real(y), tf.imag(y)] for y in results])


def glimpses(tf):
    images, places = ramp(2, 8, 9, 1), f32([0.1, -0.2], [0, 0.3])
    centred = tf.image.extract_glimpse(images, [3, 2], places)
    return run(tf, [centred, tf.image.extract_glimpse(images, [2, 3], places + 4, False, False)])


def collapsed_labels(tf):
    labels = i32([1, 1, 2, 2, 1], [3, 4, 4, 4, 5])
    return apply(
        tf, lambda x: [tf.nn.collapse_repeated(x, [5, 3]), tf.nn.ctc_unique_labels(x)], labels
    )


def jpeg_quality(tf):
    image = np.full([8, 8, 3], [0.2, 0.5, 0.9], np.float32)
    return run(tf, tf.image.adjust_jpeg_quality(image, 10)[0, 0])


def _parts(tf, *tensors):
    return run(tf, [[tf.real(x), tf.imag(x)] for x in tensors])


def circulant_operators(tf):
    kinds = tf.linalg.LinearOperatorCirculant, tf.linalg.LinearOperatorCirculant2D
    flat, planar = (kind(tf.complex(normal(2, 3), normal(2, 3, seed=1))) for kind in kinds)
    x = tf.complex(normal(6, 1), normal(6, 1, seed=2))
    return _parts(tf, flat.to_dense(), planar.matmul(x, adjoint=True), planar.solve(x))


def complex_operators(tf):
    v, x = tf.complex(f32(1, 2), f32(3, -1)), tf.complex(normal(2, 2), normal(2, 2, seed=1))
    operators = tf.linalg.LinearOperatorDiag(v), tf.linalg.LinearOperatorLowerTriangular(x)
    methods = [
        (a.matmul(x, True, True), a.solve(x, True), a.log_abs_determinant()) for a in operators
    ]
    return _parts(tf, *(y for results in methods for y in results))


def operator_of_ones_own(tf):
    class Running(tf.linalg.LinearOperator):
        def _shape(self):
            return tf.TensorShape([3, 3])

        def _shape_tensor(self):
            return tf.constant([3, 3])

        def _matmul(self, x, adjoint=False, adjoint_arg=False):
            return tf.cumsum(x, -2, reverse=adjoint)

    a = Running(tf.float32, is_square=True)
    return run(
        tf, [a.to_dense(), a.matvec(f32(1, 2, 4), True), a.solvevec(f32(1, 2, 4)), a.trace()]
    )


def complex_sparse_product(tf):
    a = tf.SparseTensor([[0, 1], [1, 0], [1, 2]], tf.complex(f32(1, 2, 3), f32(4, 5, 6)), [2, 3])
    b = tf.complex(normal(2, 3), normal(2, 3, seed=1))
    return _parts(tf, tf.sparse.sparse_dense_matmul(a, b, adjoint_b=True))


def complex_singular_values(tf):
    def nuclear(x, y):
        return tf.svd(tf.complex(x, y), compute_uv=False)

    return both_ways(tf, nuclear, normal(3, 2), normal(3, 2, seed=1))


def complex_jacobian(tf):
    x = tf.constant(np.complex128([1 + 2j, -3j]))
    with tf.Session():
        y = tf.reduce_sum(x * x)
        return tf.test.compute_gradient(x, [2], y, [1], np.complex128([1 + 2j, -3j]))[0]


def whole_fractional_pools(tf):
    def pooled(x):
        pools = tf.nn.fractional_max_pool, tf.nn.fractional_avg_pool
        return tf.stack([f(x, [1, 2, 3, 1], b, b)[0] for f in pools for b in (False, True)])

    return both_ways(tf, pooled, np.round(normal(1, 4, 6, 2)))


def named_sizes(tf):
    x, y = (tf.placeholder(tf.float32, shape) for shape in ([None, 3], None))
    check = tf.debugging.assert_shapes([(x, ("N", 3)), (y, (..., "N")), (1.0, ())])
    outcomes = []
    for shape in [(2,), (4, 2), (2, 4)]:
        try:
            outcomes.append(run(tf, check, {x: np.ones((2, 3)), y: np.ones(shape)}))
        except tf.errors.InvalidArgumentError:
            outcomes.append("refused")
    return outcomes


def error_named_sizes_differ(tf):
    return tf.debugging.assert_shapes([(tf.ones([2, 3]), "NN")])


def average_loss(tf):
    losses = f32([1, 2], [3, 5])
    return run(
        tf, [tf.nn.compute_average_loss(losses, f32(1, 3)), tf.nn.scale_regularization_loss(losses)]
    )


def layer_weights_in_a_session(tf):
    layer = tf.layers.Dense(1)
    y = layer(tf.ones([1, 2]))
    with started(tf) as sess:
        layer.set_weights([f32([2], [3]), f32(4)])
        return [layer.get_weights(), sess.run(y)]


def variable_as_a_layers_input(tf):
    return run(tf, tf.layers.batch_normalization(tf.Variable(normal(2, 2, 2, 1)), training=True))


def tensors_in_a_list_are_cast(tf):
    return run(tf, tf.convert_to_tensor([tf.ones([2]), tf.range(2), [3, 4]], tf.float64))


def sizes_from_constants(tf):
    value = tf.SparseTensorValue([[0, 1]], [1], [2, 5])
    return [tf.sequence_mask([1, 4]).shape.as_list(), run(tf, [tf.size(value), tf.reduce_all([])])]


def batches_of_unknown_rank(tf):
    at = tf.placeholder(tf.int32)
    return run(tf, tf.gather_nd(ramp(2, 3), at, batch_dims=1), {at: [[2], [0]]})


def error_strings_of_two_shapes(tf):
    return tf.string_join([["a", "b"], [["c"], ["d"]]])


def error_crop_of_too_much(tf):
    return tf.batch_to_space_nd(tf.ones([4, 2, 2, 1]), [2, 2], [[3, 2], [0, 0]])


def error_weights_of_another_rank(tf):
    values = tf.placeholder(tf.float32)
    return run(tf, tf.metrics.mean(values, np.ones([1]))[1], {values: np.ones([2, 3, 4])})


def assignment_to_a_slice(tf):
    w = tf.Variable(ramp(2, 3))
    return run(tf, tf.assign(w[1, 1:], [8, 9]))


def signs_of_a_complex_sparse_tensor(tf):
    return _parts(tf, tf.sign(tf.SparseTensor([[0], [2]], np.complex64([3 - 4j, 0]), [3])).values)


def error_tensor_in_place_of_the_axis(tf):
    return tf.concat(tf.ones([2]), tf.ones([2]))


def shape_beyond_int32(tf):
    return tf.random_normal(tf.TensorShape([2**33, 1])).shape.as_list()
