"""Optimizers and learning-rate schedules."""

from helpers import INF, apply, f32, names, ramp, run, schedule, started, train_dense, train_sparse


def optim_sgd_dense(tf):
    return train_dense(tf, tf.train.GradientDescentOptimizer(0.1))


def optim_momentum_two_lookups_stay_sparse(tf):
    optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
    return train_sparse(tf, optimizer, penalty=lambda w: tf.nn.l2_loss(tf.gather(w, [1])))


def optim_adam_dense(tf):
    return train_dense(tf, tf.train.AdamOptimizer(0.1))


def optim_adam_sparse(tf):
    return train_sparse(tf, tf.train.AdamOptimizer(0.1))


def optim_adagrad_dense(tf):
    return train_dense(tf, tf.train.AdagradOptimizer(0.3))


def optim_adagrad_sparse(tf):
    return train_sparse(tf, tf.train.AdagradOptimizer(0.3, initial_accumulator_value=0.5))


def optim_rmsprop_dense(tf):
    return train_dense(tf, tf.train.RMSPropOptimizer(0.1))


def optim_rmsprop_momentum_and_epsilon(tf):
    return train_dense(tf, tf.train.RMSPropOptimizer(0.1, 0.8, 0.5, epsilon=0.5))


def optim_rmsprop_centered_dense(tf):
    return train_dense(tf, tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True))


def optim_rmsprop_centered_sparse(tf):
    return train_sparse(tf, tf.train.RMSPropOptimizer(0.1, momentum=0.5, centered=True))


def optim_ftrl_regularized(tf):
    return train_dense(tf, tf.train.FtrlOptimizer(0.5, -0.4, 0.2, 0.3, 0.1))


def optim_ftrl_sparse(tf):
    return train_sparse(tf, tf.train.FtrlOptimizer(0.5, l1_regularization_strength=0.1))


def optim_proximal_sgd_dense(tf):
    return train_dense(tf, tf.train.ProximalGradientDescentOptimizer(0.1, 0.5, 0.2))


def optim_proximal_adagrad_dense(tf):
    return train_dense(tf, tf.train.ProximalAdagradOptimizer(0.3, 0.1, 0.5, 0.2))


def optim_proximal_adagrad_sparse(tf):
    return train_sparse(tf, tf.train.ProximalAdagradOptimizer(0.3, 0.1, 0.5, 0.2))


def optim_adagrad_da_sparse(tf):
    step = tf.Variable(2, dtype=tf.int64, trainable=False)
    return train_sparse(tf, tf.train.AdagradDAOptimizer(0.5, step, 0.1, 0.05, 0.1))


def optim_momentum_with_changing_rate(tf):
    w, rate = tf.Variable([1.0, -2.0]), tf.placeholder(tf.float32, [])
    step = tf.train.MomentumOptimizer(rate, 0.9).minimize(tf.nn.l2_loss(w))
    with started(tf) as sess:
        for value in (0.5, 0.1, 0.0, 0.01, 0.2):
            sess.run(step, {rate: value})
        return sess.run(w)


def optim_slot_variable_names(tf):
    loss = tf.square(tf.Variable(1.0, name="w"))
    tf.train.AdamOptimizer().minimize(loss)
    tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
    tf.train.RMSPropOptimizer(0.1).minimize(loss)
    return [names(tf.global_variables()), names(tf.trainable_variables())]


def optim_decayed_rate_uses_step_before_increment(tf):
    counter = tf.Variable(0, trainable=False)
    optimizer = tf.train.GradientDescentOptimizer(tf.train.exponential_decay(0.3, counter, 1, 0.5))
    return train_dense(tf, optimizer, global_step=counter)


def optim_var_list_and_untrainable_stay_fixed(tf):
    a, b, c = tf.Variable(1.0), tf.Variable(2.0), tf.Variable(3.0, trainable=False)
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    steps = [optimizer.minimize(a * b * c, var_list=[a]), optimizer.minimize(a * b * c)]
    with started(tf) as sess:
        return [sess.run(fetch) for fetch in (steps[0], [a, b, c], steps[1], [a, b, c])]


def optim_vector_loss_is_summed(tf):
    w = tf.Variable([1.0, 2.0])
    step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(w))
    with started(tf) as sess:
        return [sess.run(step), sess.run(w)]


def optim_apply_fed_gradients(tf):
    w, gradient = tf.Variable([1.0, 2.0]), tf.placeholder(tf.float32, [2])
    step = tf.train.AdamOptimizer(0.1).apply_gradients([(gradient, w)])
    with started(tf) as sess:
        for value in ([1, 0], [-3, 0], [0, 1e-8]):
            sess.run(step, {gradient: value})
        return sess.run(w)


def optim_clip_by_global_norm(tf):
    tensors = [tf.constant([3.0, 4.0]), None, tf.constant([[12.0]])]
    (a, missing, b), norm = tf.clip_by_global_norm(tensors, 6.5)
    return [missing is None, run(tf, [a, b, norm, tf.clip_by_global_norm([a], 100.0)[0]])]


def optim_clip_by_global_norm_of_zero_and_inf(tf):
    inputs = (f32(0, 0), f32(INF, 1))
    return [apply(tf, lambda a: tf.clip_by_global_norm([a], 1.0), x) for x in inputs]


def optim_global_norm_does_not_merge_duplicate_rows(tf):
    w = tf.Variable(ramp(3, 2))
    (clipped,), norm = tf.clip_by_global_norm(tf.gradients(tf.gather(w, [1, 1, 1, 2]), w), 1.0)
    return run(tf, [tf.convert_to_tensor(clipped), norm])


def optim_exponential_decay_staircase(tf):
    return schedule(tf, lambda step: tf.train.exponential_decay(1.0, step, 4, 0.5, True))


def optim_piecewise_constant_boundaries(tf):
    return schedule(tf, lambda step: tf.train.piecewise_constant(step, [4, 8], [1.0, 0.5, 0.1]))


def optim_polynomial_decay_cycle(tf):
    return schedule(tf, lambda step: tf.train.polynomial_decay(1.0, step, 4, 0.1, cycle=True))


def optim_natural_exp_decay(tf):
    return schedule(tf, lambda step: tf.train.natural_exp_decay(1.0, step, 4, 0.5))


def optim_cosine_decay_restarts(tf):
    return schedule(tf, lambda step: tf.train.cosine_decay_restarts(1.0, step, 6, m_mul=0.5))


def optim_moving_average_of_variable(tf):
    v = tf.Variable(10.0, name="v")
    ema = tf.train.ExponentialMovingAverage(0.9)
    update = ema.apply([v])
    with started(tf) as sess:
        for value in (0.0, 4.0):
            sess.run(v.assign(value))
            sess.run(update)
        return [sess.run(ema.average(v)), ema.average_name(v), sorted(ema.variables_to_restore())]


def optim_moving_average_of_tensor_starts_at_zero(tf):
    x = tf.constant([4.0, 8.0]) * 1
    ema = tf.train.ExponentialMovingAverage(0.75)
    update = ema.apply([x])
    with started(tf) as sess:
        return [sess.run(fetch) for fetch in (update, update, ema.average(x))]
