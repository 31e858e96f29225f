"""The tags by which a graph is chosen from a SavedModel."""

__all__ = [
    "GPU", "SERVING", "TPU", "TRAINING",
]  # fmt: skip

SERVING = "serve"
TRAINING = "train"
GPU = "gpu"
TPU = "tpu"
