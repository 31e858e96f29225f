"""Has TensorFlow 1.15 run the written form of every conformance case, and records what it took.

    python tests/oracle/written.py TF1_PYTHON [OP ...]

It runs the ops whose cases or written form differ from the record, and renews their entries. With
OPs it runs those, and with "all" every one.
"""

import collections
import fnmatch
import functools
import hashlib
import io
import json
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import composite_calls
import graphflow as tf
from graphflow._src.conformance.suite import cases as conformance_cases
from graphflow._src.interop.tensorflow.graph_util import every_node
from graphflow._src.interop.tensorflow.writing import pruning
from graphflow._src.interop.tensorflow.writing.graphs import write_nodes
from graphflow_backends.conformance.runner import Case, Mismatch, Trial, compare
from graphflow_format.ir.dtypes import as_dtype
from graphflow_format.ir.program import VARIABLE, Program
from graphflow_format.ir.rewriting import reachable

HERE = Path(__file__).parent
RECORD = HERE / "recorded" / "written.json"
SAME, NO_KERNEL, NO_FORM, KNOWN, WRONG = "same", "no kernel", "no form", "known", "wrong"
# How TensorFlow says that it has an op, but not for such dtypes, layouts or ranks.
LACKS = re.compile(
    r"No OpKernel was registered|is not in the list of allowed values|^UnimplementedError"
    r"|only supports? NHWC|supports? (the )?NHWC"
)
# How it refuses a bad input: as it loads the graph, or in a kernel.
REFUSES = re.compile(r"ValueError: (?!NodeDef|Op type|Value for attr)|(?!Type|Key|Value)\w+Error: ")
# Where TensorFlow 1.15 itself does something else than the case expects, and why.
DIFFERENCES = {
    pattern: reason
    for line in (HERE / "written_differences.txt").read_text().splitlines()
    if line and not line.startswith("#")
    for patterns, reason in [line.split(": ", 1)]
    for pattern in patterns.split()
}
# Python's own code, graphflow.parallel, and inner steps of TensorFlow's CSV reader and dense table.
WITH_NO_FORM = {
    "Allgather", "Allreduce", "BroadcastFromWorker", "CsvRecordDataset", "DenseHashBuckets",
    "GeneratorDataset", "PyFunc", "PyFuncStateless", "Unsupported", "WorkerRank",
}  # fmt: skip
NEVER_ENDS = "IgnoreErrorsDataset/"
PNG = b"\x89PNG"


def _composite(name, dtype):
    """A composite op and its gradients, with the values that the numpy plugin gives."""
    with tf.Graph().as_default() as graph, tf.Session(backend="numpy") as sess:
        ys, feeds = composite_calls.built(tf, name, dtype)
        if name not in composite_calls.FLAT:
            ys += composite_calls.slopes(tf, ys[0], feeds)
        program = Program(graph.nodes, *(tuple(x.address for x in xs) for xs in (feeds, ys)))
        values = list(map(np.asarray, sess.run(ys, feeds)))
    return Trial(program, [*feeds.values()], values, tolerance=(1e-4, 1e-5))


def cases_by_op():
    composites = (
        Case("composites", f"{name}/call/{dtype}", functools.partial(_composite, name, dtype))
        for name in composite_calls.CALLS
        for dtype in ("float32", "float64")
    )
    grouped = collections.defaultdict(list)
    for case in (*conformance_cases(), *composites):
        grouped[case.name.partition("/")[0]].append(case)
    return grouped


def written(case):
    with np.errstate(all="ignore"):
        trial = case.build()
    program = trial.program
    ends = [*(index for index, _ in (*program.inputs, *program.outputs)), *program.targets]
    # A graph also holds the insides of its loops, which are written only as functions.
    kept = reachable([*ends, *trial.state], lambda index: program.nodes[index].sources())
    nodes = {index: program.nodes[index] for index in sorted(kept)}
    graph_def = write_nodes(nodes).graph_def
    if pruning.stand_ins(graph_def, graph_def.node):  # an input may be an attribute in TensorFlow
        for (index, _), x in zip(program.inputs, trial.inputs, strict=True):
            if nodes[index].op == "Placeholder":
                nodes[index] = nodes[index]._replace(op="Const", attrs={"value": np.asarray(x)})
        graph_def = write_nodes(nodes).graph_def
    return trial, graph_def


def fingerprint(cases):
    """A digest of the names of an op's cases, and of the nodes that are written for the first."""
    nodes = [
        (x.op, len(x.input), [(key, x.attr[key].SerializeToString()) for key in keys])
        for x in every_node(written(cases[0])[1])
        for keys in [sorted({*x.attr} - {"value"})]  # numbers may differ between machines
    ]
    return hashlib.sha256(repr([[x.name for x in cases], nodes]).encode()).hexdigest()[:8]


