"""Models as torch modules and jax functions."""

import copy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import graphflow as tf

from .models import (
    BOXES,
    FLOWS,
    MODELS,
    assert_close,
    best_boxes,
    branch,
    built,
    floats,
    lstm,
    mlp,
    of_one_input,
    saved,
)


def torch_slope(model, x):
    x = torch.tensor(x, requires_grad=True)
    y = model.to_torch()(x=x)["y"]
    return y, torch.autograd.grad(y.sum(), x)[0]


def jax_slope(model, x):
    function, params = model.to_jax()

    def total(x):
        y = function(params, x=x)["y"]
        return y.sum(), y

    return jax.jit(jax.grad(total, has_aux=True))(x)[::-1]


@pytest.fixture(params=[torch_slope, jax_slope], ids=["torch", "jax"])
def agrees(request):
    def check(model, x):
        y, slope = request.param(model, x)
        assert_close(y, model.run("y", x=x))
        assert_close(slope, model.gradients("y", "x", x=x))

    return check


@pytest.mark.parametrize("build", MODELS)
def test_torch_gives_the_same_outputs_and_gradients(tmp_path, build):
    model, feeds = built(tmp_path, build)
    module = model.to_torch()
    parameters = dict(module.named_parameters())
    assert parameters.keys() == {name for name, v in model.variables.items() if v.trainable}
    assert module.state_dict().keys() == model.variables.keys()
    for batch in (feeds(2), feeds(5)):
        outputs = module(**batch)
        assert_close(outputs["y"], model.run("y", **batch))
        found = torch.autograd.grad(outputs["loss"], list(parameters.values()))
        for got, want in zip(found, model.gradients("loss", [*parameters], **batch), strict=True):
            assert_close(got, want)


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("build", MODELS)
def test_jax_gives_the_same_outputs_and_gradients(tmp_path, build, wide):
    model, feeds = built(tmp_path, build)
    batch = feeds(3)
    with jax.enable_x64(wide):
        function, params = model.to_jax()

        def loss(params, batch):
            outputs = function(params, **batch)
            return outputs["loss"], outputs["y"]

        found, y = jax.jit(jax.grad(loss, has_aux=True))(params, batch)
    assert y.dtype == np.float32
    assert_close(y, model.run("y", **batch))
    for got, want in zip(found.values(), model.gradients("loss", [*found], **batch), strict=True):
        assert_close(got, want)


def test_jax_is_told_to_keep_float32_whole_on_a_gpu(tmp_path):
    def products(x):
        return tf.nn.conv2d((x @ x)[None, ..., None], tf.ones([1, 1, 1, 1]), 1, "SAME")

    function, params = of_one_input(tmp_path, products).to_jax()
    traced = jax.make_jaxpr(jax.grad(lambda x: function(params, x=x)["y"].sum()))(floats(3, 3))
    given = {str(x.params["precision"]) for x in traced.eqns if "precision" in x.params}
    assert given == {str((jax.lax.Precision.HIGHEST,) * 2)}


def test_jax_gives_a_gradient_for_each_sequence(tmp_path):
    model, _ = built(tmp_path, lstm)
    function, params = model.to_jax("loss")
    xs, lengths = floats(2, 1, 4, 3), np.array([[1], [4]], np.int32)
    slope = jax.grad(lambda x, lengths: function(params, x=x, lengths=lengths)["loss"])
    for got, x, n in zip(jax.jit(jax.vmap(slope))(xs, lengths), xs, lengths, strict=True):
        assert_close(got, model.gradients("loss", "x", x=x, lengths=n))


@pytest.mark.parametrize("function", FLOWS)
def test_control_flow(tmp_path, function, agrees):
    agrees(of_one_input(tmp_path, function), np.float32([[1, -2, 0.5], [-0.3, 0, 2]]))


