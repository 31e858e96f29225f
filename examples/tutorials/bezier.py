"""Fit a cubic Bezier curve to points, in two ways, and draw both in bezier.svg.

    graphtool exec examples/tutorials/bezier.py
    tensorboard --logdir logs

There are two kinds of unknown: the four control points, and for each data point the position t
along the curve that it is measured from. The loss is far steeper in t, so no one rate of plain
gradient descent suits both.
"""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

STEPS = 5000
STEPS_PER_TURN = 25


def curve(controls, t):
    """The curve's point at each t."""
    s = 1 - t
    weights = tf.stack([s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t])
    return tf.matmul(weights, controls, transpose_a=True)


def mean_squared_distance(points, controls, t):
    with tf.name_scope("distance"):
        # The curve must begin at the first point and end at the last.
        t = tf.concat([[0.0], t, [1.0]], axis=0)
        loss = tf.reduce_mean(tf.reduce_sum(tf.square(curve(controls, t) - points), 1))
    return loss, tf.summary.scalar("mean_squared_distance", loss)


def sample_points():
    """Unevenly spaced along a wave, with noise of about one unit."""
    noise = np.random.RandomState(0)
    x = 100 * np.linspace(0, 1, 20) ** 1.4
    wave = np.stack([x, 40 + 25 * np.sin(x / 17)], axis=1)
    return (wave + noise.normal(0, 1, wave.shape)).astype(np.float32)


def first_guess(points):
    controls = np.linspace(points[0], points[-1], 4)
    return {"controls": controls, "t": np.linspace(0, 1, len(points), dtype=np.float32)[1:-1]}


def fit_jointly(points):
    """One graph. Adam's steps ignore the size of a gradient, so each kind gets a rate to scale."""
    with tf.Graph().as_default(), tf.Session() as sess:
        unknowns = {name: tf.Variable(x, name=name) for name, x in first_guess(points).items()}
        loss, summary = mean_squared_distance(points, **unknowns)
        slopes = tf.gradients(loss, list(unknowns.values()))
        updates = [
            tf.train.AdamOptimizer(rate).apply_gradients([(slope, unknown)])
            for rate, slope, unknown in zip([0.1, 1e-4], slopes, unknowns.values(), strict=True)
        ]
        sess.run(tf.global_variables_initializer())
        with tf.summary.FileWriter("logs/bezier/jointly", sess.graph) as writer:
            for step in range(STEPS):
                if step % STEPS_PER_TURN == 0:
                    writer.add_summary(sess.run(summary), step)
                sess.run(updates)
        return sess.run([unknowns, loss])


class Turn:
    """A graph and a session that improve one unknown, and are fed the other."""

    def __init__(self, points, guess, name, rate):
        self.name, graph = name, tf.Graph()
        [self.other] = guess.keys() - {name}
        with graph.as_default():
            self.unknown = tf.Variable(guess[name], name=name)
            self.given = tf.placeholder(tf.float32, guess[self.other].shape, self.other)
            parts = {name: self.unknown, self.other: self.given}
            self.loss, self.summary = mean_squared_distance(points, **parts)
            self.descend = tf.train.GradientDescentOptimizer(rate).minimize(self.loss)
        graph.finalize()
        self.sess = tf.Session(graph=graph)
        self.sess.run(self.unknown.initializer)

    def improve(self, guess):
        feed = {self.given: guess[self.other]}
        for _ in range(STEPS_PER_TURN):
            self.sess.run(self.descend, feed)
        guess[self.name], *report = self.sess.run([self.unknown, self.loss, self.summary], feed)
        return report


def fit_by_turns(points):
    """Two graphs, each with plain gradient descent at its own rate."""
    guess = first_guess(points)
    turns = [Turn(points, guess, "controls", 1.5), Turn(points, guess, "t", 5e-5)]
    with tf.summary.FileWriter("logs/bezier/by_turns", turns[0].sess.graph) as writer:
        for count in range(STEPS // STEPS_PER_TURN):
            loss, summary = turns[count % 2].improve(guess)
            writer.add_summary(summary, (count + 1) * STEPS_PER_TURN)
    for turn in turns:
        turn.sess.close()
    return guess, loss


def draw(path, points, fits):
    shapes = [f'<circle cx="{x:.2f}" cy="{80 - y:.2f}" r="0.8"/>' for x, y in points]
    for row, (label, controls) in enumerate(fits.items()):
        start, *rest = (f"{x:.2f},{80 - y:.2f}" for x, y in controls)
        colour, dashes = [("#d55e00", "none"), ("#0072b2", "1.5")][row]
        shapes += [
            f'<path d="M {start} C {" ".join(rest)}" fill="none" stroke="{colour}"'
            f' stroke-width="0.5" stroke-dasharray="{dashes}"/>',
            f'<text x="80" y="{15 + 6 * row}" font-size="4" fill="{colour}">{label}</text>',
        ]
    frame = 'viewBox="-10 0 120 80" font-family="sans-serif" style="background: white"'
    path.write_text(
        "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *shapes, "</svg>\n"])
    )


def main():
    points, fits = sample_points(), {}
    for label, fit in {"jointly": fit_jointly, "by turns": fit_by_turns}.items():
        found, loss = fit(points)
        fits[label] = found["controls"]
        print(f"{label}: root mean square distance {loss**0.5:.2f}")
    draw(Path("bezier.svg"), points, fits)


if __name__ == "__main__":
    tf.disable_v2_behavior()
    main()
