"""graphtool run, inspect, backends and conform."""

import json

import numpy as np
import pytest

import graphflow as tf
from graphflow_format.ir.shapes import TensorType
from graphtool.inputs import read_inputs
from graphtool.terminal import UsageError

X = [[1.5, -2.0], [3.0, 1000.25]]


@pytest.fixture
def model(tmp_path):
    x, count = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.int32, [])
    w = tf.Variable([1.0, 10.0], name="w")
    outputs = {"y": x * w, "file": tf.log(tf.to_float(count)), "odd\x1b[31m": w}
    with tf.Session() as sess:
        sess.run(w.initializer)
        tf.save(
            tmp_path / "m.gf", sess, {"x": x, "count": count}, outputs, {"bump": w.assign_add(w)}
        )
    return "m.gf"


def test_version(graphtool):
    done = graphtool("--version")
    assert (done.returncode, done.stdout) == (0, f"graphtool {tf.version.GRAPHFLOW_VERSION}\n")


def test_run_prints_json(graphtool, model, backend):
    done = graphtool(
        "run", model, "-i", "x=[[1,2]]", "-i", "count=0", "--backend", backend, "--json"
    )
    assert json.loads(done.stdout) == {"y": [[1, 20]], "file": "-inf", "odd\x1b[31m": [1, 10]}


def test_run_writes_an_npz_file(graphtool, model, tmp_path):
    np.savez(tmp_path / "in.npz", x=X, count=1, unused=0)
    done = graphtool("run", model, "--input", "in.npz", "-o", "y", "-o", "file", "--out", "out.npz")
    assert (done.returncode, done.stdout) == (0, "y: float32[2, 2]\nfile: float32[]\n")
    with np.load(tmp_path / "out.npz") as saved:
        assert {k: v.tolist() for k, v in saved.items()} == {
            "y": [[1.5, -20], [3, 10002.5]],
            "file": 0,
        }


def test_run_lists_the_inputs_that_it_needs(graphtool, model):
    done = graphtool("run", model)
    assert (done.returncode, done.stdout) == (2, "")
    assert "  x: float32[?, 2]\n  count: int32[]\n" in done.stderr


