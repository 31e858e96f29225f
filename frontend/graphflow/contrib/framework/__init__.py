"""tf.contrib.framework: argument scopes, and finding and restoring variables."""

from graphflow import namespaces

__getattr__, __dir__ = namespaces.lazy(__name__, __name__)

LAZY = {
    **{name: name for name in ("argsort", "is_tensor", "nest", "sort")},
    "smart_cond": "graphflow.ops.flow:smart_cond",
    "smart_constant_value": "graphflow.ops.flow:smart_constant_value",
    **{
        name: f"train.{name}"
        for name in (
            "assert_global_step", "create_global_step", "get_global_step",
            "get_or_create_global_step",
        )
    },
}  # fmt: skip
