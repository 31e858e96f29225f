from tensorboard.compat.proto.attr_value_pb2 import AttrValue as AttrValue
from tensorboard.compat.proto.attr_value_pb2 import NameAttrList as NameAttrList
from tensorboard.compat.proto.config_pb2 import RunMetadata as RunMetadata
from tensorboard.compat.proto.event_pb2 import Event as Event
from tensorboard.compat.proto.event_pb2 import LogMessage as LogMessage
from tensorboard.compat.proto.event_pb2 import SessionLog as SessionLog
from tensorboard.compat.proto.graph_pb2 import GraphDef as GraphDef
from tensorboard.compat.proto.histogram_pb2 import HistogramProto as HistogramProto
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef as MetaGraphDef
from tensorboard.compat.proto.meta_graph_pb2 import TensorInfo as TensorInfo
from tensorboard.compat.proto.node_def_pb2 import NodeDef as NodeDef
from tensorboard.compat.proto.summary_pb2 import Summary as Summary
from tensorboard.compat.proto.summary_pb2 import SummaryMetadata as SummaryMetadata

from graphflow._src import version as _version
from graphflow._src.autodiff import custom_gradients as _custom_gradients
from graphflow._src.autodiff.custom_gradients import NotDifferentiable as NotDifferentiable
from graphflow._src.autodiff.custom_gradients import RegisterGradient as RegisterGradient
from graphflow._src.autodiff.custom_gradients import custom_gradient as custom_gradient
from graphflow._src.autodiff.custom_gradients import grad_pass_through as grad_pass_through
from graphflow._src.autodiff.custom_gradients import hessians as hessians
from graphflow._src.autodiff.driver import AggregationMethod as AggregationMethod
from graphflow._src.autodiff.driver import UnconnectedGradients as UnconnectedGradients
from graphflow._src.autodiff.driver import gradients as gradients
from graphflow._src.compat.function import recompute_grad as recompute_grad
from graphflow._src.compat.module import Module as Module
from graphflow._src.compat.old import op_scope as op_scope
from graphflow._src.compat.old import variable_op_scope as variable_op_scope
from graphflow._src.compat.py_functions import py_function as py_function
from graphflow._src.compat.traced import GradientTape as GradientTape
from graphflow._src.compat.traced import function as function
from graphflow._src.core.build import constant as constant
from graphflow._src.core.build import convert_to_tensor as convert_to_tensor
from graphflow._src.core.build import get_static_value as get_static_value
from graphflow._src.core.build import is_tensor as is_tensor
from graphflow._src.core.build import (
    register_tensor_conversion_function as register_tensor_conversion_function,
)
from graphflow._src.core.config import ConfigProto as ConfigProto
from graphflow._src.core.config import GPUOptions as GPUOptions
from graphflow._src.core.config import GraphOptions as GraphOptions
from graphflow._src.core.config import OptimizerOptions as OptimizerOptions
from graphflow._src.core.config import RunOptions as RunOptions
from graphflow._src.core.defaults import get_default_session as get_default_session
from graphflow._src.core.devices import DeviceSpec as DeviceSpec
from graphflow._src.core.graph import Graph as Graph
from graphflow._src.core.graph import get_default_graph as get_default_graph
from graphflow._src.core.graph import reset_default_graph as reset_default_graph
from graphflow._src.core.indexed_slices import IndexedSlices as IndexedSlices
from graphflow._src.core.indexed_slices import IndexedSlicesValue as IndexedSlicesValue
from graphflow._src.core.indexed_slices import (
    convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
)
from graphflow._src.core.modes import disable_control_flow_v2 as disable_control_flow_v2
from graphflow._src.core.modes import disable_eager_execution as disable_eager_execution
from graphflow._src.core.modes import disable_resource_variables as disable_resource_variables
from graphflow._src.core.modes import disable_tensor_equality as disable_tensor_equality
from graphflow._src.core.modes import disable_v2_behavior as disable_v2_behavior
from graphflow._src.core.modes import disable_v2_tensorshape as disable_v2_tensorshape
from graphflow._src.core.modes import enable_control_flow_v2 as enable_control_flow_v2
from graphflow._src.core.modes import enable_resource_variables as enable_resource_variables
from graphflow._src.core.modes import executing_eagerly as executing_eagerly
from graphflow._src.core.modes import (
    executing_eagerly_outside_functions as executing_eagerly_outside_functions,
)
from graphflow._src.core.modes import resource_variables_enabled as resource_variables_enabled
from graphflow._src.core.scopes import GraphKeys as GraphKeys
from graphflow._src.core.scopes import add_to_collection as add_to_collection
from graphflow._src.core.scopes import add_to_collections as add_to_collections
from graphflow._src.core.scopes import colocate_with as colocate_with
from graphflow._src.core.scopes import container as container
from graphflow._src.core.scopes import control_dependencies as control_dependencies
from graphflow._src.core.scopes import device as device
from graphflow._src.core.scopes import get_collection as get_collection
from graphflow._src.core.scopes import get_collection_ref as get_collection_ref
from graphflow._src.core.scopes import init_scope as init_scope
from graphflow._src.core.scopes import name_scope as name_scope
from graphflow._src.core.session import InteractiveSession as InteractiveSession
from graphflow._src.core.session import Session as Session
from graphflow._src.core.sparse_tensor import SparseTensor as SparseTensor
from graphflow._src.core.sparse_tensor import SparseTensorValue as SparseTensorValue
from graphflow._src.core.sparse_tensor import (
    convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
)
from graphflow._src.core.sparse_tensor import sparse_placeholder as sparse_placeholder
from graphflow._src.core.specs import IndexedSlicesSpec as IndexedSlicesSpec
from graphflow._src.core.specs import SparseTensorSpec as SparseTensorSpec
from graphflow._src.core.specs import TensorSpec as TensorSpec
from graphflow._src.core.specs import TypeSpec as TypeSpec
from graphflow._src.core.tensor import Operation as Operation
from graphflow._src.core.tensor import Tensor as Tensor
from graphflow._src.core.tensor_protos import make_ndarray as make_ndarray
from graphflow._src.core.tensor_protos import make_tensor_proto as make_tensor_proto
from graphflow._src.core.tensor_shape import Dimension as Dimension
from graphflow._src.core.tensor_shape import TensorShape as TensorShape
from graphflow._src.core.tensor_shape import dimension_at_index as dimension_at_index
from graphflow._src.core.tensor_shape import dimension_value as dimension_value
from graphflow._src.interop.tensorflow.importing.graphs import import_graph_def as import_graph_def
from graphflow._src.models.model import Model as Model
from graphflow._src.models.model import load as load
from graphflow._src.ops import arrays as _arrays
from graphflow._src.ops import elementwise as _elementwise
from graphflow._src.ops import grids as _grids
from graphflow._src.ops import random as _random
from graphflow._src.ops import sequences as _sequences
from graphflow._src.ops import table_initializers as _table_initializers
from graphflow._src.ops.arrays import broadcast_to as broadcast_to
from graphflow._src.ops.arrays import concat as concat
from graphflow._src.ops.arrays import ensure_shape as ensure_shape
from graphflow._src.ops.arrays import expand_dims as expand_dims
from graphflow._src.ops.arrays import fill as fill
from graphflow._src.ops.arrays import guarantee_const as guarantee_const
from graphflow._src.ops.arrays import identity as identity
from graphflow._src.ops.arrays import identity_n as identity_n
from graphflow._src.ops.arrays import ones as ones
from graphflow._src.ops.arrays import ones_like as ones_like
from graphflow._src.ops.arrays import pad as pad
from graphflow._src.ops.arrays import parallel_stack as parallel_stack
from graphflow._src.ops.arrays import placeholder as placeholder
from graphflow._src.ops.arrays import placeholder_with_default as placeholder_with_default
from graphflow._src.ops.arrays import range as range
from graphflow._src.ops.arrays import rank as rank
from graphflow._src.ops.arrays import reshape as reshape
from graphflow._src.ops.arrays import reverse as reverse
from graphflow._src.ops.arrays import shape as shape
from graphflow._src.ops.arrays import shape_n as shape_n
from graphflow._src.ops.arrays import size as size
from graphflow._src.ops.arrays import split as split
from graphflow._src.ops.arrays import squeeze as squeeze
from graphflow._src.ops.arrays import stack as stack
from graphflow._src.ops.arrays import stop_gradient as stop_gradient
from graphflow._src.ops.arrays import tile as tile
from graphflow._src.ops.arrays import transpose as transpose
from graphflow._src.ops.arrays import unstack as unstack
from graphflow._src.ops.arrays import zeros as zeros
from graphflow._src.ops.arrays import zeros_like as zeros_like
from graphflow._src.ops.assertions import Assert as Assert
from graphflow._src.ops.assertions import add_check_numerics_ops as add_check_numerics_ops
from graphflow._src.ops.assertions import assert_equal as assert_equal
from graphflow._src.ops.assertions import assert_greater as assert_greater
from graphflow._src.ops.assertions import assert_greater_equal as assert_greater_equal
from graphflow._src.ops.assertions import assert_integer as assert_integer
from graphflow._src.ops.assertions import assert_less as assert_less
from graphflow._src.ops.assertions import assert_less_equal as assert_less_equal
from graphflow._src.ops.assertions import assert_near as assert_near
from graphflow._src.ops.assertions import assert_negative as assert_negative
from graphflow._src.ops.assertions import assert_non_negative as assert_non_negative
from graphflow._src.ops.assertions import assert_non_positive as assert_non_positive
from graphflow._src.ops.assertions import assert_none_equal as assert_none_equal
from graphflow._src.ops.assertions import assert_positive as assert_positive
from graphflow._src.ops.assertions import assert_proper_iterable as assert_proper_iterable
from graphflow._src.ops.assertions import assert_rank as assert_rank
from graphflow._src.ops.assertions import assert_rank_at_least as assert_rank_at_least
from graphflow._src.ops.assertions import assert_rank_in as assert_rank_in
from graphflow._src.ops.assertions import assert_same_float_dtype as assert_same_float_dtype
from graphflow._src.ops.assertions import assert_scalar as assert_scalar
from graphflow._src.ops.assertions import assert_type as assert_type
from graphflow._src.ops.assertions import is_non_decreasing as is_non_decreasing
from graphflow._src.ops.assertions import is_numeric_tensor as is_numeric_tensor
from graphflow._src.ops.assertions import is_strictly_increasing as is_strictly_increasing
from graphflow._src.ops.assertions import verify_tensor_all_finite as verify_tensor_all_finite
from graphflow._src.ops.blocks import batch_to_space as batch_to_space
from graphflow._src.ops.blocks import batch_to_space_nd as batch_to_space_nd
from graphflow._src.ops.blocks import depth_to_space as depth_to_space
from graphflow._src.ops.blocks import extract_image_patches as extract_image_patches
from graphflow._src.ops.blocks import extract_volume_patches as extract_volume_patches
from graphflow._src.ops.blocks import (
    required_space_to_batch_paddings as required_space_to_batch_paddings,
)
from graphflow._src.ops.blocks import space_to_batch as space_to_batch
from graphflow._src.ops.blocks import space_to_batch_nd as space_to_batch_nd
from graphflow._src.ops.blocks import space_to_depth as space_to_depth
from graphflow._src.ops.boxed_sparse import deserialize_many_sparse as deserialize_many_sparse
from graphflow._src.ops.boxed_sparse import serialize_many_sparse as serialize_many_sparse
from graphflow._src.ops.boxed_sparse import serialize_sparse as serialize_sparse
from graphflow._src.ops.callbacks import Print as Print
from graphflow._src.ops.callbacks import numpy_function as numpy_function
from graphflow._src.ops.callbacks import print as print
from graphflow._src.ops.callbacks import py_func as py_func
from graphflow._src.ops.callbacks import timestamp as timestamp
from graphflow._src.ops.clip import clip_by_average_norm as clip_by_average_norm
from graphflow._src.ops.clip import clip_by_global_norm as clip_by_global_norm
from graphflow._src.ops.clip import clip_by_norm as clip_by_norm
from graphflow._src.ops.clip import clip_by_value as clip_by_value
from graphflow._src.ops.clip import global_norm as global_norm
from graphflow._src.ops.complex import angle as angle
from graphflow._src.ops.complex import complex as complex
from graphflow._src.ops.complex import conj as conj
from graphflow._src.ops.complex import imag as imag
from graphflow._src.ops.complex import real as real
from graphflow._src.ops.complex import to_complex64 as to_complex64
from graphflow._src.ops.complex import to_complex128 as to_complex128
from graphflow._src.ops.confusion import confusion_matrix as confusion_matrix
from graphflow._src.ops.control import group as group
from graphflow._src.ops.control import no_op as no_op
from graphflow._src.ops.control import tuple as tuple
from graphflow._src.ops.diagonals import matrix_diag as matrix_diag
from graphflow._src.ops.diagonals import matrix_diag_part as matrix_diag_part
from graphflow._src.ops.diagonals import matrix_set_diag as matrix_set_diag
from graphflow._src.ops.elementwise import abs as abs
from graphflow._src.ops.elementwise import accumulate_n as accumulate_n
from graphflow._src.ops.elementwise import acos as acos
from graphflow._src.ops.elementwise import acosh as acosh
from graphflow._src.ops.elementwise import add as add
from graphflow._src.ops.elementwise import add_n as add_n
from graphflow._src.ops.elementwise import asin as asin
from graphflow._src.ops.elementwise import asinh as asinh
from graphflow._src.ops.elementwise import atan as atan
from graphflow._src.ops.elementwise import atan2 as atan2
from graphflow._src.ops.elementwise import atanh as atanh
from graphflow._src.ops.elementwise import cast as cast
from graphflow._src.ops.elementwise import ceil as ceil
from graphflow._src.ops.elementwise import check_numerics as check_numerics
from graphflow._src.ops.elementwise import cos as cos
from graphflow._src.ops.elementwise import cosh as cosh
from graphflow._src.ops.elementwise import digamma as digamma
from graphflow._src.ops.elementwise import div as div
from graphflow._src.ops.elementwise import div_no_nan as div_no_nan
from graphflow._src.ops.elementwise import equal as equal
from graphflow._src.ops.elementwise import erf as erf
from graphflow._src.ops.elementwise import erfc as erfc
from graphflow._src.ops.elementwise import exp as exp
from graphflow._src.ops.elementwise import expm1 as expm1
from graphflow._src.ops.elementwise import floor as floor
from graphflow._src.ops.elementwise import floor_div as floor_div
from graphflow._src.ops.elementwise import floordiv as floordiv
from graphflow._src.ops.elementwise import floormod as floormod
from graphflow._src.ops.elementwise import greater as greater
from graphflow._src.ops.elementwise import greater_equal as greater_equal
from graphflow._src.ops.elementwise import is_finite as is_finite
from graphflow._src.ops.elementwise import is_inf as is_inf
from graphflow._src.ops.elementwise import is_nan as is_nan
from graphflow._src.ops.elementwise import less as less
from graphflow._src.ops.elementwise import less_equal as less_equal
from graphflow._src.ops.elementwise import lgamma as lgamma
from graphflow._src.ops.elementwise import log as log
from graphflow._src.ops.elementwise import log1p as log1p
from graphflow._src.ops.elementwise import log_sigmoid as log_sigmoid
from graphflow._src.ops.elementwise import logical_and as logical_and
from graphflow._src.ops.elementwise import logical_not as logical_not
from graphflow._src.ops.elementwise import logical_or as logical_or
from graphflow._src.ops.elementwise import logical_xor as logical_xor
from graphflow._src.ops.elementwise import maximum as maximum
from graphflow._src.ops.elementwise import minimum as minimum
from graphflow._src.ops.elementwise import mod as mod
from graphflow._src.ops.elementwise import multiply as multiply
from graphflow._src.ops.elementwise import negative as negative
from graphflow._src.ops.elementwise import not_equal as not_equal
from graphflow._src.ops.elementwise import polygamma as polygamma
from graphflow._src.ops.elementwise import pow as pow
from graphflow._src.ops.elementwise import realdiv as realdiv
from graphflow._src.ops.elementwise import reciprocal as reciprocal
from graphflow._src.ops.elementwise import rint as rint
from graphflow._src.ops.elementwise import round as round
from graphflow._src.ops.elementwise import rsqrt as rsqrt
from graphflow._src.ops.elementwise import saturate_cast as saturate_cast
from graphflow._src.ops.elementwise import scalar_mul as scalar_mul
from graphflow._src.ops.elementwise import sigmoid as sigmoid
from graphflow._src.ops.elementwise import sign as sign
from graphflow._src.ops.elementwise import sin as sin
from graphflow._src.ops.elementwise import sinh as sinh
from graphflow._src.ops.elementwise import sqrt as sqrt
from graphflow._src.ops.elementwise import square as square
from graphflow._src.ops.elementwise import squared_difference as squared_difference
from graphflow._src.ops.elementwise import subtract as subtract
from graphflow._src.ops.elementwise import tan as tan
from graphflow._src.ops.elementwise import tanh as tanh
from graphflow._src.ops.elementwise import to_bfloat16 as to_bfloat16
from graphflow._src.ops.elementwise import to_double as to_double
from graphflow._src.ops.elementwise import to_float as to_float
from graphflow._src.ops.elementwise import to_int32 as to_int32
from graphflow._src.ops.elementwise import to_int64 as to_int64
from graphflow._src.ops.elementwise import truediv as truediv
from graphflow._src.ops.elementwise import truncatediv as truncatediv
from graphflow._src.ops.elementwise import truncatemod as truncatemod
from graphflow._src.ops.encodings import decode_base64 as decode_base64
from graphflow._src.ops.encodings import decode_compressed as decode_compressed
from graphflow._src.ops.encodings import encode_base64 as encode_base64
from graphflow._src.ops.encodings import parse_tensor as parse_tensor
from graphflow._src.ops.encodings import serialize_tensor as serialize_tensor
from graphflow._src.ops.examples import FixedLenFeature as FixedLenFeature
from graphflow._src.ops.examples import FixedLenSequenceFeature as FixedLenSequenceFeature
from graphflow._src.ops.examples import SparseFeature as SparseFeature
from graphflow._src.ops.examples import TFRecordReader as TFRecordReader
from graphflow._src.ops.examples import VarLenFeature as VarLenFeature
from graphflow._src.ops.examples import decode_json_example as decode_json_example
from graphflow._src.ops.examples import parse_example as parse_example
from graphflow._src.ops.examples import parse_single_example as parse_single_example
from graphflow._src.ops.examples import (
    parse_single_sequence_example as parse_single_sequence_example,
)
from graphflow._src.ops.flow import case as case
from graphflow._src.ops.flow import cond as cond
from graphflow._src.ops.flow import switch_case as switch_case
from graphflow._src.ops.flow import while_loop as while_loop
from graphflow._src.ops.functional import foldl as foldl
from graphflow._src.ops.functional import foldr as foldr
from graphflow._src.ops.functional import map_fn as map_fn
from graphflow._src.ops.functional import scan as scan
from graphflow._src.ops.grids import broadcast_dynamic_shape as broadcast_dynamic_shape
from graphflow._src.ops.grids import broadcast_static_shape as broadcast_static_shape
from graphflow._src.ops.grids import linspace as linspace
from graphflow._src.ops.grids import meshgrid as meshgrid
from graphflow._src.ops.indexing import batch_gather as batch_gather
from graphflow._src.ops.indexing import boolean_mask as boolean_mask
from graphflow._src.ops.indexing import gather as gather
from graphflow._src.ops.indexing import gather_nd as gather_nd
from graphflow._src.ops.indexing import invert_permutation as invert_permutation
from graphflow._src.ops.indexing import newaxis as newaxis
from graphflow._src.ops.indexing import one_hot as one_hot
from graphflow._src.ops.indexing import scatter_nd as scatter_nd
from graphflow._src.ops.indexing import sequence_mask as sequence_mask
from graphflow._src.ops.indexing import slice as slice
from graphflow._src.ops.indexing import strided_slice as strided_slice
from graphflow._src.ops.indexing import tensor_scatter_add as tensor_scatter_add
from graphflow._src.ops.indexing import tensor_scatter_nd_add as tensor_scatter_nd_add
from graphflow._src.ops.indexing import tensor_scatter_nd_sub as tensor_scatter_nd_sub
from graphflow._src.ops.indexing import tensor_scatter_nd_update as tensor_scatter_nd_update
from graphflow._src.ops.indexing import tensor_scatter_sub as tensor_scatter_sub
from graphflow._src.ops.indexing import tensor_scatter_update as tensor_scatter_update
from graphflow._src.ops.indexing import unique as unique
from graphflow._src.ops.indexing import where as where
from graphflow._src.ops.indexing import where_v2 as where_v2
from graphflow._src.ops.linalg import diag as diag
from graphflow._src.ops.linalg import diag_part as diag_part
from graphflow._src.ops.linalg import einsum as einsum
from graphflow._src.ops.linalg import eye as eye
from graphflow._src.ops.linalg import matmul as matmul
from graphflow._src.ops.linalg import matrix_band_part as matrix_band_part
from graphflow._src.ops.linalg import matrix_transpose as matrix_transpose
from graphflow._src.ops.linalg import norm as norm
from graphflow._src.ops.linalg import tensordot as tensordot
from graphflow._src.ops.linalg import trace as trace
from graphflow._src.ops.matrix_functions import matrix_square_root as matrix_square_root
from graphflow._src.ops.parsing import decode_csv as decode_csv
from graphflow._src.ops.parsing import decode_raw as decode_raw
from graphflow._src.ops.parsing import matching_files as matching_files
from graphflow._src.ops.parsing import read_file as read_file
from graphflow._src.ops.parsing import write_file as write_file
from graphflow._src.ops.quantization import (
    fake_quant_with_min_max_args as fake_quant_with_min_max_args,
)
from graphflow._src.ops.quantization import (
    fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
)
from graphflow._src.ops.quantization import (
    fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
)
from graphflow._src.ops.queues import FIFOQueue as FIFOQueue
from graphflow._src.ops.queues import PaddingFIFOQueue as PaddingFIFOQueue
from graphflow._src.ops.queues import QueueBase as QueueBase
from graphflow._src.ops.queues import RandomShuffleQueue as RandomShuffleQueue
from graphflow._src.ops.random import get_seed as get_seed
from graphflow._src.ops.random import multinomial as multinomial
from graphflow._src.ops.random import random_crop as random_crop
from graphflow._src.ops.random import random_gamma as random_gamma
from graphflow._src.ops.random import random_poisson as random_poisson
from graphflow._src.ops.random import set_random_seed as set_random_seed
from graphflow._src.ops.random import truncated_normal as truncated_normal
from graphflow._src.ops.readers import FixedLengthRecordReader as FixedLengthRecordReader
from graphflow._src.ops.readers import IdentityReader as IdentityReader
from graphflow._src.ops.readers import ReaderBase as ReaderBase
from graphflow._src.ops.readers import TextLineReader as TextLineReader
from graphflow._src.ops.readers import WholeFileReader as WholeFileReader
from graphflow._src.ops.reductions import arg_max as arg_max
from graphflow._src.ops.reductions import arg_min as arg_min
from graphflow._src.ops.reductions import argmax as argmax
from graphflow._src.ops.reductions import argmin as argmin
from graphflow._src.ops.reductions import argsort as argsort
from graphflow._src.ops.reductions import count_nonzero as count_nonzero
from graphflow._src.ops.reductions import cumprod as cumprod
from graphflow._src.ops.reductions import cumsum as cumsum
from graphflow._src.ops.reductions import reduce_all as reduce_all
from graphflow._src.ops.reductions import reduce_any as reduce_any
from graphflow._src.ops.reductions import reduce_logsumexp as reduce_logsumexp
from graphflow._src.ops.reductions import reduce_max as reduce_max
from graphflow._src.ops.reductions import reduce_mean as reduce_mean
from graphflow._src.ops.reductions import reduce_min as reduce_min
from graphflow._src.ops.reductions import reduce_prod as reduce_prod
from graphflow._src.ops.reductions import reduce_sum as reduce_sum
from graphflow._src.ops.reductions import sort as sort
from graphflow._src.ops.reductions import unsorted_segment_max as unsorted_segment_max
from graphflow._src.ops.reductions import unsorted_segment_min as unsorted_segment_min
from graphflow._src.ops.reductions import unsorted_segment_prod as unsorted_segment_prod
from graphflow._src.ops.reductions import unsorted_segment_sum as unsorted_segment_sum
from graphflow._src.ops.segments import segment_max as segment_max
from graphflow._src.ops.segments import segment_mean as segment_mean
from graphflow._src.ops.segments import segment_min as segment_min
from graphflow._src.ops.segments import segment_prod as segment_prod
from graphflow._src.ops.segments import segment_sum as segment_sum
from graphflow._src.ops.segments import sparse_segment_mean as sparse_segment_mean
from graphflow._src.ops.segments import sparse_segment_sqrt_n as sparse_segment_sqrt_n
from graphflow._src.ops.segments import sparse_segment_sum as sparse_segment_sum
from graphflow._src.ops.segments import unsorted_segment_mean as unsorted_segment_mean
from graphflow._src.ops.segments import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from graphflow._src.ops.sequences import bincount as bincount
from graphflow._src.ops.sequences import bitcast as bitcast
from graphflow._src.ops.sequences import dynamic_partition as dynamic_partition
from graphflow._src.ops.sequences import dynamic_stitch as dynamic_stitch
from graphflow._src.ops.sequences import histogram_fixed_width as histogram_fixed_width
from graphflow._src.ops.sequences import histogram_fixed_width_bins as histogram_fixed_width_bins
from graphflow._src.ops.sequences import repeat as repeat
from graphflow._src.ops.sequences import reverse_sequence as reverse_sequence
from graphflow._src.ops.sequences import roll as roll
from graphflow._src.ops.sequences import searchsorted as searchsorted
from graphflow._src.ops.sequences import setdiff1d as setdiff1d
from graphflow._src.ops.sequences import tensor_scatter_nd_max as tensor_scatter_nd_max
from graphflow._src.ops.sequences import tensor_scatter_nd_min as tensor_scatter_nd_min
from graphflow._src.ops.sequences import unique_with_counts as unique_with_counts
from graphflow._src.ops.sequences import unravel_index as unravel_index
from graphflow._src.ops.solvers import cholesky as cholesky
from graphflow._src.ops.solvers import cholesky_solve as cholesky_solve
from graphflow._src.ops.solvers import cross as cross
from graphflow._src.ops.solvers import matrix_determinant as matrix_determinant
from graphflow._src.ops.solvers import matrix_inverse as matrix_inverse
from graphflow._src.ops.solvers import matrix_solve as matrix_solve
from graphflow._src.ops.solvers import matrix_solve_ls as matrix_solve_ls
from graphflow._src.ops.solvers import matrix_triangular_solve as matrix_triangular_solve
from graphflow._src.ops.solvers import qr as qr
from graphflow._src.ops.solvers import self_adjoint_eig as self_adjoint_eig
from graphflow._src.ops.solvers import self_adjoint_eigvals as self_adjoint_eigvals
from graphflow._src.ops.solvers import svd as svd
from graphflow._src.ops.sparse_layout import sparse_concat as sparse_concat
from graphflow._src.ops.sparse_layout import sparse_fill_empty_rows as sparse_fill_empty_rows
from graphflow._src.ops.sparse_layout import sparse_mask as sparse_mask
from graphflow._src.ops.sparse_layout import sparse_merge as sparse_merge
from graphflow._src.ops.sparse_layout import sparse_reorder as sparse_reorder
from graphflow._src.ops.sparse_layout import sparse_reset_shape as sparse_reset_shape
from graphflow._src.ops.sparse_layout import sparse_reshape as sparse_reshape
from graphflow._src.ops.sparse_layout import sparse_retain as sparse_retain
from graphflow._src.ops.sparse_layout import sparse_slice as sparse_slice
from graphflow._src.ops.sparse_layout import sparse_split as sparse_split
from graphflow._src.ops.sparse_layout import sparse_tensor_to_dense as sparse_tensor_to_dense
from graphflow._src.ops.sparse_layout import sparse_to_dense as sparse_to_dense
from graphflow._src.ops.sparse_layout import sparse_to_indicator as sparse_to_indicator
from graphflow._src.ops.sparse_layout import sparse_transpose as sparse_transpose
from graphflow._src.ops.sparse_math import edit_distance as edit_distance
from graphflow._src.ops.sparse_math import sparse_add as sparse_add
from graphflow._src.ops.sparse_math import sparse_matmul as sparse_matmul
from graphflow._src.ops.sparse_math import sparse_maximum as sparse_maximum
from graphflow._src.ops.sparse_math import sparse_minimum as sparse_minimum
from graphflow._src.ops.sparse_math import sparse_reduce_max as sparse_reduce_max
from graphflow._src.ops.sparse_math import sparse_reduce_max_sparse as sparse_reduce_max_sparse
from graphflow._src.ops.sparse_math import sparse_reduce_sum as sparse_reduce_sum
from graphflow._src.ops.sparse_math import sparse_reduce_sum_sparse as sparse_reduce_sum_sparse
from graphflow._src.ops.sparse_math import sparse_softmax as sparse_softmax
from graphflow._src.ops.sparse_math import sparse_tensor_dense_matmul as sparse_tensor_dense_matmul
from graphflow._src.ops.special import betainc as betainc
from graphflow._src.ops.special import igamma as igamma
from graphflow._src.ops.special import igammac as igammac
from graphflow._src.ops.special import lbeta as lbeta
from graphflow._src.ops.special import zeta as zeta
from graphflow._src.ops.state import assign as assign
from graphflow._src.ops.state import assign_add as assign_add
from graphflow._src.ops.state import assign_sub as assign_sub
from graphflow._src.ops.state import count_up_to as count_up_to
from graphflow._src.ops.state import is_variable_initialized as is_variable_initialized
from graphflow._src.ops.state import scatter_add as scatter_add
from graphflow._src.ops.state import scatter_div as scatter_div
from graphflow._src.ops.state import scatter_max as scatter_max
from graphflow._src.ops.state import scatter_min as scatter_min
from graphflow._src.ops.state import scatter_mul as scatter_mul
from graphflow._src.ops.state import scatter_nd_add as scatter_nd_add
from graphflow._src.ops.state import scatter_nd_sub as scatter_nd_sub
from graphflow._src.ops.state import scatter_nd_update as scatter_nd_update
from graphflow._src.ops.state import scatter_sub as scatter_sub
from graphflow._src.ops.state import scatter_update as scatter_update
from graphflow._src.ops.table_initializers import tables_initializer as tables_initializer
from graphflow._src.ops.tensor_array import TensorArray as TensorArray
from graphflow._src.ops.text import as_string as as_string
from graphflow._src.ops.text import reduce_join as reduce_join
from graphflow._src.ops.text import regex_replace as regex_replace
from graphflow._src.ops.text import string_join as string_join
from graphflow._src.ops.text import string_split as string_split
from graphflow._src.ops.text import string_strip as string_strip
from graphflow._src.ops.text import string_to_hash_bucket as string_to_hash_bucket
from graphflow._src.ops.text import string_to_hash_bucket_fast as string_to_hash_bucket_fast
from graphflow._src.ops.text import string_to_hash_bucket_strong as string_to_hash_bucket_strong
from graphflow._src.ops.text import string_to_number as string_to_number
from graphflow._src.ops.text import substr as substr
from graphflow._src.platform.logging import get_logger as get_logger
from graphflow._src.saving.export import save as save
from graphflow._src.signal.transforms import fft as fft
from graphflow._src.signal.transforms import fft2d as fft2d
from graphflow._src.signal.transforms import fft3d as fft3d
from graphflow._src.signal.transforms import ifft as ifft
from graphflow._src.signal.transforms import ifft2d as ifft2d
from graphflow._src.signal.transforms import ifft3d as ifft3d
from graphflow._src.variables import initializers as _initializers
from graphflow._src.variables import variable as _variable
from graphflow._src.variables.partitioned import fixed_size_partitioner as fixed_size_partitioner
from graphflow._src.variables.partitioned import (
    min_max_variable_partitioner as min_max_variable_partitioner,
)
from graphflow._src.variables.partitioned import (
    variable_axis_size_partitioner as variable_axis_size_partitioner,
)
from graphflow._src.variables.scopes import AUTO_REUSE as AUTO_REUSE
from graphflow._src.variables.scopes import VariableScope as VariableScope
from graphflow._src.variables.scopes import (
    create_partitioned_variables as create_partitioned_variables,
)
from graphflow._src.variables.scopes import get_local_variable as get_local_variable
from graphflow._src.variables.scopes import get_variable as get_variable
from graphflow._src.variables.scopes import get_variable_scope as get_variable_scope
from graphflow._src.variables.scopes import no_regularizer as no_regularizer
from graphflow._src.variables.scopes import variable_scope as variable_scope
from graphflow._src.variables.template import make_template as make_template
from graphflow._src.variables.variable import Variable as Variable
from graphflow._src.variables.variable import VariableAggregation as VariableAggregation
from graphflow._src.variables.variable import VariableSynchronization as VariableSynchronization
from graphflow._src.variables.variable import (
    assert_variables_initialized as assert_variables_initialized,
)
from graphflow._src.variables.variable import global_variables as global_variables
from graphflow._src.variables.variable import (
    global_variables_initializer as global_variables_initializer,
)
from graphflow._src.variables.variable import local_variables as local_variables
from graphflow._src.variables.variable import (
    local_variables_initializer as local_variables_initializer,
)
from graphflow._src.variables.variable import model_variables as model_variables
from graphflow._src.variables.variable import moving_average_variables as moving_average_variables
from graphflow._src.variables.variable import (
    report_uninitialized_variables as report_uninitialized_variables,
)
from graphflow._src.variables.variable import trainable_variables as trainable_variables
from graphflow._src.variables.variable import variable_creator_scope as variable_creator_scope
from graphflow._src.variables.variable import variables_initializer as variables_initializer
from graphflow._src.version import GIT_VERSION as GIT_VERSION
from graphflow._src.version import GRAPH_DEF_VERSION as GRAPH_DEF_VERSION
from graphflow._src.version import GRAPH_DEF_VERSION_MIN_CONSUMER as GRAPH_DEF_VERSION_MIN_CONSUMER
from graphflow._src.version import GRAPH_DEF_VERSION_MIN_PRODUCER as GRAPH_DEF_VERSION_MIN_PRODUCER
from graphflow._src.version import VERSION as VERSION
from graphflow_format.errors import OpError as OpError
from graphflow_format.ir import dtypes as _dtypes
from graphflow_format.ir.dtypes import DType as DType
from graphflow_format.ir.dtypes import as_dtype as as_dtype
from graphflow_format.ir.dtypes import bfloat16 as bfloat16
from graphflow_format.ir.dtypes import complex64 as complex64
from graphflow_format.ir.dtypes import complex128 as complex128
from graphflow_format.ir.dtypes import float16 as float16
from graphflow_format.ir.dtypes import float32 as float32
from graphflow_format.ir.dtypes import float64 as float64
from graphflow_format.ir.dtypes import int8 as int8
from graphflow_format.ir.dtypes import int16 as int16
from graphflow_format.ir.dtypes import int32 as int32
from graphflow_format.ir.dtypes import int64 as int64
from graphflow_format.ir.dtypes import string as string
from graphflow_format.ir.dtypes import uint8 as uint8
from graphflow_format.ir.dtypes import uint16 as uint16
from graphflow_format.ir.dtypes import uint32 as uint32
from graphflow_format.ir.dtypes import uint64 as uint64

