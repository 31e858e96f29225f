"""The reference plugin."""
