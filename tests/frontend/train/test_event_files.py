import io
import os
import threading

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import graphflow as tf
from graphflow._src.core.graph_def import to_graph_def
from graphflow._src.summary import legacy


def read_back(folder):
    """Through TensorBoard's own reader."""
    return EventAccumulator(str(folder), {"scalars": 0, "histograms": 0}).Reload()


def series(folder, tag="x"):
    return [(event.step, event.value) for event in read_back(folder).Scalars(tag)]


def point(value):
    return tf.Summary(value=[tf.Summary.Value(tag="x", simple_value=value)])


def test_tensorboard_reads_every_kind(tmp_path, backend):
    count = tf.Variable(1.0, name="count")
    grow = count.assign_add(1)
    tf.summary.scalar("x", count)
    tf.summary.histogram("spread", count * [1, 2, 3])
    tf.summary.image("picture", tf.fill([1, 2, 3, 1], count))
    tf.summary.audio("sound", tf.zeros([1, 8]), 8000)
    tf.summary.text("note", "**héllo**")
    merged = tf.summary.merge_all()
    with tf.Session() as sess, tf.summary.FileWriter(tmp_path, sess.graph) as writer:
        sess.run(count.initializer)
        for step in np.arange(2):
            writer.add_summary(sess.run([merged, grow])[0], step)

    events = read_back(tmp_path)
    assert series(tmp_path) == [(0, 1), (1, 2)]
    spread = events.Histograms("spread")[1].histogram_value
    assert (spread.min, spread.max, spread.num, spread.sum) == (2, 6, 3, 12)
    picture = Image.open(io.BytesIO(events.Images("picture/image/0")[0].encoded_image_string))
    assert np.array_equal(picture, np.full((2, 3), 255))
    assert events.Audio("sound/audio/0")[0].length_frames == 8
    assert events.Tensors("note")[1].tensor_proto.string_val == ["**héllo**".encode()]
    assert events.SummaryMetadata("note").plugin_data.plugin_name == "text"
    assert [node.name for node in events.Graph().node] == [x.name for x in sess.graph.operations]


def test_early_summaries_keep_their_tags():
    with tf.name_scope("ignored"):
        legacy.scalar_summary("b = 0", 5)
        legacy.scalar_summary([["p", "q"], ["r", "s"]], [[1, 2], [3, 4]])
        legacy.histogram_summary("h h", [1.0])
        legacy.image_summary("i", tf.zeros([2, 1, 1, 3]), max_images=1)
        legacy.audio_summary("a", [[0.0]], 8000, max_outputs=1)
    values = tf.Summary.FromString(tf.Session().run(legacy.merge_all_summaries())).value
    assert [x.tag for x in values] == ["b = 0", "p", "q", "r", "s", "h h", "i/image", "a/audio"]
    assert [x.simple_value for x in values[:5]] == [5, 1, 2, 3, 4]


WRITE = """
import atexit, multiprocessing, resource
import graphflow as tf

def write(steps):
    for step in steps:
        writer.add_summary(tf.Summary(value=[{"tag": "x", "simple_value": step}]), step)

writer = tf.summary.FileWriter("log")
"""


@pytest.mark.parametrize(
    "ending",
    [
        "write(range(300))",
        "write(range(300)); raise KeyboardInterrupt",
        "write(range(100)); atexit.register(write, range(100, 300))",
        "multiprocessing.get_context('fork').Process(target=write, args=[range(300)]).start()",
    ],
)
def test_nothing_is_lost_at_exit(ending, python, tmp_path):
    python("-c", WRITE + ending)
    assert series(tmp_path / "log") == [(step, step) for step in range(300)]


def test_a_full_disk_is_reported_and_loses_nothing(python, tmp_path):
    script = """
import threading
soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (60, hard))
write([0])
for thread in threading.enumerate()[1:]:
    thread.join()
try:
    write([1])
except tf.errors.ResourceExhaustedError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
write([2])
"""
    done = python("-B", "-c", WRITE + script)  # or the limit would cut off .pyc files too
    assert "Summaries could not be written" in done.stderr
    assert "tfevents" in done.stdout
    assert series(tmp_path / "log") == [(0, 0), (1, 1), (2, 2)]


