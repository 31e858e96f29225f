"""tf.contrib.slim: contrib's layers, scopes, variables, losses and metrics under one name."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(
    __name__, "graphflow.contrib.framework", "graphflow.contrib.layers"
)

LAZY = {
    **{name: f"contrib.{name}" for name in ("layers", "losses", "metrics")},
    **{name: f"contrib.layers.{name}" for name in ("initializers", "regularizers", "utils")},
    **{
        name: f"train.{name}"
        for name in ("create_global_step", "get_global_step", "get_or_create_global_step")
    },
    "variables": "contrib.framework.variables",
}
