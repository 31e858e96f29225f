"""Graphs, tensors and sessions: what every op function builds on."""
