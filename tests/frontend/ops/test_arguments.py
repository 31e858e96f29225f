"""Arguments that TensorFlow renamed, which have defaults although they must be given."""

import pytest

import graphflow as tf


@pytest.mark.parametrize(
    ("missing", "call"),
    [
        ("axis", lambda x: tf.expand_dims(x)),
        ("filters", lambda x: tf.nn.conv2d(x, strides=1, padding="SAME")),
        ("padding", lambda x: tf.nn.max_pool(x, 2, 2)),
        ("output_shape", lambda x: tf.nn.conv2d_transpose(x, x, strides=1)),
        ("crop_size", lambda x: tf.image.crop_and_resize(x, [[0, 0, 1, 1]], [0])),
    ],
)
def test_a_missing_argument_is_named(missing, call):
    with pytest.raises(ValueError, match=f"'{missing}' is required"):
        call(tf.ones([2, 2, 2, 2]))
