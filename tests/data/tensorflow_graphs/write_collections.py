"""Write collections.meta, whose collections have every kind of member. Run with TensorFlow 1.15."""

from pathlib import Path

import tensorflow as tf

w = tf.get_variable("w", [], use_resource=True, collections=["variables", "weights"])
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), -1)
items = tf.TensorArray(tf.float32, 1, name="items")


def counted():
    tf.add_to_collection("inner", tf.add(w, 1, name="sum"))
    return w + 2


tf.cond(tf.placeholder(tf.bool, []), counted, lambda: 0.0)
tf.add_to_collection("handles", table.resource_handle)
tf.add_to_collection("handles", items.handle)
tf.add_to_collection("handles", tf.get_default_graph().get_operation_by_name("cond/Switch"))
tf.add_to_collection("input_variables", "not a variable")
queue = tf.FIFOQueue(1, tf.float32)
errors = tf.errors.OutOfRangeError, tf.errors.CancelledError
tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(1.0)], None, None, errors))
tf.add_to_collection(tf.GraphKeys.SAVERS, tf.train.Saver({"other": w}, max_to_keep=3))
tf.train.export_meta_graph(str(Path(__file__).with_name("collections.meta")))
