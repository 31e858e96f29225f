"""Threads, growth and memory, and a short share of each driver in tools/stress."""

import gc
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.core.build import apply
from graphflow_backends import registry

STRESS = Path(__file__).parents[2] / "tools" / "stress"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses fork or resource limits")


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("name", ["auto", *registry.names()])
def test_eight_threads_train_and_read_and_lose_no_update(name, frequent_switches, tmp_path):
    """Each step adds exactly 1 to all of `weights`, and the batch's size to one row of `table`."""
    weights, table = tf.Variable(tf.zeros([3000])), tf.Variable(tf.zeros([8, 4]))
    rows, count = tf.placeholder(tf.int32, [None]), tf.train.get_or_create_global_step()
    loss = -tf.reduce_sum(weights) - tf.reduce_sum(tf.gather(table, rows))
    train = tf.train.GradientDescentOptimizer(1).minimize(loss, count)
    steps = 250

    def work(thread):
        for _ in range(steps):
            sess.run(train, {rows: [thread] * (1 + thread % 2)})
            seen, counted = sess.run([weights, count])
            assert (seen == counted).all()
        tf.save(path := tmp_path / f"{thread}.gf", sess, outputs={"w": weights, "n": count})
        seen, counted = tf.load(path).run(["w", "n"])
        assert (seen == counted).all()

    with tf.Session(backend=name) as sess, ThreadPoolExecutor(8) as pool:
        sess.run(tf.global_variables_initializer())
        list(pool.map(work, range(8)))
        assert (sess.run(weights) == 8 * steps).all()
        assert sess.run(table).T.tolist() == [[steps, 2 * steps] * 4] * 4


@pytest.mark.parametrize("how", ["fetched", "never run", "in new sessions"])
def test_a_growing_graph_gets_one_warning_with_the_line(how):
    x, sess = tf.constant(1), tf.Session()
    with pytest.warns(UserWarning, match="has added ops to the graph") as caught:
        for _ in range(250):
            grown, line = x + 1, sys._getframe().f_lineno
            (tf.Session() if how == "in new sessions" else sess).run(
                x if how == "never run" else grown
            )
    assert [(x.filename, x.lineno) for x in caught] == [(__file__, line)]


def test_a_graph_that_is_built_in_a_loop_and_then_run_gets_no_warning():
    x, sess = tf.constant(0), tf.Session()
    with warnings.catch_warnings(action="error"):
        for rounds in range(1, 4):
            for _ in range(150):
                x += 1
            assert [sess.run(x) for _ in range(150)] == [150 * rounds] * 150


@pytest.mark.parametrize("shapes", [1, 600])
def test_memory_is_flat(shapes):
    x = tf.placeholder(tf.float32, [None])
    step, sess = tf.Variable(0.0).assign_add(tf.reduce_sum(x * x)), tf.Session(backend="numpy")
    sess.run(tf.global_variables_initializer())
    # Sizes so alike that the buffers of the shapes in use are as large in each round.
    data, used = np.ones(6000, np.float32), []
    tracemalloc.start()
    # The first two rounds fill the caches, whose tables grow once more when they start to evict.
    for offset in range(3):
        for run in range(600):  # more than a segment keeps
            sess.run(step, {x: data[: 4200 + 3 * (run % shapes) + offset]})
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[2] - used[1] < 20_000


@linux_only
def test_mutated_files_are_refused_or_run_rightly(python):
    done = python(STRESS / "mutations.py", "--count", 2000)
    assert (done.returncode, done.stdout.split()[-2:]) == (0, ["0", "faults"]), done


@linux_only
def test_a_killed_save_loses_nothing(python):
    done = python(STRESS / "saves.py", "--count", 5)
    assert (done.returncode, done.stdout.count("nothing lost")) == (0, 3), done


@linux_only
def test_saving_and_loading_hold_one_copy(python, backend):
    for what in ("save", "load"):
        done = python(STRESS / "memory.py", what, "--count", 200, "--path", "large.gf", check=True)
        assert float(done.stdout.split()[-4].removesuffix("x")) < 1.2, done.stdout


REFUSING = {
    "StringSplitV2": lambda: tf.strings.split(["a b"], maxsplit=2**63),
    "AudioSummaryV2": lambda: tf.summary.audio("clip", [[0.0]], 1e12),
    "Increment": lambda: tf.Variable(0).count_up_to(2**31),
    "FixedUnigramCandidateSampler": lambda: tf.nn.fixed_unigram_candidate_sampler(
        [[0]], 1, 2, True, 2, unigrams=[1, 1e-30]
    ),
    "ListSize": lambda: apply("ListSize", apply("RangeDataset", *np.int64([0, 3, 1]))),
}


@pytest.mark.parametrize("op", REFUSING)
def test_an_op_that_cannot_take_a_value_is_named(op):
    fetch, sess = REFUSING[op](), tf.Session()
    sess.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"in op .* \({op}\)"):
        sess.run(fetch)


def test_a_loaded_generator_says_why_it_cannot_run(tmp_path):
    dataset = tf.data.Dataset.from_generator(lambda: [1], tf.int32)
    tf.add_to_collection("next", dataset.make_one_shot_iterator().get_next())
    tf.train.export_meta_graph(tmp_path / "graph.meta")
    with tf.Graph().as_default(), tf.Session() as sess:
        tf.train.import_meta_graph(tmp_path / "graph.meta")
        with pytest.raises(tf.errors.FailedPreconditionError, match="generator is not saved"):
            sess.run(tf.get_collection("next"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_whose_footer_points_elsewhere_is_refused(tmp_path, version):
    tf.Variable(1.0)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        prefix = tf.train.Saver(write_version=version).save(sess, tmp_path / "model")
    table = Path(prefix if version == 1 else f"{prefix}.index")
    whole = table.read_bytes()
    for cut in range(1, 7):
        table.write_bytes(whole[: -48 - cut] + whole[-48 - cut : -8][:40] + whole[-8:])
        with pytest.raises(tf.errors.DataLossError):
            tf.train.load_checkpoint(prefix)
