"""From a graph to what runs: prune, order the variable accesses, cut into stages, then lower.

Only the last depends on shapes.
"""
