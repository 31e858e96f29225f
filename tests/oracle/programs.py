"""Random whole programs, to compare with TensorFlow 1.15.

    python tests/oracle/programs.py record FILE COUNT    # where TensorFlow is installed
    python tests/oracle/programs.py check FILE

A program has reference and resource variables, and a few steps that it runs in turn. A step writes
them several times, takes snapshots, trains, branches, loops, reads a dataset and makes strings.
Control edges order every two accesses that conflict, or TensorFlow would race. In half of the
programs graphflow is not given the edges that its own order of a run is meant to supply.

Only programs on which TensorFlow repeats its result under two different schedules are recorded.
"""

import contextlib
import json
import sys

import numpy as np

from check import describe, difference, encode

WIDTH = 3
DEEPEST = 2


class Block:
    """The tensors in reach, and the accesses so far, in a step, a branch or a loop's body."""

    def __init__(self, floats, counts, words, depth=0):
        self.floats, self.counts, self.words = list(floats), list(counts), list(words)
        self.depth = depth
        self.writes, self.reads, self.results, self.accesses = {}, {}, [], []

    def inner(self, floats=(), counts=(), words=()):
        pools = [*self.floats, *floats], [*self.counts, *counts], [*self.words, *words]
        return Block(*pools, depth=self.depth + 1)

    def conflicts(self, read, written):
        earlier = [op for x in (*read, *written) for op in self.writes.get(x, ())]
        return earlier + [op for x in written for op in self.reads.get(x, ())]

    def note(self, op, read=(), written=()):
        self.accesses.append(op)
        for x in read:
            self.reads.setdefault(x, []).append(op)
        for x in written:
            self.writes.setdefault(x, []).append(op)


