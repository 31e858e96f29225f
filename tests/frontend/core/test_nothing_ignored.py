"""What a file says is obeyed or refused: attributes, collections, assets and the guard on files."""

from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.interop.tensorflow.writing.models import to_saved_model
from graphflow._src.train.event_files import write_view

COLLECTIONS = Path(__file__).parents[2] / "data" / "tensorflow_graphs" / "collections.meta"


def imported(graph_def):
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.Session(graph=graph)


def loaded(folder):
    sess = tf.Session(graph=tf.Graph())
    return sess, tf.saved_model.loader.load(sess, ["serve"], folder)


@pytest.mark.parametrize(
    ("build", "name", "value"),
    [
        (lambda x: tf.cast(x, tf.float16), "Truncate", {"b": True}),
        (lambda x: tf.nn.top_k(x).values, "index_type", {"type": 9}),
        (tf.nn.relu, "from_the_future", {"i": 1}),
    ],
)
def test_an_attribute_that_cannot_be_honoured_is_refused(build, name, value):
    y = build(tf.ones([2]))
    graph_def = y.graph.as_graph_def()
    attr = graph_def.node[-1].attr[name]
    attr.CopyFrom(type(attr)(**value))
    with pytest.raises(tf.errors.UnimplementedError, match=f"attribute {name} cannot be"):
        imported(graph_def).run(y.name)


def test_an_override_of_an_op_that_is_several_here_is_refused():
    tf.matrix_inverse(tf.constant([[2.0]], name="x"), name="y")
    graph_def = tf.get_default_graph().as_graph_def()
    graph_def.node[-1].attr["_gradient_op_type"].s = b"Identity"
    with imported(graph_def) as sess:
        assert sess.run("y:0") == 0.5
        with pytest.raises(NotImplementedError, match="imported op 'y' cannot be overridden"):
            tf.gradients(*map(sess.graph.get_tensor_by_name, ["y:0", "x:0"]))


def test_each_output_of_an_op_in_a_branch_comes_back():
    def drawn():
        classes = tf.constant([[0]], tf.int64)
        results = tf.nn.fixed_unigram_candidate_sampler(
            classes, 1, 3, False, 4, unigrams=[1, 2, 3, 4], seed=1
        )
        return tf.cast(results[2], tf.float64)

    y = tf.cond(tf.placeholder_with_default(True, []), drawn, lambda: tf.zeros([3], tf.float64))
    np.testing.assert_allclose(imported(y.graph.as_graph_def()).run(y.name), tf.Session().run(y))


def test_every_member_of_a_collection_is_imported():
    tf.train.import_meta_graph(COLLECTIONS)
    names = {
        key: [x.name for x in tf.get_collection(key)] for key in ("weights", "inner", "handles")
    }
    assert names == {
        "weights": ["w:0"],
        "inner": ["cond/sum:0"],
        "handles": ["hash_table:0", "items:0", "cond/Switch"],
    }
    assert tf.global_variables()[0].is_resource
    assert tf.get_collection("input_variables") == [b"not a variable"]
    (runner,), (saver,) = map(tf.get_collection, ["queue_runners", "savers"])
    assert {*runner.queue_closed_exception_types} == {
        tf.errors.OutOfRangeError,
        tf.errors.CancelledError,
    }
    assert (saver.saver_def.max_to_keep, [*saver.saver_def.variables]) == (3, ["other"])


def test_a_member_that_was_pruned_away_is_reported():
    meta = tf.MetaGraphDef.FromString(COLLECTIONS.read_bytes())
    meta.collection_def["weights"].node_list.value.append("gone:0")
    with pytest.warns(UserWarning, match="'weights' is imported without.*gone"):
        tf.train.import_meta_graph(meta)


def _through_meta(folder):
    tf.train.export_meta_graph(folder / "m.meta")
    with tf.Graph().as_default() as graph:
        tf.train.import_meta_graph(folder / "m.meta")
    return graph


def _through_saved_model(folder):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(sess, folder / "saved", *[{"x": tf.constant(1)}] * 2)
    return loaded(folder / "saved")[0].graph


@pytest.mark.parametrize("through", [_through_meta, _through_saved_model])
def test_a_member_is_saved_or_reported(through, tmp_path):
    tf.Variable(1.0, name="w", collections=["variables", "weights"])
    tf.add_to_collection("rates", np.float32(0.5))
    tf.add_to_collection("objects", {})
    queue = tf.FIFOQueue(1, tf.float32)
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(1.0)]))
    with pytest.warns(UserWarning, match="'objects' is saved without {}"):
        graph = through(tmp_path)
    assert graph.get_collection("weights")[0].name == "w:0"
    assert graph.get_collection("rates") == [0.5]
    assert len(graph.get_collection("queue_runners")[0].enqueue_ops) == 1


