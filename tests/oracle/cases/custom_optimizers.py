"""Optimizers written as public programs write them."""

from helpers import names, train_dense, train_sparse


def _amsgrad(tf):
    class AMSGrad(tf.train.Optimizer):
        def __init__(self):
            super().__init__(False, "AMSGrad")

        def _create_slots(self, var_list):
            first = min(var_list, key=lambda v: v.name)
            self._create_non_slot_variable(0.9, "power", colocate_with=first)
            for v in var_list:
                self._zeros_slot(v, "m", self._name)
                self._get_or_make_slot(v, tf.ones_like(v.initial_value), "top", self._name)
                self._get_or_make_slot_with_initializer(
                    v, tf.constant_initializer(0.5), v.shape, v.dtype.base_dtype, "v", self._name
                )

        def _prepare(self):
            self._rate = tf.convert_to_tensor(self._call_if_callable(lambda: 0.1), name="rate")

        def _power(self):
            return self._get_non_slot_variable("power", graph=tf.get_default_graph())

        def _step(self, var, add):
            m, v, top = (self.get_slot(var, name) for name in ("m", "v", "top"))
            m_t = tf.assign(m, m * 0.9, use_locking=self._use_locking)
            with tf.control_dependencies([m_t]):
                m_t = add(m, lambda g: 0.1 * g)
            v_t = add(v, tf.square)
            top_t = top.assign(tf.maximum(top, v_t))
            rate = tf.cast(self._rate / (1 - self._power()), var.dtype.base_dtype)
            return tf.group(tf.assign_sub(var, rate * m_t / tf.sqrt(top_t)), m_t, top_t)

        def _apply_dense(self, grad, var):
            return self._step(var, lambda slot, f: tf.assign_add(slot, f(grad)))

        def _apply_sparse(self, grad, var):
            return self._step(var, lambda x, f: tf.scatter_add(x, grad.indices, f(grad.values)))

        def _finish(self, update_ops, name_scope):
            with tf.control_dependencies(update_ops), tf.colocate_with(self._power()):
                decayed = self._power().assign(self._power() * 0.9)
            return tf.group(*update_ops, decayed, name=name_scope)

    return AMSGrad()


def slots_dense(tf):
    return [train_dense(tf, _amsgrad(tf)), names(tf.global_variables())]


def slots_sparse(tf):
    return train_sparse(tf, _amsgrad(tf))


def own_apply_gradients(tf):
    class Decayed(tf.train.Optimizer):
        def apply_gradients(self, grads_and_vars, global_step=None, name=None):
            updates = []
            for grad, var in grads_and_vars:
                m = tf.get_variable(
                    f"{var.op.name}/m", var.shape.as_list(), initializer=tf.zeros_initializer()
                )
                new_m = tf.multiply(0.9, m) + tf.multiply(0.1, grad)
                updates += [var.assign(var - 0.1 * (new_m + 0.01 * var)), m.assign(new_m)]
            return tf.group(*updates, name=name)

    return train_dense(tf, Decayed(False, "Decayed"))


def wrapper_that_calls_the_hooks_of_another(tf):
    class Halved(tf.train.Optimizer):
        def __init__(self, inner):
            super().__init__(use_locking=False, name="Halved")
            self._inner = inner

        def _create_slots(self, var_list):
            self._assert_valid_dtypes(var_list)
            self._inner._create_slots(var_list)

        def _prepare(self):
            self._inner._prepare()

        def _apply_dense(self, grad, var):
            return self._inner._apply_dense(grad / 2, var)

    return train_dense(tf, Halved(tf.train.MomentumOptimizer(0.1, 0.9)))


def subclass_of_adam(tf):
    class Lazy(tf.train.AdamOptimizer):
        def _apply_sparse(self, grad, var):
            power1, power2 = self._get_beta_accumulators()
            rate = self._lr_t * tf.sqrt(1 - power2) / (1 - power1)
            m, v, rows = self.get_slot(var, "m"), self.get_slot(var, "v"), grad.indices
            new_m = self._beta1_t * tf.gather(m, rows) + (1 - self._beta1_t) * grad.values
            new_v = self._beta2_t * tf.gather(v, rows) + (1 - self._beta2_t) * grad.values**2
            step = rate * new_m / (tf.sqrt(new_v) + self._epsilon_t)
            slots = tf.scatter_update(m, rows, new_m), tf.scatter_update(v, rows, new_v)
            return tf.group(tf.scatter_sub(var, rows, step), *slots)

    return train_sparse(tf, Lazy(0.1))
