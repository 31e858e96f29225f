"""What can be shown of the GPU paths without a GPU."""

import ctypes
import itertools
import shutil
import subprocess
import tempfile
import textwrap

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import graphflow as tf
from graphflow import conformance
from graphflow._src.testing.devices import list_local_devices
from graphflow_backends import gpus, registry
from graphflow_backends.conformance import op_cases, run_case
from graphflow_backends.plugins.torch import kernels
from graphflow_backends.plugins.torch.cuda.lanes import spread
from graphflow_backends.plugins.torch.cuda.plugin import TorchGpuPlugin
from graphflow_backends.plugins.torch.cuda.source import THREADS
from graphflow_backends.plugins.torch.precision import ON_CUDA
from graphflow_backends.runtime import Runtime, choice, placement, whole
from graphflow_backends.runtime.tiers import INTERPRETED_RUNS

from .test_whole_loops import MODELS, X, assert_close, runs, with_gradients

aten = torch.ops.aten
# The first case of each op that a plugin computes, in floats and in integers.
CASES = [
    case
    for case in op_cases()
    if case.family
    in ("elementwise", "indexing", "layout", "neural", "random", "reductions", "state", "windows")
    and case.name.endswith(("/0/float32", "/0/int32"))
]


class NoHostTraffic(TorchDispatchMode):
    """Refuses what a CUDA graph cannot hold."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert function.overloadpacket not in (aten.item, aten._local_scalar_dense, aten.nonzero)
        assert function is not aten.lift_fresh.default, "a graph cannot hold a copy from the host"
        return function(*args, **kwargs or {})


class Graph:
    """Stands for a CUDA graph. Of the launches that their lanes allow, it always takes the last."""

    def __init__(self, launches, arguments):
        self.launches, self.arguments, self.replays, self.order = launches, arguments, 0, []
        waiting = dict(enumerate(spread(launches.steps, 3)))
        while waiting:
            heads = {turn.lane: at for at, turn in reversed(waiting.items())}.values()
            self.order.append(max(at for at in heads if not waiting.keys() & waiting[at].after))
            del waiting[self.order[-1]]

    def __call__(self):
        self.replays += 1
        memory = self.launches.bind(self.arguments)
        with NoHostTraffic():
            for at in self.order:
                self.launches.steps[at].start(memory)


class LoopsOnHost:
    """The kernels' text is also C, so each thread can take its turn on the CPU."""

    def __init__(self, texts, device):
        lines = [
            "#include <math.h>",
            "#include <stdbool.h>",
            "struct {int x;} blockIdx, threadIdx;",
        ]
        for at, text in enumerate(texts):
            pointers = ", ".join(f"p[{i}]" for i in range(text.count("__restrict__")))
            lines.append(f"""static void loop{at}{text}
                void run{at}(int blocks, void **p) {{
                    for (blockIdx.x = blocks; blockIdx.x--;)
                        for (threadIdx.x = {THREADS}; threadIdx.x--;) loop{at}({pointers});
                }}""")
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/loops.so"
            command = ["cc", "-shared", "-fPIC", "-ffp-contract=off", "-xc", "-", "-o", path, "-lm"]
            subprocess.run(command, input="\n".join(lines), text=True, check=True)
            self.library = ctypes.CDLL(path)

    def launch(self, kernel, blocks, addresses):
        self.library[f"run{kernel}"](blocks, (ctypes.c_void_p * len(addresses))(*addresses))


@pytest.fixture
def recordings(monkeypatch):
    """In place of torch or jax comes the plugin for CUDA, on the CPU. Gives its graphs."""
    if not shutil.which("cc"):
        pytest.skip("it needs a C compiler")
    made, create_really = [], registry.create

    def record(launches, arguments):
        made.append(Graph(launches, arguments))
        return made[-1]

    def create(name, device="cpu"):
        if name == "native":
            return create_really(name)
        plugin = TorchGpuPlugin("cpu", LoopsOnHost, record)
        plugin.asked_for = device
        plugin.kernels = {op: x for op, x in plugin.kernels.items() if op != "top_k"}  # numpy's
        return plugin

    monkeypatch.setattr(registry, "create", create)
    return made


