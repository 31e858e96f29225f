"""Graphs, tensors, variables and sessions: what every op function builds on."""
