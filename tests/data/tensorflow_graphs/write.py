"""Writes this folder's files with TensorFlow 2: python write.py [FOLDER [full]].

For each model there is a checkpoint with its graph, and the values that TensorFlow computes before
and after two training steps. With `full`, each also gets a frozen graph and a SavedModel.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

RANDOM = np.random.RandomState(0)


def weight(*shape, **options):
    return tf.Variable(RANDOM.normal(0, 0.5, shape).astype(np.float32), **options)


def mlp(x):
    hidden = tf.nn.relu(tf.nn.bias_add(x @ weight(5, 4), weight(4)))
    return tf.sigmoid(tf.concat([hidden, x], 1) @ weight(9, 3, use_resource=True))


def cnn(x):
    training = tf.placeholder_with_default(False, [], "training")
    x = tf.nn.conv2d(x, weight(3, 3, 2, 3), 1, "SAME")
    scale, offset, mean = weight(3), weight(3), weight(3, trainable=False)
    variance = tf.Variable(tf.ones([3]), trainable=False)
    x, *batch = tf.cond(
        training,
        lambda: tf.nn.fused_batch_norm(x, scale, offset),
        lambda: tf.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False),
    )
    for moving, new in zip((mean, variance), batch, strict=True):
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_sub(moving, (moving - new) * 0.1))
    x = tf.nn.max_pool(tf.nn.elu(x), 2, 2, "SAME")
    return tf.reduce_mean(x, [1, 2])


def lstm(x):
    kernel, bias = weight(5, 12), weight(12)
    steps = tf.TensorArray(tf.float32, tf.shape(x)[1]).unstack(tf.transpose(x, [1, 0, 2]))

    def step(t, c, h, outputs):
        i, j, f, o = tf.split(tf.concat([steps.read(t), h], 1) @ kernel + bias, 4, 1)
        c = c * tf.sigmoid(f) + tf.sigmoid(i) * tf.tanh(j)
        h = tf.cond(t < 2, lambda: tf.tanh(c) * tf.sigmoid(o), lambda: c * h)
        return t + 1, c, h, outputs.write(t, h)

    zeros, blank = tf.zeros([tf.shape(x)[0], 3]), tf.TensorArray(tf.float32, tf.shape(x)[1])
    *_, h, outputs = tf.while_loop(lambda t, *_: t < tf.shape(x)[1], step, [0, zeros, zeros, blank])
    return h + tf.reduce_sum(outputs.stack(), 0)


def transformer(x):
    x += tf.gather(weight(6, 4), tf.range(tf.shape(x)[1]))
    q, k, v = tf.split(tf.einsum("btd,de->bte", x, weight(4, 12)), 3, 2)
    x += tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 2) @ v
    mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
    x = (x - mean) * tf.rsqrt(variance + 1e-5) * weight(4)
    return tf.tensordot(x * (1 + tf.erf(x)), weight(4, 3), 1)[:, 0]


MODELS = {
    mlp: ([5], lambda: tf.train.AdamOptimizer(0.05)),
    cnn: ([4, 4, 2], lambda: tf.train.MomentumOptimizer(0.1, 0.9)),
    lstm: ([4, 2], lambda: tf.train.GradientDescentOptimizer(0.1)),
    transformer: ([5, 4], lambda: tf.train.AdagradOptimizer(0.1)),
}


def write_model(folder, model, shape, optimizer, full):
    folder.mkdir(parents=True)
    with tf.Graph().as_default() as graph, tf.Session() as sess:
        x = tf.placeholder(tf.float32, [None, *shape], "x")
        y = tf.identity(model(x), "y")
        loss = tf.reduce_mean(tf.square(y), name="loss")
        forward = graph.as_graph_def()
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train = optimizer().minimize(loss, name="train")
        sess.run(tf.global_variables_initializer())
        saver = tf.train.Saver(save_relative_paths=True)
        saver.save(sess, str(folder / "model"), write_meta_graph=False)
        meta = saver.export_meta_graph(strip_default_attrs=True)
        if not full:  # none of this is needed, and it is most of the bytes
            meta.ClearField("meta_info_def")
            for key in ("cond_context", "while_context"):
                meta.collection_def.pop(key, None)
            for node in meta.graph_def.node:
                for key in ("_output_shapes", "_class"):
                    node.attr.pop(key, None)
        (folder / "model.meta").write_bytes(meta.SerializeToString())
        if full or model is cnn:
            frozen = tf.graph_util.convert_variables_to_constants(sess, forward, ["y"])
            tf.train.write_graph(frozen, str(folder), "frozen.pb", as_text=False)
        if full:
            tf.saved_model.simple_save(sess, str(folder / "saved"), {"x": x}, {"y": y})

        values = {"x": RANDOM.normal(size=[3, *shape]).astype(np.float32)}
        feed = {x: values["x"]}
        values["y"], values["dx"] = sess.run([y, tf.gradients(loss, x)[0]], feed)
        for _ in range(2):
            sess.run(train, feed | ({"training:0": True} if model is cnn else {}))
        np.savez_compressed(folder / "expected.npz", trained=sess.run(y, feed), **values)


def write_text_model(folder):
    """Tables from an asset and from constants, and a partitioned variable."""
    vocabulary = Path("words.txt")  # relative, since the model records it
    vocabulary.write_text("zero\none\ntwo\nthree\n")
    with tf.Graph().as_default(), tf.Session() as sess:
        words = tf.placeholder(tf.string, [None], "words")
        source = tf.lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1)
        ids = tf.lookup.StaticHashTable(source, 0).lookup(words)
        pairs = tf.lookup.KeyValueTensorInitializer(np.array([3, 1]), ["odd", "unit"])
        kinds = tf.lookup.StaticHashTable(pairs, "?").lookup(ids)
        rows = tf.reshape(tf.range(8.0), [4, 2])
        parts = tf.get_variable("rows", initializer=rows, partitioner=tf.fixed_size_partitioner(2))
        outputs = {"kinds": kinds, "rows": tf.nn.embedding_lookup(parts, ids, "div")}
        sess.run(tf.global_variables_initializer())
        builder = tf.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            sess,
            ["serve"],
            {"serving_default": tf.saved_model.predict_signature_def({"words": words}, outputs)},
            tf.get_collection(tf.GraphKeys.ASSET_FILEPATHS),
            main_op=tf.tables_initializer(),
        )
        builder.save()
    vocabulary.unlink()


def write_module(folder):
    """TensorFlow 2 puts a model in functions, with If and While for its control flow."""
    module = tf.Module()
    module.rate = tf.Variable(2.0)

    @tf.function(input_signature=[tf.TensorSpec([None], name="x")])
    def grow(x):
        scaled = tf.map_fn(lambda v: tf.cond(v > 0, lambda: v * module.rate, lambda: -v), x)
        return {"y": scaled}

    tf.saved_model.save(module, str(folder), signatures=grow)
    (folder / "fingerprint.pb").unlink()


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent)
    write_module(root / "module")
    tf.disable_v2_behavior()
    for model, (shape, optimizer) in MODELS.items():
        write_model(root / model.__name__, model, shape, optimizer, full=bool(sys.argv[2:]))
    write_text_model(root / "text")
