from graphflow._src.metrics import ranking as _ranking
from graphflow._src.metrics.binary import auc as auc
from graphflow._src.metrics.binary import false_negatives as false_negatives
from graphflow._src.metrics.binary import (
    false_negatives_at_thresholds as false_negatives_at_thresholds,
)
from graphflow._src.metrics.binary import false_positives as false_positives
from graphflow._src.metrics.binary import (
    false_positives_at_thresholds as false_positives_at_thresholds,
)
from graphflow._src.metrics.binary import precision as precision
from graphflow._src.metrics.binary import precision_at_thresholds as precision_at_thresholds
from graphflow._src.metrics.binary import recall as recall
from graphflow._src.metrics.binary import recall_at_thresholds as recall_at_thresholds
from graphflow._src.metrics.binary import sensitivity_at_specificity as sensitivity_at_specificity
from graphflow._src.metrics.binary import specificity_at_sensitivity as specificity_at_sensitivity
from graphflow._src.metrics.binary import true_negatives as true_negatives
from graphflow._src.metrics.binary import (
    true_negatives_at_thresholds as true_negatives_at_thresholds,
)
from graphflow._src.metrics.binary import true_positives as true_positives
from graphflow._src.metrics.binary import (
    true_positives_at_thresholds as true_positives_at_thresholds,
)
from graphflow._src.metrics.means import accuracy as accuracy
from graphflow._src.metrics.means import mean as mean
from graphflow._src.metrics.means import mean_absolute_error as mean_absolute_error
from graphflow._src.metrics.means import mean_cosine_distance as mean_cosine_distance
from graphflow._src.metrics.means import mean_iou as mean_iou
from graphflow._src.metrics.means import mean_per_class_accuracy as mean_per_class_accuracy
from graphflow._src.metrics.means import mean_relative_error as mean_relative_error
from graphflow._src.metrics.means import mean_squared_error as mean_squared_error
from graphflow._src.metrics.means import mean_tensor as mean_tensor
from graphflow._src.metrics.means import percentage_below as percentage_below
from graphflow._src.metrics.means import root_mean_squared_error as root_mean_squared_error
from graphflow._src.metrics.ranking import average_precision_at_k as average_precision_at_k
from graphflow._src.metrics.ranking import precision_at_k as precision_at_k
from graphflow._src.metrics.ranking import precision_at_top_k as precision_at_top_k
from graphflow._src.metrics.ranking import recall_at_k as recall_at_k
from graphflow._src.metrics.ranking import recall_at_top_k as recall_at_top_k

sparse_average_precision_at_k = _ranking.average_precision_at_k
sparse_precision_at_k = _ranking.precision_at_k
