"""Recurrent cells, the loops that run them, and CTC."""
