"""Lookup tables."""

from helpers import drain, i64, temporary, text


def _run(tf, fetches):
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        sess.run(tf.tables_initializer())
        return sess.run(fetches)


def _words(tf, keys=("a", "b", "c")):
    return tf.lookup.KeyValueTensorInitializer(text(*keys), i64(*range(len(keys))))


def _from_file(tf, content, *columns, **options):
    with temporary("words.txt", content) as path:
        initializer = tf.lookup.TextFileInitializer(path, *columns, **options)
        table = tf.lookup.StaticHashTable(initializer, -1)
        return _run(tf, [table.lookup(tf.constant(["a", "b", "a b", "c"])), table.size()])


def dense_and_sparse_keys(tf):
    table = tf.lookup.StaticHashTable(_words(tf), -1)
    dense = table.lookup(tf.constant([["c", "x"], ["a", ""]]))
    sparse = table.lookup(tf.string_split(["b a", "z"]))
    return _run(tf, [dense, sparse.values, table.size(), table.lookup(tf.constant("b"))])


def ids_to_words(tf):
    initializer = tf.lookup.KeyValueTensorInitializer(i64(4, 9), text("four", "nine"))
    return _run(tf, tf.lookup.StaticHashTable(initializer, "?").lookup(tf.constant(i64(9, 5))))


def unknown_words_get_buckets(tf):
    keys = tf.constant(["b", "x", "yy", "zebra"])
    tables = [tf.lookup.StaticVocabularyTable(x, 5) for x in (_words(tf), None)]
    return _run(tf, [[table.lookup(keys), table.size()] for table in tables])


def whole_lines(tf):
    return _from_file(tf, b"b\r\na b\na\nc", tf.string, -2, tf.int64, -1, vocab_size=3)


def columns(tf):
    return _from_file(tf, b"1.5,a\n2,c\n", tf.string, 1, tf.float32, 0, delimiter=",")


def in_a_dataset(tf):
    table = tf.lookup.StaticHashTable(_words(tf), -1)
    dataset = tf.data.Dataset.from_tensor_slices(["c a", "q"])
    dataset = dataset.map(lambda line: table.lookup(tf.string_split([line]).values))
    iterator = tf.data.make_initializable_iterator(dataset)
    with tf.Session() as sess:
        sess.run(tf.tables_initializer())
        sess.run(iterator.initializer)
        return drain(tf, sess, iterator.get_next())


def error_not_initialized(tf):
    tf.Session().run(tf.lookup.StaticHashTable(_words(tf), -1).lookup(tf.constant("a")))


def error_key_with_two_values(tf):
    _run(tf, tf.lookup.StaticHashTable(_words(tf, "aba"), -1).size())


def error_keys_of_another_type(tf):
    tf.lookup.StaticHashTable(_words(tf), -1).lookup(tf.constant(1))


def error_empty_line(tf):
    _from_file(tf, b"a\n\nb\n", tf.string, -2, tf.int64, -1)


def error_too_few_lines(tf):
    _from_file(tf, b"a\nb\n", tf.string, -2, tf.int64, -1, vocab_size=3)


def error_missing_column(tf):
    _from_file(tf, b"a\t1\nb\n", tf.string, 0, tf.int64, 1)
