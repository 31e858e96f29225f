"""Kills tf.save and Saver.save at random moments, or fills their disk, and reads what is left.

python tools/stress/saves.py --count 200
unshare -rm sh -c 'mount -t tmpfs -o size=8m none /mnt && python tools/stress/saves.py --fill /mnt'

What is left must be one whole state, and no older than the last save that returned.
"""

import argparse
import itertools
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import graphflow as tf

VARIABLES, SIZE = 4, 50_000
SMALL_DISK = 64 << 20


class Subject:
    """Variables whose elements all equal the number of the last step."""

    def __init__(self, how, folder):
        self.how, self.folder = how, folder
        with tf.Graph().as_default():
            self.variables = [tf.Variable(tf.zeros([SIZE])) for _ in range(VARIABLES)]
            self.step = tf.placeholder(tf.float32, [])
            self.advance = [v.assign(tf.fill([SIZE], self.step)).op for v in self.variables]
            self.saver = tf.train.Saver(max_to_keep=2)
            self.sess = tf.Session(backend="numpy")

    def save(self, step):
        self.sess.run(self.advance, {self.step: step})
        if self.how == "tf.save":
            outputs = {v.op.name: v for v in self.variables}
            tf.save(self.folder / "model.gf", self.sess, outputs=outputs)
        else:
            numbered = self.how == "Saver.save, numbered"
            self.saver.save(self.sess, self.folder / "model", step if numbered else None)

    def saved_step(self):
        if self.how == "tf.save":
            values = list(tf.load(self.folder / "model.gf", "numpy").run().values())
        else:
            latest = tf.train.latest_checkpoint(self.folder)
            with tf.Graph().as_default(), tf.Session(backend="numpy") as sess:
                tf.train.import_meta_graph(f"{latest}.meta").restore(sess, latest)
                values = sess.run(tf.global_variables())
        (step,) = np.unique(values)
        return int(step)

    def drafts(self):
        return list(self.folder.glob(".*.tmp"))


def kill(subject, draw):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            for step in itertools.count(2):
                subject.save(step)
                os.write(writing, b".")
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as finished:
        assert finished.read(1)
        time.sleep(draw.uniform(0, 0.05))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        last = 2 + len(finished.read())
    assert subject.saved_step() in (last, last + 1)
    return "killed with a draft open" if subject.drafts() else "killed between drafts"


def fill(subject, draw):
    room = draw.choice([draw.randrange(VARIABLES * SIZE * 5), VARIABLES * SIZE * 4])
    filler = subject.folder / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(filler.parent).free - room - draw.randrange(30_000)))
    try:
        subject.save(2)
    except (OSError, tf.errors.ResourceExhaustedError) as error:
        assert "No space left" in str(error)
        assert subject.saved_step() in (1, 2)
        assert not subject.drafts()
        return "refused"
    finally:
        filler.unlink()
    assert subject.saved_step() == 2
    return "fitted"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="for each way of saving")
    parser.add_argument("--fill", help="a folder on a small file system of its own")
    options = parser.parse_args()
    if options.fill and shutil.disk_usage(options.fill).total > SMALL_DISK:
        parser.error(f"--fill fills a file system, so it takes none over {SMALL_DISK >> 20} MiB")
    draw = random.Random(0)
    for how in ("tf.save", "Saver.save", "Saver.save, numbered"):
        outcomes = Counter()
        for _ in range(options.count):
            with tempfile.TemporaryDirectory(dir=options.fill) as folder:
                subject = Subject(how, Path(folder))
                subject.save(1)
                outcomes[(fill if options.fill else kill)(subject, draw)] += 1
                subject.save(1000)
                assert (subject.saved_step(), subject.drafts()) == (1000, [])
        print(f"{how}: nothing lost,", dict(outcomes), flush=True)


if __name__ == "__main__":
    main()
