"""Train a 784-128-32-10 network on MNIST, with summaries, checkpoints and evaluations.

graphtool exec examples/tutorials/mnist_feed_forward.py --data_dir DIR
tensorboard --logdir logs
"""

import os

import tensorflow.compat.v1 as tf
from tensorflow.examples.tutorials.mnist import input_data, mnist

flags = tf.app.flags
flags.DEFINE_string("data_dir", "MNIST_data", "Where MNIST is, or is downloaded to.")
flags.DEFINE_string("out_dir", "logs/mnist", "Where summaries and checkpoints go.")
flags.DEFINE_integer("steps", 2000, "How many batches to train on.")
flags.DEFINE_integer("batch_size", 100, "Images in a batch.")
flags.DEFINE_float("rate", 0.01, "The learning rate.")
flags.DEFINE_integer("seed", 0, "Decides the first weights and the order of the images.")
FLAGS = flags.FLAGS


class Classifier:
    def __init__(self):
        self.images = tf.placeholder(tf.float32, [None, mnist.IMAGE_PIXELS], "images")
        self.labels = tf.placeholder(tf.int32, [None], "labels")
        logits = mnist.inference(self.images, 128, 32)
        self.loss = mnist.loss(logits, self.labels)
        self.train = mnist.training(self.loss, FLAGS.rate)
        with tf.name_scope("evaluation"):
            self.hits = mnist.evaluation(logits, self.labels)
        with tf.name_scope("watch"):
            side = mnist.IMAGE_SIZE
            tf.summary.image("digits", tf.reshape(self.images, [-1, side, side, 1]))
            tf.summary.histogram("logits", logits)
            table = [[name, str(FLAGS[name].value)] for name in ("batch_size", "rate", "seed")]
            self.settings = tf.summary.text("settings", tf.constant(table), collections=[])

    def next_feed(self, data):
        images, labels = data.next_batch(FLAGS.batch_size)
        return {self.images: images, self.labels: labels}

    def accuracy(self, sess, data):
        batches = data.num_examples // FLAGS.batch_size
        hits = sum(sess.run(self.hits, self.next_feed(data)) for _ in range(batches))
        return hits / (batches * FLAGS.batch_size)


def main(_):
    tf.set_random_seed(FLAGS.seed)
    splits = input_data.read_data_sets(FLAGS.data_dir, seed=FLAGS.seed)
    model = Classifier()
    summaries, saver = tf.summary.merge_all(), tf.train.Saver()

    with tf.Session() as sess, tf.summary.FileWriter(FLAGS.out_dir, sess.graph) as writer:
        sess.run(tf.global_variables_initializer())
        writer.add_summary(sess.run(model.settings))
        for step in range(1, FLAGS.steps + 1):
            feed = model.next_feed(splits.train)
            _, loss = sess.run([model.train, model.loss], feed)
            if step % 100 == 0:
                print(f"step {step}: loss {loss:.3f}")
                writer.add_summary(sess.run(summaries, feed), step)
            if step % 1000 == 0 or step == FLAGS.steps:
                saver.save(sess, os.path.join(FLAGS.out_dir, "model"), global_step=step)
                for name, data in splits._asdict().items():
                    print(f"  {name} accuracy {model.accuracy(sess, data):.2%}")


if __name__ == "__main__":
    tf.disable_v2_behavior()
    tf.app.run()