@pytest.fixture
def ids(tmp_path):
    (tmp_path / "words.txt").write_text("a\nb\n")
    words = tf.placeholder(tf.string, [None], "words")
    return words, tf.contrib.lookup.index_table_from_file(str(tmp_path / "words.txt")).lookup(words)


def test_a_saved_model_takes_its_vocabulary_along(ids, tmp_path):
    sides = {"words": ids[0]}, {"ids": ids[1]}
    tf.saved_model.simple_save(tf.Session(), tmp_path / "saved", *sides, tf.tables_initializer())
    (tmp_path / "words.txt").unlink()
    assert loaded(tmp_path / "saved")[0].run(ids[1].name, {"words:0": ["b"]}) == [1]


def test_a_loaded_model_copies_its_vocabulary_only_if_it_may_read_it(ids, tmp_path):
    sides = {"words": ids[0]}, {"ids": ids[1]}, {"fill": tf.tables_initializer()}
    tf.save(tmp_path / "m.gf", tf.Session(), *sides)
    with pytest.raises(tf.errors.PermissionDeniedError, match="copy of the file"):
        to_saved_model(tf.load(tmp_path / "m.gf"), tmp_path / "saved")
    to_saved_model(tf.load(tmp_path / "m.gf", allow_files=True), tmp_path / "saved")
    (tmp_path / "words.txt").unlink()
    assert loaded(tmp_path / "saved")[0].run(ids[1].name, {"words:0": ["b"]}) == [1]


@pytest.mark.parametrize("through", [_through_meta, _through_saved_model])
def test_an_imported_graph_cannot_have_a_file_copied(through, tmp_path):
    (tmp_path / "private").write_text("text")
    tf.add_to_collection(tf.GraphKeys.ASSET_FILEPATHS, tf.constant(str(tmp_path / "private")))
    with (
        tf.Session(graph=through(tmp_path)) as sess,
        pytest.raises(tf.errors.PermissionDeniedError, match="copy of the file"),
    ):
        tf.saved_model.simple_save(sess, tmp_path / "again", *[{"x": tf.constant(1)}] * 2)


@pytest.mark.parametrize("options", [{}, {"clear_devices": True}, {"export_scope": "inner"}])
def test_a_graph_that_may_not_use_files_stays_so_when_it_is_copied(options, tmp_path):
    with tf.Graph().as_default():
        tf.write_file(str(tmp_path / "written"), "x", name="inner/write")
        tf.train.export_meta_graph(tmp_path / "m.meta")
    with tf.Graph().as_default():
        tf.train.import_meta_graph(tmp_path / "m.meta")
        copy = tf.train.export_meta_graph(**options)
    tf.train.import_meta_graph(copy, import_scope="teacher")
    (write,) = (x for x in tf.get_default_graph().get_operations() if x.type == "WriteFile")
    with pytest.raises(tf.errors.PermissionDeniedError):
        tf.Session().run(write)


@pytest.mark.parametrize("strip", [False, True])
def test_default_attributes_are_stripped_on_request(strip, tmp_path):
    y = tf.matmul(tf.ones([1, 1]), tf.ones([1, 1]), transpose_b=True, name="y")
    builder = tf.saved_model.Builder(tmp_path)
    builder.add_meta_graph_and_variables(tf.Session(), ["serve"], strip_default_attrs=strip)
    builder.save(as_text=True)
    sess, meta = loaded(tmp_path)
    (node,) = (x for x in meta.graph_def.node if x.name == "y")
    assert {*node.attr} == {"T", "transpose_b"} | (set() if strip else {"transpose_a"})
    assert sess.run(y.name) == 1


def test_the_view_of_a_graph_that_goes_with_checkpoints_can_be_imported(tmp_path):
    x = tf.placeholder_with_default(tf.ones([1, 2, 2, 2]), [1, 2, 2, 2])
    y = tf.cast(tf.matmul(tf.nn.lrn(x), tf.nn.avg_pool(x, 1, 1, "SAME"), True), tf.float64) > 0.5
    write_view(y.graph, tmp_path)
    assert tf.load(tmp_path / "graph.pbtxt").run(y.name).all()


@pytest.mark.parametrize("through", [_through_meta, _through_saved_model])
def test_a_resource_variable_is_saved(through, tmp_path):
    tf.multiply(tf.Variable(2.0, name="w", use_resource=True), 3, "y")
    with tf.Session(graph=through(tmp_path)) as sess:
        sess.run(tf.global_variables_initializer())
        assert sess.run("y:0") == 6
