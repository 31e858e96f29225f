"""Fused CPU loops and matrix products through LLVM, over numpy's kernels for the rest."""
