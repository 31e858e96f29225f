"""tf.sparse"""

from graphflow.framework.sparse_tensor import SparseTensor
from graphflow.framework.sparse_tensor import sparse_placeholder as placeholder
from graphflow.ops import sparse_layout as _layout
from graphflow.ops import sparse_math as _math
from graphflow.ops.sparse_layout import expand_dims, eye, from_dense

concat, split, slice = _layout.sparse_concat, _layout.sparse_split, _layout.sparse_slice
reorder, transpose = _layout.sparse_reorder, _layout.sparse_transpose
reshape, reset_shape = _layout.sparse_reshape, _layout.sparse_reset_shape
retain, mask, merge = _layout.sparse_retain, _layout.sparse_mask, _layout.sparse_merge
to_dense, to_indicator = _layout.sparse_tensor_to_dense, _layout.sparse_to_indicator
fill_empty_rows = _layout.sparse_fill_empty_rows

matmul = sparse_dense_matmul = _math.sparse_tensor_dense_matmul
add, maximum, minimum = _math.sparse_add, _math.sparse_maximum, _math.sparse_minimum
reduce_sum, reduce_sum_sparse = _math.sparse_reduce_sum, _math.sparse_reduce_sum_sparse
reduce_max, reduce_max_sparse = _math.sparse_reduce_max, _math.sparse_reduce_max_sparse
segment_sum, segment_mean = _math.sparse_segment_sum, _math.sparse_segment_mean
segment_sqrt_n, softmax = _math.sparse_segment_sqrt_n, _math.sparse_softmax