def test_ties_kinks_and_stopped_gradients(tmp_path, agrees):
    def kinks(x):
        with x.graph.gradient_override_map({"Round": "Identity"}):
            rounded = tf.round(x)
        unary = [tf.nn.relu, tf.nn.relu6, tf.abs, tf.nn.softplus, tf.nn.elu, tf.nn.selu]
        pooled = tf.nn.max_pool(tf.reshape(x, [1, 2, 3, 1]), [1, 2, 2, 1], [1] * 4, "SAME")
        parts = [
            *(function(x) for function in (*unary, tf.nn.leaky_relu)),
            tf.maximum(x, 0),
            tf.minimum(6.0, x),
            tf.clip_by_value(x, 0, 6),
            tf.reduce_max(x, 1),
            tf.reduce_prod(x[0]),
            tf.unsorted_segment_max(x[1], [0, 0, 0], 1),
            tf.div_no_nan(1.0, x),
            tf.sqrt(abs(x)) * tf.cast(x > 0, tf.float32),
            tf.nn.softmax_cross_entropy_with_logits(labels=[1.0, 1, 0], logits=x[0]),
            x * tf.stop_gradient(x),
            rounded,
            pooled,
        ]
        return tf.stack([tf.reduce_sum(y) * (1 + i / 7) for i, y in enumerate(parts)])

    agrees(of_one_input(tmp_path, kinks), np.float32([[0, 0, -1], [6, 100, 100]]))


def test_second_derivatives(tmp_path):
    model = of_one_input(tmp_path, lambda x: tf.reduce_sum(tf.nn.relu(x) ** 3 + tf.nn.elu(x)), [3])
    x, want = np.float32([-1, 0, 2]), np.diag([np.exp(-1), 1, 12])
    module, (function, params) = model.to_torch(), model.to_jax()
    twice = torch.func.jacrev(torch.func.grad(lambda x: module(x=x)["y"]))
    assert_close(twice(torch.tensor(x)), want)
    assert_close(jax.jit(jax.jacrev(jax.grad(lambda x: function(params, x=x)["y"])))(x), want)


def test_a_module_trains_and_its_state_can_be_moved(tmp_path):
    model, feeds = built(tmp_path, mlp)
    module, batch = model.to_torch(), feeds(8)
    untrained, before = copy.deepcopy(module), model.run("loss", **batch)
    optimizer = torch.optim.Adam(module.parameters(), 0.1)
    for _ in range(20):
        optimizer.zero_grad()
        module(**batch)["loss"].backward()
        optimizer.step()
    after = module(**batch)["loss"].item()
    assert after < before - 0.5
    assert_close(untrained(**batch)["loss"], before)
    assert model.run("loss", **batch) == before
    untrained.load_state_dict(module.state_dict())
    assert untrained(**batch)["loss"].item() == after
    with pytest.raises(TypeError, match=r"dense/kernel as torch\.float32"):
        module.double()(**batch)


@pytest.mark.parametrize("build", MODELS)
def test_a_module_moves_to_another_device(tmp_path, build):
    model, feeds = built(tmp_path, build)
    batch = feeds(2)
    y = model.to_torch().to("meta")(**batch)["y"]
    assert y.is_meta
    assert y.shape == model.run("y", **batch).shape


def test_the_meta_device_does_not_guess_a_shape(tmp_path):
    same = of_one_input(tmp_path, branch).to_torch().to("meta")
    assert same(x=floats(2, 3))["y"].shape == (2, 3)
    uneven = of_one_input(tmp_path, lambda x: tf.cond(x[0, 0] > 0, lambda: x, lambda: x[:1]))
    with pytest.raises(tf.errors.UnimplementedError, match="shape depends on the condition"):
        uneven.to_torch().to("meta")(x=floats(2, 3))


def test_a_module_compiles_whole(tmp_path):
    model, feeds = built(tmp_path, mlp)
    module = model.to_torch()
    compiled = torch.compile(module, backend="aot_eager", fullgraph=True)
    for batch in (feeds(2), feeds(3)):
        outputs = compiled(x=torch.tensor(batch["x"]))
        assert_close(outputs["y"], model.run("y", **batch))
        (slope,) = torch.autograd.grad(outputs["loss"], module.get_parameter("dense/kernel"))
        assert_close(slope, model.gradients("loss", "dense/kernel", **batch))