def test_ops_conform_when_replayed(recordings):
    results = [run_case(case, "torch") for case in CASES]
    assert [result for result in results if result.outcome != "pass"] == []
    assert sum(recording.replays for recording in recordings) > len(CASES) / 2


def _classifier(width):
    x, labels = tf.placeholder(tf.float32, [None, width]), tf.placeholder(tf.int32, [None])
    hidden = tf.nn.dropout(tf.layers.dense(x, width, tf.nn.relu), rate=0.1)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(hidden, 3))
    return x, labels, loss, tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)


def test_a_replayed_step_follows_restores_other_steps_and_failed_checks(recordings, tmp_path):
    tf.set_random_seed(1)
    x, labels, loss, train = _classifier(4)
    first, second = tf.Variable(1.0), tf.Variable(2.0)
    swap = [first.assign(second * 2), second.assign(first)]
    saver, histories = tf.train.Saver(), []
    for backend in ("auto", "torch"):
        sess, random, history = (
            tf.Session(backend=backend, device="cpu"),
            np.random.default_rng(0),
            [],
        )
        sess.run(tf.global_variables_initializer())
        saver.save(sess, str(tmp_path / backend))
        for step in range(30):
            feeds = {x: random.normal(size=(2 + step % 2, 4)), labels: [0, 2, 1][: 2 + step % 2]}
            history += [sess.run([train, loss], feeds)[1], *sess.run(swap)]
            if step == 15:
                saver.restore(sess, str(tmp_path / backend))
            if step == 20:
                with pytest.raises(tf.errors.InvalidArgumentError, match="7"):
                    sess.run([train, loss], feeds | {labels: [0, 7]})
        histories.append(history)
    np.testing.assert_allclose(*histories, rtol=1e-4)
    assert [x.replays for x in recordings] == [26, 11, 11]


def _refuse(*arguments):
    raise tf.errors.InternalError.because("CUDA failed with NVRTC_ERROR_INVALID_OPTION")


@pytest.mark.parametrize("load", [_refuse, LoopsOnHost], ids=["nvrtc", "capture"])
def test_if_compiling_fails_torchs_kernels_go_on(recordings, monkeypatch, load):
    monkeypatch.setattr(registry, "create", lambda *_: TorchGpuPlugin("cpu", load, _refuse))
    tf.set_random_seed(1)
    x, labels, loss, train = _classifier(4)
    _, total = tf.while_loop(lambda i, y: i < 200, lambda i, y: (i + 1, y * 0.9 + x), (0, x))
    histories = []
    with pytest.warns(UserWarning, match="Compiling failed.*NVRTC_ERROR") as caught:
        for backend in ("auto", "torch"):
            sess, feeds = tf.Session(backend=backend), {x: np.eye(3, 4), labels: [0, 2, 1]}
            sess.run(tf.global_variables_initializer())
            histories.append([sess.run([train, loss], feeds)[1] for _ in range(8)])
            histories[-1] += [sess.run(total, feeds).sum() for _ in range(5)]
    np.testing.assert_allclose(*histories, rtol=1e-4)
    assert len(caught) == 1


class OneDevice(TorchDispatchMode):
    """Fails if a kernel mixes devices. Meta tensors have no values, so they reach the host as 0."""

    kernels_on_meta = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        devices = {x.device.type for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)}
        if function.overloadpacket in (aten.to, aten._to_copy, aten.copy_):
            try:
                return function(*args, **kwargs)
            except NotImplementedError:
                return torch.zeros(args[0].shape, dtype=args[0].dtype)
        assert len(devices) < 2, f"{function} mixes devices"
        self.kernels_on_meta += devices == {"meta"}
        return function(*args, **kwargs)


