"""How a graph runs: the planner, the runtime and the plugins. Knows nothing of the TF1 API."""
