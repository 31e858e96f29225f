"""`.gf` files: tf.save, tf.load and the Model that it gives."""

from graphflow.saving.export import save
from graphflow.saving.model import Model, load

__all__ = ["Model", "load", "save"]