class Program:
    def __init__(self, tf, seed):
        self.tf, self.random = tf, np.random.RandomState(seed)
        self.omits_edges = self.chance(0.5) and tf.__name__ == "graphflow"
        self.x = tf.placeholder(tf.float32, [WIDTH])
        self.n = tf.placeholder(tf.int32, [])
        self.weights = {name: self.variable(self.vector()) for name in "uvw"[: self.count(1, 3)]}
        self.counter, self.text = self.variable(0, False), self.variable("t", False)
        self.calls = tf.Variable(0, trainable=False, use_resource=True)
        self.state = [*self.weights, "counter", "text"]
        self.log, self.initializers, self.iterator = [], [], None
        self.steps = [self.step() for _ in range(self.count(1, 2))]

    # Choices

    def chance(self, probability):
        return self.random.rand() < probability

    def count(self, least, most):
        return int(self.random.randint(least, most + 1))

    def pick(self, items):
        """Later items are likelier, which makes chains."""
        return list(items)[max(self.count(0, len(items) - 1), self.count(0, len(items) - 1))]

    def any_of(self, *items):
        return items[self.count(0, len(items) - 1)]

    def vector(self):
        return self.random.uniform(-1, 1, WIDTH).astype(np.float32)

    def variable(self, start, trainable=True):
        return self.tf.Variable(start, trainable=trainable, use_resource=self.chance(0.5))

    def weight(self):
        return self.any_of(*self.weights.items())

    def after(self, block, read=(), written=(), implied=False):
        edges = [] if implied and self.omits_edges else block.conflicts(read, written)
        return self.tf.control_dependencies(edges)

    def condition(self, block):
        return self.tf.equal(self.pick(block.counts) % self.count(2, 3), self.count(0, 1))

    # Statements

    def compute(self, block):
        tf, a, b = self.tf, self.pick(block.floats), self.pick(block.floats)
        ways = lambda: tf.tanh(a + b), lambda: tf.sin(a * b), lambda: a * 0.5 - tf.reduce_mean(b)
        block.floats.append(self.any_of(*ways)())

    def read(self, block):
        tf, (name, w), a = self.tf, self.weight(), self.pick(block.floats)
        ways = [lambda: w * a, lambda: w * 0.75, lambda: tf.gather(w, [2, 0, 0]) + a]
        # TensorFlow's copy of a reference variable shares its memory, on a CPU.
        if "_ref" not in repr(w):
            ways += [lambda: tf.identity(w), w.read_value, w.value]
        with self.after(block, [name]):
            y = self.any_of(*ways)()
        block.note(y, [name])
        block.floats.append(y)

    def read_an_update(self, block):
        if block.results:
            name, result = self.pick(block.results)
            with self.after(block, [name]):
                y = result * 0.5
            block.note(y, [name])
            block.floats.append(y)

    def wrote(self, block, name, result):
        block.note(result.op, written=[name])
        block.results.append((name, result))

    def write(self, block):
        tf, (name, w), a = self.tf, self.weight(), self.pick(block.floats)
        ways = (
            lambda: tf.assign(w, a),
            lambda: w.assign_add(a * 0.25),
            lambda: tf.assign_sub(w, a * 0.25),
            lambda: tf.scatter_add(w, [0, 2, 0], a * 0.25),
            lambda: tf.scatter_update(w, [2, 1], a[:2]),
        )
        with self.after(block, written=[name]):
            self.wrote(block, name, self.any_of(*ways)())

    def write_from_itself(self, block):
        tf, (name, w) = self.tf, self.weight()
        ways = (
            lambda: w.assign(tf.clip_by_value(w, -0.4, 0.4)),
            lambda: w.assign(tf.clip_by_norm(w, 0.7)),
            lambda: w.assign(w * np.float32([1, 0, 0.9])),
            lambda: w.assign(0.75 * w + 0.25 * self.x),
            lambda: w.assign_sub((w - self.x) * 0.125),
            lambda: tf.scatter_update(w, [1, 0], tf.gather(w, [0, 1]) * 0.5),
            lambda: w.assign(tf.cond(self.n > 1, lambda: tf.tanh(w), lambda: -w)),
        )
        with self.after(block, written=[name], implied=True):
            self.wrote(block, name, self.any_of(*ways)())

    def tick(self, block):
        counter = self.counter
        with self.after(block, written=["counter"], implied=True):
            update = self.any_of(counter.assign_add, lambda k: counter.assign(counter + k))(1)
        block.note(update.op, written=["counter"])
        with self.after(block, ["counter"]):
            block.counts.append(counter * 3)
        block.note(block.counts[-1], ["counter"])

    def spell(self, block):
        tf, a, b, k = (
            self.tf,
            self.pick(block.words),
            self.pick(block.words),
            self.pick(block.counts),
        )
        ways = (
            lambda: a + tf.as_string(k),
            lambda: tf.string_join([b, "\0", a], separator="/"),
            lambda: tf.reduce_join(tf.map_fn(lambda s: s + b"\xff", tf.stack([a, b]))),
            lambda: tf.scan(lambda s, t: t + s, tf.stack([a, b, a]))[-1],
            lambda: tf.TensorArray(tf.string, 2).write(0, a).write(1, b).stack()[k % 2],
        )
        block.words.append(tf.substr(self.any_of(*ways)() + "..", 1, 12))
        block.counts.append(tf.strings.length(block.words[-1]))

    def write_text(self, block):
        tf = self.tf
        with self.after(block, written=["text"]):
            update = self.text.assign(tf.substr(self.pick(block.words) + self.text, 0, 9))
        block.note(update.op, written=["text"])

    def fill(self, block, least, most):
        kinds = [self.compute, self.read_an_update, self.tick, self.spell, self.write_text]
        kinds += [self.read, self.write, self.write_from_itself] * 2 + [self.read]
        if block.depth < DEEPEST:
            kinds += [self.branch, self.loop]
        if not block.depth:
            kinds += [self.train, self.train, self.differentiate, self.next_element]
        for _ in range(self.count(least, most)):
            self.any_of(*kinds)(block)

    def ending(self, block):
        """The results of a branch or an iteration, which wait for all its accesses."""
        self.fill(block, 1, 4)
        with self.tf.control_dependencies(block.accesses):
            a, word = self.pick(block.floats), self.pick(block.words)
            return [self.tf.tanh(a), self.tf.identity(word)]

    def joined(self, block, results):
        block.note(self.tf.group(*results), written=self.state)
        block.floats.append(results[0])
        block.words.append(results[1])

    def branch(self, block):
        side = lambda: self.ending(block.inner())  # noqa: E731
        with self.after(block, written=self.state):
            self.joined(block, self.tf.cond(self.condition(block), side, side))

    def loop(self, block):
        def body(i, a, word):
            return [i + 1, *self.ending(block.inner([a], [i], [word]))]

        with self.after(block, written=self.state):
            trips = self.pick(block.counts) % 4
            start = [self.tf.constant(0), self.pick(block.floats), self.pick(block.words)]
            results = self.tf.while_loop(
                lambda i, *_: i < trips, body, start, parallel_iterations=1
            )
            self.joined(block, results[1:])

    def loss(self, block):
        (_, w), a = self.weight(), self.pick(block.floats)
        return self.tf.reduce_sum(self.tf.sin(w * a + self.pick(block.floats)))

    def differentiate(self, block):
        with self.after(block, self.weights):
            gradients = self.tf.gradients(self.loss(block), [*self.weights.values(), self.x])
            y = self.tf.tanh(sum(self.tf.convert_to_tensor(g) for g in gradients if g is not None))
        block.note(y, self.weights)
        block.floats.append(self.tf.stop_gradient(y))

    def optimizer(self):
        train = self.tf.train
        return self.any_of(
            train.GradientDescentOptimizer(0.1),
            train.MomentumOptimizer(0.1, 0.5),
            train.AdamOptimizer(0.1, epsilon=0.01),
            train.RMSPropOptimizer(0.1),
            train.AdagradOptimizer(0.1),
        )

    def train(self, block):
        """One optimizer, or two that take their gradients at the same weights."""
        tf, steps = self.tf, []
        with self.after(block, self.weights):
            for _ in range(self.any_of(1, 1, 2)):
                optimizer, loss = self.optimizer(), self.loss(block)
                pairs = optimizer.compute_gradients(loss, gate_gradients=optimizer.GATE_GRAPH)
                steps.append((optimizer, pairs))
                block.note(tf.group(loss, *[g for g, _ in pairs if g is not None]), self.weights)
        block.floats.append(tf.fill([WIDTH], tf.stop_gradient(loss)) * 0.25)
        for optimizer, pairs in steps:
            written = [*self.weights, "counter"]
            with self.after(block, written=written, implied=True):
                update = optimizer.apply_gradients(pairs, self.any_of(None, self.counter))
            block.note(tf.group(update), written=written)

    def next_element(self, block):
        if self.iterator is None:
            self.iterator = self.dataset().make_initializable_iterator()
            self.initializers.append(self.iterator.initializer)
        with self.after(block, self.weights, ["iterator"]):
            rows, words = self.iterator.get_next()
        block.note(rows, self.weights, ["iterator"])
        block.floats.append(self.tf.reduce_mean(self.tf.reshape(rows, [-1, WIDTH]), 0))
        block.words.append(self.tf.reduce_join(self.tf.reshape(words, [-1])))

    def dataset(self):
        tf, (_, w) = self.tf, self.weight()

        def counted(row, word):
            self.calls.assign_add(1)
            return row, word + tf.as_string(self.calls)

        def logged(row, word):
            tf.py_func(self.log.append, [tf.reduce_join(tf.reshape(word, [-1]))], [])
            return row, word

        def twice(*element):
            return tf.data.Dataset.from_tensors(element).repeat(2)

        def thinned(source):
            numbered = tf.data.Dataset.zip((tf.data.Dataset.range(1 << 20), source))
            return numbered.filter(lambda i, _: i % 3 > 0).map(lambda _, element: element)

        stages = (
            thinned,
            lambda d: d.map(lambda row, word: (row * w, word)),
            lambda d: d.map(lambda row, word: (tf.tanh(row), word + "!")),
            lambda d: d.map(counted),
            lambda d: d.map(logged),
            lambda d: d.shuffle(self.count(2, 4), seed=self.count(1, 99)),
            lambda d: d.skip(self.count(1, 3)),
            lambda d: d.shard(2, self.count(0, 1)),
            lambda d: d.flat_map(twice),
            lambda d: d.interleave(twice, 2),
            lambda d: d.batch(2, drop_remainder=True),
        )
        rows = np.stack([self.vector() for _ in range(7)])
        dataset = tf.data.Dataset.from_tensor_slices((rows, list("abcdefg"))).repeat()
        for _ in range(self.count(1, 4)):
            dataset = self.any_of(*stages)(dataset)
        if tf.__name__ != "graphflow":
            # Its fusion of a map and a batch reads ahead in a thread, which is a race.
            options = tf.data.Options()
            options.experimental_optimization.apply_default_optimizations = False
            dataset = dataset.with_options(options)
        return dataset

    def step(self):
        block = Block([self.x], [self.n], [self.tf.constant("ab")])
        self.fill(block, 3, 10)
        fetches = block.floats[1:] + block.counts[1:] + block.words[1:]
        fetches += [result for name, result in block.results if "_ref" in repr(self.weights[name])]
        return fetches, self.tf.group(*block.accesses)

    def run(self, config=None):
        """All numbers, and all strings, that its runs gave and its variables end with."""
        del self.log[:]
        feeds, values = np.random.RandomState(0), []
        with self.tf.Session(config=config) as sess:
            sess.run([x.initializer for x in self.tf.global_variables()])
            sess.run(self.initializers)
            for n in (2, 3, 1):
                for step in self.steps:
                    values += sess.run(step, {self.x: feeds.uniform(-1, 1, WIDTH), self.n: n})[0]
            values += sess.run([*self.weights.values(), self.counter, self.text, self.calls])
        words = [x for x in values + self.log if isinstance(x, bytes)]
        numbers = [np.ravel(x) for x in values if not isinstance(x, bytes)]
        return encode([np.concatenate(numbers).astype(np.float32), np.array(words, object)])