def test_a_module_is_exported_with_its_loop_and_its_branch(tmp_path):
    x, limit = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.int32, [])
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(tf.layers.dense(x, 3))
    step = lambda i, total: (i + 1, total * 0.5 + rows.read(i))  # noqa: E731
    total = tf.while_loop(lambda i, _: i < limit, step, [0, tf.zeros([3])])[1]
    model = saved(tmp_path, {"x": x, "limit": limit}, {"y": branch(x) + total})
    program = torch.export.export(model.to_torch(), (torch.ones(2, 3), torch.tensor(1)))
    torch.export.save(program, tmp_path / "model.pt2")
    module = torch.export.load(tmp_path / "model.pt2").module()
    for batch, count in ((abs(floats(2, 3)), 2), (-abs(floats(2, 3)), 1)):
        got = module(torch.tensor(batch), torch.tensor(count))["y"]
        assert_close(got, model.run("y", x=batch, limit=count))


def test_torch_suppresses_boxes(tmp_path):
    model = of_one_input(tmp_path, best_boxes, [None, 5])
    y, slope = torch_slope(model, BOXES)
    assert_close(y, BOXES[[1, 2]])
    assert_close(slope, model.gradients("y", "x", x=BOXES))


def test_only_needed_inputs_are_asked_for(tmp_path):
    x, labels = tf.placeholder(tf.float32, [None]), tf.placeholder(tf.int32, [None])
    scale = tf.placeholder_with_default(2.0, [])
    outputs = {"y": x * scale, "loss": x - tf.cast(labels, tf.float32)}
    model = saved(tmp_path, {"x": x, "labels": labels, "scale": scale}, outputs)
    module = model.to_torch()
    assert {name: y.tolist() for name, y in module(x=[1.0]).items()} == {"y": [2]}
    assert [y.tolist() for y in module(x=[1.0], labels=[4], scale=3).values()] == [[3], [-3]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="not given:\n  labels"):
        model.to_torch("loss")(x=[1.0])
    with pytest.raises(ValueError, match="no input named 'z'"):
        module(z=[1.0])
    with pytest.raises(ValueError, match=r"cannot have shape \[1, 1\]"):
        module(x=[[1.0]])
    with pytest.raises(TypeError, match="cannot be given floats"):
        module(x=[1.0], labels=[0.5])


def test_updates_of_variables(tmp_path):
    x, training = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.bool, [])
    y = tf.contrib.layers.batch_norm(x, 0.5, is_training=training, updates_collections=None)
    model = saved(tmp_path, {"x": x, "training": training}, {"y": y})
    module, (function, params) = model.to_torch(), model.to_jax(with_updates=True)
    step, batch = jax.jit(function), floats(4, 3)
    for flag in (True, True, False):
        want = model.run("y", x=batch, training=flag)
        outputs, updates = step(params, x=batch, training=flag)
        params |= updates
        assert_close(outputs["y"], want)
        y = module(x=batch, training=flag)["y"]
        assert_close(y, want)
        y.sum().backward()
    assert_close(module.get_buffer("BatchNorm/moving_mean"), batch.mean(0) * 0.75)


def test_random_ops_use_the_generator_of_the_library(tmp_path):
    model = of_one_input(
        tmp_path, lambda x: tf.map_fn(lambda a: tf.nn.dropout(a, 0.5), x), [2, 500]
    )
    module, (function, params) = model.to_torch(), model.to_jax()
    x, compiled = np.ones((2, 500), np.float32), jax.jit(function)

    def from_torch(seed):
        torch.manual_seed(seed)
        return module(x=x)["y"].numpy()

    for draw in (from_torch, lambda seed: compiled(params, jax.random.key(seed), x=x)["y"]):
        y = draw(0)
        assert set(np.unique(y)) == {0, 2}
        assert 0.9 < y.mean() < 1.1
        assert (y == draw(0)).all()
        assert (y != draw(1)).any()
        assert (y[0] != y[1]).any()
    with pytest.warns(UserWarning, match="same numbers in each call"):
        compiled(params, x=x)


