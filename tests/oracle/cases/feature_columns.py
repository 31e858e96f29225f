"""Feature columns, on dense features and on sparse ones, and partitioned variables."""

import importlib
import os

import numpy as np

from helpers import NAN, f32, i64, names, normal, run, started, temporary


def _sparse(tf, dense, absent):
    at = np.argwhere(dense != absent)
    return tf.SparseTensor(at, dense[tuple(at.T)], dense.shape)


def _features(tf, sparse):
    given = {
        "word": (np.array([["a", "zz"], ["", ""], ["c", ""]]), ""),
        "id": (i64([1, 1], [-1, -1], [3, -1]), -1),
        "weight": (f32([2, -0.5], [0, 0], [3, 0]), 0),
    }
    features = {k: _sparse(tf, *x) if sparse else tf.constant(x[0]) for k, x in given.items()}
    return dict(features, size=f32([-1, 0.5], [2, NAN], [0, 9]), town=["p", "", "q"], n=[1, 2, 3])


def _columns(tf):
    c = tf.feature_column
    size = c.bucketized_column(c.numeric_column("size", 2), [0, 2])
    word = c.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
    number = c.categorical_column_with_identity("id", 4)
    return [
        size,
        word,
        c.weighted_categorical_column(number, "weight"),
        c.categorical_column_with_hash_bucket("id", 5, tf.int64),
        c.categorical_column_with_vocabulary_list("town", ["q"], num_oov_buckets=2),
        c.categorical_column_with_identity("n", 3, default_value=0),
        c.crossed_column(["town", size, word], 7),
        c.crossed_column([c.crossed_column(["word", "n"], 3), number], 11, hash_key=5),
    ]


def _after_a_step(tf, outputs):
    """The outputs from fixed weights, and the weights after momentum, which shows touched rows."""
    weights = sorted(tf.trainable_variables(), key=lambda x: x.name)
    step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(tf.reduce_sum(tf.sin(outputs)))
    with started(tf) as sess:
        sess.run(tf.tables_initializer())
        for x in weights:
            x.load(normal(*x.shape.as_list()), sess)
        before = sess.run(outputs)
        sess.run(step)
        return before, sess.run({x.name: x for x in weights})


def _input_layer(tf, sparse):
    c, columns = tf.feature_column, _columns(tf)
    kinds = ["mean", "sqrtn", "sum"] * 3
    dense = [c.embedding_column(x, 2, kind, max_norm=1.0) for x, kind in zip(columns, kinds)]  # noqa: B905
    dense += [columns[0], *map(c.indicator_column, columns[1:])]
    dense += [c.numeric_column("n", normalizer_fn=lambda x: x * 2)]
    return _after_a_step(tf, c.input_layer(_features(tf, sparse), dense))


def input_layer_of_dense_features(tf):
    return _input_layer(tf, False)


def input_layer_of_sparse_features(tf):
    return _input_layer(tf, True)


def linear_model(tf):
    c, columns = tf.feature_column, _columns(tf)
    columns += [c.embedding_column(columns[1], 2)]
    dense = c.linear_model(_features(tf, False), columns, 2)
    return _after_a_step(tf, dense + c.linear_model(_features(tf, True), columns[:3], 2, "mean"))


def shared_embeddings_and_a_vocabulary_file(tf):
    c = tf.feature_column
    with temporary("words", b"q\na\nc\n") as path:
        pair = [c.categorical_column_with_vocabulary_file(x, path) for x in ("word", "town")]
        shared = c.shared_embedding_columns(pair, 2)
        return _after_a_step(tf, c.input_layer(_features(tf, False), shared))


def sequences(tf):
    c = tf.feature_column
    features = {k: x for k, x in _features(tf, True).items() if k in ("word", "id", "weight")}
    old = tf.contrib.feature_column
    columns = [
        c.embedding_column(old.sequence_categorical_column_with_hash_bucket("word", 3), 2),
        c.indicator_column(old.sequence_categorical_column_with_identity("id", 4)),
        old.sequence_numeric_column("weight", default_value=7.0),
    ]
    steps, lengths = old.sequence_input_layer(features, columns)
    return _after_a_step(tf, steps), run(tf, lengths)


def parse_spec(tf):
    price = tf.feature_column.numeric_column("price", [2], 3)
    spec = tf.estimator.classifier_parse_example_spec(
        [price, *_columns(tf)[:3]], "label", weight_column="w"
    )
    return {k: [x.dtype.name, x[0] if x[1:] else None, x[2:]] for k, x in spec.items()}


def crosses(tf):
    features = _features(tf, True)
    inputs = [tf.constant([["x", "y"]] * 3), features["word"], features["id"]]
    return run(tf, [tf.sparse.cross(inputs), tf.sparse.cross_hashed(inputs)])


