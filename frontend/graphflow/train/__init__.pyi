from graphflow._src.interop.tensorflow.importing.any_meta_graph import (
    import_meta_graph as import_meta_graph,
)
from graphflow._src.interop.tensorflow.writing.files import write_graph as write_graph
from graphflow._src.queue_runners.batching import batch as batch
from graphflow._src.queue_runners.batching import batch_join as batch_join
from graphflow._src.queue_runners.batching import maybe_batch as maybe_batch
from graphflow._src.queue_runners.batching import maybe_batch_join as maybe_batch_join
from graphflow._src.queue_runners.batching import maybe_shuffle_batch as maybe_shuffle_batch
from graphflow._src.queue_runners.batching import (
    maybe_shuffle_batch_join as maybe_shuffle_batch_join,
)
from graphflow._src.queue_runners.batching import shuffle_batch as shuffle_batch
from graphflow._src.queue_runners.batching import shuffle_batch_join as shuffle_batch_join
from graphflow._src.queue_runners.coordinator import Coordinator as Coordinator
from graphflow._src.queue_runners.coordinator import LooperThread as LooperThread
from graphflow._src.queue_runners.producers import input_producer as input_producer
from graphflow._src.queue_runners.producers import limit_epochs as limit_epochs
from graphflow._src.queue_runners.producers import match_filenames_once as match_filenames_once
from graphflow._src.queue_runners.producers import range_input_producer as range_input_producer
from graphflow._src.queue_runners.producers import slice_input_producer as slice_input_producer
from graphflow._src.queue_runners.producers import string_input_producer as string_input_producer
from graphflow._src.queue_runners.queue_runner import QueueRunner as QueueRunner
from graphflow._src.queue_runners.queue_runner import add_queue_runner as add_queue_runner
from graphflow._src.queue_runners.queue_runner import start_queue_runners as start_queue_runners
from graphflow._src.saving.meta import SaverDef as SaverDef
from graphflow._src.train import schedules as _schedules
from graphflow._src.train.checkpoint_reading import NewCheckpointReader as NewCheckpointReader
from graphflow._src.train.checkpoint_reading import checkpoints_iterator as checkpoints_iterator
from graphflow._src.train.checkpoint_reading import init_from_checkpoint as init_from_checkpoint
from graphflow._src.train.checkpoint_reading import list_variables as list_variables
from graphflow._src.train.checkpoint_reading import load_checkpoint as load_checkpoint
from graphflow._src.train.checkpoint_reading import load_variable as load_variable
from graphflow._src.train.checkpoint_state import CheckpointState as CheckpointState
from graphflow._src.train.checkpoint_state import checkpoint_exists as checkpoint_exists
from graphflow._src.train.checkpoint_state import (
    generate_checkpoint_state_proto as generate_checkpoint_state_proto,
)
from graphflow._src.train.checkpoint_state import get_checkpoint_mtimes as get_checkpoint_mtimes
from graphflow._src.train.checkpoint_state import get_checkpoint_state as get_checkpoint_state
from graphflow._src.train.checkpoint_state import latest_checkpoint as latest_checkpoint
from graphflow._src.train.checkpoint_state import remove_checkpoint as remove_checkpoint
from graphflow._src.train.checkpoint_state import update_checkpoint_state as update_checkpoint_state
from graphflow._src.train.cluster import ClusterSpec as ClusterSpec
from graphflow._src.train.cluster import Server as Server
from graphflow._src.train.cluster import replica_device_setter as replica_device_setter
from graphflow._src.train.event_files import summary_iterator as summary_iterator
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
from graphflow._src.train.monitored import ChiefSessionCreator as ChiefSessionCreator
from graphflow._src.train.monitored import MonitoredSession as MonitoredSession
from graphflow._src.train.monitored import MonitoredTrainingSession as MonitoredTrainingSession
from graphflow._src.train.monitored import SessionCreator as SessionCreator
from graphflow._src.train.monitored import SingularMonitoredSession as SingularMonitoredSession
from graphflow._src.train.monitored import WorkerSessionCreator as WorkerSessionCreator
from graphflow._src.train.moving_averages import (
    ExponentialMovingAverage as ExponentialMovingAverage,
)
from graphflow._src.train.object_checkpoints import Checkpoint as Checkpoint
from graphflow._src.train.object_checkpoints import CheckpointManager as CheckpointManager
from graphflow._src.train.optimizer import Optimizer as Optimizer
from graphflow._src.train.optimizers import AdadeltaOptimizer as AdadeltaOptimizer
from graphflow._src.train.optimizers import AdagradDAOptimizer as AdagradDAOptimizer
from graphflow._src.train.optimizers import AdagradOptimizer as AdagradOptimizer
from graphflow._src.train.optimizers import AdamOptimizer as AdamOptimizer
from graphflow._src.train.optimizers import FtrlOptimizer as FtrlOptimizer
from graphflow._src.train.optimizers import GradientDescentOptimizer as GradientDescentOptimizer
from graphflow._src.train.optimizers import MomentumOptimizer as MomentumOptimizer
from graphflow._src.train.optimizers import ProximalAdagradOptimizer as ProximalAdagradOptimizer
from graphflow._src.train.optimizers import (
    ProximalGradientDescentOptimizer as ProximalGradientDescentOptimizer,
)
from graphflow._src.train.optimizers import RMSPropOptimizer as RMSPropOptimizer
from graphflow._src.train.saver import Saver as Saver
from graphflow._src.train.saver import export_meta_graph as export_meta_graph
from graphflow._src.train.scaffold import Scaffold as Scaffold
from graphflow._src.train.schedules import cosine_decay as cosine_decay
from graphflow._src.train.schedules import cosine_decay_restarts as cosine_decay_restarts
from graphflow._src.train.schedules import exponential_decay as exponential_decay
from graphflow._src.train.schedules import inverse_time_decay as inverse_time_decay
from graphflow._src.train.schedules import linear_cosine_decay as linear_cosine_decay
from graphflow._src.train.schedules import natural_exp_decay as natural_exp_decay
from graphflow._src.train.schedules import noisy_linear_cosine_decay as noisy_linear_cosine_decay
from graphflow._src.train.schedules import piecewise_constant as piecewise_constant
from graphflow._src.train.schedules import polynomial_decay as polynomial_decay
from graphflow._src.train.session_manager import SessionManager as SessionManager
from graphflow._src.train.step import assert_global_step as assert_global_step
from graphflow._src.train.step import create_global_step as create_global_step
from graphflow._src.train.step import get_global_step as get_global_step
from graphflow._src.train.step import get_or_create_global_step as get_or_create_global_step
from graphflow._src.train.step import global_step as global_step
from graphflow._src.train.supervisor import Supervisor as Supervisor
from graphflow._src.train.warm_starting import VocabInfo as VocabInfo
from graphflow._src.train.warm_starting import warm_start as warm_start
from graphflow_format.tensorflow.messages import BytesList as BytesList
from graphflow_format.tensorflow.messages import Example as Example
from graphflow_format.tensorflow.messages import Feature as Feature
from graphflow_format.tensorflow.messages import FeatureList as FeatureList
from graphflow_format.tensorflow.messages import FeatureLists as FeatureLists
from graphflow_format.tensorflow.messages import Features as Features
from graphflow_format.tensorflow.messages import FloatList as FloatList
from graphflow_format.tensorflow.messages import Int64List as Int64List
from graphflow_format.tensorflow.messages import SequenceExample as SequenceExample

from . import queue_runner as queue_runner

piecewise_constant_decay = _schedules.piecewise_constant
