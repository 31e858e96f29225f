"""Time other people's TensorFlow 1 programs, unchanged, on graphflow and on TensorFlow.

    GRAPHFLOW_MNIST_DIR=DIR python tools/benchmarks/programs.py CHECKOUTS --tensorflow PYTHON [TEXT]

CHECKOUTS holds a work tree of each repository, named owner+name. Each program runs in a copy, as
a process of its own with an empty code cache, until it ends or has called Session.run so often.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tutorials import timed

RUNNER = Path(__file__).resolve().with_name("programs_runner.py")
EXAMPLES = "aymericdamien+TensorFlow-Examples/examples/3_NeuralNetworks"
SINUSOIDS = "--datasource=sinusoid --logdir=logs --norm=None --update_batch_size=10"
# Each command, and how many calls of Session.run it gets.
PROGRAMS = {
    f"{EXAMPLES}/autoencoder.py": 2000,
    f"{EXAMPLES}/convolutional_network_raw.py": 150,
    f"{EXAMPLES}/dcgan.py": 100,
    f"{EXAMPLES}/recurrent_network.py": 500,
    f"cbfinn+maml/main.py {SINUSOIDS}": 1000,
    "dennybritz+cnn-text-classification-tf/train.py": 20,
    "hunkim+DeepLearningZeroToAll/lab-10-5-mnist_nn_dropout.py": 1000,
    "hunkim+DeepLearningZeroToAll/lab-12-5-rnn_stock_prediction.py": 503,
    "nlintz+TensorFlow-Tutorials/05_convolutional_net.py": 100,
    "tkipf+gcn/gcn/train.py": 300,
    "wiseodd+generative-models/GAN/improved_wasserstein_gan/wgan_gp_tensorflow.py": 2000,
    "wiseodd+generative-models/VAE/vanilla_vae/vae_tensorflow.py": 2000,
}


def seconds(launcher, checkouts, command):
    """Those of the whole process, and those within Session.run."""
    path, *arguments = command.split()
    repository = Path(path).parts[0]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(checkouts / repository, Path(folder, repository), symlinks=True)
        variables = {"MPLBACKEND": "Agg", "TF_USE_LEGACY_KERAS": "1", "XDG_CACHE_HOME": folder}
        line = [*launcher, RUNNER, str(PROGRAMS[command]), Path(folder, path), *arguments]
        whole, output = timed(line, variables, time.perf_counter)
    return whole, float(output.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("text", nargs="?", default="", help="only programs whose path holds this")
    parser.add_argument("--tensorflow", metavar="PYTHON", required=True, type=os.path.abspath)
    options = parser.parse_args()
    launchers = [sys.executable, "-m", "graphtool", "exec"], [options.tensorflow]
    print("| Program | Runs | Process, seconds | Ratio | Within `run` | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for command in (x for x in PROGRAMS if options.text in x):
        times = [seconds(launcher, options.checkouts, command) for launcher in launchers]
        cells = [f"{a:.1f} against {b:.1f} | {b / a:.1f}x" for a, b in zip(*times, strict=True)]
        path = Path(command.split()[0])
        name = f"{path.parts[0].replace('+', '/')}: {path.name}"
        print("|", " | ".join([name, f"{PROGRAMS[command]:,}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
