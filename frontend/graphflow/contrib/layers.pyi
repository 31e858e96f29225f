from graphflow._src.compat.function import recompute_grad as recompute_grad
from graphflow._src.contrib.layers import convolutional as _convolutional
from graphflow._src.contrib.layers import initializers as _initializers
from graphflow._src.contrib.layers.convolutional import convolution as convolution
from graphflow._src.contrib.layers.convolutional import convolution1d as convolution1d
from graphflow._src.contrib.layers.convolutional import convolution2d as convolution2d
from graphflow._src.contrib.layers.convolutional import (
    convolution2d_transpose as convolution2d_transpose,
)
from graphflow._src.contrib.layers.convolutional import convolution3d as convolution3d
from graphflow._src.contrib.layers.convolutional import (
    convolution3d_transpose as convolution3d_transpose,
)
from graphflow._src.contrib.layers.convolutional import (
    separable_convolution2d as separable_convolution2d,
)
from graphflow._src.contrib.layers.initializers import (
    variance_scaling_initializer as variance_scaling_initializer,
)
from graphflow._src.contrib.layers.initializers import xavier_initializer as xavier_initializer
from graphflow._src.contrib.layers.legacy import legacy_fully_connected as legacy_fully_connected
from graphflow._src.contrib.layers.legacy import legacy_linear as legacy_linear
from graphflow._src.contrib.layers.legacy import legacy_relu as legacy_relu
from graphflow._src.contrib.layers.normalization import batch_norm as batch_norm
from graphflow._src.contrib.layers.normalization import group_norm as group_norm
from graphflow._src.contrib.layers.normalization import instance_norm as instance_norm
from graphflow._src.contrib.layers.normalization import layer_norm as layer_norm
from graphflow._src.contrib.layers.optimizers import OPTIMIZER_CLS_NAMES as OPTIMIZER_CLS_NAMES
from graphflow._src.contrib.layers.optimizers import OPTIMIZER_SUMMARIES as OPTIMIZER_SUMMARIES
from graphflow._src.contrib.layers.optimizers import optimize_loss as optimize_loss
from graphflow._src.contrib.layers.regularizers import apply_regularization as apply_regularization
from graphflow._src.contrib.layers.regularizers import l1_l2_regularizer as l1_l2_regularizer
from graphflow._src.contrib.layers.regularizers import l1_regularizer as l1_regularizer
from graphflow._src.contrib.layers.regularizers import l2_regularizer as l2_regularizer
from graphflow._src.contrib.layers.regularizers import sum_regularizer as sum_regularizer
from graphflow._src.contrib.layers.sparse import dense_to_sparse as dense_to_sparse
from graphflow._src.contrib.layers.stacking import repeat as repeat
from graphflow._src.contrib.layers.stacking import stack as stack
from graphflow._src.contrib.layers.stateless import avg_pool2d as avg_pool2d
from graphflow._src.contrib.layers.stateless import avg_pool3d as avg_pool3d
from graphflow._src.contrib.layers.stateless import dropout as dropout
from graphflow._src.contrib.layers.stateless import flatten as flatten
from graphflow._src.contrib.layers.stateless import max_pool2d as max_pool2d
from graphflow._src.contrib.layers.stateless import max_pool3d as max_pool3d
from graphflow._src.contrib.layers.stateless import maxout as maxout
from graphflow._src.contrib.layers.stateless import one_hot_encoding as one_hot_encoding
from graphflow._src.contrib.layers.stateless import pool as pool
from graphflow._src.contrib.layers.stateless import softmax as softmax
from graphflow._src.contrib.layers.stateless import unit_norm as unit_norm
from graphflow._src.contrib.layers.summaries import summarize_activation as summarize_activation
from graphflow._src.contrib.layers.summaries import summarize_activations as summarize_activations
from graphflow._src.contrib.layers.summaries import summarize_collection as summarize_collection
from graphflow._src.contrib.layers.summaries import summarize_tensor as summarize_tensor
from graphflow._src.contrib.layers.summaries import summarize_tensors as summarize_tensors
from graphflow._src.contrib.layers.summaries import summarize_variables as summarize_variables
from graphflow._src.contrib.layers.summaries import summarize_weights as summarize_weights
from graphflow._src.contrib.layers.weighted import bias_add as bias_add
from graphflow._src.contrib.layers.weighted import bow_encoder as bow_encoder
from graphflow._src.contrib.layers.weighted import elu as elu
from graphflow._src.contrib.layers.weighted import embed_sequence as embed_sequence
from graphflow._src.contrib.layers.weighted import fully_connected as fully_connected
from graphflow._src.contrib.layers.weighted import linear as linear
from graphflow._src.contrib.layers.weighted import relu as relu
from graphflow._src.contrib.layers.weighted import relu6 as relu6
from graphflow._src.nn.embedding import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse

conv1d = _convolutional.convolution1d
conv2d = _convolutional.convolution2d
conv2d_transpose = _convolutional.convolution2d_transpose
conv3d = _convolutional.convolution3d
conv3d_transpose = _convolutional.convolution3d_transpose
separable_conv2d = _convolutional.separable_convolution2d
xavier_initializer_conv2d = _initializers.xavier_initializer
