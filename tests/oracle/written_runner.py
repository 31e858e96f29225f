"""Runs, in TensorFlow 1.15, the graphs that written.py wrote: written_runner.py JOBS RESULTS

An array travels as its dtype's name, its shape and its elements, since neither side's numpy can
read the other's pickles.
"""

import multiprocessing
import os
import pickle
import sys

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow.compat.v1 as tf

CONFIG = tf.ConfigProto(
    intra_op_parallelism_threads=1, inter_op_parallelism_threads=1, operation_timeout_in_ms=60_000
)


def unpacked(dtype, shape, elements):
    return np.array(elements, tf.as_dtype(dtype).as_numpy_dtype).reshape(shape)


def packed(value, dtype):
    array = np.asarray(value, dtype.as_numpy_dtype)
    plain = array.astype(float) if dtype.is_floating else array
    return dtype.name, array.shape, plain.ravel().tolist()


def run(graph_def, state, feeds, outputs, targets, variables):
    with tf.Graph().as_default() as graph, tf.Session(config=CONFIG) as sess:
        tf.import_graph_def(tf.GraphDef.FromString(graph_def), name="")
        tensor = graph.get_tensor_by_name
        sess.run([tf.assign(tensor(k), unpacked(*x), False).op for k, x in state.items()])
        values, _ = sess.run([outputs, targets], {k: unpacked(*x) for k, x in feeds.items()})
        values += sess.run(variables)
        dtypes = [tensor(name).dtype.base_dtype for name in outputs + variables]
    return list(map(packed, values, dtypes))


def work(jobs, pipe):
    for job in jobs:
        try:
            result = run(**job)
        except Exception as error:
            result = f"{type(error).__name__}: {getattr(error, 'message', error)}"
        pipe.send(result)


def results_of(jobs):
    """For each job its values or its error. After one that crashes, another process goes on."""
    results = []
    while len(results) < len(jobs):
        source, sink = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.Process(target=work, args=(jobs[len(results) :], sink))
        worker.start()
        sink.close()
        try:
            while len(results) < len(jobs):
                results.append(source.recv())
        except EOFError:
            results.append("crashed")
        worker.join()
    return results


if __name__ == "__main__":
    assert tf.__version__.startswith("1.15."), tf.__version__
    tf.logging.set_verbosity(tf.logging.ERROR)
    multiprocessing.set_start_method("fork")
    with open(sys.argv[1], "rb") as given, open(sys.argv[2], "wb") as taken:
        pickle.dump(results_of(pickle.load(given)), taken)
