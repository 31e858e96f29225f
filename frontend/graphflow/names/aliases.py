"""Second names for public things, each with its target. Both are paths from `tf`."""

# For each pair of namespaces, the names of the second that the first also has.
_SHARED = {
    ("dtypes", "strings"): "as_string",
    ("io", "image"): (
        "decode_and_crop_jpeg decode_bmp decode_gif decode_image decode_jpeg decode_png "
        "encode_jpeg encode_png extract_jpeg_shape"
    ),
    ("io", "train"): "write_graph",
    ("nn.rnn_cell", "contrib.rnn"): (
        "EmbeddingWrapper InputProjectionWrapper OutputProjectionWrapper"
    ),
    ("random", "nn"): (
        "all_candidate_sampler fixed_unigram_candidate_sampler learned_unigram_candidate_sampler "
        "log_uniform_candidate_sampler uniform_candidate_sampler"
    ),
}

ALIASES = {
    **{
        f"{namespace}.{name}": f"{source}.{name}"
        for (namespace, source), names in _SHARED.items()
        for name in names.split()
    },
    "image.extract_image_patches": "extract_image_patches",
    "math.confusion_matrix": "confusion_matrix",
    "nn.silu": "nn.swish",
    "no_gradient": "NoGradient",
    "__git_version__": "version.GIT_VERSION",
    "__version__": "version.VERSION",
    "GIT_VERSION": "version.GIT_VERSION",
    "VERSION": "version.VERSION",
    "compat.dimension_at_index": "dimension_at_index",
    "compat.dimension_value": "dimension_value",
    "compat.v1": "tf",
    # The spellings of TensorFlow 0.x: arithmetic and arrays.
    "batch_matmul": "graphflow.names.old:batch_matmul",
    "concat_v2": "concat",
    "inv": "reciprocal",
    "list_diff": "setdiff1d",
    "listdiff": "setdiff1d",
    "mul": "multiply",
    "neg": "negative",
    "pack": "stack",
    "select": "graphflow.names.old:select",
    "split_v": "split",
    "sub": "subtract",
    "types": "dtypes",
    "unpack": "unstack",
    # Linear algebra, which had functions of its own for batches.
    "batch_cholesky": "cholesky",
    "batch_cholesky_solve": "cholesky_solve",
    "batch_matrix_band_part": "matrix_band_part",
    "batch_matrix_determinant": "matrix_determinant",
    "batch_matrix_diag": "matrix_diag",
    "batch_matrix_diag_part": "matrix_diag_part",
    "batch_matrix_inverse": "matrix_inverse",
    "batch_matrix_set_diag": "matrix_set_diag",
    "batch_matrix_solve": "matrix_solve",
    "batch_matrix_solve_ls": "matrix_solve_ls",
    "batch_matrix_transpose": "matrix_transpose",
    "batch_matrix_triangular_solve": "matrix_triangular_solve",
    "batch_self_adjoint_eig": "self_adjoint_eig",
    "batch_self_adjoint_eigvals": "self_adjoint_eigvals",
    "batch_svd": "svd",
    # Variables and scopes.
    "all_variables": "global_variables",
    "initialize_all_tables": "tables_initializer",
    "initialize_all_variables": "global_variables_initializer",
    "initialize_local_variables": "local_variables_initializer",
    "initialize_variables": "variables_initializer",
    "op_scope": "graphflow.names.old:op_scope",
    "variable_op_scope": "graphflow.names.old:variable_op_scope",
    # Summaries.
    "audio_summary": "summary.legacy.audio_summary",
    "histogram_summary": "summary.legacy.histogram_summary",
    "image_summary": "summary.legacy.image_summary",
    "merge_all_summaries": "summary.legacy.merge_all_summaries",
    "merge_summary": "summary.legacy.merge_summary",
    "scalar_summary": "summary.legacy.scalar_summary",
    "train.SummaryWriter": "summary.FileWriter",
    "train.SummaryWriterCache": "summary.FileWriterCache",
    # Networks.
    "image.per_image_whitening": "image.per_image_standardization",
    "nn.bidirectional_rnn": "nn.static_bidirectional_rnn",
    "nn.deconv2d": "nn.conv2d_transpose",
    "nn.rnn": "nn.static_rnn",
    "nn.seq2seq": "contrib.legacy_seq2seq",
}