def test_a_failed_check_raises_or_in_a_trace_gives_nan(tmp_path):
    ids = tf.placeholder(tf.int64, [None])
    model = saved(tmp_path, {"ids": ids}, {"y": tf.gather(tf.Variable([1.0, 2]), ids, name="look")})
    function, params = model.to_jax()
    for call in (model.to_torch(), lambda ids: function(params, ids=jnp.array(ids))):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)Index 2 is not in.*'look'"):
            call(ids=[0, 2])
    assert np.isnan(jax.jit(function)(params, ids=np.array([0, 2]))["y"]).all()


def test_a_loop_does_not_pass_the_end_of_a_list_unnoticed(tmp_path):
    def total(x):
        items = tf.TensorArray(tf.float32, 2).unstack(x)
        step = lambda i, total: (i + 1, total + items.read(i))  # noqa: E731
        return tf.while_loop(lambda i, total: total < 5, step, [0, 0.0])[1]

    function, params = of_one_input(tmp_path, total, [2]).to_jax()
    compiled = jax.jit(function)
    assert compiled(params, x=np.float32([6, 1]))["y"] == 6
    assert np.isnan(compiled(params, x=np.float32([1, 1]))["y"])
    with pytest.raises(tf.errors.InvalidArgumentError, match="Index 2 is not in a list of size 2"):
        function(params, x=[1.0, 1])


def test_what_needs_values_is_named_in_a_trace(tmp_path):
    model = of_one_input(tmp_path, lambda x: tf.boolean_mask(x, x > 0), [3])
    x, (function, params) = np.float32([1, -1, 2]), model.to_jax()
    assert_close(torch_slope(model, x)[1], [1, 0, 1])
    assert_close(function(params, x=x)["y"], [1, 2])
    with pytest.raises(tf.errors.UnimplementedError, match=r"\(Where\)"):
        jax.jit(function)(params, x=x)


def test_a_loop_with_no_bound_runs_under_jit(tmp_path):
    model = of_one_input(tmp_path, lambda x: tf.while_loop(lambda y: y < 9, tf.square, [x]), [])
    function, params = model.to_jax()
    assert jax.jit(function)(params, x=2.0)["y"] == 16
    assert jax.grad(lambda x: function(params, x=x)["y"])(2.0) == 32


def test_host_ops_are_all_named(tmp_path):
    def hosted(x):
        return tf.cond(
            x[0, 0] > 0, lambda: tf.cholesky(x), lambda: tf.matrix_inverse(x, name="inv")
        )

    model = of_one_input(tmp_path, hosted)
    for export in (model.to_torch, model.to_jax):
        with pytest.raises(
            tf.errors.UnimplementedError, match=r"Cholesky.*\n.*MatrixInverse.*inv'"
        ):
            export()


def test_a_limit_that_the_loop_changes_is_no_trip_count(tmp_path):
    def shrinking(x):
        limit = tf.Variable(6, trainable=False)

        def body(i, y):
            with tf.control_dependencies([limit.assign_sub(1)]):
                return i + 1, y * 2

        return tf.while_loop(lambda i, y: i < limit, body, [0, x])[1]

    x = floats(2, 3)
    function, params = of_one_input(tmp_path, shrinking).to_jax()
    assert_close(function(params, x=x)["y"], x * 8)


def test_the_graphs_own_gradient_of_nested_loops_runs_under_jit(tmp_path):
    def slope(x):
        return tf.gradients(tf.map_fn(lambda row: tf.scan(lambda a, b: a * b + 1, row), x), x)[0]

    model, x = of_one_input(tmp_path, slope), floats(2, 3)
    function, params = model.to_jax()
    assert_close(jax.jit(function)(params, x=x)["y"], model.run("y", x=x))
