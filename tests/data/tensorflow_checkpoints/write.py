"""Writes the checkpoints in this folder. Run it here, where TensorFlow is installed."""

import numpy as np

VALUES = {
    "dense/kernel": np.arange(6, dtype=np.float32).reshape(2, 3) / 7,
    "dense/bias": np.array([-0.5, 2], np.float64),
    "step": np.array(-(2**40)),
    "half": np.array([1.5, -3], np.float16),
    "small": np.array([-3, 100], np.int8),
    "flags": np.array([True, False]),
    "words": np.array([[b"", b"a\0"], ["語".encode(), b"x" * 200]], object),
    "empty": np.zeros((0, 2), np.int32),
}
PARTITIONED = np.arange(260, dtype=np.float32).reshape(130, 2)

if __name__ == "__main__":
    import tensorflow.compat.v1 as tf

    tf.disable_v2_behavior()
    variables = []
    for index, (name, value) in enumerate(VALUES.items()):
        with tf.device(f"/cpu:{index % 2}"):
            variables.append(tf.Variable(value, name=name))
    start, halves = tf.constant(PARTITIONED), tf.fixed_size_partitioner(2)
    tf.get_variable("partitioned", initializer=start, partitioner=halves)
    savers = {
        "plain": tf.train.Saver(variables),
        "v1": tf.train.Saver(write_version=tf.train.SaverDef.V1),
        "sharded": tf.train.Saver(sharded=True),
    }
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as sess:
        sess.run(tf.global_variables_initializer())
        for name, saver in savers.items():
            saver.save(sess, f"./{name}", write_meta_graph=False)
