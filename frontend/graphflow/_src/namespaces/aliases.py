"""The spellings that other releases of TensorFlow have and 1.15 lacks, each with its target."""

ALIASES = {
    "io.encode_png": "image.encode_png",
    "nn.silu": "nn.swish",
    **{
        f"nn.rnn_cell.{name}": f"contrib.rnn.{name}"
        for name in ("EmbeddingWrapper", "InputProjectionWrapper", "OutputProjectionWrapper")
    },
    # Arithmetic and arrays.
    "batch_matmul": ".compat.old:batch_matmul",
    "concat_v2": "concat",
    "inv": "reciprocal",
    "list_diff": "setdiff1d",
    "listdiff": "setdiff1d",
    "mul": "multiply",
    "neg": "negative",
    "pack": "stack",
    "select": ".compat.old:select",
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
    # Summaries.
    "audio_summary": ".summary.legacy:audio_summary",
    "histogram_summary": ".summary.legacy:histogram_summary",
    "image_summary": ".summary.legacy:image_summary",
    "merge_all_summaries": ".summary.legacy:merge_all_summaries",
    "merge_summary": ".summary.legacy:merge_summary",
    "scalar_summary": ".summary.legacy:scalar_summary",
    "train.SummaryWriter": "summary.FileWriter",
    "train.SummaryWriterCache": "summary.FileWriterCache",
    # Networks.
    "image.per_image_whitening": "image.per_image_standardization",
    "nn.bidirectional_rnn": "nn.static_bidirectional_rnn",
    "nn.deconv2d": "nn.conv2d_transpose",
    "nn.rnn": "nn.static_rnn",
    "nn.seq2seq": "contrib.legacy_seq2seq",
}
