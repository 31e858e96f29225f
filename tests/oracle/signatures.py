"""Record the parameters that TensorFlow 1.15 has for each function and class that graphflow has.

    python tests/oracle/signatures.py paths | TF1/bin/python tests/oracle/signatures.py record

tests/frontend/core/test_signatures.py compares graphflow with the recording.
"""

import functools
import inspect
import json
import sys
from pathlib import Path

RECORDING = Path(__file__).parent / "recorded" / "signatures.json"
NAMESPACES = (
    "bitwise compat data data.experimental debugging distributions dtypes errors gfile graph_util "
    "image initializers io io.gfile layers linalg logging lookup losses math metrics nest nn "
    "nn.rnn_cell python_io queue random saved_model saved_model.loader sparse strings summary test "
    "train contrib.crf contrib.data contrib.distributions contrib.factorization contrib.framework "
    "contrib.layers contrib.legacy_seq2seq contrib.lookup contrib.losses contrib.metrics "
    "contrib.opt contrib.rnn contrib.seq2seq contrib.slim contrib.slim.learning contrib.staging "
    "contrib.training"
)
_PLAIN = (type(None), bool, int, float, str)


def find(tf, path):
    return functools.reduce(getattr, path.split("."), tf)


def paths(tf):
    """Each public function, class and method. An inherited method is listed for one class."""
    methods = set()
    for namespace in ("", *NAMESPACES.split()):
        module = find(tf, namespace) if namespace else tf
        for name in dir(module):
            found = getattr(module, name, None)
            if name[0] != "_" and callable(found):
                path = f"{namespace}.{name}".lstrip(".")
                yield path
                if inspect.isclass(found) and found.__module__.startswith("graphflow"):
                    for key, method in inspect.getmembers(found, inspect.isfunction):
                        own = method.__module__.startswith("graphflow")
                        if own and (key[0] != "_" or key == "__call__") and method not in methods:
                            methods.add(method)
                            yield f"{path}.{key}"


def _default(value):
    """Numbers, text and dtypes are compared. Other defaults are only noted."""
    if type(value).__name__ == "DType":
        return repr(value.name)
    return repr(value) if isinstance(value, _PLAIN) else "..."


def parameters(tf, path):
    """They are written as in a `def`, without `self`."""
    function = find(tf, path)
    function = function.__init__ if inspect.isclass(function) and _has_init(function) else function
    written = []
    for x in inspect.signature(function).parameters.values():
        if x.kind is x.KEYWORD_ONLY and not any(item[0] == "*" for item in written):
            written.append("*")
        stars = {x.VAR_POSITIONAL: "*", x.VAR_KEYWORD: "**"}.get(x.kind, "")
        written.append(stars + x.name + ("" if x.default is x.empty else f"={_default(x.default)}"))
    return written[1:] if written[:1] == ["self"] else written


def _has_init(cls):
    return inspect.isfunction(cls.__init__)


def record():
    import tensorflow as tf

    lines = []
    for path in sys.stdin.read().split():
        try:
            lines.append(f"{json.dumps(path)}:{json.dumps(' '.join(parameters(tf, path)))}")
        except (AttributeError, TypeError, ValueError):
            continue  # graphflow's own, or compiled in TensorFlow
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if sys.argv[1:] == ["record"]:
        record()
    else:
        import graphflow

        print(*paths(graphflow))