from . import app as app
from . import audio as audio
from . import bitwise as bitwise
from . import compat as compat
from . import config as config
from . import conformance as conformance
from . import contrib as contrib
from . import data as data
from . import debugging as debugging
from . import distributions as distributions
from . import dtypes as dtypes
from . import errors as errors
from . import estimator as estimator
from . import examples as examples
from . import extension as extension
from . import feature_column as feature_column
from . import flags as flags
from . import gfile as gfile
from . import graph_util as graph_util
from . import image as image
from . import initializers as initializers
from . import io as io
from . import keras as keras
from . import layers as layers
from . import linalg as linalg
from . import logging as logging
from . import lookup as lookup
from . import losses as losses
from . import math as math
from . import metrics as metrics
from . import nest as nest
from . import nn as nn
from . import parallel as parallel
from . import profiler as profiler
from . import python_io as python_io
from . import quantization as quantization
from . import queue as queue
from . import random as random
from . import resource_loader as resource_loader
from . import saved_model as saved_model
from . import sets as sets
from . import signal as signal
from . import sparse as sparse
from . import spectral as spectral
from . import strings as strings
from . import summary as summary
from . import test as test
from . import train as train
from . import version as version

NoGradient = _custom_gradients.NotDifferentiable
__git_version__ = _version.GIT_VERSION
__version__ = _version.VERSION
all_variables = _variable.global_variables
bool = _dtypes.bool_
constant_initializer = _initializers.Constant
divide = _elementwise.truediv
double = _dtypes.float64
glorot_normal_initializer = _initializers.GlorotNormal
glorot_uniform_initializer = _initializers.GlorotUniform
half = _dtypes.float16
initialize_all_tables = _table_initializers.tables_initializer
initialize_all_variables = _variable.global_variables_initializer
initialize_local_variables = _variable.local_variables_initializer
initialize_variables = _variable.variables_initializer
lin_space = _grids.linspace
no_gradient = _custom_gradients.NotDifferentiable
ones_initializer = _initializers.Ones
orthogonal_initializer = _initializers.Orthogonal
random_normal = _random.normal
random_normal_initializer = _initializers.RandomNormal
random_shuffle = _random.shuffle
random_uniform = _random.uniform
random_uniform_initializer = _initializers.RandomUniform
reverse_v2 = _arrays.reverse
tensor_scatter_max = _sequences.tensor_scatter_nd_max
tensor_scatter_min = _sequences.tensor_scatter_nd_min
truncated_normal_initializer = _initializers.TruncatedNormal
uniform_unit_scaling_initializer = _initializers.UniformUnitScaling
variance_scaling_initializer = _initializers.VarianceScaling
zeros_initializer = _initializers.Zeros
