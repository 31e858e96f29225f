"""Feeds, fetches, names, scopes, collections and static shapes."""

from helpers import f64, names, run, started


def core_feed_float_array_to_int_placeholder(tf):
    n = tf.placeholder(tf.int32)
    return run(tf, n + 0, {n: f64(1.9, -1.9)})


def core_feed_changing_shape_argument(tf):
    n = tf.placeholder(tf.int32, [])
    y = tf.reshape(tf.range(n * 2), [n, 2])
    with started(tf) as sess:
        return [sess.run(y, {n: size}) for size in (1, 3, 0, 1)]


def core_feed_tuple_key(tf):
    a, b = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
    return run(tf, a - b, {(a, b): (5, 3)})


def core_feed_placeholder_with_default(tf):
    x = tf.placeholder_with_default([1.0, 2.0], [None])
    y = x * 2
    with started(tf) as sess:
        return [sess.run(y), sess.run(y, {x: [5]}), sess.run(y)]


def core_unneeded_placeholder_may_stay_unfed(tf):
    a, b = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    tf.add(a, b)
    return run(tf, a * 2, {a: 4})


def core_default_op_names(tf):
    a = tf.constant(1.0)
    made = [a, tf.constant(2.0), a + a, a + a, tf.add(a, a), a * a, a - a, a / a, tf.square(a)]
    return names([*made, tf.placeholder(tf.float32), tf.nn.relu(a), tf.identity(a)])


def core_repeated_names_get_suffixes(tf):
    return names([tf.constant(0, name=name) for name in ("x", "x", "x_1", "x", "X")])


def core_name_scope_nesting_and_reentry(tf):
    made = []
    with tf.name_scope("a") as first, tf.name_scope("b"):
        made.append(tf.constant(0, name="c"))
    with tf.name_scope("a"):
        made.append(tf.constant(0, name="c"))
        with tf.name_scope(first):
            made.append(tf.constant(0, name="c"))
    return [first, *names(made)]


def core_get_variable_ignores_name_scope(tf):
    with tf.name_scope("n"), tf.variable_scope("v"):
        made = [tf.get_variable("a", [1]), tf.Variable(0, name="b"), tf.constant(0, name="c")]
    return names([*made, tf.Variable(0), tf.Variable(0)])


def core_variable_scope_reopened(tf):
    made = []
    for name in ("a", "b"):
        with tf.variable_scope("s"):
            made += [tf.get_variable(name, []), tf.constant(0, name="c")]
    return names(made)


def core_variable_scope_auto_reuse(tf):
    for name in ("a", "a", "b"):
        with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
            tf.get_variable(name, [1])
    return names(tf.global_variables())


def core_variable_scope_default_name(tf):
    for _ in range(3):
        with tf.variable_scope(None, default_name="layer"):
            tf.get_variable("w", [1])
    return names(tf.global_variables())


def core_variable_scope_initializer_and_regularizer(tf):
    fill = tf.constant_initializer(3.0)
    with tf.variable_scope("s", initializer=fill, regularizer=tf.nn.l2_loss):
        w = tf.get_variable("w", [2])
    return run(tf, [w, tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)])


def core_make_template_shares_variables(tf):
    scale = tf.make_template("f", lambda x: x * tf.get_variable("w", initializer=2.0))
    return [run(tf, [scale(1.0), scale(3.0)]), names(tf.global_variables())]


def core_variable_collections(tf):
    tf.Variable(0.0, name="a")
    tf.Variable(0.0, name="b", trainable=False)
    tf.Variable(0.0, name="c", trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    return [names(f()) for f in (tf.global_variables, tf.trainable_variables, tf.local_variables)]


def core_collection_scope_is_a_prefix_pattern(tf):
    for name in ("gen/a", "gen2/a", "disc/gen"):
        tf.add_to_collection("k", tf.constant(0, name=name))
    tf.get_collection("k").clear()
    return [names(tf.get_collection("k", scope)) for scope in (None, "gen", "gen/", ".*/gen")]


def core_graph_lookup_and_op_structure(tf):
    graph = tf.get_default_graph()
    a = tf.placeholder(tf.float32, [2, 2], name="a")
    left, right = tf.split(tf.matmul(a, a, name="m"), 2, name="s")
    op = graph.get_operation_by_name("m")
    same = graph.get_tensor_by_name("s:1") is right
    return [op.type, names(op.inputs), names(op.outputs), left.name, right.value_index, same]


def core_session_on_a_non_default_graph(tf):
    other = tf.Graph()
    with other.as_default():
        a = tf.constant(2)
    with tf.Session(graph=other) as sess:
        return [a.graph is other, a.graph is tf.get_default_graph(), sess.run(a)]


def core_tensor_equality_is_identity(tf):
    a, b = tf.constant(1), tf.constant(1)
    return [a == b, a == a, a != b, len({a, b, a})]


def core_static_shape_reshape(tf):
    x = tf.placeholder(tf.float32, [None, 4, 2])
    made = [tf.reshape(x, [-1, 8]), tf.reshape(x[0], [-1]), tf.reshape(x, [tf.shape(x)[0], 8])]
    return [t.get_shape().as_list() for t in made]


def core_static_shape_through_shape_op(tf):
    x = tf.placeholder(tf.float32, [None, 4])
    made = [tf.zeros(tf.shape(x)), tf.fill([tf.shape(x)[0], 3], 1.0), tf.shape(x)]
    return [t.shape.as_list() for t in [*made, tf.random_normal(tf.shape(x))]]


def core_static_shape_dimension_objects(tf):
    shape = tf.placeholder(tf.float32, [None, 4, 3]).get_shape()
    sizes = [shape[0].value, shape[1].value, int(shape[1] * shape[2]), shape[1:].num_elements()]
    return [sizes, len(shape), run(tf, tf.zeros([shape[2], 1]))]


def core_static_shape_conv_and_pool(tf):
    x = tf.placeholder(tf.float32, [None, 9, None, 2])
    y = tf.nn.conv2d(x, tf.ones([2, 2, 2, 5]), [1, 2, 2, 1], "SAME")
    return [t.shape.as_list() for t in (y, tf.nn.max_pool(y, [1, 2, 2, 1], [1, 2, 2, 1], "VALID"))]
