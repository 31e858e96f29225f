"""Training steps on one device: graphflow against the same steps written in torch and jax.

python tools/benchmarks/gpu.py [--device cuda] [--seconds 1] [--only NAME ...] [--engines NAME ...]

Each engine has a process of its own, the same weights, and float32 without TF32. Every step takes
its batch from the host, and only the last step of a timed stretch fetches the loss.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

RATE, MOMENTUM, CLASSES = 0.001, 0.9, 10
WARM_UP = 8


class Model(NamedTuple):
    """3x3 convolutions, each with a 2x2 pooling, then dense layers. ReLU, and SGD with momentum."""

    batch: tuple[int, ...]
    channels: tuple[int, ...]
    widths: tuple[int, ...]

    def data(self):
        """Kernels and biases in turn, a batch with channels last, and its labels."""
        random, shape, kernels = np.random.default_rng(0), self.batch[1:], []
        for count in self.channels:
            kernels.append((3, 3, shape[-1], count))
            shape = (shape[0] // 2, shape[1] // 2, count)
        for width in (*self.widths, CLASSES):
            kernels.append((math.prod(shape), width))
            shape = (width,)
        weights = []
        for size in kernels:
            weights.append(random.standard_normal(size, np.float32) / math.prod(size[:-1]) ** 0.5)
            weights.append(np.zeros(size[-1], np.float32))
        x = random.standard_normal(self.batch, np.float32)
        return weights, x, random.integers(0, CLASSES, len(x), np.int32)


MODELS = {
    "small-mlp": Model((128, 784), (), (256, 256)),
    "deep-mlp": Model((64, 128), (), (128,) * 12),
    "small-cnn": Model((64, 28, 28, 1), (32, 64), (256,)),
    "large-mlp": Model((4096, 1024), (), (4096,) * 3),
    "large-cnn": Model((128, 64, 64, 3), (128, 256, 512), (1024,)),
}


def logits(weights, x, convolve_and_pool, relu, flatten):
    for index in range(0, len(weights), 2):
        kernel, bias = weights[index : index + 2]
        if len(kernel.shape) == 4:
            x = convolve_and_pool(x, kernel, bias)
        else:
            x = flatten(x, kernel.shape[0]) @ kernel + bias
        x = relu(x) if index + 2 < len(weights) else x
    return x


# An engine gives step(fetch), which gives the loss if `fetch` is true.


def graphflow_engine(backend):
    def build(device, weights, x, y):
        import graphflow as tf

        def block(x, kernel, bias):
            return tf.nn.max_pool(tf.nn.conv2d(x, kernel, 1, "SAME") + bias, 2, 2, "VALID")

        with tf.Graph().as_default():
            feeds = {tf.placeholder(value.dtype, value.shape): value for value in (x, y)}
            inputs, labels = feeds
            variables = [tf.Variable(w) for w in weights]
            out = logits(variables, inputs, block, tf.nn.relu, lambda x, n: tf.reshape(x, [-1, n]))
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=out)
            )
            train = tf.train.MomentumOptimizer(RATE, MOMENTUM).minimize(loss)
            sess = tf.Session(backend=backend, device=device)
            sess.run(tf.global_variables_initializer())
        return lambda fetch: sess.run([train, loss] if fetch else [train], feeds)[-1]

    return build


def torch_engine(compiled):
    def build(device, weights, x, y):
        import torch
        import torch.nn.functional as F

        torch.backends.cudnn.conv.fp32_precision = "ieee"
        torch.backends.cudnn.benchmark = True

        def native(w):
            w = torch.tensor(w, device=device)
            if w.ndim == 4:
                w = w.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
            return w.requires_grad_()

        def block(x, kernel, bias):
            pooled = F.max_pool2d(F.conv2d(x.movedim(-1, 1), kernel, bias, padding=1), 2)
            return pooled.movedim(1, -1)

        def loss_of(x, y):
            out = logits(parameters, x, block, F.relu, lambda x, n: x.reshape(-1, n))
            return F.cross_entropy(out, y)

        parameters, y = [native(w) for w in weights], y.astype(np.int64)
        optimizer = torch.optim.SGD(parameters, RATE, MOMENTUM, fused=True)
        if compiled:
            torch.compiler.reset()
            loss_of = torch.compile(loss_of, mode="reduce-overhead")

        def step(fetch):
            optimizer.zero_grad()
            loss = loss_of(*(torch.from_numpy(v).to(device, non_blocking=True) for v in (x, y)))
            loss.backward()
            optimizer.step()
            return loss.item() if fetch else None

        return step

    return build


def jax_engine(device, weights, x, y):
    import jax
    from jax import lax

    jax.config.update("jax_default_matmul_precision", "highest")

    def block(x, kernel, bias):
        layouts, window = ("NHWC", "HWIO", "NHWC"), (1, 2, 2, 1)
        x = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=layouts) + bias
        return lax.reduce_window(x, -np.inf, lax.max, window, window, "VALID")

    def loss_of(weights, x, y):
        out = logits(weights, x, block, jax.nn.relu, lambda x, n: x.reshape(-1, n))
        return -jax.numpy.take_along_axis(jax.nn.log_softmax(out), y[:, None], 1).mean()

    def update(weights, speeds, x, y):
        loss, gradients = jax.value_and_grad(loss_of)(weights, x, y)
        speeds = jax.tree.map(lambda v, g: MOMENTUM * v + g, speeds, gradients)
        return loss, jax.tree.map(lambda w, v: w - RATE * v, weights, speeds), speeds

    platform, _, index = device.partition(":")
    place = jax.devices(platform)[int(index or 0)]
    state = jax.device_put([weights, [np.zeros_like(w) for w in weights]], place)
    update = jax.jit(update, donate_argnums=(0, 1))

    def step(fetch):
        loss, *state[:] = update(*state, x, y)
        return float(loss) if fetch else None

    return step


OURS = {f"graphflow-{backend}": graphflow_engine(backend) for backend in ("torch", "jax")}
PEERS = {"torch": torch_engine(False), "torch-compiled": torch_engine(True), "jax": jax_engine}
ENGINES = OURS | PEERS


def stretch(step, count):
    """The seconds for each of `count` steps."""
    start = time.perf_counter()
    for left in reversed(range(count)):
        step(not left)
    return (time.perf_counter() - start) / count


def work(engine, options):
    for name in options.only:
        step = ENGINES[engine](options.device, *MODELS[name].data())
        # Both kinds of step warm up. The loss then shows whether all engines do the same thing.
        loss = [step(count % 2) for count in range(2 * WARM_UP)][-1]
        count = math.ceil(options.seconds / 3 / stretch(step, 3))
        seconds = min(stretch(step, count) for _ in range(3))
        print(json.dumps([name, seconds * 1e3, float(loss)]), flush=True)


def misses(times, losses):
    """The targets that one model's results miss."""
    ours, peers = ([times[x] for x in group if x in times] for group in (OURS, PEERS))
    if not np.allclose([*losses.values()], next(iter(losses.values()), 0), rtol=1e-2):
        yield f"the losses differ: {losses}"
    if ours and peers and min(peers) / min(ours) < 0.9:
        yield f"{min(peers) / min(ours):.2f}x the fastest peer, and the target is 0.9x"
    if ours and (eager := times.get("torch", math.inf)) < 5 and eager / min(ours) < 2:
        yield f"{eager / min(ours):.2f}x torch eager, and the target is 2x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=1, help="to time each model for")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return work(options.worker, options)

    times, losses = ({name: {} for name in options.only} for _ in range(2))
    problems = []
    for engine in options.engines:
        command = [sys.executable, os.path.abspath(__file__), *sys.argv[1:], f"--worker={engine}"]
        finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        if finished.returncode:
            problems.append(f"{engine} failed")
        for name, milliseconds, loss in map(json.loads, finished.stdout.splitlines()):
            times[name][engine], losses[name][engine] = milliseconds, loss
    print(f"| ms a step on {options.device} | {' | '.join(options.engines)} |")
    print("|---" * (1 + len(options.engines)) + "|")
    for name, row in times.items():
        print(f"| {name} | {' | '.join(f'{row.get(x, math.nan):.3f}' for x in options.engines)} |")
        problems += [f"{name}: {miss}" for miss in misses(row, losses[name])]
    return "\n".join(problems) or None


if __name__ == "__main__":
    sys.exit(main())
