"""Parsing, queues, readers and datasets."""

import os

import numpy as np

from helpers import (
    apply,
    drain,
    elements,
    f32,
    i32,
    i64,
    queues_running,
    ramp,
    run,
    started,
    temporary,
    text,
)


def io_decode_csv_quotes(tf):
    rows = text('"a,b","say ""hi""",3', 'x,"",4')
    return apply(tf, lambda r: tf.decode_csv(r, [[""], ["empty"], [0]]), rows)


def io_decode_csv_scalar_record(tf):
    return run(tf, tf.decode_csv("4;x;5000000000", [[0.0], [""], i64(0)], field_delim=";"))


def io_decode_csv_spaces(tf):
    return apply(tf, lambda r: tf.decode_csv(r, [[0], [0.0], [""]]), text(" 1 , 2.5 , a "))


def io_decode_csv_na_value_and_select_cols(tf):
    def build(rows):
        return tf.decode_csv(rows, [[-1], [-1.0]], na_value="NA", select_cols=[0, 2])

    return apply(tf, build, text("NA,x,2", "3,y,NA"))


def io_decode_raw_byte_order(tf):
    raw = tf.constant(b"\x01\x00\x00\x00\xff\xff\xff\xff")
    big = tf.decode_raw(raw, tf.int16, little_endian=False)
    return run(tf, [tf.decode_raw(raw, tf.uint8), tf.decode_raw(raw, tf.int32), big])


def io_strings_keep_trailing_zero_bytes(tf):
    x = tf.constant([b"a\x00\x00", b"\x00"])
    return run(tf, [x, tf.strings.length(x)])


def io_strings_in_shape_ops(tf):
    def build(s):
        return [tf.gather(s, [2, 0]), s[::-1], tf.concat([s, ["z"]], 0), tf.equal(s, "b")]

    return apply(tf, build, text("a", "b", "cd"))


def io_string_split_skips_empty(tf):
    def build(s):
        parts = tf.string_split(s, ",")
        return [parts.indices, parts.values, parts.dense_shape]

    return apply(tf, build, text("a,,b", "", "c"))


def io_string_to_number(tf):
    floats = apply(tf, tf.string_to_number, text("1.5", "-2e3", "inf", "7"))
    return [floats, apply(tf, lambda s: tf.string_to_number(s, tf.int64), text("-5000000000"))]


def io_as_string(tf):
    def build(n, x):
        return [tf.as_string(n), tf.as_string(n > 0), tf.as_string(x, precision=2)]

    return apply(tf, build, i32(-3, 40), f32(1.5, -0.126))


def io_read_file(tf):
    with temporary("data", b"a\r\n\x00\xff") as path:
        return run(tf, tf.read_file(path))


def io_fifo_queue_order_and_size(tf):
    queue = tf.FIFOQueue(5, [tf.int32, tf.string], shapes=[[], []])
    with started(tf) as sess:
        sess.run(queue.enqueue_many([[1, 2, 3], ["a", "b", "c"]]))
        sess.run(queue.enqueue([4, "d"]))
        return [sess.run(f) for f in (queue.dequeue(), queue.size(), queue.dequeue_many(2))]


def io_closed_queue_drains(tf):
    queue = tf.FIFOQueue(5, tf.float32, shapes=[[]])
    with started(tf) as sess:
        sess.run(queue.enqueue_many([[1.0, 2.0, 3.0]]))
        sess.run(queue.close())
        return drain(tf, sess, queue.dequeue_up_to(2))


def io_dequeue_happens_once_per_run(tf):
    queue = tf.FIFOQueue(5, tf.int32, shapes=[[]])
    x = queue.dequeue()
    with started(tf) as sess:
        sess.run(queue.enqueue_many([[1, 2, 3]]))
        return [sess.run([x, x * 10]), sess.run(x + 1, {x: 50}), sess.run(x)]


def io_string_input_producer_epochs(tf):
    name = tf.train.string_input_producer(["a", "b"], num_epochs=2, shuffle=False).dequeue()
    with queues_running(tf) as sess:
        return drain(tf, sess, name)


