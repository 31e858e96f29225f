"""Write the table of TensorFlow's op signatures from its registry.

Run it with the Python of TensorFlow 1.15, and then with that of TensorFlow 2, which adds to it.
"""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.framework import c_api_util

TABLE = Path(__file__).parent.parent / "format/graphflow_format/tensorflow/signatures.json"
FIELDS = {"bool": "b", "int": "i", "float": "f", "string": "s", "tensor": "tensor", "func": "func"}


def registry():
    runtime = c_api_util.c_api
    content = runtime.TF_GetBuffer(runtime.TF_GetAllOpList())
    return [op for op in op_def_pb2.OpList.FromString(content).op if not op.name.startswith("_")]


def dtype_name(number):
    return tf.as_dtype(number).name if number != types_pb2.DT_INVALID else None


PLAIN = {
    "float": lambda x: float(str(np.float32(x))),
    "string": bytes.decode,
    "type": dtype_name,
    "shape": lambda x: None if x.unknown_rank else [None if d.size < 0 else d.size for d in x.dim],
    "tensor": lambda x: tf.make_ndarray(x).tolist(),
    "func": lambda x: x.name,
}


def default(attr):
    kind = attr.type[5:-1] if attr.type.startswith("list(") else attr.type
    plain, field = PLAIN.get(kind, lambda x: x), FIELDS.get(kind, kind)
    if kind == attr.type:
        return plain(getattr(attr.default_value, field))
    return [plain(x) for x in getattr(attr.default_value.list, field)]


def argument(arg):
    kind = arg.type_attr or arg.type_list_attr or dtype_name(arg.type)
    return ":".join(filter(None, (arg.name, kind, arg.number_attr)))


def entry(op):
    return {
        "inputs": list(map(argument, op.input_arg)),
        "outputs": list(map(argument, op.output_arg)),
        "attrs": {
            x.name: [x.type, default(x)] if x.HasField("default_value") else [x.type]
            for x in op.attr
        },
    }


def with_history(new, old):
    """An entry of TensorFlow 2, which says what 1.15 lacks: the op, or some of its attributes."""
    if old is None or old.get("op_is_later"):
        return {**new, "op_is_later": True}
    later = [x for x in new["attrs"] if x not in old["attrs"] or x in old.get("later", ())]
    return {**new, "later": later} if later else new


if __name__ == "__main__":
    table = {op.name: entry(op) for op in registry()}
    if not tf.__version__.startswith("1."):
        earlier = json.loads(TABLE.read_text())
        table = {**earlier, **{x: with_history(new, earlier.get(x)) for x, new in table.items()}}
    lines = (f'"{x}":{json.dumps(table[x], separators=",:")}' for x in sorted(table))
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
