"""Results and variables have TensorFlow 1.15's names, and none of its names means another tensor.

oracle/survey.py recorded what TensorFlow makes of each line of oracle/calls.txt.
"""

import json

import pytest

import graphflow as tf
import survey

CALLS = survey.calls()
RECORDED = json.loads(survey.RECORDING.read_text())


@pytest.mark.parametrize("call", CALLS)
def test_against_tensorflow(call):
    recorded = RECORDED[call]
    for batch_known, wanted in enumerate(recorded["names"]):
        found = survey.names(tf, call, batch_known)
        assert [found[part] for part in CALLS[call]] == [wanted[part] for part in CALLS[call]]

    theirs = {name.partition(":")[0] for name in recorded["values"]}
    values = survey.values(tf, call, lambda op: op.name in theirs)
    shared = values.keys() & recorded["values"].keys()
    assert {name: values[name] for name in shared} == {
        name: pytest.approx(recorded["values"][name], rel=2e-3, abs=1e-4) for name in shared
    }

    if "sparse" in recorded:
        assert survey.sparse_gradients(tf, call) == recorded["sparse"]


@pytest.mark.usefixtures("own_gradients")
def test_a_gradient_override_follows_a_result_to_its_name():
    @tf.RegisterGradient("ThreeTimesMean")
    def _(op, gradient):
        return 3 * tf.ones_like(op.inputs[0]), None

    x = tf.constant([1.0, 3.0])
    with tf.get_default_graph().gradient_override_map({"Mean": "ThreeTimesMean"}):
        variance = tf.math.reduce_variance(x)
    assert variance.op.name == "reduce_variance/Mean_1"
    # Each square gets 3, and the inner mean gives each element 3 more.
    assert tf.Session().run(tf.gradients(variance, x)[0]).tolist() == [-3, 9]


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.usefixtures("own_gradients")
def test_a_gradient_override_reaches_a_fused_layer(fed):
    @tf.RegisterGradient(f"ThroughBatchNorm{fed}")
    def _(op, gradient, *others):
        return gradient * 2, None, None, None, None

    x, training = tf.ones([1, 1, 2, 1]), tf.placeholder_with_default(True, []) if fed else True
    with x.graph.gradient_override_map({"FusedBatchNormV3": f"ThroughBatchNorm{fed}"}):
        y = tf.layers.batch_normalization(x, training=training)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert sess.run(tf.gradients(y, x)[0]).ravel().tolist() == [2, 2]


def test_an_empty_name_leaves_a_result_outside_all_scopes():
    with tf.name_scope("outer"):
        assert tf.norm([1.0], name="").name == "Squeeze:0"
        assert "/" not in tf.random_crop([1.0, 2.0], [1], name="").name


def test_a_program_names_the_ops_of_its_own_distribution():
    class Shifted(tf.distributions.Normal):
        def _mean(self):
            return tf.add(self.loc, 1.0, "shifted")

    assert Shifted(0.0, 1.0, name="d").mean().op.name == "d/mean/shifted"


def test_a_seed_that_comes_too_late_is_reported():
    tf.random_normal([], name="noise")
    with pytest.warns(UserWarning, match="after the random op 'noise/") as heard:
        tf.set_random_seed(1)
    assert heard[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_seed_after_ops_that_have_their_own_is_in_time():
    tf.random_normal([], seed=2)
    tf.set_random_seed(1)
    assert tf.get_default_graph().seed == 1
