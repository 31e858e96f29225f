"""What the planner makes of a graph."""

import itertools

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends import work
from graphflow_backends.eager.aliasing import Aliasing
from graphflow_backends.planner import demand
from graphflow_backends.planner.builder import TermBuilder
from graphflow_backends.planner.cut import Place, cut
from graphflow_backends.planner.lower import lower, state_nodes
from graphflow_backends.planner.order import order_variables
from graphflow_backends.planner.prune import prune
from graphflow_backends.runtime.cache import Cache
from graphflow_format.ir import primitives as p
from graphflow_format.ir.program import Program


def stages(inputs=(), outputs=(), targets=()):
    refs = (tuple(x.address for x in group) for group in (inputs, outputs))
    program = Program(tf.get_default_graph().nodes, *refs, tuple(op.index for op in targets))
    return cut(order_variables(prune(program)))[0]


def segment(shapes, *fetches):
    (stage,) = stages(*fetches)
    state = [node.types[0].shape for node in state_nodes(stage.program)]
    return lower(stage.program, shapes, {}, state, ())


def test_shape_arithmetic_folds_and_equal_work_is_merged():
    x = tf.placeholder(tf.float32, [None, 2, 3])
    y = tf.reshape(tf.exp(x) + tf.exp(x * 1), [tf.shape(x)[0], -1])
    assert [term.op for term in segment([(4, 2, 3)], [x], [y]).terms] == [
        "input",
        "exp",
        "add",
        "reshape",
    ]


def test_a_shape_that_depends_on_values_ends_a_segment():
    x = tf.placeholder(tf.float32, [None])
    count = tf.reduce_sum(tf.cast(x > 0, tf.int32))
    first, second = stages([x], [tf.zeros([count]) + tf.reduce_sum(tf.exp(x))])
    assert "Exp" in {node.op for node in second.program.nodes}
    assert (first.place, second.place) == (Place.PLUGIN, Place.PLUGIN)


def test_strings_and_host_ops_stay_off_the_plugin():
    words = tf.placeholder(tf.string, [None])
    found = tf.where(tf.equal(words, "a")) + 1
    assert [s.place for s in stages([words], [found])] == [
        Place.NUMPY,
        Place.RUNTIME,
        Place.PLUGIN,
    ]


def test_sparse_updates_are_made_in_place():
    tables = [tf.Variable(tf.zeros([1000, 4])) for _ in range(2)]
    ids = tf.placeholder(tf.int32, [None])
    loss = tf.reduce_sum(tf.gather(tables[0], ids) * tf.gather(tables[1], ids + 1))
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    lowered = segment([(3,)], [ids], [loss, tf.reduce_max(tables[0])], [train])
    assert sorted(Aliasing(lowered).in_place.values()) == [0, 1, 2, 3]


def test_a_loop_keeps_nothing_for_a_gradient_that_is_not_run():
    x = tf.placeholder(tf.float32, [])
    y = tf.while_loop(lambda a: a < 9, lambda a: tf.exp(a), [x])
    tf.gradients(y, x)
    loop = stages([x], [y])[0].program.nodes[-1]
    assert (loop.op, len(loop.types)) == ("While", 1)


def test_names_never_reach_generated_source():
    x = tf.placeholder(tf.float32, name="a/../b-c")
    y = tf.check_numerics(x, "'); raise SystemExit #\n{0}")
    assert tf.Session().run(y, {x: np.float32(2)}, steps=6) == 2


def test_the_cache_keeps_what_is_in_use():
    class Entry:
        used = False

    cache, hot = Cache(4), Entry()
    cache.add("hot", hot)
    for key in range(100):
        hot.used = True
        cache.add(key, Entry())
    assert len(cache) == 4
    assert cache["hot"] is hot


def test_ops_under_many_updates_share_one_edge(backend):
    counter = tf.Variable(0.0)
    with tf.control_dependencies([counter.assign_add(1) for _ in range(30)]):
        total = sum(counter * 2 for _ in range(30))
    graph = tf.get_default_graph()
    planned = prune(Program(graph.nodes, outputs=(total.address,)))
    assert sum(len(node.controls) for node in planned.nodes) < 2 * len(planned.nodes)
    with tf.Session() as sess:
        sess.run(counter.initializer)
        assert sess.run(total) == 30 * 60


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32) / shape[-2]


def first_token(x):
    def dense(x):
        return tf.reshape(x, [-1, 32]) @ weights(32, 32)

    def heads(x):
        return tf.transpose(tf.reshape(x, [2, 16, 4, 8]), [0, 2, 1, 3])

    scores = tf.nn.softmax(tf.matmul(heads(dense(x)), heads(x), transpose_b=True))
    y = dense(tf.tanh(dense(tf.transpose(scores @ heads(x), [0, 2, 1, 3]))))
    return tf.reshape(y - tf.reduce_mean(y, 1, True), [2, 16, 32])[:, 0]


