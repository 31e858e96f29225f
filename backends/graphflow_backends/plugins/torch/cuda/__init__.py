"""Hot segments on an NVIDIA GPU: generated loops between torch's kernels, as one CUDA graph."""