def test_threads_share_a_writer(tmp_path):
    with tf.summary.FileWriter(tmp_path) as writer:

        def write():
            for step in range(200):
                writer.add_summary(point(step), step)
                if step % 50 == 0:
                    writer.flush()

        threads = [threading.Thread(target=write) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    [path] = tmp_path.iterdir()
    steps = [event.step for event in tf.train.summary_iterator(path)][1:]
    assert sorted(steps) == sorted([*range(200)] * 4)


def test_a_closed_writer_warns_and_reopens_in_a_later_file(tmp_path):
    writer = tf.summary.FileWriter(tmp_path, filename_suffix=".mine")
    for step in range(3):
        writer.reopen()
        writer.add_summary(point(step), step)
        writer.close()
    with pytest.warns(UserWarning, match="closed"):
        writer.add_summary(point(9), 9)
    assert len(list(tmp_path.glob("*.mine"))) == 3
    assert series(tmp_path) == [(0, 0), (1, 1), (2, 2)]


def test_mistakes_are_named(tmp_path):
    writer = tf.summary.FileWriter(tmp_path)
    with pytest.raises(TypeError, match="result of running a summary op, not a Tensor"):
        writer.add_summary(tf.summary.scalar("x", 1))
    with pytest.raises(TypeError, match="not a Session"):
        writer.add_graph(tf.Session())
    with pytest.raises(tf.errors.FailedPreconditionError, match="tfevents"):
        tf.summary.FileWriter(next(tmp_path.iterdir()) / "below")
    with pytest.raises(tf.errors.InvalidArgumentError, match="Nan in summary histogram for: w"):
        tf.Session().run(tf.summary.histogram("w", [np.nan]))


def test_the_cache_has_one_writer_for_a_folder(tmp_path):
    cache = tf.summary.FileWriterCache
    writer = cache.get(tmp_path)
    assert cache.get(f"{tmp_path}/") is writer
    writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), 7)
    cache.clear()
    *_, last = tf.train.summary_iterator(next(tmp_path.iterdir()))
    assert (last.step, last.session_log.status) == (7, tf.SessionLog.START)


def test_a_cut_off_event_is_skipped_and_a_damaged_one_is_refused(tmp_path):
    with tf.summary.FileWriter(tmp_path) as writer:
        writer.add_summary(point(1), 1)
    [path] = tmp_path.iterdir()
    content = path.read_bytes()
    path.write_bytes(content[:-3])
    assert [x.file_version for x in tf.train.summary_iterator(path)] == ["brain.Event:2"]
    path.write_bytes(content[:-6] + b"?" + content[-5:])
    with pytest.raises(tf.errors.DataLossError, match="corrupted record"):
        list(tf.train.summary_iterator(path))


def test_building_summaries_imports_no_protobuf(python):
    code = "import sys, graphflow as tf; tf.summary.scalar('x', 1); tf.train.Saver"
    assert python("-c", f"{code}; print('google.protobuf' in sys.modules)").stdout == "False\n"


def test_graph_def_has_edges_shapes_and_small_constants():
    x = tf.placeholder(tf.float32, [None, 2], "x")
    small, large = tf.constant([1.0, 2], name="small"), tf.constant(np.ones(999), name="large")
    halves = tf.split(x, 2, axis=1, name="halves")
    version = x.graph.version
    with tf.name_scope("top"), tf.control_dependencies([large]):
        tf.multiply(halves[1], small, "product")
    nodes = {node.name: node for node in to_graph_def(x.graph).node}
    assert nodes["top/product"].input == ["halves:1", "small", "^large"]
    [shape] = nodes["top/product"].attr["_output_shapes"].list.shape
    assert [dim.size for dim in shape.dim] == [-1, 2]
    assert nodes["small"].attr["value"].tensor.tensor_content == np.float32([1, 2]).tobytes()
    left_out = nodes["large"].attr["value"].tensor
    assert (left_out.tensor_content, left_out.tensor_shape.dim[0].size) == (b"", 999)
    assert [node.name for node in to_graph_def(x.graph, version).node] == ["top/product"]


def test_graph_def_joins_a_loop_to_its_body():
    x = tf.placeholder(tf.float32, [], "x")
    tf.gradients(tf.while_loop(lambda a: a < 9, lambda a: tf.square(a, "grow"), [x]), x)
    graph_def = to_graph_def(x.graph)
    assert [node.name for node in graph_def.node] == [op.name for op in x.graph.get_operations()]
    inputs = {node.name: node.input for node in graph_def.node}
    [parameter] = inputs["while/grow"]
    assert inputs[parameter] == ["x"]
    assert "^while/grow" in inputs["while/While"]


def test_write_graph(tmp_path):
    graph = tf.constant(1, name="one").graph
    tf.train.write_graph(graph, tmp_path / "new", "graph.pbtxt")
    tf.train.write_graph(graph, tmp_path, "graph.pb", as_text=False)
    assert 'name: "one"' in (tmp_path / "new" / "graph.pbtxt").read_text()
    assert tf.GraphDef.FromString((tmp_path / "graph.pb").read_bytes()).node[0].op == "Const"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_writes_its_own_events_and_not_its_parents(python, tmp_path):
    program = """
import multiprocessing
import graphflow as tf

writer = tf.summary.FileWriter(".")
add = lambda tag: writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag=tag)]))
add("parent")
child = multiprocessing.get_context("fork").Process(target=add, args=["child"])
child.start()
child.join()
"""
    assert python("-c", program).returncode == 0
    (path,) = tmp_path.glob("events.*")
    tags = [x.tag for event in tf.train.summary_iterator(str(path)) for x in event.summary.value]
    assert sorted(tags) == ["child", "parent"]
