"""Estimator: builds a new graph from a model function for each thing that it is asked to do."""

from __future__ import annotations

import contextlib
import copy
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from graphflow._src.core.config import ConfigProto
from graphflow._src.core.graph import Graph
from graphflow._src.core.scopes import GraphKeys, get_collection
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation
from graphflow._src.core.typing import StrPath
from graphflow._src.data.dataset import Dataset
from graphflow._src.estimator import files, serving
from graphflow._src.estimator.calling import (
    all_of,
    call_with,
    parameters_of,
    require_parameters,
    require_steps,
)
from graphflow._src.estimator.config import RunConfig, agreed_folder
from graphflow._src.estimator.files import Results
from graphflow._src.estimator.sessions import (
    IteratorInitializerHook,
    evaluated,
    examples_in,
    selected,
    trained,
)
from graphflow._src.estimator.spec import Batch, EstimatorSpec, Hooks, Metrics, ModeKeys
from graphflow._src.interop.tensorflow.saved_model.builder import SavedModelBuilder
from graphflow._src.interop.tensorflow.saved_model.tag_constants import SERVING
from graphflow._src.io.filesystem import Path
from graphflow._src.ops.control import group
from graphflow._src.platform import logging
from graphflow._src.train.checkpoint_reading import DeferredReads, list_variables, load_variable
from graphflow._src.train.checkpoint_state import checkpoint_exists, latest_checkpoint
from graphflow._src.train.hook_protocol import SessionRunHook
from graphflow._src.train.hooks import CheckpointSaverListener, StopAtStepHook
from graphflow._src.train.monitored import ChiefSessionCreator, MonitoredSession
from graphflow._src.train.saver import Saver
from graphflow._src.train.scaffold import Scaffold
from graphflow._src.train.step import create_global_step
from graphflow._src.train.warm_starting import Selection, VocabInfo, warm_start
from graphflow_format.errors import NotFoundError
from graphflow_format.ir.dtypes import Array

# It takes any of `mode`, `params` and `config`, and gives a Dataset or its element's tensors:
# the features, or a pair of them and the labels.
InputFn = Callable[..., Dataset | Batch]
ModelFn = Callable[..., "EstimatorSpec | _Convertible"]
MODEL_FN_PARAMETERS = "features", "labels", "mode", "params", "config"


@runtime_checkable
class _Convertible(Protocol):
    def as_estimator_spec(self) -> EstimatorSpec: ...


class WarmStartSettings(NamedTuple):
    """The arguments of `tf.train.warm_start`, for an Estimator that has no checkpoint yet."""

    ckpt_to_initialize_from: Path
    vars_to_warm_start: Selection = ".*"
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None
    var_name_to_prev_var_name: Mapping[str, str] | None = None


WarmStart = Path | WarmStartSettings | None


def _settings(source: WarmStart) -> WarmStartSettings | None:
    if source is None or isinstance(source, WarmStartSettings):
        return source
    if not isinstance(source, (str, bytes, os.PathLike)):
        raise ValueError(f"warm_start_from must be a path or a WarmStartSettings, not {source!r}")
    exported = os.path.join(os.fsdecode(source), "variables", "variables")
    return WarmStartSettings(exported if checkpoint_exists(exported) else source)


