"""Strings that numpy's own string types would damage, and RE2's rules for patterns."""

import numpy as np

from helpers import run

_AWKWARD = [b"a\0", b"\xff\xfe\0\0", b"", b"\0", b"\xc3\xa9 x"]
_TEXTS = ["Éa é\x0bK ß1_\n", "aaa", "a{,2}b"]


def _typed(value):
    """Each element with its Python type, which an array's record would not show."""
    if isinstance(value, (list, tuple)):
        return [_typed(part) for part in value]
    return [(type(item).__name__, bytes(item)) for item in np.array([value], object).flat]


def through_ops(tf):
    x = tf.placeholder(tf.string, [5])
    words = tf.lookup.KeyValueTensorInitializer(_AWKWARD, _AWKWARD[::-1])
    queue = tf.FIFOQueue(9, [tf.string], [[]])
    with tf.control_dependencies([queue.enqueue_many([x])]):
        dequeued = queue.dequeue()
    fetches = [
        [x[0], tf.gather(x, 1), tf.gather_nd(x, [3]), tf.unstack(x), tf.stack([x[0], x[1]])],
        [tf.fill([2], x[0]), tf.pad(x, [[1, 0]], constant_values=b"p\0"), tf.zeros_like(x), x[:0]],
        [x + b"\0", tf.where(tf.equal(x, b"a"), x + x, x), tf.unique(x).y, tf.reduce_join(x)],
        [tf.one_hot(0, 2, x[0], x[3]), tf.sparse_to_dense([1], [2], x[0], b"d\0")],
        [tf.lookup.StaticHashTable(words, b"d\0").lookup(tf.add(x[:1], ["", "x"])), dequeued],
    ]
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        return _typed(sess.run(fetches, {x: _AWKWARD}))


def feeds(tf):
    x = tf.placeholder(tf.string)
    mixed = np.array(["é\0", b"\0", np.str_("c"), np.bytes_(b"d")], object)
    values = (
        "é\0",
        np.str_("é"),
        np.bytes_(b"\xff"),
        np.array(["é", ""]),
        np.array([b"\xff"]),
        mixed,
    )
    return [_typed(run(tf, tf.identity(x), {x: value})) for value in values]


def constants(tf):
    mixed, filled = tf.constant(["é\0", b"\xff\0"], tf.string), tf.constant(b"a\0", shape=[2])
    return _typed(run(tf, [mixed, filled]))


def results_of_py_func(tf):
    values = (
        b"a\0",
        np.bytes_(b"a\xff"),
        np.array([np.bytes_(b"d"), b"\0"], object),
        np.array(["a"]),
    )
    return _typed(run(tf, [tf.py_func(lambda x=x: x, [], tf.string) for x in values]))


def patterns(tf):
    kinds = (
        r"\p{L}+",
        r"\s",
        "(?i)é",
        "a{,2}",
        "a*",
        "(|a)+",
        "(?U)a+",
        "[[:^alpha:]]",
        "$",
        "",
        ".",
    )
    x = tf.constant([*(text.encode() for text in _TEXTS), b"a\xff\0"])
    replaced = [tf.regex_replace(x, pattern, r"<\0>") for pattern in kinds]
    return run(tf, [replaced, tf.strings.regex_full_match(x, ".*")])


def rewrites(tf):
    return run(tf, [tf.regex_replace(_TEXTS, "(a)(x)?", y) for y in (r"\\1", r"\2\1", r"\10")])


def error_lookahead(tf):
    run(tf, tf.regex_replace("a", "(?=a)", ""))


def limited_splits(tf):
    arguments = ("a,b,c", ",", 0), (" a b", "", 0), ("a b  ", "", 2), ("a b c ", "", 1)
    return run(tf, [tf.strings.split([x], sep, most).values for x, sep, most in arguments])


def padded_infinities(tf):
    return run(tf, tf.as_string([1.5, np.nan, -np.inf], precision=1, width=6, fill="0"))
