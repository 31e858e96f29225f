"""The op that stands for one that could not be imported."""

from graphflow_backends.conformance.samples import sample
from graphflow_format.dtypes import float32
from graphflow_format.errors import UnimplementedError

sample(
    "Unsupported",
    UnimplementedError,
    lambda d: [d(2)],
    original="Unheard",
    reason="",
    Tout=(float32,),
    shapes=(None,),
)