def recorded():
    """For each op, its fingerprint and how many of its cases had each outcome."""
    return json.loads(RECORD.read_text()) if RECORD.exists() else {}


def outdated(grouped):
    """The ops that the record says nothing of as they are now, or that went wrong."""
    passed = {op: mark for op, (mark, counts) in recorded().items() if WRONG not in counts}
    return [op for op, cases in grouped.items() if passed.get(op) != fingerprint(cases)]


def _packed(value):
    array = np.asarray(value)
    return as_dtype(array.dtype).name, array.shape, array.ravel().tolist()


def _unpacked(dtype, shape, elements):
    return np.array(elements, as_dtype(dtype).numpy).reshape(shape)


def _comparable(array):
    """A PNG, or a summary that holds one, as its pixels. Its bytes depend on zlib's settings."""
    content = array.item() if array.shape == () else None
    if isinstance(content, bytes) and PNG in content:
        return np.asarray(Image.open(io.BytesIO(content[content.index(PNG) :])))
    return array


def _job(trial, graph_def):
    program = trial.program
    names = [node.name for node in program.nodes]
    held = {i: x for i, x in trial.state.items() if program.nodes[i].op == VARIABLE}
    pairs = zip(program.inputs, trial.inputs, strict=True)
    return {
        "graph_def": graph_def.SerializeToString(),
        "state": {f"{names[index]}:0": _packed(x) for index, x in held.items()},
        "feeds": {f"{names[index]}:{output}": _packed(x) for (index, output), x in pairs},
        "outputs": [f"{names[index]}:{output}" for index, output in program.outputs],
        "targets": [names[index] for index in program.targets],
        "variables": [f"{names[index]}:0" for index in trial.new_state],
    }


def _results(python, jobs):
    with tempfile.TemporaryDirectory() as folder:
        source, sink = Path(folder, "jobs"), Path(folder, "results")
        source.write_bytes(pickle.dumps(jobs, protocol=4))
        command = [python, HERE / "written_runner.py", source, sink]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        return sys.exit(done.stderr) if done.returncode else pickle.loads(sink.read_bytes())


def _outcome(trial, result):
    if isinstance(result, str):
        if LACKS.search(result):
            return NO_KERNEL, result
        return (SAME if trial.error and REFUSES.match(result) else WRONG), result
    if trial.error:
        return WRONG, f"{trial.error.__name__} was not raised"
    wanted = [*trial.outputs, *trial.new_state.values()]
    try:
        for index, (got, want) in enumerate(zip(result, wanted, strict=True)):
            pair = map(_comparable, (_unpacked(*got), np.asarray(want)))
            compare(f"result {index}", *pair, trial.tolerance)
    except Mismatch as mismatch:
        return WRONG, str(mismatch)
    return SAME, ""


def _is_known(name):
    return any(fnmatch.fnmatchcase(name.replace(" ", "_"), pattern) for pattern in DIFFERENCES)


def outcomes(python, chosen):
    """The name, outcome and detail of each case."""
    running = []
    for case in chosen:
        trial, graph_def = written(case)
        if found := pruning.stand_ins(graph_def, graph_def.node):
            yield case.name, NO_FORM, found[0][0]
        elif case.name.startswith(NEVER_ENDS):
            yield case.name, KNOWN, ""
        else:
            running.append((case.name, trial, _job(trial, graph_def)))
    results = _results(python, [job for *_, job in running])
    for (name, trial, _), result in zip(running, results, strict=True):
        outcome, detail = _outcome(trial, result)
        # Some of these are races, which would give another record each time.
        yield name, KNOWN if outcome != NO_KERNEL and _is_known(name) else outcome, detail


def main(python, *ops):
    grouped = cases_by_op()
    chosen = list(grouped) if ops == ("all",) else ops or outdated(grouped)
    counts = collections.defaultdict(collections.Counter)
    for name, outcome, detail in outcomes(python, (x for op in chosen for x in grouped[op])):
        op = name.partition("/")[0]
        counts[op][outcome] += 1
        if outcome == WRONG or (outcome == NO_FORM and op not in WITH_NO_FORM):
            print(f"{outcome}: {name}: {' '.join(detail.split())[:240]}")
    record = {op: entry for op, entry in recorded().items() if op in grouped}
    record |= {op: [fingerprint(grouped[op]), dict(sorted(counts[op].items()))] for op in chosen}
    lines = (f"{json.dumps(op)}: {json.dumps(record[op])}" for op in sorted(record))
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    totals = sum(
        (collections.Counter(found) for _, found in record.values()), collections.Counter()
    )
    print(", ".join(f"{count} {outcome}" for outcome, count in totals.most_common()))
    return bool(totals[WRONG])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