def test_no_op_leaves_a_tensor_off_the_meta_device(monkeypatch):
    monkeypatch.setitem(kernels.KERNELS, "check", lambda x, **_: None)
    with OneDevice() as mode:
        for case in CASES:
            with np.errstate(all="ignore"):
                trial, runtime = case.build(), Runtime("torch", "meta")
            if trial.error is None:
                for index, value in trial.state.items():
                    runtime.load(trial.program.nodes[index], value)
                plan = runtime.plan(trial.program)
                for _ in range(INTERPRETED_RUNS + 1):
                    outputs = plan.run(trial.inputs)
                assert [y.dtype for y in outputs] == [y.dtype for y in trial.outputs], case.name
                variables = (node for node in trial.program.nodes if node.op == "VariableV2")
                cells = map(runtime.store.cell, variables)
                assert all(cell.value.is_meta for cell in cells), case.name
    assert mode.kernels_on_meta > 2 * len(CASES)


def test_a_step_that_fetches_nothing_reads_nothing_from_the_device():
    """Reading a meta tensor is an error."""
    x = tf.placeholder(tf.float32, [None, 6, 6, 1])
    features = tf.layers.max_pooling2d(tf.layers.conv2d(x, 2, 3), 2, 2)
    flat = tf.reshape(tf.nn.dropout(features, rate=0.5), [tf.shape(x)[0], 8])
    train = tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.layers.dense(flat, 1) ** 2))
    sess = tf.Session(backend="torch", device="meta")
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: np.ones((3, 6, 6, 1))}, steps=INTERPRETED_RUNS + 2)
    assert all(sess.runtime.store.cell(v.op.node).value.is_meta for v in tf.global_variables())


