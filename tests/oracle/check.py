"""Record what TensorFlow's graph mode computes for a case file.

    python tests/oracle/check.py tests/oracle/cases/FAMILY.py  # where TensorFlow is installed

Each public function that a case file defines is a case. It takes the API module, and is called in
a fresh graph. Cases named error_* must raise and all others must return. The results go to
recorded/FAMILY.json, and tests/oracle/test_oracle.py compares every plugin with them.
"""

import importlib
import json
import operator
import os
import runpy
import sys
from pathlib import Path

import numpy as np

# (relative, absolute) tolerance. Every other dtype is compared exactly.
TOLERANCE = {"float16": (4e-3, 1e-3), "float32": (1e-4, 1e-5), "float64": (1e-9, 1e-12)}


def call(case, tf):
    with tf.Graph().as_default():
        return case(tf)


def encode_element(item):
    """Return an array element as strict JSON, which has no bytes, NaN or infinity."""
    if isinstance(item, bytes):
        return item.decode("latin-1")
    if isinstance(item, float):
        return item if np.isfinite(item) else str(item)
    if isinstance(item, int):
        return item
    raise TypeError(f"array element of type {type(item).__name__}")


def encode(value):
    if isinstance(value, (np.ndarray, np.generic)):
        data = [encode_element(item) for item in value.ravel().tolist()]
        return {"kind": "array", "dtype": value.dtype.name, "shape": [*value.shape], "data": data}
    if isinstance(value, dict):
        return {"kind": "dict", "items": {key: encode(item) for key, item in value.items()}}
    if isinstance(value, (list, tuple)):
        return {"kind": "list", "items": {str(i): encode(item) for i, item in enumerate(value)}}
    if value is None or isinstance(value, (bool, int, float, str, bytes)):
        return {"kind": "python", "repr": repr(value)}
    raise TypeError(f"result of type {type(value).__module__}.{type(value).__name__}")


def array_difference(want, got):
    for field in ("dtype", "shape"):
        if want[field] != got[field]:
            return f"{field} {got[field]}, expected {want[field]}"
    if want["dtype"] in TOLERANCE:
        rtol, atol = TOLERANCE[want["dtype"]]
        wanted, found = (np.array([float(x) for x in side["data"]]) for side in (want, got))
        same = np.isclose(found, wanted, rtol=rtol, atol=atol, equal_nan=True)
    else:
        same = list(map(operator.eq, want["data"], got["data"]))
    wrong = [i for i, ok in enumerate(same) if not ok]
    if not wrong:
        return None
    i = wrong[0]
    return (
        f"element {i} is {got['data'][i]!r}, expected {want['data'][i]!r} "
        f"({len(wrong)} of {len(same)} differ)"
    )


def difference(want, got, path="result"):
    """Describe the first place where two encoded values differ, or return None."""
    if want["kind"] != got["kind"]:
        return f"{path}: {got['kind']} value, expected {want['kind']} value"
    if want["kind"] == "python":
        return None if want == got else f"{path}: {got['repr']}, expected {want['repr']}"
    if want["kind"] == "array":
        problem = array_difference(want, got)
        return problem and f"{path}: {problem}"
    if want["items"].keys() != got["items"].keys():
        return f"{path}: items {list(got['items'])}, expected {list(want['items'])}"
    for key, item in want["items"].items():
        problem = difference(item, got["items"][key], f"{path}[{key}]")
        if problem:
            return problem
    return None


def describe(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def failure(case, want, tf):
    """Return why a case does not meet its expectation, or None if it does."""
    if want is None:
        return "no recorded expectation"
    try:
        value = call(case, tf)
    except Exception as error:
        if "raises" not in want:
            return f"raised {describe(error)}"
        if any(cls.__name__ == want["raises"] for cls in type(error).__mro__):
            return None
        return f"expected {want['raises']}, raised {describe(error)}"
    if "raises" in want:
        return f"expected {want['raises']}, nothing raised"
    try:
        return difference(want["value"], encode(value))
    except TypeError as error:
        return f"returned an unsupported {error}"


def cases_in(path):
    defined = runpy.run_path(path, run_name="cases")
    public = {name: x for name, x in defined.items() if not name.startswith("_")}
    return {name: x for name, x in public.items() if getattr(x, "__module__", None) == "cases"}


def recording_of(path):
    return Path(__file__).parent / "recorded" / f"{path.stem}.json"


def record(path):
    os.environ["TF_USE_LEGACY_KERAS"] = "1"  # for tf.layers and the RNN cells
    tf = importlib.import_module("tensorflow")
    tf = tf if hasattr(tf, "contrib") else tf.compat.v1
    tf.logging.set_verbosity(tf.logging.ERROR)
    tf.disable_v2_behavior()
    lines, problems = [], []
    for name, case in cases_in(path).items():
        try:
            value = call(case, tf)
        except Exception as error:
            outcome = {"raises": type(error).__name__}
            if not name.startswith("error_"):
                problems.append(f"{name}: raised {describe(error)}")
        else:
            outcome = {"value": encode(value)}
            if name.startswith("error_"):
                problems.append(f"{name}: nothing raised")
        lines.append(f"{json.dumps(name)}:{json.dumps(outcome, separators=(',', ':'))}")
    if problems:
        print(*problems, "nothing recorded", sep="\n")
        return 1
    recording_of(path).write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(lines)} recorded")
    return 0


if __name__ == "__main__":
    sys.exit(max(record(Path(path)) for path in sys.argv[1:]))
