"""Other CPUs, other systems and containers. `make test-arm` and `test-windows` run these too."""

import os

import numpy as np
import pytest

import graphflow as tf
from graphflow_backends.plugins.native import machine
from graphflow_format.system import cores

# Each gives NaN or an infinity in the lanes of a vector that a short axis leaves idle.
UNDEFINED_AT_ZERO = [
    lambda a, b: a / b,
    lambda a, b: tf.square(a - b) / b,
    lambda a, b: (a * b) / (a + b),
    lambda a, b: a / tf.sqrt(b),
    lambda a, b: a * tf.log(b),
    lambda a, b: tf.cast(tf.cast(9 * a / b, tf.int32) // tf.cast(4 * b, tf.int32), a.dtype),
]
REDUCTIONS = [tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_idle_lanes_reach_no_result(dtype):
    random, feeds, fetches = np.random.default_rng(0), {}, []
    for shape in [(3,), (2, 3), (5,), (7,), (2, 11)]:
        for formula in UNDEFINED_AT_ZERO:
            for reduction in REDUCTIONS:
                pair = {tf.placeholder(dtype, shape): random.uniform(1, 2, shape) for _ in "ab"}
                fetches.append(reduction(formula(*pair), -1))
                feeds |= pair
    got, want = (tf.Session(backend=name).run(fetches, feeds) for name in ("native", "numpy"))
    np.testing.assert_allclose(np.hstack(got), np.hstack(want), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_numbers_are_those_of_numpy(dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    values = np.array([np.nan, -np.inf, -2.5, -tiny, 0, tiny, 1000 * tiny, 0.5, 3, np.inf], dtype)
    x, y = tf.placeholder(dtype, [10, 1]), tf.placeholder(dtype, [10])
    binary = [tf.add, tf.multiply, tf.divide, tf.maximum, tf.minimum, tf.less, tf.not_equal]
    unary = [tf.floor, tf.ceil, tf.round, tf.sign, tf.sqrt, tf.log, tf.exp, tf.tanh, tf.nn.relu]
    fetches = [f(x, y) for f in binary] + [f(y) for f in unary] + [tf.cast(y, tf.bool)]
    fetches += [f(x + y[1:4], 1) for f in REDUCTIONS]
    feeds = {x: values[:, None], y: values}
    got, want = (tf.Session(backend=name).run(fetches, feeds) for name in ("native", "numpy"))
    for fetch, *pair in zip(fetches, got, want, strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-6, err_msg=fetch.name)


def test_auto_trains_across_its_move_to_native(recwarn):
    x = tf.placeholder(tf.float32, [100, 300])
    tf.set_random_seed(1)
    loss = tf.reduce_mean(tf.layers.dense(tf.layers.dense(x, 128, tf.nn.relu), 10) ** 2)
    train, losses = tf.train.GradientDescentOptimizer(0.01).minimize(loss), []
    feeds = {x: np.random.default_rng(0).normal(size=x.shape)}
    for sess in (tf.Session(), tf.Session(backend="numpy")):
        sess.run(tf.global_variables_initializer())
        losses.append([sess.run([train, loss], feeds)[1] for _ in range(250)])
    np.testing.assert_allclose(*losses, rtol=1e-3)
    assert losses[0][0] == losses[1][0] and losses[0] != losses[1]
    assert not recwarn


FAULTS = {
    "a library that does not load": "sys.modules['llvmlite.binding'] = None",
    "no executable memory": "import llvmlite.binding as b; b.check_jit_execution = refuse",
}
WITH_A_FAULT = """
import sys, warnings
import numpy as np
def refuse():
    raise PermissionError("cannot allocate executable memory")
{fault}
import graphflow as tf

warnings.simplefilter("always")
x, w = tf.placeholder(tf.float32, [None, 256]), tf.Variable(tf.ones([256, 256]))
train = tf.train.GradientDescentOptimizer(1.0).minimize(tf.reduce_sum(x @ w))
with tf.Session() as sess:
    sess.run(w.initializer)
    for rows in [*range(200, 220), *[100] * 100]:
        sess.run(train, {{x: np.ones((rows, 256))}})
    print(*np.unique(sess.run(w)))
"""


@pytest.mark.parametrize("fault", FAULTS)
def test_auto_warns_once_and_goes_on_if_llvm_is_of_no_use(python, fault):
    done = python("-c", WITH_A_FAULT.format(fault=FAULTS[fault]))
    assert float(done.stdout) == 1 - sum(range(200, 220)) - 100 * 100
    assert done.stderr.count("Warning: Compiling failed") == 1


NARROWER = """
import sys, pytest
from graphflow import conformance
from graphflow_backends.plugins.native.machine import this_machine

assert this_machine().profile.vector_bytes <= int(sys.argv[1])
conformance.check("native", part=(1, 50), graphs=0)
chosen = "(lanes or special) and float32"
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", chosen, sys.argv[2]]))
"""


@pytest.mark.parametrize("vector_bytes", ["16", "32"])
def test_native_with_narrower_vectors(python, vector_bytes):
    env = os.environ | {"GRAPHFLOW_VECTOR_BYTES": vector_bytes}
    done = python("-c", NARROWER, vector_bytes, __file__, env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_width_of_vector_that_there_is_not(monkeypatch):
    monkeypatch.setenv("GRAPHFLOW_VECTOR_BYTES", "24")
    with pytest.raises(tf.errors.InvalidArgumentError, match="16, 32 or 64, not '24'"):
        machine.this_machine.__wrapped__()


def test_native_needs_no_posix(python):
    code = """
import os, threading, random, logging, concurrent.futures.thread, llvmlite.binding
for name in ("getuid", "register_at_fork", "fork", "sched_getaffinity"):
    vars(os).pop(name, None)
import graphflow as tf
x = tf.placeholder(tf.float32)
print(tf.Session(backend="native").run(x * x + 1, {x: 3}))
"""
    done = python("-c", code)
    assert (done.stdout, done.stderr) == ("10.0\n", "")


def test_a_function_that_the_process_lacks_is_an_error():
    text = "declare void @lacking()\ndefine void @f() #0 { call void @lacking() ret void }"
    with pytest.raises(tf.errors.InternalError, match="no function lacking"):
        machine.Library(text)


def test_a_cache_folder_that_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert machine.Library("define void @f() #0 { ret void }").address("f")


V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "count"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "20000000 100000\n"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000\n", "a/b/cpu.max": "400000 100000\n"}, 1),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1", V1 | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        ("2:cpu:/\n0::/", V1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, 64),
        (None, {}, 64),
    ],
)
def test_a_containers_quota_limits_threads(tmp_path, monkeypatch, memberships, files, count):
    for name, text in (files | ({"self": memberships} if memberships else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_MEMBERSHIPS", str(tmp_path / "self"))
    monkeypatch.setattr(cores, "_CGROUPS", str(tmp_path))
    monkeypatch.setattr(cores, "schedulable", lambda: 64)
    monkeypatch.setattr(cores, "usable", cores.usable.__wrapped__)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert machine.this_machine.__wrapped__().threads == count