def test_each_jax_session_keeps_to_its_own_device(python, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=3")
    code = """
        import jax, numpy as np, graphflow as tf
        x, w = tf.placeholder(tf.float32, [2000]), tf.Variable(tf.random_normal([2000]))
        count = tf.Variable(0)
        loop = tf.while_loop(lambda i: i < 4, lambda i: i + 1 + 0 * count.assign_add(1), [0])
        step = tf.train.AdamOptimizer().minimize(tf.reduce_sum(w * x * np.arange(2000)))
        for index in (2, 1):
            sess = tf.Session(backend="jax", device=f"cpu:{index}")
            with jax.transfer_guard_device_to_device("disallow"):
                sess.run(tf.global_variables_initializer())
                sess.run([step, loop], {x: np.ones(2000)}, steps=2)
            cells = [sess.runtime.store.cell(v.op.node) for v in tf.global_variables()]
            print({cell.value.device.id for cell in cells}, sess.run(count))
    """
    finished = python("-c", textwrap.dedent(code))
    assert finished.stdout == "{2} 8\n{1} 8\n", finished.stderr


@pytest.fixture
def two_gpus(monkeypatch, recordings):
    monkeypatch.setattr(gpus, "driver", object)
    monkeypatch.setattr(gpus, "count", lambda: 2)


def _devices(sess):
    cells = [sess.runtime.store.cell(v.op.node) for v in tf.global_variables()]
    return {getattr(cell.owner, "asked_for", "cpu") for cell in cells}


@pytest.mark.parametrize("runs_before_native", [1, 1000])
@pytest.mark.parametrize(("width", "device"), [(4, "cpu"), (400, "cuda:0")])
def test_auto_moves_a_large_plan_and_its_variables_to_a_gpu(
    two_gpus, monkeypatch, width, device, runs_before_native
):
    monkeypatch.setattr(choice, "runs_before_native", lambda *_: runs_before_native)
    monkeypatch.setattr(placement, "_TO_START_A_GPU", 3e6)
    tf.set_random_seed(1)
    x, labels, loss, train = _classifier(width)
    norm, text = tf.global_norm(tf.global_variables()), tf.as_string(loss)
    feeds = {x: np.random.default_rng(0).normal(size=(300, width)), labels: np.arange(300) % 3}
    histories = []
    for sess in (tf.Session(device="cpu"), tf.Session()):
        sess.run(tf.global_variables_initializer())
        steps = [(float(sess.run([train, text], feeds)[1]), sess.run(norm)) for _ in range(10)]
        histories.append(steps)
    np.testing.assert_allclose(*histories, rtol=1e-4)
    assert _devices(sess) == {device}


@pytest.mark.parametrize(
    ("name", "config", "environment", "device"),
    [
        ("/gpu:1", {}, {}, "cuda:1"),
        ("/cpu:0", {}, {}, "cpu"),
        ("/gpu:2", {}, {}, "cpu"),
        ("/gpu:0", {"gpu_options": tf.GPUOptions(visible_device_list="1")}, {}, "cuda:1"),
        ("/gpu:0", {"device_count": {"GPU": 0}}, {}, "cpu"),
        ("/gpu:0", {}, {"LOCAL_RANK": "1"}, "cuda:1"),
        ("/gpu:0", {}, {"GRAPHFLOW_DEVICE": "cpu"}, "cpu"),
        ("/cpu:0", {}, {"GRAPHFLOW_DEVICE": "cuda", "LOCAL_RANK": "1"}, "cuda:1"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_which_gpu_a_session_takes(two_gpus, monkeypatch, name, config, environment, device):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    with tf.device(name):
        w = tf.Variable([1.0, 2.0])
    sess = tf.Session(config=tf.ConfigProto(allow_soft_placement=True, **config))
    sess.run(w.initializer)
    assert (sess.run(w * 2).tolist(), _devices(sess)) == ([2, 4], {device})


def test_gpus_are_listed(two_gpus):
    names = [x.name for x in list_local_devices()]
    assert names == ["/device:CPU:0", "/device:GPU:0", "/device:GPU:1"]
    assert tf.test.gpu_device_name() == "/device:GPU:0"


def test_a_gpu_that_no_library_can_use_is_not_listed(monkeypatch):
    monkeypatch.setattr(gpus, "driver", object)
    monkeypatch.setattr(gpus, "count", lambda: 99)
    monkeypatch.setenv("LOCAL_RANK", "97")
    with pytest.warns(UserWarning, match="torch cannot use device 'cuda:97'"):
        assert not tf.test.is_gpu_available()


def test_an_absent_gpu_warns_once_without_soft_placement():
    with tf.device("/gpu:97"):
        two = tf.constant(1) + 1
    sess = tf.Session()
    with pytest.warns(UserWarning, match="GPU:97") as caught:
        assert (sess.run(two), sess.run(two * 2)) == (2, 4)
    assert len(caught) == 1


def test_looking_for_an_absent_gpu_imports_no_library(python, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = """
        import sys, graphflow as tf
        with tf.device("/gpu:0"):
            w = tf.Variable(tf.ones([500, 500]))
        sess = tf.Session()
        sess.run(w.initializer)
        sess.run(w @ w, steps=6)
        print(tf.test.is_gpu_available(), {"torch", "jax"} & sys.modules.keys())
    """
    assert python("-c", textwrap.dedent(code)).stdout == "False set()\n"


def test_tf32_is_off_only_while_a_run_is_under_way(request):
    settings = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    request.addfinalizer(lambda: setattr(settings[0], "fp32_precision", "none"))
    settings[0].fp32_precision = "tf32"
    with ON_CUDA[True, False]:
        with ON_CUDA[True, False]:
            pass
        assert [x.fp32_precision for x in settings] == ["ieee"] * 2
    assert [x.fp32_precision for x in settings] == ["tf32"] * 2


def test_running_out_of_memory_says_so(backend):
    x = tf.placeholder(tf.float32, [1])
    with pytest.raises(tf.errors.ResourceExhaustedError, match="Out of memory"):
        tf.Session().run(tf.sin(tf.broadcast_to(x, [1 << 24, 1 << 24])), {x: [1]})


def test_feeds_come_by_dlpack():
    class OnlyDLPack:
        def __dlpack__(self, **options):
            return torch.arange(6).reshape(3, 2).T.__dlpack__(**options)

    import jax.numpy as jnp

    x, sess = tf.placeholder(tf.float32, [2, 3]), tf.Session()
    for value in (OnlyDLPack(), jnp.arange(6, dtype=jnp.bfloat16).reshape(3, 2).T):
        assert sess.run(x, {x: value}).tolist() == [[0, 2, 4], [1, 3, 5]]
    with pytest.raises(TypeError, match=r"Cannot feed 'Placeholder:0'.*detach"):
        sess.run(x, {x: torch.ones(2, 3, requires_grad=True)})


def test_the_parts_of_the_suite_hold_each_case_once():
    def names(part):
        return [x.name for x in conformance.run("numpy", only="Sinh", part=part)]

    parts = [names((index, 3)) for index in (1, 2, 3)]
    assert all(parts) and sorted(itertools.chain(*parts)) == sorted(names((1, 1)))


def test_a_loop_is_replayed_with_its_values_on_the_device(recordings):
    tf.set_random_seed(1)
    x, lengths = tf.placeholder(tf.float32, [3, 40, 4]), tf.placeholder(tf.int32, [3])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(5), x, lengths, dtype=tf.float32)
    loss = tf.reduce_sum(outputs**2)
    feeds = {x: np.random.default_rng(0).normal(size=(3, 40, 4)), lengths: [40, 7, 22]}
    train = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
    halved = tf.while_loop(lambda x: tf.sqrt(x) > 1, lambda x: x / 2, [loss * 1e4])
    histories = []
    for backend in ("auto", "torch"):
        sess = tf.Session(backend=backend, device="cpu")
        sess.run(tf.global_variables_initializer())
        histories.append([sess.run([train, loss, halved], feeds)[1:] for _ in range(3)])
    np.testing.assert_allclose(*histories, rtol=1e-4)
    assert sum(x.replays >= 3 * 39 - 1 and not x.launches.segment.inputs for x in recordings) == 2


@pytest.mark.parametrize("model", MODELS)
def test_loops_that_are_written_out_give_the_same_results(recordings, monkeypatch, model):
    monkeypatch.setattr(whole, "_RUNS_BEFORE_UNROLLING", 1)
    x, fetches = with_gradients(model)
    feeds = [{x: value} for value in (X, X, X, -X, X)]
    assert_close(runs(fetches, feeds, "torch"), runs(fetches, feeds, "auto"))


def _recurrent(x, lengths):
    return tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), x, lengths, dtype=tf.float32)[0]


def _decoder(x, lengths):
    seq2seq, cell = tf.contrib.seq2seq, tf.nn.rnn_cell.GRUCell(3)
    helper, state = seq2seq.TrainingHelper(x, lengths), cell.zero_state(2, tf.float32)
    return seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, helper, state))[0].rnn_output