def io_batch_drops_remainder(tf):
    row = tf.train.slice_input_producer([ramp(5, 2), i64(0, 1, 2, 3, 4)], 1, shuffle=False)
    batch = tf.train.batch(row, 2)
    with queues_running(tf) as sess:
        return [batch[0].shape.as_list(), drain(tf, sess, batch)]


def io_batch_crosses_epochs_and_keeps_remainder(tf):
    item = tf.train.range_input_producer(4, num_epochs=2, shuffle=False).dequeue()
    batch = tf.train.batch([item], 3, allow_smaller_final_batch=True)
    with queues_running(tf) as sess:
        return [batch.shape.as_list(), drain(tf, sess, batch)]


def io_shuffle_batch_keeps_rows_together(tf):
    row = tf.train.slice_input_producer([tf.range(6), tf.range(6) * 10], 1, shuffle=False)
    batch = tf.train.shuffle_batch(row, 2, capacity=8, min_after_dequeue=3)
    with queues_running(tf) as sess:
        pairs = np.concatenate(drain(tf, sess, batch), axis=1)
    return pairs[:, pairs[0].argsort()]


def io_text_line_reader(tf):
    with temporary("rows.csv", b"head\na,1\r\n\nb,2") as path:
        files = tf.train.string_input_producer([path], num_epochs=2, shuffle=False)
        record = tf.TextLineReader(skip_header_lines=1).read(files)
        with queues_running(tf) as sess:
            return [[os.path.basename(key), line] for key, line in drain(tf, sess, record)]


def io_csv_reader_pipeline(tf):
    with temporary("rows.csv", b"1,2,0\n3,,1\n5,6,0\n7,8,1\n") as path:
        files = tf.train.string_input_producer([path], num_epochs=1, shuffle=False)
        a, b, label = tf.decode_csv(tf.TextLineReader().read(files)[1], [[0.0], [-1.0], [0]])
        batch = tf.train.batch([tf.stack([a, b]), label], 2)
        with queues_running(tf) as sess:
            return drain(tf, sess, batch)


def io_dataset_batch_and_repeat_order(tf):
    base = tf.data.Dataset.range(3)
    return [elements(tf, base.batch(2).repeat(2)), elements(tf, base.repeat(2).batch(4))]


def io_dataset_drop_remainder(tf):
    dataset = tf.data.Dataset.range(5).batch(2, drop_remainder=True)
    return [tf.data.get_output_shapes(dataset).as_list(), elements(tf, dataset)]


def io_dataset_map_filter_skip_take(tf):
    dataset = tf.data.Dataset.range(20).map(lambda n: (n, n * n))
    return elements(tf, dataset.filter(lambda n, _: tf.equal(n % 3, 0)).skip(1).take(3).prefetch(1))


def io_dataset_zip_stops_at_shortest(tf):
    dataset = tf.data.Dataset
    return elements(tf, dataset.zip((dataset.range(5), dataset.range(10, 12))))


def io_dataset_from_generator(tf):
    return elements(tf, tf.data.Dataset.from_generator(lambda: ([1], [2, 3]), tf.float32))


def io_dataset_text_lines(tf):
    with temporary("rows.txt", b"a\r\n\nb") as path:
        return elements(tf, tf.data.TextLineDataset(path))


def io_initializable_iterator_restarts(tf):
    x = tf.placeholder(tf.float32, [None])
    iterator = tf.data.make_initializable_iterator(tf.data.Dataset.from_tensor_slices(x))
    item = iterator.get_next()
    with started(tf) as sess:
        sess.run(iterator.initializer, {x: [1, 2, 3]})
        first = sess.run([item, item * 2])
        sess.run(iterator.initializer, {x: [7, 8]})
        return [first, drain(tf, sess, item)]


def io_reinitializable_iterator_switches_datasets(tf):
    iterator = tf.data.Iterator.from_structure(tf.int64, tf.TensorShape([]))
    item = iterator.get_next()
    results = []
    with started(tf) as sess:
        for dataset in (tf.data.Dataset.range(2), tf.data.Dataset.range(5, 8)):
            sess.run(iterator.make_initializer(dataset))
            results.append(drain(tf, sess, item))
    return results
