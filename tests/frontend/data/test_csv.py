"""CSV files as people save them, through each kind of pipeline."""

import numpy as np
import pytest

import graphflow as tf
from helpers import drain, started

CLEAN = b"1,2.5\n3,4.5\n5,6.5\n"


def _parse(lines):
    return tf.stack(tf.decode_csv(lines, [[], []]), -1)


def _lines(path):
    return tf.TextLineReader().read(tf.train.string_input_producer([path], 1))[1]


def _first_batch(dataset):
    return tf.data.make_one_shot_iterator(dataset).get_next()


PIPELINES = {
    "decode then batch": lambda path: tf.train.batch([_parse(_lines(path))], 3),
    "batch then decode": lambda path: _parse(tf.train.batch([_lines(path)], 3)),
    "map then batch": lambda path: _first_batch(tf.data.TextLineDataset(path).map(_parse).batch(3)),
    "batch then map": lambda path: _first_batch(tf.data.TextLineDataset(path).batch(3).map(_parse)),
}


@pytest.fixture(params=PIPELINES)
def read(request, tmp_path):
    def batches(content):
        path = tmp_path / "rows.csv"
        path.write_bytes(content)
        batch = PIPELINES[request.param](str(path))
        with started(tf) as sess:
            tf.train.start_queue_runners(sess)
            return np.array(drain(tf, sess, batch)).tolist()

    return batches


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b"\r", 2),
        CLEAN[:-1],
        b"\xef\xbb\xbf\r\n1,2.5\n\n \n3,4.5\n5,6.5\n\n",
    ],
)
def test_harmless_differences_give_the_clean_result(read, content):
    assert read(content) == [[[1, 2.5], [3, 4.5], [5, 6.5]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n" + CLEAN, r"line 1, column 1: 'x' is not a valid float32.*skip_header_lines=1"),
        (b"Survey 2020\n\nx,y\n" + CLEAN, r"line 1, column 2: .*skip_header_lines=3"),
        (CLEAN.replace(b",", b";"), r"line 1, column 2: .*field_delim=';'"),
        (b"x;y\n1;2\n3;4\n", r"line 1, column 2: .*field_delim=';'.*skip_header_lines=1"),
        (b"1,2\n\n3,\n5,6\n", r"line 3, column 2: .*required but empty.*record_defaults\[1\]"),
        (b"1,2\nNA,4\n5,6\n", r"line 2, column 1: .*na_value='NA'"),
        (b"1,2\n3,4\n5,6,7\n", r"line 3, column 3: expected 2 fields but have 3.*select_cols"),
        (b"1,2\r3,4\n" * 3, r"line 1, column 3: .*bare CR"),
        (CLEAN.decode().encode("utf-16"), r"line 1, column 1: .*UTF-16"),
    ],
)
def test_a_fault_is_located_and_has_a_remedy(read, content, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"rows\.csv, {message}"):
        read(content)


def test_a_fault_does_not_pass_for_the_end_of_the_file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(b'1,2\n"1,234.5",4\n')
    batch = tf.train.batch([_parse(_lines(str(path)))], 9, allow_smaller_final_batch=True)
    with started(tf) as sess:
        tf.train.start_queue_runners(sess)
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"line 2, column 1: .*grouping"):
            sess.run(batch)


def test_a_fed_record_is_named_by_its_position():
    with pytest.raises(tf.errors.InvalidArgumentError, match="Record 1, column 2"):
        tf.Session().run(_parse(["1,2", "3,1_0"]))


def test_an_empty_line_counts_among_skipped_ones(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(b"Title\n\n1,2\n\n3,4\n")
    batch = _first_batch(tf.data.TextLineDataset(str(path)).skip(2).batch(9).map(_parse))
    assert tf.Session().run(batch).tolist() == [[1, 2], [3, 4]]
