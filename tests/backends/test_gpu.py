"""What only a real GPU can show. `make gpu-check` runs these."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import graphflow as tf
from graphflow._src.testing.devices import list_local_devices
from graphflow_backends import gpus
from graphflow_backends.runtime import placement

pytestmark = [
    pytest.mark.skipif(gpus.driver() is None, reason="it needs a GPU"),
    pytest.mark.filterwarnings("error:Compiling failed"),
]
DEVICE = os.environ.get("DEVICE", "cuda")
random = np.random.default_rng(0)


@pytest.fixture(params=["torch", "jax"])
def on_gpu(request):
    return lambda **options: tf.Session(backend=request.param, device=DEVICE, **options)


def _convnet():
    tf.set_random_seed(1)
    x, labels = tf.placeholder(tf.float32, [None, 12, 12, 3]), tf.placeholder(tf.int32, [None])
    y = tf.layers.batch_normalization(tf.layers.conv2d(x, 8, 3, padding="same"), training=True)
    y = tf.layers.conv2d(tf.layers.max_pooling2d(tf.tanh(y), 2, 2), 8, 3, activation=tf.tanh)
    y = tf.nn.dropout(tf.layers.flatten(y), rate=0.1)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, tf.layers.dense(y, 3))
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        return x, labels, loss, tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)


def test_training_follows_the_cpu_through_restores_and_failed_checks(on_gpu, tmp_path):
    x, labels, loss, train = _convnet()
    saver, images, histories = tf.train.Saver(), random.normal(size=(9, 12, 12, 3)), []
    for sess in (tf.Session(backend="numpy"), on_gpu()):
        sess.run(tf.global_variables_initializer())
        path, history = saver.save(sess, str(tmp_path / "start")), []
        for step in range(30):
            feeds = {x: images[: 8 + step % 2], labels: np.arange(8 + step % 2) % 3}
            sess.run(train, feeds)
            history.append(sess.run(loss, feeds))
            if step == 15:
                saver.restore(sess, path)
            if step == 20:
                with pytest.raises(tf.errors.InvalidArgumentError, match="7"):
                    sess.run(train, feeds | {labels: [7] * 8})
        histories.append(history)
    np.testing.assert_allclose(*histories, rtol=1e-3)


def test_a_recurrent_model_trains_as_on_the_cpu(on_gpu):
    tf.set_random_seed(1)
    x, lengths = tf.placeholder(tf.float32, [3, 40, 4]), tf.placeholder(tf.int32, [3])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(8), x, lengths, dtype=tf.float32)
    loss = tf.reduce_sum(outputs**2)
    train, losses = tf.train.GradientDescentOptimizer(0.01).minimize(loss), []
    feeds = {x: random.normal(size=(3, 40, 4)), lengths: [40, 7, 22]}
    for sess in (tf.Session(backend="numpy"), on_gpu()):
        sess.run(tf.global_variables_initializer())
        # The last of these are one CUDA graph on torch.
        losses.append([sess.run([train, loss], feeds)[1] for _ in range(40)])
    np.testing.assert_allclose(*losses, rtol=1e-4)


def test_a_feed_may_change_as_soon_as_the_run_returns(on_gpu):
    x, total = tf.placeholder(tf.float32, [1024, 1024]), tf.Variable(tf.zeros([1024, 1024]))
    step, sess, batch = total.assign_add(x @ x).op, on_gpu(), np.zeros((1024, 1024), np.float32)
    sess.run(total.initializer)
    for number in range(30):
        batch[...] = number
        sess.run(step, {x: batch})
    assert (sess.run(total) == 1024 * sum(n * n for n in range(30))).all()


def test_threads_lose_no_update(on_gpu):
    x, total = tf.placeholder(tf.float32, [None, 64]), tf.Variable(tf.zeros([64, 64]))
    product, sess = tf.matmul(x, x * 2, transpose_a=True), on_gpu()
    step = total.assign_add(product).op
    sess.run(total.initializer)

    def work(rows):
        for _ in range(50):
            sess.run(step, feeds := {x: np.ones((rows, 64))})
            assert (sess.run(product, feeds) == 2 * rows).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, (2, 3, 4, 5)))
    assert (sess.run(total) == 50 * 2 * 14).all()


@pytest.mark.parametrize(
    ("precision", "least", "most"),
    [(None, 0, 5e-6), ("tf32", 5e-5, 1e-3), ("bfloat16", 1e-3, 1e-2)],
)
def test_products_are_as_exact_as_was_asked(on_gpu, precision, least, most):
    def products(x):
        matrix, kernel = tf.reshape(x, [512, 512]), tf.reshape(x[0, :9], [3, 3, 32, 64])
        return matrix @ matrix, tf.nn.conv2d(x[..., :32], kernel, 1, "SAME")

    given = random.normal(size=(4, 32, 32, 64)).astype(np.float32)
    exact = tf.Session(backend="numpy").run(products(tf.constant(given, tf.float64)))
    x, sess = tf.placeholder(tf.float32, given.shape), on_gpu(precision=precision)
    fetches = products(x)
    for _ in range(5):
        pairs = zip(sess.run(fetches, {x: given}), exact, strict=True)
        errors = [np.linalg.norm(got - want) / np.linalg.norm(want) for got, want in pairs]
        assert least <= errors[0] and max(errors) < most


def test_a_step_that_fetches_nothing_does_not_wait():
    import torch

    x, labels, _, train = _convnet()
    sess = tf.Session(backend="torch", device=DEVICE)
    sess.run(tf.global_variables_initializer())
    sess.run(train, feeds := {x: np.ones((2, 12, 12, 3)), labels: [0, 1]}, steps=5)
    with torch.cuda.device(DEVICE):
        torch.cuda._sleep(2_000_000_000)
        sess.run(train, feeds, steps=5)
        assert not torch.cuda.current_stream().query()


def test_feeds_do_not_pile_up_behind_a_busy_gpu():
    import torch

    x, total = tf.placeholder(tf.float32, [1 << 22]), tf.Variable(0.0)
    step, sess = total.assign_add(tf.reduce_max(x)).op, tf.Session(backend="torch", device=DEVICE)
    sess.run(total.initializer)
    sess.run(step, feeds := {x: np.ones(1 << 22, np.float32)}, steps=5)
    with torch.cuda.device(DEVICE):
        torch.cuda._sleep(4_000_000_000)
        awake = torch.cuda.current_stream().record_event()
        sess.run(step, feeds, steps=40)
        assert awake.query() and sess.run(total) == 45


def test_feeds_may_be_on_the_gpu(on_gpu):
    import jax.numpy as jnp
    import torch

    x, sess = tf.placeholder(tf.float32, [2, 3]), on_gpu()
    for value in (torch.arange(6, device=DEVICE), jnp.arange(6.0)):
        assert sess.run(x * 2, {x: value.reshape(3, 2).T}).tolist() == [[0, 4, 8], [2, 6, 10]]


def test_a_session_says_that_memory_ran_out_and_goes_on(on_gpu):
    x, sess = tf.placeholder(tf.float32, [None]), on_gpu()
    outer = tf.sin(x[:, None] * x)
    with pytest.raises(tf.errors.ResourceExhaustedError, match="Out of memory"):
        sess.run(outer, {x: np.ones(1 << 19)})
    assert sess.run(outer, {x: [0]}).tolist() == [[0]]


@pytest.mark.parametrize("name", ["torch", "jax"])
def test_an_absent_gpu_is_named(name):
    with pytest.raises(tf.errors.NotFoundError, match="cuda:97"):
        tf.Session(backend=name, device="cuda:97")


def _is_on_gpu(sess, variable):
    return getattr(sess.runtime.store.cell(variable.op.node).value, "is_cuda", False)


@pytest.mark.parametrize(
    ("width", "device", "moves"), [(4, "", False), (1024, "", True), (4, "/gpu:0", True)]
)
def test_auto_takes_the_gpu_for_a_large_plan_or_when_told(monkeypatch, width, device, moves):
    monkeypatch.setattr(placement, "_TO_START_A_GPU", 1e7)
    with tf.device(device):
        w = tf.Variable(tf.eye(width))
        step = w.assign(w @ w).op
    sess = tf.Session()
    sess.run(w.initializer)
    sess.run(step, steps=20)
    assert _is_on_gpu(sess, w) == moves and (sess.run(w) == np.eye(width)).all()
    assert "/device:GPU:0" in [x.name for x in list_local_devices()]


def test_collectives_run_on_nccl(monkeypatch):
    from graphflow_backends.workers.distributed import DistributedGroup

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": 1, "RANK": 0}
    for name, value in (settings | {"NCCL_SOCKET_IFNAME": socket.if_indextoname(1)}).items():
        monkeypatch.setenv(name, str(value))
    group, x = DistributedGroup(60, "nccl"), np.arange(6.0).reshape(2, 3)
    results = *group.allreduce("a", [x], "sum"), group.allgather("b", x), group.broadcast("c", x, 0)
    group.close()
    assert [y.tolist() for y in results] == [x.tolist()] * 3
