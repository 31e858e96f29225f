from graphflow._src.contrib.training import HParams as HParams
from graphflow._src.contrib.training import parse_values as parse_values
from graphflow._src.train.checkpoint_reading import checkpoints_iterator as checkpoints_iterator
from graphflow._src.train.checkpoint_reading import (
    wait_for_new_checkpoint as wait_for_new_checkpoint,
)
from graphflow._src.train.evaluation import StopAfterNEvalsHook as StopAfterNEvalsHook
from graphflow._src.train.evaluation import evaluate_once as evaluate_once
from graphflow._src.train.evaluation import get_or_create_eval_step as get_or_create_eval_step
