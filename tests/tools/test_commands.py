"""graphtool grad, train, check and run --batch-size, and what all commands have in common."""

import json
import os
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import graphflow as tf
from graphflow_format import codec
from graphflow_format.flops import Flops, count_flops
from graphtool.app import COMMANDS

X = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
Y = X @ np.float32([2, -3])


def save(inputs, outputs, targets=None):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        tf.save("m.gf", sess, inputs, outputs, targets)


def save_line(rows=None, step=True):
    """A linear regression, and its data."""
    x, y = tf.placeholder(tf.float32, [rows, 2]), tf.placeholder(tf.float32, [rows])
    rate, w = tf.placeholder(tf.float32, []), tf.Variable([1.0, 1.0], name="w")
    guess = tf.reduce_sum(x * w, 1)
    loss = tf.reduce_mean(tf.square(guess - y))
    train = tf.train.GradientDescentOptimizer(rate).minimize(loss, tf.train.create_global_step())
    save({"x": x, "y": y, "rate": rate}, {"guess": guess, "loss": loss}, step and {"fit": train})
    np.savez("data.npz", x=X, y=Y)


def saved(name, path="out.gf"):
    with tf.load(path) as model:
        return model.run(name)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example_and_json(tool, command):
    done = tool(f"{command} --help")
    assert done.status == 0
    assert f"Example: graphtool {command}" in " ".join(done.out.split())
    assert "--json" in done.out


