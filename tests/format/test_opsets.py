"""A file declares the lowest op set that has its nodes, and op set 1 stays as it was released."""

import json
import struct
from pathlib import Path

import msgpack
import pytest

from graphflow_format import codec
from graphflow_format.ir import dtypes
from graphflow_format.ir.program import Bundle, Node, Program
from graphflow_format.ir.shapes import TensorType
from graphflow_format.ops import SCHEMAS, Kind, Schema
from graphflow_format.ops.schema import Added, Widened, like_first, same

FOLDER = Path(__file__).parents[1] / "data" / "format_1"
RELEASED = json.loads((FOLDER / "ops.json").read_text())


def header_of(content):
    (length,) = struct.unpack_from("<Q", content, 8)
    return msgpack.unpackb(content[24 : 24 + length])


def test_schemas_say_what_op_set_1_lacks():
    assert {x for x, schema in SCHEMAS.items() if schema.since == 1 and ">" not in x} == {*RELEASED}
    for name, released in RELEASED.items():
        schema = SCHEMAS[name]
        attrs = {x: kind for x, kind in schema.attrs.items() if x not in schema.added}
        assert attrs.keys() == released["attrs"].keys(), name
        now = {
            # These dtypes need op set 2 in any op.
            "inputs": [
                " ".join(sorted(x.name for x in y.dtypes - dtypes.SINCE_2))
                for y in schema.inputs.values()
            ],
            "attrs": {
                x: [*kind] if type(kind) is tuple else kind.name for x, kind in attrs.items()
            },
        }
        assert schema.widened or now == released, name


@pytest.mark.parametrize("name", ["control.gf", "training.gf", "values.gf", "graph.meta"])
def test_a_file_of_op_set_1_is_written_again_as_it_was(name):
    assert b"".join(codec.encode(codec.read(FOLDER / name))) == (FOLDER / name).read_bytes()


@pytest.fixture
def schemas():
    inputs = {"x": same(dtypes.NUMBERS)}
    Schema("Test>New", inputs, like_first, since=2)
    Schema(
        "Test>Old",
        inputs,
        like_first,
        attrs={"fast": Kind.BOOL},
        added={"fast": Added(2, False)},
        widened=Widened(2, lambda x, fast: x.dtype.is_integer),
    )
    yield
    del SCHEMAS["Test>New"], SCHEMAS["Test>Old"]


def nodes_of(op, attrs, dtype, scope=""):
    types = (TensorType(dtype, ()),)
    return [
        Node("Placeholder", f"{scope}x", (), {"dtype": dtype, "shape": ()}, types),
        Node(op, f"{scope}y", ((0, 0),), attrs, types),
    ]


@pytest.mark.parametrize(
    ("op", "attrs", "dtype", "opset", "stored"),
    [
        ("Test>New", {}, dtypes.float32, 2, {}),
        ("Test>Old", {"fast": False}, dtypes.float32, 1, {}),
        ("Test>Old", {"fast": True}, dtypes.float32, 2, {"fast": True}),
        ("Test>Old", {"fast": False}, dtypes.int32, 2, {}),
    ],
)
def test_a_file_declares_the_lowest_op_set(schemas, tmp_path, op, attrs, dtype, opset, stored):
    codec.write(tmp_path / "m.gf", Bundle(nodes_of(op, attrs, dtype)))
    header = header_of((tmp_path / "m.gf").read_bytes())
    assert (header["opset"], header["nodes"][1][4]) == (opset, stored)
    assert codec.read(tmp_path / "m.gf").nodes[1].attrs == attrs


def test_an_op_in_a_branch_counts(schemas):
    branches = {
        key: Program(nodes_of(op, {}, dtypes.int32, key), ((0, 0),), ((1, 0),))
        for key, op in (("then_branch", "Neg"), ("else_branch", "Test>New"))
    }
    flag = nodes_of("", {}, dtypes.bool_, "flag")[0]
    x = nodes_of("", {}, dtypes.int32)[0]
    nodes = [flag, x, Node("If", "if", ((0, 0), (1, 0)), branches, x.types)]
    assert header_of(b"".join(codec.encode(Bundle(nodes))))["opset"] == 2
