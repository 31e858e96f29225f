"""Teach a 15-15-10 network one 3x5 typeface of digits, and try it on another.

graphtool exec examples/tutorials/digits.py
"""

import tempfile
from pathlib import Path

import tensorflow.compat.v1 as tf

TYPEFACES = {
    "plain": """
        ###  .#.  ###  ###  #.#  ###  ###  ###  ###  ###
        #.#  .#.  ..#  ..#  #.#  #..  #..  ..#  #.#  #.#
        #.#  .#.  ###  ###  ###  ###  ###  ..#  ###  ###
        #.#  .#.  #..  ..#  ..#  ..#  #.#  ..#  #.#  ..#
        ###  .#.  ###  ###  ..#  ###  ###  ..#  ###  ###
    """,
    "rounded": """
        .#.  #..  ##.  ##.  .##  ###  .##  ###  .#.  .##
        #.#  #..  ..#  ..#  #.#  #..  #..  #.#  #.#  #.#
        #.#  #..  ..#  .#.  ###  ##.  ##.  ..#  .#.  .##
        #.#  #..  .#.  ..#  ..#  ..#  #.#  .#.  #.#  ..#
        .#.  #..  ###  ##.  ..#  ##.  ###  #..  .#.  ##.
    """,
}
DOTS, DIGITS = 15, 10


def write_typeface(path, drawing):
    """A row for each digit: its value, and then its dots."""
    strips = drawing.split()
    with path.open("w") as file:
        for digit in range(DIGITS):
            dots = "".join(strips[digit::DIGITS])
            print(digit, *(int(dot == "#") for dot in dots), sep=",", file=file)
    return str(path)


def read_typefaces(sess, paths):
    # The files are shuffled, and the graph's seed decides that the first comes first.
    _, line = tf.TextLineReader().read(tf.train.string_input_producer(paths))
    digit, *dots = tf.decode_csv(line, [[0]] + [[0.0]] * DOTS)
    batch = tf.train.batch([tf.stack(dots), digit], DIGITS)
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coordinator)
    typefaces = [sess.run(batch) for _ in paths]
    coordinator.request_stop()
    coordinator.join(threads)
    return typefaces


def layer(name, x, units):
    with tf.variable_scope(name, initializer=tf.random_normal_initializer(stddev=0.05)):
        weights = tf.get_variable("weights", [x.shape[1], units])
        return tf.matmul(x, weights) + tf.get_variable("biases", [units])


def main():
    tf.set_random_seed(1234)
    dots, digits = tf.placeholder(tf.float32, [None, DOTS]), tf.placeholder(tf.int32, [None])
    belief = tf.nn.softmax(layer("output", tf.sigmoid(layer("hidden", dots, 15)), DIGITS))
    cross_entropy = -tf.reduce_sum(tf.one_hot(digits, DIGITS) * tf.log(belief))
    learn = tf.train.GradientDescentOptimizer(0.01).minimize(cross_entropy)
    answers = tf.argmax(belief, 1, output_type=tf.int32)
    accuracy = tf.reduce_mean(tf.cast(tf.equal(answers, digits), tf.float32))

    with tempfile.TemporaryDirectory() as scratch, tf.Session() as sess:
        paths = [write_typeface(Path(scratch, f"{x}.csv"), TYPEFACES[x]) for x in TYPEFACES]
        feeds = [{dots: x, digits: y} for x, y in read_typefaces(sess, paths)]
        sess.run(tf.global_variables_initializer())
        for step in range(1, 10_001):
            sess.run(learn, feeds[0])
            if step == 100 or step % 2000 == 0:
                print(f"step {step}: cross entropy {sess.run(cross_entropy, feeds[0]):.4f}")
        for name, feed in zip(TYPEFACES, feeds, strict=True):
            read, score = sess.run([answers, accuracy], feed)
            print(f"{name}: answers {read}, accuracy {score:.1f}")


if __name__ == "__main__":
    tf.disable_v2_behavior()
    main()
