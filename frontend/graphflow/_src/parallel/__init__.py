"""Data-parallel training under torchrun, with Horovod's names."""