def test_a_command_imports_no_other(python):
    code = (
        "import sys; from graphtool.app import status_of; status_of(['run', '--help'])\n"
        "print([x for x in sys.modules if x.startswith(('graphtool.commands.', 'rich', 'torch'))])"
    )
    assert python("-c", code).stdout.endswith("\n['graphtool.commands.run']\n")


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "graphtool", "backends"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grad m.gf", "Give these inputs"),
        ("grad m.gf -i data.npz --of fit", "is a target"),
        ("grad m.gf -i data.npz --wrt ww", "Did you mean 'w'"),
        ("grad m.gf -i data.npz --wrt global_step", "only floats have gradients"),
        ("grad m.gf -i data.npz w", "Names go after --wrt"),
        ("run m.gf -i data.npz --out ./data.npz", "would overwrite data.npz"),
        ("run m.gf -i data.npz --batch-size 7 -o loss", "no row for each example"),
        ("run m.gf -i data.npz --batch-size 7 --whole z", "no input named 'z'"),
        ("run m.gf -i x=m.gf.npy", "not a numpy file"),
        ("train m.gf -i data.npz --out out.gf", "rate: float32[]"),
        ("train m.gf -i data.npz -i rate=1 --out ./m.gf", "would overwrite m.gf"),
        ("train m.gf -i data.npz -i rate=1 --out no/out.gf", "no is not a writable folder"),
        ("train m.gf -i data.npz -i rate=1 --out out.gf --target f", "--target: fit"),
        ("train m.gf -i data.npz -i rate=1 --out out.gf --loss fit", "cannot be the loss"),
        ("train m.gf -i x=data.npz -i y=[1] -i rate=1 --out out.gf", "x has 50, y has 1"),
        ("train m.gf --out out.gf --target fit --learning-rate 1", "already has 'fit'"),
        ("run m.gf -i data.npz --whole x", "--whole goes with --batch-size"),
        ("run m.gf -i data.npz --table ragged=yes", "no --input reads"),
        ("train m.gf --out out.gf --seed 1 --no-shuffle", "not go with --no-shuffle"),
        ("view m.gf --json --depth 1", "--depth is for the picture"),
        ("exec --check . --backend jax", "takes no --backend"),
        ("convert m.gf out.gf -o a=b -o a=c", "given to both b and c"),
        ("check m.gf --backend numpy", "no plugin to compare"),
        ("view m.gf --scope nowhere", "no scope named 'nowhere'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tool, line, message):
    save_line()
    Path("m.gf.npy").write_bytes(Path("m.gf").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = tool(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_grad(tool):
    save_line()
    given = "-i x=[[1,2]] -i y=[1] --json"
    assert json.loads(tool(f"grad m.gf {given}").out) == {"w": [4, 8]}
    named = tool(f"grad m.gf --of loss --wrt x y --wrt w {given}")
    assert json.loads(named.out) == {"x": [[4, 4]], "y": [-4], "w": [4, 8]}


def test_train_takes_the_steps_that_numpy_would(tool):
    save_line()
    done = tool(
        "train m.gf -i data.npz -i rate=0.1 --epochs 2 --batch-size 20 --no-shuffle --out out.gf"
        " --json --logdir logs"
    )
    w, losses = np.ones(2), []
    for rows in [slice(0, 20), slice(20, 40), slice(40, 50)] * 2:
        errors = X[rows] @ w - Y[rows]
        losses.append(np.mean(errors**2))
        w -= 0.2 * errors @ X[rows] / len(errors)
    np.testing.assert_allclose(saved("w"), w, rtol=1e-5)
    means = np.reshape(losses, (2, 3)) @ [0.4, 0.4, 0.2]
    assert [x["loss"] for x in json.loads(done.out)["epochs"]] == pytest.approx(means, rel=1e-5)
    assert done.err == "Saved out.gf after step 6.\n"
    (log,) = Path("logs").iterdir()
    events = tf.train.summary_iterator(str(log))
    logged = {event.step: x.simple_value for event in events for x in event.summary.value}
    assert logged == pytest.approx(dict(enumerate(losses, 1)), rel=1e-5)


def test_the_seed_settles_the_shuffling_whatever_the_kind_of_file(tool):
    save_line()
    np.save("x.npy", X.astype(float))
    np.savetxt("all.csv", np.c_[Y, X], delimiter=",", header="y,a,b", comments="")

    def trained(options):
        tool(f"train m.gf -i rate=0.1 --batch-size 8 --out out.gf {options}")
        return saved("w").tolist()

    first = trained("-i data.npz")
    assert trained("-i x=x.npy -i y=data.npz") == first
    assert trained("-i x=all.csv:a,b -i y=all.csv:y") == first
    assert trained("-i data.npz --seed 1") != first


def test_train_adds_a_step_to_a_model_that_has_none(tool):
    save_line(step=None)
    assert "--learning-rate" in tool("train m.gf -i data.npz --out out.gf").err
    tool("train m.gf -i data.npz --learning-rate 0.1 --epochs 50 --out out.gf")
    assert tool("train out.gf -i data.npz --epochs 50 --out out.gf --in-place").status == 0
    np.testing.assert_allclose(saved("w"), [2, -3], atol=1e-2)


def test_a_fixed_batch_size(tool):
    save_line(rows=8)
    done = tool("train m.gf -i data.npz -i rate=0.1 --batch-size 8 --out out.gf")
    assert "leaves out 2 rows" in done.err
    assert saved("global_step") == 6
    done = tool("run m.gf -i x=data.npz --batch-size 8 --json")
    np.testing.assert_allclose(json.loads(done.out)["guess"], X.sum(1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-i rate=1e9 --epochs 9", "The loss became inf at step"),
        ("-i rate=nan --batch-size 50", "Variable w became NaN"),
    ],
)
def test_a_ruined_model_is_not_saved(tool, options, message):
    save_line()
    done = tool(f"train m.gf -i data.npz --out out.gf {options}")
    assert (done.status, message in done.err, Path("out.gf").exists()) == (1, True, False)


def test_ctrl_c_saves_the_steps_taken(tool):
    save_line()
    line = "-m graphtool train m.gf -i data.npz -i rate=0.1 --epochs 99999999 --out out.gf"
    with subprocess.Popen(
        [sys.executable, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout.readline().startswith("epoch 1: loss ")
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate()
    assert process.returncode == 130
    assert messages == f"Interrupted. Saved out.gf after step {saved('global_step')}.\n"


@pytest.mark.parametrize("size", [1, 7, 64])
@pytest.mark.parametrize("file", ["x.npy", "x.npz", "columns.npz", "x.csv"])
def test_batches_give_what_one_run_gives(tool, monkeypatch, file, size):
    monkeypatch.setattr("graphtool.archives._BLOCK_BYTES", 100)
    monkeypatch.setattr("graphtool.tables.reading._BLOCK_CHARACTERS", 100)
    x, scale = tf.placeholder(tf.float32, [None, 2]), tf.placeholder(tf.float32, [None])
    outputs = {"y": x * scale, "text": tf.as_string(tf.to_int32(x[:, 0] * 9)), "twice": scale * 2}
    save({"x": x, "scale": scale}, outputs)
    np.save("x.npy", X)
    np.savez_compressed("x.npz", X)
    np.savez("columns.npz", np.asfortranarray(X))
    np.savetxt("x.csv", X, delimiter=",", header="a,b")
    done = tool(
        f"run m.gf -i x={file} -i scale=[1,2] --whole scale --batch-size {size} --out o.npz"
    )
    assert done == (0, "y: float32[50, 2]\ntext: string[50]\ntwice: float32[2]\n", "")
    with np.load("o.npz") as got:
        assert got["y"].tolist() == (X * [1, 2]).tolist()
        assert got["text"].tolist() == [b"%d" % value for value in X[:, 0] * 9]
        assert got["twice"].tolist() == [2, 4]


@pytest.mark.parametrize("size", [1, 2, 8])
def test_outputs_that_batches_would_change_are_left_out(tool, size):
    x, count = tf.placeholder(tf.float32, [None, 2]), tf.Variable(0.0)
    wrong = {
        "mean": tf.reduce_mean(x, 0),
        "turned": tf.transpose(x),
        "pairs": tf.matmul(x, x, transpose_b=True),
        "centred": x - tf.reduce_mean(x, 0),
        "scaled": x / tf.reduce_max(x),
        "raised": x - tf.reduce_min(x),
        "running": tf.cumsum(x),
        "shared": x / tf.to_float(tf.shape(x)[0]),
        "counted": x + count.assign_add(1),
    }
    save({"x": x}, {"same": -x, "noisy": tf.nn.dropout(x, 0.5, seed=1), **wrong})
    np.save("x.npy", X)
    done = tool(f"run m.gf -i x=x.npy --batch-size {size} --json")
    assert [*json.loads(done.out)] == ["same", "noisy"]
    assert all(f"Left out {name}," in done.err for name in wrong)
    assert "noisy is random" in done.err


def test_a_single_row_in_batches(tool):
    save_line()
    assert tool("run m.gf -i x=[[1,2]] --batch-size 9 --json").out == '{"guess": [3.0]}\n'


def test_a_fault_in_a_late_batch_leaves_no_file(tool):
    save_line()
    np.save("y.npy", Y[:45])
    done = tool("run m.gf -i x=data.npz -i y=y.npy --batch-size 10 --out out.npz")
    assert (done.status, "x has more, y has 45" in done.err) == (2, True)
    assert sorted(os.listdir()) == ["data.npz", "m.gf", "y.npy"]


@pytest.mark.parametrize("file", ["x.npy", "x.npz", "x.csv"])
def test_batches_take_little_memory(tool, monkeypatch, file):
    monkeypatch.setattr("graphtool.archives._BLOCK_BYTES", 1 << 15)
    monkeypatch.setattr("graphtool.tables.reading._BLOCK_CHARACTERS", 1 << 13)
    x, rows = tf.placeholder(tf.float32, [None, 100]), np.ones((10000, 100), np.float32)
    save({"x": x}, {"y": x + 1})
    np.save("x.npy", rows)
    np.savez("x.npz", rows)
    Path("x.csv").write_text(f"{'1,' * 99}1\n" * len(rows))
    line = f"run m.gf -i x={file} --batch-size 100 --out out.npz"
    assert tool(line).out == "y: float32[10000, 100]\n"
    tracemalloc.start()
    tool(line)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 4


def save_network():
    x = tf.placeholder(tf.float32, [None, 3])
    hidden = tf.nn.dropout(tf.layers.dense(x, 5, tf.tanh, name="hidden"), 0.8)
    save({"x": x}, {"y": tf.nn.softmax(tf.cos(hidden, "wave"))})


def test_check_passes_right_plugins(tool):
    save_network()
    done = tool("check m.gf --json")
    plugins = {x["backend"]: x for x in json.loads(done.out)["plugins"]}
    assert (done.status, done.err) == (0, "Made up, with seed 0: x\n")
    assert plugins["torch"]["outcome"] == plugins["jax"]["outcome"] == "agrees"
    gradients = [f"gradient for {name}" for name in ("x", "hidden/kernel", "hidden/bias")]
    assert [*plugins["jax"]["differences"]] == ["y", *gradients]


@pytest.mark.parametrize(
    ("primitive", "wrong", "culprit"),
    [("cos", 4, "wave: Cos(float32[?, 5])"), ("sin", 3, "gradients/wave_grad/_/Sin: Sin(")],
)
def test_check_names_the_op_with_a_planted_fault(tool, monkeypatch, primitive, wrong, culprit):
    from graphflow_backends.plugins.torch.kernels import CPU_KERNELS, WRITERS

    save_network()
    right = CPU_KERNELS[primitive]
    monkeypatch.setitem(CPU_KERNELS, primitive, lambda x: right(x) * 1.01)
    monkeypatch.delitem(WRITERS, primitive)
    done = tool("check m.gf --backend torch")
    assert done.status == 1
    assert f"torch: differs from numpy in {wrong} of 4 results" in done.out
    assert f"The first op that differs is {culprit}" in done.out


def test_check_finds_a_fault_that_only_the_compiled_form_has(tool, monkeypatch):
    from graphflow_backends.plugins.torch.kernels import WRITERS

    save_network()
    monkeypatch.setitem(WRITERS, "cos", WRITERS["sin"])
    assert "The first op that differs is wave" in tool("check m.gf --backend torch").out


@pytest.mark.parametrize(("trainable", "outcome"), [(True, "drifts"), (False, "differs")])
def test_check_tells_rounding_at_a_step_from_a_fault(tool, monkeypatch, trainable, outcome):
    from graphflow_backends.plugins.torch.kernels import CPU_KERNELS, WRITERS

    save({}, {"y": tf.floor(tf.sqrt(tf.Variable(4.0, trainable=trainable)))})
    monkeypatch.setitem(CPU_KERNELS, "sqrt", lambda x: x.sqrt() - 2e-7)
    monkeypatch.delitem(WRITERS, "sqrt")
    done = tool("check m.gf --backend torch --json")
    (plugin,) = json.loads(done.out)["plugins"]
    assert (plugin["outcome"], plugin["culprit"], done.status) == (outcome, None, not trainable)


@pytest.mark.parametrize(
    "command", ["run", "grad", "bench", "check --backend torch", "train --out out.gf"]
)
def test_each_command_takes_the_settings_of_a_table(tool, command):
    save_line()
    Path("a.csv").write_text("name,a,b,y\noak,1,2,3\nelm,4,5,6\nTotal,5,7,9\n")
    line = f"{command} m.gf -i x=a.csv:a,b -i y=a.csv:y -i rate=0.1"
    refused = tool(line)
    assert (refused.status, "--table totals=skip" in refused.err) == (2, True)
    assert tool(f"{line} --table totals=skip").status == 0


def test_convert_lists_no_target_that_it_did_not_write(tool):
    save_line()
    done = tool("convert m.gf m.pb --json")
    assert (json.loads(done.out)["targets"], "holds no target: fit" in done.err) == ([], True)


@pytest.mark.parametrize(
    ("function", "outcome", "said"),
    [
        (lambda x: tf.argmax(x, 1), "agrees", "in 1 output; no gradient was compared"),
        (tf.stop_gradient, "agrees", "in 1 output; no gradient was compared"),
        (lambda x: tf.log(-x), "incomplete", "Not compared: y: it is all NaN"),
        (
            lambda x: tf.sqrt(x - tf.abs(x)),
            "incomplete",
            "gradient for x: it is all NaN",
        ),
        (lambda x: tf.boolean_mask(x, x > 1), "incomplete", "Not compared: y: it is empty"),
    ],
)
def test_check_says_what_it_did_not_compare(tool, function, outcome, said):
    x = tf.placeholder(tf.float32, [None, 3])
    save({"x": x}, {"y": function(x)})
    done = tool("check m.gf --backend torch")
    assert done.out.startswith(f"torch: {outcome}")
    assert (said in done.out, done.status) == (True, outcome == "incomplete")


def test_check_compares_the_gradients_that_it_can(tool, monkeypatch):
    from graphflow._src.autodiff import table

    x = tf.placeholder(tf.float32, [3])
    save({"x": x}, {"wave": tf.sin(x), "rise": tf.exp(x)})
    monkeypatch.delitem(table.RULES, "Sin")
    (plugin,) = json.loads(tool("check m.gf --backend torch --json").out)["plugins"]
    assert (plugin["outcome"], [*plugin["not_compared"]]) == ("incomplete", ["gradients of wave"])
    assert "gradient for x" in plugin["differences"]
    assert tool("check m.gf --backend torch --no-gradients").status == 0


def test_check_does_not_pass_a_wrong_gradient_for_being_small(tool, monkeypatch):
    from graphflow_backends.plugins.torch.kernels import CPU_KERNELS, WRITERS

    x = tf.placeholder(tf.float32, [3])
    save({"x": x}, {"y": tf.cos(x) * 1e-9, "zero": tf.reduce_sum(tf.nn.softmax(x * 1e-9))})
    assert tool("check m.gf --backend torch").status == 0
    monkeypatch.setitem(CPU_KERNELS, "sin", lambda x: x * 0)
    monkeypatch.delitem(WRITERS, "sin")
    done = tool("check m.gf --backend torch")
    assert (done.status, "gradient for x: it is too small to judge" in done.out) == (1, True)


def test_flops(tool):
    x, free = tf.placeholder(tf.float32, [None, 8, 8, 3]), tf.placeholder(tf.float32)
    conv = tf.layers.conv2d(x, 4, 3)
    rows = tf.reshape(conv, [tf.shape(x)[0], -1])
    dense = tf.matmul(rows, tf.ones([144, 10]))
    looped = tf.while_loop(lambda h: h[0, 0] < 9, lambda h: h @ tf.ones([10, 10]), [dense])
    outputs = {
        "conv": conv,
        "dense": dense,
        "einsum": tf.einsum("...i,ij->...j", x, tf.ones([3, 5])),
        "back": tf.gradients(conv, x)[0],
        "loop": looped,
        "unknown": tf.matmul(free, free),
    }
    save({"x": x, "free": free}, outputs)
    per_conv, per_dense = 2 * 6 * 6 * 4 * 3 * 3 * 3, 2 * 144 * 10
    assert "  dense    10,656\n" in tool("inspect m.gf").out
    assert count_flops(codec.read("m.gf", skim=True)) == {
        "conv": Flops(per_conv),
        "dense": Flops(per_conv + per_dense),
        "einsum": Flops(2 * 8 * 8 * 3 * 5),
        "back": Flops(2 * per_conv),
        "loop": Flops(per_conv + per_dense + 200, exact=False),
        "unknown": Flops(0, exact=False),
    }