def test_run_gives_what_the_inputs_allow_and_says_what_it_left_out(graphtool, model):
    done = graphtool("run", model, "--input", "x=[[1,2]]")
    assert "y: float32[1, 2]\n[[ 1. 20.]]\nodd\\x1b[31m: " in done.stdout
    assert done.stderr == "Left out for want of count: file\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.gf"], 1, "absent.gf: No such file"),
        (["m.gf", "-i", "x=absent.npy"], 1, "absent.npy: No such file"),
        (["m.gf", "-o", "z"], 2, "no output or target named 'z'"),
        (["m.gf", "-o", "bump"], 2, "is a target"),
        (["m.gf", "--out", "m.gf"], 2, "writes a .npz file"),
        (["m.gf", "--backend", "cuda"], 1, "no backend named 'cuda'"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(graphtool, model, arguments, status, message):
    done = graphtool("run", *arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (
        status,
        True,
        False,
    )


def test_inspect(graphtool, model):
    facts = json.loads(graphtool("inspect", model, "--json").stdout)
    assert facts["inputs"]["x"] == {
        "dtype": "float32",
        "shape": [None, 2],
        "tensor": "Placeholder:0",
    }
    assert (facts["parameters"], facts["targets"], facts["ops"]["Mul"]) == (
        2,
        {"bump": "AssignAdd"},
        1,
    )
    text = graphtool("inspect", model).stdout
    assert "  w  float32[2]  trainable\n" in text
    assert "\x1b" not in text


def test_backends(graphtool):
    listed = json.loads(graphtool("backends", "--json").stdout)
    assert {x["name"]: x["available"] for x in listed} == {
        "numpy": True,
        "jax": True,
        "native": True,
        "torch": True,
    }


def test_conform_counts_outcomes_apart(graphtool):
    done = graphtool("conform", "--backend", "torch", "--only", "BitwiseXor/0", "--json")
    report = json.loads(done.stdout)
    assert [report[outcome] for outcome in ("pass", "fail", "unsupported")] == [7, 0, 1]


def read(option, dtype=tf.float32, shape=(None, 2)):
    return read_inputs([f"x={option}"], {"x": TensorType(dtype, shape)})["x"].tolist()


def read_csv(tmp_path, text, *wanted):
    (tmp_path / "x.CSV").write_bytes(text.encode())
    return read(tmp_path / "x.CSV", *wanted)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,1000.25\n",
        "\ufeff1.5,-2\r\n\r\n3,1000.25",
        "Export, March\n\na,b\n1.5,-2\n,\n3,1000.25\n",
        "sep=;\na;b\n1,5;-2\n3;1000,25\n",
        '"1.5"\t"-2"\n 3 \t1.00025E3\n',
        "1.5e+00 -2.0e+00\n3.0e+00  1.00025e+03\n",
        ",a,b\n0,1.5,-2\n1,3,1000.25\n",
        "1.5,-2,,\n3,1000.25,,\n",
        ",0,1\n7,1.5,-2\n2,3,1000.25\n",
        '"","a","b"\n"Ann",1.5,-2\n"Bo",3,1000.25\n',
        "# run 2, 2024\n1.5,-2\n3,1000.25\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    assert read_csv(tmp_path, text) == X


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,\n", "line 2, column 2: the cell is empty"),
        ("1,oops\n3,4\n", "line 1, column 2: 'oops' is not a number"),
        ("NA,NA\n3,4\n", "line 1, column 1: 'NA' is not a number"),
        ('1,"1,234"\n', "'1,234' is ambiguous"),
        ("1,5;1.234\n", "'1.234' is ambiguous"),
        ("#DIV/0!,2\n3,4\n", "line 1, column 1: '#DIV/0!' is not a number"),
        ("#REF!\n3\n", "line 1, column 1: '#REF!' is not a number"),
        ("0,1\n1.5,2.0\n", "line 1: this may be a header of column numbers"),
        ("a,b\n", "no rows of numbers"),
        ("1,2,3\n", r"must be float32\[\?, 2\], but the value given has shape \[1, 3\]"),
    ],
)
def test_doubtful_csv_is_refused(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read_csv(tmp_path, text)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("3,x", "line 42, column 2: 'x' is not a number"),
        ("3,4,5", "line 42, column 3: '5' is beside the columns of earlier rows"),
        ("3", "line 42, column 2: the cell is empty"),
    ],
)
def test_later_blocks_of_a_csv_file_are_checked_too(tmp_path, monkeypatch, last, message):
    monkeypatch.setattr("graphtool.tables.reading._BLOCK_CHARACTERS", 1)
    with pytest.raises(UsageError, match=message):
        read_csv(tmp_path, "a,b\n" + "1,2\n" * 40 + last)


def test_columns_are_chosen_by_name_or_number(tmp_path):
    path = tmp_path / "x.csv"
    path.write_text('b,note,a\n-2,"1,5",1.5\n1000.25,,3\n')
    assert read(f"{path}:a,b") == read(f"{path}:3,1-1") == X
    assert read(f"{path}:note", tf.string, (None,)) == [b"1,5", b""]
    with pytest.raises(UsageError, match=r"no single column 'c'\. It has 3, named b, note, a"):
        read(f"{path}:a,c")


def test_csv_takes_the_shape_of_its_input(tmp_path):
    assert read_csv(tmp_path, "label\n1\n9007199254740993\n", tf.int64, (None,)) == [1, 2**53 + 1]
    assert read_csv(tmp_path, "1,2,3,4\n", tf.int32, (None, 2, 2)) == [[[1, 2], [3, 4]]]


@pytest.mark.parametrize(
    ("literal", "dtype", "message"),
    [
        ("[[1.5,2]]", tf.int32, "1.5 is not a"),
        ("[[300,2]]", tf.uint8, "300"),
        ("[[1e60,2]]", tf.float32, r"1e\+60 is not a"),
        ("[[1,2],[3]]", tf.float32, "not all of one length"),
        ("__import__('os')", tf.float32, "neither a literal"),
    ],
)
def test_a_value_is_never_changed_to_fit(literal, dtype, message):
    with pytest.raises(UsageError, match=message):
        read(literal, dtype)