def _nested_with_a_branch(x, lengths):
    w = tf.get_variable("w", [4])

    def step(state, pair):
        i, row = pair
        return tf.cond(i < lengths[0], lambda: tf.tanh(state * w + row), lambda: state * 0.5)

    return tf.map_fn(lambda rows: tf.scan(step, (tf.range(5), rows), tf.zeros([4])), x)


@pytest.mark.parametrize("model", [_recurrent, _decoder, _nested_with_a_branch])
def test_a_step_with_loops_becomes_one_graph_for_each_count(recordings, monkeypatch, model):
    monkeypatch.setattr(whole, "_RUNS_BEFORE_UNROLLING", 2)
    tf.set_random_seed(1)
    x, lengths = tf.placeholder(tf.float32, [2, 5, 4]), tf.placeholder(tf.int32, [2])
    loss = tf.reduce_sum(model(x, lengths) ** 2)
    train, histories = tf.train.GradientDescentOptimizer(0.01).minimize(loss), []
    for backend in ("auto", "torch"):
        sess, random = tf.Session(backend=backend, device="cpu"), np.random.default_rng(0)
        sess.run(tf.global_variables_initializer())
        histories.append([])
        replays = []
        for counts in [[5, 2]] * 4 + [[3, 1]] * 5 + [[5, 2], [3, 1]]:
            before = sum(graph.replays for graph in recordings)
            feeds = {x: random.normal(size=(2, 5, 4)), lengths: counts}
            histories[-1].append(sess.run([train, loss], feeds)[1])
            replays.append(sum(graph.replays for graph in recordings) - before)
    np.testing.assert_allclose(*histories, rtol=1e-4)
    assert replays[-2:] == [1, 1]
