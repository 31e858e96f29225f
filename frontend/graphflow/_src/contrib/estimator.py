"""tf.contrib.estimator and tf.contrib.predictor: heads as functions, and models as functions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

from graphflow._src.core.config import ConfigProto
from graphflow._src.core.graph import Graph
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operand, Operation, Tensor
from graphflow._src.core.typing import Activation, TensorLike
from graphflow._src.estimator import heads, serving
from graphflow._src.estimator.config import RunConfig
from graphflow._src.estimator.estimator import Estimator
from graphflow._src.estimator.head import Head, LossFn, MultiHead, WeightColumn
from graphflow._src.estimator.spec import Batch, EstimatorSpec, ModeKeys
from graphflow._src.interop.tensorflow.saved_model import loader
from graphflow._src.interop.tensorflow.saved_model.utils import get_tensor_from_tensor_info
from graphflow._src.io.filesystem import Path
from graphflow._src.losses import Reduction
from graphflow._src.ops.clip import clip_by_global_norm
from graphflow._src.train.checkpoint_reading import DeferredReads
from graphflow._src.train.monitored import ChiefSessionCreator
from graphflow._src.train.optimizer import DelegatingOptimizer, Optimizer
from graphflow._src.train.step import create_global_step
from graphflow._src.variables.variable import Variable
from graphflow_format.ir.dtypes import Array
from graphflow_format.tensorflow import messages

_MEAN = Reduction.SUM_OVER_BATCH_SIZE


def binary_classification_head(
    weight_column: WeightColumn = None, thresholds: Sequence[float] | None = None,
    label_vocabulary: heads.Vocabulary = None, loss_reduction: str = _MEAN, loss_fn: LossFn = None,
    name: str | None = None,
) -> heads.BinaryClassHead:  # fmt: skip
    """A head for two classes."""
    return heads.with_trapezoids(heads.BinaryClassHead(**locals()))


def multi_class_head(
    n_classes: int, weight_column: WeightColumn = None, label_vocabulary: heads.Vocabulary = None,
    loss_reduction: str = _MEAN, loss_fn: LossFn = None, name: str | None = None,
) -> heads.MultiClassHead:  # fmt: skip
    """A head for one of three or more classes."""
    return heads.MultiClassHead(**locals())


def multi_label_head(
    n_classes: int, weight_column: WeightColumn = None, thresholds: Sequence[float] | None = None,
    label_vocabulary: heads.Vocabulary = None, loss_reduction: str = _MEAN, loss_fn: LossFn = None,
    classes_for_class_based_metrics: Sequence[int | str] | None = None, name: str | None = None,
) -> heads.MultiLabelHead:  # fmt: skip
    """A head for any number of classes for each example."""
    return heads.with_trapezoids(heads.MultiLabelHead(**locals()))


def regression_head(
    weight_column: WeightColumn = None, label_dimension: int = 1, loss_reduction: str = _MEAN,
    loss_fn: LossFn = None, inverse_link_fn: Activation | None = None, name: str | None = None,
) -> heads.RegressionHead:  # fmt: skip
    """A head for numbers."""
    return heads.RegressionHead(**locals())


def multi_head(heads: Sequence[Head], head_weights: Sequence[float] | None = None) -> MultiHead:
    """A head whose loss is the weighted sum of several named heads' losses."""
    return MultiHead(heads, head_weights)


class _Clipping(DelegatingOptimizer):
    def __init__(self, optimizer: Optimizer, clip_norm: float) -> None:
        super().__init__(optimizer, f"ClipByNorm{optimizer.get_name()}")
        self._norm = clip_norm

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[TensorLike | None, Variable]],
        global_step: Operand | None = None,
        name: str | None = None,
    ) -> Operation:
        gradients, variables = zip(*grads_and_vars, strict=True)
        clipped = zip(clip_by_global_norm(gradients, self._norm)[0], variables, strict=True)
        return super().apply_gradients(clipped, global_step, name)


def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: float) -> Optimizer:
    """An optimizer that first scales the gradients down to a global norm of `clip_norm`."""
    return _Clipping(optimizer, clip_norm)


