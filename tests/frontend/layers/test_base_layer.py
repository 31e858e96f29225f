"""The base of all layers, which knows no variable scopes."""

import copy

import graphflow as tf
from graphflow._src.layers.engine import BaseLayer


class Scale(BaseLayer):
    def build(self, input_shape):
        self.gain = self.add_weight("gain", input_shape[1:], None, "ones", tf.nn.l2_loss)
        self.calls = self.add_weight("calls", initializer=0.0, trainable=False)

    def call(self, inputs):
        self.add_update(lambda: self.calls.assign_add(1.0))
        return inputs * self.gain


class Twice(BaseLayer):
    def __init__(self):
        super().__init__()
        self.steps = [Scale(), Scale()]
        self._sublayers = self.steps[:1]  # a name that programs use

    def call(self, inputs):
        return self.steps[1](self._sublayers[0](inputs))


def names(variables):
    return [v.op.name for v in variables]


def test_variable_scopes_neither_share_nor_initialize_its_variables():
    layer = Scale()
    with tf.variable_scope("outer", reuse=True, custom_getter=lambda *args, **kwargs: 1 / 0):
        y = layer(tf.constant([[2.0, 3.0]]))
    assert names(layer.weights) == ["outer/scale/gain", "outer/scale/calls"]
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert sess.run([y, layer.updates])[0].tolist() == [[2, 3]]
        assert sess.run([layer.calls, layer.losses]) == [1, [1]]
    assert not tf.get_collection(tf.GraphKeys.UPDATE_OPS) + tf.losses.get_regularization_losses()


def test_it_lists_what_the_layers_that_it_holds_list():
    layer = Twice()
    layer(tf.ones([1, 2]))
    assert names(layer.trainable_weights) == ["twice/scale/gain", "twice/scale_1/gain"]
    assert (len(layer.updates), len(layer.losses), layer.count_params()) == (2, 2, 6)
    layer.trainable = False
    assert (layer.trainable_weights, layer.updates, len(layer.weights)) == ([], [], 4)


def test_a_copy_shares_its_variables_and_finding_a_shape_makes_none():
    layer = Scale()
    layer(tf.ones([1, 2]))
    assert copy.deepcopy(layer).weights == layer.weights
    assert layer.compute_output_shape([None, 5]).as_list() == [None, 5]
    assert tf.global_variables() == layer.weights
