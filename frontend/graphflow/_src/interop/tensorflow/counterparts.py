"""Which graph ops are TensorFlow's ops of the same name, for reading and for writing."""

from __future__ import annotations

from graphflow._src.core.scopes import GraphKeys
from graphflow_format.ops import SCHEMAS
from graphflow_format.tensorflow.signatures import Signature, signature

# The attributes that TensorFlow names otherwise.
_SPELLINGS = {
    "BatchMatMulV2": {"transpose_a": "adj_x", "transpose_b": "adj_y"},
    "Cast": {"dtype": "DstT"},
    "ImageSummary": {"max_outputs": "max_images"},
    "LookupTableExportV2": {"key_dtype": "Tkeys", "value_dtype": "Tvalues"},
    "RandomGamma": {"dtype": "T"},
    "Range": {"dtype": "Tidx"},
}
# Attributes that TensorFlow has for fewer ops, with the value that means what it does there.
NEUTRAL = {"explicit_paddings": ()}
# In a frozen graph an update gives the value that the variable would have had, and keeps nothing.
# For each: the op in its place, and the first of the inputs that it keeps.
FROZEN_UPDATES = {"Assign": ("Identity", 1), "AssignAdd": ("AddV2", 0), "AssignSub": ("Sub", 0)}
# The collections whose members TensorFlow stores as VariableDefs. In others it names them.
VARIABLE_KEYS = frozenset(
    {
        GraphKeys.GLOBAL_VARIABLES,
        GraphKeys.LOCAL_VARIABLES,
        GraphKeys.METRIC_VARIABLES,
        GraphKeys.MODEL_VARIABLES,
        GraphKeys.MOVING_AVERAGE_VARIABLES,
        GraphKeys.TRAINABLE_VARIABLES,
        GraphKeys.GLOBAL_STEP,
    }
)
# The inputs of TensorFlow's Apply ops that have other names here.
_UPDATE_INPUTS = {
    "alpha": "lr",
    "delta": "grad",
    "gradient_accumulator": "total",
    "gradient_squared_accumulator": "squares",
    "global_step": "step",
}


def spelling(op: str, attr: str) -> str:
    return _SPELLINGS.get(op, {}).get(attr, attr)


def _is_for_datasets(theirs: Signature) -> bool:
    """Datasets and iterators have TensorFlow's names here, but other values."""
    types = {x.type for x in (*theirs.inputs, *theirs.outputs)}
    return "variant" in types or "output_types" in theirs.kinds


def _is_the_same(op: str) -> bool:
    ours, theirs = SCHEMAS[op], signature(op)
    if theirs is None or len(ours.inputs) != len(theirs.inputs) or _is_for_datasets(theirs):
        return False
    return all(spelling(op, x) in theirs.kinds or x in NEUTRAL for x in ours.attrs)


SAME = frozenset(filter(_is_the_same, SCHEMAS))


def update_inputs(op: str) -> list[str]:
    """The inputs of one of TensorFlow's Apply ops in its order, by their names here."""
    theirs = signature(op)
    return [_UPDATE_INPUTS.get(x.name, x.name) for x in theirs.inputs] if theirs else []


# The reason on an unknown op that has lost no attribute, and so can be written under its own type.
AS_CREATED = "it was made by Graph.create_op"