def _forwarded(name: str, feature: Batch) -> Tensor:
    if not isinstance(feature, Tensor):
        raise ValueError(f"The forwarded feature {name} must be a dense Tensor, not {feature!r}")
    return feature


def forward_features(estimator: Estimator, keys: str | Sequence[str] | None = None) -> Estimator:
    """The same model, with the features of these `keys`, or all, among its predictions."""
    names = [keys] if isinstance(keys, str) else keys

    def model_fn(features: Batch, labels: Batch, mode: str, config: RunConfig) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if mode != ModeKeys.PREDICT:
            return spec
        if not (isinstance(features, Mapping) and isinstance(spec.predictions, Mapping)):
            raise ValueError("To forward features, both they and the predictions must be dicts")
        wanted = list(features if names is None else names)
        if unfit := [x for x in wanted if x not in features or x in spec.predictions]:
            raise ValueError(f"{unfit} must be among the features, and not among the predictions")
        added = {name: _forwarded(name, features[name]) for name in wanted}
        outputs = {
            key: serving.PredictOutput(x.outputs | added)
            if isinstance(x, serving.PredictOutput) and key in ("predict", "serving_default")
            else x
            for key, x in (spec.export_outputs or {}).items()
        }
        return spec._replace(predictions={**spec.predictions, **added}, export_outputs=outputs)

    return Estimator(model_fn, config=estimator.config)


class Predictor:
    """A function from a dict of a signature's inputs to a dict of its outputs."""

    def __init__(self, session: Session, signature: messages.SignatureDef) -> None:
        self.session, self.graph = session, session.graph
        self.feed_tensors, self.fetch_tensors = (
            {name: get_tensor_from_tensor_info(x, self.graph) for name, x in side.items()}
            for side in (signature.inputs, signature.outputs)
        )

    def __call__(self, input_dict: Mapping[str, object]) -> dict[str, Array]:
        if unknown := sorted(input_dict.keys() - self.feed_tensors.keys()):
            raise ValueError(f"Got unexpected keys {unknown}: there are {list(self.feed_tensors)}")
        feeds = {self.feed_tensors[name]: x for name, x in input_dict.items()}
        results: dict[str, Array] = self.session.run(self.fetch_tensors, feeds)
        return results


def _chosen(
    signatures: Mapping[str, messages.SignatureDef], key: str | None
) -> messages.SignatureDef:
    if (key := key or "serving_default") not in signatures:
        raise ValueError(f"There is no signature {key!r}, but there are {sorted(signatures)}")
    return signatures[key]


def from_saved_model(
    export_dir: Path,
    signature_def_key: str | None = None,
    signature_def: messages.SignatureDef | None = None,
    input_names: Mapping[str, str] | None = None,
    output_names: Mapping[str, str] | None = None,
    tags: str | None = None,
    graph: Graph | None = None,
    config: ConfigProto | None = None,
) -> Predictor:
    """A Predictor for a SavedModel's signature, or for the tensors of these names."""
    with (graph or Graph()).as_default():
        session = Session(config=config)
        loaded = loader.load(session, (tags or "serve").split(","), os.fsdecode(export_dir))
    if input_names or output_names:
        inputs, outputs = (
            {key: {"name": name} for key, name in (side or {}).items()}
            for side in (input_names, output_names)
        )
        signature_def = messages.SignatureDef(inputs=inputs, outputs=outputs)
    return Predictor(session, signature_def or _chosen(loaded.signature_def, signature_def_key))


def from_estimator(
    estimator: Estimator,
    serving_input_receiver_fn: serving.ReceiverFn,
    output_key: str | None = None,
    graph: Graph | None = None,
    config: ConfigProto | None = None,
) -> Predictor:
    """A Predictor for an Estimator's latest checkpoint, which builds and restores only once."""
    with (graph or Graph()).as_default():
        create_global_step()
        DeferredReads()
        receiver = serving_input_receiver_fn()
        spec = estimator._spec_to_export(receiver.features)
        signature = _chosen(serving.signatures(receiver, spec.export_outputs or {}), output_key)
        creator = ChiefSessionCreator(
            spec.scaffold, "", config, None, estimator._trained_checkpoint()
        )
        return Predictor(creator.create_session(), signature)