@contextlib.contextmanager
def built(tf, seed):
    with tf.Graph().as_default():
        yield Program(tf, seed)


def failure(tf, seed, recorded):
    """How a program's result differs from the recorded one, or None."""
    try:
        with built(tf, seed) as program:
            return difference(recorded, program.run())
    except Exception as error:
        return f"raised {describe(error)}"


def read_recording(path):
    with open(path) as file:
        return [json.loads(line) for line in file]


def record(path, count):
    import tensorflow.compat.v1 as tf

    tf.logging.set_verbosity(tf.logging.ERROR)
    usual, plain = (tf.ConfigProto(inter_op_parallelism_threads=n) for n in (4, -1))
    plain.graph_options.rewrite_options.disable_meta_optimizer = True
    seed = kept = 0
    with open(path, "w", buffering=1) as file:
        while kept < int(count):
            try:
                with built(tf, seed) as program:
                    result = program.run(usual)
                    problem = difference(result, program.run(plain))
            except Exception as error:
                problem = f"raised {describe(error)}"
            if problem:
                print(f"{seed} is left out: {problem}", flush=True)
            else:
                numbers = result["items"]["0"]
                numbers["data"] = [float(f"{float(x):.6g}") for x in numbers["data"]]
                print(json.dumps([seed, result], separators=(",", ":")), file=file)
                kept += 1
            seed += 1
    print(f"{kept} of {seed} recorded")


def check(path):
    import graphflow as tf

    recording, failed = read_recording(path), 0
    for seed, recorded in recording:
        problem = failure(tf, seed, recorded)
        if problem:
            print(f"{seed}: {problem}", flush=True)
            failed += 1
    print(f"{len(recording) - failed} of {len(recording)} agree")
    return bool(failed)


if __name__ == "__main__":
    sys.exit({"record": record, "check": check}[sys.argv[1]](*sys.argv[2:]))