def strided_shortcuts(x):
    y = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 8, 8), 1, "SAME"))
    y = tf.nn.relu(x + tf.nn.conv2d(y, weights(1, 1, 8, 8), 1, "SAME") + weights(1, 8))
    return tf.concat([tf.nn.conv2d(y, weights(1, 1, 8, n), 2, "SAME") for n in (2, 3)], 3)


def two_parts(x):
    y = x @ weights(8, 8)
    return y[:2] + y[2:]


@pytest.mark.parametrize(
    ("build", "shape", "share"),
    [
        (first_token, (2, 16, 32), 1 / 16),
        (strided_shortcuts, (2, 7, 8, 8), 0.3),
        (two_parts, (4, 8), 1),
    ],
)
def test_less_is_multiplied_for_the_same_result(build, shape, share, monkeypatch):
    x, given = tf.placeholder(tf.float32, shape), weights(*shape) * 8
    y = build(x)
    want = tf.Session(backend="numpy").run(y, {x: given})
    monkeypatch.setattr(demand, "_FEWEST_SAVED", 1)
    for backend in ("numpy", "native"):
        np.testing.assert_allclose(tf.Session(backend=backend).run(y, {x: given}), want, atol=1e-5)
    whole = segment([shape], [x], [y])
    before, after = (
        sum(work.multiplications(term) for term in each.terms if work.is_product(term))
        for each in (whole, demand.only_what_is_used(whole, ()))
    )
    assert after / before == pytest.approx(share, abs=0.015)


def test_a_part_of_a_reshaped_array_has_the_same_elements():
    shapes = [(24,), (2, 12), (4, 6), (6, 4), (2, 3, 4), (3, 1, 8), (2, 2, 6)]
    random, found = np.random.default_rng(0), 0
    for before, after in itertools.permutations(shapes, 2):
        term = p.reshape(TermBuilder().leaf("input", tf.float32, before), shape=after)
        for _ in range(30):
            cuts = [slice(random.integers(n), None, random.integers(1, 5)) for n in after]
            spans = tuple(
                range(n)[cut][: random.integers(1, 9)] for n, cut in zip(after, cuts, strict=True)
            )
            if needs := demand._reshape(term, spans):
                want = np.arange(24).reshape(after)[np.ix_(*spans)]
                got = np.arange(24).reshape(before)[np.ix_(*needs.operands[0])]
                assert got.ravel().tolist() == want.ravel().tolist()
                found += 1
    assert found > 600


@pytest.mark.parametrize("also_used", [None, "distinct", "positions", "rows"])
def test_a_sparse_embedding_looks_its_ids_up_directly(also_used):
    ids, table = tf.placeholder(tf.int64, [None]), np.arange(8.0).reshape(4, 2)
    distinct, positions = tf.unique(ids)
    rows = tf.identity(tf.gather(table, distinct))
    others = {"distinct": [distinct], "positions": [positions], "rows": [rows]}.get(also_used, [])
    fetches = [tf.sparse.segment_sum(rows, positions, [0, 0, 1]), *others]
    ops = {node.op for stage in stages([ids], fetches) for node in stage.program.nodes}
    assert ("Unique" in ops) == bool(also_used)
    assert tf.Session().run(fetches, {ids: [3, 1, 3]})[0].tolist() == [[8, 10], [6, 7]]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        (lambda s: [tf.cast(s, tf.int32)[0], -1], [2, 3]),
        (lambda s: [tf.reduce_prod(tf.slice(s, [0], [1])), tf.gather(s, 1)], [2, 3]),
        (lambda s: [s[1], -1], [3, 2]),
        (lambda s: [s[-1], s[0]], [3, 2]),
        (lambda s: [tf.reduce_prod(s), -1], [6, 1]),
        (lambda s: [tf.slice(s, [1], [1])[0], -1], [3, 2]),
    ],
)
def test_a_sparse_reshape_that_changes_nothing_is_left_out(sizes, expected):
    shape = tf.placeholder(tf.int64, [2])
    x = tf.SparseTensor([[1, 1]], [1.0], shape)
    y = tf.sparse.reshape(x, tf.cast(tf.stack(sizes(shape)), tf.int64))
    assert (y.indices is x.indices) == (expected == [2, 3])
    result = tf.Session().run(y, {shape: [2, 3]})
    assert result.dense_shape.tolist() == expected
    assert result.indices.tolist() == [[*np.unravel_index(4, expected)]]