def error_id_out_of_range(tf):
    c = tf.feature_column
    run(tf, c.linear_model({"id": [[4]]}, [c.categorical_column_with_identity("id", 4)]))


def error_missing_feature(tf):
    tf.feature_column.input_layer({"a": [1.0]}, [tf.feature_column.numeric_column("b")])


def error_ids_are_no_input(tf):
    tf.feature_column.input_layer(_features(tf, False), _columns(tf)[1:2])


def partitioned_variables(tf):
    start = tf.glorot_uniform_initializer(seed=1)
    with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(3)):
        table = tf.get_variable("table", [7, 2], initializer=start)
        tf.get_variable("scalar", [], initializer=tf.ones_initializer())
    by_size = tf.variable_axis_size_partitioner(16, axis=1)
    wide = tf.get_variable("wide", [2, 3], None, tf.ones_initializer(), partitioner=by_size)
    rows = tf.nn.embedding_lookup(table, [6, 1, 1], "div")
    step = tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(tf.sin(tf.matmul(rows, wide))))
    with started(tf) as sess, temporary("model") as path:
        sess.run(step)
        tf.train.Saver().save(sess, path)
        saved = {k: tf.train.load_variable(path, k) for k, _ in tf.train.list_variables(path)}
        made = names(tf.global_variables())
        with tf.Graph().as_default(), tf.variable_scope("s"):
            halves = tf.get_variable("table", [7, 2], partitioner=tf.fixed_size_partitioner(2))
            tf.train.init_from_checkpoint(os.path.dirname(path), {"s/": "s/"})
            return made, saved, run(tf, list(halves))


def _inner(tf, module):
    root = tf.__name__.partition(".")[0]
    return importlib.import_module(f"{root}.python.feature_column.{module}")


def columns_give_their_tensors(tf):
    old, new = _inner(tf, "feature_column"), _inner(tf, "feature_column_v2")
    features, (size, word, weighted, *_) = _features(tf, False), _columns(tf)
    cache, builder = new.FeatureTransformationCache(features), old._LazyBuilder(features)
    start = tf.constant_initializer(normal(3, 2))
    embedded = tf.feature_column.embedding_column(word, 2, initializer=start)
    state = new._StateManagerImpl(tf.keras.layers.Layer(), trainable=True)
    with tf.variable_scope("layer"):
        embedded.create_state(state)
    sparse = [*weighted.get_sparse_tensors(cache, None), word._get_sparse_tensors(builder)[0]]
    dense = [
        cache.get(size, None),
        size.get_dense_tensor(cache, None),
        embedded.get_dense_tensor(cache, state),
        embedded._get_dense_tensor(builder),
        *map(tf.sparse.to_dense, sparse),
    ]
    kinds = [isinstance(embedded, old._DenseColumn), isinstance(embedded, new.CategoricalColumn)]
    with started(tf) as sess:
        sess.run(tf.tables_initializer())
        return sess.run(dense), kinds, [weighted.parents[1], size.parents[0].parents]


def a_programs_own_columns(tf):
    old = _inner(tf, "feature_column")

    class Scaled(old._DenseColumn):
        name, _parse_example_spec, _variable_shape = "scaled", None, tf.TensorShape([1])

        def _transform_feature(self, inputs):
            return tf.to_float(inputs.get("n"))

        def _get_dense_tensor(self, inputs, weight_collections=None, trainable=None):
            return inputs.get(self) * tf.get_variable("factor", [1])

    class Halves(old._CategoricalColumn):
        name, _parse_example_spec, _num_buckets = "halves", None, 2

        def _transform_feature(self, inputs):
            ids = inputs.get("id")
            return tf.SparseTensor(ids.indices, ids.values // 2, ids.dense_shape)

        def _get_sparse_tensors(self, inputs, weight_collections=None, trainable=None):
            return self.IdWeightPair(inputs.get(self), None)

    features, c = _features(tf, True), tf.feature_column
    deep = c.input_layer(features, [Scaled(), c.embedding_column(Halves(), 2)])
    return _after_a_step(tf, deep + c.linear_model(features, [Halves()]))


def sparse_features_of_unknown_rank_or_no_rows(tf):
    c, parts = tf.feature_column, [tf.placeholder(tf.int64) for _ in range(3)]
    ids, start = c.categorical_column_with_identity("id", 4), tf.constant_initializer(normal(4, 2))
    column = c.embedding_column(ids, 2, initializer=start)
    y = c.input_layer({"id": tf.SparseTensor(*parts)}, [column])
    some = {parts[0]: [[0, 0], [0, 1], [2, 0]], parts[1]: [1, 3, 2], parts[2]: [3, 2]}
    none = {parts[0]: np.zeros((0, 2)), parts[1]: [], parts[2]: [0, 2]}
    return run(tf, y, some), run(tf, y, none)
