"""The plugin that runs torch's kernels, on any torch device."""
