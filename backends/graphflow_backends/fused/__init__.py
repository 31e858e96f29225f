"""A segment as fused loops over strided views, for the plugins that generate code."""
