"""Nodes of a GraphDef that no function of the API makes: gradient ops, and older versions."""

import itertools

import numpy as np
from google.protobuf import text_format

EDGES = [0.0, -0.0, 0.5, -1.0, 1.0, 6.0, 1e-30, 1e9, np.inf, -np.inf, np.nan]
FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
WINDOW = " ".join(
    f'attr {{ key: "{key}" value {{ list {{ i: [1,1,1,1] }} }} }}' for key in ["strides", "rates"]
)


def _imported(tf, op, values, attrs=FLOAT):
    inputs = [tf.constant(x) for x in values]
    graph_def = tf.GraphDef()
    for index, x in enumerate(inputs):
        node = graph_def.node.add(name=f"x{index}", op="Placeholder")
        node.attr["dtype"].type = x.dtype.as_datatype_enum
    node = graph_def.node.add(name="op", op=op, input=[x.name for x in graph_def.node])
    text_format.Merge(attrs, node)
    given = {f"x{index}:0": x for index, x in enumerate(inputs)}
    return tf.import_graph_def(graph_def, given, ["op:0"])[0]


def _run(tf, fetches):
    with tf.Session() as sess:
        return sess.run(fetches)


def _at_edges(tf, ops):
    pairs = np.array(list(itertools.product(EDGES, EDGES)), np.float32).T
    return _run(tf, {op: _imported(tf, op, pairs) for op in ops.split()})


def gradients_of_roots_and_reciprocals(tf):
    return _at_edges(tf, "SqrtGrad RsqrtGrad ReciprocalGrad InvGrad")


def gradients_of_activations(tf):
    return _at_edges(
        tf,
        "SigmoidGrad TanhGrad EluGrad SeluGrad SoftplusGrad SoftsignGrad ReluGrad Relu6Grad"
        " LeakyReluGrad",
    )


def gradients_of_images(tf):
    draw = np.random.RandomState(0)
    x, g = draw.rand(2, 1, 3, 3, 2).astype(np.float32)
    kernel, boxes = x[0, :2, :2], np.array([[0.1, 0.2, 0.9, 0.7]], np.float32)
    same = f'{FLOAT} {WINDOW} attr {{ key: "padding" value {{ s: "SAME" }} }}'
    corners = f'{FLOAT} attr {{ key: "align_corners" value {{ b: true }} }}'
    results = [
        _imported(tf, "Dilation2DBackpropInput", [x, kernel, g], same),
        _imported(tf, "Dilation2DBackpropFilter", [x, kernel, g], same),
        _imported(tf, "CropAndResizeGradImage", [g, boxes, [0], [1, 2, 3, 2]]),
        _imported(tf, "CropAndResizeGradBoxes", [g, x, boxes, [0]]),
        _imported(tf, "ResizeBilinearGrad", [g, x[:, :2]], corners),
        _imported(tf, "ResizeBicubicGrad", [g, x[:, :2]]),
        _imported(tf, "ResizeNearestNeighborGrad", [g, [2, 2]], corners),
    ]
    return _run(tf, results)


def attributes_that_change_a_dtype(tf):
    wide = 'attr { key: "out_idx" value { type: DT_INT64 } }'
    _imported(tf, "ListDiff", [[1.0, 2.0, 3.0], [2.0]], f"{FLOAT} {wide}")
    return _run(tf, "import/op:1")


def an_override_around_an_import(tf):
    x = np.array([-1.0, 2.0], np.float32)
    with tf.get_default_graph().gradient_override_map({"Relu": "Identity", "Inv": "Neg"}):
        ys = [_imported(tf, op, [x]) for op in ("Relu", "Inv", "Reciprocal")]
    return _run(tf, [tf.gradients(y, y.op.inputs[0]) for y in ys])


def an_override_in_the_file(tf):
    label = 'attr { key: "_gradient_op_type" value { s: "Identity" } }'
    y = _imported(tf, "Round", [[0.3]], f"{FLOAT} {label}")
    return _run(tf, tf.gradients(y, y.op.inputs[0]))


def an_override_is_written(tf):
    with tf.Graph().as_default() as graph, graph.gradient_override_map({"Sign": "Identity"}):
        tf.sign(tf.constant(2.0, name="x"), name="y")
    x, y = tf.import_graph_def(graph.as_graph_def(), None, ["x:0", "y:0"])
    return _run(tf, tf.gradients(y, x))


def error_a_gradient_that_the_file_names_is_unknown(tf):
    label = 'attr { key: "_gradient_op_type" value { s: "NeverRegistered" } }'
    y = _imported(tf, "Relu", [[0.3]], f"{FLOAT} {label}")
    return tf.gradients(y, y.op.inputs[0])


def a_dequeue_takes_any_feed(tf):
    with tf.Graph().as_default() as graph:
        batch = tf.FIFOQueue(9, tf.float32, [[2]]).dequeue_many(4, name="batch")
        tf.reduce_sum(batch, 0, name="total")
    tf.import_graph_def(graph.as_graph_def(), name="")
    with tf.Session() as sess:
        return [sess.run("total:0", {"batch:0": np.ones(shape)}) for shape in ([1, 2], [7, 3])]


def tables_with_one_shared_name_are_one(tf):
    words = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])
    first, second, other = (tf.contrib.lookup.HashTable(words, -1, x) for x in ("t", "t", "u"))
    with tf.Session() as sess:
        sess.run(first.initializer)
        return sess.run([second.lookup(tf.constant(["b", "c"])), other.size()])


def ops_of_contrib(tf):
    assert tf.contrib.seq2seq.gather_tree and tf.contrib.image.rotate  # which registers their ops
    draw = np.random.RandomState(0)
    ids, parents = draw.randint(0, 3, (2, 4, 2, 3)).astype(np.int32)
    whole = 'attr { key: "T" value { type: DT_INT32 } }'
    image, turn = draw.rand(1, 3, 4, 1).astype(np.float32), [[0.9, -0.3, 1, 0.4, 0.8, -1, 0, 0.1]]
    smooth = (
        FLOAT.replace('"T"', '"dtype"') + 'attr { key: "interpolation" value { s: "BILINEAR" } }'
    )
    results = [
        _imported(tf, "GatherTree", [ids, parents, [4, 3], 0], whole),
        _imported(tf, "ImageProjectiveTransform", [image, turn], smooth),
        _imported(tf, "ImageProjectiveTransformV2", [image, turn, [2, 5]], smooth),
    ]
    return _run(tf, results)


def soft_suppression_before_tensorflow_2(tf):
    boxes = np.float32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 0.6, 1, 1.6]])
    return _run(
        tf, _imported(tf, "NonMaxSuppressionV5", [boxes, [0.9, 0.8, 0.7], 3, 0.5, 0.0, 0.5])
    )


def buckets_of_tensorflow_transform(tf):
    one = 'attr { key: "num_features" value { i: 1 } }'
    values = [-1.0, 0.0, 0.5, 1.0, 2.0, 9.0]
    return _run(tf, _imported(tf, "BoostedTreesBucketize", [values, [0.0, 1.0, 2.0]], one))
