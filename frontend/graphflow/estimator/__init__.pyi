from graphflow._src.estimator.config import RunConfig as RunConfig
from graphflow._src.estimator.estimator import Estimator as Estimator
from graphflow._src.estimator.estimator import WarmStartSettings as WarmStartSettings
from graphflow._src.estimator.estimator import add_metrics as add_metrics
from graphflow._src.estimator.exporters import BestExporter as BestExporter
from graphflow._src.estimator.exporters import Exporter as Exporter
from graphflow._src.estimator.exporters import FinalExporter as FinalExporter
from graphflow._src.estimator.exporters import LatestExporter as LatestExporter
from graphflow._src.estimator.head import Head as Head
from graphflow._src.estimator.head import MultiHead as MultiHead
from graphflow._src.estimator.heads import BinaryClassHead as BinaryClassHead
from graphflow._src.estimator.heads import LogisticRegressionHead as LogisticRegressionHead
from graphflow._src.estimator.heads import MultiClassHead as MultiClassHead
from graphflow._src.estimator.heads import MultiLabelHead as MultiLabelHead
from graphflow._src.estimator.heads import PoissonRegressionHead as PoissonRegressionHead
from graphflow._src.estimator.heads import RegressionHead as RegressionHead
from graphflow._src.estimator.premade import BaselineClassifier as BaselineClassifier
from graphflow._src.estimator.premade import BaselineEstimator as BaselineEstimator
from graphflow._src.estimator.premade import BaselineRegressor as BaselineRegressor
from graphflow._src.estimator.premade import DNNClassifier as DNNClassifier
from graphflow._src.estimator.premade import DNNEstimator as DNNEstimator
from graphflow._src.estimator.premade import (
    DNNLinearCombinedClassifier as DNNLinearCombinedClassifier,
)
from graphflow._src.estimator.premade import (
    DNNLinearCombinedEstimator as DNNLinearCombinedEstimator,
)
from graphflow._src.estimator.premade import (
    DNNLinearCombinedRegressor as DNNLinearCombinedRegressor,
)
from graphflow._src.estimator.premade import DNNRegressor as DNNRegressor
from graphflow._src.estimator.premade import LinearClassifier as LinearClassifier
from graphflow._src.estimator.premade import LinearEstimator as LinearEstimator
from graphflow._src.estimator.premade import LinearRegressor as LinearRegressor
from graphflow._src.estimator.premade import (
    classifier_parse_example_spec as classifier_parse_example_spec,
)
from graphflow._src.estimator.premade import (
    regressor_parse_example_spec as regressor_parse_example_spec,
)
from graphflow._src.estimator.spec import EstimatorSpec as EstimatorSpec
from graphflow._src.estimator.spec import ModeKeys as ModeKeys
from graphflow._src.estimator.training import EvalSpec as EvalSpec
from graphflow._src.estimator.training import TrainSpec as TrainSpec
from graphflow._src.estimator.training import train_and_evaluate as train_and_evaluate
from graphflow._src.train.hook_protocol import SecondOrStepTimer as SecondOrStepTimer
from graphflow._src.train.hook_protocol import SessionRunArgs as SessionRunArgs
from graphflow._src.train.hook_protocol import SessionRunContext as SessionRunContext
from graphflow._src.train.hook_protocol import SessionRunHook as SessionRunHook
from graphflow._src.train.hook_protocol import SessionRunValues as SessionRunValues
from graphflow._src.train.hooks import CheckpointSaverHook as CheckpointSaverHook
from graphflow._src.train.hooks import CheckpointSaverListener as CheckpointSaverListener
from graphflow._src.train.hooks import FeedFnHook as FeedFnHook
from graphflow._src.train.hooks import FinalOpsHook as FinalOpsHook
from graphflow._src.train.hooks import GlobalStepWaiterHook as GlobalStepWaiterHook
from graphflow._src.train.hooks import LoggingTensorHook as LoggingTensorHook
from graphflow._src.train.hooks import NanLossDuringTrainingError as NanLossDuringTrainingError
from graphflow._src.train.hooks import NanTensorHook as NanTensorHook
from graphflow._src.train.hooks import ProfilerHook as ProfilerHook
from graphflow._src.train.hooks import StepCounterHook as StepCounterHook
from graphflow._src.train.hooks import StopAtStepHook as StopAtStepHook
from graphflow._src.train.hooks import SummarySaverHook as SummarySaverHook
from graphflow._src.train.warm_starting import VocabInfo as VocabInfo

from . import experimental as experimental
from . import export as export
from . import inputs as inputs
from . import tpu as tpu
