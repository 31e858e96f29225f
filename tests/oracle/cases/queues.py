"""Queues, readers, producers and batching."""

import gzip
import os

import numpy as np

from helpers import drain, queues_running, ramp, started, temporary


def shuffle_queue_order(tf):
    tf.set_random_seed(3)
    results = []
    for options in ({"seed": 7}, {}, {"shared_name": "shared"}):
        queue = tf.RandomShuffleQueue(20, 2, tf.int32, shapes=[[]], **options)
        with started(tf) as sess:
            sess.run(queue.enqueue_many([tf.range(12)]))
            results += [sess.run(queue.dequeue()), sess.run(queue.dequeue_many(4))]
            sess.run(queue.close())
            results += drain(tf, sess, queue.dequeue_up_to(3))
    return results


def seeded_producers(tf):
    tf.set_random_seed(1234)
    name = tf.train.string_input_producer(list("abcd"), num_epochs=3).dequeue()
    row = tf.train.slice_input_producer([ramp(4, 2)], num_epochs=2, seed=5)
    with queues_running(tf) as sess:
        return [drain(tf, sess, name), drain(tf, sess, row)]


def named_components_and_padding(tf):
    queue = tf.PaddingFIFOQueue(4, [tf.string, tf.int32], [[None], [None, 2]], names=["s", "n"])
    with started(tf) as sess:
        sess.run(queue.enqueue({"s": ["a"], "n": [[1, 2], [3, 4]]}))
        sess.run(queue.enqueue({"s": ["b", "c"], "n": [[5, 6]]}))
        return [sess.run(queue.dequeue_many(count)) for count in (2, 0)]


def dequeue_and_enqueue_in_one_run(tf):
    queue = tf.FIFOQueue(1, tf.int32)
    x = tf.placeholder(tf.int32, [])
    doubled, put = queue.dequeue() * 2, queue.enqueue(x + 1)
    with started(tf) as sess:
        empty = sess.run([doubled, put], {x: 1})[0]
        sess.run(put, {x: 10})
        return [empty, sess.run([put, doubled], {x: 20})[1], sess.run(doubled)]


def failed_dequeue_keeps_the_elements(tf):
    queue = tf.FIFOQueue(5, tf.int32, shapes=[[]])
    with started(tf) as sess:
        sess.run(queue.enqueue_many([[1, 2, 3]]))
        sess.run(queue.close())
        return [drain(tf, sess, queue.dequeue_many(2)), drain(tf, sess, queue.dequeue())]


def queue_chosen_in_each_run(tf):
    queues = [tf.FIFOQueue(2, tf.int32, shapes=[[]]) for _ in range(2)]
    which = tf.placeholder(tf.int32, [])
    item = tf.QueueBase.from_list(which, queues).dequeue()
    with started(tf) as sess:
        sess.run([queues[0].enqueue(5), queues[1].enqueue(6)])
        return [sess.run(item, {which: index}) for index in (1, 0)]


def error_enqueue_of_another_shape(tf):
    x = tf.placeholder(tf.int32)
    with started(tf) as sess:
        sess.run(tf.FIFOQueue(2, tf.int32, shapes=[[2]]).enqueue(x), {x: [1, 2, 3]})


def error_timeout(tf):
    with started(tf) as sess:
        sess.run(tf.FIFOQueue(1, tf.int32).dequeue(), options=tf.RunOptions(timeout_in_ms=20))


def _read_all(tf, reader, content, count=None):
    with temporary("data", content) as path:
        files = tf.train.string_input_producer([path], num_epochs=2)
        read = reader.read_up_to(files, count) if count else reader.read(files)
        counters = [reader.num_records_produced(), reader.num_work_units_completed()]
        with queues_running(tf) as sess:
            found = drain(tf, sess, read)
            keys = [[os.path.basename(key) for key in np.ravel(x[0]).tolist()] for x in found]
            return [keys, [x[1] for x in found], sess.run(counters)]


def lines_in_runs(tf):
    return _read_all(tf, tf.TextLineReader(1), b"head\na\rb\n\nc\r\n", 2)


def whole_files(tf):
    return _read_all(tf, tf.WholeFileReader(), b"a\nb")


def fixed_records(tf):
    return _read_all(tf, tf.FixedLengthRecordReader(2, 1, 3), b"<aabbcc>>>")


def fixed_records_compressed_with_gaps(tf):
    reader = tf.FixedLengthRecordReader(2, hop_bytes=3, encoding="GZIP")
    return _read_all(tf, reader, gzip.compress(b"aa-bb-c"))


def batch_of_a_dict_with_padding(tf):
    size = tf.train.range_input_producer(5, 1, shuffle=False).dequeue()
    batch = tf.train.batch({"ids": tf.range(size) + 1, "size": size}, 2, dynamic_pad=True)
    with queues_running(tf) as sess:
        return [batch["ids"].shape.as_list(), drain(tf, sess, batch)]


def batch_of_kept_rows(tf):
    rows = tf.train.limit_epochs(tf.range(7), 2)
    batch = tf.train.maybe_batch(
        [rows], rows % 3 > 0, 3, enqueue_many=True, allow_smaller_final_batch=True
    )
    with queues_running(tf) as sess:
        return drain(tf, sess, batch)


def joined_sources(tf):
    sources = [
        [tf.train.input_producer(tf.range(3) + start, num_epochs=1).dequeue()] for start in (0, 10)
    ]
    batch = tf.train.shuffle_batch_join(sources, 4, 8, 2, allow_smaller_final_batch=True)
    with queues_running(tf) as sess:
        return np.sort(np.concatenate(drain(tf, sess, batch)))