class Estimator:
    """Trains, evaluates and exports the model of `model_fn`, with checkpoints in `model_dir`.

    `model_fn` takes `features` and any of `labels`, `mode`, `params` and `config`, and gives an
    EstimatorSpec.
    """

    def __init__(
        self,
        model_fn: ModelFn,
        model_dir: StrPath | None = None,
        config: RunConfig | None = None,
        params: object = None,
        warm_start_from: WarmStart = None,
    ) -> None:
        if not isinstance(config := config or RunConfig(), RunConfig):
            raise ValueError(f"config must be an instance of RunConfig, not {config!r}")
        require_parameters("model_fn", model_fn, MODEL_FN_PARAMETERS)
        needed = {"features", *(() if params is None else ["params"])}
        if lacking := needed.difference(parameters_of(model_fn)):
            raise ValueError(f"model_fn must include the argument {min(lacking)}")
        self._warm_start_settings = _settings(warm_start_from)
        if not (folder := agreed_folder(model_dir or None, config.model_dir)):
            folder = tempfile.mkdtemp()
            logging.warning("Using temporary folder as model directory: %s", folder)
        self._session_config = config.session_config or ConfigProto(allow_soft_placement=True)
        self._config = config.replace(model_dir=folder, session_config=self._session_config)
        self._model_dir, self._model_fn = folder, model_fn
        self._params = copy.deepcopy(params or {})

    @property
    def model_dir(self) -> str:
        return self._model_dir

    @property
    def config(self) -> RunConfig:
        return self._config.replace()

    @property
    def params(self) -> Any:
        return copy.deepcopy(self._params)

    @property
    def model_fn(self) -> Callable[..., EstimatorSpec]:
        """A function of `features`, `labels`, `mode` and `config`, with `params` filled in."""
        return self._call_model_fn

    def eval_dir(self, name: str | None = None) -> str:
        """The folder in which the evaluations of that name are recorded."""
        return os.path.join(self._model_dir, f"eval_{name}" if name else "eval")

    def latest_checkpoint(self) -> str | None:
        return latest_checkpoint(self._model_dir)

    def _trained_checkpoint(self) -> str:
        if path := self.latest_checkpoint():
            return path
        raise ValueError(f"Could not find trained model in model_dir: {self._model_dir}.")

    def get_variable_names(self) -> list[str]:
        """The names in the latest checkpoint."""
        return [name for name, _ in list_variables(self._trained_checkpoint())]

    def get_variable_value(self, name: str) -> Array:
        """A value in the latest checkpoint."""
        return load_variable(self._trained_checkpoint(), name)

    # Building

    @contextlib.contextmanager
    def _new_graph(self) -> Iterator[Graph]:
        with Graph().as_default() as graph:
            graph.seed = self._config.tf_random_seed
            create_global_step(graph)
            yield graph

    def _params_for(self, mode: str) -> object:
        return self.params

    def _call_input_fn(self, input_fn: InputFn, mode: str) -> Dataset | Batch:
        return call_with(input_fn, mode=mode, params=self._params_for(mode), config=self.config)

    def _call_model_fn(
        self, features: Batch, labels: Batch, mode: str, config: RunConfig
    ) -> EstimatorSpec:
        return self._spec(features, labels, mode, config, self._params_for(mode))

    def _spec(
        self, features: Batch, labels: Batch, mode: str, config: RunConfig, params: object
    ) -> EstimatorSpec:
        if labels is not None and "labels" not in parameters_of(self._model_fn):
            raise ValueError("model_fn does not take labels, but input_fn returns labels.")
        offered = zip(MODEL_FN_PARAMETERS, (features, labels, mode, params, config), strict=True)
        spec = call_with(self._model_fn, **dict(offered))
        spec = spec.as_estimator_spec() if isinstance(spec, _Convertible) else spec
        if not isinstance(spec, EstimatorSpec):
            raise ValueError(f"model_fn should return an EstimatorSpec, not {spec!r}")
        return spec

    def _build(
        self, input_fn: InputFn, mode: str, hooks: Hooks, restores: bool
    ) -> tuple[EstimatorSpec, list[SessionRunHook]]:
        """The model in the default graph, and the hooks that its input needs, before `hooks`."""
        all_hooks, pretrained = list(all_of(SessionRunHook, hooks)), DeferredReads()
        element = self._call_input_fn(input_fn, mode)
        if isinstance(element, Dataset):
            iterator = element.make_initializable_iterator()
            all_hooks.insert(0, IteratorInitializerHook(iterator))
            element = iterator.get_next()
        pair = element if isinstance(element, (list, tuple)) else (element, None)
        if len(pair) != 2:
            raise ValueError(f"input_fn should return (features, labels), not {len(pair)} items")
        labels = None if mode == ModeKeys.PREDICT else pair[1]
        spec = self._call_model_fn(pair[0], labels, mode, self.config)
        if not restores:
            if self._warm_start_settings:
                warm_start(*self._warm_start_settings)
            if pretrained:
                spec.scaffold.init_feed_dict = {
                    **pretrained,
                    **(spec.scaffold.init_feed_dict or {}),
                }
        return spec, all_hooks

    def _checkpoint_or_none(self, given: StrPath | None, purpose: str) -> StrPath | None:
        if not (path := given or self.latest_checkpoint()):
            logging.info("No trained model in %s, so initializing to %s.", self.model_dir, purpose)
        return path

    def _creator(self, scaffold: Scaffold, path: StrPath | None) -> ChiefSessionCreator:
        master = self._config.evaluation_master
        return ChiefSessionCreator(scaffold, master, self._session_config, None, path)

    # Running

    def train(
        self,
        input_fn: InputFn,
        hooks: Hooks = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> Self:
        """Train until the input ends, for `steps` more steps, or up to global step `max_steps`."""
        if steps is not None and max_steps is not None:
            raise ValueError("Can not provide both steps and max_steps.")
        require_steps(steps=steps, max_steps=max_steps)
        listeners, path = (
            all_of(CheckpointSaverListener, saving_listeners),
            self.latest_checkpoint(),
        )
        if max_steps and path and load_variable(path, GraphKeys.GLOBAL_STEP) >= max_steps:
            logging.info("Skipping training since max_steps has already saved.")
            return self
        with self._new_graph() as graph, graph.device(self._config.device_fn):
            spec, all_hooks = self._build(input_fn, ModeKeys.TRAIN, hooks, bool(path))
            if steps or max_steps:
                all_hooks.append(StopAtStepHook(steps, max_steps))
            loss = trained(spec, self._config, all_hooks, listeners)
        logging.info("Loss for final step: %s.", loss)
        return self

    def evaluate(
        self,
        input_fn: InputFn,
        steps: int | None = None,
        hooks: Hooks = None,
        checkpoint_path: StrPath | None = None,
        name: str | None = None,
    ) -> Results:
        """The metrics, the mean "loss" and the "global_step", over `steps` batches or all."""
        path = self._checkpoint_or_none(checkpoint_path, "evaluate")
        return self._evaluate(input_fn, steps, hooks, path, name)

    def _evaluate(
        self,
        input_fn: InputFn,
        steps: int | None,
        hooks: Hooks,
        path: StrPath | None,
        name: str | None,
        init_fn: Callable[[Scaffold, Session], object] | None = None,
    ) -> Results:
        require_steps(steps=steps)
        with self._new_graph():
            spec, all_hooks = self._build(input_fn, ModeKeys.EVAL, hooks, bool(path))
            scaffold = Scaffold(init_fn=init_fn, copy_from_scaffold=spec.scaffold)
            results = evaluated(spec, scaffold, self._creator(scaffold, path), all_hooks, steps)
            files.write_results(self.eval_dir(name), results, path)
        return results

    def predict(
        self,
        input_fn: InputFn,
        predict_keys: Collection[str] | None = None,
        hooks: Hooks = None,
        checkpoint_path: StrPath | None = None,
        yield_single_examples: bool = True,
    ) -> Iterator[Any]:
        """The predictions for each example, or for each batch, until the input ends."""
        path = self._checkpoint_or_none(checkpoint_path, "predict")
        with self._new_graph() as graph:
            spec, all_hooks = self._build(input_fn, ModeKeys.PREDICT, hooks, bool(path))
            wanted = selected(spec.predictions, predict_keys)
            session = MonitoredSession(
                self._creator(spec.scaffold, path), [*all_hooks, *spec.prediction_hooks]
            )
        with session:
            while not session.should_stop():
                with graph.as_default():  # but not while the caller has control
                    batch = session.run(wanted)
                yield from examples_in(batch) if yield_single_examples else [batch]

    # Exporting

    def export_saved_model(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: serving.ReceiverFn,
        assets_extra: Mapping[str, StrPath] | None = None,
        as_text: bool = False,
        checkpoint_path: StrPath | None = None,
        experimental_mode: str = ModeKeys.PREDICT,
    ) -> bytes:
        """Write a SavedModel to a new folder in `export_dir_base`, and give its path."""
        if experimental_mode != ModeKeys.PREDICT:
            raise NotImplementedError("Only the graph that predicts can be exported")
        arguments = serving_input_receiver_fn, assets_extra, as_text, checkpoint_path
        return self.export_savedmodel(export_dir_base, *arguments, strip_default_attrs=True)

    def export_savedmodel(
        self,
        export_dir_base: Path,
        serving_input_receiver_fn: serving.ReceiverFn,
        assets_extra: Mapping[str, StrPath] | None = None,
        as_text: bool = False,
        checkpoint_path: StrPath | None = None,
        strip_default_attrs: bool = False,
    ) -> bytes:
        """The older name of `export_saved_model`."""
        if not callable(serving_input_receiver_fn):
            raise ValueError("An input_receiver_fn must be defined.")
        path = checkpoint_path or self.latest_checkpoint() or self._checkpoint_to_start_from()

        def write(folder: str) -> None:
            saver = spec.scaffold.saver or Saver()
            init_op = spec.scaffold.local_init_op or Scaffold.default_local_init_op()
            init_op = init_op if isinstance(init_op, Operation) else group(init_op)
            signatures = serving.signatures(receiver, spec.export_outputs or {})
            assets, builder = get_collection(GraphKeys.ASSET_FILEPATHS), SavedModelBuilder(folder)
            with Session(config=self._session_config) as session:
                try:
                    saver.restore(session, path)
                except NotFoundError as error:
                    raise ValueError(f"model_fn needs other variables: {error.message}") from None
                builder.add_meta_graph_and_variables(
                    session, [SERVING], signatures, assets, None, True, init_op,
                    strip_default_attrs, saver,
                )  # fmt: skip
            builder.save(as_text)

        with self._new_graph():
            DeferredReads()
            receiver = serving_input_receiver_fn()
            spec = self._spec_to_export(receiver.features)
            return files.write_export(export_dir_base, write, assets_extra)

    def _spec_to_export(self, features: Batch) -> EstimatorSpec:
        return self._call_model_fn(features, None, ModeKeys.PREDICT, self.config)

    def _checkpoint_to_start_from(self) -> Path | None:
        if self._warm_start_settings is None:
            return self._trained_checkpoint()
        source = self._warm_start_settings.ckpt_to_initialize_from
        return latest_checkpoint(source) if os.path.isdir(source) else source


def add_metrics(estimator: Estimator, metric_fn: Callable[..., Metrics]) -> Estimator:
    """The same model, with the metrics that `metric_fn` gives too.

    That takes any of `features`, `labels`, `predictions` and `config`.
    """
    require_parameters("metric_fn", metric_fn, ("features", "labels", "predictions", "config"))

    def model_fn(features: Batch, labels: Batch, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.EVAL:
            return spec
        offered = {"features": features, "labels": labels, "predictions": spec.predictions}
        added = call_with(metric_fn, config=config, **offered)
        return spec._replace(eval_metric_ops={**spec.eval_metric_ops, **added})

    return Estimator(model_fn, None, estimator.config, None, estimator._warm_start_settings)
