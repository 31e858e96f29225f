"""py_func, printing and assertions."""

import sys
import threading

import numpy as np
import pytest

import graphflow as tf


def test_py_func_gets_and_gives_copies(backend):
    kept = np.zeros(2, np.float32)

    def scribble(x, word):
        x += 1
        kept[:] = x
        return kept, word.decode() + "é"

    v = tf.Variable([1.0, 2.0])
    results = tf.py_func(scribble, [v, "caf"], [tf.float32, tf.string])
    with tf.Session() as sess:
        sess.run(v.initializer)
        numbers, word = sess.run(results)
        kept[:] = 0
        assert (numbers.tolist(), word, sess.run(v).tolist()) == ([2, 3], "café".encode(), [1, 2])


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda: 1.0, tf.errors.InvalidArgumentError, "float64, but Tout has float32"),
        (lambda: (1, 2), tf.errors.InvalidArgumentError, "gave 2 values"),
        (lambda: int("x"), tf.errors.InvalidArgumentError, "ValueError: invalid literal"),
        (lambda: next(iter(())), tf.errors.OutOfRangeError, "StopIteration"),
        (lambda: {}["key"], tf.errors.UnknownError, "KeyError: 'key'"),
    ],
)
def test_py_func_failures(function, error, message):
    with pytest.raises(error, match=message):
        tf.Session().run(tf.py_func(function, [], tf.float32))


def test_py_func_holds_no_lock():
    v, sess = tf.Variable(1), tf.Session()
    bump = v.assign_add(1)

    def from_another_thread(x):
        thread = threading.Thread(target=sess.run, args=(bump,), daemon=True)
        thread.start()
        thread.join(30)
        return not thread.is_alive()

    sess.run(v.initializer)
    assert sess.run(tf.py_func(from_another_thread, [v + 1], tf.bool))
    assert sess.run(v) == 2


@pytest.mark.usefixtures("own_gradients")
def test_py_func_takes_an_overriding_gradient():
    tf.RegisterGradient("Tripled")(lambda op, gradient: 3 * gradient)
    x = tf.constant(2.0)
    with tf.get_default_graph().gradient_override_map({"PyFunc": "Tripled"}):
        y = tf.py_func(np.sin, [x], tf.float32)
    assert tf.Session().run(tf.gradients(y, x)) == [3]
    assert tf.gradients(tf.py_func(np.sin, [x], tf.float32), x) == [None]


def test_py_func_from_a_meta_graph_fails_clearly(tmp_path):
    tf.py_func(np.sin, [1.0], tf.float32, name="sine")
    tf.train.export_meta_graph(str(tmp_path / "model.meta"))
    tf.reset_default_graph()
    tf.train.import_meta_graph(str(tmp_path / "model.meta"))
    with pytest.raises(tf.errors.FailedPreconditionError, match="body of a py_func is not saved"):
        tf.Session().run("sine:0")


def test_print_passes_on_its_input_and_gradient(capsys):
    x = tf.constant([[1.0, 2.5], [3.0, 4.0]])
    y = tf.Print(x, [x, "a"], "x: ", first_n=2)
    sess = tf.Session()
    for fetch in (y, y + 1, y):
        sess.run(fetch)
    assert capsys.readouterr().err == "x: [[1 2.5][3...]...][a]\n" * 2
    assert sess.run(tf.gradients(y * y, x))[0].tolist() == [[2, 5], [6, 8]]


def test_print_op(capsys):
    nested = {"b": tf.eye(2), "a": [tf.constant(["s"]), None]}
    tf.Session().run(tf.print("n", tf.range(9), nested, output_stream=sys.stdout, summarize=2))
    expected = "n [0 1 ... 7 8] {'a': [[\"s\"], None], 'b': [[1 0]\n [0 1]]}\n"
    assert capsys.readouterr().out == expected


def test_a_failed_assertion_stops_the_write(backend):
    x, v = tf.placeholder(tf.float32, [None], "x"), tf.Variable(0.0)
    with tf.control_dependencies([tf.assert_less_equal(x, 1, message="Too big.")]):
        step = v.assign_add(tf.reduce_sum(x))
    with tf.Session() as sess:
        sess.run(v.initializer)
        assert sess.run(step, {x: [1, 0.5]}) == 1.5
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"Too big.*x <= y.*x is x:0"):
            sess.run(step, {x: [1, 2]})
        assert sess.run(v) == 1.5


def test_assert_shows_its_data():
    x = tf.placeholder(tf.int32)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"failed: \[x is\] \[5 6\.\.\.\]"):
        tf.Session().run(tf.Assert(x[0] < 0, ["x is", x], summarize=2), {x: [5, 6, 7]})


@pytest.mark.parametrize(
    ("assertion", "good", "bad"),
    [
        (lambda x: tf.assert_equal(x, 1), [1, 1], [1, 2]),
        (lambda x: tf.assert_none_equal(x, 1), [0, 2], [1, 2]),
        (lambda x: tf.assert_near(x, 1, atol=0.1), 1.05, 1.2),
        (tf.assert_non_negative, 0, -1),
        (tf.assert_negative, -1, 0),
        (lambda x: tf.assert_rank(x, 1), [1], 1),
        (lambda x: tf.assert_rank_at_least(x, 1), [[1]], 1),
        (lambda x: tf.assert_rank_in(x, (0, 2)), 1, [1]),
        (lambda x: tf.debugging.assert_all_finite(x, "x"), 1, np.inf),
        (lambda x: [tf.log(x), tf.add_check_numerics_ops()], 1, 0),
    ],
)
def test_assertions(assertion, good, bad):
    x = tf.placeholder(tf.float32)
    check, sess = assertion(x), tf.Session()
    sess.run(check, {x: good})
    with pytest.raises(tf.errors.InvalidArgumentError):
        sess.run(check, {x: bad})


def test_what_is_known_fails_at_once():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[1 2\] and 1"):
        tf.assert_greater([1, 2], 1)
    with pytest.raises(ValueError, match="must have rank 2"):
        tf.assert_rank([1], 2)
    with pytest.raises(TypeError, match="must be of type int32"):
        tf.assert_type(1.0, tf.int32)
