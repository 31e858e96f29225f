"""Arguments that TensorFlow converts, or gives back in another form."""

from helpers import run


def tensors_in_a_list_are_cast(tf):
    rows = tf.shape(tf.zeros([3]))[0]
    sparse = tf.SparseTensor([[0, 1]], [1.0], [rows, 2])
    joined = tf.concat([tf.constant([[1]], tf.int64), [[rows]]], 1)
    return run(tf, [sparse.dense_shape, joined, tf.convert_to_tensor([rows, 0.5], tf.float32)])


def lone_loop_variable(tf):
    def loop(**options):
        return tf.while_loop(lambda i, _: i < 3, lambda i, _: [i + 1, []], [0, []], **options)

    return [isinstance(x, tf.Tensor) for x in (loop(), loop(maximum_iterations=5))]


def colocation(tf):
    with tf.device("/job:ps"):
        v = tf.Variable(0.0, name="v")
    with tf.device("/job:worker"):
        ops = [v.assign(1.0).op, tf.square(v).op]
    return [x.encode() for op in ops for x in (op.device, op.colocation_groups()[0].decode())]


def paths_of_leaves(tf):
    leaves = tf.contrib.framework.nest.flatten_with_joined_string_paths({"b": [1, (2,)], "a": 3})
    return [[path.encode(), leaf] for path, leaf in leaves]


def error_tensors_of_two_graphs(tf):
    x = tf.constant(1.0)
    with tf.Graph().as_default(), tf.name_scope("both", values=[x, tf.constant(2.0)]):
        pass


def error_queues_that_share_a_name_differ(tf):
    queues = [tf.FIFOQueue(size, tf.float32, shared_name="q") for size in (2, 3)]
    with tf.Session() as sess:
        for queue in queues:
            sess.run(queue.size())


def conditions_of_constants(tf):
    known = tf.contrib.framework.smart_constant_value
    flag = tf.placeholder_with_default(True, [])
    return [bool(known(tf.constant(2) * 3 > 5)), known(tf.logical_not(flag)) is None]


def edited_meta_graph(tf):
    with tf.Graph().as_default():
        tf.add(tf.constant(5.0), 2.0, name="y")
        exported = tf.train.export_meta_graph()
    exported.graph_def.node[-1].op = "Sub"
    tf.train.import_meta_graph(exported)
    return run(tf, "y:0")
