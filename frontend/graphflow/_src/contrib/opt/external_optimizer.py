"""SciPy's minimizers over a graph's variables."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from graphflow._src.autodiff import gradients
from graphflow._src.core import defaults
from graphflow._src.core.build import convert_to_tensor
from graphflow._src.core.calls import feed_array, flat_feeds
from graphflow._src.core.defaults import Runner
from graphflow._src.core.scopes import name_scope
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import FeedDict, Fetches
from graphflow._src.ops import arrays
from graphflow._src.ops.elementwise import cast
from graphflow._src.platform import logging
from graphflow._src.variables.variable import Variable, trainable_variables
from graphflow_format.ir.dtypes import Array

Callback = Callable[..., object]
# From a point to a list that holds one value.
_Function = Callable[[Array], Sequence[Array]]
_Bounds = tuple[ArrayLike, ArrayLike]


class ExternalOptimizerInterface:
    """Shows a loss to another library as a function of one vector. Subclasses add `_minimize`.

    Trial points are fed, so the variables change once, when the search has ended.
    """

    def __init__(
        self,
        loss: Tensor,
        var_list: Iterable[Variable] | None = None,
        equalities: Sequence[Tensor] | None = None,
        inequalities: Sequence[Tensor] | None = None,
        var_to_bounds: Mapping[Variable, _Bounds] | None = None,
        **optimizer_kwargs: object,
    ) -> None:
        self._loss = loss
        self._equalities, self._inequalities = list(equalities or ()), list(inequalities or ())
        self.optimizer_kwargs = optimizer_kwargs
        with name_scope("ExternalOptimizer", values=[loss]):
            self._vars = trainable_variables() if var_list is None else list(var_list)
            if not self._vars:
                raise ValueError("No variables to optimize")
            scalars = [loss, *self._equalities, *self._inequalities]
            self._gradients = {y: self._packed_gradient(y) for y in scalars}
            self._new_values = [arrays.placeholder(x.dtype, x.shape) for x in self._vars]
            pairs = zip(self._vars, self._new_values, strict=True)
            self._updates = [x.assign(value).op for x, value in pairs]
        shapes: list[Any] = [x.shape.as_list() for x in self._vars]
        ends = list(itertools.accumulate(int(np.prod(shape)) for shape in shapes))
        self._layout = [
            (slice(start, end), shape, x.dtype.numpy)
            for start, end, shape, x in zip([0, *ends], ends, shapes, self._vars, strict=False)
        ]
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)

    def _packed_gradient(self, y: Tensor) -> Tensor:
        found = gradients(y, self._vars, unconnected_gradients="zero")
        flat = [arrays.reshape(convert_to_tensor(gradient), [-1]) for gradient in found]
        widest = max((x.dtype for x in flat), key=lambda dtype: dtype.size)
        return arrays.concat([cast(x, widest) for x in flat], 0)

    def _bounds(self, given: Mapping[Variable, _Bounds]) -> list[_Bounds]:
        bounds: list[_Bounds] = []
        for x, (_, shape, _) in zip(self._vars, self._layout, strict=True):
            low, high = (np.broadcast_to(b, shape).flat for b in given.get(x, (-np.inf, np.inf)))
            bounds += zip(low, high, strict=True)
        return bounds

    def _unpacked(self, point: Array) -> list[Array]:
        return [point[part].astype(dtype).reshape(shape) for part, shape, dtype in self._layout]

    def minimize(
        self,
        session: Runner | None = None,
        feed_dict: FeedDict | None = None,
        fetches: Sequence[Fetches] | None = None,
        step_callback: Callback | None = None,
        loss_callback: Callback | None = None,
        **run_kwargs: Any,
    ) -> None:
        """Search for a minimum, and assign it to the variables.

        `loss_callback` gets `fetches` at each evaluation, and `step_callback` each new point.
        """
        runner = defaults.session_for(self._loss, session)
        # The data is converted here, and not at each of many thousand evaluations.
        feeds = {}
        for key, value in flat_feeds(feed_dict or {}).items():
            tensor = self._loss.graph.as_graph_element(key, allow_operation=False)
            feeds[tensor] = feed_array(tensor, value)
        handles = [x.handle for x in self._vars]

        def evaluate(point: Array, *wanted: Fetches) -> Any:
            feeds.update(zip(handles, self._unpacked(point), strict=True))
            return runner.run(wanted, feeds)

        def loss_and_gradient(point: Array) -> tuple[np.floating, Array]:
            wanted = self._loss, self._gradients[self._loss], *(fetches or ())
            loss, gradient, *fetched = evaluate(point, *wanted)
            if loss_callback is not None:
                loss_callback(*fetched)
            return loss, gradient

        def function_of(y: Tensor) -> _Function:
            return lambda point: evaluate(point, y)

        start = np.concatenate([np.ravel(x) for x in runner.run(self._vars)])
        best = self._minimize(
            initial_val=start,
            loss_grad_func=loss_and_gradient,
            equality_funcs=[function_of(y) for y in self._equalities],
            equality_grad_funcs=[function_of(self._gradients[y]) for y in self._equalities],
            inequality_funcs=[function_of(y) for y in self._inequalities],
            inequality_grad_funcs=[function_of(self._gradients[y]) for y in self._inequalities],
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda point: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        new_values = dict(zip(self._new_values, self._unpacked(best), strict=True))
        runner.run(self._updates, new_values, **run_kwargs)

    def _minimize(self, **problem: Any) -> Array:
        raise NotImplementedError(f"{type(self).__name__} has no _minimize")


def _as_float64(function: _Function) -> Callable[[Array], Array]:
    return lambda point: np.ravel(function(point)[0]).astype(np.float64)


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Minimizes a loss with `scipy.optimize.minimize`, which gets any other keyword arguments.

    `method` defaults to L-BFGS-B.
    """

    def _minimize(self, **problem: Any) -> Array:
        import scipy.optimize

        def objective(point: Array) -> tuple[float, Array]:
            loss, gradient = problem["loss_grad_func"](point)
            return loss.item(), gradient.astype(np.float64, copy=False)

        constraints = [
            {"type": kind, "fun": _as_float64(value), "jac": _as_float64(gradient)}
            for kind, part in (("eq", "equality"), ("ineq", "inequality"))
            for value, gradient in zip(
                problem[f"{part}_funcs"], problem[f"{part}_grad_funcs"], strict=True
            )
        ]
        settings = {
            "jac": True,
            "callback": problem["step_callback"],
            "constraints": constraints,
            "bounds": problem["packed_bounds"],
        }
        options = {"method": "L-BFGS-B", **problem["optimizer_kwargs"]}
        if reserved := sorted(settings.keys() & options):
            raise ValueError(
                f"{', '.join(reserved)} cannot be passed on to SciPy: use var_to_bounds,"
                " equalities, inequalities or step_callback"
            )
        limits = options.get("options") or {}
        if str(options["method"]).upper() == "TNC" and "maxiter" in limits:
            # SciPy 1.11 renamed this limit, and now ignores the old name.
            options["options"] = {"maxfun": limits["maxiter"], **limits}
            del options["options"]["maxiter"]
        start = problem["initial_val"].astype(np.float64)
        result = scipy.optimize.minimize(objective, start, **settings, **options)
        logging.info(
            "Optimization ended at %f after %s evaluations: %s",
            *(result.fun, result.get("nfev"), result.message),
        )
        return np.asarray(result.x)
