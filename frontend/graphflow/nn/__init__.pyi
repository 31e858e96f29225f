from graphflow._src.nn import convolutions as _convolutions
from graphflow._src.nn import fused_normalization as _fused_normalization
from graphflow._src.nn import pooling as _pooling
from graphflow._src.nn import windows as _windows
from graphflow._src.nn.activations import bias_add as bias_add
from graphflow._src.nn.activations import crelu as crelu
from graphflow._src.nn.activations import dropout as dropout
from graphflow._src.nn.activations import elu as elu
from graphflow._src.nn.activations import l2_normalize as l2_normalize
from graphflow._src.nn.activations import leaky_relu as leaky_relu
from graphflow._src.nn.activations import log_softmax as log_softmax
from graphflow._src.nn.activations import relu as relu
from graphflow._src.nn.activations import relu6 as relu6
from graphflow._src.nn.activations import relu_layer as relu_layer
from graphflow._src.nn.activations import selu as selu
from graphflow._src.nn.activations import softmax as softmax
from graphflow._src.nn.activations import softplus as softplus
from graphflow._src.nn.activations import softsign as softsign
from graphflow._src.nn.activations import swish as swish
from graphflow._src.nn.activations import xw_plus_b as xw_plus_b
from graphflow._src.nn.activations import zero_fraction as zero_fraction
from graphflow._src.nn.candidates import all_candidate_sampler as all_candidate_sampler
from graphflow._src.nn.candidates import compute_accidental_hits as compute_accidental_hits
from graphflow._src.nn.candidates import (
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
)
from graphflow._src.nn.candidates import (
    learned_unigram_candidate_sampler as learned_unigram_candidate_sampler,
)
from graphflow._src.nn.candidates import (
    log_uniform_candidate_sampler as log_uniform_candidate_sampler,
)
from graphflow._src.nn.candidates import nce_loss as nce_loss
from graphflow._src.nn.candidates import sampled_softmax_loss as sampled_softmax_loss
from graphflow._src.nn.candidates import uniform_candidate_sampler as uniform_candidate_sampler
from graphflow._src.nn.convolutions import atrous_conv2d as atrous_conv2d
from graphflow._src.nn.convolutions import atrous_conv2d_transpose as atrous_conv2d_transpose
from graphflow._src.nn.convolutions import conv1d as conv1d
from graphflow._src.nn.convolutions import conv1d_transpose as conv1d_transpose
from graphflow._src.nn.convolutions import conv2d_transpose as conv2d_transpose
from graphflow._src.nn.convolutions import conv3d_transpose as conv3d_transpose
from graphflow._src.nn.convolutions import conv_transpose as conv_transpose
from graphflow._src.nn.convolutions import convolution as convolution
from graphflow._src.nn.convolutions import depthwise_conv2d as depthwise_conv2d
from graphflow._src.nn.convolutions import (
    depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter,
)
from graphflow._src.nn.convolutions import (
    depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input,
)
from graphflow._src.nn.convolutions import depthwise_conv2d_native as depthwise_conv2d_native
from graphflow._src.nn.convolutions import separable_conv2d as separable_conv2d
from graphflow._src.nn.embedding import embedding_lookup as embedding_lookup
from graphflow._src.nn.embedding import embedding_lookup_sparse as embedding_lookup_sparse
from graphflow._src.nn.embedding import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse
from graphflow._src.nn.fractional import fractional_avg_pool as fractional_avg_pool
from graphflow._src.nn.fractional import fractional_max_pool as fractional_max_pool
from graphflow._src.nn.fused_normalization import fused_batch_norm as fused_batch_norm
from graphflow._src.nn.fused_normalization import (
    local_response_normalization as local_response_normalization,
)
from graphflow._src.nn.losses import compute_average_loss as compute_average_loss
from graphflow._src.nn.losses import in_top_k as in_top_k
from graphflow._src.nn.losses import l2_loss as l2_loss
from graphflow._src.nn.losses import log_poisson_loss as log_poisson_loss
from graphflow._src.nn.losses import scale_regularization_loss as scale_regularization_loss
from graphflow._src.nn.losses import (
    sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
)
from graphflow._src.nn.losses import (
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
)
from graphflow._src.nn.losses import (
    softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
)
from graphflow._src.nn.losses import (
    sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
)
from graphflow._src.nn.losses import (
    weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
)
from graphflow._src.nn.morphology import dilation2d as dilation2d
from graphflow._src.nn.morphology import erosion2d as erosion2d
from graphflow._src.nn.normalization import (
    batch_norm_with_global_normalization as batch_norm_with_global_normalization,
)
from graphflow._src.nn.normalization import batch_normalization as batch_normalization
from graphflow._src.nn.normalization import moments as moments
from graphflow._src.nn.normalization import normalize_moments as normalize_moments
from graphflow._src.nn.normalization import sufficient_statistics as sufficient_statistics
from graphflow._src.nn.normalization import weighted_moments as weighted_moments
from graphflow._src.nn.pooling import avg_pool as avg_pool
from graphflow._src.nn.pooling import avg_pool1d as avg_pool1d
from graphflow._src.nn.pooling import avg_pool3d as avg_pool3d
from graphflow._src.nn.pooling import avg_pool_v2 as avg_pool_v2
from graphflow._src.nn.pooling import max_pool as max_pool
from graphflow._src.nn.pooling import max_pool1d as max_pool1d
from graphflow._src.nn.pooling import max_pool2d as max_pool2d
from graphflow._src.nn.pooling import max_pool3d as max_pool3d
from graphflow._src.nn.pooling import max_pool_v2 as max_pool_v2
from graphflow._src.nn.pooling import max_pool_with_argmax as max_pool_with_argmax
from graphflow._src.nn.pooling import pool as pool
from graphflow._src.nn.pooling import with_space_to_batch as with_space_to_batch
from graphflow._src.nn.windows import conv2d as conv2d
from graphflow._src.nn.windows import conv2d_backprop_filter as conv2d_backprop_filter
from graphflow._src.nn.windows import conv2d_backprop_input as conv2d_backprop_input
from graphflow._src.nn.windows import conv3d as conv3d
from graphflow._src.nn.windows import conv3d_backprop_filter as conv3d_backprop_filter
from graphflow._src.ops.blocks import depth_to_space as depth_to_space
from graphflow._src.ops.blocks import space_to_batch as space_to_batch
from graphflow._src.ops.blocks import space_to_depth as space_to_depth
from graphflow._src.ops.elementwise import sigmoid as sigmoid
from graphflow._src.ops.elementwise import tanh as tanh
from graphflow._src.ops.reductions import top_k as top_k
from graphflow._src.rnn.ctc import collapse_repeated as collapse_repeated
from graphflow._src.rnn.ctc import ctc_beam_search_decoder as ctc_beam_search_decoder
from graphflow._src.rnn.ctc import ctc_beam_search_decoder_v2 as ctc_beam_search_decoder_v2
from graphflow._src.rnn.ctc import ctc_greedy_decoder as ctc_greedy_decoder
from graphflow._src.rnn.ctc import ctc_loss as ctc_loss
from graphflow._src.rnn.ctc import ctc_loss_v2 as ctc_loss_v2
from graphflow._src.rnn.ctc import ctc_unique_labels as ctc_unique_labels
from graphflow._src.rnn.recurrence import bidirectional_dynamic_rnn as bidirectional_dynamic_rnn
from graphflow._src.rnn.recurrence import dynamic_rnn as dynamic_rnn
from graphflow._src.rnn.recurrence import raw_rnn as raw_rnn
from graphflow._src.rnn.recurrence import static_bidirectional_rnn as static_bidirectional_rnn
from graphflow._src.rnn.recurrence import static_rnn as static_rnn

from . import rnn_cell as rnn_cell

avg_pool2d = _pooling.avg_pool
conv3d_backprop_filter_v2 = _windows.conv3d_backprop_filter
depthwise_conv2d_native_backprop_filter = _convolutions.depthwise_conv2d_backprop_filter
depthwise_conv2d_native_backprop_input = _convolutions.depthwise_conv2d_backprop_input
lrn = _fused_normalization.local_response_normalization
