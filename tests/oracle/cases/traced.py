"""tf.function, tf.GradientTape and tf.py_function in graph mode."""

from helpers import f32, repeat, run


def side_effects_run_in_order(tf):
    v = tf.Variable(1.0, use_resource=True)

    @tf.function
    def step(x):
        before = v * x
        v.assign_add(1.0)
        between = v + 0
        tf.cond(x > 0, lambda: [v.assign(v * 10), x][1], lambda: x)
        return before, between, v + 0

    return repeat(tf, step(tf.constant(2.0)), 2)


def function_with_no_result(tf):
    v = tf.Variable(1.0, use_resource=True)

    @tf.function(input_signature=[tf.TensorSpec([None])])
    def add(x):
        v.assign_add(tf.reduce_sum(x))

    with tf.control_dependencies([add([1, 2])]):
        after = v.read_value()
    return run(tf, after)


def error_outside_the_signature(tf):
    tf.function(tf.square, [tf.TensorSpec([2])])(tf.ones([3]))


def error_of_an_unused_assertion(tf):
    @tf.function
    def checked(x):
        tf.Assert(x > 0, [x])
        return 5

    run(tf, checked(tf.placeholder_with_default(-1, [])))


def tape_sees_only_its_own_ops(tf):
    v, x, unwatched = tf.Variable(3.0, use_resource=True), tf.constant(2.0), tf.constant(5.0)
    outside = x * x
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        with tape.stop_recording():
            paused = x * v
        y = v * v * x + outside + paused + unwatched
    later = y * 2
    found = tape.gradient(y, {"v": v, "x": x, "unwatched": unwatched})
    absent = [found.pop("unwatched") is None, tape.gradient(later, x) is None]
    return [run(tf, [found["v"], found["x"]]), absent, len(tape.watched_variables())]


def nested_tapes(tf):
    x = tf.constant(2.0)
    with tf.GradientTape() as outer:
        outer.watch(x)
        with tf.GradientTape() as inner:
            inner.watch(x)
            y = x * x * x
        slope = inner.gradient(y, x)
    return run(tf, [slope, outer.gradient(slope, x)])


def error_tape_used_twice(tf):
    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * x
    tape.gradient(y, x)
    tape.gradient(y, x)


def py_function_of_values(tf):
    def measured(word, scale):
        return len(word.numpy().decode()) * scale.numpy(), word.numpy().upper()

    return run(tf, tf.py_function(measured, ["né", 3], [tf.int32, tf.string]))


def py_function_has_a_gradient(tf):
    def piecewise(x, count):
        return x**2 if tf.reduce_sum(x) > 0 else x * float(count)

    x = tf.placeholder(tf.float32, [2])
    y = tf.py_function(piecewise, [x, 3.0], tf.float32)
    wanted = [y, *tf.gradients(y, x)]
    return [run(tf, wanted, {x: value}) for value in (f32(1, 2), f32(-1, -2))]
