"""The ONNX form of each op that has one, by family. Importing this fills the table."""

from graphflow._src.interop.onnx.rules import arithmetic, indexing, layout, lists, neural, strings

__all__ = ["arithmetic", "indexing", "layout", "lists", "neural", "strings"]
