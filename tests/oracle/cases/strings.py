"""String ops, decode_csv and decode_raw."""

import numpy as np

from helpers import INF, NAN, apply, f32, f64, i32, i64, run, text


def as_string_formats(tf):
    x = f64(1.5, -0.000012345, 12345678.9, INF, NAN)
    options = [
        {"precision": 0},
        {"scientific": True},
        {"shortest": True},
        {"width": 9, "precision": 1},
    ]
    padded = tf.as_string(i64(-3, 5000000000), width=5, fill="0")
    return run(tf, [[tf.as_string(x, **each) for each in options], padded])


def to_number_spellings(tf):
    floats = tf.string_to_number(text(" 1.5 ", "+.5", "1e50", "-Infinity", "nan", "0x10", "5."))
    return run(tf, [floats, tf.strings.to_number([["007", " -2"]], tf.int32)])


def error_to_number_overflow(tf):
    apply(tf, lambda x: tf.string_to_number(x, tf.int32), text("5000000000"))


def error_to_number_fraction(tf):
    apply(tf, lambda x: tf.string_to_number(x, tf.int32), text("1.0"))


def joins(tf):
    x = tf.constant([["a", "b"], ["c", "d"]])
    axes = [None, 0, -1, [0, 1], [1, 0]]
    kept = tf.reduce_join(x, 1, keep_dims=True)
    joined = [tf.reduce_join(x, axis, separator="-") for axis in axes]
    return run(tf, [joined, kept, tf.string_join([x, "!", x], " ")])


def substrings(tf):
    x = text("h\xe9llo", "abc")
    by_character = [
        tf.strings.substr(x, 1, 2, unit="UTF8_CHAR"),
        tf.strings.length(x, unit="UTF8_CHAR"),
    ]
    return run(
        tf, [tf.substr(x, -2, 9), tf.substr(x, [0, 3], [1, 1]), tf.substr(x, 1, -1), by_character]
    )


def error_substr_past_the_end(tf):
    apply(tf, lambda x: tf.substr(x, 4, 1), text("abc"))


def regular_expressions(tf):
    x = text("Ab, c\xe9 12\n", "baac")
    rules = [("[[:punct:]]", ""), (r"(\w)(\d)", r"\2\1\0"), ("a*", "-"), (r"\d$", "!"), (".", "x")]
    replaced = [tf.regex_replace(x, *rule) for rule in rules]
    once = tf.regex_replace(x, "a", "_", replace_global=False)
    return run(tf, [replaced, once, tf.strings.regex_full_match(x, "b.*"), tf.string_strip(x)])


def hash_buckets_of_every_length(tf):
    data = np.random.RandomState(0).bytes(200)
    sizes = [0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 127, 128, 129, 200]
    return run(tf, tf.string_to_hash_bucket_fast([data[:size] for size in sizes], 2**62 + 1))


def splits(tf):
    x = tf.constant(["a, b,,c", "", " d "])
    parts = [
        tf.string_split(x),
        tf.string_split(x, ", ", skip_empty=False),
        tf.string_split(x, ""),
        tf.strings.split(x),
        tf.strings.split(x, ", "),
        tf.strings.split(x, ",", maxsplit=1),
    ]
    return run(tf, [[each.indices, each.values, each.dense_shape] for each in parts])


def csv_matrix_of_records(tf):
    records = [['1,"",x', '"2",3.5,"a ""b"", c"'], ["3,,", '4,1e-2,""']]
    return run(tf, tf.decode_csv(records, [i32(), f32(9), ["none"]]))


def csv_plain_quotes_and_scalar_defaults(tf):
    return run(tf, tf.decode_csv('a"b\t\t', ["", 1.5, 2], "\t", use_quote_delim=False))


def error_csv_stray_quote(tf):
    apply(tf, lambda x: tf.decode_csv(x, [[""], [""]]), text('a"b,c'))


def error_csv_too_many_fields(tf):
    apply(tf, lambda x: tf.decode_csv(x, [[0], [0]]), text("1,2,"))


def raw_rows(tf):
    rows = [f32(1, 2).tobytes(), f32(3, 4).tobytes()]
    return run(tf, [tf.decode_raw(rows, tf.float32), tf.decode_raw(["", ""], tf.uint8)])


def error_raw_of_uneven_lengths(tf):
    apply(tf, lambda x: tf.decode_raw(x, tf.uint8), text("a", "bc"))
